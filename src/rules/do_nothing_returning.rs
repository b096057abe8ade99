//! `ON CONFLICT DO NOTHING RETURNING` returns no row for a duplicate.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, World, colliding_keys};
use crate::model::{Event, Fetch, Tag};
use crate::sql::ConflictForm;

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    if event.fetch != Fetch::One || event.trail.len() > 2 {
        return None;
    }
    let write = Access::writing(world, event)?;
    let conflict = write.query.conflict.as_ref()?;
    let skips = matches!(
        conflict.form,
        ConflictForm::OnConflict | ConflictForm::OrIgnore
    ) && conflict.assignments.is_empty()
        && !write.query.has_hidden_clause;
    let always_has_row = Access::of(world, event).is_some_and(|outer| outer.is_aggregate())
        || event
            .query()?
            .outputs
            .iter()
            .any(|output| output.expr.subqueries().next().is_some());
    if !skips
        || write.query.outputs.is_empty()
        || always_has_row
        || (write.keys_known() && colliding_keys(&write).is_empty())
    {
        return None;
    }
    let fails_for_caller = || {
        trace
            .result
            .is(Tag::Ok)
            .if_false
            .is_some_and(|facts| facts.iter().any(|fact| fact.failure() == Some(event.id)))
    };
    let is_required =
        trace.required.contains(&event.id) || (world.is_entry(trace.unit) && fails_for_caller());
    // An error of its own for the missing row is a way of refusing the duplicate.
    if !is_required || world.handles(trace.unit, event, |kinds| kinds.no_row) {
        return None;
    }
    let message = format!(
        "this returns no row when the `{}` row exists, but a row is required",
        write.table
    );
    let mut draft = Draft::new(
        world,
        trace,
        event,
        Severity::Warning,
        message,
        "`DO NOTHING` leaves `RETURNING` empty",
    )
    .interleaved(&[
        "A: INSERT returns the row",
        "B: INSERT does nothing → \"no rows\" error",
    ]);
    draft.problem.key = conflict.target.clone();
    Some(draft)
}
