//! The one judgement of a read and a write: protected, and by what, or exposed, and why each
//! visible protection fails.

use rustc_hash::FxHashSet;

use super::{Access, Pair, World};
use crate::engine::{Engine, Level};
use crate::flow::{CallSite, Unit, declared_handle, rebase_session};
use crate::model::{Dependencies, Event, EventId, Identity, Link, Session, Substitution, Value};
use crate::source::{Name, Span};
use crate::sql::Verb;

/// How many callers up a protection is looked for.
const MAX_CALLER_DEPTH: usize = 8;

const CLAIMED: &str = "only the request that won a claim on the row gets here";
const NOT_REACHED: &str = "no caller's arguments lead to the write";

/// What the read was about, which decides what can protect it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    ExistingRow,
    MissingRow,
    /// A set of rows, to which the write may add.
    Set,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Protected(&'static str),
    Exposed(Exposure),
}

#[derive(Clone, Debug)]
pub struct Exposure {
    pub flaws: Vec<Flaw>,
    pub level: Option<Level>,
    pub is_one_transaction: bool,
    /// The calls through which it is reached unprotected, if others do protect it.
    pub unprotected_calls: Vec<Span>,
    /// Only migrations reach it unprotected.
    is_in_migration: bool,
}

/// A visible protection that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The lock ends with its own statement.
    OutsideTransaction(EventId),
    /// The lock's transaction ends before the write.
    EndsEarly(EventId),
    /// The read sees a snapshot from before the lock.
    StaleSnapshot(EventId),
    ProcessLocal(EventId),
    /// The read locks, but there may be no row to lock.
    NothingToLock(EventId),
    Shared(EventId),
    OtherKey(EventId),
    TakenAfterRead(EventId),
}

/// A pair, and what is held around it, in the terms of one function.
pub(super) struct Situation {
    pub read: Event,
    pub write: Event,
    pub key: Value,
    pub holds: Vec<Held>,
    /// As the statements themselves say, whichever function they are seen from.
    pub table: Name,
    pub engine: Option<Engine>,
    pub subject: Subject,
    pub checked_columns: Vec<Name>,
}

pub(super) struct Held {
    pub event: Event,
    pub key: Value,
    pub at_read: bool,
    pub at_write: bool,
    /// On every path.
    pub is_certain: bool,
}

pub fn judge<'a>(world: &World<'a>, pair: &Pair<'a>, subject: Subject) -> Verdict {
    let (read, write) = (pair.read.event, pair.write.event);
    if subject != Subject::MissingRow && pair.is_claimed(world) {
        return Verdict::Protected("the call that read the rows also claimed them");
    }
    if pair.is_fenced(world) {
        return Verdict::Protected("its transaction tests a version that was read no later");
    }
    // A claim that is won after the read lets only one of the readers go on.
    let is_decided_late = || {
        subject == Subject::ExistingRow && world.has_won_claim(&write.guard, &pair.write.key(world))
    };
    if world.has_won_claim(&read.guard, &pair.read.key(world)) || is_decided_late() {
        return Verdict::Protected(CLAIMED);
    }
    let mut ids: Vec<EventId> = read
        .holding()
        .chain([read.id])
        .chain(write.holding())
        .collect();
    ids.sort_unstable();
    ids.dedup();
    let held = |id: EventId| {
        let at_read = id == read.id || read.holding().any(|other| other == id);
        let hold = write
            .held
            .iter()
            .find(|hold| hold.event == id && !hold.is_failure);
        Held {
            at_read,
            at_write: write.id == id || hold.is_some(),
            ..Held::new(
                world,
                &world.flow[id],
                hold.is_none_or(|hold| hold.is_certain),
            )
        }
    };
    let mut key = pair.read.key(world);
    if subject == Subject::ExistingRow {
        key.extend(&pair.write.key(world), crate::model::Change::Carried);
    }
    let situation = Situation {
        read: read.clone(),
        write: write.clone(),
        key: Value::mixed(key),
        holds: ids.into_iter().map(held).collect(),
        table: pair.read.table,
        engine: pair.write.engine.or(pair.read.engine),
        subject,
        checked_columns: pair
            .read
            .equalities()
            .iter()
            .map(|one| one.column)
            .collect(),
    };
    situation.judge_from(world, pair.trace.unit, 0, &mut FxHashSet::default())
}

impl Held {
    fn new<'a>(world: &World<'a>, event: &'a Event, is_certain: bool) -> Self {
        let key =
            Access::of(world, event).map_or_else(Dependencies::default, |access| access.key(world));
        Self {
            event: event.clone(),
            key: Value::mixed(key),
            at_read: true,
            at_write: true,
            is_certain,
        }
    }
}

impl Situation {
    /// Exposed if it is exposed along any chain of callers.
    fn judge_from(
        &self,
        world: &World,
        unit: Unit,
        depth: usize,
        seen: &mut FxHashSet<Span>,
    ) -> Verdict {
        let is_entry = world.is_entry(unit);
        let own = self.judge_here(world, unit, is_entry, is_entry && depth == 0);
        if matches!(own, Verdict::Protected(_)) || is_entry || depth >= MAX_CALLER_DEPTH {
            return own;
        }
        let (mut exposed, mut protected, mut calls) = (None::<Exposure>, None, Vec::new());
        for call in world.callers(unit) {
            let is_settled = exposed.as_ref().is_some_and(|known| !known.is_in_migration);
            if (depth > 0 && is_settled) || !seen.insert(call.span) {
                continue;
            }
            match self.lifted(world, call).map(|lifted| {
                match world.has_won_claim(&call.guard, lifted.key.dependencies()) {
                    true => Verdict::Protected(CLAIMED),
                    false => lifted.judge_from(world, call.caller, depth + 1, seen),
                }
            }) {
                Some(Verdict::Exposed(exposure)) => {
                    let is_in_migration =
                        exposure.is_in_migration || world.is_in_migration(call.caller);
                    calls.extend((!is_in_migration).then_some(call.span));
                    // The plainest exposure is the one to mend.
                    let rank = (is_in_migration, exposure.flaws.len());
                    exposed = exposed
                        .filter(|known| (known.is_in_migration, known.flaws.len()) <= rank)
                        .or(Some(Exposure {
                            is_in_migration,
                            ..exposure
                        }));
                }
                Some(Verdict::Protected(NOT_REACHED)) | None => {}
                verdict => protected = verdict,
            }
        }
        if let Some(exposure) = &mut exposed {
            exposure.unprotected_calls = if protected.is_some() {
                calls
            } else {
                Vec::new()
            };
        }
        // A migration runs before the callers that take care to lock.
        exposed
            .filter(|exposure| !exposure.is_in_migration || protected.is_none())
            .map(Verdict::Exposed)
            .or(protected)
            .unwrap_or(Verdict::Protected(NOT_REACHED))
    }

    /// The same situation as a caller sees it. `None` if its arguments rule the write out.
    fn lifted(&self, world: &World, call: &CallSite) -> Option<Self> {
        let mut substitution = Substitution::new(call.arguments.clone());
        let guard = substitution.facts(&self.write.guard)?;
        let outer: Vec<&Event> = call
            .held
            .iter()
            .filter(|hold| !hold.is_failure)
            .map(|hold| &world.flow[hold.event])
            .collect();
        let mut lift = |event: &Event| {
            let session = event.session.as_ref().map(|old| {
                let handle = substitution.value(&old.handle);
                let fresh = Session::of(&handle, &|value| {
                    declared_handle(world.program, world.drivers, value)
                });
                rebase_session(fresh, Some(old), outer.iter().copied())
            });
            Event {
                session,
                ..event.clone()
            }
        };
        let (read, write) = (
            lift(&self.read),
            Event {
                guard,
                ..lift(&self.write)
            },
        );
        let inner: Vec<Event> = self.holds.iter().map(|held| lift(&held.event)).collect();
        let inner = self.holds.iter().zip(inner).map(|(held, event)| Held {
            event,
            key: substitution.value(&held.key),
            ..*held
        });
        let holds = outer
            .iter()
            .map(|event| {
                Held::new(
                    world,
                    event,
                    call.held
                        .iter()
                        .any(|hold| hold.event == event.id && hold.is_certain),
                )
            })
            .chain(inner)
            .collect();
        Some(Self {
            read,
            write,
            key: substitution.value(&self.key),
            holds,
            checked_columns: self.checked_columns.clone(),
            ..*self
        })
    }

    /// With `is_alone`, nothing is known of its callers, who may well have a transaction open.
    fn judge_here(&self, world: &World, unit: Unit, is_entry: bool, is_alone: bool) -> Verdict {
        let (Some(reader), Some(writer)) = (&self.read.session, &self.write.session) else {
            return Verdict::Protected("its session is not known");
        };
        let is_one_statement = self.read.id == self.write.id;
        let is_one_transaction = reader.is_same_transaction(writer)
            && (writer.is_in_transaction() || world.is_in_own_transaction_type(unit, writer));
        let level = self.engine.map(|engine| {
            world.level_under(
                engine,
                &self.write,
                self.holds.iter().map(|held| &held.event),
            )
        });
        if let Some(level) = level {
            // With no caller in sight, a connection that was handed in is taken to be its holder's own.
            let is_owned = is_entry
                && reader.is_same_connection(writer)
                && matches!(
                    (writer.kind.link, writer.connection),
                    (Link::Connection, Identity::Named(_))
                )
                && !writer.is_pooled;
            if level.engine.has_one_writer() && (is_one_statement || is_one_transaction || is_owned)
            {
                return Verdict::Protected("SQLite runs one writer at a time");
            }
            let is_atomic = is_one_transaction || is_one_statement;
            if is_atomic
                && (level.is_serial()
                    || (self.subject == Subject::ExistingRow && level.detects_lost_update()))
            {
                return Verdict::Protected("the isolation level fails the second transaction");
            }
        }
        if self
            .read
            .query()
            .is_some_and(|query| query.has_hidden_clause && query.verb == Verb::Select)
            && !reader.is_autocommit()
        {
            return Verdict::Protected("a part of the read is not known, and may lock");
        }
        let mut flaws = Vec::new();
        // A plain write is a lock only if it surely ran, in a transaction.
        let may_lock = |held: &&Held| {
            let is_in_transaction = held
                .event
                .session
                .as_ref()
                .is_some_and(|session| session.is_in_transaction() || is_alone);
            !held.event.sent().is_some_and(|sent| sent.writes)
                || (is_in_transaction && (held.is_certain || self.is_written_on_each_side(held)))
        };
        for held in self.holds.iter().filter(may_lock) {
            match self.weigh(world, held, level) {
                Some(Ok(reason)) => return Verdict::Protected(reason),
                Some(Err(flaw)) => flaws.push(flaw),
                None => {}
            }
        }
        Verdict::Exposed(Exposure {
            flaws,
            level,
            is_one_transaction,
            unprotected_calls: Vec::new(),
            is_in_migration: world.is_in_migration(unit),
        })
    }
}
