//! On PostgreSQL, a transaction cannot go on after an error.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::World;
use crate::model::{Event, Fetch, Session};
use crate::sql::{Statement, Verb};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, next: &'a Event) -> Option<Draft<'a>> {
    let session = next
        .session
        .as_ref()
        .filter(|session| session.is_in_transaction())?;
    // A transaction that a callee began and ended is a new one at each call.
    let is_foreign = |session: &Session| {
        session
            .transaction
            .is_some_and(|begin| !trace.contains(begin))
    };
    if is_foreign(session) {
        return None;
    }
    let is_same = |event: &Event| {
        event.session.as_ref().is_some_and(|other| {
            other.is_same_transaction(session)
                && !other.has_savepoint
                && !is_foreign(other)
                && other.transaction == session.transaction
        })
    };
    let failed = next
        .held
        .iter()
        .filter(|hold| hold.is_failure)
        .map(|hold| &world.flow[hold.event])
        .find(|failed| {
            // An update that was asked for one row may have "failed" only by finding none.
            let is_database_error = failed.fetch != Fetch::One
                || failed
                    .query()
                    .is_some_and(|query| query.verb == Verb::Insert && query.conflict.is_none());
            failed.step != next.step && is_database_error && is_same(failed)
        })?;
    let goes_on = match next.statement()? {
        Statement::Query(_) => true,
        Statement::Commit => world
            .held(failed)
            .any(|earlier| is_same(earlier) && earlier.sent().is_some_and(|sent| sent.writes)),
        _ => false,
    };
    // Going on after any error at all is best effort; singling out a duplicate expects to succeed.
    let conflict = failed.query().and_then(|query| query.conflict.as_ref());
    let absorbs_duplicates = conflict
        .is_some_and(|conflict| conflict.target.is_empty() && conflict.constraint.is_none());
    let expects_error = || {
        !absorbs_duplicates && world.handles(trace.unit, failed, |kinds| kinds.duplicate)
            || failed
                .query()
                .is_some_and(|query| query.conflict.is_none() && query.verb == Verb::Insert)
    };
    if !goes_on || !world.engine(failed)?.aborts_on_error() || !expects_error() {
        return None;
    }
    let message = "after an error here, PostgreSQL refuses the rest of the transaction";
    let draft = Draft::new(
        world,
        trace,
        failed,
        Severity::Error,
        message,
        "this error is caught, with no savepoint",
    )
    .showing(next, "but the transaction goes on here");
    Some(
        draft
            .interleaved(&[
                "A: INSERT",
                "B: INSERT fails, and the error is caught",
                "B: goes on → every statement fails, and COMMIT rolls back",
            ])
            .without_concurrency(),
    )
}
