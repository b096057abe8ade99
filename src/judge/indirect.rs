//! Protections that take no lock on the pair's own rows: a claim, a version, a transaction type.

use super::{Access, Equality, Pair, Reading, Term, World};
use crate::flow::Unit;
use crate::model::{
    Change, Dependencies, Event, Fact, Facts, Identity, Root, Session, Test, Value,
};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Operator, Verb};

const RESERVATION_WORDS: &[&str] = &[
    "reservation",
    "reserved",
    "claim",
    "claimed",
    "lease",
    "leased",
];
const HOLDER_WORDS: &[&str] = &["lock", "locked", "owner", "worker"];

/// Whether a column counts the edits of its row.
pub fn is_version_column(column: &str) -> bool {
    has_word(column, &["version", "revision"]) || column == "rev"
}

/// Whether a column only notes when its row was last edited.
pub fn is_edit_time(column: &str) -> bool {
    has_word(column, &["updated", "modified"]) && has_word(column, &["at", "on", "time"])
}

pub fn is_one_transaction(first: &Event, second: &Event) -> bool {
    let sessions = first.session.as_ref().zip(second.session.as_ref());
    sessions.is_some_and(|(first, second)| first.is_same_transaction(second))
}

impl<'a> Pair<'a> {
    /// Whether the call that read the rows went on to mark them as taken, before this write.
    pub(super) fn is_claimed(&self, world: &World<'a>) -> bool {
        let is_claim = |name: &str| has_word(name, RESERVATION_WORDS);
        let leaves_locked_set = |column: Name, new: &Term| {
            self.read.query.lock.is_some()
                && self
                    .read
                    .equalities()
                    .iter()
                    .any(|one| one.column == column && !one.is_many && one.term.differs(new))
        };
        let step = self.read.event.step;
        let same_call = world
            .after(self.trace, self.read.event)
            .take_while(|event| event.step == step && step != self.write.event.step);
        same_call
            .filter_map(|event| Access::writing(world, event))
            .any(|claim| {
                claim.table == self.read.table
                    && claim.updated().iter().any(|(column, term)| {
                        is_claim(column) && !term.is_null()
                            || (term.is_taken_state() || leaves_locked_set(*column, term))
                                && is_one_transaction(claim.event, self.read.event)
                    })
                    || claim.verb() == Verb::Insert && is_claim(&claim.table)
            })
    }

    /// Whether the row is read again under a lock, and the write is made only if `column` is as it was.
    pub fn is_compared_under_lock(&self, world: &World<'a>, column: Name) -> bool {
        let holds_column = |access: &Access, value: &Value| {
            access
                .readings(value)
                .any(|reading| matches!(reading, Reading::Column(name, _) if name == column))
        };
        let compares = |fact: &Fact| {
            let again = fact
                .events()
                .filter(|id| *id > self.read.event.id)
                .filter_map(|id| Access::of(world, &world.flow[id]));
            let is_locked = |again: &Access| {
                let is_lock = |held: &Event| {
                    held.sent().is_some_and(|sent| sent.is_explicit_lock())
                        && held.id <= again.event.id
                };
                again.table == self.read.table && world.surely_held(self.write.event).any(is_lock)
            };
            fact.holds
                && fact.is_certain
                && matches!(fact.test(), Test::Equals(_))
                && fact.operands().any(|side| holds_column(&self.read, side))
                && again
                    .filter(is_locked)
                    .any(|again| fact.operands().any(|side| holds_column(&again, side)))
        };
        self.facts.iter().any(|fact| compares(fact))
    }

    /// Whether the write commits only if a related row still has the version that it had before the read.
    pub(super) fn is_fenced(&self, world: &World<'a>) -> bool {
        let (read, write) = (self.read.event, self.write.event);
        let is_fence = |fence: Access<'a>| {
            let is_version = |one: &Equality| {
                is_version_column(&one.column)
                    && one.term.is_bound()
                    && one.term.dependencies.events().all(|id| id <= read.id)
                    && fence
                        .updated()
                        .iter()
                        .any(|(column, _)| *column == one.column)
            };
            fence.verb() == Verb::Update
                && fence.equalities().iter().any(is_version)
                && fence.is_named_by(&self.read.key(world))
                && world.is_outcome_used_on_the_way(self.trace, fence.event)
        };
        world
            .held(write)
            .chain(world.after(self.trace, write))
            .filter(|other| is_one_transaction(other, write))
            .filter_map(|other| Access::writing(world, other))
            .any(is_fence)
    }
}

impl<'a> World<'a> {
    /// Whether a path has won a row for itself, and `key` names that row or something of it.
    pub(super) fn has_won_claim(&self, guard: &Facts, key: &Dependencies) -> bool {
        guard.iter().filter(|fact| fact.is_certain).any(|fact| {
            let mut writes = fact
                .events()
                .filter_map(|id| Access::writing(self, &self.flow[id]));
            writes.any(|claim| {
                claim.presence(fact) == Some(true)
                    && claim.has_one_winner()
                    && claim.is_named_by(key)
            })
        })
    }

    /// Whether a connection is held by the `self` of a type that is itself committed or rolled back.
    pub(super) fn is_in_own_transaction_type(&self, unit: Unit, session: &Session) -> bool {
        let (Unit::Function(id), Identity::Named(origin)) = (unit, session.connection) else {
            return false;
        };
        let program = self.program;
        let is_transaction = |owner| {
            let has = |name: &str| {
                program
                    .methods(owner, name.into())
                    .iter()
                    .any(|id| program.function(*id).has_self)
            };
            has("commit") && has("rollback") && !has("begin")
        };
        origin.root == Root::Parameter(0)
            && program.function(id).has_self
            && program
                .signature(id)
                .owner
                .as_ref()
                .is_some_and(is_transaction)
    }
}

impl Access<'_> {
    /// Whether an update takes a row out of the state by which it picked it.
    pub(super) fn has_one_winner(&self) -> bool {
        let tests = self.equalities();
        let locked = self.query.locking_part().map(|(part, _)| &part.filter);
        let leaves = |(column, new): &(Name, Term)| {
            let is_left = |test: &Equality| {
                test.column == *column
                    && (test.term.differs(new) || test.term.is_null() && new.is_clock())
            };
            let is_lease = has_word(column, RESERVATION_WORDS) || has_word(column, HOLDER_WORDS);
            let picks_by = locked
                .into_iter()
                .flatten()
                .flat_map(Expr::columns)
                .any(|name| name == *column);
            // A time that was due is moved into the future.
            let is_due = |test: &Expr| matches!(test, Expr::Binary(Operator::Less | Operator::LessOrEqual, time, _) if self.columns_in(time).eq([*column]));
            let is_later = || {
                new.change_in_sql() == Change::Increased
                    || new
                        .dependencies
                        .data()
                        .any(|one| one.change == Change::Increased)
            };
            let is_postponed =
                has_word(column, &["at", "until"]) && self.conditions().any(is_due) && is_later();
            tests.iter().any(is_left)
                || is_postponed
                || picks_by
                || is_lease && !new.is_null() && self.tests_column(*column)
        };
        self.verb() == Verb::Update && self.updated().iter().any(leaves)
    }

    /// Whether `key` holds all that picks this statement's row, or the id that it returned.
    fn is_named_by(&self, key: &Dependencies) -> bool {
        let is_returned_id = key.data().any(
            |one| matches!(self.reading(one.origin), Reading::Column(name, _) if name == "id"),
        );
        let mut pinned = self.equalities();
        pinned.retain(|one| one.term.is_bound() && self.is_key_column(one.column));
        is_returned_id
            || self.is_one_row()
                && !pinned.is_empty()
                && pinned.iter().all(|one| one.term.dependencies.overlaps(key))
    }
}
