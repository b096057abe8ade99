//! Where a value comes from, and how it was changed on the way.

use std::cell::RefCell;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::EventId;
use crate::ir::ConstId;
use crate::source::{Name, Span};

/// The most dependencies that one value keeps.
const MAX_DEPENDENCIES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Parameter(u32),
    Static(ConstId),
    /// A row that a statement returned.
    Row(EventId),
    /// How many rows a statement found or changed.
    Count(EventId),
    Error(EventId),
    /// What was seen outside the database: shared memory, a file's existence, a response.
    Observed(EventId),
    /// Randomness drawn at this place, which no other request shares.
    Fresh(Place),
    Clock,
    /// The result of an unresolved call that had no known input.
    Opaque(Place),
}

/// Tells apart the values that come from different places in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place(u32);

type Fields = [Option<Name>; 4];

/// Each sequence of fields once, so that an origin is three words long. Values never leave their thread.
struct FieldPaths {
    paths: Vec<Fields>,
    longer: FxHashMap<(u32, Name), u32>,
}

thread_local! {
    static FIELD_PATHS: RefCell<FieldPaths> = RefCell::new(FieldPaths { paths: vec![[None; 4]], longer: FxHashMap::default() });
}

impl From<Span> for Place {
    fn from(span: Span) -> Self {
        Self(FxBuildHasher.hash_one(span) as u32)
    }
}

impl From<EventId> for Place {
    fn from(event: EventId) -> Self {
        Self(event.0)
    }
}

/// A root, and the fields taken from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub root: Root,
    /// An index into `FIELD_PATHS`; 0 for no field.
    path: u32,
}

/// How a value follows from an origin, from the weakest claim to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    /// The origin only decided which value was taken.
    Chosen,
    /// It was one field of a struct that went whole into an unresolved call.
    Vague,
    /// Unchanged, or only converted.
    Carried,
    /// It went into an unresolved call along with other inputs.
    Combined,
    /// Appended to, or changed in part.
    Merged,
    Scaled,
    Increased,
    Decreased,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dependency {
    pub origin: Origin,
    pub change: Change,
    /// It was the greatest or last of a collection.
    pub is_greatest: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dependencies(Vec<Dependency>);

impl Root {
    pub fn event(self) -> Option<EventId> {
        match self {
            Self::Row(id) | Self::Count(id) | Self::Error(id) | Self::Observed(id) => Some(id),
            _ => None,
        }
    }

    /// Whether a call replaces it.
    pub fn is_symbolic(self) -> bool {
        matches!(self, Self::Parameter(_)) || self.event().is_some()
    }

    pub(super) fn with_event(self, id: EventId) -> Self {
        match self {
            Self::Row(_) => Self::Row(id),
            Self::Count(_) => Self::Count(id),
            Self::Error(_) => Self::Error(id),
            Self::Observed(_) => Self::Observed(id),
            other => other,
        }
    }
}

impl From<Root> for Origin {
    fn from(root: Root) -> Self {
        Self { root, path: 0 }
    }
}

impl Origin {
    pub fn fields(&self) -> impl Iterator<Item = Name> + use<> {
        FIELD_PATHS
            .with_borrow(|all| all.paths[self.path as usize])
            .into_iter()
            .flatten()
    }

    pub fn first_field(&self) -> Option<Name> {
        (self.path != 0).then(|| self.fields().next()).flatten()
    }

    /// Fields past the fourth are dropped.
    pub fn field(self, name: Name) -> Self {
        let path = FIELD_PATHS.with_borrow_mut(|FieldPaths { paths, longer }| {
            *longer.entry((self.path, name)).or_insert_with(|| {
                let mut fields = paths[self.path as usize];
                let Some(free) = fields.iter_mut().find(|field| field.is_none()) else {
                    return self.path;
                };
                *free = Some(name);
                paths.push(fields);
                paths.len() as u32 - 1
            })
        });
        Self { path, ..self }
    }

    /// Whether one is the other, or a part of it.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.root == other.root
            && (self.path == other.path || self.fields().zip(other.fields()).all(|(a, b)| a == b))
    }
}

impl Change {
    fn then(self, next: Self) -> Self {
        if self.min(next) < Self::Carried {
            self.min(next)
        } else {
            self.max(next)
        }
    }

    pub fn is_arithmetic(self) -> bool {
        self >= Self::Scaled
    }
}

impl Dependency {
    /// What is kept when there are too many.
    fn worth(&self) -> (bool, Change) {
        let is_read = matches!(self.origin.root, Root::Row(_)) && self.is_data();
        (
            is_read || matches!(self.origin.root, Root::Fresh(_)),
            self.change,
        )
    }

    /// Whether the origin's data is in the value, and did not merely choose it.
    pub fn is_data(&self) -> bool {
        self.change >= Change::Carried
    }
}

impl Dependencies {
    pub fn on(origin: Origin) -> Self {
        Self(vec![Dependency {
            origin,
            change: Change::Carried,
            is_greatest: false,
        }])
    }

    pub fn add(&mut self, new: Dependency) {
        if let Some(old) = self.0.iter_mut().find(|old| old.origin == new.origin) {
            old.change = old.change.max(new.change);
            old.is_greatest |= new.is_greatest;
        } else if self.0.len() < MAX_DEPENDENCIES {
            self.0.push(new);
        } else if let Some(weakest) = self.0.iter_mut().min_by_key(|old| old.worth())
            && weakest.worth() < new.worth()
        {
            *weakest = new;
        }
    }

    /// Adds `others`, as they are after one more change.
    pub fn extend(&mut self, others: &Self, change: Change) {
        self.extend_through(others, change, false);
    }

    pub fn extend_through(&mut self, others: &Self, change: Change, is_greatest: bool) {
        // The usual case, a value that is passed on, needs no search for duplicates.
        if self.0.is_empty()
            && change == Change::Carried
            && !is_greatest
            && others.iter().all(Dependency::is_data)
        {
            return self.0.clone_from(&others.0);
        }
        for other in &others.0 {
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

    pub fn iter(&self) -> impl Iterator<Item = &Dependency> {
        self.0.iter()
    }

    pub fn data(&self) -> impl Iterator<Item = &Dependency> {
        self.iter().filter(|dependency| dependency.is_data())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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
        let mut all = Self::default();
        items.into_iter().for_each(|item| all.add(item));
        all
    }
}
