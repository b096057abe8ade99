//! Turns text into tokens with paired delimiters, whatever the text. Knows nothing of grammar.

use super::repair::repair;
use super::token::{Kind, Shape, Token, Tokens};
use crate::source::{FileId, Span};

pub struct Lexed<'p> {
    /// Always balanced: broken text is repaired.
    pub tokens: Vec<Token<'p>>,
    /// The first thing that is wrong with the text.
    pub fault: Option<(Span, &'static str)>,
}

/// Reads `text`, which stands at `offset` in `file`. Comments are left out.
pub fn lex(text: &str, file: FileId, offset: u32) -> Lexed<'_> {
    lex_with(text, file, offset, false)
}

/// Reads a whole file, but not what is inside its `#[cfg(test)]` modules, which is often half of it.
pub fn lex_without_tests(text: &str, file: FileId) -> Lexed<'_> {
    lex_with(text, file, 0, true)
}

fn lex_with(text: &str, file: FileId, offset: u32, skips_tests: bool) -> Lexed<'_> {
    let bytes = text.as_bytes();
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 5 + 16);
    let mut fault = None;
    let mut at = shebang_length(text);
    while let Some(&byte) = bytes.get(at) {
        if matches!(byte, b' ' | b'\t'..=b'\r') {
            at += 1;
            while bytes.get(at..at + 4) == Some(b"    ") {
                at += 4;
            }
            continue;
        }
        let follows_dot = || tokens.last().is_some_and(|token| token.text == ".");
        let piece = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => word(text, at),
            b'(' | b'[' | b'{' => Piece::Token(Kind::Open, at + 1),
            b')' | b']' | b'}' => Piece::Token(Kind::Close, at + 1),
            b'/' if bytes.get(at + 1) == Some(&b'/') => Piece::Blank(line_end(bytes, at)),
            b'/' if bytes.get(at + 1) == Some(&b'*') => block_comment(bytes, at),
            b'"' => string(bytes, at, Kind::Text),
            b'\'' => quote(text, at, Kind::Char),
            b'0'..=b'9' => Piece::Token(Kind::Number, number_end(text, at, follows_dot())),
            b'!'..=b'~' if byte != b'\\' && byte != b'`' => {
                Piece::Token(Kind::Punct, at + operator_length(&bytes[at..]))
            }
            _ => unusual(text, at),
        };
        at = match piece {
            Piece::Token(kind, end) => {
                let is_joint = matches!(byte, b'<' | b'>')
                    && bytes.get(end).is_some_and(|&b| b == byte || b == b'=');
                tokens.push(Token {
                    text: &text[at..end],
                    file,
                    start: offset + at as u32,
                    width: 0,
                    kind,
                    shape: if is_joint { Shape::Joint } else { Shape::Plain },
                    hygiene: 0,
                });
                let is_test = skips_tests && byte == b'{' && opens_test_module(&tokens);
                is_test
                    .then(|| module_end(text, end))
                    .flatten()
                    .unwrap_or(end)
            }
            Piece::Blank(end) => end,
            Piece::Fault(reason, end) => {
                let start = offset as usize + at;
                fault.get_or_insert((Span::new(file, start, start), reason));
                end
            }
        };
    }
    if !pair(&mut tokens) {
        let (repaired, place) = repair(&tokens, text, offset);
        tokens = repaired;
        pair(&mut tokens);
        fault.get_or_insert((place, "unbalanced delimiters"));
    }
    Lexed { tokens, fault }
}

fn opens_test_module(tokens: &[Token]) -> bool {
    let head = tokens
        .rest(tokens.len().saturating_sub(10))
        .iter()
        .map(|token| token.text);
    tokens.text(tokens.len().wrapping_sub(3)) == "mod"
        && head
            .take(8)
            .eq(["#", "[", "cfg", "(", "test", ")", "]", "mod"])
}

/// The position of the `}` that ends a module. `None` if it has to be read after all: it is broken,
/// or it declares a file.
fn module_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (start, 1);
    loop {
        at += bytes
            .get(at..)?
            .iter()
            .position(|&byte| CLASSES[usize::from(byte)] == Class::Structure)?;
        let piece = match (bytes[at], bytes.get(at + 1)) {
            (b'}', _) if depth == 1 => break,
            (b'{' | b'}', _) => {
                depth += if bytes[at] == b'{' { 1 } else { -1 };
                Piece::Blank(at + 1)
            }
            (b'/', Some(b'/')) => Piece::Blank(line_end(bytes, at)),
            (b'/', Some(b'*')) => block_comment(bytes, at),
            (b'\'', _) => quote(text, at, Kind::Char),
            (b'"', _) => match text[..at].trim_end_matches('#') {
                before if before.ends_with('r') => raw(text, before.len(), Kind::Text),
                _ => string(bytes, at, Kind::Text),
            },
            _ => Piece::Blank(at + 1),
        };
        let (Piece::Token(_, end) | Piece::Blank(end)) = piece else {
            return None;
        };
        at = end;
    }
    let declares_file = |found: usize| {
        text[start + found..]
            .split(['{', '\n'])
            .next()
            .is_some_and(|line| line.contains(';'))
    };
    (!memchr::memmem::find_iter(&bytes[start..at], b"mod ").any(declares_file)).then_some(at)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// An ASCII letter, a digit or `_`.
    Word,
    /// A brace, or what may start a literal or a comment.
    Structure,
    Other,
}

static CLASSES: [Class; 256] = {
    let (mut classes, mut byte) = ([Class::Other; 256], 0);
    while byte < 0x80_u8 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => Class::Word,
            b'{' | b'}' | b'/' | b'"' | b'\'' => Class::Structure,
            _ => Class::Other,
        };
        byte += 1;
    }
    classes
};

/// Sets the width of every group. Returns whether all delimiters have their partner.
pub fn pair(tokens: &mut [Token]) -> bool {
    let mut open = smallvec::SmallVec::<[usize; 32]>::new();
    for at in 0..tokens.len() {
        match tokens[at].kind {
            Kind::Open => open.push(at),
            Kind::Close => match open.pop() {
                Some(start)
                    if closer(tokens[start].text).as_bytes()[0]
                        == tokens[at].text.as_bytes()[0] =>
                {
                    tokens[start].width = (at - start) as u32;
                }
                _ => return false,
            },
            _ => {}
        }
    }
    open.is_empty()
}

pub fn closer(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

/// What starts at some position, and where it ends.
enum Piece {
    Token(Kind, usize),
    Blank(usize),
    Fault(&'static str, usize),
}

fn shebang_length(text: &str) -> usize {
    match text.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => line_end(text.as_bytes(), 0),
        _ => 0,
    }
}

fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length)
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200e}' | '\u{200f}')
}

fn word_end(text: &str, mut at: usize) -> usize {
    let bytes = text.as_bytes();
    loop {
        match bytes.get(at) {
            Some(&byte) if CLASSES[usize::from(byte)] == Class::Word => at += 1,
            Some(0x80..) => match text[at..].chars().next() {
                Some(character) if !is_blank(character) => at += character.len_utf8(),
                _ => return at,
            },
            _ => return at,
        }
    }
}

/// An identifier, or a literal with a prefix.
fn word(text: &str, start: usize) -> Piece {
    let end = word_end(text, start);
    let bytes = text.as_bytes();
    match (&bytes[start..end], bytes.get(end)) {
        ([_, _, _, ..], _) => Piece::Token(Kind::Word, end),
        (b"r", Some(b'"' | b'#')) => raw(text, end, Kind::Text),
        (b"br" | b"cr", Some(b'"' | b'#')) => raw(text, end, Kind::Bytes),
        (b"b" | b"c", Some(b'"')) => string(bytes, end, Kind::Bytes),
        (b"b", Some(b'\'')) => quote(text, end, Kind::Bytes),
        _ => Piece::Token(Kind::Word, end),
    }
}

/// A raw string or a raw identifier, from after its `r`.
fn raw(text: &str, at: usize, kind: Kind) -> Piece {
    let bytes = text.as_bytes();
    let hashes = bytes[at..].iter().take_while(|&&byte| byte == b'#').count();
    let quote = at + hashes;
    if bytes.get(quote) != Some(&b'"') {
        return Piece::Token(Kind::Word, word_end(text, at + 1));
    }
    memchr::memchr_iter(b'"', &bytes[quote + 1..])
        .map(|length| quote + length + 2)
        .find(|&end| bytes[end..].starts_with(&bytes[at..quote]))
        .map_or(Piece::Fault("an unterminated string", bytes.len()), |end| {
            Piece::Token(kind, end + hashes)
        })
}

fn string(bytes: &[u8], quote: usize, kind: Kind) -> Piece {
    let mut at = quote + 1;
    while let Some(length) = memchr::memchr2(b'"', b'\\', bytes.get(at..).unwrap_or_default()) {
        at += length;
        if bytes[at] == b'"' {
            return Piece::Token(kind, at + 1);
        }
        at += 2;
    }
    Piece::Fault("an unterminated string", line_end(bytes, quote))
}

/// A character or a lifetime.
fn quote(text: &str, at: usize, kind: Kind) -> Piece {
    const LONGEST_ESCAPE: usize = 16;
    let bytes = text.as_bytes();
    let end = match text[at + 1..].chars().next() {
        Some('\\') => (at + 3..at + LONGEST_ESCAPE).find(|&end| bytes.get(end) == Some(&b'\'')),
        Some(first) => {
            Some(at + 1 + first.len_utf8()).filter(|&end| bytes.get(end) == Some(&b'\''))
        }
        None => None,
    };
    if let Some(end) = end {
        return Piece::Token(kind, end + 1);
    }
    let name = at + if text[at..].starts_with("'r#") { 3 } else { 1 };
    match word_end(text, name) {
        end if end > name => Piece::Token(Kind::Lifetime, end),
        _ => Piece::Fault("an unterminated character", at + 1),
    }
}

fn block_comment(bytes: &[u8], start: usize) -> Piece {
    let (mut at, mut depth) = (start + 2, 1);
    while depth > 0 {
        match bytes.get(at..at + 2) {
            Some(b"/*") => (at, depth) = (at + 2, depth + 1),
            Some(b"*/") => (at, depth) = (at + 2, depth - 1),
            Some(_) => at += 1,
            None => return Piece::Fault("an unterminated comment", bytes.len()),
        }
    }
    Piece::Blank(at)
}

/// After a dot a number is a field, so that `pair.0.1` holds no float.
fn number_end(text: &str, start: usize, is_field: bool) -> usize {
    let bytes = text.as_bytes();
    let mut end = word_end(text, start);
    if is_field || text[start..].starts_with("0x") {
        return end;
    }
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    if bytes.get(end) == Some(&b'.')
        && bytes.get(end + 1) != Some(&b'.')
        && (is_digit(end + 1) || word_end(text, end + 1) == end + 1)
    {
        end = word_end(text, end + 1);
    }
    if matches!(bytes.get(end - 1..=end), Some([b'e' | b'E', b'+' | b'-']))
        && !text[start..end].ends_with("size")
        && is_digit(end + 1)
    {
        end = word_end(text, end + 1);
    }
    end
}

fn operator_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'.', b'.', b'.' | b'=', ..] => 3,
        [b':', b':', ..] | [b'.', b'.', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => 2,
        [b'=' | b'-', b'>', ..] => 2,
        [first, b'=', ..] if b"=!+-*/%^&|".contains(first) => 2,
        _ => 1,
    }
}

fn unusual(text: &str, at: usize) -> Piece {
    let character = text[at..].chars().next().unwrap_or_default();
    let end = at + character.len_utf8();
    if is_blank(character) {
        Piece::Blank(end)
    } else if character.is_alphabetic() {
        Piece::Token(Kind::Word, word_end(text, end))
    } else {
        Piece::Fault("a character that is not Rust", end)
    }
}
