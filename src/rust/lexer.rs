//! Turns text into tokens with paired delimiters, whatever the text. Knows nothing of grammar.

use super::repair::repair;
use super::token::{Kind, Shape, Token, Tokens};
use crate::source::{FileId, Span};

const BYTES_PER_TOKEN: usize = 6;

pub struct Lexed<'p> {
    /// Always balanced: broken text is repaired.
    pub tokens: Vec<Token<'p>>,
    /// How deeply the groups nest.
    pub nesting: usize,
    /// The first thing that is wrong with the text.
    pub fault: Option<(Span, &'static str)>,
}

/// Reads `text`, which stands at `offset` in `file`. Comments are left out.
pub fn lex(text: &str, file: FileId, offset: u32) -> Lexed<'_> {
    // Few sizes, so that the allocator can hand the same room out again.
    let room = Vec::with_capacity((text.len() / BYTES_PER_TOKEN + 24).next_power_of_two());
    lex_with(text, file, offset, false, room)
}

/// Reads a whole file, but not what is inside its `#[cfg(test)]` modules, which is often half of it.
pub fn lex_without_tests<'p>(text: &'p str, file: FileId, mut room: Vec<Token<'p>>) -> Lexed<'p> {
    room.clear();
    room.reserve(text.len() / BYTES_PER_TOKEN);
    lex_with(text, file, 0, true, room)
}

fn lex_with<'p>(
    text: &'p str,
    file: FileId,
    offset: u32,
    skips_tests: bool,
    mut tokens: Vec<Token<'p>>,
) -> Lexed<'p> {
    let bytes = text.as_bytes();
    let (mut fault, mut pairing) = (None, Pairing::default());
    let mut at = shebang_length(text);
    while let Some(&byte) = bytes.get(at) {
        let mut shape = Shape::Plain;
        let (kind, end) = match CLASSES[usize::from(byte)] {
            Class::Space => {
                at = run_end(bytes, at + 1, spaces);
                continue;
            }
            Class::Letter
                if let end = run_end(bytes, at + 1, word_bytes)
                    && bytes
                        .get(end)
                        .is_some_and(|&next| CLASSES[usize::from(next)] != Class::Other) =>
            {
                (Kind::Word, end)
            }
            Class::Open => {
                pairing.open(tokens.len());
                (Kind::Open, at + 1)
            }
            Class::Close => {
                pairing.close(tokens.len(), byte, &mut tokens);
                (Kind::Close, at + 1)
            }
            Class::Operator => {
                let next = bytes.get(at + 1).copied().unwrap_or(0);
                if matches!(byte, b'<' | b'>') & ((next == byte) | (next == b'=')) {
                    shape = Shape::Joint;
                }
                (Kind::Punct, at + operator_length(&bytes[at..]))
            }
            Class::Single => (Kind::Punct, at + 1),
            Class::Letter | Class::Other => match piece(text, at, tokens.last()) {
                Piece::Token(kind, end) => (kind, end),
                Piece::Blank(end) => {
                    at = end;
                    continue;
                }
                Piece::Fault(reason, end) => {
                    let start = offset as usize + at;
                    fault.get_or_insert((Span::new(file, start, start), reason));
                    at = end;
                    continue;
                }
            },
        };
        tokens.push(Token {
            text: &text[at..end],
            file,
            start: offset + at as u32,
            width: 0,
            kind,
            shape,
            hygiene: 0,
        });
        // The usual single space is passed without a branch.
        at = end + usize::from(bytes.get(end) == Some(&b' '));
        if byte == b'{' && skips_tests && opens_test_module(&tokens) {
            at = module_end(text, end).unwrap_or(end);
        }
    }
    if !pairing.is_complete() {
        let (repaired, place) = repair(&tokens, text, offset);
        tokens = repaired;
        pair(&mut tokens);
        fault.get_or_insert((place, "unbalanced delimiters"));
    }
    Lexed {
        tokens,
        nesting: pairing.deepest,
        fault,
    }
}

/// What a byte starts. `Other` needs a closer look, and may also go on from a word, as in `r"`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Space,
    Letter,
    Open,
    Close,
    /// Punctuation that joins with nothing.
    Single,
    Operator,
    Other,
}

const CLASSES: [Class; 256] = {
    let mut all = [Class::Other; 256];
    let mut byte = 0;
    while byte < 128 {
        all[byte as usize] = match byte {
            b' ' | b'\t'..=b'\r' => Class::Space,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => Class::Letter,
            b'(' | b'[' | b'{' => Class::Open,
            b')' | b']' | b'}' => Class::Close,
            b',' | b';' | b'?' => Class::Single,
            b'0'..=b'9' | b'/' | b'"' | b'\'' | b'#' | b'\\' | b'`' => Class::Other,
            b'!'..=b'~' => Class::Operator,
            _ => Class::Other,
        };
        byte += 1;
    }
    all
};

/// Everything but the commonest tokens, kept out of the main loop to keep that small.
#[inline(never)]
fn piece(text: &str, at: usize, previous: Option<&Token>) -> Piece {
    let bytes = text.as_bytes();
    match bytes[at..] {
        [b'/', b'/', ..] => Piece::Blank(line_end(bytes, at)),
        [b'/', b'*', ..] => block_comment(bytes, at),
        [b'/' | b'#', ..] => Piece::Token(Kind::Punct, at + operator_length(&bytes[at..])),
        [b'"', ..] => string(bytes, at, Kind::Text),
        [b'\'', ..] => quote(text, at, Kind::Char),
        [b'0'..=b'9', ..] => Piece::Token(
            Kind::Number,
            number_end(text, at, previous.is_some_and(|token| token.text == ".")),
        ),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => word(text, at),
        _ => unusual(text, at),
    }
}

/// Sets the width of each group as it is closed.
#[derive(Default)]
struct Pairing {
    open: smallvec::SmallVec<u32, 32>,
    deepest: usize,
    has_failed: bool,
}

impl Pairing {
    fn open(&mut self, at: usize) {
        self.open.push(at as u32);
        self.deepest = self.deepest.max(self.open.len());
    }

    fn close(&mut self, at: usize, delimiter: u8, tokens: &mut [Token]) {
        match self.open.pop() {
            // In ASCII each closing delimiter is one or two after its partner.
            Some(start)
                if delimiter.wrapping_sub(tokens[start as usize].text.as_bytes()[0]) <= 2 =>
            {
                tokens[start as usize].width = at as u32 - start
            }
            _ => self.has_failed = true,
        }
    }

    fn is_complete(&self) -> bool {
        !self.has_failed && self.open.is_empty()
    }
}

const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);
const TOP_BITS: u64 = EACH_BYTE << 7;

/// The top bit of each of eight bytes that is in an ASCII range.
fn within(bytes: u64, first: u8, last: u8) -> u64 {
    let low = bytes & !TOP_BITS;
    (low + EACH_BYTE * u64::from(0x80 - first))
        & !(low + EACH_BYTE * u64::from(0x7f - last))
        & !bytes
        & TOP_BITS
}

fn spaces(bytes: u64) -> u64 {
    within(bytes, b' ', b' ')
}

fn word_bytes(bytes: u64) -> u64 {
    within(bytes | (EACH_BYTE * 0x20), b'a', b'z')
        | within(bytes, b'0', b'9')
        | within(bytes, b'_', b'_')
}

/// The end of the bytes that `belong`. They are tested eight at a time, since a branch on each would be mispredicted once in every word.
#[inline(always)]
fn run_end(bytes: &[u8], mut at: usize, belong: impl Fn(u64) -> u64) -> usize {
    loop {
        let eight = match bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
            Some(eight) => *eight,
            None => padded(bytes, at),
        };
        let others = !belong(u64::from_le_bytes(eight)) & TOP_BITS;
        if others != 0 {
            return at + others.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
}

#[cold]
fn padded(bytes: &[u8], at: usize) -> [u8; 8] {
    std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0))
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
#[inline(never)]
fn module_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (start, 1);
    loop {
        at = run_end(bytes, at, |eight| !structure(eight));
        let piece = match (*bytes.get(at)?, bytes.get(at + 1)) {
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

/// Braces, what may start a literal or a comment, and the zeros that stand for the end of the text.
fn structure(bytes: u64) -> u64 {
    b"{}/\"'"
        .iter()
        .fold(0, |all, &byte| all | within(bytes, byte, byte))
        | within(bytes, 0, 0)
}

/// Sets the width of every group. Returns whether all delimiters have their partner.
pub fn pair(tokens: &mut [Token]) -> bool {
    let mut pairing = Pairing::default();
    for at in 0..tokens.len() {
        match tokens[at].kind {
            Kind::Open => pairing.open(at),
            Kind::Close => pairing.close(at, tokens[at].text.as_bytes()[0], tokens),
            _ => {}
        }
    }
    pairing.is_complete()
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

#[inline]
fn word_end(text: &str, mut at: usize) -> usize {
    loop {
        at = run_end(text.as_bytes(), at, word_bytes);
        if text.as_bytes().get(at).is_none_or(u8::is_ascii) {
            return at;
        }
        match text[at..].chars().next() {
            Some(character) if !is_blank(character) => at += character.len_utf8(),
            _ => return at,
        }
    }
}

/// An identifier, or a literal with a prefix.
fn word(text: &str, start: usize) -> Piece {
    let end = word_end(text, start);
    let bytes = text.as_bytes();
    if !matches!(bytes.get(end), Some(b'"' | b'#' | b'\'')) {
        return Piece::Token(Kind::Word, end);
    }
    match (&bytes[start..end], bytes.get(end)) {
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

#[inline(always)]
fn operator_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'.', b'.', b'.' | b'=', ..] => 3,
        [b':', b':', ..] | [b'.', b'.', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => 2,
        [b'=' | b'-', b'>', ..] => 2,
        [
            b'=' | b'!' | b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'&' | b'|',
            b'=',
            ..,
        ] => 2,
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
