//! Tokens, codes and other rows that may be used once, and are used up by a delete.

use super::check_then_update::{is_returned, with_consequence};
use super::draft::{Draft, Race};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::judge::{Access, Pair, Subject, Term, World, is_one_transaction};
use crate::model::{Event, Fact, Root, Test};
use crate::name::has_word;
use crate::sql::{Expr, Verb};

pub(super) const TOKEN_WORDS: &[&str] = &[
    "token",
    "code",
    "otp",
    "nonce",
    "challenge",
    "invite",
    "invitation",
    "ticket",
    "voucher",
    "coupon",
    "verification",
    "reset",
];

/// A row is found, deleted and then paid out, with nothing to notice that it was gone already.
pub(super) fn consumed_row<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    let found: Vec<&Fact> = pair
        .facts
        .iter()
        .copied()
        .filter(|fact| read.presence(fact) == Some(true))
        .collect();
    // Clearing all the rows of an owner uses up none in particular.
    let clears_many = read.is_one_row()
        && write.keys_known()
        && !write.is_one_row()
        && write
            .equalities()
            .iter()
            .all(|one| !read.tests_column(one.column));
    // The helper that deletes the row looks for it again, in its own transaction.
    let looks_again = |held: &Event| {
        held.step == write.event.step
            && held.step != read.event.step
            && is_one_transaction(held, write.event)
            && held
                .query()
                .is_some_and(|query| query.verb == Verb::Select && query.table == Some(write.table))
    };
    if found.is_empty()
        || world.held(write.event).any(looks_again)
        || read.query.table != Some(read.table)
        || clears_many
        || !pair.is_same_row(world)
        || world.is_outcome_used(pair.trace, write.event)
    {
        return None;
    }
    let mut tested = read
        .query
        .filter
        .iter()
        .flat_map(Expr::columns)
        .chain(pair.facts.iter().flat_map(|fact| read.tested_columns(fact)));
    let expires = tested.any(|column| column.contains("expire"));
    let is_named = has_word(&write.table, TOKEN_WORDS);
    let is_past = |fact: &&Fact| match fact.test() {
        Test::LessThan(other) => {
            let is_clock = |value: &crate::model::Value| {
                value
                    .dependencies()
                    .data()
                    .any(|one| one.origin.root == Root::Clock)
            };
            fact.is_certain
                && if fact.holds {
                    is_clock(other)
                } else {
                    is_clock(fact.subject())
                }
        }
        _ => false,
    };
    if pair.facts.iter().any(is_past) {
        return None;
    }
    let is_payout = |event: &&'a Event| {
        let is_new_row = || {
            world.is_unrepeatable(event)
                && expires
                && event.session.is_some()
                && pair.feeds(world, event)
        };
        Access::writing(world, event).is_some_and(|other| other.increments())
            || is_new_row()
            || (is_named && (expires || is_secret(read)) && grants(world, pair, event))
    };
    let payout = pair.consequences(world, &found).find(is_payout);
    // What a token that is still valid stands for is handed to the caller.
    let states = |fact: &&'a Fact| {
        read.tested_columns(fact)
            .into_iter()
            .filter_map(|column| read.state_in(fact, column))
            .collect::<Vec<_>>()
    };
    let is_refused = pair
        .facts
        .iter()
        .filter(|fact| fact.is_certain)
        .flat_map(states)
        .any(|state| {
            has_word(
                &state,
                &["denied", "rejected", "expired", "revoked", "cancelled"],
            )
        });
    // The head of a queue is handed to the caller.
    let is_popped = read.event.fetch != crate::model::Fetch::All
        && read.query.limit.is_some()
        && !read.query.order_by.is_empty()
        && !read.is_one_row()
        && write.is_one_row()
        && pair.is_keyed_by_read()
        && write.event.trail.len() == 1
        && is_returned(pair);
    if payout.is_none() && !is_popped && !(expires && is_named && is_returned(pair) && !is_refused)
    {
        return None;
    }
    let message = format!(
        "two requests can both use the same `{}` row before it is deleted",
        write.table
    );
    let labels = [
        "both find the row here",
        "and neither checks that it was the one to delete it",
    ];
    let draft = with_consequence(
        Draft::of_pair(world, pair, Severity::Error, message, labels),
        payout,
    );
    let draft = draft.in_lockstep("finds the row", "DELETE", "deletes nothing, and goes on");
    draft
        .fixed_by(Remedy::GuardedTransition)
        .race(Subject::ExistingRow, vec![write.table])
}

/// Whether an event changes another table on behalf of the token that was read.
pub(super) fn grants<'a>(world: &World<'a>, pair: &Pair<'a>, event: &'a Event) -> bool {
    // Setting what the token itself says gives the same result twice.
    let takes_input = |other: &Access| {
        let is_input = |term: &Term| {
            term.dependencies
                .data()
                .any(|one| matches!(one.origin.root, Root::Parameter(_)))
        };
        other.verb() == Verb::Update && other.updated().iter().any(|(_, term)| is_input(term))
    };
    let is_grant = |other: Access| {
        other.table != pair.write.table && (world.is_unrepeatable(event) || takes_input(&other))
    };
    Access::writing(world, event).is_some_and(is_grant) && pair.feeds(world, event)
}

/// Whether a row is looked up by its secret, as its bearer would, and not by its id.
fn is_secret(read: &Access) -> bool {
    read.equalities()
        .iter()
        .any(|one| one.term.is_bound() && is_secret_column(&one.column))
}

pub(super) fn is_secret_column(column: &str) -> bool {
    (has_word(column, TOKEN_WORDS) || column.contains("hash")) && !column.ends_with("id")
}
