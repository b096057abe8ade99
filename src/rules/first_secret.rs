//! A missing row is made with a random value, which is used though an upsert may not keep it.

use super::draft::{Draft, Race};
use crate::finding::Severity;
use crate::judge::{Pair, Subject, World};

/// For a pair that is a check for the inserted key.
pub(super) fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let write = &pair.write;
    write.query.conflict.as_ref()?;
    let is_only_if_missing = pair
        .facts
        .iter()
        .any(|fact| fact.is_certain && pair.read.presence(fact) == Some(false));
    if !is_only_if_missing || world.is_outcome_used_on_the_way(pair.trace, write.event) {
        return None;
    }
    let (column, _) = write
        .inserted()
        .into_iter()
        .find(|(_, term)| pair.returns_drawn(term))?;
    let message = format!(
        "two requests can both draw a first `{}.{column}`, and one returns a value that is not kept",
        write.table
    );
    Draft::of_pair(
        world,
        pair,
        Severity::Error,
        message,
        [
            "both find no row here",
            "and only one of their values stays",
        ],
    )
    .in_lockstep(
        "SELECT finds no row",
        "INSERT",
        "one value is lost, and still used",
    )
    .fixed_by_parent_lock(world, &pair.read)
    .race(Subject::MissingRow, vec![column])
}
