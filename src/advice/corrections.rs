//! Each rule's own correction, and the rows of the decision table that are not about SQL. Knows
//! nothing of keys or locks.

use super::api;
use super::draft::Draft;
use super::inserts::{by_key, conflict_clause, plain_insert};
use super::values::{Namer, column, named, output};
use crate::engine::Engine;
use crate::library::Library;
use crate::sql::Verb;

pub fn bounded_concurrency(draft: &mut Draft) {
    draft.say(
        "Run a fixed number at a time, no more than the pool or service behind the calls can \
         take. For spawned tasks, take a `Semaphore` permit before each spawn.",
    );
    draft.code(
        "let results: Vec<_> = futures::stream::iter(items).map(call).buffer_unordered(8).collect().await;",
    );
}

pub fn single_flight(draft: &mut Draft) {
    draft.say(
        "Keep an `Arc<tokio::sync::OnceCell<_>>` per key, so that callers who miss together await \
         one load. This holds within one process.",
    );
    draft.code(
        "let cell = cells.lock().await.entry(key).or_default().clone();\n\
         let value = cell.get_or_try_init(load).await?;",
    );
}

pub fn correction(draft: &mut Draft) {
    match draft.problem.rule {
        "pool-in-transaction" => use_the_transaction(draft),
        "do-nothing-returning" => read_the_skipped_row(draft),
        "aborted-transaction" => avoid_the_error(draft),
        "unretried-serializable" => retry(draft),
        "stale-insert-id" => return_the_id(draft),
        "deprecated-values-function" => use_row_alias(draft),
        "io-under-lock" => draft.say(
            "Make the call before the transaction or after COMMIT. If it must happen only once, \
             commit an \"in progress\" state first, make the call with no lock held, and record \
             its result in a second transaction.",
        ),
        "stale-across-await" => draft.say(
            "Await first, then read and write in one step: under one hold of the lock, or with \
             `fetch_add`, `fetch_update` or the map's `entry`.",
        ),
        "check-then-create-file" => {
            draft.say("Drop the check, and treat `ErrorKind::AlreadyExists` as \"it is there\":");
            draft.code(
                "let file = std::fs::OpenOptions::new().write(true).create_new(true).open(path);",
            );
        }
        rule => draft.say(format!("`racelint --explain {rule}` shows the change.")),
    }
}

fn use_the_transaction(draft: &mut Draft) {
    let handle = match draft.problem.library {
        Library::Sqlx => " (`&mut *tx`)",
        Library::SeaOrm => " (`&tx`)",
        Library::Diesel | Library::DieselAsync => " (the closure's `conn`)",
        _ => "",
    };
    draft.say(format!(
        "Run this statement on the open transaction{handle}, or move it after COMMIT if it must \
         not be rolled back with it."
    ));
}

fn read_the_skipped_row(draft: &mut Draft) {
    draft.say(
        "A skipped insert returns no row. Insert, and then read the row in a separate statement: \
         a SELECT inside the same one cannot see the other request's row.",
    );
    let Some(mut insert) = plain_insert(draft, &mut Namer::default()) else {
        return;
    };
    let Some((mut lookup, write)) = by_key(draft, &insert).zip(draft.problem.write) else {
        return;
    };
    insert.conflict = write.conflict.clone();
    lookup.outputs = write.outputs.clone();
    if draft.query(&insert) {
        draft.query(&lookup);
    }
}

fn avoid_the_error(draft: &mut Draft) {
    let savepoint = match draft.problem.library {
        Library::Sqlx | Library::SeaOrm => " (`tx.begin()`)",
        Library::Postgres => " (`tx.savepoint(…)`)",
        Library::Diesel | Library::DieselAsync => " (a nested `conn.transaction(…)`)",
        _ => "",
    };
    draft.say(format!(
        "Any error aborts a PostgreSQL transaction. Return it, or run the statement in a \
         savepoint{savepoint} and roll back to that."
    ));
    let is_plain =
        |write: &crate::sql::Query| write.verb == Verb::Insert && write.conflict.is_none();
    if !draft.problem.write.is_some_and(is_plain) {
        return;
    }
    draft.say("If the error is a duplicate, ON CONFLICT DO NOTHING avoids it.");
    if let Some(mut insert) = plain_insert(draft, &mut Namer::default())
        && let Some(skip) = conflict_clause(draft, None, Vec::new())
    {
        insert.conflict = Some(skip);
        draft.query(&insert);
    }
}

fn retry(draft: &mut Draft) {
    let errors = match draft.engine {
        Some(Engine::Postgres) => "40001 or 40P01",
        Some(Engine::Mysql | Engine::Mariadb) => "1213 (SQLSTATE 40001)",
        _ => "SQLSTATE 40001",
    };
    draft.say(format!(
        "Run the whole transaction again, a few times at most, when any statement or COMMIT fails \
         with {errors}. Keep effects outside the database out of the loop."
    ));
    api::retry_arm(draft);
}

fn return_the_id(draft: &mut Draft) {
    if api::inserted_id(draft) {
        return;
    }
    if draft.is_on(Engine::Mysql) || draft.engine.is_none() {
        return draft.say(
            "Ask for the last insert id on the INSERT's own connection, before anything else can \
             use it; or use RETURNING, where the engine has it.",
        );
    }
    draft.say("Have the INSERT return the id, with RETURNING.");
    let columns = draft.problem.table.map_or(&[][..], |table| &table.columns);
    if let Some(id) = columns.iter().find(|column| column.auto_increment)
        && let Some(insert) = draft.faulty().filter(|query| query.verb == Verb::Insert)
    {
        let mut insert = named(insert);
        insert.outputs = vec![output(column(id.name))];
        draft.query(&insert);
    }
}

fn use_row_alias(draft: &mut Draft) {
    draft.say(
        "Name the new row with `AS new`, and write `new.column` for `VALUES(column)`. This needs \
         MySQL 8.0.19, and MariaDB refuses it.",
    );
    if let Some(upsert) = draft.faulty().filter(|_| draft.problem.excludes_mariadb) {
        draft.query(&named(upsert));
    }
}
