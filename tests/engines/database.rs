//! One interface to the four engines, and the question "is that connection waiting for a lock?".

use std::cell::Cell;
use std::fmt;

use mysql::prelude::Queryable;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use racelint::engine::Engine;

use crate::request::Value;

pub enum Failure {
    Duplicate,
    /// SQLite would have waited for the writer. The statement did nothing, and can run again.
    WouldWait,
    Other(String),
}

impl fmt::Debug for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Duplicate => "duplicate key",
            Self::WouldWait => "busy",
            Self::Other(message) => message,
        })
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    /// Columns that are not integers read as 0.
    pub rows: Vec<Vec<i64>>,
    pub changed: u64,
}

pub enum Connection {
    Postgres(Box<postgres::Client>),
    Mysql(mysql::Conn),
    Sqlite(rusqlite::Connection),
}

/// An empty database. On a server, one of the same name is dropped first.
pub struct Database {
    pub engine: Engine,
    name: &'static str,
    folder: tempfile::TempDir,
}

thread_local! {
    static SQLITE_WOULD_WAIT: Cell<bool> = const { Cell::new(false) };
}

impl Database {
    pub fn create(engine: Engine, name: &'static str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let database = Self {
            engine,
            name,
            folder,
        };
        match engine {
            Engine::Sqlite => database.connect().script("PRAGMA journal_mode = WAL"),
            Engine::Postgres => {
                let mut server = database.connect_to(None);
                let known = format!("SELECT count(*) FROM pg_database WHERE datname = '{name}'");
                if server.number(&known) == 0 {
                    server.script(&format!("CREATE DATABASE {name}"));
                }
                database.connect().script(
                    "DROP SCHEMA IF EXISTS public, shop CASCADE; \
                     CREATE SCHEMA public; CREATE SCHEMA shop",
                );
            }
            _ => database.connect_to(None).script(&format!(
                "DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}"
            )),
        }
        database
    }

    pub fn connect(&self) -> Connection {
        self.connect_to(Some(self.name))
    }

    fn connect_to(&self, name: Option<&str>) -> Connection {
        match self.engine {
            Engine::Sqlite => {
                let path = self.folder.path().join("database");
                let mut connection = rusqlite::Connection::open(path).unwrap();
                let note_and_give_up = |_| {
                    SQLITE_WOULD_WAIT.set(true);
                    false
                };
                connection.busy_handler(Some(note_and_give_up)).unwrap();
                let settings = "PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF";
                connection.execute_batch(settings).unwrap();
                Connection::Sqlite(connection)
            }
            Engine::Postgres => {
                let client = postgres::Config::new()
                    .host("127.0.0.1")
                    .port(self.port())
                    .user("postgres")
                    .dbname(name.unwrap_or("postgres"))
                    .options("-c deadlock_timeout=20ms -c lock_timeout=60s")
                    .connect(postgres::NoTls);
                Connection::Postgres(Box::new(client.expect("PostgreSQL is not there")))
            }
            _ => {
                // sqlx and Diesel count matched rows, and the linted code uses sqlx.
                let options = mysql::OptsBuilder::new()
                    .ip_or_hostname(Some("127.0.0.1"))
                    .tcp_port(self.port())
                    .prefer_socket(false)
                    .user(Some("root"))
                    .db_name(name)
                    .additional_capabilities(mysql::consts::CapabilityFlags::CLIENT_FOUND_ROWS);
                Connection::Mysql(mysql::Conn::new(options).expect("the server is not there"))
            }
        }
    }

    fn port(&self) -> u16 {
        let variable = format!("RACELINT_{:?}_PORT", self.engine).to_uppercase();
        let port = std::env::var(&variable);
        port.unwrap_or_else(|_| panic!("{variable} is not set: run .ci/engines"))
            .parse()
            .unwrap()
    }
}

impl Connection {
    pub fn run(&mut self, sql: &str, values: &[Value]) -> Result<Reply, Failure> {
        match self {
            Self::Postgres(client) => on_postgres(client, sql, values).map_err(|error| match error
                .code()
                .map(|state| state.code())
            {
                Some("23505") => Failure::Duplicate,
                Some(state) => Failure::Other(format!("{state} {}", error.as_db_error().unwrap())),
                None => panic!("{sql}\n{error:?}"),
            }),
            Self::Mysql(conn) => on_mysql(conn, sql, values).map_err(|error| match error {
                mysql::Error::MySqlError(error) if error.code == 1062 => Failure::Duplicate,
                error => Failure::Other(error.to_string()),
            }),
            Self::Sqlite(conn) => on_sqlite(conn, sql, values).map_err(|error| {
                let message = error.to_string();
                if SQLITE_WOULD_WAIT.replace(false) {
                    Failure::WouldWait
                } else if message.contains("UNIQUE constraint failed") {
                    Failure::Duplicate
                } else {
                    Failure::Other(message)
                }
            }),
        }
    }

    /// Runs SQL that must work.
    pub fn script(&mut self, sql: &str) {
        let result = match self {
            Self::Postgres(client) => client.batch_execute(sql).map_err(|e| format!("{e:?}")),
            Self::Mysql(conn) => run_mysql_script(conn, sql).map_err(|e| e.to_string()),
            Self::Sqlite(conn) => conn.execute_batch(sql).map_err(|e| e.to_string()),
        };
        result.unwrap_or_else(|error| panic!("{sql}\n{error}"));
    }

    pub fn number(&mut self, sql: &str) -> i64 {
        let reply = self.run(sql, &[]);
        reply
            .unwrap_or_else(|error| panic!("{sql}\n{error:?}"))
            .rows[0][0]
    }

    /// The server's number for this connection.
    pub fn id(&mut self) -> i64 {
        match self {
            Self::Postgres(_) => self.number("SELECT pg_backend_pid()"),
            Self::Mysql(conn) => conn.connection_id().into(),
            Self::Sqlite(_) => 0,
        }
    }

    /// Whether the server holds that other connection in a wait for a lock.
    pub fn sees_blocked(&mut self, engine: Engine, id: i64) -> bool {
        let waits_for_rows = match self {
            Self::Sqlite(_) => return false,
            Self::Postgres(_) => {
                return self.number(&format!("SELECT cardinality(pg_blocking_pids({id}))")) > 0;
            }
            // MariaDB's tables of transactions are a cache; this report is live.
            Self::Mysql(conn) if engine == Engine::Mariadb => {
                let report = conn.query_first("SHOW ENGINE INNODB STATUS");
                let (_, _, report): (String, String, String) = report.unwrap().unwrap();
                let (_, current) = report.split_once("LIST OF TRANSACTIONS").unwrap();
                let thread = format!(" thread id {id},");
                let mut transactions = current.split("---TRANSACTION");
                transactions.any(|each| each.contains(&thread) && each.contains("\nLOCK WAIT"))
            }
            Self::Mysql(_) => {
                self.number(&format!(
                    "SELECT count(*) FROM performance_schema.data_lock_waits \
                     WHERE requesting_thread_id = PS_THREAD_ID({id})"
                )) > 0
            }
        };
        let waits_for_name = format!(
            "SELECT count(*) FROM information_schema.processlist \
             WHERE id = {id} AND state = 'User lock'"
        );
        waits_for_rows || self.number(&waits_for_name) > 0
    }

    pub fn release_session_locks(&mut self) {
        match self {
            Self::Postgres(_) => self.script("SELECT pg_advisory_unlock_all()"),
            Self::Mysql(_) => self.script("DO RELEASE_ALL_LOCKS()"),
            Self::Sqlite(_) => {}
        }
    }
}

fn on_postgres(
    client: &mut postgres::Client,
    sql: &str,
    values: &[Value],
) -> Result<Reply, postgres::Error> {
    let statement = client.prepare(sql)?;
    let typed = values.iter().zip(statement.params());
    let values = typed.map(|(value, wanted)| -> Box<dyn ToSql + Sync> {
        match *value {
            Value::Int(n) if <i32 as ToSql>::accepts(wanted) => Box::new(n as i32),
            Value::Int(n) => Box::new(n),
            Value::Text(text) => Box::new(text),
            Value::Null => Box::new(None::<i64>),
        }
    });
    let mut rows = client.query_raw(&statement, values.collect::<Vec<_>>())?;
    let mut reply = Reply::default();
    while let Some(row) = rows.next()? {
        let number = |at| row.try_get(at).or(row.try_get::<_, i32>(at).map(i64::from));
        let numbers = (0..row.len()).map(|at| number(at).unwrap_or(0));
        reply.rows.push(numbers.collect());
    }
    reply.changed = rows.rows_affected().unwrap_or(0);
    Ok(reply)
}

/// An error after the first statement shows only when its result is read.
fn run_mysql_script(conn: &mut mysql::Conn, sql: &str) -> mysql::Result<()> {
    let mut results = conn.query_iter(sql)?;
    while let Some(mut rows) = results.iter() {
        rows.try_for_each(|row| row.map(drop))?;
    }
    Ok(())
}

fn on_mysql(conn: &mut mysql::Conn, sql: &str, values: &[Value]) -> mysql::Result<Reply> {
    let values = values.iter().map(|value| match *value {
        Value::Int(n) => n.into(),
        Value::Text(text) => text.into(),
        Value::Null => mysql::Value::NULL,
    });
    let values: Vec<mysql::Value> = values.collect();
    let rows: Vec<mysql::Row> = match values.is_empty() {
        true => conn.query(sql)?,
        false => conn.exec(sql, values)?,
    };
    let numbers = |row: mysql::Row| {
        let columns = row.unwrap().into_iter();
        columns
            .map(|value| mysql::from_value_opt(value).unwrap_or(0))
            .collect()
    };
    Ok(Reply {
        rows: rows.into_iter().map(numbers).collect(),
        changed: conn.affected_rows(),
    })
}

fn on_sqlite(conn: &rusqlite::Connection, sql: &str, values: &[Value]) -> rusqlite::Result<Reply> {
    let values = values.iter().map(|value| match *value {
        Value::Int(n) => n.into(),
        Value::Text(text) => text.to_owned().into(),
        Value::Null => rusqlite::types::Value::Null,
    });
    let mut statement = conn.prepare(sql)?;
    let width = statement.column_count();
    let rows = statement.query_map(rusqlite::params_from_iter(values), |row| {
        Ok((0..width).map(|at| row.get(at).unwrap_or(0)).collect())
    })?;
    Ok(Reply {
        rows: rows.collect::<Result<_, _>>()?,
        changed: conn.changes(),
    })
}
