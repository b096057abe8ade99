//! No other row has a value, so this one is given it, and no key backs the check.

use super::checked_key::{is_outside_identity, is_range, key_filter};
use super::draft::{Draft, Race, listed};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::judge::{Equality, Pair, Subject, World};
use crate::sql::Verb;

pub(super) fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    let is_absent = pair.facts.iter().any(|fact| {
        read.presence(fact) == Some(false)
            && (fact.is_certain || write.event.trail.len() <= 2 && read.event.trail.len() <= 2)
    }) && pair.is_after_absence();
    if !is_absent
        || read.verb() != Verb::Select
        || write.verb() != Verb::Update
        || read.query.table != Some(write.table)
        || !read.query.joined.is_empty()
        || !write.is_one_row()
    {
        return None;
    }
    if write
        .own_key()
        .events()
        .any(|id| world.flow[id].sent().is_some_and(|sent| sent.writes))
    {
        return None;
    }
    let (key, updated) = (read.equalities(), write.updated());
    let is_written = |one: &&Equality| {
        one.term.is_bound()
            && !one.is_many
            && updated
                .iter()
                .any(|(column, term)| *column == one.column && term.is_same(&one.term))
    };
    let column = key
        .iter()
        .find(is_written)
        .filter(|one| !names_owner(&one.column) && !is_outside_identity(&one.column))?
        .column;
    if !write.keys_known()
        || key
            .iter()
            .any(|one| write.is_key_column(one.column) && is_written(&one))
        || read
            .other_conjuncts()
            .any(|conjunct| is_range(read, conjunct))
    {
        return None;
    }
    let message = format!(
        "two requests can both give a `{}` row the same {}",
        write.table,
        listed(key.iter().filter(is_written).map(|one| one.column))
    );
    let mut draft = Draft::of_pair(
        world,
        pair,
        Severity::Warning,
        message,
        ["both find that no row has it", "and both take it here"],
    )
    .in_lockstep("finds the value free", "UPDATE", "two rows have it");
    draft.problem.key = key
        .iter()
        .filter(|one| one.term.is_bound())
        .map(|one| one.part.unqualified())
        .collect();
    let fixed = key
        .iter()
        .filter(|one| !one.term.is_bound())
        .filter_map(|one| one.conjunct);
    draft.problem.key_filter = key_filter(read, fixed);
    draft
        .fixed_by(Remedy::UniqueConstraint)
        .race(Subject::MissingRow, vec![column])
}

/// Many rows share an owner by design.
fn names_owner(column: &str) -> bool {
    column.ends_with("id")
        || matches!(
            column,
            "org" | "organization" | "tenant" | "owner" | "workspace"
        )
}
