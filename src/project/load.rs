//! Puts a project together from its listing, manifests and configuration. Knows nothing of syntax.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::manifest::{self, Manifest};
use super::paths::{normalise, relative};
use super::test_code::{is_test_name, is_test_path};
use super::{Config, FileSettings, Package, Project, Scope, Settings, Unread, read, walk};
use crate::engine::Engine;
use crate::source::{Language, SourceFile, Sources};

#[derive(Debug)]
pub struct Loaded {
    pub project: Project,
    pub unread: Vec<Unread>,
    /// The projects inside the named folders that have their own configuration.
    pub nested: Vec<Scope>,
}

/// Reads a project's files in parallel. `dialect` wins over the configuration.
pub fn load(scope: &Scope, config: &Config, dialect: Option<Engine>) -> Loaded {
    let listing = walk::list(scope, config);
    let mut unread = listing.unread;

    let (manifests, broken): (BTreeMap<_, _>, Vec<_>) = (listing.manifest_folders.into_par_iter())
        .map(|folder| Manifest::read(&scope.root, &folder).map(|manifest| (folder, manifest)))
        .partition_map(either);
    unread.extend(broken);
    let packages = manifest::packages(&manifests);
    let layout = Layout::new(scope, config, &packages);

    let (files, failed): (Vec<_>, Vec<_>) = (listing.sources.into_par_iter())
        .filter_map(|path| layout.read(path))
        .partition_map(either);
    unread.extend(failed);
    unread.retain(|unread| !layout.is_test(&unread.path));
    unread.sort();
    unread.dedup();

    let nested = (listing.nested_projects.iter())
        .filter(|folder| scope.reports(folder))
        .map(|folder| Scope {
            root: scope.root.join(folder),
            is_loose: false,
            named: vec![PathBuf::new()],
        });
    let unread_sql = unread
        .iter()
        .map(|unread| unread.path.clone())
        .filter(|path| {
            read::language_of(path) == Some(Language::Sql) || scope.root.join(path).is_dir()
        });
    let unread_sql = unread_sql.collect();
    Loaded {
        nested: nested.collect(),
        unread,
        project: Project {
            root: scope.root.clone(),
            settings: settings(&scope.root, config, dialect, &files),
            sources: Sources { files },
            unread_sql,
            packages,
            driver_engines: Default::default(),
        },
    }
}

fn either<T, E>(result: Result<T, E>) -> rayon::iter::Either<T, E> {
    rayon::iter::Either::from(result).flip()
}

/// Places a path among the packages and the test code.
struct Layout<'a> {
    root: &'a Path,
    packages: &'a [Package],
    package_by_folder: FxHashMap<&'a Path, usize>,
    /// Test code that the user named, on the command line or as a schema.
    named_tests: Vec<PathBuf>,
}

impl<'a> Layout<'a> {
    fn new(scope: &'a Scope, config: &Config, packages: &'a [Package]) -> Self {
        let folders = packages.iter().map(|package| package.folder.as_path());
        let mut layout = Self {
            root: &scope.root,
            packages,
            package_by_folder: folders.zip(0..).collect(),
            named_tests: Vec::new(),
        };
        let schemas = config.schemas().map(|path| relative(&path, &scope.root));
        layout.named_tests = (scope.named.iter().cloned().chain(schemas))
            .filter(|path| layout.is_test(path))
            .collect();
        layout
    }

    fn package_of(&self, path: &Path) -> Option<usize> {
        let mut folders = path.ancestors();
        folders.find_map(|folder| self.package_by_folder.get(folder).copied())
    }

    fn is_test(&self, path: &Path) -> bool {
        self.is_test_in(path, self.package_of(path))
    }

    fn is_test_in(&self, path: &Path, package: Option<usize>) -> bool {
        let by_package = |index: usize| {
            let package = &self.packages[index];
            // The package at the root is what the user asked about, whatever its name.
            let is_inner = package.folder != Path::new("");
            (is_inner && is_test_name(&package.crate_name))
                || (path.ends_with("build.rs") && path.parent() == Some(&package.folder))
        };
        (is_test_path(path) || package.is_some_and(by_package))
            && !self.named_tests.iter().any(|named| path.starts_with(named))
    }

    fn read(&self, path: PathBuf) -> Option<Result<SourceFile, Unread>> {
        let language = read::language_of(&path)?;
        let package = self.package_of(&path);
        let is_test = self.is_test_in(&path, package);
        if is_test && language == Language::Rust {
            return None;
        }
        Some(match read::text(&self.root.join(&path)) {
            Ok(text) => Ok(SourceFile {
                package,
                path,
                text,
                language,
                is_test,
            }),
            Err(reason) => Err(Unread::whole(path, reason)),
        })
    }
}

fn settings(
    root: &Path,
    config: &Config,
    dialect: Option<Engine>,
    files: &[SourceFile],
) -> Settings {
    let of_file = |file: &SourceFile| {
        let path = (!config.overrides.is_empty()).then(|| normalise(&root.join(&file.path)));
        let overrides = || path.iter().flat_map(|path| config.overrides_for(path));
        let schema = overrides().find_map(|entry| entry.schema.as_ref());
        FileSettings {
            dialect: dialect
                .or_else(|| overrides().find_map(|entry| entry.dialect))
                .or(config.dialect),
            schema: (schema.or(config.schema.as_ref()))
                .map(|schema| relative(&config.resolve(schema), root)),
        }
    };
    Settings {
        default_isolation: config.default_isolation,
        single_process: config.single_process,
        serialising_functions: config.serialising_functions.clone(),
        run_once_functions: config.run_once_functions.clone(),
        crud_derives: config.crud_derives.clone(),
        files: files.iter().map(of_file).collect(),
    }
}
