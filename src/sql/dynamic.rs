//! The text that a routine gives to `EXECUTE`.

use super::{Cursor, HOLE, Kind, Token};

/// The value of a string, a concatenation or a call of `format` or `concat`, with a hole for each part that
/// is not literal.
pub fn dynamic_text(mut tokens: Cursor) -> String {
    let is_format = tokens.eat("format");
    let is_concat = tokens.eat("concat");
    if let Some(mut inner) = tokens.group() {
        tokens = if is_concat {
            inner
        } else {
            inner.until(&[","])
        };
    }
    let hole = format!("{HOLE}0");
    let mut text = String::new();
    while !tokens.is_empty() {
        let piece = tokens.until(&["||", ","]);
        tokens.advance();
        match piece.peek().map(|token| token.kind) {
            Some(Kind::Text | Kind::DollarText) => {
                text.extend(piece.rest.iter().map(Token::content))
            }
            _ => text.push_str(&hole),
        }
    }
    let specifiers = ["%I", "%s", "%L", "%1$I", "%2$I", "%1$s", "%2$s"];
    for specifier in specifiers.into_iter().filter(|_| is_format) {
        text = text.replace(specifier, &hole);
    }
    text
}
