//! Colour, pipes, and hostile text on a terminal.

use std::process::Command;

use crate::common::{LOST_UPDATE, Run, Tree, assert_contains, racelint};

#[test]
fn colour_is_left_out_of_a_pipe_unless_it_is_forced() {
    let tree = Tree::package(LOST_UPDATE);
    let is_coloured = |command: &mut Command| {
        let run = Run::of(command);
        assert_contains(&run.stdout, "read-modify-write");
        (run.stdout + &run.stderr).contains('\x1b')
    };
    let mut command = racelint(&tree.root);
    assert!(!is_coloured(&mut command));
    assert!(is_coloured(command.env("CLICOLOR_FORCE", "1")));
    assert!(!is_coloured(command.env("NO_COLOR", "1")));
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_usual_status() {
    let tree = Tree::package(LOST_UPDATE);
    for (argument, status) in [
        ("--format=text", 1),
        ("--format=json", 1),
        ("--list-rules", 0),
        ("--completions=bash", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(racelint(&tree.root).arg(argument).stdout(writer));
        assert_eq!(run.status, status, "{run:?}");
        assert!(!run.stderr.contains("pipe"), "{run:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let tree = Tree::package("");
    Run::of(racelint(&tree.root).arg("--format=json").stdout(full))
        .assert_refused("cannot write the output");
}

#[test]
fn escape_codes_and_a_very_long_line_stay_text() {
    let comment = format!("/* {} \x1b[2J */ sqlx::query(", "x".repeat(100_000));
    let tree = Tree::package(&LOST_UPDATE.replace("sqlx::query(", &comment));
    let run = Run::of(racelint(&tree.root).env("CLICOLOR_FORCE", "1"));
    assert_contains(&run.stdout, r"\u{1b}[2J");
    assert_contains(&run.stdout, "src/lib.rs:3:100017");
    assert!(
        !run.stdout.contains("\x1b[2J") && run.stdout.len() < 10_000,
        "{run:?}"
    );
}
