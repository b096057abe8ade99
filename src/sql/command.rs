//! Reads the statements that need no grammar: transaction control, `SET`, `LOCK` and the rest
//! that are not queries.

use super::cursor::Cursor;
use super::token::with_lowercase;
use super::{Statement, TransactionMode, expression};
use crate::engine::Isolation;

/// `None` for a query, and for what is not SQL.
#[rustfmt::skip]
pub fn read(mut tokens: Cursor) -> Option<Statement> {
    let first = tokens.advance()?;
    with_lowercase(first.text, |first| Some(match first {
        "create" | "alter" | "drop" | "rename" | "do" => Statement::Definition,
        "begin" => Statement::Begin(mode(tokens)),
        "start" if tokens.at("transaction") => Statement::Begin(mode(tokens)),
        "commit" | "end" => Statement::Commit,
        "rollback" if tokens.contains("to") => Statement::RollbackToSavepoint,
        "rollback" | "abort" => Statement::Rollback,
        "savepoint" => Statement::Savepoint,
        "set" => set(tokens),
        "lock" => lock(tokens),
        "call" => call(tokens)?,
        "analyze" | "analyse" | "attach" | "check" | "checkpoint" | "close" | "cluster" | "comment"
        | "copy" | "deallocate" | "declare" | "describe" | "detach" | "discard" | "execute"
        | "explain" | "fetch" | "flush" | "grant" | "kill" | "listen" | "load" | "move" | "notify"
        | "optimize" | "pragma" | "prepare" | "reassign" | "refresh" | "reindex" | "release"
        | "reset" | "revoke" | "security" | "show" | "truncate" | "unlisten" | "unlock" | "use"
        | "vacuum" | "xa" => Statement::Other,
        _ => return None,
    }))
}

fn mode(tokens: Cursor) -> TransactionMode {
    let text: Vec<_> = tokens.rest.iter().map(|token| token.content()).collect();
    let text = text.join(" ").to_ascii_lowercase();
    let levels = [
        ("serializable", Isolation::Serializable),
        ("repeatable", Isolation::RepeatableRead),
        ("committed", Isolation::ReadCommitted),
    ];
    TransactionMode {
        isolation: levels
            .into_iter()
            .find_map(|(word, level)| text.contains(word).then_some(level)),
        immediate: tokens.at_any(&["immediate", "exclusive"]),
        read_only: tokens.contains("read only"),
    }
}

fn set(mut tokens: Cursor) -> Statement {
    tokens.eat("@@");
    tokens.eat_any(&["local", "session"]);
    tokens.eat_any(&[".", "characteristics as"]);
    let timeouts = [
        "lock_timeout",
        "statement_timeout",
        "innodb_lock_wait_timeout",
    ];
    let isolation_settings = [
        "transaction",
        "transaction_isolation",
        "tx_isolation",
        "default_transaction_isolation",
    ];
    if tokens.at_any(&isolation_settings) {
        Statement::SetTransaction(mode(tokens))
    } else if tokens.eat_any(&timeouts) {
        tokens.advance();
        // Zero turns the timeout off.
        if tokens.at_any(&["0", "'0'", "default"]) {
            Statement::Other
        } else {
            Statement::SetLockTimeout
        }
    } else {
        Statement::Other
    }
}

fn lock(mut tokens: Cursor) -> Statement {
    tokens.eat_any(&["table", "tables"]);
    let list = tokens.until(&["in"]);
    let shared_modes = [
        "in access share",
        "in row share",
        "in row exclusive",
        "in share mode",
    ];
    let only_reads = list.contains("read") && !list.contains("write");
    let tables = list.items().filter_map(|mut item| {
        item.eat("only");
        item.object_name().filter(|table| table.is_known())
    });
    Statement::LockTables {
        tables: tables.map(|table| table.name).collect(),
        exclusive: !only_reads && !tokens.at_any(&shared_modes),
    }
}

fn call(mut tokens: Cursor) -> Option<Statement> {
    let name = tokens.object_name()?.name;
    let args = tokens.group().into_iter().flat_map(Cursor::items);
    let args = args.map(|mut arg| {
        arg.seek("=>");
        expression(arg).ok()
    });
    Some(Statement::Call {
        name,
        args: args.collect::<Option<_>>()?,
    })
}
