//! Users' text stays text. A terminal's long lines are in `tests/cli/terminal.rs`.

use crate::common::{Run, Tree, assert_contains, racelint, text};
use crate::{CHECK_THEN_INSERT, MIGRATION, lint};

#[cfg(unix)]
#[test]
fn names_stay_text_in_annotations_in_the_summary_and_on_a_terminal() {
    let tree = Tree::package("");
    tree.write("src/a,%0A\n::stop::\x1b[2J.rs", crate::common::LOST_UPDATE);
    tree.write("<img>[x](y)\n::stop::\x1b[2J.sql", b"\0");
    for format in ["text", "short", "github"] {
        let mut command = racelint(&tree.root);
        command.env("GITHUB_STEP_SUMMARY", tree.root.join("summary.md"));
        let run = Run::of(
            command
                .env("CLICOLOR_FORCE", "1")
                .args(["--format", format]),
        );
        assert_eq!(run.status, 1, "{run:?}");
        for output in [&run.stdout, &run.stderr] {
            assert!(
                !output.contains("\x1b[2J") && !output.contains("\n::stop"),
                "{run:?}"
            );
        }
        if format == "github" {
            assert_contains(&run.stdout, "file=src/a%2C%250A%0A%3A%3Astop%3A%3A");
        }
    }
    assert_contains(&tree.read("summary.md"), r"\<img\>\[x\](y)");
}

#[test]
fn suggested_sql_quotes_what_needs_quoting() {
    let (table, column) = (r#""it's ""full""""#, r#""order""#);
    let schema =
        format!("CREATE TABLE {table} (id INT PRIMARY KEY, {column} TEXT NOT NULL, jars INT);");
    let in_rust = |name: &str| name.replace('"', "\\\"");
    let code = CHECK_THEN_INSERT
        .replace("shelves", &in_rust(table))
        .replace("label = ", &format!("{} = ", in_rust(column)))
        .replace("(label, ", &format!("({}, ", in_rust(column)));
    let tree = Tree::package(&code);
    tree.write(MIGRATION, &schema);
    let json = lint(&tree).json();
    let statements = json["findings"][0]["fix"]["sql"]
        .as_array()
        .expect("a list");
    let statements: Vec<_> = statements.iter().map(text).collect();
    assert_contains(&statements.concat(), table);
    assert_contains(&statements.concat(), &format!("ON {table} ({column})"));
}
