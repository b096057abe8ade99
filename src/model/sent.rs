//! A statement that was understood, with what is asked of it again and again.

use crate::engine::Engine;
use crate::sql::{Advisory, Statement};

#[derive(Debug)]
pub struct Sent {
    pub statement: Statement,
    /// The engine that its syntax proves.
    pub engine: Option<Engine>,
    pub excludes_mariadb: bool,
    /// Every table that it names, the outermost first.
    pub tables: Vec<crate::source::Name>,
    pub writes: bool,
    /// It has a lock clause, at any depth.
    pub locks_rows: bool,
    pub advisory: Option<Advisory>,
    /// It reads a table, and neither writes nor locks.
    pub is_plain_read: bool,
    /// It takes many rows at once, from a list of values or an array.
    pub is_batch: bool,
    /// It writes a column from an expression over the same column.
    pub computes: bool,
    /// The placeholders in the filters of all its parts.
    pub filter_inputs: Vec<crate::sql::Placeholder>,
}

impl Sent {
    pub fn new(statement: Statement, engine: Option<Engine>, excludes_mariadb: bool) -> Self {
        let query = match &statement {
            Statement::Query(query) => Some(query),
            _ => None,
        };
        let parts = query.map(|query| query.all()).unwrap_or_default();
        let qualifiers = parts
            .iter()
            .flat_map(|part| &part.filter)
            .flat_map(|conjunct| conjunct.walk())
            .filter_map(|expr| match expr {
                crate::sql::Expr::Column { table, .. } => *table,
                _ => None,
            });
        let mut tables = Vec::new();
        for table in parts
            .iter()
            .flat_map(|part| part.table.iter().chain(&part.joined).copied())
            .chain(qualifiers)
        {
            if !tables.contains(&table) {
                tables.push(table);
            }
        }
        let reads = !tables.is_empty();
        let filters = parts
            .iter()
            .flat_map(|part| &part.filter)
            .flat_map(|conjunct| conjunct.walk());
        let filter_inputs = filters.filter_map(|expr| match expr {
            crate::sql::Expr::Placeholder(placeholder) => Some(*placeholder),
            _ => None,
        });
        let mut sent = Self {
            tables,
            is_plain_read: false,
            filter_inputs: filter_inputs.collect(),
            is_batch: query.is_some_and(|query| query.many_rows)
                || parts.iter().any(|part| !part.table_functions.is_empty()),
            computes: query.and_then(|query| query.write()).is_some_and(|write| {
                let on_conflict = write
                    .conflict
                    .iter()
                    .flat_map(|conflict| &conflict.assignments);
                write
                    .assignments
                    .iter()
                    .chain(on_conflict)
                    .any(|one| one.value.columns().any(|name| name == one.column))
            }),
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
