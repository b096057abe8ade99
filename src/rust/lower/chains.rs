//! Lowers operands and the links after them. Knows nothing of operators or statements.

use super::literals::literal;
use super::operands::{arguments_of, is_literal};
use super::render::Frame;
use super::{Lowered, Lowerer};
use crate::ir::{ExprId, ExprKind};
use crate::rust::token::Tokens;
use crate::rust::type_syntax::{take_generics, type_arguments};

impl<'p> Lowerer<'_, 'p> {
    /// The path or literal at `first`, with its flat links.
    pub(super) fn operand(&mut self, frame: &Frame<'_, 'p>, first: usize) -> Lowered {
        let token = &frame.tokens[first];
        let (kind, last) = if is_literal(token) {
            (ExprKind::Literal(literal(token)), first)
        } else if frame.tokens.text(first + 1) != "::"
            && let Some(slot) = self.locals.find(token.word(), token.hygiene)
        {
            (ExprKind::Local(slot), first)
        } else {
            let (path, last) = self.path(frame, first);
            (ExprKind::Path(path), last)
        };
        self.linked(frame, last + 1, |this| this.node(frame, kind, first, last))
    }

    /// An operand with its borrows.
    pub(super) fn flat(&mut self, frame: &Frame<'_, 'p>, first: usize) -> Lowered {
        let (sign, wrap): (_, fn(_) -> _) = match frame.tokens.text(first) {
            "&" if frame.tokens.text(first + 1) == "mut" => (2, ExprKind::BorrowMut),
            "*" => (1, ExprKind::Deref),
            "&" => {
                let borrowed = self.flat(frame, first + 1);
                return Lowered { first, ..borrowed };
            }
            _ => return self.operand(frame, first),
        };
        let inner = self.flat(frame, first + sign);
        self.node(frame, wrap(inner.id), first, inner.last)
    }

    /// What `base` gives, with the flat links that start at `links`.
    pub(super) fn linked(
        &mut self,
        frame: &Frame<'_, 'p>,
        links: usize,
        base: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let count = frame.links.count(links);
        if let Some(stump) = self.cut_off(frame, count, links) {
            return stump;
        }
        self.depth += count;
        let mut value = base(self);
        self.depth -= count;
        while let Some(end) = frame.links.end(value.last + 1) {
            let kind = self.link(frame, value);
            value = self.node(frame, kind, value.first, end - 1);
        }
        value
    }

    fn link(&mut self, frame: &Frame<'_, 'p>, base: Lowered) -> ExprKind {
        let (tokens, at) = (frame.tokens, base.last + 1);
        match arguments_of(tokens, at) {
            Some(open) => {
                let starts = frame.flat_arguments(open);
                let args = starts.map(|start| self.flat(frame, start).id).collect();
                self.call(frame, base, args)
            }
            None if tokens.text(at) == "?" => ExprKind::Try(base.id),
            None if tokens.text(at + 1) == "await" => ExprKind::Await(base.id),
            None => ExprKind::Field(base.id, tokens[at + 1].name()),
        }
    }

    /// A call of the method that is named after `base`, or else of `base` itself.
    pub(super) fn call(&self, frame: &Frame<'_, 'p>, base: Lowered, args: Vec<ExprId>) -> ExprKind {
        match frame.tokens.rest(base.last + 1) {
            [dot, name, rest @ ..] if dot.text == "." => ExprKind::Method {
                receiver: base.id,
                name: name.name(),
                type_args: match rest.text(0) {
                    "::" => type_arguments(take_generics(rest.rest(1)).0)
                        .map(|ty| self.program.read_type(&self.context, ty))
                        .collect(),
                    _ => Vec::new(),
                },
                args,
            },
            _ => ExprKind::Call {
                callee: base.id,
                args,
            },
        }
    }
}
