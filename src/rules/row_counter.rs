//! A counter of rows is moved by one after a write that may have added or removed none.

use super::draft::Draft;
use super::unchecked_row_count::{UNHEEDED, is_lock, is_returned_to, unheeded_message};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, Term, World, colliding_keys, pairs};
use crate::model::{Change, Event};
use crate::source::Name;
use crate::sql::{Expr, Verb};

pub fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let query = event.query().filter(|_| event.trail.len() <= 2)?;
    let direction = match query.verb {
        Verb::Insert if query.conflict.is_some() && !query.many_rows && query.source.is_none() => {
            Change::Increased
        }
        Verb::Delete => Change::Decreased,
        _ => return None,
    };
    let write = Access::writing(world, event).filter(|write| !write.overwrites())?;
    let is_write = |later: &&Event| later.sent().is_some_and(|sent| sent.writes);
    let next = world
        .after(trace, event)
        .find(is_write)
        .filter(|next| next.step != event.step && trace.dominates(event, next))?;
    let counter = Access::writing(world, next).filter(|counter| counter.table != write.table)?;
    let counts_rows = |(column, term): &(Name, Term)| {
        counter.relative_change(*column, term) == Some(direction)
            && term
                .expr
                .walk()
                .any(|part| matches!(part, Expr::Literal(one) if one == "1"))
            && is_named_after(column, &write.table)
    };
    let key = colliding_keys(&write).first().copied();
    let may_do_nothing = if query.verb == Verb::Insert {
        key.is_some()
    } else {
        write.is_one_row()
    };
    // A write that follows a look at its row is judged as a pair.
    if !counter.updated().iter().any(counts_rows)
        || !may_do_nothing
        || world.is_outcome_used_on_the_way(trace, event)
        || world.held(event).any(is_lock)
        || event.trail.len() == 2 && !is_returned_to(world, event)
        || pairs(world, trace, write)
            .iter()
            .any(|pair| pair.is_same_table())
    {
        return None;
    }
    let mut draft = Draft::new(
        world,
        trace,
        event,
        Severity::Error,
        unheeded_message(&write),
        UNHEEDED,
    )
    .showing(next, "so this counts a repeat too")
    .interleaved(&[
        "A: changes the row",
        "B: changes nothing",
        "A: moves the counter",
        "B: moves the counter → it is off by one",
    ]);
    draft.problem.key = key
        .iter()
        .flat_map(|key| &key.parts)
        .map(Expr::unqualified)
        .collect();
    draft.problem.key_exists = true;
    Some(draft.fixed_by(Remedy::GuardedTransition))
}

/// `like_count` counts `post_likes`, and `num_followers` counts `follows`.
fn is_named_after(counter: &str, table: &str) -> bool {
    let rows = table.rsplit('_').next().unwrap_or(table);
    let stem = rows
        .strip_suffix("ies")
        .unwrap_or(rows.trim_end_matches('s'));
    stem.len() > 2 && counter.split('_').any(|word| word.starts_with(stem))
}
