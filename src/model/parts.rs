//! The fields and elements of a value, and what operators make of it.

use super::{Change, Dependencies, Dependency, Fact, Facts, Role, Root, types};
use super::{LENGTH, Order, Shape, Tag, Value, position_name};
use crate::ir::{Operator, TypeKind};
use crate::source::Name;

impl Value {
    /// The items of a tuple or a list, in order.
    pub fn items(&self) -> Option<Vec<Value>> {
        match self.peeled().shape() {
            Shape::Record { fields, rest: None }
                if fields.first().is_none_or(|(name, _)| name == "0") =>
            {
                Some(fields.iter().map(|(_, value)| value.clone()).collect())
            }
            Shape::List(list) => Some(list.items.clone()),
            _ => None,
        }
    }

    /// A field, seen through any `Option`, `Result`, guard or collection around the struct.
    pub fn field(&self, name: Name) -> Value {
        match self.shape() {
            Shape::Exact(origin) => Self::from(match origin.root {
                Root::Count(_) => *origin,
                _ => origin.field(name),
            }),
            Shape::Record { fields, rest } => match (
                fields.iter().find(|(field, _)| *field == name),
                rest,
                &fields[..],
            ) {
                (Some((_, value)), ..) => value.clone(),
                (None, Some(rest), _) => rest.field(name),
                (None, None, [(_, only)]) => only.field(name),
                (None, None, _) => Self::derived([self], Change::Vague),
            },
            Shape::Cases(cases) => {
                let field = |case: &super::Case| match (case.tag, &case.payload) {
                    (Tag::Err | Tag::None, _) => None,
                    (_, Some(payload)) => Some((case.when.clone(), payload.field(name))),
                    (tag, None) => Some((case.when.clone(), Self::constant(tag))),
                };
                Self::join(cases.iter().filter_map(field))
            }
            Shape::List(list) if name == *LENGTH => match &list.follows {
                Some(source) => source.field(name),
                None => Self::constant(Tag::Int(list.items.len() as i64)),
            },
            Shape::List(_) => self.element().field(name),
            Shape::Guard(_, content) => content.field(name),
            Shape::Mixed(all) => {
                narrow(all, name).map_or_else(|| self.clone().untyped(), Self::mixed)
            }
            Shape::Text(_) if name == *LENGTH => Self::derived([self], Change::Carried),
            _ => self.clone().untyped(),
        }
    }

    pub fn with_field(&self, name: Name, value: Value) -> Value {
        // A builder stands for its own fields, as in `field`.
        if self.as_builder().is_some() && value.as_builder().is_some() {
            return value;
        }
        let (mut fields, rest) = match self.shape() {
            Shape::Record { fields, rest } => (fields.clone(), rest.clone()),
            _ => (Vec::new(), Some(self.clone())),
        };
        match fields.iter_mut().find(|(field, _)| *field == name) {
            Some((_, old)) => *old = value,
            None => fields.push((name, value)),
        }
        Self::record(fields, rest).typed(self.ty.as_ref())
    }

    pub fn has_arithmetic(&self) -> bool {
        self.dependencies()
            .iter()
            .any(|one| one.change.is_arithmetic())
    }

    /// The same, as if no arithmetic had gone into it.
    pub fn merely_converted(&self) -> Value {
        if !self.has_arithmetic() {
            return self.clone();
        }
        let plain = |one: Dependency| Dependency {
            change: one.change.min(Change::Carried),
            ..one
        };
        let shape = match self.shape() {
            Shape::Cases(cases) => Shape::Cases(
                cases
                    .iter()
                    .map(|case| super::Case {
                        payload: case.payload.as_ref().map(Self::merely_converted),
                        ..case.clone()
                    })
                    .collect(),
            ),
            Shape::Record { fields, rest } => Shape::Record {
                fields: fields
                    .iter()
                    .map(|(name, field)| (*name, field.merely_converted()))
                    .collect(),
                rest: rest.clone(),
            },
            Shape::Mixed(_) | Shape::List(_) => {
                Shape::Mixed(self.dependencies().iter().map(plain).collect())
            }
            _ => return self.clone(),
        };
        Self::new(shape).typed(self.ty.as_ref())
    }

    pub fn in_role(&self, role: Role) -> Value {
        let all = Dependencies::gather(|all| {
            all.extend_through(self.dependencies(), Change::Carried, role)
        });
        Self::mixed(all).typed(self.ty.as_ref())
    }

    /// What a column holds once it has been lent out to be changed in place. `None` for anything else.
    pub fn lent(&self) -> Option<Value> {
        let is_data = matches!(self.peeled().shape(), Shape::Exact(_) | Shape::Mixed(_))
            && self
                .dependencies()
                .data()
                .any(|one| matches!(one.origin.root, Root::Row(_)));
        is_data.then(|| Self::derived([self], Change::Merged).typed(self.ty.as_ref()))
    }

    /// Any one item of a collection. Anything else stands for its own items.
    pub fn element(&self) -> Value {
        let item_type = self.ty.as_ref().and_then(types::item);
        let inner = self.peeled();
        match inner.shape() {
            Shape::List(list) => Self::join(
                list.items
                    .iter()
                    .map(|item| (Facts::default(), item.clone())),
            ),
            Shape::Guard(_, content) => content.element(),
            _ if item_type.is_some() => inner.clone().untyped(),
            _ => inner.clone(),
        }
        .typed(item_type.as_ref())
    }

    /// Whether it is a length of which only this is known: on which paths it is zero.
    pub fn is_emptiness(&self) -> bool {
        matches!(self.shape(), Shape::Cases(cases) if cases.iter().any(|case| case.tag == Tag::Many))
    }

    /// What holds for each item of a list that was filtered.
    pub fn item_facts(&self) -> &[Fact] {
        match self.peeled().shape() {
            Shape::List(list) if let Some(source) = &list.follows => match source.shape() {
                Shape::Cases(cases)
                    if let [kept, _] = &cases[..]
                        && kept.tag == Tag::Other =>
                {
                    kept.when.iter().as_slice()
                }
                _ => source.item_facts(),
            },
            _ => &[],
        }
    }

    /// What indexing a collection gives: an item, or a map's value.
    pub fn entry(&self) -> Value {
        let element = self.element();
        match (self.peeled().shape(), element.ty.as_deref()) {
            (Shape::List(list), _)
                if list.is_map || self.ty.as_ref().is_some_and(types::is_map) =>
            {
                element.field(position_name(1))
            }
            (_, Some(TypeKind::Tuple(pair))) if self.ty.as_ref().is_some_and(types::is_map) => {
                element.clone().untyped().typed(pair.get(1))
            }
            _ => element,
        }
    }

    pub fn arithmetic(&self, operator: Operator, right: &Value) -> Value {
        if let (Shape::Text(text), Operator::Add) = (self.shape(), operator) {
            let mut text = text.clone();
            text.push_value(right);
            return text.into();
        }
        let (mine, theirs) = match operator {
            Operator::Add => (Change::Increased, Change::Increased),
            Operator::Subtract => (Change::Decreased, Change::Scaled),
            _ => (Change::Scaled, Change::Scaled),
        };
        let all = Dependencies::gather(|all| {
            all.extend(self.dependencies(), mine);
            all.extend(right.dependencies(), theirs);
        });
        // `(old + x) / 2` and `old * 2 + x` do not move `old` by an amount.
        let is_scaled = |origin| {
            let mut inputs = self
                .dependencies()
                .iter()
                .chain(right.dependencies().iter());
            operator == Operator::Arithmetic
                || inputs.any(|one| one.origin == origin && one.change == Change::Scaled)
        };
        Self::mixed(all.scaled_where(is_scaled)).typed(self.ty.as_ref())
    }

    /// The order in which a collection yields its items, and what it ultimately follows.
    pub fn ordering(&self) -> (Order, Option<&Value>) {
        let inner = self.peeled();
        let declared = self
            .ty
            .as_ref()
            .or(inner.ty.as_ref())
            .map_or(Order::Given, types::order);
        let (order, source) = match inner.shape() {
            Shape::List(list) => {
                let (inherited, source) = list
                    .follows
                    .as_ref()
                    .map_or((Order::Given, None), Value::ordering);
                (
                    if list.order == Order::Given {
                        inherited
                    } else {
                        list.order
                    },
                    source,
                )
            }
            _ => (Order::Given, Some(inner)),
        };
        (
            if declared == Order::Given {
                order
            } else {
                declared
            },
            source,
        )
    }
}

/// A field of something built by unresolved code most likely comes from the input of that name.
/// `None` if that says nothing new.
fn narrow(all: &Dependencies, name: Name) -> Option<Dependencies> {
    let named =
        |one: &Dependency| one.change != Change::Chosen && one.origin.last_field() == Some(name);
    if all.iter().any(|one| named(&one)) {
        let restored = |one: Dependency| Dependency {
            change: one.change.max(Change::Carried),
            ..one
        };
        return Some(all.iter().filter(named).map(restored).collect());
    }
    let narrowed = |one: Dependency| match (one.origin.root, one.origin.has_fields(), one.change) {
        (Root::Count(_), ..) | (_, _, Change::Chosen) => one,
        (Root::Row(_), false, Change::Combined | Change::Vague) => Dependency {
            origin: one.origin.field(name),
            change: Change::Carried,
            ..one
        },
        (_, _, Change::Carried) => Dependency {
            origin: one.origin.field(name),
            ..one
        },
        _ => one,
    };
    all.iter()
        .any(|one| narrowed(one) != one)
        .then(|| all.iter().map(narrowed).collect())
}
