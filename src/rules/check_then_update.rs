//! A row's state or amount is tested, then changed by a write that does not repeat the test.

use super::Check;
use super::draft::{Draft, Race};
use super::read_modify_write::keeps_extreme;
use super::single_use::consumed_row;
use super::state_change::{marks_as_taken, state};
use super::tested::{Tested, current_change, is_expected};
use crate::advice::{self, Remedy};
use crate::finding::Severity;
use crate::judge::{Access, Inline, Pair, Reading, Subject, World, is_version_column};
use crate::model::{Change, Event, Fact, Root, Test};

use crate::source::Name;
use crate::sql::{Expr, Operator, Placeholder, Verb};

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
fn stale_edit<'a>(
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

fn amount<'a>(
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
    let mut between = world
        .before(pair.trace, pair.write.event)
        .take_while(|event| event.id > pair.read.event.id);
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
fn drained<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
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
fn best_so_far<'a>(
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
            .find_map(|fact| beaten_in(&pair.read, fact, column));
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

/// A comparison of a column with its new value, as SQL that a NULL passes too.
fn beaten_in(read: &Access, fact: &Fact, name: Name) -> Option<Expr> {
    let Test::LessThan(_) = fact.test() else {
        return None;
    };
    let operator = match (read.readings(fact.subject()).next().is_some(), fact.holds) {
        (true, true) => Operator::Less,
        (true, false) => Operator::GreaterOrEqual,
        (false, true) => Operator::Greater,
        (false, false) => Operator::LessOrEqual,
    };
    let column = || Box::new(Expr::Column { table: None, name });
    let new = Expr::Placeholder(Placeholder::Named(format!("new_{name}").into()));
    let is_beaten = Expr::Binary(operator, column(), new.into());
    Some(Expr::Binary(
        Operator::Or,
        Expr::IsNull(column()).into(),
        is_beaten.into(),
    ))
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
