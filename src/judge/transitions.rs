//! The changes of state that a project makes, across all its functions.

use rustc_hash::FxHashMap;

use super::{Access, World, pairs};
use crate::flow::Trace;
use crate::source::Name;
use crate::sql::Verb;

/// By table and column.
pub type Transitions = FxHashMap<(Name, Name), Vec<(Name, Name)>>;

impl<'a> World<'a> {
    /// Every write to a table, in each function that reaches it.
    pub fn writes_to(&self, table: Name) -> impl Iterator<Item = (&'a Trace, Access<'a>)> {
        let all = self.flow.writes.get(&table).map_or(&[][..], Vec::as_slice);
        all.iter().filter_map(|(unit, id)| {
            Some((
                self.flow.trace(*unit)?,
                Access::writing(self, &self.flow[*id])?,
            ))
        })
    }

    /// Whether some function inserts a random value into a column.
    pub fn draws_at_random(&self, table: Name, column: Name) -> bool {
        self.writes_to(table).any(|(_, write)| {
            write
                .inserted()
                .iter()
                .any(|(name, term)| *name == column && term.is_fresh())
        })
    }

    /// Each state that is tested for in a column, with the constant that then replaces it.
    pub fn transitions(&self, table: Name, column: Name) -> Vec<(Name, Name)> {
        if let Some(known) = self.transitions.borrow().get(&(table, column)) {
            return known.clone();
        }
        let mut all = Vec::new();
        for (trace, write) in self.writes_to(table).filter(|(_, write)| {
            write.verb() == Verb::Update
                && write
                    .query
                    .assignments
                    .iter()
                    .any(|one| one.column == column)
        }) {
            let Some(to) = write
                .updated()
                .iter()
                .find(|(name, _)| *name == column)
                .and_then(|(_, term)| term.constant())
            else {
                continue;
            };
            let parts = write
                .query
                .all()
                .into_iter()
                .filter(|part| part.table == Some(table));
            let guarded = parts
                .flat_map(|query| Access { query, ..write }.equalities())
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
        all.sort_unstable();
        all.dedup();
        self.transitions
            .borrow_mut()
            .insert((table, column), all.clone());
        all
    }
}
