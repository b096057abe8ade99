//! Lowers blocks and the expressions that branch or loop. Knows nothing of macros'
//! meanings.

use super::render::Frame;
use super::{Lowered, Lowerer};
use crate::ir::{Arm, ExprId, ExprKind};
use crate::rust::items::Site;
use crate::rust::scan::read_imports;
use crate::rust::syntax::{element_end, expression_end};
use crate::rust::token::{Token, Tokens};
use crate::source::{Name, Span};

pub fn label_name(frame: &Frame, label: &syn::Lifetime) -> Name {
    frame
        .token(label.apostrophe)
        .text
        .trim_start_matches('\'')
        .into()
}

/// The label, and where the labelled expression starts.
fn labelled(
    frame: &Frame,
    label: Option<&syn::Label>,
    keyword: proc_macro2::Span,
) -> (Option<Name>, usize) {
    let start = label.map_or(keyword, |label| label.name.apostrophe);
    (
        label.map(|label| label_name(frame, &label.name)),
        frame.at(start),
    )
}

/// Where the body of a match arm ends. After a block the comma may be left out.
fn arm_end(tokens: &[Token], start: usize) -> usize {
    match expression_end(tokens, start) {
        next_arrow if tokens.text(next_arrow) == "=>" => element_end(tokens, start).min(next_arrow),
        end => end,
    }
}

impl<'p> Lowerer<'_, 'p> {
    /// Runs `lower`, and then forgets the variables and imports that it declared.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, scope, imports) = (
            self.locals.mark(),
            self.context.scope,
            self.context.imports.len(),
        );
        let lowered = lower(self);
        self.locals.forget_since(mark);
        self.context.scope = scope;
        self.context.imports.truncate(imports);
        lowered
    }

    pub(super) fn block(
        &mut self,
        frame: &Frame<'_, 'p>,
        block: &syn::Block,
        label: Option<&syn::Label>,
    ) -> Lowered {
        let brace = block.brace_token.span.join();
        self.block_at(frame, frame.at(brace), labelled(frame, label, brace))
    }

    pub(super) fn block_at(
        &mut self,
        frame: &Frame<'_, 'p>,
        open: usize,
        (label, first): (Option<Name>, usize),
    ) -> Lowered {
        let sequence = self.scoped(|this| {
            this.enter_block(frame.tokens, open);
            this.sequence(frame.tokens.inside(open))
        });
        self.node(
            frame,
            sequence.into_block(label),
            first,
            frame.tokens.after(open) - 1,
        )
    }

    /// Brings the items of the group at `open` into scope.
    fn enter_block(&mut self, tokens: &[Token<'p>], open: usize) {
        match self
            .blocks
            .iter()
            .find(|(start, _)| *start == tokens[open].start)
        {
            Some(&(_, scope)) => self.context.scope = scope,
            None if self.is_in_macro() => self.note_imports(tokens.inside(open)),
            None => {}
        }
    }

    pub(super) fn note_imports(&mut self, tokens: &[Token<'p>]) {
        for keyword in tokens.top_level().filter(|&at| tokens.text(at) == "use") {
            let tree = tokens.part(keyword + 1, tokens.find(keyword, ";").unwrap_or(keyword));
            read_imports(
                tree,
                Site::public(self.context.scope),
                &mut self.context.imports,
            );
        }
    }

    pub(super) fn conditional(&mut self, frame: &Frame<'_, 'p>, written: &syn::ExprIf) -> Lowered {
        let (condition, then) = self.guarded_block(frame, &written.cond, &written.then_branch);
        let otherwise = written
            .else_branch
            .as_ref()
            .map(|(_, branch)| self.expression(frame, branch));
        let kind = ExprKind::If {
            condition,
            then: then.id,
            otherwise: otherwise.map(|branch| branch.id),
        };
        self.node(
            frame,
            kind,
            frame.at(written.if_token.span),
            otherwise.unwrap_or(then).last,
        )
    }

    /// A block that sees the variables which its condition binds.
    fn guarded_block(
        &mut self,
        frame: &Frame<'_, 'p>,
        condition: &syn::Expr,
        block: &syn::Block,
    ) -> (ExprId, Lowered) {
        self.scoped(|this| {
            (
                this.expression(frame, condition).id,
                this.block(frame, block, None),
            )
        })
    }

    pub(super) fn matching(&mut self, frame: &Frame<'_, 'p>, written: &syn::ExprMatch) -> Lowered {
        let subject = self.expression(frame, &written.expr).id;
        let open = frame.at(written.brace_token.span.join());
        let kind = ExprKind::Match(subject, self.arms(frame.tokens.inside(open)));
        self.node(
            frame,
            kind,
            frame.at(written.match_token.span),
            frame.tokens.after(open) - 1,
        )
    }

    fn arms(&mut self, tokens: &[Token<'p>]) -> Vec<Arm> {
        let frame = Frame::new(tokens, false);
        let (mut arms, mut at) = (Vec::new(), 0);
        while at < tokens.len() {
            if tokens.text(at) == "#"
                && let Some(next) = frame.left_out(at)
            {
                at = next.max(at + 1);
                continue;
            }
            let Some(arrow) = tokens.find(at, "=>") else {
                self.refuse(tokens.rest(at), "expected `=>`");
                break;
            };
            let (head, end) = (tokens.part(at, arrow), arm_end(tokens, arrow + 1));
            let guard = head.find(0, "if");
            arms.push(self.scoped(|this| Arm {
                pattern: this.parse_pattern(head.part(0, guard.unwrap_or(head.len()))),
                guard: guard.map(|keyword| this.nested(head.rest(keyword + 1))),
                body: this.nested(tokens.part(arrow + 1, end)),
            }));
            at = end + usize::from(tokens.text(end) == ",");
        }
        arms
    }

    pub(super) fn endless_loop(
        &mut self,
        frame: &Frame<'_, 'p>,
        written: &syn::ExprLoop,
    ) -> Lowered {
        let (label, first) = labelled(frame, written.label.as_ref(), written.loop_token.span);
        let body = self.block(frame, &written.body, None);
        self.node(
            frame,
            ExprKind::Loop {
                over: None,
                body: body.id,
                label,
            },
            first,
            body.last,
        )
    }

    pub(super) fn while_loop(
        &mut self,
        frame: &Frame<'_, 'p>,
        written: &syn::ExprWhile,
    ) -> Lowered {
        let (label, first) = labelled(frame, written.label.as_ref(), written.while_token.span);
        let (condition, then) = self.guarded_block(frame, &written.cond, &written.body);
        let leave = self
            .node(frame, ExprKind::Break(None, None), then.last, then.last)
            .id;
        let body = self
            .node(
                frame,
                ExprKind::If {
                    condition,
                    then: then.id,
                    otherwise: Some(leave),
                },
                first,
                then.last,
            )
            .id;
        self.node(
            frame,
            ExprKind::Loop {
                over: None,
                body,
                label,
            },
            first,
            then.last,
        )
    }

    pub(super) fn for_loop(
        &mut self,
        frame: &Frame<'_, 'p>,
        written: &syn::ExprForLoop,
    ) -> Lowered {
        let (label, first) = labelled(frame, written.label.as_ref(), written.for_token.span);
        let items = self.expression(frame, &written.expr).id;
        let (pattern, body) = self.scoped(|this| {
            (
                this.pattern(frame, &written.pat),
                this.block(frame, &written.body, None),
            )
        });
        let kind = ExprKind::Loop {
            over: Some((Box::new(pattern), items)),
            body: body.id,
            label,
        };
        self.node(frame, kind, first, body.last)
    }

    /// `if !condition { failure }`.
    pub(super) fn unless(&mut self, condition: ExprId, failure: ExprKind, span: Span) -> ExprKind {
        let condition = self.add(
            ExprKind::Not(condition),
            self.exprs[condition.0 as usize].span,
        );
        ExprKind::If {
            condition,
            then: self.add(failure, span),
            otherwise: None,
        }
    }
}
