//! A test that the program made of a column, as SQL that a write can repeat.

use super::reading::case_folding;
use super::term::literal;
use super::{Access, Reading, Term};
use crate::model::{Change, Fact, Tag, Test, Value};
use crate::source::Name;
use crate::sql::{Expr, Operator, Placeholder};

impl Access<'_> {
    /// A fact about one column, as SQL for the `WHERE` of `write`.
    pub fn condition_in(&self, fact: &Fact, name: Name, write: &Access) -> Option<Expr> {
        let column = Expr::Column { table: None, name };
        let column = Box::new(match fact.subject().as_origin().and_then(case_folding) {
            Some(function) => Expr::Call(function.into(), vec![column]),
            None => column,
        });

        let is_column = |value: &Value| {
            value.as_origin().is_some_and(|origin| {
                self.reading(origin) == Reading::Column(name, Change::Carried)
            })
        };
        let is_remainder = |value: &Value| {
            let is_new = |(written, new): &(Name, Term)| {
                *written == name && new.value.is_some_and(|new| new.peeled() == value)
            };
            let mut own = value
                .dependencies()
                .data()
                .filter(|one| self.reading(one.origin) != Reading::Other)
                .peekable();
            own.peek().is_some()
                && own.all(|one| one.change == Change::Decreased)
                && write.updated().iter().any(is_new)
        };
        let compare = |if_holds, otherwise, other| {
            Expr::Binary(
                if fact.holds { if_holds } else { otherwise },
                column.clone(),
                Box::new(other),
            )
        };
        // One name means one value, so a bound shares the amount's only if it is what is taken away.
        let bound = |value: &Value, is_lower: bool| {
            let is_taken = |(written, new): &(Name, Term)| {
                *written == name
                    && new
                        .dependencies
                        .data()
                        .filter(|one| self.reading(one.origin) == Reading::Other)
                        .map(|one| Some(one.origin))
                        .eq([value.as_origin()])
            };
            let is_written = |(written, new): &(Name, Term)| {
                *written == name && new.value.is_some_and(|new| new.peeled() == value)
            };
            let hint = match is_lower {
                _ if write.updated().iter().any(is_written) => &format!("new_{name}"),
                true if write.updated().iter().any(is_taken) => "amount",
                true => "minimum",
                false => "maximum",
            };
            Term::as_sql(value, Name::from(hint))
        };

        Some(match fact.test() {
            _ if !fact.is_certain => return None,
            _ if let Some(test) = self.comparison_in(fact) => match fact.holds {
                true => test.unqualified(),
                false => Expr::Not(Box::new(test.unqualified())),
            },
            Test::LessThan(other) if is_column(fact.subject()) => compare(
                Operator::Less,
                Operator::GreaterOrEqual,
                bound(other, !fact.holds),
            ),
            Test::LessThan(other) if is_column(other) => compare(
                Operator::Greater,
                Operator::LessOrEqual,
                bound(fact.subject(), fact.holds),
            ),
            // What is left must not be negative.
            Test::LessThan(zero)
                if !fact.holds
                    && zero.as_constant() == Some(Tag::Int(0))
                    && is_remainder(fact.subject()) =>
            {
                compare(
                    Operator::Less,
                    Operator::GreaterOrEqual,
                    Expr::Placeholder(Placeholder::Named("amount".into())),
                )
            }
            _ if !is_column(fact.subject()) => return None,
            Test::Is(Tag::Some) if fact.holds => Expr::Not(Box::new(Expr::IsNull(column))),
            Test::Is(Tag::Some) => Expr::IsNull(column),
            Test::Is(Tag::Bool(_)) => Expr::Binary(
                Operator::Equal,
                column,
                Box::new(literal(Tag::Bool(fact.holds))?),
            ),
            Test::Is(tag) => compare(
                Operator::Equal,
                Operator::NotEqual,
                literal(*tag).unwrap_or(Expr::Placeholder(Placeholder::Named(name))),
            ),
            _ => return None,
        })
    }

    /// A comparison of a column with its new value, as SQL that a NULL passes too.
    pub fn beaten_in(&self, fact: &Fact, name: Name) -> Option<Expr> {
        let Test::LessThan(_) = fact.test() else {
            return None;
        };
        let operator = match (self.readings(fact.subject()).next().is_some(), fact.holds) {
            (true, true) => Operator::Less,
            (true, false) => Operator::GreaterOrEqual,
            (false, true) => Operator::Greater,
            (false, false) => Operator::LessOrEqual,
        };
        let column = || Box::new(Expr::Column { table: None, name });
        let new = Expr::Placeholder(Placeholder::Named(format!("new_{name}").into()));
        let is_beaten = Expr::Binary(operator, column(), new.into());
        Some(Expr::Binary(
            Operator::Or,
            Expr::IsNull(column()).into(),
            is_beaten.into(),
        ))
    }
}
