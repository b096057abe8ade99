//! Lowers operands and the links after them. Knows nothing of operators or statements.

use super::literals::literal;
use super::operands::{
    arguments_of, is_literal, is_struct_literal, link_end, link_ends, operand_end,
};
use super::render::Frame;
use super::{Lowered, Lowerer};
use crate::ir::{ExprId, ExprKind};
use crate::rust::attributes::Attributes;
use crate::rust::syntax::{expression_end, is_macro_call};
use crate::rust::token::{Token, Tokens};
use crate::rust::type_syntax::{take_generics, type_arguments};

/// The arguments or fields between commas, without attributes and without those only for tests.
fn elements<'t, 'p>(
    tokens: &'t [Token<'p>],
    has_names: bool,
) -> impl Iterator<Item = &'t [Token<'p>]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < tokens.len() {
            let attributes = (tokens[at].text == "#").then(|| Attributes::at(tokens, at));
            let start = attributes.as_ref().map_or(at, |attributes| attributes.end);
            let mut end = expression_end(
                tokens,
                start
                    + if has_names && tokens.text(start + 1) == ":" {
                        2
                    } else {
                        0
                    },
            );
            // Whatever else stopped it is an error, which syn is to name.
            if tokens.text(end) != "," {
                end = tokens.len();
            }
            at = end + 1;
            if attributes.is_none_or(|attributes| !attributes.is_test()) {
                return Some(tokens.part(start, end));
            }
        }
        None
    })
}

/// Whether it has statements, or calls a method that is more than a conversion.
fn has_work(closure: &[Token]) -> bool {
    (0..closure.len()).any(|at| match closure.text(at) {
        ";" => true,
        "." => {
            closure.text(at + 2) == "("
                && !matches!(
                    closure.text(at + 1),
                    "to_string" | "to_owned" | "into" | "clone" | "display"
                )
        }
        _ => false,
    })
}

/// Whether a method's argument is a message or an error to fail with, which nothing looks into.
fn only_describes_error(method: &str, argument: &[Token]) -> bool {
    match method {
        "ok_or_else" | "with_context" | "wrap_err_with" => {
            argument.text(0) == "||" && !has_work(argument)
        }
        "context" | "expect" | "wrap_err" => matches!(argument, [only] if is_literal(only)),
        _ => false,
    }
}

impl<'p> Lowerer<'_, 'p> {
    /// The chain at `first`.
    pub(super) fn chain(&mut self, frame: &Frame<'_, 'p>, first: usize) -> Lowered {
        let tokens = frame.tokens;
        let (sign, wrap): (_, fn(_) -> _) = match tokens.text(first) {
            "&" if tokens.text(first + 1) == "mut" => (2, ExprKind::BorrowMut),
            "*" => (1, ExprKind::Deref),
            "&" => {
                return Lowered {
                    first,
                    ..self.chain(frame, first + 1)
                };
            }
            _ => {
                let end = operand_end(tokens, first).unwrap_or(first + 1);
                return if !is_literal(&tokens[first]) && is_macro_call(tokens, end - 1) {
                    self.linked(frame, tokens.after(end + 1), |this| {
                        this.macro_call(frame, first, end + 1, None)
                    })
                } else if is_struct_literal(tokens, first, end) {
                    self.linked(frame, tokens.after(end), |this| {
                        this.struct_literal(frame, first, end)
                    })
                } else {
                    self.operand(frame, first)
                };
            }
        };
        let inner = self.chain(frame, first + sign);
        self.node(frame, wrap(inner.id), first, inner.last)
    }

    /// The path or literal at `first`, with its links.
    pub(super) fn operand(&mut self, frame: &Frame<'_, 'p>, first: usize) -> Lowered {
        let token = &frame.tokens[first];
        let (kind, last) = if is_literal(token) {
            (ExprKind::Literal(literal(token)), first)
        } else if frame.tokens.text(first + 1) != "::"
            && let Some(slot) = self.locals.find(token.word(), token.hygiene)
        {
            (ExprKind::Local(slot), first)
        } else {
            let (path, last) = self.path(frame, first);
            (ExprKind::Path(path), last)
        };
        self.linked(frame, last + 1, |this| this.node(frame, kind, first, last))
    }

    /// The expressions between commas.
    pub(super) fn list<T: FromIterator<ExprId>>(&mut self, tokens: &[Token<'p>]) -> T {
        elements(tokens, false)
            .map(|element| self.nested(element))
            .collect()
    }

    /// The tuple, array or expression in the brackets at `open`.
    pub(super) fn group(&mut self, frame: &Frame<'_, 'p>, open: usize) -> Lowered {
        let (inside, last) = (frame.tokens.inside(open), frame.tokens.after(open) - 1);
        let kind = if frame.tokens.text(open) == "[" {
            ExprKind::Array(self.list(inside.part(0, inside.find(0, ";").unwrap_or(inside.len()))))
        } else {
            let items: Vec<_> = self.list(inside);
            if let [id] = items[..]
                && inside.text(inside.len() - 1) != ","
            {
                return Lowered {
                    id,
                    first: open,
                    last,
                };
            }
            ExprKind::Tuple(items)
        };
        self.node(frame, kind, open, last)
    }

    /// The path at `first`, with the fields in the braces at `open`.
    pub(super) fn struct_literal(
        &mut self,
        frame: &Frame<'_, 'p>,
        first: usize,
        open: usize,
    ) -> Lowered {
        let (mut fields, mut rest) = (Vec::new(), None);
        for field in elements(frame.tokens.inside(open), true) {
            match field {
                [dots] if dots.text == ".." => {}
                [dots, base @ ..] if dots.text == ".." => rest = Some(self.nested(base)),
                [name, colon, value @ ..] if colon.text == ":" => {
                    fields.push((name.name(), self.nested(value)))
                }
                [name] => fields.push((name.name(), self.nested(field))),
                _ => self.refuse(field, "expected a field"),
            }
        }
        let kind = ExprKind::Struct {
            fields,
            path: self.path(frame, first).0,
            rest,
        };
        self.node(frame, kind, first, frame.tokens.after(open) - 1)
    }

    /// What `base` gives, with the links that start at `links`.
    pub(super) fn linked(
        &mut self,
        frame: &Frame<'_, 'p>,
        links: usize,
        base: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let count = link_ends(frame.tokens, links).count();
        if let Some(stump) = self.cut_off(frame, count, links) {
            return stump;
        }
        let depth = self.depth;
        self.depth += count;
        let mut value = base(self);
        for _ in 0..count {
            let Some(end) = link_end(frame.tokens, value.last + 1) else {
                break;
            };
            let kind = self.link(frame, value);
            value = self.node(frame, kind, value.first, end - 1);
            self.depth -= 1;
        }
        self.depth = depth;
        value
    }

    fn link(&mut self, frame: &Frame<'_, 'p>, base: Lowered) -> ExprKind {
        let (tokens, at) = (frame.tokens, base.last + 1);
        let Some(open) = arguments_of(tokens, at) else {
            return match tokens.text(at + 1) {
                _ if tokens.text(at) == "?" => ExprKind::Try(base.id),
                "await" => ExprKind::Await(base.id),
                _ => ExprKind::Field(base.id, tokens[at + 1].name()),
            };
        };
        if open > at && only_describes_error(tokens.text(at + 1), tokens.inside(open)) {
            let args = [self
                .node(
                    frame,
                    ExprKind::Opaque(Vec::new()),
                    open + 1,
                    tokens.after(open) - 2,
                )
                .id]
            .into();
            return ExprKind::Method {
                receiver: base.id,
                name: tokens[at + 1].name(),
                type_args: Box::default(),
                args,
            };
        }
        let args = self.list(tokens.inside(open));
        if open == at {
            return ExprKind::Call {
                callee: base.id,
                args,
            };
        }
        let generics = take_generics(tokens.part(at + 3, open)).0;
        ExprKind::Method {
            receiver: base.id,
            name: tokens[at + 1].name(),
            type_args: type_arguments(generics)
                .map(|ty| self.program.read_type(&self.context, ty))
                .collect(),
            args,
        }
    }
}
