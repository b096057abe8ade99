//! The closing lines of a run: what was found, and how much was understood.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Duration;

use super::Report;
use super::terminal::{BOLD, counted, printable};
use crate::finding::Severity;

/// The most skipped inputs, and the most stale baseline entries, that are listed by name.
const MAX_LISTED: usize = 20;

pub fn write(report: &Report, elapsed: Duration, out: &mut dyn Write) -> io::Result<()> {
    close(report, &totals(report), elapsed, out)
}

/// For a run that lists no findings.
pub fn write_coverage(report: &Report, elapsed: Duration, out: &mut dyn Write) -> io::Result<()> {
    close(report, &understood(report), elapsed, out)
}

fn close(report: &Report, line: &str, elapsed: Duration, out: &mut dyn Write) -> io::Result<()> {
    for caveat in caveats(report) {
        writeln!(out, "{}", printable(&caveat))?;
    }
    writeln!(out, "{BOLD}{line}{BOLD:#} · {:.2} s", elapsed.as_secs_f64())
}

/// Everything that keeps silence from being a pass, one line each.
pub(super) fn caveats(report: &Report) -> Vec<String> {
    let mut gaps: Vec<_> = report.skipped.iter().collect();
    gaps.sort_by_key(|gap| Reverse(gap.is_internal));
    let mut lines = listed(gaps.iter().map(|gap| {
        let kind = if gap.is_internal {
            "internal error in"
        } else {
            "skipped"
        };
        format!("{kind} {}:{}: {}", gap.path, gap.line, gap.reason)
    }));
    lines.extend(listed(report.gone.iter().map(|entry| {
        let (path, rule, message) = (&entry.path, &entry.rule, &entry.message);
        format!("gone, but still in the baseline: {path}: {rule}: {message}")
    })));

    let coverage = &report.coverage;
    if !coverage.unmodelled.is_empty() {
        let names = coverage.unmodelled.join(", ");
        lines.push(format!(
            "not modelled, so only SQL text is checked: {names}"
        ));
    }
    if coverage.unchecked_upserts > 0 {
        let upserts = counted(coverage.unchecked_upserts, "upsert", "upserts");
        lines.push(format!(
            "not checked, because the keys are unknown: {upserts}"
        ));
    }
    if coverage.truncated_functions > 0 {
        let functions = counted(coverage.truncated_functions, "function", "functions");
        lines.push(format!("analysed only up to a limit: {functions}"));
    }
    if coverage.queries_understood == 0 {
        lines.push("no database query was understood, so none was checked for races".to_owned());
    }
    lines
}

fn listed(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let left_out = lines.len().saturating_sub(MAX_LISTED);
    let rest = (left_out > 0).then(|| format!("and {left_out} more, which --format json lists"));
    lines.take(MAX_LISTED).chain(rest).collect()
}

/// Such as "1 error · 212 files, 148 of 149 queries understood, 31 tables (PostgreSQL)".
pub(super) fn totals(report: &Report) -> String {
    let mut found = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        let (count, name) = (report.count(severity), severity.name());
        if count > 0 {
            found.push(counted(count, name, &format!("{name}s")));
        }
    }
    if found.is_empty() {
        found.push("no findings".to_owned());
    }
    found.extend(tally(report.suppressed, "suppressed"));
    found.extend(tally(report.baselined, "in the baseline"));
    format!("{} · {}", found.join(", "), understood(report))
}

fn understood(report: &Report) -> String {
    let coverage = &report.coverage;
    let queries = counted(coverage.queries, "query", "queries");
    let mut tables = counted(coverage.tables, "table", "tables");
    if !coverage.engines.is_empty() {
        let engines: Vec<_> = coverage.engines.iter().map(|it| it.title()).collect();
        tables += &format!(" ({})", engines.join(", "));
    }
    let mut read = vec![
        counted(coverage.files, "file", "files"),
        format!("{} of {queries} understood", coverage.queries_understood),
        tables,
    ];
    read.extend(tally(report.skipped.len(), "skipped"));
    read.join(", ")
}

fn tally(count: usize, words: &str) -> Option<String> {
    (count > 0).then(|| format!("{count} {words}"))
}
