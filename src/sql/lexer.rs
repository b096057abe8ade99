//! Text to tokens, for every dialect at once. Never recurses, and knows nothing of grammar.

use memchr::{memchr, memchr2, memmem};

use super::token::{HOLE, Kind, Token, is_keyword};
use crate::engine::Engine;

/// Longest first.
const OPERATORS: &[&str] = &[
    "!~~*", "->>", "#>>", "<=>", "<->", "<#>", "<+>", "!~*", "!~~", "~~*", "-|-", "<<=", ">>=",
    "::", ":=", "=>", "<=", ">=", "<>", "!=", "==", "||", "&&", "->", "#>", "#-", "@>", "<@", "@@",
    "@?", "<<", ">>", "~*", "!~", "~~", "^@", "&<", "&>", "<%", "%>", "..",
];

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    engine: Option<Engine>,
    nests_comments: bool,
    /// Inside MySQL's `/*! … */`, whose content is code.
    in_versioned_comment: bool,
    /// Set by MySQL's `DELIMITER`.
    custom_delimiter: Option<&'a str>,
    previous: Option<Token<'a>>,
    next_position: u32,
    has_bare_placeholder: bool,
}

fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn leading_word(text: &str) -> &str {
    &text[..text.bytes().take_while(|&b| is_word_byte(b)).count()]
}

/// The number and length of the hole with which a text starts.
fn leading_hole(text: &str) -> Option<(u32, usize)> {
    let rest = text.strip_prefix(HOLE)?;
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    Some((rest[..digits].parse().ok()?, HOLE.len() + digits))
}

impl<'a> Lexer<'a> {
    /// Reads `text` from the offset `start`.
    pub fn new(text: &'a str, start: usize, engine: Option<Engine>) -> Self {
        Self {
            text,
            at: start,
            engine,
            nests_comments: matches!(engine, None | Some(Engine::Postgres)),
            in_versioned_comment: false,
            custom_delimiter: None,
            previous: None,
            next_position: 0,
            has_bare_placeholder: false,
        }
    }

    pub fn has_custom_delimiter(&self) -> bool {
        self.custom_delimiter.is_some()
    }

    /// Takes the rest of the line as the argument of `DELIMITER`.
    pub fn read_delimiter(&mut self) {
        let line = self.skip_line();
        self.custom_delimiter = line.split_whitespace().next().filter(|word| *word != ";");
    }

    /// Passes over the rows that follow `COPY … FROM stdin`. False if nothing ends them.
    pub fn skip_copy_data(&mut self) -> bool {
        let end = memmem::find(self.rest().as_bytes(), b"\n\\.");
        self.at += end.map_or(0, |end| end + 3);
        end.is_some()
    }

    pub fn skip_line(&mut self) -> &'a str {
        let rest = self.rest();
        let line = &rest[..memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())];
        self.at += line.len();
        line
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn byte(&self, ahead: usize) -> u8 {
        let byte = self.text.as_bytes().get(self.at + ahead);
        byte.copied().unwrap_or(0)
    }

    fn is_mysql(&self) -> bool {
        self.engine.is_some_and(Engine::is_innodb)
    }

    fn follows(&self, word: &str) -> bool {
        self.previous.is_some_and(|token| token.is(word))
    }

    fn touches_operand(&self) -> bool {
        self.previous
            .is_some_and(|token| token.end() == self.at && token.ends_operand())
    }

    fn is_hash_comment(&self) -> bool {
        let could_be_operator = self.previous.is_some_and(|token| {
            token.ends_operand() && !self.text[token.end()..self.at].contains('\n')
        });
        self.byte(1) != b'>'
            && (self.is_mysql()
                || !could_be_operator
                || (self.engine != Some(Engine::Postgres) && self.byte(1) != b'-'))
    }

    /// False at a comment that never ends.
    fn skip_space(&mut self) -> bool {
        loop {
            match (self.byte(0), self.byte(1)) {
                (b' ' | b'\t'..=b'\r', _) => {
                    self.at += self.text.as_bytes()[self.at + 1..]
                        .iter()
                        .take_while(|byte| **byte == b' ')
                        .count()
                        + 1
                }
                (b'-', b'-') => _ = self.skip_line(),
                (b'#', _) if self.is_hash_comment() => _ = self.skip_line(),
                (b'/', b'*') if self.byte(2) == b'!' && self.byte(3).is_ascii_digit() => {
                    let version = self.rest()[3..].bytes().take_while(u8::is_ascii_digit);
                    self.at += 3 + version.count();
                    self.in_versioned_comment = true;
                }
                (b'*', b'/') if self.in_versioned_comment => {
                    self.at += 2;
                    self.in_versioned_comment = false;
                }
                (b'/', b'*') => match self.comment_length() {
                    Some(length) => self.at += length,
                    None => return false,
                },
                (0xEF, _) if self.rest().starts_with('\u{feff}') => self.at += 3,
                (0xC2, 0xA0) => self.at += 2,
                _ => return true,
            }
        }
    }

    fn comment_length(&mut self) -> Option<usize> {
        let bytes = self.rest().as_bytes();
        let (mut depth, mut at) = (1, 2);
        while self.nests_comments {
            let Some(found) = memchr2(b'*', b'/', &bytes[at..]) else {
                self.nests_comments = false;
                break;
            };
            at += found;
            match bytes.get(at..at + 2) {
                Some(b"/*") => (depth, at) = (depth + 1, at + 2),
                Some(b"*/") if depth == 1 => return Some(at + 2),
                Some(b"*/") => (depth, at) = (depth - 1, at + 2),
                _ => at += 1,
            }
        }
        memmem::find(&bytes[2..], b"*/").map(|end| end + 4)
    }

    /// A token that runs from the quote at `opening` to its partner.
    fn quoted(&self, kind: Kind, opening: usize, has_escapes: bool) -> (Kind, usize) {
        let bytes = self.rest().as_bytes();
        let quote = bytes[opening];
        let mut at = opening + 1;
        while let Some(found) = memchr2(quote, b'\\', bytes.get(at..).unwrap_or_default()) {
            at += found + 1;
            let next = bytes.get(at).copied();
            if bytes[at - 1] == b'\\' {
                // No dialect lets a letter follow a closing quote, so `\'s` is an escape anywhere.
                let before_letter = bytes.get(at + 1).is_some_and(u8::is_ascii_alphabetic);
                let is_escape =
                    has_escapes || next == Some(b'\\') || (next == Some(quote) && before_letter);
                at += usize::from(is_escape);
            } else if next == Some(quote) {
                at += 1;
            } else {
                return (kind, at);
            }
        }
        (Kind::Unterminated, bytes.len())
    }

    fn word(&self) -> (Kind, usize) {
        let rest = self.rest();
        if let Some((number, length)) = leading_hole(rest) {
            let after = &rest[length..];
            if after.starts_with(HOLE)
                || !is_word_byte(self.byte(length))
                || is_keyword(leading_word(after))
            {
                return (Kind::Hole(number), length);
            }
        }
        let mut word = leading_word(rest);
        if word.len() == 1 && self.byte(1) == b'\'' && "eEnNxXbB".contains(word) {
            return self.quoted(Kind::Text, 1, self.is_mysql() || "eE".contains(word));
        }
        if word.len() > HOLE.len()
            && word.ends_with(|c: char| c.is_ascii_digit())
            && let Some(at @ 1..) = word.find(HOLE)
            && is_glued_to_clause(&word[..at], &rest[word.len()..])
        {
            word = &word[..at];
        }
        let is_qualified = self.follows(".") || self.byte(word.len()) == b'.';
        if !is_qualified && is_keyword(word) {
            (Kind::Keyword, word.len())
        } else {
            (Kind::Word, word.len())
        }
    }

    fn number(&self) -> (Kind, usize) {
        let mut length = 1;
        loop {
            let (byte, next) = (self.byte(length), self.byte(length + 1));
            let is_exponent_sign =
                matches!(byte, b'+' | b'-') && matches!(self.byte(length - 1), b'e' | b'E');
            let continues = byte.is_ascii_alphanumeric()
                || (byte == b'.' && next != b'.')
                || ((byte == b'_' || is_exponent_sign) && next.is_ascii_digit());
            if !continues {
                return (Kind::Number, length);
            }
            length += 1;
        }
    }

    /// `$1`, `?1`, or either with a hole for its number.
    fn numbered(&mut self) -> Option<(Kind, usize)> {
        let rest = &self.rest()[1..];
        if let Some((number, length)) = leading_hole(rest) {
            let is_number = self.byte(0) == b'$' || !self.has_bare_placeholder;
            return is_number.then_some((Kind::Hole(number), length + 1));
        }
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let number: u32 = rest[..digits].parse().ok()?;
        self.next_position = self.next_position.max(number);
        Some((Kind::Positional(number.saturating_sub(1)), digits + 1))
    }

    fn named(&self) -> (Kind, usize) {
        let word = leading_word(&self.rest()[1..]);
        match word.find(HOLE).filter(|&at| at > 0).unwrap_or(word.len()) {
            0 => self.symbol(),
            length => (Kind::Named, length + 1),
        }
    }

    fn dollar(&mut self) -> (Kind, usize) {
        if let Some(numbered) = self.numbered() {
            return numbered;
        }
        let rest = self.rest().as_bytes();
        let tag_length = leading_word(&self.rest()[1..]).len() + 2;
        if self.byte(tag_length - 1) != b'$' {
            return self.named();
        }
        match memmem::find(&rest[tag_length..], &rest[..tag_length]) {
            Some(length) => (Kind::DollarText, length + 2 * tag_length),
            None => (Kind::Unterminated, rest.len()),
        }
    }

    /// PostgreSQL's `?`, `?|` and `?&` stand between two operands, where no placeholder can.
    fn question_mark(&mut self) -> (Kind, usize) {
        if let Some(numbered) = self.numbered() {
            return numbered;
        }
        if self
            .previous
            .is_some_and(|token| token.ends_operand() && token.text != "?")
        {
            if matches!(self.byte(1), b'|' | b'&') && self.byte(2) != self.byte(1) {
                return (Kind::Symbol, 2);
            }
            let after = self.rest()[1..].trim_ascii_start();
            let word = leading_word(after);
            let is_name = !word.is_empty() && !is_keyword(word) && !word.starts_with(HOLE);
            if after.starts_with(['\'', '$', '"', ':', '(']) || (is_name && !self.is_mysql()) {
                return (Kind::Symbol, 1);
            }
        }
        self.has_bare_placeholder = true;
        let position = self.next_position;
        self.next_position = position.saturating_add(1);
        (Kind::Positional(position), 1)
    }

    fn colon(&self) -> (Kind, usize) {
        // A slice `[a:b]` or a label `name:BEGIN`.
        let hole = leading_hole(&self.rest()[1..]);
        if self.touches_operand() && (self.byte(1) != b'_' || hole.is_some()) {
            return self.symbol();
        }
        if let Some((number, length)) = hole {
            return (Kind::Hole(number), length + 1);
        }
        match self.byte(1) {
            b'\'' | b'"' => self.quoted(Kind::Named, 1, false),
            _ => self.named(),
        }
    }

    fn bracket(&self) -> (Kind, usize) {
        let bytes = self.rest().as_bytes();
        let starts_like_name = is_word_byte(self.byte(1)) && !self.byte(1).is_ascii_digit();
        if starts_like_name
            && !self.touches_operand()
            && !self.follows("array")
            && let Some(end) = memchr(b']', &bytes[..bytes.len().min(128)])
            && bytes[1..end]
                .iter()
                .all(|&b| is_word_byte(b) || b" -".contains(&b))
        {
            return (Kind::Quoted, end + 1);
        }
        (Kind::Symbol, 1)
    }

    fn symbol(&self) -> (Kind, usize) {
        let rest = self.rest();
        if !self.byte(1).is_ascii_punctuation() {
            return (Kind::Symbol, 1);
        }
        let operator = OPERATORS.iter().find(|text| {
            text.as_bytes()[..2] == [self.byte(0), self.byte(1)] && rest.starts_with(*text)
        });
        (Kind::Symbol, operator.map_or(1, |text| text.len()))
    }

    fn scan(&mut self) -> (Kind, usize) {
        if let Some(delimiter) = self.custom_delimiter
            && self.rest().starts_with(delimiter)
        {
            return (Kind::Delimiter, delimiter.len());
        }
        match self.byte(0) {
            b';' if self.custom_delimiter.is_none() => (Kind::Delimiter, 1),
            b'(' | b')' | b',' => (Kind::Symbol, 1),
            b'\'' => {
                let is_lone_backslash = self.follows("escape") && self.rest().starts_with("'\\'");
                self.quoted(Kind::Text, 0, self.is_mysql() && !is_lone_backslash)
            }
            b'"' => self.quoted(Kind::Quoted, 0, self.is_mysql()),
            b'`' => self.quoted(Kind::Quoted, 0, false),
            b'[' => self.bracket(),
            b'$' => self.dollar(),
            b'?' => self.question_mark(),
            b':' => self.colon(),
            b'@' => self.named(),
            // A psql command takes the rest of its line, and ends any statement before it.
            b'\\' if self.byte(1).is_ascii_alphabetic() || self.byte(1) == b'.' => {
                let rest = self.rest().as_bytes();
                (Kind::Delimiter, memchr(b'\n', rest).unwrap_or(rest.len()))
            }
            b'0'..=b'9' => self.number(),
            b'.' if self.byte(1).is_ascii_digit() && !self.touches_operand() => self.number(),
            byte if is_word_byte(byte) => self.word(),
            _ => self.symbol(),
        }
    }
}

/// Whether the hole that follows `word` with no space is a clause, as in `FROM t{filter}`, and
/// not the rest of a name, as in `t_{shard}`.
fn is_glued_to_clause(word: &str, after: &str) -> bool {
    let after = after.trim_ascii_start();
    let next = leading_word(after);
    let ends_clause = after.is_empty()
        || after.starts_with(';')
        || ["order", "group", "limit", "for", "and"]
            .iter()
            .any(|keyword| next.eq_ignore_ascii_case(keyword));
    is_keyword(word) || (ends_clause && !word.ends_with('_'))
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (kind, length) = match self.skip_space() {
            false => (Kind::Unterminated, self.rest().len()),
            true if self.at == self.text.len() => return None,
            true => self.scan(),
        };
        let token = Token {
            kind,
            text: &self.rest()[..length],
            start: self.at,
        };
        if kind == Kind::Delimiter {
            (self.next_position, self.has_bare_placeholder) = (0, false);
        }
        self.at += length;
        self.previous = Some(token);
        Some(token)
    }
}
