//! Tells ClickHouse's DDL, which often lives beside that of a database that is modelled.

use crate::source::Name;
use crate::sql::Cursor;

/// The table or view that a statement creates or changes, if only ClickHouse would accept it.
pub fn table(mut tokens: Cursor) -> Option<Name> {
    tokens.eat_any(&["create", "alter", "drop"]).then_some(())?;
    tokens.eat("or replace");
    tokens.eat("materialized");
    tokens.eat_any(&["table", "view"]).then_some(())?;
    tokens.eat_any(&["if not exists", "if exists"]);
    let table = tokens.object_name()?.name;
    let is_foreign = tokens.at("on cluster")
        || (tokens.seek("engine").is_some() && {
            tokens.eat("=");
            let engine = tokens.advance()?;
            engine.text.ends_with("MergeTree") || engine.is_any(&["distributed", "kafka"])
        });
    is_foreign.then_some(table)
}
