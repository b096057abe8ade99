//! Merging the values of several paths, without enumerating the paths.

use super::{
    Builder, Case, Change, Dependencies, Fact, Facts, List, Shape, Tag, Test, Text, Value,
};
use crate::source::Name;

/// The most constants that one value tells apart.
const MAX_CASES: usize = 10;

/// A value, and what tells its path from the others.
type Alternative = (Facts, Value);
type Few<T> = smallvec::SmallVec<T, 4>;
/// The same for the payload of one case.
type Member = (Facts, Option<Value>);

impl Value {
    pub fn join(alternatives: impl IntoIterator<Item = Alternative>) -> Value {
        let mut alternatives = alternatives.into_iter();
        match (alternatives.next(), alternatives.next()) {
            (Some(first), Some(second)) => match alternatives.next() {
                None => Self::join_all(&[first, second]),
                Some(third) => Self::join_all(
                    &[first, second, third]
                        .into_iter()
                        .chain(alternatives)
                        .collect::<Vec<_>>(),
                ),
            },
            (only, _) => only.map_or_else(Value::unknown, |(_, value)| value),
        }
    }

    fn join_all(alternatives: &[Alternative]) -> Value {
        let Some((_, first)) = alternatives.first() else {
            return Value::unknown();
        };
        let ty = alternatives.iter().find_map(|(_, value)| value.ty);
        if alternatives.iter().all(|(_, value)| value == first) {
            return first.clone().or_typed(ty.as_ref());
        }
        let has =
            |test: fn(&Shape) -> bool| alternatives.iter().any(|(_, value)| test(value.shape()));
        let joined = if let Some(text) = longest_text(alternatives) {
            text
        } else if has(|shape| matches!(shape, Shape::Cases(_) | Shape::Text(_))) {
            join_cases(alternatives)
        } else {
            join_plain(alternatives)
        };
        joined.or_typed(ty.as_ref())
    }
}

/// Text that was appended to on some paths is taken whole.
fn longest_text(alternatives: &[Alternative]) -> Option<Value> {
    let texts: Few<(&Text, &Value)> = alternatives
        .iter()
        .map(|(_, value)| match value.shape() {
            Shape::Text(text) => Some((text, value)),
            _ => None,
        })
        .collect::<Option<_>>()?;
    let (longest, value) = texts.iter().max_by_key(|(text, _)| text.pieces.len())?;
    let is_appended = |text: &Text| text.pieces.is_empty() || text.written_at == longest.written_at;
    (longest.pieces.len() > 1 && texts.iter().all(|(text, _)| is_appended(text)))
        .then(|| (*value).clone())
}

fn join_cases(alternatives: &[Alternative]) -> Value {
    let mut groups: Few<(Tag, Few<Member>)> = Few::new();
    let mut add = |mut tag: Tag, when: Facts, payload: Option<Value>| {
        let is_constant = matches!(tag, Tag::Int(_) | Tag::Text(_) | Tag::Variant(_));
        if is_constant && groups.len() >= MAX_CASES && groups.iter().all(|(known, _)| *known != tag)
        {
            tag = Tag::Other;
        }
        match groups.iter_mut().find(|(known, _)| *known == tag) {
            Some((_, members)) => members.push((when, payload)),
            None => groups.push((tag, Few::from_iter([(when, payload)]))),
        }
    };
    for (facts, value) in alternatives {
        match value.shape() {
            Shape::Cases(cases) => {
                cases
                    .iter()
                    .for_each(|case| add(case.tag, facts.and(&case.when), case.payload.clone()));
            }
            _ => add(
                value.as_constant().unwrap_or(Tag::Other),
                facts.clone(),
                Some(value.clone()),
            ),
        }
    }
    let mut cases: Vec<Case> = groups
        .iter()
        .map(|(tag, members)| merge_case(*tag, members))
        .collect();
    match &mut cases[..] {
        [
            Case {
                tag: Tag::Other,
                payload,
                ..
            },
        ] => payload.take().unwrap_or_else(Value::unknown),
        _ => Value::new(Shape::Cases(cases)),
    }
}

fn merge_case(tag: Tag, members: &[Member]) -> Case {
    if let [(when, payload)] = members {
        return Case {
            tag,
            when: when.clone(),
            payload: payload.clone(),
        };
    }
    let paths = || members.iter().map(|(when, _)| when.clone());
    if tag == Tag::Err {
        // Errors are many and rarely told apart, so the first failed statement stands for all.
        let when = paths().reduce(|a, b| a.common(&b)).unwrap_or_default();
        let clues = members
            .iter()
            .take(4)
            .flat_map(|(when, _)| when.iter().rev().take(2))
            .filter(|fact| fact.events().next().is_some());
        let when = clues.cloned().collect::<Facts>().weakened().and(&when);
        let errors = members.iter().filter_map(|(_, payload)| payload.as_ref());
        return Case {
            tag,
            when,
            payload: Some(Value::derived(errors.take(4), Change::Carried)),
        };
    }
    let common = paths().reduce(|a, b| a.common(&b)).unwrap_or_default();
    let when = paths().reduce(|a, b| a.or(&b)).unwrap_or_default();
    let payloads: Few<Alternative> = members
        .iter()
        .filter_map(|(when, payload)| Some((when.without(&common), payload.clone()?)))
        .collect();
    let payload = match tag {
        _ if payloads.is_empty() => None,
        Tag::Other => Some(join_plain(&payloads)),
        _ => Some(Value::join_all(&payloads)),
    };
    Case { tag, when, payload }
}

fn join_plain(alternatives: &[Alternative]) -> Value {
    let first_with = |test: fn(&Shape) -> bool| {
        alternatives
            .iter()
            .map(|(_, value)| value)
            .find(|value| test(value.shape()))
    };
    if alternatives
        .iter()
        .all(|(_, value)| *value == alternatives[0].1)
    {
        return alternatives[0].1.clone();
    }
    let opaque = first_with(|shape| match shape {
        Shape::Text(text) => text.looks_like_sql(),
        _ => matches!(
            shape,
            Shape::Handle(_) | Shape::Guard(..) | Shape::Closure { .. }
        ),
    });
    if let Some(value) = opaque {
        return value.clone();
    }
    if first_with(|shape| matches!(shape, Shape::Builder(_))).is_some() {
        return join_builders(alternatives);
    }
    if first_with(|shape| matches!(shape, Shape::Record { .. })).is_some() {
        return join_records(alternatives);
    }
    if first_with(|shape| matches!(shape, Shape::List(_))).is_some() {
        return join_lists(alternatives);
    }
    let all = Dependencies::gather(|all| {
        for (_, value) in alternatives {
            all.include(value, Change::Carried);
        }
        for (facts, _) in alternatives {
            facts
                .iter()
                .for_each(|fact| all.extend(fact.choice(), Change::Carried));
        }
    });
    // A path that is chosen by a limit on a sum, and gives something else, caps it.
    let is_capped = |origin| {
        let has = |value: &Value| value.dependencies().data().any(|one| one.origin == origin);
        let is_limit =
            |fact: &Fact| matches!(fact.test(), Test::LessThan(_)) && fact.operands().any(has);
        alternatives
            .iter()
            .any(|(facts, value)| !has(value) && facts.iter().any(is_limit))
    };
    Value::mixed(all.scaled_where(is_capped))
}

fn join_records(alternatives: &[Alternative]) -> Value {
    let mut names: Vec<Name> = Vec::new();
    let mut rests = Vec::new();
    for (facts, value) in alternatives {
        match value.shape() {
            Shape::Record { fields, rest } => {
                let known = names.len();
                for (index, (name, _)) in fields.iter().enumerate() {
                    if names.get(index) != Some(name) && !names[..known].contains(name) {
                        names.push(*name);
                    }
                }
                rests.extend(rest.iter().map(|rest| (facts.clone(), rest.clone())));
            }
            _ => rests.push((facts.clone(), value.clone())),
        }
    }
    let field = |(index, name): (usize, Name)| {
        // The paths mostly have one struct, with its fields in the same places.
        let of = |value: &Value| match value.shape() {
            Shape::Record { fields, .. }
                if let Some((known, field)) = fields.get(index)
                    && *known == name =>
            {
                field.clone()
            }
            _ => value.field(name),
        };
        (
            name,
            Value::join(
                alternatives
                    .iter()
                    .map(|(facts, value)| (facts.clone(), of(value))),
            ),
        )
    };
    let fields = names.into_iter().enumerate().map(field).collect();
    // A literal with no rest lists every field, so nothing is left for a rest to supply.
    let is_complete = alternatives.iter().any(|(_, value)| matches!(value.shape(), Shape::Record { rest: None, fields } if !fields.is_empty()));
    Value::record(
        fields,
        (!rests.is_empty() && !is_complete).then(|| Value::join(rests)),
    )
}

fn join_lists(alternatives: &[Alternative]) -> Value {
    let mut joined = List::default();
    let mut is_same_length = true;
    for (index, (_, value)) in alternatives.iter().enumerate() {
        let list = match value.shape() {
            Shape::List(list) => List::clone(list),
            _ => List {
                items: vec![value.element()],
                follows: Some(value.clone()),
                ..List::default()
            },
        };
        is_same_length &= index == 0 || list.items.len() == joined.items.len();
        let known = joined.items.len();
        for item in list.items {
            if !joined.items[..known].contains(&item) {
                joined.items.push(item);
            }
        }
        joined.is_map |= list.is_map;
        joined.follows = joined.follows.or(list.follows);
        if joined.order == super::Order::Given {
            joined.order = list.order;
        }
    }
    if (joined.follows.is_none() && !is_same_length)
        || joined.follows.as_ref().is_some_and(Value::is_emptiness)
    {
        joined.follows = Some(emptiness(alternatives).unwrap_or_else(Value::unknown));
    }
    Value::from(joined)
}

/// On which paths a list that is filled item by item, such as one of errors, is still empty.
fn emptiness(alternatives: &[Alternative]) -> Option<Value> {
    let length = |(facts, value): &Alternative| {
        let Shape::List(list) = value.shape() else {
            return None;
        };
        let length = match &list.follows {
            Some(known) => Some(known.clone()).filter(Value::is_emptiness)?,
            None => Value::constant(if list.items.is_empty() {
                Tag::Int(0)
            } else {
                Tag::Many
            }),
        };
        Some((facts.retained(|fact| fact.is_observed()), length))
    };
    Some(Value::join_all(
        &alternatives
            .iter()
            .map(length)
            .collect::<Option<Few<_>>>()?,
    ))
    .filter(Value::is_emptiness)
}

/// Keeps every part, and marks those that some path lacks.
fn join_builders(alternatives: &[Alternative]) -> Value {
    let mut builders = alternatives
        .iter()
        .filter_map(|(_, value)| value.as_builder());
    let Some(first) = builders.next() else {
        return Value::unknown();
    };
    let mut joined = Builder::clone(first);
    for other in builders.filter(|other| other.role == first.role) {
        let lacks = |builder: &Builder, part: &(&str, Value)| {
            !builder
                .parts
                .iter()
                .any(|known| known.0 == part.0 && known.1.peeled() == part.1.peeled())
        };
        let added: Vec<_> = other
            .parts
            .iter()
            .filter(|part| lacks(&joined, part))
            .cloned()
            .collect();
        for part in joined.parts.iter_mut().filter(|part| lacks(other, part)) {
            part.1 = Builder::optional(&part.1);
        }
        joined.parts.extend(
            added
                .into_iter()
                .map(|(key, value)| (key, Builder::optional(&value))),
        );
    }
    joined.into()
}
