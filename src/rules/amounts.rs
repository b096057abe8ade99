//! An amount is tested against a limit, paid out, or kept only if it is the best so far.

use super::check_then_update::{stale_edit, with_consequence};
use super::draft::{Draft, Race};
use super::tested::Tested;
use crate::advice::{self, Remedy};
use crate::finding::Severity;
use crate::judge::{Access, Pair, Reading, Subject, World, is_version_column};
use crate::model::{Change, Event, Fact, Root, Test};

use crate::source::Name;
use crate::sql::{Expr, Operator};

pub(super) fn amount<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    column: Name,
    change: Change,
    tested: &Tested<'a>,
) -> Option<Race<'a>> {
    let is_limit = |fact: &&Fact| {
        matches!(
            fact.test(),
            Test::LessThan(_) | Test::Is(crate::model::Tag::Int(0))
        ) || pair.read.comparison_in(fact).is_some()
    };
    let is_equal = |fact: &&Fact| fact.holds && matches!(fact.test(), Test::Equals(_));
    if is_version_column(&column) && tested.facts.iter().any(is_equal) {
        return stale_edit(world, pair, column, tested, Remedy::VersionColumn);
    }
    // The new amount comes back, and the transaction ends in an error if that is past the limit.
    let is_tested_after = pair
        .write
        .event
        .session
        .as_ref()
        .is_some_and(|session| session.is_in_transaction())
        && pair.needed_for_success().iter().any(|fact| {
            matches!(fact.test(), Test::LessThan(_)) && fact.concerns(pair.write.event.id)
        });
    if is_tested_after || !change.is_arithmetic() || !tested.facts.iter().any(is_limit) {
        return None;
    }
    let message = format!(
        "two requests can both pass the test of `{}.{column}`, and take it past its limit",
        pair.write.table
    );
    let mut draft = tested.draft(world, pair, column, message).in_lockstep(
        "the test passes",
        "UPDATE",
        "past the limit",
    );
    if let Some(check) = pair.write.schema.and_then(|table| {
        table
            .checks
            .iter()
            .find(|check| bounds(&check.expr, column, change))
    }) {
        draft = draft.at_most(Severity::Warning).pointing(
            check.span,
            "this keeps the data right, and fails the second request",
        );
    }
    draft.problem.change = Some(if change == Change::Decreased {
        advice::Change::Decrease
    } else {
        advice::Change::Increase
    });
    let mut between = world.between(pair.trace, pair.read.event, pair.write.event);
    draft = draft
        .after_work(between.find(|event| event.session.is_none() && world.is_unrepeatable(event)));
    let remedy = if pair.writes_otherwise(world) {
        Remedy::RowLock
    } else {
        Remedy::ConditionalUpdate
    };
    draft
        .fixed_by(remedy)
        .race(Subject::ExistingRow, vec![column])
}

/// Whether a constraint can stop a column that moves this way.
fn bounds(check: &Expr, column: Name, change: Change) -> bool {
    let has_column = |side: &Expr| side.columns().any(|name| name == column);
    check.walk().any(|part| {
        let (low, high) = match part {
            Expr::Binary(Operator::Less | Operator::LessOrEqual, low, high)
            | Expr::Binary(Operator::Greater | Operator::GreaterOrEqual, high, low) => (low, high),
            _ => return false,
        };
        let (near, far) = if change == Change::Increased {
            (low, high)
        } else {
            (high, low)
        };
        // `quota - used >= 0` bounds `used` from above.
        has_column(near) || has_column(far) && !matches!(**far, Expr::Column { .. })
    })
}

/// An amount is read, paid out somewhere else, and then set to zero or replaced.
pub(super) fn drained<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    // Asking the statements costs far less than asking their values.
    let may_add = |event: &Event| event.sent().is_some_and(|sent| sent.computes);
    if !world
        .before(pair.trace, write.event)
        .chain(world.after(pair.trace, write.event))
        .any(may_add)
    {
        return None;
    }
    let updated = write.updated();
    let mut overwritten = updated
        .iter()
        .filter(|(column, term)| {
            !write.tests_column(*column)
                && write.relative_change(*column, term).is_none()
                && term
                    .dependencies
                    .data()
                    .all(|one| one.origin.root != Root::Row(read.event.id))
        })
        .peekable();
    overwritten.peek()?;
    let added = |other: Access<'a>| {
        let amounts = other.updated().into_iter().filter(move |(name, term)| {
            other
                .relative_change(*name, term)
                .is_some_and(Change::is_arithmetic)
        });
        amounts.flat_map(|(_, term)| {
            term.dependencies
                .data()
                .map(|one| read.reading(one.origin))
                .collect::<Vec<_>>()
        })
    };
    let (payout, (column, new)) = pair
        .consequences(world, &[])
        .find_map(|event| {
            let mut amounts = added(Access::writing(world, event)?);
            amounts
                .find_map(|amount| {
                    overwritten
                        .clone()
                        .find(|(column, _)| amount == Reading::Column(*column, Change::Carried))
                })
                .map(|found| (event, found))
        })
        .filter(|_| pair.is_same_row(world))?;
    let table = write.table;
    let message = match new.constant().is_some_and(|zero| zero == "0") {
        true => format!(
            "two requests can both pay out the same `{table}.{column}` before it is set to zero"
        ),
        false => format!(
            "two requests can both settle the same old `{table}.{column}` before it is replaced"
        ),
    };
    let labels = [
        &*format!("both read `{column}` here"),
        "and neither checks that it is still there",
    ];
    let mut draft = with_consequence(
        Draft::of_pair(world, pair, Severity::Error, message, labels),
        Some(payout),
    )
    .in_lockstep("reads the amount", "pays it out", "paid twice");
    draft.problem.column = Some(*column);
    draft
        .fixed_by(Remedy::RowLock)
        .race(Subject::ExistingRow, vec![*column])
}

/// "Keep it if it beats the stored one": the slower request writes last, even with the worse value.
pub(super) fn best_so_far<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    column: Name,
    tested: &Tested<'a>,
) -> Option<Race<'a>> {
    let message = format!(
        "two requests can both beat the stored `{}.{column}`, and the worse value is kept",
        pair.write.table
    );
    let mut draft = tested.draft(world, pair, column, message).in_lockstep(
        "the test passes",
        "UPDATE",
        "A's better value is overwritten",
    );
    // The program compares a default, or nothing, where the column is NULL.
    if draft.problem.precondition.is_empty() && !pair.write.holds_text(column) {
        let beaten = tested
            .facts
            .iter()
            .find_map(|fact| pair.read.beaten_in(fact, column));
        draft.problem.precondition.extend(beaten);
    }
    let remedy = match draft.problem.precondition.is_empty() {
        true => Remedy::RowLock,
        false => Remedy::GuardedTransition,
    };
    draft
        .at_most(Severity::Warning)
        .fixed_by(remedy)
        .race(Subject::ExistingRow, vec![column])
}
