//! One finding to every format; suppressions; the baseline. Knows nothing of the analysis.

pub mod baseline;
pub mod catalogue;
mod comments;
mod excerpt;
pub mod explanation;
mod fingerprint;
pub mod github;
mod gitlab;
mod json;
mod place;
mod sarif;
pub mod schema;
mod snippet;
pub mod summary;
pub mod suppression;
pub mod terminal;
mod text;

use std::io::{self, Write};

pub use place::{FileNames, Locator, Place};

use crate::finding::{Coverage, Finding, Fix, Label, Severity};
use excerpt::Excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Source excerpts, the interleaving and the fix
    Text,
    /// One line per finding
    Short,
    /// Findings, coverage and skipped input, for programs
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations, and a job summary
    Github,
    /// A GitLab Code Quality report
    Gitlab,
}

/// The result of a run over one or more projects. It no longer needs their sources.
#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Located>,
    pub coverage: Coverage,
    pub skipped: Vec<Gap>,
    /// How many findings a comment hid.
    pub suppressed: usize,
    /// How many findings the baseline hid.
    pub baselined: usize,
    /// The entries of the baseline that no finding matches any more.
    pub gone: Vec<baseline::Entry>,
}

/// A [`Finding`] whose spans have become paths, lines and columns.
#[derive(Clone, Debug)]
pub struct Located {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub primary: Site,
    pub related: Vec<Site>,
    pub interleaving: Vec<String>,
    pub notes: Vec<String>,
    pub fix: Fix,
    pub function: String,
    pub tables: Vec<String>,
    /// Set by [`Report::settle`].
    pub fingerprint: String,
    /// Of the code under the primary label, whatever its layout.
    code_digest: String,
    excerpts: Vec<Excerpt>,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub place: Place,
    pub label: String,
}

/// Input that could not be read or understood.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// Relative to the working directory.
    pub path: String,
    pub line: usize,
    pub reason: String,
    /// A fault in racelint itself.
    pub is_internal: bool,
}

impl Located {
    pub fn new(finding: Finding, locator: &Locator) -> Self {
        let site = |label: &Label| Site {
            place: locator.place(label.span),
            label: label.text.clone(),
        };
        Self {
            primary: site(&finding.primary),
            related: finding.related.iter().map(site).collect(),
            code_digest: fingerprint::of_code(locator.sources().text(finding.primary.span)),
            excerpts: excerpt::of_finding(&finding, locator),
            fingerprint: String::new(),
            rule: finding.rule,
            severity: finding.severity,
            message: finding.message,
            interleaving: finding.interleaving,
            notes: finding.notes,
            fix: finding.fix,
            function: finding.function,
            tables: finding.tables,
        }
    }

    /// The lines that follow the message where a format has one text for all that is not a place.
    fn explanation(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.interleaving.is_empty() {
            lines.push(self.interleaving.join("; "));
        }
        lines.extend(self.notes.iter().map(|note| format!("note: {note}")));
        lines.extend(self.fix_lines());
        lines
    }

    /// The fix's name, its prose, and its statements.
    fn fix_lines(&self) -> Vec<String> {
        let statements = self.fix.sql.iter().map(|sql| format!("{sql};"));
        let parts: Vec<_> = [self.fix.text.clone()]
            .into_iter()
            .chain(statements)
            .collect();
        let whole = format!("fix ({}): {}", self.fix.name, parts.join("\n").trim());
        whole.trim_end().lines().map(str::to_owned).collect()
    }
}

impl Report {
    pub fn add_coverage(&mut self, more: &Coverage) {
        let total = &mut self.coverage;
        total.files += more.files;
        total.queries += more.queries;
        total.queries_understood += more.queries_understood;
        total.tables += more.tables;
        total.unchecked_upserts += more.unchecked_upserts;
        total.truncated_functions += more.truncated_functions;
        total.engines.extend(&more.engines);
        total.unmodelled.extend_from_slice(&more.unmodelled);
        sort_unique(&mut total.engines);
        sort_unique(&mut total.unmodelled);
    }

    /// Sorts, drops repeats and gives out fingerprints, once every project has been added.
    pub fn settle(&mut self) {
        fn identity(finding: &Located) -> impl Ord {
            let place = &finding.primary.place;
            let position = (&place.file.shown, place.line, place.column);
            (position, finding.rule, &finding.message)
        }
        self.findings.sort_by(|a, b| {
            let graver_first = b.severity.cmp(&a.severity);
            identity(a).cmp(&identity(b)).then(graver_first)
        });
        self.findings
            .dedup_by(|a, b| identity(a).cmp(&identity(b)).is_eq());
        fingerprint::assign(&mut self.findings);
        sort_unique(&mut self.skipped);
    }

    pub fn has_internal_error(&self) -> bool {
        self.skipped.iter().any(|gap| gap.is_internal)
    }

    pub fn count(&self, severity: Severity) -> usize {
        let severities = self.findings.iter().map(|finding| finding.severity);
        severities.filter(|other| *other == severity).count()
    }

    /// `Text` and `Short` carry ANSI styles, which the caller's stream keeps or strips.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, out),
            Format::Short => text::write_short(self, out),
            Format::Json => write_json(&json::document(self), out),
            Format::Sarif => write_json(&sarif::document(self), out),
            Format::Github => github::write_annotations(self, out),
            Format::Gitlab => write_json(&gitlab::document(self), out),
        }
    }
}

fn write_json(document: &impl serde::Serialize, mut out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)
}

fn sort_unique<T: Ord>(items: &mut Vec<T>) {
    items.sort();
    items.dedup();
}
