//! The changes of state that a project makes, across all its functions.

use rustc_hash::FxHashMap;

use super::{Access, World, pairs};
use crate::source::Name;
use crate::sql::Verb;

/// By table and column: each state that is tested for, with the constant that then replaces it.
pub type Transitions = FxHashMap<(Name, Name), Vec<(Name, Name)>>;

impl World<'_> {
    pub fn transitions(&self) -> &Transitions {
        self.transitions.get_or_init(|| {
            let mut all = Transitions::default();
            for trace in self.flow.traces.values() {
                let is_update = |event: &&crate::model::Event| {
                    event
                        .query()
                        .is_some_and(|query| query.verb == Verb::Update)
                };
                for write in self
                    .events(trace)
                    .filter(is_update)
                    .filter_map(|event| Access::writing(self, event))
                {
                    for (column, to) in write
                        .updated()
                        .iter()
                        .filter_map(|(column, term)| Some((*column, term.constant()?)))
                    {
                        let guarded = write
                            .equalities()
                            .into_iter()
                            .filter(|one| one.column == column)
                            .filter_map(|one| one.term.constant());
                        let tested = pairs(self, trace, write)
                            .into_iter()
                            .filter(|pair| pair.is_same_table())
                            .flat_map(|pair| {
                                pair.facts
                                    .iter()
                                    .filter_map(|fact| pair.read.state_in(fact, column))
                                    .collect::<Vec<_>>()
                            });
                        let known = all.entry((write.table, column)).or_default();
                        for change in guarded.chain(tested).map(|from| (from, to)) {
                            if !known.contains(&change) {
                                known.push(change);
                            }
                        }
                    }
                }
            }
            all
        })
    }
}
