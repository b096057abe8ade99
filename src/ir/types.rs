//! Declared types and resolved paths.

use std::sync::Arc;

use crate::source::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// A struct, enum or trait of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

/// A `const` or a `static`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConstId(pub u32);

pub type Type = Arc<TypeKind>;

/// A type with aliases expanded, `Self` replaced, and references and lifetimes left out.
#[derive(Debug, PartialEq, Eq)]
pub enum TypeKind {
    Unknown,
    Project {
        id: TypeId,
        args: Vec<Type>,
    },
    /// Defined elsewhere. `path` is as full as the imports make it: `["sqlx", "PgPool"]`, `["Vec"]`.
    /// `args` include associated types: `Executor<Database = Postgres>` has one.
    External {
        path: Vec<Name>,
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
    pub segments: Vec<Name>,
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

impl Path {
    pub fn name(&self) -> Name {
        self.segments.last().copied().unwrap_or_default()
    }
}
