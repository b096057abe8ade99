//! The origins that a value depends on: a small set, shared between the values that pass it on.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Change, Dependency, EventId, Origin, Root};

/// The most dependencies that one value keeps.
const MAX_DEPENDENCIES: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dependencies(Option<Rc<[Dependency]>>);

/// Dependencies that are being put together, on the stack.
#[derive(Default)]
pub struct Gathering {
    /// All so far, while that is another value's set, unchanged.
    passed_on: Dependencies,
    items: SmallVec<[Dependency; MAX_DEPENDENCIES]>,
    /// One bit for each origin that was added, by its hash, which saves most searches.
    seen: u64,
    /// Once it is full, a worth that no item is below.
    floor: Option<(bool, Change)>,
}

impl Gathering {
    pub fn add(&mut self, new: Dependency) {
        if let Some(earlier) = self.passed_on.0.take() {
            self.items.extend_from_slice(&earlier);
            self.seen = earlier
                .iter()
                .fold(0, |seen, one| seen | bit(one.origin.key()));
        }
        let key = new.origin.key();
        if self.seen & bit(key) != 0
            && let Some(old) = self.items.iter_mut().find(|old| old.origin.key() == key)
        {
            old.change = old.change.max(new.change);
            old.is_greatest |= new.is_greatest;
        } else if self.items.len() < MAX_DEPENDENCIES {
            self.items.push(new);
            self.seen |= bit(key);
        } else if self.floor < Some(new.worth())
            && let Some(weakest) = self.items.iter_mut().min_by_key(|old| old.worth())
        {
            self.floor = Some(weakest.worth());
            if weakest.worth() < new.worth() {
                *weakest = new;
                self.seen |= bit(key);
            }
        }
    }

    /// Adds `others`, as they are after one more change.
    pub fn extend(&mut self, others: &Dependencies, change: Change) {
        self.extend_through(others, change, false);
    }

    pub fn extend_through(&mut self, others: &Dependencies, change: Change, is_greatest: bool) {
        let is_first = self.items.is_empty()
            && (self.passed_on.is_empty() || self.passed_on.is_shared_with(others));
        if is_first && change == Change::Carried && !is_greatest {
            return self.passed_on.clone_from(others);
        }
        for other in others.iter() {
            let change = other.change.then(change);
            // Below data, which column it was no longer matters, and a choice by an argument says nothing.
            let origin = match other.origin.root {
                _ if change >= Change::Carried => other.origin,
                root @ (Root::Row(_) | Root::Count(_) | Root::Fresh(_)) => root.into(),
                Root::Parameter(_) if change == Change::Vague => other.origin,
                _ => continue,
            };
            self.add(Dependency {
                origin,
                change,
                is_greatest: other.is_greatest || is_greatest,
            });
        }
    }
}

fn bit(key: u64) -> u64 {
    1 << (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}

impl Dependencies {
    pub fn on(origin: Origin) -> Self {
        Self(Some(Rc::new([Dependency {
            origin,
            change: Change::Carried,
            is_greatest: false,
        }])))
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
