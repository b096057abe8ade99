//! A loaded row is saved whole, over a column that another writer changes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Check;
use super::draft::Draft;
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::judge::{Access, Pair, Reading, Subject, Verdict, World, judge, pairs};
use crate::model::{Change, Event};
use crate::source::Name;

pub const CHECKS: &[Check] = &[Check::Project(check)];

fn check<'a>(world: &World<'a>) -> Vec<Draft<'a>> {
    let mut changers: FxHashMap<(Name, Name), &Event> = FxHashMap::default();
    let mut saves: Vec<(Pair, Vec<Name>)> = Vec::new();
    for trace in world.flow.traces() {
        for write in world
            .events(trace)
            .filter_map(|event| Access::writing(world, event))
        {
            let updated = write.updated();
            let mut carried_anywhere = Vec::new();
            for pair in pairs(world, trace, write)
                .into_iter()
                .filter(|pair| pair.is_same_table() && pair.inline.is_none())
            {
                let is_carried =
                    |(column, reading, from): &(Name, Reading, crate::model::Dependency)| {
                        *reading == Reading::Column(*column, Change::Carried)
                            && from.change == Change::Carried
                            && !write.is_key_column(*column)
                    };
                let carried: Vec<Name> = pair
                    .carried(&updated)
                    .iter()
                    .filter(|one| is_carried(one))
                    .map(|one| one.0)
                    .collect();
                carried_anywhere.extend(&carried);
                if !carried.is_empty() && !pair.is_inner() && !pair.is_compare_and_set() {
                    saves.push((pair, carried));
                }
            }
            // A helper that saves what it is given changes nothing of its own accord.
            let is_passed_on = |term: &crate::judge::Term| {
                term.value
                    .and_then(|value| value.as_origin())
                    .is_some_and(|origin| origin.first_field().is_some())
            };
            for (column, _) in updated
                .iter()
                .filter(|(column, term)| !carried_anywhere.contains(column) && !is_passed_on(term))
            {
                changers
                    .entry((write.table, *column))
                    .or_insert(write.event);
            }
        }
    }
    let mut tables = FxHashSet::default();
    let report = |(pair, carried): (Pair<'a>, Vec<Name>)| {
        let table = pair.write.table;
        let (column, other) = carried
            .iter()
            .find_map(|column| Some((*column, *changers.get(&(table, *column))?)))?;
        if matches!(
            judge(world, &pair, Subject::ExistingRow),
            Verdict::Protected(_)
        ) || !tables.insert(table)
        {
            return None;
        }
        let message =
            format!("saving a whole `{table}` row can undo another request's change to `{column}`");
        let mut draft = Draft::of_pair(
            world,
            &pair,
            Severity::Warning,
            message,
            [
                "the row is loaded here",
                "and every column is written back here",
            ],
        )
        .showing(other, "while this changes the column")
        .interleaved(&[
            "A: loads the row",
            "B: changes the column",
            "A: saves the row → B's change is undone",
        ]);
        draft.problem.column = Some(column);
        Some(draft.fixed_by(Remedy::VersionColumn))
    };
    saves.into_iter().filter_map(report).collect()
}
