//! Finds the runs of tokens that need no grammar, so that syn can be spared them. Knows nothing
//! of syn or the IR.
//!
//! An *operand* is a path or a literal. A *link* is what may follow one: `?`, `.await`, `.field`,
//! `.method(…)` or `(…)`. A *chain* is an operand, a macro call or a struct literal, with its
//! borrows and links. Operators, keywords and closures are left to syn.

use crate::rust::syntax::{is_macro_call, turbofish_end};
use crate::rust::token::{Kind, Token, Tokens};

/// The end of the link at `at`.
pub fn link_end(tokens: &[Token], at: usize) -> Option<usize> {
    match tokens.text(at) {
        "?" => Some(at + 1),
        "." | "(" => match arguments_of(tokens, at) {
            Some(open) => {
                let end = tokens.after(open);
                let is_type = open == at && is_closure_trait(tokens.text(at.wrapping_sub(1)))
                    || tokens.text(end) == "->";
                (!is_type).then_some(end)
            }
            None => is_member(tokens, at + 1).then_some(at + 2),
        },
        _ => None,
    }
}

/// Where each of the links in a row from `at` on ends.
pub fn link_ends(tokens: &[Token], at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(link_end(tokens, at), |&at| link_end(tokens, at))
}

/// The end of the chain at `at`, where no condition stands: braces there would be a block.
pub fn chain_end(tokens: &[Token], at: usize) -> Option<usize> {
    let start = borrows_end(tokens, at);
    let mut end = operand_end(tokens, start)?;
    if tokens.is(start, Kind::Word) && is_macro_call(tokens, end - 1) {
        end = tokens.after(end + 1);
    } else if is_struct_literal(tokens, start, end) {
        end = tokens.after(end);
    }
    Some(link_ends(tokens, end).last().unwrap_or(end))
}

pub fn is_struct_literal(tokens: &[Token], path: usize, path_end: usize) -> bool {
    tokens.text(path_end) == "{" && !is_literal(&tokens[path])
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
