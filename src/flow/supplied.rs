//! The rows that a web framework loads before a handler runs, such as the signed-in user.

use super::Unit;
use super::analyser::Analyser;
use super::evaluator::Evaluator;
use crate::drivers::{EXTRACTING_METHODS, extension_in};
use crate::ir::{FunctionId, Type};
use crate::model::{Root, Tag, Value, types};

/// The position among a middleware's changed arguments of what it attaches to the request.
pub(super) const ATTACHED: usize = usize::MAX;

impl Analyser<'_> {
    /// The extractors and middleware that may query.
    pub(super) fn find_suppliers(&self) -> Vec<FunctionId> {
        let supplies = |id: &FunctionId| {
            let function = self.program.function(*id);
            self.uses_database(*id)
                && (EXTRACTING_METHODS.contains(&function.name.as_str())
                    || self.drivers.may_attach(function))
        };
        self.program.function_ids().filter(supplies).collect()
    }
}

fn is_row_of(value: &Value, ty: &Type) -> bool {
    value.ty.as_ref().map(types::innermost) == Some(ty)
        && value
            .dependencies()
            .data()
            .any(|one| matches!(one.origin.root, Root::Row(_)))
}

impl Evaluator<'_, '_> {
    /// The value of a handler's parameter, if it is such a row.
    pub fn supplied(&mut self, index: u32) -> Option<Value> {
        let (program, Unit::Function(id)) = (self.shared.program, self.trace.unit) else {
            return None;
        };
        let function = program.function(id);
        if self.shared.suppliers.is_empty()
            || function.has_self
            || !function.is_async
            || !self.shared.uses_database(id)
        {
            return None;
        }
        let declared = program.signature(id).params.get(index as usize)?;
        let attached = extension_in(declared);
        let ty = attached.unwrap_or(declared);
        types::project_id(ty)?;
        let may_supply = |other: &FunctionId| match attached {
            Some(_) => self.shared.drivers.may_attach(program.function(*other)),
            None => {
                program.signature(*other).owner == Some(*ty)
                    && EXTRACTING_METHODS.contains(&program.function(*other).name.as_str())
            }
        };
        let candidates: Vec<FunctionId> = self
            .shared
            .suppliers
            .iter()
            .copied()
            .filter(may_supply)
            .collect();
        // Whoever calls it directly gives the argument.
        if candidates.is_empty()
            || !program.is_mentioned_as_value(id) && !program.possible_callers(id).is_empty()
        {
            return None;
        }
        let (summary, position) = candidates.into_iter().find_map(|other| {
            let summary = self.shared.summary(Unit::Function(other))?;
            let (result, changed) = summary.outputs();
            let position = match attached {
                Some(_) => Some(
                    changed
                        .iter()
                        .position(|(at, value)| *at == ATTACHED && is_row_of(value, ty))?,
                ),
                None => is_row_of(&result.payload(Tag::Ok).typed(Some(ty)), ty).then_some(None)?,
            };
            Some((summary, position))
        })?;
        self.span = program.signature_span(id);
        let request = Value::from(Root::Opaque(self.span.into()));
        let mut returned = self.instantiate(&summary, &[request.clone(), request].into());
        Some(match position {
            Some(position) => returned.changed_arguments.swap_remove(position).1,
            None => returned.result.payload(Tag::Ok),
        })
    }
}
