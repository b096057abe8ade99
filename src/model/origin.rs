//! Where a value comes from, and how it was changed on the way.

use std::cell::RefCell;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::EventId;
use crate::ir::ConstId;
use crate::source::{Name, Span};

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

/// How many of the low bits an origin's key takes.
pub(super) const KEY_BITS: u32 = 59;
const KIND_SHIFT: u32 = 32;
const PATH_SHIFT: u32 = 36;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub origin: Origin,
    pub change: Change,
    pub role: Role,
}

/// What an origin was picked as, on its way into a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// What stands in where the request gives no value. Any other use of it outranks this.
    Fallback,
    #[default]
    Plain,
    /// The greatest or last of a collection.
    Greatest,
}

impl Role {
    pub(super) fn then(self, next: Self) -> Self {
        if next == Self::Plain { self } else { next }
    }
}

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
    /// A number that is the same only for equal origins.
    #[inline(always)]
    pub(super) fn key(self) -> u64 {
        let (kind, index) = match self.root {
            Root::Parameter(index) => (0, index),
            Root::Static(id) => (1, id.0),
            Root::Row(id) => (2, id.0),
            Root::Count(id) => (3, id.0),
            Root::Error(id) => (4, id.0),
            Root::Observed(id) => (5, id.0),
            Root::Fresh(place) => (6, place.0),
            Root::Clock => (7, 0),
            Root::Opaque(place) => (8, place.0),
        };
        u64::from(self.path) << PATH_SHIFT | kind << KIND_SHIFT | u64::from(index)
    }

    #[inline(always)]
    pub(super) fn of_key(key: u64) -> Self {
        let index = key as u32;
        let root = match key >> KIND_SHIFT & 0xf {
            0 => Root::Parameter(index),
            1 => Root::Static(ConstId(index)),
            2 => Root::Row(EventId(index)),
            3 => Root::Count(EventId(index)),
            4 => Root::Error(EventId(index)),
            5 => Root::Observed(EventId(index)),
            6 => Root::Fresh(Place(index)),
            7 => Root::Clock,
            _ => Root::Opaque(Place(index)),
        };
        Self {
            root,
            path: (key >> PATH_SHIFT) as u32,
        }
    }

    pub(super) fn has_fields(self) -> bool {
        self.path != 0
    }

    pub fn last_field(&self) -> Option<Name> {
        self.has_fields().then(|| self.fields().last()).flatten()
    }

    pub fn fields(&self) -> impl Iterator<Item = Name> + use<> {
        FIELD_PATHS
            .with_borrow(|all| all.paths[self.path as usize])
            .into_iter()
            .flatten()
    }

    pub fn first_field(&self) -> Option<Name> {
        self.has_fields().then(|| self.fields().next()).flatten()
    }

    /// With the fields that `other` takes from its own root.
    pub(super) fn followed_like(self, other: Self) -> Self {
        match self.root {
            Root::Count(_) => self,
            _ if !self.has_fields() => Self {
                path: other.path,
                ..self
            },
            _ if !other.has_fields() => self,
            _ => other.fields().fold(self, Self::field),
        }
    }

    /// Fields past the fourth are dropped.
    pub fn field(self, name: Name) -> Self {
        let path = FIELD_PATHS.with_borrow_mut(|FieldPaths { paths, longer }| {
            *longer.entry((self.path, name)).or_insert_with(|| {
                let mut fields = paths[self.path as usize];
                let Some(free) = fields
                    .iter_mut()
                    .find(|field| field.is_none() && paths.len() < 1 << (KEY_BITS - PATH_SHIFT))
                else {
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
    pub(super) fn then(self, next: Self) -> Self {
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

impl From<Origin> for Dependency {
    fn from(origin: Origin) -> Self {
        Self {
            origin,
            change: Change::Carried,
            role: Role::Plain,
        }
    }
}

impl Dependency {
    /// Whether the origin's data is in the value, and did not merely choose it.
    pub fn is_data(&self) -> bool {
        self.change >= Change::Carried
    }
}
