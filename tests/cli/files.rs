//! Files as people really save them, and files that cannot be read.

use std::fs::File;

use racelint::project::{MAX_RUST_BYTES, MAX_SQL_BYTES};

use crate::common::{LOST_UPDATE, SCHEMA, Tree, assert_contains};

type Encode<'a> = dyn Fn(&str) -> Vec<u8> + 'a;

const FINDING: [&str; 1] = ["src/lib.rs:3 error read-modify-write"];

#[test]
fn the_encoding_changes_neither_findings_nor_columns() {
    let code = LOST_UPDATE.replace("    sqlx::query(", "\t/* é */ sqlx::query(");
    let tree = Tree::package(&code);
    let clean = tree.run(&["--format", "json"]);
    assert_eq!(clean.findings(), FINDING);
    assert_eq!(clean.json()["findings"][0]["column"], 10);

    let marked = |text: &str| format!("\u{feff}{text}");
    let encodings: [&Encode; 5] = [
        &|text| marked(text).into_bytes(),
        &|text| text.replace('\n', "\r\n").into_bytes(),
        &|text| {
            marked(text)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        &|text| {
            marked(text)
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        &|text| text.chars().map(|latin_1| latin_1 as u8).collect(),
    ];
    for encode in encodings {
        tree.write("src/lib.rs", encode(&code));
        tree.write(
            "migrations/0001_shelves.sql",
            encode(&format!("{SCHEMA}-- é\n")),
        );
        assert_eq!(tree.run(&["--format", "json"]).stdout, clean.stdout);
    }
}

#[test]
fn what_cannot_be_read_is_named_and_costs_no_other_finding() {
    let tree = Tree::package(LOST_UPDATE);
    tree.write("backup.sql", b"PGDMP\x01\x0e\x00\x04");
    tree.write("tool/Cargo.toml", "[package]\nname = \n");
    for (path, limit) in [("dump.sql", MAX_SQL_BYTES), ("src/huge.rs", MAX_RUST_BYTES)] {
        File::create(tree.root.join(path))
            .unwrap()
            .set_len(limit + 1)
            .unwrap();
    }
    let run = tree.run(&["--format", "json"]);
    let skipped = run.skipped();
    let expected = [
        "backup.sql:1 not a text file",
        "dump.sql:1 larger than the limit of 512 MB",
        "src/huge.rs:1 larger than the limit of 4 MB",
    ];
    assert_eq!(skipped[..3], expected);
    assert_contains(&skipped[3], "tool/Cargo.toml:2 not a valid manifest");
    assert_eq!(
        (run.status, run.findings()),
        (1, FINDING.map(String::from).into())
    );

    for format in ["text", "short", "sarif", "github", "gitlab"] {
        let summary = tree.run(&["--format", format]).stderr;
        assert_contains(&summary, "skipped backup.sql:1: not a text file");
        assert_contains(&summary, "4 skipped");
    }
    assert_eq!(tree.run(&["src/huge.rs"]).status, 2);
}

#[test]
fn a_broken_manifest_at_the_root_does_not_stop_the_run() {
    let tree = Tree::package(LOST_UPDATE);
    tree.write("Cargo.toml", "<<<<<<< ours\n");
    let run = tree.run(&["--format", "json", "src"]);
    assert_contains(&run.skipped()[0], "Cargo.toml:1 not a valid manifest");
    assert_eq!(run.findings(), FINDING);
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_named_and_a_loop_is_harmless() {
    let tree = Tree::package(LOST_UPDATE);
    for (target, link) in [
        ("nowhere.rs", "src/gone.rs"),
        ("..", "src/up"),
        ("lib.rs", "src/twin.rs"),
    ] {
        std::os::unix::fs::symlink(target, tree.root.join(link)).unwrap();
    }
    let run = tree.run(&["--format", "json"]);
    assert_contains(&run.skipped().concat(), "src/gone.rs:1 cannot be read");
    assert_eq!(run.findings(), FINDING);
}
