//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use sqlparser::ast;

use super::{Converter, known, last_name};
use crate::source::Name;
use crate::sql::token::lowercase;
use crate::sql::{Assignment, Conflict, ConflictForm, Expr, Placeholder, Query, Verb};

/// The names by which a conflict clause knows the row that was to be inserted.
pub struct ProposedRow {
    alias: Name,
    /// MySQL's `AS new (a, b)`: each alias, and the column that it stands for.
    column_aliases: Vec<(Name, Name)>,
    pub uses_values_function: bool,
}

impl ProposedRow {
    pub fn column(&self, qualifier: Option<Name>, name: Name) -> Option<Name> {
        let aliased = self.column_aliases.iter().find(|(alias, _)| *alias == name);
        let aliased = aliased.map(|(_, column)| *column);
        match qualifier {
            Some(table) if table == self.alias => aliased.or(Some(name)),
            Some(_) => None,
            None => aliased,
        }
    }
}

fn is_hole(value: &Expr) -> bool {
    matches!(value, Expr::Placeholder(Placeholder::Hole(_)))
}

/// The values of a select list. `* FROM unnest(a, b)` has one for each array.
fn selected(source: &Query) -> Vec<Expr> {
    let values = source.outputs.iter().flat_map(|output| {
        match (&output.expr, &source.table_functions[..]) {
            (Expr::Star(_), [Expr::Call(name, arrays)])
                if name == "unnest" && source.table.is_none() =>
            {
                arrays
                    .iter()
                    .map(|array| Expr::Call(*name, vec![array.clone()]))
                    .collect()
            }
            (value, _) => vec![value.clone()],
        }
    });
    values.collect()
}

/// Pairs columns with values. A hole or a `*` may stand for several, so where the lists differ in
/// length they are paired from both ends, and the columns in between all get that value.
fn pair(columns: &[ast::ObjectName], values: Vec<Expr>) -> Vec<Assignment> {
    let mut columns: Vec<Name> = columns.iter().map(last_name).collect();
    if columns.is_empty() {
        columns.extend((0..values.len()).map(|index| Name::from(&index.to_string())));
    }
    let assignment = |(column, value)| Assignment { column, value };
    if columns.len() == values.len() {
        return columns.into_iter().zip(values).map(assignment).collect();
    }
    let is_many = |value: &Expr| is_hole(value) || matches!(value, Expr::Star(_));
    let is_list = |column: &Name| known(*column).is_none();
    let shorter = columns.len().min(values.len());
    let before = (0..shorter)
        .take_while(|&at| !is_many(&values[at]) && !is_list(&columns[at]))
        .count();
    let after = (values.iter().rev().zip(columns.iter().rev()))
        .take(shorter - before)
        .take_while(|(value, column)| !is_many(value) && !is_list(column))
        .count();
    let between = values.get(before).filter(|value| is_many(value));
    let paired = columns.iter().enumerate().map(|(at, column)| {
        let value = match columns.len() - at {
            _ if at < before => Some(&values[at]),
            from_end if from_end <= after => Some(&values[values.len() - from_end]),
            _ => between,
        };
        (*column, value.cloned().unwrap_or(Expr::Other(Vec::new())))
    });
    paired.map(assignment).collect()
}

impl Converter {
    pub(super) fn insert(&mut self, insert: &ast::Insert) -> Query {
        let mut notes = self.take_notes(&insert.insert_token);
        // The source cannot see the table that is written.
        let source = insert.source.as_ref().map(|source| {
            let is_rows = matches!(*source.body, ast::SetExpr::Values(_));
            (self.query(source), is_rows)
        });
        self.scoped(&insert.insert_token, |this, query| {
            query.verb = Verb::Insert;
            query.has_hidden_clause = notes.has_hidden_clause;
            if let ast::TableObject::TableName(name) = &insert.table {
                let alias = insert.table_alias.as_ref();
                this.add_table(name, alias.map(|it| lowercase(&it.alias.value)), query);
            }
            query.assignments = this.assignments(&insert.assignments);
            if let Some((source, is_rows)) = source {
                query.assignments = pair(&insert.columns, selected(&source));
                if is_rows {
                    query.many_rows = source.many_rows;
                    query.nested = source.nested;
                } else {
                    query.source = Some(Box::new(source));
                }
            }
            query.conflict = this.conflict(insert);
            if let Some(conflict) = &mut query.conflict {
                let filter = notes.conflict_filter.take().map(Expr::into_conjuncts);
                conflict.target_filter = filter.unwrap_or_default();
                conflict.target = notes.conflict_target;
                for part in conflict
                    .target
                    .iter_mut()
                    .chain(&mut conflict.target_filter)
                {
                    part.for_each_column(&mut |table, _| *table = query.table);
                }
                let mut parts = conflict.target.iter().chain(&conflict.filter);
                query.has_hidden_clause |= parts.any(is_hole);
            }
            this.returning(&insert.returning, query);
        })
    }

    fn conflict(&mut self, insert: &ast::Insert) -> Option<Conflict> {
        let form = match (&insert.on, insert.or) {
            (Some(ast::OnInsert::DuplicateKeyUpdate(_)), _) => ConflictForm::OnDuplicateKey,
            (Some(_), _) => ConflictForm::OnConflict,
            (_, Some(ast::SqliteOnConflict::Ignore)) => ConflictForm::OrIgnore,
            (_, Some(ast::SqliteOnConflict::Replace)) => ConflictForm::Replace,
            _ if insert.replace_into => ConflictForm::Replace,
            _ if insert.ignore => ConflictForm::Ignore,
            _ => return None,
        };
        let alias = insert.insert_alias.as_ref();
        let column_aliases = alias.iter().flat_map(|it| it.col_aliases.iter().flatten());
        self.proposed = Some(ProposedRow {
            alias: alias.map_or("excluded".into(), |alias| last_name(&alias.row_alias)),
            column_aliases: (column_aliases.zip(&insert.columns))
                .map(|(alias, column)| (lowercase(&alias.value), last_name(column)))
                .collect(),
            uses_values_function: false,
        });
        let (mut constraint, mut assignments, mut filter) = (None, Vec::new(), Vec::new());
        match &insert.on {
            Some(ast::OnInsert::DuplicateKeyUpdate(list)) => assignments = self.assignments(list),
            Some(ast::OnInsert::OnConflict(clause)) => {
                if let Some(ast::ConflictTarget::OnConstraint(name)) = &clause.conflict_target {
                    constraint = Some(last_name(name));
                }
                if let ast::OnConflictAction::DoUpdate(update) = &clause.action {
                    assignments = self.assignments(&update.assignments);
                    self.add_conjuncts(update.selection.as_ref(), &mut filter);
                }
            }
            _ => {}
        }
        Some(Conflict {
            form,
            target: Vec::new(),
            constraint,
            target_filter: Vec::new(),
            assignments,
            filter,
            uses_values_function: (self.proposed.take()).is_some_and(|it| it.uses_values_function),
        })
    }

    fn assignments(&mut self, list: &[ast::Assignment]) -> Vec<Assignment> {
        let mut assignments = Vec::with_capacity(list.len());
        for assignment in list {
            let value = self.expr(&assignment.value);
            match (&assignment.target, value) {
                (ast::AssignmentTarget::ColumnName(column), value) => {
                    assignments.push(Assignment {
                        column: last_name(column),
                        value,
                    })
                }
                (ast::AssignmentTarget::Tuple(columns), Expr::Call(name, row)) if name == "row" => {
                    assignments.extend(pair(columns, row));
                }
                (ast::AssignmentTarget::Tuple(columns), value) => {
                    assignments.extend(pair(columns, vec![value; columns.len()]));
                }
            }
        }
        // An empty `SET` list was given a nameless item in order to parse.
        assignments.retain(|assignment| !assignment.column.is_empty());
        assignments
    }

    fn returning(&mut self, items: &Option<Vec<ast::SelectItem>>, query: &mut Query) {
        query.outputs = self.outputs(items.as_deref().unwrap_or_default());
    }

    /// MySQL writes to any one of the joined tables, which `qualifier` names.
    fn retarget(&self, qualifier: Name, query: &mut Query) {
        let written = self.resolve(qualifier);
        if let Some(at) = query.joined.iter().position(|it| Some(*it) == written) {
            let table = query.joined.remove(at);
            query.joined.extend(query.table.replace(table));
            query.table_as_written = table.to_string();
        }
    }

    pub(super) fn update(&mut self, update: &ast::Update) -> Query {
        use ast::UpdateTableFromKind::{AfterSet, BeforeSet};
        self.scoped(&update.update_token, |this, query| {
            query.verb = Verb::Update;
            this.written_tables(std::slice::from_ref(&update.table), query);
            if let Some(AfterSet(tables) | BeforeSet(tables)) = &update.from {
                this.tables(tables, query);
            }
            if let Some(ast::AssignmentTarget::ColumnName(first)) =
                update.assignments.first().map(|first| &first.target)
                && let [.., ast::ObjectNamePart::Identifier(qualifier), _] = &first.0[..]
            {
                this.retarget(lowercase(&qualifier.value), query);
            }
            query.assignments = this.assignments(&update.assignments);
            this.add_conjuncts(update.selection.as_ref(), &mut query.filter);
            query.order_by = this.orderings(&update.order_by);
            query.limit = update.limit.as_ref().map(|limit| this.expr(limit));
            this.returning(&update.returning, query);
        })
    }

    /// A CTE does not hide a table from the statement that writes to it.
    fn written_tables(&mut self, tables: &[ast::TableWithJoins], query: &mut Query) {
        let is_alone = matches!(tables, [table] if table.joins.is_empty());
        let hidden = if is_alone {
            std::mem::take(&mut self.ctes)
        } else {
            Vec::new()
        };
        self.tables(tables, query);
        self.ctes.extend(hidden);
    }

    pub(super) fn delete(&mut self, delete: &ast::Delete) -> Query {
        use ast::FromTable::{WithFromKeyword, WithoutKeyword};
        self.scoped(&delete.delete_token, |this, query| {
            query.verb = Verb::Delete;
            let (WithFromKeyword(tables) | WithoutKeyword(tables)) = &delete.from;
            this.written_tables(tables, query);
            this.tables(delete.using.as_deref().unwrap_or_default(), query);
            if let Some(table) = delete.tables.first() {
                this.retarget(last_name(table), query);
            }
            this.add_conjuncts(delete.selection.as_ref(), &mut query.filter);
            query.order_by = this.orderings(&delete.order_by);
            query.limit = delete.limit.as_ref().map(|limit| this.expr(limit));
            this.returning(&delete.returning, query);
        })
    }

    pub(super) fn merge(&mut self, merge: &ast::Merge) -> Query {
        self.scoped(&merge.merge_token, |this, query| {
            query.verb = Verb::Update;
            this.table(&merge.table, query);
            this.table(&merge.source, query);
            this.add_conjuncts(Some(&merge.on), &mut query.filter);
            for clause in &merge.clauses {
                match &clause.action {
                    ast::MergeAction::Insert(insert) => {
                        let row = match &insert.kind {
                            ast::MergeInsertKind::Values(values) => values.rows.first(),
                            _ => None,
                        };
                        let values = row.map(|row| this.list(&row.content));
                        query.verb = Verb::Merge;
                        query.assignments = pair(&insert.columns, values.unwrap_or_default());
                    }
                    ast::MergeAction::Update(update) if query.verb == Verb::Update => {
                        if let ast::MergeUpdateKind::Set(list) = &update.kind {
                            query.assignments = this.assignments(list);
                        }
                    }
                    _ => {}
                }
            }
            if let Some(ast::OutputClause::Returning { select_items, .. }) = &merge.output {
                query.outputs = this.outputs(select_items);
            }
            if let [source] = &query.nested[..] {
                let values = query.assignments.iter_mut().map(|it| &mut it.value);
                for expr in values.chain(&mut query.filter) {
                    inline_columns(expr, source);
                }
            }
        })
    }
}

/// Replaces the columns of a subquery by the expressions that it selects.
fn inline_columns(expr: &mut Expr, source: &Query) {
    if let Expr::Column { table, name } = *expr
        && table == source.alias
        && let Some(output) = source.outputs.iter().find(|it| it.name == Some(name))
    {
        *expr = output.expr.clone();
    } else {
        expr.operands_mut()
            .for_each(|operand| inline_columns(operand, source));
    }
}
