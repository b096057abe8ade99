//! The values of literals. Knows nothing of where they stand.

use std::borrow::Cow;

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

pub fn literal(token: &Token) -> Literal {
    match token.kind {
        Kind::Text | Kind::Char => Literal::Text((&*string_value(token)).into()),
        Kind::Word => Literal::Bool(token.text == "true"),
        Kind::Number => integer(token.text).map_or(Literal::Other, Literal::Int),
        _ => Literal::Other,
    }
}

/// `None` for anything but an integer.
pub fn negated(value: Literal) -> Option<Literal> {
    match value {
        Literal::Int(number) => Some(Literal::Int(number.saturating_neg())),
        _ => None,
    }
}

fn integer(written: &str) -> Option<i64> {
    written.parse().ok().or_else(|| {
        let number: syn::LitInt = syn::parse_str(written).ok()?;
        let is_float = number.suffix().starts_with('f');
        number.base10_parse().ok().filter(|_| !is_float)
    })
}
