//! Futures and tasks: what runs a closure, and what runs many at once.

use crate::model::{Action, Call, Condition, Context, Driver, Root, Tag, Value, types};

pub struct Tasks;

pub const FAN_OUT_WORDS: &[&str] = &[
    "join_all",
    "try_join_all",
    "FuturesUnordered",
    "FuturesOrdered",
    "JoinSet",
];
pub const SPAWN_WORDS: &[&str] = &["spawn", "spawn_local"];

/// Whether a call of this name runs its argument as a task of its own.
pub fn spawns(name: &str) -> bool {
    SPAWN_WORDS.contains(&name)
}

impl Driver for Tasks {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let mut run = |work: &Value| {
            if work.is_callable() {
                cx.apply(work, Vec::new())
            } else {
                work.clone()
            }
        };
        match (call.receiver(), call.name, call.args) {
            (_, "spawn_blocking" | "block" | "spawn" | "spawn_local", [work])
            | (None, "timeout", [_, work]) => {
                Some(Condition::unknown().choose((Tag::Ok, Some(run(work))), (Tag::Err, None)))
            }
            // Waiting for one task to end makes room for the next, as a permit does.
            (Some(_), "join_next", []) => {
                cx.emit(Action::Permit, None, Vec::new());
                None
            }
            (_, "block_in_place" | "block_on", [work]) => Some(run(work)),
            (None, "join_all" | "try_join_all", [futures]) => Some(fan_out(cx, futures)),
            (None, "from_iter", [futures]) if call.qualifier().starts_with("Futures") => {
                Some(fan_out(cx, futures))
            }
            (Some(futures), "collect", [])
                if call
                    .type_args
                    .first()
                    .and_then(types::name)
                    .is_some_and(|name| name.starts_with("Futures")) =>
            {
                Some(fan_out(cx, futures))
            }
            (None, "new", []) if call.qualifier() == "JoinSet" => {
                Some(Value::from(Root::Opaque(call.span.into())))
            }
            (None, "new", []) if call.qualifier().starts_with("Futures") => {
                Some(Value::list(Vec::new()).typed(Some(&types::named("FuturesUnordered"))))
            }
            (Some(futures), "push" | "push_back", [_])
                if futures.ty.as_ref().and_then(types::name) == Some("FuturesUnordered") =>
            {
                Some(
                    cx.current_loop()
                        .map_or_else(Value::unknown, |items| fan_out(cx, &items)),
                )
            }
            (None, "join" | "try_join" | "join3" | "try_join3", [_, _, ..]) => Some(Value::tuple(
                call.args.iter().map(|one| one.payload(Tag::Ok)),
            )),
            _ => None,
        }
    }
}

fn fan_out(cx: &mut dyn Context, futures: &Value) -> Value {
    cx.emit(Action::FanOut, None, vec![futures.clone()]);
    futures.clone().untyped()
}

/// Whether a library's call only makes a future, which does its work when awaited.
pub fn is_future(call: &Call) -> bool {
    call.name.starts_with("fetch_")
        || matches!(call.name, "send" | "execute")
        || call.crate_name() == "reqwest"
}
