//! Testing for a file, and creating one.

use crate::library::Library;
use crate::model::{Action, Builder, Call, Context, Driver, Root, Value};

pub struct Files;

pub const TEST_WORDS: &[&str] = &["exists", "try_exists", "is_file"];
pub const CREATION_WORDS: &[&str] = &["create", "write"];

const OPEN_OPTIONS: &str = "open-options";

impl Driver for Files {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let mut emit = |action, path: &Value| {
            Some(Value::from(Root::Count(cx.emit(
                action,
                None,
                vec![path.clone()],
            ))))
        };
        if let Some(options) = call
            .receiver()
            .and_then(Value::as_builder)
            .filter(|builder| builder.role == OPEN_OPTIONS)
        {
            let has = |name| options.get(name).is_some();
            return match call.name {
                "open" if has("create") && !has("create_new") && !has("append") => {
                    emit(Action::CreateFile, &call.arg(0))
                }
                "open" => Some(Value::unknown()),
                name => Some(options.clone().with(name, call.arg(0)).into()),
            };
        }
        match (call.receiver(), call.qualifier(), call.name, call.args) {
            (Some(path), _, "exists" | "try_exists" | "is_file", [])
            | (None, "fs", "exists" | "try_exists", [path]) => emit(Action::TestFile, path),
            (None, "File", "create", [path]) | (None, "fs", "write", [path, _]) => {
                emit(Action::CreateFile, path)
            }
            (None, "OpenOptions", "new", []) | (None, "File", "options", []) => {
                Some(Builder::new(Library::Unknown, OPEN_OPTIONS, call.span).into())
            }
            _ => None,
        }
    }
}
