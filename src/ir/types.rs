//! Declared types and resolved paths.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::source::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// A struct, enum or trait of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

/// A `const` or a `static`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConstId(pub u32);

pub type Segments = smallvec::SmallVec<Name, 3>;

/// An interned type: copied and compared in constant time.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Type(&'static TypeKind);

/// A type with aliases expanded, `Self` replaced, and references and lifetimes left out.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Unknown,
    Project {
        id: TypeId,
        args: Vec<Type>,
    },
    /// Defined elsewhere. `path` is as full as the imports make it: `["sqlx", "PgPool"]`, `["Vec"]`.
    /// `args` include associated types: `Executor<Database = Postgres>` has one.
    External {
        path: Segments,
        args: Vec<Type>,
    },
    /// `dyn A + B`, `impl A + B`, or an associated type with its declared bounds.
    Bounds(Vec<Type>),
    /// A type parameter, with its bounds from the parameter list and the `where` clause.
    Parameter {
        name: Name,
        bounds: Vec<Type>,
    },
    Tuple(Vec<Type>),
    /// A slice or an array.
    Slice(Type),
}

#[derive(Clone, Debug)]
pub struct Path {
    /// For an external target, as full as the imports make it; otherwise as written.
    pub segments: Segments,
    pub target: Target,
    /// Type arguments given anywhere on the path.
    pub type_args: Vec<Type>,
}

#[derive(Clone, Debug)]
pub enum Target {
    /// A free function.
    Function(FunctionId),
    Const(ConstId),
    /// A struct, as a constructor, a literal or a unit value.
    Type(TypeId),
    /// The last segment is a variant, function or constant of this project type or type parameter.
    Member(Type),
    /// An item that a library's macro generates, described by whoever knows that library.
    Generated(Name),
    External,
}

impl Type {
    pub fn new(kind: TypeKind) -> Self {
        const USUAL_TYPES: usize = 7_000;
        static ALL: LazyLock<Mutex<HashTable<(u64, Type)>>> =
            LazyLock::new(|| Mutex::new(HashTable::with_capacity(USUAL_TYPES)));
        let hash = FxBuildHasher.hash_one(&kind);
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = all.entry(
            hash,
            |(known, ty)| *known == hash && **ty == kind,
            |(hash, _)| *hash,
        );
        entry
            .or_insert_with(|| (hash, Self(Box::leak(Box::new(kind)))))
            .get()
            .1
    }
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Self {
        Self::new(kind)
    }
}

impl std::ops::Deref for Type {
    type Target = TypeKind;

    fn deref(&self) -> &TypeKind {
        self.0
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl Path {
    pub fn name(&self) -> Name {
        self.segments.last().copied().unwrap_or_default()
    }
}
