//! Applies an [`Action`] to one table. Knows nothing of other tables.

use super::ddl::{Action, ColumnChange};
use super::naming::{self, Namer};
use super::{Column, Key, Table};
use crate::engine::Engine;
use crate::source::Name;
use crate::sql::Expr;

/// The most columns, or constraints, of one table. No engine allows as many columns.
pub const MAX_TABLE_PARTS: usize = 4_096;

/// A table, with what is needed only until the replay ends.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub table: Table,
    pub schema: Option<Name>,
    /// Which source of DDL created it.
    pub source: usize,
    collation: Option<Name>,
    lacks_rowid: bool,
    may_hide_primary_key: bool,
}

fn mentions(exprs: &[Expr], column: Name) -> bool {
    exprs.iter().flat_map(Expr::columns).any(|it| it == column)
}

fn or_else(name: Name, default: impl FnOnce() -> Name) -> Name {
    if name.is_empty() { default() } else { name }
}

impl Draft {
    /// An action that is already in effect changes nothing, since a base schema is often kept up
    /// to date beside the migrations that lead to it. An error says why keys are now unknown.
    pub fn apply(&mut self, action: Action, engine: Option<Engine>) -> Result<(), String> {
        let table = &mut self.table;
        if table.columns.len().max(table.constraint_names().count()) > MAX_TABLE_PARTS {
            return Err(format!(
                "it has more than {MAX_TABLE_PARTS} columns or constraints"
            ));
        }
        match action {
            Action::AddColumn(column) if table.column(column.name).is_none() => {
                table.columns.push(column);
            }
            Action::ReplaceColumn(old, column) => {
                table.rename_column(old, column.name, &column.as_written);
                match table.column_mut(column.name) {
                    Some(existing) => *existing = column,
                    None => table.columns.push(column),
                }
            }
            Action::AlterColumn(name, change) => {
                if let Some(column) = table.column_mut(name) {
                    column.change(change);
                }
            }
            Action::RenameColumn(old, new) => table.rename_column(old, new.name, &new.as_written),
            Action::DropColumn(name) => table.drop_column(name, engine),
            // An engine would refuse this, so some DDL was not seen, or was replayed out of order.
            Action::AddKey(key)
                if key.is_primary
                    && table
                        .primary_key()
                        .is_some_and(|old| old.parts != key.parts) =>
            {
                return Err("it adds a second primary key".to_owned());
            }
            Action::AddKey(key) => table.add_key(key, false, engine),
            Action::AddUniqueIndex(key) => table.add_key(key, true, engine),
            Action::PromoteIndex(index, constraint) => {
                let key = table.keys.iter_mut().find(|key| key.name == index);
                let key = key.ok_or_else(|| format!("the index `{index}` was not seen"))?;
                key.name = or_else(constraint.name, || index);
                key.is_primary = constraint.is_primary;
            }
            Action::AddCheck(mut check) => {
                check.name = or_else(check.name, || Namer { engine, table }.check(&check.expr));
                table.checks.retain(|old| old.name != check.name);
                table.checks.push(check);
            }
            Action::AddForeignKey(mut key) => {
                key.name = or_else(key.name, || {
                    Namer { engine, table }.foreign_key(&key.columns)
                });
                table.foreign_keys.retain(|old| old.name != key.name);
                table.foreign_keys.push(key);
            }
            Action::AddExclusion(mut it) => {
                it.name = or_else(it.name, || Namer { engine, table }.exclusion(&it.columns));
                table.exclusions.push(it);
            }
            Action::RenameConstraint(old, new) => table.rename_constraint(old, new, engine),
            Action::DropConstraint { name, must_exist } => {
                let is_key_name = name.ends_with("_key") || name.ends_with("_pkey");
                if !table.drop_constraint(name, engine) && must_exist && is_key_name {
                    return Err(format!("it drops `{name}`, which was not seen"));
                }
            }
            Action::DropForeignKey(name) => table.foreign_keys.retain(|key| key.name != name),
            Action::DropPrimaryKey => table.keys.retain(|key| !key.is_primary),
            Action::DefaultCollation(collation) => self.collation = Some(collation),
            Action::WithoutRowid => self.lacks_rowid = true,
            Action::MayHidePrimaryKey => self.may_hide_primary_key = true,
            Action::ForgetKeys => table.keys_known = false,
            Action::Unreadable(_, reason) => return Err(reason),
            Action::AddColumn(_) | Action::Rename(_) | Action::Copy { .. } => {}
        }
        Ok(())
    }

    /// Fills in what follows from the engine and from the table as a whole.
    pub fn finish(self, engine: Option<Engine>) -> Table {
        let mut table = self.table;
        let primary = table.primary_key().map(|key| key.parts.clone());
        table.keys_known &= primary.is_some() || !self.may_hide_primary_key;
        let primary = primary.unwrap_or_default();
        for column in &mut table.columns {
            let is_primary = mentions(&primary, column.name);
            column.not_null |= is_primary;
            column.auto_increment |= engine == Some(Engine::Sqlite)
                && (is_primary && primary.len() == 1)
                && (column.data_type == "integer" && !self.lacks_rowid);
            column.ignores_case = ignores_case(column, self.collation, engine);
        }
        table
    }
}

fn ignores_case(column: &Column, table_collation: Option<Name>, engine: Option<Engine>) -> bool {
    let has = |word| column.data_type.contains(word);
    let is_text = has("char") || has("text") || has("enum");
    match column.collation.or(table_collation.filter(|_| is_text)) {
        Some(name) => name == "nocase" || name.ends_with("_ci") || name.contains("insensitive"),
        None if engine.is_some_and(Engine::is_innodb) => is_text && !has("binary"),
        None => has("citext"),
    }
}

impl Column {
    pub(super) fn set_default(&mut self, default: Option<Expr>) {
        self.auto_increment |= matches!(&default, Some(Expr::Call(name, _)) if name == "nextval");
        self.default = default.filter(|value| *value != Expr::Null);
    }

    fn change(&mut self, change: ColumnChange) {
        match change {
            ColumnChange::NotNull(not_null) => self.not_null = not_null,
            ColumnChange::Default(default) => self.set_default(default),
            ColumnChange::Type(data_type, collation) => {
                (self.data_type, self.collation) = (data_type, collation);
            }
            ColumnChange::Identity(is_identity) => self.auto_increment = is_identity,
            ColumnChange::DropExpression => self.generated = None,
        }
    }
}

impl Table {
    fn column_mut(&mut self, name: Name) -> Option<&mut Column> {
        self.columns.iter_mut().find(|column| column.name == name)
    }

    pub(super) fn constraint_names(&self) -> impl Iterator<Item = Name> {
        (self.keys.iter().map(|it| it.name))
            .chain(self.checks.iter().map(|it| it.name))
            .chain(self.foreign_keys.iter().map(|it| it.name))
            .chain(self.exclusions.iter().map(|it| it.name))
    }

    fn add_key(&mut self, mut key: Key, is_index: bool, engine: Option<Engine>) {
        // SQLite makes no use of a constraint's name, so two may share one.
        let name_is_unique = is_index || engine != Some(Engine::Sqlite);
        let is_repeat = self.keys.iter().any(|old| {
            (old.name == key.name && name_is_unique) || (old.is_primary && key.is_primary)
        });
        if key.is_primary && engine.is_some_and(Engine::is_innodb) {
            key.name = Name::default();
        }
        if !is_repeat {
            let table = &*self;
            key.name = or_else(key.name, || Namer { engine, table }.key(&key, is_index));
            self.keys.push(key);
        }
    }

    pub(super) fn rename_constraint(&mut self, old: Name, new: Name, engine: Option<Engine>) {
        let names = (self.keys.iter_mut().map(|it| &mut it.name))
            .chain(self.checks.iter_mut().map(|it| &mut it.name))
            .chain(self.foreign_keys.iter_mut().map(|it| &mut it.name))
            .chain(self.exclusions.iter_mut().map(|it| &mut it.name));
        for name in names.filter(|name| naming::same(engine, **name, old)) {
            *name = new;
        }
    }

    /// False if there is none of that name.
    pub(super) fn drop_constraint(&mut self, name: Name, engine: Option<Engine>) -> bool {
        let before = self.constraint_names().count();
        let stays = |other| !naming::same(engine, other, name);
        // With no engine known, keys were not named after their first column, as MySQL would.
        let mysql_name = Name::from(&format!("{}_{name}_key", self.name));
        self.keys
            .retain(|it| stays(it.name) && (engine.is_some() || it.name != mysql_name));
        self.checks.retain(|it| stays(it.name));
        self.foreign_keys.retain(|it| stays(it.name));
        self.exclusions.retain(|it| stays(it.name));
        self.constraint_names().count() < before
    }

    fn rename_column(&mut self, old: Name, new: Name, as_written: &str) {
        if self.column(new).is_some() {
            return;
        }
        if let Some(column) = self.column_mut(old) {
            (column.name, column.as_written) = (new, as_written.to_owned());
        }
        let rename = |name: &mut Name| *name = if *name == old { new } else { *name };
        (self.keys.iter_mut())
            .flat_map(|key| key.parts.iter_mut().chain(&mut key.filter))
            .chain(self.checks.iter_mut().map(|check| &mut check.expr))
            .chain(self.columns.iter_mut().flat_map(|it| &mut it.generated))
            .for_each(|expr| expr.for_each_column(&mut |_, name| rename(name)));
        (self.foreign_keys.iter_mut().flat_map(|it| &mut it.columns))
            .chain(self.exclusions.iter_mut().flat_map(|it| &mut it.columns))
            .for_each(rename);
    }

    fn drop_column(&mut self, name: Name, engine: Option<Engine>) {
        self.columns.retain(|column| column.name != name);
        // MySQL takes the column out of a key, where the others drop the whole key.
        if engine.is_some_and(Engine::is_innodb) {
            for key in &mut self.keys {
                key.parts.retain(|part| part.columns().all(|it| it != name));
            }
        }
        self.keys.retain(|key| {
            !key.parts.is_empty() && !mentions(&key.parts, name) && !mentions(&key.filter, name)
        });
        self.checks
            .retain(|check| check.expr.columns().all(|it| it != name));
        self.foreign_keys.retain(|it| !it.columns.contains(&name));
        self.exclusions.retain(|it| !it.columns.contains(&name));
    }
}
