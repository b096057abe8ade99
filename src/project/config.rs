//! Reads `racelint.toml`. Knows nothing of which rules exist.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use toml::Spanned;

use super::paths::{ancestors_in_repository, normalise};
use super::{CrudDerive, position, read};
use crate::engine::{Engine, Isolation};
use crate::finding::Severity;
use crate::spelling;

pub const CONFIG_NAME: &str = "racelint.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub select: Option<Vec<Spanned<String>>>,
    pub ignore: Vec<Spanned<String>>,
    pub severity: BTreeMap<Spanned<String>, Severity>,
    exclude: Patterns,
    pub(super) dialect: Option<Engine>,
    pub(super) schema: Option<Spanned<PathBuf>>,
    pub(super) default_isolation: Option<Isolation>,
    pub(super) single_process: bool,
    pub(super) serialising_functions: Vec<String>,
    pub(super) run_once_functions: Vec<String>,
    pub(super) crud_derives: Vec<CrudDerive>,
    pub overrides: Vec<PathConfig>,
    /// The folder of the file, which its paths and patterns start from.
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    text: String,
}

/// Settings for some paths only.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathConfig {
    paths: Patterns,
    pub(super) dialect: Option<Engine>,
    pub(super) schema: Option<Spanned<PathBuf>>,
    #[serde(default)]
    pub ignore: Vec<Spanned<String>>,
}

/// Globs, each of which also matches everything inside a folder that it matches.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Patterns(GlobSet);

impl TryFrom<Vec<String>> for Patterns {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            for glob in [pattern, &format!("{pattern}/**")] {
                set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
            }
        }
        set.build().map(Self)
    }
}

impl Config {
    /// The nearest configuration in or above a project's root, or the defaults. The error is a
    /// message for the user.
    pub fn find(root: &Path) -> Result<Self, String> {
        let mut folders = ancestors_in_repository(root);
        let Some(folder) = folders.find(|folder| folder.join(CONFIG_NAME).is_file()) else {
            return Ok(Self::default());
        };
        let path = folder.join(CONFIG_NAME);
        let origin = Self {
            text: read::text(&path).map_err(|why| format!("{}: {why}", path.display()))?,
            folder: folder.to_owned(),
            ..Self::default()
        };
        let parsed = toml::from_str(&origin.text).map_err(|error| {
            origin.error_at(error.span().unwrap_or_default(), &reword(error.message()))
        })?;
        let config = Self {
            folder: origin.folder,
            text: origin.text,
            ..parsed
        };
        let missing = (config.schema_entries()).find(|it| !config.resolve(it).exists());
        if let Some(schema) = missing {
            let message = format!("`{}` does not exist", schema.get_ref().display());
            return Err(config.error_at(schema.span(), &message));
        }
        Ok(config)
    }

    /// A message that starts with a place in the file.
    pub fn error_at(&self, range: Range<usize>, message: &str) -> String {
        let (line, column) = position(&self.text, range.start);
        let path = self.folder.join(CONFIG_NAME);
        format!("{}:{line}:{column}: {message}", path.display())
    }

    /// Whether `exclude` matches an absolute path.
    pub fn excludes(&self, path: &Path) -> bool {
        self.matches(&self.exclude, path)
    }

    /// The overrides that match an absolute path, the one that wins first.
    pub fn overrides_for(&self, path: &Path) -> impl Iterator<Item = &PathConfig> {
        let latest_first = self.overrides.iter().rev();
        latest_first.filter(move |entry| self.matches(&entry.paths, path))
    }

    fn matches(&self, patterns: &Patterns, path: &Path) -> bool {
        !patterns.0.is_empty()
            && (path.strip_prefix(&self.folder)).is_ok_and(|path| patterns.0.is_match(path))
    }

    /// The absolute path of every schema that it names.
    pub(super) fn schemas(&self) -> impl Iterator<Item = PathBuf> {
        self.schema_entries().map(|schema| self.resolve(schema))
    }

    fn schema_entries(&self) -> impl Iterator<Item = &Spanned<PathBuf>> {
        let overridden = self.overrides.iter().flat_map(|entry| &entry.schema);
        self.schema.iter().chain(overridden)
    }

    pub(super) fn resolve(&self, path: &Spanned<PathBuf>) -> PathBuf {
        normalise(&self.folder.join(path.get_ref()))
    }
}

/// serde quotes the unknown name and then every valid one; the nearest is of more use.
fn reword(message: &str) -> String {
    let mut parts = message.split('`');
    let kind = match parts.next() {
        Some("unknown field ") => "key",
        Some("unknown variant ") => "value",
        _ => return message.to_owned(),
    };
    let mut quoted = parts.step_by(2);
    spelling::unknown(kind, quoted.next().unwrap_or_default(), quoted)
}
