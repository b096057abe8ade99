//! Steps through a slice of tokens. Knows brackets and names, and no other grammar.

use std::ops::Range;

use super::token::{Kind, Token, holes_in};
use crate::source::Name;

#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    /// The tokens not yet read.
    pub rest: &'a [Token<'a>],
}

/// A name that may have a schema.
#[derive(Clone, Debug, Default)]
pub struct ObjectName {
    pub name: Name,
    pub schema: Option<Name>,
    pub as_written: String,
}

impl ObjectName {
    /// False if the name itself, and not just its schema, is partly a hole.
    pub fn is_known(&self) -> bool {
        holes_in(&self.name).next().is_none()
    }
}

impl<'a> Cursor<'a> {
    pub fn new(rest: &'a [Token<'a>]) -> Self {
        Self { rest }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(&self) -> Option<&'a Token<'a>> {
        self.rest.first()
    }

    pub fn advance(&mut self) -> Option<&'a Token<'a>> {
        self.rest.split_off_first()
    }

    pub fn take(&mut self, count: usize) -> Self {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.rest = rest;
        Self::new(taken)
    }

    /// What was read between the earlier state `start` and now.
    pub fn since(&self, mut start: Self) -> Self {
        start.take(start.rest.len() - self.rest.len())
    }

    /// The bytes that the unread tokens cover.
    pub fn range(&self) -> Range<usize> {
        self.peek().map_or(0, |token| token.start)..self.rest.last().map_or(0, Token::end)
    }

    /// Reads a phrase, whose words and symbols are set apart by spaces, if all of it is next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let (mut rest, mut phrase) = (self.rest, phrase.as_bytes());
        while let Some(token) = rest.split_off_first() {
            match phrase.split_at_checked(token.text.len()) {
                Some((word, after)) if word.eq_ignore_ascii_case(token.text.as_bytes()) => {
                    match after {
                        [] => {
                            self.rest = rest;
                            return true;
                        }
                        [b' ', after @ ..] => phrase = after,
                        _ => break,
                    }
                }
                _ => break,
            }
        }
        false
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn at(mut self, phrase: &str) -> bool {
        self.eat(phrase)
    }

    pub fn at_any(mut self, phrases: &[&str]) -> bool {
        self.eat_any(phrases)
    }

    pub fn at_kind(&self, kind: Kind) -> bool {
        self.peek().is_some_and(|token| token.kind == kind)
    }

    /// Whether the phrase is anywhere ahead, inside brackets too.
    pub fn contains(&self, phrase: &str) -> bool {
        (0..self.rest.len()).any(|at| Self::new(&self.rest[at..]).at(phrase))
    }

    /// Whether a query starts here.
    pub fn at_query(self) -> bool {
        self.at_any(&[
            "select",
            "with",
            "values",
            "insert into",
            "update",
            "delete",
        ])
    }

    /// Reads one token, or a bracket and everything up to its partner.
    pub fn skip(&mut self) -> Self {
        let mut depth = 0_usize;
        let length = self.rest.iter().position(|token| {
            match token.text {
                "(" | "[" => depth += 1,
                ")" | "]" => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0
        });
        self.take(length.map_or(self.rest.len(), |last| last + 1))
    }

    /// Reads `( … )` and gives what is inside.
    pub fn group(&mut self) -> Option<Self> {
        let mut after = *self;
        match self.at("(").then(|| after.skip().rest)? {
            [_, inner @ .., close] if close.is(")") => {
                *self = after;
                Some(Self::new(inner))
            }
            _ => None,
        }
    }

    /// Reads up to the first place outside brackets and `CASE` where `stop` holds, or to the end.
    pub fn until_where(&mut self, mut stop: impl FnMut(Self) -> bool) -> Self {
        let start = *self;
        let mut cases = 0_usize;
        while let Some(token) = self.peek() {
            if (cases == 0 || token.is(";")) && stop(*self) {
                break;
            }
            if token.kind == Kind::Keyword {
                cases = (cases + usize::from(token.is("case")))
                    .saturating_sub(usize::from(token.is("end")));
            }
            self.skip();
        }
        self.since(start)
    }

    pub fn until(&mut self, phrases: &[&str]) -> Self {
        self.until_where(|here| here.at_any(phrases))
    }

    /// Reads up to a phrase outside brackets, and the phrase. Reads nothing if it is not there.
    pub fn seek(&mut self, phrase: &str) -> Option<Self> {
        let mut after = *self;
        let before = after.until(&[phrase]);
        after.eat(phrase).then(|| {
            *self = after;
            before
        })
    }

    /// The items of a list with commas. Empty ones are left out.
    pub fn items(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            while self.eat(",") {}
            (!self.is_empty()).then(|| self.until(&[","]))
        })
    }

    /// Reads a word or a quoted name. SQLite takes a string for one too.
    pub fn identifier(&mut self) -> Option<&'a Token<'a>> {
        match self.peek()?.kind {
            Kind::Word | Kind::Keyword | Kind::Quoted | Kind::Text | Kind::Hole(_) => {
                self.advance()
            }
            _ => None,
        }
    }

    pub fn name(&mut self) -> Option<Name> {
        self.identifier().map(Token::name)
    }

    pub fn object_name(&mut self) -> Option<ObjectName> {
        let first = self.identifier()?;
        let mut object = ObjectName {
            name: first.name(),
            schema: None,
            as_written: first.text.to_owned(),
        };
        while self.eat(".") {
            let part = self.identifier()?;
            object.schema = Some(std::mem::replace(&mut object.name, part.name()));
            object.as_written.extend([".", part.text]);
        }
        Some(object)
    }

    /// Reads a type such as `numeric(10, 2)[]` or `timestamp with time zone`.
    pub fn data_type(&mut self) -> Self {
        const CONTINUATIONS: &[&str] = &[
            "precision",
            "varying",
            "with time zone",
            "without time zone",
            "unsigned",
            "signed",
            "zerofill",
        ];
        let start = *self;
        self.identifier();
        loop {
            if self.at_any(&["(", "["]) {
                self.skip();
            } else if self.eat(".") {
                self.identifier();
            } else if !self.eat_any(CONTINUATIONS) {
                return self.since(start);
            }
        }
    }
}
