//! Shared memory is read, let go, and after an await overwritten from the stale copy.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::World;
use crate::model::{Action, Change, Event, Root};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, store: &'a Event) -> Option<Draft<'a>> {
    let Action::Store = store.action else {
        return None;
    };
    let (place, value) = (store.operand(0)?, store.operand(1)?);
    let read = value
        .dependencies()
        .data()
        .filter(|one| one.change >= Change::Merged)
        .find_map(|one| {
            let Root::Observed(id) = one.origin.root else {
                return None;
            };
            let read = &world.flow[id];
            let is_same_place = read
                .operand(0)?
                .dependencies()
                .overlaps(place.dependencies())
                && read.operand(1) == store.operand(2);
            (trace.contains(id)
                && is_same_place
                && read.step != store.step
                && read.awaits < store.awaits)
                .then_some(read)
        })?;
    let is_throughout = |held: &Event| held.id == read.id || read.holding().any(|id| id == held.id);
    if world.held(store).any(|held| {
        matches!(held.action, Action::Lock { is_exclusive: true }) && is_throughout(held)
    }) {
        return None;
    }
    // Whoever takes a distributed lock in between has made the state its own.
    let mut between = world.between(trace, read, store);
    if between.any(|event| matches!(event.action, Action::ExternalLock)) {
        return None;
    }
    let message = "shared state is overwritten from a copy that was taken before an await";
    let draft = Draft::new(
        world,
        trace,
        store,
        Severity::Warning,
        message,
        "and written back here",
    )
    .showing(read, "the copy is taken here");
    Some(draft.in_lockstep("copies, and awaits", "writes back", "A's change is lost"))
}
