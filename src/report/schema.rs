//! What `--show-schema` prints: each table as the migrations leave it.

use std::io::{self, Write};

use super::Locator;
use super::terminal::{BOLD, DIM, printable};
use crate::schema::{Catalog, Column, Key, Table};
use crate::source::{Name, Span};

pub fn write(catalog: &Catalog, locator: &Locator, out: &mut dyn Write) -> io::Result<()> {
    for database in &catalog.databases {
        let origin = printable(&locator.names(&database.origin).shown);
        let origin = if origin.is_empty() { "." } else { &origin };
        let engine = database.engine.map_or("engine unknown", |it| it.title());
        writeln!(out, "{BOLD}database {origin} ({engine}){BOLD:#}\n")?;
        for table in database.tables.values() {
            write_table(table, locator, out)?;
        }
    }
    Ok(())
}

fn write_table(table: &Table, locator: &Locator, out: &mut dyn Write) -> io::Result<()> {
    let origin = |span: Span| {
        let place = locator.place(span);
        format!(
            "{DIM}{}:{}{DIM:#}",
            printable(&place.file.shown),
            place.line
        )
    };
    writeln!(
        out,
        "{BOLD}{}{BOLD:#}  {}",
        printable(&table.name),
        origin(table.span)
    )?;
    for column in &table.columns {
        writeln!(out, "  {}", printable(&describe_column(column)))?;
    }

    let names = |names: &[Name]| joined(names.iter().map(Name::to_string), ", ");
    let keys = table.keys.iter().map(|key| (key.span, describe_key(key)));
    let checks = table
        .checks
        .iter()
        .map(|check| (check.span, format!("check ({})", check.expr)));
    let foreign_keys = table.foreign_keys.iter().map(|key| {
        let (own, parent) = (names(&key.columns), names(&key.parent_columns));
        (
            key.span,
            format!("foreign key ({own}) references {} ({parent})", key.parent),
        )
    });
    let exclusions = (table.exclusions.iter()).map(|exclusion| {
        (
            exclusion.span,
            format!("exclude ({})", names(&exclusion.columns)),
        )
    });
    for (span, text) in keys.chain(checks).chain(foreign_keys).chain(exclusions) {
        writeln!(out, "  {}  {}", printable(&text), origin(span))?;
    }
    if !table.keys_known {
        writeln!(out, "  keys unknown: not all of its definition was read")?;
    }
    writeln!(out)
}

fn describe_column(column: &Column) -> String {
    let traits = [
        (true, column.name.as_str()),
        (!column.data_type.is_empty(), &column.data_type),
        (column.not_null, "not null"),
        (column.auto_increment, "auto-increment"),
        (column.generated.is_some(), "generated"),
        (column.ignores_case, "case-insensitive"),
    ];
    let held = traits.into_iter().filter(|(holds, _)| *holds);
    joined(held.map(|(_, word)| word.to_owned()), " ")
}

fn describe_key(key: &Key) -> String {
    let kind = if key.is_primary {
        "primary key"
    } else {
        "unique"
    };
    let parts = joined(key.parts.iter().map(ToString::to_string), ", ");
    let mut text = format!("{kind} ({parts})");
    if key.nulls_not_distinct {
        text += " nulls not distinct";
    }
    if !key.filter.is_empty() {
        text += " where ";
        text += &joined(key.filter.iter().map(ToString::to_string), " and ");
    }
    text
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
