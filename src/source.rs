//! Source text and positions in it. Knows nothing of any syntax.

use std::path::PathBuf;

pub use crate::name::Name;

/// An index into [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A range of bytes in a file's decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, start: usize, end: usize) -> Self {
        Self {
            file,
            start: start as u32,
            end: end as u32,
        }
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    pub fn size(self) -> usize {
        self.end.saturating_sub(self.start) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Sql,
}

#[derive(Debug)]
pub struct SourceFile {
    /// Relative to the project's root.
    pub path: PathBuf,
    /// Decoded, without a byte order mark.
    pub text: String,
    pub language: Language,
    /// The index of the nearest enclosing package in `Project::packages`.
    pub package: Option<usize>,
    /// A test, test helper, bench, example or build script, judging by its path, that was not
    /// named on the command line.
    pub is_test: bool,
}

/// Every file of a project, sorted by path.
#[derive(Debug, Default)]
pub struct Sources {
    pub files: Vec<SourceFile>,
}

impl Sources {
    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(&self.files)
    }

    pub fn text(&self, span: Span) -> &str {
        let range = span.start as usize..span.end as usize;
        self.file(span.file).text.get(range).unwrap_or_default()
    }
}

/// Something that could not be read, so that silence about it never looks like a pass.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    pub span: Span,
    pub reason: String,
    /// A fault in racelint itself (a caught panic), which makes the run exit with 2.
    pub is_internal: bool,
}
