//! Bounds how deeply syn will recurse, which brackets alone do not tell. Parses nothing.

use crate::rust::limits::{MAX_CHAIN_LENGTH, MAX_NESTING};
use crate::rust::token::{Kind, Token, Tokens};

#[derive(Default)]
pub struct Gauge {
    /// The weight of the enclosing groups' expressions.
    outer: usize,
    current: Weight,
    enclosing: Vec<Weight>,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    total: usize,
    /// The part of it that a comma does not end: open generic lists and closures.
    lasting: usize,
}

impl Gauge {
    /// Takes in the token at `at`. The error names the limit that it exceeds.
    pub fn count(&mut self, tokens: &[Token], at: usize) -> Result<(), String> {
        const NESTING_OPERATOR: usize = 6;
        let weight = &mut self.current;
        match (tokens[at].kind, tokens.text(at)) {
            (Kind::Open, _) => {
                weight.total += 1;
                self.outer += weight.total;
                self.enclosing.push(std::mem::take(weight));
            }
            (Kind::Close, closer) => {
                *weight = self.enclosing.pop().unwrap_or_default();
                self.outer -= weight.total;
                if closer == "}"
                    && tokens.is(at + 1, Kind::Word)
                    && !matches!(tokens.text(at + 1), "else" | "as" | "in")
                {
                    *weight = Weight::default();
                }
            }
            (_, ";" | "=>") => *weight = Weight::default(),
            (_, ",") => weight.total = weight.lasting,
            (_, ">") => weight.lasting = weight.lasting.saturating_sub(NESTING_OPERATOR),
            (_, "|")
                if tokens.is(at + 1, Kind::Text)
                    || tokens.is(at + 1, Kind::Number)
                    || tokens.is(at + 1, Kind::Char) =>
            {
                weight.total += 1
            }
            (_, "<" | "|") => {
                weight.total += NESTING_OPERATOR;
                weight.lasting += NESTING_OPERATOR;
            }
            (
                _,
                "&" | "&&" | "||" | "*" | "-" | "!" | "=" | ".." | "@" | "return" | "break"
                | "yield" | "if" | "match" | "while" | "let",
            ) => weight.total += NESTING_OPERATOR,
            _ => weight.total += 1,
        }
        if self.enclosing.len() > MAX_NESTING {
            Err(format!("brackets nest more than {MAX_NESTING} deep"))
        } else if self.outer + self.current.total > MAX_CHAIN_LENGTH {
            Err(format!(
                "an expression is longer than the limit of {MAX_CHAIN_LENGTH} steps"
            ))
        } else {
            Ok(())
        }
    }
}
