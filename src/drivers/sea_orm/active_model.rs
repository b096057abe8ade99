//! Active models: records whose fields are `Set`, `Unchanged` or, as `Tag::Default`, not set.

use super::entity::{Column, Entity};
use crate::drivers::orm::Site;
use crate::drivers::orm::attributes::declared;
use crate::drivers::orm::expression::{assignment, column_name, is_absent};
use crate::drivers::orm::statement::{self, INSERT, UPDATE, assignment_if_present};
use crate::drivers::orm::text::bound;
use crate::model::{Builder, Call, Case, Condition, Context, Root, Shape, Tag, Value};

fn set() -> Tag {
    Tag::Variant("Set".into())
}

fn unchanged() -> Tag {
    Tag::Variant("Unchanged".into())
}

fn cases(value: &Value) -> &[Case] {
    match value.shape() {
        Shape::Cases(cases) => cases,
        _ => &[],
    }
}

/// Whether it is known to be `Set` or `Unchanged` on some path.
fn is_active_value(value: &Value) -> bool {
    (cases(value).iter()).any(|case| case.tag == set() || case.tag == unchanged())
}

/// What an active value holds.
fn content(value: &Value) -> Value {
    if !is_active_value(value) {
        return value.clone();
    }
    let held =
        (cases(value).iter()).filter_map(|case| Some((case.when.clone(), case.payload.clone()?)));
    Value::join(held)
}

/// The entity of a `Model` or an `ActiveModel`.
pub fn entity_of(cx: &dyn Context, value: &Value) -> Option<Entity> {
    let id = declared(value)?;
    Entity::owning(cx, id, "ActiveModel").or_else(|| Entity::owning(cx, id, "Model"))
}

/// The `ActiveModel` that a `Model` converts into.
pub fn activated(cx: &dyn Context, entity: Entity, model: &Value) -> Value {
    let fields = entity
        .columns(cx)
        .map(|column| (column.field.name, field(cx, entity, model, &column)));
    Value::record(fields.collect(), None).typed(entity.type_named(cx, "ActiveModel").as_ref())
}

/// A field as an active value. `.into()` leaves a `Model` as it is, and its fields bare.
fn field(cx: &dyn Context, entity: Entity, model: &Value, column: &Column) -> Value {
    let name = column.field.name;
    let value = model.field(name);
    let is_model = |value: &Value| declared(value) == Some(entity.0);
    let is_loaded = is_model(model)
        || value
            .as_origin()
            .is_some_and(|origin| matches!(origin.root, Root::Row(_)))
        || matches!(model.shape(), Shape::Record { fields, rest: Some(rest) }
            if is_model(rest) && fields.iter().all(|(known, _)| *known != name));
    let is_not_set = cases(&value).iter().any(|case| case.tag == Tag::Default);
    if is_loaded && !is_active_value(&value) && !is_not_set {
        return cx
            .field(&model.clone().typed(Some(&entity.model_type())), name)
            .wrapped(unchanged());
    }
    value
}

fn is_default(value: &Value) -> bool {
    is_absent(value) && cases(value).iter().all(|case| case.tag == Tag::Default)
}

/// An insert of each field that has a value.
pub fn insert(cx: &dyn Context, site: Site, entity: Entity, model: &Value) -> Builder {
    let mut insert = site.statement(INSERT, entity.table(cx, site));
    for column in entity.columns(cx) {
        let value = field(cx, entity, model, &column);
        if is_default(&value) {
            continue;
        }
        let is_certain = cases(&value).iter().all(|case| case.tag != Tag::Default);
        let value = if is_certain { content(&value) } else { value };
        insert = insert.with("set", assignment(column.name, bound(&value)));
    }
    insert
}

/// With each field that may be `Set`.
pub fn with_changes(
    cx: &dyn Context,
    mut update: Builder,
    entity: Entity,
    model: &Value,
    skips_key: bool,
) -> Builder {
    let key = if skips_key {
        statement::key_of(&update)
    } else {
        Vec::new()
    };
    for column in entity
        .columns(cx)
        .filter(|column| !key.contains(&column.name))
    {
        let value = field(cx, entity, model, &column);
        let all = |test: &dyn Fn(Tag) -> bool| {
            !cases(&value).is_empty() && cases(&value).iter().all(|case| test(case.tag))
        };
        if all(&|tag| tag == set()) {
            update = update.with("set", assignment(column.name, bound(&content(&value))));
        } else if !all(&|tag| tag == unchanged() || tag == Tag::Default) {
            update = update.with("set", assignment_if_present(column.name, &value));
        }
    }
    update
}

/// A statement on the row that has this model's primary key.
pub fn own_row(
    cx: &dyn Context,
    site: Site,
    role: &'static str,
    entity: Entity,
    model: &Value,
) -> Builder {
    let statement = site.statement(role, entity.table(cx, site));
    entity.key(cx).iter().fold(statement, |statement, column| {
        statement::matching(
            statement,
            column.name,
            &content(&model.field(column.field.name)),
        )
    })
}

pub fn update(cx: &dyn Context, site: Site, entity: Entity, model: &Value) -> Builder {
    with_changes(
        cx,
        own_row(cx, site, UPDATE, entity, model),
        entity,
        model,
        true,
    )
}

/// When `save` updates, and does not insert.
pub fn has_key(cx: &dyn Context, entity: Entity, model: &Value) -> Condition {
    let each = entity
        .key(cx)
        .into_iter()
        .map(|column| has_value(&field(cx, entity, model, &column)));
    each.fold(Condition::known(true), Condition::and)
}

fn has_value(value: &Value) -> Condition {
    if cases(value).is_empty() {
        return value.is(Tag::Some);
    }
    let truth = |case: &Case| Case {
        tag: Tag::Bool(case.tag != Tag::Default),
        when: case.when.clone(),
        payload: None,
    };
    Value::new(Shape::Cases(cases(value).iter().map(truth).collect())).is_true()
}

/// A method on a model or on one of its fields that sends nothing.
pub fn method(cx: &mut dyn Context, receiver: &Value, call: &Call) -> Option<Value> {
    match (call.name, call.args) {
        ("into_active_value", []) => Some(receiver.clone().wrapped(set())),
        ("set_if_not_equals", [value]) => {
            cx.set_receiver(value.clone().wrapped(set()));
            Some(Value::unknown())
        }
        ("unwrap" | "take" | "as_ref" | "try_as_ref" | "into_value", [])
            if is_active_value(receiver) =>
        {
            Some(content(receiver))
        }
        ("is_set", []) if is_active_value(receiver) => Some(receiver.is(set()).into_bool()),
        ("is_not_set", []) => Some(has_value(receiver).negated().into_bool()),
        ("into_active_model", []) => Some(activated(cx, entity_of(cx, receiver)?, receiver)),
        ("reset_all", []) => {
            let entity = entity_of(cx, receiver)?;
            let fields = entity.columns(cx).map(|column| {
                let value = field(cx, entity, receiver, &column);
                (
                    column.field.name,
                    if is_default(&value) {
                        value
                    } else {
                        content(&value).wrapped(set())
                    },
                )
            });
            Some(Value::record(fields.collect(), None).typed(receiver.ty.as_ref()))
        }
        ("set" | "not_set" | "reset", [column, ..]) => {
            let entity = entity_of(cx, receiver)?;
            let column = column_name(column)?;
            let name = entity
                .columns(cx)
                .find(|known| known.name == column)?
                .field
                .name;
            let value = match call.name {
                "set" => call.arg(1).wrapped(set()),
                "reset" => content(&receiver.field(name)).wrapped(set()),
                _ => Value::constant(Tag::Default),
            };
            cx.set_receiver(receiver.with_field(name, value));
            Some(Value::unknown())
        }
        (setter, [value]) => {
            let name = setter.strip_prefix("set_")?;
            let column = entity_of(cx, receiver)?
                .columns(cx)
                .find(|column| column.field.name == name)?;
            Some(receiver.with_field(column.field.name, value.clone().wrapped(set())))
        }
        _ => None,
    }
}

/// A constructor of `ActiveValue`.
pub fn value(call: &Call) -> Option<Value> {
    match call.name {
        "set" => Some(call.arg(0).wrapped(set())),
        "unchanged" => Some(call.arg(0).wrapped(unchanged())),
        "not_set" => Some(Value::constant(Tag::Default)),
        _ => None,
    }
}
