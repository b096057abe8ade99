//! Finds where items, types and expressions end, without parsing them. Knows nothing of names.

use super::token::{Kind, Token, Tokens};

/// A `<` with no `>` within this many tokens opens nothing, which keeps broken code linear.
const LONGEST_GENERIC_LIST: usize = 2048;

pub struct ItemHead {
    /// The position of `fn`, `struct`, `use` or the like.
    pub keyword: usize,
    pub is_public: bool,
    pub is_async: bool,
}

/// The item that starts at `start`, after its attributes.
pub fn item_head(tokens: &[Token], start: usize) -> Option<ItemHead> {
    const MOST_QUALIFIERS: usize = 8;
    let mut at = visibility_end(tokens, start);
    let is_public = at > start;
    let mut is_async = false;
    for _ in 0..MOST_QUALIFIERS {
        let is_named = tokens.is(at + 1, Kind::Word);
        let is_item = match (tokens.text(at), tokens.text(at + 1)) {
            ("const", "fn" | "unsafe" | "async" | "extern") => false,
            ("static", "move" | "async") => return None,
            ("fn" | "struct" | "enum" | "trait" | "mod" | "type" | "const" | "static", _)
                if is_named =>
            {
                true
            }
            ("union", _) if is_named && matches!(tokens.text(at + 2), "{" | "<") => true,
            ("use" | "impl", _) | ("extern", "crate" | "{") => true,
            ("macro_rules", "!") if tokens.is(at + 2, Kind::Word) => true,
            ("extern", _) if tokens.is(at + 1, Kind::Text) => {
                let is_block = tokens.text(at + 2) == "{";
                at += usize::from(!is_block);
                is_block
            }
            ("async" | "unsafe" | "default" | "auto" | "safe" | "extern", _) if is_named => {
                is_async |= tokens.text(at) == "async";
                false
            }
            _ => return None,
        };
        if is_item {
            return Some(ItemHead {
                keyword: at,
                is_public,
                is_async,
            });
        }
        at += 1;
    }
    None
}

pub fn visibility_end(tokens: &[Token], at: usize) -> usize {
    match (tokens.text(at), tokens.text(at + 1), tokens.text(at + 2)) {
        ("pub", "(", "crate" | "super" | "self" | "in") => tokens.after(at + 1),
        ("pub", ..) => at + 1,
        _ => at,
    }
}

pub struct ItemEnd {
    /// The position of its `{`, if it ends with a block.
    pub block: Option<usize>,
    pub end: usize,
    /// False if it is cut short by the next item or the end of the text.
    pub is_complete: bool,
}

pub fn item_end(tokens: &[Token], keyword: usize) -> ItemEnd {
    let ends_with_block = !matches!(tokens.text(keyword), "const" | "static" | "use" | "type");
    let mut at = keyword + 1;
    let (block, end, is_complete) = loop {
        at = match tokens.text(at) {
            ";" => break (None, at + 1, true),
            "{" if ends_with_block => break (Some(at), tokens.after(at), true),
            "<" if ends_with_block => angle_end(tokens, at),
            "" | "pub" | "struct" | "enum" | "mod" | "trait" => break (None, at, false),
            "fn" if tokens.is(at + 1, Kind::Word) => break (None, at, false),
            _ if tokens.is(at, Kind::Close) => break (None, at, false),
            _ => tokens.after(at),
        };
    };
    ItemEnd {
        block,
        end: end.min(tokens.len()),
        is_complete,
    }
}

/// The position after the `>` that closes the `<` at `start`.
pub fn angle_end(tokens: &[Token], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0);
    for _ in 0..LONGEST_GENERIC_LIST {
        match tokens.text(at) {
            "<" => depth += 1,
            ">" if depth <= 1 => return at + 1,
            ">" => depth -= 1,
            "" | ";" | ")" | "]" | "}" => break,
            _ => {}
        }
        at = tokens.after(at);
    }
    start + 1
}

/// The position after the `::<…>` at `at`, or `at` if there is none.
#[inline(always)]
pub fn turbofish_end(tokens: &[Token], at: usize) -> usize {
    match tokens.text(at) == "::" && tokens.text(at + 1) == "<" {
        true => angle_end(tokens, at + 1),
        false => at,
    }
}

/// The first of `stops` that is outside all groups and generic lists, or else the end.
#[inline(always)]
pub fn until(tokens: &[Token], mut at: usize, stops: &[&str]) -> usize {
    while let Some(token) = tokens.get(at) {
        if token.kind == Kind::Close || stops.contains(&token.text) {
            return at;
        }
        at = match token.text {
            "<" => angle_end(tokens, at),
            _ => tokens.after(at),
        };
    }
    tokens.len()
}

pub fn type_end(tokens: &[Token], mut at: usize) -> usize {
    let mut is_complete = false;
    while let Some(token) = tokens.get(at) {
        let is_operand = token.kind == Kind::Word || token.text == "[";
        is_complete = match token.text {
            "," | ";" | "=" | "=>" | "{" | ">" | "|" | ":" | ")" | "]" | "}" => return at,
            _ if is_complete && is_operand => return at,
            "dyn" | "impl" | "mut" | "const" | "unsafe" | "extern" => false,
            "<" => tokens.text(at.wrapping_sub(1)) != "for",
            _ => is_operand || token.text == "(",
        };
        at = if token.text == "<" {
            angle_end(tokens, at)
        } else {
            tokens.after(at)
        };
    }
    tokens.len()
}

/// The non-empty parts of a list of types, fields or parameters.
#[inline(always)]
pub fn split<'t, 'p>(
    tokens: &'t [Token<'p>],
    separator: &'static str,
) -> impl Iterator<Item = &'t [Token<'p>]> {
    parts(tokens, move |tokens, at| until(tokens, at, &[separator]))
}

/// The non-empty parts of a list of expressions, between `,`, `;`, `=>` and `:`.
pub fn split_expressions<'t, 'p>(tokens: &'t [Token<'p>]) -> impl Iterator<Item = &'t [Token<'p>]> {
    parts(tokens, expression_end)
}

fn parts<'t, 'p>(
    tokens: &'t [Token<'p>],
    end_of: impl Fn(&[Token], usize) -> usize,
) -> impl Iterator<Item = &'t [Token<'p>]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = Some(at).filter(|&at| at < tokens.len())?;
        let end = end_of(tokens, start);
        at = end + 1;
        Some(tokens.part(start, end))
    })
    .filter(|part| !part.is_empty())
}

/// Commas inside a closure's parameters and inside generic lists end nothing.
pub fn expression_end(tokens: &[Token], mut at: usize) -> usize {
    let (mut expects_operand, mut in_type) = (true, false);
    while let Some(token) = tokens.get(at) {
        let next = match token.text {
            "," | ";" | "=>" | ":" | ")" | "]" | "}" => return at,
            "<" if expects_operand || in_type => angle_end(tokens, at),
            "<" if tokens.text(at + 1) == "<" => at + 2,
            "|" if expects_operand => until(tokens, at + 1, &["|", ";"]) + 1,
            _ if token.kind == Kind::Lifetime && tokens.text(at + 1) == ":" => at + 2,
            _ => tokens.after(at),
        };
        in_type = matches!(token.text, "as" | "->")
            || in_type
                && (matches!(token.kind, Kind::Word | Kind::Lifetime)
                    || matches!(token.text, "::" | "&")
                    || token.text == "*" && matches!(tokens.text(at + 1), "const" | "mut"));
        expects_operand = match token.kind {
            Kind::Punct => token.text != "?",
            Kind::Word => matches!(
                token.text,
                "move" | "async" | "return" | "break" | "mut" | "if" | "match" | "in" | "while"
            ),
            _ => false,
        };
        at = next;
    }
    tokens.len()
}

/// The end of the statement, match arm or field that starts at `start`, with its `;` or `,`.
pub fn element_end(tokens: &[Token], start: usize) -> usize {
    if let Some(head) = item_head(tokens, start) {
        return item_end(tokens, head.keyword).end;
    }
    let is_let = tokens.text(start) == "let";
    let mut at = start;
    loop {
        let next = tokens.after(at);
        at = match (tokens.text(at), tokens.text(next)) {
            ("" | ")" | "]" | "}", _) => return at.min(tokens.len()),
            (";", _) => return next,
            _ if is_let => next,
            (",", _) => return next,
            ("::", "<") => angle_end(tokens, next),
            ("{", "else" | "." | "?" | "=" | "=>" | "|" | "," | ";") => next,
            ("{", _) => return next,
            _ => next,
        };
    }
}

/// Whether the token at `at` may begin a statement, judging by the one before it.
pub fn starts_statement(tokens: &[Token], at: usize) -> bool {
    at == 0 || matches!(tokens.text(at - 1), "{" | "}" | ";" | "]")
}

/// Whether the word at `at` is the name in a macro call.
pub fn is_macro_call(tokens: &[Token], at: usize) -> bool {
    tokens.text(at + 1) == "!" && tokens.is(at + 2, Kind::Open) && !is_keyword(tokens.text(at))
}

/// The keywords that may stand before an expression.
pub fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "if" | "else"
            | "match"
            | "while"
            | "for"
            | "in"
            | "return"
            | "break"
            | "let"
            | "mut"
            | "yield"
            | "as"
            | "move"
    )
}

/// Whether the macro call whose name is at `at` only logs or quotes code, so that nothing in it runs
/// to any effect.
pub fn is_inert(tokens: &[Token], at: usize) -> bool {
    let is_logger = matches!(
        tokens.text(at),
        "trace"
            | "debug"
            | "info"
            | "warn"
            | "error"
            | "log"
            | "event"
            | "span"
            | "trace_span"
            | "debug_span"
            | "info_span"
            | "warn_span"
            | "error_span"
            | "print"
            | "println"
            | "eprint"
            | "eprintln"
            | "dbg"
            | "debug_assert"
            | "debug_assert_eq"
            | "debug_assert_ne"
    );
    matches!(tokens.text(at), "quote" | "quote_spanned" | "parse_quote")
        || is_logger
            && !tokens
                .inside(at + 2)
                .iter()
                .any(|token| token.text == "await")
}

/// How deeply the groups nest.
pub fn nesting(tokens: &[Token]) -> usize {
    let depths = tokens.iter().scan(0_usize, |depth, token| {
        match token.kind {
            Kind::Open => *depth += 1,
            Kind::Close => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
