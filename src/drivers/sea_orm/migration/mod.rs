//! The builders of migrations. Each records its calls as they come, one part per method with the
//! arguments as a tuple. Knows nothing of SQL but the names of types.

mod ddl;

pub use ddl::render;

use super::entity::Entity;
use super::expression::identifier;
use crate::drivers::orm::attributes::setting;
use crate::drivers::orm::{Site, name_value};
use crate::model::{Builder, Call, Context, Value, types};

const CREATE_TABLE: &str = "create table";
const ALTER_TABLE: &str = "alter table";
const DROP_TABLE: &str = "drop table";
const RENAME_TABLE: &str = "rename table";
const CREATE_INDEX: &str = "create index";
const DROP_INDEX: &str = "drop index";
const CREATE_FOREIGN_KEY: &str = "create foreign key";
const DROP_FOREIGN_KEY: &str = "drop foreign key";
const COLUMN: &str = "column definition";
/// Types, extensions and truncation, which change no key.
const OTHER: &str = "other definition";

const CONSTRUCTORS: &[(&str, &str, &str)] = &[
    ("Table", "create", CREATE_TABLE),
    ("TableCreateStatement", "new", CREATE_TABLE),
    ("Table", "alter", ALTER_TABLE),
    ("TableAlterStatement", "new", ALTER_TABLE),
    ("Table", "drop", DROP_TABLE),
    ("TableDropStatement", "new", DROP_TABLE),
    ("Table", "rename", RENAME_TABLE),
    ("Index", "create", CREATE_INDEX),
    ("IndexCreateStatement", "new", CREATE_INDEX),
    ("Index", "drop", DROP_INDEX),
    ("IndexDropStatement", "new", DROP_INDEX),
    ("ForeignKey", "create", CREATE_FOREIGN_KEY),
    ("ForeignKeyCreateStatement", "new", CREATE_FOREIGN_KEY),
    ("TableForeignKey", "new", CREATE_FOREIGN_KEY),
    ("ForeignKey", "drop", DROP_FOREIGN_KEY),
    ("ColumnDef", "new", COLUMN),
    ("ColumnDef", "new_with_type", COLUMN),
    ("Table", "truncate", OTHER),
    ("Type", "create", OTHER),
    ("Type", "alter", OTHER),
    ("Type", "drop", OTHER),
    ("Extension", "create", OTHER),
    ("Extension", "drop", OTHER),
];

/// The methods of `SchemaManager` that run a statement.
pub const MANAGER_METHODS: &[&str] = &[
    "create_table",
    "alter_table",
    "drop_table",
    "rename_table",
    "truncate_table",
    "create_index",
    "drop_index",
    "create_foreign_key",
    "drop_foreign_key",
    "create_type",
    "alter_type",
    "drop_type",
    "exec_stmt",
];

/// A column's type by the start of a method's or helper's name. The first match counts. None
/// is peculiar to one engine, since these migrations run on any.
const TYPES: &[(&str, &str)] = &[
    ("big_", "bigint"),
    ("small_", "smallint"),
    ("tiny_", "smallint"),
    ("integer", "integer"),
    ("unsigned", "integer"),
    ("string", "varchar"),
    ("char", "char"),
    ("text", "text"),
    ("boolean", "boolean"),
    ("uuid", "uuid"),
    ("float", "real"),
    ("double", "double precision"),
    ("decimal", "decimal"),
    ("money", "decimal"),
    ("timestamp", "timestamp"),
    ("date_time", "timestamp"),
    ("date", "date"),
    ("time", "time"),
    ("year", "integer"),
    ("interval", "interval"),
    ("json", "json"),
    ("binary", "varbinary"),
    ("var_binary", "varbinary"),
    ("blob", "varbinary"),
    ("bit", "bit"),
    ("varbit", "bit"),
    ("array", "text[]"),
    ("enumeration", "text"),
    ("custom", "text"),
    ("cidr", "cidr"),
    ("inet", "inet"),
    ("mac_address", "macaddr"),
    ("ltree", "text"),
    ("vector", "text"),
];

pub fn is_definition(builder: &Builder) -> bool {
    CONSTRUCTORS.iter().any(|known| known.2 == builder.role)
}

fn called(builder: Builder, method: &'static str, args: &[Value]) -> Builder {
    builder.with(method, Value::tuple(args.iter().cloned()))
}

pub fn method(builder: &Builder, call: &Call) -> Builder {
    called(builder.clone(), call.name, call.args)
}

/// A constructor, or one of the schema helper functions.
pub fn function(site: Site, call: &Call) -> Option<Builder> {
    let is_named =
        |known: &&(&str, &str, &str)| (known.0, known.1) == (call.qualifier(), call.name);
    if let Some((.., role)) = CONSTRUCTORS.iter().find(is_named) {
        return Some(called(site.builder(role), "new", call.args));
    }
    let first = call
        .args
        .first()
        .filter(|first| identifier(first).is_some() || site.own(first).is_some())?;
    if !matches!(call.qualifier(), "" | "schema" | "prelude") {
        return None;
    }
    let with_timestamps = |table: Builder| {
        ["created_at", "updated_at"]
            .into_iter()
            .fold(table, |table, name| {
                let column = helper(site, "timestamp", &name_value(name)).map(Value::from);
                called(table, "col", column.as_slice())
            })
    };
    match call.name {
        "table_auto" => Some(with_timestamps(called(
            site.builder(CREATE_TABLE),
            "table",
            call.args,
        ))),
        "timestamps" => Some(with_timestamps(first.as_builder()?.clone())),
        name => helper(site, name, first),
    }
}

fn helper(site: Site, name: &'static str, column: &Value) -> Option<Builder> {
    let methods: &[&'static str] = match name {
        "pk_auto" => &["integer", "auto_increment", "primary_key"],
        "big_pk_auto" => &["big_integer", "auto_increment", "primary_key"],
        "pk_uuid" => &["uuid", "primary_key"],
        _ if type_named(name).is_none() => return None,
        _ if name.ends_with("_null") => &[name],
        _ if name.ends_with("_uniq") => &[name, "not_null", "unique_key"],
        _ => &[name, "not_null"],
    };
    let column = called(site.builder(COLUMN), "new", std::slice::from_ref(column));
    Some(
        methods
            .iter()
            .fold(column, |column, method| called(column, method, &[])),
    )
}

fn type_named(name: &str) -> Option<&'static str> {
    TYPES
        .iter()
        .find(|known| name.starts_with(known.0))
        .map(|known| known.1)
}

/// `create_table_from_entity`.
pub fn table_of_entity(cx: &dyn Context, site: Site, entity: Entity) -> Builder {
    let mut table = called(
        site.builder(CREATE_TABLE),
        "table",
        &[name_value(entity.name(cx))],
    );
    let key = entity.key(cx);
    for column in entity.columns(cx) {
        let has = |key| setting(&column.field.attributes, key);
        let ty = types::name(types::innermost(&column.field.ty)).unwrap_or_default();
        let is_integer = matches!(ty, "i16" | "i32" | "i64" | "u16" | "u32" | "u64");
        let is_sole_key = matches!(&key[..], [only] if only.name == column.name);
        let methods = [
            (if is_integer { "big_integer" } else { "text" }, true),
            ("not_null", !types::is_option(&column.field.ty)),
            ("unique_key", has("unique").is_some()),
            (
                "auto_increment",
                is_integer && is_sole_key && has("auto_increment") != Some("false"),
            ),
        ];
        let definition = called(site.builder(COLUMN), "new", &[name_value(column.name)]);
        let definition = (methods.into_iter().filter(|method| method.1))
            .fold(definition, |column, method| called(column, method.0, &[]));
        table = called(table, "col", &[definition.into()]);
    }
    let index = (key.iter()).fold(site.builder(CREATE_INDEX), |index, column| {
        called(index, "col", &[name_value(column.name)])
    });
    called(table, "primary_key", &[index.into()])
}
