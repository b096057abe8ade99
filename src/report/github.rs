//! GitHub Actions: workflow commands that annotate, and the job summary in Markdown.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::terminal::{printable, push_printable};
use super::{Located, Place, Report, summary};
use crate::finding::Severity;

/// GitHub drops a step's whole summary if it passes 1 MiB.
const MAX_SUMMARY_BYTES: usize = 900_000;

/// Errors come first, because a step shows only its first annotations.
fn gravest_first(report: &Report) -> Vec<&Located> {
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}

pub(super) fn write_annotations(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for finding in gravest_first(report) {
        let command = match finding.severity {
            Severity::Note => "notice",
            other => other.name(),
        };
        let place = &finding.primary.place;
        let file = escape_property(&place.file.in_repository);
        let (line, end_line) = (place.line, place.end_line);
        write!(
            out,
            "::{command} file={file},line={line},endLine={end_line}"
        )?;
        if line == end_line {
            write!(out, ",col={},endColumn={}", place.column, place.end_column)?;
        }

        // The log shows the message and not the properties, so the message repeats the place.
        let mut lines = vec![format!("{}: {}", path_and_line(place), finding.message)];
        let related = finding.related.iter();
        lines.extend(related.map(|it| format!("{}: {}", path_and_line(&it.place), it.label)));
        lines.extend(finding.explanation());
        let message = escape_data(&lines.join("\n"));
        writeln!(out, ",title=racelint ({})::{message}", finding.rule)?;
    }
    Ok(())
}

/// The full list, for the file that `GITHUB_STEP_SUMMARY` names.
pub fn job_summary(report: &Report) -> String {
    let mut page = format!(
        "## racelint\n\n{}\n\n",
        escape_markdown(&summary::totals(report))
    );
    for caveat in summary::caveats(report) {
        page += &format!("- {}\n", escape_markdown(&caveat));
    }
    let findings = gravest_first(report);
    if !findings.is_empty() {
        page += "\n| Severity | Rule | Place | Problem | Fix |\n|---|---|---|---|---|\n";
    }
    for (index, finding) in findings.iter().enumerate() {
        if page.len() > MAX_SUMMARY_BYTES {
            page += &format!("\nThe log has the other {}.\n", findings.len() - index);
            break;
        }
        page += &format!(
            "| {} | {} | {} | {} | {} |\n",
            finding.severity.name(),
            finding.rule,
            escape_markdown(&path_and_line(&finding.primary.place)),
            escape_markdown(&finding.message),
            finding.fix.name,
        );
    }
    page + "\n"
}

fn path_and_line(place: &Place) -> String {
    format!("{}:{}", place.file.in_repository, place.line)
}

fn escape_data(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '%' => escaped += "%25",
            '\r' => escaped += "%0D",
            '\n' => escaped += "%0A",
            other => push_printable(&mut escaped, other),
        }
    }
    escaped
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        if "\\`*_[]<>|&~$#!@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
