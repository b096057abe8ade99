//! The origins that a value depends on: a small set, shared between the values that pass it on.

use std::rc::Rc;

use arrayvec::ArrayVec;

use super::{Change, Dependency, EventId, Origin, Role, Root, Shape, Value};

/// The most dependencies that one value keeps.
const MAX_DEPENDENCIES: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dependencies(Option<Rc<[Dependency]>>);

/// Dependencies that are being put together, on the stack.
#[derive(Default)]
pub struct Gathering {
    /// All so far, while that is another value's set, unchanged.
    passed_on: Dependencies,
    items: ArrayVec<Dependency, MAX_DEPENDENCIES>,
    /// Of the items' origins.
    keys: ArrayVec<u64, MAX_DEPENDENCIES>,
    /// One bit for each origin that was added, by its hash, which saves most searches.
    seen: u64,
    /// Once it is full, a worth that no item is below.
    floor: Option<u8>,
}

impl Gathering {
    #[inline(always)]
    pub fn add(&mut self, new: Dependency) {
        if !self.passed_on.is_empty() {
            self.take_over();
        }
        let key = new.origin.key();
        if self.seen & bit(key) != 0
            && let Some(index) = self.keys.iter().position(|known| *known == key)
        {
            let old = &mut self.items[index];
            old.change = old.change.max(new.change);
            old.role = old.role.max(new.role);
        } else if !self.items.is_full() {
            self.push(new, key);
        } else if self.floor < Some(new.worth()) {
            self.replace_weakest(new, key);
        }
    }

    #[inline(always)]
    fn push(&mut self, new: Dependency, key: u64) {
        self.items.push(new);
        self.keys.push(key);
        self.seen |= bit(key);
    }

    #[inline(never)]
    fn take_over(&mut self) {
        for one in std::mem::take(&mut self.passed_on).iter() {
            self.push(*one, one.origin.key());
        }
    }

    #[inline(never)]
    fn replace_weakest(&mut self, new: Dependency, key: u64) {
        let weakest = self.items.iter().map(Dependency::worth).zip(0..).min();
        self.floor = weakest.map(|(worth, _)| worth);
        if let Some((worth, index)) = weakest
            && worth < new.worth()
        {
            (self.items[index], self.keys[index]) = (new, key);
            self.seen |= bit(key);
        }
    }

    /// Adds `others`, as they are after one more change.
    #[inline]
    pub fn extend(&mut self, others: &Dependencies, change: Change) {
        self.extend_through(others, change, Role::Plain);
    }

    pub fn extend_through(&mut self, others: &Dependencies, change: Change, role: Role) {
        if others.is_empty() {
            return;
        }
        let is_first = self.items.is_empty()
            && (self.passed_on.is_empty() || self.passed_on.is_shared_with(others));
        if is_first && change == Change::Carried && role == Role::Plain {
            return self.passed_on.clone_from(others);
        }
        others
            .iter()
            .for_each(|other| self.add_through(*other, change, role));
    }

    /// Adds what a value depends on, after one more change.
    #[inline]
    pub fn include(&mut self, value: &Value, change: Change) {
        match value.shape() {
            Shape::Exact(origin) => self.add_through((*origin).into(), change, Role::Plain),
            _ => self.extend(value.dependencies(), change),
        }
    }

    #[inline(always)]
    pub fn add_through(&mut self, other: Dependency, change: Change, role: Role) {
        let change = other.change.then(change);
        // Below data, which column it was no longer matters, and a choice by an argument says nothing.
        let origin = match other.origin.root {
            _ if change >= Change::Carried => other.origin,
            root @ (Root::Row(_) | Root::Count(_) | Root::Fresh(_)) => root.into(),
            Root::Parameter(_) if change == Change::Vague => other.origin,
            _ => return,
        };
        self.add(Dependency {
            origin,
            change,
            role: other.role.then(role),
        });
    }
}

fn bit(key: u64) -> u64 {
    1 << (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}

impl Dependencies {
    pub fn on(origin: Origin) -> Self {
        Self(Some(Rc::new([origin.into()])))
    }

    pub fn gather(fill: impl FnOnce(&mut Gathering)) -> Self {
        let mut all = Gathering::default();
        fill(&mut all);
        match &all.items[..] {
            [] => all.passed_on,
            items => Self(Some(items.into())),
        }
    }

    /// Adds `others`, as they are after one more change.
    pub fn extend(&mut self, others: &Self, change: Change) {
        *self = Self::gather(|all| {
            all.passed_on.clone_from(self);
            all.extend(others, change);
        });
    }

    fn is_shared_with(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Dependency> {
        self.0.as_deref().unwrap_or_default().iter()
    }

    pub fn data(&self) -> impl Iterator<Item = &Dependency> {
        self.iter().filter(|dependency| dependency.is_data())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn events(&self) -> impl Iterator<Item = EventId> {
        self.iter()
            .filter_map(|dependency| dependency.origin.root.event())
    }

    /// Whether both hold data from the same place.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.data()
            .filter(|mine| mine.origin.root != Root::Clock)
            .any(|mine| {
                other
                    .data()
                    .any(|theirs| mine.origin.overlaps(&theirs.origin))
            })
    }
}

impl FromIterator<Dependency> for Dependencies {
    fn from_iter<I: IntoIterator<Item = Dependency>>(items: I) -> Self {
        Self::gather(|all| items.into_iter().for_each(|item| all.add(item)))
    }
}
