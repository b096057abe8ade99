//! A session lock belongs to one connection, and lasts until that connection releases it.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::World;
use crate::model::{Event, Identity, Link};
use crate::sql::Advisory;

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, lock: &'a Event) -> Option<Draft<'a>> {
    let Advisory::Session { may_fail } = lock.sent()?.advisory? else {
        return None;
    };
    let session = lock.session.as_ref()?;
    let report = |severity, message: &str, label| {
        Draft::new(world, trace, lock, severity, message, label).about_lock(lock)
    };
    if session.kind.link == Link::Pool {
        let draft = report(
            Severity::Error,
            "a session lock is taken on a pool",
            "this stays on whichever connection was free",
        );
        return Some(draft.interleaved(&[
            "A: locks on connection 1",
            "B: gets connection 1, and so the lock",
            "A: releases on connection 2 → nothing is released",
        ]));
    }
    let warn = |message, label| report(Severity::Warning, message, label);
    if may_fail && !world.is_outcome_used(trace, lock) && lock.trail.len() == 1 {
        let draft = warn(
            "this lock may not be granted, and the code goes on anyway",
            "nothing looks at the result",
        );
        return Some(draft.interleaved(&[
            "A: gets the lock",
            "B: is refused",
            "B: goes on → both are inside",
        ]));
    }
    let is_release = |later: &&'a Event| {
        later.step != lock.step
            && later
                .sent()
                .is_some_and(|sent| sent.advisory == Some(Advisory::Release))
    };
    let releases: Vec<&Event> = world.after(trace, lock).filter(is_release).collect();
    let last = *releases.last()?;
    let is_elsewhere = |release: &&&Event| {
        release.session.as_ref().is_some_and(|other| {
            other.kind.link == Link::Pool || (matches!((other.connection, session.connection), (Identity::Opened(a), Identity::Opened(b)) if a != b))
        })
    };
    if let Some(release) = releases.iter().find(is_elsewhere) {
        return Some(
            warn(
                "this lock is released on another connection, and so stays held",
                "taken here",
            )
            .showing(release, "this is a different connection"),
        );
    }
    let is_uncommitted = |held: &&'a Event| {
        held.id > lock.id
            && held.sent().is_some_and(|sent| sent.writes)
            && held
                .session
                .as_ref()
                .is_some_and(|it| it.is_in_transaction())
    };
    if let Some(write) = world.held(last).find(is_uncommitted).filter(|_| {
        world
            .after(trace, last)
            .any(|later| later.sent().is_some_and(|sent| sent.ends_transaction()))
    }) {
        let draft = warn(
            "this lock is released before the work under it is committed",
            "taken here",
        );
        return Some(
            draft
                .showing(last, "released here")
                .showing(write, "while no one else can see this yet"),
        );
    }
    // A way out on which the lock was refused has a test of it that the release does not share.
    let leak = trace.exits.iter().find(|exit| {
        let is_refused = exit
            .guard
            .iter()
            .any(|fact| fact.events().any(|id| id == lock.id) && !last.guard.contains(fact));
        let is_failed_release = exit.guard.iter().any(|fact| {
            releases
                .iter()
                .any(|release| fact.failure() == Some(release.id))
        });
        exit.held
            .iter()
            .any(|hold| hold.event == lock.id && hold.is_certain)
            && !is_refused
            && !is_failed_release
    })?;
    // A function that lets go only where it gives up is one that takes the lock for its caller.
    let is_handed_on = leak.span.end == world.span(trace.unit).end
        && releases.iter().all(|release| trace.leaves_after(release));
    if is_handed_on {
        return None;
    }
    let outlives_function = session.is_pooled || !matches!(session.connection, Identity::Opened(_));
    outlives_function.then(|| {
        let draft = warn(
            "this lock is left held on one way out, and its connection is used again",
            "taken here",
        );
        draft
            .pointing(leak.span, "this leaves without releasing it")
            .without_concurrency()
    })
}
