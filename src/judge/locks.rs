//! What one held lock, or one earlier write, does for a pair.

use super::protection::{Flaw, Held, Situation, Subject};
use super::{Access, World};
use crate::engine::{Engine, Level};
use crate::model::{Action, Event, Fetch, Root, Sent, Value};
use crate::source::Name;
use crate::sql::{Advisory, Expr, LockStrength, Query, Statement, Verb};

impl Situation {
    /// What one hold does for the pair; `None` if it has nothing to do with it.
    pub(super) fn weigh(
        &self,
        world: &World,
        held: &Held,
        level: Option<Level>,
    ) -> Option<Result<&'static str, Flaw>> {
        let id = held.event.id;
        let is_throughout = held.at_read && held.at_write;
        let (sent, session) = match (&held.event.action, &held.event.session) {
            (Action::ExternalLock, _) if is_throughout => {
                return Some(Ok("a lock outside the database is held"));
            }
            (Action::Lock { is_exclusive: true }, _) if is_throughout => {
                let is_one_process = world.project.settings.single_process
                    || self.engine.is_some_and(Engine::has_one_writer);
                // One that only some paths take is for a test's pool, or for another engine.
                return match is_one_process {
                    true => Some(Ok("one hold of a mutex covers both")),
                    false => held.is_certain.then_some(Err(Flaw::ProcessLocal(id))),
                };
            }
            (Action::Sql(sent), Some(session)) => (sent, session),
            _ => return None,
        };
        if matches!(sent.advisory, Some(Advisory::Session { .. })) {
            return is_throughout.then_some(Ok("a session lock is held"));
        }
        let reason = match self.relevance(world, held, sent)? {
            Ok(reason) => reason,
            Err(flaw) if !session.is_autocommit() && is_throughout => return Some(Err(flaw)),
            Err(Flaw::OtherKey(_)) => return None,
            Err(_) => "",
        };
        let flaw = if session.is_autocommit() && id != self.write.id {
            Flaw::OutsideTransaction(id)
        } else if !held.at_write {
            Flaw::EndsEarly(id)
        } else if !held.at_read {
            Flaw::TakenAfterRead(id)
        } else if level.is_some_and(|level| self.is_stale(held, sent, level)) {
            return Some(Err(Flaw::StaleSnapshot(id)));
        } else {
            return (!reason.is_empty()).then_some(Ok(reason));
        };
        sent.is_explicit_lock().then_some(Err(flaw))
    }

    /// Whether a statement, if it were held throughout, would make the second request wait.
    fn relevance(
        &self,
        world: &World,
        held: &Held,
        sent: &Sent,
    ) -> Option<Result<&'static str, Flaw>> {
        let id = held.event.id;
        let query = match &sent.statement {
            Statement::LockTables {
                exclusive: true, ..
            } => return Some(Ok("a table lock is held")),
            Statement::Query(_) if let Some(Advisory::Transaction { may_fail }) = sent.advisory => {
                // Whether a try succeeded is in its row, which `execute` throws away.
                let is_unheeded = may_fail && held.event.fetch == Fetch::Count;
                return (!is_unheeded).then_some(Ok("an advisory lock is held"));
            }
            Statement::Query(query) => query,
            _ => return None,
        };
        if sent.writes {
            let write = Access::writing(world, &world.flow[id]).filter(|_| id != self.write.id)?;
            return self.is_locked_by_write(world, held, &write).then_some(Ok(
                "the row or its parent was written earlier in the transaction",
            ));
        }
        let (part, lock) = query.locking_part()?;
        if lock.strength < LockStrength::NoKeyUpdate {
            return (lock.strength == LockStrength::Share && id == self.read.id)
                .then_some(Err(Flaw::Shared(id)));
        }
        let is_insert = self
            .write
            .query()
            .and_then(|query| query.write())
            .is_some_and(|write| write.verb == Verb::Insert);
        let pins_checked = || {
            let pinned: Vec<Name> = part.filter.iter().flat_map(Expr::columns).collect();
            part.table == Some(self.table)
                && pinned
                    .iter()
                    .all(|name| self.checked_columns.contains(name))
        };
        let is_missing = match self.subject {
            Subject::ExistingRow => false,
            Subject::MissingRow => true,
            Subject::Set => is_insert,
        };
        Some(if is_missing && (id == self.read.id || pins_checked()) {
            Err(Flaw::NothingToLock(id))
        } else if self.subject == Subject::ExistingRow
            && self.locks_only_a_child(world, held, part, &lock.of)
        {
            Err(Flaw::OtherKey(id))
        } else if id == self.read.id
            || self.shares_key(held)
            || !is_plain_argument(&held.key)
            || !is_plain_argument(&self.key)
        {
            Ok("a row lock is held")
        } else {
            Err(Flaw::OtherKey(id))
        })
    }

    /// A lock on one order keeps nobody from its customer, who has other orders.
    fn locks_only_a_child(&self, world: &World, held: &Held, part: &Query, named: &[Name]) -> bool {
        let is_child = |table: &Name| {
            world
                .table(&held.event, *table)
                .filter(|child| *table != self.table && child.keys_known)
                .is_some_and(|child| {
                    child.foreign_keys.iter().any(|link| {
                        link.parent == self.table
                            && !child.keys.iter().any(|key| {
                                key.parts
                                    .iter()
                                    .flat_map(Expr::columns)
                                    .all(|name| link.columns.contains(&name))
                            })
                    }) && part
                        .filter
                        .iter()
                        .flat_map(Expr::columns)
                        .any(|name| name == "id")
                })
        };
        match named {
            [] => part.joined.is_empty() && part.table.as_ref().is_some_and(is_child),
            named => named.iter().all(is_child),
        }
    }

    fn is_locked_by_write(&self, world: &World, held: &Held, write: &Access) -> bool {
        let is_own_row = write.table == self.table;
        let locks = match write.verb() {
            Verb::Update => {
                self.subject == Subject::ExistingRow
                    || (held.event.id != self.read.id && (!is_own_row || write.is_one_row()))
            }
            Verb::Insert => {
                write.overwrites()
                    || (write.query.conflict.is_none()
                        && (!is_own_row || self.subject == Subject::ExistingRow))
            }
            _ => held.event.id == self.read.id && self.subject == Subject::ExistingRow,
        };
        // A new row is a lock only on what refers to it, and not on all that shares a value with it.
        let is_new = write.verb() == Verb::Insert && !write.overwrites();
        let is_referred_to = || {
            let own = write
                .inserted()
                .into_iter()
                .filter(|(column, _)| *column == "id" || write.is_key_column(*column));
            own.into_iter()
                .any(|(_, term)| term.dependencies.overlaps(self.key.dependencies()))
        };
        let is_from_it = self
            .key
            .dependencies()
            .events()
            .any(|id| id == held.event.id);
        let is_singleton = write.verb() == Verb::Update
            && held.key.dependencies().is_empty()
            && !write
                .query
                .filter
                .iter()
                .flat_map(Expr::walk)
                .any(|part| matches!(part, Expr::Placeholder(_)));
        locks
            && (held.event.id == self.read.id
                || is_from_it
                || is_singleton
                || if is_new {
                    is_referred_to()
                } else {
                    self.shares_key(held) || self.is_of_parent(world, held, write)
                })
    }

    /// Whether a write is of the one row that the checked rows belong to, by the names of their
    /// columns. It serves where the two keys are parts of one request, which cannot be compared.
    fn is_of_parent(&self, world: &World, held: &Held, write: &Access) -> bool {
        let target = write
            .query
            .conflict
            .iter()
            .flat_map(|conflict| &conflict.target);
        let mut target = target.flat_map(Expr::columns).peekable();
        let has_same_columns = target.peek().is_some()
            && target.all(|name| name != "id" && self.checked_columns.contains(&name));
        let is_referred_to = || {
            let links = world
                .table(&held.event, self.table)
                .into_iter()
                .flat_map(|table| &table.foreign_keys);
            let is_checked = |name: &Name| self.checked_columns.contains(name);
            links
                .filter(|link| link.parent == write.table)
                .any(|link| link.columns.iter().all(is_checked))
        };
        write.table != self.table
            && !(is_plain_argument(&held.key) && is_plain_argument(&self.key))
            && (has_same_columns || write.is_one_row() && is_referred_to())
    }

    /// An update on one side of a branch and an insert on the other both leave the row locked.
    pub(super) fn is_written_on_each_side(&self, held: &Held) -> bool {
        let table = |held: &Held| held.event.query().and_then(|query| query.write()?.table);
        self.holds.iter().any(|other| {
            other.event.id != held.event.id
                && other.event.id != self.write.id
                && table(other) == table(held)
        })
    }

    fn shares_key(&self, held: &Held) -> bool {
        held.key.dependencies().overlaps(self.key.dependencies())
    }

    /// Whether the read still sees the rows as they were before the lock was granted.
    fn is_stale(&self, held: &Held, sent: &Sent, level: Level) -> bool {
        let is_in_transaction = |event: &Event| {
            event
                .session
                .as_ref()
                .zip(self.read.session.as_ref())
                .is_some_and(|(a, b)| a.is_same_transaction(b))
        };
        if !self.read.sent().is_some_and(|read| read.is_plain_read)
            || !is_in_transaction(&held.event)
        {
            return false;
        }
        if level.snapshot_starts_at_first_statement() {
            return !sent.writes && !matches!(sent.statement, Statement::LockTables { .. });
        }
        // A transaction sees its own change to a row.
        let is_own_change = sent.writes
            && self.subject == Subject::ExistingRow
            && held.event.query().is_some_and(|query| {
                query.table == Some(self.table)
                    && query
                        .assignments
                        .iter()
                        .any(|one| !matches!(one.value, Expr::Column { .. }))
            });
        let mut earlier = self
            .holds
            .iter()
            .take_while(|other| other.event.id != held.event.id)
            .map(|other| &other.event);
        level.snapshot_starts_at_first_read()
            && !is_own_change
            && earlier.any(|event| {
                event.sent().is_some_and(|sent| sent.is_plain_read) && is_in_transaction(event)
            })
    }
}

/// Only a key that is exactly the function's arguments can be told apart from another.
fn is_plain_argument(key: &Value) -> bool {
    let mut data = key.dependencies().data().peekable();
    data.peek().is_some()
        && data.all(|one| {
            matches!(one.origin.root, Root::Parameter(_)) && one.origin.first_field().is_none()
        })
}
