//! Decides which of the project's `macro_rules!` a call means. Expands nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::items::{Items, WrittenPath};
use crate::project::Project;
use crate::source::{FileId, Name, Span};

/// Macros are looked up by name and nearness, since they are needed before modules are complete.
#[derive(Default)]
pub struct MacroTable {
    by_name: FxHashMap<&'static str, Vec<usize>>,
    /// Names that a file imports from outside the project.
    foreign: FxHashSet<(FileId, Name)>,
}

impl MacroTable {
    pub fn new(project: &Project, items: &Items) -> Self {
        let mut table = Self::default();
        for (index, definition) in items.macros.iter().enumerate() {
            table
                .by_name
                .entry(Name::from(definition.name).as_str())
                .or_default()
                .push(index);
        }
        for import in &items.imports {
            let (Some(name), Some(original)) = (import.name, import.path.names.last()) else {
                continue;
            };
            let file = items.scope(import.site.scope).file;
            if table.by_name.contains_key(name.as_str()) {
                if is_foreign(project, file, &import.path) {
                    table.foreign.insert((file, name));
                }
            } else if let Some(renamed) = table.by_name.get(original.as_str())
                && !is_foreign(project, file, &import.path)
            {
                table.by_name.insert(name.as_str(), renamed.clone());
            }
        }
        table
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().copied()
    }

    /// The index in `Items::macros` of the macro that `path`, written at `call`, means.
    pub fn find(
        &self,
        project: &Project,
        files: &Files,
        items: &Items,
        path: &WrittenPath,
        call: Span,
    ) -> Option<usize> {
        let name = *path.names.last()?;
        let candidates = self.by_name.get(name.as_str())?;
        if is_foreign(project, call.file, path)
            || path.names.len() == 1 && self.foreign.contains(&(call.file, name))
        {
            return None;
        }
        let folder = &project.sources.file(call.file).path;
        let visible = candidates
            .iter()
            .copied()
            .filter(|&index| files.can_see(call.file, items.macros[index].span.file));
        visible.max_by_key(|&index| {
            let span = items.macros[index].span;
            let components = project.sources.file(span.file).path.iter().zip(folder);
            let shared = components.take_while(|(a, b)| a == b).count();
            let is_earlier = span.file == call.file && span.start <= call.start;
            (shared, is_earlier.then_some(span.start))
        })
    }
}

fn is_foreign(project: &Project, file: FileId, path: &WrittenPath) -> bool {
    let [first, _, ..] = path.names[..] else {
        return false;
    };
    let package = project.sources.file(file).package;
    let mut dependencies = package
        .iter()
        .flat_map(|&index| &project.packages[index].dependencies);
    matches!(first.as_str(), "std" | "core" | "alloc")
        || dependencies
            .any(|dependency| dependency.local.is_none() && first == dependency.import_name)
}
