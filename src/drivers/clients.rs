//! The libraries whose connections take SQL text: `client.query(sql, params)`.

use super::statement;
use crate::engine::Engine;
use crate::ir::Type;
use crate::library::Library;
use crate::model::{Call, Callee, Clues, Context, Driver, Fetch, HandleKind, Link, Value};
use crate::source::Name;

pub struct Client {
    library: Library,
    engine: Engine,
    clues: Clues,
    types: &'static [(&'static str, Link)],
    /// What a connection's method asks for, if it runs SQL.
    fetch: fn(&str) -> Option<Fetch>,
}

pub static POSTGRES: Client = Client {
    library: Library::Postgres,
    engine: Engine::Postgres,
    clues: Clues {
        crates: &[
            "tokio_postgres",
            "postgres",
            "deadpool_postgres",
            "bb8_postgres",
            "r2d2_postgres",
            "mobc_postgres",
        ],
        words: &[
            "query",
            "query_one",
            "query_opt",
            "query_raw",
            "query_typed",
            "execute",
            "batch_execute",
            "simple_query",
            "transaction",
            "build_transaction",
            "commit",
        ],
        is_async: false,
    },
    types: &[
        ("Pool", Link::Pool),
        ("Client", Link::Connection),
        ("Object", Link::Connection),
        ("ClientWrapper", Link::Connection),
        ("Transaction", Link::Transaction),
        ("GenericClient", Link::Unknown),
    ],
    fetch: |name| {
        Some(match name {
            "execute" | "execute_raw" | "execute_typed" | "batch_execute" | "copy_in" => {
                Fetch::Count
            }
            "query_one" | "query_one_scalar" | "query_typed_one" => Fetch::One,
            "query_opt" | "query_opt_scalar" | "query_typed_opt" => Fetch::Optional,
            "query" | "query_raw" | "query_scalar" | "query_typed" | "simple_query"
            | "copy_out" => Fetch::All,
            _ => return None,
        })
    },
};

pub static MYSQL: Client = Client {
    library: Library::Mysql,
    engine: Engine::Mysql,
    clues: Clues {
        crates: &["mysql", "mysql_async", "r2d2_mysql"],
        words: &[
            "query",
            "query_first",
            "query_drop",
            "query_map",
            "query_iter",
            "exec",
            "exec_first",
            "exec_drop",
            "exec_map",
            "exec_iter",
            "exec_batch",
            "start_transaction",
            "commit",
        ],
        is_async: false,
    },
    types: &[
        ("Pool", Link::Pool),
        ("Conn", Link::Connection),
        ("PooledConn", Link::Connection),
        ("Transaction", Link::Transaction),
        ("Queryable", Link::Unknown),
    ],
    fetch: |name| {
        Some(
            match name
                .strip_prefix("exec")
                .or_else(|| name.strip_prefix("query"))?
            {
                "_drop" | "_batch" => Fetch::Count,
                "_first" | "_first_opt" => Fetch::Optional,
                "" | "_opt" | "_map" | "_iter" | "_fold" | "_stream" => Fetch::All,
                _ => return None,
            },
        )
    },
};

pub static RUSQLITE: Client = Client {
    library: Library::Rusqlite,
    engine: Engine::Sqlite,
    clues: Clues {
        crates: &[
            "rusqlite",
            "tokio_rusqlite",
            "r2d2_sqlite",
            "deadpool_sqlite",
            "async_sqlite",
        ],
        words: &[
            "execute",
            "execute_batch",
            "query_row",
            "query_one",
            "query_row_and_then",
            "prepare",
            "prepare_cached",
            "transaction",
            "transaction_with_behavior",
            "unchecked_transaction",
            "last_insert_rowid",
            "commit",
        ],
        is_async: false,
    },
    types: &[
        ("Pool", Link::Pool),
        ("Connection", Link::Connection),
        ("Object", Link::Connection),
        ("Transaction", Link::Transaction),
        ("Savepoint", Link::Transaction),
    ],
    fetch: |name| {
        Some(match name {
            "execute" | "execute_batch" => Fetch::Count,
            "query_row" | "query_one" | "query_row_and_then" => Fetch::One,
            _ => return None,
        })
    },
};

pub static LIBSQL: Client = Client {
    library: Library::Libsql,
    engine: Engine::Sqlite,
    clues: Clues {
        crates: &["libsql", "turso"],
        words: &[
            "execute",
            "execute_batch",
            "query",
            "prepare",
            "transaction",
            "transaction_with_behavior",
            "last_insert_rowid",
            "commit",
        ],
        is_async: true,
    },
    types: &[
        ("Database", Link::Pool),
        ("Connection", Link::SharedConnection),
        ("Transaction", Link::Transaction),
    ],
    fetch: |name| {
        Some(match name {
            "execute" | "execute_batch" | "execute_transactional_batch" => Fetch::Count,
            "query" => Fetch::All,
            _ => return None,
        })
    },
};

impl Driver for Client {
    fn clues(&self) -> Clues {
        self.clues
    }

    fn handle(&self, path: &[Name], _args: &[Type]) -> Option<HandleKind> {
        let (_, link) = self
            .types
            .iter()
            .find(|(name, _)| path.last().is_some_and(|last| last == name))?;
        let kind = HandleKind {
            link: *link,
            library: self.library,
            engine: Some(self.engine),
        };
        self.clues
            .crates
            .contains(&path[0].as_str())
            .then_some(kind)
    }

    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let receiver = match call.callee {
            Callee::Method(receiver) => receiver,
            Callee::Macro(_) => return parameters(call),
            Callee::Function(_) => return None,
        };
        if self.library == Library::Mysql
            && matches!(call.name, "with" | "ignore" | "first" | "fetch" | "run")
            && receiver.is_sql()
        {
            let query = statement::new(self.library, receiver, call.span);
            return Some(match statement::fetch_named(call.name) {
                Some(fetch) => statement::run(cx, &query, &call.arg(0), None, fetch, None),
                None => query.with("params", call.arg(0)).into(),
            });
        }
        let is_prepare = call.name.starts_with("prep");
        let fetch = if is_prepare {
            Fetch::Any
        } else {
            (self.fetch)(call.name)?
        };
        let sql = call
            .args
            .first()
            .filter(|_| receiver.as_builder().is_none())?;
        let query = match (statement::of(sql), cx.session(receiver).kind.library) {
            (Some(prepared), _) if prepared.library == self.library => prepared.clone(),
            (None, library)
                if library == self.library || (library == Library::Unknown && sql.is_sql()) =>
            {
                statement::new(self.library, sql, call.span)
            }
            _ => return None,
        };
        if is_prepare {
            return Some(query.with("on", receiver.clone()).into());
        }
        let mapper = call
            .args
            .get(1..)
            .and_then(<[_]>::last)
            .filter(|last| last.is_callable());
        Some(statement::run(
            cx,
            &query,
            receiver,
            call.args.get(1),
            fetch,
            mapper,
        ))
    }
}

/// `params![a, b]`, and `params! { "a" => a }` with its kin.
fn parameters(call: &Call) -> Option<Value> {
    let is_named = call.name == "named_params"
        || (call.name == "params" && call.crate_name().starts_with("mysql"));
    let pairs = call
        .args
        .chunks(2)
        .map(|pair| Some((pair[0].as_str()?, pair.get(1)?.clone())));
    match pairs.collect::<Option<Vec<_>>>() {
        Some(fields) if is_named => Some(Value::record(fields, None)),
        _ => call
            .name
            .contains("params")
            .then(|| Value::list(call.args.to_vec())),
    }
}
