//! Slow work outside the database while a row lock is held.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::World;
use crate::model::{Action, Effect, Event};
use crate::sql::{LockWait, Verb};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let Action::Effect(effect) = event.action else {
        return None;
    };
    let is_row_lock = |held: &&Event| {
        held.step != event.step
            && held
                .sent()
                .is_some_and(|sent| sent.locks_rows && !sent.writes)
            && held
                .session
                .as_ref()
                .is_some_and(|session| session.is_in_transaction())
    };
    let lock = world
        .surely_held(event)
        .find(is_row_lock)
        .filter(|_| !event.is_detached)?;
    let is_earlier_effect = |earlier: &Event| {
        matches!(earlier.action, Action::Effect(_)) && earlier.id > lock.id && !earlier.is_detached
    };
    if world.before(trace, event).any(is_earlier_effect)
        || world
            .engine(lock)
            .is_some_and(|engine| engine.has_one_writer())
    {
        return None;
    }
    let (part, clause) = lock.query()?.locking_part()?;
    let what = match effect {
        Effect::Http => "an HTTP request is made",
        Effect::Mail => "mail is sent",
        Effect::Subprocess => "a subprocess runs",
        Effect::Sleep => "the task sleeps",
    };
    let message = format!("{what} while a `{}` row is locked", part.table?);
    let mut draft = Draft::new(
        world,
        trace,
        event,
        Severity::Warning,
        message,
        "this can take seconds",
    )
    .showing(lock, "and this lock is held all that time")
    .interleaved(&[
        "A: locks the row",
        "A: waits for the other service",
        "B: waits for the row → connections pile up",
    ]);
    (draft.problem.read, draft.problem.engine) = (Some(part), world.engine(lock));
    draft.tables.extend(part.table);
    if clause.wait == LockWait::SkipLocked {
        draft = draft.at_most(Severity::Note).noting(
            "this is a note because other workers skip the row, and only a connection is tied up",
        );
    }
    let removes_row = |later: &Event| {
        later
            .query()
            .is_some_and(|query| query.verb == Verb::Delete && query.table == part.table)
            && later.holding().any(|id| id == lock.id)
    };
    if world.after(trace, event).any(removes_row) {
        draft = draft.at_most(Severity::Note).noting("this is a note because the row is then deleted, and the lock keeps others from using it meanwhile");
    }
    Some(draft)
}
