//! What a Diesel query selects, and the Rust value that each row becomes.

use super::macros;
use super::structs::{self, MAX_DEPTH};
use crate::drivers::orm::attributes::{setting, unraw};
use crate::drivers::orm::expression::{column_name, render};
use crate::drivers::orm::statement::{TABLE, qualifier, table_of};
use crate::drivers::orm::text::{fill, quoted, word};
use crate::drivers::orm::{Site, name_value};
use crate::ir::{Type, TypeKind};
use crate::model::{Builder, Context, Text, Value, position_name, types};
use crate::source::Name;

/// `Type::as_select()`. Has a value of that `type`, and the `table` that it names, if any.
pub const SELECTION: &str = "selection";

pub fn of_type(cx: &dyn Context, site: Site, ty: &Type) -> Value {
    if let TypeKind::Tuple(items) = &**types::innermost(ty) {
        return Value::tuple(items.iter().map(|item| of_type(cx, site, item)));
    }
    let mut selection = site.builder(SELECTION);
    if let Some(id) = types::project_id(types::innermost(ty)) {
        selection = selection.with("table", name_value(structs::table_name(cx, id)));
    }
    selection
        .with("type", Value::unknown().typed(Some(ty)))
        .into()
}

/// With this as its select list or its `RETURNING`.
pub fn selecting(mut query: Builder, selection: &Value) -> Builder {
    query.parts.retain(|(key, _)| *key != "output");
    let own = own_table(&query);
    let leaves = leaves(selection);
    let needs_aliases = !is_flat(selection);
    for (index, leaf) in leaves.iter().enumerate() {
        let output = match (whole_row(leaf), own) {
            (Some(table), Some(own)) if table == own || leaves.len() > 1 => star(table),
            (Some(_), _) => word("*"),
            (None, _) if needs_aliases => {
                fill("{} AS {}", &[&render(leaf), &quoted(&alias(index))])
            }
            (None, _) => render(leaf),
        };
        query = query.with("output", output.into());
    }
    query.replacing("selection", selection.clone())
}

fn star(table: Name) -> Text {
    fill("{}.*", &[&quoted(&table)])
}

fn own_table(query: &Builder) -> Option<Name> {
    qualifier(table_of(query)?)
}

fn alias(index: usize) -> Name {
    format!("output_{index}").into()
}

fn leaves(selection: &Value) -> Vec<Value> {
    match selection.items() {
        Some(items) => items.iter().flat_map(leaves).collect(),
        None => vec![selection.clone()],
    }
}

/// The table, if this selects a struct or all of a table's columns.
fn whole_row(leaf: &Value) -> Option<Name> {
    let builder = leaf.as_builder()?;
    match builder.role {
        TABLE => qualifier(builder),
        SELECTION => builder.get("table")?.as_str(),
        _ => None,
    }
}

/// Whether each Rust position is the SQL position.
fn is_flat(selection: &Value) -> bool {
    let is_column = |item: &Value| item.items().is_none() && whole_row(item).is_none();
    (selection.items()).is_none_or(|items| items.iter().all(is_column))
}

/// Turns a row into what the code receives.
pub struct Reader<'a> {
    pub cx: &'a dyn Context,
    pub query: &'a Builder,
}

impl Reader<'_> {
    pub fn row(&self, row: &Value, asked: Option<&Type>) -> Value {
        let asked = asked.filter(|ty| ***ty != TypeKind::Unknown);
        let value = match self.query.get("selection").map(Value::peeled) {
            Some(selection) if !is_flat(selection) => self.nested(selection, row, &mut 0),
            Some(selection) => match (selection.items(), selected_type(selection)) {
                (Some(items), _) => {
                    let column = |(index, item)| (column_name(item), position_name(index));
                    self.by_position(row, asked, items.iter().enumerate().map(column))
                }
                (None, Some(ty)) => self.by_name(row, ty, 0),
                (None, None) => row.clone(),
            },
            None if self.query.get("join").is_some() => row.clone(),
            None if asked.is_none() => self.by_rust_names(row),
            None => {
                let columns = table_of(self.query).into_iter().flat_map(macros::columns);
                let columns = columns.map(|(_, column)| (Some(column.into()), column.into()));
                self.by_position(row, asked, columns)
            }
        };
        value.or_typed(asked)
    }

    /// Only the query's own table is looked up by column name. Another table's part of the row
    /// stays apart, so that columns of one name are never taken for each other.
    fn nested(&self, selection: &Value, row: &Value, next: &mut usize) -> Value {
        if let Some(items) = selection.items() {
            return Value::tuple(items.iter().map(|item| self.nested(item, row, next)));
        }
        let apart = row.field(alias(*next));
        *next += 1;
        let ty = selected_type(selection);
        match (whole_row(selection), ty) {
            (table, _) if table.is_none() || table != own_table(self.query) => apart.typed(ty),
            (_, Some(ty)) => self.by_name(row, ty, 0),
            (_, None) => row.clone(),
        }
    }

    /// A struct that is not named most likely calls its fields as `table!` does.
    fn by_rust_names(&self, row: &Value) -> Value {
        let columns = || table_of(self.query).into_iter().flat_map(macros::columns);
        if columns().all(|(field, column)| field == column) {
            return row.clone();
        }
        let fields = columns()
            .map(|(field, column)| (field.into(), row.field(column.to_lowercase().into())));
        Value::record(fields.collect(), None)
    }

    /// A `Queryable` struct takes its fields in order, whatever they are called.
    fn by_position(
        &self,
        row: &Value,
        ty: Option<&Type>,
        columns: impl Iterator<Item = (Option<Name>, Name)>,
    ) -> Value {
        let Some(id) = ty.and_then(types::project_id) else {
            return row.clone();
        };
        let members = &self.cx.program().type_details(id).members;
        let columns: Vec<_> = columns.collect();
        let pairs = || members.iter().zip(&columns);
        if members.len() != columns.len() || pairs().all(|(member, to)| to.0 == Some(member.name)) {
            return row.clone();
        }
        let fields = pairs().map(|(member, to)| (member.name, row.field(to.1)));
        Value::record(fields.collect(), None)
    }

    /// A `Selectable` struct names the column of each field.
    fn by_name(&self, row: &Value, ty: &Type, depth: usize) -> Value {
        let id = types::project_id(types::innermost(ty)).filter(|_| depth < MAX_DEPTH);
        let members = id.map_or(&[][..], |id| &self.cx.program().type_details(id).members);
        let own = own_table(self.query);
        let mut is_renamed = false;
        let mut fields = Vec::new();
        for member in members {
            let embedded = types::project_id(&member.ty)
                .filter(|_| setting(&member.attributes, "embed").is_some())
                .filter(|id| own.is_some_and(|own| own == structs::table_name(self.cx, *id)));
            let column = structs::sql_name(table_of(self.query), structs::column_of(member));
            is_renamed |= embedded.is_some() || column != unraw(&member.name);
            let value = match embedded {
                Some(_) => self.by_name(row, &member.ty, depth + 1),
                None => row.field(column),
            };
            fields.push((member.name, value));
        }
        let value = if is_renamed {
            Value::record(fields, None)
        } else {
            row.clone()
        };
        value.typed(Some(ty))
    }
}

fn selected_type(selection: &Value) -> Option<&Type> {
    selection.as_builder()?.get("type")?.peeled().ty.as_ref()
}
