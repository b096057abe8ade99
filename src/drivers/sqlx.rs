//! sqlx: its functions, its macros and `QueryBuilder`.

use super::{handles, statement};
use crate::ir::{Target, Type};
use crate::library::Library;
use crate::model::{
    Builder, Call, Callee, Clues, Context, Driver, HandleKind, Link, Piece, Shape, Text, Value,
    types,
};
use crate::source::{Name, Span};

pub struct Sqlx;

const ASSEMBLY: &str = "query-builder";
/// What `separated` and `push_values` hand out. What is pushed to it stays a hole in its parent.
const FRAGMENT: &str = "query-fragment";

impl Driver for Sqlx {
    fn clues(&self) -> Clues {
        Clues {
            crates: &[
                "sqlx",
                "sqlx_core",
                "sqlx_postgres",
                "sqlx_mysql",
                "sqlx_sqlite",
                "rocket_db_pools",
                "sea_orm",
            ],
            words: &[
                "fetch_one",
                "fetch_optional",
                "fetch_all",
                "execute",
                "begin",
                "begin_with",
                "query",
                "query_as",
                "query_scalar",
                "query_file",
                "query_file_as",
                "query_file_scalar",
                "raw_sql",
                "commit",
            ],
            is_async: true,
        }
    }

    fn handle(&self, path: &[Name], args: &[Type]) -> Option<HandleKind> {
        let name = path.last()?.as_str();
        let bare = ["Pg", "MySql", "Sqlite", "Any"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix));
        let is_ours = path.iter().any(|segment| segment.starts_with("sqlx"))
            || (path.len() == 1 && bare == Some("Pool"));
        let link = match bare.unwrap_or(name) {
            _ if !is_ours => return None,
            "Pool" => Link::Pool,
            "Connection" | "PoolConnection" => Link::Connection,
            "Transaction" => Link::Transaction,
            "Executor" | "Acquire" => Link::Unknown,
            _ => return None,
        };
        Some(HandleKind {
            link,
            library: Library::Sqlx,
            engine: handles::engine_of(path, args),
        })
    }

    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        match call.callee {
            Callee::Method(receiver) => method(cx, receiver, call),
            Callee::Function(_) if call.qualifier() == "QueryBuilder" => {
                let sql = call
                    .args
                    .first()
                    .map_or_else(|| Text::new(call.span), Text::of);
                Some(
                    Builder::new(Library::Sqlx, ASSEMBLY, call.span)
                        .with("sql", sql.into())
                        .into(),
                )
            }
            Callee::Function(path) | Callee::Macro(path) => {
                let is_ours = path
                    .segments
                    .iter()
                    .any(|segment| segment.starts_with("sqlx"))
                    || (path.segments.len() == 1
                        && matches!(path.target, Target::External)
                        && call.args.iter().any(Value::is_sql));
                (is_ours && (call.name.starts_with("query") || call.name == "raw_sql"))
                    .then(|| query(cx, call))
            }
        }
    }
}

fn query(cx: &mut dyn Context, call: &Call) -> Value {
    let is_macro = matches!(call.callee, Callee::Macro(_));
    let has_type = is_macro && call.name.contains("_as");
    let mut sql = call.arg(usize::from(has_type));
    if call.name.contains("_file")
        && let Some(file) = sql
            .as_str()
            .and_then(|path| cx.program().included_file(call.span.file, &path))
    {
        let text = &cx.project().sources.file(file).text;
        sql = Text::literal(text.as_str(), Span::new(file, 0, text.len())).into();
    }
    let row = if has_type {
        call.arg(0).ty
    } else {
        call.type_args
            .last()
            .filter(|_| call.name.contains("_as"))
            .cloned()
    };
    let mut query = statement::new(Library::Sqlx, &sql, call.span)
        .with("row", Value::unknown().typed(row.as_ref()));
    if is_macro {
        query.parts.extend(
            call.args
                .iter()
                .skip(1 + usize::from(has_type))
                .map(|value| ("bind", value.clone())),
        );
    }
    query.into()
}

fn method(cx: &mut dyn Context, receiver: &Value, call: &Call) -> Option<Value> {
    match receiver.shape() {
        Shape::Builder(builder) if builder.role == ASSEMBLY => {
            return Some(assemble(cx, builder, call));
        }
        Shape::Builder(builder) => return (builder.role == FRAGMENT).then(|| receiver.clone()),
        _ => {}
    }
    if call.name.starts_with("build")
        && receiver.ty.as_ref().and_then(types::name) == Some("QueryBuilder")
    {
        return Some(statement::new(Library::Sqlx, receiver, call.span).into());
    }
    let [argument] = call.args else { return None };
    if call.name != "execute" && !call.name.starts_with("fetch") {
        return None;
    }
    let fetch = statement::fetch_named(call.name)?;
    let is_ours =
        |cx: &dyn Context, handle: &Value| cx.session(handle).kind.library == Library::Sqlx;
    let (query, handle) = match statement::of(argument) {
        Some(query) => (query.clone(), receiver),
        None if argument.is_sql() || (is_ours(cx, receiver) && !is_ours(cx, argument)) => {
            (statement::new(Library::Sqlx, argument, call.span), receiver)
        }
        None if is_ours(cx, argument)
            && receiver.ty.as_ref().and_then(types::project_id).is_none() =>
        {
            (statement::new(Library::Sqlx, receiver, call.span), argument)
        }
        None => return None,
    };
    Some(statement::run(cx, &query, handle, None, fetch, None))
}

fn assemble(cx: &mut dyn Context, builder: &Builder, call: &Call) -> Value {
    // Each push is a part of its own, so that those on only some paths are all kept.
    let mut text = Text::default();
    let fragment = Value::from(Builder::new(Library::Sqlx, FRAGMENT, call.span));
    let mut changed = builder.clone();
    match call.name {
        "push" => _ = text.push_value(&call.arg(0)),
        "push_bind" => _ = text.push_bound(call.arg(0)),
        "push_values" | "push_tuples" => {
            cx.apply_for_each(
                &call.arg(0),
                &call.arg(1),
                vec![fragment.clone(), call.arg(0).element()],
            );
            text.push_str(if call.name == "push_values" {
                " VALUES ("
            } else {
                " ("
            });
            text.pieces.push(Piece::Spliced(call.arg(0).element()));
            text.push_str(") ");
            changed = changed.replacing("rows", call.arg(0));
        }
        "separated" => text.pieces.push(Piece::Spliced(Value::unknown())),
        name if name.starts_with("build") || name.ends_with("sql") => {
            builder.all("sql").for_each(|part| {
                _ = text.push_text(&Text::of(&part.peeled().field(Name::from("0"))))
            });
            let mut query = statement::new(Library::Sqlx, &text.clone().into(), builder.written_at);
            query
                .parts
                .extend(builder.get("rows").map(|rows| ("rows", rows.clone())));
            let row = Value::unknown().typed(call.type_args.last());
            return if name.ends_with("sql") {
                text.into()
            } else {
                query.with("row", row).into()
            };
        }
        _ => return builder.clone().into(),
    }
    // The position tells two pushes of the same text apart.
    let part = Value::tuple([
        text.into(),
        Value::constant(crate::model::Tag::Int(call.span.end.into())),
    ]);
    let changed = Value::from(changed.with("sql", part));
    cx.set_receiver(changed.clone());
    if call.name == "separated" {
        fragment
    } else {
        changed
    }
}
