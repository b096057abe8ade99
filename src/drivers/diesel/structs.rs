//! The structs that Diesel's derives map to tables, and the columns that a value writes.

use heck::ToSnakeCase;

use super::macros;
use crate::drivers::orm::attributes::{declared, derives, last_segment, setting, unraw};
use crate::drivers::orm::expression::{assignment, is_absent, may_be_absent};
use crate::drivers::orm::statement::{self, SELECT, assignment_if_present, filtered, joined};
use crate::drivers::orm::text::{bound, fill, qualified};
use crate::drivers::orm::{Site, name_in, names};
use crate::ir::TypeId;
use crate::model::{Builder, Context, Shape, Tag, Text, Value, types};
use crate::rust::{Member, TypeDetails};
use crate::source::Name;

/// How deep structs may be embedded in each other.
pub const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Insert,
    Change,
}

pub fn table_name(cx: &dyn Context, id: TypeId) -> String {
    let program = cx.program();
    match setting(&program.type_details(id).attributes, "table_name") {
        Some(path) => last_segment(path).to_owned(),
        None => format!("{}s", program.type_def(id).name.to_snake_case()),
    }
}

pub fn table(cx: &dyn Context, site: Site, id: TypeId) -> Value {
    let key = key(cx.program().type_details(id));
    site.table(&table_name(cx, id), key).into()
}

/// The Rust name of the column that a field stands for.
pub fn column_of(member: &Member) -> &str {
    setting(&member.attributes, "column_name").map_or(unraw(member.name.as_str()), last_segment)
}

/// The SQL name of a table's column.
pub fn sql_name(table: Option<&Builder>, column: &str) -> Name {
    let mut all = table.into_iter().flat_map(macros::columns);
    all.find(|known| known.0 == column)
        .map_or(column, |known| known.1)
        .into()
}

fn key(details: &TypeDetails) -> Vec<Name> {
    let mut key: Vec<Name> = Vec::new();
    for attribute in &details.attributes {
        if attribute.namespace == "primary_key" {
            key.push(attribute.key);
        } else if attribute.key == "primary_key" {
            key.extend(
                attribute
                    .value
                    .split(',')
                    .map(|column| Name::from(column.trim())),
            );
        }
    }
    key.retain(|column| !column.is_empty());
    if key.is_empty() {
        vec!["id".into()]
    } else {
        key
    }
}

/// The primary key of an `Identifiable` struct, as `id()` returns it.
pub fn identity(cx: &dyn Context, value: &Value) -> Option<Value> {
    let details = cx.program().type_details(declared(value)?);
    if !derives(details, "Identifiable") {
        return None;
    }
    let field = |column: Name| {
        let member = details
            .members
            .iter()
            .find(|member| column == column_of(member));
        cx.field(value, member.map_or(column, |member| member.name))
    };
    let mut key: Vec<Value> = key(details).into_iter().map(field).collect();
    Some(if key.len() == 1 {
        key.remove(0)
    } else {
        Value::tuple(key)
    })
}

/// The query for the row that an `Identifiable` struct stands for.
pub fn own_row(cx: &dyn Context, site: Site, value: &Value) -> Option<Builder> {
    let key = identity(cx, value)?;
    let query = site.statement(SELECT, table(cx, site, declared(value)?));
    Some(statement::keyed(query, &key))
}

/// `Child::belonging_to(parents)`.
pub fn belonging_to(cx: &dyn Context, site: Site, child: TypeId, parents: &Value) -> Builder {
    let query = site.statement(SELECT, table(cx, site, child));
    let parent = parents.element();
    let Some(column) = foreign_key(cx, child, declared(&parent)) else {
        return filtered(query, parents);
    };
    let key = identity(cx, &parent).unwrap_or_else(|| parent.field("id".into()));
    if !is_collection(parents) {
        return statement::matching(query, column, &key);
    }
    let keys = bound(&Value::list_following(key, parents.clone()));
    let column = qualified(&table_name(cx, child), &column);
    query.with("filter", fill("{} IN ({})", &[&column, &keys]).into())
}

fn foreign_key(cx: &dyn Context, child: TypeId, parent: Option<TypeId>) -> Option<Name> {
    let program = cx.program();
    let mut links: Vec<(&str, Option<&str>)> = Vec::new();
    for attribute in &program.type_details(child).attributes {
        match (attribute.namespace.as_str(), attribute.key.as_str()) {
            (_, "belongs_to") => {
                let owner = attribute.value.split([',', '<']).next()?;
                let column = attribute.value.split_once('=').map(|(_, column)| column);
                links.push((last_segment(owner), column));
            }
            ("belongs_to", "foreign_key") => links.last_mut()?.1 = Some(&attribute.value),
            ("belongs_to", owner) => links.push((owner, None)),
            _ => {}
        }
    }
    let wanted = parent.map(|id| program.type_def(id).name.as_str());
    let (owner, column) = match links[..] {
        [only] => only,
        _ => links.into_iter().find(|link| Some(link.0) == wanted)?,
    };
    Some(match column {
        Some(column) => column.trim_matches([' ', '"', ',']).into(),
        None => format!("{}_id", owner.to_snake_case()).into(),
    })
}

/// The query that a `HasQuery` struct starts from.
pub fn base_query(cx: &dyn Context, site: Site, id: TypeId) -> Builder {
    let attributes = &cx.program().type_details(id).attributes;
    let Some(source) = setting(attributes, "base_query") else {
        return site.statement(SELECT, table(cx, site, id));
    };
    let mut tables = (macros::tables_named(source).into_iter())
        .map(|name| Value::from(site.table(name, ["id".into()])));
    let first = tables.next();
    let is_plain = first.is_some() && !source.contains("filter");
    let query = site.statement(SELECT, first.unwrap_or_else(|| table(cx, site, id)));
    let query = tables.fold(query, |query, table| {
        joined(query, "JOIN", &table, &Text::default())
    });
    if is_plain {
        query
    } else {
        filtered(query, &Value::unknown())
    }
}

pub fn is_collection(value: &Value) -> bool {
    let inner = value.peeled();
    let is_declared = |value: &Value| value.ty.as_ref().and_then(types::item).is_some();
    matches!(inner.shape(), Shape::List(_)) || is_declared(value) || is_declared(inner)
}

/// Collects the `set` parts of an `Insertable` or `AsChangeset` value.
pub struct Writer<'a> {
    pub cx: &'a dyn Context,
    pub table: Option<&'a Builder>,
    pub purpose: Purpose,
}

impl Writer<'_> {
    pub fn columns(&self, value: &Value, depth: usize) -> Vec<Value> {
        if is_absent(value) || depth > MAX_DEPTH {
            return Vec::new();
        }
        let sets = if let Some(expression) = value.as_builder() {
            expression.all("set").cloned().collect()
        } else if let Some(id) = declared(value).filter(|id| self.is_mapped(*id)) {
            self.fields(id, value, depth)
        } else if let Some(items) = value.items() {
            let each = items.iter().map(|item| self.columns(item, depth + 1));
            each.flatten().collect()
        } else {
            self.guessed(value)
        };
        if may_be_absent(value) {
            sets.iter().map(Builder::optional).collect()
        } else {
            sets
        }
    }

    fn is_mapped(&self, id: TypeId) -> bool {
        let details = self.cx.program().type_details(id);
        derives(details, "Insertable") || derives(details, "AsChangeset")
    }

    fn fields(&self, id: TypeId, value: &Value, depth: usize) -> Vec<Value> {
        let details = self.cx.program().type_details(id);
        let (skip, key) = match self.purpose {
            Purpose::Insert => ("skip_insertion", Vec::new()),
            Purpose::Change => ("skip_update", key(details)),
        };
        let mut sets = Vec::new();
        for member in &details.members {
            let column = column_of(member);
            if setting(&member.attributes, skip).is_some() || key.iter().any(|key| key == column) {
                continue;
            }
            let field = self.cx.field(value, member.name);
            if setting(&member.attributes, "embed").is_some() {
                sets.extend(self.columns(&field, depth + 1));
                continue;
            }
            let writes_null = [&member.attributes, &details.attributes]
                .into_iter()
                .find_map(|attributes| setting(attributes, "treat_none_as_null"));
            let is_optional = types::is_option(&member.ty) && writes_null != Some("true");
            sets.extend(self.column(sql_name(self.table, column), &field, is_optional));
        }
        sets
    }

    fn column(&self, column: Name, value: &Value, is_optional: bool) -> Option<Value> {
        if !is_optional {
            return Some(assignment(column, bound(value)));
        }
        match value.shape() {
            _ if is_absent(value) => None,
            Shape::Cases(cases) if cases.iter().all(|case| case.tag == Tag::Some) => {
                Some(assignment(column, bound(&value.payload(Tag::Some))))
            }
            _ if self.purpose == Purpose::Insert => Some(assignment(column, bound(value))),
            _ => Some(assignment_if_present(column, value)),
        }
    }

    /// A value of unknown type may write any column from the field of that name.
    fn guessed(&self, value: &Value) -> Vec<Value> {
        let Some(table) = self
            .table
            .filter(|table| name_in(table, "columns").is_some())
        else {
            return Vec::new();
        };
        let is_written = |column: &str| {
            self.purpose == Purpose::Insert || names(table, "key").all(|key| key != column)
        };
        let written = macros::columns(table).filter(|(_, column)| is_written(column));
        written
            .filter_map(|(field, column)| {
                self.column(column.into(), &value.field(field.into()), true)
            })
            .collect()
    }
}
