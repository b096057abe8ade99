//! Arithmetic on absolute paths. Knows nothing of what the files hold.

use std::path::{Component, Path, PathBuf};

/// Resolves `.` and `..` without asking the file system.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The way from the folder `base` to `path`, with `..` where it is needed.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    for (climbed, ancestor) in base.ancestors().enumerate() {
        if let Ok(rest) = path.strip_prefix(ancestor) {
            let up = std::iter::repeat_n(Component::ParentDir, climbed);
            return up.chain(rest.components()).collect();
        }
    }
    path.to_owned()
}

/// The path as text, with forward slashes on every system.
pub fn portable(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// The top of the Git checkout that holds `path`.
pub fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// `folder` and the folders above it, as far as the top of its checkout.
pub(super) fn ancestors_in_repository(folder: &Path) -> impl Iterator<Item = &Path> {
    let top = repository_of(folder);
    folder
        .ancestors()
        .take_while(move |ancestor| top.is_none_or(|top| ancestor.starts_with(top)))
}
