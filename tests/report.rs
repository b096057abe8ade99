//! The formats, fingerprints and suppressions, on findings made by hand.

mod common;

use common::{Tree, assert_contains, open};
use racelint::analysis::Analysis;
use racelint::finding::{Finding, Fix, Label, Severity};
use racelint::report::{Format, Report, github};
use racelint::source::{Skipped, Sources, Span};
use serde_json::{Value, json};

/// The first place where `code` stands.
fn span(sources: &Sources, code: &str) -> Span {
    let mut files = sources.iter();
    let found = files.find_map(|(id, file)| Some((id, file.text.find(code)?)));
    let (id, start) = found.expect("the code is there");
    Span::new(id, start, start + code.len())
}

fn label(sources: &Sources, code: &str, text: &str) -> Label {
    Label {
        span: span(sources, code),
        text: text.to_owned(),
    }
}

fn finding(sources: &Sources, code: &str) -> Finding {
    Finding {
        rule: "check-then-insert",
        severity: Severity::Error,
        message: "two rows".to_owned(),
        primary: label(sources, code, "inserted"),
        related: Vec::new(),
        interleaving: Vec::new(),
        notes: Vec::new(),
        fix: Fix {
            name: "unique-constraint",
            text: "add a key:".to_owned(),
            sql: vec!["CREATE UNIQUE INDEX k ON t (a)".to_owned()],
        },
        function: "f".to_owned(),
        tables: vec!["t".to_owned()],
        scopes: Vec::new(),
    }
}

fn report_of(files: &[(&str, &str)], analyse: impl Fn(&Sources) -> Analysis) -> Report {
    let tree = Tree::new(files);
    let session = open(&tree.root);
    let analysis = analyse(&session.project.sources);
    let mut report = Report::default();
    session.report(analysis, &tree.root, &mut report);
    report.settle();
    report
}

fn report(files: &[(&str, &str)], find: impl Fn(&Sources) -> Vec<Finding>) -> Report {
    report_of(files, |sources| Analysis {
        findings: find(sources),
        ..Analysis::default()
    })
}

fn raw(report: &Report, format: Format) -> String {
    let mut out = Vec::new();
    report.write(format, &mut out).expect("it is written");
    String::from_utf8(out).expect("it is UTF-8")
}

fn plain(report: &Report, format: Format) -> String {
    anstream::adapter::strip_str(&raw(report, format)).to_string()
}

fn parsed(report: &Report, format: Format) -> Value {
    serde_json::from_str(&raw(report, format)).expect("it is JSON")
}

#[test]
fn text_shows_several_files_in_one_block() {
    let code = format!(
        "fn f() {{\r\n\tcheck();\r\n{}\tinsert(\r\n\t\t1);\r\n}}",
        "\r\n".repeat(8)
    );
    let files = [("a.rs", &*code), ("t.sql", "CREATE TABLE t (a TEXT);")];
    let report = report(&files, |sources| {
        let mut error = finding(sources, "insert(\r\n\t\t1)");
        error.related = vec![
            label(sources, "check()", "read"),
            label(sources, "a TEXT", "no key"),
        ];
        error.interleaving = vec!["A: reads".to_owned(), "B: reads".to_owned()];
        error.notes = vec!["no lock".to_owned()];
        let mut note = finding(sources, "fn f");
        (note.severity, note.notes) = (Severity::Note, vec!["only at start-up".to_owned()]);
        vec![error.clone(), note, error]
    });
    let expected = "\
a.rs:1:1: note[check-then-insert]: two rows (only at start-up)

error[check-then-insert]: two rows
    ╭─[a.rs:11:2]
  2 │     check();
    ·     ───┬───
    ·        ╰── read
    ⋮
 11 │ ╭─▶     insert(
 12 │ ├─▶         1);
    · ╰──── inserted
    ╰────
    ╭─[t.sql:1:17]
  1 │ CREATE TABLE t (a TEXT);
    ·                 ───┬──
    ·                    ╰── no key
    ╰────
    A: reads    B: reads
  note: no lock
  fix (unique-constraint): add a key:
      CREATE UNIQUE INDEX k ON t (a);

";
    let text = plain(&report, Format::Text);
    assert!(text == expected, "\n{text}");
}

#[test]
fn long_lines_and_long_spans_are_clipped() {
    let padding = "é".repeat(100_000);
    let long_span = format!("insert({})", "\n1,".repeat(500));
    let code = format!("{padding} first() {padding} {long_span}");
    let report = report(&[("a.rs", &code)], |sources| {
        let mut finding = finding(sources, &long_span);
        finding.related = vec![label(sources, "first()", "read")];
        vec![finding]
    });
    let text = plain(&report, Format::Text);
    assert_contains(&text, "[a.rs:1:200011]");
    assert_contains(&text, "é first() é");
    assert!(text.len() < 2000, "{text}");
}

#[test]
fn any_span_in_any_text_can_be_drawn() {
    let parts = [
        "a",
        "é",
        "字",
        "\n",
        "\r\n",
        "\r",
        "\t",
        " ",
        "\x1b",
        &"é".repeat(150),
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20 {
        let rest: String = (0..40)
            .map(|_| parts[random.usize(..parts.len())])
            .collect();
        let code = format!("x{rest}");
        let report = report(&[("a.rs", &code)], |sources| {
            let mut random = random.clone();
            let mut next = || {
                let start = random.usize(..code.len() + 2);
                let mut label = label(sources, "x", "here");
                label.span = Span::new(label.span.file, start, start + random.usize(..400));
                label
            };
            let findings = (0..30).map(|_| Finding {
                primary: next(),
                related: vec![next(), next()],
                ..finding(sources, "x")
            });
            findings.collect()
        });
        assert_eq!(
            plain(&report, Format::Text).matches("╭─[a.rs:").count(),
            report.findings.len()
        );
    }
}

#[cfg(unix)]
#[test]
fn users_text_stays_text_in_every_format() {
    let files = [("a,b:%\n::c \x1b[2J.rs", "insert(\"\x1b]0;x\x07\u{202e}\")")];
    let report = report(&files, |sources| {
        let mut finding = finding(sources, "insert");
        finding.message = "50% of <b>|[x](y)\n::error::{0}\x1b[2J".to_owned();
        finding.primary.text.clone_from(&finding.message);
        finding.fix.text.clone_from(&finding.message);
        vec![finding]
    });
    for format in [Format::Text, Format::Short, Format::Github] {
        let out = raw(&report, format);
        assert!(
            !["\x1b[2J", "\x1b]", "\x07", "\u{202e}", "\n::"]
                .iter()
                .any(|it| out.contains(it)),
            "{out}"
        );
    }
    let annotation = raw(&report, Format::Github);
    assert_eq!(annotation.lines().count(), 1);
    assert_contains(
        &annotation,
        r"::error file=a%2Cb%3A%25%0A%3A%3Ac \u{1b}[2J.rs,line=1,",
    );
    assert_contains(&annotation, "50%25 of <b>|[x](y)%0A::error::");
    assert_contains(
        &github::job_summary(&report),
        r"50% of \<b\>\|\[x\](y)\\n::error::",
    );

    let result = &parsed(&report, Format::Sarif)["runs"][0]["results"][0];
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "a%2Cb%3A%25%0A%3A%3Ac%20%1B%5B2J.rs");
    assert_contains(
        common::text(&result["message"]["text"]),
        "\\[x\\](y)\n::error::{{0}}",
    );
    assert_eq!(
        parsed(&report, Format::Json)["findings"][0]["path"],
        files[0].0
    );
}

#[test]
fn annotations_put_errors_first_and_give_no_columns_for_several_lines() {
    let report = report(&[("a.rs", "one();\ntwo(\n);")], |sources| {
        let mut note = finding(sources, "one()");
        note.severity = Severity::Note;
        vec![note, finding(sources, "two(\n)")]
    });
    let out = raw(&report, Format::Github);
    let heads: Vec<_> = out
        .lines()
        .filter_map(|line| line.split(",title").next())
        .collect();
    let expected = [
        "::error file=a.rs,line=2,endLine=3",
        "::notice file=a.rs,line=1,endLine=1,col=1,endColumn=6",
    ];
    assert_eq!(heads, expected);
}

#[test]
fn fingerprints_are_distinct_and_never_change() {
    for code in ["one(); two();", "\n\n  one();\n  two();"] {
        let report = report(&[("a.rs", code)], |it| {
            vec![finding(it, "one"), finding(it, "two")]
        });
        let fingerprints: Vec<_> = report.findings.iter().map(|it| &it.fingerprint).collect();
        assert_eq!(fingerprints, ["2c3592b9566b4c85", "2c3591b9566b4ad2"]);
    }
}

#[test]
fn an_internal_error_is_a_failed_execution_in_sarif() {
    let report = report_of(&[("a.rs", "\nboom")], |sources| Analysis {
        skipped: vec![Skipped {
            span: span(sources, "boom"),
            reason: "panicked".to_owned(),
            is_internal: true,
        }],
        ..Analysis::default()
    });
    assert_eq!(
        parsed(&report, Format::Sarif)["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
    let skipped = json!([{"path": "a.rs", "line": 2, "reason": "panicked"}]);
    assert_eq!(parsed(&report, Format::Json)["skipped"], skipped);
}

/// The rules reported when `@` in `code` is a suppression, and `insert()` is a finding inside a
/// statement that starts with `let` and a function that starts with `#[get`.
fn rules_with_suppression(code: &str) -> Vec<&'static str> {
    let code = code.replace('@', "// racelint: ignore[check-then-insert] one worker");
    let report = report(&[("a.rs", &code)], |sources| {
        let between = |first, last| Span {
            end: span(sources, last).end,
            ..span(sources, first)
        };
        let mut finding = finding(sources, "insert()");
        finding.scopes = vec![between("let", "?;"), between("#[get", "}")];
        vec![finding]
    });
    let mut rules: Vec<_> = report.findings.iter().map(|it| it.rule).collect();
    rules.sort();
    rules
}

#[test]
fn a_suppression_stands_on_or_above_a_statement_or_function() {
    for code in [
        "@\n#[get]\nfn f() {\nlet a =\ninsert()\n?;\n}",
        "@\n/// Docs.\n#[get(\n\"]\"\n)]\nfn f() {\nlet a =\ninsert()\n?;\n}",
        "#[get]\n@\nfn f() {\nlet a =\ninsert()\n?;\n}",
        "#[get]\nfn f() { @\nlet a =\ninsert()\n?;\n}",
        "#[get]\nfn f() {\n@\n// More.\n#[allow(x)]\nlet a =\ninsert()\n?;\n}",
        "#[get]\nfn f() {\nlet a =\n@\ninsert()\n?;\n}",
        "#[get]\nfn f() {\nlet a =\ninsert() @\n?;\n}",
        "#[get]\r\nfn f() {\r\nlet a =\r\ninsert()\r\n?; @\r\n}",
    ] {
        assert_eq!(rules_with_suppression(code), [""; 0], "{code}");
    }
}

#[test]
fn a_suppression_elsewhere_hides_nothing_and_is_reported() {
    for code in [
        "@\n\n#[get]\nfn f() {\nlet a = insert()?;\n}",
        "#[get]\nfn f() {\n@\nother();\nlet a = insert()?;\n}",
        "#[get]\nfn f() {\nother(); @\nlet a = insert()?;\n}",
        "#[get]\nfn f() {\nlet a = insert()?;\n@\n}",
    ] {
        assert_eq!(
            rules_with_suppression(code),
            ["check-then-insert", "unused-suppression"],
            "{code}"
        );
    }
}

#[test]
fn text_in_a_literal_is_not_a_suppression() {
    let code = "#[get]\nfn f() {\nlet a = r#\"\n@\n\"# + insert()?;\n}";
    assert_eq!(rules_with_suppression(code), ["check-then-insert"]);
}
