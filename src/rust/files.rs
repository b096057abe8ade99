//! Finds the files that `mod` items and includes name, and which packages see which. Knows nothing
//! of syntax.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::project::Project;
use crate::project::paths::normalise;
use crate::source::{FileId, Language};

pub struct Files<'p> {
    project: &'p Project,
    by_path: FxHashMap<PathBuf, FileId>,
    /// For each package, itself and its transitive dependencies.
    visible: Vec<FxHashSet<usize>>,
}

impl<'p> Files<'p> {
    pub fn new(project: &'p Project) -> Self {
        let by_path = project
            .sources
            .iter()
            .map(|(id, file)| (normalise(&file.path), id));
        let visible = (0..project.packages.len()).map(|package| {
            let (mut seen, mut pending) = (FxHashSet::default(), vec![package]);
            while let Some(next) = pending.pop() {
                if seen.insert(next) {
                    let dependencies = &project.packages[next].dependencies;
                    pending.extend(
                        dependencies
                            .iter()
                            .filter_map(|dependency| dependency.local),
                    );
                }
            }
            seen
        });
        Self {
            project,
            by_path: by_path.collect(),
            visible: visible.collect(),
        }
    }

    pub fn at(&self, path: &Path) -> Option<FileId> {
        self.by_path.get(normalise(path).as_path()).copied()
    }

    pub fn package(&self, file: FileId) -> Option<usize> {
        self.project.sources.file(file).package
    }

    /// Files outside any package see each other.
    pub fn can_see(&self, from: FileId, to: FileId) -> bool {
        match (self.package(from), self.package(to)) {
            (Some(from), Some(to)) => self.visible[from].contains(&to),
            (from, to) => from == to,
        }
    }

    /// The file of `mod name;`, written in `from` inside the inline modules that `inline` names.
    pub fn module(
        &self,
        from: FileId,
        inline: &Path,
        name: &str,
        path: Option<&str>,
    ) -> Option<FileId> {
        let file = &self.project.sources.file(from).path;
        let beside = file.parent()?.join(inline);
        let below = file.with_extension("").join(inline);
        // A file's children are below it, unless it is a crate's root or was itself given by path.
        let is_beside = path.is_some() && inline.as_os_str().is_empty()
            || ["mod.rs", "lib.rs", "main.rs"]
                .iter()
                .any(|name| file.ends_with(name));
        let folders = if is_beside {
            [beside, below]
        } else {
            [below, beside]
        };
        let found = folders.iter().find_map(|folder| match path {
            Some(path) => self.at(&folder.join(path)),
            None => self
                .at(&folder.join(format!("{name}.rs")))
                .or_else(|| self.at(&folder.join(name).join("mod.rs"))),
        });
        found.filter(|&found| found != from)
    }

    /// The SQL file that a path written in `from` names: relative to that file, or to its package.
    pub fn included(&self, from: FileId, path: &str) -> Option<FileId> {
        let sources = &self.project.sources;
        let package = self
            .package(from)
            .map(|index| self.project.packages[index].folder.as_path());
        let folders = [
            sources.file(from).path.parent(),
            package.or(Some(Path::new(""))),
        ];
        // A leading slash is what `concat!(env!("CARGO_MANIFEST_DIR"), "/…")` leaves.
        let path = path.trim_start_matches('/');
        folders
            .into_iter()
            .flatten()
            .filter_map(|folder| self.at(&folder.join(path)))
            .find(|&file| sources.file(file).language == Language::Sql)
    }
}
