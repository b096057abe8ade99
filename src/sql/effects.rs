//! What a query does besides returning rows: what it writes, and which locks it takes.

use super::{Expr, LockStrength, Query, RowLock, Verb};

/// A call of one of the engines' advisory lock functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advisory {
    /// Held until the transaction ends.
    Transaction {
        may_fail: bool,
    },
    /// Held until it is released or the connection closes.
    Session {
        may_fail: bool,
    },
    Release,
}

impl Query {
    /// Every expression of this query's own clauses.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let assigned = self.assignments.iter().chain(
            self.conflict
                .iter()
                .flat_map(|conflict| &conflict.assignments),
        );
        (self.outputs.iter().map(|output| &output.expr))
            .chain(&self.filter)
            .chain(assigned.map(|assignment| &assignment.value))
            .chain(&self.table_functions)
    }

    /// Itself and every query inside it, outermost first.
    pub fn all(&self) -> Vec<&Query> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(&query) = all.get(next) {
            all.extend(query.source.as_deref());
            all.extend(&query.nested);
            query
                .expressions()
                .filter(|expr| !matches!(expr, Expr::Column { .. } | Expr::Placeholder(_)))
                .for_each(|expr| all.extend(expr.subqueries()));
            next += 1;
        }
        all
    }

    /// Whether it is an `UPDATE` that may take a flag off its rows.
    pub fn clears_flag(&self) -> bool {
        self.verb == Verb::Update
            && self
                .assignments
                .iter()
                .any(|one| marks_one_row(&one.column))
    }

    /// The part that writes: itself, or its first writing CTE.
    pub fn write(&self) -> Option<&Query> {
        std::iter::once(self)
            .chain(&self.nested)
            .find(|query| query.verb != Verb::Select)
    }

    /// The part of a read that has a lock clause, and that clause.
    pub fn locking_part(&self) -> Option<(&Query, &RowLock)> {
        self.all()
            .into_iter()
            .find_map(|query| Some((query, query.lock.as_ref()?)))
    }

    pub fn locks_exclusively(&self) -> bool {
        self.locking_part()
            .is_some_and(|(_, lock)| lock.strength >= LockStrength::NoKeyUpdate)
    }

    /// Its first advisory lock call, with the call's arguments.
    pub fn advisory(&self) -> Option<(Advisory, &[Expr])> {
        let parts = std::iter::once(self).chain(&self.nested);
        parts.flat_map(Query::expressions).flat_map(Expr::walk).find_map(|expr| {
            let Expr::Call(name, args) = expr else { return None };
            let may_fail = name.starts_with("pg_try_");
            let kind = match name.trim_start_matches("pg_").trim_start_matches("try_").trim_end_matches("_shared") {
                "advisory_xact_lock" => Advisory::Transaction { may_fail },
                "advisory_lock" => Advisory::Session { may_fail },
                // A negative timeout waits for ever.
                "get_lock" => Advisory::Session {
                    may_fail: !matches!(args.get(1), Some(Expr::Literal(wait)) if wait.starts_with('-')),
                },
                "advisory_unlock" | "advisory_unlock_all" | "release_lock" | "release_all_locks" => Advisory::Release,
                _ => return None,
            };
            Some((kind, &args[..]))
        })
    }
}

impl Expr {
    /// The queries directly inside it.
    pub fn subqueries(&self) -> impl Iterator<Item = &Query> {
        self.walk().filter_map(|expr| match expr {
            Self::Exists(query) | Self::Subquery(query) => Some(&**query),
            _ => None,
        })
    }
}

/// Whether a column is named for a flag that only one row of a set has.
pub fn marks_one_row(column: &str) -> bool {
    matches!(
        column.strip_prefix("is_").unwrap_or(column),
        "default" | "primary" | "current" | "latest" | "active" | "main" | "selected"
    )
}
