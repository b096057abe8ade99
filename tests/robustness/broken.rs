//! What does not parse is named, and costs only itself.

use crate::common::{LOST_UPDATE, SCHEMA, Tree};
use crate::{CHECK_THEN_INSERT, KEY_IS_ABSENT, KEY_MAY_EXIST, LOST_UPDATE_FOUND, MIGRATION};
use crate::{assert_reads_all, assert_skips, lint};

#[test]
fn a_broken_function_or_query_costs_only_itself() {
    for (broken, reason) in [
        (
            r#"async fn f(pool: &sqlx::PgPool) { let = sqlx::query("DELETE FROM shelves"); }"#,
            "`f` was not read",
        ),
        (
            r#"async fn f(pool: &sqlx::PgPool) { sqlx::query("DELETE shelves WHERE WHERE (").execute(pool).await; }"#,
            "",
        ),
        ("<<<<<<< ours", "not a Rust item"),
    ] {
        let run = lint(&Tree::package(&format!("{broken}\n{LOST_UPDATE}")));
        assert_skips(&run, "src/lib.rs:1", reason);
        assert_eq!(
            run.findings(),
            ["src/lib.rs:4 error read-modify-write"],
            "{broken}"
        );
    }
}

#[test]
fn a_file_that_stops_short_keeps_what_came_before() {
    for end in [
        "fn f() { g(",
        "const A: &str = \"never closed",
        "/* never closed",
    ] {
        let run = lint(&Tree::package(&[LOST_UPDATE, end].concat()));
        assert_skips(&run, "src/lib.rs:6", "");
        assert_eq!(run.findings(), LOST_UPDATE_FOUND, "{end}");
    }
}

#[test]
fn a_broken_statement_in_a_script_costs_only_itself() {
    let tree = Tree::package("");
    tree.write(
        "restock.sql",
        "SELEKT 1;\nSELECT jars FROM shelves WHERE id = :id \\gset\n\
         UPDATE shelves SET jars = :jars + 1 WHERE id = :id;",
    );
    let run = lint(&tree);
    assert_skips(&run, "restock.sql:1", "SELEKT");
    assert_eq!(run.findings(), ["restock.sql:3 error read-modify-write"]);
}

#[test]
fn ddl_that_is_not_understood_may_hold_the_key() {
    for ddl in [
        "ALTER TABLE shelves ENSURE DISTINCT (label);",
        "CREATE UNIQUE NONCLUSTERED INDEX one_label ON shelves (label);",
        "COMMENT ON TABLE shelves IS 'never closed;\nALTER TABLE shelves ADD UNIQUE (label);",
    ] {
        let tree = Tree::package(CHECK_THEN_INSERT);
        tree.write(MIGRATION, [SCHEMA, ddl].concat());
        let run = lint(&tree);
        assert_skips(&run, &format!("{MIGRATION}:2"), "not understood");
        assert_eq!(run.findings(), KEY_MAY_EXIST, "{ddl}");
    }
}

#[test]
fn ddl_for_another_kind_of_database_is_named_once_and_changes_no_key() {
    let tree = Tree::package(CHECK_THEN_INSERT);
    let path = "analytics/0001_shelves.sql";
    tree.write(
        path,
        "CREATE TABLE shelves (label String) ENGINE = MergeTree() ORDER BY label;",
    );
    tree.write(
        "analytics/0002_expiry.sql",
        "ALTER TABLE shelves MATERIALIZE TTL;",
    );
    let run = lint(&tree);
    assert_skips(&run, path, "another kind of database");
    assert_eq!(run.findings(), KEY_IS_ABSENT);

    let in_rust = r#"async fn set_up(client: &Client, database: &str) {
        client.query(&format!("ALTER TABLE {database}.shelves ON CLUSTER main ADD COLUMN n UInt64")).execute().await;
    }"#;
    let run = lint(&Tree::package(&[CHECK_THEN_INSERT, in_rust].concat()));
    assert_skips(&run, "src/lib.rs:9", "another kind of database");
    assert_eq!(run.findings(), KEY_IS_ABSENT);
}

#[test]
fn a_macro_that_is_not_expanded_is_named_only_if_it_could_matter() {
    let query = r#"sqlx::query("DELETE FROM shelves")"#;
    for call in [
        "m!(ARGUMENT);",
        "async fn f(pool: &sqlx::PgPool) { restock(pool, 1).await; m!(ARGUMENT); }",
    ] {
        let run = |rule: &str, argument: &str| {
            let call = call.replace("ARGUMENT", argument);
            let others = format!(
                "macro_rules! n {{ () => {{ {query} }} }} macro_rules! m {{ () => {{ {rule} }} }}"
            );
            lint(&Tree::package(&format!("{LOST_UPDATE}{others}\n{call}")))
        };
        assert_reads_all(&run("1", "2"));
        for (rule, argument) in [(query, "2"), ("n!()", "2"), ("1", query)] {
            assert_skips(
                &run(rule, argument),
                "src/lib.rs:7",
                "`m!` was not expanded",
            );
        }
    }
}

/// A release build has no way to ask for a panic.
#[cfg(debug_assertions)]
#[test]
fn a_panic_names_its_file_keeps_the_other_findings_and_fails_the_run() {
    use crate::common::{Run, assert_contains, racelint};

    let tree = Tree::package(LOST_UPDATE);
    tree.write("src/other.rs", LOST_UPDATE);
    // Files are numbered in the order of their paths.
    for (path, index, doing) in [
        (MIGRATION, 0, "reading DDL"),
        (MIGRATION, 0, "reading SQL"),
        ("src/other.rs", 2, "scanning Rust"),
        ("src/other.rs", 2, "parsing Rust"),
        ("src/other.rs", 2, "following values"),
        ("src/other.rs", 2, "applying the rules"),
    ] {
        let mut command = racelint(&tree.root);
        command.env("RACELINT_DEBUG_PANIC", format!("{index} {doing}"));
        let run = Run::of(command.args(["--format", "json"]));
        assert_eq!(run.status, 2, "{run:?}");
        let fault = format!("internal error in {path}:1: racelint failed while {doing}");
        assert_contains(&run.stderr, &fault);
        assert_eq!(run.findings()[..1], LOST_UPDATE_FOUND, "{doing}");
    }
}

#[test]
fn a_body_that_was_only_lowered_ahead_is_not_named() {
    let caller = crate::common::LOST_UPDATE.replace("Ok(())", "String::new().tidy();\n    Ok(())");
    let callers: String = (0..200)
        .map(|index| caller.replace("restock", &format!("restock_{index}")))
        .collect();
    let code = format!("{callers}struct Broom;\nimpl Broom {{ fn tidy(&self) {{ let = ; }} }}\n");
    let tree = Tree::package(&code);
    let skipped = |arguments: &[&str]| {
        tree.run(arguments).json()["skipped"]
            .as_array()
            .expect("a list")
            .len()
    };
    assert_eq!(skipped(&["--format", "json"]), 0);
    assert_eq!(skipped(&["--format", "json", "--exhaustive"]), 1);
}
