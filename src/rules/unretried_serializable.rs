//! A level that fails transactions under contention, with nothing to run them again.

use super::Check;
use super::draft::Draft;
use crate::engine::Level;
use crate::finding::Severity;
use crate::flow::{CallSite, Trace};
use crate::judge::World;
use crate::model::Event;
use crate::sql::{Statement, Verb};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, setter: &'a Event) -> Option<Draft<'a>> {
    let (Statement::Begin(mode) | Statement::SetTransaction(mode)) = setter.statement()? else {
        return None;
    };
    let isolation = mode.isolation.filter(|_| !mode.read_only)?;
    let can_fail = |later: &&'a Event| {
        let Some(write) = later
            .query()
            .and_then(|query| query.write())
            .filter(|_| later.holding().any(|id| id == setter.id))
        else {
            return false;
        };
        // No other session can write it.
        if write
            .table
            .is_some_and(|table| world.is_temporary(later, table))
        {
            return false;
        }
        let level = world
            .engine(later)
            .map(|engine| Level { engine, isolation });
        level.is_some_and(|level| {
            level.needs_retry()
                && (level.is_serial() || write.verb != Verb::Insert || write.conflict.is_some())
        })
    };
    let write = world
        .after(trace, setter)
        .find(can_fail)
        .filter(|write| write.step != setter.step)?;
    let is_in_loop = setter.each.as_ref().is_some_and(|each| {
        each.over
            .as_ref()
            .is_none_or(|items| items.dependencies().events().next().is_none())
    });
    let is_called_in_loop =
        |_, call: Option<&CallSite>| call.is_some_and(|call| call.is_in_open_loop);
    if is_in_loop
        || world.handles(trace.unit, setter, |kinds| kinds.retry)
        || world.holds_on_every_chain(trace.unit, &is_called_in_loop)
    {
        return None;
    }
    let message = format!(
        "a {} transaction fails under contention, and nothing retries it",
        isolation.title()
    );
    let mut draft = Draft::new(
        world,
        trace,
        setter,
        Severity::Warning,
        message,
        "the level is set here",
    )
    .showing(write, "so this can fail");
    draft.problem.engine = world.engine(write);
    Some(draft.in_lockstep("begins", "writes", "serialisation failure"))
}
