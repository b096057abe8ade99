//! A flag is taken off every row of a set, and a row that has it is added.

use super::draft::{Draft, Race};
use crate::finding::Severity;
use crate::judge::{Coverage, Equality, Pair, Subject, World, coverage};
use crate::sql::{Verb, marks_one_row};

pub(super) fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (clear, insert) = (&pair.read, &pair.write);
    if clear.verb() != Verb::Update
        || insert.verb() != Verb::Insert
        || insert.query.conflict.is_some()
        || !pair.is_same_table()
        || clear.is_one_row()
    {
        return None;
    }
    let inserted = insert.inserted();
    let value_of = |column| {
        inserted
            .iter()
            .find(|(name, _)| *name == column)
            .map(|(_, term)| term)
    };
    let (flag, cleared) = clear.updated().into_iter().find(|(column, term)| {
        marks_one_row(column) && term.constant().is_some_and(|value| value == "0")
    })?;
    let new = value_of(flag).filter(|new| !new.is_same(&cleared))?;
    let mut key = clear.equalities();
    let is_in_set = key
        .iter()
        .filter(|one| one.term.is_bound())
        .all(|one| value_of(one.column).is_some_and(|term| term.is_same(&one.term)));
    if !is_in_set || clear.event.guard.contradicts(&insert.event.guard) {
        return None;
    }
    key.push(Equality::on(flag, new.clone()));
    let is_refused = matches!(coverage(insert, &key), Coverage::Covered(_));
    if is_refused && world.handles_duplicate(pair.trace, insert) {
        return None;
    }
    let (ending, outcome) = match is_refused {
        true => ("the second fails", "duplicate key error"),
        false => ("both keep it", "two rows have it"),
    };
    let message = format!(
        "two requests can both add the one `{}` row that has `{flag}`, and {ending}",
        insert.table
    );
    let labels = [
        "both clear the flag here, and neither sees the other's new row",
        "and both insert here",
    ];
    Draft::of_pair(world, pair, Severity::Warning, message, labels)
        .in_lockstep("clears the flag", "INSERT", outcome)
        .fixed_by_parent_lock(world, clear)
        .race(Subject::Set, vec![flag])
}
