//! Lints each project `testdata/<group>/<case>/` and compares the result with the marks in it.
//!
//! A mark is a line of its own: `//~ severity rule` in Rust, `-- ~ severity rule` in SQL. The
//! finding must start between the mark and the next blank line. `//~ skipped` expects something
//! unreadable there. Notes need no mark. `CASE=text cargo test --test cases` runs the cases whose
//! path holds that text.

mod common;

use std::fs;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use racelint::analysis::{self, Options};
use racelint::project::paths::{portable, relative};
use racelint::report::Report;

struct Mark {
    path: String,
    lines: Range<usize>,
    what: String,
}

#[test]
fn findings_match_the_marks() {
    let filter = std::env::var("CASE").unwrap_or_default();
    let mut cases = common::cases();
    cases.retain(|case| portable(&relative(case, &common::testdata())).contains(&filter));
    assert!(!cases.is_empty(), "no case matches {filter:?}");

    let pool = rayon::ThreadPoolBuilder::new().stack_size(racelint::cli::STACK_BYTES);
    let pool = pool.build().expect("threads start");
    let mut failures = Vec::new();
    for case in &cases {
        let faults = catch_unwind(AssertUnwindSafe(|| pool.install(|| faults_of(case))));
        let faults = faults.unwrap_or_else(|_| vec!["panicked".to_owned()]);
        if !faults.is_empty() {
            let name = relative(case, &common::testdata());
            failures.push(format!("{}\n    {}", name.display(), faults.join("\n    ")));
        }
    }
    let (failed, all) = (failures.len(), cases.len());
    assert!(
        failures.is_empty(),
        "\n{}\n{failed} of {all} cases fail",
        failures.join("\n")
    );
}

/// `cargo install --git` looks at every manifest in the repository, and refuses to choose between
/// packages that have binaries.
#[test]
fn no_case_has_a_binary_for_cargo_install_to_find() {
    let manifests = files(&common::testdata()).filter(|path| path.ends_with("Cargo.toml"));
    for manifest in manifests {
        let text = fs::read_to_string(&manifest).expect("it is text");
        let beside = |name| manifest.with_file_name(name).exists();
        let is_detected =
            (beside("src/main.rs") || beside("src/bin")) && !text.contains("autobins = false");
        assert!(
            !is_detected && !text.contains("[[bin]]"),
            "{} needs `autobins = false` under [package], and no [[bin]]",
            manifest.display()
        );
    }
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder).into_iter();
    (entries.map(|it| it.expect("an entry").into_path())).filter(|path| path.is_file())
}

fn faults_of(case: &Path) -> Vec<String> {
    let session = common::open(case);
    let lint = |exhaustive| {
        let options = Options {
            exhaustive,
            ..session.options()
        };
        analysis::run(&session.project, &options)
    };
    let (usual, exhaustive) = (lint(false), lint(true));
    let mut faults = common::stray_spans(&usual, &session.project.sources);
    if format!("{:?}", usual.findings) != format!("{:?}", exhaustive.findings) {
        faults.push("--exhaustive gives other findings".to_owned());
    }

    let mut report = Report::default();
    session.report(usual, &case.canonicalize().expect("it exists"), &mut report);
    report.settle();
    let findings = report.findings.iter().map(|finding| {
        let place = &finding.primary.place;
        let what = format!("{} {}", finding.severity.name(), finding.rule);
        (&place.file.shown, place.line, what, &finding.message)
    });
    let skipped = report.skipped.iter().map(|gap| {
        let what = if gap.is_internal {
            "internal error"
        } else {
            "skipped"
        };
        (&gap.path, gap.line, what.to_owned(), &gap.reason)
    });

    let mut marks = marks(case);
    for (path, line, what, message) in findings.chain(skipped) {
        let expects =
            |mark: &Mark| mark.path == *path && mark.lines.contains(&line) && mark.what == what;
        match marks.iter().position(expects) {
            Some(index) => drop(marks.remove(index)),
            None if what.starts_with("note ") => {}
            None => faults.push(format!("surplus {what} at {path}:{line}: {message}")),
        }
    }
    let missing = |mark: &Mark| {
        format!(
            "missing {} at {}:{}",
            mark.what, mark.path, mark.lines.start
        )
    };
    faults.extend(marks.iter().map(missing));
    faults
}

/// From every file, so that a mark in one that the loader leaves out counts as missing.
fn marks(case: &Path) -> Vec<Mark> {
    let mut marks = Vec::new();
    for path in files(case) {
        let bytes = fs::read(&path).expect("it can be read");
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        for (index, line) in lines.iter().enumerate() {
            if let Some(what) = line.strip_prefix("//~").or(line.strip_prefix("-- ~")) {
                let length = lines[index..]
                    .iter()
                    .take_while(|it| !it.is_empty())
                    .count();
                marks.push(Mark {
                    path: portable(&relative(&path, case)),
                    lines: index + 1..index + 1 + length,
                    what: what.trim().to_owned(),
                });
            }
        }
    }
    marks
}
