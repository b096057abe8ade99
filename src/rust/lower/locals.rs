//! The local variables in scope. Knows nothing of patterns or items.

use rustc_hash::FxHashMap;

use crate::ir::Slot;
use crate::rust::token::Token;

#[derive(Default)]
pub struct Locals<'p> {
    /// By name, innermost last, each with its hygiene.
    visible: FxHashMap<&'p str, Vec<(u16, Slot)>>,
    order: Vec<&'p str>,
    slot_count: u32,
}

impl<'p> Locals<'p> {
    pub fn slot_count(&self) -> u32 {
        self.slot_count
    }

    pub fn bind(&mut self, name: &Token<'p>) -> Slot {
        let slot = Slot(self.slot_count);
        self.slot_count += 1;
        self.visible
            .entry(name.word())
            .or_default()
            .push((name.hygiene, slot));
        self.order.push(name.word());
        slot
    }

    /// A macro's own variables are hidden from its arguments. A macro that is defined inside a body
    /// does see that body's.
    pub fn find(&self, name: &str, hygiene: u16) -> Option<Slot> {
        let bindings = self.visible.get(name)?;
        let own = bindings.iter().rfind(|(bound_in, _)| *bound_in == hygiene);
        let found = own.or_else(|| bindings.iter().rfind(|(bound_in, _)| *bound_in < hygiene));
        found.map(|&(_, slot)| slot)
    }

    /// A point to come back to at the end of a scope.
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for name in self.order.drain(mark..) {
            self.visible.get_mut(name).and_then(Vec::pop);
        }
    }
}
