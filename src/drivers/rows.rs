//! Taking apart what a statement returned: its rows, its columns and its count.

use crate::library::Library;
use crate::model::{
    Action, Builder, Call, Context, Driver, Root, Shape, Tag, Value, position_name, types,
};
use crate::source::Name;

pub struct Rows;

/// A reversed row, whose cells are popped in order. It has the `row`, and one `taken` for each.
const CELLS: &str = "reversed row";

impl Driver for Rows {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let receiver = call.receiver()?;
        let root = || receiver.as_origin().map(|origin| origin.root);
        if let Some(cells) = receiver
            .as_builder()
            .filter(|builder| builder.role == CELLS)
        {
            return Some(take_cell(cx, cells, call));
        }
        match (call.name, call.args) {
            ("reverse", [])
                if receiver.is_row()
                    || receiver.as_origin().is_some() && is_list_of_cells(cx, receiver) =>
            {
                cx.set_receiver(
                    Builder::new(Library::Unknown, CELLS, call.span)
                        .with("row", receiver.clone())
                        .into(),
                );
                Some(Value::unknown())
            }
            (
                "get" | "try_get" | "get_ref" | "get_unwrap" | "get_ref_unwrap" | "get_value"
                | "get_opt" | "take" | "try_get_by" | "try_get_by_index" | "try_get_unchecked"
                | "get_unchecked",
                [.., column],
            ) => {
                let name = match column.as_constant()? {
                    Tag::Text(name) if matches!(receiver.shape(), Shape::Exact(_)) => name,
                    Tag::Int(index) if receiver.is_row() => position_name(index.try_into().ok()?),
                    _ => return None,
                };
                // `FromRow` impls and mappers name the column's type last.
                Some(
                    receiver.field(name).typed(
                        call.type_args
                            .iter()
                            .rfind(|ty| types::project_id(ty).is_some()),
                    ),
                )
            }
            ("optional", []) => {
                let found = receiver.is(Tag::Ok);
                let absent = found
                    .if_false
                    .as_ref()
                    .map(|facts| facts.retained(|fact| fact.failure().is_none()));
                let found = crate::model::Condition {
                    if_false: absent,
                    ..found
                };
                Some(
                    found
                        .into_option(receiver.payload(Tag::Ok))
                        .wrapped(Tag::Ok),
                )
            }
            (
                "rows_affected" | "affected_rows" | "changes" | "last_insert_id"
                | "last_insert_rowid",
                [],
            ) => {
                let is_id = call.name.starts_with("last");
                match root() {
                    Some(Root::Count(id)) if is_id => {
                        Some(Value::from(Root::Row(id)).field(Name::from("id")))
                    }
                    Some(Root::Count(_)) => Some(receiver.clone()),
                    _ if cx.session(receiver).kind.library == Library::Unknown => None,
                    _ if is_id => {
                        let write = cx.last_write();
                        cx.emit(Action::LastInsertId, Some(receiver), Vec::new());
                        Some(write.map_or_else(Value::unknown, |id| {
                            Value::from(Root::Row(id)).field(Name::from("id"))
                        }))
                    }
                    _ => cx.last_write().map(|id| Root::Count(id).into()),
                }
            }
            _ => None,
        }
    }
}

fn is_list_of_cells(cx: &dyn Context, list: &Value) -> bool {
    let item = list.ty.as_ref().and_then(types::item);
    let name = item
        .as_ref()
        .and_then(types::project_id)
        .map(|id| cx.program().type_def(id).name);
    name.is_some_and(|name| {
        ["Value", "Column", "Cell"]
            .iter()
            .any(|word| name.ends_with(word))
    })
}

fn take_cell(cx: &mut dyn Context, cells: &Builder, call: &Call) -> Value {
    let Some(row) = cells.get("row").filter(|_| call.name == "pop") else {
        return Value::unknown();
    };
    cx.set_receiver(cells.clone().with("taken", Value::unknown()).into());
    row.field(position_name(cells.all("taken").count()))
        .wrapped(Tag::Some)
}
