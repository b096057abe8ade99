//! The database methods that a configured derive generates for a struct. Knows no derive by name.

use heck::ToSnakeCase;

use super::orm::Site;
use super::orm::attributes::{declared, derives, owner, setting, unraw};
use super::orm::expression::assignment;
use super::orm::statement::{self, DELETE, INSERT, SELECT, UPDATE};
use super::orm::text::bound;
use crate::library::Library;
use crate::model::{Call, Context, Driver, Fetch, Link, Value, types};
use crate::source::Name;

pub struct Crud;

impl Driver for Crud {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let (role, derive) = (cx.project().settings.crud_derives.iter())
            .flat_map(|derive| {
                let lists = [&derive.read, &derive.insert, &derive.update, &derive.delete];
                let roles = [SELECT, INSERT, UPDATE, DELETE].into_iter().zip(lists);
                let named = roles.filter(|(_, names)| names.iter().any(|name| name == call.name));
                named.map(move |(role, _)| (role, derive))
            })
            .find(|(_, derive)| {
                subject(call).is_some_and(|id| derives(cx.program().type_details(id), &derive.name))
            })?;
        let id = subject(call)?;
        let details = cx.program().type_details(id);
        let named =
            (derive.table_attribute.as_ref()).and_then(|key| setting(&details.attributes, key));
        let table = named.map_or_else(
            || cx.program().type_def(id).name.to_snake_case(),
            str::to_owned,
        );

        // Generated methods take the handle first or last, so it is told by its type.
        let is_handle = |arg: &&Value| {
            let kind = cx.session(arg).kind;
            kind.link != Link::Unknown || kind.library != Library::Unknown
        };
        let handle = call
            .args
            .iter()
            .find(is_handle)
            .or(call.receiver().and(call.args.first()));
        let other = call.args.iter().find(|arg| Some(*arg) != handle);
        let given = call
            .receiver()
            .or(other)
            .cloned()
            .unwrap_or_else(Value::unknown);
        let handle = handle.cloned().unwrap_or_else(Value::unknown);

        let key = Name::from(&derive.key);
        let site = Site {
            library: cx.session(&handle).kind.library,
            span: call.span,
        };
        let mut query = site.statement(role, site.table(&table, [key]).into());
        if role != INSERT {
            let is_row = declared(&given) == Some(id);
            query = statement::keyed(
                query,
                &if is_row {
                    given.field(key)
                } else {
                    given.clone()
                },
            );
        }
        if matches!(role, INSERT | UPDATE) {
            for member in
                (details.members.iter()).filter(|member| role == INSERT || member.name != key)
            {
                let value = bound(&cx.field(&given, member.name));
                query = query.with("set", assignment(unraw(&member.name).into(), value));
            }
        }
        if role != SELECT {
            return Some(site.send(cx, &query.into(), &handle, Fetch::Count));
        }
        let result = site.send(cx, &query.into(), &handle, Fetch::Any);
        Some(result.map_rows(&mut |row| row.clone().typed(Some(&types::of_id(id)))))
    }
}

/// The struct whose method or associated function is called.
fn subject(call: &Call) -> Option<crate::ir::TypeId> {
    match call.receiver() {
        Some(receiver) => declared(receiver),
        None => types::project_id(owner(call)?),
    }
}
