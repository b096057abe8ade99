//! Projects made in memory, for the tests of the SQL side.

use racelint::project::Project;
use racelint::source::{Language, SourceFile};

/// A project of these paths and texts, with no packages.
pub fn project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::default();
    project
        .sources
        .files
        .extend(files.iter().map(|(path, text)| SourceFile {
            path: path.into(),
            text: text.to_string(),
            language: if path.ends_with(".rs") {
                Language::Rust
            } else {
                Language::Sql
            },
            package: None,
            is_test: path.starts_with("tests/"),
        }));
    project
        .sources
        .files
        .sort_by(|left, right| left.path.cmp(&right.path));
    project
}
