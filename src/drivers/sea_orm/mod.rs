//! SeaORM, sea-query and their migrations: each call becomes part of a statement's SQL. Knows
//! nothing of the flow's walk, or of rules.

mod active_model;
mod connection;
mod entity;
mod expression;
mod migration;
mod query;
mod with;

pub use migration::is_definition;

use heck::ToSnakeCase;

use self::entity::{Entity, RELATION};
use super::orm::attributes::{declared, owner};
use super::orm::statement::{self, DELETE, INSERT, RAW, SELECT, TABLE, UPDATE};
use super::orm::text::word;
use super::orm::{Site, is_conversion, mark, spread};
use crate::ir::{Path, Target, Type, TypeId, TypeKind};
use crate::library::Library;
use crate::model::{
    Builder, Call, Callee, Clues, Context, Driver, HandleKind, LENGTH, Link, Root, Shape, Tag,
    Text, Value, position_name, types,
};
use crate::source::{Name, Span};

pub struct SeaOrm;

impl Driver for SeaOrm {
    fn clues(&self) -> Clues {
        Clues {
            crates: &["sea_orm", "sea_query", "sea_orm_migration"],
            words: &[
                "one",
                "require_one",
                "all",
                "count",
                "exists",
                "stream",
                "paginate",
                "insert",
                "update",
                "save",
                "delete",
                "exec",
                "exec_with_returning",
                "exec_with_returning_many",
                "exec_with_returning_keys",
                "exec_without_returning",
                "execute",
                "execute_raw",
                "execute_unprepared",
                "query_one",
                "query_one_raw",
                "query_all",
                "query_all_raw",
                "transaction",
                "transaction_with_config",
                "begin",
                "begin_with_config",
                "begin_with_options",
                "create_table",
                "alter_table",
                "drop_table",
                "rename_table",
                "create_index",
                "drop_index",
                "create_foreign_key",
                "drop_foreign_key",
                "exec_stmt",
            ],
            is_async: true,
        }
    }

    fn derived_types(&self, derive: &str) -> &'static [&'static str] {
        entity::derived_types(derive)
    }

    fn handle(&self, path: &[Name], _args: &[Type]) -> Option<HandleKind> {
        connection::kind(path)
    }

    fn path(&self, cx: &mut dyn Context, path: &Path, span: Span) -> Option<Value> {
        let site = site(span);
        match (&path.target, &path.segments[..]) {
            (Target::Type(id), _) => unit(cx, site, *id),
            (Target::Member(ty), [.., name]) => member(cx, site, types::project_id(ty)?, *name),
            (Target::External, [.., name]) if name == "NotSet" => {
                Some(Value::constant(Tag::Default))
            }
            // `#[enum_def]` gives a struct an `Iden` enum of its fields.
            (Target::External, [.., owner, name]) if name.starts_with(char::is_uppercase) => {
                let table = owner.strip_suffix("Iden")?;
                Some(site.column(
                    None,
                    &if name == "Table" { table } else { name }.to_snake_case(),
                ))
            }
            _ => None,
        }
    }

    fn convert(&self, cx: &mut dyn Context, value: &Value, ty: &Type) -> Option<Value> {
        let entity = Entity::owning(cx, types::project_id(ty)?, "ActiveModel")?;
        (declared(value) == Some(entity.0)).then(|| active_model::activated(cx, entity, value))
    }

    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let site = site(call.span);
        match call.callee {
            Callee::Method(receiver) => connection::run(cx, site, receiver, call)
                .or_else(|| on_builder(cx, site, receiver, call))
                .or_else(|| connection::method(cx, site, receiver, call))
                .or_else(|| active_model::method(cx, receiver, call))
                .or_else(|| on_other(cx, site, receiver, call)),
            Callee::Function(path) => match path.target {
                Target::External => function(cx, site, call),
                _ => associated(cx, site, call).or_else(|| passed_through(site, call)),
            },
            Callee::Macro(_) if call.name == "raw_sql" => {
                Some(site.raw(interpolated(&call.arg(1)), []).into())
            }
            Callee::Macro(_) => None,
        }
    }
}

fn site(span: Span) -> Site {
    Site {
        library: Library::SeaOrm,
        span,
    }
}

/// `Entity`, `COLUMN`, or a unit struct that is an identifier.
fn unit(cx: &dyn Context, site: Site, id: TypeId) -> Option<Value> {
    if let Some(entity) = Entity::owning(cx, id, "Entity") {
        return Some(entity.table(cx, site).typed(Some(&types::of_id(id))));
    }
    match Entity::owning(cx, id, "COLUMN") {
        Some(entity) => Some(typed_columns(cx, site, entity)),
        None => entity::identifier(cx, site, id, None),
    }
}

fn typed_columns(cx: &dyn Context, site: Site, entity: Entity) -> Value {
    let table = entity.name(cx);
    let each = entity
        .columns(cx)
        .map(|column| (column.field.name, site.column(Some(&table), &column.name)));
    Value::record(each.collect(), None)
}

/// A variant of `Column`, of `Relation` or of an enum of identifiers.
fn member(cx: &dyn Context, site: Site, id: TypeId, name: Name) -> Option<Value> {
    if !name.starts_with(char::is_uppercase) {
        return None;
    }
    if let Some(entity) = Entity::owning(cx, id, "Column") {
        let column = entity
            .column(cx, &name)
            .map_or_else(|| name.to_snake_case().into(), |column| column.name);
        return Some(site.column(Some(&entity.name(cx)), &column));
    }
    if let Some(entity) = Entity::owning(cx, id, "Relation") {
        return Some(entity::relation_value(cx, site, entity, &name));
    }
    match Entity::owning(cx, id, "Entity").filter(|_| name == "COLUMN") {
        Some(entity) => Some(typed_columns(cx, site, entity)),
        None => entity::identifier(cx, site, id, Some(name)),
    }
}

/// A function that SeaORM gives to one of the project's types.
fn associated(cx: &dyn Context, site: Site, call: &Call) -> Option<Value> {
    let ty = owner(call)?;
    if call.name == "find_by_statement" {
        let raw = call
            .arg(0)
            .as_builder()
            .cloned()
            .unwrap_or_else(|| site.raw(call.arg(0), []));
        return Some(raw.with("row", Value::unknown().typed(Some(ty))).into());
    }
    let id = types::project_id(ty)?;
    if let Some(entity) = Entity::owning(cx, id, "Entity") {
        return query::on_entity(cx, site, entity, call).map(Value::from);
    }
    let entity = Entity::owning(cx, id, "ActiveModel")?;
    match (call.name, call.args) {
        ("from", [model]) => Some(active_model::activated(
            cx,
            entity,
            &model.clone().or_typed(Some(&entity.model_type())),
        )),
        ("new" | "default" | "builder", []) => {
            Some(Value::record(Vec::new(), Some(Value::constant(Tag::Default))).typed(Some(ty)))
        }
        _ => None,
    }
}

/// A function of the project that is not followed most likely returns the query that it is given.
fn passed_through(site: Site, call: &Call) -> Option<Value> {
    let first = call.args.first().filter(|_| !call.is_awaited)?;
    (site.own(first)?.role == SELECT).then(|| first.clone())
}

fn function(cx: &mut dyn Context, site: Site, call: &Call) -> Option<Value> {
    let segments = &call.path()?.segments;
    // Loco's prelude brings in `model`.
    if segments.len() > 2
        && segments[..2] != ["model", "query"]
        && !segments
            .iter()
            .any(|segment| segment.starts_with("sea_") || segment == "loco_rs")
    {
        return None;
    }
    match (call.qualifier(), call.name) {
        ("Database", "connect") => Some(
            cx.connect(connection::handle(Link::Pool), None)
                .wrapped(Tag::Ok),
        ),
        ("QueryTrait", "query") => passed_through(site, call),
        ("SimpleExpr" | "Expr", "FunctionCall") => call.args.first().cloned(),
        ("SimpleExpr" | "Expr" | "ColumnRef", "Column") => {
            Some(expression::column(site, &call.arg(0)))
        }
        ("ColumnRef", "Asterisk") => Some(site.expression(word("*"))),
        ("ActiveValue", _) => active_model::value(call),
        ("Statement", "from_string") => Some(site.raw(call.arg(1), []).into()),
        ("Statement", "from_sql_and_values") => {
            Some(site.raw(call.arg(1), spread(&call.arg(2))).into())
        }
        _ => (query::begin(site, call).map(statement_value))
            .or_else(|| with::begin(site, call).map(Value::from))
            .or_else(|| expression::function(site, call))
            .or_else(|| migration::function(site, call).map(Value::from)),
    }
}

/// With its type, so that the project's extension traits are found.
fn statement_value(statement: Builder) -> Value {
    let name = match (statement.role, statement.get("sea_query")) {
        (SELECT, None) => "Select",
        (SELECT, _) => "SelectStatement",
        (INSERT, Some(_)) => "InsertStatement",
        (UPDATE, Some(_)) => "UpdateStatement",
        (DELETE, Some(_)) => "DeleteStatement",
        _ => return statement.into(),
    };
    let ty = Type::new(TypeKind::External {
        path: [name.into()].into(),
        args: Vec::new(),
    });
    Value::from(statement).typed(Some(&ty))
}

fn on_builder(cx: &mut dyn Context, site: Site, receiver: &Value, call: &Call) -> Option<Value> {
    let builder = site.own(receiver)?;
    if is_conversion(call) {
        return Some(receiver.clone());
    }
    let changed: Value = match (builder.role, call.name) {
        (
            SELECT | INSERT | UPDATE | DELETE,
            "to_string" | "build" | "build_any" | "build_sqlx" | "build_any_sqlx"
            | "build_rusqlite" | "build_postgres",
        ) => {
            return Some(built(receiver, builder, call));
        }
        (_, "to_string" | "build" | "build_any") if migration::is_definition(builder) => {
            return Some(migration::render(builder, call.span)?.into());
        }
        _ if migration::is_definition(builder) => migration::method(builder, call).into(),
        // `statement.sql.push_str(" FOR UPDATE")`, after it was built.
        (SELECT, "push_str") => {
            let clause = call.args.first()?.as_str()?.trim().to_uppercase();
            builder
                .clone()
                .replacing("lock", super::orm::name_value(clause.strip_prefix("FOR ")?))
                .into()
        }
        (with::CLAUSE | with::EXPRESSION, _) => with::method(builder, call),
        (expression::CONFLICT, _) => {
            expression::conflict_method(site, builder.clone(), call).into()
        }
        (SELECT | INSERT | UPDATE | DELETE | RAW, _) => {
            let changed = statement_value(query::method(cx, site, builder.clone(), call));
            if builder.get("sea_query").is_none() {
                return Some(changed);
            }
            changed
        }
        (TABLE, "table_name" | "as_str" | "to_string") => {
            return Some(Text::literal(expression::identifier(receiver)?, call.span).into());
        }
        (RELATION, "rev") => return Some(builder.clone().with("reversed", mark()).into()),
        (TABLE | RELATION, _) => return Some(receiver.clone()),
        _ => return Some(expression::method(site, receiver, builder, call)),
    };
    // sea-query's builders change in place, and return themselves.
    cx.set_receiver(changed.clone());
    Some(changed)
}

/// A statement turned into SQL. SeaORM's own `build` gives a `Statement`, which stays as it is.
fn built(receiver: &Value, statement: &Builder, call: &Call) -> Value {
    if call.name == "build" && statement.get("sea_query").is_none() {
        return receiver.clone();
    }
    let text = statement::render(statement, None).map(|text| Text {
        written_at: statement.written_at,
        ..text
    });
    let sql = text.map_or_else(Value::unknown, Value::from);
    if call.name == "to_string" {
        sql
    } else {
        Value::tuple([sql, Value::unknown()])
    }
}

fn on_other(cx: &dyn Context, site: Site, receiver: &Value, call: &Call) -> Option<Value> {
    let is_row = || {
        receiver
            .as_origin()
            .is_some_and(|origin| matches!(origin.root, Root::Row(_)))
    };
    match (call.name, call.args) {
        ("build", [statement]) => site.own(statement).map(|_| statement.clone()),
        ("num_items", []) if matches!(receiver.shape(), Shape::List(_)) => {
            Some(receiver.field(*LENGTH).wrapped(Tag::Ok))
        }
        ("find_related", [target]) => {
            query::related(cx, site, receiver, target).map(statement_value)
        }
        ("create_table_from_entity", [entity]) => Some(
            migration::table_of_entity(cx, site, Entity::of_table(entity.as_builder()?)?).into(),
        ),
        ("try_get", [_, column]) | ("try_get_by" | "try_get_by_index", [column]) if is_row() => {
            let name = match column.as_constant()? {
                Tag::Int(index) => position_name(index.try_into().ok()?),
                _ => column.as_str()?,
            };
            Some(receiver.field(name).wrapped(Tag::Ok))
        }
        _ => None,
    }
}

/// The text of `raw_sql!`, with a placeholder for each `{variable}`.
fn interpolated(sql: &Value) -> Value {
    let Some(source) = sql.as_str() else {
        return sql.clone();
    };
    let mut text = Text::new(Text::of(sql).written_at);
    for (index, piece) in source.split(['{', '}']).enumerate() {
        if index % 2 == 0 {
            text.push_str(piece);
        } else {
            text.push_bound(Value::unknown());
        }
    }
    text.into()
}
