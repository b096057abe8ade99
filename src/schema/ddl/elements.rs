//! Columns and constraints, as `CREATE TABLE` and `ALTER TABLE … ADD` write them.

use super::{Action, Reader};
use crate::schema::{Check, Column, Exclusion, ForeignKey, Key};
use crate::source::{Name, Span};
use crate::sql::{self, Cursor, Expr, HOLE, Kind, ObjectName, Token};

/// What can follow a column's type or default.
const COLUMN_OPTIONS: &[&str] = &[
    "constraint",
    "not",
    "null",
    "primary",
    "unique",
    "default",
    "check",
    "references",
    "collate",
    "generated",
    "as",
    "auto_increment",
    "autoincrement",
    "comment",
    "on",
    "character set",
    "charset",
    "after",
    "first",
    "using",
];

const CONSTRAINTS: &[&str] = &[
    "constraint",
    "primary key",
    "unique",
    "foreign key",
    "check (",
    "exclude (",
    "exclude using",
];

const UNKNOWN_TEXT: &str = "part of its text is not known";

impl Reader<'_> {
    /// What follows the name in `CREATE TABLE`.
    pub(super) fn table_body(&self, whole: Cursor, mut tokens: Cursor) -> Vec<Action> {
        let mut actions = Vec::new();
        let copy = |mut tokens: Cursor, with_keys| {
            let table = tokens.object_name()?;
            Some(Action::Copy { table, with_keys })
        };
        if tokens.eat_any(&["like", "partition of"]) {
            actions.extend(copy(tokens, true));
        } else if let Some(elements) = tokens.group().filter(|inner| !inner.at("select")) {
            for mut element in elements.items() {
                if element.eat("like") {
                    let with_keys = ["including all", "including indexes"]
                        .iter()
                        .any(|option| element.contains(option));
                    actions.extend(copy(element, with_keys));
                } else {
                    self.element(element, &mut actions);
                }
            }
        } else if !tokens.contains("select") && !tokens.at("as") {
            let reason = "its columns could not be found".into();
            actions.push(Action::Unreadable(self.span(whole), reason));
        }
        let mut options = tokens.until(&["as", "select"]);
        tokens.eat("as");
        if !tokens.is_empty() && actions.is_empty() {
            actions.extend(selected_columns(tokens, self.span(whole)));
        }
        if options.eat("inherits") {
            let parents = options.group().into_iter().flat_map(Cursor::items);
            actions.extend(parents.filter_map(|parent| copy(parent, false)));
        }
        if options.contains("create") || options.contains("alter") {
            let reason = "a semicolon is missing".into();
            actions.push(Action::Unreadable(self.span(whole), reason));
        }
        actions.extend(
            options
                .contains("without rowid")
                .then_some(Action::WithoutRowid),
        );
        actions.extend(collation(options).map(Action::DefaultCollation));
        actions
    }

    pub(super) fn element(&self, tokens: Cursor, actions: &mut Vec<Action>) {
        let span = self.span(tokens);
        let outcome = if tokens.at_any(CONSTRAINTS) {
            constraints(tokens, span, actions)
        } else if is_plain_index(tokens) {
            Ok(())
        } else if tokens.peek().is_some_and(Token::is_hole) {
            Err(UNKNOWN_TEXT.into())
        } else {
            self.column(tokens, actions, Action::AddColumn)
        };
        actions.extend(outcome.err().map(|why| Action::Unreadable(span, why)));
    }

    /// Reads a column's definition into the action that `wrap` makes, and then its constraints.
    pub(super) fn column(
        &self,
        mut tokens: Cursor,
        actions: &mut Vec<Action>,
        wrap: impl FnOnce(Column) -> Action,
    ) -> Result<(), String> {
        let span = self.span(tokens);
        let name = tokens.identifier().ok_or("a column has no name")?;
        let data_type = type_name(tokens.until(COLUMN_OPTIONS));
        let mut column = Column {
            name: name.name(),
            as_written: written(name),
            span,
            auto_increment: data_type.contains("serial"),
            not_null: data_type.contains("serial"),
            data_type,
            ..Column::default()
        };
        let mut constraints = Vec::new();
        if column.data_type.contains(HOLE) {
            constraints.push(Action::MayHidePrimaryKey);
        }
        let mut constraint = Name::default();
        while !tokens.is_empty() {
            if tokens.eat("constraint") {
                constraint = tokens.name().unwrap_or_default();
                continue;
            }
            let name = std::mem::take(&mut constraint);
            if !column_option(&mut tokens, &mut column) {
                constraints.extend(column_constraint(&mut tokens, &column, name)?);
            }
        }
        actions.push(wrap(column));
        actions.append(&mut constraints);
        Ok(())
    }
}

/// The columns of `CREATE TABLE … AS`. Such a table has no keys, so none is lost with a query
/// that is not understood.
fn selected_columns(mut tokens: Cursor, span: Span) -> impl Iterator<Item = Action> {
    let query = tokens.until_where(|here| here.at_any(&["with data", "with no data"]));
    let query = sql::query(query, false).unwrap_or_default();
    query.outputs.into_iter().filter_map(move |output| {
        let Expr::Star(table) = output.expr else {
            let name = output.name?;
            let as_written = Expr::Column { table: None, name }.to_string();
            return Some(Action::AddColumn(Column {
                name,
                as_written,
                span,
                ..Column::default()
            }));
        };
        let table = ObjectName {
            name: table.or(query.table)?,
            ..ObjectName::default()
        };
        Some(Action::Copy {
            table,
            with_keys: false,
        })
    })
}

/// A name fit to be written into SQL: SQLite also takes one in single quotes, but not everywhere.
fn written(name: &Token) -> String {
    match name.kind {
        Kind::Text => format!("\"{}\"", name.content().replace('"', "\"\"")),
        _ => name.text.to_owned(),
    }
}

pub fn type_name(tokens: Cursor) -> String {
    let mut name = String::new();
    for token in tokens.rest {
        if token.is_word() && name.ends_with(|c: char| c.is_alphanumeric() || c == ')') {
            name.push(' ');
        }
        name.push_str(token.text);
    }
    name.make_ascii_lowercase();
    name
}

pub fn collation(mut tokens: Cursor) -> Option<Name> {
    tokens.seek("collate")?;
    tokens.eat("=");
    Some(tokens.object_name()?.name)
}

/// An expression on which no key depends, so that one not understood costs nothing else.
pub fn value(tokens: Cursor) -> Expr {
    sql::expression(tokens).unwrap_or(Expr::Other(Vec::new()))
}

/// MySQL's `KEY name (column)`, and not a column such as `key varchar(20)`.
pub fn is_plain_index(mut tokens: Cursor) -> bool {
    if tokens.at("period for") {
        return true;
    }
    if !tokens.eat_any(&["key", "index", "fulltext", "spatial"]) {
        return false;
    }
    tokens.eat_any(&["key", "index"]);
    tokens.eat("if not exists");
    let name = tokens.until(&["("]);
    let has_name = name.rest.len() <= 1 || name.contains("using");
    let starts_with_column = tokens.group().and_then(|inner| inner.peek());
    has_name
        && !name.at_any(COLUMN_OPTIONS)
        && starts_with_column.is_some_and(|it| !matches!(it.kind, Kind::Number | Kind::Text))
}

fn column_option(tokens: &mut Cursor, column: &mut Column) -> bool {
    if tokens.eat("not null") {
        column.not_null = true;
    } else if tokens.eat("as identity") {
        (column.auto_increment, column.not_null) = (true, true);
    } else if tokens.eat_any(&["auto_increment", "autoincrement"]) {
        column.auto_increment = true;
    } else if tokens.eat("as") {
        column.generated = tokens.group().map(value);
    } else if tokens.eat("collate") {
        column.collation = tokens.object_name().map(|collation| collation.name);
    } else if tokens.eat("default") {
        let start = *tokens;
        tokens.skip();
        tokens.until(COLUMN_OPTIONS);
        column.set_default(Some(value(tokens.since(start))));
    } else {
        return tokens.eat_any(&["generated by default", "set default", "set null"]);
    }
    true
}

/// Reads a constraint on one column, or passes over a token of no concern.
fn column_constraint(
    tokens: &mut Cursor,
    column: &Column,
    name: Name,
) -> Result<Option<Action>, String> {
    let span = column.span;
    let is_primary = tokens.at_any(&["primary key", "key"]);
    Ok(Some(
        if tokens.eat_any(&["primary key", "unique key", "unique", "key"]) {
            tokens.eat_any(&["asc", "desc"]);
            Action::AddKey(Key {
                name,
                span,
                parts: vec![Expr::Column {
                    table: None,
                    name: column.name,
                }],
                is_primary,
                nulls_not_distinct: tokens.eat("nulls not distinct"),
                resolves_conflicts: tokens.eat_any(&["on conflict replace", "on conflict ignore"]),
                ..Key::default()
            })
        } else if tokens.eat("check") {
            check(tokens, name, span)?
        } else if tokens.eat("references") {
            references(tokens, name, span, vec![column.name])?
        } else if tokens.skip().peek().is_some_and(Token::is_hole) {
            Action::MayHidePrimaryKey
        } else {
            return Ok(None);
        },
    ))
}

/// SQLite needs no comma between a table's constraints.
fn constraints(mut tokens: Cursor, span: Span, actions: &mut Vec<Action>) -> Result<(), String> {
    while !tokens.is_empty() {
        let mut name = Name::default();
        if tokens.eat("constraint") && !tokens.at_any(CONSTRAINTS) {
            tokens.eat("if not exists");
            name = tokens.name().unwrap_or_default();
        }
        let start = tokens;
        tokens.advance();
        tokens.until(CONSTRAINTS);
        actions.push(constraint(tokens.since(start), name, span)?);
    }
    Ok(())
}

fn constraint(mut tokens: Cursor, name: Name, span: Span) -> Result<Action, String> {
    let is_primary = tokens.at("primary key");
    if tokens.eat_any(&["primary key", "unique key", "unique index", "unique"]) {
        let mut unique = Key {
            name,
            span,
            is_primary,
            ..Key::default()
        };
        if tokens.eat("using index") {
            return Ok(Action::PromoteIndex(
                tokens.name().unwrap_or_default(),
                unique,
            ));
        }
        if tokens.contains("without overlaps") {
            return Ok(exclusion(tokens, name, span));
        }
        tokens.eat("if not exists");
        if !tokens.at_any(&["nulls", "using"]) {
            unique.name = tokens.name().unwrap_or(name);
        }
        key(unique, tokens).map(Action::AddKey)
    } else if tokens.eat("foreign key") {
        let mut columns = tokens.seek("references").ok_or("REFERENCES is missing")?;
        columns.until(&["("]);
        references(&mut tokens, name, span, names(&mut columns))
    } else if tokens.eat("check") {
        check(&mut tokens, name, span)
    } else if tokens.eat("exclude") {
        Ok(exclusion(tokens, name, span))
    } else if tokens.eat("not null") {
        let column = tokens.name().unwrap_or_default();
        Ok(Action::AlterColumn(
            column,
            super::ColumnChange::NotNull(true),
        ))
    } else {
        Err("a constraint's kind is not known".into())
    }
}

/// Reads a key's columns and what follows them.
pub fn key(mut key: Key, mut tokens: Cursor) -> Result<Key, String> {
    if tokens.rest.iter().any(|token| token.text.contains(HOLE)) {
        return Err(UNKNOWN_TEXT.into());
    }
    key.nulls_not_distinct = tokens.contains("nulls not distinct");
    key.resolves_conflicts =
        tokens.contains("on conflict replace") || tokens.contains("on conflict ignore");
    tokens.until(&["("]);
    let parts = tokens.group().into_iter().flat_map(Cursor::items);
    key.parts = parts.map(sql::key_part).collect::<Result<_, _>>()?;
    if key.parts.is_empty() {
        return Err("a key has no columns".into());
    }
    if tokens.seek("where").is_some() {
        key.filter = sql::expression(tokens)?.into_conjuncts();
    } else if tokens.contains("create") || tokens.contains("alter") {
        return Err("a semicolon is missing".into());
    }
    for part in key.parts.iter_mut().chain(&mut key.filter) {
        part.for_each_column(&mut |table, _| *table = None);
    }
    Ok(key)
}

fn names(tokens: &mut Cursor) -> Vec<Name> {
    let items = tokens.group().into_iter().flat_map(Cursor::items);
    items.filter_map(|mut item| item.name()).collect()
}

fn check(tokens: &mut Cursor, name: Name, span: Span) -> Result<Action, String> {
    let expr = value(tokens.group().ok_or("CHECK has no condition")?);
    Ok(Action::AddCheck(Check { name, span, expr }))
}

fn references(
    tokens: &mut Cursor,
    name: Name,
    span: Span,
    columns: Vec<Name>,
) -> Result<Action, String> {
    Ok(Action::AddForeignKey(ForeignKey {
        name,
        span,
        columns,
        parent: tokens.object_name().ok_or("REFERENCES has no table")?.name,
        parent_columns: names(tokens),
        cascades: tokens.contains("on delete cascade") || tokens.contains("on delete set null"),
    }))
}

fn exclusion(mut tokens: Cursor, name: Name, span: Span) -> Action {
    tokens.until(&["("]);
    let mut columns = Vec::new();
    for mut item in tokens.group().into_iter().flat_map(Cursor::items) {
        let part = sql::key_part(item.until(&["with", "without"]));
        let mut found: Vec<_> = part.iter().flat_map(Expr::columns).collect();
        found.reverse();
        columns.append(&mut found);
    }
    Action::AddExclusion(Exclusion {
        name,
        span,
        columns,
    })
}
