//! DDL that another statement runs: in a `DO` block, in a routine that is then called, or in a
//! string for `EXECUTE` or `PREPARE`. Every branch is taken to run.

use super::Reader;
use crate::sql::{Cursor, Kind, Token};

/// Real migrations nest a string in a block, and no more.
const MAX_DEPTH: usize = 4;

/// Whether a block searches PostgreSQL's catalog for checks or foreign keys, and not for keys.
fn looks_up_no_key(block: &str) -> bool {
    let has = |kinds: [&str; 4]| kinds.iter().any(|kind| block.contains(kind));
    has(["'c'", "'f'", "'CHECK'", "'FOREIGN KEY'"])
        && !has(["'u'", "'p'", "'UNIQUE'", "'PRIMARY KEY'"])
}

impl Reader<'_> {
    pub(super) fn indirect(&mut self, mut tokens: Cursor) {
        if self.depth >= MAX_DEPTH {
            return;
        }
        if tokens.eat("do") {
            self.body(tokens);
        } else if tokens.eat("execute") {
            self.dynamic(tokens.until(&["using", "into"]));
        } else if tokens.eat_any(&["call", "select", "perform"]) {
            let name = tokens.object_name().unwrap_or_default().name;
            let definitions = self.routines.remove(&name);
            self.script
                .definitions
                .extend(definitions.into_iter().flatten());
        } else if tokens.eat_any(&["set", "prepare"]) {
            // MySQL has no `IF` outside routines, so a migration picks one of two strings.
            while !tokens.is_empty() {
                let start = tokens;
                if tokens.eat("concat") {
                    tokens.skip();
                } else if tokens
                    .advance()
                    .is_none_or(|token| token.kind != Kind::Text)
                {
                    continue;
                }
                self.dynamic(tokens.since(start));
            }
        }
    }

    pub(super) fn routine(&mut self, mut tokens: Cursor) {
        tokens.eat("if not exists");
        let Some(name) = tokens.object_name().filter(|_| self.depth < MAX_DEPTH) else {
            return;
        };
        let before = self.script.definitions.len();
        if tokens.seek("begin").is_some() {
            self.depth += 1;
            self.block_statements(tokens);
            self.depth -= 1;
        } else if tokens.seek("as").is_some() {
            self.body(tokens);
        }
        let definitions = self.script.definitions.split_off(before);
        self.routines.insert(name.name, definitions);
    }

    fn body(&mut self, tokens: Cursor) {
        let is_body = |token: &&Token| token.kind == Kind::DollarText;
        let Some(body) = tokens.rest.iter().find(is_body) else {
            let string = tokens.rest.iter().find(|token| token.kind == Kind::Text);
            return string.map_or((), |body| self.copied_text(&body.content(), tokens));
        };
        self.depth += 1;
        self.looks_up_no_key = looks_up_no_key(body.text);
        self.statements(body.start + body.quote_length()..body.end() - body.quote_length());
        self.depth -= 1;
    }

    /// Finds the statements among the control flow of a block.
    pub(super) fn block_statements(&mut self, mut tokens: Cursor) {
        while !tokens.is_empty() {
            let mut statement = tokens.until(&[";"]);
            tokens.advance();
            while !statement.at_any(&["create", "alter", "drop", "rename", "execute", "set"])
                && !statement.at_any(&["call", "perform", "prepare"])
                && !statement.is_empty()
            {
                statement.until(&["begin", "then", "else", "loop"]);
                statement.advance();
            }
            self.statement(statement);
        }
    }

    fn dynamic(&mut self, whole: Cursor) {
        let text = crate::sql::dynamic_text(whole);
        if crate::sql::looks_like_sql(&text) {
            self.copied_text(&text, whole);
        }
    }

    /// Reads text that is not a slice of the source, so all of it is placed at `tokens`.
    fn copied_text(&mut self, text: &str, tokens: Cursor) {
        let span = self.span(tokens);
        let locate = |_| span;
        let mut reader = Reader::new(text, self.engine, &locate, self.script);
        reader.depth = self.depth + 1;
        reader.looks_up_no_key = self.looks_up_no_key;
        reader.statements(0..text.len());
    }
}
