//! Tables and their keys, as the migrations leave them. Names are lowercase and unquoted.

use crate::source::{Name, Span};
use crate::sql::Expr;

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub name: Name,
    /// With its quotes and schema, fit to be written into SQL.
    pub as_written: String,
    pub span: Span,
    pub columns: Vec<Column>,
    /// The primary key, unique constraints and unique indexes, in order of declaration.
    pub keys: Vec<Key>,
    pub checks: Vec<Check>,
    pub foreign_keys: Vec<ForeignKey>,
    pub exclusions: Vec<Exclusion>,
    /// False if some DDL on it could not be read, or its `CREATE` was not seen, or it is a view.
    pub keys_known: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: Name,
    /// With its quotes, fit to be written into SQL.
    pub as_written: String,
    pub span: Span,
    /// Lowercase, such as `varchar(20)`.
    pub data_type: String,
    pub not_null: bool,
    pub default: Option<Expr>,
    /// A serial, identity, `AUTO_INCREMENT` or rowid column.
    pub auto_increment: bool,
    /// The expression of a generated column.
    pub generated: Option<Expr>,
    pub collation: Option<Name>,
    /// By its type, its collation or its engine's default.
    pub ignores_case: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Key {
    /// As declared, or as the engine would name it.
    pub name: Name,
    pub span: Span,
    /// Columns or expressions, whose columns have `table: None`.
    pub parts: Vec<Expr>,
    /// The conjuncts of a partial index's `WHERE`.
    pub filter: Vec<Expr>,
    pub is_primary: bool,
    pub nulls_not_distinct: bool,
    /// SQLite's `ON CONFLICT REPLACE` or `IGNORE` on the key: a duplicate raises no error.
    pub resolves_conflicts: bool,
}

#[derive(Clone, Debug)]
pub struct Check {
    /// As declared, or as the engine would name it.
    pub name: Name,
    pub span: Span,
    pub expr: Expr,
}

#[derive(Clone, Debug, Default)]
pub struct ForeignKey {
    /// As declared, or as the engine would name it.
    pub name: Name,
    pub span: Span,
    pub columns: Vec<Name>,
    pub parent: Name,
    /// The parent's primary key if none were listed.
    pub parent_columns: Vec<Name>,
    /// `ON DELETE CASCADE` or `SET NULL`.
    pub cascades: bool,
}

/// An exclusion constraint, or a key `WITHOUT OVERLAPS`.
#[derive(Clone, Debug, Default)]
pub struct Exclusion {
    /// As declared, or as the engine would name it.
    pub name: Name,
    pub span: Span,
    pub columns: Vec<Name>,
}

impl Table {
    pub fn column(&self, name: Name) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn primary_key(&self) -> Option<&Key> {
        self.keys.iter().find(|key| key.is_primary)
    }
}
