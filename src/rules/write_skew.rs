//! A test over a set of rows decides a write that changes that set.

use super::Check;
use super::checked_key::is_range;
use super::draft::{Draft, Race};
use crate::finding::Severity;
use crate::judge::{Access, Coverage, Inline, Pair, Reading, Subject, Term, World, coverage};
use crate::model::{Change, Fact, Fetch, Root, Tag, Test, Value};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Operator, Verb};

pub const CHECKS: &[Check] = &[
    Check::Pair(check),
    Check::Pair(super::taken_value::check),
    Check::Pair(super::references::check),
];

enum Rule {
    Overlap,
    Sum,
    Count,
    NoChildren,
}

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
        broken_rule(pair).filter(|_| changes_set(pair))?
    } else {
        no_children(world, pair)?
    };
    let (table, mut severity) = (read.table, Severity::Warning);
    let message = match rule {
        Rule::Overlap => {
            format!("two requests can both find no clash in `{table}`, and write rows that overlap")
        }
        Rule::Sum => format!(
            "two requests can both pass the test of a sum over `{table}`, and together exceed it"
        ),
        Rule::Count => format!("two requests can both act on the same count of `{table}` rows"),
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
    if let (Rule::NoChildren, Some(key)) = (&rule, refusing.next()) {
        draft = draft.pointing(
            key.span,
            "this key then fails the delete with a database error",
        );
    }
    let is_window = |conjunct: &Expr| {
        is_range(read, conjunct)
            && read
                .columns_in(conjunct)
                .any(|name| name.contains("creat") || name.contains("timestamp"))
    };
    if matches!(rule, Rule::Count) && read.is_aggregate() && read.other_conjuncts().any(is_window) {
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

fn broken_rule<'a>(pair: &Pair<'a>) -> Option<Rule> {
    let (read, write) = (&pair.read, &pair.write);
    let of_reading = |reading| match reading {
        Reading::Sum(_) => Some(Rule::Sum),
        Reading::Count(_) => Some(Rule::Count),
        _ => None,
    };
    if pair.inline == Some(Inline::Compared) {
        return of_reading(read.meaning(&read.query.outputs.first()?.expr));
    }
    // Adding can break only a ceiling, and removing only a floor.
    let limited = |fact: &&'a Fact| {
        let other = match fact.test() {
            Test::LessThan(other) => other,
            // What is left of a limit, or a comparison that the statement makes itself.
            Test::Is(Tag::Int(0)) if !fact.holds && is_remainder(fact.subject()) => fact.subject(),
            _ if read.comparison_in(fact).is_some() => fact.subject(),
            _ => return None,
        };
        let (low, high) = if fact.holds {
            (fact.subject(), other)
        } else {
            (other, fact.subject())
        };
        let sides: &[_] = match write.verb() {
            Verb::Delete => &[high],
            Verb::Update if leaves_set(pair) => &[high],
            Verb::Insert if !write.overwrites() => &[low],
            _ => &[low, high],
        };
        let mut readings = sides.iter().flat_map(|side| read.readings(side));
        // A sum can be a balance, which a new row takes from.
        let sum = || {
            [low, high]
                .into_iter()
                .flat_map(|side| read.readings(side))
                .find(|reading| matches!(reading, Reading::Sum(_)))
        };
        readings
            .find(|reading| of_reading(*reading).is_some())
            .or_else(sum)
            .filter(|_| read.presence(fact).is_none())
    };
    let limits = pair.facts.iter().filter_map(limited);
    if let Some(rule) = limits
        .filter_map(of_reading)
        .next()
        .filter(|_| read.is_aggregate() || !read.is_one_row())
    {
        return Some(rule);
    }
    if relies_on_another(pair) {
        return Some(Rule::Count);
    }
    if is_sum_in_program(pair) {
        return Some(Rule::Sum);
    }
    if is_overlap_in_program(pair) {
        return Some(Rule::Overlap);
    }
    let ranges: Vec<&Expr> = read
        .other_conjuncts()
        .filter(|conjunct| is_range(read, conjunct))
        .collect();
    if pair.is_after_absence() && !ranges.is_empty() && write.verb() != Verb::Delete {
        let written: Vec<_> = write
            .inserted()
            .into_iter()
            .chain(write.updated())
            .collect();
        let is_written = |conjunct: &&Expr| {
            let bounds = read.event.dependencies_of(conjunct);
            written
                .iter()
                .any(|(_, term)| term.dependencies.overlaps(&bounds) && !term.is_clock())
        };
        let is_plain = write.verb() == Verb::Insert
            && write.query.conflict.is_none()
            && !read.is_one_row()
            && is_surely_empty(pair);
        return if ranges.iter().any(is_written) {
            Some(Rule::Overlap)
        } else {
            is_plain.then_some(Rule::Count)
        };
    }
    // "The first row is special": a count picks a value of the row that changes it.
    let is_picked = |(_, reading, from): &(_, Reading, crate::model::Dependency)| {
        matches!(reading, Reading::Count(_)) && from.change == Change::Chosen
    };
    let inserted: Vec<_> = write
        .inserted()
        .into_iter()
        .filter(|(_, term)| term.constants().len() > 1)
        .collect();
    let is_one_key = matches!(coverage(write, &read.equalities()), Coverage::Covered(_));
    ((read.is_aggregate() || read.query.limit.is_some() && !read.is_one_row())
        && !is_one_key
        && pair.carried(&inserted).iter().any(is_picked))
    .then_some(Rule::Count)
}

/// Whether a value is computed from several, and only by arithmetic.
fn is_remainder(value: &Value) -> bool {
    let inputs = || value.dependencies().data();
    inputs().count() > 1 && inputs().all(|one| one.change >= Change::Scaled)
}

/// A row leaves the set because another one is still in it.
fn relies_on_another(pair: &Pair) -> bool {
    let (read, write) = (&pair.read, &pair.write);
    let is_found = |fact: &&Fact| fact.is_certain && read.presence(fact) == Some(true);
    let skips_own_row = |conjunct: &Expr| matches!(conjunct, Expr::Binary(Operator::NotEqual, part, own) if write.equalities().iter().any(|key| key.term.is_bound() && read.columns_in(part).eq([key.column]) && key.term.is_same(&read.term(own))));
    pair.facts.iter().any(is_found)
        && read.other_conjuncts().any(skips_own_row)
        && !pair.is_keyed_by_read()
        && (write.verb() == Verb::Delete || leaves_set(pair))
}

/// Rows are loaded and added up, and the total is compared together with the new row's amount.
fn is_sum_in_program(pair: &Pair) -> bool {
    let read = &pair.read;
    let key = pair.write.own_key();
    let saves_old_row = pair.write.overwrites()
        && key
            .data()
            .any(|one| matches!(one.origin.root, Root::Row(_)));
    if read.event.fetch != Fetch::All || read.is_one_row() || saves_old_row {
        return false;
    }
    let inserted = pair.write.inserted();
    let adds_new_amount = |side: &Value| {
        let mut added = side
            .dependencies()
            .data()
            .filter(|one| one.change.is_arithmetic());
        added.any(|one| {
            inserted.iter().any(|(column, amount)| {
                matches!(read.reading(one.origin), Reading::Column(name, _) if name == *column)
                    && amount.dependencies.events().all(|id| id != read.event.id)
                    && amount.dependencies.overlaps(side.dependencies())
            })
        })
    };
    let mut limits = pair
        .facts
        .iter()
        .filter(|fact| matches!(fact.test(), Test::LessThan(_)));
    limits.any(|fact| fact.operands().any(adds_new_amount))
}

/// Rows are loaded, and two of their columns are compared with the new row's bounds, crosswise.
fn is_overlap_in_program(pair: &Pair) -> bool {
    let read = &pair.read;
    if read.event.fetch != Fetch::All || pair.write.verb() != Verb::Insert {
        return false;
    }
    let inserted = pair.write.inserted();
    let compares = |old: &Value, new: &Value, (mine, theirs): (Name, &Term)| {
        read.readings(old)
            .any(|reading| matches!(reading, Reading::Column(name, _) if name == mine))
            && read.readings(new).next().is_none()
            && theirs.dependencies.overlaps(new.dependencies())
    };
    let limits = || {
        pair.facts.iter().filter_map(|fact| match fact.test() {
            Test::LessThan(other) => Some((fact.subject(), other)),
            _ => None,
        })
    };
    let crosses = |bounds| {
        limits().any(|(low, high)| compares(low, high, bounds) || compares(high, low, bounds))
    };
    let named = |words: &'static [&str]| {
        inserted
            .iter()
            .filter(move |(column, _)| has_word(column, words))
    };
    named(&["start", "from", "begin"]).any(|(start, new_start)| {
        named(&["end", "to", "until"])
            .any(|(end, new_end)| crosses((*start, new_end)) && crosses((*end, new_start)))
    })
}

/// Whether the write happens only if the read found nothing.
fn is_surely_empty(pair: &Pair) -> bool {
    pair.inline.is_some()
        || pair
            .facts
            .iter()
            .any(|fact| fact.is_certain && pair.read.presence(fact) == Some(false))
}

/// Whether the update gives a row a value that the read's filter leaves out.
fn leaves_set(pair: &Pair) -> bool {
    let required = pair.read.equalities();
    pair.write.updated().iter().any(|(column, new)| {
        required.iter().any(|one| {
            one.column == *column
                && !one.is_many
                && (one.term.differs(new) || one.term.is_null() && new.is_clock())
        })
    })
}

/// Whether the write adds a row to the set, or takes one from it.
fn changes_set(pair: &Pair) -> bool {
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
                || bound()
                    .any(|one| written(one.column).is_some_and(|term| term.is_same(&one.term))));
    }
    let used: Vec<_> = read.query.expressions().flat_map(Expr::columns).collect();
    let moves_row = write.verb() == Verb::Delete
        || write
            .updated()
            .iter()
            .any(|(column, _)| used.contains(column));
    // Deleting what a limit allows no more of is housekeeping, and does no harm twice.
    let is_one_member = write.verb() == Verb::Insert || write.is_one_row();
    moves_row
        && is_one_member
        && !write
            .own_key()
            .events()
            .any(|id| id == read.event.id && pair.inline.is_none())
}

fn no_children<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Rule> {
    let (read, write) = (&pair.read, &pair.write);
    if write.verb() != Verb::Delete || !is_surely_empty(pair) {
        return None;
    }
    // Looking for children in order to delete them refuses nothing.
    let clears_them = |event: &'a crate::model::Event| {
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
