//! Builds expressions, and gives each of a user's placeholders a name, so that parts of several
//! statements can be put into one. Knows nothing of how they are written.

use crate::source::Name;
use crate::sql::{Assignment, Expr, Operator, Output, Placeholder, Query, Verb};

pub fn column(name: Name) -> Expr {
    Expr::Column { table: None, name }
}

pub fn column_name(expr: &Expr) -> Option<Name> {
    match expr {
        Expr::Column { name, .. } => Some(*name),
        _ => None,
    }
}

pub fn value(name: &str) -> Expr {
    Expr::Placeholder(Placeholder::Named(name.into()))
}

pub fn literal(text: &str) -> Expr {
    Expr::Literal(text.into())
}

pub fn binary(left: Expr, operator: Operator, right: Expr) -> Expr {
    Expr::Binary(operator, Box::new(left), Box::new(right))
}

pub fn is_null(expr: Expr) -> Expr {
    Expr::IsNull(Box::new(expr))
}

pub fn output(expr: Expr) -> Output {
    Output { name: None, expr }
}

pub fn assign(column: Name, value: Expr) -> Assignment {
    Assignment { column, value }
}

pub fn mentions(expr: &Expr, name: Name) -> bool {
    expr.columns().any(|each| each == name)
}

/// Whether two expressions differ at most in how their columns are qualified.
pub fn same(left: &Expr, right: &Expr) -> bool {
    left.walk().count() == right.walk().count()
        && left.walk().zip(right.walk()).all(|pair| match pair {
            (Expr::Column { name: a, .. }, Expr::Column { name: b, .. })
            | (Expr::Call(a, _), Expr::Call(b, _)) => a == b,
            (Expr::Binary(a, ..), Expr::Binary(b, ..)) => a == b,
            (Expr::Not(_), Expr::Not(_))
            | (Expr::IsNull(_), Expr::IsNull(_))
            | (Expr::In(..), Expr::In(..)) => true,
            (a, b) => a == b,
        })
}

/// Names placeholders after their columns. Different placeholders get different names, also when
/// they come from different statements.
#[derive(Default)]
pub struct Namer {
    taken: Vec<Name>,
    in_this_statement: Vec<(Placeholder, Name)>,
    /// The columns that this statement updates, whose tested values are the old ones.
    updated: Vec<Name>,
}

impl Namer {
    pub fn named(&mut self, query: &Query) -> Query {
        self.in_this_statement.clear();
        self.updated.clear();
        if query.verb == Verb::Update {
            self.updated
                .extend(query.assignments.iter().map(|each| each.column));
        }
        let mut query = query.clone();
        self.query(&mut query);
        query
    }

    /// A value that no statement so far has.
    pub fn fresh(&mut self, hint: &str) -> Expr {
        value(&self.take(hint))
    }

    fn take(&mut self, hint: &str) -> Name {
        let mut name = Name::from(hint);
        let mut count = 1;
        while self.taken.contains(&name) {
            count += 1;
            name = format!("{hint}_{count}").as_str().into();
        }
        self.taken.push(name);
        name
    }

    fn query(&mut self, query: &mut Query) {
        // A placeholder that picks the row and is also stored is best known by the key.
        for test in &mut query.filter {
            self.expr(test, "value");
        }
        let on_conflict = query.conflict.iter_mut().flat_map(|c| &mut c.assignments);
        for assignment in query.assignments.iter_mut().chain(on_conflict) {
            self.expr(&mut assignment.value, &assignment.column);
        }
        for test in query.conflict.iter_mut().flat_map(|c| &mut c.filter) {
            self.expr(test, "value");
        }
        for output in &mut query.outputs {
            self.expr(&mut output.expr, "key");
        }
        if let Some(limit) = &mut query.limit {
            self.expr(limit, "limit");
        }
    }

    fn tested(&self, expr: &Expr, otherwise: &str) -> String {
        match expr.columns().next() {
            Some(name) if self.updated.contains(&name) => format!("old_{name}"),
            Some(name) => name.to_string(),
            None => otherwise.to_owned(),
        }
    }

    fn expr(&mut self, expr: &mut Expr, hint: &str) {
        let inner_hint = match expr {
            Expr::Binary(Operator::Add | Operator::Subtract, ..) => "amount".to_owned(),
            Expr::Binary(..) | Expr::In(..) => self.tested(expr, hint),
            _ => hint.to_owned(),
        };
        let operands: Vec<&mut Expr> = match expr {
            Expr::Placeholder(placeholder) => {
                *placeholder = Placeholder::Named(self.name_of(*placeholder, hint));
                return;
            }
            Expr::Subquery(query) | Expr::Exists(query) => return self.query(query),
            Expr::Binary(_, left, right) => vec![left, right],
            Expr::Not(inner) | Expr::IsNull(inner) => vec![inner],
            Expr::In(needle, list) => std::iter::once(&mut **needle).chain(list).collect(),
            Expr::Call(_, list) | Expr::Other(list) => list.iter_mut().collect(),
            Expr::Case(tests, results) => tests.iter_mut().chain(results).collect(),
            _ => return,
        };
        for operand in operands {
            self.expr(operand, &inner_hint);
        }
    }

    fn name_of(&mut self, placeholder: Placeholder, hint: &str) -> Name {
        let mut known = self.in_this_statement.iter();
        if let Some((_, name)) = known.find(|(each, _)| *each == placeholder) {
            return *name;
        }
        let name = match placeholder {
            Placeholder::Named(name) if !name.starts_with(Placeholder::GENERATED) => {
                self.take(&name)
            }
            _ => self.take(hint),
        };
        self.in_this_statement.push((placeholder, name));
        name
    }
}

/// A statement that is used alone, with its placeholders named.
pub fn named(query: &Query) -> Query {
    Namer::default().named(query)
}
