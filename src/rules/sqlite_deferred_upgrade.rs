//! A deferred SQLite transaction that reads and then writes fails at once if another has written.

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::{CallSite, Trace};
use crate::judge::World;
use crate::model::{Action, Event, Setting};
use crate::sql::Statement;

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, write: &'a Event) -> Option<Draft<'a>> {
    let session = write
        .session
        .as_ref()
        .filter(|session| session.is_pooled && write.sent().is_some_and(|sent| sent.writes))?;
    let begin = session
        .transaction
        .filter(|id| trace.contains(*id))
        .map(|id| &world.flow[id])?;
    let Statement::Begin(mode) = begin.statement()? else {
        return None;
    };
    let is_inside = |held: &&Event| {
        held.query().is_some()
            && held
                .session
                .as_ref()
                .is_some_and(|other| other.transaction == Some(begin.id))
    };
    let read = world
        .held(write)
        .find(is_inside)
        .filter(|first| first.sent().is_some_and(|sent| !sent.writes))?;
    let is_mutex = |held: &Event| {
        matches!(
            held.action,
            Action::Lock { is_exclusive: true } | Action::ExternalLock | Action::Permit
        )
    };
    let is_called_under_mutex = |_, call: Option<&CallSite>| {
        call.is_some_and(|call| {
            call.held
                .iter()
                .any(|hold| is_mutex(&world.flow[hold.event]))
        })
    };
    let has_one_connection = world
        .flow
        .settings
        .iter()
        .any(|(_, setting)| *setting == Setting::PoolSize(1));
    if mode.immediate
        || (begin.step == read.step && read.step == write.step)
        || !world.engine(write)?.has_one_writer()
        || has_one_connection
        || world.held(write).any(is_mutex)
        || world.holds_on_every_chain(trace.unit, &is_called_under_mutex)
        || world.handles(trace.unit, write, |kinds| kinds.retry)
    {
        return None;
    }
    let message = "this deferred transaction reads and then writes, so it fails with SQLITE_BUSY if another writes in between";
    let mut draft = Draft::new(
        world,
        trace,
        begin,
        Severity::Warning,
        message,
        "this takes no write lock",
    )
    .showing(read, "the read takes a snapshot")
    .showing(
        write,
        "and this cannot wait for the lock, whatever the busy timeout",
    )
    .in_lockstep("reads", "writes", "SQLITE_BUSY");
    (
        draft.problem.engine,
        draft.problem.read,
        draft.problem.write,
    ) = (world.engine(write), read.query(), write.query());
    draft.problem.library = session.kind.library;
    Some(draft.fixed_by(Remedy::RowLock))
}
