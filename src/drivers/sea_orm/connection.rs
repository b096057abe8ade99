//! SeaORM's connections and transactions, and the calls that run a statement on one.

use super::entity::Entity;
use super::{active_model, migration, query};
use crate::drivers::orm::expression::texts;
use crate::drivers::orm::statement::{self, DELETE, INSERT, RAW, SELECT, UPDATE, is_statement};
use crate::drivers::orm::text::{fill, quoted, word};
use crate::drivers::orm::{Site, part, variant};
use crate::engine::Isolation;
use crate::library::Library;
use crate::model::{
    Builder, Call, Condition, Context, Fetch, HandleKind, Link, Root, Shape, Tag, Value,
};
use crate::source::Name;
use crate::sql::TransactionMode;

pub fn kind(path: &[Name]) -> Option<HandleKind> {
    if path.len() > 1
        && !path
            .iter()
            .any(|segment| segment.starts_with("sea_orm") || segment == "loco_rs")
    {
        return None;
    }
    Some(handle(match path.last()?.as_str() {
        "DatabaseConnection" | "DbConn" => Link::Pool,
        "DatabaseTransaction" => Link::Transaction,
        "ConnectionTrait"
        | "TransactionTrait"
        | "StreamTrait"
        | "DatabaseExecutor"
        | "SchemaManager"
        | "SchemaManagerConnection" => Link::Unknown,
        _ => return None,
    }))
}

pub fn handle(link: Link) -> HandleKind {
    HandleKind {
        link,
        library: Library::SeaOrm,
        engine: None,
    }
}

fn is_sea_orm(cx: &dyn Context, handle: &Value) -> bool {
    cx.session(handle).kind.library == Library::SeaOrm
}

/// A method on a connection, a transaction or a migration's manager.
pub fn method(cx: &mut dyn Context, site: Site, on: &Value, call: &Call) -> Option<Value> {
    let first = call.arg(0);
    let fetch = match call.name {
        "transaction"
        | "transaction_async"
        | "transaction_with_config"
        | "transaction_with_config_async"
            if !call.args.is_empty() && site.owns_transaction(cx, on, &first) =>
        {
            return Some(cx.transaction(on, mode(&call.args[1..]), site.library, &first));
        }
        "begin_with_config" | "begin_with_options" => {
            return Some(cx.begin(on, mode(call.args), site.library).wrapped(Tag::Ok));
        }
        "get_connection" if is_sea_orm(cx, on) => return Some(on.clone()),
        "execute_unprepared" => return Some(site.send(cx, &first, on, Fetch::Count)),
        "execute" | "execute_raw" => Fetch::Count,
        "query_one" | "query_one_raw" => Fetch::Optional,
        "query_all" | "query_all_raw" | "stream" | "stream_raw" => Fetch::All,
        name if migration::MANAGER_METHODS.contains(&name) => Fetch::Count,
        _ => return None,
    };
    let statement = site.own(&first);
    if call.args.len() != 1 || (statement.is_none() && !is_sea_orm(cx, on)) {
        return None;
    }
    Some(
        match statement.and_then(|statement| migration::render(statement, call.span)) {
            Some(definition) => site.send(cx, &definition.into(), on, fetch),
            None => site.send(cx, &first, on, fetch),
        },
    )
}

fn mode(options: &[Value]) -> TransactionMode {
    let mentions = |name| {
        let mut is_named = |value: &Value| (variant(value) == Some(name)).then_some(());
        options
            .iter()
            .any(|option| option.find(&mut is_named).is_some())
    };
    let levels = [
        ("Serializable", Isolation::Serializable),
        ("RepeatableRead", Isolation::RepeatableRead),
        ("ReadCommitted", Isolation::ReadCommitted),
        ("ReadUncommitted", Isolation::ReadCommitted),
    ];
    TransactionMode {
        isolation: levels
            .into_iter()
            .find(|level| mentions(level.0))
            .map(|level| level.1),
        immediate: mentions("Immediate") || mentions("Exclusive"),
        read_only: mentions("ReadOnly"),
    }
}

/// A call that runs its receiver, a statement or a model, on a connection.
pub fn run(cx: &mut dyn Context, site: Site, receiver: &Value, call: &Call) -> Option<Value> {
    let fetch = match (call.name, call.args.len()) {
        ("one", 1) => Fetch::Optional,
        (
            "all"
            | "stream"
            | "stream_partial_model"
            | "exec_with_returning_many"
            | "exec_with_returning_keys",
            1,
        )
        | ("paginate", 2) => Fetch::All,
        ("require_one" | "count" | "insert" | "update" | "save" | "exec_with_returning", 1) => {
            Fetch::One
        }
        ("exists", 1) => Fetch::Exists,
        ("exec" | "exec_without_returning" | "delete", 1) => Fetch::Count,
        _ => return None,
    };
    let on = &call.args[0];
    let is_model_method = matches!(call.name, "insert" | "update" | "save" | "delete");
    let result = match site.own(receiver).filter(|builder| is_statement(builder)) {
        Some(statement) if matches!(statement.role, SELECT | RAW) => {
            select(cx, site, statement.clone(), call, fetch)
        }
        Some(statement) => write(cx, site, statement.clone(), call, fetch),
        None => match active_model::entity_of(cx, receiver).filter(|_| is_model_method) {
            Some(entity) => store(cx, site, entity, receiver, call),
            None if is_sea_orm(cx, on) && is_unknown_statement(cx, receiver, call) => {
                site.send(cx, receiver, on, fetch)
            }
            None => return None,
        },
    };
    Some(if call.name == "paginate" {
        result.payload(Tag::Ok)
    } else {
        result
    })
}

/// Whether a receiver that is not known can be SeaORM's, and not a store of the project's own.
fn is_unknown_statement(cx: &dyn Context, receiver: &Value, call: &Call) -> bool {
    let is_own_method = || !cx.program().functions_named(call.name.into()).is_empty();
    (call.is_awaited || call.name == "paginate")
        && !matches!(receiver.shape(), Shape::Closure { .. })
        && (matches!(call.name, "one" | "all" | "exec") || !is_own_method())
}

fn select(
    cx: &mut dyn Context,
    site: Site,
    mut query: Builder,
    call: &Call,
    fetch: Fetch,
) -> Value {
    let entity = query::entity_of(&query);
    let is_whole = query.get("only").is_none();
    if call.name == "count" {
        query
            .parts
            .retain(|(key, _)| !matches!(*key, "output" | "order" | "limit"));
        let count = query.with("output", word("count(*)").into());
        return site.send(cx, &count.into(), &call.args[0], fetch);
    }
    if let Some(entity) = entity.filter(|_| {
        is_whole && (query.get("join").is_some() || texts(&query, "output").next().is_some())
    }) {
        query.parts.insert(
            0,
            ("output", fill("{}.*", &[&quoted(&entity.name(cx))]).into()),
        );
    }
    if matches!(fetch, Fetch::One | Fetch::Optional) {
        query = query.replacing("limit", Value::constant(Tag::Int(1)));
    }
    let result = site.send(cx, &query.clone().into(), &call.args[0], fetch);
    if fetch == Fetch::Exists {
        return result;
    }
    result.map_rows(
        &mut |row| match (query.get("row"), entity, query.get("pair")) {
            (Some(asked), ..) => row.clone().typed(part(asked).ty.as_ref()),
            (None, Some(entity), None) => entity.model(cx, row),
            // The related model stays apart, so that its columns are not taken for the first's.
            (None, Some(entity), Some(related)) => {
                let ty = related
                    .as_builder()
                    .and_then(Entity::of_table)
                    .map(Entity::model_type);
                Value::tuple([
                    entity.model(cx, row),
                    row.field("related".into()).typed(ty.as_ref()),
                ])
            }
            (None, None, _) => row.clone(),
        },
    )
}

fn write(cx: &mut dyn Context, site: Site, query: Builder, call: &Call, fetch: Fetch) -> Value {
    let on = &call.args[0];
    let is_single =
        query.get("single").is_some() || (query.role == INSERT && query.get("rows").is_none());
    let is_try = query.get("try").is_some();
    let returns_id = call.name == "exec" && query.role == INSERT;
    let fetch = match call.name {
        "exec" | "exec_with_returning" if is_try => Fetch::Optional,
        "exec" if is_single || returns_id => Fetch::One,
        "exec_with_returning" if !is_single => Fetch::All,
        _ => fetch,
    };
    let key = statement::key_of(&query);
    let result = match query::entity_of(&query).filter(|_| fetch != Fetch::Count) {
        Some(entity) => returning(cx, site, entity, query, on, fetch),
        None => site.send(cx, &query.into(), on, fetch),
    };
    let last_id = |row: &Value| {
        let id = key
            .first()
            .map_or_else(|| row.clone(), |column| row.field(*column));
        Value::record(vec![("last_insert_id".into(), id)], None)
    };
    let result = if returns_id {
        result.map_rows(&mut |row| last_id(row))
    } else {
        result
    };
    if is_try {
        result.map_case(Tag::Ok, outcome)
    } else {
        result
    }
}

/// A `TryInsertResult`.
fn outcome(result: &Value) -> Value {
    let (found, payload) = match result.as_origin().map(|origin| origin.root) {
        // Only a statement that returns rows reports a conflict.
        Some(Root::Count(_)) => (Condition::known(true), result.clone()),
        _ => (result.is(Tag::Some), result.payload(Tag::Some)),
    };
    found.choose(
        (Tag::Variant("Inserted".into()), Some(payload)),
        (Tag::Variant("Conflicted".into()), None),
    )
}

/// Sends a write that gives its models back.
fn returning(
    cx: &mut dyn Context,
    site: Site,
    entity: Entity,
    mut query: Builder,
    on: &Value,
    fetch: Fetch,
) -> Value {
    if query.role == UPDATE && query.get("set").is_none() {
        // With nothing to write, SeaORM only reads the row.
        query.role = SELECT;
    }
    let query = query.replacing("output", word("*").into());
    let result = site.send(cx, &query.into(), on, fetch);
    result.map_rows(&mut |row| entity.model(cx, row))
}

/// `insert`, `update`, `save` or `delete` on a model.
fn store(cx: &mut dyn Context, site: Site, entity: Entity, model: &Value, call: &Call) -> Value {
    let on = &call.args[0];
    let mut write = |cx: &mut dyn Context, is_update: bool| {
        let build = if is_update {
            active_model::update
        } else {
            active_model::insert
        };
        let query = build(cx, site, entity, model);
        returning(cx, site, entity, query, on, Fetch::One)
    };
    match call.name {
        "delete" => {
            let delete = active_model::own_row(cx, site, DELETE, entity, model);
            site.send(cx, &delete.into(), on, Fetch::Count)
        }
        "save" => {
            let saved = cx.branch(active_model::has_key(cx, entity, model), &mut write);
            saved.map_case(Tag::Ok, |model| active_model::activated(cx, entity, model))
        }
        name => write(cx, name == "update"),
    }
}
