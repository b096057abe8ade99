//! Runs the stages in order, from a project's files to findings. Does no I/O.

use crate::finding::{Coverage, Finding};
use crate::project::Project;
use crate::schema::Catalog;
use crate::source::{Skipped, Span};

#[derive(Debug, Default)]
pub struct Options {
    /// The names of the rules to run.
    pub rules: Vec<&'static str>,
    /// A line whose function should be explained.
    pub explain: Option<Span>,
    /// Analyse every function, not only those that can matter. The findings are the same.
    pub exhaustive: bool,
}

#[derive(Debug, Default)]
pub struct Analysis {
    /// Sorted by position.
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
    pub skipped: Vec<Skipped>,
    pub catalog: Catalog,
    pub explanation: Option<Explanation>,
}

/// What was understood in one function, and why each pair is or is not reported.
#[derive(Debug, Default)]
pub struct Explanation {
    pub function: String,
    pub sections: Vec<Section>,
}

#[derive(Debug)]
pub struct Section {
    pub title: &'static str,
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Entry {
    pub span: Span,
    pub headline: String,
    pub details: Vec<String>,
}

pub fn run(_project: &Project, _options: &Options) -> Analysis {
    Analysis::default()
}
