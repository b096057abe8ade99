//! Finds a project's files and reads its manifests and configuration. Knows nothing of syntax.

use std::path::PathBuf;

use crate::engine::{Engine, Isolation};
use crate::source::{FileId, Sources};

#[derive(Debug, Default)]
pub struct Project {
    pub root: PathBuf,
    pub sources: Sources,
    pub packages: Vec<Package>,
    pub settings: Settings,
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
}

/// A derive that generates database methods for a struct.
#[derive(Clone, Debug, Default)]
pub struct CrudDerive {
    pub name: String,
    /// The attribute key whose string value names the table; else the struct's name in snake case.
    pub table_attribute: Option<String>,
    /// The key column.
    pub key: String,
    /// Methods that load a row by its key.
    pub read: Vec<String>,
    pub insert: Vec<String>,
    /// Methods that write every field back.
    pub update: Vec<String>,
    pub delete: Vec<String>,
}

impl Project {
    /// The engine that `--dialect` or the configuration sets for this file.
    pub fn dialect_of(&self, _file: FileId) -> Option<Engine> {
        None
    }

    /// The schema file or folder, relative to the root, that the configuration ties this file to.
    pub fn schema_of(&self, _file: FileId) -> Option<&std::path::Path> {
        None
    }
}
