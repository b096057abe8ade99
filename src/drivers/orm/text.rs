//! Puts pieces of SQL together. Knows nothing of builders.

use crate::model::{Piece, Tag, Text, Value};
use crate::source::Span;

pub fn word(text: &str) -> Text {
    Text::literal(text, Span::default())
}

/// `template` with each `{}` replaced by the next operand.
pub fn fill(template: &str, operands: &[&Text]) -> Text {
    let mut text = Text::default();
    for (index, literal) in template.split("{}").enumerate() {
        if let Some(operand) = index.checked_sub(1).and_then(|index| operands.get(index)) {
            text.push_text(operand);
        }
        if !literal.is_empty() {
            text.push_str(literal);
        }
    }
    text
}

pub fn separated(items: impl IntoIterator<Item = Text>, separator: &str) -> Text {
    let mut text = Text::default();
    for item in items {
        if !text.pieces.is_empty() {
            text.push_str(separator);
        }
        text.push_text(&item);
    }
    text
}

pub fn listed(items: impl IntoIterator<Item = Text>) -> Text {
    separated(items, ", ")
}

/// Appends `template` filled with `body`, unless that is empty.
pub fn push_clause(text: &mut Text, template: &str, body: &Text) {
    if !body.pieces.is_empty() {
        text.push_text(&fill(template, &[body]));
    }
}

pub fn quoted(name: &str) -> Text {
    word(&format!("\"{}\"", name.replace('"', "")))
}

pub fn qualified(table: &str, column: &str) -> Text {
    fill("{}.{}", &[&quoted(table), &quoted(column)])
}

/// A call. Its name is quoted, so that it is never taken for a keyword.
pub fn function(name: &str, operands: impl IntoIterator<Item = Text>) -> Text {
    fill("{}({})", &[&quoted(name), &listed(operands)])
}

/// A Rust value in SQL: a literal if it is a plain constant, else a placeholder.
pub fn bound(value: &Value) -> Text {
    match value.as_constant() {
        Some(Tag::Bool(truth)) => word(&truth.to_string()),
        Some(Tag::Int(number)) if number >= 0 => word(&number.to_string()),
        Some(Tag::None) => word("NULL"),
        Some(Tag::Text(text)) if !text.contains(['\'', '"', '\\']) => word(&format!("'{text}'")),
        _ => only(Piece::Bound(value.clone())),
    }
}

/// SQL that is not known.
pub fn hole(value: &Value) -> Text {
    only(Piece::Spliced(value.clone()))
}

fn only(piece: Piece) -> Text {
    Text {
        pieces: vec![piece],
        written_at: Span::default(),
    }
}

/// Quotes identifiers as MySQL does, which reads double quotes as a string.
pub fn with_backticks(mut text: Text) -> Text {
    for piece in &mut text.pieces {
        if let Piece::Literal(literal) = piece
            && literal.starts_with('"')
        {
            *literal = literal.replace('"', "`").into();
        }
    }
    text
}
