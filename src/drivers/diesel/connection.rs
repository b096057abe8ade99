//! Diesel's connections and transactions, and the calls that run a statement on one.

use super::query::{self, as_statement};
use super::selection::Reader;
use super::structs::Purpose;
use crate::drivers::engine_named;
use crate::drivers::orm::statement::{RAW, SELECT, UPDATE};
use crate::drivers::orm::text::word;
use crate::drivers::orm::{Site, name_value};
use crate::engine::{Engine, Isolation};
use crate::ir::{Target, Type, TypeKind};
use crate::library::Library;
use crate::model::{Builder, Call, Context, Fetch, HandleKind, Link, Shape, Tag, Text, Value};
use crate::source::Name;
use crate::sql::TransactionMode;

/// `build_transaction()`. Has the connection that it is `on`, and each `option`.
pub const TRANSACTION: &str = "transaction";

pub fn kind(path: &[Name], args: &[Type]) -> Option<HandleKind> {
    let (name, home) = (path.last()?.as_str(), path.first()?.as_str());
    let is_named = home.contains("diesel");
    if path.len() > 1 && !is_named {
        return None;
    }
    let inner = || {
        args.iter()
            .find_map(external)
            .and_then(|(path, args)| kind(path, args))
    };
    let backend = || {
        let mut names = args
            .iter()
            .filter_map(external)
            .filter_map(|(path, _)| path.last());
        names.find_map(|name| engine_named(name))
    };
    let module = path.iter().find_map(|segment| engine_named(segment));
    let (link, engine) = match name.trim_start_matches("Async") {
        "PgConnection" => (Link::Connection, Some(Engine::Postgres)),
        "MysqlConnection" => (Link::Connection, Some(Engine::Mysql)),
        "MariadbConnection" => (Link::Connection, Some(Engine::Mariadb)),
        "SqliteConnection" => (Link::Connection, Some(Engine::Sqlite)),
        "SyncConnectionWrapper"
        | "ConnectionWrapper"
        | "ConnectionManager"
        | "DieselConnectionManager" => return inner(),
        "Pool" if home == "deadpool_diesel" => (Link::Pool, Some(module?)),
        "Object" if home == "deadpool_diesel" => (Link::Connection, Some(module?)),
        "Connection" | "LoadConnection" | "ConnectionCore" if is_named || backend().is_some() => {
            (Link::Connection, backend().or(module))
        }
        _ => return None,
    };
    let library = if name.starts_with("Async") {
        Library::DieselAsync
    } else {
        Library::Diesel
    };
    Some(HandleKind {
        link,
        library,
        engine,
    })
}

fn external(ty: &Type) -> Option<(&[Name], &[Type])> {
    match &**ty {
        TypeKind::External { path, args } => Some((path, args)),
        _ => None,
    }
}

/// `PgConnection::establish(url)`.
pub fn establish(cx: &mut dyn Context, call: &Call) -> Option<Value> {
    let (_, owner) = call.path()?.segments.split_last()?;
    Some(cx.connect(kind(owner, &[])?, None).wrapped(Tag::Ok))
}

/// `AnsiTransactionManager::begin_transaction(connection)` and its kin.
pub fn manage(cx: &mut dyn Context, call: &Call) -> Option<Value> {
    if !matches!(call.path()?.target, Target::External) {
        return None;
    }
    let text = |sql: &str| Value::from(Text::literal(sql, call.span));
    let (handle, sql) = match (call.name, call.args) {
        ("begin_transaction", [handle]) => (handle, text("BEGIN")),
        ("begin_transaction_sql", [handle, sql]) => (handle, sql.clone()),
        ("commit_transaction", [handle]) => (handle, text("COMMIT")),
        ("rollback_transaction", [handle]) => (handle, text("ROLLBACK")),
        _ => return None,
    };
    Some(site_on(cx, call, handle).send(cx, &sql, handle, Fetch::Count))
}

fn is_diesel(cx: &dyn Context, handle: &Value) -> bool {
    matches!(
        cx.session(handle).kind.library,
        Library::Diesel | Library::DieselAsync
    )
}

/// The site of a call on a connection, which tells the async library from the other.
fn site_on(cx: &dyn Context, call: &Call, handle: &Value) -> Site {
    let is_async = call.is_awaited || cx.session(handle).kind.library == Library::DieselAsync;
    let library = if is_async {
        Library::DieselAsync
    } else {
        Library::Diesel
    };
    Site {
        library,
        span: call.span,
    }
}

/// A method on a connection or on a transaction's builder.
pub fn method(cx: &mut dyn Context, site: Site, on: &Value, call: &Call) -> Option<Value> {
    let first = call.arg(0);
    if let Some(options) = site.own(on).filter(|builder| builder.role == TRANSACTION) {
        if call.name != "run" {
            return Some(options.clone().with("option", name_value(call.name)).into());
        }
        let on = options.get("on")?;
        let library = site_on(cx, call, on).library;
        return Some(cx.transaction(on, mode(options), library, &first));
    }
    let immediate = match (call.name, call.args.len()) {
        ("build_transaction", 0) if cx.session(on).kind.library != Library::Postgres => {
            return Some(site.builder(TRANSACTION).with("on", on.clone()).into());
        }
        ("batch_execute", 1) if is_diesel(cx, on) => {
            return Some(site_on(cx, call, on).send(cx, &first, on, Fetch::Count));
        }
        ("transaction", 1) if site.owns_transaction(cx, on, &first) => false,
        ("immediate_transaction" | "exclusive_transaction", 1) => true,
        _ => return None,
    };
    let mode = TransactionMode {
        immediate,
        ..TransactionMode::default()
    };
    let library = site_on(cx, call, on).library;
    Some(cx.transaction(on, mode, library, &first))
}

fn mode(options: &Builder) -> TransactionMode {
    let mut mode = TransactionMode::default();
    for option in crate::drivers::orm::names(options, "option") {
        match option.as_str() {
            "serializable" => mode.isolation = Some(Isolation::Serializable),
            "repeatable_read" => mode.isolation = Some(Isolation::RepeatableRead),
            "read_committed" => mode.isolation = Some(Isolation::ReadCommitted),
            "read_only" => mode.read_only = true,
            _ => {}
        }
    }
    mode
}

/// A call that runs its receiver on a connection.
pub fn run(cx: &mut dyn Context, site: Site, receiver: &Value, call: &Call) -> Option<Value> {
    let fetch = match call.name {
        "execute" => Fetch::Count,
        "first" | "get_result" | "save_changes" => Fetch::One,
        "load" | "get_results" | "load_iter" | "load_stream" => Fetch::All,
        _ => return None,
    };
    let [handle] = call.args else { return None };
    let mut asked = call.type_args.first();
    let query = if call.name == "save_changes" {
        asked = asked.or(receiver.ty.as_ref());
        let update = query::write(cx, site, UPDATE, receiver);
        Some(query::with_columns(cx, update, receiver, Purpose::Change))
    } else {
        wrapped_statement(site, receiver)
    };
    let site = site_on(cx, call, handle);
    let Some(mut query) = query else {
        return is_diesel(cx, handle).then(|| site.send(cx, receiver, handle, fetch));
    };
    if call.name == "first" {
        query = query.replacing("limit", super::one());
    }
    if fetch == Fetch::Count {
        if query.role != SELECT {
            query.parts.retain(|(key, _)| *key != "output");
        }
        return Some(site.send(cx, &query.into(), handle, fetch));
    }
    if query.role != RAW && query.get("output").is_none() {
        query = query.with("output", word("*").into());
    }
    let result = site.send(cx, &query.clone().into(), handle, fetch);
    let reader = Reader { cx, query: &query };
    Some(result.map_rows(&mut |row| reader.row(row, asked)))
}

/// The statement that a value is, or that a struct of the project wraps.
fn wrapped_statement(site: Site, value: &Value) -> Option<Builder> {
    match value.shape() {
        Shape::Record { .. } => value.find(&mut |inner| as_statement(site, inner)),
        _ => as_statement(site, value),
    }
}
