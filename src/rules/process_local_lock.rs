//! A race that only an in-process mutex stands against.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::judge::{Flaw, Pair, World};

pub const CHECKS: &[Check] = &[Check::Flaw(check)];

fn check<'a>(world: &World<'a>, _: &Pair<'a>, race: &Draft<'a>, flaw: Flaw) -> Option<Draft<'a>> {
    let Flaw::ProcessLocal(lock) = flaw else {
        return None;
    };
    let mut draft = race
        .clone()
        .showing(&world.flow[lock], "this lock holds in one process only");
    draft.message = format!("with more than one instance, {}", draft.message);
    Some(
        draft
            .at_most(Severity::Warning)
            .noting("if only one process ever runs, set `single-process = true` in racelint.toml"),
    )
}
