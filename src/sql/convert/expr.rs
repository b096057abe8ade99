//! sqlparser's expressions to [`Expr`].

use sqlparser::ast::{self, BinaryOperator};

use super::{Converter, last_name};
use crate::source::Name;
use crate::sql::token::{HOLE, holes_in, lowercase};
use crate::sql::{Expr, Operator, Placeholder};

/// `BETWEEN` and `CASE x WHEN` repeat an operand. A larger one is not repeated, or nesting them
/// would double the tree at each level.
const MAX_REPEATED_SIZE: usize = 16;

fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
    Expr::Binary(operator, Box::new(left), Box::new(right))
}

fn negate_if(negated: bool, expr: Expr) -> Expr {
    if negated {
        Expr::Not(Box::new(expr))
    } else {
        expr
    }
}

fn repeat(expr: &Expr) -> Expr {
    let is_large = expr.walk().enumerate().any(|(count, part)| {
        count > MAX_REPEATED_SIZE || matches!(part, Expr::Subquery(_) | Expr::Exists(_))
    });
    if is_large {
        Expr::Other(Vec::new())
    } else {
        expr.clone()
    }
}

/// A name or string that is, or holds, unknown text.
fn with_holes(text: &str) -> Option<Expr> {
    let holes = holes_in(text).map(|number| Expr::Placeholder(Placeholder::Hole(number)));
    let mut holes: Vec<_> = holes.collect();
    let is_whole = text
        .strip_prefix(HOLE)
        .is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()));
    if is_whole || holes.is_empty() {
        holes.pop()
    } else {
        Some(Expr::Other(holes))
    }
}

/// `a = $1 OR (a IS NULL AND $1 IS NULL)`, as the one operator that it spells out.
fn null_safe(equal: &Expr, nulls: &Expr) -> Option<Expr> {
    let (Expr::Binary(Operator::Equal, column, value), Expr::Binary(Operator::And, first, second)) =
        (equal, nulls)
    else {
        return None;
    };
    let (Expr::IsNull(first), Expr::IsNull(second)) = (&**first, &**second) else {
        return None;
    };
    // Each `?` has a number of its own, though the same value is bound to both.
    let is_bound = |expr: &Expr| matches!(expr, Expr::Placeholder(_));
    (is_bound(value)
        && (first == column && is_bound(second) || second == column && is_bound(first)))
    .then(|| Expr::Binary(Operator::NullSafeEqual, column.clone(), value.clone()))
}

fn operator(operator: &BinaryOperator) -> Operator {
    match operator {
        BinaryOperator::Eq => Operator::Equal,
        BinaryOperator::Spaceship | BinaryOperator::Is => Operator::NullSafeEqual,
        BinaryOperator::NotEq | BinaryOperator::IsNot => Operator::NotEqual,
        BinaryOperator::Lt => Operator::Less,
        BinaryOperator::LtEq => Operator::LessOrEqual,
        BinaryOperator::Gt => Operator::Greater,
        BinaryOperator::GtEq => Operator::GreaterOrEqual,
        BinaryOperator::And => Operator::And,
        BinaryOperator::Or => Operator::Or,
        BinaryOperator::Plus => Operator::Add,
        BinaryOperator::Minus => Operator::Subtract,
        other => Operator::Other(lowercase(&other.to_string()).as_str()),
    }
}

impl Converter {
    /// Chains of operators recurse through here, so its frame is kept small.
    pub fn expr(&mut self, expr: &ast::Expr) -> Expr {
        match expr {
            ast::Expr::BinaryOp { left, op, right } => self.binary(operator(op), left, right),
            _ => self.operand(expr),
        }
    }

    fn binary(&mut self, operator: Operator, left: &ast::Expr, right: &ast::Expr) -> Expr {
        let (left, right) = (self.expr(left), self.expr(right));
        if operator == Operator::Or
            && let Some(test) = null_safe(&left, &right).or_else(|| null_safe(&right, &left))
        {
            return test;
        }
        match (left, right) {
            // A collation on either side applies to the comparison, and a key needs it on the column.
            (column @ Expr::Column { .. }, Expr::Call(name, mut parts))
                if name == "collate" && operator == Operator::Equal && parts.len() == 2 =>
            {
                let value = std::mem::replace(&mut parts[0], column);
                binary(operator, Expr::Call(name, parts), value)
            }
            (left, right) => binary(operator, left, right),
        }
    }

    fn operand(&mut self, expr: &ast::Expr) -> Expr {
        use ast::Expr as E;
        match expr {
            E::Identifier(name) => self.column(None, name),
            E::CompoundIdentifier(parts) => match &parts[..] {
                [.., table, name] => self.column(Some(lowercase(&table.value)), name),
                _ => Expr::Other(Vec::new()),
            },
            E::Value(value) => self.value(&value.value),
            E::Nested(inner) => self.expr(inner),
            E::IsNull(inner) | E::IsNotNull(inner) => {
                let test = Expr::IsNull(Box::new(self.expr(inner)));
                negate_if(matches!(expr, E::IsNotNull(_)), test)
            }
            E::IsTrue(inner) => self.is_boolean(Operator::Equal, inner, "true"),
            E::IsFalse(inner) => self.is_boolean(Operator::Equal, inner, "false"),
            E::IsNotTrue(inner) => self.is_boolean(Operator::NotEqual, inner, "true"),
            E::IsNotFalse(inner) => self.is_boolean(Operator::NotEqual, inner, "false"),
            E::IsDistinctFrom(left, right) => self.binary(Operator::NotEqual, left, right),
            E::IsNotDistinctFrom(left, right) => self.binary(Operator::NullSafeEqual, left, right),
            E::In {
                expr,
                target,
                negated,
                ..
            } => {
                let needle = Box::new(self.expr(expr));
                negate_if(*negated, Expr::In(needle, self.in_list(target)))
            }
            E::Between {
                expr,
                negated,
                low,
                high,
            } => negate_if(*negated, self.between(expr, low, high)),
            E::Like {
                negated,
                expr: left,
                pattern,
                ..
            }
            | E::ILike {
                negated,
                expr: left,
                pattern,
                ..
            } => {
                let is_like = matches!(expr, E::Like { .. });
                let operator = Operator::Other(if is_like { "like" } else { "ilike" });
                negate_if(*negated, self.binary(operator, left, pattern))
            }
            E::UnaryOp { op, expr } => unary(op, self.expr(expr)),
            E::Collate { expr, collation } => {
                let collation = Expr::Literal(last_name(collation));
                Expr::Call("collate".into(), vec![self.expr(expr), collation])
            }
            E::Function(function) => self.function(function),
            E::Case {
                operand,
                conditions,
                else_result,
                ..
            } => self.case(operand.as_deref(), conditions, else_result.as_deref()),
            E::Exists { subquery, negated } => {
                negate_if(*negated, Expr::Exists(self.subquery(subquery)))
            }
            E::Subquery(query) => Expr::Subquery(self.subquery(query)),
            E::Tuple(items) => Expr::Call("row".into(), self.list(items)),
            E::CompoundFieldAccess { root, .. } => Expr::Other(vec![self.expr(root)]),
            _ => Expr::Other(Vec::new()),
        }
    }

    fn subquery(&mut self, query: &ast::Query) -> Box<crate::sql::Query> {
        Box::new(self.query(query))
    }

    pub(super) fn list(&mut self, items: &[ast::Expr]) -> Vec<Expr> {
        items.iter().map(|item| self.expr(item)).collect()
    }

    fn is_boolean(&mut self, operator: Operator, operand: &ast::Expr, value: &str) -> Expr {
        binary(operator, self.expr(operand), Expr::Literal(value.into()))
    }

    fn in_list(&mut self, target: &ast::InTarget) -> Vec<Expr> {
        match target {
            ast::InTarget::List(items) => self.list(items),
            ast::InTarget::Subquery(query) => vec![Expr::Subquery(self.subquery(query))],
            _ => vec![Expr::Other(Vec::new())],
        }
    }

    fn between(&mut self, operand: &ast::Expr, low: &ast::Expr, high: &ast::Expr) -> Expr {
        let operand = self.expr(operand);
        let upper = binary(Operator::LessOrEqual, repeat(&operand), self.expr(high));
        let lower = binary(Operator::GreaterOrEqual, operand, self.expr(low));
        binary(Operator::And, lower, upper)
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        arms: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Expr {
        let mut operand = operand.map(|operand| self.expr(operand));
        let (mut tests, mut results) = (Vec::new(), Vec::new());
        for arm in arms {
            let test = self.expr(&arm.condition);
            tests.push(match &mut operand {
                Some(operand) => {
                    let copy = repeat(operand);
                    binary(Operator::Equal, std::mem::replace(operand, copy), test)
                }
                None => test,
            });
            results.push(self.expr(&arm.result));
        }
        results.extend(otherwise.map(|result| self.expr(result)));
        Expr::Case(tests, results)
    }

    fn column(&mut self, qualifier: Option<Name>, ident: &ast::Ident) -> Expr {
        if let Some(hole) = with_holes(&ident.value) {
            return hole;
        }
        let name = lowercase(&ident.value);
        if let Some(row) = &self.proposed
            && let Some(column) = row.column(qualifier, name)
        {
            return Expr::Proposed(column);
        }
        let table = match qualifier {
            Some(qualifier) => self.resolve(qualifier),
            None if ident.quote_style.is_some() => self.only_relation(),
            None => match name.as_str() {
                "default" => return Expr::Default,
                "current_timestamp" | "current_date" | "current_time" | "localtime"
                | "localtimestamp" | "current_user" | "session_user" => {
                    return Expr::Call(name, Vec::new());
                }
                _ => self.only_relation(),
            },
        };
        Expr::Column { table, name }
    }

    fn value(&self, value: &ast::Value) -> Expr {
        match value {
            ast::Value::Null => Expr::Null,
            ast::Value::Placeholder(index) => {
                let placeholder = index
                    .parse()
                    .ok()
                    .and_then(|index: usize| self.notes.placeholders.get(index));
                placeholder.map_or(Expr::Other(Vec::new()), |found| Expr::Placeholder(*found))
            }
            ast::Value::SingleQuotedString(text) => with_holes(text)
                .unwrap_or_else(|| Expr::Literal(format!("'{}'", text.replace('\'', "''")).into())),
            other => Expr::Literal(other.to_string().into()),
        }
    }

    fn function(&mut self, function: &ast::Function) -> Expr {
        let name = last_name(&function.name);
        let mut arguments = match &function.args {
            ast::FunctionArguments::None => Vec::new(),
            ast::FunctionArguments::Subquery(query) => vec![Expr::Subquery(self.subquery(query))],
            ast::FunctionArguments::List(list) => self.arguments(&list.args),
        };
        if let Some(row) = &mut self.proposed
            && matches!(name.as_str(), "values" | "value")
            && let [Expr::Column { name: column, .. }] = arguments[..]
        {
            row.uses_values_function |= name == "values";
            return Expr::Proposed(column);
        }
        // An aggregate's `FILTER` is kept as its last argument, so that its operands are seen.
        arguments.extend(function.filter.iter().map(|filter| self.expr(filter)));
        let call = Expr::Call(name, arguments);
        match function.over {
            Some(_) => Expr::Call("over".into(), vec![call]),
            None => call,
        }
    }

    pub(super) fn arguments(&mut self, arguments: &[ast::FunctionArg]) -> Vec<Expr> {
        use ast::FunctionArg::{ExprNamed, Named, Unnamed};
        let arguments = arguments.iter().map(|argument| {
            let (Named { arg, .. } | ExprNamed { arg, .. } | Unnamed(arg)) = argument;
            match arg {
                ast::FunctionArgExpr::Expr(expr) => self.expr(expr),
                ast::FunctionArgExpr::QualifiedWildcard(table) => {
                    Expr::Star(self.resolve(last_name(table)))
                }
                _ => Expr::Star(None),
            }
        });
        arguments.collect()
    }
}

fn unary(operator: &ast::UnaryOperator, operand: Expr) -> Expr {
    match (operator, operand) {
        (ast::UnaryOperator::Not, operand) => Expr::Not(Box::new(operand)),
        (ast::UnaryOperator::Plus, operand) => operand,
        (ast::UnaryOperator::Minus, Expr::Literal(number)) if !number.starts_with(['\'', '-']) => {
            Expr::Literal(format!("-{number}").into())
        }
        (_, operand) => Expr::Other(vec![operand]),
    }
}
