//! Matching a value against a pattern.

use super::evaluator::Evaluator;
use crate::ir::{Path, Pattern, Slot, Target};
use crate::model::{Condition, Tag, Value, position_name, types};
use crate::source::Name;

/// The variable of a pattern that is only a variable.
pub(super) fn sole_slot(pattern: &Pattern) -> Option<Slot> {
    match pattern {
        Pattern::Bind(slot, None) => Some(*slot),
        Pattern::Typed(inner, _) => sole_slot(inner),
        _ => None,
    }
}

impl Evaluator<'_, '_> {
    /// Declares the pattern's variables, and returns when it matches.
    pub fn bind(&mut self, pattern: &Pattern, value: &Value) -> Condition {
        match pattern {
            Pattern::Wildcard => Condition::known(true),
            Pattern::Refutable => Condition::unknown(),
            Pattern::Literal(literal) => value.is(Tag::from(*literal)),
            Pattern::Typed(inner, ty) => {
                let converted = self.convert(value, ty);
                self.bind(inner, &converted)
            }
            Pattern::Bind(slot, inner) => {
                self.declare(*slot, value.clone());
                inner
                    .as_ref()
                    .map_or(Condition::known(true), |inner| self.bind(inner, value))
            }
            Pattern::Tuple(items) => self.bind_fields((0..).map(position_name).zip(items), value),
            Pattern::Or(alternatives) => {
                // The first alternative's bindings are made last, and so stay.
                let conditions: Vec<_> = alternatives
                    .iter()
                    .rev()
                    .map(|one| self.bind(one, value))
                    .collect();
                conditions
                    .into_iter()
                    .rev()
                    .fold(Condition::known(false), Condition::or)
            }
            Pattern::Slice { elements, open } => {
                let element = value.element();
                elements.iter().for_each(|one| _ = self.bind(one, &element));
                match (elements.is_empty(), open) {
                    (true, true) => Condition::known(true),
                    (true, false) => value.is_empty(),
                    (false, _) => value.is_empty().negated().and(Condition::unknown()),
                }
            }
            Pattern::Constructor(path, fields) => self.bind_constructor(path, fields, value),
        }
    }

    fn bind_fields<'t>(
        &mut self,
        fields: impl Iterator<Item = (Name, &'t Pattern)>,
        value: &Value,
    ) -> Condition {
        let mut all = Condition::known(true);
        for (name, pattern) in fields {
            if !matches!(pattern, Pattern::Wildcard) {
                let field = self.typed_field(value, name);
                all = all.and(self.bind(pattern, &field));
            }
        }
        all
    }

    fn bind_constructor(
        &mut self,
        path: &Path,
        fields: &[(Name, Pattern)],
        value: &Value,
    ) -> Condition {
        let by_name = fields.iter().map(|(name, pattern)| (*name, pattern));
        if let Some(id) = self.constant_of(path) {
            let constant = self.constant(id);
            return value.equals(&constant);
        }
        if let Target::Type(id) = path.target {
            return self.bind_fields(by_name, &value.clone().or_typed(Some(&types::of_id(id))));
        }
        let tag = Tag::named(path.name());
        // An extractor such as `State(pool)` is a struct, and always matches.
        let is_wrapper = matches!(tag, Tag::Variant(name) if value.ty.as_ref().and_then(types::external).is_some_and(|(ty, _)| name == ty));
        if let (true, [(_, inner)]) = (is_wrapper, fields) {
            let content = value
                .ty
                .as_ref()
                .and_then(|ty| types::external(ty)?.1.first());
            return self.bind(inner, &value.peeled().clone().untyped().typed(content));
        }
        let condition = value.is(tag);
        let payload = value.payload(tag);
        let declared = self.variant_fields(path);
        let inner = match fields {
            [(name, only)] if name == "0" && declared.is_none_or(|types| types.len() == 1) => {
                self.bind(only, &payload.or_typed(declared.and_then(<[_]>::first)))
            }
            _ => self.bind_fields(by_name, &payload),
        };
        condition.and(inner)
    }
}
