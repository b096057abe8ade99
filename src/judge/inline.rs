//! One statement is not always atomic: its subqueries are reads like any other.

use super::{Access, Pair, Reading, World};
use crate::flow::Trace;
use crate::model::{Event, Fact, Root, Test, Value};
use crate::source::Name;
use crate::sql::{Expr, Operator, Query, Verb};

/// How a write uses a subquery over its own table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inline {
    /// `WHERE NOT EXISTS (…)`, or the `ON` of a `MERGE`.
    Absent,
    /// `WHERE NOT EXISTS (…)` in an earlier read, whose rows the write inserts for.
    Unmatched,
    /// `WHERE (SELECT count(*) …) < 5`.
    Compared,
    /// `WHERE id IN (SELECT …)`.
    Picks,
    /// Its first output, or the whole select list, is written to this column.
    Feeds(Name),
}

pub(super) fn inline_pairs<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    write: Access<'a>,
) -> Vec<Pair<'a>> {
    let (Some(outer), 1) = (write.event.query(), write.event.trail.len()) else {
        return Vec::new();
    };
    let query = write.query;
    let mut uses: Vec<(&Query, Inline)> = Vec::new();
    if query.verb == Verb::Merge {
        uses.push((query, Inline::Absent));
    }
    for conjunct in query
        .filter
        .iter()
        .chain(query.source.iter().flat_map(|source| &source.filter))
    {
        let kind = match conjunct {
            Expr::Not(inner) if matches!(**inner, Expr::Exists(_)) => Inline::Absent,
            Expr::In(..) | Expr::Binary(Operator::Equal, ..)
                if conjunct.columns().next().is_some() =>
            {
                Inline::Picks
            }
            Expr::Binary(
                Operator::Less
                | Operator::LessOrEqual
                | Operator::Greater
                | Operator::GreaterOrEqual
                | Operator::Equal,
                ..,
            ) => Inline::Compared,
            _ => continue,
        };
        uses.extend(conjunct.subqueries().map(|subquery| (subquery, kind)));
    }
    let limited = query
        .source
        .as_deref()
        .filter(|source| !source.having.is_empty() && !source.grouped);
    uses.extend(limited.map(|source| (source, Inline::Compared)));
    if query.verb == Verb::Update {
        let is_joined = |nested: &&Query| {
            nested.verb == Verb::Select
                && nested
                    .alias
                    .is_some_and(|alias| query.derived.contains(&alias))
        };
        uses.extend(
            outer
                .nested
                .iter()
                .filter(is_joined)
                .map(|nested| (nested, Inline::Picks)),
        );
    }
    for assignment in &query.assignments {
        uses.extend(
            assignment
                .value
                .subqueries()
                .map(|subquery| (subquery, Inline::Feeds(assignment.column))),
        );
        if assignment.value.columns().next().is_some()
            || matches!(assignment.value, Expr::Binary(..))
        {
            uses.extend(
                query
                    .source
                    .as_deref()
                    .map(|source| (source, Inline::Feeds(assignment.column))),
            );
        }
    }
    let pair = |(subquery, kind): (&'a Query, Inline)| {
        let query = underlying(outer, subquery, 0)
            .filter(|query| query.table == Some(write.table) || kind == Inline::Absent)?;
        Some(Pair {
            trace,
            read: Access::new(world, write.event, query, query.table?),
            write,
            facts: Vec::new(),
            inline: Some(kind),
        })
    };
    uses.into_iter().filter_map(pair).collect()
}

/// The query over a real table that a subquery selects from, through CTEs and derived tables.
/// `None` if any of them locks its rows.
fn underlying<'q>(outer: &'q Query, query: &'q Query, depth: usize) -> Option<&'q Query> {
    if query.locking_part().is_some() || depth > 4 {
        return None;
    }
    if query.table.is_some() {
        return Some(query);
    }
    let name = query.derived.first()?;
    let inner = query
        .nested
        .iter()
        .chain(&outer.nested)
        .find(|nested| nested.alias == Some(*name))?;
    underlying(outer, inner, depth + 1).filter(|inner| inner.verb == Verb::Select)
}

/// The subquery by which a read leaves out the rows that the write's table already has a row for.
pub(super) fn anti_join<'a>(read: &'a Event, write: Access<'a>) -> Option<&'a Query> {
    let outer = read.query().filter(|outer| {
        outer.verb == Verb::Select && outer.table.is_some() && outer.table != Some(write.table)
    })?;
    let subquery = outer.filter.iter().find_map(|conjunct| match conjunct {
        Expr::Not(inner) => inner
            .subqueries()
            .find(|subquery| subquery.table == Some(write.table)),
        _ => None,
    })?;
    let is_fed = |value: &Value| {
        value
            .dependencies()
            .data()
            .any(|one| one.origin.root == Root::Row(read.id))
    };
    write
        .event
        .operands
        .iter()
        .any(|(_, value)| is_fed(value))
        .then_some(subquery)
}

/// The subqueries over the write's table in a read's select list, whose answers were tested. One that
/// refers to the outer row has only a part of its key, so it counts only as a limit.
pub(super) fn in_select_list<'a>(
    world: &World<'a>,
    read: &'a Event,
    write: Access<'a>,
    facts: &[&Fact],
) -> Vec<Access<'a>> {
    let outer = read
        .query()
        .filter(|outer| outer.verb == Verb::Select && outer.table != Some(write.table));
    let subqueries = outer
        .iter()
        .flat_map(|outer| &outer.outputs)
        .flat_map(|output| output.expr.subqueries());
    let stands_alone = outer.is_some_and(|outer| outer.table.is_none());
    let is_tested = |inner: &Access, fact: &Fact| {
        let is_limit = matches!(fact.test(), Test::LessThan(_)) && inner.presence(fact).is_none();
        (stands_alone || is_limit)
            && fact
                .operands()
                .flat_map(|side| inner.readings(side))
                .any(|reading| matches!(reading, Reading::Count(_) | Reading::Sum(_)))
    };
    subqueries
        .filter(|subquery| subquery.table == Some(write.table))
        .map(|subquery| Access::new(world, read, subquery, write.table))
        .filter(|inner| facts.iter().any(|fact| is_tested(inner, fact)))
        .collect()
}
