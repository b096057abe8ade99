//! Lowers patterns, and binds their variables. Knows nothing of what they are matched against.

use syn::Pat;

use super::Lowerer;
use super::literals::literal;
use super::render::Frame;
use crate::ir::{Pattern, Slot};
use crate::rust::syntax::type_end;
use crate::rust::token::{Token, Tokens, is_capitalised};
use crate::source::Name;

pub fn member_name(frame: &Frame, member: &syn::Member) -> (Name, usize) {
    let at = frame.at(match member {
        syn::Member::Named(name) => name.span(),
        syn::Member::Unnamed(index) => index.span,
    });
    (frame.tokens[at].name(), at)
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn parse_pattern(&mut self, tokens: &[Token<'p>]) -> Pattern {
        let parsed = Frame::parse(tokens, false, Pat::parse_multi_with_leading_vert);
        self.tolerate(parsed)
            .map_or(Pattern::Refutable, |(frame, tree)| {
                self.pattern(&frame, &tree)
            })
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
                let name = &frame.tokens[at];
                let is_declared = binding.mutability.is_some()
                    || binding.subpat.is_some()
                    || matches!(
                        frame.tokens.text(at.wrapping_sub(1)),
                        "const" | "static" | "ref"
                    );
                if is_capitalised(name.word()) && !is_declared {
                    return Pattern::Constructor(self.path(frame, at).0, Vec::new());
                }
                let shared = self
                    .locals
                    .find(name.word(), name.hygiene)
                    .filter(|Slot(slot)| *slot >= first_slot);
                let slot = shared.unwrap_or_else(|| self.locals.bind(name));
                Pattern::Bind(
                    slot,
                    binding
                        .subpat
                        .as_ref()
                        .map(|(_, pattern)| Box::new(inner(self, pattern))),
                )
            }
            Pat::Lit(written) => Pattern::Literal(literal(frame, &written.lit).0),
            Pat::Or(or) => Pattern::Or(or.cases.iter().map(|case| inner(self, case)).collect()),
            Pat::Paren(group) => inner(self, &group.pat),
            Pat::Reference(reference) => inner(self, &reference.pat),
            Pat::Guard(guarded) => inner(self, &guarded.pat),
            Pat::Path(path) => {
                let start = Self::path_start(frame, path.qself.as_ref(), &path.path);
                Pattern::Constructor(self.path(frame, start).0, Vec::new())
            }
            Pat::Struct(record) => {
                let start = Self::path_start(frame, record.qself.as_ref(), &record.path);
                let fields = record
                    .fields
                    .iter()
                    .map(|field| (member_name(frame, &field.member).0, inner(self, &field.pat)));
                let fields = fields.collect();
                Pattern::Constructor(self.path(frame, start).0, fields)
            }
            Pat::TupleStruct(tuple) => {
                let start = Self::path_start(frame, tuple.qself.as_ref(), &tuple.path);
                let elements = self
                    .positional(tuple.elems.iter(), &mut inner)
                    .into_iter()
                    .enumerate();
                let fields = elements
                    .map(|(position, element)| (Name::from(&position.to_string()), element));
                Pattern::Constructor(self.path(frame, start).0, fields.collect())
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
