//! While a transaction is open, related work goes to the pool.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, World};
use crate::model::Event;
use crate::sql::Verb;

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let session = event
        .session
        .as_ref()
        .filter(|session| session.is_pooled && session.is_autocommit() && !event.held.is_empty())?;
    let outside = Access::of(world, event).filter(|_| !event.is_detached)?;
    let is_write = outside.verb() != Verb::Select;
    let is_related = |inside: &Access<'a>| {
        let uses_its_row = event.operands.iter().any(|(_, value)| {
            value
                .dependencies()
                .data()
                .any(|one| one.origin.root.event() == Some(inside.event.id))
        });
        let shares = |values: &crate::model::Dependencies| {
            inside
                .event
                .operands
                .iter()
                .any(|(_, value)| value.dependencies().overlaps(values))
        };
        let is_same_column = |one: &crate::judge::Equality| {
            inside.inserted().iter().any(|(column, term)| {
                *column == one.column && term.is_bound() && term.is_same(&one.term)
            })
        };
        let is_same_rows = inside.table == outside.table
            && (uses_its_row
                || inside.own_key().overlaps(&outside.own_key())
                || (inside.query.conflict.is_none()
                    && outside.equalities().iter().any(is_same_column)));
        let is_child = outside.verb() == Verb::Insert
            && inside.verb() != Verb::Update
            && outside.schema.is_some_and(|table| {
                table
                    .foreign_keys
                    .iter()
                    .any(|key| key.parent == inside.table)
            })
            && shares(&outside.own_key());
        let is_same_database = inside.engine == outside.engine;
        let blocks_all = is_write && inside.engine.is_some_and(|engine| engine.has_one_writer());
        is_same_database
            && (is_same_rows
                || is_child
                || blocks_all
                || (is_write && uses_its_row && !world.is_record(outside.table)))
    };
    let is_in_other_transaction = |held: &&Event| {
        held.step != event.step
            && held.session.as_ref().is_some_and(|other| {
                other.transaction.is_some() && !other.is_same_connection(session)
            })
    };
    let touches = |held: &&Event| {
        held.sent()
            .is_some_and(|sent| sent.writes || (is_write && sent.locks_rows))
    };
    // A statement that met no row left nothing to see or to wait for.
    let inside = world
        .surely_held(event)
        .filter(is_in_other_transaction)
        .filter(touches)
        .filter_map(|held| Access::of(world, held))
        .filter(|inside| {
            !event
                .guard
                .iter()
                .any(|fact| fact.is_certain && inside.presence(fact) == Some(false))
        })
        .find(is_related)?;
    let (message, steps): (_, &[&str]) = if is_write {
        (
            format!(
                "this write to `{}` goes to the pool while a transaction is open",
                outside.table
            ),
            &[
                "A: writes in its transaction",
                "A: writes on a second connection → waits for itself, or survives a rollback",
            ],
        )
    } else {
        (
            format!(
                "this read of `{}` goes to the pool, and cannot see what the open transaction wrote",
                outside.table
            ),
            &[
                "A: writes in its transaction",
                "A: reads on a second connection → sees the old rows",
            ],
        )
    };
    let draft = Draft::new(
        world,
        trace,
        event,
        Severity::Warning,
        message,
        "this runs on another connection",
    );
    Some(
        draft
            .showing(inside.event, "this is not committed yet")
            .interleaved(steps)
            .without_concurrency(),
    )
}
