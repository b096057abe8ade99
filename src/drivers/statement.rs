//! SQL text that is bound and then run, as most libraries do it: `query(sql).bind(x).fetch(db)`.

use crate::library::Library;
use crate::model::{Builder, Call, Context, Driver, Fetch, Request, Shape, Tag, Value, positional};
use crate::source::{Name, Span};
use crate::sql::Placeholder;

pub const ROLE: &str = "statement";

/// The methods of a statement, whichever library made it.
pub struct Statements;

pub fn new(library: Library, sql: &Value, span: Span) -> Builder {
    Builder::new(library, ROLE, span).with("sql", sql.clone())
}

pub fn of(value: &Value) -> Option<&Builder> {
    value.as_builder().filter(|builder| builder.role == ROLE)
}

/// What a method of this name asks for, if it runs a statement.
pub fn fetch_named(name: &str) -> Option<Fetch> {
    Some(match name {
        "execute" | "exec" | "execute_many" | "batch" | "ignore" | "run" | "insert"
        | "raw_execute" => Fetch::Count,
        "fetch_one" | "query_row" | "query_one" => Fetch::One,
        "fetch_optional" | "first" | "pluck" | "query_opt" => Fetch::Optional,
        "fetch_all" | "fetch" | "fetch_many" | "query" | "query_map" | "query_and_then"
        | "raw_query" | "stream" => Fetch::All,
        "exists" => Fetch::Exists,
        _ => return None,
    })
}

/// A tuple, an array, or pairs of a name and a value.
pub fn bindings(params: &Value) -> Vec<(Placeholder, Value)> {
    if let Shape::Record { fields, .. } = params.peeled().shape()
        && fields.first().is_some_and(|(name, _)| name != "0")
    {
        return fields
            .iter()
            .map(|(name, value)| named(name, value.clone()))
            .collect();
    }
    let items = params.items().unwrap_or_default();
    let as_pair = |item: &Value| match &item.items()?[..] {
        [name, value] => Some(named(&name.as_str()?, value.clone())),
        _ => None,
    };
    items
        .iter()
        .map(as_pair)
        .collect::<Option<_>>()
        .unwrap_or_else(|| positional(items))
}

fn named(name: &str, value: Value) -> (Placeholder, Value) {
    (
        Placeholder::Named(Name::from(name.trim_start_matches([':', '@', '$']))),
        value,
    )
}

/// Runs a statement with its own bindings and `more`, and passes each row through `mapper`.
pub fn run(
    cx: &mut dyn Context,
    statement: &Builder,
    handle: &Value,
    more: Option<&Value>,
    fetch: Fetch,
    mapper: Option<&Value>,
) -> Value {
    let mut all = positional(statement.all("bind").cloned());
    all.extend(statement.all("params").chain(more).flat_map(bindings));
    if let Some(rows) = statement.get("rows") {
        all.push((Placeholder::Named(Name::from("#rows")), rows.clone()));
    }
    let sql = statement.get("sql").cloned().unwrap_or_else(Value::unknown);
    let library = statement.library;
    let result = cx.send(Request {
        sql: &sql,
        bindings: all,
        handle,
        library,
        engine: None,
        fetch,
    });
    let row_type = statement.get("row").and_then(|row| row.ty.as_ref());
    let mapper = mapper
        .or(statement.get("map"))
        .filter(|_| !matches!(fetch, Fetch::Count | Fetch::Exists));
    if row_type.is_none() && mapper.is_none() {
        return result;
    }
    result.map_rows(&mut |row| {
        let row = row.clone().typed(row_type);
        match mapper {
            Some(mapper) => cx.apply(mapper, vec![row]).payload(Tag::Ok),
            None => row,
        }
    })
}

impl Driver for Statements {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let receiver = call.receiver()?;
        // The `Result` around a prepared statement is the standard driver's.
        let Shape::Builder(statement) = receiver.shape() else {
            return None;
        };
        if statement.role != ROLE {
            return None;
        }
        let mapper = call
            .args
            .last()
            .filter(|last| last.is_callable() || call.args.len() == 2);
        if let Some(mut fetch) = fetch_named(call.name) {
            if statement.library == Library::Unknown && fetch == Fetch::One {
                fetch = Fetch::Optional;
            }
            return Some(match statement.get("on") {
                Some(handle) => run(cx, statement, handle, call.args.first(), fetch, mapper),
                None => run(cx, statement, &call.arg(0), None, fetch, mapper),
            });
        }
        let changed = match (call.name, call.args) {
            (name, [key, value]) if name.contains("bind") => match key.as_str() {
                Some(key) => statement
                    .clone()
                    .with("params", Value::record(vec![(key, value.clone())], None)),
                None => statement.clone().with("bind", value.clone()),
            },
            (name, [value]) if name.contains("bind") => {
                statement.clone().with("bind", value.clone())
            }
            ("map" | "try_map", [mapper]) => statement.clone().with("map", mapper.clone()),
            (_, [handle]) if call.is_awaited => {
                return Some(run(cx, statement, handle, None, Fetch::Any, None));
            }
            _ => return Some(receiver.clone()),
        };
        Some(changed.into())
    }
}
