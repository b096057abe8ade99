//! The origins that a value depends on: a small set, shared between the values that pass it on.

use std::rc::Rc;

use arrayvec::ArrayVec;

use super::packed::Packed;
use super::{Change, Dependency, EventId, Origin, Role, Root, Shape, Value};

/// The most dependencies that one value keeps.
const MAX_DEPENDENCIES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dependencies(Set);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Set {
    /// The commonest, which needs no allocation.
    AtMostOne(Option<Packed>),
    Several(Rc<[Packed]>),
}

impl Default for Dependencies {
    fn default() -> Self {
        Self(Set::AtMostOne(None))
    }
}

/// Dependencies that are being put together, on the stack.
#[derive(Default)]
pub struct Gathering {
    /// All so far, while that is another value's set, unchanged.
    passed_on: Dependencies,
    items: ArrayVec<Packed, MAX_DEPENDENCIES>,
    /// One bit for each origin that was added, by its hash, which saves most searches.
    seen: u64,
    /// Once it is full, a worth that no item is below.
    floor: Option<u8>,
}

impl Gathering {
    #[inline(always)]
    pub fn add(&mut self, new: Dependency) {
        self.take_over();
        self.insert(new.into());
    }

    #[inline(always)]
    fn insert(&mut self, new: Packed) {
        if self.seen & bit(new) != 0
            && let Some(old) = self.items.iter_mut().find(|old| old.key() == new.key())
        {
            *old = old.merged(new);
        } else if self.items.try_push(new).is_ok() {
            self.seen |= bit(new);
        } else if self.floor < Some(new.worth()) {
            self.replace_weakest(new);
        }
    }

    #[inline(always)]
    fn take_over(&mut self) {
        if !self.passed_on.is_empty() {
            for one in std::mem::take(&mut self.passed_on).packed() {
                self.items.push(*one);
                self.seen |= bit(*one);
            }
        }
    }

    #[inline(never)]
    fn replace_weakest(&mut self, new: Packed) {
        let weakest = self.items.iter().map(|one| one.worth()).zip(0..).min();
        self.floor = weakest.map(|(worth, _)| worth);
        if let Some((worth, index)) = weakest
            && worth < new.worth()
        {
            self.items[index] = new;
            self.seen |= bit(new);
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
        let is_first =
            self.items.is_empty() && (self.passed_on.is_empty() || self.passed_on == *others);
        if is_first && change == Change::Carried && role == Role::Plain {
            return self.passed_on.clone_from(others);
        }
        self.take_over();
        for other in others.packed() {
            if let Some(new) = other.through(change, role) {
                self.insert(new);
            }
        }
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
        if let Some(new) = Packed::from(other).through(change, role) {
            self.take_over();
            self.insert(new);
        }
    }
}

fn bit(one: Packed) -> u64 {
    1 << (one.key().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}

impl Dependencies {
    pub fn on(origin: Origin) -> Self {
        Self(Set::AtMostOne(Some(Dependency::from(origin).into())))
    }

    pub fn gather(fill: impl FnOnce(&mut Gathering)) -> Self {
        let mut all = Gathering::default();
        fill(&mut all);
        match &all.items[..] {
            [] => all.passed_on,
            [only] => Self(Set::AtMostOne(Some(*only))),
            items => Self(Set::Several(items.into())),
        }
    }

    /// Adds `others`, as they are after one more change.
    pub fn extend(&mut self, others: &Self, change: Change) {
        *self = Self::gather(|all| {
            all.passed_on.clone_from(self);
            all.extend(others, change);
        });
    }

    #[inline(always)]
    fn packed(&self) -> &[Packed] {
        match &self.0 {
            Set::AtMostOne(one) => one.as_slice(),
            Set::Several(all) => all,
        }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Dependency> + Clone {
        self.packed().iter().map(|one| Dependency::from(*one))
    }

    pub fn data(&self) -> impl Iterator<Item = Dependency> {
        self.iter().filter(|dependency| dependency.is_data())
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.0, Set::AtMostOne(None))
    }

    pub fn events(&self) -> impl Iterator<Item = EventId> {
        self.iter()
            .filter_map(|dependency| dependency.origin.root.event())
    }

    /// With no claim that these columns or arguments were only added to or taken from.
    pub fn scaled_where(self, is_scaled: impl Fn(Origin) -> bool) -> Self {
        let changes = |one: &Dependency| {
            one.change > Change::Scaled
                && matches!(one.origin.root, Root::Row(_) | Root::Parameter(_))
                && is_scaled(one.origin)
        };
        if !self.iter().any(|one| changes(&one)) {
            return self;
        }
        let scaled = |one| match changes(&one) {
            true => Dependency {
                change: Change::Scaled,
                ..one
            },
            false => one,
        };
        self.iter().map(scaled).collect()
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
