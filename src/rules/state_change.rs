//! When it matters that two requests both move a row out of the state that they tested.

use super::check_then_update::{is_returned, with_consequence};
use super::draft::Race;
use super::single_use::{TOKEN_WORDS, grants};
use super::tested::{Tested, is_lease, is_own};
use crate::advice::Remedy;
use crate::judge::{
    Access, Pair, Subject, Term, World, colliding_keys, is_one_transaction, is_version_column,
    pairs,
};
use crate::model::{Action, Case, Dependency, Effect, Event, Fact, Root, Shape, Test};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Verb};

const CLAIM_WORDS: &[&str] = &[
    "at", "by", "id", "owner", "worker", "assignee", "lock", "locked", "claim", "claimed", "lease",
    "token", "until",
];

const OWNER_WORDS: &[&str] = &["id", "by", "to", "owner", "assignee"];

pub(super) fn state<'a>(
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
    // The next time may follow from the row's own interval.
    if is_carried && !term.is_clock()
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
    let is_stalled = read
        .equalities()
        .iter()
        .any(|one| one.column == column && one.term.is_taken_state());
    // A test of one row before a change to many says who may make it.
    let competes = is_from_some_state
        && (write.is_one_row() || !read.is_one_row())
        && if is_queue {
            // A sweep of stalled work meets the worker that is finishing it.
            is_stalled && has_rival(world, write, column, from, term)
        } else {
            is_choice || has_rival(world, write, column, from, term)
        };
    // A lookup that leaves out removed rows is not a test, and refreshing what has expired does no harm twice.
    let is_refresh = tested
        .facts
        .iter()
        .any(|fact| matches!(fact.test(), Test::LessThan(_)))
        || (!is_queue
            && has_word(
                &column,
                &["deleted", "removed", "active", "enabled", "disabled"],
            ));
    // The job that tidies up after something has ended finds nothing to do the second time.
    let is_ending = has_word(
        &column,
        &["finished", "revoked", "deleted", "ended", "closed"],
    );
    let is_single_use = has_word(&column, &["used", "consumed", "redeemed", "spent"])
        && !has_word(&column, &["first", "last"])
        && has_word(&write.table, TOKEN_WORDS);

    let is_guarded = write.tests_column(column);
    let counts = |event: &&'a Event| {
        // A request that was answered, or what a far helper has committed, before a guarded write is seldom about it.
        let is_remote =
            event.trail.len() > 2 || matches!(event.action, Action::Effect(Effect::Http));
        if is_guarded
            && is_remote
            && event.id < write.event.id
            && !is_one_transaction(event, write.event)
        {
            return false;
        }
        let is_excused = match Access::writing(world, event) {
            Some(other) => {
                is_ending && has_word(&other.table, &["job", "queue", "task"])
                    || has_own_check(world, pair, other)
                    || is_stopped_by_key(pair, other)
            }
            None => is_refresh && matches!(event.action, Action::Effect(Effect::Http)),
        };
        !is_excused
            && (world.is_unrepeatable(event) || (is_single_use && grants(world, pair, event)))
    };
    // A test that admits the new state lets the second request go on, however late it comes.
    let admits_new = |fact: &&Fact| {
        read.state_in(fact, column)
            .is_some_and(|state| Some(state) == term.constant())
    };
    let consequence = pair
        .consequences(world, &tested.facts)
        .find(counts)
        .filter(|_| !pair.facts.iter().any(admits_new));
    let counts_twice = tested.filters.is_empty() && write.increments();
    let is_handed_out = is_claim || is_single_use && is_returned(pair);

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
        && tested.facts.iter().any(|fact| {
            is_unset(fact) && pair.needed_for_success().contains(fact) || is_own(fact, term)
        });
    let is_leased = !is_guarded
        && is_lease(write.table, column)
        && tested.facts.iter().any(|fact| fact.concerns_time());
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
        _ if is_leased || is_queue && !(competes && consequence.is_none()) => (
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
    let mut draft = with_consequence(tested.draft(world, pair, column, message), consequence)
        .in_lockstep("the test passes", "UPDATE", outcome);
    draft.is_claim |= is_queue || is_leased;
    draft
        .fixed_by(if is_queue && !competes {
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

/// Both requests fill a unique key from the row that they read, so the second one fails there.
fn is_stopped_by_key<'a>(pair: &Pair<'a>, insert: Access<'a>) -> bool {
    let (inserted, picked_by) = (insert.inserted(), pair.read.own_key());
    let is_alike = |(_, term): &(Name, Term)| {
        let is_shared = |one: Dependency| {
            one.origin.root == Root::Row(pair.read.event.id)
                || picked_by.data().any(|key| key.origin == one.origin)
        };
        term.constant().is_some()
            || term.dependencies.data().next().is_some() && term.dependencies.data().all(is_shared)
    };
    let is_filled_alike = |name| inserted.iter().any(|one| one.0 == name && is_alike(one));
    insert.verb() == Verb::Insert
        && insert.query.conflict.is_none()
        && is_one_transaction(insert.event, pair.write.event)
        && colliding_keys(&insert).iter().any(|key| {
            key.parts
                .iter()
                .flat_map(Expr::columns)
                .all(is_filled_alike)
        })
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

pub(super) fn marks_as_taken((column, term): &(Name, Term)) -> bool {
    term.is_taken_state()
        || has_word(column, &["lock", "locked", "claimed", "lease", "worker"]) && !term.is_null()
}
