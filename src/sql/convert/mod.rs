//! sqlparser's tree to a [`Query`], with aliases resolved. Knows nothing of tokens.

mod expr;
mod write;

use sqlparser::ast::{self, helpers::attached_token::AttachedToken};

use super::rewrite::{Notes, QueryNotes};
use super::token::{holes_in, lowercase};
use super::{Expr, Operator, Ordering, Output, Placeholder, Query};
use crate::source::Name;

/// A table, CTE or subquery that columns can belong to.
#[derive(Clone, Copy)]
struct Relation {
    alias: Name,
    /// `None` if its name is a hole.
    name: Option<Name>,
}

#[derive(Default)]
pub struct Converter {
    notes: Notes,
    /// The relations of each enclosing query, outermost first.
    scopes: Vec<Vec<Relation>>,
    ctes: Vec<Name>,
    /// Set inside a conflict clause.
    proposed: Option<write::ProposedRow>,
}

fn last_name(name: &ast::ObjectName) -> Name {
    let last = name.0.last().and_then(ast::ObjectNamePart::as_ident);
    last.map_or_else(Name::default, |ident| lowercase(&ident.value))
}

fn known(name: Name) -> Option<Name> {
    holes_in(&name).next().is_none().then_some(name)
}

fn rename_outputs(query: &mut Query, alias: &ast::TableAlias) {
    query.alias = Some(lowercase(&alias.name.value));
    for (output, column) in query.outputs.iter_mut().zip(&alias.columns) {
        output.name = Some(lowercase(&column.name.value));
    }
}

/// Whether unknown text is, or is a branch of, this predicate.
fn hides_predicate(predicate: &Expr) -> bool {
    match predicate {
        Expr::Placeholder(Placeholder::Hole(_)) => true,
        Expr::Not(_) | Expr::Binary(Operator::Or | Operator::And, ..) => {
            predicate.operands().any(hides_predicate)
        }
        Expr::Call(name, arguments) if name == "exists" => arguments.iter().any(hides_predicate),
        _ => false,
    }
}

impl Converter {
    pub fn new(notes: Notes) -> Self {
        Self {
            notes,
            ..Self::default()
        }
    }

    pub fn statement(&mut self, statement: &ast::Statement) -> Query {
        match statement {
            ast::Statement::Insert(insert) => self.insert(insert),
            ast::Statement::Update(update) => self.update(update),
            ast::Statement::Delete(delete) => self.delete(delete),
            ast::Statement::Merge(merge) => self.merge(merge),
            _ => Query::default(),
        }
    }

    fn take_notes(&mut self, keyword: &AttachedToken) -> QueryNotes {
        let index = (keyword.0.span.start.line as usize).checked_sub(1);
        let notes = index.and_then(|index| self.notes.queries.get_mut(index));
        notes.map(std::mem::take).unwrap_or_default()
    }

    /// Builds the query that `keyword` starts, in a scope of its own.
    fn scoped(
        &mut self,
        keyword: &AttachedToken,
        fill: impl FnOnce(&mut Self, &mut Query),
    ) -> Query {
        let notes = self.take_notes(keyword);
        let mut query = Query {
            lock: notes.lock,
            has_hidden_clause: notes.has_hidden_clause,
            ..Query::default()
        };
        self.scopes.push(Vec::new());
        fill(self, &mut query);
        for table in query.lock.iter_mut().flat_map(|lock| &mut lock.of) {
            *table = self.resolve(*table).unwrap_or(*table);
        }
        self.scopes.pop();
        query.has_hidden_clause |= query.filter.iter().any(hides_predicate);
        query
    }

    pub fn query(&mut self, source: &ast::Query) -> Query {
        let outer_ctes = self.ctes.len();
        let mut ctes = Vec::new();
        for cte in source.with.iter().flat_map(|with| &with.cte_tables) {
            let name = lowercase(&cte.alias.name.value);
            // A CTE may take the name of the table that it reads, unless it is recursive.
            if matches!(*cte.query.body, ast::SetExpr::SetOperation { .. }) {
                self.ctes.push(name);
            }
            let mut query = self.query(&cte.query);
            rename_outputs(&mut query, &cte.alias);
            self.ctes.push(name);
            ctes.push(query);
        }
        let mut query = self.body(&source.body, Some(source));
        query.nested.splice(0..0, ctes);
        self.ctes.truncate(outer_ctes);
        query
    }

    /// `whole` has the `ORDER BY` and `LIMIT`, which name the first arm's columns.
    fn body(&mut self, body: &ast::SetExpr, whole: Option<&ast::Query>) -> Query {
        use ast::SetExpr::*;
        match body {
            Select(select) => self.scoped(&select.select_token, |this, query| {
                this.select(select, query);
                this.order_and_limit(whole, query);
            }),
            Query(inner) => {
                let mut query = self.query(inner);
                self.order_and_limit(whole, &mut query);
                query
            }
            SetOperation { left, right, .. } => {
                let mut query = self.body(left, whole);
                query.nested.push(self.body(right, None));
                query
            }
            Values(values) => self.values(values),
            Insert(statement) | Update(statement) | Delete(statement) | Merge(statement) => {
                self.statement(statement)
            }
            Table(_) => Default::default(),
        }
    }

    fn values(&mut self, values: &ast::Values) -> Query {
        let Some(row) = values.rows.first() else {
            return Query::default();
        };
        let outputs = row.content.iter().enumerate().map(|(index, value)| Output {
            name: Some(format!("column{}", index + 1).into()),
            expr: self.expr(value),
        });
        Query {
            outputs: outputs.collect(),
            many_rows: self.take_notes(&row.opening_token).many_rows || values.rows.len() > 1,
            ..Query::default()
        }
    }

    fn select(&mut self, select: &ast::Select, query: &mut Query) {
        self.tables(&select.from, query);
        self.add_conjuncts(select.selection.as_ref(), &mut query.filter);
        self.add_conjuncts(select.having.as_ref(), &mut query.having);
        query.outputs = self.outputs(&select.projection);
        query.grouped =
            !matches!(&select.group_by, ast::GroupByExpr::Expressions(list, _) if list.is_empty());
    }

    fn order_and_limit(&mut self, whole: Option<&ast::Query>, query: &mut Query) {
        let Some(whole) = whole else { return };
        if let Some(ast::OrderByKind::Expressions(list)) =
            whole.order_by.as_ref().map(|by| &by.kind)
        {
            query.order_by = self.orderings(list);
        }
        let limit = match &whole.limit_clause {
            Some(ast::LimitClause::LimitOffset { limit, .. }) => limit.as_ref(),
            Some(ast::LimitClause::OffsetCommaLimit { limit, .. }) => Some(limit),
            None => None,
        };
        if let Some(limit) = limit {
            query.limit = Some(self.expr(limit));
        } else if let Some(fetch) = &whole.fetch {
            let count = fetch.quantity.as_ref().map(|count| self.expr(count));
            query.limit = count.or(Some(Expr::Literal("1".into())));
        }
    }

    fn orderings(&mut self, list: &[ast::OrderByExpr]) -> Vec<Ordering> {
        let orderings = list.iter().map(|item| Ordering {
            expr: self.expr(&item.expr),
            descending: matches!(item.options.sort, Some(ast::OrderBySort::Desc)),
        });
        orderings.collect()
    }

    fn outputs(&mut self, items: &[ast::SelectItem]) -> Vec<Output> {
        use ast::SelectItem::*;
        let outputs = items.iter().map(|item| {
            let (expr, alias) = match item {
                UnnamedExpr(expr) | ExprWithAliases { expr, .. } => (self.expr(expr), None),
                ExprWithAlias { expr, alias } => (self.expr(expr), Some(alias)),
                QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                    (Expr::Star(self.resolve(last_name(table))), None)
                }
                QualifiedWildcard(..) | Wildcard(_) => (Expr::Star(None), None),
            };
            let name = match (alias, &expr) {
                (Some(alias), _) => {
                    let bare = alias.value.split([':', '!', '?']).next();
                    bare.map(|name| lowercase(name.trim()))
                }
                (None, Expr::Column { name, .. } | Expr::Call(name, _)) => Some(*name),
                (None, Expr::Exists(_)) => Some("exists".into()),
                (None, _) => None,
            };
            Output { name, expr }
        });
        outputs.collect()
    }

    /// Brings a `FROM` list into scope, and adds its `ON` conditions to the filter.
    fn tables(&mut self, list: &[ast::TableWithJoins], query: &mut Query) {
        use ast::JoinOperator::*;
        for tables in list {
            self.table(&tables.relation, query);
            for join in &tables.joins {
                self.table(&join.relation, query);
                if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on)
                | FullOuter(on) | CrossJoin(on) = &join.join_operator
                    && let ast::JoinConstraint::On(condition) = on
                {
                    self.add_conjuncts(Some(condition), &mut query.filter);
                }
            }
        }
    }

    fn table(&mut self, table: &ast::TableFactor, query: &mut Query) {
        use ast::TableFactor::*;
        let alias_name = |alias: &Option<ast::TableAlias>| {
            alias.as_ref().map(|alias| lowercase(&alias.name.value))
        };
        match table {
            Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                ..
            }
            | Function {
                name, alias, args, ..
            } => {
                let call = Expr::Call(last_name(name), self.arguments(args));
                query.table_functions.push(call);
                self.add_derived(alias_name(alias).unwrap_or(last_name(name)), None, query);
            }
            Table { name, alias, .. }
                if name.0.len() == 1 && self.ctes.contains(&last_name(name)) =>
            {
                self.add_derived(last_name(name), alias_name(alias), query);
            }
            Table { name, alias, .. } => self.add_table(name, alias_name(alias), query),
            Derived {
                subquery, alias, ..
            } => {
                let mut nested = self.query(subquery);
                if let Some(alias) = alias {
                    rename_outputs(&mut nested, alias);
                }
                self.add_derived(*nested.alias.get_or_insert_default(), None, query);
                query.nested.push(nested);
            }
            NestedJoin {
                table_with_joins, ..
            } => self.tables(std::slice::from_ref(table_with_joins), query),
            _ => self.add_derived(Name::default(), None, query),
        }
    }

    /// True if it is the first relation of its query.
    fn add_relation(&mut self, alias: Name, name: Option<Name>) -> bool {
        self.scopes.last_mut().is_some_and(|scope| {
            scope.push(Relation { alias, name });
            scope.len() == 1
        })
    }

    fn add_derived(&mut self, name: Name, alias: Option<Name>, query: &mut Query) {
        self.add_relation(alias.unwrap_or(name), Some(name));
        query.derived.push(name);
    }

    fn add_table(&mut self, written: &ast::ObjectName, alias: Option<Name>, query: &mut Query) {
        let name = last_name(written);
        if self.add_relation(alias.unwrap_or(name), known(name)) {
            query.table = known(name);
            // Unknown text is of no use in SQL that is written for the user.
            let parts = written.0.iter().map(ToString::to_string);
            let parts: Vec<_> = parts.filter(|part| holes_in(part).count() == 0).collect();
            query.table_as_written = known(name).map(|_| parts.join(".")).unwrap_or_default();
        } else {
            query.joined.extend(known(name));
        }
    }

    /// The table that a qualifier means.
    fn resolve(&self, qualifier: Name) -> Option<Name> {
        let mut relations = self.scopes.iter().rev().flatten();
        match relations.find(|relation| relation.alias == qualifier) {
            Some(relation) => relation.name,
            None => known(qualifier),
        }
    }

    /// The table of a column that has no qualifier.
    fn only_relation(&self) -> Option<Name> {
        match self.scopes.iter().rfind(|scope| !scope.is_empty())?[..] {
            [only] => only.name,
            _ => None,
        }
    }

    fn add_conjuncts(&mut self, condition: Option<&ast::Expr>, filter: &mut Vec<Expr>) {
        if let Some(condition) = condition {
            filter.extend(self.expr(condition).into_conjuncts());
        }
    }
}
