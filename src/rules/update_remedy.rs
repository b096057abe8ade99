//! Whether a lost update is best made a relative update, a version test or a lock.

use super::draft::{Draft, direction};
use crate::advice::Remedy;
use crate::judge::{Access, Pair, Reading, Term, World, is_edit_time};
use crate::model::{Action, Case, Change, Dependency, Fact, Root, Shape, Test, Value};
use crate::source::Name;

pub(super) fn with_remedy<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    (column, change): (Name, Change),
    mut draft: Draft<'a>,
) -> Draft<'a> {
    draft.problem.column = Some(column);
    draft.problem.precondition = pair
        .facts
        .iter()
        .filter_map(|fact| pair.read.condition_in(fact, column, &pair.write))
        .collect();
    draft.problem.change =
        direction(&pair.write, column, change).filter(|_| is_only_moved(world, pair, column));
    let is_written_back = |(written, term): &&(Name, Term)| {
        let origin = term.value.and_then(Value::as_origin);
        origin.is_some_and(|origin| {
            pair.read.reading(origin) == Reading::Column(*written, Change::Carried)
                && origin
                    .last_field()
                    .is_some_and(|last| last == *written || last.parse::<usize>().is_ok())
        }) && *written != column
    };
    draft.problem.written_back = pair
        .write
        .updated()
        .iter()
        .filter(is_written_back)
        .map(|(name, _)| *name)
        .collect();
    let mut between = world.between(pair.trace, pair.read.event, pair.write.event);
    let remedy = if draft.problem.change.is_some() {
        Remedy::ConditionalUpdate
    } else if between.any(|event| matches!(event.action, Action::Effect(_)))
        || merges_request(pair, column, change)
    {
        Remedy::VersionColumn
    } else {
        Remedy::RowLock
    };
    draft.fixed_by(remedy)
}

/// Whether `column = column + amount` would do all that the program does with the old value.
fn is_only_moved<'a>(world: &World<'a>, pair: &Pair<'a>, column: Name) -> bool {
    let (read, write) = (&pair.read, &pair.write);
    let updated = write.updated();
    // The amount of an update that is relative already was computed from the old value.
    let is_relative = |(written, term): &(Name, Term)| {
        *written == column && write.relative_change(column, term).is_some()
    };
    // A sum inside a document, a cap, or another column that is computed from the row.
    let is_more = |(written, _, from): &(Name, Reading, Dependency)| match *written == column {
        true => from.change == Change::Merged,
        false => from.change.is_arithmetic() && !is_edit_time(written),
    };
    let is_capped = |(written, term): &(Name, Term)| {
        let is_tested = |case: &Case| case.when.iter().any(|fact| is_limit_on(read, fact, column));
        let mut picks = |value: &Value| {
            matches!(value.shape(), Shape::Cases(cases) if cases.iter().any(is_tested))
                .then_some(())
        };
        *written == column
            && term
                .value
                .is_some_and(|value| value.find(&mut picks).is_some())
    };
    let is_left_out = |fact: &&Fact| {
        is_limit_on(read, fact, column) && read.condition_in(fact, column, write).is_none()
    };
    let is_old_value = |one: Dependency| matches!(read.reading(one.origin), Reading::Column(source, _) if source == column);
    let is_stored_elsewhere = world
        .after(pair.trace, read.event)
        .filter(|event| {
            event
                .sent()
                .is_some_and(|sent| sent.writes && !sent.tables.contains(&write.table))
        })
        .flat_map(|event| event.operands.iter())
        .any(|(_, value)| value.dependencies().data().any(is_old_value));
    !(updated.iter().any(|one| is_relative(one) || is_capped(one))
        || pair.carried(&updated).iter().any(is_more)
        || pair.facts.iter().any(is_left_out)
        || is_stored_elsewhere
        || pair.writes_otherwise(world))
}

fn is_limit_on(read: &Access, fact: &Fact, column: Name) -> bool {
    matches!(fact.test(), Test::LessThan(_)) && read.tested_columns(fact).contains(&column)
}

/// Whether the new value is the old one patched with a whole argument.
fn merges_request(pair: &Pair, column: Name, change: Change) -> bool {
    let updated = pair.write.updated();
    let inputs = updated
        .iter()
        .filter(|(written, _)| *written == column)
        .flat_map(|(_, term)| term.dependencies.data());
    change == Change::Merged
        && inputs
            .filter(|one| matches!(one.origin.root, Root::Parameter(_)))
            .any(|one| one.origin.first_field().is_some())
}
