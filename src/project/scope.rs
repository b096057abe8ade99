//! Decides which project each path on the command line belongs to. Reads only manifests.

use std::path::{Path, PathBuf};

use super::manifest::{MANIFEST_NAME, Manifest, without_dot};
use super::paths::{ancestors_in_repository, relative};
use super::test_code::is_in_fixtures;
use super::{CONFIG_NAME, read};
use crate::source::Language;

/// What Cargo and the migration tools take as part of a package.
const PACKAGE_PARTS: &[&str] = &[
    "src",
    "tests",
    "benches",
    "examples",
    "build.rs",
    "migrations",
];

/// One project, and the part of it whose findings are wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// Absolute, without symbolic links.
    pub root: PathBuf,
    /// Only the named files and the SQL files beside them are read.
    pub is_loose: bool,
    /// The files and folders that were named, relative to the root.
    pub named: Vec<PathBuf>,
}

impl Scope {
    /// Groups paths by project. The error is a message for the user.
    pub fn of_paths(paths: &[PathBuf]) -> Result<Vec<Self>, String> {
        let mut scopes = Vec::new();
        for path in paths {
            let scope = Self::of_path(path).map_err(|why| format!("{}: {why}", path.display()))?;
            scopes.push(scope);
        }
        scopes.sort_by(|a, b| (&a.root, a.is_loose).cmp(&(&b.root, b.is_loose)));
        scopes.dedup_by(|later, kept| {
            let is_same_project = later.root == kept.root;
            if is_same_project {
                kept.named.append(&mut later.named);
            }
            is_same_project
        });
        Ok(scopes)
    }

    fn of_path(path: &Path) -> Result<Self, String> {
        let mut path = path.canonicalize().map_err(read::unreadable)?;
        if path.is_file() && (path.ends_with(MANIFEST_NAME) || path.ends_with(CONFIG_NAME)) {
            path.pop();
        }
        let is_folder = path.is_dir();
        if is_folder {
            std::fs::read_dir(&path).map_err(read::unreadable)?;
        } else if !path.is_file() || read::language_of(&path).is_none() {
            return Err("not a folder, a .rs file or a .sql file".to_owned());
        }
        let folder = path.parent().filter(|_| !is_folder).unwrap_or(&path);
        let cargo_root = cargo_root(&path, folder);
        let root = cargo_root.unwrap_or(folder);
        Ok(Self {
            root: root.to_owned(),
            is_loose: !is_folder && cargo_root.is_none(),
            named: vec![relative(&path, root)],
        })
    }

    /// Whether findings are wanted in this path, which is relative to the root.
    pub fn reports(&self, path: &Path) -> bool {
        !path.starts_with("..") && self.named.iter().any(|named| path.starts_with(named))
    }
}

/// Whether a folder is the root of its project, and not part of one around it.
pub(super) fn stands_alone(folder: &Path) -> bool {
    cargo_root(folder, folder).is_none_or(|root| root == folder)
}

/// The root of the workspace or package that `path`, which is or lies in `folder`, is part of.
fn cargo_root<'a>(path: &Path, folder: &'a Path) -> Option<&'a Path> {
    let mut manifests = ancestors_in_repository(folder)
        .filter(|folder| folder.join(MANIFEST_NAME).is_file())
        // The loader names a broken manifest.
        .map(|folder| {
            (
                folder,
                Manifest::read(folder, "".as_ref()).unwrap_or_default(),
            )
        });
    let (nearest, manifest) = manifests.next()?;
    if !is_part_of(&manifest, &relative(path, nearest)) {
        return None;
    }
    if manifest.workspace.is_some() {
        return Some(nearest);
    }
    let workspace = manifests.find_map(|(root, manifest)| {
        let member = relative(nearest, root);
        let exclude = manifest.workspace?.exclude;
        let is_excluded = exclude
            .iter()
            .any(|path| member.starts_with(without_dot(path)));
        (!is_excluded && !is_in_fixtures(&member)).then_some(root)
    });
    workspace.or(Some(nearest))
}

/// Whether `path`, relative to a manifest's folder, is its source or holds its members.
fn is_part_of(manifest: &Manifest, path: &Path) -> bool {
    let Some(first) = path.iter().next() else {
        return true;
    };
    let mut members = manifest.workspace.iter().flat_map(|it| &it.members);
    !is_in_fixtures(path)
        && (PACKAGE_PARTS.iter().any(|part| first == *part)
            || read::language_of(path) == Some(Language::Sql)
            || members.any(|member| without_dot(member).starts_with(path))
            || manifest
                .target_paths()
                .any(|target| target.parent().is_some_and(|it| path.starts_with(it))))
}
