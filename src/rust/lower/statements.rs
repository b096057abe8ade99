//! Cuts a block into statements, and lowers each. Knows nothing of macros' meanings.

use syn::Stmt;

use super::operands::{chain_end, operand_end};
use super::render::{Frame, is_constant};
use super::{Lowered, Lowerer};
use crate::ir::{ExprId, ExprKind, Pattern, Statement, StatementKind};
use crate::rust::syntax::{is_macro_call, until};
use crate::rust::token::{Kind, Token, Tokens};
use crate::source::Name;

/// The content of a block.
#[derive(Default)]
pub struct Sequence {
    pub statements: Vec<Statement>,
    pub tail: Option<ExprId>,
}

impl Sequence {
    pub fn into_block(self, label: Option<Name>) -> ExprKind {
        ExprKind::Block {
            statements: self.statements,
            tail: self.tail,
            label,
        }
    }
}

/// The position after the next `;`, or after a block that the start of another statement follows.
fn run_end(tokens: &[Token], mut at: usize) -> usize {
    while let Some(token) = tokens.get(at) {
        at = tokens.after(at);
        let starts_another = || {
            tokens.text(at) == "#"
                || tokens.is(at, Kind::Word) && !matches!(tokens.text(at), "else" | "as" | "in")
        };
        if token.text == ";" || token.text == "{" && starts_another() {
            break;
        }
    }
    at.min(tokens.len())
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn sequence(&mut self, tokens: &[Token<'p>]) -> Sequence {
        let frame = Frame::new(tokens, self.is_in_macro());
        let mut statements = Vec::with_capacity(
            tokens
                .top_level()
                .filter(|&at| tokens[at].text == ";")
                .count()
                + 1,
        );
        // The latest statement's value, if it has no semicolon.
        let mut tail = None;
        let mut at = 0;
        while at < tokens.len() {
            at = if let Some(next) = frame.left_out(at) {
                next.max(at + 1)
            } else if tokens.text(at) == ";" {
                at + 1
            } else if tokens.text(at) == "let" || is_constant(tokens, at) {
                let end = tokens.find(at, ";").unwrap_or_else(|| {
                    self.refuse(tokens.part(at, at + 1), "expected `;`");
                    tokens.len()
                });
                let kind = self.local(tokens.part(at + 1, end), tokens.text(at) != "let");
                statements.push(Statement {
                    kind,
                    span: tokens.part(at, end + 1).span(),
                });
                tail = None;
                end + 1
            } else {
                let end = run_end(tokens, at);
                tail = self.expression_statements(tokens.part(at, end), &mut statements);
                end
            };
        }
        statements.truncate(statements.len() - usize::from(tail.is_some()));
        if statements.is_empty() {
            statements = Vec::new();
        }
        Sequence { statements, tail }
    }

    /// Returns the value of the last one, if it has no semicolon.
    fn expression_statements(
        &mut self,
        tokens: &[Token<'p>],
        statements: &mut Vec<Statement>,
    ) -> Option<ExprId> {
        let mut frame = Frame::new(tokens, self.is_in_macro());
        let add = |statements: &mut Vec<Statement>, value: Lowered, semicolon: Option<usize>| {
            let span = tokens
                .part(
                    value.first,
                    semicolon.unwrap_or(value.last).max(value.first) + 1,
                )
                .span();
            statements.push(Statement {
                kind: StatementKind::Expr(value.id),
                span,
            });
            semicolon.is_none().then_some(value.id)
        };
        let semicolon = Some(tokens.len() - 1).filter(|&last| tokens[last].text == ";");
        let end = semicolon.unwrap_or(tokens.len());
        if chain_end(tokens, 0) == Some(end) {
            let value = match operand_end(tokens, 0) {
                Some(bang) if is_macro_call(tokens, bang - 1) && tokens.after(bang + 1) == end => {
                    self.macro_call(&frame, 0, bang + 1, Some(statements))
                }
                _ => self.chain(&frame, 0),
            };
            return add(statements, value, semicolon);
        }
        let Some(parsed) = self.parsed::<Vec<Stmt>>(&mut frame) else {
            let value = Lowered {
                id: self.unparsed(tokens),
                first: 0,
                last: tokens.len() - 1,
            };
            return add(statements, value, semicolon);
        };
        let mut tail = None;
        for statement in parsed.iter() {
            let (value, semicolon) = match statement {
                Stmt::Item(_) | Stmt::Local(_) | Stmt::Expr(syn::Expr::Verbatim(_), _) => continue,
                Stmt::Expr(syn::Expr::Macro(call), semicolon) => (
                    self.parsed_macro_call(&frame, &call.mac, Some(statements)),
                    semicolon,
                ),
                Stmt::Macro(call) => (
                    self.parsed_macro_call(&frame, &call.mac, Some(statements)),
                    &call.semi_token,
                ),
                Stmt::Expr(expression, semicolon) => {
                    (self.expression(&frame, expression), semicolon)
                }
            };
            tail = add(
                statements,
                value,
                semicolon.as_ref().map(|semicolon| frame.at(semicolon.span)),
            );
        }
        tail
    }

    /// `pattern: Type = value else { … }`.
    fn local(&mut self, tokens: &[Token<'p>], is_constant: bool) -> StatementKind {
        let colon = until(tokens, 0, &[":", "="]);
        let equals = until(tokens, colon, &["="]);
        let rest = tokens.rest(equals + 1);

        // An `else` after a block belongs to an `if`.
        let is_diverging =
            |&at: &usize| rest[at].text == "else" && rest.text(at.wrapping_sub(1)) != "}";
        let keyword = (rest.text(rest.len().wrapping_sub(1)) == "}")
            .then(|| rest.top_level().find(is_diverging))
            .flatten();
        let value = (equals < tokens.len())
            .then(|| self.nested(rest.part(0, keyword.unwrap_or(rest.len()))));
        let otherwise = keyword.map(|keyword| self.nested(rest.rest(keyword + 1)));
        let mut pattern = match is_constant {
            true => Pattern::Bind(self.locals.bind(&tokens[0]), None),
            false => self.parse_pattern(tokens.part(0, colon)),
        };
        if equals > colon {
            pattern = Pattern::Typed(
                Box::new(pattern),
                self.program
                    .read_type(&self.context, tokens.part(colon + 1, equals)),
            );
        }
        StatementKind::Let {
            pattern,
            value,
            otherwise,
        }
    }
}
