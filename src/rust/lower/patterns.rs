//! Lowers patterns, and binds their variables. Knows nothing of what they are matched against.

use syn::Pat;

use super::Lowerer;
use super::literals::{literal, negated};
use super::operands::{is_literal, operand_end};
use super::render::Frame;
use crate::ir::{Literal, Pattern, Slot};
use crate::rust::attributes::Attributes;
use crate::rust::syntax::{split, type_end};
use crate::rust::token::{Kind, Token, Tokens, is_capitalised};
use crate::source::Name;

fn by_position(elements: Vec<Pattern>) -> Vec<(Name, Pattern)> {
    let names = (0..).map(crate::name::position_name);
    names.zip(elements).collect()
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn parse_pattern(&mut self, tokens: &[Token<'p>]) -> Pattern {
        self.nested_pattern(tokens, self.locals.slot_count())
    }

    fn nested_pattern(&mut self, tokens: &[Token<'p>], first_slot: u32) -> Pattern {
        let mut frame = Frame::new(tokens, false);
        if !tokens.is_empty() && self.cut_off(&frame, 1, 0).is_some() {
            return Pattern::Refutable;
        }
        let start = usize::from(tokens.text(0) == "mut");
        let is_whole = |end| {
            end == tokens.len()
                || matches!(tokens.text(end), "(" | "{") && tokens.after(end) == tokens.len()
        };
        self.depth += 1;
        let pattern = match tokens {
            [only] if matches!(only.text, "_" | "..") => Pattern::Wildcard,
            [open, ..] if open.text == "(" && tokens.after(0) == tokens.len() => {
                self.group_pattern(&frame, 0, first_slot)
            }
            [only] if only.kind == Kind::Word => self.operand_pattern(&frame, 0, first_slot, false),
            _ if operand_end(tokens, start).is_some_and(is_whole) => {
                self.operand_pattern(&frame, start, first_slot, true)
            }
            _ => (self.parsed(&mut frame)).map_or(Pattern::Refutable, |tree| {
                self.subpattern(&frame, &tree, first_slot)
            }),
        };
        self.depth -= 1;
        pattern
    }

    pub(super) fn pattern(&mut self, frame: &Frame<'_, 'p>, pattern: &Pat) -> Pattern {
        let first_slot = self.locals.slot_count();
        self.subpattern(frame, pattern, first_slot)
    }

    /// A name that was bound since `first_slot` is in another alternative, and shares its slot.
    fn subpattern(&mut self, frame: &Frame<'_, 'p>, pattern: &Pat, first_slot: u32) -> Pattern {
        let inner = |this: &mut Self, pattern: &Pat| this.subpattern(frame, pattern, first_slot);
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Pattern::Wildcard,
            Pat::Ident(binding) => {
                let at = frame.at(binding.ident.span());
                match (
                    self.operand_pattern(frame, at, first_slot, false),
                    &binding.subpat,
                ) {
                    (Pattern::Bind(slot, _), Some((_, pattern))) => {
                        Pattern::Bind(slot, Some(Box::new(inner(self, pattern))))
                    }
                    (pattern, _) => pattern,
                }
            }
            Pat::Lit(written) => {
                self.operand_pattern(frame, frame.at(written.lit.span()), first_slot, false)
            }
            Pat::Or(or) => Pattern::Or(or.cases.iter().map(|case| inner(self, case)).collect()),

            Pat::Reference(reference) => inner(self, &reference.pat),

            Pat::Path(path) => {
                let start = Self::path_start(frame, path.qself.as_ref(), &path.path);
                self.operand_pattern(frame, start, first_slot, false)
            }
            Pat::Struct(record) => {
                let start = Self::path_start(frame, record.qself.as_ref(), &record.path);
                self.operand_pattern(frame, start, first_slot, true)
            }
            Pat::Tuple(tuple) => {
                self.group_pattern(frame, frame.at(tuple.paren_token.span.join()), first_slot)
            }
            Pat::Slice(slice) => {
                self.group_pattern(frame, frame.at(slice.bracket_token.span.join()), first_slot)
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

    /// The tuple, slice or pattern in the brackets at `open`.
    fn group_pattern(&mut self, frame: &Frame<'_, 'p>, open: usize, first_slot: u32) -> Pattern {
        let inside = frame.tokens.inside(open);
        let elements = || split(inside, ",");
        if frame.tokens.text(open) == "[" {
            let named =
                elements().filter(|element| !matches!(element, [dots] if dots.text == ".."));
            return Pattern::Slice {
                elements: named
                    .map(|element| self.nested_pattern(element, first_slot))
                    .collect(),
                open: elements().any(is_rest),
            };
        }
        if !inside.is_empty() && inside.find(0, ",").is_none() && !is_rest(inside) {
            return self.nested_pattern(inside, first_slot);
        }
        Pattern::Tuple(self.positional(elements(), first_slot))
    }

    /// The elements before any `..`. The positions of those after it are not known, so their variables
    /// are declared and given no value.
    fn positional<'t>(
        &mut self,
        elements: impl Iterator<Item = &'t [Token<'p>]>,
        first_slot: u32,
    ) -> Vec<Pattern>
    where
        'p: 't,
    {
        let mut is_open = false;
        let lower = |element| {
            let pattern = self.nested_pattern(element, first_slot);
            is_open |= is_rest(element);
            (!is_open).then_some(pattern)
        };
        elements.filter_map(lower).collect()
    }

    /// A literal, a variable, or a path with its fields. Braces after it may be a block instead.
    fn operand_pattern(
        &mut self,
        frame: &Frame<'_, 'p>,
        at: usize,
        first_slot: u32,
        owns_braces: bool,
    ) -> Pattern {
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
            || previous == "ref"
            || previous == "mut" && tokens.text(at.wrapping_sub(2)) != "&";
        if is_variable
            && token.kind == Kind::Word
            && !matches!(next, "::" | "(")
            && !(owns_braces && next == "{")
        {
            let shared = self
                .locals
                .find(token.word(), token.hygiene)
                .filter(|Slot(slot)| *slot >= first_slot);
            return Pattern::Bind(shared.unwrap_or_else(|| self.locals.bind(token)), None);
        }
        let (path, last) = self.path(frame, at);
        let fields = || {
            split(tokens.inside(last + 1), ",")
                .map(|field| field.rest(Attributes::at(field, 0).end))
        };
        let fields = match tokens.text(last + 1) {
            "(" => by_position(self.positional(fields(), first_slot)),
            "{" if owns_braces => fields()
                .filter_map(named_field)
                .map(|(name, pattern)| (name, self.nested_pattern(pattern, first_slot)))
                .collect(),
            _ => Vec::new(),
        };
        Pattern::Constructor(path, fields)
    }
}

/// `..` or `rest @ ..`.
fn is_rest(field: &[Token]) -> bool {
    matches!(field, [.., dots] if dots.text == ".." && (field.len() == 1 || field.text(1) == "@"))
}

/// The name and pattern of `name: pattern` or `ref name`.
fn named_field<'t, 'p>(field: &'t [Token<'p>]) -> Option<(Name, &'t [Token<'p>])> {
    match field {
        [name, colon, pattern @ ..] if colon.text == ":" => Some((name.name(), pattern)),
        [.., name] if name.text != ".." => Some((name.name(), field)),
        _ => None,
    }
}
