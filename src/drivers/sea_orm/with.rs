//! sea-query's `WITH` clauses and their common table expressions.

use super::expression::identifier_sql;
use crate::drivers::orm::Site;
use crate::drivers::orm::statement;
use crate::drivers::orm::text::{fill, hole};
use crate::model::{Builder, Call, Value};

/// Has each `cte` as text.
pub const CLAUSE: &str = "with clause";
/// Has its `table_name` and its `query`.
pub const EXPRESSION: &str = "common table expression";

pub fn begin(site: Site, call: &Call) -> Option<Builder> {
    match (call.qualifier(), call.name) {
        ("Query", "with") | ("WithClause", "new") => Some(site.builder(CLAUSE)),
        ("CommonTableExpression", "new") => Some(site.builder(EXPRESSION)),
        _ => None,
    }
}

pub fn method(builder: &Builder, call: &Call) -> Value {
    let first = call.arg(0);
    match (builder.role, call.name) {
        (EXPRESSION, _) => builder.clone().with(call.name, first).into(),
        (_, "cte") => builder.clone().with("cte", definition(&first)).into(),
        (_, "query") => match first.as_builder() {
            Some(query) => attached(query.clone(), builder).into(),
            None => first,
        },
        _ => builder.clone().into(),
    }
}

/// A statement under a clause, or under one expression.
pub fn attached(mut query: Builder, clause: &Builder) -> Builder {
    if clause.role == EXPRESSION {
        return query.with("cte", definition(&clause.clone().into()));
    }
    query.parts.extend(clause.parts.iter().cloned());
    query
}

fn definition(value: &Value) -> Value {
    let part = |key| value.as_builder()?.get(key);
    let name = identifier_sql(part("table_name").unwrap_or(value));
    let query = part("query").and_then(|query| statement::render(query.as_builder()?, None));
    fill(
        "{} AS ({})",
        &[&name, &query.unwrap_or_else(|| hole(value))],
    )
    .into()
}
