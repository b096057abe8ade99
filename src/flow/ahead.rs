//! Lowers the bodies that the evaluation will probably ask for, on another thread. It changes no result.

use std::sync::atomic::{AtomicBool, Ordering};

use super::enter::SMALL_HELPER;
use super::summary::MAX_CALL_DEPTH;
use crate::ir::{ExprKind, FunctionId, Target};
use crate::model::types;
use crate::rust::Program;

/// A method's name says which is meant only if few functions have it.
const MAX_NAMESAKES: usize = 2;

pub(super) struct Lookahead<'a> {
    program: &'a Program<'a>,
    /// By function: how many calls away a query may be.
    to_query: &'a [u8],
    is_visited: Vec<bool>,
}

impl<'a> Lookahead<'a> {
    pub fn new(program: &'a Program<'a>, to_query: &'a [u8]) -> Self {
        Self {
            program,
            to_query,
            is_visited: vec![false; to_query.len()],
        }
    }

    /// Lowers these and their likely callees, in the order of evaluation, until that has ended.
    pub fn lower(&mut self, functions: impl Iterator<Item = FunctionId>, has_ended: &AtomicBool) {
        let mut pending = Vec::new();
        for root in functions {
            pending.push(root);
            while let Some(id) = pending.pop() {
                if has_ended.load(Ordering::Relaxed) {
                    return;
                }
                if !std::mem::replace(&mut self.is_visited[id.0 as usize], true) {
                    self.visit(id, &mut pending);
                }
            }
        }
    }

    fn visit(&self, id: FunctionId, pending: &mut Vec<FunctionId>) {
        let program = self.program;
        let signature = program.signature(id);
        for ty in signature.params.iter().chain([&signature.output]) {
            if let Some(id) = types::project_id(types::innermost(ty)) {
                program.type_details(id);
            }
        }
        let is_followed = |id: &FunctionId| {
            usize::from(self.to_query[id.0 as usize]) <= MAX_CALL_DEPTH + 1
                || program.code_size(*id) <= SMALL_HELPER
        };
        for expr in program
            .body_ahead(id)
            .iter()
            .flat_map(|body| &body.exprs)
            .rev()
        {
            match &expr.kind {
                ExprKind::Path(path) => match &path.target {
                    Target::Function(id) => pending.extend(Some(*id).filter(is_followed)),
                    Target::Member(owner)
                        if let [only] = program.methods(owner, path.name())[..] =>
                    {
                        pending.extend(Some(only).filter(is_followed));
                    }
                    _ => {}
                },
                ExprKind::Method { name, .. } => {
                    let named = program.functions_named(*name);
                    if named.len() <= MAX_NAMESAKES {
                        pending.extend(
                            named
                                .iter()
                                .copied()
                                .filter(|id| program.function(*id).has_self && is_followed(id)),
                        );
                    }
                }
                _ => {}
            }
        }
    }
}
