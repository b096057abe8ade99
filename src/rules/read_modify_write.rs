//! A column is read, and a value computed from it is written back.

use rustc_hash::FxHashSet;

use super::Check;
use super::draft::{Draft, Race};
use super::update_remedy::with_remedy;
use crate::finding::Severity;
use crate::judge::{
    Access, Inline, Pair, Reading, Subject, Term, World, colliding_keys, is_edit_time,
    is_one_transaction, is_version_column,
};
use crate::model::{Case, Change, Dependency, Role, Shape, Tag, Test};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Operator, Verb};

pub const CHECKS: &[Check] = &[Check::Pair(check)];

/// A write of this many columns saves a record, and does not single one out.
const WHOLE_ROW_COLUMNS: usize = 8;

fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (column, change) = lost_column(world, pair).filter(|(column, _)| {
        !is_taken_under_key(world, pair, *column) && !pair.is_compared_under_lock(world, *column)
    })?;
    let table = pair.write.table;
    let message = format!(
        "two requests can both change `{table}.{column}` from the same old value, and one change is lost"
    );
    let labels = [
        &*format!("both read `{column}` here"),
        "and each writes what it computed from that",
    ];
    let mut draft = Draft::of_pair(world, pair, Severity::Error, message, labels).in_lockstep(
        &format!("reads {column}"),
        "writes its result",
        "A's change is lost",
    );
    if has_word(&column, &["cursor", "offset", "watermark", "checkpoint"]) {
        draft = draft.at_most(Severity::Note).noting("this is a note because both move a mark of progress to the same place, and only repeat work");
    }
    with_remedy(world, pair, (column, change), draft).race(Subject::ExistingRow, vec![column])
}

/// Whether the transaction also inserts the new value under a unique key, which fails the second request.
fn is_taken_under_key<'a>(world: &World<'a>, pair: &Pair<'a>, column: Name) -> bool {
    let is_next = |term: &Term| {
        term.dependencies.data().any(|one| {
            (one.change == Change::Increased || is_version_column(&column)) && matches!(pair.read.reading(one.origin), Reading::Column(source, _) if source == column)
        })
    };
    let refuses = |insert: Access<'a>| {
        let inserted = insert.inserted();
        let is_next_in = |name| {
            inserted
                .iter()
                .any(|(column, term)| *column == name && is_next(term))
        };
        insert.query.conflict.is_none()
            && colliding_keys(&insert)
                .iter()
                .any(|key| key.parts.iter().flat_map(Expr::columns).any(is_next_in))
    };
    let later = world.after(pair.trace, pair.read.event);
    later
        .filter(|event| is_one_transaction(event, pair.write.event))
        .filter_map(|event| Access::writing(world, event))
        .any(refuses)
}

/// The column whose new value is computed from its old one, with nothing to notice a change.
pub fn lost_column<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<(Name, Change)> {
    let (read, write) = (&pair.read, &pair.write);
    if read.verb() != Verb::Select || !pair.is_same_table() {
        return None;
    }
    let updated = write.updated();
    let carried = pair.carried(&updated);
    // A record that went whole through a call that is not followed seems changed in every column.
    let is_merged = |(column, reading, from): &&(Name, Reading, Dependency)| {
        from.change == Change::Merged
            && matches!(reading, Reading::Column(source, _) if source == column)
    };
    let merged: FxHashSet<Name> = carried
        .iter()
        .filter(is_merged)
        .map(|(column, ..)| *column)
        .collect();
    let is_blurred = merged.len() >= WHOLE_ROW_COLUMNS;
    let lost = match pair.inline {
        Some(Inline::Feeds(column))
            if write.verb() == Verb::Update && !world.level(write.event)?.locks_gaps() =>
        {
            let Reading::Column(source, inner) = read.meaning(&read.query.outputs.first()?.expr)
            else {
                return None;
            };
            let change = updated
                .iter()
                .find(|(written, _)| *written == column)?
                .1
                .change_in_sql()
                .max(inner);
            (source == column && change > Change::Carried).then_some((column, change))
        }
        Some(_) => None,
        None => carried
            .iter()
            .copied()
            .filter_map(|(column, reading, from)| {
                // Several columns that went into one unresolved call were most likely put in a struct.
                let is_bundled = |(written, other, _): &(Name, Reading, _)| {
                    *written == column && *other != reading && matches!(other, Reading::Column(..))
                };
                if from.change == Change::Combined && carried.iter().any(is_bundled) {
                    return None;
                }
                let Reading::Column(source, selected) = reading else {
                    return None;
                };
                let (_, term) = updated.iter().find(|(written, _)| *written == column)?;
                // An upsert that computes another key meets another row.
                let is_key = write.verb() == Verb::Insert
                    && write.keys_known()
                    && write.is_key_column(column);
                if is_key || is_edit_time(&column) || keeps_extreme(write, term.expr, column) {
                    return None;
                }
                let relative = write.relative_change(column, term);
                let change = relative.unwrap_or(from.change.max(selected));
                // A whole row that is saved again has some columns converted on the way.
                let is_converted = updated.len() >= WHOLE_ROW_COLUMNS
                    && matches!(change, Change::Scaled | Change::Combined | Change::Merged)
                    && term.dependencies.data().all(|one| {
                        one.origin.root.event() == Some(read.event.id)
                            || one.change == Change::Vague
                    });
                (source == column
                    && !is_converted
                    && !(is_blurred && change == Change::Merged)
                    && from.is_data()
                    && change > Change::Carried
                    && (from.role != Role::Fallback
                        || !matches!(change, Change::Combined | Change::Scaled))
                    && (!write.tests_column(column)
                        || relative.is_none() && only_bounds(pair, column)))
                .then_some((column, change))
            })
            .max_by_key(|(_, change)| *change),
    };
    lost.or_else(|| toggled(pair, &updated))
        .filter(|_| pair.is_same_row(world) && !pair.is_compare_and_set())
}

/// `SET n = greatest(n, $1)` ends the same in either order, and `greatest(n - 1, 0)` keeps its own limit.
pub(super) fn keeps_extreme<'a>(write: &Access<'a>, value: &'a Expr, column: Name) -> bool {
    let is_column = |part: &Expr| matches!(part, Expr::Column { name, .. } if *name == column);
    match value {
        Expr::Call(name, _) => {
            matches!(name.as_str(), "greatest" | "least" | "max" | "min")
                && value.columns().any(|name| name == column)
        }
        // The same, spelled `CASE WHEN n < $1 THEN $1 ELSE n END`.
        Expr::Case(tests, results) => {
            let is_result = |bound: &'a Expr| {
                !is_column(bound)
                    && results
                        .iter()
                        .any(|result| write.term(result).is_same(&write.term(bound)))
            };
            let picks = |test: &'a Expr| {
                is_ordering(test)
                    && test.operands().any(is_column)
                    && test.operands().any(is_result)
            };
            results.iter().any(is_column) && tests.iter().any(picks)
        }
        _ => false,
    }
}

fn is_ordering(test: &Expr) -> bool {
    matches!(
        test,
        Expr::Binary(
            Operator::Greater | Operator::GreaterOrEqual | Operator::Less | Operator::LessOrEqual,
            ..
        )
    )
}

/// `WHERE n >= $1` passes for the second request too, unless its bound is the value that was read.
fn only_bounds(pair: &Pair, column: Name) -> bool {
    let write = &pair.write;
    write
        .conditions()
        .filter(|test| write.columns_in(test).any(|name| name == column))
        .all(|test| {
            is_ordering(test)
                && write
                    .event
                    .dependencies_of(test)
                    .events()
                    .all(|id| id != pair.read.event.id)
                && test.subqueries().next().is_none()
                && !test
                    .walk()
                    .any(|part| matches!(part, Expr::Proposed(_) | Expr::Call(..)))
        })
}

/// A flag that is written back as the opposite of what was read.
fn toggled(pair: &Pair, updated: &[(Name, Term)]) -> Option<(Name, Change)> {
    let is_toggled = |(column, term): &&(Name, Term)| {
        let Some(Shape::Cases(cases)) = term.value.map(|value| value.peeled().shape()) else {
            return false;
        };
        let is_opposite = |case: &Case| matches!(case.when.iter().as_slice(), [fact] if matches!(fact.test(), Test::Is(Tag::Bool(true))) && case.tag == Tag::Bool(!fact.holds) && pair.read.tests_exactly(fact, *column));
        cases.len() == 2 && cases.iter().all(is_opposite) && !pair.write.tests_column(*column)
    };
    updated
        .iter()
        .find(is_toggled)
        .map(|(column, _)| (*column, Change::Scaled))
}
