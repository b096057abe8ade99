//! sea-query's identifiers, expressions, conditions and conflict clauses.

use heck::ToSnakeCase;

use crate::drivers::orm::expression::{
    self, CONDITION, assignment, column_name, is_expression, predicate, render,
};
use crate::drivers::orm::statement::{self, TABLE, conflict_target};
use crate::drivers::orm::text::{fill, hole, quoted, word};
use crate::drivers::orm::{Site, mark, name_in, spread, variant};
use crate::model::{Builder, Call, Shape, Tag, Text, Value};
use crate::source::Name;

/// `OnConflict`. Its parts are those of an insert.
pub const CONFLICT: &str = "conflict";

/// The name of an identifier: an `Iden`, an alias, a string, a column or an entity. Of a tuple,
/// the last.
pub fn identifier(value: &Value) -> Option<Name> {
    if let Some(table) = value.as_builder().filter(|builder| builder.role == TABLE) {
        return name_in(table, "name");
    }
    // A variant of an enum whose `Iden` is written by hand most likely follows the convention.
    let by_convention = || {
        variant(value)
            .filter(|name| *name != "Table")
            .map(|name| name.to_snake_case().into())
    };
    (column_name(value)
        .or_else(|| value.as_str())
        .or_else(by_convention))
    .or_else(|| identifier(value.items()?.last()?))
}

/// An identifier as SQL, or a hole.
pub fn identifier_sql(value: &Value) -> Text {
    identifier(value).map_or_else(|| hole(value), |name| quoted(&name))
}

/// A column, alone or as `(table, column)`.
pub fn column(site: Site, value: &Value) -> Value {
    let items = spread(value);
    if items.last().and_then(variant) == Some("Asterisk") {
        return site.expression(word("*"));
    }
    match (&items[..], identifier(value)) {
        ([_], _) if is_expression(value) => value.clone(),
        ([.., table, _], Some(name)) => site.column(identifier(table).as_deref(), &name),
        (_, Some(name)) => site.column(None, &name),
        (_, None) => site.function("unknown", &items),
    }
}

/// A table by any identifier.
pub fn table(site: Site, value: &Value, alias: Option<&Value>) -> Value {
    let known = value
        .as_builder()
        .filter(|builder| !matches!(builder.role, expression::EXPRESSION))
        .cloned();
    let Some(table) = known.or_else(|| Some(site.table(&identifier(value)?, []))) else {
        return value.clone();
    };
    match alias.and_then(identifier) {
        Some(alias) => table
            .replacing("alias", crate::drivers::orm::name_value(alias))
            .into(),
        None => table.into(),
    }
}

/// A function of `Expr`, `Func`, `Condition`, `OnConflict` or `Alias`.
pub fn function(site: Site, call: &Call) -> Option<Value> {
    let first = call.arg(0);
    Some(match (call.qualifier(), call.name) {
        ("Alias", "new") => first
            .as_str()
            .map_or(first, |name| site.column(None, &name)),
        ("Condition" | "Cond", "all") => site.builder(CONDITION).into(),
        // Loco's `query::condition()`, and its shorthands that start with one test.
        ("query", "condition") => site.builder(CONDITION).into(),
        ("query", _) if column_name(&first).is_some() => {
            with_test(site, site.builder(CONDITION), call)
        }
        ("Condition" | "Cond", "any") => site.builder(CONDITION).with("any", mark()).into(),
        ("OnConflict", _) => {
            let clause = site.builder(CONFLICT).with("conflict", mark());
            match call.name {
                "constraint" => clause.with("conflict_constraint", identifier_sql(&first).into()),
                "column" | "columns" => with_targets(site, clause, &first),
                _ => clause,
            }
            .into()
        }
        ("Expr", "col" | "column") => column(site, &first),
        ("Expr", "val" | "value" | "expr" | "new" | "from") if is_expression(&first) => first,
        ("Expr", "val" | "value" | "expr" | "new" | "from") => site.expression(render(&first)),
        ("Expr", "cust") => site.expression(fill("({})", &[&Text::of(&first)])),
        ("Expr", name) if name.starts_with("cust_with") => {
            site.expression(custom(&first, &call.arg(1)))
        }
        ("Expr", "current_timestamp" | "current_date") => site.expression(word(call.name)),
        ("Expr", "not_exists") => site.function("not", &[site.function("exists", call.args)]),
        ("Expr", "case") => continued_case(site, None, call),
        ("CaseStatement", "new") => site.expression(empty_case()),
        ("Func", "cust") => site.builder(FUNCTION).with("name", first).into(),
        ("Func", "coalesce" | "greatest" | "least") => site.function(call.name, &spread(&first)),
        ("Expr" | "Func" | "PgFunc", name) => site.function(name, call.args),
        _ => return None,
    })
}

/// `Func::cust(name)`. Has its `name` and each `argument`.
pub const FUNCTION: &str = "function";

/// Its `END` is a piece of its own, which each further branch takes off.
fn empty_case() -> Text {
    fill("CASE{} END", &[])
}

/// A `CASE` with one more `WHEN`, or with its `ELSE`.
fn continued_case(site: Site, so_far: Option<&Value>, call: &Call) -> Value {
    let mut sql = so_far.map_or_else(empty_case, render);
    sql.pieces.pop();
    let operands: Vec<Text> = call.args.iter().map(render).collect();
    let template = if call.name == "finally" {
        " ELSE {} END"
    } else {
        " WHEN {} THEN {} END"
    };
    sql.push_text(&fill(template, &operands.iter().collect::<Vec<_>>()));
    site.expression(sql)
}

/// A fragment of SQL with its values in place of `?` or `$1`.
fn custom(sql: &Value, values: &Value) -> Text {
    let values = spread(values);
    let Some(sql) = sql.as_str() else {
        return crate::drivers::orm::text::function("unknown", values.iter().map(render));
    };
    let mut text = word("(");
    let mut start = 0;
    for (count, (at, mark)) in sql.match_indices(['?', '$']).enumerate() {
        let digits = sql[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
        let index = match sql[at + 1..at + 1 + digits].parse::<usize>() {
            Ok(number) => number.checked_sub(1),
            Err(_) => (mark == "?" && !sql.contains("$1")).then_some(count),
        };
        if let Some(value) = index.and_then(|index| values.get(index).or(values.last())) {
            text.push_str(&sql[start..at]).push_text(&render(value));
            start = at + 1 + digits;
        }
    }
    text.push_str(&sql[start..]).push_str(")");
    text
}

pub fn method(site: Site, receiver: &Value, builder: &Builder, call: &Call) -> Value {
    let first = call.arg(0);
    match (builder.role, call.name) {
        (CONDITION, "add" | "add_option") => statement::filtered(builder.clone(), &first).into(),
        (CONDITION, "not") => builder.clone().with("not", mark()).into(),
        (CONDITION, "build") => receiver.clone(),
        (CONDITION, _) if column_name(&first).is_some() => with_test(site, builder.clone(), call),
        (CONDITION, "is_empty" | "len") => Value::unknown(),
        (FUNCTION, _) => {
            let name = builder
                .get("name")
                .and_then(identifier)
                .unwrap_or_else(|| "unknown".into());
            site.function(&name, &spread(&first))
        }
        (_, "case" | "finally") => continued_case(site, Some(receiver), call),
        (_, "arg" | "args") => {
            let mut sql = render(receiver);
            // The call so far ends with its closing bracket.
            sql.pieces.pop();
            for argument in spread(&first) {
                sql.push_str(", ").push_text(&render(&argument));
            }
            sql.push_str(")");
            site.expression(sql)
        }
        (_, "to_string" | "as_str" | "unquoted") => match identifier(receiver) {
            Some(name) => Text::literal(name, call.span).into(),
            None => Value::unknown(),
        },
        (_, "equals" | "not_equals") => site.operate(
            receiver,
            &Call {
                args: &[column(site, &first)],
                ..*call
            },
        ),
        (_, "eq") if first.as_constant() == Some(Tag::None) => site.operate(
            receiver,
            &Call {
                name: "is_null",
                args: &[],
                ..*call
            },
        ),
        _ => site.operate(receiver, call),
    }
}

/// `condition.eq(column, value)`, as `condition.add(column.eq(value))`.
fn with_test(site: Site, condition: Builder, call: &Call) -> Value {
    let name = match call.name {
        "not_equal" => "ne",
        "gt_equal" => "gte",
        "lt_equal" => "lte",
        name => name,
    };
    let test = site.operate(
        &call.arg(0),
        &Call {
            name,
            args: &call.args[1..],
            ..*call
        },
    );
    statement::filtered(condition, &test).into()
}

/// `(column, value)` pairs as `set` parts.
pub fn pairs(list: &Value) -> Vec<Value> {
    let is_all = matches!(list.peeled().shape(), Shape::List(list) if list.follows.is_none());
    let each = spread(list)
        .into_iter()
        .filter_map(|pair| match &pair.items()?[..] {
            [column, value] => set(column, value),
            _ => None,
        });
    each.map(|set| if is_all { set } else { Builder::optional(&set) })
        .collect()
}

pub fn set(column: &Value, value: &Value) -> Option<Value> {
    Some(assignment(identifier(column)?, render(value)))
}

pub fn with_targets(site: Site, clause: Builder, columns: &Value) -> Builder {
    (spread(columns).iter()).fold(clause, |clause, one| {
        clause.with("conflict_target", conflict_target(&column(site, one)))
    })
}

/// A method of `OnConflict`.
pub fn conflict_method(site: Site, mut clause: Builder, call: &Call) -> Builder {
    let first = call.arg(0);
    let sets = match call.name {
        "expr" | "exprs" => return with_targets(site, clause, &first),
        name if name.starts_with("target_") => {
            return clause.with("conflict_target_filter", predicate(&first));
        }
        name if name.starts_with("action_") => {
            return clause.with("conflict_filter", predicate(&first));
        }
        "update_column" | "update_columns" => {
            let names = spread(&first)
                .into_iter()
                .map(|column| identifier(&column).unwrap_or_else(|| "unknown".into()));
            names
                .map(|name| assignment(name, statement::excluded(name)))
                .collect()
        }
        "value" => set(&first, &call.arg(1)).into_iter().collect(),
        "values" => pairs(&first),
        _ => Vec::new(),
    };
    clause
        .parts
        .extend(sets.into_iter().map(|set| ("conflict_set", set)));
    clause
}
