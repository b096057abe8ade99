//! Paths, exit statuses, the JSON contract, and the modes that explain.

use serde_json::json;

use crate::common::{LOST_UPDATE, Run, Tree, assert_contains, racelint, testdata, text};

#[test]
fn the_demo_has_its_two_races() {
    let run = Run::of(racelint(&testdata()).args(["demo", "--format", "json"]));
    let expected = [
        "demo/src/credits.rs:9 error read-modify-write",
        "demo/src/signup.rs:10 error check-then-insert",
    ];
    assert_eq!(run.findings(), expected);
    assert_contains(
        &run.stderr,
        "2 errors · 5 files, 4 of 4 queries understood, 1 table (PostgreSQL) · ",
    );

    let json = run.json();
    let signup = &json["findings"][1];
    assert_eq!(
        (&signup["column"], &signup["end_line"]),
        (&json!(5), &json!(10))
    );
    assert_eq!(signup["fix"]["name"], "unique-constraint");
    assert_contains(&signup["fix"]["sql"].to_string(), "UNIQUE");
    let related = signup["related"].as_array().unwrap();
    for path in [
        "demo/src/signup.rs",
        "demo/src/users.rs",
        "demo/migrations/001_users.sql",
    ] {
        assert!(
            related
                .iter()
                .any(|it| it["path"] == path && !text(&it["label"]).is_empty()),
            "{path}"
        );
    }
    let coverage =
        ["files", "queries", "queries_understood", "tables"].map(|it| &json["coverage"][it]);
    assert_eq!(coverage, [5, 4, 4, 1]);
}

#[test]
fn output_is_the_same_on_every_run() {
    let with_threads = |count| {
        let mut command = racelint(&testdata());
        Run::of(
            command
                .args(["core", "--format", "json"])
                .env("RAYON_NUM_THREADS", count),
        )
    };
    let first = with_threads("1");
    assert!(!first.findings().is_empty());
    assert_eq!(first.stdout, with_threads("7").stdout);
}

#[test]
fn the_exit_status_is_the_same_in_every_format() {
    let (racy, clean) = (Tree::package(LOST_UPDATE), Tree::package(""));
    for format in ["text", "short", "json", "sarif", "github", "gitlab"] {
        let run = racy.run(&["--format", format]);
        assert_eq!(run.status, 1, "{run:?}");
        assert_contains(&run.stdout, "read-modify-write");
        assert_contains(&run.stderr, "1 error · ");
        assert_eq!(
            racy.run(&["--format", format, "--fail-on", "never"]).status,
            0
        );
        assert_eq!(clean.run(&["--format", format]).status, 0);
        clean
            .run(&["--format", format, "absent"])
            .assert_refused("absent");
    }
}

#[test]
fn a_project_without_queries_says_so() {
    let run = Tree::package("fn main() {}").run(&[]);
    assert_eq!((run.status, &*run.stdout), (0, ""));
    assert_contains(&run.stderr, "no database query was understood");
}

#[test]
fn a_path_narrows_what_is_reported() {
    let tree = Tree::package(LOST_UPDATE);
    tree.write("src/other.rs", LOST_UPDATE);
    let run = tree.run_in("migrations", &["--format", "json", "../src/other.rs"]);
    assert_eq!(
        run.findings(),
        ["../src/other.rs:3 error read-modify-write"]
    );
    assert_eq!(run.json()["coverage"]["tables"], 1);
}

#[test]
fn paths_may_overlap_and_belong_to_different_projects() {
    let tree = Tree::new(&[]);
    tree.add_package("a", LOST_UPDATE);
    tree.add_package("b c", LOST_UPDATE);
    let expected = [
        "a/src/lib.rs:3 error read-modify-write",
        "b c/src/lib.rs:3 error read-modify-write",
    ];
    assert_eq!(tree.findings(&["b c", "a", "a/src/lib.rs", "a"]), expected);
    assert_eq!(tree.findings(&[".", "a"]), expected);
}

#[test]
fn test_code_is_reported_only_when_named() {
    let tree = Tree::package("");
    tree.write("tests/stock.rs", LOST_UPDATE);
    assert_eq!(tree.findings(&[]), [""; 0]);
    assert_eq!(
        tree.findings(&["tests/stock.rs"]),
        ["tests/stock.rs:3 error read-modify-write"]
    );
}

#[test]
fn mistakes_on_the_command_line_are_refused() {
    let tree = Tree::new(&[("notes.txt", ""), ("a.rs", "\n")]);
    tree.run(&["--select", "lock-ordr"])
        .assert_refused("did you mean `lock-order`?");
    tree.run(&["--explain", "write-skw"])
        .assert_refused("did you mean `write-skew`?");
    tree.run(&["notes.txt"])
        .assert_refused("not a folder, a .rs file or a .sql file");
    tree.run(&["--explain", "a.rs"])
        .assert_refused("name a line");
    tree.run(&["--explain", "a.rs:9"])
        .assert_refused("has no line 9");
    tree.run(&["--explain", "a.rs:1"])
        .assert_refused("no function");
    tree.run(&["--list-rules", "--show-schema"])
        .assert_refused("cannot be used with");
}

#[test]
fn every_listed_rule_has_a_page() {
    let tree = Tree::new(&[]);
    let list = tree.run(&["--list-rules"]).stdout;
    assert!(list.lines().count() > racelint::rules::ALL.len());
    for name in list.lines().filter_map(|line| line.split(' ').next()) {
        assert!(
            tree.run(&["--explain", name])
                .stdout
                .starts_with(&format!("# {name}\n")),
            "{name}"
        );
    }
    assert_eq!(
        tree.run(&["--explain", "decision-table"]).stdout,
        racelint::rules::DECISION_TABLE
    );
}

#[test]
fn a_line_is_explained() {
    let tree = Tree::package(LOST_UPDATE);
    for place in ["src/lib.rs:1", "src/lib.rs:3:5"] {
        let run = tree.run(&["--explain", place]);
        assert_eq!(run.status, 0, "{run:?}");
        for part in ["restock", "src/lib.rs:2:", "src/lib.rs:3:", "shelves"] {
            assert_contains(&run.stdout, part);
        }
    }
}

#[test]
fn the_schema_is_shown() {
    let tree = Tree::package("");
    tree.write(
        "migrations/0002_key.sql",
        "CREATE UNIQUE INDEX k ON shelves (lower(label)) WHERE jars > 0;",
    );
    let shown = tree.run(&["--show-schema"]).stdout;
    for part in [
        "database migrations (PostgreSQL)",
        "  label text not null",
        "  primary key (id)  migrations/0001_shelves.sql:1",
        "  unique (lower(label)) where jars > 0  migrations/0002_key.sql:1",
    ] {
        assert_contains(&shown, part);
    }
}

#[test]
fn help_and_completions_cover_the_options() {
    let tree = Tree::new(&[]);
    for arguments in [
        &["-h"][..],
        &["--completions", "bash"],
        &["--completions", "zsh"],
    ] {
        assert_contains(&tree.run(arguments).stdout, "--write-baseline");
    }
    assert!(!tree.run(&["-h"]).stdout.contains("--exhaustive"));
    assert_contains(&tree.run(&["--help"]).stdout, "--exhaustive");
}
