//! `INSERT IGNORE` hides far more than duplicates.

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, Term, World, colliding_keys};
use crate::model::Fetch;
use crate::source::Name;
use crate::sql::{ConflictForm, Expr, Verb};

pub const CHECKS: &[Check] = &[Check::Statement(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> Option<Draft<'a>> {
    let table = write.table;
    let mut draft = match write.query.conflict.as_ref()?.form {
        ConflictForm::Ignore => {
            let message =
                format!("`INSERT IGNORE` also hides bad values and broken references in `{table}`");
            let draft = Draft::new(world, trace, write.event, Severity::Warning, message, "any error here becomes a warning")
                .noting("a value that is too long is cut, a NULL becomes zero, and a row with a broken foreign key is dropped");
            const READ_BACK: &str = "this is a note because the next statement fails unless the row is there as it was given";
            match is_read_back(world, trace, write) {
                true => draft.at_most(Severity::Note).noting(READ_BACK),
                false => draft,
            }
        }
        ConflictForm::OrIgnore => {
            let schema = write.schema?;
            let inserted = write.inserted();
            let is_supplied = |name| {
                inserted
                    .iter()
                    .any(|(column, term)| *column == name && term.is_bound())
            };
            let by_check = schema
                .checks
                .iter()
                .find(|check| check.expr.columns().any(is_supplied))
                .map(|check| check.span);
            let by_null = inserted
                .iter()
                .filter(|(_, term)| term.may_be_null())
                .find_map(|(name, _)| {
                    schema
                        .column(*name)
                        .filter(|column| column.not_null && !column.auto_increment)
                        .map(|column| column.span)
                });
            let message =
                format!("`INSERT OR IGNORE` also drops a `{table}` row that breaks a constraint");
            Draft::new(
                world,
                trace,
                write.event,
                Severity::Note,
                message,
                "no error is raised here",
            )
            .pointing(by_check.or(by_null)?, "a row that breaks this is dropped")
            .noting("this is a note because it needs a bad value, and no second request")
        }
        _ => return None,
    };
    if let Some(key) = colliding_keys(write).first() {
        draft.problem.key = key.parts.iter().map(Expr::unqualified).collect();
        draft.problem.key_exists = true;
    }
    let remedy = if world.is_outcome_used(trace, write.event) {
        Remedy::UniqueConstraint
    } else {
        Remedy::Upsert
    };
    Some(draft.fixed_by(remedy).without_concurrency())
}

/// Whether the next statement must find the row, by all that was bound into it.
fn is_read_back<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> bool {
    let next = world
        .after(trace, write.event)
        .find_map(|event| Access::of(world, event));
    next.is_some_and(|read| {
        let key = read.equalities();
        let is_looked_up = |(column, term): &(Name, Term)| {
            !term.is_bound()
                || key
                    .iter()
                    .any(|wanted| wanted.column == *column && wanted.term.is_same(term))
        };
        read.verb() == Verb::Select
            && read.table == write.table
            && read.event.fetch == Fetch::One
            && write.inserted().iter().all(is_looked_up)
    })
}
