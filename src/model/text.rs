//! Text with holes, and library values that are built up call by call.

use std::hash::{Hash, Hasher};

use super::{Case, Condition, Shape, Tag, Value};
use crate::library::Library;
use crate::source::{Name, Span};

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub pieces: Vec<Piece>,
    /// Where its first piece was written.
    pub written_at: Span,
}

#[derive(Clone, Debug, Hash)]
pub enum Piece {
    Literal(Name),
    /// Text that is not known.
    Spliced(Value),
    /// A placeholder with its value.
    Bound(Value),
}

/// A query, an expression or a set of options under construction. `role` and the keys of `parts`
/// are the driver's own vocabulary; the flow only merges and substitutes the parts.
#[derive(Clone, Debug)]
pub struct Builder {
    pub library: Library,
    pub role: &'static str,
    pub parts: Vec<(&'static str, Value)>,
    /// Where it was begun.
    pub written_at: Span,
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.pieces.hash(state);
    }
}

impl Hash for Builder {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.role, &self.parts).hash(state);
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::new(Shape::Text(text))
    }
}

impl From<Builder> for Value {
    fn from(builder: Builder) -> Self {
        Self::new(Shape::Builder(Box::new(builder)))
    }
}

impl Piece {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Literal(_) => None,
            Self::Spliced(value) | Self::Bound(value) => Some(value),
        }
    }
}

impl Text {
    pub fn new(written_at: Span) -> Self {
        Self {
            pieces: Vec::new(),
            written_at,
        }
    }

    pub fn literal(text: impl Into<Name>, written_at: Span) -> Self {
        Self {
            pieces: vec![Piece::Literal(text.into())],
            written_at,
        }
    }

    /// A value as text. Of several possible texts the longest is taken, so that no clause is lost.
    pub fn of(value: &Value) -> Self {
        match value.shape() {
            Shape::Text(text) => text.clone(),
            _ => {
                let mut text = Self::default();
                text.push_value(value);
                text
            }
        }
    }

    pub fn push_str(&mut self, text: &str) -> &mut Self {
        self.pieces.push(Piece::Literal(text.into()));
        self
    }

    pub fn push_bound(&mut self, value: Value) -> &mut Self {
        self.pieces.push(Piece::Bound(value));
        self
    }

    pub fn push_text(&mut self, text: &Text) -> &mut Self {
        if self.pieces.is_empty() && self.written_at == Span::default() {
            self.written_at = text.written_at;
        }
        self.pieces.extend(text.pieces.iter().cloned());
        self
    }

    /// Appends a value as `Display` would.
    pub fn push_value(&mut self, value: &Value) -> &mut Self {
        if let Some(Tag::Int(number)) = value.as_constant() {
            return self.push_str(&number.to_string());
        }
        let texts = Self::alternatives(value);
        // A choice between single words is data, and keeps its dependency on the choice.
        let is_clause = |text: &&Text| texts.len() == 1 || text.start().trim().contains(' ');
        match texts
            .iter()
            .copied()
            .filter(is_clause)
            .max_by_key(|text| text.literal_length())
        {
            Some(text) => self.push_text(text),
            None => {
                self.pieces.push(Piece::Spliced(value.clone()));
                self
            }
        }
    }

    /// The known texts that a value can be.
    pub fn alternatives(value: &Value) -> Vec<&Text> {
        match value.shape() {
            Shape::Text(text) => vec![text],
            Shape::Cases(cases) => {
                let possible = cases.iter().filter(|case| case.tag != Tag::Err);
                possible
                    .filter_map(|case| case.payload.as_ref())
                    .flat_map(Self::alternatives)
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// What holds where this is the one among the `alternatives` of a value.
    pub fn chosen_when(&self, value: &Value) -> Option<super::Facts> {
        match value.shape() {
            Shape::Text(text) => std::ptr::eq(text, self).then(Default::default),
            Shape::Cases(cases) => cases
                .iter()
                .find_map(|case| Some(case.when.and(&self.chosen_when(case.payload.as_ref()?)?))),
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<Name> {
        match self.pieces[..] {
            [Piece::Literal(text)] => Some(text),
            _ => None,
        }
    }

    fn literals(&self) -> impl Iterator<Item = &'static str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Literal(text) => Some(text.as_str()),
            _ => None,
        })
    }

    fn literal_length(&self) -> usize {
        self.literals().map(str::len).sum()
    }

    fn start(&self) -> &'static str {
        self.literals().next().unwrap_or_default()
    }

    pub fn looks_like_sql(&self) -> bool {
        match self.as_literal() {
            Some(text) => crate::sql::looks_like_sql(&text),
            None => {
                let is_keyword = |word: &str| {
                    ["SELECT", "INSERT", "UPDATE", "WITH", "CREATE", "ALTER"].contains(&word)
                };
                self.start()
                    .split_whitespace()
                    .next()
                    .is_some_and(is_keyword)
                    || crate::sql::looks_like_sql(
                        &self.literals().take(6).collect::<Vec<_>>().join("x"),
                    )
            }
        }
    }
}

impl Value {
    pub fn is_sql(&self) -> bool {
        self.contents().code
            && Text::alternatives(self)
                .into_iter()
                .any(Text::looks_like_sql)
    }
}

impl Builder {
    pub fn new(library: Library, role: &'static str, written_at: Span) -> Self {
        Self {
            library,
            role,
            parts: Vec::new(),
            written_at,
        }
    }

    /// With one more part of this key.
    pub fn with(mut self, key: &'static str, value: Value) -> Self {
        self.parts.push((key, value));
        self
    }

    /// With this as the only part of this key.
    pub fn replacing(mut self, key: &'static str, value: Value) -> Self {
        self.parts.retain(|(known, _)| *known != key);
        self.with(key, value)
    }

    /// The last part of this key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.all(key).last()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &Value> + use<'_> {
        let key = self
            .parts
            .iter()
            .map(|part| part.0)
            .find(|known| *known == key);
        self.parts
            .iter()
            .filter(move |part| Some(part.0) == key)
            .map(|(_, value)| value)
    }

    /// A part that is there on only some paths. `Value::peeled` gives the part itself.
    pub fn optional(part: &Value) -> Value {
        if Self::is_optional(part) {
            return part.clone();
        }
        Condition::unknown().choose((Tag::Other, Some(part.clone())), (Tag::Default, None))
    }

    pub fn is_optional(part: &Value) -> bool {
        matches!(part.shape(), Shape::Cases(cases)
            if matches!(cases[..], [Case { tag: Tag::Other, .. }, Case { tag: Tag::Default, .. }]))
    }
}
