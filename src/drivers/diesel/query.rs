//! The methods that build a Diesel statement.

use super::selection::selecting;
use super::structs::{self, Purpose, Writer};
use crate::drivers::orm::expression::{self, assignment, column_name, predicate, predicates};
use crate::drivers::orm::statement::{
    self, INSERT, RAW, SELECT, TABLE, conflict_target, filtered, joined, ordered, table_of,
};
use crate::drivers::orm::text::{fill, quoted, word};
use crate::drivers::orm::{Site, mark, name_value, spread, variant};
use crate::model::{Builder, Call, Context, Text, Value};

/// `on_constraint(name)`. Has its `name`.
pub const CONSTRAINT: &str = "constraint";

/// A table or a statement as a statement.
pub fn as_statement(site: Site, value: &Value) -> Option<Builder> {
    let builder = site.own(value)?;
    match builder.role {
        TABLE => Some(site.statement(SELECT, value.clone())),
        _ => statement::is_statement(builder).then(|| builder.clone()),
    }
}

/// An update or a delete of a table, of a filtered table, or of an `Identifiable` struct's row.
pub fn write(cx: &dyn Context, site: Site, role: &'static str, target: &Value) -> Builder {
    let rows = as_statement(site, target).or_else(|| structs::own_row(cx, site, target));
    let mut write = site.builder(role);
    write.parts = rows.map_or_else(Vec::new, |rows| rows.parts);
    write
}

pub fn with_values(cx: &dyn Context, site: Site, insert: Builder, values: &Value) -> Builder {
    if let Some(source) = as_statement(site, values) {
        return insert.with("source", source.into());
    }
    if !structs::is_collection(values) {
        return with_columns(cx, insert, values, Purpose::Insert);
    }
    with_columns(cx, insert, &values.element(), Purpose::Insert).with("rows", values.clone())
}

pub fn with_columns(
    cx: &dyn Context,
    mut write: Builder,
    row: &Value,
    purpose: Purpose,
) -> Builder {
    let table = table_of(&write);
    let mut sets = Writer { cx, table, purpose }.columns(row, 0);
    let is_upsert = write.role == INSERT && purpose == Purpose::Change;
    if purpose == Purpose::Change && sets.is_empty() && !row.is_symbolic() {
        // Diesel refuses an empty changeset, so there is some column, but nothing tells which.
        let key = statement::key_of(&write).into_iter().take(1);
        sets.extend(key.map(|column| assignment(column, quoted(&column))));
    }
    let key = if is_upsert { "conflict_set" } else { "set" };
    write.parts.extend(sets.into_iter().map(|set| (key, set)));
    write
}

/// A method on a statement. One that is not known leaves it as it is.
pub fn method(cx: &dyn Context, site: Site, query: Builder, call: &Call) -> Builder {
    let first = call.arg(0);
    match query.role {
        RAW => return raw(query, call),
        INSERT => return insert(cx, site, query, call),
        _ => {}
    }
    let lock = |query: Builder, strength| query.replacing("lock", name_value(strength));
    match call.name {
        "filter" => filtered(query, &first),
        "or_filter" => or_filtered(query, &first),
        "find" => statement::keyed(query, &first),
        "select" | "returning" => selecting(query, &first),
        "count" => selecting(query, &site.function("count_star", &[])),
        "on" => query.with("on", predicate(&first)),
        "inner_join" => join(site, query, "JOIN", &first),
        "left_join" | "left_outer_join" => join(site, query, "LEFT JOIN", &first),
        "order" | "order_by" | "then_order_by" => order(query, call),
        "group_by" => (spread(&first).iter()).fold(query, |query, key| {
            query.with("group", expression::render(key).into())
        }),
        "having" => query.with("having", predicate(&first)),
        "limit" => query.replacing("limit", first),
        "single_value" => query.replacing("limit", super::one()),
        "union" | "union_all" | "intersect" | "except" => query.with("union", first),
        "for_update" => lock(query, "UPDATE"),
        "for_no_key_update" => lock(query, "NO KEY UPDATE"),
        "for_share" => lock(query, "SHARE"),
        "for_key_share" => lock(query, "KEY SHARE"),
        "skip_locked" => query.replacing("wait", name_value("SKIP LOCKED")),
        "no_wait" => query.replacing("wait", name_value("NOWAIT")),
        "set" => with_columns(cx, query, &first, Purpose::Change),
        "set_null" => match column_name(&first) {
            Some(column) => query.with("set", assignment(column, word("NULL"))),
            None => query,
        },
        _ => query,
    }
}

fn raw(query: Builder, call: &Call) -> Builder {
    match call.name {
        "bind" => query.with("bind", call.arg(0)),
        "sql" => {
            let mut sql = query.get("sql").map(Text::of).unwrap_or_default();
            sql.push_value(&call.arg(0));
            query.replacing("sql", sql.into())
        }
        _ => query,
    }
}

fn insert(cx: &dyn Context, site: Site, query: Builder, call: &Call) -> Builder {
    let first = call.arg(0);
    match call.name {
        "values" => with_values(cx, site, query, &first),
        "into_columns" => (spread(&first).iter().filter_map(column_name))
            .fold(query, |query, column| {
                query.with("column", name_value(column))
            }),
        "on_conflict" => on_conflict(query, &first),
        "on_conflict_do_nothing" => query.with("conflict", mark()),
        "filter_target" => query.with("conflict_target_filter", predicate(&first)),
        "set" => with_columns(cx, query, &first, Purpose::Change),
        "filter" => query.with("conflict_filter", predicate(&first)),
        "returning" => selecting(query, &first),
        _ => query,
    }
}

fn on_conflict(query: Builder, target: &Value) -> Builder {
    if variant(target) == Some("DuplicatedKeys") {
        return query.with("conflict", name_value("duplicate"));
    }
    let query = query.with("conflict", mark());
    if target
        .as_builder()
        .is_some_and(|target| target.get("fragment").is_some())
    {
        return query.with("conflict_sql", expression::render(target).into());
    }
    match target
        .as_builder()
        .filter(|target| target.role == CONSTRAINT)
    {
        Some(constraint) => {
            let name = constraint.get("name").and_then(Value::as_str);
            let name = quoted(&name.unwrap_or_else(|| "unknown".into()));
            query.with("conflict_constraint", name.into())
        }
        None => (spread(target).iter()).fold(query, |query, part| {
            query.with("conflict_target", conflict_target(part))
        }),
    }
}

fn or_filtered(mut query: Builder, alternative: &Value) -> Builder {
    let earlier = predicates(&query, "filter", " AND ");
    if earlier.pieces.is_empty() {
        return filtered(query, alternative);
    }
    let either = fill("({} OR {})", &[&earlier, &expression::render(alternative)]);
    query.parts.retain(|(key, _)| *key != "filter");
    query.with("filter", either.into())
}

/// Joins within the joined source are laid out after it.
fn join(site: Site, query: Builder, kind: &str, source: &Value) -> Builder {
    let Some(source) = as_statement(site, source) else {
        return query;
    };
    let table = source.get("table").cloned().unwrap_or_else(Value::unknown);
    let query = joined(query, kind, &table, &predicates(&source, "on", " AND "));
    (source.all("join")).fold(query, |query, inner| query.with("join", inner.clone()))
}

fn order(mut query: Builder, call: &Call) -> Builder {
    if call.name != "then_order_by" {
        query.parts.retain(|(key, _)| *key != "order");
    }
    spread(&call.arg(0)).iter().fold(query, |query, key| {
        let is_descending = key
            .as_builder()
            .and_then(|key| key.get("descending"))
            .is_some();
        ordered(query, key, is_descending)
    })
}
