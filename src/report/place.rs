//! Spans to paths, lines and columns. Knows nothing of findings.

use std::cell::OnceCell;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Gap;
use crate::project::paths::{normalise, portable, relative, repository_of};
use crate::project::{Project, Unread};
use crate::source::{FileId, Skipped, Sources, Span};

/// The names by which the formats know one file.
#[derive(Debug)]
pub struct FileNames {
    pub absolute: PathBuf,
    /// Relative to the working directory.
    pub shown: String,
    /// Relative to the top of the checkout, or outside one to the working directory.
    pub in_repository: String,
    /// Relative to the top of the checkout, or outside one to the project's root.
    pub stable: String,
}

/// Lines and columns count from 1, columns in characters. The end is just past the last one.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<FileNames>,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.shown, self.line, self.column)
    }
}

/// Indexes a file's lines when it is first asked about that file.
pub struct Locator<'a> {
    project: &'a Project,
    working_directory: &'a Path,
    repository: Option<&'a Path>,
    files: Vec<OnceCell<FileIndex>>,
}

struct FileIndex {
    names: Arc<FileNames>,
    line_starts: Vec<u32>,
}

impl<'a> Locator<'a> {
    pub fn new(project: &'a Project, working_directory: &'a Path) -> Self {
        Self {
            project,
            working_directory,
            repository: repository_of(&project.root),
            files: project.sources.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    pub fn sources(&self) -> &'a Sources {
        &self.project.sources
    }

    /// The names of a path that is relative to the project's root.
    pub fn names(&self, path: &Path) -> FileNames {
        let absolute = normalise(&self.project.root.join(path));
        let from = |base: &Path| portable(&relative(&absolute, base));
        FileNames {
            shown: from(self.working_directory),
            in_repository: from(self.repository.unwrap_or(self.working_directory)),
            stable: from(self.repository.unwrap_or(&self.project.root)),
            absolute,
        }
    }

    pub fn place(&self, span: Span) -> Place {
        let range = self.range(span);
        let (line, column) = self.position(span.file, range.start);
        let (end_line, end_column) = self.position(span.file, range.end);
        Place {
            file: Arc::clone(&self.index(span.file).names),
            line,
            column,
            end_line,
            end_column,
        }
    }

    pub fn skipped(&self, skipped: &Skipped) -> Gap {
        let place = self.place(skipped.span);
        Gap {
            path: place.file.shown.clone(),
            line: place.line,
            reason: skipped.reason.clone(),
            is_internal: skipped.is_internal,
        }
    }

    pub fn unread(&self, unread: &Unread) -> Gap {
        Gap {
            path: self.names(&unread.path).shown,
            line: unread.line,
            reason: unread.reason.clone(),
            is_internal: false,
        }
    }

    /// The span's bytes, on character boundaries and without trailing white space.
    pub(super) fn range(&self, span: Span) -> Range<usize> {
        let text = &self.sources().file(span.file).text;
        let start = text.floor_char_boundary(span.start as usize);
        let end = text.floor_char_boundary(span.end as usize).max(start);
        start..start + text[start..end].trim_end().len()
    }

    pub(super) fn line_of(&self, file: FileId, offset: usize) -> usize {
        let starts = &self.index(file).line_starts;
        starts.partition_point(|start| *start as usize <= offset)
    }

    /// The bytes of a line, without its ending.
    pub fn line_range(&self, file: FileId, line: usize) -> Option<Range<usize>> {
        let text = &self.sources().file(file).text;
        let starts = &self.index(file).line_starts;
        let start = *starts.get(line.checked_sub(1)?)? as usize;
        let end = starts.get(line).map_or(text.len(), |next| *next as usize);
        Some(start..start + text[start..end].trim_end_matches(['\r', '\n']).len())
    }

    fn position(&self, file: FileId, offset: usize) -> (usize, usize) {
        let line = self.line_of(file, offset);
        let start = self.index(file).line_starts[line - 1] as usize;
        let before = &self.sources().file(file).text[start..offset];
        (line, before.chars().count() + 1)
    }

    fn index(&self, id: FileId) -> &FileIndex {
        self.files[id.0 as usize].get_or_init(|| {
            let file = self.sources().file(id);
            let later_starts = memchr::memchr_iter(b'\n', file.text.as_bytes());
            FileIndex {
                names: Arc::new(self.names(&file.path)),
                line_starts: std::iter::once(0)
                    .chain(later_starts.map(|newline| newline as u32 + 1))
                    .collect(),
            }
        })
    }
}
