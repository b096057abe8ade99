//! What the ORM drivers share: one vocabulary of builders, and its rendering as SQL text. Knows
//! nothing of any ORM's method names beyond the operators that they have in common.

pub mod attributes;
pub mod expression;
pub mod statement;
pub mod text;

use crate::engine::Engine;
use crate::library::Library;
use crate::model::{Builder, Call, Context, Fetch, Request, Shape, Tag, Text, Value, positional};
use crate::source::{Name, Span};
use crate::sql::Placeholder;

pub const CRATES: &[&str] = &["diesel", "sea_orm", "sea_query", "sea_orm_migration"];

/// A function that builds a part of a query calls one of these, or names one before `::`.
pub const BUILDING_WORDS: &[&str] = &[
    "eq",
    "eq_any",
    "is_in",
    "is_null",
    "is_not_null",
    "into_boxed",
    "inner_join",
    "left_join",
    "left_outer_join",
    "then_order_by",
    "order_by",
    "sql_query",
    "sql",
    "as_select",
    "Entity",
    "Column",
    "Relation",
    "Condition",
    "Cond",
    "Expr",
    "OnConflict",
    "Statement",
    "ColumnDef",
    "Table",
    "Index",
    "ForeignKey",
    "TableForeignKey",
    "and_where",
];

/// The library and the place of the call being evaluated, which every new builder records.
#[derive(Clone, Copy)]
pub struct Site {
    pub library: Library,
    pub span: Span,
}

impl Site {
    pub fn builder(self, role: &'static str) -> Builder {
        Builder::new(self.library, role, self.span)
    }

    /// The builder that a value is, if it is this library's. One inside an `Option` or a `Result`
    /// does not count, since a method on it is the wrapper's.
    pub fn own(self, value: &Value) -> Option<&Builder> {
        let is_wrapped = matches!(value.shape(), Shape::Cases(cases)
            if cases.iter().any(|case| matches!(case.tag, Tag::Some | Tag::Ok)));
        value
            .as_builder()
            .filter(|builder| builder.library == self.library && !is_wrapped)
    }

    /// Whether a call of `transaction` with this body is this library's: the handle says so, or it
    /// says nothing and the body is a closure.
    pub fn owns_transaction(self, cx: &dyn Context, handle: &Value, body: &Value) -> bool {
        match cx.session(handle).kind.library {
            Library::Unknown => body.is_callable(),
            Library::DieselAsync => self.library == Library::Diesel,
            library => library == self.library,
        }
    }

    /// Sends a statement. One that is not known is sent as it is, and counts as not understood.
    pub fn send(self, cx: &mut dyn Context, query: &Value, handle: &Value, fetch: Fetch) -> Value {
        let mut sql = query.clone();
        let mut bindings = Vec::new();
        if let Some(builder) = query.as_builder() {
            if builder.role == statement::RAW {
                sql = builder.get("sql").cloned().unwrap_or_else(Value::unknown);
                bindings = positional(builder.all("bind").map(|value| part(value).clone()));
            } else if let Some(text) = statement::render(builder, self.engine(cx, handle)) {
                sql = Value::from(Text {
                    written_at: builder.written_at,
                    ..text
                });
                let rows = builder.get("rows").cloned();
                bindings.extend(rows.map(|rows| (Placeholder::Named("#rows".into()), rows)));
            }
        }
        cx.send(Request {
            sql: &sql,
            bindings,
            handle,
            library: self.library,
            engine: None,
            fetch,
        })
    }

    fn engine(self, cx: &dyn Context, handle: &Value) -> Option<Engine> {
        let configured = cx.project().dialect_of(self.span.file);
        (cx.session(handle).kind.engine.or(configured)).or_else(|| cx.sole_engine())
    }
}

/// A builder's part, whether or not every path has it. Unlike `peeled`, it keeps an `Option`.
pub fn part(value: &Value) -> &Value {
    match value.shape() {
        Shape::Cases(cases) if Builder::is_optional(value) => {
            cases[0].payload.as_ref().unwrap_or(value)
        }
        _ => value,
    }
}

/// A part that only needs to be there.
pub fn mark() -> Value {
    Value::constant(Tag::Bool(true))
}

pub fn name_value(name: impl Into<Name>) -> Value {
    Value::constant(Tag::Text(name.into()))
}

/// The names in all parts of this key.
pub fn names<'b>(builder: &'b Builder, key: &str) -> impl Iterator<Item = Name> + use<'b> {
    builder.all(key).filter_map(Value::as_str)
}

/// The name in the last part of this key.
pub fn name_in(builder: &Builder, key: &str) -> Option<Name> {
    builder.get(key)?.as_str()
}

/// The items of a tuple or a list, or else the value alone.
pub fn spread(value: &Value) -> Vec<Value> {
    value.items().unwrap_or_else(|| vec![value.clone()])
}

/// The name of the enum variant that a value is certain to be.
pub fn variant(value: &Value) -> Option<&'static str> {
    match value.peeled().as_constant()? {
        Tag::Variant(name) => Some(name.as_str()),
        _ => None,
    }
}

/// Whether a call hands its receiver on with its meaning unchanged.
pub fn is_conversion(call: &Call) -> bool {
    call.args.is_empty()
        && matches!(
            call.name,
            "clone" | "to_owned" | "into" | "as_ref" | "as_mut" | "take" | "unwrap" | "borrow"
        )
}
