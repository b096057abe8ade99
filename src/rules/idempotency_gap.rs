//! The same request or message can take effect twice.

use super::checked_key::checked_keys;
use super::draft::{Draft, Race};
use super::set_test::is_surely_empty;
use super::{Check, check_then_insert};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{
    Access, Coverage, Pair, Subject, World, colliding_keys, coverage, is_one_transaction, pairs,
};
use crate::model::{Event, Fetch};
use crate::name::has_word;
use crate::sql::{Expr, Verb};

pub const CHECKS: &[Check] = &[
    Check::Pair(without_key),
    Check::Pair(recorded_last),
    Check::Event(recorded_key),
    Check::Event(unguarded_flag),
    Check::Statement(never_asked),
];

const HANDLED_AGAIN: &str = "a repeated request is recorded and then handled again";
const NOT_ASKED: &str = "nothing looks at whether this key was new";
const REPEAT: &[&str] = &[
    "A: records the key",
    "A: does the work",
    "B: the key is there already",
    "B: does the work → twice",
];

/// Whether an insert records that a request or message has been dealt with.
fn records_key(write: &Access) -> bool {
    let is_marker = || {
        has_word(
            &write.table,
            &[
                "processed",
                "handled",
                "seen",
                "consumed",
                "received",
                "dedup",
                "inbox",
            ],
        )
    };
    let is_delivery = |column: &str| {
        has_word(
            column,
            &[
                "request", "event", "message", "msg", "activity", "delivery", "webhook",
            ],
        )
    };
    let inserted = || write.query.assignments.iter().map(|one| one.column);
    write.verb() == Verb::Insert
        && (write.table.contains("idempoten")
            || inserted().any(|column| column.contains("idempoten") && write.is_key_column(column))
            || (is_marker()
                && (is_delivery(&write.table) || inserted().any(|column| is_delivery(&column)))))
}

fn without_key<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let is_named = || {
        pair.read
            .query
            .filter
            .iter()
            .flat_map(Expr::columns)
            .any(|column| column.contains("idempoten"))
    };
    if !pair.is_same_table() || !(records_key(&pair.write) || is_named()) {
        return None;
    }
    let mut race = check_then_insert::check(world, pair)
        .filter(|race| race.draft.severity == Severity::Error)?;
    race.draft.message = format!(
        "the same request can be handled twice, since its key in `{}` is not unique",
        pair.write.table
    );
    race.draft.problem.remedy = Remedy::IdempotencyKey;
    Some(race)
}

/// The key that is looked for is stored only after the work, which its duplicate then does not undo.
fn recorded_last<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    let is_check = write.verb() == Verb::Insert
        && !write.overwrites()
        && read.verb() == Verb::Select
        && pair.inline.is_none()
        && pair.is_same_table()
        && is_surely_empty(pair);
    let is_done_for_good = |event: &&'a Event| {
        event.id < write.event.id
            && !is_one_transaction(event, write.event)
            && event
                .session
                .as_ref()
                .is_some_and(|session| session.is_autocommit())
            && Access::writing(world, event)
                .is_some_and(|other| other.increments() && other.query.outputs.is_empty())
    };
    let work = is_check.then(|| pair.consequences(world, &pair.facts).find(is_done_for_good))??;
    let key = checked_keys(world, pair)?
        .into_iter()
        .find(|key| matches!(coverage(write, key), Coverage::Covered(_)))?;
    let message = format!(
        "the same request can be handled twice, since its key in `{}` is stored only after the work",
        write.table
    );
    let labels = ["both find no row here", "this notices the repeat too late"];
    let mut draft = Draft::of_pair(world, pair, Severity::Error, message, labels)
        .showing(work, "so this happens twice")
        .in_lockstep("finds no row", "does the work", "twice");
    draft.problem.key = key.iter().map(|one| one.part.unqualified()).collect();
    draft.problem.key_exists = true;
    let checked = key.iter().map(|one| one.column).collect();
    draft
        .fixed_by(Remedy::IdempotencyKey)
        .race(Subject::MissingRow, checked)
}

fn recorded_key<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let write = Access::writing(world, (event.trail.len() <= 2).then_some(event)?)
        .filter(|write| records_key(write) && !write.overwrites())?;
    let is_work = |later: &&'a Event| {
        later.step != event.step
            && later.session.is_some()
            && world.is_unrepeatable(later)
            && later
                .query()
                .is_some_and(|query| query.table != Some(write.table))
    };
    let work = world.after(trace, event).find(is_work)?;
    let session = event.session.as_ref()?;
    let (message, label, steps): (_, _, &[&str]) =
        if write.query.conflict.is_some() && !world.is_outcome_used(trace, event) {
            (HANDLED_AGAIN, NOT_ASKED, REPEAT)
        } else if session.is_autocommit()
            && !world.after(trace, event).any(|later| {
                later.id != work.id
                    && Access::writing(world, later).is_some_and(|other| other.table == write.table)
            })
        {
            (
                "a request's key is recorded outside the transaction of its work",
                "this commits by itself",
                &[
                    "A: records the key",
                    "A: the work fails",
                    "B: retries, and is taken for a repeat → the work is lost",
                ],
            )
        } else {
            return None;
        };
    let mut draft = Draft::new(world, trace, event, Severity::Error, message, label)
        .showing(work, "the work is here")
        .interleaved(steps);
    if let Some(key) = colliding_keys(&write).first() {
        draft.problem.key = key.parts.iter().map(Expr::unqualified).collect();
        draft.problem.key_exists = true;
    }
    Some(draft.fixed_by(Remedy::IdempotencyKey))
}

/// A table that nothing reads is there only to refuse repeats, which it does through this outcome.
fn never_asked<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> Option<Draft<'a>> {
    if write.query.conflict.is_none()
        || write.overwrites()
        || write.event.fetch == Fetch::One
        || !records_key(write)
        || world.is_outcome_used(trace, write.event)
    {
        return None;
    }
    let reads_it = |event: &Event| {
        event
            .sent()
            .is_some_and(|sent| !sent.writes && sent.tables.contains(&write.table))
    };
    if world.flow.events.iter().any(reads_it) {
        return None;
    }
    let draft = Draft::new(
        world,
        trace,
        write.event,
        Severity::Error,
        HANDLED_AGAIN,
        NOT_ASKED,
    )
    .noting(format!("nothing reads `{}` either", write.table));
    Some(draft.interleaved(REPEAT).fixed_by(Remedy::IdempotencyKey))
}

fn unguarded_flag<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let session = event
        .session
        .as_ref()
        .filter(|session| session.is_in_transaction() && event.trail.len() == 1)?;
    let write = Access::writing(world, event)
        .filter(|write| write.verb() == Verb::Update && write.is_one_row())?;
    let is_flag = |column: &str| {
        has_word(
            column,
            &[
                "status",
                "state",
                "paid",
                "processed",
                "completed",
                "settled",
                "confirmed",
                "redeemed",
            ],
        )
    };
    let (column, _) = write
        .updated()
        .into_iter()
        .find(|(column, term)| is_flag(column) && term.constant().is_some())?;
    let is_checked = write.tests_column(column)
        || pairs(world, trace, write)
            .iter()
            .any(|pair| pair.is_same_table() && !pair.facts.is_empty())
        || world.held(event).any(|held| {
            held.sent().is_some_and(|sent| {
                sent.is_explicit_lock() || (sent.writes && world.is_outcome_used(trace, held))
            })
        });
    let is_credit = |later: &&'a Event| {
        later
            .session
            .as_ref()
            .is_some_and(|other| other.is_same_transaction(session))
            && Access::writing(world, later)
                .is_some_and(|other| other.table != write.table && other.increments())
    };
    let credit = world
        .after(trace, event)
        .find(is_credit)
        .filter(|_| !is_checked)?;
    let is_callers_job = |_, call: Option<&crate::flow::CallSite>| {
        call.is_some_and(|call| {
            call.held.iter().any(|hold| {
                world.flow[hold.event]
                    .sent()
                    .is_some_and(|sent| sent.is_explicit_lock())
            })
        })
    };
    if world.holds_on_every_chain(trace.unit, &is_callers_job) {
        return None;
    }
    let message = format!(
        "`{}.{column}` is set whatever it was, so a repeated request counts twice",
        write.table
    );
    let mut draft = Draft::new(
        world,
        trace,
        event,
        Severity::Warning,
        message,
        "this succeeds the second time too",
    )
    .showing(credit, "and this is applied again")
    .interleaved(&[
        "A: sets the state",
        "A: adds the amount",
        "B: sets it again",
        "B: adds the amount → twice",
    ]);
    draft.problem.column = Some(column);
    Some(draft.fixed_by(Remedy::GuardedTransition))
}
