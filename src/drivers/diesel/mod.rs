//! Diesel and diesel-async: each call becomes part of a statement's SQL. Knows nothing of the
//! flow's walk, or of rules.

mod connection;
mod macros;
mod query;
mod selection;
mod structs;

use super::orm::attributes::{derives, owner};
use super::orm::expression::{self, EXPRESSION, column_name, is_expression};
use super::orm::statement::{self, DELETE, INSERT, SELECT, TABLE, UPDATE};
use super::orm::text::word;
use super::orm::{Site, is_conversion, mark, name_value};
use crate::ir::{Path, Target, Type};
use crate::library::Library;
use crate::model::{Call, Callee, Clues, Context, Driver, HandleKind, Tag, Text, Value, types};
use crate::rust::GeneratedItem;
use crate::source::{Name, Span};

pub struct Diesel;

impl Driver for Diesel {
    fn clues(&self) -> Clues {
        Clues {
            crates: &["diesel", "diesel_async"],
            words: &[
                "execute",
                "first",
                "load",
                "load_iter",
                "load_stream",
                "get_result",
                "get_results",
                "save_changes",
                "batch_execute",
                "transaction",
                "build_transaction",
                "begin_transaction",
                "begin_transaction_sql",
                "commit_transaction",
                "rollback_transaction",
                "immediate_transaction",
                "exclusive_transaction",
            ],
            is_async: false,
        }
    }

    fn macro_items(&self, name: &str, text: &str) -> Vec<GeneratedItem> {
        macros::items(name, text)
    }

    fn handle(&self, path: &[Name], args: &[Type]) -> Option<HandleKind> {
        connection::kind(path, args)
    }

    fn path(&self, _cx: &mut dyn Context, path: &Path, span: Span) -> Option<Value> {
        let site = site(span);
        match (&path.target, path.name().as_str()) {
            (Target::Generated(description), _) => macros::value(site, *description),
            (Target::External, "now") if may_be_diesel(path) => {
                Some(site.expression(word("current_timestamp")))
            }
            (Target::External, "today") if may_be_diesel(path) => {
                Some(site.expression(word("current_date")))
            }
            _ => None,
        }
    }

    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let site = site(call.span);
        match call.callee {
            Callee::Method(receiver) => connection::run(cx, site, receiver, call)
                .or_else(|| connection::method(cx, site, receiver, call))
                .or_else(|| method(cx, site, receiver, call)),
            Callee::Function(path) => connection::manage(cx, call)
                .or_else(|| associated(cx, site, call))
                .or_else(|| function(cx, site, path, call))
                .or_else(|| foreign(cx, site, path, call)),
            Callee::Macro(_) if call.name == "alias" => {
                let aliases = macros::aliases(cx.project().sources.text(call.span));
                let each = aliases
                    .iter()
                    .map(|(table, alias)| macros::aliased(site, table, alias));
                let mut all: Vec<Value> = each.collect();
                if all.len() > 1 {
                    Some(Value::tuple(all))
                } else {
                    all.pop()
                }
            }
            Callee::Macro(_) => None,
        }
    }
}

fn site(span: Span) -> Site {
    Site {
        library: Library::Diesel,
        span,
    }
}

fn one() -> Value {
    Value::constant(Tag::Int(1))
}

/// Whether a path is Diesel's, or a bare name that a glob import may have brought from it.
fn may_be_diesel(path: &Path) -> bool {
    match &path.segments[..] {
        [] | [_] => true,
        [first, ..] => first.starts_with("diesel") || first == "dsl",
    }
}

fn insert(site: Site, verb: &str, table: Value) -> Option<crate::model::Builder> {
    let insert = site.statement(INSERT, table);
    match verb {
        "insert_into" => Some(insert),
        "insert_or_ignore_into" => Some(insert.with("mode", name_value("ignore"))),
        "replace_into" => Some(insert.with("mode", name_value("replace"))),
        _ => None,
    }
}

fn method(cx: &dyn Context, site: Site, receiver: &Value, call: &Call) -> Option<Value> {
    let first = call.arg(0);
    if call.name == "insert_into" && site.own(&first).is_some() {
        let insert = insert(site, call.name, first)?;
        return Some(query::with_values(cx, site, insert, receiver).into());
    }
    let Some(builder) = site.own(receiver) else {
        return match call.name {
            // A hand-written `QueryFragment` holds pieces of SQL, and sends none.
            "push_sql" => Some(Value::unknown()),
            "id" if call.args.is_empty() => structs::identity(cx, receiver),
            "into_sql" | "as_sql" if !call.type_args.is_empty() => {
                Some(site.expression(expression::render(receiver)))
            }
            "nullable" if receiver.items().is_some() => Some(receiver.clone()),
            _ => None,
        };
    };
    match (builder.role, call.name) {
        _ if is_conversion(call) => Some(receiver.clone()),
        (TABLE, "field" | "fields") => {
            let table = statement::qualifier(builder)?;
            let column = column_name(&first).map(|column| site.column(Some(&table), &column));
            Some(column.unwrap_or_else(|| receiver.clone()))
        }
        (EXPRESSION, "bind") => {
            let mut sql = expression::render(receiver);
            sql.push_text(&expression::render(&first));
            Some(site.expression(sql))
        }
        (EXPRESSION, "sql") => {
            let mut sql = expression::render(receiver);
            sql.push_value(&first);
            Some(site.expression(sql))
        }
        (EXPRESSION, _) => Some(site.operate(receiver, call)),
        (SELECT, "eq" | "ne" | "gt" | "ge" | "lt" | "le" | "is_null" | "is_not_null" | "add") => {
            Some(site.operate(receiver, call))
        }
        _ => Some(match query::as_statement(site, receiver) {
            Some(statement) => query::method(cx, site, statement, call).into(),
            None => receiver.clone(),
        }),
    }
}

/// A function that a derive gives to one of the project's structs.
fn associated(cx: &dyn Context, site: Site, call: &Call) -> Option<Value> {
    if matches!(
        call.name,
        "as_select" | "as_returning" | "construct_selection"
    ) {
        let ty = owner(call).or(call.path()?.type_args.first())?;
        return Some(selection::of_type(cx, site, ty));
    }
    let ty = owner(call)?;
    let id = types::project_id(ty)?;
    let has = |derive| derives(cx.program().type_details(id), derive);
    match (call.name, call.args) {
        ("belonging_to", [parents]) => Some(structs::belonging_to(cx, site, id, parents).into()),
        ("table", []) if has("Identifiable") || has("Selectable") => {
            Some(structs::table(cx, site, id))
        }
        ("query", []) if has("HasQuery") => {
            let selection = selection::of_type(cx, site, ty);
            Some(selection::selecting(structs::base_query(cx, site, id), &selection).into())
        }
        _ => None,
    }
}

/// One of Diesel's own functions, or a SQL function that the project declares.
fn function(cx: &mut dyn Context, site: Site, path: &Path, call: &Call) -> Option<Value> {
    match path.target {
        Target::Generated(description) => {
            return Some(site.function(macros::function_name(description)?, call.args));
        }
        Target::External if call.name == "establish" => return connection::establish(cx, call),
        Target::External if may_be_diesel(path) => {}
        _ => return None,
    }
    let first = call.arg(0);
    Some(match (call.name, call.args.len()) {
        ("update" | "uplete", 1) => query::write(cx, site, UPDATE, &first).into(),
        ("delete", 1) => query::write(cx, site, DELETE, &first).into(),
        ("select", 1) => selection::selecting(site.builder(SELECT), &first).into(),
        ("sql_query", 1) => site.raw(first, []).into(),
        ("sql", 1) => {
            let fragment = site
                .builder(EXPRESSION)
                .with("sql", Text::of(&first).into());
            fragment.with("fragment", mark()).into()
        }
        ("excluded", 1) => site.expression(statement::excluded(column_name(&first)?)),
        ("on_constraint", 1) => site.builder(query::CONSTRAINT).with("name", first).into(),
        ("count_star", 0) | ("exists" | "any", 1) => site.function(call.name, call.args),
        (verb, 1) => insert(site, verb, first)?.into(),
        _ => return None,
    })
}

/// A function that is not known, but that is given a part of a query.
fn foreign(cx: &dyn Context, site: Site, path: &Path, call: &Call) -> Option<Value> {
    let source = &cx.project().sources.file(call.span.file).text;
    let is_declared = || path.segments.len() == 1 && macros::declares_function(source, call.name);
    let mut own = call.args.iter().filter(|arg| site.own(arg).is_some());
    if call.name.starts_with(char::is_uppercase) || matches!(call.name, "drop" | "debug_query") {
        return None;
    }
    if !call.qualifier().starts_with(char::is_uppercase) {
        return (own.next().is_some() || is_declared())
            .then(|| site.function(call.name, call.args));
    }
    // A constructor wraps a query, as `Box::new` does, or is an operator on several expressions.
    match (own.next()?, call.args.len()) {
        (first, 2..) if is_expression(first) => Some(site.function(call.qualifier(), call.args)),
        (first, _) => Some(first.clone()),
    }
}
