//! Lints the examples on each rule's page. A fence's second word gives its part: `sql schema`,
//! `rust racy`, `rust fixed`, and `sql fixed` for a migration that the fix adds. A page with no
//! `rust fixed` keeps its racy code.
#![allow(clippy::unwrap_used, reason = "a helper's panic fails its test")]

mod common;

use racelint::rules::{ALL, DECISION_TABLE};

use crate::common::{Tree, text};

/// What the examples leave out for brevity.
const IMPORTS: &str = "use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use axum::extract::{Path, State};
use futures::StreamExt;
use sqlx::{MySqlPool, PgPool, Result, SqlitePool};
";
const MANIFEST: &str = "[package]\nname = \"example\"\n[dependencies]\nsqlx = \"0.9\"\n";

fn block<'a>(page: &'a str, label: &str) -> Option<&'a str> {
    let (_, rest) = page.split_once(&format!("```{label}\n"))?;
    Some(rest.split_once("```")?.0)
}

/// The rules that report the code.
fn lint(migrations: &[Option<&str>], code: &str, arguments: &[&str]) -> Vec<String> {
    let code = format!("{IMPORTS}\n{code}");
    let tree = Tree::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", &code)]);
    for (number, sql) in (1..).zip(migrations.iter().flatten()) {
        tree.write(&format!("migrations/{number}_step.sql"), sql);
    }
    let run = tree.run(&[&["--format", "json"], arguments].concat());
    assert_eq!(run.skipped(), [""; 0], "{code}");
    let report = run.json();
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|each| text(&each["rule"]).to_owned())
        .collect()
}

#[test]
fn each_racy_example_is_reported_by_its_rule() {
    let mut wrong = Vec::new();
    for rule in ALL {
        let code = block(rule.page, "rust racy").unwrap();
        let found = lint(
            &[block(rule.page, "sql schema")],
            code,
            &["--select", rule.name],
        );
        if found != [rule.name] {
            wrong.push(format!("{}: {found:?}", rule.name));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_fixed_example_is_reported() {
    let mut wrong = Vec::new();
    for rule in ALL {
        let migrations = ["sql schema", "sql fixed"].map(|label| block(rule.page, label));
        let code = block(rule.page, "rust fixed")
            .or(block(rule.page, "rust racy"))
            .unwrap();
        let mut found = lint(&migrations, code, &[]);
        if !rule.on_by_default {
            found.extend(lint(&migrations, code, &["--select", rule.name]));
        }
        if !found.is_empty() {
            wrong.push(format!("{}: {found:?}", rule.name));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_page_has_its_parts_and_is_in_the_index() {
    let index = DECISION_TABLE
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for rule in ALL {
        let name = rule.name;
        let lines: Vec<&str> = rule.page.lines().collect();
        assert_eq!(
            [lines[0], lines[1], lines[3]],
            [&format!("# {name}"), "", ""]
        );
        assert!(
            index.contains(&format!("[{name}]({name}.md): {}", lines[2])),
            "{name}"
        );
        for part in [
            "\nSeverity: ",
            "\n## Example\n",
            "\n## Fix\n",
            "\n## Limits\n",
        ] {
            assert!(rule.page.contains(part), "{name} lacks {part:?}");
        }
        assert!(
            lines.iter().all(|line| line.chars().count() <= 96),
            "{name} is too wide"
        );
    }
}
