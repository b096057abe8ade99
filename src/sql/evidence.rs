//! What a statement's syntax proves about its engine. Syntax that two engines accept proves
//! nothing: SQLite takes `$1`, backticks and `ON CONFLICT` too.

use super::cursor::Cursor;
use super::token::{Kind, Token, with_lowercase};
use crate::engine::Engine;

#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    pub engine: Option<Engine>,
    pub excludes_mariadb: bool,
}

impl Evidence {
    pub fn of(tokens: &[Token]) -> Self {
        let all = Cursor::new(tokens);
        let engine = (0..tokens.len()).find_map(|at| {
            let previous = at.checked_sub(1).map(|at| &tokens[at]);
            proof(previous, Cursor::new(&tokens[at..]))
        });
        match engine {
            Some(Engine::Mysql) if all.contains("returning") => Self {
                engine: Some(Engine::Mariadb),
                excludes_mariadb: false,
            },
            Some(Engine::Mysql) => Self {
                engine,
                excludes_mariadb: has_row_alias(all) || tokens.iter().any(is_mysql_collation),
            },
            _ => Self {
                engine,
                excludes_mariadb: false,
            },
        }
    }
}

/// Such as `utf8mb4_0900_ai_ci` and `utf8mb4_de_pb_0900_as_cs`.
fn is_mysql_collation(token: &Token) -> bool {
    token.text.contains("_0900_") && token.content().to_lowercase().starts_with("utf8mb4_")
}

fn has_row_alias(mut insert: Cursor) -> bool {
    insert.seek("values").is_some()
        && insert
            .seek("on duplicate key")
            .is_some_and(|mut rows| rows.seek("as").is_some())
}

fn proof(previous: Option<&Token>, mut here: Cursor) -> Option<Engine> {
    use Engine::{Mysql, Postgres, Sqlite};
    let token = here.advance()?;
    match token.kind {
        Kind::DollarText => return Some(Postgres),
        Kind::Symbol => {
            return token
                .is_any(&["::", "@>", "<@", "#>>", "?|", "?&"])
                .then_some(Postgres);
        }
        Kind::Positional(_) if token.text.starts_with('?') && token.text != "?" => {
            return Some(Sqlite);
        }
        Kind::Word | Kind::Keyword => {}
        _ => return None,
    }
    // A type follows a column's name, which a column of the same spelling does not.
    let is_type = previous.is_some_and(|name| matches!(name.kind, Kind::Word | Kind::Quoted))
        && !here.at_any(&["=", "from", "on"]);
    let is_first = previous.is_none();
    with_lowercase(token.text, |word| match word.as_bytes() {
        b"ilike" | b"plpgsql" | b"concurrently" => Some(Postgres),
        b"bigserial" | b"smallserial" | b"timestamptz" | b"bytea" | b"citext" | b"tsvector"
            if is_type =>
        {
            Some(Postgres)
        }
        b"gen_random_uuid" | b"uuid_generate_v4" | b"unnest" | b"array_agg" | b"set_config"
            if here.at("(") =>
        {
            Some(Postgres)
        }
        b"for" if here.at_any(&["no key update", "key share"]) => Some(Postgres),
        b"distinct" if here.at("on (") => Some(Postgres),
        b"conflict" if here.at("on constraint") => Some(Postgres),
        b"as" if here.at_any(&["identity", "enum ("]) => Some(Postgres),
        b"create" if here.at("extension") => Some(Postgres),
        b"auto_increment" => Some(Mysql),
        b"collate" if here.rest.iter().take(2).any(is_mysql_collation) => Some(Mysql),
        b"last_insert_id" | b"get_lock" | b"release_lock" | b"utc_timestamp" | b"date_sub"
        | b"unix_timestamp" | b"from_unixtime"
            if here.at("(") =>
        {
            Some(Mysql)
        }
        b"enum" if is_type && here.at("(") => Some(Mysql),
        b"engine" if here.at_any(&["= innodb", "innodb", "= myisam"]) => Some(Mysql),
        b"default" if here.at("charset") => Some(Mysql),
        b"unique" if here.at("key") => Some(Mysql),
        b"modify" if here.at("column") => Some(Mysql),
        b"on" if here.at_any(&["duplicate key", "update current_timestamp"]) => Some(Mysql),
        b"insert" | b"update" if is_first && here.at("ignore") => Some(Mysql),
        b"lock" if here.at_any(&["in share mode", "tables"]) => Some(Mysql),
        b"autoincrement" => Some(Sqlite),
        b"pragma" if is_first => Some(Sqlite),
        b"insert" | b"update" if here.at_any(&["or ignore", "or replace"]) => Some(Sqlite),
        b"without" if here.at("rowid") => Some(Sqlite),
        b"collate" if here.at("nocase") => Some(Sqlite),
        b"begin" if here.at_any(&["immediate", "exclusive", "deferred"]) => Some(Sqlite),
        b"last_insert_rowid" | b"strftime" | b"unixepoch" | b"julianday" | b"randomblob"
            if here.at("(") =>
        {
            Some(Sqlite)
        }
        b"datetime" if here.at("( 'now'") => Some(Sqlite),
        _ if word.starts_with("pg_") && here.at("(") && !is_type => Some(Postgres),
        _ => None,
    })
}
