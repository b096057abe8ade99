//! `racelint.toml`, and the options that choose rules.

use crate::common::{LOST_UPDATE, Tree, assert_contains};

fn configured(config: &str) -> Tree {
    let tree = Tree::package(LOST_UPDATE);
    tree.write("racelint.toml", config);
    tree
}

#[test]
fn rules_are_chosen_and_the_command_line_wins() {
    for (config, arguments, count) in [
        ("", &[][..], 1),
        ("", &["--ignore", "lock-order,read-modify-write"], 0),
        ("", &["--select", "lock-order"], 0),
        ("", &["--select", "all", "--ignore", "read-modify-write"], 0),
        ("select = ['lock-order']", &[], 0),
        ("select = ['lock-order']", &["--select", "default"], 1),
        ("ignore = ['read-modify-write']", &[], 0),
        (
            "ignore = ['read-modify-write']",
            &["--select", "read-modify-write"],
            1,
        ),
        ("exclude = ['src/*.rs']", &[], 0),
        ("exclude = ['*.rs']", &[], 1),
        ("[[overrides]]\npaths = ['src']\nignore = ['all']", &[], 0),
        ("[[overrides]]\npaths = ['other']\nignore = ['all']", &[], 1),
    ] {
        assert_eq!(
            configured(config).findings(arguments).len(),
            count,
            "{config} {arguments:?}"
        );
    }
}

#[test]
fn severity_is_set_per_rule_and_compared_with_fail_on() {
    for (severity, statuses) in [
        ("note", [1, 0, 0]),
        ("warning", [1, 1, 0]),
        ("error", [1, 1, 1]),
    ] {
        let tree = configured(&format!("[severity]\nread-modify-write = '{severity}'"));
        assert_eq!(
            tree.findings(&[]),
            [format!("src/lib.rs:3 {severity} read-modify-write")]
        );
        let status = |level| tree.run(&["--fail-on", level]).status;
        assert_eq!(["note", "warning", "error"].map(status), statuses);
    }
}

#[test]
fn the_dialect_is_set_by_the_file_or_the_command_line() {
    let tree = Tree::new(&[
        ("schema.sql", "CREATE TABLE t (a INT);"),
        ("racelint.toml", "dialect = 'sqlite'"),
    ]);
    assert_contains(&tree.run(&[]).stderr, "(SQLite)");
    assert_contains(&tree.run(&["--dialect", "mariadb"]).stderr, "(MariaDB)");
}

#[test]
fn a_mistake_is_refused_with_its_place_and_the_nearest_name() {
    for (config, message) in [
        (
            "\nsingle_proces = true",
            ":2:1: unknown key `single_proces`; did you mean `single-process`?",
        ),
        (
            "dialect = 'postgresql'",
            ":1:11: unknown value `postgresql`; did you mean `postgres`?",
        ),
        (
            "ignore = ['lock-ordr']",
            ":1:11: unknown rule `lock-ordr`; did you mean `lock-order`?",
        ),
        (
            "[severity]\nwrite-skw = 'note'",
            ":2:1: unknown rule `write-skw`",
        ),
        (
            "[[overrides]]\npath = []",
            ":2:1: unknown key `path`; did you mean `paths`?",
        ),
        ("schema = 'db'", ":1:10: `db` does not exist"),
        ("exclude = ['a[']", ":1:11: error parsing glob"),
        ("select = 'all'", ":1:10: invalid type"),
    ] {
        configured(config)
            .run(&[])
            .assert_refused(&format!("racelint.toml{message}"));
    }
}

#[test]
fn a_project_in_a_subfolder_keeps_its_configuration() {
    let tree = Tree::new(&[(
        "backend/racelint.toml",
        "severity.read-modify-write = 'warning'",
    )]);
    tree.add_package("backend", LOST_UPDATE);
    assert_eq!(
        tree.findings(&[]),
        ["backend/src/lib.rs:3 warning read-modify-write"]
    );
}

#[test]
fn configuration_in_a_workspace_member_is_not_passed_over_in_silence() {
    let tree = Tree::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['api']"),
        ("api/racelint.toml", ""),
    ]);
    tree.add_package("api", "");
    assert_contains(
        &tree.run(&[]).stderr,
        "skipped api/racelint.toml:1: not used",
    );
}

#[test]
fn the_manuals_example_is_valid() {
    let manual = include_str!("../../docs/configuration.md");
    let examples = manual
        .split("```toml\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let tree = configured(&examples.collect::<String>());
    tree.write("crates/cache/schema.sql", "");
    let run = tree.run(&[]);
    assert_eq!(run.status, 1, "{run:?}");
}
