//! A path's absence decides creating that file.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::World;
use crate::model::{Action, Event};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, create: &'a Event) -> Option<Draft<'a>> {
    let Action::CreateFile = create.action else {
        return None;
    };
    let tests = create
        .guard
        .iter()
        .filter(|fact| !fact.holds)
        .flat_map(|fact| fact.events())
        .map(|id| &world.flow[id]);
    let test = tests.into_iter().find(|test| {
        matches!(test.action, Action::TestFile) && test.operand(0) == create.operand(0)
    })?;
    let message = "a file that appears after the check is overwritten";
    let draft = Draft::new(
        world,
        trace,
        create,
        Severity::Note,
        message,
        "and this truncates whatever is there",
    )
    .showing(test, "both find no file here");
    Some(
        draft
            .in_lockstep("finds no file", "creates it", "A's content is lost")
            .noting("this is a note because it needs two writers of one path"),
    )
}
