//! A statement that was understood, with what is asked of it again and again.

use crate::engine::Engine;
use crate::sql::{Advisory, Statement};

#[derive(Debug)]
pub struct Sent {
    pub statement: Statement,
    /// The engine that its syntax proves.
    pub engine: Option<Engine>,
    pub excludes_mariadb: bool,
    pub writes: bool,
    /// It has a lock clause, at any depth.
    pub locks_rows: bool,
    pub advisory: Option<Advisory>,
    /// It reads a table, and neither writes nor locks.
    pub is_plain_read: bool,
}

impl Sent {
    pub fn new(statement: Statement, engine: Option<Engine>, excludes_mariadb: bool) -> Self {
        let query = match &statement {
            Statement::Query(query) => Some(query),
            _ => None,
        };
        let reads = query.is_some_and(|query| query.all().iter().any(|part| part.table.is_some()));
        let mut sent = Self {
            is_plain_read: false,
            writes: query.is_some_and(|query| query.write().is_some()),
            locks_rows: query.is_some_and(|query| query.locking_part().is_some()),
            advisory: query.and_then(|query| Some(query.advisory()?.0)),
            statement,
            engine,
            excludes_mariadb,
        };
        sent.is_plain_read = reads && !sent.writes && !sent.is_explicit_lock();
        sent
    }

    /// Whether the author asked for a lock.
    pub fn is_explicit_lock(&self) -> bool {
        (self.locks_rows && !self.writes)
            || self
                .advisory
                .is_some_and(|advisory| advisory != Advisory::Release)
            || matches!(self.statement, Statement::LockTables { .. })
    }

    pub fn ends_transaction(&self) -> bool {
        matches!(self.statement, Statement::Commit | Statement::Rollback)
    }
}
