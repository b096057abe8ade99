//! Whether a check before an insert is best made a key, an upsert or a lock.

use super::checked_key::{is_fixed, is_opaque};
use super::draft::{Draft, direction};
use super::refill::adds_many;
use crate::advice::{Problem, Remedy};
use crate::judge::{Access, Equality, Pair, Reading, Term, World, colliding_keys};
use crate::model::{Action, Event, Fact, Fetch, Root, Tag, Test};
use crate::name::has_word;
use crate::schema::Key;
use crate::source::Name;
use crate::sql::{Expr, Operator, Verb};

const NAME_WORDS: &[&str] = &["name", "username", "key", "email", "slug", "code", "id"];

/// A key must refuse no row that the check lets in. Where none can, a lock does the job.
pub(super) fn with_remedy<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    key: &[Equality],
    mut draft: Draft<'a>,
) -> Draft<'a> {
    let (read, write) = (&pair.read, &pair.write);
    // Many rows share the key by design.
    let is_seeding = pair.inline.is_none()
        && read.event.each.is_none()
        && adds_many(write)
        && key.iter().all(|one| one.conjunct.is_some() && !one.is_many);
    if read.verb() == Verb::Delete && adds_many(write)
        || !draft.problem.key_exists
            && (is_seeding
                || is_partly_unknown(read)
                || asks_for_any_of_kind(key)
                || tests_other_table(pair)
                || is_narrowed_by_join(pair, key)
                || is_narrowed_by_program(pair, key)
                || has_other_test(read, &draft.problem.key)
                || is_first_child(world, pair, key))
    {
        return draft.fixed_by_parent_lock(world, read);
    }
    let remedy = if read.verb() != Verb::Select || is_found_row_used(world, pair) {
        Remedy::Upsert
    } else {
        Remedy::UniqueConstraint
    };
    // The upsert takes the place of the update that only a found row gets.
    let matches_null = read
        .query
        .filter
        .iter()
        .any(|test| matches!(test, Expr::Binary(Operator::NullSafeEqual, ..)));
    let update = update_of_found_row(world, pair);
    draft.problem.around.changes_found_row = update.is_some();
    draft.problem.around.treats_new_row_apart = treats_new_row_apart(world, pair);
    // On a key with fewer columns than the check, an upsert would change another owner's row.
    let is_whole = |unique: &&Key| {
        key.iter().filter(|one| one.term.is_bound()).all(|one| {
            unique
                .parts
                .iter()
                .flat_map(Expr::columns)
                .any(|name| name == one.column)
        })
    };
    let meets_others = draft.problem.key_exists && !colliding_keys(write).iter().any(is_whole);
    let work = pair
        .consequences(world, &pair.facts)
        .find(|event| world.is_unrepeatable(event));
    draft = draft.after_work(work.filter(|_| !pair.facts.is_empty()));
    if let Some(update) = update.filter(|update| {
        !matches_null && !meets_others && !pair.trace.leads(write.event, update.event)
    }) {
        fold_into_upsert(&mut draft.problem, pair, &update);
    }
    draft.fixed_by(remedy)
}

/// Whether the path for a missing row does more than insert it: another write, an effect, a refusal.
fn treats_new_row_apart<'a>(world: &World<'a>, pair: &Pair<'a>) -> bool {
    let (read, write) = (pair.read.event, pair.write.event);
    let is_work = |event: &Event| {
        matches!(event.action, Action::Effect(_)) || event.sent().is_some_and(|sent| sent.writes)
    };
    let is_for_new_row = |event: &&Event| {
        event.id != write.id && pair.facts.iter().all(|fact| event.guard.contains(fact))
    };
    let later_tests = write.guard.without(&read.guard);
    let is_gate = |fact: &Fact| {
        fact.is_certain
            && !fact.concerns(read.id)
            && !matches!(fact.test(), Test::Is(Tag::Err | Tag::Ok))
    };
    pair.read.verb() == Verb::Select
        && pair.inline.is_none()
        && (world
            .after(pair.trace, read)
            .filter(is_for_new_row)
            .any(is_work)
            || later_tests.iter().any(is_gate))
}

/// `lower(coalesce(email, ''))` only satisfies a type, and as a key would let just one row lack an email.
pub(super) fn key_part(checked: &Expr) -> Expr {
    let mut part = checked.unqualified();
    for operand in part.operands_mut() {
        if let Expr::Call(name, inner) = operand
            && *name == "coalesce"
            && let [column, Expr::Literal(_)] = &inner[..]
        {
            *operand = column.clone();
        }
    }
    part
}

/// A test that is not understood may be on a column that the key would lack.
fn is_partly_unknown(read: &Access) -> bool {
    let is_unknown =
        |conjunct: &Expr| is_opaque(read, conjunct) && conjunct.columns().next().is_none();
    read.query.has_hidden_clause || read.query.filter.iter().any(is_unknown)
}

/// "Is there an admin yet?" does not mean that there may never be two, where a check for one name does.
fn asks_for_any_of_kind(key: &[Equality]) -> bool {
    key.iter()
        .all(|one| one.term.constant().is_some() && !has_word(&one.column, NAME_WORDS))
}

/// The check asks for a constant in a joined table.
pub(super) fn tests_other_table(pair: &Pair) -> bool {
    let read = &pair.read;
    pair.inline.is_none()
        && read.query.filter.iter().any(|conjunct| {
            read.columns_in(conjunct).next().is_none()
                && conjunct.columns().next().is_some()
                && read.event.dependencies_of(conjunct).is_empty()
                && conjunct.walk().any(|part| matches!(part, Expr::Literal(_)))
        })
}

/// The check tests a column in a way that neither the key nor its predicate can repeat.
fn has_other_test(read: &Access, key: &[Expr]) -> bool {
    let is_in_key = |column| {
        key.iter()
            .flat_map(Expr::columns)
            .any(|name| name == column)
    };
    // `id <> $1` only leaves out the row that is being saved.
    let is_own_row = |conjunct: &Expr| {
        conjunct
            .walk()
            .any(|part| matches!(part, Expr::Binary(Operator::NotEqual, ..)))
            && read
                .columns_in(conjunct)
                .all(|column| read.is_key_column(column))
    };
    let pinned = read.equalities().into_iter().filter_map(|one| one.conjunct);
    pinned.chain(read.other_conjuncts()).any(|conjunct| {
        !is_fixed(read, conjunct)
            && !is_own_row(conjunct)
            && !read.columns_in(conjunct).any(is_in_key)
    })
}

/// The program passes over some of the rows that were found, by a column outside the key.
fn is_narrowed_by_program(pair: &Pair, key: &[Equality]) -> bool {
    let mut tested = pair
        .facts
        .iter()
        .filter(|fact| pair.read.presence(fact).is_none())
        .flat_map(|fact| pair.read.tested_columns(fact));
    tested.any(|column| {
        !pair.read.is_key_column(column) && key.iter().all(|one| one.column != column)
    })
}

/// The check also picks by a value of a joined table, for which no column of the key stands.
pub(super) fn is_narrowed_by_join(pair: &Pair, key: &[Equality]) -> bool {
    let read = &pair.read;
    let picks_elsewhere = |conjunct: &Expr| {
        let inputs = read.event.dependencies_of(conjunct);
        read.columns_in(conjunct).next().is_none()
            && conjunct.columns().next().is_some()
            && inputs.data().next().is_some()
            && key
                .iter()
                .all(|one| !one.term.dependencies.overlaps(&inputs))
    };
    pair.inline.is_none()
        && key.iter().all(|one| one.conjunct.is_some())
        && read.query.filter.iter().any(picks_elsewhere)
}

/// "Has it any children yet?", where they are loaded as a list, or another statement adds more with no such check.
fn is_first_child<'a>(world: &World<'a>, pair: &Pair<'a>, key: &[Equality]) -> bool {
    let write = &pair.write;
    let bound: Vec<_> = key.iter().filter(|one| one.term.is_bound()).collect();
    let ([only], Some(table)) = (&bound[..], write.schema) else {
        return false;
    };
    let query = pair.read.query;
    let is_listed = pair.read.event.fetch == Fetch::All
        && query.limit.is_none()
        && (query.outputs.len() > 2
            || query
                .outputs
                .iter()
                .any(|output| matches!(output.expr, Expr::Star(_))));
    let adds_another = |(_, id): &(_, crate::model::EventId)| {
        Access::writing(world, &world.flow[*id]).is_some_and(|other| {
            other.verb() == Verb::Insert
                && other.event.origin() != write.event.origin()
                && other.inserted().iter().any(|(column, term)| {
                    *column == only.column
                        && term
                            .dependencies
                            .data()
                            .all(|one| matches!(one.origin.root, Root::Parameter(_)))
                })
        })
    };
    table
        .foreign_keys
        .iter()
        .any(|key| key.columns == [only.column])
        && (is_listed
            || key.len() == 1
                && pair.read.other_conjuncts().next().is_none()
                && !is_found_row_used(world, pair)
                && world
                    .flow
                    .writes
                    .get(&write.table)
                    .is_some_and(|all| all.iter().any(adds_another)))
}

/// The update that a row gets instead, if the check finds it.
pub(super) fn update_of_found_row<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Access<'a>> {
    world
        .after(pair.trace, pair.read.event)
        .filter(|later| !pair.trace.dominates(pair.write.event, later))
        .filter_map(|later| Access::writing(world, later))
        .find(|other| other.table == pair.write.table && other.verb() == Verb::Update)
        .filter(|_| pair.read.verb() == Verb::Select)
}

/// An upsert can stand for the update only if that writes what the insert does, or adds to one column.
fn fold_into_upsert<'a>(problem: &mut Problem<'a>, pair: &Pair<'a>, update: &Access<'a>) {
    let (inserted, updated) = (pair.write.inserted(), update.updated());
    let carried = pair.carried(&updated);
    let mut from_row = carried.iter().filter(|(_, _, from)| from.is_data());
    let moved = match (from_row.next(), from_row.next()) {
        (None, _) => None,
        (Some((column, Reading::Column(source, _), from)), None)
            if source == column
                && let Some(change) = direction(update, *column, from.change) =>
        {
            Some((*column, change))
        }
        _ => return,
    };
    let is_unlike_insert = |(column, term): &(Name, Term)| {
        matches!(term.expr, Expr::Placeholder(_))
            && moved.is_none_or(|(name, _)| name != *column)
            && inserted
                .iter()
                .any(|(name, new)| name == column && is_other_value(new, term))
    };
    // `new || old` takes nothing from the row but a choice.
    let row = Root::Row(pair.read.event.id);
    let is_chosen_by_row = |(_, term): &(Name, Term)| {
        term.dependencies
            .iter()
            .any(|one| one.origin.root == row && !one.is_data())
    };
    if !updated
        .iter()
        .any(|one| is_unlike_insert(one) || is_chosen_by_row(one))
    {
        problem.read = Some(update.query);
        (problem.column, problem.change) = moved.unzip();
    }
}

fn is_other_value(inserted: &Term, updated: &Term) -> bool {
    let has_input = |term: &Term| {
        !term.is_clock()
            && term
                .dependencies
                .data()
                .any(|one| matches!(one.origin.root, Root::Parameter(_)))
    };
    inserted.differs(updated)
        || inserted.is_null() != updated.is_null()
        || has_input(inserted) && has_input(updated) && !inserted.is_same(updated)
}

/// Whether a row that is found is returned or updated, and not refused.
fn is_found_row_used<'a>(world: &World<'a>, pair: &Pair<'a>) -> bool {
    // An outer join gives its other table's row either way.
    if pair.facts.iter().any(|fact| pair.read.is_unmatched(fact)) {
        return update_of_found_row(world, pair).is_some();
    }
    let is_absence = |fact: &Fact| pair.read.presence(fact) == Some(false);
    if pair.needed_for_success().iter().any(is_absence) {
        return false;
    }
    let row = Root::Row(pair.read.event.id);

    let is_returned = pair
        .trace
        .result
        .payload(Tag::Ok)
        .dependencies()
        .data()
        .any(|one| one.origin.root == row);
    pair.write.verb() == Verb::Merge
        || (is_returned && !pair.read.is_aggregate())
        || update_of_found_row(world, pair).is_some()
        || world.after(pair.trace, pair.read.event).any(|later| {
            later.operands.iter().any(|(_, value)| {
                value
                    .dependencies()
                    .data()
                    .any(|one| one.origin.root == row)
            })
        })
}
