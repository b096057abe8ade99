//! Builds the module tree and enters every item in its scope. Looks up no paths.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::GeneratedItem;
use super::files::Files;
use super::index::Index;
use super::items::{Items, ModuleContent, Scope, ScopeId, Site};
use super::names::{Definition, Names, Namespace};
use crate::ir::{ConstId, FunctionId, TypeId};
use crate::project::Project;
use crate::source::{FileId, Name};

pub fn build_names(project: &Project, files: &Files, index: &mut Index) -> Names {
    let mut tree = Tree {
        project,
        files,
        items: &mut index.items,
        names: Names::new(project, files, index.file_scopes.iter().copied().collect()),
        folders: FxHashMap::default(),
    };
    tree.link_modules();
    for &(file, scope) in &index.file_scopes {
        tree.adopt_if_orphan(file, scope);
    }
    for (scope, item) in &index.generated {
        tree.define_generated(*scope, item);
    }
    let mut names = tree.names;
    define_items(&mut names, &index.items);
    names
}

struct Tree<'a, 'p> {
    project: &'a Project,
    files: &'a Files<'a>,
    items: &'a mut Items<'p>,
    names: Names,
    /// The modules that stand for folders without a file of their own.
    folders: FxHashMap<PathBuf, ScopeId>,
}

impl Tree<'_, '_> {
    fn link_modules(&mut self) {
        for module in std::mem::take(&mut self.items.modules) {
            let child = match module.content {
                ModuleContent::Inline(scope) => Some(scope),
                ModuleContent::File(file) => self.names.file_scope(file),
            };
            if let Some(child) = child {
                self.attach(module.site, module.name, child);
            }
        }
    }

    /// A file may be declared twice, or even by its own child: it keeps its first parent.
    fn attach(&mut self, site: Site, name: Name, child: ScopeId) {
        self.names
            .define(site, name, Namespace::Types, Definition::Module(child));
        if self.items.scope(child).parent.is_none()
            && self.items.ancestors(site.scope).all(|scope| scope != child)
        {
            self.items.scopes[child.0 as usize].parent = Some(site.scope);
        }
    }

    /// A file that no `mod` reaches becomes the module that its path suggests.
    fn adopt_if_orphan(&mut self, file: FileId, mut child: ScopeId) {
        let source = self.project.sources.file(file);
        let package = source.package.map(|index| &self.project.packages[index]);
        let path = &source.path;
        let is_root = package.is_some_and(|package| package.library_root == *path)
            || path.ends_with("lib.rs")
            || path.ends_with("main.rs")
            || path
                .parent()
                .is_some_and(|folder| folder.ends_with("src/bin"));
        if is_root || self.items.scope(child).parent.is_some() {
            return;
        }
        let top = package.map_or(Path::new(""), |package| &package.folder);
        let module = match path.parent() {
            Some(folder) if path.ends_with("mod.rs") => folder.to_owned(),
            _ => path.with_extension(""),
        };
        for (module, folder) in module.ancestors().zip(module.ancestors().skip(1)) {
            let name = Name::from(&*module.file_name().unwrap_or_default().to_string_lossy());
            let known = self.folder_module(folder);
            let parent = known.unwrap_or_else(|| self.add_module(None, file));
            self.attach(Site::public(parent), name, child);
            if known.is_some() {
                return;
            }
            self.folders.insert(folder.to_owned(), parent);
            if folder == top || folder.ends_with("src") {
                return;
            }
            child = parent;
        }
    }

    fn folder_module(&self, folder: &Path) -> Option<ScopeId> {
        let paths = [
            folder.join("mod.rs"),
            folder.with_extension("rs"),
            folder.join("lib.rs"),
            folder.join("main.rs"),
        ];
        let from_file = paths
            .iter()
            .find_map(|path| self.names.file_scope(self.files.at(path)?));
        from_file.or_else(|| self.folders.get(folder).copied())
    }

    fn add_module(&mut self, parent: Option<ScopeId>, file: FileId) -> ScopeId {
        self.items.add_scope(Scope {
            parent,
            is_block: false,
            file,
            folder: PathBuf::new(),
        })
    }

    fn define_generated(&mut self, mut scope: ScopeId, item: &GeneratedItem) {
        let Some((&name, modules)) = item.path.split_last() else {
            return;
        };
        for &module in modules {
            scope = match self.names.defined(scope, module, Namespace::Types) {
                Some((Definition::Module(inner), _)) => *inner,
                _ => {
                    let inner = self.add_module(Some(scope), self.items.scope(scope).file);
                    self.attach(Site::public(scope), module, inner);
                    inner
                }
            };
        }
        self.names.define(
            Site::public(scope),
            name,
            Namespace::Values,
            Definition::Generated(item.description),
        );
    }
}

fn define_items(names: &mut Names, items: &Items) {
    let mut define = |site: Site, name, namespace, definition| {
        if site.owner.is_none() {
            names.define(site, name, namespace, definition);
        }
    };
    for (id, (function, source)) in (0..).map(FunctionId).zip(&items.functions) {
        define(
            source.site,
            function.name,
            Namespace::Values,
            Definition::Function(id),
        );
    }
    for (id, (constant, source)) in (0..).map(ConstId).zip(&items.constants) {
        define(
            source.site,
            constant.name,
            Namespace::Values,
            Definition::Const(id),
        );
    }
    for (id, (definition, source)) in (0..).map(TypeId).zip(&items.types) {
        define(
            source.site,
            definition.name,
            Namespace::Types,
            Definition::Type(id),
        );
    }
    for (index, alias) in items.aliases.iter().enumerate() {
        define(
            alias.site,
            alias.name,
            Namespace::Types,
            Definition::Alias(index),
        );
    }
    for (index, import) in items.imports.iter().enumerate() {
        if let Some(name) = import.name {
            names.add_import(import.site.scope, name, index);
        }
    }
}

impl Items<'_> {
    /// `scope` itself first.
    pub fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scope(scope).parent)
    }

    /// The module that `scope` is, or is a block of.
    pub fn module_of(&self, scope: ScopeId) -> ScopeId {
        self.ancestors(scope)
            .find(|&scope| !self.scope(scope).is_block)
            .unwrap_or(scope)
    }

    pub fn root_of(&self, scope: ScopeId) -> ScopeId {
        self.ancestors(scope).last().unwrap_or(scope)
    }
}
