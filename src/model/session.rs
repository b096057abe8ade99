//! Database handles, and the session that a statement runs on.

use super::{EventId, Origin, Root, Shape, Value};
use crate::engine::Engine;
use crate::library::Library;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// Each statement takes whichever connection is free.
    Pool,
    Connection,
    /// One connection that tasks can use at the same time.
    SharedConnection,
    Transaction,
    /// A generic executor, or something not modelled.
    Unknown,
}

/// What a type or a constructor says about a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HandleKind {
    pub link: Link,
    pub library: Library,
    pub engine: Option<Engine>,
}

/// A handle that the analysed code opened.
#[derive(Clone, Debug, Hash)]
pub struct Handle {
    pub kind: HandleKind,
    /// The begin, checkout or connect.
    pub opened: EventId,
    pub from: Option<Value>,
}

/// What tells one handle from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    Opened(EventId),
    Named(Origin),
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub handle: Value,
    pub kind: HandleKind,
    /// The connection or pool underneath any transactions.
    pub connection: Identity,
    /// The begin of the outermost transaction, if it was seen.
    pub transaction: Option<EventId>,
    /// Inside a nested transaction or after a savepoint.
    pub has_savepoint: bool,
    /// The connection was taken from a pool.
    pub is_pooled: bool,
}

impl HandleKind {
    pub const UNKNOWN: Self = Self {
        link: Link::Unknown,
        library: Library::Unknown,
        engine: None,
    };
}

impl Session {
    /// `declared` gives the kind of a handle that was not opened here.
    pub fn of(handle: &Value, declared: &impl Fn(&Value) -> Option<HandleKind>) -> Self {
        let is_opened = &mut |value: &Value| match value.shape() {
            Shape::Handle(opened) => Some(opened.clone()),
            _ => None,
        };
        let opened = handle
            .contents()
            .resources
            .then(|| handle.find(is_opened))
            .flatten();
        let Some(opened) = opened else {
            return Self::of_declared(handle, declared);
        };
        let parent = opened.from.as_ref().map(|from| Self::of(from, declared));
        let mut session = Self {
            handle: handle.clone(),
            kind: opened.kind,
            connection: Identity::Opened(opened.opened),
            transaction: (opened.kind.link == Link::Transaction).then_some(opened.opened),
            has_savepoint: false,
            is_pooled: false,
        };
        let Some(parent) = parent else { return session };
        session.kind.engine = session.kind.engine.or(parent.kind.engine);
        if session.kind.library == Library::Unknown {
            session.kind.library = parent.kind.library;
        }
        session.is_pooled = parent.is_pooled;
        if parent.kind.link != Link::Pool {
            session.connection = parent.connection;
        }
        if parent.is_in_transaction() {
            session.has_savepoint = parent.has_savepoint || session.transaction.is_some();
            session.transaction = parent.transaction.or(session.transaction);
            session.kind.link = Link::Transaction;
        }
        session
    }

    fn of_declared(handle: &Value, declared: &impl Fn(&Value) -> Option<HandleKind>) -> Self {
        let found = handle.find(&mut |value| Some((declared(value)?, value.clone())));
        let (kind, inner) = found.unwrap_or_else(|| (HandleKind::UNKNOWN, handle.clone()));
        let origin = inner
            .dependencies()
            .data()
            .next()
            .map(|dependency| dependency.origin);
        Self {
            handle: handle.clone(),
            kind,
            connection: origin.map_or(Identity::Unknown, Identity::Named),
            transaction: None,
            has_savepoint: false,
            is_pooled: kind.link == Link::Pool,
        }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.transaction.is_some() || self.kind.link == Link::Transaction
    }

    /// Whether each statement is known to commit by itself.
    pub fn is_autocommit(&self) -> bool {
        !self.is_in_transaction()
            && (self.kind.link == Link::Pool || matches!(self.connection, Identity::Opened(_)))
    }

    /// Whether a caller supplies it, and may have a transaction open on it.
    pub fn is_inherited(&self) -> bool {
        self.kind.link != Link::Pool
            && matches!(
                self.connection,
                Identity::Named(Origin {
                    root: Root::Parameter(_),
                    ..
                })
            )
    }

    /// Whether both are one connection, for as long as both statements run.
    pub fn is_same_connection(&self, other: &Self) -> bool {
        let is_same = match (self.connection, other.connection) {
            (Identity::Named(mine), Identity::Named(theirs)) => mine.overlaps(&theirs),
            (mine, theirs) => mine == theirs,
        };
        is_same && self.kind.link != Link::Pool && other.kind.link != Link::Pool
    }

    /// Whether both run in one transaction, or in whatever their one caller has open.
    pub fn is_same_transaction(&self, other: &Self) -> bool {
        match (self.transaction, other.transaction) {
            (Some(mine), Some(theirs)) => mine == theirs,
            _ => self.is_same_connection(other) && !self.is_autocommit() && !other.is_autocommit(),
        }
    }
}
