//! Tokens, and ways to move over a run of them. Knows nothing of items or expressions.

use crate::source::{FileId, Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Lifetime,
    /// A string, raw or not.
    Text,
    Char,
    /// A byte, a byte string or a C string.
    Bytes,
    Number,
    Punct,
    Open,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// A `<` or `>` that may form one operator with the next token. They are never merged, since
    /// `>>` also closes two generic lists.
    Joint,
    /// Not in the source: it takes up no room at its position.
    Inserted,
    /// The `crate` of `$crate`, which means the crate of the token's own file.
    DefiningCrate,
}

/// Each token knows its file, since an expansion mixes a macro's text with its caller's.
#[derive(Clone, Copy, Debug)]
pub struct Token<'p> {
    pub text: &'p str,
    pub file: FileId,
    pub start: u32,
    /// For an opening delimiter, the distance to its partner; otherwise 0.
    pub width: u32,
    pub kind: Kind,
    pub shape: Shape,
    /// Which expansion took it from a macro's definition; 0 for code as it is written.
    pub hygiene: u16,
}

impl<'p> Token<'p> {
    pub fn span(&self) -> Span {
        let start = self.start as usize;
        match self.shape {
            Shape::Inserted => Span::new(self.file, start, start),
            _ => Span::new(self.file, start, start + self.text.len()),
        }
    }

    /// An identifier without its `r#`.
    pub fn word(&self) -> &'p str {
        match self.text.as_bytes() {
            [b'r', b'#', ..] => &self.text[2..],
            _ => self.text,
        }
    }

    pub fn name(&self) -> Name {
        Name::from(self.word())
    }

    /// A string's source text between its quotes.
    pub fn quoted(&self) -> &'p str {
        let inner = self.text.trim_start_matches('r').trim_matches('#');
        inner.get(1..inner.len().saturating_sub(1)).unwrap_or("")
    }

    /// A delimiter that stands at `position` without being written there.
    pub fn inserted(text: &'static str, kind: Kind, position: u32, beside: &Token) -> Self {
        Token {
            text,
            file: beside.file,
            start: position,
            width: 0,
            kind,
            shape: Shape::Inserted,
            hygiene: beside.hygiene,
        }
    }
}

pub fn is_capitalised(word: &str) -> bool {
    word.starts_with(|first: char| first.is_uppercase())
}

/// Reads past the end give nothing, so that broken code needs no checks of its own.
pub trait Tokens<'p> {
    fn text(&self, at: usize) -> &'p str;
    fn is(&self, at: usize, kind: Kind) -> bool;
    fn part(&self, start: usize, end: usize) -> &[Token<'p>];
    fn rest(&self, start: usize) -> &[Token<'p>];
    /// The position after the token or whole group at `at`.
    fn after(&self, at: usize) -> usize;
    /// The tokens between the delimiters of the group at `at`.
    fn inside(&self, at: usize) -> &[Token<'p>];
    /// The positions of the tokens that are in no group, opening delimiters included.
    fn top_level(&self) -> impl Iterator<Item = usize>;
    /// The first top-level `text` from `start` on.
    fn find(&self, start: usize, text: &str) -> Option<usize>;
    /// The source text that the tokens cover. Where they come from both a macro and its caller,
    /// that is the macro's part.
    fn span(&self) -> Span;
    /// The tokens' text, with one space wherever they are apart.
    fn spelled(&self) -> String;
}

impl<'p> Tokens<'p> for [Token<'p>] {
    fn text(&self, at: usize) -> &'p str {
        self.get(at).map_or("", |token| token.text)
    }

    fn is(&self, at: usize, kind: Kind) -> bool {
        self.get(at).is_some_and(|token| token.kind == kind)
    }

    fn part(&self, start: usize, end: usize) -> &[Token<'p>] {
        self.get(start..end.min(self.len())).unwrap_or_default()
    }

    fn rest(&self, start: usize) -> &[Token<'p>] {
        self.get(start..).unwrap_or_default()
    }

    fn after(&self, at: usize) -> usize {
        at + 1 + self.get(at).map_or(0, |token| token.width as usize)
    }

    fn inside(&self, at: usize) -> &[Token<'p>] {
        self.part(at + 1, self.after(at) - 1)
    }

    fn top_level(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(0), |&at| Some(self.after(at))).take_while(|&at| at < self.len())
    }

    fn find(&self, start: usize, text: &str) -> Option<usize> {
        let rest = self.rest(start);
        let found = rest.top_level().find(|&at| rest[at].text == text)?;
        Some(start + found)
    }

    #[inline]
    fn span(&self) -> Span {
        let (Some(first), Some(last)) = (self.first(), self.last()) else {
            return Span::default();
        };
        let (first, last) = if first.hygiene == last.hygiene {
            (first, last)
        } else {
            let belongs = |token: &&Token| token.hygiene == first.hygiene.max(last.hygiene);
            (
                self.iter().find(belongs).unwrap_or(first),
                self.iter().rfind(belongs).unwrap_or(last),
            )
        };
        let (first, last) = (first.span(), last.span());
        if first.file == last.file && first.start <= last.start {
            let end = last.end.max(first.end);
            Span { end, ..first }
        } else {
            first
        }
    }

    fn spelled(&self) -> String {
        let mut text = String::new();
        let mut end = self.first().map_or(0, |token| token.start);
        for token in self {
            if token.start != end {
                text.push(' ');
            }
            text.push_str(token.text);
            end = token.span().end;
        }
        text
    }
}
