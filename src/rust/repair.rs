//! Balances broken delimiters by indentation, so that a bad function costs only itself. Knows
//! nothing of what an item holds.

use super::lexer::closer;
use super::syntax::item_head;
use super::token::{Kind, Token};
use crate::source::Span;

/// Returns balanced tokens, and the place of the first mend.
pub fn repair<'p>(tokens: &[Token<'p>], text: &str, offset: u32) -> (Vec<Token<'p>>, Span) {
    let mut mender = Mender::default();
    let (mut previous_end, mut indent) = (0, 0);
    for (at, token) in tokens.iter().enumerate() {
        let start = (token.start - offset) as usize;
        let line_start = text[previous_end..start].rfind('\n');
        if let Some(newline) = line_start {
            indent = start - (previous_end + newline + 1);
        }
        previous_end = start + token.text.len();
        let starts_line = line_start.is_some();
        if starts_line && (token.text == "#" || item_head(tokens, at).is_some()) {
            mender.close_from(indent);
        }
        match token.kind {
            Kind::Open => mender.open.push((*token, indent)),
            Kind::Close => {
                if starts_line {
                    mender.close_from(indent + 1);
                }
                let fits = mender.open.last().is_some_and(|(opener, opened_at)| {
                    closer(opener.text) == token.text && indent <= *opened_at
                });
                if !fits {
                    mender.first_mend.get_or_insert(token.span());
                    continue;
                }
                mender.open.pop();
            }
            _ => {}
        }
        mender.output.push(*token);
    }
    mender.close_from(0);
    let whole = tokens.first().map(Token::span).unwrap_or_default();
    (mender.output, mender.first_mend.unwrap_or(whole))
}

#[derive(Default)]
struct Mender<'p> {
    output: Vec<Token<'p>>,
    /// Each with the indentation of its line.
    open: Vec<(Token<'p>, usize)>,
    first_mend: Option<Span>,
}

impl Mender<'_> {
    /// Closes the groups that were opened on lines indented by `indent` or more.
    fn close_from(&mut self, indent: usize) {
        while let Some((opener, _)) = self.open.pop_if(|(_, opened_at)| *opened_at >= indent) {
            self.first_mend.get_or_insert(opener.span());
            let end = self.output.last().map_or(0, |token| token.span().end);
            let close = Token::inserted(closer(opener.text), Kind::Close, end, &opener);
            self.output.push(close);
        }
    }
}
