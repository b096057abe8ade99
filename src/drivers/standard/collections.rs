//! Vectors, sets, maps, iterators and streams: an element, an order, and what they follow.

use crate::model::{
    Call, Change, Condition, Context, Driver, Fact, Facts, LENGTH, List, Order, Role, Root, Shape,
    Tag, Value, position_name, types,
};

pub struct Collections;

/// A list with more items than this keeps one that stands for all.
const MAX_ITEMS: usize = 40;
/// The most constants that a search of a list tells apart.
const MAX_ALTERNATIVES: usize = 8;

fn is_collection(value: &Value) -> bool {
    matches!(value.peeled().shape(), Shape::List(_))
        || value.ty.as_ref().is_some_and(|ty| {
            !types::is_option(ty) && !types::is_result(ty) && types::item(ty).is_some()
        })
}

fn as_list(value: &Value) -> List {
    match value.peeled().shape() {
        Shape::List(list) => List {
            order: value.ordering().0,
            ..List::clone(list)
        },
        _ => List {
            items: vec![value.element()],
            is_map: value.ty.as_ref().is_some_and(types::is_map),
            order: value.ordering().0,
            follows: Some(value.clone()),
        },
    }
}

/// A list of `item`, one for each of `source`.
fn like(source: &Value, item: Value) -> Value {
    let list = as_list(source);
    let follows = list
        .follows
        .or_else(|| (list.items.len() != 1).then(Value::unknown));
    Value::from(List {
        items: vec![item],
        is_map: false,
        follows,
        ..list
    })
}

/// A part of `source` whose size the code has bounded.
fn bounded(source: &Value) -> Value {
    Value::from(List {
        follows: Some(Value::unknown()),
        ..as_list(source)
    })
}

/// The items of `source` that pass a test. Having any then says what the test said.
fn filtered(source: &Value, test: Condition) -> Value {
    let list = as_list(source);
    let is_observed = test
        .if_true
        .iter()
        .flat_map(Facts::iter)
        .any(Fact::is_observed);
    let follows = match list.follows {
        Some(all) if is_observed => Some(only_if(all, test)),
        other => other,
    };
    Value::from(List { follows, ..list })
}

/// What a list follows when it has only the items that passed a test.
fn only_if(all: Value, test: Condition) -> Value {
    test.choose((Tag::Other, Some(all)), (Tag::Int(0), None))
}

/// Whether a list or set has an item, or a map a key.
fn has(collection: &Value, item: &Value) -> Condition {
    let list = as_list(collection);
    let is_written_out = list.follows.is_none()
        && !list.items.is_empty()
        && list.items.len() <= MAX_ALTERNATIVES
        && list.items.iter().all(|one| one.as_constant().is_some());
    if is_written_out {
        return list
            .items
            .iter()
            .fold(Condition::known(false), |any, one| any.or(item.equals(one)));
    }
    let element = match is_map(collection) {
        true => collection.element().field(position_name(0)),
        false => collection.element(),
    };
    collection
        .is_empty()
        .negated()
        .and(element.equals(item).or(Condition::unknown()))
}

fn is_map(value: &Value) -> bool {
    matches!(value.peeled().shape(), Shape::List(list) if list.is_map)
        || value.ty.as_ref().is_some_and(types::is_map)
}

impl Driver for Collections {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let Some(receiver) = call.receiver() else {
            return constructor(call);
        };
        if let Some(changed) = mutation(cx, receiver, call) {
            cx.set_receiver(changed.clone());
            let is_entry = matches!(call.name, "entry" | "remove" | "pop" | "pop_front");
            return Some(match (call.name, call.args) {
                ("remove", [key]) if is_map(receiver) => {
                    has(receiver, key).into_option(receiver.entry())
                }
                _ if is_entry => receiver.is_empty().negated().into_option(receiver.entry()),
                _ => Value::unknown(),
            });
        }
        let result = adaptor(cx, receiver, call).or_else(|| consumer(cx, receiver, call))?;
        if call.name.ends_with("_mut")
            && let Some(changed) = receiver.lent()
        {
            cx.set_receiver(changed);
        }
        Some(result)
    }
}

fn constructor(call: &Call) -> Option<Value> {
    let name = call.qualifier();
    if (name, call.name) == ("stream", "iter") {
        return Some(Value::from(as_list(call.args.first()?)));
    }
    if !(name.starts_with("Vec") || name.ends_with("Map") || name.ends_with("Set")) {
        return None;
    }
    let list = match call.name {
        "new" | "default" | "with_capacity" => List::default(),
        "from" | "from_iter" => as_list(call.args.first()?),
        _ => return None,
    };
    Some(collected(list, name))
}

fn collected(list: List, type_name: &str) -> Value {
    let order = Some(types::order_of_collection(type_name))
        .filter(|order| *order != Order::Given)
        .unwrap_or(list.order);
    Value::from(List {
        order,
        is_map: type_name.ends_with("Map"),
        ..list
    })
}

/// The receiver after a method that changes it.
fn mutation(cx: &mut dyn Context, receiver: &Value, call: &Call) -> Option<Value> {
    let added = match (call.name, call.args) {
        (name, _) if name.starts_with("sort") && !name.starts_with("sorted") => {
            return Some(Value::from(List {
                order: Order::Sorted,
                ..as_list(receiver)
            }));
        }
        ("push" | "push_back" | "insert", [item]) => Some(item.clone()),
        ("insert", [key, value]) => Some(Value::tuple([key.clone(), value.clone()])),
        ("entry", [key]) => Some(Value::tuple([key.clone(), Value::unknown()])),
        ("extend" | "append" | "extend_from_slice", [items]) => Some(items.element()),
        ("retain", [test])
            if is_collection(receiver) && !is_map(receiver) && !receiver.contents().events =>
        {
            let passes = cx
                .apply_for_each(receiver, test, vec![receiver.element()])
                .is_true();
            if passes
                .if_true
                .iter()
                .flat_map(Facts::iter)
                .any(Fact::is_observed)
            {
                return Some(filtered(receiver, passes).typed(receiver.ty.as_ref()));
            }
            None
        }
        ("remove" | "retain" | "pop" | "pop_front" | "clear" | "dedup", _) => None,
        _ => return None,
    };
    let Shape::List(list) = receiver.shape() else {
        // What a column holds is now a changed copy of it. Anything else must stay recognisable.
        let is_data = !call.is_awaited
            && matches!(receiver.peeled().shape(), Shape::Exact(_) | Shape::Mixed(_));
        let changed = Value::derived(std::iter::once(receiver).chain(&added), Change::Merged);
        return is_data.then(|| changed.typed(receiver.ty.as_ref()));
    };
    let mut list = list.clone();
    if list.items.len() >= MAX_ITEMS {
        list.items = vec![receiver.element()];
    }
    if list.follows.as_ref().is_some_and(Value::is_emptiness) {
        let is_one_more =
            added.is_some() && !call.name.starts_with("extend") && call.name != "append";
        list.follows = added.is_none().then(Value::unknown).or_else(|| {
            is_one_more.then(|| {
                cx.current_loop()
                    .unwrap_or_else(|| Value::constant(Tag::Many))
            })
        });
    }
    if added.is_some() && list.follows.is_none() {
        let extended = call
            .args
            .first()
            .filter(|_| call.name.starts_with("extend") || call.name == "append");
        let missing = cx.facts().retained(Fact::is_absence);
        list.follows = extended.cloned().or_else(|| cx.current_loop());
        if !missing.is_empty() && !list.is_map {
            list.follows = list.follows.map(|all| {
                only_if(
                    all,
                    Condition {
                        if_true: Some(missing),
                        if_false: Some(Facts::default()),
                    },
                )
            });
        }
    }
    list.items.extend(added);
    Some(Value::new(Shape::List(list)))
}

/// Whether a collection is what one column holds, so that less of it is a changed copy of that.
fn is_in_column(collection: &Value) -> bool {
    let source = collection.ordering().1;
    source
        .and_then(|source| source.dependencies().data().next())
        .is_some_and(|one| matches!(one.origin.root, Root::Row(_)))
}

/// Methods that give another collection or iterator.
fn adaptor(cx: &mut dyn Context, receiver: &Value, call: &Call) -> Option<Value> {
    let same = || Value::from(as_list(receiver));
    let mut each =
        |function: &Value| cx.apply_for_each(receiver, function, vec![receiver.element()]);
    Some(match (call.name, call.args) {
        ("iter" | "into_iter" | "iter_mut" | "par_iter" | "into_par_iter", []) | ("drain", _) => {
            same()
        }
        ("map" | "then" | "map_ok" | "and_then" | "mapped", [function])
            if function.is_callable() || function.as_constant().is_some() =>
        {
            if is_collection(receiver) {
                like(receiver, each(function))
            } else {
                // An `Option` or a `Result` that was left implicit.
                let mapped = cx.apply(function, vec![receiver.clone().untyped()]);
                let is_column = receiver.as_origin().is_some_and(|origin| {
                    matches!(origin.root, Root::Row(_)) && origin.first_field().is_some()
                });
                // A constant that is picked by a column no longer shows whether that was NULL.
                let is_picked =
                    matches!(mapped.shape(), Shape::Cases(_)) && mapped.success_tag().is_none();
                match call.name == "map" && is_column && is_picked {
                    true => receiver.is(Tag::Some).into_option(mapped),
                    false => mapped,
                }
            }
        }
        _ if !is_collection(receiver) => return None,
        ("filter_map" | "try_filter_map" | "map_while", [function]) => {
            like(receiver, each(function).payload(Tag::Some))
        }
        ("flat_map", [function]) => like(receiver, each(function).element()),
        ("flatten", []) => like(receiver, receiver.element().element()),
        ("filter", [function]) => {
            let passes = each(function).is_true();
            let is_by_argument = passes
                .if_true
                .iter()
                .flat_map(Facts::iter)
                .flat_map(Fact::operands)
                .any(|value| value.contents().parameters);
            if is_by_argument && is_in_column(receiver) {
                let changed = Value::derived([&receiver.element()], Change::Merged);
                filtered(&like(receiver, changed), passes)
            } else {
                filtered(receiver, passes)
            }
        }
        ("partition", [function]) => {
            let passes = each(function).is_true();
            Value::tuple([
                filtered(receiver, passes.clone()),
                filtered(receiver, passes.negated()),
            ])
        }
        ("difference", [other]) => filtered(receiver, has(other, &receiver.element()).negated()),
        ("inspect" | "take_while" | "skip_while", [function]) => {
            each(function);
            same()
        }
        ("for_each" | "try_for_each", [function])
        | ("for_each_concurrent" | "try_for_each_concurrent", [_, function]) => each(function),
        ("keys" | "into_keys", []) => like(receiver, receiver.element().field(position_name(0))),
        ("values" | "into_values" | "values_mut", []) => like(receiver, receiver.entry()),
        ("enumerate", []) => like(
            receiver,
            Value::tuple([Value::unknown(), receiver.element()]),
        ),
        ("zip", [other]) => like(
            receiver,
            Value::tuple([receiver.element(), other.element()]),
        ),
        ("chain", [other]) => like(
            receiver,
            Value::list(vec![receiver.element(), other.element()]).element(),
        ),
        ("take", [_]) => bounded(receiver),
        ("chunks" | "chunks_exact" | "windows", _) => like(receiver, bounded(receiver)),
        (name, _) if name.starts_with("sorted") => Value::from(List {
            order: Order::Sorted,
            ..as_list(receiver)
        }),
        ("collect" | "try_collect" | "collect_vec", []) => {
            let ty = call.type_args.first();
            collected(
                as_list(receiver),
                ty.and_then(|ty| types::name(types::innermost(ty)))
                    .unwrap_or_default(),
            )
        }
        (
            "rev" | "skip" | "peekable" | "unique" | "buffered" | "buffer_unordered" | "as_slice",
            _,
        ) => same(),
        _ => return None,
    })
}

/// Methods that give one value.
fn consumer(cx: &mut dyn Context, receiver: &Value, call: &Call) -> Option<Value> {
    let has_items = || receiver.is_empty().negated();
    let mut holds = |test: &Value| {
        cx.apply_for_each(receiver, test, vec![receiver.element()])
            .is_true()
    };
    Some(match (call.name, call.args) {
        ("len", []) => receiver.field(*LENGTH),
        ("is_empty", []) => receiver.is_empty().into_bool(),
        ("contains" | "contains_key", [item]) if is_collection(receiver) => {
            has(receiver, item).into_bool()
        }
        ("next" | "try_next" | "first", []) if !is_collection(receiver) => {
            receiver.as_origin()?;
            receiver.clone()
        }
        _ if !is_collection(receiver) => return None,
        ("count", []) => receiver.field(*LENGTH),
        ("next" | "try_next", []) if call.is_awaited => {
            has_items().into_option(receiver.element()).wrapped(Tag::Ok)
        }
        ("next" | "first" | "peek" | "front", []) | ("nth", [_]) => {
            has_items().into_option(receiver.element())
        }
        ("get" | "get_mut", [key]) if is_map(receiver) => {
            has(receiver, key).into_option(receiver.entry())
        }
        ("get", [index]) if index.as_constant() == Some(Tag::Int(0)) => {
            has_items().into_option(receiver.element())
        }
        ("get" | "get_mut", [_]) => has_items()
            .and(Condition::unknown())
            .into_option(receiver.entry()),
        ("last" | "max", []) => has_items().into_option(receiver.element().in_role(Role::Greatest)),
        ("min", []) | ("max_by" | "max_by_key" | "min_by" | "min_by_key", [_]) => {
            has_items().into_option(receiver.element())
        }
        ("any", [test]) => has_items().and(holds(test)).into_bool(),
        ("all", [test]) => has_items().and(holds(test).negated()).negated().into_bool(),
        ("find", [test]) => has_items().and(holds(test)).into_option(receiver.element()),
        ("position", [test]) => has_items().and(holds(test)).into_option(Value::unknown()),
        ("find_map", [function]) => cx.apply_for_each(receiver, function, vec![receiver.element()]),
        ("sum", []) => Value::derived([&receiver.element()], Change::Scaled),
        ("fold" | "try_fold", [start, function]) => {
            cx.apply_for_each(receiver, function, vec![start.clone(), receiver.element()])
        }
        _ => return None,
    })
}
