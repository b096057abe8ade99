//! The forms that a value takes, and what each is made of.

use super::Value;
use super::{Builder, Change, Dependencies, EventId, Facts, Handle, Origin, Piece, Root, Text};
use crate::ir::{ExprId, Literal, Path};
use crate::source::Name;
use std::hash::{Hash, Hasher};

/// What may be anywhere inside a value, so that searches can pass over it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    pub parameters: bool,
    pub events: bool,
    /// A handle or a guard.
    pub resources: bool,
    pub closures: bool,
    /// A function, a builder or SQL text.
    pub code: bool,
}

impl Contents {
    #[inline(always)]
    pub(super) fn of(shape: &Shape) -> Self {
        let mut own = Self::default();
        let mut note = |root: Root| {
            own.parameters |= matches!(root, Root::Parameter(_));
            own.events |= root.event().is_some();
        };
        match shape {
            Shape::Mixed(all) => all.iter().for_each(|one| note(one.origin.root)),
            Shape::Exact(origin) => note(origin.root),
            Shape::Handle(_) | Shape::Guard(..) => (own.events, own.resources) = (true, true),
            Shape::Closure { .. } => own.closures = true,
            Shape::Builder(_) | Shape::Function(_) => own.code = true,
            Shape::Text(text) => own.code = text.looks_like_sql(),
            _ => {}
        }
        own
    }

    pub(super) fn include(&mut self, inner: Self) {
        self.parameters |= inner.parameters;
        self.events |= inner.events;
        self.resources |= inner.resources;
        self.closures |= inner.closures;
        self.code |= inner.code;
    }
}

#[derive(Clone, Debug, Hash)]
pub enum Shape {
    /// Nothing is known but what it depends on.
    Mixed(Dependencies),
    /// Exactly this. Any `Option`, `Result` or collection around it is left implicit.
    Exact(Origin),
    /// One of several: a boolean, a constant, an `Option`, a `Result`, any enum.
    Cases(Vec<Case>),
    /// A struct or a tuple. Fields that are not listed are those of `rest`.
    Record {
        fields: Vec<(Name, Value)>,
        rest: Option<Value>,
    },
    List(Box<List>),
    Text(Text),
    Builder(Box<Builder>),
    Handle(Handle),
    /// A held in-process lock, and what it protects.
    Guard(EventId, Value),
    Closure {
        frame: u32,
        expr: ExprId,
    },
    Function(FunctionPath),
}

#[derive(Clone, Debug)]
pub struct FunctionPath(pub std::sync::Arc<Path>);

#[derive(Clone, Debug, Hash)]
pub struct Case {
    pub tag: Tag,
    /// What holds if the value is this case.
    pub when: Facts,
    pub payload: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    Some,
    None,
    Ok,
    Err,
    Bool(bool),
    Int(i64),
    /// A length that is not zero.
    Many,
    Text(Name),
    Variant(Name),
    /// `Default::default()`: none, false, zero or empty, whichever is asked.
    Default,
    /// Whatever the payload is.
    Other,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct List {
    /// A map's items are pairs.
    pub items: Vec<Value>,
    pub is_map: bool,
    pub order: Order,
    /// What it has one item for each of: a statement's count or another collection. Without it,
    /// `items` are all there is.
    pub follows: Option<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// As written, or as in what the list follows.
    #[default]
    Given,
    Hash,
    Sorted,
}

impl From<List> for Value {
    fn from(list: List) -> Self {
        Self::new(Shape::List(Box::new(list)))
    }
}

impl Hash for FunctionPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.segments.hash(state);
    }
}

impl From<Literal> for Tag {
    fn from(literal: Literal) -> Self {
        match literal {
            Literal::Bool(value) => Self::Bool(value),
            Literal::Int(value) => Self::Int(value),
            Literal::Text(value) => Self::Text(value),
            Literal::Other => Self::Other,
        }
    }
}

impl Tag {
    /// The tag of an enum variant, by its name.
    pub fn named(name: Name) -> Self {
        match name.as_str() {
            "Some" => Self::Some,
            "None" => Self::None,
            "Ok" => Self::Ok,
            "Err" => Self::Err,
            _ => Self::Variant(name),
        }
    }
}

impl Shape {
    /// Visits the values directly inside, with how the whole follows from each.
    #[inline(always)]
    pub(super) fn for_each_child(&self, mut visit: impl FnMut(&Value, Change)) {
        match self {
            Self::Mixed(_) | Self::Exact(_) | Self::Closure { .. } | Self::Function(_) => {}
            Self::Cases(cases) => {
                cases
                    .iter()
                    .flat_map(|case| &case.payload)
                    .for_each(|payload| visit(payload, Change::Carried));
            }
            Self::Record { fields, rest } => {
                fields
                    .iter()
                    .for_each(|(_, value)| visit(value, Change::Carried));
                let change = if fields.is_empty() {
                    Change::Carried
                } else {
                    Change::Merged
                };
                rest.iter().for_each(|rest| visit(rest, change));
            }
            Self::List(list) => {
                list.items
                    .iter()
                    .for_each(|item| visit(item, Change::Carried));
                list.follows
                    .iter()
                    .for_each(|source| visit(source, Change::Chosen));
            }
            Self::Text(text) => {
                let change = if text.pieces.len() > 1 {
                    Change::Merged
                } else {
                    Change::Carried
                };
                text.pieces
                    .iter()
                    .filter_map(Piece::value)
                    .for_each(|value| visit(value, change));
            }
            Self::Builder(builder) => builder
                .parts
                .iter()
                .for_each(|(_, part)| visit(part, Change::Carried)),
            Self::Handle(handle) => handle
                .from
                .iter()
                .for_each(|from| visit(from, Change::Chosen)),
            Self::Guard(_, content) => visit(content, Change::Carried),
        }
    }

    pub(super) fn dependencies(&self) -> Dependencies {
        match self {
            Self::Exact(origin) => Dependencies::on(*origin),
            Self::Handle(_) => Dependencies::default(),
            Self::Cases(cases) => Dependencies::gather(|all| {
                for case in cases {
                    case.payload
                        .iter()
                        .for_each(|payload| all.include(payload, Change::Carried));
                    case.when
                        .iter()
                        .for_each(|fact| all.extend(fact.choice(), Change::Carried));
                }
            }),
            _ => Dependencies::gather(|all| {
                self.for_each_child(|child, change| all.include(child, change))
            }),
        }
    }
}
