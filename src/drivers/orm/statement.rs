//! Statements under construction, and their SQL.
//!
//! A statement's parts are its `table`, and any of `cte`, `join`, `filter`, `output`, `set`, `group`,
//! `having`, `union`, `order`, `limit`, `lock` and `wait`. An insert may have the `rows` of a
//! batch, a `source` query with its `column`s, a `mode`, and the `conflict…` parts.

use super::expression::{self, assignment, predicate, predicates, read_assignment, texts};
use super::text::{
    bound, fill, listed, push_clause, qualified, quoted, separated, with_backticks, word,
};
use super::{Site, name_in, name_value, names, part};
use crate::engine::Engine;
use crate::model::{Builder, Text, Value};
use crate::source::Name;

/// Has its `name`, any `alias`, and each column of its primary `key`.
pub const TABLE: &str = "table";
pub const SELECT: &str = "select";
pub const INSERT: &str = "insert";
pub const UPDATE: &str = "update";
pub const DELETE: &str = "delete";
/// Has `sql` as the user wrote it, and each `bind`.
pub const RAW: &str = "raw";

impl Site {
    pub fn table(self, name: &str, key: impl IntoIterator<Item = Name>) -> Builder {
        let table = self.builder(TABLE).with("name", name_value(name));
        (key.into_iter()).fold(table, |table, column| table.with("key", name_value(column)))
    }

    pub fn statement(self, role: &'static str, table: Value) -> Builder {
        self.builder(role).with("table", table)
    }

    pub fn raw(self, sql: Value, values: impl IntoIterator<Item = Value>) -> Builder {
        let raw = self.builder(RAW).with("sql", sql);
        (values.into_iter()).fold(raw, |raw, value| raw.with("bind", value))
    }
}

pub fn is_statement(builder: &Builder) -> bool {
    matches!(builder.role, SELECT | INSERT | UPDATE | DELETE | RAW)
}

pub fn table_of(statement: &Builder) -> Option<&Builder> {
    let table = statement.get("table")?.as_builder();
    table.filter(|table| table.role == TABLE)
}

/// The name by which a table's columns are qualified.
pub fn qualifier(table: &Builder) -> Option<Name> {
    name_in(table, "alias").or_else(|| name_in(table, "name"))
}

pub fn key_of(statement: &Builder) -> Vec<Name> {
    table_of(statement).map_or_else(Vec::new, |table| names(table, "key").collect())
}

pub fn filtered(statement: Builder, condition: &Value) -> Builder {
    if expression::is_absent(condition) {
        return statement;
    }
    statement.with("filter", predicate(condition))
}

/// Narrowed to the rows where a column of its own table has this value.
pub fn matching(statement: Builder, column: Name, value: &Value) -> Builder {
    let table = table_of(&statement).and_then(qualifier).unwrap_or_default();
    let sides = [&qualified(&table, &column), &expression::render(value)];
    statement.with("filter", fill("{} = {}", &sides).into())
}

/// Narrowed to one primary key, which is a tuple if it has several columns.
pub fn keyed(statement: Builder, key: &Value) -> Builder {
    match &key_of(&statement)[..] {
        [] => filtered(statement, &Value::unknown()),
        [column] => matching(statement, *column, key),
        columns => (columns.iter().enumerate()).fold(statement, |statement, (index, column)| {
            let value = key.field(crate::model::position_name(index));
            matching(statement, *column, &value)
        }),
    }
}

pub fn joined(statement: Builder, kind: &str, table: &Value, on: &Text) -> Builder {
    let Some(table) = source(table) else {
        return statement;
    };
    let mut join = fill("{} {}", &[&word(kind), &table]);
    push_clause(&mut join, " ON {}", on);
    statement.with("join", join.into())
}

pub fn ordered(statement: Builder, key: &Value, is_descending: bool) -> Builder {
    let template = if is_descending { "{} DESC" } else { "{}" };
    statement.with("order", fill(template, &[&expression::render(key)]).into())
}

/// A `set` part for a column that keeps its value unless `value` holds one.
pub fn assignment_if_present(column: Name, value: &Value) -> Value {
    assignment(column, unless_absent(column, &bound(value)))
}

fn unless_absent(column: Name, value: &Text) -> Text {
    fill("coalesce({}, {})", &[value, &quoted(&column)])
}

/// `None` if what it reads or writes is not known.
pub fn render(statement: &Builder, engine: Option<Engine>) -> Option<Text> {
    let is_mysql = engine.is_some_and(Engine::is_innodb)
        || name_in(statement, "conflict").is_some_and(|form| form == "duplicate");
    let mut text = match statement.role {
        TABLE => fill("SELECT * FROM {}", &[&named(statement)?]),
        SELECT => select(statement)?,
        INSERT => insert(statement, engine, is_mysql)?,
        UPDATE => {
            let changes = assignments(statement, "set");
            if changes.pieces.is_empty() {
                return None;
            }
            fill("UPDATE {} SET {}", &[&target(statement)?, &changes])
        }
        DELETE => fill("DELETE FROM {}", &[&target(statement)?]),
        _ => return None,
    };
    if matches!(statement.role, UPDATE | DELETE) {
        push_clause(&mut text, " WHERE {}", &conjunction(statement, "filter"));
    }
    // An ORM gets MySQL's generated id without `RETURNING`, which would prove MariaDB.
    if statement.role != SELECT && !(is_mysql && statement.get("conflict").is_some()) {
        push_clause(&mut text, " RETURNING {}", &list(statement, "output"));
    }
    if statement.get("cte").is_some() {
        text = fill("WITH {} {}", &[&list(statement, "cte"), &text]);
    }
    Some(if is_mysql { with_backticks(text) } else { text })
}

fn list(statement: &Builder, key: &str) -> Text {
    listed(texts(statement, key))
}

fn conjunction(statement: &Builder, key: &str) -> Text {
    predicates(statement, key, " AND ")
}

fn named(table: &Builder) -> Option<Text> {
    let name = quoted(&name_in(table, "name")?);
    Some(match name_in(table, "alias") {
        Some(alias) => fill("{} AS {}", &[&name, &quoted(&alias)]),
        None => name,
    })
}

fn target(statement: &Builder) -> Option<Text> {
    named(table_of(statement)?)
}

/// A table or a subquery in `FROM`.
fn source(value: &Value) -> Option<Text> {
    let builder = value.as_builder()?;
    if builder.role == TABLE {
        return named(builder);
    }
    let alias = name_in(builder, "alias").unwrap_or_else(|| "subquery".into());
    Some(fill("({}) AS {}", &[&select(builder)?, &quoted(&alias)]))
}

fn select(statement: &Builder) -> Option<Text> {
    let outputs = list(statement, "output");
    let mut text = if outputs.pieces.is_empty() {
        word("SELECT *")
    } else {
        fill("SELECT {}", &[&outputs])
    };
    if let Some(table) = statement.get("table") {
        push_clause(&mut text, " FROM {}", &source(table)?);
        push_clause(&mut text, " {}", &separated(texts(statement, "join"), " "));
    }
    push_clause(&mut text, " WHERE {}", &conjunction(statement, "filter"));
    push_clause(&mut text, " GROUP BY {}", &list(statement, "group"));
    push_clause(&mut text, " HAVING {}", &conjunction(statement, "having"));
    for arm in statement.all("union").filter_map(Value::as_builder) {
        push_clause(&mut text, " UNION ({})", &render(arm, None)?);
    }
    let certain = statement
        .all("order")
        .filter(|key| !Builder::is_optional(key));
    push_clause(&mut text, " ORDER BY {}", &listed(certain.map(Text::of)));
    if let Some(limit) = statement.get("limit") {
        push_clause(&mut text, " LIMIT {}", &bound(part(limit)));
    }
    if let Some(strength) = name_in(statement, "lock") {
        text.push_str(" FOR ").push_str(&strength);
        push_clause(&mut text, " OF {}", &list(statement, "lock_of"));
        if let Some(wait) = name_in(statement, "wait") {
            text.push_str(" ").push_str(&wait);
        }
    }
    Some(text)
}

/// Each column once, with its last value, and whether only some paths write it.
fn changes(statement: &Builder, key: &str) -> Vec<(Name, Text, bool)> {
    let mut all: Vec<(Name, Text, bool)> = Vec::new();
    for set in statement.all(key) {
        let Some((column, value)) = read_assignment(set) else {
            continue;
        };
        let is_optional = Builder::is_optional(set);
        match all.iter_mut().find(|known| known.0 == column) {
            Some(known) if is_optional => known.1 = fill("either({}, {})", &[&known.1, &value]),
            Some(known) => *known = (column, value, false),
            None => all.push((column, value, is_optional)),
        }
    }
    all
}

fn assignments(statement: &Builder, key: &str) -> Text {
    let each = changes(statement, key).into_iter();
    listed(each.map(|(column, mut value, is_optional)| {
        if is_optional {
            value = unless_absent(column, &value);
        }
        fill("{} = {}", &[&quoted(&column), &value])
    }))
}

fn insert(statement: &Builder, engine: Option<Engine>, is_mysql: bool) -> Option<Text> {
    let mode = name_in(statement, "mode").map(|mode| mode.as_str());
    let verb = match mode {
        Some("replace") => "REPLACE INTO {}",
        Some("ignore") if is_mysql => "INSERT IGNORE INTO {}",
        Some("ignore") if engine.is_some() => "INSERT OR IGNORE INTO {}",
        _ => "INSERT INTO {}",
    };
    let mut text = fill(verb, &[&target(statement)?]);
    let row = changes(statement, "set");
    if let Some(query) = statement.get("source") {
        let columns = names(statement, "column").map(|column| quoted(&column));
        push_clause(&mut text, " ({})", &listed(columns));
        push_clause(&mut text, " ({})", &render(query.as_builder()?, None)?);
    } else if row.is_empty() {
        text.push_str(" DEFAULT VALUES");
    } else {
        let columns = listed(row.iter().map(|(column, ..)| quoted(column)));
        let values = listed(row.into_iter().map(|(_, value, _)| value));
        text.push_text(&fill(" ({}) VALUES ({})", &[&columns, &values]));
        if statement.get("rows").is_some() {
            push_clause(&mut text, ", ({})", &values);
        }
    }
    // Either spelling of `IGNORE` would claim an engine.
    if statement.get("conflict").is_some() || (mode == Some("ignore") && engine.is_none()) {
        text.push_text(&conflict(statement, is_mysql));
    }
    Some(text)
}

fn conflict(statement: &Builder, is_mysql: bool) -> Text {
    let changes = assignments(statement, "conflict_set");
    if is_mysql && !changes.pieces.is_empty() {
        return fill(" ON DUPLICATE KEY UPDATE {}", &[&changes]);
    }
    let mut text = word(" ON CONFLICT");
    if !is_mysql {
        let constraint = list(statement, "conflict_constraint");
        push_clause(&mut text, " ON CONSTRAINT {}", &constraint);
        push_clause(&mut text, " {}", &list(statement, "conflict_sql"));
        push_clause(&mut text, " ({})", &list(statement, "conflict_target"));
        let partial = conjunction(statement, "conflict_target_filter");
        push_clause(&mut text, " WHERE {}", &partial);
    }
    if changes.pieces.is_empty() {
        text.push_str(" DO NOTHING");
    } else {
        push_clause(&mut text, " DO UPDATE SET {}", &changes);
        let filter = conjunction(statement, "conflict_filter");
        push_clause(&mut text, " WHERE {}", &filter);
    }
    text
}

/// A column or an expression of a conflict target.
pub fn conflict_target(value: &Value) -> Value {
    let name = expression::column_name(value);
    Value::from(name.map_or_else(|| expression::render(value), |name| quoted(&name)))
}

/// The proposed row's value of a column.
pub fn excluded(column: Name) -> Text {
    fill("excluded.{}", &[&quoted(&column)])
}
