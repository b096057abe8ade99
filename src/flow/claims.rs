//! A project's own try-lock: a call that may give a value whose `Drop` takes a key out of a set again.

use rustc_hash::FxHashSet;

use super::evaluator::Evaluator;
use crate::ir::{Body, ExprKind, FunctionId, TypeId};
use crate::model::{Action, Condition, Shape, Tag, Value, types};
use crate::rust::Program;

/// The types that give up a claim when they are dropped.
pub(super) fn claim_types(program: &Program) -> FxHashSet<TypeId> {
    let removes = |body: &Body| {
        body.exprs
            .iter()
            .any(|expr| matches!(expr.kind, ExprKind::Method { name, .. } if name == "remove"))
    };
    let destructors = program.functions_named("drop".into()).iter().copied();
    destructors
        .filter(|id| program.body_ahead(*id).is_some_and(removes))
        .filter_map(|id| types::project_id(program.signature(id).owner.as_ref()?))
        .collect()
}

impl Evaluator<'_, '_> {
    /// The result of a call, as the guard of an in-process lock if it is a claim.
    pub(super) fn as_claim(&mut self, function: FunctionId, result: Value) -> Value {
        if self.shared.claim_types.is_empty() || result.contents().resources {
            return result;
        }
        let output = &self.shared.program.signature(function).output;
        let claim = types::innermost(output);
        let is_claim =
            types::project_id(claim).is_some_and(|id| self.shared.claim_types.contains(&id));
        if !is_claim || !types::is_option(output) && !types::is_result(output) {
            return result;
        }
        let lock = Action::Lock { is_exclusive: true };
        let id = self.context().emit(lock, None, vec![Value::unknown()]);
        let guard = Value::new(Shape::Guard(id, Value::unknown())).typed(Some(claim));
        let inner = types::payload(output, Tag::Ok).unwrap_or(*output);
        let guard = match types::is_option(&inner) {
            true => Condition::unknown().into_option(guard),
            false => guard,
        };
        match types::is_result(output) {
            true => guard.wrapped(Tag::Ok),
            false => guard,
        }
        .typed(Some(output))
    }
}
