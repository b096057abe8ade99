//! One database or network call per item, all at once, with no limit on the items.

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::drivers::is_extractor;
use crate::finding::Severity;
use crate::flow::{Trace, Unit};
use crate::judge::World;
use crate::model::{Action, Effect, Event, Root};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let (items, is_spawn) = match event.action {
        Action::FanOut => (event.operand(0)?, false),
        Action::Start if event.trail.len() == 1 => (event.each.as_ref()?.over.as_ref()?, true),
        _ => return None,
    };
    let source = items.ordering().1?;
    let origin = source.as_origin()?;
    let is_per_item = |other: &&Event| {
        other
            .each
            .as_ref()
            .and_then(|each| each.over.as_ref()?.ordering().1)
            == Some(source)
    };
    let mut nearby = world
        .before(trace, event)
        .chain(world.after(trace, event))
        .filter(is_per_item);
    let is_call = |other: &Event| {
        other.query().is_some()
            || matches!(other.action, Action::Effect(Effect::Http | Effect::Mail))
    };
    let mut call = None;
    let is_limited = nearby.any(|other| {
        let is_concurrent = if is_spawn {
            other.is_detached
        } else {
            other.is_deferred
        };
        call = call.or((is_concurrent && is_call(other)).then_some(other));
        matches!(other.action, Action::Permit)
    });
    let waits_for_room = |other: &Event| {
        matches!(other.action, Action::Permit) && other.each.is_some() && other.trail.len() == 1
    };
    let call = call.filter(|_| !is_limited && !world.before(trace, event).any(waits_for_room))?;
    let is_unbounded = match (origin.root, trace.unit) {
        (Root::Count(id), _) => {
            let query = world.flow[id]
                .query()
                .filter(|query| query.all().iter().all(|part| part.limit.is_none()))?;
            // The rows of one owner are mostly few, and a pool already limits the queries for a few rows.
            let is_unowned = query.filter.iter().all(|conjunct| {
                world.flow[id]
                    .dependencies_of(conjunct)
                    .data()
                    .all(|one| one.origin.root == Root::Clock)
            });
            let is_whole_table =
                query.filter.is_empty() && items.ordering().0 == crate::model::Order::Given;
            is_unowned && (call.query().is_none() || is_whole_table || is_spawn)
        }
        (Root::Parameter(index), Unit::Function(id)) => {
            let is_size_tested = event.guard.iter().any(|fact| {
                matches!(fact.test(), crate::model::Test::LessThan(_))
                    && fact.operands().any(|value| {
                        value
                            .dependencies()
                            .iter()
                            .any(|one| one.origin.root == origin.root)
                    })
            });
            !is_size_tested
                && world
                    .program
                    .signature(id)
                    .params
                    .get(index as usize)
                    .is_some_and(is_extractor)
        }
        _ => false,
    };
    let what = if call.query().is_some() {
        "a query"
    } else {
        "a network call"
    };
    let message = format!("{what} is started for every item at once, with no limit");
    let mut draft = Draft::new(
        world,
        trace,
        event,
        Severity::Warning,
        message,
        "all of them run at the same time",
    )
    .showing(call, "one of these for each item");
    if let Some(each) = event.each.as_ref().filter(|_| is_spawn) {
        draft.primary.span = each.span;
    }
    if !is_unbounded {
        draft = draft
            .at_most(Severity::Note)
            .noting("this is a note because the collection may always be small");
    }
    Some(
        draft
            .fixed_by(Remedy::BoundedConcurrency)
            .without_concurrency(),
    )
}
