//! Things with a body, and tables of what is known about each.

use crate::ir::FunctionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    Function(FunctionId),
    /// An index into the project's routines.
    Routine(usize),
}

/// Most functions have an entry, so an index does better than a hash.
#[derive(Debug)]
pub struct ByUnit<T> {
    functions: Vec<Option<T>>,
    routines: Vec<Option<T>>,
}

impl<T> Default for ByUnit<T> {
    fn default() -> Self {
        Self {
            functions: Vec::new(),
            routines: Vec::new(),
        }
    }
}

impl<T> ByUnit<T> {
    pub fn get(&self, unit: Unit) -> Option<&T> {
        match unit {
            Unit::Function(id) => self.functions.get(id.0 as usize),
            Unit::Routine(index) => self.routines.get(index),
        }?
        .as_ref()
    }

    pub fn entry(&mut self, unit: Unit) -> &mut Option<T> {
        let (entries, index) = match unit {
            Unit::Function(id) => (&mut self.functions, id.0 as usize),
            Unit::Routine(index) => (&mut self.routines, index),
        };
        if entries.len() <= index {
            entries.resize_with(index + 1, || None);
        }
        &mut entries[index]
    }

    /// In the order of their units.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.functions.iter().chain(&self.routines).flatten()
    }
}
