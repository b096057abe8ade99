//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::Report;
use crate::finding::Severity;

pub(super) fn document(report: &Report) -> Vec<Value> {
    let issues = report.findings.iter().map(|finding| {
        let place = &finding.primary.place;
        json!({
            "description": format!("{}: {}", finding.rule, finding.message),
            "check_name": finding.rule,
            "fingerprint": finding.fingerprint,
            "severity": match finding.severity {
                Severity::Note => "info",
                Severity::Warning => "major",
                Severity::Error => "critical",
            },
            "location": {
                "path": place.file.in_repository,
                "lines": {"begin": place.line, "end": place.end_line},
            },
        })
    });
    issues.collect()
}
