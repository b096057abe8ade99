//! Hands tokens to syn, and maps its spans back to them. Knows nothing of the IR.
//!
//! Each token is put on a line of its own, so that a line number names a token whichever file it
//! came from. What syn need not see is left out: attributes, test code, inner items, the content of
//! literals and the arguments of macros.

use syn::parse::Parser;

use crate::rust::attributes::Attributes;
use crate::rust::limits::{MAX_CHAIN_LENGTH, MAX_NESTING};
use crate::rust::syntax::{element_end, is_macro_call, item_end, item_head, starts_statement};
use crate::rust::token::{Kind, Shape, Token, Tokens};
use crate::source::Span;

/// Why tokens could not be parsed.
pub enum Refusal {
    Syntax(Span, String),
    Limit(Span, String),
}

/// A run of tokens that syn has parsed.
pub struct Frame<'t, 'p> {
    pub tokens: &'t [Token<'p>],
    /// The token on each line.
    lines: Vec<u32>,
    /// It is inside a macro call, so the index has not seen its items.
    pub is_in_macro: bool,
}

impl<'t, 'p> Frame<'t, 'p> {
    pub fn parse<T>(
        tokens: &'t [Token<'p>],
        is_in_macro: bool,
        parser: impl Parser<Output = T>,
    ) -> Result<(Self, T), Refusal> {
        let mut frame = Self {
            tokens,
            lines: Vec::with_capacity(tokens.len()),
            is_in_macro,
        };
        let text = frame.render()?;
        match parser.parse_str(&text) {
            Ok(tree) => Ok((frame, tree)),
            Err(error) => {
                let at = frame.at(error.span());
                Err(Refusal::Syntax(frame.span(at, at), error.to_string()))
            }
        }
    }

    /// The position of the token where `span` starts.
    pub fn at(&self, span: proc_macro2::Span) -> usize {
        self.lines
            .get(span.start().line.wrapping_sub(1))
            .map_or(0, |&at| at as usize)
    }

    pub fn token(&self, span: proc_macro2::Span) -> &'t Token<'p> {
        &self.tokens[self.at(span)]
    }

    /// The position of the delimiter that closes the group which `span` starts.
    pub fn close(&self, span: proc_macro2::Span) -> usize {
        self.tokens.after(self.at(span)) - 1
    }

    pub fn span(&self, first: usize, last: usize) -> Span {
        self.tokens.part(first, last.max(first) + 1).span()
    }

    fn render(&mut self) -> Result<String, Refusal> {
        let tokens = self.tokens;
        let mut text = String::with_capacity(tokens.len() * 5);
        let mut gauge = Gauge::default();
        let mut at = 0;
        let mut is_joined = false;
        while let Some(token) = tokens.get(at) {
            if let Some(end) = self.left_out(at) {
                at = end.max(at + 1);
                continue;
            }
            gauge
                .count(tokens, at)
                .map_err(|limit| Refusal::Limit(token.span(), limit))?;
            if !is_joined {
                self.lines.push(at as u32);
            }
            text.push_str(stand_in(tokens, at));
            is_joined = token.shape == Shape::Joint && tokens.is(at + 1, Kind::Punct);
            if !is_joined {
                text.push('\n');
            }
            let opens_macro = token.kind == Kind::Open
                && at >= 2
                && tokens.is(at - 2, Kind::Word)
                && is_macro_call(tokens, at - 2);
            at = if opens_macro {
                (tokens.after(at) - 1).max(at + 1)
            } else {
                at + 1
            };
        }
        Ok(text)
    }

    /// The end of the attributes, test code or item at `at`.
    fn left_out(&self, at: usize) -> Option<usize> {
        let tokens = self.tokens;
        match tokens[at].kind {
            Kind::Punct if tokens.text(at) == "#" => match Attributes::at(tokens, at) {
                attributes if attributes.is_test() => Some(element_end(tokens, attributes.end)),
                attributes => (attributes.end > at).then_some(attributes.end),
            },
            Kind::Word
                if starts_statement(tokens, at)
                    && !(self.is_in_macro && is_constant(tokens, at)) =>
            {
                Some(item_end(tokens, item_head(tokens, at)?.keyword).end)
            }
            _ => None,
        }
    }
}

/// A constant that the index has not seen is read as a `let`.
fn is_constant(tokens: &[Token], at: usize) -> bool {
    matches!(tokens.text(at), "const" | "static")
        && tokens.text(at + 2) == ":"
        && starts_statement(tokens, at)
}

/// Text that parses as the token does. Words that are keywords only in later editions are told
/// apart by what follows them.
fn stand_in<'p>(tokens: &[Token<'p>], at: usize) -> &'p str {
    let (token, next) = (&tokens[at], tokens.text(at + 1));
    match (token.kind, token.text) {
        (Kind::Text | Kind::Char | Kind::Bytes, _) => "\"\"",
        (Kind::Lifetime, _) => "'a",
        (Kind::Word, "const" | "static") if is_constant(tokens, at) => "let",
        (Kind::Word, "async") if matches!(next, "move" | "|" | "||") => "async",
        (Kind::Word, "async" | "try") if next == "{" => token.text,
        (Kind::Word, "async") if tokens.is(at + 1, Kind::Word) => token.text,
        (Kind::Word, "await") if tokens.text(at.wrapping_sub(1)) == "." => token.text,
        (Kind::Word, "async" | "gen" | "try" | "await") => "x",
        (Kind::Word, "dyn") if matches!(next, "=" | "." | "," | ";" | ")" | ":") => "x",
        // Before 2021 a trait object needs no `dyn`.
        (Kind::Word, "Fn" | "FnMut" | "FnOnce")
            if next == "(" && tokens.text(at.wrapping_sub(1)) == "<" =>
        {
            "dyn Fn"
        }
        (Kind::Word, word) if !word.is_ascii() => "x",
        _ => token.text,
    }
}

/// Bounds how deeply syn will recurse, which brackets alone do not tell.
#[derive(Default)]
struct Gauge {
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
    fn count(&mut self, tokens: &[Token], at: usize) -> Result<(), String> {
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
