//! The schema replayed from random DDL is the one that SQLite itself reports.

mod sql_support;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use racelint::schema::{Catalog, FileDefinitions};
use racelint::sql::Expr;
use rusqlite::Connection;

/// Each table's columns with whether they can be null, and its keys with whether they are partial.
type Schema = BTreeMap<String, (Vec<(String, bool)>, BTreeSet<(Vec<String>, bool)>)>;

fn pick<'a>(rng: &mut Rng, items: &[&'a str]) -> &'a str {
    items[rng.usize(..items.len())]
}

fn name(rng: &mut Rng, names: &[&str]) -> String {
    let name = pick(rng, names);
    match rng.u8(..7) {
        0 => format!("\"{name}\""),
        1 => format!("`{name}`"),
        2 => format!("[{name}]"),
        3 => name.to_uppercase(),
        _ => name.to_owned(),
    }
}

fn column(rng: &mut Rng) -> String {
    name(rng, &["a", "b", "key", "value", "é", "row_1"])
}

fn definition(rng: &mut Rng) -> String {
    let types = ["", "TEXT", "INTEGER", "varchar(9)", "DOUBLE PRECISION"];
    let options = [
        "",
        "",
        "NOT NULL",
        "UNIQUE",
        "PRIMARY KEY",
        "DEFAULT 'unique, x'",
        "DEFAULT -1 NOT NULL",
        "CONSTRAINT c UNIQUE ON CONFLICT IGNORE",
        "CHECK (1 IS NOT NULL)",
        "/* UNIQUE */",
        "REFERENCES t ON DELETE SET NULL NOT DEFERRABLE",
    ];
    format!(
        "{} {} {} {}",
        column(rng),
        pick(rng, &types),
        pick(rng, &options),
        pick(rng, &options)
    )
}

fn statement(rng: &mut Rng) -> String {
    let tables = ["t", "u", "v"];
    let (table, index) = (name(rng, &tables), name(rng, &["i", "j", "k"]));
    let maybe = pick(rng, &["", "IF NOT EXISTS"]);
    match rng.u8(..14) {
        0..4 => {
            let columns: Vec<_> = (0..rng.u8(1..5)).map(|_| definition(rng)).collect();
            let key = match pick(rng, &["", "UNIQUE", "CONSTRAINT n PRIMARY KEY"]) {
                "" => String::new(),
                kind => format!(", {kind} ({}, {} DESC)", column(rng), column(rng)),
            };
            format!("CREATE TABLE {maybe} {table} ({}{key})", columns.join(", "))
        }
        4..7 => {
            // SQLite would take a quoted name that is no column for a string.
            let plain = pick(rng, &["a", "b", "key"]);
            let part = pick(rng, &["#", "lower(#)", "# COLLATE NOCASE", "# DESC, value"]);
            let filter = pick(rng, &["", "WHERE a IS NULL"]);
            let part = part.replace('#', plain);
            format!("CREATE UNIQUE INDEX {maybe} {index} ON {table} ({part}) {filter}")
        }
        7 => format!("DROP INDEX IF EXISTS {index}"),
        8 => format!("DROP TABLE {table}"),
        9 => format!("ALTER TABLE {table} RENAME TO {}", name(rng, &tables)),
        10 => format!(
            "ALTER TABLE {table} RENAME {} TO {}",
            column(rng),
            column(rng)
        ),
        11 => format!("ALTER TABLE {table} DROP COLUMN {}", column(rng)),
        _ => format!("ALTER TABLE {table} ADD {}", definition(rng)),
    }
}

fn reported(database: &Connection) -> rusqlite::Result<Schema> {
    let rows = |query: &str, argument: &str| -> rusqlite::Result<Vec<(String, bool)>> {
        let mut query = database.prepare(query)?;
        let rows = query.query_map([argument], |row| {
            Ok((row.get::<_, String>(0)?, row.get(1)?))
        })?;
        rows.map(|row| row.map(|(name, flag)| (name.to_lowercase(), flag)))
            .collect()
    };
    let names = |rows: Vec<(String, bool)>| rows.into_iter().map(|row| row.0).collect::<Vec<_>>();
    let mut schema = Schema::new();
    for table in names(rows(
        "SELECT name, 0 FROM sqlite_schema WHERE type = ?",
        "table",
    )?) {
        let columns = rows(
            "SELECT name, \"notnull\" OR pk FROM pragma_table_info(?)",
            &table,
        )?;
        let mut keys = BTreeSet::new();
        let indexes = "SELECT name, partial FROM pragma_index_list(?) WHERE origin = 'c'";
        for (index, is_partial) in rows(indexes, &table)? {
            let parts = rows(
                "SELECT coalesce(name, ''), 0 FROM pragma_index_info(?)",
                &index,
            )?;
            keys.insert((names(parts), is_partial));
        }
        let constraints = "SELECT group_concat(part.name ORDER BY seqno), 0
            FROM pragma_index_list(?1) list, pragma_index_info(list.name) part
            WHERE origin <> 'c' GROUP BY list.name
            UNION SELECT group_concat(name), 0 FROM pragma_table_info(?1) WHERE pk
            HAVING count(*) = 1 AND 'pk' NOT IN (SELECT origin FROM pragma_index_list(?1))";
        for parts in names(rows(constraints, &table)?) {
            keys.insert((parts.split(',').map(String::from).collect(), false));
        }
        schema.insert(table, (columns, keys));
    }
    Ok(schema)
}

fn part_name(part: &Expr) -> String {
    match part {
        Expr::Column { name, .. } => name.to_string(),
        Expr::Call(name, arguments) if name == "collate" => part_name(&arguments[0]),
        _ => String::new(),
    }
}

fn replayed(script: &str) -> Schema {
    let project = sql_support::project(&[("sqlite/1.sql", script)]);
    let (catalog, skipped) = Catalog::replay(&project, FileDefinitions::read(&project), Vec::new());
    assert_eq!(skipped, [], "{script}");
    let tables = catalog.databases.iter().flat_map(|it| it.tables.values());
    let tables = tables.map(|table| {
        let columns = table
            .columns
            .iter()
            .map(|it| (it.name.to_string(), it.not_null));
        let keys = table.keys.iter();
        let keys = keys.map(|key| {
            (
                key.parts.iter().map(part_name).collect(),
                !key.filter.is_empty(),
            )
        });
        (table.name.to_string(), (columns.collect(), keys.collect()))
    });
    tables.collect()
}

#[test]
fn random_ddl_gives_the_schema_that_sqlite_has() {
    let mut keys = 0;
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let database = Connection::open_in_memory().unwrap();
        database.execute_batch("PRAGMA foreign_keys = OFF").unwrap();
        let statements = (0..50).map(|_| statement(&mut rng).replace('É', "é") + ";\n");
        let script: String = statements
            .filter(|it| database.execute_batch(it).is_ok())
            .collect();
        let expected = reported(&database).unwrap();
        assert_eq!(replayed(&script), expected, "seed {seed}:\n{script}");
        keys += expected.values().map(|table| table.1.len()).sum::<usize>();
    }
    assert!(keys > 400, "the scripts made only {keys} keys");
}
