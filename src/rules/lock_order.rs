//! Locks that two transactions can take in opposite orders.

use std::collections::BTreeMap;

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::{CallSite, Trace};
use crate::judge::{Access, World};
use crate::model::{Action, Event, Order, Root, Test, Value};
use crate::source::Name;
use crate::sql::{Expr, LockStrength, LockWait, Placeholder, Verb};

pub const CHECKS: &[Check] = &[
    Check::Event(in_one_function),
    Check::Project(between_functions),
];

/// A statement that locks rows until its transaction ends, and waits for them.
fn locking<'a>(world: &World<'a>, event: &'a Event) -> Option<Access<'a>> {
    let sent = event.sent()?;
    let access = if sent.writes {
        Access::writing(world, event).filter(|write| {
            write.verb() != Verb::Insert
                || (write.query.conflict.is_some()
                    && !(write.keys_known() && crate::judge::colliding_keys(write).is_empty()))
        })?
    } else {
        let (part, lock) = event.query().filter(|_| sent.locks_rows)?.locking_part()?;
        (lock.strength >= LockStrength::NoKeyUpdate && lock.wait == LockWait::Block)
            .then_some(())?;
        Access::new(world, event, part, part.table?)
    };
    (!access.engine?.has_one_writer()).then_some(access)
}

fn is_explicit(access: &Access) -> bool {
    access.verb() == Verb::Select
}

fn is_serialising(event: &Event) -> bool {
    matches!(
        event.action,
        Action::Lock { is_exclusive: true } | Action::ExternalLock
    ) || event
        .sent()
        .is_some_and(|sent| sent.is_explicit_lock() && !sent.locks_rows)
}

/// The locks that the same transaction took earlier.
fn earlier<'a>(world: &World<'a>, event: &'a Event) -> Vec<Access<'a>> {
    let is_same = |held: &&Event| {
        held.session
            .as_ref()
            .zip(event.session.as_ref())
            .is_some_and(|(a, b)| a.is_same_transaction(b))
    };
    world
        .held(event)
        .filter(is_same)
        .filter_map(|held| locking(world, held))
        .collect()
}

fn in_one_function<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let session = event.session.as_ref()?;
    let lock = (session.is_in_transaction() || event.sent()?.is_batch)
        .then(|| locking(world, event))
        .flatten()?;
    let before = earlier(world, event);
    let draft = batch(world, trace, &lock, &before).or_else(|| {
        event
            .session
            .as_ref()
            .filter(|session| session.is_in_transaction())?;
        two_rows(world, trace, &lock, &before)
            .or_else(|| one_by_one(world, trace, &lock, &before))
            .or_else(|| row_then_set(world, trace, &lock, &before))
            .or_else(|| child_then_parent(world, trace, &lock))
    })?;
    let is_called_in_turn = |_, call: Option<&CallSite>| {
        call.is_some_and(|call| {
            call.held
                .iter()
                .any(|hold| is_serialising(&world.flow[hold.event]))
        })
    };
    if world.held(event).any(is_serialising)
        || world.holds_on_every_chain(trace.unit, &is_called_in_turn)
        || world.handles(trace.unit, event, |kinds| kinds.retry)
    {
        return None;
    }
    Some(finish(draft, &lock))
}

fn finish<'a>(mut draft: Draft<'a>, lock: &Access<'a>) -> Draft<'a> {
    draft.problem.read = Some(lock.query);
    draft
        .interleaved(&[
            "A: locks row 1",
            "B: locks row 2",
            "A: waits for row 2",
            "B: waits for row 1 → deadlock",
        ])
        .fixed_by(Remedy::RowLock)
}

fn warning<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    lock: &Access<'a>,
    how: &str,
    label: &str,
) -> Draft<'a> {
    let message = format!(
        "`{}` rows are locked {how}, so two transactions can deadlock",
        lock.table
    );
    Draft::new(world, trace, lock.event, Severity::Warning, message, label)
}

/// A transfer: two rows of one table, in whichever order the caller names them.
fn two_rows<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    second: &Access<'a>,
    before: &[Access<'a>],
) -> Option<Draft<'a>> {
    let argument = |access: &Access<'a>| {
        let pinned = access
            .equalities()
            .into_iter()
            .find(|one| access.is_key_column(one.column) && one.term.is_bound())?;
        let origin = pinned
            .term
            .value?
            .as_origin()
            .filter(|origin| matches!(origin.root, Root::Parameter(_)))?;
        access.is_one_row().then_some((pinned.column, origin))
    };
    let first = before
        .first()
        .filter(|first| first.table == second.table && first.event.step != second.event.step)?;
    let ((column, mine), (other, theirs)) = (argument(second)?, argument(first)?);
    let is_symmetric =
        (is_explicit(first) && is_explicit(second)) || (first.increments() && second.increments());
    let is_ordered = second.event.guard.iter().any(|fact| {
        matches!(fact.test(), Test::LessThan(_))
            && fact.operands().all(|value| {
                value
                    .as_origin()
                    .is_some_and(|origin| origin == mine || origin == theirs)
            })
    });
    let is_held = before.iter().any(|held| {
        held.table == second.table && held.own_key().data().any(|one| one.origin == mine)
    });
    (column == other && is_symmetric && !is_ordered && !is_held).then(|| {
        warning(
            world,
            trace,
            second,
            "in the caller's order",
            "and the second here",
        )
        .showing(first.event, "the first row is locked here")
    })
}

/// One statement over many rows, which it takes in the order of a collection.
fn batch<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    lock: &Access<'a>,
    before: &[Access<'a>],
) -> Option<Draft<'a>> {
    let (event, query) = (lock.event, lock.query);
    if is_explicit(lock) {
        let is_unordered = event.fetch == crate::model::Fetch::All
            && !lock.is_one_row()
            && query.order_by.is_empty()
            && query.limit.is_none()
            && event.trail.len() == 1
            && lock.keys_known();
        return (is_unordered && before.is_empty() && !lock.is_aggregate()).then(|| {
            let draft = warning(
                world,
                trace,
                lock,
                "in no set order",
                "this has no `ORDER BY`",
            )
            .at_most(Severity::Note);
            draft.noting("this is a note because the engine mostly scans in one order")
        });
    }
    // The plan decides the order of the rows that `IN (…)` picks, whatever the order of its list.
    let parts: Vec<_> = std::iter::once(query)
        .chain(query.source.as_deref())
        .chain(&query.nested)
        .collect();
    let unnested = parts
        .iter()
        .flat_map(|part| &part.table_functions)
        .flat_map(Expr::walk)
        .filter_map(|part| match part {
            Expr::Placeholder(placeholder) => event.bound(*placeholder),
            _ => None,
        });
    let mut rows = event
        .bound(Placeholder::Named(Name::from("#rows")))
        .into_iter()
        .chain(unnested);
    let is_unordered = rows.next()?.ordering().0 == Order::Hash
        && parts.iter().all(|part| part.order_by.is_empty());
    (is_unordered && !is_under_parent_lock(lock, before)).then(|| {
        warning(
            world,
            trace,
            lock,
            "in a hash collection's order",
            "these rows come in a different order each time",
        )
    })
}

/// Whether an earlier lock already makes transactions over these rows take turns.
fn is_under_parent_lock(lock: &Access, before: &[Access]) -> bool {
    before.iter().any(|held| {
        is_explicit(held)
            || (held.is_one_row()
                && held.table != lock.table
                && held.own_key().overlaps(&lock.own_key()))
            || (held.table != lock.table && lock.own_key().events().any(|id| id == held.event.id))
    })
}

fn one_by_one<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    lock: &Access<'a>,
    before: &[Access<'a>],
) -> Option<Draft<'a>> {
    let event = lock.event;
    let each = event.each.as_ref()?;
    let items: &Value = each.over.as_ref()?;
    let ends_in_loop = || {
        world.after(trace, event).any(|later| {
            later
                .each
                .as_ref()
                .is_some_and(|other| other.span == each.span)
                && later
                    .sent()
                    .is_some_and(|sent| sent.statement == crate::sql::Statement::Commit)
        })
    };
    // A task that the loop spawns has a transaction of its own.
    let is_begun_outside = event.session.as_ref()?.transaction.map_or_else(
        || !event.is_detached && !ends_in_loop(),
        |begin| begin < each.first,
    );
    let outside: Vec<Access> = before
        .iter()
        .filter(|held| held.event.id < each.first)
        .copied()
        .collect();
    if !is_begun_outside
        || !lock.own_key().overlaps(items.dependencies())
        || is_under_parent_lock(lock, &outside)
    {
        return None;
    }
    let how = match items.ordering() {
        (Order::Hash, _) => "in a hash collection's order",
        (Order::Given, Some(source)) => {
            let Root::Count(id) = source.as_origin()?.root else {
                return None;
            };
            let read = Access::of(world, &world.flow[id])
                .filter(|read| read.table == lock.table && read.verb() == Verb::Select)?;
            // An unordered scan mostly repeats its order. One more row, out of turn, breaks that.
            let is_extra = |other: &'a Event| {
                other.each.is_none()
                    && locking(world, other)
                        .is_some_and(|other| other.table == lock.table && other.is_one_row())
            };
            let has_extra = world.after(trace, event).any(is_extra);
            (read.query.order_by.is_empty() && read.query.lock.is_none() && has_extra)
                .then_some("one by one from an unordered SELECT")?
        }
        _ => return None,
    };
    let mut draft = warning(world, trace, lock, how, "each turn locks one more row");
    if world.span(trace.unit).contains(each.span) {
        let head = std::mem::replace(&mut draft.primary.span, each.span);
        draft = draft.pointing(head, "locked here");
    }
    Some(draft)
}

fn row_then_set<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    set: &Access<'a>,
    before: &[Access<'a>],
) -> Option<Draft<'a>> {
    let row = before.first().filter(|row| {
        row.table == set.table
            && row.event.step != set.event.step
            && is_explicit(row)
            && row.is_one_row()
    })?;
    let is_siblings = set
        .own_key()
        .data()
        .any(|one| one.origin.root == Root::Row(row.event.id));
    (is_explicit(set) && !set.is_one_row() && is_siblings).then(|| {
        warning(
            world,
            trace,
            set,
            "one first and then its siblings",
            "then a set that the other's row is in",
        )
        .showing(row.event, "one row is locked here")
    })
}

/// A child's foreign key takes a shared lock on its parent, which both then try to upgrade.
fn child_then_parent<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    parent: &Access<'a>,
) -> Option<Draft<'a>> {
    let is_blocked = match parent.verb() {
        Verb::Select => parent.query.lock.as_ref()?.strength == LockStrength::Update,
        Verb::Update => parent.engine?.foreign_key_blocks_update(),
        _ => false,
    };
    let mut held = world
        .held(parent.event)
        .filter(|_| is_blocked)
        .filter_map(|held| {
            Access::of(world, held)
                .filter(|it| it.verb() != Verb::Select || it.query.lock.is_some())
        });
    let child = held.find_map(|child| {
        if child.table == parent.table {
            return Some(None);
        }
        let key = child
            .schema?
            .foreign_keys
            .iter()
            .find(|key| key.parent == parent.table && child.verb() == Verb::Insert)?;
        let refers = child.inserted().iter().any(|(column, term)| {
            key.columns.contains(column) && term.dependencies.overlaps(&parent.own_key())
        });
        refers.then_some(Some(child))
    })??;
    let message = format!(
        "a `{}` row is inserted before its `{}` row is locked, so two transactions can deadlock",
        child.table, parent.table
    );
    let mut draft = Draft::new(
        world,
        trace,
        parent.event,
        Severity::Warning,
        message,
        "and each then waits for the other's",
    );
    let column = child
        .schema?
        .foreign_keys
        .iter()
        .find(|key| key.parent == parent.table)?;
    draft.problem.parent = Some((
        parent.schema?,
        *column.parent_columns.first()?,
        *column.columns.first()?,
    ));
    (child.event.step != parent.event.step).then(|| {
        draft.showing(
            child.event,
            "the foreign key takes a shared lock on the parent",
        )
    })
}

fn between_functions<'a>(world: &World<'a>) -> Vec<Draft<'a>> {
    let mut orders: BTreeMap<(Name, Name, bool), (&Trace, Access, Access)> = BTreeMap::new();
    for trace in world.flow.traces() {
        let in_transaction = |event: &&Event| {
            event.trail.len() <= 2
                && event
                    .session
                    .as_ref()
                    .is_some_and(|session| session.transaction.is_some())
        };
        for second in world
            .events(trace)
            .filter(in_transaction)
            .filter_map(|event| locking(world, event))
        {
            // Only a transaction's first lock can be the one that the other is waiting for first.
            let before = earlier(world, second.event);
            let Some(first) = before
                .first()
                .filter(|first| first.event.step != second.event.step)
            else {
                continue;
            };
            let is_new = before.iter().all(|held| held.table != second.table)
                && !world.held(second.event).any(is_serialising);
            if is_new && first.is_one_row() && second.is_one_row() {
                let are_explicit = is_explicit(first) && is_explicit(&second);
                orders
                    .entry((first.table, second.table, are_explicit))
                    .or_insert((trace, *first, second));
            }
        }
    }
    let report = |(&(a, b, are_explicit), (trace, first, second)): (
        &(Name, Name, bool),
        &(&'a Trace, Access<'a>, Access<'a>),
    )| {
        let (_, _, opposite) = orders
            .get(&(b, a, are_explicit))
            .filter(|(other, ..)| a > b && other.unit != trace.unit)?;
        let message = format!(
            "`{a}` and `{b}` are locked in opposite orders by two functions, which can deadlock"
        );
        let draft = Draft::new(
            world,
            trace,
            second.event,
            Severity::Warning,
            message,
            &format!("and then `{b}`"),
        )
        .showing(first.event, &format!("this locks `{a}`"))
        .showing(
            opposite.event,
            &format!("while this locks `{a}` after `{b}`"),
        );
        let draft = if are_explicit {
            draft
        } else {
            draft
                .at_most(Severity::Note)
                .noting("this is a note because the two may never meet on the same rows")
        };
        Some(finish(draft, first))
    };
    orders.iter().filter_map(report).collect()
}
