//! Everyone who misses a cache loads the same value.

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::World;
use crate::model::{Action, Effect, Event};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, fill: &'a Event) -> Option<Draft<'a>> {
    let Action::Store = fill.action else {
        return None;
    };
    let (place, value, key) = (fill.operand(0)?, fill.operand(1)?, fill.operand(2)?);
    let is_miss = |event: &&Event| {
        let is_same = |index, other: &crate::model::Value| {
            event
                .operand(index)
                .is_some_and(|mine| mine.dependencies().overlaps(other.dependencies()))
        };
        matches!(event.action, Action::Load)
            && event.step != fill.step
            && is_same(0, place)
            && is_same(1, key)
    };
    let miss = world.before(trace, fill).find(is_miss)?;
    let is_load = |event: &&Event| {
        event.id > miss.id
            && (event.query().is_some() || matches!(event.action, Action::Effect(Effect::Http)))
    };
    let is_source = |event: &&Event| {
        event.query().is_none() || value.dependencies().events().any(|id| id == event.id)
    };
    let load = world.before(trace, fill).filter(is_load).find(is_source)?;
    if world
        .held(load)
        .any(|held| matches!(held.action, Action::Lock { is_exclusive: true }))
    {
        return None;
    }
    let draft = Draft::new(
        world,
        trace,
        fill,
        Severity::Note,
        "every request that misses this cache loads the value itself",
        "and all fill it here",
    )
    .showing(miss, "all miss here")
    .showing(load, "all load here")
    .in_lockstep("misses", "loads", "the same load again");
    Some(
        draft
            .noting("this is a note because the result stays right, and only the load grows")
            .fixed_by(Remedy::SingleFlight),
    )
}
