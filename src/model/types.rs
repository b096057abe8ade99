//! What the standard containers and the usual wrappers mean in a declared type.

use super::{Order, Tag};
use crate::ir::{Type, TypeId, TypeKind};

/// Wrappers that dereference to their argument, or that a framework extracts.
fn is_pointer(name: &str) -> bool {
    matches!(
        name,
        "Arc"
            | "Rc"
            | "Box"
            | "Pin"
            | "Cow"
            | "Lazy"
            | "LazyLock"
            | "LazyCell"
            | "Data"
            | "ThinData"
            | "ReqData"
            | "State"
            | "Extension"
            | "Json"
            | "Form"
            | "Path"
            | "Query"
            | "AsRef"
            | "Into"
            | "Deref"
            | "DerefMut"
            | "Borrow"
            | "Future"
            | "BoxFuture"
            | "MutexGuard"
            | "RwLockReadGuard"
            | "RwLockWriteGuard"
            | "OwnedMutexGuard"
            | "Ref"
            | "RefMut"
    )
}

/// Wrappers that a method call opens.
fn is_cell(name: &str) -> bool {
    matches!(
        name,
        "Option" | "Mutex" | "RwLock" | "OnceLock" | "OnceCell" | "RefCell" | "Weak" | "ArcSwap"
    )
}

fn is_sequence(name: &str) -> bool {
    matches!(
        name,
        "Vec"
            | "VecDeque"
            | "HashSet"
            | "BTreeSet"
            | "IndexSet"
            | "SmallVec"
            | "Iterator"
            | "IntoIterator"
            | "Stream"
            | "BoxStream"
    )
}

/// The last segment and the arguments of a type from outside the project.
pub fn external(ty: &Type) -> Option<(&'static str, &[Type])> {
    match &**ty {
        TypeKind::External { path, args } => Some((path.last()?.as_str(), args)),
        _ => None,
    }
}

pub fn project_id(ty: &Type) -> Option<TypeId> {
    match **ty {
        TypeKind::Project { id, .. } => Some(id),
        _ => None,
    }
}

pub fn of_id(id: TypeId) -> Type {
    Type::new(TypeKind::Project {
        id,
        args: Vec::new(),
    })
}

/// `Result` for `Ok`, and `Option` for `Some`.
pub fn of_success(tag: Tag) -> Type {
    static BOTH: std::sync::LazyLock<[Type; 2]> =
        std::sync::LazyLock::new(|| ["Option", "Result"].map(named));
    BOTH[usize::from(tag == Tag::Ok)]
}

pub fn named(name: &str) -> Type {
    Type::new(TypeKind::External {
        path: [name.into()].into(),
        args: Vec::new(),
    })
}

/// One pointer less, if it is one.
#[inline]
pub fn pointee(ty: &Type) -> Option<&Type> {
    match &**ty {
        TypeKind::External { args, .. } if args.is_empty() => None,
        TypeKind::Bounds(bounds) | TypeKind::Parameter { bounds, .. } => {
            let has_own_trait = bounds.iter().any(|bound| project_id(bound).is_some());
            bounds.iter().find_map(pointee).filter(|_| !has_own_trait)
        }
        _ => external(ty).filter(|(name, _)| is_pointer(name))?.1.first(),
    }
}

pub fn without_pointers(mut ty: &Type) -> &Type {
    while let Some(inner) = pointee(ty) {
        ty = inner;
    }
    ty
}

/// One pointer, `Option`, `Result` or cell less.
pub fn content(ty: &Type) -> Option<&Type> {
    pointee(ty).or_else(|| {
        external(ty)
            .filter(|(name, _)| is_cell(name) || name.ends_with("Result"))?
            .1
            .first()
    })
}

pub fn innermost(mut ty: &Type) -> &Type {
    while let Some(inner) = content(ty) {
        ty = inner;
    }
    ty
}

/// The name of the outermost type that is not a pointer, if it is from outside the project.
pub fn name(ty: &Type) -> Option<&'static str> {
    external(without_pointers(ty)).map(|(name, _)| name)
}

pub fn is_option(ty: &Type) -> bool {
    name(ty) == Some("Option")
}

pub fn is_result(ty: &Type) -> bool {
    name(ty).is_some_and(|name| name.ends_with("Result"))
}

pub fn is_map(ty: &Type) -> bool {
    name(innermost(ty)).is_some_and(|name| name.ends_with("Map"))
}

pub fn payload(ty: &Type, tag: Tag) -> Option<Type> {
    let (_, args) = external(without_pointers(ty))?;
    match tag {
        Tag::Some if is_option(ty) => args.first().cloned(),
        Tag::Ok if is_result(ty) => args.first().cloned(),
        Tag::Err if is_result(ty) => args.get(1).cloned(),
        _ => None,
    }
}

/// What iterating over it yields.
pub fn item(ty: &Type) -> Option<Type> {
    let ty = innermost(ty);
    match &**ty {
        TypeKind::Slice(item) => Some(*item),
        TypeKind::Bounds(bounds) | TypeKind::Parameter { bounds, .. } => {
            bounds.iter().find_map(item)
        }
        _ if is_map(ty) => Some(Type::new(TypeKind::Tuple(
            external(ty)?.1.iter().take(2).cloned().collect(),
        ))),
        _ => external(ty)
            .filter(|(name, _)| is_sequence(name))?
            .1
            .first()
            .cloned(),
    }
}

pub fn order(ty: &Type) -> Order {
    name(innermost(ty)).map_or(Order::Given, order_of_collection)
}

pub fn order_of_collection(name: &str) -> Order {
    if name.ends_with("HashMap") || name.ends_with("HashSet") || name.starts_with("Dash") {
        Order::Hash
    } else if name.starts_with("BTree") {
        Order::Sorted
    } else {
        Order::Given
    }
}
