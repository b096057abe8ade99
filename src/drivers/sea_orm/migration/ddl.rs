//! A migration's builders as DDL text. Knows nothing of how they were made.

use super::{
    ALTER_TABLE, CREATE_FOREIGN_KEY, CREATE_INDEX, CREATE_TABLE, DROP_FOREIGN_KEY, DROP_INDEX,
    DROP_TABLE, OTHER, RENAME_TABLE, is_definition, type_named,
};
use crate::drivers::orm::expression::{is_expression, render as render_value};
use crate::drivers::orm::text::{fill, listed, push_clause, quoted, separated, word};
use crate::drivers::orm::{part, spread, variant};
use crate::drivers::sea_orm::expression::{identifier, identifier_sql};
use crate::model::{Builder, Piece, Tag, Text, Value};
use crate::source::Span;

/// The arguments of each call of one of these methods.
fn calls<'b>(builder: &'b Builder, methods: &'b [&str]) -> impl Iterator<Item = Vec<Value>> {
    let named = builder
        .parts
        .iter()
        .filter(|(method, _)| methods.contains(method));
    named.map(|(_, args)| part(args).items().unwrap_or_default())
}

/// One argument of each call.
fn arguments<'b>(
    builder: &'b Builder,
    methods: &'b [&str],
    index: usize,
) -> impl Iterator<Item = Value> {
    calls(builder, methods).filter_map(move |args| args.get(index).cloned())
}

/// The identifier in the last call; empty if there is none.
fn name(builder: &Builder, methods: &[&str], index: usize) -> Text {
    arguments(builder, methods, index)
        .last()
        .as_ref()
        .map(identifier_sql)
        .unwrap_or_default()
}

fn flag(builder: &Builder, method: &str, sql: &str) -> Text {
    builder.get(method).map(|_| word(sql)).unwrap_or_default()
}

/// A builder that is an argument, or a hole where it is not known.
fn nested(value: &Value, render: impl Fn(&Builder) -> Text) -> Text {
    value
        .as_builder()
        .filter(|builder| is_definition(builder))
        .map_or_else(|| identifier_sql(&Value::unknown()), render)
}

/// An expression in which nothing is bound.
fn constant(value: &Value) -> Text {
    let mut text = render_value(value);
    for piece in text
        .pieces
        .iter_mut()
        .filter(|piece| matches!(piece, Piece::Bound(_)))
    {
        *piece = Piece::Literal("unknown()".into());
    }
    text
}

pub fn render(builder: &Builder, sent_at: Span) -> Option<Text> {
    let table = name(builder, &["table"], 0);
    let if_new = flag(builder, "if_not_exists", "IF NOT EXISTS ");
    let if_old = flag(builder, "if_exists", "IF EXISTS ");
    let text = match builder.role {
        CREATE_TABLE => fill(
            "CREATE TABLE {}{} ({})",
            &[&if_new, &table, &table_body(builder)],
        ),
        ALTER_TABLE => separated(
            alterations(builder).map(|change| fill("ALTER TABLE {} {}", &[&table, &change])),
            "; ",
        ),
        DROP_TABLE => {
            let tables = arguments(builder, &["table"], 0).map(|table| identifier_sql(&table));
            fill("DROP TABLE {}{}", &[&if_old, &listed(tables)])
        }
        RENAME_TABLE => fill(
            "ALTER TABLE {} RENAME TO {}",
            &[&table, &name(builder, &["table"], 1)],
        ),
        CREATE_INDEX if builder.get("primary").is_some() => fill(
            "ALTER TABLE {} ADD PRIMARY KEY ({})",
            &[&table, &index_columns(builder)],
        ),
        CREATE_INDEX => {
            let parts = [
                &flag(builder, "unique", "UNIQUE "),
                &if_new,
                &name(builder, &["name"], 0),
                &table,
                &index_columns(builder),
            ];
            let mut text = fill("CREATE {}INDEX {}{} ON {} ({})", &parts);
            text.push_text(&flag(builder, "nulls_not_distinct", " NULLS NOT DISTINCT"));
            let filter =
                arguments(builder, &["and_where", "cond_where"], 0).map(|filter| constant(&filter));
            push_clause(&mut text, " WHERE {}", &separated(filter, " AND "));
            text
        }
        DROP_INDEX => fill("DROP INDEX {}{}", &[&if_old, &name(builder, &["name"], 0)]),
        CREATE_FOREIGN_KEY => fill(
            "ALTER TABLE {} ADD {}",
            &[
                &name(builder, &["from", "from_tbl"], 0),
                &foreign_key(builder),
            ],
        ),
        DROP_FOREIGN_KEY => fill(
            "ALTER TABLE {} DROP CONSTRAINT {}",
            &[&table, &name(builder, &["name"], 0)],
        ),
        OTHER => fill("DROP TYPE IF EXISTS {}", &[&quoted("unused")]),
        _ => return None,
    };
    // Definitions are replayed in the order of their places, which is that of the calls.
    Some(Text {
        written_at: sent_at,
        ..text
    })
}

fn table_body(table: &Builder) -> Text {
    let each = |methods, render: fn(&Builder) -> Text| {
        arguments(table, methods, 0).map(move |item| nested(&item, render))
    };
    let is_unique = |index: &Value| {
        index
            .as_builder()
            .is_none_or(|index| index.get("unique").or(index.get("primary")).is_some())
    };
    let keys = arguments(table, &["index"], 0)
        .filter(is_unique)
        .map(|index| nested(&index, key));
    let primary = |index: &Builder| fill("PRIMARY KEY ({})", &[&index_columns(index)]);
    let checks = arguments(table, &["check"], 0).map(|check| self::check(&check));
    let columns = each(&["col"], column).chain(each(&["primary_key"], primary));
    listed(
        columns
            .chain(keys)
            .chain(each(&["foreign_key"], foreign_key))
            .chain(checks),
    )
}

/// A check is an expression, alone or after its name.
fn check(value: &Value) -> Text {
    let expression = spread(value)
        .into_iter()
        .rfind(is_expression)
        .unwrap_or_else(Value::unknown);
    fill("CHECK ({})", &[&constant(&expression)])
}

fn constraint_name(constraint: &Builder) -> Text {
    let mut text = Text::default();
    let name = arguments(constraint, &["name"], 0)
        .filter_map(|name| identifier(&name))
        .last();
    push_clause(
        &mut text,
        "CONSTRAINT {} ",
        &name.map(|name| quoted(&name)).unwrap_or_default(),
    );
    text
}

fn key(index: &Builder) -> Text {
    let kind = match (index.get("primary"), index.get("nulls_not_distinct")) {
        (Some(_), _) => "PRIMARY KEY",
        (None, Some(_)) => "UNIQUE NULLS NOT DISTINCT",
        (None, None) => "UNIQUE",
    };
    fill(
        "{}{} ({})",
        &[&constraint_name(index), &word(kind), &index_columns(index)],
    )
}

/// Each is a column or an expression, alone or before its order or length.
fn index_columns(index: &Builder) -> Text {
    let each =
        arguments(index, &["col"], 0).filter_map(|column| spread(&column).into_iter().next());
    listed(each.map(|column| match identifier(&column) {
        None if is_expression(&column) => fill("({})", &[&constant(&column)]),
        _ => identifier_sql(&column),
    }))
}

fn foreign_key(key: &Builder) -> Text {
    let columns = |both: &str, single: &str| {
        let (both, single) = ([both], [single]);
        let given = arguments(key, &both, 1).chain(arguments(key, &single, 0));
        listed(
            given
                .flat_map(|columns| spread(&columns))
                .map(|column| identifier_sql(&column)),
        )
    };
    let parts = [
        &constraint_name(key),
        &columns("from", "from_col"),
        &name(key, &["to", "to_tbl"], 0),
        &columns("to", "to_col"),
    ];
    let mut text = fill("{}FOREIGN KEY ({}) REFERENCES {} ({})", &parts);
    match arguments(key, &["on_delete"], 0)
        .last()
        .as_ref()
        .and_then(variant)
    {
        Some("Cascade") => text.push_str(" ON DELETE CASCADE"),
        Some("SetNull") => text.push_str(" ON DELETE SET NULL"),
        _ => &mut text,
    };
    text
}

/// `Some(true)` for `not_null`, `Some(false)` for `null`, whichever came last.
fn is_required(column: &Builder) -> Option<bool> {
    let last = column
        .parts
        .iter()
        .rfind(|(method, _)| matches!(*method, "null" | "not_null"));
    last.map(|(method, _)| *method == "not_null")
}

fn column(column: &Builder) -> Text {
    let declared = column
        .parts
        .iter()
        .rev()
        .find_map(|(method, _)| type_named(method));
    let custom = arguments(column, &["custom"], 0)
        .last()
        .as_ref()
        .and_then(identifier);
    let ty = word(custom.as_deref().or(declared).unwrap_or("text"));
    let mut text = fill("{} {}", &[&name(column, &["new"], 0), &ty]);
    if is_required(column) == Some(true) {
        text.push_str(" NOT NULL");
    }
    // The one spelling of a generated id that claims no engine.
    text.push_text(&flag(column, "auto_increment", " DEFAULT nextval('id')"));
    text.push_text(&flag(column, "primary_key", " PRIMARY KEY"));
    text.push_text(&flag(column, "unique_key", " UNIQUE"));
    for value in
        arguments(column, &["default"], 0).filter(|value| value.as_constant() != Some(Tag::None))
    {
        push_clause(&mut text, " DEFAULT ({})", &constant(&value));
    }
    for value in arguments(column, &["generated"], 0) {
        push_clause(
            &mut text,
            " GENERATED ALWAYS AS ({}) STORED",
            &constant(&value),
        );
    }
    for value in arguments(column, &["check"], 0) {
        push_clause(&mut text, " {}", &check(&value));
    }
    for value in arguments(column, &["extra"], 0) {
        push_clause(&mut text, " {}", &Text::of(&value));
    }
    text
}

fn alterations(table: &Builder) -> impl Iterator<Item = Text> {
    table.parts.iter().flat_map(|(method, args)| {
        let args = part(args).items().unwrap_or_default();
        let first = args.first().cloned().unwrap_or_else(Value::unknown);
        let named = |template| {
            fill(
                template,
                &args
                    .iter()
                    .map(identifier_sql)
                    .collect::<Vec<_>>()
                    .iter()
                    .collect::<Vec<_>>(),
            )
        };
        vec![match *method {
            "add_column" => fill("ADD COLUMN {}", &[&nested(&first, column)]),
            "add_column_if_not_exists" => {
                fill("ADD COLUMN IF NOT EXISTS {}", &[&nested(&first, column)])
            }
            "add_foreign_key" => fill("ADD {}", &[&nested(&first, foreign_key)]),
            "rename_column" => named("RENAME COLUMN {} TO {}"),
            "drop_column" => named("DROP COLUMN {}"),
            "drop_column_if_exists" => named("DROP COLUMN IF EXISTS {}"),
            "drop_foreign_key" | "drop_constraint" => named("DROP CONSTRAINT {}"),
            "modify_column" => {
                return first
                    .as_builder()
                    .map_or_else(|| vec![nested(&first, column)], modifications);
            }
            _ => return Vec::new(),
        }]
    })
}

/// Of a modified column, only what bears on keys.
fn modifications(column: &Builder) -> Vec<Text> {
    let templates = [
        (
            is_required(column) == Some(true),
            "ALTER COLUMN {} SET NOT NULL",
        ),
        (
            is_required(column) == Some(false),
            "ALTER COLUMN {} DROP NOT NULL",
        ),
        (column.get("unique_key").is_some(), "ADD UNIQUE ({})"),
        (column.get("primary_key").is_some(), "ADD PRIMARY KEY ({})"),
    ];
    let name = name(column, &["new"], 0);
    (templates.into_iter().filter(|template| template.0))
        .map(|template| fill(template.1, &[&name]))
        .collect()
}
