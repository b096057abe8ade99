//! Web and application frameworks: what a request supplies, and how shared state is reached.

use crate::ir::Type;
use crate::model::{Call, Context, Driver, Value, types};

pub struct Web;

/// The functions by which axum, actix-web and Rocket make a handler's parameter of a project's type.
pub const EXTRACTING_METHODS: [&str; 2] = ["from_request_parts", "from_request"];
pub const ATTACHING_WORDS: &[&str] = &["extensions_mut"];

/// Whether a parameter of this type is taken from an HTTP request.
pub fn is_extractor(ty: &Type) -> bool {
    types::external(ty).is_some_and(|(name, args)| {
        matches!(name, "HttpRequest" | "Multipart" | "HeaderMap")
            || (!args.is_empty()
                && matches!(name, "Json" | "Form" | "Query" | "Path" | "State" | "Data"))
    })
}

/// The type that a middleware attached to the request, if a parameter asks for one.
pub fn extension_in(parameter: &Type) -> Option<&Type> {
    match types::external(parameter)? {
        ("Extension" | "ReqData", [inner]) => Some(types::innermost(inner)),
        _ => None,
    }
}

/// The type of what an unresolved call gives: `context.data::<State>()`, or `request.state()` on a `Request<State>`.
pub fn type_asked_for<'c>(call: &Call<'c>) -> Option<&'c Type> {
    let is_own = |ty: &&Type| types::project_id(types::innermost(ty)).is_some();
    match (call.type_args, call.name, call.args) {
        ([only], ..) => Some(only).filter(is_own),
        ([], "data" | "state" | "context", []) => {
            let ty = types::without_pointers(call.receiver()?.ty.as_ref()?);
            types::external(ty)?.1.first().filter(is_own)
        }
        _ => None,
    }
}

impl Driver for Web {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let ("insert", [value]) = (call.name, call.args) else {
            return None;
        };
        call.receiver()?
            .as_origin()?
            .last_field()
            .filter(|name| ATTACHING_WORDS.contains(&name.as_str()))?;
        cx.attach(value.clone());
        Some(Value::unknown())
    }
}
