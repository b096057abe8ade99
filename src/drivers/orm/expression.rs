//! SQL expressions under construction, and the operators that the ORMs have in common.

use super::statement::{self, SELECT, TABLE};
use super::text::{bound, fill, function, hole, listed, qualified, quoted, separated, word};
use super::{Site, is_conversion, mark, name_in, name_value, part};
use crate::model::{Builder, Call, Shape, Tag, Text, Value};
use crate::source::Name;

/// Has its `sql`. A column also has its `name`, and `column = value` has the `set` that it means.
pub const EXPRESSION: &str = "expression";
/// The conjunction of its `filter`s, or with `any` their disjunction. Each `not` negates it.
pub const CONDITION: &str = "condition";

/// The longest list of values that is written out.
const MAX_LISTED: usize = 8;

const OPERATORS: &[(&[&str], &str)] = &[
    (&["eq", "equals"], "({} = {})"),
    (&["ne", "not_equals"], "({} <> {})"),
    (&["gt"], "({} > {})"),
    (&["ge", "gte"], "({} >= {})"),
    (&["lt"], "({} < {})"),
    (&["le", "lte"], "({} <= {})"),
    (&["and"], "({} AND {})"),
    (&["or"], "({} OR {})"),
    (&["add"], "({} + {})"),
    (&["sub"], "({} - {})"),
    (&["mul"], "({} * {})"),
    (&["div"], "({} / {})"),
    (&["concat", "concatenate"], "({} || {})"),
    (&["like"], "({} LIKE {})"),
    (&["ilike"], "({} ILIKE {})"),
    (
        &["is", "is_not_distinct_from"],
        "({} IS NOT DISTINCT FROM {})",
    ),
    (&["is_not", "is_distinct_from"], "({} IS DISTINCT FROM {})"),
    (&["between"], "({} BETWEEN {} AND {})"),
    (&["not_between"], "({} NOT BETWEEN {} AND {})"),
    (&["is_null"], "({} IS NULL)"),
    (&["is_not_null"], "({} IS NOT NULL)"),
    (&["not"], "(NOT {})"),
    (&["if_null"], "coalesce({}, {})"),
];

/// Methods that change only an expression's Rust or SQL type, or nothing that matters here.
const TRANSPARENT: &[&str] = &[
    "nullable",
    "assume_not_null",
    "into_sql",
    "as_sql",
    "cast",
    "fallible_cast",
    "cast_as",
    "as_enum",
    "asc",
    "nulls_first",
    "nulls_last",
    "into_expr",
    "into_simple_expr",
    "into_condition",
    "into_column_ref",
    "as_column_ref",
    "into_iden",
    "into_table_ref",
];

impl Site {
    pub fn expression(self, sql: Text) -> Value {
        self.builder(EXPRESSION).with("sql", sql.into()).into()
    }

    /// A column, or with no table any identifier.
    pub fn column(self, table: Option<&str>, name: &str) -> Value {
        let sql = table.map_or_else(|| quoted(name), |table| qualified(table, name));
        let column = self.builder(EXPRESSION).with("sql", sql.into());
        column.with("name", name_value(name)).into()
    }

    /// A call of a SQL function.
    pub fn function(self, name: &str, args: &[Value]) -> Value {
        let first = || args.first().map(render).unwrap_or_default();
        self.expression(match (name, args.len()) {
            ("exists", 1) => fill("EXISTS {}", &[&first()]),
            ("not", 1) => fill("(NOT {})", &[&first()]),
            ("any", 1) => fill("ANY({})", &[&first()]),
            ("count_star", 0) => word("count(*)"),
            ("count_distinct", 1) => fill("count(DISTINCT {})", &[&first()]),
            _ => function(name, args.iter().map(render)),
        })
    }

    /// A method on an expression. One that is not known is a call over its operands.
    pub fn operate(self, receiver: &Value, call: &Call) -> Value {
        if is_conversion(call) || TRANSPARENT.contains(&call.name) {
            return receiver.clone();
        }
        let left = render(receiver);
        let sql = match call.name {
            "desc" => {
                let ordering = self.builder(EXPRESSION).with("sql", left.into());
                return ordering.with("descending", mark()).into();
            }
            "eq_any" | "is_in" | "in_subquery" => fill("({} IN {})", &[&left, &set(&call.arg(0))]),
            "ne_all" | "is_not_in" | "not_in_subquery" => {
                fill("({} NOT IN {})", &[&left, &set(&call.arg(0))])
            }
            _ => {
                let operands = std::iter::once(left).chain(call.args.iter().map(render));
                let operands: Vec<Text> = operands.collect();
                let fits = |(names, template): &&(&[&str], &str)| {
                    names.contains(&call.name) && template.matches("{}").count() == operands.len()
                };
                match OPERATORS.iter().find(fits) {
                    Some((_, template)) => fill(template, &operands.iter().collect::<Vec<_>>()),
                    None => function(call.name, operands),
                }
            }
        };
        let expression = self.builder(EXPRESSION).with("sql", sql.into());
        match column_name(receiver).filter(|_| call.name == "eq") {
            Some(name) => expression.with("set", assignment(name, render(&call.arg(0)))),
            None => expression,
        }
        .into()
    }
}

/// A `set` part: a column and its new value.
pub fn assignment(column: Name, value: Text) -> Value {
    Value::tuple([name_value(column), value.into()])
}

pub fn read_assignment(set: &Value) -> Option<(Name, Text)> {
    match &part(set).items()?[..] {
        [column, value] => Some((column.as_str()?, Text::of(value))),
        _ => None,
    }
}

/// The name of a column or identifier, unless it is one of several.
pub fn column_name(value: &Value) -> Option<Name> {
    let builder = value.as_builder()?;
    name_in(builder, "name").filter(|_| builder.all("name").count() == 1)
}

pub fn is_expression(value: &Value) -> bool {
    let builder = value.as_builder();
    builder.is_some_and(|builder| matches!(builder.role, EXPRESSION | CONDITION))
}

/// Whether a value is missing on some path.
pub fn may_be_absent(value: &Value) -> bool {
    matches!(value.shape(), Shape::Cases(cases)
        if cases.iter().any(|case| matches!(case.tag, Tag::None | Tag::Default)))
}

/// Whether a value is missing on every path.
pub fn is_absent(value: &Value) -> bool {
    matches!(value.shape(), Shape::Cases(cases)
        if cases.iter().all(|case| matches!(case.tag, Tag::None | Tag::Default)))
}

/// Any value as an operand.
pub fn render(value: &Value) -> Text {
    let Some(builder) = value.as_builder() else {
        return match value.items() {
            Some(items) if items.iter().any(is_expression) => {
                fill("({})", &[&listed(items.iter().map(render))])
            }
            _ => bound(value),
        };
    };
    match builder.role {
        EXPRESSION => {
            let mut texts: Vec<Text> = texts(builder, "sql").collect();
            match texts.len() {
                1 => texts.remove(0),
                _ => function("either", texts),
            }
        }
        CONDITION => condition(builder),
        SELECT | TABLE => match statement::render(builder, None) {
            Some(query) => fill("({})", &[&query]),
            None => function("unknown", [bound(value)]),
        },
        _ => bound(value),
    }
}

/// A value as a `filter` part.
pub fn predicate(value: &Value) -> Value {
    let sql = match (value.as_builder(), value.as_constant()) {
        // Each path has its own test, so a row is found by one or another.
        (Some(builder), _) if builder.role == EXPRESSION => {
            fill("({})", &[&separated(texts(builder, "sql"), " OR ")])
        }
        (Some(_), _) => fill("({})", &[&render(value)]),
        (None, Some(Tag::Bool(_))) => bound(value),
        (None, _) => hole(&Value::derived([value], crate::model::Change::Carried)),
    };
    if may_be_absent(value) {
        Builder::optional(&sql.into())
    } else {
        sql.into()
    }
}

/// The texts in all parts of this key.
pub fn texts<'b>(builder: &'b Builder, key: &str) -> impl Iterator<Item = Text> + use<'b> {
    builder.all(key).map(|value| Text::of(part(value)))
}

/// The predicates of this key, joined. One that only some paths have is hidden inside a call, so
/// that it never passes for a key.
pub fn predicates(builder: &Builder, key: &str, separator: &str) -> Text {
    let each = builder.all(key).map(|filter| {
        let sql = Text::of(part(filter));
        if Builder::is_optional(filter) {
            fill("maybe({})", &[&sql])
        } else {
            sql
        }
    });
    separated(each, separator)
}

fn condition(builder: &Builder) -> Text {
    let separator = builder.get("any").map_or(" AND ", |_| " OR ");
    let sql = predicates(builder, "filter", separator);
    if sql.pieces.is_empty() {
        return word("true");
    }
    let is_negated = builder.all("not").count() % 2 == 1;
    fill(if is_negated { "(NOT ({}))" } else { "({})" }, &[&sql])
}

/// The right side of `IN`.
fn set(values: &Value) -> Text {
    match values.peeled().shape() {
        Shape::Builder(_) if !is_expression(values) => render(values),
        Shape::List(list)
            if list.follows.is_none() && (2..=MAX_LISTED).contains(&list.items.len()) =>
        {
            fill("({})", &[&listed(list.items.iter().map(render))])
        }
        _ => fill("({})", &[&render(values)]),
    }
}
