//! DDL that is written in Rust.
//!
//! It is often kept in tables of migrations that a runner walks, so a literal counts wherever it
//! stands, whether or not it is seen on its way to a database.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::drivers::Drivers;
use crate::ir::{Body, ConstId, ExprId, ExprKind, FunctionId, Literal};
use crate::project::Project;
use crate::rust::Program;
use crate::schema::EmbeddedDdl;
use crate::source::Language;

/// Adds the literals to the DDL that was assembled at run time, and puts all in order.
pub(super) fn complete(
    flow: &mut super::Flow,
    project: &Project,
    program: &Program,
    drivers: &Drivers,
) {
    let in_functions =
        program
            .functions()
            .par_iter()
            .enumerate()
            .filter_map(|(index, function)| {
                let body = (drivers.has_ddl(function.marks) && function.name != "down")
                    .then(|| program.body(FunctionId(index as u32)))??;
                let found = literals(body, project);
                // A function that only drops things is a reset or a way back, and not a step forward.
                let only_drops = found.iter().all(|ddl| {
                    ddl.text
                        .trim_start()
                        .get(..4)
                        .is_some_and(|word| word.eq_ignore_ascii_case("drop"))
                });
                (!only_drops || function.name == "up").then_some(found)
            });
    let in_constants =
        program
            .constants()
            .par_iter()
            .enumerate()
            .filter_map(|(index, constant)| {
                let is_forward = !constant.name.contains("DOWN") && !constant.name.contains("DROP");
                Some(literals(
                    (drivers.has_ddl(constant.marks) && is_forward)
                        .then(|| program.constant_body(ConstId(index as u32)))??,
                    project,
                ))
            });
    let definitions = &mut flow.definitions;
    definitions.extend(
        in_functions
            .chain(in_constants)
            .flatten()
            .filter(|ddl| !flow.templates.contains(&ddl.span))
            .collect::<Vec<_>>(),
    );
    let mut seen = FxHashSet::default();
    definitions.retain(|ddl| {
        !(flow.filled_templates.contains(&ddl.span) && ddl.text.contains(crate::sql::HOLE))
    });
    definitions.retain(|ddl| seen.insert((ddl.span, ddl.text.clone())));
    definitions.sort_by_key(|ddl| (ddl.span.file, ddl.span.start));
}

fn literals(body: &Body, project: &Project) -> Vec<EmbeddedDdl> {
    let pieces: FxHashSet<ExprId> = (body.exprs.iter())
        .filter_map(|expr| match &expr.kind {
            ExprKind::Format(pieces) if pieces.len() > 1 => Some(pieces.iter().copied()),
            _ => None,
        })
        .flatten()
        .collect();
    let literal = |(id, expr): (ExprId, &crate::ir::Expr)| match &expr.kind {
        ExprKind::Literal(Literal::Text(text))
            if !pieces.contains(&id)
                && project.sources.file(expr.span.file).language == Language::Rust
                && crate::drivers::holds_ddl(text) =>
        {
            Some(EmbeddedDdl {
                text: text.to_string(),
                span: expr.span,
                engine: None,
            })
        }
        _ => None,
    };
    (0..)
        .map(ExprId)
        .zip(&body.exprs)
        .filter_map(literal)
        .collect()
}
