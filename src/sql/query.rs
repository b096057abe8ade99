//! What a statement means, whatever dialect or library it was written in.
//!
//! Names are lowercase, unquoted and without a schema. Aliases of tables are resolved.

use crate::engine::{Engine, Isolation};
use crate::source::Name;

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    /// Changes the schema, or defines a routine. `schema::Catalog` replays it from its text.
    Definition,
    Begin(TransactionMode),
    /// `SET [SESSION] TRANSACTION …`.
    SetTransaction(TransactionMode),
    Commit,
    Rollback,
    Savepoint,
    RollbackToSavepoint,
    /// `LOCK TABLE`; `exclusive` if the mode conflicts with itself.
    LockTables {
        tables: Vec<Name>,
        exclusive: bool,
    },
    /// `SET [LOCAL] lock_timeout`, `statement_timeout` or `innodb_lock_wait_timeout`.
    SetLockTimeout,
    /// `CALL name(args)`.
    Call {
        name: Name,
        args: Vec<Expr>,
    },
    /// Understood, and of no concern: `PRAGMA`, `SET`, `VACUUM`, `NOTIFY`, `COPY`, `TRUNCATE`, ….
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TransactionMode {
    pub isolation: Option<Isolation>,
    /// SQLite's `IMMEDIATE` or `EXCLUSIVE`.
    pub immediate: bool,
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Verb {
    #[default]
    Select,
    Insert,
    Update,
    Delete,
    /// With an insert arm: `filter` is its `ON`, `assignments` its inserted values, and the
    /// source's columns are replaced by their expressions. Without one it is an `Update`.
    Merge,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub verb: Verb,
    /// The table written, or the first table in `FROM` if that is not a subquery, CTE or function.
    pub table: Option<Name>,
    /// `table` as it was written, with its quotes and schema.
    pub table_as_written: String,
    /// The other real tables in `FROM`, `JOIN` and `USING`.
    pub joined: Vec<Name>,
    /// The conjuncts of `WHERE` and of each `ON`. For `INSERT … SELECT`, empty: see `source`.
    pub filter: Vec<Expr>,
    /// The select list, or `RETURNING`.
    pub outputs: Vec<Output>,
    /// `SET`, or an insert's first row (or select list) by column. An insert without a column
    /// list names its columns `0`, `1`, …. Where unknown text stands for columns, the column is
    /// named after the hole.
    pub assignments: Vec<Assignment>,
    /// The `SELECT` of `INSERT … SELECT`.
    pub source: Option<Box<Query>>,
    /// An insert of more than one row of `VALUES`.
    pub many_rows: bool,
    pub conflict: Option<Conflict>,
    pub lock: Option<RowLock>,
    pub order_by: Vec<Ordering>,
    pub limit: Option<Expr>,
    pub grouped: bool,
    /// The conjuncts of `HAVING`.
    pub having: Vec<Expr>,
    /// CTEs (those that write too), subqueries in `FROM`, and the later arms of a `UNION`.
    pub nested: Vec<Query>,
    /// The name by which the outer query knows this CTE or subquery.
    pub alias: Option<Name>,
    /// The CTEs, subqueries and table functions in `FROM`, by name or alias.
    pub derived: Vec<Name>,
    /// The arguments of table functions in `FROM`, such as `unnest($1)`, each as a call.
    pub table_functions: Vec<Expr>,
    /// Unknown text stood where a clause can be, so a predicate, lock or conflict clause may be hidden.
    pub has_hidden_clause: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// The alias, without sqlx's `!`, `?` and `: Type`; else the column's or function's name.
    pub name: Option<Name>,
    pub expr: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub column: Name,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ordering {
    pub expr: Expr,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub form: ConflictForm,
    /// `ON CONFLICT (…)`; empty if any key counts.
    pub target: Vec<Expr>,
    /// `ON CONFLICT ON CONSTRAINT name`.
    pub constraint: Option<Name>,
    /// The conjuncts of the target's `WHERE`.
    pub target_filter: Vec<Expr>,
    /// Empty for `DO NOTHING`, `IGNORE` and `REPLACE`.
    pub assignments: Vec<Assignment>,
    /// The conjuncts of `DO UPDATE … WHERE`.
    pub filter: Vec<Expr>,
    /// It uses MySQL's `VALUES(column)`.
    pub uses_values_function: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictForm {
    OnConflict,
    OnDuplicateKey,
    /// `INSERT IGNORE`.
    Ignore,
    /// SQLite's `INSERT OR IGNORE`.
    OrIgnore,
    /// `REPLACE` and `INSERT OR REPLACE`.
    Replace,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RowLock {
    pub strength: LockStrength,
    pub wait: LockWait,
    /// The tables after `OF`; empty if all.
    pub of: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockStrength {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockWait {
    Block,
    NoWait,
    SkipLocked,
}

/// Parentheses and casts are left out, and `BETWEEN` is two comparisons.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// `table` is a real table, or the name of a CTE or derived table. It is filled in when the
    /// column is qualified, or when only one relation is in scope.
    Column {
        table: Option<Name>,
        name: Name,
    },
    /// `*` or `table.*`.
    Star(Option<Name>),
    /// The proposed row's column: `EXCLUDED.c`, `VALUES(c)`, or through a row alias.
    Proposed(Name),
    Placeholder(Placeholder),
    /// As SQL text: `'paid'`, `1`, `-1`, `true`, `false`.
    Literal(Name),
    Null,
    Default,
    Binary(Operator, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    /// `IS NOT NULL` is `Not(IsNull)`.
    IsNull(Box<Expr>),
    /// `IN (…)` and `= ANY(…)`; the list may be one `Subquery`.
    In(Box<Expr>, Vec<Expr>),
    /// A function by its lowercase name; `count(*)` has one `Star`. Also `current_timestamp` and
    /// its kin, `row` for a tuple, `collate` (expression, name as a literal), `interval`, `array`,
    /// and `over` around a window function.
    Call(Name, Vec<Expr>),
    /// The tests, then the results.
    Case(Vec<Expr>, Vec<Expr>),
    Exists(Box<Query>),
    Subquery(Box<Query>),
    /// Anything else, with its operands.
    Other(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placeholder {
    /// From 0: `$1`, `?1`, or the first `?` of the statement.
    Position(u32),
    /// `:name`, `@name` or `$name`, in its own case.
    Named(Name),
    /// `__hole7`: text or a value that the caller spliced in. `'__hole7'` is one too; inside a longer
    /// string it is an operand of `Other`.
    Hole(u32),
}

impl Placeholder {
    /// Begins the name of a value that a builder bound, which no user wrote.
    pub const GENERATED: &str = "__b";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    /// `IS NOT DISTINCT FROM`, `<=>`, SQLite's `IS`.
    NullSafeEqual,
    /// Also `IS DISTINCT FROM` and SQLite's `IS NOT`.
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Add,
    Subtract,
    /// Any other operator, by its text in lowercase: `*`, `||`, `&&`, `like`, `->>`.
    Other(&'static str),
}

/// One statement of a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    pub range: std::ops::Range<usize>,
    /// The error is a short reason for the user.
    pub statement: Result<Statement, String>,
    /// The engine that its syntax proves, if any.
    pub engine: Option<Engine>,
    /// Its syntax proves MySQL and excludes MariaDB.
    pub excludes_mariadb: bool,
}

impl Expr {
    /// Its direct operands. Subqueries are not entered.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let (boxed, lists): ([Option<&Expr>; 2], [&[Expr]; 2]) = match self {
            Self::Binary(_, left, right) => ([Some(left), Some(right)], [&[], &[]]),
            Self::Not(inner) | Self::IsNull(inner) => ([Some(inner), None], [&[], &[]]),
            Self::In(needle, list) => ([Some(needle), None], [list, &[]]),
            Self::Call(_, list) | Self::Other(list) => ([None, None], [list, &[]]),
            Self::Case(tests, results) => ([None, None], [tests, results]),
            _ => ([None, None], [&[], &[]]),
        };
        boxed
            .into_iter()
            .flatten()
            .chain(lists.into_iter().flatten())
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let operands: Vec<&mut Expr> = match self {
            Self::Binary(_, left, right) => vec![left, right],
            Self::Not(inner) | Self::IsNull(inner) => vec![inner],
            Self::In(needle, list) => [&mut **needle].into_iter().chain(list).collect(),
            Self::Call(_, list) | Self::Other(list) => list.iter_mut().collect(),
            Self::Case(tests, results) => tests.iter_mut().chain(results).collect(),
            _ => Vec::new(),
        };
        operands.into_iter()
    }

    /// Lets `change` alter the table and name of each column. Subqueries are not entered.
    pub fn for_each_column(&mut self, change: &mut impl FnMut(&mut Option<Name>, &mut Name)) {
        match self {
            Self::Column { table, name } => change(table, name),
            _ => self
                .operands_mut()
                .for_each(|operand| operand.for_each_column(change)),
        }
    }

    /// As it stands in an index, without table names.
    pub fn unqualified(&self) -> Self {
        let mut plain = self.clone();
        plain.for_each_column(&mut |table, _| *table = None);
        plain
    }

    /// Its parts between `AND`s, in order.
    pub fn into_conjuncts(self) -> Vec<Expr> {
        let (mut pending, mut conjuncts) = (vec![self], Vec::new());
        while let Some(expr) = pending.pop() {
            match expr {
                Self::Binary(Operator::And, left, right) => pending.extend([*right, *left]),
                other => conjuncts.push(other),
            }
        }
        conjuncts
    }

    /// Itself and everything inside it. Subqueries are not entered.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = smallvec::SmallVec::<&Expr, 4>::new();
        let mut next = Some(self);
        std::iter::from_fn(move || {
            let expr = next.take().or_else(|| pending.pop())?;
            match expr {
                Self::Column { .. } | Self::Placeholder(_) | Self::Literal(_) => {}
                Self::Binary(_, left, right) => {
                    pending.push(left);
                    next = Some(right);
                }
                _ => expr.operands().for_each(|operand| pending.push(operand)),
            }
            Some(expr)
        })
    }

    /// The names of the columns that it mentions.
    pub fn columns(&self) -> impl Iterator<Item = Name> {
        self.walk().filter_map(|expr| match expr {
            Self::Column { name, .. } => Some(*name),
            _ => None,
        })
    }
}
