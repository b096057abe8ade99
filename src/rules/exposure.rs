//! Words an exposed race by its circumstances: what the engine makes of it, and why each visible
//! protection fails.

use super::draft::{Draft, Race};
use super::{ALL, Check};
use crate::engine::Engine;
use crate::finding::Severity;
use crate::judge::{Exposure, Flaw, Pair, Subject, World, is_one_transaction};

/// The race's draft, or that of the rule for a failed protection, with that rule's rank.
pub fn settle<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    rank: usize,
    race: &Race<'a>,
    exposure: &Exposure,
) -> (usize, Draft<'a>) {
    let mut draft = race.draft.clone();
    draft.problem.rule = ALL[rank].name;
    draft.problem.in_transaction = exposure.is_one_transaction;
    draft.problem.around.needs_lock_between = needs_lock_between(world, pair);
    let is_atomic = exposure.is_one_transaction || pair.is_one_statement();
    match exposure.level {
        Some(level) => {
            let takes_locks = pair
                .read
                .event
                .sent()
                .is_some_and(|sent| !sent.is_plain_read);
            if level.locks_gaps()
                && takes_locks
                && is_atomic
                && race.subject != Subject::ExistingRow
            {
                let note = format!(
                    "{} locks the gap for both requests, so one of them fails with a deadlock",
                    level.engine.title()
                );
                draft = draft.at_most(Severity::Warning).noting(note);
            } else if exposure.is_one_transaction
                && exposure.flaws.is_empty()
                && !pair.is_one_statement()
            {
                draft = draft.noting(format!(
                    "the transaction does not help: at {}, reading locks nothing",
                    level.isolation.title()
                ));
            }
        }
        None if is_atomic => {
            draft = draft
                .at_most(Severity::Warning)
                .noting("the engine is not known, and is assumed not to be SQLite");
        }
        None => {}
    }
    for flaw in &exposure.flaws {
        draft = match *flaw {
            Flaw::Shared(_) => draft
                .at_most(Severity::Warning)
                .noting("both requests get the shared lock, and then deadlock on the write"),
            Flaw::OtherKey(id) if pair.trace.contains(id) => {
                draft.showing(&world.flow[id], "this lock is on a different key")
            }
            Flaw::TakenAfterRead(id) if world.flow[id].step != pair.write.event.step => {
                draft.showing(&world.flow[id], "this lock is taken only after the read")
            }
            Flaw::TakenAfterRead(_) => {
                draft.noting("the write takes a lock, but only after the read")
            }
            _ => draft,
        };
    }
    for call in exposure.unprotected_calls.iter().take(3) {
        draft = draft.pointing(*call, "some callers are protected, but this one is not");
    }
    let reworded = ALL[..rank].iter().enumerate().find_map(|(rank, rule)| {
        rule.checks.iter().find_map(|check| match check {
            Check::Flaw(check) => exposure
                .flaws
                .iter()
                .find_map(|flaw| Some((rank, check(world, pair, &draft, *flaw)?))),
            _ => None,
        })
    });
    reworded.unwrap_or((rank, draft))
}

/// Whether a statement outside the pair's transaction would wait for a lock that covers the pair.
fn needs_lock_between<'a>(world: &World<'a>, pair: &Pair<'a>) -> bool {
    let (read, write) = (pair.read.event, pair.write.event);
    let locks_all = pair.write.engine.is_some_and(Engine::has_one_writer);
    world
        .between(pair.trace, read, write)
        .filter(|event| event.step != write.step && !is_one_transaction(event, write))
        .filter_map(|event| event.sent())
        .filter(|sent| sent.writes || sent.is_explicit_lock())
        .any(|sent| locks_all || sent.tables.contains(&pair.write.table))
}
