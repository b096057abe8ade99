//! The changes of state that a project makes, across all its functions.

use rustc_hash::FxHashMap;

use super::{Access, World, pairs};
use crate::source::Name;
use crate::sql::Verb;

/// By table and column.
pub type Transitions = FxHashMap<(Name, Name), Vec<(Name, Name)>>;

impl World<'_> {
    /// Each state that is tested for in a column, with the constant that then replaces it.
    pub fn transitions(&self, table: Name, column: Name) -> Vec<(Name, Name)> {
        if let Some(known) = self.transitions.borrow().get(&(table, column)) {
            return known.clone();
        }
        let mut all = Vec::new();
        let sets_column = |event: &&crate::model::Event| {
            event.query().is_some_and(|query| {
                query.verb == Verb::Update
                    && query.table == Some(table)
                    && query.assignments.iter().any(|one| one.column == column)
            })
        };
        for trace in self.flow.traces.values() {
            for write in self
                .events(trace)
                .filter(sets_column)
                .filter_map(|event| Access::writing(self, event))
            {
                let Some(to) = write
                    .updated()
                    .iter()
                    .find(|(name, _)| *name == column)
                    .and_then(|(_, term)| term.constant())
                else {
                    continue;
                };
                let guarded = write
                    .equalities()
                    .into_iter()
                    .filter(|one| one.column == column);
                all.extend(guarded.filter_map(|one| Some((one.term.constant()?, to))));
                for pair in pairs(self, trace, write) {
                    all.extend(
                        pair.facts
                            .iter()
                            .filter_map(|fact| Some((pair.read.state_in(fact, column)?, to))),
                    );
                }
            }
        }
        all.sort_unstable();
        all.dedup();
        self.transitions
            .borrow_mut()
            .insert((table, column), all.clone());
        all
    }
}
