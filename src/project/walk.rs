//! Lists the files that may belong to a project. Opens none of them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};
use walkdir::{DirEntry, WalkDir};

use super::manifest::MANIFEST_NAME;
use super::paths::relative;
use super::test_code::is_test_path;
use super::{CONFIG_NAME, Config, Scope, Unread, read, scope};
use crate::source::Language;

/// Build output and other people's code. Inside `src` these are ordinary names for a module.
const FOREIGN_FOLDERS: &[&str] = &["target", "vendor", "third_party", "third-party"];

/// `cargo vendor` leaves this in every crate that it copies.
const VENDORED_MARK: &str = ".cargo-checksum.json";

/// Paths relative to the project's root.
#[derive(Debug, Default)]
pub(super) struct Listing {
    pub sources: Vec<PathBuf>,
    pub manifest_folders: Vec<PathBuf>,
    /// Folders that are projects of their own, because they have their own configuration.
    pub nested_projects: Vec<PathBuf>,
    pub unread: Vec<Unread>,
}

struct Walk<'a> {
    root: &'a Path,
    config: &'a Config,
    listing: Listing,
    /// The real paths of the trees walked so far, so that no link leads to a file twice.
    trees: Vec<PathBuf>,
}

pub(super) fn list(scope: &Scope, config: &Config) -> Listing {
    let mut walk = Walk {
        root: &scope.root,
        config,
        listing: Listing::default(),
        trees: vec![scope.root.clone()],
    };
    if scope.is_loose {
        walk.tree(&scope.root, 1);
        let is_sql = |path: &PathBuf| read::language_of(path) == Some(Language::Sql);
        walk.listing.sources.retain(is_sql);
    } else {
        walk.tree(&scope.root, usize::MAX);
    }

    // What the user names is read even where an ignore file hides it.
    walk.listing.sources.sort();
    let named = scope.named.iter().filter(|path| **path != Path::new(""));
    let named = named.map(|path| scope.root.join(path));
    let hidden: Vec<_> = (named.chain(config.schemas()))
        .filter(|path| !walk.has_listed(&relative(path, &scope.root)))
        .collect();
    for path in hidden {
        if path.is_dir() {
            walk.tree(&path, usize::MAX);
        } else {
            walk.file(relative(&path, &scope.root));
        }
    }

    let mut listing = walk.listing;
    listing.sources.sort();
    listing.sources.dedup();
    listing
}

impl Walk<'_> {
    /// The sources must be sorted.
    fn has_listed(&self, path: &Path) -> bool {
        let sources = &self.listing.sources;
        let next = sources.get(sources.partition_point(|source| source.as_path() < path));
        next.is_some_and(|source| source.starts_with(path))
    }

    fn tree(&mut self, top: &Path, depth: usize) {
        let prefix = relative(top, self.root);
        let mut ignored = ignore_files(top);
        let mut links = Vec::new();
        // Seeing a folder's marks first saves asking each folder for them.
        let walk = WalkDir::new(top)
            .min_depth(1)
            .max_depth(depth)
            .sort_by(|a, b| order(a).cmp(&order(b)));
        let mut entries = walk.into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = relative(error.path().unwrap_or(top), self.root);
                    let reason = error.io_error().map(read::unreadable);
                    let unread = Unread::whole(path, reason.unwrap_or_default());
                    self.listing.unread.push(unread);
                    continue;
                }
            };
            let kind = entry.file_type();
            let name = Path::new(entry.file_name());
            if entry.depth() > 1
                && is_mark(&entry)
                && let Some(folder) = entry.path().parent()
                && self.sets_aside(folder)
            {
                entries.skip_current_dir();
                continue;
            }
            // Most files of a mixed repository end here, before any pattern is tried on them.
            if !(kind.is_dir() || kind.is_symlink() || kind.is_file() && is_wanted(name)) {
                continue;
            }
            let inner = entry.relative_path();
            let path = prefix.join(inner);
            let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
            let is_left_out = entry.is_hidden()
                || (is_folder && (entry.depth() == depth || is_foreign(entry.path(), &path)))
                || self.config.excludes(entry.path())
                || ignored.matched(inner, is_folder).is_ignore()
                || (is_folder && kind.is_symlink() && self.sets_aside(entry.path()));
            if is_left_out {
                if kind.is_dir() {
                    entries.skip_current_dir();
                }
            } else if kind.is_symlink() {
                links.push(path);
            } else if kind.is_file() {
                self.file(path);
            }
        }
        links.sort();
        for link in links {
            self.follow(link);
        }
    }

    fn follow(&mut self, link: PathBuf) {
        let absolute = self.root.join(&link);
        let target = match absolute.canonicalize() {
            Ok(target) => target,
            Err(error) if is_wanted(&link) => {
                let unread = Unread::whole(link, read::unreadable(error));
                return self.listing.unread.push(unread);
            }
            Err(_) => return,
        };
        let overlaps = |tree: &PathBuf| target.starts_with(tree) || tree.starts_with(&target);
        if self.trees.iter().any(overlaps) {
            return;
        }
        self.trees.push(target);
        if absolute.is_dir() {
            self.tree(&absolute, usize::MAX);
        } else if absolute.is_file() {
            self.file(link);
        }
    }

    fn file(&mut self, path: PathBuf) {
        let folder = path.parent().unwrap_or(&path);
        if read::language_of(&path).is_some() {
            self.listing.sources.push(path);
        } else if path.ends_with(MANIFEST_NAME) {
            self.listing.manifest_folders.push(folder.to_owned());
        } else if path.ends_with(CONFIG_NAME) && folder != Path::new("") && !is_test_path(folder) {
            let reason = "not used: configuration belongs at the root of the workspace";
            self.listing.unread.push(Unread::whole(path, reason));
        }
    }

    /// Whether a folder is a vendored crate, or a project of its own.
    fn sets_aside(&mut self, absolute: &Path) -> bool {
        if absolute.join(VENDORED_MARK).exists() {
            return true;
        }
        let path = relative(absolute, self.root);
        let is_project = absolute.join(CONFIG_NAME).is_file() && scope::stands_alone(absolute);
        if is_project && !is_test_path(&path) {
            self.listing.nested_projects.push(path);
        }
        is_project
    }
}

fn is_mark(entry: &DirEntry) -> bool {
    entry.file_name() == VENDORED_MARK || entry.file_name() == CONFIG_NAME
}

fn order(entry: &DirEntry) -> (bool, &OsStr) {
    (!is_mark(entry), entry.file_name())
}

fn is_wanted(path: &Path) -> bool {
    read::language_of(path).is_some()
        || path.ends_with(MANIFEST_NAME)
        || path.ends_with(CONFIG_NAME)
}

fn is_foreign(absolute: &Path, folder: &Path) -> bool {
    let is_named_so = FOREIGN_FOLDERS.iter().any(|name| folder.ends_with(name))
        && !folder.iter().any(|name| name == "src")
        && !absolute.join(MANIFEST_NAME).exists();
    is_named_so || folder.ends_with("node_modules")
}

fn ignore_files(top: &Path) -> IncrementalIgnore {
    // An exported tree has no `.git`, and must give the same result as its checkout. There, ignore
    // files further up belong to something else.
    let in_checkout = super::paths::repository_of(top).is_some();
    WalkBuilder::new(top)
        .hidden(false)
        .git_global(false)
        .parents(in_checkout)
        .require_git(in_checkout)
        .build_matchers()
        .swap_remove(0)
}
