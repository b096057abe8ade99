//! A lock that ends before the write that it guards.

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Flaw, Pair, World};
use crate::model::{Event, Link};
use crate::sql::{Advisory, Expr, LockWait, Statement};

pub const CHECKS: &[Check] = &[Check::Flaw(before_write), Check::Event(alone)];

const IN_AUTOCOMMIT: &str = "this lock is released as soon as its own statement ends";
const LABEL: &str = "no transaction is open here";

fn before_write<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    race: &Draft<'a>,
    flaw: Flaw,
) -> Option<Draft<'a>> {
    let (lock, message, label) = match flaw {
        Flaw::OutsideTransaction(lock) => (lock, IN_AUTOCOMMIT, LABEL),
        // A lock that a callee took and let go of was meant for that callee's own work.
        Flaw::EndsEarly(lock)
            if lock == pair.read.event.id || world.flow[lock].trail.len() <= 2 =>
        {
            (
                lock,
                "this lock ends before the write that it guards",
                "its transaction is over before the write",
            )
        }
        _ => return None,
    };
    let lock = &world.flow[lock];
    if !pair.trace.contains(lock.id) {
        return None;
    }
    let mut draft = race
        .clone()
        .noting(format!("so {}", race.message))
        .moved_to(lock, label)
        .about_lock(lock);
    (draft.message, draft.severity, draft.problem.rule) = (message.to_owned(), Severity::Error, "");
    Some(draft)
}

fn alone<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let (sent, session) = (event.sent()?, event.session.as_ref()?);
    // A driver's own `begin` takes a connection; the text `BEGIN` does not.
    let is_text = || event.operands.is_empty();
    if matches!(
        sent.statement,
        Statement::Begin(_) | Statement::SetTransaction(_)
    ) && is_text()
        && session.kind.link == Link::Pool
    {
        let message = "a transaction statement is sent to a pool, so the statements after it may run on other connections";
        return Some(
            Draft::new(
                world,
                trace,
                event,
                Severity::Error,
                message,
                "this affects whichever connection is free",
            )
            .fixed_by(Remedy::RowLock),
        );
    }
    let lasts_for_session = matches!(sent.advisory, Some(Advisory::Session { .. }))
        || (matches!(sent.statement, Statement::LockTables { .. })
            && session.kind.link != Link::Pool
            && world.engine(event)?.is_innodb());
    if !sent.is_explicit_lock() || lasts_for_session || !session.is_autocommit() {
        return None;
    }
    // A helper that locks for some callers may be only a read for this one.
    let is_followed_by_write = || {
        world
            .after(trace, event)
            .any(|later| later.sent().is_some_and(|sent| sent.writes))
    };
    let is_shared = || {
        world
            .unit_at(event.origin())
            .is_none_or(|helper| world.callers(helper).len() > 1)
    };
    // A write in a transaction of its own does not rest on it.
    let is_relied_on = || {
        world.after(trace, event).any(|later| {
            later.sent().is_some_and(|sent| sent.writes)
                && later
                    .session
                    .as_ref()
                    .is_some_and(|session| !session.is_in_transaction())
                && later
                    .query()
                    .and_then(|query| query.write()?.table)
                    .is_some_and(|table| sent.tables.contains(&table))
        })
    };
    if event.trail.len() > 1 && sent.advisory.is_none() && !is_relied_on() && is_shared() {
        return None;
    }
    // A read that skips locked rows and names none of the others only counts what is not being worked on.
    let only_counts = event.query().is_some_and(|query| {
        query
            .lock
            .as_ref()
            .is_some_and(|lock| lock.wait == LockWait::SkipLocked)
            && !query.outputs.is_empty()
            && query
                .outputs
                .iter()
                .all(|output| matches!(output.expr, Expr::Literal(_) | Expr::Placeholder(_)))
    });
    if only_counts && !is_followed_by_write() {
        return None;
    }
    // Whoever wrote the lock expects a second run, however it is reached.
    let draft = Draft::new(world, trace, event, Severity::Error, IN_AUTOCOMMIT, LABEL)
        .without_concurrency();
    Some(
        draft
            .interleaved(&[
                "A: locks, and lets go",
                "B: locks, and lets go",
                "A: goes on",
                "B: goes on → neither waited",
            ])
            .about_lock(event),
    )
}
