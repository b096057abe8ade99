//! Takes the named paths project by project through loading and analysis. Prints nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Arguments;
use super::selection::Selection;
use crate::analysis::{Analysis, Options};
use crate::project::paths::normalise;
use crate::project::{self, Config, Project, Scope, Unread};
use crate::report::suppression::Suppressions;
use crate::report::{Located, Locator, Report};
use crate::source::FileId;

/// A project that has been read, with what the user wants of it.
pub struct Session {
    pub project: Project,
    scope: Scope,
    selection: Selection,
    unread: Vec<Unread>,
    is_exhaustive: bool,
}

/// Where a run looked, and for what.
pub struct Checked {
    scope: Scope,
    selection: Selection,
    /// The files, relative to the root, of which a part was skipped.
    incomplete: BTreeSet<PathBuf>,
}

impl Session {
    /// Reads every project that the paths touch. The error is a message for the user.
    pub fn open_all(paths: &[PathBuf], arguments: &Arguments) -> Result<Vec<Self>, String> {
        let mut pending = Scope::of_paths(paths)?;
        let mut sessions = Vec::<Self>::new();
        pending.reverse();
        while let Some(scope) = pending.pop() {
            let selection = Selection::new(arguments, Config::find(&scope.root)?)?;
            let loaded = project::load(&scope, &selection.config, arguments.dialect);
            for nested in loaded.nested {
                pending.retain(|other| other.root != nested.root);
                pending.push(nested);
            }
            sessions.push(Self {
                project: loaded.project,
                unread: loaded.unread,
                is_exhaustive: arguments.exhaustive,
                scope,
                selection,
            });
        }
        Ok(sessions)
    }

    pub fn options(&self) -> Options {
        Options {
            rules: self.selection.rules(),
            explain: None,
            exhaustive: self.is_exhaustive,
        }
    }

    /// Whether a file that the user named could not be read at all.
    pub fn misses_named_file(&self) -> bool {
        (self.unread.iter()).any(|unread| self.scope.named.contains(&unread.path))
    }

    /// Adds what could not be read or understood, and how much was.
    pub fn report_coverage(&self, analysis: &Analysis, locator: &Locator, report: &mut Report) {
        report.add_coverage(&analysis.coverage);
        let unread = self.unread.iter().map(|unread| locator.unread(unread));
        let skipped = analysis.skipped.iter().map(|it| locator.skipped(it));
        report.skipped.extend(unread.chain(skipped));
    }

    /// Adds the findings that the user asked for and has not suppressed.
    pub fn report(self, mut analysis: Analysis, directory: &Path, report: &mut Report) -> Checked {
        let locator = Locator::new(&self.project, directory);
        self.report_coverage(&analysis, &locator, report);

        let sources = &self.project.sources;
        let skipped = analysis
            .skipped
            .iter()
            .map(|it| &sources.file(it.span.file).path);
        let unread = self.unread.iter().map(|unread| &unread.path);
        let checked = Checked {
            incomplete: skipped.chain(unread).cloned().collect(),
            scope: self.scope,
            selection: self.selection,
        };
        let is_reported = |id: FileId| {
            let file = sources.file(id);
            !file.is_test && checked.scope.reports(&file.path)
        };
        let absolute = |id: FileId| normalise(&self.project.root.join(&sources.file(id).path));

        let reported_files = sources
            .iter()
            .map(|(id, _)| id)
            .filter(|id| is_reported(*id));
        let mut suppressions = Suppressions::read(&locator, reported_files);
        let is_wanted = |rule: &str, file: FileId| {
            is_reported(file) && checked.selection.is_on(rule, &absolute(file))
        };
        let mut findings = std::mem::take(&mut analysis.findings);
        findings.retain(|finding| is_wanted(finding.rule, finding.primary.span.file));
        report.suppressed += findings.extract_if(.., |it| suppressions.hide(it)).count();
        let problems = suppressions.problems(|file, rule| checked.covers(&absolute(file), rule));
        findings.extend(
            problems
                .into_iter()
                .filter(|it| is_wanted(it.rule, it.primary.span.file)),
        );

        for mut finding in findings {
            finding.severity = checked
                .selection
                .severity(finding.rule)
                .unwrap_or(finding.severity);
            report.findings.push(Located::new(finding, &locator));
        }
        // The process is about to end, and freeing these piece by piece would only delay it.
        std::mem::forget((self.project, analysis));
        checked
    }
}

impl Checked {
    /// Whether a finding of this rule in the file at an absolute path would have been reported.
    pub fn covers(&self, path: &Path, rule: &str) -> bool {
        let is_reported = path.strip_prefix(&self.scope.root).is_ok_and(|path| {
            self.scope.reports(path) && !path.ancestors().any(|it| self.incomplete.contains(it))
        });
        is_reported && self.selection.is_on(rule, path)
    }
}
