//! Finds the runs of tokens that need no grammar, so that syn can be spared them. Knows nothing of
//! syn or the IR.
//!
//! An *operand* is a path or a literal. A *link* is what may follow one: `?`, `.await`, `.field`,
//! `.method(…)` or `(…)`. A link is *flat* if no argument in it has more than borrows, an operand
//! and links without arguments. Operators, keywords and whatever nests are left to syn.

use crate::rust::syntax::turbofish_end;
use crate::rust::token::{Kind, Token, Tokens};

/// What a link's own arguments may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arguments {
    None,
    Flat,
}

/// The flat links that were found in a run of tokens.
pub struct Links {
    /// By the position of a link's first token, the position after its last; otherwise 0.
    ends: Vec<u32>,
}

impl Links {
    pub fn new(tokens: &[Token]) -> Self {
        Self {
            ends: vec![0; tokens.len()],
        }
    }

    /// The end of the link that was found at `at`.
    pub fn end(&self, at: usize) -> Option<usize> {
        let end = *self.ends.get(at)?;
        (end > 0).then_some(end as usize)
    }

    /// How many were found in a row from `at` on.
    pub fn count(&self, at: usize) -> usize {
        std::iter::successors(self.end(at), |&at| self.end(at)).count()
    }

    /// Finds the flat links in a row from `at` on, and returns where they end.
    pub fn find(&mut self, tokens: &[Token], mut at: usize, allowed: Arguments) -> usize {
        loop {
            let end = match arguments_of(tokens, at) {
                Some(open) if self.are_flat(tokens, open, allowed) => tokens.after(open),
                Some(_) => return at,
                None if tokens.text(at) == "?" => at + 1,
                None if tokens.text(at) == "." && is_member(tokens, at + 1) => at + 2,
                None => return at,
            };
            self.ends[at] = end as u32;
            at = end;
        }
    }

    /// The end of the borrows, operand and flat links at `at`.
    pub fn find_flat(&mut self, tokens: &[Token], at: usize, allowed: Arguments) -> Option<usize> {
        let end = operand_end(tokens, borrows_end(tokens, at))?;
        Some(self.find(tokens, end, allowed))
    }

    fn are_flat(&mut self, tokens: &[Token], open: usize, allowed: Arguments) -> bool {
        let (mut at, close) = (open + 1, tokens.after(open) - 1);
        while at < close && allowed == Arguments::Flat {
            match self.find_flat(tokens, at, Arguments::None) {
                Some(end) if end == close || tokens.text(end) == "," => at = end + 1,
                _ => return false,
            }
        }
        let callee = tokens.text(open.wrapping_sub(1));
        let is_type = is_closure_trait(callee) || tokens.text(close + 1) == "->";
        at >= close && !is_type
    }
}

pub fn is_closure_trait(name: &str) -> bool {
    matches!(
        name,
        "Fn" | "FnMut" | "FnOnce" | "AsyncFn" | "AsyncFnMut" | "AsyncFnOnce"
    )
}

fn is_member(tokens: &[Token], at: usize) -> bool {
    tokens.is(at, Kind::Word) || tokens.is(at, Kind::Number)
}

/// The position of the `(`, if the link at `at` is a call of a function or a method.
pub fn arguments_of(tokens: &[Token], at: usize) -> Option<usize> {
    let is_method =
        tokens.text(at) == "." && tokens.is(at + 1, Kind::Word) && tokens.text(at + 1) != "await";
    let open = match is_method {
        true => turbofish_end(tokens, at + 2),
        false => at,
    };
    (tokens.text(open) == "(").then_some(open)
}

/// The position after as much of `&mut *` as stands at `at`.
pub fn borrows_end(tokens: &[Token], mut at: usize) -> usize {
    if tokens.text(at) == "&" {
        at += 1 + usize::from(tokens.text(at + 1) == "mut");
    }
    at + usize::from(tokens.text(at) == "*")
}

pub fn is_literal(token: &Token) -> bool {
    matches!(
        token.kind,
        Kind::Text | Kind::Char | Kind::Bytes | Kind::Number
    ) || matches!(token.text, "true" | "false")
}

/// The end of the literal or path at `at`.
pub fn operand_end(tokens: &[Token], mut at: usize) -> Option<usize> {
    let token = tokens.get(at)?;
    if is_literal(token) {
        return Some(at + 1);
    }
    if token.kind != Kind::Word || is_reserved(tokens, at) {
        return None;
    }
    loop {
        at = turbofish_end(tokens, at + 1);
        if tokens.text(at) != "::" || !tokens.is(at + 1, Kind::Word) {
            return Some(at);
        }
        at += 1;
    }
}

/// Words that are keywords only in later editions are told apart by what stands beside them.
fn is_reserved(tokens: &[Token], at: usize) -> bool {
    let next = || tokens.text(at + 1);
    match tokens.text(at) {
        "_" | "as" | "become" | "box" | "break" | "const" | "continue" | "else" | "enum"
        | "extern" | "fn" | "for" | "if" | "impl" | "in" | "let" | "loop" | "match" | "mod"
        | "move" | "mut" | "pub" | "ref" | "return" | "static" | "struct" | "trait" | "type"
        | "unsafe" | "use" | "where" | "while" | "yield" => true,
        "async" => matches!(next(), "|" | "||" | "{") || tokens.is(at + 1, Kind::Word),
        "dyn" => !matches!(next(), "=" | "." | "," | ";" | ")" | ":"),
        "try" => next() == "{",
        "raw" => matches!(next(), "const" | "mut"),
        _ => false,
    }
}
