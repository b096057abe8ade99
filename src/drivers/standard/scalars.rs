//! Conversions, arithmetic, comparisons, clocks and randomness.

use crate::ir::{Operator, Target};
use crate::model::{
    Call, Change, Condition, Context, Dependency, Driver, Root, Shape, Tag, Value, types,
};
use crate::source::Name;

pub struct Scalars;

pub const RANDOM_WORDS: &[&str] = &[
    "rand",
    "OsRng",
    "new_v4",
    "now_v7",
    "new_v7",
    "thread_rng",
    "rng",
    "random",
    "random_range",
    "gen",
    "gen_range",
    "fill_bytes",
    "sample_iter",
    "sample_string",
    "nanoid",
    "getrandom",
    "from_entropy",
    "from_os_rng",
    "next_u64",
    "cuid2",
    "create_id",
    "real_time_generate",
    "lazy_generate",
    "from_datetime_with_source",
];

/// Their `new` makes an id that no other request has.
pub const ID_TYPES: &[&str] = &["Ulid", "Ksuid", "KsuidMs", "ObjectId", "xid"];

/// They draw a private key.
const KEY_GENERATORS: &[(&str, &str)] = &[
    ("RsaPrivateKey", "new"),
    ("Rsa", "generate"),
    ("SigningKey", "generate"),
    ("EcKey", "generate"),
];

const UNSIGNED: &[&str] = &["u8", "u16", "u32", "u64", "u128", "usize"];

impl Driver for Scalars {
    fn call(&self, _cx: &mut dyn Context, call: &Call) -> Option<Value> {
        if RANDOM_WORDS.contains(&call.name)
            || (call.name == "new" && ID_TYPES.contains(&call.qualifier()))
            || KEY_GENERATORS.contains(&(call.qualifier(), call.name))
        {
            return Some(Root::Fresh(call.span.into()).into());
        }
        match call.receiver() {
            Some(receiver) => method(receiver, call),
            None => function(call),
        }
    }
}

fn function(call: &Call) -> Option<Value> {
    let own_type = call.path().and_then(|path| match &path.target {
        Target::Member(ty) => Some(ty),
        _ => None,
    });
    Some(match (call.qualifier(), call.name, call.args) {
        (_, "now" | "now_utc" | "now_local", []) => Root::Clock.into(),
        (_, "default", []) => Value::constant(Tag::Default).typed(own_type),
        ("Box" | "Arc" | "Rc" | "Pin", "new" | "pin" | "clone", [value])
        | ("Lazy" | "LazyLock" | "Data", "new", [value])
        | ("mem", "take", [value])
        | (_, "pin" | "Borrowed" | "Owned" | "params_from_iter" | "ready", [value]) => {
            value.clone()
        }
        ("Into" | "TryInto" | "From" | "TryFrom", _, [value]) => value.clone(),
        (_, "from" | "try_from" | "into" | "to_string" | "to_owned", [value]) => {
            value.clone().untyped().typed(own_type)
        }
        ("serde_json", "from_str" | "from_value" | "from_slice", [text]) => {
            text.clone().untyped().typed(call.type_args.first())
        }
        ("cmp", "max" | "min", [left, right]) => extreme(left, right),
        _ => return None,
    })
}

fn method(receiver: &Value, call: &Call) -> Option<Value> {
    let operation = call.name.rsplit('_').next().filter(|_| {
        ["checked_", "saturating_", "wrapping_"]
            .iter()
            .any(|prefix| call.name.starts_with(prefix))
    });
    Some(match (call.name, call.args) {
        (
            "clone" | "cloned" | "copied" | "to_owned" | "to_vec" | "as_ref" | "as_mut"
            | "as_deref" | "as_deref_mut" | "borrow" | "borrow_mut" | "deref" | "deref_mut"
            | "into_owned" | "get_ref" | "take" | "boxed" | "scope_boxed" | "in_current_span"
            | "fuse" | "into_future" | "by_ref",
            [],
        )
        | ("instrument" | "inspect", [_]) => receiver.clone(),
        ("into_inner", []) => receiver
            .clone()
            .untyped()
            .typed(receiver.ty.as_ref().and_then(types::content)),
        // The source's type stays, so that a later annotation can pick the conversion.
        ("into" | "try_into", []) => receiver.clone(),
        ("to_string" | "as_str" | "as_bytes" | "as_slice" | "parse", []) => {
            receiver.clone().untyped().typed(call.type_args.first())
        }
        (name, [other])
            if name.contains("add")
                && (operation.is_some() || name == "add")
                && !is_collection_like(receiver) =>
        {
            receiver.arithmetic(Operator::Add, other)
        }
        ("saturating_sub", [other]) => clamped(&receiver.arithmetic(Operator::Subtract, other)),
        ("checked_sub", [other]) => {
            let is_unsigned = [receiver, other]
                .iter()
                .filter_map(|side| types::name(side.ty.as_ref()?))
                .any(|name| UNSIGNED.contains(&name));
            let fits = if is_unsigned {
                receiver.less_than(other).negated()
            } else {
                Condition::unknown()
            };
            fits.into_option(receiver.arithmetic(Operator::Subtract, other))
        }
        (name, [other]) if name.contains("sub") && (operation.is_some() || name == "sub") => {
            receiver.arithmetic(Operator::Subtract, other)
        }
        (_, [other]) if operation.is_some() => receiver.arithmetic(Operator::Arithmetic, other),
        ("clamp", [_, _]) => clamped(receiver),
        ("max" | "min", [other]) => extreme(receiver, other),
        ("is_negative" | "is_sign_negative", []) => receiver
            .less_than(&Value::constant(Tag::Int(0)))
            .into_bool(),
        ("is_positive", []) => Value::constant(Tag::Int(0)).less_than(receiver).into_bool(),
        ("is_zero", []) => receiver.is(Tag::Int(0)).into_bool(),
        ("eq_ignore_ascii_case", [other])
            if let Some(Tag::Text(text)) = other.as_constant()
                && receiver.as_origin().is_some() =>
        {
            let folded = receiver.field("to_lowercase".into());
            folded
                .is(Tag::Text(Name::from(&text.to_lowercase())))
                .into_bool()
        }
        ("eq" | "eq_ignore_ascii_case", [other]) => receiver.equals(other).into_bool(),
        ("to_lowercase" | "to_ascii_lowercase" | "to_uppercase" | "to_ascii_uppercase", [])
            if let Shape::Mixed(all) = receiver.shape()
                && !all.is_empty()
                && all.events().next().is_none() =>
        {
            let folded = |one: Dependency| Dependency {
                origin: one.origin.field(call.name.into()),
                ..one
            };
            Value::mixed(all.iter().map(folded).collect())
        }
        ("ne", [other]) => receiver.equals(other).negated().into_bool(),
        ("le", [other]) if receiver.as_builder().is_none() => {
            other.less_than(receiver).negated().into_bool()
        }
        ("ge", [other]) if receiver.as_builder().is_none() => {
            receiver.less_than(other).negated().into_bool()
        }
        ("cmp", [other]) => ordering(receiver, other),
        ("lt", [other]) => receiver.less_than(other).into_bool(),
        ("gt", [other]) => other.less_than(receiver).into_bool(),
        _ => return None,
    })
}

fn ordering(left: &Value, right: &Value) -> Value {
    let (less, greater) = (left.less_than(right), right.less_than(left));
    let equal = less.clone().negated().and(greater.clone().negated());
    let sides = [
        (less.clone(), "Less"),
        (equal, "Equal"),
        (less.negated().and(greater), "Greater"),
    ];
    Value::join(sides.into_iter().filter_map(|(when, name)| {
        Some((when.if_true?, Value::constant(Tag::Variant(name.into()))))
    }))
}

fn is_collection_like(value: &Value) -> bool {
    value.as_builder().is_some() || value.items().is_some()
}

/// Clamping by a constant changes nothing that matters; keeping the better of two values does.
fn extreme(left: &Value, right: &Value) -> Value {
    let is_clamp = left.as_constant().is_some() || right.as_constant().is_some();
    clamped(&Value::derived(
        [left, right],
        if is_clamp {
            Change::Carried
        } else {
            Change::Merged
        },
    ))
}

/// A sum that is clamped is no longer one that a relative update can make.
fn clamped(value: &Value) -> Value {
    let limit = |one: Dependency| Dependency {
        change: one.change.min(Change::Scaled),
        ..one
    };
    Value::mixed(value.dependencies().iter().map(limit).collect())
}
