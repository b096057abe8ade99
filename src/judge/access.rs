//! One statement's use of one table.

use super::indirect::is_edit_time;
use super::term::change_in;
use super::{Reading, Term, World};
use crate::engine::Engine;
use crate::model::{Change, Dependencies, Event, Root, Shape, Tag, Value};
use crate::schema::Table;
use crate::source::Name;
use crate::sql::{Assignment, ConflictForm, Expr, Operator, Query, Verb};

#[derive(Clone, Copy, Debug)]
pub struct Access<'e> {
    pub event: &'e Event,
    /// The part of the statement that names the table.
    pub query: &'e Query,
    pub table: Name,
    pub schema: Option<&'e Table>,
    pub engine: Option<Engine>,
}

/// A conjunct that pins a column, or an expression over one, to a value.
#[derive(Clone, Debug)]
pub struct Equality<'e> {
    pub part: std::borrow::Cow<'e, Expr>,
    pub column: Name,
    pub term: Term<'e>,
    /// The value is a list or a subquery.
    pub is_many: bool,
    /// `None` for a comparison that the program makes.
    pub conjunct: Option<&'e Expr>,
}

impl<'e> Equality<'e> {
    /// A comparison that is not one of the statement's own conjuncts.
    pub fn on(column: Name, term: Term<'e>) -> Self {
        let part = std::borrow::Cow::Owned(Expr::Column {
            table: None,
            name: column,
        });
        Self {
            part,
            column,
            term,
            is_many: false,
            conjunct: None,
        }
    }
}

impl<'e> Access<'e> {
    pub fn new(world: &World<'e>, event: &'e Event, query: &'e Query, table: Name) -> Self {
        Self {
            event,
            query,
            table,
            schema: world.table(event, table),
            engine: world.engine(event),
        }
    }

    pub fn writing(world: &World<'e>, event: &'e Event) -> Option<Self> {
        let query = event.query()?.write()?;
        Some(Self::new(world, event, query, query.table?))
    }

    /// What a statement's result is about: the table that it writes, or else the first that it reads.
    pub fn of(world: &World<'e>, event: &'e Event) -> Option<Self> {
        let outer = event.query()?;
        let first_read = || {
            outer
                .table
                .map(|_| outer)
                .or_else(|| outer.all().into_iter().find(|part| part.table.is_some()))
        };
        let query = outer.write().or_else(first_read)?;
        Some(Self::new(world, event, query, query.table?))
    }

    /// The same read, as a use of a table that it joins.
    pub fn on(&self, world: &World<'e>, table: Name) -> Option<Self> {
        if table == self.table {
            return Some(*self);
        }
        let is_named =
            |part: &Expr| matches!(part, Expr::Column { table: Some(name), .. } if *name == table);
        (self.query.joined.contains(&table)
            || self.query.filter.iter().flat_map(Expr::walk).any(is_named))
        .then(|| Self {
            table,
            schema: world.table(self.event, table),
            ..*self
        })
    }

    pub fn verb(&self) -> Verb {
        self.query.verb
    }

    pub fn keys_known(&self) -> bool {
        self.schema.is_some_and(|table| table.keys_known)
    }

    /// An insert that also changes a row that is already there.
    pub fn overwrites(&self) -> bool {
        self.query.conflict.as_ref().is_some_and(|conflict| {
            conflict.form == ConflictForm::Replace || !conflict.assignments.is_empty()
        })
    }

    pub fn owns(&self, table: Option<Name>, column: Name) -> bool {
        match table {
            Some(table) => table == self.table,
            None => {
                self.query.joined.is_empty()
                    || self
                        .schema
                        .is_none_or(|schema| schema.column(column).is_some())
            }
        }
    }

    /// This table's columns in an expression.
    pub fn columns_in<'x>(&self, expr: &'x Expr) -> impl Iterator<Item = Name> + use<'e, 'x> {
        let this = *self;
        expr.walk().filter_map(move |part| match part {
            Expr::Column { table, name } if this.owns(*table, *name) => Some(*name),
            _ => None,
        })
    }

    pub fn term(&self, expr: &'e Expr) -> Term<'e> {
        Term::new(self.event, expr)
    }

    pub fn equality(&self, conjunct: &'e Expr) -> Option<Equality<'e>> {
        let pin = |part: &'e Expr, term: Term<'e>, is_many| {
            let column = self
                .columns_in(part)
                .next()
                .filter(|_| term.expr.columns().next().is_none())?;
            Some(Equality {
                part: std::borrow::Cow::Borrowed(part),
                column,
                term,
                is_many,
                conjunct: Some(conjunct),
            })
        };
        match conjunct {
            Expr::Binary(Operator::Equal | Operator::NullSafeEqual, left, right) => {
                pin(left, self.term(right), false).or_else(|| pin(right, self.term(left), false))
            }
            Expr::In(part, list) => {
                let mut term = self.term(list.first()?);
                list.iter().for_each(|item| {
                    term.dependencies
                        .extend(&self.event.dependencies_of(item), Change::Carried)
                });
                pin(part, term, true)
            }
            Expr::IsNull(part) => pin(part, Term::null(self.event), false),
            Expr::Column { .. } => pin(conjunct, Term::boolean(self.event, true), false),
            Expr::Not(part) if matches!(**part, Expr::Column { .. }) => {
                pin(part, Term::boolean(self.event, false), false)
            }
            _ => None,
        }
    }

    pub fn equalities(&self) -> Vec<Equality<'e>> {
        self.query
            .filter
            .iter()
            .filter_map(|conjunct| self.equality(conjunct))
            .collect()
    }

    /// The conjuncts on this table that are neither equalities nor joins.
    pub fn other_conjuncts(&self) -> impl Iterator<Item = &'e Expr> + use<'e> {
        let this = *self;
        let is_join = |conjunct: &Expr| {
            matches!(conjunct, Expr::Binary(Operator::Equal, left, right)
                if matches!((&**left, &**right), (Expr::Column { table: a, .. }, Expr::Column { table: b, .. }) if a != b))
        };
        (self.query.filter.iter()).filter(move |conjunct| {
            this.equality(conjunct).is_none()
                && !is_join(conjunct)
                && this.columns_in(conjunct).next().is_some()
        })
    }

    /// Whether a column is part of a unique key or, with no schema, is named like one.
    pub fn is_key_column(&self, column: Name) -> bool {
        match self.schema.filter(|table| !table.keys.is_empty()) {
            Some(table) => table.keys.iter().any(|key| {
                key.parts
                    .iter()
                    .any(|part| part.columns().any(|name| name == column))
            }),
            None => column == "id" || column == "uuid" || column.ends_with("_id"),
        }
    }

    /// Whether its equalities pick at most one row.
    pub fn is_one_row(&self) -> bool {
        let pinned: Vec<Name> = self
            .equalities()
            .iter()
            .filter(|one| !one.is_many)
            .map(|one| one.column)
            .collect();
        match self.schema.filter(|table| !table.keys.is_empty()) {
            Some(table) => table.keys.iter().any(|key| {
                key.parts
                    .iter()
                    .chain(&key.filter)
                    .flat_map(Expr::columns)
                    .all(|name| pinned.contains(&name))
            }),
            None => pinned.iter().any(|name| name == "id" || name == "uuid"),
        }
    }

    fn column_name(&self, assignment: &Assignment) -> Name {
        let by_position = || {
            Some(
                self.schema?
                    .columns
                    .get(assignment.column.parse::<usize>().ok()?)?
                    .name,
            )
        };
        by_position().unwrap_or(assignment.column)
    }

    /// The columns that an insert supplies.
    pub fn inserted(&self) -> Vec<(Name, Term<'e>)> {
        self.inserted_where(|_| true).collect()
    }

    fn inserted_where(
        &self,
        is_wanted: impl Fn(&Name) -> bool,
    ) -> impl Iterator<Item = (Name, Term<'e>)> {
        let is_insert = matches!(self.verb(), Verb::Insert | Verb::Merge);
        let assignments = self
            .query
            .assignments
            .iter()
            .filter(move |one| is_insert && one.value != Expr::Default);
        let named = assignments
            .map(|one| (self.column_name(one), one))
            .filter(move |(name, _)| is_wanted(name));
        named
            .map(|(name, one)| (name, self.term(&one.value)))
            .filter(|(_, term)| !self.leaves_out(term))
    }

    /// The columns that are written in a row that exists already.
    pub fn updated(&self) -> Vec<(Name, Term<'e>)> {
        let conflict = self.query.conflict.as_ref();
        let assignments = match (self.verb(), conflict) {
            (Verb::Update, _) => &self.query.assignments,
            (Verb::Insert, Some(conflict)) if conflict.form == ConflictForm::Replace => {
                return self.inserted();
            }
            (Verb::Insert, Some(conflict)) => &conflict.assignments,
            _ => return Vec::new(),
        };
        assignments
            .iter()
            .filter_map(|one| Some((one.column, self.written_term(one.column, &one.value)?)))
            .collect()
    }

    /// `None` if the column keeps its value.
    fn written_term(&self, column: Name, expr: &'e Expr) -> Option<Term<'e>> {
        let is_itself = |expr: &Expr| matches!(expr, Expr::Column { name, .. } if *name == column);
        let proposed = |name: Name| {
            self.inserted_where(move |inserted| *inserted == name)
                .next()
                .map(|(_, term)| term)
        };
        match expr {
            _ if is_itself(expr) => None,
            Expr::Proposed(name) => proposed(*name).or_else(|| Some(self.term(expr))),
            Expr::Call(name, args)
                if name == "coalesce" && args.len() == 2 && is_itself(&args[1]) =>
            {
                self.written_term(column, &args[0])
                    .filter(|term| !term.is_null() && !self.leaves_out(term))
            }
            _ => {
                let mut term = self.term(expr);
                for part in expr.walk() {
                    if let Expr::Proposed(name) = part
                        && let Some(inner) = proposed(*name)
                    {
                        term.dependencies
                            .extend(&inner.dependencies, Change::Carried);
                    }
                }
                Some(term)
            }
        }
    }

    /// Only an ORM drops a column whose value is not set. Text that is written by hand binds it.
    fn leaves_out(&self, term: &Term) -> bool {
        let is_generated = self
            .event
            .session
            .as_ref()
            .is_some_and(|session| session.kind.library.writes_sql());
        is_generated && term.value.is_some_and(is_left_out)
    }

    /// How a column is changed from its own value, inside the statement.
    pub fn relative_change(&self, column: Name, term: &Term) -> Option<Change> {
        let change = change_in(term.expr);
        (change > Change::Carried && self.columns_in(term.expr).any(|name| name == column))
            .then_some(change)
    }

    /// Whether the schema says that a column is no number.
    pub fn holds_text(&self, column: Name) -> bool {
        let declared = self.schema.and_then(|table| table.column(column));
        declared.is_some_and(|column| {
            ["char", "text", "json", "blob", "bytea"]
                .iter()
                .any(|word| column.data_type.contains(word))
        })
    }

    /// Whether running it twice counts twice.
    pub fn increments(&self) -> bool {
        let counts = |(column, term): &(Name, Term)| {
            !column.contains("version")
                && !column.contains("revision")
                && !is_edit_time(column)
                && self
                    .relative_change(*column, term)
                    .is_some_and(Change::is_arithmetic)
        };
        self.updated().iter().any(counts) && !self.has_one_winner()
    }

    /// Everything that a write tests before it changes a row.
    pub fn conditions(&self) -> impl Iterator<Item = &'e Expr> + use<'e> {
        self.query.filter.iter().chain(
            self.query
                .conflict
                .iter()
                .flat_map(|conflict| &conflict.filter),
        )
    }

    pub fn tests_column(&self, column: Name) -> bool {
        self.conditions()
            .any(|conjunct| self.columns_in(conjunct).any(|name| name == column))
    }

    /// The values that pick its rows.
    pub fn own_key(&self) -> Dependencies {
        let target = self
            .query
            .conflict
            .as_ref()
            .map_or(&[][..], |conflict| &conflict.target);
        let picks = |column: &Name| match target {
            [] => self.is_key_column(*column) || column.ends_with("_id") || !self.keys_known(),
            parts => parts
                .iter()
                .flat_map(Expr::columns)
                .any(|name| name == *column),
        };
        let is_whole = self
            .event
            .query()
            .is_some_and(|outer| std::ptr::eq(outer, self.query) || outer.write().is_none());
        Dependencies::gather(|all| {
            for (_, term) in self.inserted_where(picks) {
                all.extend(&term.dependencies, Change::Carried);
            }
            if let Some(sent) = self.event.sent().filter(|_| is_whole) {
                let values = sent
                    .filter_inputs
                    .iter()
                    .filter_map(|placeholder| self.event.bound(*placeholder));
                return values.for_each(|value| all.extend(value.dependencies(), Change::Carried));
            }
            for conjunct in self.query.all().into_iter().flat_map(|part| &part.filter) {
                all.extend(&self.event.dependencies_of(conjunct), Change::Carried);
            }
        })
    }

    /// Those, and the values that picked the rows from which they were taken.
    pub fn key(&self, world: &World<'e>) -> Dependencies {
        let mut all = self.own_key();
        for _ in 0..2 {
            let rows: Vec<_> = all
                .data()
                .filter(|one| matches!(one.origin.root, Root::Row(_)))
                .collect();
            for one in rows {
                let source = one
                    .origin
                    .root
                    .event()
                    .and_then(|id| Access::of(world, &world.flow[id]));
                let is_own_key = |source: &Access| match source.reading(one.origin) {
                    Reading::Column(column, _) => source.is_key_column(column),
                    _ => true,
                };
                source
                    .filter(is_own_key)
                    .iter()
                    .for_each(|source| all.extend(&source.own_key(), Change::Carried));
            }
        }
        all
    }
}

impl<'e> World<'e> {
    /// Whether two values are the same, if need be because one is the key of a row that the other found.
    pub fn are_same(&self, first: &Term, second: &Term) -> bool {
        let was_found_by = |found: &Term, given: &Term| {
            found.dependencies.data().any(|one| {
                let lookup = one
                    .origin
                    .root
                    .event()
                    .and_then(|id| Access::of(self, &self.flow[id]));
                lookup.is_some_and(|lookup| {
                    lookup.equalities().iter().any(|pinned| {
                        lookup.reading(one.origin)
                            == Reading::Column(pinned.column, Change::Carried)
                            && pinned.term.is_bound()
                            && pinned.term.is_same(given)
                    })
                })
            })
        };
        first.is_same(second) || was_found_by(first, second) || was_found_by(second, first)
    }
}

/// An ORM's way of saying that a column is not part of the statement.
fn is_left_out(value: &Value) -> bool {
    let is_unset = |tag: Tag| {
        tag == Tag::Default
            || matches!(tag, Tag::Variant(name) if name == "NotSet" || name == "Unchanged")
    };
    matches!(value.shape(), Shape::Cases(cases) if cases.iter().all(|case| is_unset(case.tag)))
}
