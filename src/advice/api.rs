//! How each library spells the few things that advice asks of it. Knows nothing of tables.

use super::draft::Draft;
use crate::engine::Engine;
use crate::library::Library;

/// The match arm that tells a duplicate from other errors.
pub fn duplicate_arm(draft: &mut Draft, meaning: &str) {
    let patterns: &[&str] = match draft.problem.library {
        Library::Sqlx => &["Err(sqlx::Error::Database(e)) if e.is_unique_violation()"],
        Library::Postgres => &["Err(e) if e.code() == Some(&SqlState::UNIQUE_VIOLATION)"],
        Library::Mysql => &[
            "Err(mysql::Error::MySqlError(e)) if e.code == 1062",
            "Err(mysql_async::Error::Server(e)) if e.code == 1062",
        ],
        // SQLite has one code for UNIQUE and one for a primary key, and one message for both.
        Library::Rusqlite | Library::Libsql => {
            &["Err(e) if e.to_string().contains(\"UNIQUE constraint failed\")"]
        }
        Library::Diesel | Library::DieselAsync => {
            &["Err(Error::DatabaseError(DatabaseErrorKind::UniqueViolation, _))"]
        }
        Library::SeaOrm => {
            &["Err(e) if matches!(e.sql_err(), Some(SqlErr::UniqueConstraintViolation(_)))"]
        }
        Library::Sql | Library::Unknown => return duplicate_code(draft),
    };
    for pattern in patterns {
        draft.code(&format!("{pattern} => {{ /* {meaning} */ }}"));
    }
}

fn duplicate_code(draft: &mut Draft) {
    let Some(engine) = draft.engine else { return };
    draft.say(match (engine, draft.problem.library) {
        (Engine::Sqlite, _) => "Its message is \"UNIQUE constraint failed\".",
        (Engine::Postgres, Library::Sql) => {
            "In a routine, catch it with `EXCEPTION WHEN unique_violation`."
        }
        (Engine::Postgres, _) => "Its SQLSTATE is 23505.",
        (_, Library::Sql) => "In a routine, catch it with `DECLARE EXIT HANDLER FOR 1062`.",
        _ => "Its error number is 1062.",
    });
}

/// The branch taken when a write changed no row.
pub fn no_row_branch(draft: &mut Draft, meaning: &str) {
    let count = match (draft.problem.library, draft.engine) {
        (Library::Sqlx, _) => "result.rows_affected()",
        (Library::SeaOrm, _) => "result.rows_affected",
        (Library::Mysql, _) => "conn.affected_rows()",
        (Library::Sql, Some(engine)) => {
            let test = match engine {
                Engine::Postgres => "NOT FOUND",
                Engine::Mysql | Engine::Mariadb => "ROW_COUNT() = 0",
                Engine::Sqlite => "changes() = 0",
            };
            return draft.say(format!("`{test}` right after it means: {meaning}."));
        }
        (Library::Sql | Library::Unknown, _) => {
            return draft.say(format!("A row count of 0 means: {meaning}."));
        }
        _ => "rows",
    };
    draft.code(&format!("if {count} == 0 {{ /* {meaning} */ }}"));
}

/// Opens a transaction at the server's default level.
pub fn begin(draft: &mut Draft) {
    draft.code(match draft.problem.library {
        Library::Sqlx => "let mut tx = pool.begin().await?;",
        Library::Postgres => "let tx = client.transaction().await?; // no .await with `postgres`",
        Library::Mysql => {
            "let mut tx = conn.start_transaction(TxOpts::default()).await?; // no .await with `mysql`"
        }
        Library::Diesel => "conn.transaction(|conn| work(conn))?;",
        Library::DieselAsync => "conn.transaction(async |conn| work(conn).await).await?;",
        Library::SeaOrm => "let tx = db.begin().await?;\nlet db = &tx;",
        _ => "",
    });
}

/// Opens a SQLite transaction that takes the write lock at once.
pub fn begin_immediate(draft: &mut Draft) {
    draft.statement("BEGIN IMMEDIATE");
    draft.code(match draft.problem.library {
        Library::Sqlx => "let mut tx = pool.begin_with(\"BEGIN IMMEDIATE\").await?;",
        Library::Rusqlite => {
            "let tx = conn.transaction_with_behavior(TransactionBehavior::Immediate)?;"
        }
        Library::Libsql => {
            "let tx = conn.transaction_with_behavior(TransactionBehavior::Immediate).await?;"
        }
        Library::Diesel => "conn.immediate_transaction(|conn| work(conn))?;",
        Library::DieselAsync => "conn.immediate_transaction(async |conn| work(conn).await).await?;",
        Library::SeaOrm => {
            "let tx = db.begin_with_options(TransactionOptions { // SeaORM 2\n    \
             sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),\n    \
             ..Default::default()\n\
             }).await?;"
        }
        _ => "",
    });
}

/// Takes one connection out of a pool.
pub fn pin_connection(draft: &mut Draft) {
    if draft.problem.library == Library::Sqlx {
        draft.code("let mut conn = pool.acquire().await?;");
    }
}

/// The match arm for an error after which the whole transaction must run again.
pub fn retry_arm(draft: &mut Draft) {
    let patterns: &[&str] = match draft.problem.library {
        // On MySQL sqlx's code is the SQLSTATE too, and a deadlock's is 40001.
        Library::Sqlx => &[
            "Err(sqlx::Error::Database(e)) if matches!(e.code().as_deref(), Some(\"40001\" | \"40P01\"))",
        ],
        Library::Postgres => {
            &["Err(e) if matches!(e.code().map(SqlState::code), Some(\"40001\" | \"40P01\"))"]
        }
        Library::Mysql => &[
            "Err(mysql::Error::MySqlError(e)) if e.state == \"40001\"",
            "Err(mysql_async::Error::Server(e)) if e.state == \"40001\"",
        ],
        Library::Diesel | Library::DieselAsync => {
            &["Err(Error::DatabaseError(DatabaseErrorKind::SerializationFailure, _))"]
        }
        _ => &[],
    };
    for pattern in patterns {
        draft.code(&format!("{pattern} => {{ /* run it again */ }}"));
    }
}

/// The id that an INSERT's own result carries, where the library has that.
pub fn inserted_id(draft: &mut Draft) -> bool {
    let code = match (draft.problem.library, draft.engine) {
        (Library::Sqlx, Some(Engine::Mysql | Engine::Mariadb)) => {
            "let id = result.last_insert_id();"
        }
        (Library::Sqlx, Some(Engine::Sqlite)) => "let id = result.last_insert_rowid();",
        (Library::Mysql, _) => "let id = conn.last_insert_id();",
        (Library::SeaOrm, _) => "let id = inserted.last_insert_id;",
        _ => return false,
    };
    draft.say("Take the id from the INSERT's own result, before its connection is used again:");
    draft.code(code);
    true
}
