//! Finds a project's files and reads its manifests and configuration. Knows nothing of syntax.

mod config;
mod load;
mod manifest;
pub mod paths;
mod read;
mod scope;
mod test_code;
mod walk;

use std::path::{Path, PathBuf};

pub use config::{CONFIG_NAME, Config, PathConfig};
pub use load::{Loaded, load};
pub use read::{MAX_RUST_BYTES, MAX_SQL_BYTES};
pub use scope::Scope;

use crate::engine::{Engine, Isolation};
use crate::source::{FileId, Sources};

#[derive(Debug, Default)]
pub struct Project {
    pub root: PathBuf,
    /// Without the Rust files that are test code: nothing is learnt from them.
    pub sources: Sources,
    /// The SQL files and the folders that could not be read, relative to the root.
    pub unread_sql: Vec<PathBuf>,
    pub packages: Vec<Package>,
    /// Those that any package has a driver for, once the schema has asked.
    pub driver_engines: std::sync::OnceLock<Vec<Engine>>,
    pub settings: Settings,
}

/// A file or folder that is missing from the project because it could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unread {
    /// Relative to the project's root.
    pub path: PathBuf,
    pub line: usize,
    pub reason: String,
}

impl Unread {
    fn whole(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self {
            path: path.into(),
            line: 1,
            reason: reason.to_string(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Package {
    /// The name by which other crates import it, with underscores.
    pub crate_name: String,
    /// Relative to the project's root.
    pub folder: PathBuf,
    /// The library's root file, relative to the project's root.
    pub library_root: PathBuf,
    /// Not the dev-dependencies. Workspace inheritance is applied.
    pub dependencies: Vec<Dependency>,
}

#[derive(Debug, Default)]
pub struct Dependency {
    /// The name in source code, with underscores.
    pub import_name: String,
    /// The published name, with underscores.
    pub package_name: String,
    /// Those listed on it, and those that the package's own features turn on.
    pub features: Vec<String>,
    /// Its index in `Project::packages`, if it is part of the project.
    pub local: Option<usize>,
}

/// What configuration and the command line tell the analysis.
#[derive(Debug, Default)]
pub struct Settings {
    pub default_isolation: Option<Isolation>,
    /// Only one process uses the database, so an in-process mutex protects.
    pub single_process: bool,
    /// Functions (`name` or `Type::name`) that serialise their callers from the call onward.
    pub serialising_functions: Vec<String>,
    /// Functions (`name` or `Type::name`) that run only once.
    pub run_once_functions: Vec<String>,
    pub crud_derives: Vec<CrudDerive>,
    /// By file.
    pub files: Vec<FileSettings>,
}

#[derive(Clone, Debug, Default)]
pub struct FileSettings {
    pub dialect: Option<Engine>,
    /// Relative to the project's root.
    pub schema: Option<PathBuf>,
}

/// A derive that generates database methods for a struct.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CrudDerive {
    pub name: String,
    /// The attribute key whose string value names the table; else the struct's name in snake case.
    pub table_attribute: Option<String>,
    /// The key column.
    #[serde(default = "usual_key")]
    pub key: String,
    /// Methods that load a row by its key.
    #[serde(default)]
    pub read: Vec<String>,
    #[serde(default)]
    pub insert: Vec<String>,
    /// Methods that write every field back.
    #[serde(default)]
    pub update: Vec<String>,
    #[serde(default)]
    pub delete: Vec<String>,
}

fn usual_key() -> String {
    "id".to_owned()
}

impl Project {
    /// The engine that `--dialect` or the configuration sets for this file.
    pub fn dialect_of(&self, file: FileId) -> Option<Engine> {
        self.settings.files.get(file.0 as usize)?.dialect
    }

    /// The schema file or folder, relative to the root, that the configuration ties this file to.
    pub fn schema_of(&self, file: FileId) -> Option<&Path> {
        self.settings.files.get(file.0 as usize)?.schema.as_deref()
    }
}

/// The line and column, from 1, of an offset in a small file.
fn position(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(offset)];
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    (
        before.matches('\n').count() + 1,
        last_line.chars().count() + 1,
    )
}
