//! A row's state or amount is tested, then changed by a write that does not repeat the test.

use super::Check;
use super::draft::{Draft, Race};
use super::read_modify_write::keeps_extreme;
use super::single_use::{TOKEN_WORDS, consumed_row, grants};
use super::tested::{Tested, is_expected, is_lease};
use crate::advice::{self, Remedy};
use crate::finding::Severity;
use crate::judge::{Access, Inline, Pair, Reading, Subject, Term, World, is_version_column, pairs};
use crate::model::{Action, Case, Change, Event, Fact, Root, Shape, Test};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Verb};

pub const CHECKS: &[Check] = &[Check::Pair(check)];

/// A write that is further below the test than this is seldom the one that the test is for.
const MAX_DEPTH: usize = 3;

/// A write of more columns saves a whole row, which was compared for some other reason.
const MAX_RECORD_COLUMNS: usize = 3;

const CLAIM_WORDS: &[&str] = &[
    "at", "by", "id", "owner", "worker", "assignee", "lock", "locked", "claim", "claimed", "lease",
    "token", "until",
];

const OWNER_WORDS: &[&str] = &["id", "by", "to", "owner", "assignee"];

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
        match pair.write.relative_change(*column, term) {
            Some(_) if term.is_clock() || keeps_extreme(term.expr, *column) => None,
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
            .find(|check| check.expr.columns().any(|name| name == column))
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
    draft
        .fixed_by(Remedy::ConditionalUpdate)
        .race(Subject::ExistingRow, vec![column])
}

/// An amount is read, paid out somewhere else, and then set to zero or replaced.
fn drained<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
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
    let draft = tested.draft(world, pair, column, message).in_lockstep(
        "the test passes",
        "UPDATE",
        "A's better value is overwritten",
    );
    draft
        .at_most(Severity::Warning)
        .fixed_by(Remedy::GuardedTransition)
        .race(Subject::ExistingRow, vec![column])
}

fn state<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    column: Name,
    term: &Term<'a>,
    tested: &Tested<'a>,
) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    let from = tested.state(read, column);
    let is_carried = term
        .dependencies
        .data()
        .any(|one| one.origin.root == Root::Row(read.event.id));
    if is_carried
        || is_written_back(read, column, term)
        || write.query.filter.is_empty() && write.verb() == Verb::Update
        || (from.is_some() && from == term.constant())
    {
        return None;
    }
    let is_pinned = read.equalities().iter().any(|one| one.term.is_bound()) || read.is_one_row();
    // The newest row of one owner is no head of a queue.
    let is_latest = read.query.order_by.first().is_some_and(|by| {
        by.descending
            && by
                .expr
                .columns()
                .any(|name| is_version_column(&name) || has_word(&name, &["id", "created"]))
    });
    let is_queue = !tested.filters.is_empty()
        && (!is_pinned
            || (read.query.limit.is_some()
                && !read.query.order_by.is_empty()
                && !read.is_one_row()
                && !is_latest));
    // Filling in what is missing gives the same result twice, where taking a row does not.
    let is_backfill = is_queue
        && term.is_bound()
        && term.constants().is_empty()
        && !term.is_clock()
        && !has_word(&column, CLAIM_WORDS)
        && tested
            .filters
            .iter()
            .all(|conjunct| matches!(conjunct, Expr::IsNull(_)));
    if is_backfill {
        return None;
    }
    let marks_as_taken = |(column, term): &(Name, Term)| {
        term.is_taken_state()
            || has_word(column, &["lock", "locked", "claimed", "lease", "worker"])
                && !term.is_null()
    };
    let is_claim = is_queue
        && read.query.limit.is_some()
        && (is_returned(pair) && write.verb() == Verb::Update
            || write.increments()
            || write.updated().iter().any(marks_as_taken));
    let is_choice = term.constants().len() > 1
        || (term.constant().is_none() && has_word(&column, &["status", "state"]));
    let is_from_some_state = from.is_some()
        || is_choice
            && tested
                .facts
                .iter()
                .filter(|fact| read.state_in(fact, column).is_some())
                .count()
                > 1;
    // A test of one row before a change to many says who may make it.
    let competes = is_from_some_state
        && (write.is_one_row() || !read.is_one_row())
        && !is_queue
        && (is_choice || has_rival(world, write, column, from, term));
    // A lookup that leaves out removed rows is not a test, and refreshing what has expired does no harm twice.
    let is_refresh = tested
        .facts
        .iter()
        .any(|fact| matches!(fact.test(), Test::LessThan(_)))
        || (!is_queue && has_word(&column, &["deleted", "removed", "active", "enabled"]));
    // The job that tidies up after something has ended finds nothing to do the second time.
    let is_ending = has_word(
        &column,
        &["finished", "revoked", "deleted", "ended", "closed"],
    );
    let is_single_use = has_word(&column, &["used", "consumed", "redeemed", "spent"])
        && !has_word(&column, &["first", "last"])
        && has_word(&write.table, TOKEN_WORDS);

    let counts = |event: &&'a Event| {
        let is_excused = match Access::writing(world, event) {
            Some(other) => {
                is_ending && has_word(&other.table, &["job", "queue", "task"])
                    || has_own_check(world, pair, other)
            }
            None => {
                is_refresh && matches!(event.action, Action::Effect(crate::model::Effect::Http))
            }
        };
        !is_excused
            && (world.is_unrepeatable(event) || (is_single_use && grants(world, pair, event)))
    };
    let consequence = pair.consequences(world, &tested.facts).find(counts);
    let counts_twice = tested.filters.is_empty() && write.increments();
    let is_handed_out = is_claim || is_single_use && is_returned(pair);
    let is_guarded = write.tests_column(column);
    // A secret that is drawn on first use: the loser hands out one that is no longer stored.
    let is_unset =
        |fact: &&Fact| matches!(fact.test(), Test::Is(crate::model::Tag::Some)) && !fact.holds;
    let is_rotated = read
        .equalities()
        .iter()
        .any(|one| one.column == column && one.term.is_bound());
    let is_drawn_and_returned = !is_queue
        && !is_guarded
        && (is_rotated || tested.facts.iter().any(is_unset))
        && pair.returns_drawn(term);
    // The first to come is to have it, and a later one is refused.
    let is_given_away = !is_guarded
        && !is_queue
        && has_word(&column, OWNER_WORDS)
        && term.is_bound()
        && !term.may_be_null()
        && term
            .dependencies
            .data()
            .any(|one| matches!(one.origin.root, Root::Parameter(_)))
        && tested
            .facts
            .iter()
            .filter(|fact| is_unset(fact))
            .any(|fact| pair.needed_for_success().contains(fact));
    let is_leased =
        !is_guarded && is_lease(column) && tested.facts.iter().any(|fact| fact.concerns_time());
    let matters = consequence.is_some()
        || is_given_away
        || is_leased
        || is_handed_out
        || is_drawn_and_returned
        || !is_guarded && (competes || counts_twice);
    if !matters {
        return None;
    }
    let table = write.table;
    let (message, outcome) = match consequence {
        _ if is_queue || is_leased => (
            format!("two workers can both take the same `{table}` row"),
            "the work is done twice",
        ),
        Some(_) => (
            format!("two requests can both pass the test of `{table}.{column}`, and both go on"),
            "what follows happens twice",
        ),
        None if is_given_away => (
            format!(
                "two requests can both find `{table}.{column}` free, and both are told that they have it"
            ),
            "A's value is overwritten",
        ),
        None if is_drawn_and_returned => (
            format!(
                "two requests can both {} `{table}.{column}`, and one returns a value that is then overwritten",
                if is_rotated { "replace" } else { "fill" }
            ),
            "A's value is no longer stored",
        ),
        None => (
            format!("two requests can both move `{table}.{column}` out of the same state"),
            "A's decision is overwritten",
        ),
    };
    let draft = with_consequence(tested.draft(world, pair, column, message), consequence)
        .in_lockstep("the test passes", "UPDATE", outcome);
    draft
        .fixed_by(if is_queue {
            Remedy::RowLock
        } else {
            Remedy::GuardedTransition
        })
        .race(Subject::ExistingRow, vec![column])
}

/// Whether a state was only parsed and spelled out again, so that most states give themselves.
fn is_written_back(read: &Access, column: Name, term: &Term) -> bool {
    let Some(Shape::Cases(cases)) = term.value.map(|value| value.peeled().shape()) else {
        return false;
    };
    let is_itself = |case: &&Case| {
        case.when.iter().any(|fact| {
            fact.is_certain
                && fact.holds
                && matches!(fact.test(), Test::Is(tag) if *tag == case.tag)
                && read.tested_columns(fact) == [column]
        })
    };
    cases.len() > 1 && 2 * cases.iter().filter(is_itself).count() >= cases.len()
}

/// An insert that looks for its row first is a race of its own, if it is one.
fn has_own_check<'a>(world: &World<'a>, pair: &Pair<'a>, insert: Access<'a>) -> bool {
    insert.verb() == Verb::Insert
        && insert.table != pair.write.table
        && pairs(world, pair.trace, insert)
            .iter()
            .any(|other| other.is_same_table() && !other.is_inner() && other.is_after_absence())
}

pub(super) fn with_consequence<'a>(draft: Draft<'a>, consequence: Option<&Event>) -> Draft<'a> {
    match consequence {
        Some(event) => draft.showing(event, "so this happens twice"),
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

/// Whether the same state is also left for a different one, here or by another function.
fn has_rival<'a>(
    world: &World<'a>,
    write: &Access<'a>,
    column: Name,
    from: Option<Name>,
    term: &Term,
) -> bool {
    let Some(own) = term.constant() else {
        return false;
    };
    let others = world.transitions(write.table, column);
    others
        .into_iter()
        .any(|(other_from, to)| Some(other_from) == from && to != own)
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
    let is_handed_out = !write.query.outputs.is_empty()
        || (read.query.limit.is_some() && world.is_outcome_used(pair.trace, write.event));
    // Drawing a new random value claims nothing.
    let is_shuffle = write
        .updated()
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
    draft.problem.precondition = read.query.filter.iter().map(Expr::unqualified).collect();
    draft
        .fixed_by(Remedy::RowLock)
        .race(Subject::ExistingRow, Vec::new())
}
