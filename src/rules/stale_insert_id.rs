//! The new row's id is asked for in a way that can give another request's.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, Reading, World};
use crate::model::{Action, Change, Event, Identity, Link};
use crate::sql::{Expr, Verb};

pub const CHECKS: &[Check] = &[Check::Event(check)];

const ID_FUNCTIONS: &[&str] = &["last_insert_id", "last_insert_rowid", "lastval", "currval"];

fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let session = event.session.as_ref()?;
    let output = event
        .query()
        .filter(|query| query.verb == Verb::Select && query.outputs.len() == 1)
        .map(|query| &query.outputs[0].expr);
    let asks_connection = matches!(event.action, Action::LastInsertId)
        || output.is_some_and(
            |expr| matches!(expr, Expr::Call(name, _) if ID_FUNCTIONS.contains(&name.as_str())),
        );
    let asks_table = output
        .filter(|expr| matches!(expr, Expr::Call(..)) && !asks_connection)
        .and_then(|expr| {
            let read = Access::of(world, event).filter(|read| read.query.filter.is_empty())?;
            let Reading::Greatest(name, Change::Carried) = read.meaning(expr) else {
                return None;
            };
            read.schema
                .map_or(name == "id", |table| {
                    table
                        .column(name)
                        .is_some_and(|column| column.auto_increment)
                })
                .then_some(read.table)
        });
    if !asks_connection && asks_table.is_none() {
        return None;
    }
    let previous = world
        .before(trace, event)
        .find(|earlier| earlier.query().is_some())?;
    let insert = Access::writing(world, previous)
        .filter(|write| write.verb() == Verb::Insert && previous.step != event.step)?;
    let inserter = previous.session.as_ref()?;
    let is_exclusive = |held: &&Event| {
        matches!(held.action, Action::Lock { is_exclusive: true })
            && previous.holding().any(|id| id == held.id)
    };
    let is_one_hold = world.held(event).any(|held| is_exclusive(&held));
    let is_wrong = match asks_table {
        Some(table) => {
            table == insert.table
                && !(session.is_same_transaction(inserter)
                    && world
                        .level(event)
                        .is_some_and(|level| level.needs_retry() && !level.engine.is_innodb()))
                && !(insert.engine.is_some_and(|engine| engine.has_one_writer())
                    && (is_one_hold || !session.is_autocommit()))
        }
        None => match session.kind.link {
            Link::Pool => {
                !world
                    .flow
                    .settings
                    .iter()
                    .any(|(_, setting)| *setting == crate::model::Setting::PoolSize(1))
                    || !is_one_hold
            }
            Link::SharedConnection => !is_one_hold && is_field(session.connection),
            Link::Connection => {
                !is_one_hold
                    && !session.is_same_connection(inserter)
                    && inserter.connection != Identity::Unknown
                    && session.connection != Identity::Unknown
            }
            Link::Transaction | Link::Unknown => false,
        },
    };
    let message = format!(
        "this can give the id of another request's `{}` row",
        insert.table
    );
    is_wrong.then(|| {
        let mut draft = Draft::new(
            world,
            trace,
            event,
            Severity::Error,
            message,
            "the id is asked for separately",
        )
        .showing(previous, "other inserts can come after this one")
        .interleaved(&["A: INSERT", "B: INSERT", "A: asks for the id → gets B's"]);
        (draft.problem.write, draft.problem.table, draft.problem.read) =
            (Some(insert.query), insert.schema, event.query());
        draft
    })
}

/// A connection in a struct is shared by all who share the struct; an argument may be the caller's own.
fn is_field(connection: Identity) -> bool {
    matches!(connection, Identity::Named(origin) if origin.first_field().is_some())
}
