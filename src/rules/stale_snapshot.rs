//! A lock that cannot refresh what is then read.

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::judge::{Flaw, Pair, World};

pub const CHECKS: &[Check] = &[Check::Flaw(check)];

fn check<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    race: &Draft<'a>,
    flaw: Flaw,
) -> Option<Draft<'a>> {
    let Flaw::StaleSnapshot(lock) = flaw else {
        return None;
    };
    let lock = &world.flow[lock];
    let mut draft = race.clone().noting(format!("so {}", race.message));
    let snapshot = world
        .held(lock)
        .find(|held| held.sent().is_some_and(|sent| sent.is_plain_read));
    if let Some(snapshot) = snapshot {
        draft = draft.showing(snapshot, "this read takes the snapshot");
    }
    draft = draft
        .moved_to(lock, "waiting for this lock does not renew the snapshot")
        .about_lock(lock);
    if draft.problem.remedy == Remedy::RowLock
        && draft
            .problem
            .read
            .is_some_and(|read| read.table != Some(pair.read.table))
    {
        draft = draft.fixed_by(Remedy::ParentLock);
    }
    draft.message = format!(
        "after this lock, `{}` is still read as it was before the wait",
        pair.read.table
    );
    (draft.severity, draft.problem.rule) = (Severity::Error, "");
    Some(draft.interleaved(&[
        "A: locks",
        "B: takes its snapshot, and waits",
        "A: writes and commits",
        "B: reads → misses A's write",
    ]))
}
