//! Mutexes, atomics, semaphores and shared maps.

use crate::model::{Action, Call, Context, Driver, Root, Shape, Tag, Value, types};

pub struct Sync;

pub const READ_WORDS: &[&str] = &["lock", "read", "load", "get", "contains_key"];
pub const WRITE_WORDS: &[&str] = &["lock", "write", "store", "insert", "put"];
/// What opens shared memory that is not a concurrent map.
pub const CELL_WORDS: &[&str] = &["lock", "write", "store"];
/// A guard that its function may return, or a limit that it may apply.
pub const HOLD_WORDS: &[&str] = &["lock_owned", "write_owned", "acquire_owned", "acquire_many"];

/// Whether a call runs its closure once in a process, to fill a static.
pub fn initialises_static(call: &Call) -> bool {
    matches!(call.name, "get_or_init" | "get_or_try_init" | "call_once")
        && call
            .receiver()
            .and_then(Value::as_origin)
            .is_some_and(|cell| {
                matches!(cell.root, Root::Static(_)) && cell.first_field().is_none()
            })
}

/// Whether a call's name says that it takes a lock.
pub fn is_named_for_lock(call: &Call) -> bool {
    !call.args.is_empty() && names_lock(call.name)
}

pub fn names_lock(name: &str) -> bool {
    let is_lock = |word: &str| matches!(word, "lock" | "locked" | "lease" | "mutex");
    let is_other = |word: &str| {
        matches!(
            word,
            "release" | "is" | "get" | "check" | "clear" | "remove" | "delete" | "list"
        )
    };
    (name.split('_').any(is_lock) || name.starts_with("set_nx")) && !name.split('_').any(is_other)
}

impl Driver for Sync {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let Some(receiver) = call.receiver() else {
            return (call.name == "drop" && call.args.len() == 1).then(|| {
                cx.release(&call.args[0]);
                Value::unknown()
            });
        };
        if let Shape::Guard(lock, content) = receiver.shape() {
            let place = cx.locked_place(*lock);
            return through_guard(cx, call, &place, content);
        }
        let type_name = || receiver.ty.as_ref().and_then(types::name);
        match (call.name, call.args) {
            ("lock" | "lock_owned" | "blocking_lock" | "try_lock" | "try_lock_owned", []) => {
                Some(lock(cx, receiver, true))
            }
            (
                "read" | "read_owned" | "blocking_read" | "write" | "write_owned"
                | "blocking_write",
                [],
            ) if type_name().is_none_or(|name| name.ends_with("Lock"))
                && receiver.as_builder().is_none() =>
            {
                Some(lock(cx, receiver, call.name.contains("write")))
            }
            (
                "acquire" | "acquire_owned" | "acquire_many" | "acquire_many_owned"
                | "try_acquire_owned",
                _,
            ) if call.name != "acquire" || type_name().is_none_or(|name| name == "Semaphore") => {
                // An untyped `acquire` may as well be a pool's, whose connection must stay recognisable.
                cx.emit(Action::Permit, None, Vec::new());
                Some(receiver.clone())
            }
            // Redis: `SET key value NX`, as a command or as options.
            ("arg" | "conditional_set", [option]) if matches!(option.as_constant(), Some(Tag::Text(name) | Tag::Variant(name)) if name == "NX") =>
            {
                cx.emit(Action::ExternalLock, None, Vec::new());
                None
            }
            ("load", [ordering]) if is_ordering(ordering) => Some(load(cx, receiver, None)),
            ("store", [value, ordering]) if is_ordering(ordering) => {
                Some(store(cx, receiver, value, None))
            }
            ("get" | "contains_key" | "insert", _)
                if type_name().is_some_and(|name| matches!(name, "DashMap" | "Cache")) =>
            {
                map_access(cx, call, receiver)
            }
            _ => None,
        }
    }
}

fn is_ordering(value: &Value) -> bool {
    matches!(value.as_constant(), Some(Tag::Variant(name)) if ["SeqCst", "Relaxed", "Acquire", "Release"].contains(&name.as_str()))
}

fn lock(cx: &mut dyn Context, place: &Value, is_exclusive: bool) -> Value {
    let id = cx.emit(Action::Lock { is_exclusive }, None, vec![place.clone()]);
    let content = place
        .ty
        .as_ref()
        .and_then(|ty| types::content(types::without_pointers(ty)));
    Value::new(Shape::Guard(
        id,
        Value::from(Root::Observed(id)).typed(content),
    ))
}

fn load(cx: &mut dyn Context, place: &Value, key: Option<&Value>) -> Value {
    Root::Observed(cx.emit(
        Action::Load,
        None,
        std::iter::once(place).chain(key).cloned().collect(),
    ))
    .into()
}

fn store(cx: &mut dyn Context, place: &Value, value: &Value, key: Option<&Value>) -> Value {
    cx.emit(
        Action::Store,
        None,
        [place, value].into_iter().chain(key).cloned().collect(),
    );
    Value::unknown()
}

fn map_access(cx: &mut dyn Context, call: &Call, place: &Value) -> Option<Value> {
    match (call.name, call.args) {
        ("get", [key]) => Some(load(cx, place, Some(key)).typed(place.entry().ty.as_ref())),
        ("contains_key", [key]) => Some(load(cx, place, Some(key)).is(Tag::Some).into_bool()),
        ("insert" | "put", [key, value]) => Some(store(cx, place, value, Some(key))),
        _ => None,
    }
}

/// What comes out of a guard does not keep it alive.
fn through_guard(
    cx: &mut dyn Context,
    call: &Call,
    place: &Value,
    content: &Value,
) -> Option<Value> {
    match call.name {
        "unwrap" | "expect" | "map_err" | "unwrap_or_else" | "ok" | "context" => {
            call.receiver().cloned()
        }
        "clone" | "to_owned" | "to_vec" | "as_ref" | "as_mut" | "as_deref" | "deref"
        | "deref_mut" => Some(content.clone()),
        _ => map_access(
            cx,
            call,
            &place.clone().untyped().typed(content.ty.as_ref()),
        ),
    }
}
