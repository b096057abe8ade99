//! Does what the `paste!` macro does: joins `[<a b>]` into one identifier. Knows nothing of where
//! the call stands.

use heck::{ToSnakeCase, ToUpperCamelCase};

use super::lexer::pair;
use super::token::{Kind, Token, Tokens};
use crate::source::Name;

pub fn paste<'p>(tokens: &[Token<'p>]) -> Vec<Token<'p>> {
    let mut output = Vec::with_capacity(tokens.len());
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        match tokens.inside(at) {
            [open, parts @ .., close]
                if token.text == "[" && open.text == "<" && close.text == ">" =>
            {
                let word = Name::from(&joined(parts)).as_str();
                output.push(Token::inserted(word, Kind::Word, token.start, token));
                at = tokens.after(at);
            }
            _ => {
                output.push(*token);
                at += 1;
            }
        }
    }
    pair(&mut output);
    output
}

fn joined(parts: &[Token]) -> String {
    let mut words: Vec<String> = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        match (parts.text(at.wrapping_sub(1)), part.kind, words.last_mut()) {
            (":", _, Some(word)) => {
                *word = match part.text {
                    "lower" => word.to_lowercase(),
                    "upper" => word.to_uppercase(),
                    "snake" => word.to_snake_case(),
                    _ => word.to_upper_camel_case(),
                }
            }
            (_, Kind::Word | Kind::Number, _) => words.push(part.word().to_owned()),
            (_, Kind::Text, _) => words.push(part.quoted().to_owned()),
            _ => {}
        }
    }
    words.concat()
}
