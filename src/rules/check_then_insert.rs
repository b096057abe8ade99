//! Finding no row decides an insert of that key.

use super::Check;
use super::checked_key::{checked_keys, is_opaque, is_outside_identity, key_filter};
use super::conflict_target::stops_twin;
use super::draft::{Draft, Race, listed, verb_name};
use super::insert_remedy::{
    is_narrowed_by_join, key_part, tests_other_table, update_of_found_row, with_remedy,
};
use super::refill::{adds_many, is_also_added_freely, is_emptied_first, is_refill_of};
use crate::finding::Severity;
use crate::judge::{
    Access, Coverage, Equality, Pair, Subject, Term, World, coverage, is_function_of,
};
use crate::model::Root;
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Operator, Verb};

pub const CHECKS: &[Check] = &[Check::Pair(check)];

pub fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    let is_refill = read.verb() == Verb::Delete;
    let is_check = if is_refill {
        write.query.conflict.is_none() && is_refill_of(write, read) && is_emptied_first(pair)
    } else {
        read.verb() != Verb::Insert && pair.is_after_absence()
    };
    if !matches!(write.verb(), Verb::Insert | Verb::Merge) || !pair.is_same_table() || !is_check {
        return None;
    }
    // A filter that is not understood still shows what the check is about.
    let is_about_other_row = |conjunct: &Expr| {
        let inputs = read.event.dependencies_of(conjunct);
        let leaves_out_a_row = conjunct
            .walk()
            .any(|part| matches!(part, Expr::Binary(Operator::NotEqual, ..)));
        is_opaque(read, conjunct)
            && !leaves_out_a_row
            && inputs
                .data()
                .any(|one| matches!(one.origin.root, Root::Parameter(_)))
            && write
                .event
                .operands
                .iter()
                .all(|(_, value)| !value.dependencies().overlaps(&inputs))
    };
    if read.query.filter.iter().any(is_about_other_row) {
        return None;
    }
    // An insert that runs either way is seldom about a check of other tables.
    if tests_other_table(pair) && !pair.facts.iter().any(|fact| fact.is_certain) {
        return None;
    }
    let alternatives = checked_keys(world, pair)?;
    let judged = alternatives.iter().map(|key| (key, coverage(write, key)));
    let (key, coverage) =
        judged.max_by_key(|(_, coverage)| !matches!(coverage, Coverage::Covered(_)))?;
    let is_new = |one: &Equality| {
        one.term.is_fresh()
            || one
                .term
                .dependencies
                .data()
                .any(|from| world.is_new_row(from.origin.root))
    };
    if key.iter().any(is_new) || is_behind_unique_insert(world, pair, key) {
        return None;
    }
    // A refill collides on any key that includes the emptied one. So may a check that is only partly known.
    let is_partial = is_refill
        || read
            .query
            .filter
            .iter()
            .any(|conjunct| is_opaque(read, conjunct))
        || read.query.has_hidden_clause;
    let colliding = crate::judge::colliding_keys(write);
    let wider = write.schema.filter(|_| is_partial).and_then(|table| {
        table.keys.iter().find(|unique| {
            let mut columns = unique.parts.iter().flat_map(Expr::columns);
            columns.any(|name| key.iter().any(|one| one.column == name))
                && !has_null_part(write, unique)
        })
    });
    let computed = colliding
        .iter()
        .copied()
        .find(|unique| is_computed_from(write, unique, key));
    // The joined table stands for the rest of such a key.
    let through_join = colliding
        .iter()
        .copied()
        .filter(|_| key.iter().any(|one| one.term.is_bound()) && is_narrowed_by_join(pair, key))
        .find(|unique| includes(unique, key));
    let is_same_person = key.iter().any(|one| is_outside_identity(&one.column));
    let of_profile = colliding
        .iter()
        .copied()
        .find(|unique| is_same_person && !unique.is_primary);
    let coverage = match wider.or(through_join).or(computed).or(of_profile) {
        Some(unique) if !matches!(coverage, Coverage::Covered(_)) => Coverage::Covered(unique),
        _ => coverage,
    };
    let is_uncovered = matches!(coverage, Coverage::Uncovered(_));
    if !is_uncovered && let Some(race) = super::first_secret::check(world, pair) {
        return Some(race);
    }
    let resolves = write.query.conflict.is_some()
        || matches!(coverage, Coverage::Covered(key) if key.resolves_conflicts);
    if !is_uncovered
        && (resolves
            || world.handles_duplicate(pair.trace, write)
            || world.ignores_failure(pair.trace, write.event)
            || is_refill && pair.trace.swallowed.contains(&write.event.id))
    {
        return None;
    }
    if stops_twin(read, write, key)
        || is_uncovered && is_refill && !adds_many(write) && is_also_added_freely(world, write)
    {
        return None;
    }

    // An insert that also runs when a row was found relies on its key, and not on the check.
    let runs_either_way =
        pair.inline.is_none() && !is_refill && !pair.facts.iter().any(|fact| fact.is_certain);
    // An upsert names its own key, on which it meets its twin's row.
    if write.overwrites() && !colliding.is_empty()
        || resolves
            && (adds_many(write) || runs_either_way)
            && colliding.iter().any(|unique| includes(unique, key))
    {
        return None;
    }

    let picks_one_of_many =
        !read.query.order_by.is_empty() && read.query.limit.is_some() && read.query.lock.is_none();
    let is_random = |(column, term): &(Name, Term)| {
        !column.ends_with("id")
            && term
                .dependencies
                .iter()
                .any(|one| matches!(one.origin.root, Root::Fresh(_)))
    };
    let is_further_tested = pair
        .facts
        .iter()
        .any(|fact| !read.tested_columns(fact).is_empty());
    if picks_one_of_many
        && is_uncovered
        && (is_further_tested || write.inserted().iter().any(is_random))
    {
        return None;
    }
    let bound: Vec<&Equality> = key
        .iter()
        .filter(|one| {
            one.term.is_bound()
                || one.conjunct.is_none()
                || key.iter().all(|one| !one.term.is_bound())
        })
        .collect();
    let names = listed(bound.iter().map(|one| one.column));
    let (table, first) = (
        write.table,
        if read.verb() == Verb::Select || pair.inline.is_some() {
            "SELECT".into()
        } else {
            verb_name(read.query)
        },
    );
    let message = match coverage {
        Coverage::Covered(_) => format!(
            "two requests can both insert a `{table}` row with the same {names}, and the second fails"
        ),
        _ => format!("two requests can both add a `{table}` row with the same {names}"),
    };
    let severity = if is_uncovered && !is_refill {
        Severity::Error
    } else {
        Severity::Warning
    };
    let labels = [
        if is_refill {
            "both delete here, and neither sees the other's new rows"
        } else {
            "both find no row here"
        },
        "and both insert here",
    ];
    let outcome = if matches!(coverage, Coverage::Covered(_)) {
        "duplicate key error"
    } else {
        "two rows"
    };
    let mut draft = Draft::of_pair(world, pair, severity, message, labels).in_lockstep(
        &format!("{first} finds no row"),
        "INSERT",
        outcome,
    );
    draft = match coverage {
        Coverage::Covered(unique) => draft.pointing(unique.span, "this key refuses the second row, and nothing handles that error"),
        Coverage::Uncovered(Some((unique, why))) => draft.pointing(unique.span, format!("this key {why}")),
        Coverage::Uncovered(None) => {
            let column = write.schema.and_then(|table| table.column(bound.first()?.column));
            draft.pointing(column.map(|column| column.span).unwrap_or_default(), "nothing makes this unique")
        }
        Coverage::Unknown => draft.noting(format!("the keys of `{table}` are not known; with a unique key, the second request fails instead")),
    };
    if let Some(other) = colliding.first().filter(|_| is_uncovered && !resolves) {
        draft = draft.noting(format!(
            "if the two rows also agree on {}, the second request fails instead",
            listed(other.parts.iter().flat_map(Expr::columns))
        ));
    }
    if let Some(reason) = excuse(world, pair, key, &coverage) {
        draft = draft.at_most(Severity::Note).noting(reason);
    }
    let key_exists = matches!(coverage, Coverage::Covered(_));
    let is_in_key = |one: &&Equality| {
        bound.iter().any(|other| other.column == one.column)
            || key_exists && write.is_key_column(one.column)
    };
    draft.problem.key = key
        .iter()
        .filter(is_in_key)
        .map(|one| key_part(&one.part))
        .collect();
    // A check for one `role` says nothing of the other roles.
    let is_one_value = key.iter().all(|one| one.term.constant().is_some());
    let filters = key
        .iter()
        .filter(|one| !is_in_key(one) || !key_exists && is_one_value)
        .filter_map(|one| one.conjunct);
    draft.problem.key_filter = key_filter(read, filters);
    if let ([only], false) = (&bound[..], key_exists) {
        draft
            .problem
            .key_filter
            .extend(unless_blank(write, only.column));
    }
    draft.problem.key_exists = key_exists;
    let mut checked: Vec<_> = bound.iter().map(|one| one.column).collect();
    checked.sort_unstable();
    with_remedy(world, pair, key, draft).race(Subject::MissingRow, checked)
}

/// Any number of rows may keep a column's blank default.
fn unless_blank(write: &Access, name: Name) -> Option<Expr> {
    let blank = write.schema?.column(name)?.default.clone()?;
    let column = Expr::Column { table: None, name };
    (blank == Expr::Literal("''".into()))
        .then(|| Expr::Binary(Operator::NotEqual, column.into(), blank.into()))
}

/// A row with NULL in a key's column collides with nothing.
fn has_null_part(write: &Access, unique: &crate::schema::Key) -> bool {
    let is_part = |name| {
        unique
            .parts
            .iter()
            .any(|part| matches!(part, Expr::Column { name: own, .. } if *own == name))
    };
    !unique.nulls_not_distinct
        && write
            .inserted()
            .iter()
            .any(|(name, term)| term.is_null() && is_part(*name))
}

fn includes(unique: &crate::schema::Key, checked: &[Equality]) -> bool {
    let mut bound = checked.iter().filter(|one| one.term.is_bound());
    bound.all(|one| unique.parts.contains(&one.part.unqualified()))
}

/// Why a race that is there will seldom matter.
fn excuse<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    key: &[Equality],
    coverage: &Coverage,
) -> Option<&'static str> {
    let table = pair.write.table;
    let checked = |name| key.iter().find(|one| one.column == name);
    match coverage {
        Coverage::Covered(unique) if unique.is_primary => {
            let [Expr::Column { name, .. }] = unique.parts[..] else {
                return None;
            };
            let id = &checked(name)?.term;
            if world.draws_at_random(table, name) {
                return Some(
                    "this is a note because these ids are drawn at random, so only a repeat of one request can collide",
                );
            }
            let is_given = id
                .dependencies
                .data()
                .all(|one| matches!(one.origin.root, Root::Parameter(_)));
            let is_saved =
                pair.read.verb() == Verb::Update || update_of_found_row(world, pair).is_some();
            (name == "id" && is_given && is_saved).then_some(
                "this is a note because the record brings its own id, so only a repeat of one request can collide",
            )
        }

        Coverage::Uncovered(_) if has_word(&table, &["audit", "log"]) => {
            Some("this is a note because it only repeats an entry in a log")
        }

        _ => None,
    }
}

/// An id that is made from what was checked, such as a name-based UUID, is the twin's id too.
fn is_computed_from(write: &Access, unique: &crate::schema::Key, checked: &[Equality]) -> bool {
    let [Expr::Column { name, .. }] = &unique.parts[..] else {
        return false;
    };
    let inserted = write.inserted();
    let Some((_, id)) = inserted.iter().find(|(column, _)| column == name) else {
        return false;
    };
    unique.is_primary
        && checked
            .iter()
            .any(|one| one.column != *name && one.term.dependencies.overlaps(&id.dependencies))
}

/// The twin fails at an earlier insert of the same values, and never gets this far.
fn is_behind_unique_insert<'a>(world: &World<'a>, pair: &Pair<'a>, checked: &[Equality]) -> bool {
    let check = pair.read.event;
    let surely_ran = world
        .before(pair.trace, check)
        .filter(|event| event.arm == check.arm);
    let earlier = surely_ran.filter_map(|event| Access::writing(world, event));
    let mut inserts = earlier.filter(|insert| {
        insert.verb() == Verb::Insert
            && insert.query.conflict.is_none()
            && insert.table != pair.write.table
            && !pair.trace.survived.contains(&insert.event.id)
    });
    inserts.any(|insert| {
        let inserted = insert.inserted();
        let is_checked = |column| {
            inserted
                .iter()
                .any(|(name, term)| *name == column && is_function_of(term, checked))
        };
        crate::judge::colliding_keys(&insert)
            .iter()
            .any(|key| key.parts.iter().flat_map(Expr::columns).all(is_checked))
    })
}
