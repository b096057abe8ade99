//! Lowers patterns, and binds their variables. Knows nothing of what they are matched against.

use syn::Pat;

use super::Lowerer;
use super::literals::{literal, negated};
use super::operands::{borrows_end, is_literal};
use super::render::Frame;
use crate::ir::{Literal, Pattern, Slot};
use crate::rust::syntax::type_end;
use crate::rust::token::{Kind, Token, Tokens, is_capitalised};
use crate::source::Name;

pub fn member_name(frame: &Frame, member: &syn::Member) -> Name {
    let span = match member {
        syn::Member::Named(name) => name.span(),
        syn::Member::Unnamed(index) => index.span,
    };
    frame.token(span).name()
}

fn by_position(elements: Vec<Pattern>) -> Vec<(Name, Pattern)> {
    let names = (0_usize..).map(|position| Name::from(&position.to_string()));
    names.zip(elements).collect()
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn parse_pattern(&mut self, tokens: &[Token<'p>]) -> Pattern {
        let mut frame = Frame::new(tokens, false);
        let parsed = frame.parse(Pat::parse_multi_with_leading_vert);
        self.tolerate(parsed)
            .map_or(Pattern::Refutable, |tree| self.pattern(&frame, &tree))
    }

    pub(super) fn pattern(&mut self, frame: &Frame<'_, 'p>, pattern: &Pat) -> Pattern {
        let first_slot = self.locals.slot_count();
        self.subpattern(frame, pattern, first_slot)
    }

    /// A name that was bound since `first_slot` is in another alternative, and shares its slot.
    fn subpattern(&mut self, frame: &Frame<'_, 'p>, pattern: &Pat, first_slot: u32) -> Pattern {
        let mut inner =
            |this: &mut Self, pattern: &Pat| this.subpattern(frame, pattern, first_slot);
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Pattern::Wildcard,
            Pat::Ident(binding) => {
                let at = frame.at(binding.ident.span());
                match (self.operand_pattern(frame, at, first_slot), &binding.subpat) {
                    (Pattern::Bind(slot, _), Some((_, pattern))) => {
                        Pattern::Bind(slot, Some(Box::new(inner(self, pattern))))
                    }
                    (pattern, _) => pattern,
                }
            }
            Pat::Lit(written) => {
                self.operand_pattern(frame, frame.at(written.lit.span()), first_slot)
            }
            Pat::Or(or) => Pattern::Or(or.cases.iter().map(|case| inner(self, case)).collect()),
            Pat::Paren(group) => inner(self, &group.pat),
            Pat::Reference(reference) => inner(self, &reference.pat),
            Pat::Guard(guarded) => inner(self, &guarded.pat),
            Pat::Path(path) => {
                let start = Self::path_start(frame, path.qself.as_ref(), &path.path);
                self.operand_pattern(frame, start, first_slot)
            }
            Pat::Struct(record) => {
                let start = Self::path_start(frame, record.qself.as_ref(), &record.path);
                let fields = record
                    .fields
                    .iter()
                    .map(|field| (member_name(frame, &field.member), inner(self, &field.pat)));
                let fields = fields.collect();
                Pattern::Constructor(self.path(frame, start).0, fields)
            }
            Pat::TupleStruct(tuple) => {
                let start = Self::path_start(frame, tuple.qself.as_ref(), &tuple.path);
                let elements = self.positional(tuple.elems.iter(), &mut inner);
                Pattern::Constructor(self.path(frame, start).0, by_position(elements))
            }
            Pat::Tuple(tuple) => Pattern::Tuple(self.positional(tuple.elems.iter(), &mut inner)),
            Pat::Slice(slice) => {
                let elements = slice
                    .elems
                    .iter()
                    .filter(|element| !matches!(element, Pat::Rest(_)));
                Pattern::Slice {
                    elements: elements.map(|element| inner(self, element)).collect(),
                    open: slice.elems.iter().any(is_rest),
                }
            }
            Pat::Type(typed) => {
                let start = frame.at(typed.colon_token.span) + 1;
                let tokens = frame.tokens.part(start, type_end(frame.tokens, start));
                Pattern::Typed(
                    Box::new(inner(self, &typed.pat)),
                    self.program.read_type(&self.context, tokens),
                )
            }
            _ => Pattern::Refutable,
        }
    }

    /// A literal, a variable, or a path with the flat arguments that it may have.
    fn operand_pattern(&mut self, frame: &Frame<'_, 'p>, at: usize, first_slot: u32) -> Pattern {
        let (tokens, token) = (frame.tokens, &frame.tokens[at]);
        if token.text == "-" {
            return Pattern::Literal(negated(literal(&tokens[at + 1])).unwrap_or(Literal::Other));
        }
        if is_literal(token) {
            return Pattern::Literal(literal(token));
        }
        let (previous, next) = (tokens.text(at.wrapping_sub(1)), tokens.text(at + 1));
        let is_variable = !is_capitalised(token.word())
            || next == "@"
            || matches!(previous, "const" | "static" | "ref")
            || previous == "mut" && tokens.text(at.wrapping_sub(2)) != "&";
        if is_variable && token.kind == Kind::Word && !matches!(next, "::" | "(") {
            let shared = self
                .locals
                .find(token.word(), token.hygiene)
                .filter(|Slot(slot)| *slot >= first_slot);
            return Pattern::Bind(shared.unwrap_or_else(|| self.locals.bind(token)), None);
        }
        let (path, last) = self.path(frame, at);
        let elements = match tokens.text(last + 1) {
            "(" => (frame.flat_arguments(last + 1))
                .map(|start| self.operand_pattern(frame, borrows_end(tokens, start), first_slot))
                .collect(),
            _ => Vec::new(),
        };
        Pattern::Constructor(path, by_position(elements))
    }

    /// The elements before any `..`. The positions of those after it are not known, so their
    /// variables are declared and given no value.
    fn positional<'t>(
        &mut self,
        elements: impl Iterator<Item = &'t Pat>,
        lower: &mut impl FnMut(&mut Self, &Pat) -> Pattern,
    ) -> Vec<Pattern> {
        let (mut known, mut is_open) = (Vec::new(), false);
        for element in elements {
            is_open |= is_rest(element);
            let lowered = lower(self, element);
            if !is_open {
                known.push(lowered);
            }
        }
        known
    }
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(binding) => binding
            .subpat
            .as_ref()
            .is_some_and(|(_, inner)| is_rest(inner)),
        _ => matches!(pattern, Pat::Rest(_)),
    }
}
