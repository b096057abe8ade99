//! The JSON format. Fields may be added, and are never renamed or removed.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Located, Report, Site, baseline};
use crate::finding::Severity;

#[derive(Serialize)]
pub(super) struct Document<'a> {
    findings: Vec<Finding<'a>>,
    coverage: Value,
    skipped: Vec<Value>,
    baseline_gone: &'a [baseline::Entry],
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    #[serde(flatten)]
    primary: Location<'a>,
    function: &'a str,
    tables: &'a [String],
    related: Vec<Location<'a>>,
    interleaving: &'a [String],
    notes: &'a [String],
    fix: Value,
    fingerprint: &'a str,
}

#[derive(Serialize)]
struct Location<'a> {
    path: &'a str,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
    label: &'a str,
}

pub(super) fn document(report: &Report) -> Document<'_> {
    let coverage = &report.coverage;
    let engines: Vec<_> = coverage.engines.iter().map(|it| it.title()).collect();
    let skipped = (report.skipped.iter())
        .map(|gap| json!({"path": gap.path, "line": gap.line, "reason": gap.reason}));
    Document {
        findings: report.findings.iter().map(finding).collect(),
        coverage: json!({
            "files": coverage.files,
            "queries": coverage.queries,
            "queries_understood": coverage.queries_understood,
            "tables": coverage.tables,
            "engines": engines,
            "unchecked_upserts": coverage.unchecked_upserts,
            "unmodelled": coverage.unmodelled,
            "truncated_functions": coverage.truncated_functions,
            "suppressed": report.suppressed,
            "baselined": report.baselined,
        }),
        skipped: skipped.collect(),
        baseline_gone: &report.gone,
    }
}

fn finding(finding: &Located) -> Finding<'_> {
    let fix = &finding.fix;
    Finding {
        rule: finding.rule,
        severity: finding.severity,
        message: &finding.message,
        primary: location(&finding.primary),
        function: &finding.function,
        tables: &finding.tables,
        related: finding.related.iter().map(location).collect(),
        interleaving: &finding.interleaving,
        notes: &finding.notes,
        fix: json!({"name": fix.name, "text": fix.text, "sql": fix.sql}),
        fingerprint: &finding.fingerprint,
    }
}

fn location(Site { place, label }: &Site) -> Location<'_> {
    Location {
        path: &place.file.shown,
        line: place.line,
        column: place.column,
        end_line: place.end_line,
        end_column: place.end_column,
        label,
    }
}
