//! Hands tokens to syn, and maps its spans back to them. Knows nothing of the IR.
//!
//! Syn's cost is by the token, so it is shown only the structure, one level at a time. Attributes,
//! test code, inner items, links (see `operands`) and what is inside any brackets are left
//! out:
//!
//! | Written | Shown |
//! |---|---|
//! | `"text"`, `a::b::<T>`, `a::b(c + 1).e().await?` | `x` |
//! | `if !a.b { c(); d }` | `if !x {}` |
//! | `(a + b).c()` | `()?` |
//!
//! What is left has few shapes, so each is parsed once, and its tree is used again.

use std::cell::RefCell;
use std::rc::Rc;
use std::thread::LocalKey;

use rustc_hash::FxHashMap;

use syn::parse::Parser;

use super::gauge::Gauge;
use super::operands::{is_closure_trait, link_ends, operand_end};
use crate::rust::attributes::Attributes;
use crate::rust::syntax::{element_end, is_macro_call, item_end, item_head, starts_statement};
use crate::rust::token::{Kind, Shape, Token, Tokens};
use crate::source::Span;

/// A longer shape is seldom met again.
const LONGEST_KEPT_SHAPE: usize = 64;

type Trees<T> = RefCell<FxHashMap<String, Rc<T>>>;

/// What a run of tokens can be parsed as.
pub trait Tree: Sized + 'static {
    const PARSER: fn(syn::parse::ParseStream) -> syn::Result<Self>;

    /// By shape. Spans mean something only on the thread that made them.
    fn known() -> &'static LocalKey<Trees<Self>>;
}

macro_rules! tree {
    ($tree:ty, $parser:expr) => {
        impl Tree for $tree {
            const PARSER: fn(syn::parse::ParseStream) -> syn::Result<Self> = $parser;

            fn known() -> &'static LocalKey<Trees<Self>> {
                thread_local!(static KNOWN: Trees<$tree> = RefCell::default());
                &KNOWN
            }
        }
    };
}

tree!(syn::Expr, syn::parse::Parse::parse);
tree!(syn::Pat, syn::Pat::parse_multi_with_leading_vert);
tree!(Vec<syn::Stmt>, syn::Block::parse_within);

/// Why tokens could not be parsed.
pub enum Refusal {
    Syntax(Span, String),
    Limit(Span, String),
}

/// A run of tokens that is being lowered.
pub struct Frame<'t, 'p> {
    pub tokens: &'t [Token<'p>],
    /// For each byte that syn was shown, the position of the token that it stands for.
    positions: Vec<u32>,

    /// It is inside a macro call, so the index has not seen its items.
    is_in_macro: bool,
}

impl<'t, 'p> Frame<'t, 'p> {
    pub fn new(tokens: &'t [Token<'p>], is_in_macro: bool) -> Self {
        Self {
            tokens,
            positions: Vec::new(),
            is_in_macro,
        }
    }

    pub fn parse<T: Tree>(&mut self) -> Result<Rc<T>, Refusal> {
        let mut renderer = Renderer {
            frame: self,
            gauge: Gauge::default(),
            shown: String::with_capacity(LONGEST_KEPT_SHAPE),
            positions: Vec::with_capacity(LONGEST_KEPT_SHAPE),
        };
        renderer.run()?;
        let Renderer {
            shown, positions, ..
        } = renderer;
        self.positions = positions;
        if let Some(tree) = T::known().with_borrow(|known| known.get(&shown).cloned()) {
            return Ok(tree);
        }
        let tree = Rc::new(T::PARSER.parse_str(&shown).map_err(|error| {
            let at = self.at(error.span());
            Refusal::Syntax(self.span(at, at), error.to_string())
        })?);
        if shown.len() <= LONGEST_KEPT_SHAPE {
            T::known().with_borrow_mut(|known| known.insert(shown, tree.clone()));
        }
        Ok(tree)
    }

    /// The position of the token where `span` starts.
    pub fn at(&self, span: proc_macro2::Span) -> usize {
        self.positions
            .get(span.start().column)
            .map_or(0, |&at| at as usize)
    }

    pub fn token(&self, span: proc_macro2::Span) -> &'t Token<'p> {
        &self.tokens[self.at(span)]
    }

    /// The position of the delimiter that closes the group which `span` starts.
    pub fn close(&self, span: proc_macro2::Span) -> usize {
        self.tokens.after(self.at(span)) - 1
    }

    #[inline(always)]
    pub fn span(&self, first: usize, last: usize) -> Span {
        match (self.tokens.get(first), self.tokens.get(last)) {
            (Some(first), Some(last))
                if first.hygiene | last.hygiene == 0
                    && first.file == last.file
                    && first.start <= last.start =>
            {
                Span {
                    start: first.start,
                    ..last.span()
                }
            }
            _ => self.tokens.part(first, last.max(first) + 1).span(),
        }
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

struct Renderer<'r, 't, 'p> {
    frame: &'r Frame<'t, 'p>,

    gauge: Gauge,
    /// One line of ASCII, so that a column is an index.
    shown: String,
    positions: Vec<u32>,
}

impl Renderer<'_, '_, '_> {
    fn run(&mut self) -> Result<(), Refusal> {
        let (tokens, mut at) = (self.frame.tokens, 0);
        while at < tokens.len() {
            at = if let Some(next) = self.frame.left_out(at) {
                next.max(at + 1)
            } else if let Some(next) = operand_end(tokens, at) {
                self.operand(at, next)?
            } else if tokens.is(at, Kind::Open) {
                let next = self.group(at)?;
                self.links_of_group(next)?
            } else {
                self.single(at)?;
                at + 1
            };
        }
        Ok(())
    }

    /// Shows the operand between `start` and `end` with its links, and returns where they end.
    fn operand(&mut self, start: usize, end: usize) -> Result<usize, Refusal> {
        let tokens = self.frame.tokens;
        let (token, previous) = (&tokens[start], tokens.text(start.wrapping_sub(1)));
        if token.kind == Kind::Word && is_macro_call(tokens, end - 1) {
            self.show("x", start)?;
            self.single(end)?;
            let next = self.group(end + 1)?;
            return self.links_of_group(next);
        }
        let after_links = link_ends(tokens, end).last().unwrap_or(end);

        match previous {
            // Neither an ABI nor a negative pattern may be a name.
            "extern" => {}
            // Before 2021 a trait object needs no `dyn`.
            "<" if is_closure_trait(token.text) && tokens.text(end) == "(" => {
                self.show("dyn", start)?;
                self.show("x", start)?
            }
            "-" if token.kind == Kind::Number => self.show("0", start)?,

            _ => self.show("x", start)?,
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
            Some(end) => self.show("?", at).map(|()| end),
            None => Ok(at),
        }
    }

    fn group(&mut self, open: usize) -> Result<usize, Refusal> {
        let tokens = self.frame.tokens;
        let close = (tokens.after(open) - 1).min(tokens.len() - 1);
        self.show(tokens.text(open), open)?;
        // An index cannot be empty.
        if tokens.text(open) == "[" {
            self.shown.push_str("x ");
        }
        self.show(tokens.text(close), close)?;
        Ok(close + 1)
    }

    /// A keyword, a lifetime or punctuation.
    fn single(&mut self, at: usize) -> Result<(), Refusal> {
        let token = &self.frame.tokens[at];
        match token.kind {
            Kind::Punct if token.text == "!=" => self.show("==", at),
            Kind::Word | Kind::Punct => self.show(token.text, at),
            Kind::Lifetime => self.show("'a", at),
            _ => Err(Refusal::Syntax(token.span(), "unexpected token".into())),
        }
    }

    fn show(&mut self, text: &str, at: usize) -> Result<(), Refusal> {
        let tokens = self.frame.tokens;
        self.shown.push_str(text);
        if tokens[at].shape != Shape::Joint {
            self.shown.push(' ');
        }
        self.positions.resize(self.shown.len(), at as u32);
        (self.gauge.count(tokens, at)).map_err(|limit| Refusal::Limit(tokens[at].span(), limit))
    }
}
