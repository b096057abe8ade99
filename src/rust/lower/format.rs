//! Lowers format strings and `concat!` to their parts. Knows nothing of what the text is for.

use std::sync::Arc;

use super::Lowerer;
use crate::ir::{ExprId, ExprKind, Literal};
use crate::rust::token::{Kind, Token, Tokens};
use crate::rust::type_syntax::PathSyntax;
use crate::source::{Name, Span};

impl<'p> Lowerer<'_, 'p> {
    /// `arguments` start with the template.
    pub(super) fn format(&mut self, arguments: &[&[Token<'p>]]) -> Vec<ExprId> {
        let Some((&written, values)) = arguments.split_first() else {
            return Vec::new();
        };
        let template = self.argument(written);
        let values: Vec<(&str, ExprId)> = values
            .iter()
            .map(|value| match value.text(1) {
                "=" => (value[0].word(), self.argument(value.rest(2))),
                _ => ("", self.argument(value)),
            })
            .collect();
        let Some(text) = self.constant_text(template) else {
            return std::iter::once(template)
                .chain(values.iter().map(|&(_, value)| value))
                .collect();
        };
        let span = self.exprs[template.0 as usize].span;
        let hygiene = written
            .iter()
            .find(|token| token.kind == Kind::Text)
            .map_or(0, |token| token.hygiene);
        let mut positions = 0..;
        let part = |piece| match piece {
            Piece::Text(text) => {
                self.add(ExprKind::Literal(Literal::Text(Name::from(&text))), span)
            }
            Piece::Hole(name) => {
                let position = match name {
                    "" => positions.next(),
                    _ => name
                        .parse()
                        .ok()
                        .or_else(|| values.iter().position(|&(given, _)| given == name)),
                };
                match position.map(|position| values.get(position)) {
                    Some(Some(&(_, value))) => value,
                    Some(None) => self.add(ExprKind::Opaque(Vec::new()), span),
                    None => self.captured(name, hygiene, span),
                }
            }
        };
        pieces(&text).into_iter().map(part).collect()
    }

    /// The variable or constant that `{name}` means.
    fn captured(&mut self, name: &str, hygiene: u16, span: Span) -> ExprId {
        let kind = self
            .locals
            .find(name, hygiene)
            .map(ExprKind::Local)
            .unwrap_or_else(|| {
                let mut syntax = PathSyntax::default();
                syntax.written.names.push(name.into());
                ExprKind::Path(Arc::new(self.program.read_path(&self.context, &syntax)))
            });
        self.add(kind, span)
    }

    /// The text of a literal, or of macros that only join literals.
    pub(super) fn constant_text(&self, id: ExprId) -> Option<String> {
        match self.kind(id) {
            ExprKind::Literal(Literal::Text(text)) => Some(text.to_string()),
            ExprKind::Literal(Literal::Int(number)) => Some(number.to_string()),
            ExprKind::Format(parts) if !has_repeats(parts) => {
                parts.iter().map(|&part| self.constant_text(part)).collect()
            }
            ExprKind::Block {
                statements, tail, ..
            } if statements.is_empty() => self.constant_text((*tail)?),
            _ => None,
        }
    }
}

/// `{0}{0}`, nested, would double the text at every level.
fn has_repeats(parts: &[ExprId]) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    !parts.iter().all(|part| seen.insert(part))
}

enum Piece<'t> {
    Text(String),
    /// The name or position between the braces, which may be empty.
    Hole(&'t str),
}

fn pieces(mut template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    while let Some(brace) = template.find(['{', '}']) {
        let (before, rest) = template.split_at(brace);
        text.push_str(before);
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text.push_str(&rest[..1]);
            template = &rest[2..];
            continue;
        }
        let Some((hole, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
        else {
            template = rest;
            break;
        };
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        pieces.push(Piece::Hole(hole.split(':').next().unwrap_or(hole).trim()));
        template = after;
    }
    text.push_str(template);
    pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
    pieces
}
