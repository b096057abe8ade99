//! SQL text to a [`Query`]. The only user of sqlparser. Knows nothing of Rust.
//!
//! One lexer reads every dialect and [`Statements`] cuts its tokens into statements. A query's
//! tokens are rewritten around sqlparser's gaps, parsed by it, and converted.

mod command;
mod convert;
mod cursor;
mod display;
mod dynamic;
mod effects;
mod evidence;
mod grammar;
mod lexer;
mod query;
mod rewrite;
mod sniff;
mod split;
mod token;

pub use command::read as command;
pub use cursor::{Cursor, ObjectName};
pub use dynamic::dynamic_text;
pub use effects::{Advisory, marks_one_row};
pub use evidence::Evidence;
pub use lexer::Lexer;
pub use query::*;
pub use sniff::looks_like_sql;
pub use split::{RawStatement, Statements};
pub use token::{HOLE, Kind, Token, with_lowercase};

use crate::engine::Engine;
use convert::Converter;
use grammar::AnyEngine;

/// The most tokens in one statement, not counting the rows of a `VALUES` after its first.
pub const MAX_TOKENS: usize = 200_000;
/// The deepest nesting of brackets in a statement, or of blocks in a routine.
pub const MAX_NESTING: usize = 64;
/// The most operators in one query, `UNION` included.
pub const MAX_OPERATORS: usize = 4_000;
/// The most joins in one query.
pub const MAX_JOINS: usize = 256;

/// Parses each statement of a text. `hint` is tried first; the other dialects follow.
pub fn parse(text: &str, hint: Option<Engine>) -> Vec<Parsed> {
    let parse_as = |engine| -> Vec<Parsed> {
        let statements = Statements::new(text, engine);
        statements.map(|raw| raw.parse(engine)).collect()
    };
    let failures = |all: &[Parsed]| all.iter().filter(|it| it.statement.is_err()).count();
    let parsed = parse_as(hint);
    if failures(&parsed) > 0 && depends_on_dialect(text) {
        let other = match hint {
            Some(Engine::Mysql | Engine::Mariadb) => Engine::Postgres,
            _ => Engine::Mysql,
        };
        let retried = parse_as(Some(other));
        if failures(&retried) == 0 {
            return retried;
        }
    }
    parsed
}

/// Whether a text is sure to be parsed the same with either hint.
pub fn is_read_alike(text: &str, first: Option<Engine>, second: Option<Engine>) -> bool {
    let is_mysql = |hint: Option<Engine>| hint.is_some_and(Engine::is_innodb);
    first == second
        || is_mysql(first) == is_mysql(second) && !text.contains('#') && !text.contains("/*")
}

/// The grammar is the same for all engines. Only these characters are lexed differently.
fn depends_on_dialect(text: &str) -> bool {
    text.bytes()
        .any(|byte| matches!(byte, b'\\' | b'#' | b'"' | b'?'))
        || text.contains("/*")
}

impl RawStatement<'_> {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.tokens)
    }

    pub fn parse(&self, hint: Option<Engine>) -> Parsed {
        let evidence = Evidence::of(&self.tokens);
        let is_mysql = evidence.engine.or(hint).is_some_and(Engine::is_innodb);
        let statement = match (&self.fault, command::read(self.cursor())) {
            (Some(fault), _) => Err(fault.clone()),
            (None, Some(command)) => Ok(command),
            (None, None) => query(self.cursor(), is_mysql).map(|it| Statement::Query(Box::new(it))),
        };
        Parsed {
            range: self.range.clone(),
            statement,
            engine: evidence.engine,
            excludes_mariadb: evidence.excludes_mariadb,
        }
    }
}

/// Parses a `SELECT`, `INSERT`, `UPDATE`, `DELETE` or `MERGE`.
pub fn query(tokens: Cursor, is_mysql: bool) -> Result<Query, String> {
    let first = tokens.peek().ok_or("it is empty")?;
    let mut inner = tokens;
    while inner.eat("(") || (inner.peek().is_some_and(Token::is_hole) && inner.advance().is_some())
    {
    }
    if !inner.at_query() && !inner.at_any(&["insert", "replace", "merge", "table", "union"]) {
        return Err(match first.is_hole() {
            true => "its text is not known".into(),
            false => grammar::unexpected(first.text),
        });
    }
    let (tokens, notes) = rewrite::rewrite(tokens, is_mysql)?;
    let grammar = AnyEngine {
        has_insert_set: notes.has_insert_set,
    };
    // `parse_statement` would bring the grammar of all DDL into the program.
    let mut converter = Converter::new(notes);
    grammar.parse(tokens, |parser| {
        Ok(
            match parser.parse_keyword(sqlparser::keywords::Keyword::REPLACE) {
                true => {
                    converter.statement(&parser.parse_replace(parser.get_current_token().clone())?)
                }
                false => converter.query(&*parser.parse_query()?),
            },
        )
    })
}

/// Parses an expression that stands alone, so its columns have a table only where qualified.
pub fn expression(tokens: Cursor) -> Result<Expr, String> {
    let (tokens, notes) = rewrite::rewrite(tokens, false)?;
    let grammar = AnyEngine {
        has_insert_set: false,
    };
    let tree = grammar.parse(tokens, |parser| parser.parse_expr())?;
    Ok(Converter::new(notes).expr(&tree))
}

/// One item of an index or a conflict target, without its order, operator class or prefix length.
pub fn key_part(mut item: Cursor) -> Result<Expr, String> {
    let mut part = item.until(&["asc", "desc", "nulls first", "nulls last", "autoincrement"]);
    match part.rest {
        [name, open, length, _] if open.is("(") && length.kind == Kind::Number => {
            part = Cursor::new(std::slice::from_ref(name));
        }
        [.., before, class] if class.kind == Kind::Word && before.ends_operand() => {
            part = part.take(part.rest.len() - 1);
        }
        _ => {}
    }
    match part.rest {
        [name] if !name.is_hole() && name.kind != Kind::Number => Ok(Expr::Column {
            table: None,
            name: name.name(),
        }),
        _ => expression(part),
    }
}
