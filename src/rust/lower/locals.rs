//! The local variables in scope. Knows nothing of patterns or items.

use rustc_hash::FxHashMap;

use crate::ir::Slot;
use crate::rust::token::Token;

pub struct Locals<'p> {
    /// Innermost last.
    bindings: Vec<Binding<'p>>,
    /// By name, an index into `bindings`.
    innermost: FxHashMap<&'p str, usize>,
    slot_count: u32,
}

struct Binding<'p> {
    name: &'p str,
    hygiene: u16,
    slot: Slot,
    /// The binding of the same name that it hides.
    shadowed: Option<usize>,
}

impl<'p> Locals<'p> {
    pub fn new() -> Self {
        const USUAL_COUNT: usize = 24;
        Self {
            bindings: Vec::with_capacity(USUAL_COUNT),
            innermost: FxHashMap::with_capacity_and_hasher(USUAL_COUNT, Default::default()),
            slot_count: 0,
        }
    }

    pub fn slot_count(&self) -> u32 {
        self.slot_count
    }

    pub fn bind(&mut self, name: &Token<'p>) -> Slot {
        let slot = Slot(self.slot_count);
        self.slot_count += 1;
        let shadowed = self.innermost.insert(name.word(), self.bindings.len());
        self.bindings.push(Binding {
            name: name.word(),
            hygiene: name.hygiene,
            slot,
            shadowed,
        });
        slot
    }

    /// A macro's own variables are hidden from its arguments. A macro that is defined inside a body
    /// does see that body's.
    pub fn find(&self, name: &str, hygiene: u16) -> Option<Slot> {
        let innermost = &self.bindings[*self.innermost.get(name)?];
        let outward = || {
            std::iter::successors(Some(innermost), |inner| {
                Some(&self.bindings[inner.shadowed?])
            })
        };
        let own = outward().find(|binding| binding.hygiene == hygiene);
        let found = own.or_else(|| outward().find(|binding| binding.hygiene < hygiene));
        found.map(|binding| binding.slot)
    }

    /// A point to come back to at the end of a scope.
    pub fn mark(&self) -> usize {
        self.bindings.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for binding in self.bindings.drain(mark..).rev() {
            match binding.shadowed {
                Some(outer) => self.innermost.insert(binding.name, outer),
                None => self.innermost.remove(binding.name),
            };
        }
    }
}
