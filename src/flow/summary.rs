//! What a caller can still pair or protect, and restating it at a call.

use std::rc::Rc;

use super::call::Returned;
use super::evaluator::{Evaluator, MAX_STEPS};
use super::expr::MAX_EXPRESSION_DEPTH;
use crate::model::{Action, Event, EventId, Facts, Hold, Holds, Loop, Shape, Substitution, Value};
use crate::source::Span;
use crate::sql::Statement;

/// The most events that a summary keeps. The nearest are kept.
const MAX_EVENTS: usize = 24;
/// How many calls up a statement is carried. What is returned or held is carried one further.
pub(super) const MAX_CALL_DEPTH: usize = 3;
/// The largest result that is kept in detail for a function that does nothing else.
const MAX_HELPER_WEIGHT: u32 = 160;
/// The most conditions that an event takes along to a caller.
const MAX_GUARD: usize = 8;

/// An event, with only the values and conditions that a caller can use.
struct Carried {
    id: EventId,
    operands: crate::model::Operands,
    guard: Facts,
}

pub(super) struct Summary {
    events: Vec<Carried>,
    result: Value,
    changed_arguments: Vec<(usize, Value)>,
    /// What holds, and what is held, once it has returned.
    proved: Facts,
    held: Holds,
    pub is_open: bool,
    pub has_trace: bool,
}

impl Summary {
    /// The result and the changed arguments, in the callee's terms.
    pub fn outputs(&self) -> (&Value, &[(usize, Value)]) {
        (&self.result, &self.changed_arguments)
    }

    pub fn returns_list(&self) -> bool {
        matches!(self.result.shape(), Shape::List(_))
    }
}

/// How a function ended. Its summary is made from this when it is first called, which many never are.
pub(super) struct Ending {
    result: Value,
    changed_arguments: Vec<(usize, Value)>,
    proved: Facts,
    held: Holds,
    is_open: bool,
}

impl Ending {
    pub fn summary(&self, flow: &super::Flow, unit: super::Unit) -> Summary {
        let Self {
            result,
            changed_arguments,
            proved,
            held,
            is_open,
        } = self;
        let events = flow.trace(unit).map_or(&[][..], |trace| &trace.events);
        let is_lasting = |id: &EventId| {
            flow[*id]
                .sent()
                .is_none_or(|sent| !sent.writes && !sent.is_plain_read)
        };
        let mut needed: Vec<EventId> = held
            .iter()
            .map(|hold| hold.event)
            .filter(is_lasting)
            .collect();
        for value in std::iter::once(result).chain(changed_arguments.iter().map(|(_, value)| value))
        {
            collect_events(value, &mut needed);
        }
        needed.extend(proved.iter().flat_map(|fact| fact.events()));
        needed.sort_unstable();
        let mut ranked: Vec<(usize, EventId)> = events
            .iter()
            .filter_map(|id| Some((rank(&flow[*id], needed.binary_search(id).is_ok())?, *id)))
            .collect();
        ranked.sort_unstable();
        let mut kept: Vec<EventId> = Vec::new();
        for (rank, id) in ranked {
            let is_repeat = |other: &EventId| is_alike(&flow[*other], &flow[id]);
            if kept.len() < MAX_EVENTS && (rank == 0 || !kept.iter().any(is_repeat)) {
                kept.push(id);
            }
        }
        let is_protection = |id: &EventId| {
            flow[*id]
                .sent()
                .is_none_or(|sent| !sent.is_plain_read && !sent.writes)
        };
        let protections = kept
            .iter()
            .flat_map(|id| flow[*id].holding())
            .filter(is_protection);
        let supports: Vec<EventId> = protections
            .chain(
                kept.iter()
                    .flat_map(|id| own_checks(flow, events, &kept, &flow[*id])),
            )
            .collect();
        for id in supports {
            if kept.len() < MAX_EVENTS + 16
                && !kept.contains(&id)
                && events.binary_search(&id).is_ok()
            {
                kept.push(id);
            }
        }
        kept.sort_unstable();
        let is_builder =
            &mut |value: &Value| matches!(value.shape(), Shape::Builder(_)).then_some(());
        let builds =
            result.contents().code && (result.find(is_builder).is_some() || result.is_sql());
        let mut forget = Substitution::forgetting_all_but(&kept);
        let mut previous = Facts::default();
        let carried = |id: &EventId| {
            let event = &flow[*id];
            let operands = event.operands.restated(&forget);
            // Only a write can be paired by its conditions. Anything else needs those that can rule it out.
            let is_write = event.sent().is_some_and(|sent| sent.writes);
            let guard = event.guard.retained(|fact| {
                if fact.is_observed() {
                    is_write && fact.events().any(|id| kept.contains(&id))
                } else {
                    fact.is_certain
                }
            });
            let last = &guard.iter().as_slice()[guard.iter().len().saturating_sub(MAX_GUARD)..];
            // Neighbours mostly have the same conditions, which are then restated once.
            if !previous.is_exactly(last) {
                previous = last.iter().copied().collect();
            }
            Carried {
                id: *id,
                operands,
                guard: previous.clone(),
            }
        };
        Summary {
            events: kept.iter().map(carried).collect(),
            result: forget.value(result).blurred_past(
                if kept.is_empty() && result.is_symbolic() && !builds {
                    MAX_HELPER_WEIGHT
                } else {
                    u32::MAX
                },
            ),
            changed_arguments: changed_arguments
                .iter()
                .map(|(index, value)| (*index, forget.value(value)))
                .collect(),
            proved: forget.facts(proved).unwrap_or_default(),
            held: held.clone(),
            is_open: *is_open,
            has_trace: !events.is_empty(),
        }
    }
}

impl Evaluator<'_, '_> {
    pub fn finish(mut self, result: Value, changed_arguments: Vec<(usize, Value)>) -> Ending {
        if self.is_template {
            self.shared.templates.insert(self.trace.unit);
        }
        let ending = Ending {
            result,
            changed_arguments,
            proved: self.facts(),
            held: self.held(),
            is_open: self.is_open,
        };
        if self.steps > MAX_STEPS {
            let reason = format!(
                "a function is followed up to {MAX_STEPS} steps, and {MAX_EXPRESSION_DEPTH} expressions deep"
            );
            self.shared.truncate(self.trace.unit, reason);
        }
        let flow = &mut self.shared.flow;
        if !self.trace.events.is_empty() {
            self.trace.result = ending.result.clone();
            self.trace.survived.extend(
                ending
                    .held
                    .iter()
                    .filter(|hold| hold.is_failure)
                    .map(|hold| hold.event),
            );
            let entry = flow.traces.entry(self.trace.unit);
            *entry = Some(Box::new(self.trace));
        }
        ending
    }

    pub fn instantiate(&mut self, summary: &Summary, arguments: &Rc<[Value]>) -> Returned {
        let mut substitution = Substitution::new(arguments.clone());
        let first = self.trace.events.len();
        if !summary.events.is_empty() {
            let (trail, step) = self.position(None);
            let mut possible = Vec::with_capacity(summary.events.len());
            let here = self.facts();
            for alike in summary
                .events
                .chunk_by(|a, b| a.guard.is_shared_with(&b.guard))
            {
                let Some(guard) = substitution
                    .facts(&alike[0].guard)
                    .map(|guard| here.and(&guard))
                else {
                    continue;
                };
                for carried in alike {
                    substitution.rename(
                        carried.id,
                        EventId(self.next_event().0 + possible.len() as u32),
                    );
                    possible.push((carried, guard.clone()));
                }
            }
            let (mut loops, mut previous) = (Vec::new(), None);
            for (carried, guard) in possible {
                let event = self.restate(
                    carried,
                    guard,
                    (&trail, step),
                    &mut substitution,
                    &mut loops,
                    previous,
                );
                previous = Some((carried.id, event.id));
                self.note_forwarded_sql(carried.id, &event);
                self.push_event(event);
            }
            let held = self.restate_holds(self.held(), &summary.held, &substitution);
            self.path
                .iter_mut()
                .for_each(|path| path.held = held.clone());
        }
        if let Some(proved) = substitution.facts(&summary.proved) {
            self.assume(Some(&proved));
        }
        let result = substitution
            .value(&summary.result)
            .typed(summary.result.ty.as_ref());
        if result.contents().resources {
            let imported = self.trace.events[first..].to_vec();
            self.acquire_from(&result, imported.into_iter());
        }
        let changed = summary
            .changed_arguments
            .iter()
            .map(|(index, value)| (*index, substitution.value(value)));
        Returned {
            result,
            changed_arguments: changed.collect(),
        }
    }

    fn restate(
        &mut self,
        carried: &Carried,
        guard: Facts,
        (trail, step): (&[Span], u32),
        substitution: &mut Substitution,
        loops: &mut Vec<(Span, Rc<Loop>)>,
        previous: Option<(EventId, EventId)>,
    ) -> Event {
        let old = &self.shared.flow[carried.id];
        let flow = &self.shared.flow;
        // Neighbours mostly hold the same, or one thing more.
        let previous = previous.map(|(before, copy)| (&flow[before], &flow[copy]));
        let alike = previous.filter(|(before, _)| before.held == old.held);
        let held = match previous {
            Some((before, copy)) if let Some(more) = old.held.strip_prefix(&*before.held) => {
                self.restate_holds(copy.held.clone(), more, substitution)
            }
            _ => self.restate_holds(self.held(), &old.held, substitution),
        };
        let session = old.session.as_ref().map(|session| {
            if let Some((
                before,
                Event {
                    session: Some(copy),
                    ..
                },
            )) = alike
                && before.session.as_ref() == Some(session)
            {
                return copy.clone();
            }
            let mut old = session.clone();
            old.transaction = old.transaction.map(|id| substitution.event(id));
            self.session_under(&substitution.value(&session.handle), Some(&old), &held)
        });
        let each =
            old.each.as_ref().map(
                |each| match loops.iter().find(|(span, _)| *span == each.span) {
                    Some((_, known)) => known.clone(),
                    None => {
                        let over = each.over.as_ref().map(|over| substitution.value(over));
                        let restated = Rc::new(Loop {
                            span: each.span,
                            over,
                            first: self.next_event(),
                        });
                        loops.push((each.span, restated.clone()));
                        restated
                    }
                },
            );
        Event {
            id: self.next_event(),
            action: old.action.clone(),
            session,
            fetch: old.fetch,
            operands: carried.operands.restated(substitution),
            trail: trail.iter().chain(&*old.trail).copied().collect(),
            step,
            arm: self.arm,
            guard,
            held,
            each: self.loops.last().cloned().or(each),
            awaits: self.awaits,
            is_detached: old.is_detached || self.spawned.is_some(),
            is_deferred: self.is_deferred,
        }
    }

    /// The caller's holds, followed by the callee's.
    fn restate_holds(&self, outer: Holds, inner: &[Hold], substitution: &Substitution) -> Holds {
        if inner.is_empty() {
            return outer;
        }
        let restated = inner.iter().filter_map(|hold| {
            Some(Hold {
                event: substitution.renamed(hold.event)?,
                ..*hold
            })
        });
        self.holding_all(outer, restated)
    }
}

/// The events that a value comes from, or that decide which case it is.
fn collect_events(value: &Value, events: &mut Vec<EventId>) {
    if !value.contents().events {
        return;
    }
    value.find(&mut |inner| {
        match inner.shape() {
            Shape::Handle(handle) => events.push(handle.opened),
            Shape::Guard(id, _) => events.push(*id),
            Shape::Exact(_) | Shape::Mixed(_) => {
                let roots = inner.dependencies().iter().map(|one| one.origin.root);
                events.extend(
                    roots
                        .filter(|root| !matches!(root, crate::model::Root::Error(_)))
                        .filter_map(|root| root.event()),
                );
            }
            Shape::Cases(cases) => {
                let facts = cases
                    .iter()
                    .flat_map(|case| case.when.iter())
                    .filter(|fact| fact.failure().is_none());
                events.extend(facts.flat_map(|fact| fact.events()));
            }
            Shape::List(list) => events.extend(
                list.follows
                    .iter()
                    .flat_map(|source| source.dependencies().events()),
            ),
            _ => {}
        }
        None::<()>
    });
}

/// The reads of its own table that a write depends on. They tell a caller which row it changes,
/// and that the caller's own check is made again.
fn own_checks<'f>(
    flow: &'f super::Flow,
    events: &[EventId],
    kept: &[EventId],
    write: &'f Event,
) -> impl Iterator<Item = EventId> + use<'f> {
    let table = write.query().and_then(|query| query.write()?.table);
    let reads_table = move |id: &EventId| {
        flow[*id]
            .sent()
            .zip(table)
            .is_some_and(|(sent, table)| sent.tables.contains(&table))
    };
    // Where they are all kept already, the operands need not be restated.
    let mut earlier = events
        .iter()
        .take_while(|id| **id < write.id)
        .filter(|id| reads_table(id));
    let sources = (table.is_some() && earlier.any(|id| !kept.contains(id))).then(|| {
        let in_values = write
            .operands
            .iter()
            .flat_map(|(_, value)| value.dependencies().events());
        in_values.chain(write.guard.iter().flat_map(|fact| fact.events()))
    });
    sources.into_iter().flatten().filter(reads_table)
}

/// Lower is kept first; `None` is of no use to a caller.
fn rank(event: &Event, is_needed: bool) -> Option<usize> {
    let depth = event.trail.len();
    let is_handle = event.query().is_none() && !matches!(event.action, Action::UnknownSql);
    let is_lock = event.sent().is_some_and(|sent| sent.is_explicit_lock());
    if is_needed && depth <= MAX_CALL_DEPTH + if is_handle || is_lock { 3 } else { 1 } {
        return Some(if depth <= 2 { 0 } else { depth });
    }
    let reach = match &event.action {
        _ if event.is_detached && !matches!(event.action, Action::Effect(_)) => 0,
        Action::Sql(sent) if sent.writes || sent.is_explicit_lock() => MAX_CALL_DEPTH,
        // A read that returns nothing to its caller matters only as part of the caller's transaction.
        Action::Sql(sent) if matches!(sent.statement, Statement::Query(_)) => {
            1 + usize::from(
                event
                    .session
                    .as_ref()
                    .is_some_and(|session| !session.is_autocommit()),
            )
        }
        Action::Sql(sent) if sent.ends_transaction() => 1,
        Action::Effect(_) | Action::Start | Action::Permit => MAX_CALL_DEPTH + 1,
        Action::UnknownSql => 3,
        Action::LastInsertId | Action::Store => 1,
        _ => 0,
    };
    let is_read = event.sent().is_some_and(|sent| sent.is_plain_read);
    (depth <= reach).then_some(depth + if is_read { 4 } else { 0 })
}

fn is_alike(left: &Event, right: &Event) -> bool {
    match (&left.action, &right.action) {
        (Action::Effect(mine), Action::Effect(theirs)) => {
            mine == theirs && left.is_detached == right.is_detached
        }
        (Action::Start, Action::Start) => true,
        (Action::Sql(mine), Action::Sql(theirs)) => {
            Rc::ptr_eq(mine, theirs) && left.origin() == right.origin()
        }
        _ => left.origin() == right.origin(),
    }
}
