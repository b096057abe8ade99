//! Suppression comments, with the scopes that the analysis gives.

use crate::common::{LOST_UPDATE, SCHEMA, Tree, assert_contains};

const IGNORE: &str = "// racelint: ignore[read-modify-write] one worker owns each shelf";

fn above_the_write(comment: &str) -> Tree {
    Tree::package(&LOST_UPDATE.replace(
        "    sqlx::query(",
        &format!("    {comment}\n    sqlx::query("),
    ))
}

#[test]
fn a_comment_hides_a_statement_or_a_function() {
    for tree in [
        above_the_write(IGNORE),
        Tree::package(&LOST_UPDATE.replace(
            "execute(pool).await?;",
            &format!("execute(pool).await?; {IGNORE}"),
        )),
        Tree::package(&format!(
            "{IGNORE}\n/// Adds a jar.\n#[inline]\n{LOST_UPDATE}"
        )),
    ] {
        let run = tree.run(&[]);
        assert_eq!((run.status, &*run.stdout), (0, ""));
        assert_contains(&run.stderr, "no findings, 1 suppressed");
    }
}

#[test]
fn a_comment_hides_a_statement_in_sql() {
    let statement = "INSERT IGNORE INTO shelves (id, label, jars) VALUES (1, 'jam', 0);";
    let tree = Tree::new(&[("schema.sql", SCHEMA), ("add.sql", statement)]);
    assert_eq!(tree.findings(&[]), ["add.sql:1 warning insert-ignore"]);
    tree.write(
        "add.sql",
        format!("-- racelint: ignore[insert-ignore] constant values\n{statement}"),
    );
    assert_eq!(tree.findings(&[]), [""; 0]);
}

#[test]
fn a_faulty_comment_is_reported() {
    for (comment, message, still_races) in [
        (
            "// racelint: ignore[read-modify-write]",
            "gives no reason",
            false,
        ),
        (
            "// racelint: ignore[read-modify-writ] fine",
            "did you mean `read-modify-write`?",
            true,
        ),
        (
            "// racelint: allow(read-modify-write) fine",
            "not a well-formed suppression",
            true,
        ),
        (
            "// racelint: ignore[read-modify-write, lock-order] fine",
            "`lock-order` hides nothing",
            false,
        ),
    ] {
        let run = above_the_write(comment).run(&["--format", "short"]);
        assert_eq!(run.status, 1);
        assert_contains(&run.stdout, "src/lib.rs:3:5: warning[");
        assert_contains(&run.stdout, message);
        assert_eq!(
            run.stdout.contains("error[read-modify-write]"),
            still_races,
            "{comment}"
        );
    }
}

#[test]
fn a_comment_is_unused_only_where_its_rule_was_looked_for() {
    let tree = Tree::package(&format!("{IGNORE}\nfn idle() {{}}\n"));
    tree.write("src/other.rs", "");
    assert_eq!(
        tree.findings(&[]),
        ["src/lib.rs:1 warning unused-suppression"]
    );
    for arguments in [
        &["--select", "lock-order"][..],
        &["--ignore", "unused-suppression"],
        &["src/other.rs"],
    ] {
        assert_eq!(tree.findings(arguments), [""; 0], "{arguments:?}");
    }
}
