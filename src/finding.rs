//! What the analysis hands to the report. Knows nothing of how a race is found or shown.

use serde::{Deserialize, Serialize};

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// A row of the decision table, filled in with the user's names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub name: &'static str,
    /// Prose, which may hold several lines and Rust in the user's own API.
    pub text: String,
    /// Whole statements, without a final semicolon, in the order in which they run.
    pub sql: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// Lowercase, without a full stop.
    pub message: String,
    /// The line to change.
    pub primary: Label,
    /// The read, the statements at the end of each call, and the schema line.
    pub related: Vec<Label>,
    /// The steps of two requests, such as `A: SELECT finds no row`. May be empty.
    pub interleaving: Vec<String>,
    /// Why visible protections fail, what was assumed, and last why a note is only a note.
    pub notes: Vec<String>,
    pub fix: Fix,
    /// The function or routine where the race forms, such as `Store::add`. Empty in a script.
    pub function: String,
    /// The tables concerned, sorted.
    pub tables: Vec<String>,
    /// The statements and the function around the primary label, innermost first: where a
    /// suppression may stand. A function's span starts at its first attribute or doc comment.
    pub scopes: Vec<Span>,
}

/// How much of the project was understood.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub files: usize,
    /// Every place that sends something to a database.
    pub queries: usize,
    pub queries_understood: usize,
    pub tables: usize,
    pub engines: Vec<crate::engine::Engine>,
    /// Upserts into tables whose keys are unknown.
    pub unchecked_upserts: usize,
    /// Database libraries and derives in the manifests that are not modelled.
    pub unmodelled: Vec<String>,
    /// Functions whose analysis a bound cut short.
    pub truncated_functions: usize,
}
