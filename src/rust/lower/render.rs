//! Hands tokens to syn, and maps its spans back to them. Knows nothing of the IR.
//!
//! Syn's cost is by the token, so it is shown only the structure, one level at a time. Attributes,
//! test code, inner items, links (see `operands`) and what is inside macro calls, blocks and struct
//! literals are left out:
//!
//! | Written | Shown |
//! |---|---|
//! | `a::b::<T>` | `x` |
//! | `"text"`, `a::b(c + 1).e().await?` | `true`, which syn reads fastest |
//! | `if !a.b { c(); d }` | `if !true {}` |
//! | `(a + b).c()` | `(x + x)?` |

use std::cell::RefCell;

use proc_macro2::{Delimiter, Group, Ident, Literal, Punct, Spacing, TokenStream, TokenTree};
use syn::parse::Parser;

use super::gauge::Gauge;
use super::operands::{is_closure_trait, is_literal, link_ends, operand_end};
use crate::rust::attributes::Attributes;
use crate::rust::syntax::{element_end, is_macro_call, item_end, item_head, starts_statement};
use crate::rust::token::{Kind, Shape, Token, Tokens};
use crate::source::Span;

thread_local! {
    /// One line of blanks. A token's span is the column that its position names, whichever file it
    /// came from. Only text that proc-macro2 has read can give out spans.
    static RULER: RefCell<Literal> = RefCell::new(Literal::string(""));
}

/// Why tokens could not be parsed.
pub enum Refusal {
    Syntax(Span, String),
    Limit(Span, String),
}

/// A run of tokens that is being lowered.
pub struct Frame<'t, 'p> {
    pub tokens: &'t [Token<'p>],

    /// It is inside a macro call, so the index has not seen its items.
    is_in_macro: bool,
}

impl<'t, 'p> Frame<'t, 'p> {
    pub fn new(tokens: &'t [Token<'p>], is_in_macro: bool) -> Self {
        Self {
            tokens,

            is_in_macro,
        }
    }

    pub fn parse<T>(&self, parser: impl Parser<Output = T>) -> Result<T, Refusal> {
        let length = self.tokens.len();
        let shown = RULER.with_borrow_mut(|ruler| {
            if ruler.subspan(..=length).is_none() {
                let blanks = format!("\"{}\"", " ".repeat(2 * length));
                *ruler = blanks.parse().expect("blanks in quotes are a literal");
            }
            let mut renderer = Renderer {
                frame: self,
                ruler,
                gauge: Gauge::default(),
                shown: Vec::with_capacity(length.min(16)),
            };
            renderer.run(0, length)
        })?;
        parser.parse2(shown).map_err(|error| {
            let at = self.at(error.span());
            Refusal::Syntax(self.span(at, at), error.to_string())
        })
    }

    /// The position of the token where `span` starts.
    pub fn at(&self, span: proc_macro2::Span) -> usize {
        span.start().column
    }

    pub fn token(&self, span: proc_macro2::Span) -> &'t Token<'p> {
        &self.tokens[self.at(span)]
    }

    /// The position of the delimiter that closes the group which `span` starts.
    pub fn close(&self, span: proc_macro2::Span) -> usize {
        self.tokens.after(self.at(span)) - 1
    }

    pub fn span(&self, first: usize, last: usize) -> Span {
        self.tokens.part(first, last.max(first) + 1).span()
    }

    /// The end of the attributes, test code or item at `at`.
    pub fn left_out(&self, at: usize) -> Option<usize> {
        let tokens = self.tokens;
        match tokens[at].kind {
            Kind::Punct if tokens.text(at) == "#" => match Attributes::at(tokens, at) {
                attributes if attributes.is_test() => Some(element_end(tokens, attributes.end)),
                attributes => (attributes.end > at).then_some(attributes.end),
            },
            Kind::Word
                if starts_statement(tokens, at)
                    && !(self.is_in_macro && is_constant(tokens, at)) =>
            {
                Some(item_end(tokens, item_head(tokens, at)?.keyword).end)
            }
            _ => None,
        }
    }
}

/// A constant that the index has not seen is read as a `let`.
pub fn is_constant(tokens: &[Token], at: usize) -> bool {
    matches!(tokens.text(at), "const" | "static")
        && tokens.text(at + 2) == ":"
        && starts_statement(tokens, at)
}

/// Whether what is inside braces belongs to a `match`.
fn has_arms(tokens: &[Token]) -> bool {
    tokens
        .top_level()
        .map(|at| tokens[at].text)
        .find(|text| matches!(*text, "=>" | ";"))
        == Some("=>")
}

struct Renderer<'r, 't, 'p> {
    frame: &'r Frame<'t, 'p>,
    ruler: &'r Literal,
    gauge: Gauge,
    /// The content so far of all open groups, outermost first.
    shown: Vec<TokenTree>,
}

impl Renderer<'_, '_, '_> {
    fn run(&mut self, mut at: usize, end: usize) -> Result<TokenStream, Refusal> {
        let (tokens, first) = (self.frame.tokens, self.shown.len());
        while at < end {
            at = if let Some(next) = self.frame.left_out(at) {
                next.max(at + 1)
            } else if let Some(next) = operand_end(tokens, at) {
                self.operand(at, next)?
            } else if tokens.is(at, Kind::Open) {
                let has_content = tokens.text(at) != "{" || has_arms(tokens.inside(at));
                let next = self.group(at, has_content)?;
                self.links_of_group(next)?
            } else {
                self.single(at)?;
                at + 1
            };
        }
        Ok(self.shown.drain(first..).collect())
    }

    /// Shows the operand between `start` and `end` with its links, and returns where they end.
    fn operand(&mut self, start: usize, end: usize) -> Result<usize, Refusal> {
        let tokens = self.frame.tokens;
        let (token, previous) = (&tokens[start], tokens.text(start.wrapping_sub(1)));
        if token.kind == Kind::Word && is_macro_call(tokens, end - 1) {
            self.word("x", start)?;
            self.single(end)?;
            let next = self.group(end + 1, false)?;
            return self.links_of_group(next);
        }
        let after_links = link_ends(tokens, end).last().unwrap_or(end);
        let is_value = is_literal(token) || after_links > end || tokens.text(end) == ".";
        match previous {
            // Neither an ABI nor a negative pattern may be `true`.
            "extern" => {}
            // Before 2021 a trait object needs no `dyn`.
            "<" if is_closure_trait(token.text) && tokens.text(end) == "(" => {
                self.word("dyn", start)?;
                self.word("x", start)?
            }
            "-" if token.kind == Kind::Number => {
                self.show(Literal::u8_unsuffixed(0).into(), start)?
            }
            _ if is_value && previous != "::" && tokens.text(end) != ":" => {
                self.word("true", start)?
            }
            _ => self.word("x", start)?,
        }
        Ok(after_links)
    }

    /// Passes over the links after a group. A `?` stands for them, so that syn tells which expression they belong to.
    fn links_of_group(&mut self, at: usize) -> Result<usize, Refusal> {
        let tokens = self.frame.tokens;
        match link_ends(tokens, at)
            .last()
            .filter(|_| tokens.text(at) != "(")
        {
            Some(end) => self
                .show(Punct::new('?', Spacing::Alone).into(), at)
                .map(|()| end),
            None => Ok(at),
        }
    }

    fn group(&mut self, open: usize, has_content: bool) -> Result<usize, Refusal> {
        let tokens = self.frame.tokens;
        let close = (tokens.after(open) - 1).min(tokens.len() - 1);
        let delimiter = match tokens.text(open) {
            "(" => Delimiter::Parenthesis,
            "[" => Delimiter::Bracket,
            _ => Delimiter::Brace,
        };
        self.weigh(open)?;
        let content = match has_content {
            true => self.run(open + 1, close)?,
            false => TokenStream::new(),
        };
        self.weigh(close)?;
        self.push(Group::new(delimiter, content).into(), open, close);
        Ok(close + 1)
    }

    /// A keyword, a lifetime or punctuation.
    fn single(&mut self, at: usize) -> Result<(), Refusal> {
        let tokens = self.frame.tokens;
        let token = &tokens[at];
        match token.kind {
            Kind::Word => self.word(token.text, at),
            Kind::Lifetime => {
                self.push(Punct::new('\'', Spacing::Joint).into(), at, at);
                self.word("a", at)
            }
            Kind::Punct => {
                let joins_next = token.shape == Shape::Joint && tokens.is(at + 1, Kind::Punct);
                for (index, sign) in token.text.char_indices() {
                    let spacing = match joins_next || index + 1 < token.text.len() {
                        true => Spacing::Joint,
                        false => Spacing::Alone,
                    };
                    self.push(Punct::new(sign, spacing).into(), at, at);
                }
                self.weigh(at)
            }
            _ => Err(Refusal::Syntax(token.span(), "unexpected token".into())),
        }
    }

    fn word(&mut self, text: &str, at: usize) -> Result<(), Refusal> {
        self.show(Ident::new(text, proc_macro2::Span::call_site()).into(), at)
    }

    fn show(&mut self, tree: TokenTree, at: usize) -> Result<(), Refusal> {
        self.push(tree, at, at);
        self.weigh(at)
    }

    fn push(&mut self, mut tree: TokenTree, first: usize, last: usize) {
        let span = self.ruler.subspan(first..=last);
        tree.set_span(span.expect("the ruler is longer than the frame"));
        self.shown.push(tree);
    }

    fn weigh(&mut self, at: usize) -> Result<(), Refusal> {
        let tokens = self.frame.tokens;
        (self.gauge.count(tokens, at)).map_err(|limit| Refusal::Limit(tokens[at].span(), limit))
    }
}
