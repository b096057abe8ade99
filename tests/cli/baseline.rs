//! `--write-baseline` and `--baseline`.

use crate::common::{LOST_UPDATE, Tree, assert_contains, testdata};

const WITH_BASELINE: &[&str] = &["--baseline", "known.json"];

fn accepted(code: &str) -> Tree {
    let tree = Tree::package(code);
    let run = tree.run(&["--write-baseline", "known.json"]);
    assert_eq!((run.status, &*run.stdout), (0, ""));
    assert_contains(&run.stderr, "wrote 1 finding to known.json");
    tree
}

#[test]
fn it_survives_moved_lines_reformatting_and_edits() {
    let tree = accepted(LOST_UPDATE);
    let written = tree.read("known.json");
    let reformatted = format!(
        "\n\nfn other() {{}}\n{}",
        LOST_UPDATE.replace(").", ")\n        .")
    );
    tree.write("src/lib.rs", &reformatted);
    tree.run(&["--write-baseline", "known.json"]);
    assert_eq!(tree.read("known.json"), written);

    tree.write("src/lib.rs", reformatted.replace("jars + 1", "jars + 2"));
    let run = tree.run(WITH_BASELINE);
    assert_eq!((run.status, &*run.stdout), (0, ""));
    assert_contains(&run.stderr, "no findings, 1 in the baseline");
}

#[test]
fn it_does_not_depend_on_the_working_directory() {
    let tree = accepted(LOST_UPDATE);
    assert_eq!(
        tree.run_in("src", &["--baseline", "../known.json"]).status,
        0
    );
    tree.run_in("src", &["--write-baseline", "../again.json"]);
    assert_eq!(tree.read("again.json"), tree.read("known.json"));
}

#[test]
fn it_never_hides_a_new_race() {
    let tree = accepted(LOST_UPDATE);
    tree.write(
        "src/lib.rs",
        LOST_UPDATE.replace("restock", "refill") + LOST_UPDATE,
    );
    assert_eq!(
        tree.findings(WITH_BASELINE),
        ["src/lib.rs:3 error read-modify-write"]
    );

    // The same race once more, ahead of the old one in the same function.
    let lines: Vec<_> = LOST_UPDATE.lines().collect();
    let another = lines[1..3].join("\n").replace("bind(id)", "bind(id + 1)");
    tree.write(
        "src/lib.rs",
        [lines[0], &another, &lines[1..].join("\n")].join("\n"),
    );
    assert_eq!(
        tree.findings(WITH_BASELINE),
        ["src/lib.rs:3 error read-modify-write"]
    );
}

#[test]
fn entries_that_are_gone_are_named_if_they_were_looked_for() {
    let tree = accepted(LOST_UPDATE);
    tree.write("src/lib.rs", "");
    let run = tree.run(&["--baseline", "known.json", "--format", "json"]);
    assert_eq!(run.status, 0);
    assert_contains(
        &run.stderr,
        "gone, but still in the baseline: src/lib.rs: read-modify-write",
    );
    assert_eq!(run.json()["baseline_gone"][0]["function"], "restock");
    for narrowing in ["migrations", "--select=lock-order"] {
        assert!(
            !tree
                .run(&["--baseline", "known.json", narrowing])
                .stderr
                .contains("gone")
        );
    }
}

/// If a change of wording fails this, it also brings back every such finding that users accepted.
#[test]
fn a_file_of_version_1_is_still_read() {
    let tree = Tree::package("// racelint: ignore[lock-order] one worker\nfn idle() {}\n");
    std::fs::copy(
        testdata().join("baseline-v1.json"),
        tree.root.join("known.json"),
    )
    .unwrap();
    let run = tree.run(WITH_BASELINE);
    assert_eq!(run.status, 0, "{run:?}");
    assert_contains(&run.stderr, "1 in the baseline");
    assert_contains(&run.stderr, "gone, but still in the baseline: src/stock.rs");
}

#[test]
fn a_missing_damaged_or_newer_file_is_refused() {
    let tree = Tree::package("");
    tree.run(WITH_BASELINE)
        .assert_refused("cannot read the baseline known.json");
    tree.write("known.json", r#"{"version": 1, "findings": [{"#);
    tree.run(WITH_BASELINE).assert_refused("line 1");
    tree.write("known.json", r#"{"version": 2, "findings": {}}"#);
    tree.run(WITH_BASELINE).assert_refused("its version is 2");
}

#[test]
fn a_failed_write_leaves_nothing_behind() {
    let tree = Tree::package(LOST_UPDATE);
    tree.run(&["--write-baseline", "src"])
        .assert_refused("cannot write the baseline");
    assert_eq!(std::fs::read_dir(&tree.root).unwrap().count(), 3);
}
