//! What lasts after an event: open transactions, locks, snapshots and failures, and when they end.

use super::evaluator::Evaluator;
use crate::library::Library;
use crate::model::{
    Action, Event, EventId, Facts, HandleKind, Hold, Holds, Identity, Link, Session, Shape, Value,
};
use crate::sql::{Advisory, Statement};

/// The most holds that one path keeps.
const MAX_HOLDS: usize = 20;

type HoldList = smallvec::SmallVec<Hold, { MAX_HOLDS + 4 }>;

/// A guard or a transaction, which ends when the value that owns it is dropped.
pub(super) struct Resource {
    event: EventId,
    /// It was returned or moved to an outer variable, so it outlives its block.
    is_kept: bool,
}

/// What is held where two paths meet.
pub(super) fn join(left: Holds, right: Holds) -> Holds {
    if left == right {
        return left;
    }
    let twin = |hold: &Hold, others: &Holds| {
        others
            .iter()
            .find(|other| (other.event, other.is_failure) == (hold.event, hold.is_failure))
            .copied()
    };
    let mine = left.iter().map(|hold| Hold {
        is_certain: hold.is_certain && twin(hold, &right).is_some_and(|other| other.is_certain),
        ..*hold
    });
    let theirs = right
        .iter()
        .filter(|hold| twin(hold, &left).is_none())
        .map(|hold| Hold {
            is_certain: false,
            ..*hold
        });
    mine.chain(theirs).take(MAX_HOLDS + 4).collect()
}

/// A session as seen from a caller: `fresh` is what its handle resolves to there, and `held` what
/// the caller has open.
pub fn rebase_session<'e>(
    mut fresh: Session,
    old: Option<&Session>,
    held: impl Iterator<Item = &'e Event>,
) -> Session {
    if let Some(old) = old {
        let HandleKind {
            link,
            library,
            engine,
        } = old.kind;
        if fresh.kind.link == Link::Unknown
            || (link == Link::Transaction && fresh.kind.link != Link::Pool)
        {
            fresh.kind.link = link;
        }
        if library != Library::Unknown {
            fresh.kind.library = library;
        }
        fresh.kind.engine = engine.or(fresh.kind.engine);
        fresh.has_savepoint |= old.has_savepoint;
        fresh.is_pooled |= old.is_pooled;
        if fresh.kind.link != Link::Pool {
            fresh.transaction = fresh.transaction.or(old.transaction);
        }
    }
    // A transaction belongs to its connection, whichever handle the statement is sent through.
    let mut outermost = None;
    for event in held {
        let Some(session) = event
            .session
            .as_ref()
            .filter(|session| session.is_same_connection(&fresh))
        else {
            continue;
        };
        match event.statement() {
            Some(Statement::Begin(_)) if fresh.connection != Identity::Unknown => {
                outermost = outermost.or(session.transaction).or(Some(event.id));
            }
            Some(Statement::Savepoint) => fresh.has_savepoint = true,
            _ => {}
        }
    }
    fresh.transaction = outermost.or(fresh.transaction);
    fresh
}

fn owns(value: &Value, event: EventId) -> bool {
    let mut is_it = |inner: &Value| match inner.shape() {
        Shape::Guard(id, _) => (*id == event).then_some(()),
        Shape::Handle(handle) => (handle.opened == event).then_some(()),
        _ => None,
    };
    value.contents().resources && value.find(&mut is_it).is_some()
}

/// The transaction that an event begins or runs in.
fn transaction_of(event: &Event) -> Option<EventId> {
    let begun = matches!(event.statement(), Some(Statement::Begin(_))).then_some(event.id);
    event.session.as_ref()?.transaction.or(begun)
}

fn is_session_lock(event: &Event) -> bool {
    event
        .sent()
        .is_some_and(|sent| matches!(sent.advisory, Some(Advisory::Session { .. })))
}

impl Evaluator<'_, '_> {
    pub fn hold(&mut self, id: EventId) {
        let held = self.holding(
            self.held(),
            Hold {
                event: id,
                is_certain: true,
                is_failure: false,
            },
        );
        if let Some(path) = &mut self.path {
            path.held = held;
        }
    }

    /// `held` after one more event.
    pub fn holding(&self, held: Holds, new: Hold) -> Holds {
        self.holding_all(held, [new])
    }

    pub fn holding_all(&self, held: Holds, events: impl IntoIterator<Item = Hold>) -> Holds {
        let mut all = HoldList::from(&*held);
        events
            .into_iter()
            .for_each(|new| self.add_hold(&mut all, new));
        if all[..] == *held {
            held
        } else {
            all[..].into()
        }
    }

    fn add_hold(&self, held: &mut HoldList, new: Hold) {
        let flow = &self.shared.flow;
        let event = &flow[new.event];
        let lasts = match (&event.action, &event.session) {
            _ if new.is_failure => !held
                .iter()
                .any(|old| old.is_failure && old.event == new.event),
            (Action::Lock { .. } | Action::ExternalLock | Action::Permit, _) => true,
            (Action::Sql(sent), Some(session))
                if sent.ends_transaction() || sent.advisory == Some(Advisory::Release) =>
            {
                return *held = self.ending(held, new, session);
            }
            (Action::Sql(sent), Some(session)) => match sent.statement {
                Statement::Begin(_) => true,
                _ if sent.is_explicit_lock() => true,
                _ if session.is_autocommit() => false,
                Statement::SetTransaction(_) | Statement::Savepoint | Statement::SetLockTimeout => {
                    true
                }
                Statement::RollbackToSavepoint => {
                    return held.retain(|old| !old.is_failure);
                }
                _ if sent.writes => true,
                // The first plain read takes the snapshot.
                _ => {
                    let is_snapshot = |old: &Event| {
                        old.sent().is_some_and(|sent| sent.is_plain_read)
                            && old
                                .session
                                .as_ref()
                                .is_some_and(|other| other.is_same_transaction(session))
                    };
                    sent.is_plain_read
                        && !held
                            .iter()
                            .any(|old| old.is_certain && is_snapshot(&flow[old.event]))
                }
            },
            _ => false,
        };
        if lasts {
            held.push(new);
        }
        if lasts && held.len() > MAX_HOLDS {
            let is_plain = |hold: &Hold| {
                flow[hold.event]
                    .sent()
                    .is_some_and(|sent| sent.writes || sent.is_plain_read)
            };
            held.remove(
                (6..held.len())
                    .find(|&index| is_plain(&held[index]))
                    .unwrap_or(MAX_HOLDS / 2),
            );
        }
    }

    /// `held` after a commit, a rollback or the release of a session lock.
    fn ending(&self, held: &[Hold], end: Hold, session: &Session) -> HoldList {
        let flow = &self.shared.flow;
        let is_release = flow[end.event]
            .sent()
            .is_some_and(|sent| !sent.ends_transaction());
        let nested = session.handle.find(&mut |value| match value.shape() {
            Shape::Handle(handle)
                if session.has_savepoint && session.transaction != Some(handle.opened) =>
            {
                Some(handle.opened)
            }
            _ => None,
        });
        let is_ended = |hold: &Hold| {
            let event = &flow[hold.event];
            match (&event.session, nested) {
                _ if is_release || is_session_lock(event) => is_release && is_session_lock(event),
                (Some(other), Some(inner)) => {
                    event.id == inner || (hold.is_failure && other.has_savepoint)
                }
                (Some(_), None) if session.transaction.is_some() => {
                    transaction_of(event) == session.transaction
                }
                (Some(other), None) => {
                    other.is_same_connection(session)
                        || (other.kind.link, session.kind.link) == (Link::Pool, Link::Pool)
                }
                (None, _) => false,
            }
        };
        let kept = held
            .iter()
            .filter(|hold| !(end.is_certain && is_ended(hold)));
        let kept = kept.map(|hold| Hold {
            is_certain: hold.is_certain && !is_ended(hold),
            ..*hold
        });
        // What a caller began is ended for the caller, when it takes over this function's holds.
        let is_callers = if is_release {
            !held.iter().any(is_ended)
        } else {
            session.transaction.is_none() && session.is_inherited()
        };
        kept.chain(is_callers.then_some(end)).collect()
    }

    pub fn holds_session_lock(&self, held: &Holds) -> bool {
        held.iter()
            .any(|hold| !hold.is_failure && is_session_lock(&self.shared.flow[hold.event]))
    }

    /// Marks the writes that failed on this path.
    pub fn note_failures(&mut self, facts: &Facts) {
        for event in facts.iter().filter_map(|fact| fact.failure()) {
            if self.shared.flow[event]
                .sent()
                .is_some_and(|sent| sent.writes)
            {
                let held = self.holding(
                    self.held(),
                    Hold {
                        event,
                        is_certain: true,
                        is_failure: true,
                    },
                );
                self.path
                    .iter_mut()
                    .for_each(|path| path.held = held.clone());
            }
        }
    }

    /// The path goes on only if these statements succeeded.
    pub fn clear_failures(&mut self, facts: &Facts) {
        let failed = facts.iter().filter_map(|fact| fact.failure());
        self.trace
            .required
            .extend(failed.filter(|id| self.shared.flow[*id].fetch == crate::model::Fetch::One));
        self.retain_holds(|hold, _| {
            !(hold.is_failure && facts.iter().any(|fact| fact.failure() == Some(hold.event)))
        });
    }

    fn retain_holds(&mut self, keep: impl Fn(&Hold, &Event) -> bool) {
        let flow = &self.shared.flow;
        if let Some(path) = &mut self.path
            && !path.held.iter().all(|hold| keep(hold, &flow[hold.event]))
        {
            path.held = path
                .held
                .iter()
                .filter(|hold| keep(hold, &flow[hold.event]))
                .copied()
                .collect();
        }
    }

    pub fn acquire(&mut self, event: EventId) {
        self.resources.push(Resource {
            event,
            is_kept: false,
        });
    }

    /// Takes over the guards and transactions that a call returned.
    pub fn acquire_from(&mut self, value: &Value, candidates: impl Iterator<Item = EventId>) {
        for event in candidates.filter(|event| owns(value, *event)) {
            self.acquire(event);
        }
    }

    pub fn keep_resources_in(&mut self, value: &Value) {
        for resource in &mut self.resources {
            resource.is_kept |= owns(value, resource.event);
        }
    }

    /// Ends the resources acquired since `mark`, except those inside `survivor`.
    pub fn drop_resources(&mut self, mark: usize, survivor: Option<&Value>, is_function_end: bool) {
        if self.resources.len() <= mark {
            return;
        }
        for resource in self.resources.split_off(mark) {
            let is_kept = resource.is_kept && !is_function_end;
            if is_kept || survivor.is_some_and(|value| owns(value, resource.event)) {
                self.resources.push(Resource {
                    is_kept,
                    ..resource
                });
            } else {
                self.end_resource(resource.event);
            }
        }
    }

    pub fn release_value(&mut self, value: &Value) {
        let owned: Vec<EventId> = self
            .resources
            .iter()
            .map(|resource| resource.event)
            .filter(|id| owns(value, *id))
            .collect();
        owned.into_iter().for_each(|id| self.end_resource(id));
    }

    fn end_resource(&mut self, id: EventId) {
        self.retain_holds(|_, event| {
            event.id != id && (is_session_lock(event) || transaction_of(event) != Some(id))
        });
    }

    /// A path that jumped out of a block still lists the guards that the block dropped.
    pub fn drop_stale_holds(&mut self) {
        let is_stale = |id: &EventId| {
            let event = &self.shared.flow[*id];
            let is_begun_by_call = matches!(event.statement(), Some(Statement::Begin(_)))
                && event.operand(0).is_some();
            (is_begun_by_call || matches!(event.action, Action::Lock { .. }))
                && self.resources.iter().all(|resource| resource.event != *id)
        };
        let stale: Vec<EventId> = self
            .held()
            .iter()
            .map(|hold| hold.event)
            .filter(is_stale)
            .collect();
        stale.into_iter().for_each(|id| self.end_resource(id));
    }
}
