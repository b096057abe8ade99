//! Lowers the expressions of conditions and assignments.

use super::builder::Builder;
use crate::ir::{self, ExprId, ExprKind, Literal};
use crate::source::Span;
use crate::sql::{self, Cursor, Expr, Kind, Operator, Placeholder, Token};

fn operator(operator: Operator) -> Option<ir::Operator> {
    Some(match operator {
        Operator::Equal | Operator::NullSafeEqual => ir::Operator::Equal,
        Operator::NotEqual => ir::Operator::NotEqual,
        Operator::Less => ir::Operator::Less,
        Operator::LessOrEqual => ir::Operator::LessOrEqual,
        Operator::Greater => ir::Operator::Greater,
        Operator::GreaterOrEqual => ir::Operator::GreaterOrEqual,
        Operator::And => ir::Operator::And,
        Operator::Or => ir::Operator::Or,
        Operator::Add => ir::Operator::Add,
        Operator::Subtract => ir::Operator::Subtract,
        Operator::Other("*" | "/" | "%" | "&" | "|" | "div" | "mod") => ir::Operator::Arithmetic,
        Operator::Other(_) => return None,
    })
}

pub fn literal(text: &str) -> Literal {
    let string = text.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
    match (string, text.parse(), text.parse()) {
        (Some(string), ..) => Literal::Text(string.replace("''", "'").into()),
        (_, Ok(number), _) => Literal::Int(number),
        (.., Ok(truth)) => Literal::Bool(truth),
        _ => Literal::Other,
    }
}

/// An expression being lowered, whose placeholders stand for parts that were lowered before it.
struct Context {
    parts: Vec<ExprId>,
    span: Span,
}

impl Builder {
    pub fn value(&mut self, tokens: Cursor, place: Span) -> ExprId {
        let span = if tokens.is_empty() {
            place
        } else {
            self.span(tokens)
        };
        // PL/pgSQL runs an expression as a `SELECT`, so it may have a `FROM` of its own.
        if { tokens }.seek("from").is_some() && !tokens.contains("distinct from") {
            let result = self.sql("SELECT", &[tokens], span);
            return self.scalar(result, span);
        }
        let mut parts = Vec::new();
        let simple = self.take_out_parts(tokens, &mut parts);
        match sql::expression(Cursor::new(&simple)) {
            Ok(expr) => self.lower(&expr, &Context { parts, span }),
            Err(_) => {
                let names = simple.iter().filter(|token| token.kind == Kind::Word);
                let slots: Vec<_> = names.filter_map(|it| self.variable(it.name())).collect();
                parts.extend(slots.into_iter().map(|slot| self.local(slot, span)));
                self.add(ExprKind::Opaque(parts), span)
            }
        }
    }

    /// The first column of a statement's row.
    pub fn scalar(&mut self, result: ExprId, span: Span) -> ExprId {
        let row = self.field(result, "0", span);
        self.field(row, "0", span)
    }

    /// Lowers each subquery and placeholder, and leaves a numbered placeholder where it was.
    fn take_out_parts<'a>(
        &mut self,
        mut tokens: Cursor<'a>,
        parts: &mut Vec<ExprId>,
    ) -> Vec<Token<'a>> {
        let mut simple: Vec<Token> = Vec::new();
        while let Some(token) = tokens.peek() {
            let opens_query = tokens.at_any(&["( select", "( with"]);
            let part = if let Some(query) = opens_query.then(|| tokens.group()).flatten() {
                let span = self.span(query);
                let result = self.sql("", &[query], span);
                match simple.pop_if(|it| it.is_any(&["exists", "array", "any", "all"])) {
                    Some(word) if word.is("exists") => self.field(result, "1", span),
                    _ => self.scalar(result, span),
                }
            } else if tokens.advance().is_some_and(Token::is_placeholder) {
                let slot = self.placeholder(token);
                self.local(slot, self.span_of(token.start..token.end()))
            } else {
                simple.push(*token);
                continue;
            };
            simple.push(Token {
                kind: Kind::Positional(parts.len() as u32),
                text: "?",
                start: token.start,
            });
            parts.push(part);
        }
        simple
    }

    fn lower(&mut self, expr: &Expr, context: &Context) -> ExprId {
        let span = context.span;
        let operands: Vec<_> = expr.operands().map(|it| self.lower(it, context)).collect();
        let kind = match (expr, &operands[..]) {
            (Expr::Placeholder(Placeholder::Position(index)), _) => {
                return context.parts[*index as usize];
            }
            (Expr::Column { table, name }, _) => {
                let record = table.and_then(|table| self.variable(table));
                let found = self.found.filter(|_| *name == "found");
                match (record, self.variable(*name).or(found), name.as_str()) {
                    (Some(record), ..) => ExprKind::Field(self.local(record, span), *name),
                    (_, Some(slot), _) => ExprKind::Local(slot),
                    (.., "true" | "false") => ExprKind::Literal(literal(name)),
                    _ => return self.path(*name, span),
                }
            }
            (Expr::Literal(text), _) => ExprKind::Literal(literal(text)),
            (Expr::Null, _) => return self.path("None".into(), span),
            (Expr::Not(_), &[inner]) => ExprKind::Not(inner),
            (Expr::IsNull(_), &[inner]) => method(inner, "is_none", Vec::new()),
            (Expr::Binary(op, ..), &[left, right]) => match operator(*op) {
                Some(operator) => ExprKind::Binary(operator, left, right),
                None => ExprKind::Opaque(operands),
            },
            (Expr::Call(name, _), _) => match (name.as_str(), self.found, &operands[..]) {
                ("row_count" | "found_rows", Some(found), _) => ExprKind::Local(found),
                ("coalesce" | "ifnull", _, [earlier @ .., last]) if earlier.len() < 16 => {
                    return earlier.iter().rfold(*last, |fallback, &value| {
                        self.add(method(value, "unwrap_or", vec![fallback]), span)
                    });
                }
                _ => ExprKind::Call {
                    callee: self.path(*name, span),
                    args: operands.into(),
                },
            },
            (Expr::Case(tests, _), _) => {
                let (tests, results) = operands.split_at(tests.len());
                let arms = tests.iter().copied().zip(results.iter().copied());
                let otherwise = results.get(tests.len()).copied();
                let otherwise = otherwise.unwrap_or_else(|| self.path("None".into(), span));
                return self.branches(arms.collect(), Some(otherwise), span);
            }
            _ => ExprKind::Opaque(operands),
        };
        self.add(kind, span)
    }

    /// A chain of `if … else if …`, from its conditions and what each leads to.
    pub fn branches(
        &mut self,
        arms: Vec<(ExprId, ExprId)>,
        last: Option<ExprId>,
        span: Span,
    ) -> ExprId {
        let chain = arms
            .into_iter()
            .rfold(last, |otherwise, (condition, then)| {
                let kind = ExprKind::If {
                    condition,
                    then,
                    otherwise,
                };
                Some(self.add(kind, span))
            });
        chain.unwrap_or_else(|| self.block(Vec::new(), None, span))
    }
}

fn method(receiver: ExprId, name: &str, args: Vec<ExprId>) -> ExprKind {
    ExprKind::Method {
        receiver,
        name: name.into(),
        type_args: Box::default(),
        args: args.into(),
    }
}
