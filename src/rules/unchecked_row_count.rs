//! A write's `WHERE` is the guard, but what follows assumes that it won.

use super::checked_key::checked_keys;
use super::draft::{Draft, Race, verb_name};
use super::{Check, check_then_update};
use crate::advice::{self, Remedy};
use crate::finding::Severity;
use crate::flow::{Trace, Unit};
use crate::ir::{Type, TypeKind};
use crate::judge::{
    Access, Coverage, Equality, Pair, Subject, Term, World, coverage, is_version_column,
};
use crate::library::Library;
use crate::model::types;
use crate::model::{Action, Change, Event, Fetch};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{ConflictForm, Expr, Operator, Verb};

pub const CHECKS: &[Check] = &[
    Check::Event(ignored),
    Check::Event(super::row_counter::check),
    Check::Pair(after_test),
    Check::Pair(after_absence),
    Check::Statement(lost_contest),
    Check::Statement(cannot_tell),
];

pub(super) const UNHEEDED: &str = "nothing looks at how many rows this changed";

/// `false`, which clears a flag, is spelled 0.
const AWAKE_STATES: &[&str] = &["active", "open", "online", "0"];

const TOUCH_WORDS: &[&str] = &[
    "login", "seen", "used", "active", "activity", "access", "accessed", "updated",
];

fn ignored<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    if event.trail.len() > 2 || event.query()?.verb != Verb::Update {
        return None;
    }
    let write = Access::writing(world, event).filter(Access::is_one_row)?;
    let updated = write.updated();
    let is_guard = |conjunct: &&Expr| {
        // `AND name <> $2` only skips a write that would change nothing.
        let inputs = event.dependencies_of(conjunct);
        let is_ratchet = |term: &Term| match conjunct {
            Expr::Binary(Operator::Less | Operator::Greater, _, bound) => {
                write.term(bound).is_same(term)
            }
            _ => false,
        };
        let is_unlike = matches!(conjunct, Expr::Binary(Operator::NotEqual, ..));
        let compares_with_new = |(column, term): &(Name, Term)| {
            write.relative_change(*column, term).is_none()
                && !term.is_clock()
                && (term.dependencies.overlaps(&inputs)
                    || is_ratchet(term)
                    || is_unlike && term.constants().len() > 1)
        };
        let is_soft_delete = |name: Name| name.contains("delete");
        let skips_no_op =
            updated.iter().any(compares_with_new) || write.columns_in(conjunct).any(is_soft_delete);

        !skips_no_op
            && write.columns_in(conjunct).any(|name| {
                !write.is_key_column(name) && updated.iter().any(|(column, _)| *column == name)
            })
    };
    let guard = write.query.filter.iter().find(is_guard)?;
    // Noting when a row was last used, at most so often, has no loser.
    let is_touch =
        |column: Name| has_word(&column, &["last", "updated"]) && has_word(&column, TOUCH_WORDS);
    if write.columns_in(guard).any(is_touch)
        && guard
            .walk()
            .any(|part| matches!(part, Expr::Binary(Operator::Less, ..)))
    {
        return None;
    }

    if world.is_outcome_used(trace, event)
        || world.held(event).any(is_lock)
        || event.trail.len() == 2
            && (!is_returned_to(world, event)
                || is_named_as_optional(world, event)
                || trace.survived.contains(&event.id))
    {
        return None;
    }
    let is_amount = updated
        .iter()
        .any(|(column, term)| write.relative_change(*column, term).is_some());
    // Work that the request asks for by a flag of its own does not rest on a change of state.
    let is_optional = |later: &Event| {
        later.arm != event.arm
            && later.each.is_none()
            && !later.guard.without(&event.guard).iter().any(|fact| {
                fact.is_observed() && fact.failure().is_none() && !fact.concerns(event.id)
            })
    };
    // "The first time" and "wake it if it sleeps" are done if needed, on the way to the request's own work.
    let is_on_the_way = |(column, term): &(Name, Term)| {
        write.columns_in(guard).any(|name| name == *column)
            && (has_word(column, &["first"])
                || term
                    .constant()
                    .is_some_and(|state| AWAKE_STATES.contains(&state.as_str())))
    };
    let is_own_work = |later: &'a Event| {
        Access::writing(world, later).is_some_and(|other| {
            let is_given = |(_, term): &(Name, Term)| {
                term.value.is_some_and(|value| value.contents().parameters)
                    && !term.dependencies.overlaps(&write.own_key())
            };
            other.table == write.table || other.inserted().iter().any(is_given)
        })
    };
    let is_incidental = !is_amount && updated.iter().any(is_on_the_way);
    let follows = |later: &&'a Event| {
        later.step != event.step
            && !(is_incidental && is_own_work(later))
            && trace.dominates(event, later)
            && (is_amount || !is_optional(later))
            && world.is_unrepeatable(later)
            && later.trail.len() <= 3
    };
    // After a helper, only what comes straight next can be taken to rest on it.
    let reach = if event.trail.len() == 1 {
        usize::MAX
    } else {
        1
    };
    let is_work = |later: &&Event| {
        later.step != event.step
            && (later.sent().is_some_and(|sent| sent.writes)
                || matches!(later.action, Action::Effect(_)))
    };
    let consequence = world
        .after(trace, event)
        .filter(is_work)
        .take(reach)
        .find(follows)?;
    // Retiring the current row, if there is one, only makes room for its successor.
    let adds_successor = |later: &Event| {
        later
            .query()
            .is_some_and(|query| query.verb == Verb::Insert && query.table == Some(write.table))
    };
    let pinned = write.equalities();
    let is_pinned = |column: Name| pinned.iter().any(|one| one.column == column);
    let mut keys = write.schema.iter().flat_map(|table| &table.keys);
    let is_by_own_id = is_pinned("id".into())
        || keys
            .any(|key| key.is_primary && key.parts.iter().flat_map(Expr::columns).all(is_pinned));
    if !is_by_own_id && !is_amount && world.after(trace, event).any(adds_successor) {
        return None;
    }
    let (column, term) = updated
        .iter()
        .find(|(column, _)| write.columns_in(guard).any(|name| name == *column))?;
    let change = write.relative_change(*column, term);
    let mut draft = unheeded(world, trace, &write, guard, *column)
        .showing(consequence, "so this happens for the loser too")
        .interleaved(&[
            "A: UPDATE changes the row",
            "B: UPDATE changes nothing",
            "A: goes on",
            "B: goes on → both act as the winner",
        ]);

    draft.problem.change = change.map(|change| {
        if change == Change::Decreased {
            advice::Change::Decrease
        } else {
            advice::Change::Increase
        }
    });
    Some(draft.fixed_by(if change.is_some() {
        Remedy::ConditionalUpdate
    } else {
        Remedy::GuardedTransition
    }))
}

/// A helper such as `reopen_if_closed` says by its name that changing nothing is no failure.
fn is_named_as_optional(world: &World, write: &Event) -> bool {
    let Some(Unit::Function(helper)) = world.unit_at(write.origin()) else {
        return false;
    };
    let returns_nothing = |output: &Type| matches!(&**types::innermost(output), TypeKind::Tuple(items) if items.is_empty());
    has_word(
        &world.program.function(helper).name,
        &["if", "maybe", "ensure"],
    ) && returns_nothing(&world.program.signature(helper).output)
}

/// The write repeats an earlier test, but both requests go on, since neither asks who won.
fn after_test<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let write = &pair.write;
    let is_guarded = write.verb() == Verb::Update
        && write
            .query
            .assignments
            .iter()
            .any(|one| write.tests_column(one.column));
    if !is_guarded
        || pair.read.verb() != Verb::Select
        || !pair.is_same_table()
        || pair.inline.is_some()
        || write.event.trail.len() > 1 && !is_returned_to(world, write.event)
        || write.event.trail.len() > 3
        || world.is_outcome_used_on_the_way(pair.trace, write.event)
    {
        return None;
    }
    // An earlier write to the row may have claimed it, and this one only finishes that.
    let mut between = world
        .before(pair.trace, write.event)
        .take_while(|event| event.step >= pair.read.event.step);
    if between.any(|event| {
        event
            .query()
            .is_some_and(|query| query.verb == Verb::Update && query.table == Some(write.table))
    }) {
        return None;
    }
    let mut race = check_then_update::tested_then_changed(world, pair, true)?;
    race.draft.message = unheeded_message(write);
    race.draft.primary.text = UNHEEDED.to_owned();
    Some(race)
}

/// The insert lets a duplicate pass in silence, so both requests that found no row count theirs.
fn after_absence<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let write = &pair.write;
    if write.query.conflict.is_none()
        || write.overwrites()
        || pair.read.verb() != Verb::Select
        || pair.inline.is_some()
        || !pair.is_same_table()
        || !pair.is_after_absence()
        || write.event.trail.len() > 2
    {
        return None;
    }
    let key = checked_keys(world, pair)?
        .into_iter()
        .next()
        .filter(|key| matches!(coverage(write, key), Coverage::Covered(_)))?;
    let counts = |event: &&'a Event| {
        event.step != write.event.step
            && Access::writing(world, event).is_some_and(|other| other.increments())
    };
    let consequence = pair
        .consequences(world, &pair.facts)
        .find(counts)
        .filter(|_| !world.is_outcome_used_on_the_way(pair.trace, write.event))?;
    let mut draft = Draft::of_pair(
        world,
        pair,
        Severity::Error,
        unheeded_message(write),
        ["both find no row here", UNHEEDED],
    )
    .showing(consequence, "so this happens for the loser too")
    .in_lockstep("finds no row", "INSERT", "inserts nothing, and goes on");
    draft.problem.key = key.iter().map(|one| one.part.unqualified()).collect();
    draft.problem.key_exists = true;
    draft.fixed_by(Remedy::GuardedTransition).race(
        Subject::MissingRow,
        key.iter().map(|one| one.column).collect(),
    )
}

/// A version test or a lease exists only to tell the winner, whatever follows it.
fn lost_contest<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> Option<Draft<'a>> {
    let on_conflict = write
        .query
        .conflict
        .iter()
        .flat_map(|conflict| &conflict.filter);
    let updated = write.updated();
    let is_counted = |term: &Term| {
        term.dependencies
            .data()
            .any(|from| from.change.is_arithmetic())
    };
    let is_version = |one: &Equality| {
        let is_replaced = |(column, term): &(Name, Term)| {
            *column == one.column
                && (write.relative_change(*column, term).is_some()
                    || is_counted(term)
                    || is_counted(&one.term))
        };
        one.term.is_bound() && is_version_column(&one.column) && updated.iter().any(is_replaced)
    };
    let is_lease = write.verb() == Verb::Insert
        && has_word(&write.table, &["leader", "leaders", "lease", "leases"]);
    let mut tests = write
        .query
        .filter
        .iter()
        .chain(on_conflict)
        .filter_map(|conjunct| Some((conjunct, write.equality(conjunct)?)));
    let (guard, test) = tests.find(|(_, one)| is_version(one) || is_lease)?;
    if world.is_outcome_used(trace, write.event)
        || write.event.fetch == Fetch::One
        || world.held(write.event).any(is_lock)
    {
        return None;
    }
    let draft = unheeded(world, trace, write, guard, test.column).interleaved(&[
        "A: changes the row",
        "B: changes nothing",
        "B: goes on → its change is lost in silence",
    ]);

    Some(draft.fixed_by(Remedy::GuardedTransition))
}

fn unheeded<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    write: &Access<'a>,
    guard: &Expr,
    column: Name,
) -> Draft<'a> {
    let mut draft = Draft::new(
        world,
        trace,
        write.event,
        Severity::Error,
        unheeded_message(write),
        UNHEEDED,
    );
    draft.problem.column = Some(column);
    draft.problem.precondition = vec![guard.unqualified()];
    draft
}

pub(super) fn unheeded_message(write: &Access) -> String {
    format!(
        "this {} of `{}` may change no row, and the code goes on as if it had",
        verb_name(write.query),
        write.table
    )
}

pub(super) fn is_lock(held: &Event) -> bool {
    held.sent().is_some_and(|sent| sent.is_explicit_lock())
}

/// Whether a helper does nothing but this write, so that its caller stands where it would.
pub(super) fn is_returned_to(world: &World, event: &Event) -> bool {
    let helper = world
        .unit_at(event.origin())
        .and_then(|unit| world.flow.trace(unit));
    helper.is_some_and(|helper| {
        world
            .events(helper)
            .filter(|inner| inner.query().is_some())
            .count()
            == 1
            && helper.consulted.is_empty()
    })
}

/// With found rows reported, a duplicate that changes nothing counts as one row, like an insert.
fn cannot_tell<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> Option<Draft<'a>> {
    let conflict = write.query.conflict.as_ref()?;
    let library = write.event.session.as_ref()?.kind.library;
    let is_diesel = matches!(library, Library::Diesel | Library::DieselAsync);
    let is_no_op = match conflict.form {
        ConflictForm::OnDuplicateKey => is_diesel || library == Library::Sqlx,
        ConflictForm::OnConflict => {
            is_diesel && write.engine.is_some_and(|engine| engine.is_innodb())
        }
        _ => false,
    };
    let count = crate::model::Root::Count(write.event.id);
    let tests_count = |value: &crate::model::Value| {
        value
            .dependencies()
            .iter()
            .any(|one| one.origin.root == count && one.change == Change::Chosen)
    };
    let is_tested = tests_count(&trace.result)
        || trace.consulted.contains(&write.event.id)
        || world.after(trace, write.event).any(|later| {
            later
                .guard
                .iter()
                .any(|fact| write.presence(fact).is_some())
        });
    if !is_no_op || !write.updated().is_empty() || !is_tested {
        return None;
    }
    let message = format!(
        "the row count of this upsert into `{}` is 1 for a duplicate too",
        write.table
    );
    let draft = Draft::new(
        world,
        trace,
        write.event,
        Severity::Error,
        message,
        "this driver reports rows found, and not rows changed",
    );
    Some(
        draft
            .fixed_by(Remedy::UniqueConstraint)
            .without_concurrency(),
    )
}
