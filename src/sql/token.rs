//! Tokens, and the words that SQL reserves. Knows nothing of statements.

use std::borrow::Cow;

use super::Placeholder;
use crate::source::Name;

/// The prefix of the word that stands for text which the caller could not know.
pub const HOLE: &str = "__hole";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// A word of [`is_keyword`], not next to a dot.
    Keyword,
    /// An identifier in double quotes, backticks or brackets.
    Quoted,
    /// A string in single quotes, perhaps with a prefix such as `E`.
    Text,
    DollarText,
    Number,
    /// `$1`, `?1` or `?`, with its position from 0.
    Positional(u32),
    /// `:name`, `@name` or `$name`.
    Named,
    Hole(u32),
    Symbol,
    /// What ends a statement: `;`, a custom delimiter, or psql's `\g`.
    Delimiter,
    /// All the rows of a `VALUES` after the first.
    MoreRows,
    /// A string, identifier or comment that runs to the end of the text.
    Unterminated,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is this unquoted word, in any case, or this symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_word(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Keyword)
    }

    pub fn is_hole(&self) -> bool {
        matches!(self.kind, Kind::Hole(_))
    }

    pub fn is_placeholder(&self) -> bool {
        matches!(self.kind, Kind::Positional(_) | Kind::Named)
    }

    /// Whether an operator could follow it.
    pub fn ends_operand(&self) -> bool {
        match self.kind {
            Kind::Keyword => self.is_any(&["null", "true", "false", "end", "asc", "desc"]),
            Kind::Symbol => self.is(")") || self.is("]"),
            Kind::Delimiter => false,
            _ => true,
        }
    }

    /// Its text without quotes.
    pub fn content(&self) -> Cow<'a, str> {
        let text = self.text;
        match self.kind {
            Kind::Quoted | Kind::Text => {
                let quoted = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
                let (inner, quote) = quoted[1..].split_at(quoted.len() - 2);
                if inner.contains(quote) {
                    inner.replace(&quote.repeat(2), quote).into()
                } else {
                    inner.into()
                }
            }
            Kind::DollarText => text[self.quote_length()..text.len() - self.quote_length()].into(),
            _ => text.into(),
        }
    }

    /// The length of a string's opening quote, with its prefix or tag.
    pub fn quote_length(&self) -> usize {
        match self.kind {
            Kind::DollarText => self.text[1..].find('$').map_or(0, |at| at + 2),
            _ => self.text.find('\'').map_or(0, |at| at + 1),
        }
    }

    /// Lowercase and unquoted.
    pub fn name(&self) -> Name {
        lowercase(&self.content())
    }

    pub fn placeholder(&self) -> Option<Placeholder> {
        match self.kind {
            Kind::Positional(position) => Some(Placeholder::Position(position)),
            Kind::Hole(number) => Some(Placeholder::Hole(number)),
            Kind::Named => {
                let name = self.text[1..].trim_matches(['\'', '"']);
                Some(Placeholder::Named(name.into()))
            }
            _ => None,
        }
    }
}

pub fn lowercase(text: &str) -> Name {
    if text.bytes().any(|b| b.is_ascii_uppercase() || b >= 0x80) {
        text.to_lowercase().into()
    } else {
        text.into()
    }
}

/// The numbers of the holes inside a name or a string.
pub fn holes_in(text: &str) -> impl Iterator<Item = u32> {
    text.split(HOLE).skip(1).filter_map(|rest| {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        rest[..digits].parse().ok()
    })
}

/// Calls `read` with a short word in lowercase, without allocating. A long word is no keyword,
/// and is passed as empty.
pub fn with_lowercase<T>(word: &str, read: impl FnOnce(&str) -> T) -> T {
    let mut lower = arrayvec::ArrayString::<24>::from(word).unwrap_or_default();
    lower.make_ascii_lowercase();
    read(&lower)
}

/// The words that give a query its structure. Any other word can be a name.
#[rustfmt::skip]
pub fn is_keyword(word: &str) -> bool {
    word.len() <= "returning".len() && with_lowercase(word, |word| matches!(word.as_bytes(),
        b"all" | b"and" | b"array" | b"as" | b"asc" | b"between" | b"by" | b"case" | b"collate"
        | b"cross" | b"default" | b"delete" | b"desc" | b"distinct" | b"do" | b"else" | b"end"
        | b"escape" | b"except" | b"exists" | b"false" | b"fetch" | b"for" | b"from" | b"full"
        | b"glob" | b"group" | b"having" | b"ilike" | b"in" | b"inner" | b"insert" | b"intersect"
        | b"interval" | b"into" | b"is" | b"join" | b"lateral" | b"left" | b"like" | b"limit"
        | b"natural" | b"not" | b"null" | b"offset" | b"on" | b"or" | b"order" | b"outer"
        | b"regexp" | b"returning" | b"right" | b"rlike" | b"select" | b"set" | b"then" | b"true"
        | b"union" | b"update" | b"using" | b"values" | b"when" | b"where" | b"with"
    ))
}
