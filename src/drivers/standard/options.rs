//! `Option`, `Result` and `bool`.

use crate::model::{Call, Condition, Context, Driver, Role, Root, Shape, Tag, Value, types};

pub struct Options;

impl Driver for Options {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let value = call.receiver()?;
        let known = value.success_tag();
        let tag = known.unwrap_or(Tag::Some);
        let inner = || value.payload(tag);
        let none = || Value::constant(Tag::None);
        if let ("ok_or_else" | "with_context" | "wrap_err_with", [make_error]) =
            (call.name, call.args)
            && make_error.is_callable()
        {
            choose(
                cx,
                value,
                tag,
                |_| Value::unknown(),
                |cx| cx.apply(make_error, Vec::new()),
            );
        }
        Some(match (call.name, call.args) {
            ("is_some", []) => value.is(Tag::Some).into_bool(),
            ("is_none", []) => value.is(Tag::None).into_bool(),
            ("is_ok", []) => value.is(Tag::Ok).into_bool(),
            ("is_err", []) => value.is(Tag::Err).into_bool(),
            ("is_some_and" | "is_ok_and", [test]) => value
                .is(tag)
                .and(cx.apply(test, vec![inner()]).is_true())
                .into_bool(),
            ("is_none_or", [test]) => value
                .is(Tag::None)
                .or(cx.apply(test, vec![inner()]).is_true())
                .into_bool(),
            ("unwrap", []) | ("expect", [_]) if known.is_some() => {
                cx.require(value.is(tag));
                inner()
            }
            ("context" | "with_context" | "wrap_err" | "wrap_err_with", [_])
                if known != Some(Tag::Some) =>
            {
                value.clone()
            }
            ("ok_or" | "ok_or_else" | "ok_or_eyre" | "context" | "with_context", [_]) => value
                .is(Tag::Some)
                .choose((Tag::Ok, Some(value.payload(Tag::Some))), (Tag::Err, None)),
            ("ok", []) if known == Some(Tag::Ok) => {
                cx.swallow(value);
                value.is(Tag::Ok).into_option(inner())
            }
            ("unwrap" | "ok" | "transpose", []) | ("expect", [_]) => value.clone(),
            ("flatten", []) if known == Some(Tag::Some) => {
                choose(cx, value, tag, |_| inner(), |_| none())
            }
            ("map_err" | "inspect_err", [change]) => {
                cx.apply(change, vec![value.payload(Tag::Err)]);
                value.clone()
            }
            ("map", [change]) if known == Some(Tag::Ok) => {
                let changed = cx.apply(change, vec![inner()]);
                value.is(Tag::Ok).choose(
                    (Tag::Ok, Some(changed)),
                    (Tag::Err, Some(value.payload(Tag::Err))),
                )
            }
            ("map", [change]) if known.is_some() => choose(
                cx,
                value,
                tag,
                |cx| cx.apply(change, vec![inner()]).wrapped(Tag::Some),
                |_| none(),
            ),
            ("and_then", [next]) if known == Some(Tag::Ok) => {
                let Condition { if_true, if_false } = value.is(Tag::Ok);
                let succeeded = if_true.map(|facts| (facts, cx.apply(next, vec![inner()])));
                Value::join(
                    succeeded
                        .into_iter()
                        .chain(if_false.map(|facts| (facts, Value::constant(Tag::Err)))),
                )
            }
            ("and_then", [next]) if known.is_some() => choose(
                cx,
                value,
                tag,
                |cx| cx.apply(next, vec![inner()]),
                |_| none(),
            ),
            ("filter", [test]) if known.is_some() => value
                .is(tag)
                .and(cx.apply(test, vec![inner()]).is_true())
                .into_option(inner()),
            ("unwrap_or", [other]) => choose(
                cx,
                value,
                tag,
                |_| inner(),
                |_| fallback(value, other.clone()),
            ),
            ("unwrap_or_default", []) => choose(
                cx,
                value,
                tag,
                |_| inner(),
                |_| Value::constant(Tag::Default),
            ),
            ("unwrap_or_else", [other]) => choose(
                cx,
                value,
                tag,
                |_| inner(),
                |cx| fallback(value, cx.apply(other, Vec::new())),
            ),
            ("map_or", [other, change]) => choose(
                cx,
                value,
                tag,
                |cx| cx.apply(change, vec![inner()]),
                |_| other.clone(),
            ),
            ("map_or_else", [other, change]) => choose(
                cx,
                value,
                tag,
                |cx| cx.apply(change, vec![inner()]),
                |cx| cx.apply(other, Vec::new()),
            ),
            ("or", [other]) if value.as_builder().is_none() => choose(
                cx,
                value,
                tag,
                |_| inner().wrapped(tag),
                |_| fallback(value, other.clone()),
            ),
            ("or_else", [other]) => choose(
                cx,
                value,
                tag,
                |_| inner().wrapped(tag),
                |cx| fallback(value, cx.apply(other, vec![value.payload(Tag::Err)])),
            ),
            ("then", [make]) if make.is_callable() && !matches!(value.shape(), Shape::List(_)) => {
                choose(
                    cx,
                    value,
                    Tag::Bool(true),
                    |cx| cx.apply(make, Vec::new()).wrapped(Tag::Some),
                    |_| none(),
                )
            }
            ("then_some", [made]) => value.is_true().into_option(made.clone()),
            ("not", []) => value.is_true().negated().into_bool(),
            _ => return None,
        })
    }
}

/// `patch.name.unwrap_or(row.name)`: whatever is then done to it is meant for the new value.
fn fallback(option: &Value, old: Value) -> Value {
    let is_patch = option.contents().parameters && !option.contents().events;
    let is_data = matches!(old.shape(), Shape::Exact(_) | Shape::Mixed(_));
    let is_column = old
        .dependencies()
        .data()
        .any(|one| matches!(one.origin.root, Root::Row(_)) || one.origin.first_field().is_some());
    if is_patch
        && is_data
        && is_column
        && old
            .ty
            .as_ref()
            .is_none_or(|ty| types::project_id(types::innermost(ty)).is_none())
    {
        old.in_role(Role::Fallback)
    } else {
        old
    }
}

fn choose(
    cx: &mut dyn Context,
    value: &Value,
    tag: Tag,
    mut yes: impl FnMut(&mut dyn Context) -> Value,
    mut no: impl FnMut(&mut dyn Context) -> Value,
) -> Value {
    cx.branch(value.is(tag), &mut |cx, holds| {
        if holds { yes(cx) } else { no(cx) }
    })
}
