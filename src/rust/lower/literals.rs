//! The values of literals. Knows nothing of where they stand.

use std::borrow::Cow;

use super::render::Frame;
use crate::ir::Literal;
use crate::rust::token::{Kind, Token};

/// A string's or character's value, with line ends as the compiler reads them.
pub fn string_value<'p>(token: &Token<'p>) -> Cow<'p, str> {
    let written = token.quoted();
    let has_escapes = !token.text.starts_with('r') && written.contains('\\');
    if !has_escapes && !written.contains('\r') {
        return written.into();
    }
    let value = match syn::parse_str(&token.text.replace("\r\n", "\n")) {
        Ok(syn::Lit::Str(text)) => text.value(),
        Ok(syn::Lit::Char(character)) => character.value().to_string(),
        _ => written.to_owned(),
    };
    value.into()
}

/// The literal, and the position of its token.
pub fn literal(frame: &Frame, written: &syn::Lit) -> (Literal, usize) {
    let at = frame.at(written.span());
    let token = &frame.tokens[at];
    let value = match written {
        _ if matches!(token.kind, Kind::Text | Kind::Char) => {
            Literal::Text((&*string_value(token)).into())
        }
        syn::Lit::Bool(flag) => Literal::Bool(flag.value),
        syn::Lit::Int(number) if !number.suffix().starts_with('f') => {
            number.base10_parse().map_or(Literal::Other, Literal::Int)
        }
        _ => Literal::Other,
    };
    (value, at)
}
