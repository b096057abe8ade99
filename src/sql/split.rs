//! Cuts a text into statements, one at a time, so that a dump is never held as tokens.
//! Knows only as much grammar as tells where a statement ends.

use std::ops::Range;

use super::MAX_TOKENS;
use super::lexer::Lexer;
use super::token::{Kind, Token};
use crate::engine::Engine;

/// A statement that is not yet parsed.
#[derive(Debug)]
pub struct RawStatement<'a> {
    /// Never empty.
    pub tokens: Vec<Token<'a>>,
    pub range: Range<usize>,
    /// Why its tokens are not the whole of it.
    pub fault: Option<String>,
}

pub struct Statements<'a> {
    lexer: Lexer<'a>,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str, engine: Option<Engine>) -> Self {
        Self::within(text, 0..text.len(), engine)
    }

    /// The statements in a part of `text`, with offsets into the whole.
    pub fn within(text: &'a str, range: Range<usize>, engine: Option<Engine>) -> Self {
        Self {
            lexer: Lexer::new(&text[..range.end], range.start, engine),
        }
    }

    /// The first token of the next statement, past the commands of database clients.
    fn first_token(&mut self) -> Option<Token<'a>> {
        loop {
            let token = self.lexer.next()?;
            if token.is("delimiter") {
                self.lexer.read_delimiter();
            } else if token.is(".") {
                self.lexer.skip_line();
            } else if token.kind != Kind::Delimiter && !token.is(";") {
                return Some(token);
            }
        }
    }
}

impl<'a> Iterator for Statements<'a> {
    type Item = RawStatement<'a>;

    fn next(&mut self) -> Option<RawStatement<'a>> {
        let first = self.first_token()?;
        let mut statement = RawStatement {
            tokens: Vec::with_capacity(32),
            range: first.start..first.end(),
            fault: None,
        };
        let mut shape = Shape::default();
        let mut next = Some(first);
        while let Some(token) = next {
            let is_end = token.kind == Kind::Delimiter
                && (shape.open_blocks == 0 || self.lexer.has_custom_delimiter());
            // A custom delimiter may follow several plain statements.
            if is_end || (token.is(";") && !shape.is_routine) {
                shape.open_blocks = 0;
                break;
            }
            statement.range.end = token.end();
            if token.kind == Kind::Unterminated {
                statement.fault = Some("a quote or comment is never closed".into());
            }
            if statement.tokens.len() < MAX_TOKENS {
                shape.add(token, &mut statement.tokens);
            } else if statement.fault.is_none() {
                statement.fault = Some(format!("it has more than {MAX_TOKENS} tokens"));
            }
            next = self.lexer.next();
        }
        if shape.open_blocks > 0 {
            statement.fault.get_or_insert("BEGIN has no END".into());
        }
        let reads_stdin = first.is("copy") && statement.tokens.iter().any(|t| t.is("stdin"));
        if reads_stdin {
            self.lexer.skip_copy_data();
        }
        Some(statement)
    }
}

/// What is open at a point in a statement.
#[derive(Default)]
struct Shape {
    parentheses: usize,
    is_routine: bool,
    /// `BEGIN` and `CASE` in a routine whose body is not a string.
    open_blocks: usize,
    rows: Rows,
}

#[derive(Default, PartialEq)]
enum Rows {
    #[default]
    Outside,
    First {
        depth: usize,
    },
    Later {
        depth: usize,
    },
}

impl Shape {
    fn add<'a>(&mut self, token: Token<'a>, tokens: &mut Vec<Token<'a>>) {
        let depth = self.parentheses;
        match token.text {
            "(" => self.parentheses += 1,
            ")" => self.parentheses = depth.saturating_sub(1),
            _ if depth == 0 && token.is_word() => self.track_blocks(token, tokens),
            _ => {}
        }
        match self.rows {
            Rows::First { depth: rows } | Rows::Later { depth: rows } if depth == rows => {
                let follows_row = tokens.last().is_some_and(|last| last.is(")"));
                if !token.is_any(&["(", ","]) {
                    self.rows = Rows::Outside;
                } else if follows_row {
                    self.rows = Rows::Later { depth };
                }
            }
            Rows::Outside if token.is("values") && !self.is_routine => {
                // MySQL's function `VALUES(column)` follows an operator or a comma instead.
                let starts_rows = tokens.last().is_some_and(|last| {
                    (last.ends_operand() && depth == 0) || (last.is("(") && !is_call(tokens))
                });
                if starts_rows {
                    self.rows = Rows::First { depth };
                }
            }
            _ => {}
        }
        if !matches!(self.rows, Rows::Later { .. }) {
            tokens.push(token);
        } else if token.is("(") && tokens.last().is_some_and(|t| t.kind != Kind::MoreRows) {
            tokens.push(Token {
                kind: Kind::MoreRows,
                text: "",
                start: token.start,
            });
        }
    }

    fn track_blocks(&mut self, token: Token, before: &[Token]) {
        let Some(previous) = before.last() else {
            return;
        };
        if !self.is_routine {
            self.is_routine = before[0].is("create")
                && token.is_any(&["trigger", "procedure", "function", "event"])
                && (previous.is_any(&["create", "replace", "temp", "temporary", "constraint"])
                    || before.iter().take(4).any(|token| token.is("definer")));
        } else if previous.is("end") {
            // The `END` was counted, but closes something that was not.
            self.open_blocks += usize::from(token.is_any(&["if", "loop", "while", "repeat"]));
        } else if token.is_any(&["begin", "case"]) && !previous.is(".") {
            self.open_blocks += 1;
        }
        if self.is_routine && token.kind == Kind::Keyword && token.is("end") {
            self.open_blocks = self.open_blocks.saturating_sub(1);
        }
    }
}

/// Whether the parenthesis that ends `tokens` is not where a table can stand.
fn is_call(tokens: &[Token]) -> bool {
    !matches!(tokens, [.., before, _] if before.is_any(&["from", "as", "in", "join", "using"]))
}
