//! Writes an [`Expr`] back as readable SQL. Columns lose their table, and positions become `?`.

use std::fmt::{self, Display, Formatter};

use super::token::is_keyword;
use super::{Expr, Operator, Placeholder, Query};

/// The precedence of comparisons; `NOT`, `AND` and `OR` are below it, and arithmetic above.
const COMPARISON: u8 = 4;

impl Operator {
    pub fn text(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NullSafeEqual => "IS NOT DISTINCT FROM",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::And => "AND",
            Self::Or => "OR",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Other(text) => text,
        }
    }
}

fn precedence(expr: &Expr) -> u8 {
    match expr {
        Expr::Binary(Operator::Or, ..) => 1,
        Expr::Binary(Operator::And, ..) => 2,
        Expr::Not(_) => 3,
        Expr::Binary(Operator::Other("*" | "/" | "%"), ..) => 7,
        Expr::Binary(Operator::Add | Operator::Subtract, ..) => 6,
        Expr::Binary(Operator::Other(_), ..) => 5,
        Expr::Binary(..) | Expr::IsNull(_) | Expr::In(..) => COMPARISON,
        _ => u8::MAX,
    }
}

/// In parentheses if it binds less tightly than `least`.
fn operand(expr: &Expr, least: u8) -> impl Display {
    fmt::from_fn(move |f| match precedence(expr) < least {
        true => write!(f, "({expr})"),
        false => expr.fmt(f),
    })
}

fn joined<T: Display>(items: impl Iterator<Item = T> + Clone, separator: &str) -> impl Display {
    fmt::from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(index, item)| {
            write!(f, "{}{item}", if index > 0 { separator } else { "" })
        })
    })
}

fn identifier(name: &str) -> impl Display {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_') && !is_keyword(name);
    fmt::from_fn(move |f| match is_plain {
        true => f.write_str(name),
        false => write!(f, "\"{}\"", name.replace('"', "\"\"")),
    })
}

fn subquery(query: &Query, f: &mut Formatter) -> fmt::Result {
    let outputs = query.outputs.iter().map(|output| &output.expr);
    write!(f, "(SELECT {}", joined(outputs, ", "))?;
    let tables = query.table.iter().chain(&query.joined);
    let tables = tables.chain(&query.derived).map(|table| identifier(table));
    if tables.clone().next().is_some() {
        write!(f, " FROM {}", joined(tables, ", "))?;
    }
    if !query.filter.is_empty() {
        let conjuncts = query.filter.iter().map(|conjunct| operand(conjunct, 2));
        write!(f, " WHERE {}", joined(conjuncts, " AND "))?;
    }
    f.write_str(")")
}

fn call(name: &str, arguments: &[Expr], f: &mut Formatter) -> fmt::Result {
    let list = joined(arguments.iter(), ", ");
    match (name, arguments) {
        ("row", _) => write!(f, "({list})"),
        ("array", _) => write!(f, "ARRAY[{list}]"),
        ("interval", _) => write!(f, "INTERVAL {list}"),
        ("over", _) => write!(f, "{list} OVER (…)"),
        ("collate", [text, collation]) => {
            write!(f, "{} COLLATE {collation}", operand(text, u8::MAX))
        }
        (_, []) if name.starts_with("current_") || name.starts_with("localtime") => {
            f.write_str(name)
        }
        _ => write!(f, "{name}({list})"),
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Column { name, .. } => identifier(name).fmt(f),
            Self::Star(_) => f.write_str("*"),
            Self::Proposed(name) => write!(f, "EXCLUDED.{}", identifier(name)),
            // Names that start so are the analysis's own, and mean nothing to the user.
            Self::Placeholder(Placeholder::Named(name)) if !name.starts_with("__") => {
                write!(f, ":{name}")
            }
            Self::Placeholder(_) => f.write_str("?"),
            Self::Literal(text) => f.write_str(text),
            Self::Null => f.write_str("NULL"),
            Self::Default => f.write_str("DEFAULT"),
            Self::Binary(operator, left, right) => {
                let level = precedence(self);
                let left = operand(left, level + u8::from(level == COMPARISON));
                write!(
                    f,
                    "{left} {} {}",
                    operator.text(),
                    operand(right, level + 1)
                )
            }
            Self::Not(inner) => match &**inner {
                Self::IsNull(value) => write!(f, "{} IS NOT NULL", operand(value, COMPARISON + 1)),
                _ => write!(f, "NOT {}", operand(inner, u8::MAX)),
            },
            Self::IsNull(value) => write!(f, "{} IS NULL", operand(value, COMPARISON + 1)),
            Self::In(needle, list) => {
                write!(f, "{} IN ", operand(needle, COMPARISON + 1))?;
                match &list[..] {
                    [Self::Subquery(query)] => subquery(query, f),
                    _ => call("row", list, f),
                }
            }
            Self::Call(name, arguments) => call(name, arguments, f),
            Self::Case(tests, results) => {
                f.write_str("CASE")?;
                for (test, result) in tests.iter().zip(results) {
                    write!(f, " WHEN {test} THEN {result}")?;
                }
                if let Some(otherwise) = results.get(tests.len()) {
                    write!(f, " ELSE {otherwise}")?;
                }
                f.write_str(" END")
            }
            Self::Exists(query) => f.write_str("EXISTS ").and_then(|()| subquery(query, f)),
            Self::Subquery(query) => subquery(query, f),
            Self::Other(_) => f.write_str("…"),
        }
    }
}
