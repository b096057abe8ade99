//! What can be assumed of a library that has no driver.

use super::statement;
use crate::library::Library;
use crate::model::{Call, Callee, Change, Context, Fetch, HandleKind, Shape, Tag, Value};

/// Prefixes of the methods that change their receiver.
const MUTATORS: &[&str] = &[
    "add", "append", "apply", "clear", "decr", "extend", "incr", "insert", "merge", "patch",
    "push", "remove", "retain", "set", "toggle", "update",
];

pub fn call(cx: &mut dyn Context, call: &Call) -> Option<Value> {
    if let Some(result) = sql_text(cx, call) {
        return Some(result);
    }
    // `.map(str::to_lowercase)` is the method by another spelling.
    if let ("str", [text]) = (call.qualifier(), call.args)
        && call.name.ends_with("case")
    {
        return Some(text.field(call.name.into()));
    }
    let receiver = call.receiver()?;
    // An extension method on a `Result` mostly dresses up its error.
    if let Shape::Cases(cases) = receiver.shape() {
        if cases.iter().any(|case| case.tag == Tag::Err) {
            return Some(receiver.clone());
        }
        if cases.iter().any(|case| case.tag == Tag::None)
            && ["err", "context", "or_", "not_found"]
                .iter()
                .any(|word| call.name.contains(word))
        {
            return Some(receiver.is(Tag::Some).choose(
                (Tag::Ok, Some(receiver.payload(Tag::Some))),
                (Tag::Err, None),
            ));
        }
    }
    None
}

/// What a method that is not followed leaves in its receiver, if its name says that it changes it.
pub fn changed_receiver(call: &Call) -> Option<Value> {
    let receiver = call.receiver().filter(|_| !call.is_awaited)?;

    let is_data =
        receiver.dependencies().events().next().is_some() && receiver.as_builder().is_none();
    (is_data
        && is_mutator(call.name)
        && !matches!(receiver.shape(), Shape::Guard(..) | Shape::Record { .. }))
    .then(|| {
        Value::derived(std::iter::once(receiver).chain(call.args), Change::Merged)
            .typed(receiver.ty.as_ref())
    })
}

/// SQL passed to an unknown call is a query, on whatever handle goes with it.
fn sql_text(cx: &mut dyn Context, call: &Call) -> Option<Value> {
    let position = call
        .args
        .iter()
        .position(|argument| argument.is_sql() || statement::of(argument).is_some())?;
    let words = [
        "query",
        "exec",
        "fetch",
        "sql",
        "prepare",
        "run",
        "select",
        "insert",
        "update",
        "delete",
        "batch",
        "statement",
    ];
    let name = format!("{}{}", call.qualifier(), call.name).to_lowercase();
    if !call.is_awaited && !words.iter().any(|word| name.contains(word)) {
        return None;
    }
    let sql = &call.args[position];
    let mut query = statement::of(sql)
        .cloned()
        .unwrap_or_else(|| statement::new(Library::Unknown, sql, call.span));
    let rest = &call.args[position + 1..];
    let is_handle = |value: &&Value| cx.session(value).kind != HandleKind::UNKNOWN;
    let handle = call
        .receiver()
        .or(call.args[..position].first())
        .or(rest.iter().find(is_handle));
    let values = rest
        .iter()
        .filter(|value| Some(*value) != handle && !value.is_callable());
    for value in values {
        query = query.with(
            if value.items().is_some() && !matches!(call.callee, Callee::Macro(_)) {
                "params"
            } else {
                "bind"
            },
            value.clone(),
        );
    }
    match handle {
        Some(handle) if call.name.starts_with("prepare") => {
            Some(query.with("on", handle.clone()).into())
        }
        Some(handle) => {
            let fetch = statement::fetch_named(call.name)
                .filter(|fetch| *fetch == Fetch::Count)
                .unwrap_or(Fetch::Any);
            Some(statement::run(
                cx,
                &query,
                handle,
                None,
                fetch,
                rest.iter().find(|value| value.is_callable()),
            ))
        }
        None if call.is_awaited => Some(statement::run(
            cx,
            &query,
            &Value::unknown(),
            None,
            Fetch::Any,
            None,
        )),
        None => Some(query.into()),
    }
}

/// Whether a call that is not followed is named for a conversion, or for getting at a part.
pub fn converts(call: &Call) -> bool {
    const CONVERSIONS: &[&str] = &[
        "to",
        "from",
        "into",
        "as",
        "parse",
        "serialize",
        "deserialize",
        "encode",
        "decode",
        "encrypt",
        "decrypt",
        "compress",
        "decompress",
        "format",
        "fmt",
        "convert",
        "wrap",
        "take",
        "opt",
        "get",
        "map",
        "or",
        "timezone",
        "new",
    ];
    call.name.split('_').any(|word| CONVERSIONS.contains(&word))
}

/// Whether a function of one argument is named for giving the same thing in another form.
pub fn is_codec(name: &str) -> bool {
    matches!(
        name.split('_').next(),
        Some("from" | "to" | "as" | "parse" | "decode" | "encode")
    ) && name != "from"
}

pub fn is_free_function(call: &Call) -> bool {
    matches!(call.callee, Callee::Function(_)) && !call.qualifier().starts_with(char::is_uppercase)
}

/// Whether a method's name says that it changes its receiver.
pub fn is_mutator(name: &str) -> bool {
    name.ends_with("_mut") || MUTATORS.contains(&name.split('_').next().unwrap_or_default())
}
