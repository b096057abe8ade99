//! A request handler waits for a lock with no limit.

use super::Check;
use super::draft::Draft;
use crate::drivers::is_extractor;
use crate::finding::Severity;
use crate::flow::{Trace, Unit};
use crate::judge::World;
use crate::model::Event;
use crate::sql::{Advisory, LockWait, Statement};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let sent = event.sent().filter(|sent| sent.is_explicit_lock())?;
    let Unit::Function(id) = trace.unit else {
        return None;
    };
    let waits = match sent.advisory {
        Some(Advisory::Transaction { may_fail } | Advisory::Session { may_fail }) => !may_fail,
        _ => event.query()?.locking_part()?.1.wait == LockWait::Block,
    };
    let has_timeout = world
        .held(event)
        .any(|held| held.statement() == Some(&Statement::SetLockTimeout));
    let is_handler = world.program.signature(id).params.iter().any(is_extractor);
    (waits && is_handler && !has_timeout).then(|| {
        Draft::new(
            world,
            trace,
            event,
            Severity::Warning,
            "a request waits for this lock with no limit",
            "no `NOWAIT`, `SKIP LOCKED` or timeout",
        )
        .interleaved(&[
            "A: locks, and is slow",
            "B: waits",
            "C: waits → the pool runs dry",
        ])
        .about_lock(event)
    })
}
