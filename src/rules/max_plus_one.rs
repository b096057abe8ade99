//! The next number comes from the greatest so far, or from a count.

use super::Check;
use super::draft::{Draft, Race};
use crate::finding::Severity;
use crate::judge::{Inline, Pair, Reading, Subject, Term, World};
use crate::model::{Change, Fact, Role, Shape, Test};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Verb};

pub const CHECKS: &[Check] = &[Check::Pair(check)];

/// The most values that a next number is computed from.
const MAX_INPUTS: usize = 8;

const NUMBER_WORDS: &[&str] = &[
    "id",
    "number",
    "num",
    "no",
    "nr",
    "code",
    "reference",
    "ref",
    "key",
    "seq",
    "sequence",
    "serial",
    "version",
    "identifier",
    "name",
    "slug",
    "label",
];

fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    if read.verb() != Verb::Select || !pair.is_same_table() {
        return None;
    }
    // A number that is kept as text says so by its name.
    let column = numbered_column(pair)
        .filter(|column| !write.holds_text(*column) || has_word(column, NUMBER_WORDS))?;
    let key = write.schema.and_then(|table| {
        table.keys.iter().find(|key| {
            key.parts
                .iter()
                .flat_map(Expr::columns)
                .any(|name| name == column)
        })
    });
    let may_fail = key.is_some() || !write.keys_known();
    let is_retried = || {
        let is_checked =
            write.query.conflict.is_some() && world.is_outcome_used(pair.trace, write.event);
        let is_called_in_loop =
            |_, call: Option<&crate::flow::CallSite>| call.is_some_and(|call| call.is_in_loop);
        let goes_round = || {
            write.event.each.is_some()
                || world.holds_on_every_chain(pair.trace.unit, &is_called_in_loop)
        };
        // A caller that says which number it expects is told of a conflict, and decides for itself.
        let is_expected = |fact: &&Fact| {
            fact.holds
                && matches!(fact.test(), Test::Equals(_))
                && fact.operands().any(|side| side.contents().parameters)
        };
        is_checked
            || world.handles_duplicate(pair.trace, write)
                && (goes_round() || pair.facts.iter().any(is_expected))
    };
    if may_fail && is_retried() {
        return None;
    }
    let is_loud = may_fail && write.query.conflict.is_none();
    let severity = if is_loud {
        Severity::Warning
    } else {
        Severity::Error
    };
    let message = format!(
        "two requests can both take the same next `{column}` in `{}`",
        write.table
    );
    let mut draft = Draft::of_pair(
        world,
        pair,
        severity,
        message,
        [
            "both see the same last number here",
            "and both write the next one",
        ],
    )
    .in_lockstep(
        "reads the last number",
        "writes the next",
        if is_loud {
            "duplicate key error"
        } else {
            "the same number twice"
        },
    );
    draft = match key {
        Some(key) => draft.pointing(
            key.span,
            "this key refuses the second row, and nothing retries",
        ),
        None if may_fail => draft.noting(format!("the keys of `{}` are not known", write.table)),
        None => draft,
    };
    draft.problem.column = Some(column);
    draft.problem.key_exists = key.is_some();
    draft
        .fixed_by_parent_lock(world, read)
        .race(Subject::Set, Vec::new())
}

fn numbered_column(pair: &Pair) -> Option<Name> {
    let (read, write) = (&pair.read, &pair.write);
    let written = if write.verb() == Verb::Insert {
        write.inserted()
    } else {
        write.updated()
    };
    // A time that is nudged past the latest is not a number that must be unique, nor is what many things went into.
    let is_time = |term: &Term| {
        term.is_clock()
            && !term
                .value
                .is_some_and(|value| matches!(value.peeled().shape(), Shape::Text(_)))
    };
    let written: Vec<_> = written
        .into_iter()
        .filter(|(_, term)| !is_time(term) && term.dependencies.data().count() <= MAX_INPUTS)
        .collect();
    let is_last_row = |name: Name| {
        read.query.order_by.first().is_some_and(|by| {
            by.descending
                && (read.query.limit.is_some() || by.expr.columns().any(|other| other == name))
        })
    };
    let is_next = |column: Name, reading, outer: Change, is_greatest: bool| match reading {
        Reading::Greatest(name, inner) => name == column && inner.max(outer) == Change::Increased,
        Reading::Column(name, inner) => {
            name == column
                && inner.max(outer) == Change::Increased
                && (is_greatest || is_last_row(name))
                && write.verb() == Verb::Insert
        }
        Reading::Count(inner) => {
            write.verb() == Verb::Insert
                && (inner.max(outer) == Change::Increased
                    || (outer == Change::Carried
                        && (read.is_aggregate()
                            || has_word(
                                &column,
                                &[
                                    "pos", "position", "rank", "ordinal", "order", "index", "seq",
                                    "sequence",
                                ],
                            ))))
        }
        _ => false,
    };
    if let Some(inline) = pair.inline {
        let Inline::Feeds(column) = inline else {
            return None;
        };
        let (_, term) = written.iter().find(|(name, _)| *name == column)?;
        let is_select_list = write
            .query
            .source
            .as_deref()
            .is_some_and(|source| std::ptr::eq(source, read.query));
        let reading = read.meaning(if is_select_list {
            term.expr
        } else {
            &read.query.outputs.first()?.expr
        });
        return (!read.query.grouped && is_next(column, reading, term.change_in_sql(), false))
            .then_some(column);
    }
    let mut carried = pair
        .carried(&written)
        .into_iter()
        .filter(|(_, _, from)| from.is_data());
    carried
        .find(|(column, reading, from)| {
            is_next(*column, *reading, from.change, from.role == Role::Greatest)
        })
        .map(|(column, ..)| column)
}
