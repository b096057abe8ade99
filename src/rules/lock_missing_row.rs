//! A locking read that finds no row locks nothing.

use super::draft::{Draft, Race};
use super::{Check, read_modify_write};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::judge::{Access, Flaw, Pair, Subject, World};
use crate::sql::Verb;

pub const CHECKS: &[Check] = &[Check::Flaw(before_insert), Check::Pair(with_default)];

const LABEL: &str = "with no row, this locks nothing";

fn message(pair: &Pair) -> String {
    format!(
        "this lock does not stop two requests while the `{}` row does not exist",
        pair.read.table
    )
}

fn before_insert<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    race: &Draft<'a>,
    flaw: Flaw,
) -> Option<Draft<'a>> {
    let Flaw::NothingToLock(lock) = flaw else {
        return None;
    };
    pair.trace.contains(lock).then(|| {
        Draft {
            message: message(pair),
            ..race.clone()
        }
        .moved_to(&world.flow[lock], LABEL)
    })
}

/// The no-row path goes on with a default, and upserts what it computed from that.
fn with_default<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    let (read, write) = (&pair.read, &pair.write);
    let is_found = pair
        .facts
        .iter()
        .any(|fact| fact.is_certain && read.presence(fact) == Some(true));
    if is_found
        || !write.overwrites()
        || !read.event.query()?.locks_exclusively()
        || read.event.session.as_ref()?.is_autocommit()
    {
        return None;
    }
    let (column, _) = read_modify_write::lost_column(world, pair)?;
    let ensures_row = |earlier| {
        Access::writing(world, earlier)
            .is_some_and(|other| other.table == read.table && other.verb() == Verb::Insert)
    };
    if world.before(pair.trace, read.event).any(ensures_row) {
        return None;
    }
    let mut draft = Draft::of_pair(
        world,
        pair,
        Severity::Error,
        message(pair),
        [LABEL, "and the second upsert overwrites the first"],
    )
    .in_lockstep("finds no row to lock", "upserts", "A's change is lost")
    .moved_to(read.event, LABEL);
    draft.problem.key = read
        .equalities()
        .iter()
        .map(|one| one.part.unqualified())
        .collect();
    draft.problem.key_exists = true;
    draft.problem.column = Some(column);
    draft
        .fixed_by(Remedy::Upsert)
        .race(Subject::MissingRow, Vec::new())
}
