//! A test over a set of rows decides a write that changes that set.

use super::Check;
use super::checked_key::is_range;
use super::draft::{Draft, Race};
use super::set_test::{Rule, broken_rule, is_surely_empty, leaves_set};
use crate::finding::Severity;
use crate::judge::{Access, Pair, Subject, World, is_one_transaction};
use crate::model::{Change, Event, Root};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Verb};

pub const CHECKS: &[Check] = &[
    Check::Pair(check),
    Check::Pair(super::taken_value::check),
    Check::Pair(super::references::check),
    Check::Pair(super::only_flag::check),
];

fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    // A limit on a join is on its first table, and one that is far from the write is seldom about it.
    if read.verb() != Verb::Select
        || read.query.table != Some(read.table) && !counts_joined_rows(read)
        || read.event.trail.len().max(write.event.trail.len()) > 4
    {
        return None;
    }
    let rule = if pair.is_same_table() {
        broken_rule(pair).filter(|_| changes_set(world, pair) || counts_own_insert(world, pair))?
    } else {
        no_children(world, pair)?
    };
    // An upsert far below the test mostly saves rows that were summed already, and a delete evicts some.
    if matches!(rule, Rule::Sum)
        && (write.overwrites() && write.event.trail.len() > 2
            || write.verb() == Verb::Delete
            || leaves_set(pair))
    {
        return None;
    }
    if matches!(rule, Rule::Sum | Rule::Count) && is_preflight(world, pair) {
        return None;
    }
    let (table, mut severity) = (read.table, Severity::Warning);
    let message = match rule {
        Rule::Overlap => {
            format!("two requests can both find no clash in `{table}`, and write rows that overlap")
        }
        Rule::Sum => format!(
            "two requests can both pass the test of a sum over `{table}`, and together exceed it"
        ),
        Rule::Count => format!("two requests can both act on the same count of `{table}` rows"),
        Rule::Empty => {
            format!("two requests can both find `{table}` empty, and both add its first row")
        }
        Rule::OnlyOne(column) => format!(
            "two requests can both find no `{table}` row with this `{column}`, and then there are two"
        ),
        Rule::Beats(column) => format!(
            "two requests can both beat the greatest `{table}.{column}`, and neither is tested against the other"
        ),
        Rule::Interval => format!(
            "two requests can both find the latest `{table}` row old enough, and both add one"
        ),
        Rule::NoChildren => format!(
            "a `{table}` row can be added between this check and the delete from `{}`",
            write.table
        ),
    };
    let exclusion = write
        .schema
        .and_then(|table| table.exclusions.first())
        .filter(|_| matches!(rule, Rule::Overlap));
    if exclusion.is_some()
        && (write.query.conflict.is_some()
            || world.handles(pair.trace.unit, write.event, |kinds| kinds.exclusion))
    {
        return None;
    }
    if matches!(rule, Rule::Overlap | Rule::Sum) && exclusion.is_none() {
        severity = Severity::Error;
    }
    let mut draft = Draft::of_pair(
        world,
        pair,
        severity,
        message,
        [
            "the set of rows is tested here",
            "and nothing keeps it as it was until here",
        ],
    );
    draft = match rule {
        Rule::NoChildren => draft.interleaved(&[
            "A: finds no child",
            "B: adds a child",
            "A: DELETE → the check no longer holds",
        ]),
        _ => draft.in_lockstep("the test passes", "writes", "together they break the rule"),
    };
    if let Some(exclusion) = exclusion {
        draft = draft.pointing(
            exclusion.span,
            "this refuses the second row, and nothing handles that error",
        );
    }
    let foreign_keys = read.schema.iter().flat_map(|table| &table.foreign_keys);
    let mut refusing = foreign_keys.filter(|key| key.parent == write.table && !key.cascades);
    let deletes_children = |event: &Event| {
        event
            .query()
            .is_some_and(|query| query.verb == Verb::Delete && query.table == Some(table))
    };
    if let (Rule::NoChildren, Some(key)) = (&rule, refusing.next())
        && !world.after(pair.trace, read.event).any(deletes_children)
    {
        draft = draft.pointing(
            key.span,
            "this key then fails the delete with a database error",
        );
    }
    let is_window = |conjunct: &Expr| {
        is_range(read, conjunct)
            && (read
                .columns_in(conjunct)
                .any(|name| name.contains("creat") || name.contains("timestamp"))
                || conjunct
                    .operands()
                    .map(|side| read.term(side))
                    .any(|since| since.is_clock() && since.change_in_sql() == Change::Decreased))
    };

    if matches!(rule, Rule::Count) && read.is_aggregate() && read.other_conjuncts().any(is_window)
        || matches!(rule, Rule::Interval) && !pair.moves_counter(world, &pair.facts)
    {
        draft = draft
            .at_most(Severity::Note)
            .noting("this is a note because a rate limit is mostly allowed to overshoot");
    }
    let mut checked: Vec<_> = read
        .query
        .filter
        .iter()
        .flat_map(Expr::columns)
        .chain([table])
        .collect();
    checked.sort_unstable();
    draft
        .fixed_by_parent_lock(world, read)
        .race(Subject::Set, checked)
}

/// A test outside the transaction only saves work, if a helper then takes a lock to test again.
fn is_preflight<'a>(world: &World<'a>, pair: &Pair<'a>) -> bool {
    let (read, write) = (pair.read.event, pair.write.event);
    // A lock that is this far down comes with more than its caller can see.
    let admits = |lock: &Event| {
        lock.id > read.id
            && lock.step != read.step
            && lock.trail.len() > 2
            && lock.sent().is_some_and(|sent| sent.is_explicit_lock())
    };
    !is_one_transaction(read, write) && world.held(write).any(admits)
}

/// A statement counts the rows, among them one that its own transaction has added and no other sees.
fn counts_own_insert<'a>(world: &World<'a>, pair: &Pair<'a>) -> bool {
    let is_insert = |other: Access| other.verb() == Verb::Insert && other.table == pair.read.table;
    pair.is_one_statement()
        && world
            .surely_held(pair.write.event)
            .filter_map(|event| Access::writing(world, event))
            .any(is_insert)
}

fn counts_joined_rows(read: &Access) -> bool {
    let mut parts = read
        .query
        .outputs
        .iter()
        .flat_map(|output| output.expr.walk());
    parts.any(|part| {
        matches!(part, Expr::Call(name, _) if name == "count" || name == "sum")
            && read.columns_in(part).next().is_some()
    })
}

/// Whether the write adds a row to the set, or takes one from it.
fn changes_set(world: &World, pair: &Pair) -> bool {
    let (read, write) = (&pair.read, &pair.write);
    let pinned = read.equalities();
    let bound = || pinned.iter().filter(|one| one.term.is_bound());
    if write.verb() == Verb::Insert && !write.overwrites() {
        let inserted = write.inserted();
        let written = |column| {
            inserted
                .iter()
                .find(|(name, _)| *name == column)
                .map(|(_, term)| term)
        };
        let is_outside = pinned.iter().any(|one| {
            !one.is_many && written(one.column).is_some_and(|term| term.differs(&one.term))
        });
        return !is_outside
            && (bound().next().is_none()
                || bound().any(|one| {
                    written(one.column).is_some_and(|term| world.are_same(term, &one.term))
                }));
    }
    let used: Vec<_> = read.query.expressions().flat_map(Expr::columns).collect();
    let moves_row = write.verb() == Verb::Delete
        || write
            .updated()
            .iter()
            .any(|(column, _)| used.contains(column));
    // Deleting what a limit allows no more of is housekeeping, and does no harm twice.
    let is_one_member = write.verb() == Verb::Insert
        || write.is_one_row()
            && write
                .equalities()
                .iter()
                .all(|key| !matches!(key.term.expr, Expr::Subquery(_)));
    let key = write.own_key();
    let is_own_row = write.verb() == Verb::Update
        && key.data().any(|one| {
            matches!(one.origin.root, Root::Fresh(_)) || world.is_new_row(one.origin.root)
        });
    moves_row
        && is_one_member
        && !is_own_row
        && !key
            .events()
            .any(|id| id == read.event.id && pair.inline.is_none())
}

fn no_children<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Rule> {
    let (read, write) = (&pair.read, &pair.write);
    if write.verb() != Verb::Delete || !is_surely_empty(pair) {
        return None;
    }
    // Looking for children in order to delete them refuses nothing.
    let clears_them = |event: &'a Event| {
        event
            .query()
            .is_some_and(|query| query.verb == Verb::Delete && query.table == Some(read.table))
            && pair.feeds(world, event)
    };
    if world.after(pair.trace, read.event).any(clears_them) {
        return None;
    }
    let parent_key = write.equalities();
    let refers = |column: Name| {
        let declared = read
            .schema
            .iter()
            .flat_map(|table| &table.foreign_keys)
            .find(|key| key.columns.contains(&column));
        declared.map_or_else(
            || column.contains(write.table.trim_end_matches('s')),
            |key| key.parent == write.table,
        )
    };
    let key = write.key(world);
    let is_child = read
        .equalities()
        .iter()
        .any(|one| refers(one.column) && one.term.dependencies.overlaps(&key));
    // A delete that asks for a finished state has its own guard.
    let is_guarded = parent_key
        .iter()
        .any(|one| one.term.constant().is_some() && has_word(&one.column, &["status", "state"]));
    (is_child && !is_guarded && !parent_key.is_empty() && write.is_one_row())
        .then_some(Rule::NoChildren)
}
