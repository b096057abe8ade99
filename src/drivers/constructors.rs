//! The constructors and builders that derives generate for a struct (derive-new, bon,
//! typed-builder, derive_builder), so that each field keeps its own value.

use super::orm::attributes::{derives, owner, setting};
use super::orm::expression::may_be_absent;
use super::orm::{name_value, part};
use crate::ir::Type;
use crate::library::Library;
use crate::model::{Builder, Call, Context, Driver, Tag, Value, types};
use crate::rust::{Member, TypeDetails};

/// Has a value of the struct's `type`, and each `field` as its name and its value.
const ROLE: &str = "struct builder";

pub struct Constructors;

impl Driver for Constructors {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        if let Some(receiver) = call.receiver() {
            return method(
                cx,
                receiver
                    .as_builder()
                    .filter(|builder| builder.role == ROLE)?,
                call,
            );
        }
        let ty = owner(call).filter(|_| matches!(call.name, "new" | "builder"))?;
        let details = cx.program().type_details(types::project_id(ty)?);
        let given = |is_given: fn(&Member) -> bool| {
            let names = details
                .members
                .iter()
                .filter(move |member| is_given(member));
            names
                .map(|member| member.name)
                .zip(call.args.iter().cloned())
        };
        if call.name == "new" {
            let fields =
                given(|member| !has(member, "new", "default") && !has(member, "new", "value"));
            return derives(details, "new").then(|| built(details, ty, fields.collect()));
        }
        if !derives(details, "Builder") && !derives(details, "TypedBuilder") {
            return None;
        }
        let builder = Builder::new(Library::Unknown, ROLE, call.span)
            .with("type", Value::unknown().typed(Some(ty)));
        let fields = given(|member| has(member, "builder", "start_fn"));
        Some(
            fields
                .fold(builder, |builder, (name, value)| {
                    with_field(builder, &name, value)
                })
                .into(),
        )
    }
}

fn has(member: &Member, namespace: &str, key: &str) -> bool {
    (member.attributes.iter())
        .any(|attribute| attribute.namespace == namespace && attribute.key == key)
}

fn with_field(builder: Builder, name: &str, value: Value) -> Builder {
    builder.with("field", Value::tuple([name_value(name), value]))
}

fn method(cx: &dyn Context, builder: &Builder, call: &Call) -> Option<Value> {
    let ty = builder.get("type")?.ty.as_ref()?;
    let details = cx.program().type_details(types::project_id(ty)?);
    if call.name == "build" {
        let fields = builder
            .all("field")
            .filter_map(|field| match &part(field).items()?[..] {
                [name, value] => Some((name.as_str()?, value.clone())),
                _ => None,
            });
        return Some(built(details, ty, fields.collect()));
    }
    let name = call.name.trim_start_matches("maybe_");
    let member = details.members.iter().find(|member| member.name == name)?;
    let value = call.args.first()?.clone();
    let takes_content = derives(details, "Builder")
        || setting(&member.attributes, "setter")
            .is_some_and(|setter| setter.contains("strip_option"));
    let is_wrapped = types::is_option(&member.ty)
        && takes_content
        && name == call.name
        && !may_be_absent(&value);
    let value = if is_wrapped {
        value.wrapped(Tag::Some)
    } else {
        value
    };
    Some(with_field(builder.clone(), name, value).into())
}

/// A field that was not given has its default, or a value of the derive's that is not known.
fn built(details: &TypeDetails, ty: &Type, mut fields: Vec<(crate::source::Name, Value)>) -> Value {
    for member in &details.members {
        let is_custom = ["default", "value"]
            .iter()
            .any(|key| setting(&member.attributes, key).is_some_and(|value| !value.is_empty()));
        if is_custom && fields.iter().all(|(name, _)| *name != member.name) {
            fields.push((member.name, Value::unknown()));
        }
    }
    Value::record(fields, Some(Value::constant(Tag::Default))).typed(Some(ty))
}
