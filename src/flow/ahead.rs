//! Work that another thread does ahead of the evaluation. It changes no result.

use super::enter::SMALL_HELPER;
use crate::ir::{ExprKind, FunctionId, Target};
use crate::rust::Program;

/// Lowers a function, and the small helpers that it is sure to be followed into.
pub(super) fn lower(program: &Program, id: FunctionId) {
    let both = |id| {
        program.signature(id);
        program.body(id)
    };
    for expr in both(id).iter().flat_map(|body| &body.exprs) {
        let ExprKind::Path(path) = &expr.kind else {
            continue;
        };
        let callee = match &path.target {
            Target::Function(id) => *id,
            Target::Member(owner) if let [only] = program.methods(owner, path.name())[..] => only,
            _ => continue,
        };
        if program.function(callee).span.size() <= SMALL_HELPER {
            both(callee);
        }
    }
}
