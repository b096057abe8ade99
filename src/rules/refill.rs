//! A DELETE that makes room for an INSERT, which is a check for absence of its own kind.

use crate::judge::{Access, Pair, World};
use crate::source::Name;
use crate::sql::Verb;

/// A delete of rows in some state, such as those marked as removed, leaves the new row's twin alone.
pub(super) fn is_refill_of(write: &Access, delete: &Access) -> bool {
    let inserted = write.inserted();
    let is_inserted = |column: Name| inserted.iter().any(|(name, _)| *name == column);
    let mut states = delete
        .equalities()
        .into_iter()
        .filter(|one| one.term.constant().is_some());
    let is_sweep = !adds_many(write) && delete.other_conjuncts().next().is_some();
    !is_sweep && states.all(|one| is_inserted(one.column))
}

/// A delete that only some paths make, or one for each item of a list, is no part of a refill.
pub(super) fn is_emptied_first(pair: &Pair) -> bool {
    let (delete, insert) = (pair.read.event, pair.write.event);
    let loop_of = |event: &crate::model::Event| event.each.as_ref().map(|each| each.span);
    pair.trace.dominates(delete, insert)
        && !delete.guard.contradicts(&insert.guard)
        && (delete.each.is_none()
            || pair.is_inner()
            || loop_of(delete) == loop_of(insert)
            || delete
                .each
                .as_ref()
                .is_some_and(|each| each.span.contains(insert.site())))
}

/// Another caller adds such a row and deletes none first, so several of them are in order.
pub(super) fn is_also_added_freely<'a>(world: &World<'a>, insert: &Access<'a>) -> bool {
    let deletes = |unit, _: Option<&crate::flow::CallSite>| {
        world.flow.trace(unit).is_some_and(|trace| {
            world
                .events(trace)
                .filter_map(|event| event.query())
                .any(|query| query.verb == Verb::Delete && query.table == Some(insert.table))
        })
    };
    world
        .unit_at(insert.event.origin())
        .is_some_and(|unit| !world.holds_on_every_chain(unit, &deletes))
}

pub(super) fn adds_many(write: &Access) -> bool {
    write.query.many_rows
        || write.event.each.is_some()
        || !write.query.table_functions.is_empty()
        || write.query.source.is_some()
}
