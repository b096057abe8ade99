//! Slow work outside the process: HTTP, mail, subprocesses and sleeping. Also starting a server.

use crate::library::Library;
use crate::model::{Action, Builder, Call, Context, Driver, Effect, Root, Value, types};

pub struct Network;

/// Words that count in a function that awaits.
pub const WORDS: &[&str] = &[
    "send",
    "sleep",
    "serve",
    "HttpServer",
    "launch",
    "reqwest",
    "Command",
    "acquire",
];
pub const BLOCKING_WORDS: &[&str] = &["ureq", "SmtpTransport"];

const COMMAND: &str = "command";
const MAILER: &str = "mailer";

impl Driver for Network {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let receiver_type = || {
            call.receiver()?
                .ty
                .as_ref()
                .and_then(|ty| types::name(types::innermost(ty)))
        };
        let effect = match (call.receiver(), call.name, call.args.len()) {
            (Some(command), name, _)
                if command
                    .as_builder()
                    .is_some_and(|builder| builder.role == COMMAND) =>
            {
                match name {
                    "output" | "status" => Effect::Subprocess,
                    "spawn" => return Some(Value::unknown()),
                    _ => return Some(command.clone()),
                }
            }
            (Some(mailer), name, _)
                if mailer
                    .as_builder()
                    .is_some_and(|builder| builder.role == MAILER) =>
            {
                match name {
                    "send" | "send_raw" => Effect::Mail,
                    _ => return Some(mailer.clone()),
                }
            }
            (None, ..) if call.qualifier().ends_with("SmtpTransport") => {
                return Some(Builder::new(Library::Unknown, MAILER, call.span).into());
            }
            (None, "new", 1) if call.qualifier() == "Command" => {
                return Some(Builder::new(Library::Unknown, COMMAND, call.span).into());
            }
            (Some(_), "send", 0) if call.is_awaited || cx.depends_on("reqwest") => Effect::Http,
            (Some(_), "execute" | "request", 1)
                if call.is_awaited
                    && receiver_type().is_some_and(|name| name.starts_with("Client")) =>
            {
                Effect::Http
            }
            (Some(_), "call" | "send_json" | "send_form", 0 | 1)
                if !call.is_awaited && cx.depends_on("ureq") =>
            {
                Effect::Http
            }
            (None, "get", 1) if call.crate_name() == "reqwest" => Effect::Http,
            (None, ..) if call.is_awaited && call.crate_name() == "stripe" => Effect::Http,
            (Some(_), "send" | "send_raw", 1 | 2)
                if receiver_type().is_some_and(|name| name.ends_with("Transport")) =>
            {
                Effect::Mail
            }
            // A timer that is only made, to be polled later, is a deadline.
            (None, "sleep" | "sleep_until", 1)
                if call.is_awaited
                    || call.qualifier() == "thread"
                    || call.crate_name() == "std" =>
            {
                Effect::Sleep
            }
            (_, "serve" | "launch", _) | (None, "new", _)
                if call.name != "new" || call.qualifier() == "HttpServer" =>
            {
                cx.emit(Action::Start, None, Vec::new());
                return None;
            }
            _ => return None,
        };
        cx.emit(Action::Effect(effect), None, Vec::new());
        Some(Root::Opaque(call.span.into()).into())
    }
}

/// Whether a body builds a request that changes something, as opposed to fetching it.
pub fn sends_data(body: &crate::ir::Body) -> bool {
    body.exprs.iter().any(|expr| match &expr.kind {
        crate::ir::ExprKind::Method { name, args, .. } => {
            (args.len() == 1 && matches!(name.as_str(), "post" | "put" | "patch"))
                || name.starts_with("send_")
                || name == "publish"
        }
        crate::ir::ExprKind::Path(path) => {
            matches!(path.name().as_str(), "POST" | "PUT" | "PATCH")
                || path.name() == "create" && path.segments[0] == "stripe"
        }
        _ => false,
    })
}
