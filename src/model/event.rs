//! What a function does, each with its circumstances.

use std::rc::Rc;

use super::{Change, Dependencies, Facts, Sent, Session, Value};
use crate::source::Span;
use crate::sql::{Expr, Placeholder, Query, Statement};

/// An index into the flow's events. Within one function, a later event has a greater id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(pub u32);

#[derive(Clone, Debug)]
pub enum Action {
    Sql(Rc<Sent>),
    /// SQL whose text is not known or could not be read. The operand is the text.
    UnknownSql,
    /// A connection is opened, or taken from a pool.
    Connect,
    /// The driver is asked for the connection's last generated id.
    LastInsertId,
    /// An in-process lock is taken. The operand is the lock.
    Lock {
        is_exclusive: bool,
    },
    /// A lock outside the process and the database, or a call that is configured to serialise.
    ExternalLock,
    /// A semaphore's permit is taken.
    Permit,
    /// Shared memory is read. The operands are the place and, for a map, the key.
    Load,
    /// Shared memory is overwritten. The operands are the place, the value and, for a map, the key.
    Store,
    /// The operand is the path.
    TestFile,
    /// A file is created or truncated. The operand is the path.
    CreateFile,
    Effect(Effect),
    /// Futures run all at once. The operand is the collection.
    FanOut,
    /// A server starts, or a task is spawned.
    Start,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Http,
    Mail,
    Subprocess,
    Sleep,
}

/// What the code asks the driver for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fetch {
    /// The number of rows changed.
    #[default]
    Count,
    /// One row, or an error.
    One,
    Optional,
    All,
    /// Whether there is a row.
    Exists,
    /// Not known: the result stands for the row, the rows or an `Option` of them.
    Any,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub id: EventId,
    pub action: Action,
    pub session: Option<Session>,
    pub fetch: Fetch,
    pub operands: super::Operands,
    /// Its place in this function, then in each callee down to the statement.
    pub trail: Rc<[Span]>,
    /// Events that came from one call share a step; they were paired in the callee.
    pub step: u32,
    /// The innermost branch that it is in.
    pub arm: u32,
    /// The conditions that lead to it.
    pub guard: Facts,
    pub held: Holds,
    /// The innermost loop around it.
    pub each: Option<Rc<Loop>>,
    /// How many awaits, other than for a lock, came before it in this function.
    pub awaits: u32,
    /// Nothing waits for it: it runs in a spawned task, or is the deadline of a `select!`.
    pub is_detached: bool,
    /// It is in a future that its loop does not await.
    pub is_deferred: bool,
}

#[derive(Debug)]
pub struct Loop {
    pub span: Span,
    /// The collection; `None` for `loop` and `while`.
    pub over: Option<Value>,
    /// The first event that can be inside it.
    pub first: EventId,
}

/// An earlier event whose consequence lasts: an open transaction, a lock, a snapshot, a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub event: EventId,
    /// On every path.
    pub is_certain: bool,
    /// The statement failed and the code went on.
    pub is_failure: bool,
}

pub type Holds = Rc<[Hold]>;

impl Event {
    /// Its place in this function.
    pub fn site(&self) -> Span {
        self.trail[0]
    }

    /// The statement at the end of the calls.
    pub fn origin(&self) -> Span {
        self.trail[self.trail.len() - 1]
    }

    pub fn sent(&self) -> Option<&Sent> {
        match &self.action {
            Action::Sql(sent) => Some(sent),
            _ => None,
        }
    }

    pub fn statement(&self) -> Option<&Statement> {
        self.sent().map(|sent| &sent.statement)
    }

    pub fn query(&self) -> Option<&Query> {
        match self.statement()? {
            Statement::Query(query) => Some(query),
            _ => None,
        }
    }

    pub fn operand(&self, index: usize) -> Option<&Value> {
        self.operands.get(index).map(|(_, value)| value)
    }

    pub fn bound(&self, placeholder: Placeholder) -> Option<&Value> {
        self.operands
            .iter()
            .find(|(known, _)| *known == placeholder)
            .map(|(_, value)| value)
    }

    /// What the values bound inside a SQL expression depend on.
    pub fn dependencies_of(&self, expr: &Expr) -> Dependencies {
        Dependencies::gather(|all| {
            for part in expr.walk() {
                if let Expr::Placeholder(placeholder) = part
                    && let Some(value) = self.bound(*placeholder)
                {
                    all.extend(value.dependencies(), Change::Carried);
                }
            }
        })
    }

    /// The ids of what is held, without failures.
    pub fn holding(&self) -> impl Iterator<Item = EventId> {
        self.held
            .iter()
            .filter(|hold| !hold.is_failure)
            .map(|hold| hold.event)
    }
}
