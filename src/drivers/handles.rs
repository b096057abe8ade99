//! Pools, connections and transactions, which the libraries name alike.

use super::ALL;
use crate::engine::{Engine, Isolation};
use crate::ir::{Type, TypeKind};
use crate::library::Library;
use crate::model::{
    Action, Builder, Call, Context, Driver, HandleKind, Link, Setting, Shape, Tag, Value, types,
};
use crate::source::Name;
use crate::sql::{self, Statement, TransactionMode};

pub struct Handles;

const POOL_CRATES: &[&str] = &["r2d2", "bb8", "deadpool", "mobc"];
const OPTIONS: &str = "transaction-options";
const ROUTINE: &str = "#routine";

/// The type of the connection that a stored routine runs on.
pub fn routine_handle_type(in_transaction: bool) -> Type {
    let name = if in_transaction {
        "Transaction"
    } else {
        "Connection"
    };
    Type::new(TypeKind::External {
        path: [Name::from(ROUTINE), Name::from(name)].into(),
        args: Vec::new(),
    })
}

/// The engine in the name of a type, a crate or a feature.
pub fn engine_named(name: &str) -> Option<Engine> {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if has(&["Pg", "Postgres", "postgres"]) {
        Some(Engine::Postgres)
    } else if has(&["MySql", "Mysql", "mysql"]) {
        Some(Engine::Mysql)
    } else {
        has(&["Sqlite", "sqlite", "libsql"]).then_some(Engine::Sqlite)
    }
}

pub fn engine_of(path: &[Name], args: &[Type]) -> Option<Engine> {
    path.iter()
        .find_map(|segment| engine_named(segment))
        .or_else(|| {
            args.iter().find_map(|arg| match &**arg {
                TypeKind::External { path, args } => engine_of(path, args),
                _ => None,
            })
        })
}

fn library_of(args: &[Type]) -> Option<Library> {
    args.iter().find_map(|arg| {
        let TypeKind::External { path, args } = &**arg else {
            return None;
        };
        let by_manager = match path.last()?.as_str() {
            "PostgresConnectionManager" => Some(Library::Postgres),
            "SqliteConnectionManager" => Some(Library::Rusqlite),
            _ => None,
        };
        by_manager
            .or_else(|| {
                Some(
                    ALL.iter()
                        .find_map(|driver| driver.handle(path, args))?
                        .library,
                )
            })
            .or_else(|| library_of(args))
    })
}

impl Driver for Handles {
    fn handle(&self, path: &[Name], args: &[Type]) -> Option<HandleKind> {
        let name = path.last()?.as_str();
        if path[0] == ROUTINE {
            let link = if name == "Transaction" {
                Link::Transaction
            } else {
                Link::Connection
            };
            return Some(HandleKind {
                link,
                library: Library::Sql,
                engine: None,
            });
        }
        let link = match name {
            "Pool" => Link::Pool,
            "PooledConnection" | "Object" => Link::Connection,
            _ => return None,
        };
        let engine = engine_of(path, args);
        let is_pool_crate = path
            .iter()
            .any(|segment| POOL_CRATES.iter().any(|name| segment.starts_with(name)));
        // A manager of the project's own may be for any kind of database.
        let is_database =
            engine.is_some() || args.iter().any(|arg| types::project_id(arg).is_some());
        (is_pool_crate && is_database).then(|| HandleKind {
            link,
            library: library_of(args).unwrap_or(Library::Unknown),
            engine,
        })
    }

    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let Some(receiver) = call.receiver() else {
            return constructor(cx, call);
        };
        if let Some(options) = receiver
            .as_builder()
            .filter(|builder| builder.role == OPTIONS)
        {
            return Some(configure(cx, options, call));
        }
        match (call.name, call.args) {
            ("max_connections" | "max_size", [size]) => {
                let size = if let Some(Tag::Int(size)) = size.as_constant() {
                    size
                } else {
                    i64::MAX
                };
                cx.note(Setting::PoolSize(size));
                Some(receiver.clone())
            }
            (
                "get" | "acquire" | "get_conn" | "get_owned" | "try_get" | "try_acquire"
                | "connect",
                [],
            )
            | ("get_timeout", [_]) => checkout(cx, receiver),
            ("build_transaction", []) => Some(options(call).with("on", receiver.clone()).into()),
            ("begin" | "transaction" | "unchecked_transaction" | "savepoint", [])
            | (
                "begin_with"
                | "start_transaction"
                | "transaction_with_behavior"
                | "savepoint"
                | "savepoint_with_name"
                | "transaction",
                [_],
            ) => {
                let library = cx.session(receiver).kind.library;
                if library == Library::Unknown && !call.is_awaited && call.name == "begin" {
                    return None;
                }
                Some(match call.args.first() {
                    Some(body) if body.is_callable() => {
                        cx.transaction(receiver, TransactionMode::default(), library, body)
                    }
                    _ => cx.begin(receiver, mode_of(call.args.iter()), library),
                })
            }
            ("commit" | "rollback", []) => {
                cx.send_statement(
                    if call.name == "commit" {
                        Statement::Commit
                    } else {
                        Statement::Rollback
                    },
                    receiver,
                );
                Some(Value::unknown())
            }
            // The closure has the connection to itself.
            ("interact" | "call" | "call_unwrap" | "conn" | "conn_mut", [body])
                if body.is_callable() && call.is_awaited =>
            {
                let is_sole = call.name != "interact"
                    && cx.session(receiver).kind.engine == Some(Engine::Sqlite);
                let hold = is_sole.then(|| {
                    cx.emit(
                        Action::Lock { is_exclusive: true },
                        None,
                        vec![receiver.clone()],
                    )
                });
                let result = cx.apply(body, vec![receiver.clone()]);
                if let Some(hold) = hold {
                    cx.release(&Value::new(Shape::Guard(hold, Value::unknown())));
                }
                Some(if call.name == "interact" {
                    result.wrapped(Tag::Ok)
                } else {
                    result
                })
            }
            _ => None,
        }
    }
}

fn checkout(cx: &mut dyn Context, from: &Value) -> Option<Value> {
    // `get` on a `OnceLock` or an `Option` only opens it.
    if from
        .ty
        .as_ref()
        .is_some_and(|ty| types::name(ty).is_some_and(|name| name.starts_with("Once")))
    {
        return Some(
            from.clone()
                .untyped()
                .typed(from.ty.as_ref().map(types::innermost)),
        );
    }
    let session = cx.session(from);
    match session.kind.link {
        Link::Pool => Some(cx.connect(
            HandleKind {
                link: Link::Connection,
                ..session.kind
            },
            Some(from),
        )),
        _ if session.kind.library == Library::Unknown => None,
        _ => Some(from.clone()),
    }
}

fn constructor(cx: &mut dyn Context, call: &Call) -> Option<Value> {
    let (_, owner) = call.path()?.segments.split_last()?;
    match (call.qualifier(), call.name) {
        (_, "begin")
            if let [on] = call.args
                && let library = cx.session(on).kind.library
                && library != Library::Unknown =>
        {
            Some(cx.begin(on, TransactionMode::default(), library))
        }
        ("TxOpts", _) => Some(options(call).into()),
        ("Transaction", "new" | "new_unchecked") if call.crate_name() == "rusqlite" => {
            Some(cx.begin(
                &call.arg(0),
                mode_of(call.args.iter().skip(1)),
                Library::Rusqlite,
            ))
        }
        (_, name) if name.starts_with("connect") || name.starts_with("open") || name == "new" => {
            let kind = ALL
                .iter()
                .find_map(|driver| driver.handle(owner, &[]).filter(|_| !owner.is_empty()))?;
            let link = if kind.link == Link::Pool {
                Link::Pool
            } else {
                Link::Connection
            };
            Some(cx.connect(HandleKind { link, ..kind }, None))
        }
        _ => None,
    }
}

fn options(call: &Call) -> Builder {
    Builder::new(Library::Unknown, OPTIONS, call.span)
}

fn configure(cx: &mut dyn Context, options: &Builder, call: &Call) -> Value {
    if let ("start", Some(handle)) = (call.name, options.get("on")) {
        let library = cx.session(handle).kind.library;
        return cx.begin(handle, mode_of(options.all("set")), library);
    }
    let is_read_only =
        call.name.replace('_', "").contains("readonly") && call.arg(0).is_true().if_true.is_some();
    let setting = if is_read_only {
        Value::constant(Tag::Variant(Name::from("ReadOnly")))
    } else {
        call.arg(0)
    };
    let changed = Value::from(options.clone().with("set", setting));
    cx.set_receiver(changed.clone());
    changed
}

/// The mode that a `BEGIN` text, a variant or a set of options asks for. Of several, the strongest.
fn mode_of<'v>(settings: impl Iterator<Item = &'v Value>) -> TransactionMode {
    let mut mode = TransactionMode::default();
    let mut read = |value: &Value| {
        let tags = match value.shape() {
            Shape::Cases(cases) => cases.iter().map(|case| case.tag).collect(),
            _ => Vec::from_iter(value.as_constant()),
        };
        for tag in tags {
            match tag {
                Tag::Text(text) => {
                    // MySQL sets the level in a statement of its own, before `BEGIN`.
                    for parsed in sql::parse(&text, None) {
                        if let Ok(Statement::Begin(asked) | Statement::SetTransaction(asked)) =
                            parsed.statement
                        {
                            mode = TransactionMode {
                                isolation: asked.isolation.or(mode.isolation),
                                ..asked
                            };
                        }
                    }
                }
                Tag::Variant(name) => match name.as_str() {
                    "Immediate" | "Exclusive" => mode.immediate = true,
                    "ReadOnly" => mode.read_only = true,
                    "ReadCommitted" | "ReadUncommitted" => {
                        mode.isolation = mode.isolation.max(Some(Isolation::ReadCommitted))
                    }
                    "RepeatableRead" => {
                        mode.isolation = mode.isolation.max(Some(Isolation::RepeatableRead))
                    }
                    "Serializable" => mode.isolation = Some(Isolation::Serializable),
                    _ => {}
                },
                _ => {}
            }
        }
        None::<()>
    };
    settings.for_each(|setting| _ = setting.find(&mut read));
    mode
}
