//! Lowers SQL scripts and stored routines to the same IR as Rust. Knows nothing of Rust.
#![allow(unused_variables)]

use crate::engine::Engine;
use crate::ir::Body;
use crate::project::Project;
use crate::source::{Name, Skipped, Span};

#[derive(Debug)]
pub struct Routine {
    /// Lowercase. Empty for a script or a `DO` block.
    pub name: Name,
    pub kind: RoutineKind,
    pub span: Span,
    pub engine: Option<Engine>,
    /// A script's parameters are its distinct placeholders; a trigger's are `NEW` and `OLD`.
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineKind {
    /// A loose file's statements, or a `DO` block in one: one request.
    Script,
    /// A versioned migration's, a schema file's or a dump's own statements, which run once.
    Migration,
    /// One query of a file of named queries, which takes its caller's session.
    NamedQuery,
    /// A function or trigger, which runs inside a transaction.
    Function,
    /// A procedure, which may begin its own transaction.
    Procedure,
}

/// The scripts and live routines of all non-test SQL files, lowered in parallel.
pub fn lower_files(project: &Project) -> (Vec<Routine>, Vec<Skipped>) {
    todo!()
}
