//! What a part of a statement's result stands for, and what a test of it says.

use super::term::{change_in, constant_named};
use super::{Access, Term};
use crate::model::{Change, Fact, Fetch, LENGTH, Origin, Root, Tag, Test, Value};
use crate::source::Name;
use crate::sql::{Expr, Operator};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A column of the access's table, and how the select list changed it.
    Column(Name, Change),
    /// How many rows there are; whether there are any is the same to a test against zero.
    Count(Change),
    Sum(Name),
    Greatest(Name, Change),
    WholeRow,
    Other,
}

impl<'e> Access<'e> {
    /// Whether it returns one row that sums up many.
    pub fn is_aggregate(&self) -> bool {
        let outputs = self.event.query().map_or(&[][..], |outer| &outer.outputs);
        !self.query.grouped
            && outputs
                .iter()
                .filter(|output| !matches!(output.expr, Expr::Column { .. }))
                .any(|output| {
                    matches!(
                        self.meaning(&output.expr),
                        Reading::Count(_) | Reading::Sum(_) | Reading::Greatest(..)
                    )
                })
    }

    /// The column by which it takes the last row, if it does.
    pub fn last_by(&self) -> Option<Name> {
        let by = self
            .query
            .order_by
            .first()
            .filter(|by| by.descending && self.query.limit.is_some())?;
        by.expr
            .columns()
            .next()
            .filter(|_| self.event.fetch != Fetch::All)
    }

    pub fn reading(&self, origin: Origin) -> Reading {
        let Some(outer) = self.event.query() else {
            return Reading::Other;
        };
        match origin.root {
            Root::Count(id) if id == self.event.id && !self.is_aggregate() => {
                return Reading::Count(Change::Carried);
            }
            Root::Row(id) if id == self.event.id => {}
            _ => return Reading::Other,
        }
        // A tuple around one whole row, or a row around one tuple, adds a position that says nothing.
        let named = |field: Name| {
            outer.outputs.iter().find(|output| {
                output
                    .name
                    .is_some_and(|name| field.eq_ignore_ascii_case(&name))
            })
        };
        let has_star = outer
            .outputs
            .iter()
            .any(|output| matches!(output.expr, Expr::Star(_)));
        let field = origin.first_field();
        let output = match (field, &outer.outputs[..]) {
            (Some(field), _) if field == *LENGTH && self.event.fetch == Fetch::Any => {
                return Reading::Count(Change::Carried);
            }
            (_, [only]) if !has_star => Some(only),
            (None, _) => return Reading::WholeRow,
            (Some(field), outputs) => match field.parse::<usize>() {
                Ok(position) if !has_star => outputs.get(position),
                _ => origin.fields().take(2).find_map(named),
            },
        };
        if let Some(output) = output {
            return self.meaning(&output.expr);
        }
        let is_column = |name: &Name| match self.schema {
            Some(table) => table.column(*name).is_some(),
            None => {
                self.query.joined.is_empty() && name.parse::<usize>().is_err() && *name != *LENGTH
            }
        };
        let by_position = || {
            let columns = &self
                .schema
                .filter(|_| self.query.joined.is_empty())?
                .columns;
            Some(columns.get(field?.parse::<usize>().ok()?)?.name)
        };
        let column = origin.fields().take(2).find(is_column).or_else(by_position);
        column.filter(|_| has_star).map_or(Reading::Other, |name| {
            Reading::Column(name, Change::Carried)
        })
    }

    pub fn meaning(&self, expr: &Expr) -> Reading {
        if let Some(name) = self.column_behind(expr).or_else(|| self.joined_on(expr)) {
            return Reading::Column(name, Change::Carried);
        }
        let change = change_in(expr);
        for part in expr.walk() {
            let column = || part.walk().find_map(|inner| self.column_behind(inner));
            match part {
                Expr::Exists(query)
                    if std::ptr::eq(&**query, self.query)
                        && (std::ptr::eq(part, expr) || is_not_exists(expr)) =>
                {
                    return Reading::Count(change);
                }
                Expr::Subquery(query) if std::ptr::eq(&**query, self.query) => {
                    return match query
                        .outputs
                        .first()
                        .map_or(Reading::Other, |output| self.meaning(&output.expr))
                    {
                        Reading::Greatest(name, inner) => {
                            Reading::Greatest(name, inner.max(change))
                        }
                        Reading::Column(name, inner) => Reading::Column(name, inner.max(change)),
                        Reading::Count(inner) => Reading::Count(inner.max(change)),
                        other => other,
                    };
                }
                Expr::Call(name, arguments) => match name.as_str() {
                    // With a `FILTER`, zero does not say that the read found no row.
                    "count" if arguments.len() > 1 => {
                        return Reading::Count(change.max(Change::Combined));
                    }
                    "count" => return Reading::Count(change),
                    "sum" | "total" => return column().map_or(Reading::Other, Reading::Sum),
                    "max" => {
                        return column()
                            .map_or(Reading::Other, |name| Reading::Greatest(name, change));
                    }
                    "over" | "array_agg" | "json_agg" | "jsonb_agg" | "string_agg"
                    | "group_concat" | "avg" | "min" => break,
                    _ => {}
                },
                _ if let Some(name) = self.column_behind(part) => {
                    return Reading::Column(name, change);
                }
                _ => {}
            }
        }
        Reading::Other
    }

    /// The table's column that an expression names, itself or through the CTE or subquery that it is read in.
    fn column_behind(&self, expr: &Expr) -> Option<Name> {
        let Expr::Column { table, name } = *expr else {
            return None;
        };
        if table.is_none() || table != self.query.alias {
            return self.owns(table, name).then_some(name);
        }
        let outputs = &self.query.outputs;
        match outputs
            .iter()
            .find(|output| output.name == Some(name))
            .map(|output| &output.expr)
        {
            Some(&Expr::Column { table, name }) => self.owns(table, name).then_some(name),
            Some(_) => None,
            None => outputs
                .iter()
                .any(|output| matches!(output.expr, Expr::Star(_)))
                .then_some(name),
        }
    }

    /// The table's column that an inner join makes equal to another table's.
    fn joined_on(&self, other: &Expr) -> Option<Name> {
        let conjuncts = self
            .query
            .filter
            .iter()
            .filter(|_| matches!(other, Expr::Column { .. }));
        conjuncts.into_iter().find_map(|conjunct| match conjunct {
            Expr::Binary(Operator::Equal, own, theirs)
            | Expr::Binary(Operator::Equal, theirs, own)
                if **theirs == *other =>
            {
                self.column_behind(own)
            }
            _ => None,
        })
    }

    /// What the data in a value stands for, where it comes from this access.
    pub fn readings<'v>(&self, value: &'v Value) -> impl Iterator<Item = Reading> + use<'e, 'v> {
        let this = *self;
        value
            .dependencies()
            .data()
            .map(move |one| this.reading(one.origin))
            .filter(|reading| *reading != Reading::Other)
    }

    /// The comparison whose outcome the read returned, if a fact tests that.
    pub fn comparison_in(&self, fact: &Fact) -> Option<&'e Expr> {
        let origin = fact.subject().as_origin().filter(|origin| {
            origin.root == Root::Row(self.event.id)
                && matches!(fact.test(), Test::Is(Tag::Bool(true)))
        })?;
        let output = match &self.event.query()?.outputs[..] {
            [only] => only,
            all => {
                let field = origin.first_field()?;
                field
                    .parse::<usize>()
                    .ok()
                    .and_then(|position| all.get(position))
                    .or_else(|| all.iter().find(|output| output.name == Some(field)))?
            }
        };
        let Expr::Binary(operator, _, bound) = &output.expr else {
            return None;
        };
        let is_about_any = matches!((operator, &**bound), (Operator::Greater | Operator::LessOrEqual, Expr::Literal(text)) if text == "0")
            || matches!((operator, &**bound), (Operator::GreaterOrEqual | Operator::Less, Expr::Literal(text)) if text == "1");
        let is_count = matches!(self.meaning(&output.expr), Reading::Count(_));
        (matches!(
            operator,
            Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual
        ) && !(is_count && is_about_any))
            .then_some(&output.expr)
    }

    /// Whether a fact says that a row was found, or that none was.
    pub fn presence(&self, fact: &Fact) -> Option<bool> {
        let is_count = |value: &Value| {
            let mut data = value.dependencies().data().peekable();
            data.peek().is_some()
                && data.all(|one| {
                    !one.change.is_arithmetic()
                        && self.reading(one.origin) == Reading::Count(Change::Carried)
                })
        };
        let subject = fact.subject();
        let is_positive = match fact.test() {
            Test::Is(Tag::Bool(_)) if self.comparison_in(fact).is_some() => return None,
            Test::Is(Tag::Int(0)) if is_count(subject) => false,
            Test::Is(Tag::Int(1) | Tag::Bool(true)) if is_count(subject) => true,
            Test::LessThan(other)
                if subject.as_constant() == Some(Tag::Int(0)) && is_count(other) =>
            {
                true
            }
            Test::LessThan(other)
                if other.as_constant() == Some(Tag::Int(1)) && is_count(subject) =>
            {
                false
            }

            Test::Is(Tag::Some) if self.event.fetch == Fetch::Any && !self.is_aggregate() => {
                subject
                    .as_origin()
                    .filter(|origin| origin.root == Root::Row(self.event.id))?;
                let is_nullable = |reading| matches!(reading, Reading::Column(name, _) if self.schema.and_then(|table| table.column(name)).is_some_and(|column| !column.not_null && !self.is_key_column(name)));
                (!self.readings(subject).any(is_nullable)).then_some(true)?
            }
            _ => return None,
        };
        let outputs = self.event.query().map_or(&[][..], |outer| &outer.outputs);
        let asks_for_none = |expr: &Expr| {
            is_not_exists(expr)
                || matches!(fact.test(), Test::Is(Tag::Bool(_)))
                    && matches!(expr, Expr::Binary(Operator::Equal, _, bound) if matches!(**bound, Expr::Literal(text) if text == "0"))
        };
        let is_negated = matches!(outputs, [only] if asks_for_none(&only.expr));
        Some((is_positive == fact.holds) != is_negated)
    }

    /// Whether a fact says that an outer join found no row of this table: a column that is never NULL is NULL.
    pub fn is_unmatched(&self, fact: &Fact) -> bool {
        let is_required = |name: Name| {
            let own = Expr::Column {
                table: Some(self.table),
                name,
            };
            self.query.outputs.iter().any(|output| output.expr == own)
                && self
                    .schema
                    .and_then(|table| table.column(name))
                    .is_some_and(|column| column.not_null)
        };
        let Some(origin) = fact.subject().as_origin() else {
            return false;
        };
        !fact.holds
            && matches!(fact.test(), Test::Is(Tag::Some))
            && self.query.table != Some(self.table)
            && origin.first_field().is_some()
            && matches!(self.reading(origin), Reading::Column(name, Change::Carried) if is_required(name))
    }

    /// The columns whose values a fact tests.
    pub fn tested_columns(&self, fact: &Fact) -> Vec<Name> {
        let readings = fact.operands().flat_map(|operand| self.readings(operand));
        let columns = readings.filter_map(|reading| match reading {
            Reading::Column(name, _) => Some(name),
            _ => None,
        });
        columns.filter(|_| self.presence(fact).is_none()).collect()
    }

    /// Whether a fact tests a column's own value, and not a part of it or something made from it.
    pub fn tests_exactly(&self, fact: &Fact, column: Name) -> bool {
        let is_column = |value: &Value| {
            let mut data = value.dependencies().data();
            let (Some(only), None) = (data.next(), data.next()) else {
                return false;
            };
            let is_whole = only.origin.fields().last().is_none_or(|last| {
                last == column
                    || case_folding(only.origin).is_some()
                    || only.origin.fields().count() == 1 && last != *LENGTH && !self.is_scalar()
                    || last.parse::<usize>().is_ok()
            });
            is_whole
                && only.change == Change::Carried
                && self.reading(only.origin) == Reading::Column(column, Change::Carried)
        };
        fact.operands().any(is_column) && self.presence(fact).is_none()
    }

    fn is_scalar(&self) -> bool {
        self.event.query().is_some_and(
            |outer| matches!(&outer.outputs[..], [only] if !matches!(only.expr, Expr::Star(_))),
        )
    }

    /// Whether writing `new` to the column that a fact tests makes the test fail the next time.
    pub fn is_undone_by(fact: &Fact, new: &Term) -> bool {
        match fact.test() {
            Test::Is(Tag::Some) => fact.is_certain && fact.holds == new.is_null(),
            Test::Is(tag @ Tag::Bool(_)) => {
                fact.is_certain
                    && new.constant().is_some()
                    && (new.constant() == constant_named(*tag)) != fact.holds
            }
            Test::Is(tag) if fact.holds => {
                new.constant() != constant_named(*tag)
                    && (fact.is_certain || new.constant().is_some())
            }
            Test::Is(tag) => {
                fact.is_certain
                    && new.constant().is_some()
                    && new.constant() == constant_named(*tag)
            }
            Test::LessThan(_) => {
                fact.is_certain && (new.is_clock() || Self::compares_with(fact, new))
            }
            Test::Equals(_) => false,
        }
    }

    /// Whether a fact compares something with the very value that is then written.
    pub fn compares_with(fact: &Fact, new: &Term) -> bool {
        matches!(fact.test(), Test::LessThan(_))
            && matches!(new.expr, Expr::Placeholder(_))
            && new.value.is_some_and(|value| {
                value.is_symbolic() && fact.operands().any(|side| side == value.peeled())
            })
    }

    /// A fact that compares a column with a value from the program, as part of a key.
    pub fn equality_in(&self, fact: &'e Fact) -> Option<super::Equality<'e>> {
        let (Test::Equals(right), [column]) = (fact.test(), &self.tested_columns(fact)[..]) else {
            return None;
        };
        let other = [fact.subject(), right]
            .into_iter()
            .find(|value| self.readings(value).next().is_none())?;
        Some(super::Equality::on(*column, Term::of_value(other)))
    }

    /// The state that a fact says a column is in.
    pub fn state_in(&self, fact: &Fact, column: Name) -> Option<Name> {
        match fact.test() {
            Test::Is(tag @ (Tag::Text(_) | Tag::Variant(_) | Tag::Int(_)))
                if fact.holds && self.tested_columns(fact) == [column] =>
            {
                constant_named(*tag)
            }
            _ => None,
        }
    }
}

/// The SQL function that does what `to_lowercase` or its like did to a value.
pub(super) fn case_folding(origin: Origin) -> Option<&'static str> {
    match origin.fields().last()?.as_str() {
        "to_lowercase" | "to_ascii_lowercase" => Some("lower"),
        "to_uppercase" | "to_ascii_uppercase" => Some("upper"),
        _ => None,
    }
}

fn is_not_exists(expr: &Expr) -> bool {
    matches!(expr, Expr::Not(inner) if matches!(**inner, Expr::Exists(_)))
}
