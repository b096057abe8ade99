//! A row's state or amount is tested, then changed by a write that does not repeat the test.

use super::Check;
use super::amounts::{amount, best_so_far, drained};
use super::draft::{Draft, Race};
use super::read_modify_write::keeps_extreme;
use super::single_use::consumed_row;
use super::state_change::{marks_as_taken, state};
use super::tested::{Tested, current_change, is_expected};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::judge::{Access, Inline, Pair, Subject, World};
use crate::model::{Event, Root};

use crate::source::Name;
use crate::sql::{Expr, Verb};

pub const CHECKS: &[Check] = &[Check::Pair(check)];

/// A write that is further below the test than this is seldom the one that the test is for.
const MAX_DEPTH: usize = 3;

/// A write of more columns saves a whole row, which was compared for some other reason.
const MAX_RECORD_COLUMNS: usize = 3;

fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    if pair.read.verb() != Verb::Select
        || !pair.is_same_table()
        || pair.write.event.trail.len() > MAX_DEPTH
    {
        return None;
    }
    match pair.inline {
        Some(Inline::Picks) => return claim_by_subquery(world, pair),
        Some(_) => return None,
        None if pair.is_after_absence()
            && !pair.is_after_presence()
            && pair.write.verb() == Verb::Insert =>
        {
            return None;
        }

        None => {}
    }
    if pair.write.verb() == Verb::Delete {
        return consumed_row(world, pair);
    }
    tested_then_changed(world, pair, false).or_else(|| drained(world, pair))
}

/// With `is_repeated`, the race that a write would have if its own test of the column were not there.
pub(super) fn tested_then_changed<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    is_repeated: bool,
) -> Option<Race<'a>> {
    if pair.facts.is_empty() && !pair.is_keyed_by_read() {
        return None;
    }
    let updated = pair.write.updated();
    let tested: Vec<_> = updated
        .iter()
        .filter(|(column, _)| {
            pair.write.verb() != Verb::Insert || !pair.write.is_key_column(*column)
        })
        .filter_map(|(column, term)| Some((*column, term, Tested::of(world, pair, *column, term)?)))
        .collect();
    if tested.is_empty()
        || tested
            .iter()
            .any(|(column, ..)| pair.write.tests_column(*column))
            != is_repeated
        || !pair.is_same_row(world)
        || !is_repeated && pair.is_compare_and_set()
    {
        return None;
    }
    tested.iter().find_map(|(column, term, tested)| {
        match current_change(world, pair, *column, term) {
            Some(_) if term.is_clock() || keeps_extreme(&pair.write, term.expr, *column) => None,
            Some(change) => amount(world, pair, *column, change, tested),
            None if !term.is_clock()
                && tested
                    .facts
                    .iter()
                    .any(|fact| Access::compares_with(fact, term)) =>
            {
                best_so_far(world, pair, *column, tested)
                    .filter(|_| !is_repeated && updated.len() <= MAX_RECORD_COLUMNS)
            }
            None if tested
                .facts
                .iter()
                .any(|fact| is_expected(fact, *column, term)) =>
            {
                stale_edit(world, pair, *column, tested, Remedy::GuardedTransition)
                    .filter(|_| !is_repeated)
            }
            None => state(world, pair, *column, term, tested),
        }
    })
}

/// The program compares the row's version with the request's, and the write does not.
pub(super) fn stale_edit<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    column: Name,
    tested: &Tested<'a>,
    remedy: Remedy,
) -> Option<Race<'a>> {
    let message = format!(
        "two requests can both find the `{}.{column}` that they expect, and one edit is lost",
        pair.write.table
    );
    let draft = tested.draft(world, pair, column, message).in_lockstep(
        "the test passes",
        "UPDATE",
        "A's edit is overwritten",
    );
    draft
        .fixed_by(remedy)
        .race(Subject::ExistingRow, vec![column])
}

pub(super) fn with_consequence<'a>(draft: Draft<'a>, consequence: Option<&Event>) -> Draft<'a> {
    match consequence {
        Some(event) => draft
            .showing(event, "so this happens twice")
            .after_work(consequence),
        None => draft,
    }
}

pub(super) fn is_returned(pair: &Pair) -> bool {
    pair.trace
        .result
        .dependencies()
        .data()
        .any(|one| one.origin.root == Root::Row(pair.read.event.id))
}

/// `UPDATE … WHERE id = (SELECT … WHERE state = …)`: the second worker waits for the row, and then
/// does not run the subquery again.
fn claim_by_subquery<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    let is_picked_by = |column: &Name| {
        read.query
            .filter
            .iter()
            .flat_map(Expr::columns)
            .any(|name| name == *column)
    };
    let claimed: Vec<Name> = write
        .updated()
        .into_iter()
        .map(|(column, _)| column)
        .filter(is_picked_by)
        .collect();
    let updated = write.updated();
    let is_marked = updated.iter().any(marks_as_taken);
    let is_handed_out = if write.query.outputs.is_empty() {
        // With no row returned, the taker needs a mark of its own to find it by.
        let is_owned = is_marked
            || updated
                .iter()
                .any(|(_, term)| term.is_bound() && !term.is_clock());
        read.query.limit.is_some() && is_owned && world.is_outcome_used(pair.trace, write.event)
    } else {
        read.query.limit.is_some() || is_marked
    };
    // Drawing a new random value claims nothing.
    let is_shuffle = updated
        .iter()
        .all(|(_, term)| term.constant().is_none() && !term.is_bound() && !term.is_clock());
    let column = *claimed
        .first()
        .filter(|_| !is_shuffle)
        .filter(|_| is_handed_out && !claimed.iter().any(|column| write.tests_column(*column)))?;
    if world
        .level(write.event)
        .is_some_and(|level| level.locks_gaps())
    {
        return None;
    }
    let message = format!("two workers can both claim the same `{}` row", write.table);
    let mut draft = Draft::of_pair(world, pair, Severity::Error, message, ["", ""]).in_lockstep(
        "the subquery picks a row",
        "UPDATE",
        "the same row is claimed twice",
    );
    draft.problem.column = Some(column);
    draft.is_claim = true;
    draft.problem.precondition = read.query.filter.iter().map(Expr::unqualified).collect();
    draft
        .fixed_by(Remedy::RowLock)
        .race(Subject::ExistingRow, Vec::new())
}
