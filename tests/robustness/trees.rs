//! Odd trees. Links, binary files and broken manifests are in `tests/cli/files.rs`.

use std::fs::File;

use racelint::project::MAX_SQL_BYTES;

use crate::common::{LOST_UPDATE, MANIFEST, SCHEMA, Tree};
use crate::{CHECK_THEN_INSERT, KEY_IS_ABSENT, KEY_MAY_EXIST, LOST_UPDATE_FOUND};
use crate::{assert_reads_all, assert_skips, lint};

const BINARY: &[u8] = b"PGDMP\x01\x0e\x00\x04";

#[test]
fn build_output_and_vendored_and_ignored_code_are_not_reported() {
    let tree = Tree::package(LOST_UPDATE);
    tree.write(".gitignore", "/generated\n");
    tree.write("src/.ignore", "old.rs\n");
    tree.write("crates/copied/.cargo-checksum.json", "{}");
    for folder in [
        "target/debug",
        "vendor/a/src",
        "generated",
        "crates/copied",
        "src",
        ".cache",
    ] {
        tree.write(&format!("{folder}/old.rs"), LOST_UPDATE);
    }
    tree.write("target/broken.sql", BINARY);
    let run = lint(&tree);
    assert_eq!(run.findings(), LOST_UPDATE_FOUND);
    assert_reads_all(&run);
}

#[test]
fn each_nested_workspace_has_its_own_schema() {
    let tree = Tree::new(&[("Cargo.toml", "[workspace]\nmembers = [\"shop\"]\n")]);
    tree.add_package("shop", CHECK_THEN_INSERT);
    tree.add_package("tools/stock", CHECK_THEN_INSERT);
    tree.write("tools/Cargo.toml", "[workspace]\nmembers = [\"stock\"]\n");
    tree.write("tools/stock/Cargo.toml", MANIFEST.replace("shop", "stock"));
    tree.write(
        "tools/stock/migrations/0002_key.sql",
        "ALTER TABLE shelves ADD UNIQUE (label);",
    );
    let expected = [
        format!("shop/{}", KEY_IS_ABSENT[0]),
        format!("tools/stock/{}", KEY_MAY_EXIST[0]),
    ];
    assert_eq!(lint(&tree).findings(), expected);
}

#[test]
fn a_migration_that_cannot_be_read_may_hold_the_key() {
    for path in ["migrations/0002_key.sql", "migrations/0002_key/up.sql"] {
        let tree = Tree::package(CHECK_THEN_INSERT);
        tree.write(path, BINARY);
        let run = lint(&tree);
        assert_skips(&run, path, "not a text file");
        assert_eq!(run.findings(), KEY_MAY_EXIST, "{path}");

        let file = File::create(tree.root.join(path)).expect("it is made");
        file.set_len(MAX_SQL_BYTES + 1).expect("it grows");
        let run = lint(&tree);
        assert_skips(&run, path, "larger than the limit");
        assert_eq!(run.findings(), KEY_MAY_EXIST, "{path}");
    }
}

#[test]
fn a_schema_file_that_cannot_be_read_may_hold_the_key() {
    let files = [
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", CHECK_THEN_INSERT),
        ("db/tables.sql", SCHEMA),
    ];
    let tree = Tree::new(&files);
    assert_eq!(lint(&tree).findings(), KEY_IS_ABSENT);
    tree.write("db/indexes.sql", BINARY);
    assert_eq!(lint(&tree).findings(), KEY_MAY_EXIST);
}

#[test]
fn any_other_file_that_cannot_be_read_leaves_the_keys_known() {
    for path in [
        "backup.sql",
        "migrations/0001_shelves.down.sql",
        "other/migrations/0001_a.sql",
    ] {
        let tree = Tree::package(CHECK_THEN_INSERT);
        tree.write(path, BINARY);
        assert_eq!(lint(&tree).findings(), KEY_IS_ABSENT, "{path}");
    }
}

/// Links that lead nowhere cannot be read by anyone, where a file's mode does not stop root.
#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_opened_is_named() {
    let tree = Tree::package(CHECK_THEN_INSERT);
    let path = "migrations/0002_key.sql";
    std::os::unix::fs::symlink("0002_key.sql", tree.root.join(path)).expect("a link to itself");
    let run = lint(&tree);
    assert_skips(&run, path, "cannot be read");
    assert_eq!(run.findings(), KEY_MAY_EXIST);
}

#[test]
fn empty_files_and_folders_named_like_files_are_harmless() {
    let tree = Tree::package(LOST_UPDATE);
    for path in [
        "src/empty.rs",
        "migrations/0002_empty.sql",
        "folder.sql/a.txt",
        "src/folder.rs/a.txt",
    ] {
        tree.write(path, "");
    }
    let run = lint(&tree);
    assert_eq!(run.findings(), LOST_UPDATE_FOUND);
    assert_reads_all(&run);
}
