//! The calls that build a statement: on an entity, and with sea-query.

use super::entity::{Entity, RELATION, Relation};
use super::expression::{self, CONFLICT, column, identifier, identifier_sql};
use super::{active_model, with};
use crate::drivers::orm::expression::{predicate, render, texts};
use crate::drivers::orm::statement::{
    self, DELETE, INSERT, SELECT, UPDATE, filtered, joined, matching, ordered, table_of,
};
use crate::drivers::orm::text::{fill, listed, quoted};
use crate::drivers::orm::{Site, mark, name_value, names, spread, variant};
use crate::model::{Builder, Call, Context, Text, Value};

/// `Query::select()` and its kin.
pub fn begin(site: Site, call: &Call) -> Option<Builder> {
    let role = match (call.qualifier(), call.name) {
        ("Query", "select") | ("SelectStatement", "new") => SELECT,
        ("Query", "insert") | ("InsertStatement", "new") => INSERT,
        ("Query", "update") | ("UpdateStatement", "new") => UPDATE,
        ("Query", "delete") | ("DeleteStatement", "new") => DELETE,
        _ => return None,
    };
    Some(site.builder(role).with("sea_query", mark()))
}

pub fn entity_of(statement: &Builder) -> Option<Entity> {
    Entity::of_table(table_of(statement)?)
}

/// A function of an entity: `Entity::find()`.
pub fn on_entity(cx: &dyn Context, site: Site, entity: Entity, call: &Call) -> Option<Builder> {
    let first = call.arg(0);
    let whole = |role| site.statement(role, entity.table(cx, site));
    Some(match call.name {
        "find" | "load" => whole(SELECT),
        "find_by_id" => statement::keyed(whole(SELECT), &first),
        "insert" => active_model::insert(cx, site, entity, &first),
        "insert_many" => {
            active_model::insert(cx, site, entity, &first.element()).with("rows", first)
        }
        "update" => active_model::update(cx, site, entity, &first).with("single", mark()),
        "update_many" => whole(UPDATE),
        "delete" => active_model::own_row(cx, site, DELETE, entity, &first),
        "delete_many" => whole(DELETE),
        "delete_by_id" => statement::keyed(whole(DELETE), &first),
        name => {
            let (verb, key) = name.split_once("_by_")?;
            let role = [("find", SELECT), ("delete", DELETE)]
                .into_iter()
                .find(|known| known.0 == verb)?
                .1;
            by_unique_key(cx, whole(role), entity, key, &first)?
        }
    })
}

/// SeaORM 2 has a finder for each unique column, and for each named unique key.
fn by_unique_key(
    cx: &dyn Context,
    query: Builder,
    entity: Entity,
    key: &str,
    value: &Value,
) -> Option<Builder> {
    if let Some(column) = entity.column(cx, key) {
        return Some(matching(query, column.name, value));
    }
    let is_in_key =
        |field| crate::drivers::orm::attributes::setting(field, "unique_key") == Some(key);
    let mut columns = entity
        .columns(cx)
        .filter(|column| is_in_key(&column.field.attributes))
        .peekable();
    columns.peek()?;
    Some(columns.enumerate().fold(query, |query, (index, column)| {
        matching(
            query,
            column.name,
            &value.field(crate::model::position_name(index)),
        )
    }))
}

/// `model.find_related(Entity)`.
pub fn related(cx: &dyn Context, site: Site, model: &Value, target: &Value) -> Option<Builder> {
    let entity = Entity::of_table(target.as_builder()?)?;
    let query = site.statement(SELECT, entity.table(cx, site));
    let link = active_model::entity_of(cx, model).and_then(|own| {
        let (mine, theirs) = own.columns_to(cx, entity)?;
        Some((
            own.columns(cx)
                .find(|column| column.name == mine)?
                .field
                .name,
            theirs,
        ))
    });
    Some(match link {
        Some((field, column)) => matching(query, column, &cx.field(model, field)),
        None => filtered(
            query,
            &site.function("related", std::slice::from_ref(model)),
        ),
    })
}

/// A method on a statement. One that is not known leaves it as it is.
pub fn method(cx: &mut dyn Context, site: Site, query: Builder, call: &Call) -> Builder {
    let (first, second) = (call.arg(0), call.arg(1));
    let entity = entity_of(&query);
    match call.name {
        "filter" | "and_where" | "and_where_option" | "cond_where" => filtered(query, &first),
        "filter_by_id" => statement::keyed(query, &first),
        "apply_if" | "apply" | "conditions" => applied(cx, query, call),
        "from" | "table" | "into_table" | "from_table" if query.get("table").is_none() => {
            query.with("table", expression::table(site, &first, None))
        }
        "from_as" | "from_subquery" if query.get("table").is_none() => {
            query.with("table", expression::table(site, &first, Some(&second)))
        }
        "from" if query.role == SELECT => joined(
            query,
            "CROSS JOIN",
            &expression::table(site, &first, None),
            &Text::default(),
        ),
        "from_raw_sql" => match first.as_builder() {
            Some(raw) => Builder {
                parts: [query.parts, raw.parts.clone()].concat(),
                ..raw.clone()
            },
            None => Builder {
                role: statement::RAW,
                ..query
            }
            .with("sql", first),
        },
        "into_model" | "into_partial_model" | "into_tuple" | "into_json" | "into_values" => {
            query.replacing("row", Value::unknown().typed(call.type_args.first()))
        }
        "with" | "with_cte" => match first.as_builder() {
            Some(clause) if matches!(clause.role, with::CLAUSE | with::EXPRESSION) => {
                with::attached(query, clause)
            }
            _ => query,
        },
        "limit" => query.replacing("limit", first),
        "returning" | "returning_all" | "returning_col" => {
            query.with("output", Text::literal("*", call.span).into())
        }
        name if name.starts_with("filter_by_") => {
            let narrowed = entity.and_then(|entity| {
                by_unique_key(
                    cx,
                    query.clone(),
                    entity,
                    &name["filter_by_".len()..],
                    &first,
                )
            });
            narrowed.unwrap_or_else(|| filtered(query, &Value::unknown()))
        }
        _ if query.role == SELECT => select(cx, site, query, call),
        _ => write(cx, site, query, call),
    }
}

/// A closure changes the statement, on some paths or on all.
fn applied(cx: &mut dyn Context, query: Builder, call: &Call) -> Builder {
    let before = Value::from(query.clone());
    let closures = call.args.iter().filter(|argument| argument.is_callable());
    let arguments = || vec![before.clone(), call.arg(0).payload(crate::model::Tag::Some)];
    let mut outcomes: Vec<Value> = closures
        .map(|closure| cx.apply(closure, arguments()))
        .collect();
    outcomes.retain(|outcome| {
        outcome
            .as_builder()
            .is_some_and(|after| after.role == query.role)
    });
    if outcomes.is_empty() && query.role != INSERT {
        // The closure changed it in place, so all that is known is that it may be narrower.
        return filtered(query, &Value::unknown());
    }
    outcomes.extend((call.name == "apply_if").then(|| before.clone()));
    let after = Value::join(
        outcomes
            .into_iter()
            .map(|outcome| (Default::default(), outcome)),
    );
    after.as_builder().cloned().unwrap_or(query)
}

fn select(cx: &dyn Context, site: Site, mut query: Builder, call: &Call) -> Builder {
    let (first, second) = (call.arg(0), call.arg(1));
    let lock = |query: Builder, strength| query.replacing("lock", name_value(strength));
    let output = |query: Builder, value: &Value| query.with("output", render(value).into());
    let each =
        |list: &Value| -> Vec<Value> { spread(list).iter().map(|one| column(site, one)).collect() };
    match call.name {
        "select_only" | "clear_selects" => {
            query.parts.retain(|(key, _)| *key != "output");
            query.with("only", mark())
        }
        "column" | "select_column" => output(query, &column(site, &first)),
        "columns" => each(&first).iter().fold(query, output),
        "expr" => output(query, &first),
        "exprs" => spread(&first).iter().fold(query, output),
        "column_as" | "select_column_as" | "expr_as" | "expr_as_" | "tbl_col_as" => {
            let value = if call.name == "tbl_col_as" {
                column(site, &first)
            } else {
                first
            };
            match identifier(&second) {
                Some(alias) => query.with(
                    "output",
                    fill("{} AS {}", &[&render(&value), &quoted(&alias)]).into(),
                ),
                None => output(query, &value),
            }
        }
        "group_by" | "group_by_col" => query.with("group", render(&column(site, &first)).into()),
        "group_by_columns" | "add_group_by" => each(&first)
            .iter()
            .fold(query, |query, key| query.with("group", render(key).into())),
        "having" | "and_having" | "cond_having" => query.with("having", predicate(&first)),
        "order_by" | "order_by_asc" | "order_by_desc" | "order_by_expr" | "order_by_with_nulls" => {
            let is_descending = call.name == "order_by_desc" || variant(&second) == Some("Desc");
            ordered(query, &column(site, &first), is_descending)
        }
        "union" => query.with("union", second),
        "lock_exclusive" => lock(query, "UPDATE"),
        "lock_shared" => lock(query, "SHARE"),
        "lock" | "lock_with_behavior" | "lock_with_tables" | "lock_with_tables_behavior" => {
            locked(query, call)
        }
        "find_also_related" | "find_with_related" | "find_both_related" | "find_also"
        | "find_also_linked" | "find_with_linked" => {
            join(cx, site, query, "LEFT JOIN", call).with("pair", first)
        }
        "join" | "join_as" | "join_rev" | "join_as_rev" | "join_subquery" => {
            let kind = if matches!(variant(&first), Some("Join" | "InnerJoin")) {
                "JOIN"
            } else {
                "LEFT JOIN"
            };
            join(
                cx,
                site,
                query,
                kind,
                &Call {
                    args: call.args.get(1..).unwrap_or_default(),
                    ..*call
                },
            )
        }
        "inner_join" | "reverse_join" | "cross_join" => join(cx, site, query, "JOIN", call),
        "left_join" | "right_join" | "full_outer_join" => join(cx, site, query, "LEFT JOIN", call),
        _ => query,
    }
}

fn locked(mut query: Builder, call: &Call) -> Builder {
    let strength = match variant(&call.arg(0)) {
        Some("NoKeyUpdate") => "NO KEY UPDATE",
        Some("Share") => "SHARE",
        Some("KeyShare") => "KEY SHARE",
        _ => "UPDATE",
    };
    if call.name.contains("tables") {
        query = query.with(
            "lock_of",
            listed(spread(&call.arg(1)).iter().map(identifier_sql)).into(),
        );
    }
    match call.args.last().and_then(variant) {
        Some("SkipLocked") => query.replacing("wait", name_value("SKIP LOCKED")),
        Some("Nowait") => query.replacing("wait", name_value("NOWAIT")),
        _ => query,
    }
    .replacing("lock", name_value(strength))
}

/// The arguments are a relation, an entity, or a table and its condition, with any alias second.
fn join(cx: &dyn Context, site: Site, query: Builder, kind: &str, call: &Call) -> Builder {
    let (target, second) = (call.arg(0), call.arg(1));
    let alias =
        (call.name.starts_with("join_as") || call.name == "join_subquery").then_some(&second);
    if let Some(relation) = target
        .as_builder()
        .filter(|builder| builder.role == RELATION)
    {
        let is_reversed = call.name.ends_with("rev") != relation.get("reversed").is_some();
        let Some(table) = relation.get(if is_reversed { "from" } else { "table" }) else {
            return query;
        };
        let on = texts(relation, "on")
            .next()
            .filter(|_| alias.is_none())
            .unwrap_or_default();
        return joined(query, kind, &expression::table(site, table, alias), &on);
    }
    let other = target
        .as_builder()
        .and_then(Entity::of_table)
        .filter(|_| query.get("sea_query").is_none());
    let on = match (entity_of(&query), other, call.args) {
        (Some(own), Some(target), _) => own.join_condition(
            cx,
            &Relation {
                target,
                columns: own.columns_to(cx, target),
            },
        ),
        (_, _, [_, .., condition]) => render(condition),
        _ => Text::default(),
    };
    joined(query, kind, &expression::table(site, &target, alias), &on)
}

fn write(cx: &dyn Context, site: Site, mut query: Builder, call: &Call) -> Builder {
    let first = call.arg(0);
    let sets = match (call.name, query.role) {
        ("set", UPDATE) => match entity_of(&query) {
            Some(entity) => return active_model::with_changes(cx, query, entity, &first, false),
            None => Vec::new(),
        },
        ("col_expr" | "value", _) => expression::set(&first, &call.arg(1)).into_iter().collect(),
        ("values", UPDATE) => expression::pairs(&first),
        ("values" | "values_panic", _) => row(&query, &first),
        ("values_from_panic", _) => {
            query = query.with("rows", first.clone());
            row(&query, &first.element())
        }
        ("columns", _) => {
            let columns = spread(&first)
                .into_iter()
                .filter_map(|column| identifier(&column));
            return columns.fold(query, |query, column| {
                query.with("column", name_value(column))
            });
        }
        ("select_from", _) => return query.with("source", first),
        ("replace", _) => return query.with("mode", name_value("replace")),
        ("on_conflict", _) => {
            let clause = first.as_builder().filter(|clause| clause.role == CONFLICT);
            query.parts.extend(
                clause.map_or_else(|| vec![("conflict", mark())], |clause| clause.parts.clone()),
            );
            return query;
        }
        ("on_conflict_do_nothing" | "on_conflict_do_nothing_on", _) => {
            let key = Value::list(
                statement::key_of(&query)
                    .into_iter()
                    .map(name_value)
                    .collect(),
            );
            let query = query.with("conflict", mark()).with("try", mark());
            return expression::with_targets(site, query, call.args.first().unwrap_or(&key));
        }
        ("do_nothing" | "on_empty_do_nothing" | "try_insert", _) => {
            return query.with("try", mark());
        }
        _ => Vec::new(),
    };
    if query.role == INSERT && !sets.is_empty() && query.get("rows").is_none() {
        let again = query.get("set").map(|_| Value::unknown());
        if let Some(rows) = cx.current_loop().or(again) {
            query = query.with("rows", rows);
        }
    }
    query.parts.extend(sets.into_iter().map(|set| ("set", set)));
    query
}

/// One row of an insert whose columns are listed.
fn row(insert: &Builder, values: &Value) -> Vec<Value> {
    let items = values.items().unwrap_or_default();
    let value = |index: usize| items.get(index).unwrap_or(values);
    let each = names(insert, "column").enumerate();
    each.filter_map(|(index, column)| expression::set(&name_value(column), value(index)))
        .collect()
}
