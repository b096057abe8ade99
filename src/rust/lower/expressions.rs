//! Lowers syn's expressions, and works out their extent from their parts. Knows nothing of macros'
//! meanings.

use syn::{BinOp, Expr};

use super::blocks::label_name;
use super::literals::negated;

use super::render::Frame;
use super::{Lowered, Lowerer};
use crate::ir::{ExprKind, Operator};
use crate::rust::token::{Kind, Tokens};
use crate::rust::type_syntax::{PathSyntax, peeled};

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn expression(&mut self, frame: &Frame<'_, 'p>, written: &Expr) -> Lowered {
        if let Some(stump) = self.cut_off(frame, 1, 0) {
            return stump;
        }
        self.depth += 1;
        let lowered = match written {
            Expr::Block(block) => self.block(frame, &block.block, block.label.as_ref()),
            Expr::If(written) => self.conditional(frame, written),
            Expr::Match(written) => self.matching(frame, written),
            Expr::Loop(written) => self.endless_loop(frame, written),
            Expr::While(written) => self.while_loop(frame, written),
            Expr::ForLoop(written) => self.for_loop(frame, written),
            Expr::Macro(call) => self.parsed_macro_call(frame, &call.mac, None),
            Expr::Lit(value) => self.operand(frame, frame.at(value.lit.span())),
            Expr::Path(path) => {
                let first = Self::path_start(frame, path.qself.as_ref(), &path.path);
                self.operand(frame, first)
            }
            Expr::Try(mark) => {
                let links = frame.at(mark.question_token.span);
                self.linked(frame, links, |this| this.expression(frame, &mark.expr))
            }
            Expr::Call(call) => self.nested_call(frame, call),
            Expr::Tuple(tuple) => self.group(frame, frame.at(tuple.paren_token.span.join())),
            Expr::Array(array) => self.group(frame, frame.at(array.bracket_token.span.join())),
            Expr::Infer(blank) => {
                let at = frame.at(blank.underscore_token.span);
                self.node(frame, ExprKind::Opaque(Vec::new()), at, at)
            }
            Expr::Struct(written) => {
                let first = Self::path_start(frame, written.qself.as_ref(), &written.path);
                self.struct_literal(frame, first, frame.at(written.brace_token.span.join()))
            }
            Expr::Closure(written) => self.closure(frame, written),
            Expr::Binary(written) => self.binary(frame, written),
            Expr::Unary(written) => self.unary(frame, written),
            Expr::Range(written) => self.range(frame, written),
            _ => (self.transparent(frame, written))
                .or_else(|| self.postfix(frame, written))
                .or_else(|| self.prefixed(frame, written))
                .unwrap_or_else(|| {
                    self.node(
                        frame,
                        ExprKind::Opaque(Vec::new()),
                        0,
                        frame.tokens.len() - 1,
                    )
                }),
        };
        self.depth -= 1;
        lowered
    }

    /// What the IR leaves out.
    fn transparent(&mut self, frame: &Frame<'_, 'p>, written: &Expr) -> Option<Lowered> {
        let after = |keyword, inner| Lowered {
            first: frame.at(keyword),
            ..inner
        };
        Some(match written {
            Expr::Reference(borrow) if borrow.mutability.is_none() => {
                after(borrow.and_token.span, self.expression(frame, &borrow.expr))
            }
            Expr::RawAddr(borrow) => {
                after(borrow.and_token.span, self.expression(frame, &borrow.expr))
            }
            Expr::Unsafe(block) => after(
                block.unsafe_token.span,
                self.block(frame, &block.block, None),
            ),
            Expr::Const(block) => after(
                block.const_token.span,
                self.block(frame, &block.block, None),
            ),
            Expr::Cast(cast) => {
                let ty = peeled(frame.tokens.rest(frame.at(cast.as_token.span) + 1));
                let length = if ty.is(0, Kind::Open) {
                    ty.after(0)
                } else {
                    PathSyntax::read(ty, true).length
                };
                Lowered {
                    last: frame.tokens.len() - ty.len() + length - 1,
                    ..self.expression(frame, &cast.expr)
                }
            }
            _ => return None,
        })
    }

    /// Expressions that start with an operand.
    fn postfix(&mut self, frame: &Frame<'_, 'p>, written: &Expr) -> Option<Lowered> {
        let (base, kind, last) = match written {
            Expr::Index(index) => {
                let base = self.expression(frame, &index.expr);
                let brackets = index.bracket_token.span.join();
                let index = self.nested(frame.tokens.inside(frame.at(brackets)));
                (base, ExprKind::Index(base.id, index), frame.close(brackets))
            }
            Expr::Assign(assignment) => {
                let base = self.expression(frame, &assignment.left);
                let value = self.expression(frame, &assignment.right);
                (base, ExprKind::Assign(base.id, value.id), value.last)
            }
            _ => return None,
        };
        Some(self.node(frame, kind, base.first, last))
    }

    /// Expressions that start with a keyword or sign, and end with their operand if they have one.
    fn prefixed(&mut self, frame: &Frame<'_, 'p>, written: &Expr) -> Option<Lowered> {
        let mut last = None;
        let mut operand = |lowered: Lowered| {
            last = Some(lowered.last);
            lowered.id
        };
        let label =
            |label: &Option<syn::Lifetime>| label.as_ref().map(|label| label_name(frame, label));
        let mut optional = |this: &mut Self, value: &Option<Box<Expr>>| {
            value
                .as_ref()
                .map(|value| operand(this.expression(frame, value)))
        };
        let (keyword, kind) = match written {
            Expr::Return(exit) => (
                exit.return_token.span,
                ExprKind::Return(optional(self, &exit.expr)),
            ),
            Expr::Break(exit) => (
                exit.break_token.span,
                ExprKind::Break(label(&exit.label), optional(self, &exit.expr)),
            ),
            Expr::Continue(exit) => (
                exit.continue_token.span,
                ExprKind::Continue(label(&exit.label)),
            ),
            Expr::Yield(exit) => (
                exit.yield_token.span,
                ExprKind::Opaque(optional(self, &exit.expr).into_iter().collect()),
            ),
            Expr::Reference(borrow) => (
                borrow.and_token.span,
                ExprKind::BorrowMut(operand(self.expression(frame, &borrow.expr))),
            ),
            Expr::Async(block) => (
                block.async_token.span,
                ExprKind::Async(operand(self.block(frame, &block.block, None))),
            ),
            Expr::TryBlock(block) => (
                block.try_token.span,
                ExprKind::Async(operand(self.block(frame, &block.block, None))),
            ),
            Expr::Let(test) => {
                let subject = operand(self.expression(frame, &test.expr));
                (
                    test.let_token.span,
                    ExprKind::Matches(subject, Box::new(self.pattern(frame, &test.pat))),
                )
            }
            _ => return None,
        };
        let first = frame.at(keyword);
        let has_label = matches!(
            kind,
            ExprKind::Break(Some(_), _) | ExprKind::Continue(Some(_))
        );
        Some(self.node(
            frame,
            kind,
            first,
            last.unwrap_or(first + usize::from(has_label)),
        ))
    }

    /// A call of what is in brackets.
    fn nested_call(&mut self, frame: &Frame<'_, 'p>, call: &syn::ExprCall) -> Lowered {
        let callee = self.expression(frame, &call.func);
        let kind = ExprKind::Call {
            callee: callee.id,
            args: self.list(frame.tokens.inside(frame.at(call.paren_token.span.join()))),
        };
        self.node(
            frame,
            kind,
            callee.first,
            frame.close(call.paren_token.span.join()),
        )
    }

    /// `async |x| e` is `|x| async { e }`.
    fn closure(&mut self, frame: &Frame<'_, 'p>, written: &syn::ExprClosure) -> Lowered {
        let (params, mut body) = self.scoped(|this| {
            let params = written
                .inputs
                .iter()
                .map(|input| this.pattern(frame, input))
                .collect();
            (params, this.expression(frame, &written.body))
        });
        if written.asyncness.is_some() {
            body = self.node(frame, ExprKind::Async(body.id), body.first, body.last);
        }
        let keywords = [
            written.asyncness.as_ref().map(|word| word.span),
            written.capture.as_ref().map(|word| word.span),
        ];
        let start = keywords
            .into_iter()
            .flatten()
            .next()
            .unwrap_or(written.inputs_begin.span);
        self.node(
            frame,
            ExprKind::Closure {
                params,
                body: body.id,
            },
            frame.at(start),
            body.last,
        )
    }

    fn binary(&mut self, frame: &Frame<'_, 'p>, written: &syn::ExprBinary) -> Lowered {
        let left = self.expression(frame, &written.left);
        let right = self.expression(frame, &written.right);
        let operator = match &written.op {
            BinOp::Eq(sign) if frame.token(sign.spans[0]).text == "!=" => Operator::NotEqual,
            other => operator(other),
        };
        let value = self.node(
            frame,
            ExprKind::Binary(operator, left.id, right.id),
            left.first,
            right.last,
        );
        match assigns(&written.op) {
            true => self.node(
                frame,
                ExprKind::Assign(left.id, value.id),
                left.first,
                right.last,
            ),
            false => value,
        }
    }

    fn unary(&mut self, frame: &Frame<'_, 'p>, written: &syn::ExprUnary) -> Lowered {
        let operand = self.expression(frame, &written.expr);
        let kind = match (&written.op, self.kind(operand.id)) {
            (syn::UnOp::Not(_), _) => ExprKind::Not(operand.id),
            (syn::UnOp::Deref(_), _) => ExprKind::Deref(operand.id),
            (_, &ExprKind::Literal(value)) if let Some(value) = negated(value) => {
                ExprKind::Literal(value)
            }
            _ => ExprKind::Opaque(vec![operand.id]),
        };
        self.node(frame, kind, operand.first.saturating_sub(1), operand.last)
    }

    fn range(&mut self, frame: &Frame<'_, 'p>, written: &syn::ExprRange) -> Lowered {
        let dots = frame.at(match &written.limits {
            syn::RangeLimits::HalfOpen(dots) => dots.spans[0],
            syn::RangeLimits::Closed(dots) => dots.spans[0],
        });
        let [start, end] = [&written.start, &written.end]
            .map(|bound| bound.as_ref().map(|bound| self.expression(frame, bound)));
        let kind = ExprKind::Range(start.iter().chain(&end).map(|bound| bound.id).collect());
        self.node(
            frame,
            kind,
            start.map_or(dots, |start| start.first),
            end.map_or(dots, |end| end.last),
        )
    }
}

fn operator(written: &BinOp) -> Operator {
    match written {
        BinOp::Add(_) | BinOp::AddAssign(_) => Operator::Add,
        BinOp::Sub(_) | BinOp::SubAssign(_) => Operator::Subtract,
        BinOp::Eq(_) => Operator::Equal,

        BinOp::Lt(_) => Operator::Less,
        BinOp::Le(_) => Operator::LessOrEqual,
        BinOp::Gt(_) => Operator::Greater,
        BinOp::Ge(_) => Operator::GreaterOrEqual,
        BinOp::And(_) => Operator::And,
        BinOp::Or(_) => Operator::Or,
        _ => Operator::Arithmetic,
    }
}

fn assigns(written: &BinOp) -> bool {
    use BinOp::*;
    matches!(
        written,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}
