//! No input crashes the binary, hangs it or slips by unread.

#[path = "../common/mod.rs"]
mod common;

mod broken;
mod limits;
mod ordinary;
mod text;
mod trees;

use common::{Run, Tree};

/// What [`common::LOST_UPDATE`] gives as `src/lib.rs`.
const LOST_UPDATE_FOUND: [&str; 1] = ["src/lib.rs:3 error read-modify-write"];

/// An error without a unique key on `label`, and a warning with one or with unknown keys.
const CHECK_THEN_INSERT: &str = r#"pub async fn add(pool: &sqlx::PgPool, label: &str) -> sqlx::Result<()> {
    let found = sqlx::query("SELECT id FROM shelves WHERE label = $1").bind(label).fetch_optional(pool).await?;
    if found.is_none() {
        sqlx::query("INSERT INTO shelves (label, jars) VALUES ($1, 0)").bind(label).execute(pool).await?;
    }
    Ok(())
}
"#;

const KEY_IS_ABSENT: [&str; 1] = ["src/lib.rs:4 error check-then-insert"];
const KEY_MAY_EXIST: [&str; 1] = ["src/lib.rs:4 warning check-then-insert"];

const MIGRATION: &str = "migrations/0001_shelves.sql";

fn lint(tree: &Tree) -> Run {
    tree.run(&["--format", "json"])
}

/// Asserts that one thing was skipped, at `place` (a path, or a path and a line) and for `reason`,
/// and that the summary says so too.
#[track_caller]
fn assert_skips(run: &Run, place: &str, reason: &str) {
    let skipped = run.skipped();
    assert!(
        matches!(&skipped[..], [one] if one.starts_with(place) && one.contains(reason)),
        "expected {reason:?} at {place}, and got {skipped:#?}"
    );
    common::assert_contains(&run.stderr, &format!("skipped {place}"));
}

#[track_caller]
fn assert_reads_all(run: &Run) {
    assert_eq!(run.skipped(), [""; 0]);
}
