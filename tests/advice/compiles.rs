//! Compiles every Rust fragment in advice against the driver that it is written for, in a scratch
//! crate, so that the drivers are not dependencies of this one.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use racelint::engine::Engine;
use racelint::library::Library;

use crate::problems::{ALL, SCHEMA, database};

/// What the user's function would have in scope: imports, and then variables.
fn scope(library: Library, engine: Engine) -> Option<(String, String)> {
    let pick = |postgres, mysql, sqlite| match engine {
        Engine::Postgres => postgres,
        Engine::Mysql | Engine::Mariadb => mysql,
        Engine::Sqlite => sqlite,
    };
    let diesel = "use crate::diesel_schema::*; use diesel::result::{DatabaseErrorKind, Error};";
    let diesel_values = "new_row: NewRow, rows: usize, outcome: diesel::QueryResult<()>";
    let (imports, variables) = match (library, engine) {
        (Library::Sqlx, _) => {
            let prefix = pick("postgres::Pg", "mysql::MySql", "sqlite::Sqlite");
            let variables = format!(
                "pool: &sqlx::{prefix}Pool, result: sqlx::{prefix}QueryResult, outcome: sqlx::Result<()>"
            );
            (String::new(), variables)
        }
        (Library::Postgres, Engine::Postgres) => (
            "use tokio_postgres::{Client, Error, error::SqlState};".into(),
            "client: &mut Client, rows: u64, outcome: Result<(), Error>".into(),
        ),
        (Library::Mysql, Engine::Mysql | Engine::Mariadb) => (
            "use mysql_async::{Conn, TxOpts};".into(),
            "conn: &mut Conn, outcome: mysql_async::Result<()>, sync_outcome: mysql::Result<()>".into(),
        ),
        (Library::Rusqlite | Library::Libsql, Engine::Sqlite) => (
            format!("use {}::{{self as driver, TransactionBehavior}};", format!("{library:?}").to_lowercase()),
            "conn: &mut driver::Connection, rows: u64, outcome: driver::Result<()>".into(),
        ),
        (Library::Diesel, _) => {
            // The two servers' connections would need their C libraries.
            let connection = pick(
                "impl LoadConnection<Backend = diesel::pg::Pg>",
                "impl LoadConnection<Backend = diesel::mysql::Mysql>",
                "SqliteConnection",
            );
            let work = "fn work<C>(_: &mut C) -> QueryResult<()> { Ok(()) }";
            (
                format!("{diesel} use diesel::{{prelude::*, connection::LoadConnection}}; {work}"),
                format!("conn: &mut {connection}, {diesel_values}"),
            )
        }
        (Library::DieselAsync, _) => {
            let connection = pick(
                "AsyncPgConnection",
                "AsyncMysqlConnection",
                "sync_connection_wrapper::SyncConnectionWrapper<diesel::SqliteConnection>",
            );
            let work = "async fn work<C>(_: &mut C) -> diesel::QueryResult<()> { Ok(()) }";
            (
                format!(
                    "{diesel} use diesel::{{ExpressionMethods, QueryDsl}}; \
                     use diesel_async::{{AsyncConnection, RunQueryDsl}}; {work}"
                ),
                format!("conn: &mut diesel_async::{connection}, {diesel_values}"),
            )
        }
        (Library::SeaOrm, _) => (
            "use crate::entities::*; use sea_orm::{*, sea_query::{Expr, LockBehavior, LockType, OnConflict}};".into(),
            "db: &DatabaseConnection, new_row: items::ActiveModel, result: UpdateResult, \
             inserted: InsertResult<items::ActiveModel>, outcome: Result<(), DbErr>"
                .into(),
        ),
        _ => return None,
    };
    Some((imports, variables))
}

/// Some rules never report on some engines, and their advice need not compile there.
fn is_reported(rule: &str, engine: Engine) -> bool {
    match rule {
        "aborted-transaction" => engine == Engine::Postgres,
        "do-nothing-returning" => !engine.is_innodb(),
        "deprecated-values-function" => engine == Engine::Mysql,
        _ => true,
    }
}

/// The indented lines of a fix's text, as statements.
fn statements(text: &str) -> String {
    let code = text.lines().filter_map(|line| line.strip_prefix("    "));
    code.map(|line| match line {
        arm if arm.starts_with("Err(mysql::") => {
            format!("match sync_outcome {{ {arm} _ => {{}} }}\n")
        }
        arm if arm.starts_with("Err(") => format!("match outcome {{ {arm} _ => {{}} }}\n"),
        _ => format!("{line}\n"),
    })
    .collect()
}

#[test]
#[ignore = "fetches and checks nine drivers: run .ci/engines"]
fn rust_in_advice_compiles() {
    use Library::*;
    let shop = database(SCHEMA);
    let mut source = include_str!("prelude.rs.txt").to_owned();
    for library in [
        Sqlx,
        Postgres,
        Mysql,
        Rusqlite,
        Libsql,
        Diesel,
        DieselAsync,
        SeaOrm,
    ] {
        for engine in [
            Engine::Postgres,
            Engine::Mysql,
            Engine::Mariadb,
            Engine::Sqlite,
        ] {
            let Some((imports, variables)) = scope(library, engine) else {
                continue;
            };
            let cases = ALL.iter().filter(|case| is_reported(case.rule, engine));
            let fixes = cases.map(|case| statements(&case.fix(&shop, Some(engine), library).text));
            let fragments: BTreeSet<String> = fixes.filter(|code| !code.is_empty()).collect();
            assert!(
                fragments.len() >= 8,
                "{library:?} on {engine:?}: {fragments:?}"
            );
            source +=
                &format!("mod {library:?}On{engine:?} {{\n{imports}\nuse futures::StreamExt;\n");
            for (index, code) in fragments.iter().enumerate() {
                source += &format!(
                    "async fn fix{index}({variables}) -> Result<(), Box<dyn std::error::Error>> {{\n\
                     let crate::Values {{ id, shop_id, type_, stock, amount, wanted, old_version, \
                     sold_at, first, second, items, call, cells, key, load, path }} = crate::values();\n\
                     {code}Ok(())\n}}\n"
                );
            }
            source += "}\n";
        }
    }

    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("advice-rust");
    fs::create_dir_all(root.join("src")).unwrap();
    fs::write(root.join("Cargo.toml"), include_str!("drivers.toml")).unwrap();
    fs::write(root.join("src/lib.rs"), source).unwrap();
    let check = Command::new(env!("CARGO"))
        .args(["check", "--quiet", "--target-dir", "target"])
        .current_dir(&root)
        .output()
        .unwrap();
    assert!(
        check.status.success(),
        "{}",
        String::from_utf8_lossy(&check.stderr)
    );
}
