//! Abstract values: immutable, shared, and bounded in size.

use std::cell::{OnceCell, RefCell};
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::LazyLock;

use rustc_hash::FxBuildHasher;

use super::{
    Builder, Case, Change, Contents, Dependencies, Facts, List, Origin, Root, Shape, Tag, types,
};
use crate::ir::{Type, TypeKind};
pub use crate::name::position_name;
use crate::source::Name;

/// A value with more nodes than this keeps only its outline.
const MAX_WEIGHT: u32 = 600;
/// The most nodes that one field keeps in a struct that is too large.
const MAX_OUTLINED_FIELD: u32 = 6;

/// The pseudo-field that holds a collection's length.
pub static LENGTH: LazyLock<Name> = LazyLock::new(|| Name::from("#length"));

#[derive(Clone, Debug)]
pub struct Value {
    node: Rc<Node>,
    /// The declared type, where one is known.
    pub ty: Option<Type>,
}

#[derive(Debug)]
struct Node {
    shape: Shape,
    hash: u64,
    weight: u16,
    contents: Contents,
    dependencies: OnceCell<Dependencies>,
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.node.hash);
    }
}

/// Structural, ignoring types. Two `Mixed` values with the same dependencies are equal.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.node.hash == other.node.hash
    }
}

impl From<Root> for Value {
    fn from(root: Root) -> Self {
        Origin::from(root).into()
    }
}

impl From<Origin> for Value {
    fn from(origin: Origin) -> Self {
        Self::recent(origin.key(), || Shape::Exact(origin))
    }
}

impl Value {
    pub fn new(shape: Shape) -> Self {
        Self::within_limit(shape).unwrap_or_else(|shape| Self::outline(&shape))
    }

    /// Gives back a shape that is too large.
    fn within_limit(shape: Shape) -> Result<Self, Shape> {
        let mut weight = 1u32;
        let mut contents = Contents::of(&shape);
        shape.for_each_child(|child, change| {
            weight += if change == Change::Chosen {
                1
            } else {
                child.weight()
            };
            contents.include(child.node.contents);
        });
        if let Shape::Cases(cases) = &shape {
            for case in cases {
                for fact in case.when.iter() {
                    weight += 1 + u32::from(!matches!(fact.test(), super::Test::Is(_)));
                    contents.include(fact.contents());
                }
            }
        }
        // A statement holds a whole row of values, and means nothing once it is blurred.
        let is_statement = matches!(shape, Shape::Builder(_) | Shape::Text(_))
            || matches!(&shape, Shape::List(list) if list.items.iter().any(|item| item.as_builder().is_some()));
        let limit = MAX_WEIGHT * if is_statement { 8 } else { 1 };
        // Literal pieces weigh nothing, but text that is joined to itself doubles them.
        let is_long = matches!(&shape, Shape::Text(text) if text.pieces.len() > limit as usize);
        if weight > limit || is_long {
            return Err(shape);
        }
        let hash = FxBuildHasher.hash_one(&shape);
        Ok(Self::of_node(shape, hash, weight, contents))
    }

    #[inline(always)]
    fn of_node(shape: Shape, hash: u64, weight: u32, contents: Contents) -> Self {
        Self {
            node: Rc::new(Node {
                shape,
                hash,
                weight: weight as u16,
                contents,
                dependencies: OnceCell::new(),
            }),
            ty: None,
        }
    }

    /// The same as `new`, for a shape with no values inside.
    #[inline(always)]
    fn leaf(shape: Shape) -> Self {
        let (hash, contents) = (FxBuildHasher.hash_one(&shape), Contents::of(&shape));
        Self::of_node(shape, hash, 1, contents)
    }

    /// The same few origins and constants are asked for again and again, so the latest are kept.
    #[inline(always)]
    fn recent(key: u64, shape: impl FnOnce() -> Shape) -> Self {
        // More would no longer be in the processor's cache, and cost more to find than to make.
        const SLOTS: usize = 256;
        type Slot = Option<(u64, Rc<Node>)>;
        thread_local!(static RECENT: RefCell<[Slot; SLOTS]> = const { RefCell::new([const { None }; SLOTS]) });
        let node = RECENT.with_borrow_mut(|recent| {
            match &mut recent[FxBuildHasher.hash_one(key) as usize % SLOTS] {
                Some((known, node)) if *known == key => node.clone(),
                slot => slot.insert((key, Self::leaf(shape()).node)).1.clone(),
            }
        });
        Self { node, ty: None }
    }

    pub fn unknown() -> Self {
        thread_local!(static UNKNOWN: Value = Value::leaf(Shape::Mixed(Dependencies::default())));
        UNKNOWN.with(Self::clone)
    }

    pub fn mixed(dependencies: Dependencies) -> Self {
        if dependencies.is_empty() {
            Self::unknown()
        } else {
            Self::leaf(Shape::Mixed(dependencies))
        }
    }

    /// Something computed from all of `inputs`.
    pub fn derived<'v>(inputs: impl IntoIterator<Item = &'v Value>, change: Change) -> Self {
        Self::mixed(Dependencies::gather(|all| {
            for input in inputs {
                all.include(input, input.blur(change));
            }
        }))
    }

    /// An unresolved call may use any of a struct's fields, so it proves nothing about each.
    pub(super) fn blur(&self, change: Change) -> Change {
        match self.peeled().shape() {
            Shape::Record { fields, .. } if change == Change::Combined && fields.len() > 2 => {
                Change::Vague
            }
            _ => change,
        }
    }

    pub fn constant(tag: Tag) -> Self {
        Self::recent(FxBuildHasher.hash_one(tag), || {
            Shape::Cases(vec![Case {
                tag,
                when: Facts::default(),
                payload: None,
            }])
        })
    }

    pub fn case(tag: Tag, payload: Option<Value>) -> Self {
        Self::new(Shape::Cases(vec![Case {
            tag,
            when: Facts::default(),
            payload,
        }]))
    }

    pub fn wrapped(self, tag: Tag) -> Self {
        Self::case(tag, Some(self))
    }

    pub fn record(fields: Vec<(Name, Value)>, rest: Option<Value>) -> Self {
        Self::new(Shape::Record { fields, rest })
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Self::record((0..).map(position_name).zip(items).collect(), None)
    }

    pub fn list(items: Vec<Value>) -> Self {
        Self::from(List {
            items,
            ..List::default()
        })
    }

    /// A list with one `item` for each of `follows`.
    pub fn list_following(item: Value, follows: Value) -> Self {
        Self::from(List {
            items: vec![item],
            follows: Some(follows),
            ..List::default()
        })
    }

    /// With this type, unless it says nothing.
    pub fn typed(mut self, ty: Option<&Type>) -> Self {
        match ty.map(|ty| (ty, &**ty)) {
            None | Some((_, TypeKind::Unknown)) => {}
            Some((_, TypeKind::Parameter { .. } | TypeKind::Bounds(_))) if self.ty.is_some() => {}
            Some((ty, _)) => self.ty = Some(*ty),
        }
        self
    }

    pub fn untyped(mut self) -> Self {
        self.ty = None;
        self
    }

    /// With this type, if it has none.
    pub fn or_typed(self, ty: Option<&Type>) -> Self {
        if self.ty.is_some() {
            self
        } else {
            self.typed(ty)
        }
    }

    fn weight(&self) -> u32 {
        self.node.weight.into()
    }

    pub fn shape(&self) -> &Shape {
        &self.node.shape
    }

    /// Whether it mentions a parameter or an event.
    pub fn is_symbolic(&self) -> bool {
        let contents = self.contents();
        contents.parameters || contents.events || contents.closures
    }

    pub fn contents(&self) -> Contents {
        self.node.contents
    }

    /// Whether anything else holds it, so that it can be met again.
    pub(super) fn is_shared(&self) -> bool {
        Rc::strong_count(&self.node) > 1
    }

    /// Itself, or less of it if it has more than `most` nodes.
    pub fn blurred_past(self, most: u32) -> Self {
        if self.weight() <= most {
            self
        } else {
            Self::outline(self.shape()).typed(self.ty.as_ref())
        }
    }

    /// Only the dependencies of a value or, for a struct, of each field, which keeps a row's columns apart.
    fn outline(shape: &Shape) -> Self {
        let flat = |value: &Value| match value.weight() {
            ..=MAX_OUTLINED_FIELD => value.clone(),
            _ => Self::mixed(value.dependencies().clone()).typed(value.ty.as_ref()),
        };
        let inner = |value: &Value| value.clone().blurred_past(MAX_OUTLINED_FIELD);
        let holds_struct = |value: &Value| matches!(value.peeled().shape(), Shape::Record { .. });
        let outline = match shape {
            Shape::Record { fields, rest } => Shape::Record {
                fields: fields
                    .iter()
                    .map(|(name, value)| (*name, flat(value)))
                    .collect(),
                rest: rest.as_ref().map(flat),
            },
            Shape::Cases(cases)
                if cases.len() <= 2
                    && cases
                        .iter()
                        .flat_map(|case| &case.payload)
                        .any(holds_struct) =>
            {
                Shape::Cases(
                    cases
                        .iter()
                        .map(|case| Case {
                            payload: case.payload.as_ref().map(inner),
                            ..case.clone()
                        })
                        .collect(),
                )
            }
            _ => return Self::mixed(shape.dependencies()),
        };
        Self::within_limit(outline).unwrap_or_else(|outline| Self::mixed(outline.dependencies()))
    }

    pub(super) fn address(&self) -> u64 {
        Rc::as_ptr(&self.node).addr() as u64
    }

    pub fn dependencies(&self) -> &Dependencies {
        match self.shape() {
            Shape::Mixed(all) => all,
            shape => self.node.dependencies.get_or_init(|| shape.dependencies()),
        }
    }

    /// The first value inside it, itself included, for which `pick` has an answer.
    pub fn find<T>(&self, pick: &mut impl FnMut(&Value) -> Option<T>) -> Option<T> {
        let mut found = pick(self);
        self.shape().for_each_child(|child, change| {
            if found.is_none() && change != Change::Chosen {
                found = child.find(pick);
            }
        });
        found
    }

    /// Without the `Some`, `Ok` or newtype variant around it, where only one case holds anything.
    pub fn peeled(&self) -> &Value {
        let Shape::Cases(cases) = self.shape() else {
            return self;
        };
        let mut payloads = cases
            .iter()
            .filter(|case| case.tag != Tag::Err)
            .filter_map(|case| case.payload.as_ref());
        match (payloads.next(), payloads.next()) {
            (Some(only), None) => only.peeled(),
            _ => self,
        }
    }

    /// Its tag, if it can be only one constant.
    pub fn as_constant(&self) -> Option<Tag> {
        match self.shape() {
            Shape::Text(text) => text.as_literal().map(Tag::Text),
            Shape::Cases(cases) => match &cases[..] {
                [
                    Case {
                        tag, payload: None, ..
                    },
                ] if !matches!(tag, Tag::Other | Tag::Many) => Some(*tag),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<Name> {
        match self.peeled().as_constant()? {
            Tag::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_builder(&self) -> Option<&Builder> {
        match self.peeled().shape() {
            Shape::Builder(builder) => Some(builder),
            _ => None,
        }
    }

    pub fn as_origin(&self) -> Option<Origin> {
        match self.peeled().shape() {
            Shape::Exact(origin) => Some(*origin),
            _ => None,
        }
    }

    /// Whether it is one row whose columns are taken by name or position, as a list of values or otherwise.
    pub fn is_row(&self) -> bool {
        let is_cell = |item: Type| matches!(&*item, TypeKind::External { path, .. } if path.last().is_some_and(|name| name == "Value"));
        match (self.as_origin(), &self.ty) {
            (Some(origin), _) if matches!(origin.root, Root::Row(_)) => {
                origin.first_field().is_none()
            }
            (Some(_), Some(ty)) => {
                types::name(ty).is_some_and(|name| name.ends_with("Row") || name == "QueryResult")
                    || types::item(ty).is_some_and(is_cell)
            }
            _ => false,
        }
    }

    pub fn is_callable(&self) -> bool {
        matches!(
            self.peeled().shape(),
            Shape::Closure { .. } | Shape::Function(_)
        )
    }
}
