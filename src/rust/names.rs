//! Resolves paths through modules, imports and globs. Knows nothing of locals, generics or impls.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::files::Files;
use super::items::{Anchor, Import, ScopeId, Site, WrittenPath};
use super::{Program, TypeDefKind};
use crate::ir::{ConstId, FunctionId, TypeId};
use crate::project::{Package, Project};
use crate::source::{FileId, Name};

/// How many imports one lookup may follow in a row, and in all once it has met a cycle.
const LONGEST_IMPORT_CHAIN: usize = 256;
const MOST_IMPORTS_FOLLOWED: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    /// Modules too.
    Types,
    Values,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    Module(ScopeId),
    Function(FunctionId),
    Const(ConstId),
    Type(TypeId),
    /// An index into `Items::aliases`.
    Alias(usize),
    Variant(TypeId, Name),
    Generated(Name),
    External(Arc<[Name]>),
}

type Key = (Name, Namespace);

/// A definition, and whether it is visible outside its module.
type Entry = (Definition, bool);

pub struct Names {
    file_scopes: FxHashMap<FileId, ScopeId>,
    /// By package, and the name that it knows a crate by: the root, if that is the project's own.
    crates: FxHashMap<(usize, Name), Option<ScopeId>>,
    /// By `ScopeId`. One scope's names are asked for together, so they are kept together.
    scopes: Vec<ScopeNames>,
}

#[derive(Default)]
struct ScopeNames {
    definitions: FxHashMap<Key, Entry>,
    /// Indexes into `Items::imports`.
    imports: FxHashMap<Name, smallvec::SmallVec<u32, 4>>,
    globs: Vec<Entry>,
    /// Holds only lookups that no cycle or limit cut short, so that no answer depends on the order of the questions.
    memo: Mutex<FxHashMap<Key, Option<Definition>>>,
}

impl Names {
    pub fn new(project: &Project, files: &Files, file_scopes: FxHashMap<FileId, ScopeId>) -> Self {
        let root = |package: &Package| file_scopes.get(&files.at(&package.library_root)?).copied();
        let roots: Vec<_> = project.packages.iter().map(root).collect();
        let mut crates = FxHashMap::default();
        for (index, package) in project.packages.iter().enumerate() {
            crates.insert((index, Name::from(&package.crate_name)), roots[index]);
            for dependency in &package.dependencies {
                crates.insert(
                    (index, Name::from(&dependency.import_name)),
                    dependency.local.and_then(|local| roots[local]),
                );
            }
        }
        Self {
            file_scopes,
            crates,
            scopes: Vec::new(),
        }
    }

    fn scope(&self, id: ScopeId) -> Option<&ScopeNames> {
        self.scopes.get(id.0 as usize)
    }

    fn scope_mut(&mut self, id: ScopeId) -> &mut ScopeNames {
        let index = id.0 as usize;
        self.scopes
            .resize_with(self.scopes.len().max(index + 1), ScopeNames::default);
        &mut self.scopes[index]
    }

    pub fn file_scope(&self, file: FileId) -> Option<ScopeId> {
        self.file_scopes.get(&file).copied()
    }

    /// Of definitions under different `cfg`s, the first stands.
    pub fn define(&mut self, site: Site, name: Name, namespace: Namespace, definition: Definition) {
        self.scope_mut(site.scope)
            .definitions
            .entry((name, namespace))
            .or_insert((definition, site.is_public));
    }

    pub fn defined(&self, scope: ScopeId, name: Name, namespace: Namespace) -> Option<&Entry> {
        self.scope(scope)?.definitions.get(&(name, namespace))
    }

    pub fn add_import(&mut self, scope: ScopeId, name: Name, index: usize) {
        self.scope_mut(scope)
            .imports
            .entry(name)
            .or_default()
            .push(index as u32);
    }

    fn globs(&self, scope: ScopeId) -> &[Entry] {
        self.scope(scope).map_or(&[], |names| &names.globs)
    }
}

impl Program<'_> {
    /// A glob's own path may lead through other globs, so this goes in rounds.
    pub(super) fn resolve_globs(&mut self) {
        const ROUNDS: usize = 3;
        for _ in 0..ROUNDS {
            let mut globs: FxHashMap<ScopeId, Vec<Entry>> = FxHashMap::default();
            for import in self
                .items
                .imports
                .iter()
                .filter(|import| import.name.is_none())
            {
                let target = Search::new(self).import(import, Namespace::Types);
                globs
                    .entry(import.site.scope)
                    .or_default()
                    .extend(target.map(|target| (target, import.site.is_public)));
            }
            for (scope, globs) in globs {
                self.names.scope_mut(scope).globs = globs;
            }
            for scope in &mut self.names.scopes {
                scope.memo = Mutex::default();
            }
        }
    }

    /// Follows `path` as far as modules lead, and returns what is there with the segments that are
    /// left. `extra` are imports that the index does not hold.
    pub(super) fn resolve<'n>(
        &self,
        scope: ScopeId,
        extra: &[Import],
        path: &'n WrittenPath,
        namespace: Namespace,
    ) -> (Definition, &'n [Name]) {
        let through_extra = || {
            let (&first, rest) = path.names.split_first()?;
            let namespace = if rest.is_empty() {
                namespace
            } else {
                Namespace::Types
            };
            extra.iter().rev().find_map(|import| match import.name {
                Some(name) if name == first => Search::new(self).import(import, namespace),
                Some(_) => None,
                None => {
                    let mut search = Search::new(self);
                    let target = search.import(import, Namespace::Types)?;
                    search.through_globs(scope, &[(target, true)], first, namespace)
                }
            })
        };
        let mut search = Search::new(self);
        let found = match through_extra() {
            Some(first) => search.follow(first, &path.names[1..], namespace),
            None => search.path(scope, path, namespace),
        };
        found.unwrap_or_else(|| (Definition::External(path.names[..].into()), &[]))
    }
}

fn joined(path: &[Name], rest: &[Name]) -> Arc<[Name]> {
    path.iter().chain(rest).copied().collect()
}

/// One lookup, with what guards it against cycles.
struct Search<'a, 'p> {
    program: &'a Program<'p>,
    following: smallvec::SmallVec<&'a Import, 4>,
    followed: usize,
    /// How often a cycle or a limit ended a part of it.
    cuts: usize,
}

impl<'a, 'p> Search<'a, 'p> {
    fn new(program: &'a Program<'p>) -> Self {
        Self {
            program,
            following: smallvec::SmallVec::new(),
            followed: 0,
            cuts: 0,
        }
    }

    fn path<'n>(
        &mut self,
        scope: ScopeId,
        path: &'n WrittenPath,
        namespace: Namespace,
    ) -> Option<(Definition, &'n [Name])> {
        let (&first, rest) = path.names.split_first()?;
        let (items, names) = (&self.program.items, &self.program.names);
        let start = match (path.anchor, first.as_str()) {
            (Anchor::CrateOf(file), _) => {
                Definition::Module(items.root_of(names.file_scope(file)?))
            }
            (_, "crate") => Definition::Module(items.root_of(scope)),
            (_, "self") => Definition::Module(items.module_of(scope)),
            (_, "super") => self.parent(scope)?,
            (Anchor::Crates, _) => self.local_crate(scope, first)?,
            (Anchor::Scope, _) if rest.is_empty() => self.lexical(scope, first, namespace)?,
            (Anchor::Scope, _) => self.lexical(scope, first, Namespace::Types)?,
        };
        self.follow(start, rest, namespace)
    }

    fn parent(&self, scope: ScopeId) -> Option<Definition> {
        let items = &self.program.items;
        let parent = items.scope(items.module_of(scope)).parent?;
        Some(Definition::Module(items.module_of(parent)))
    }

    fn follow<'n>(
        &mut self,
        mut found: Definition,
        mut rest: &'n [Name],
        namespace: Namespace,
    ) -> Option<(Definition, &'n [Name])> {
        while let Some((&name, after)) = rest.split_first() {
            found = match found {
                Definition::Module(module) if name == "super" => self.parent(module)?,
                Definition::Module(module) => {
                    let namespace = if after.is_empty() {
                        namespace
                    } else {
                        Namespace::Types
                    };
                    match self.member(module, name, namespace) {
                        Some(member) => member,
                        None => self.through_foreign_glob(module, name, after.is_empty())?,
                    }
                }
                Definition::External(path) => {
                    return Some((Definition::External(joined(&path, rest)), &[]));
                }
                _ => break,
            };
            rest = after;
        }
        Some((found, rest))
    }

    /// `db::query` is `sqlx::query` if `db` has `pub use sqlx::*`.
    fn through_foreign_glob(
        &mut self,
        module: ScopeId,
        name: Name,
        is_last: bool,
    ) -> Option<Definition> {
        if is_last && self.is_known(module, name) {
            return None;
        }
        self.program
            .names
            .globs(module)
            .iter()
            .find_map(|glob| match glob {
                (Definition::External(path), true) => {
                    Some(Definition::External(joined(path, &[name])))
                }
                _ => None,
            })
    }

    fn is_known(&mut self, module: ScopeId, name: Name) -> bool {
        [Namespace::Types, Namespace::Values]
            .into_iter()
            .any(|namespace| self.member(module, name, namespace).is_some())
    }

    fn lexical(&mut self, scope: ScopeId, name: Name, namespace: Namespace) -> Option<Definition> {
        let items = &self.program.items;
        for around in items.ancestors(scope) {
            if let Some(found) = self.member(around, name, namespace) {
                return Some(found);
            }
            if !items.scope(around).is_block {
                break;
            }
        }
        (namespace == Namespace::Types).then(|| self.local_crate(scope, name))?
    }

    fn local_crate(&self, scope: ScopeId, name: Name) -> Option<Definition> {
        let Program {
            files,
            items,
            names,
            ..
        } = self.program;
        let package = files.package(items.scope(scope).file)?;
        names.crates.get(&(package, name))?.map(Definition::Module)
    }

    fn member(&mut self, scope: ScopeId, name: Name, namespace: Namespace) -> Option<Definition> {
        let names = &self.program.names;
        let own = names.scope(scope)?;
        if own.globs.is_empty() && !own.imports.contains_key(&name) {
            return names
                .defined(scope, name, namespace)
                .map(|(definition, _)| definition.clone());
        }
        let key = (name, namespace);
        let memo = || own.memo.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = memo().get(&key) {
            return known.clone();
        }
        let cuts = self.cuts;
        let found = self
            .own(scope, name, namespace)
            .map(|(definition, _)| definition);
        let found = found.or_else(|| self.through_globs(scope, &own.globs, name, namespace));
        if cuts == self.cuts {
            memo().insert(key, found.clone());
        }
        found
    }

    /// What `scope` defines, or imports by name.
    fn own(&mut self, scope: ScopeId, name: Name, namespace: Namespace) -> Option<Entry> {
        let Program { names, items, .. } = self.program;
        if let Some(entry) = names.defined(scope, name, namespace) {
            return Some(entry.clone());
        }
        names
            .scope(scope)?
            .imports
            .get(&name)?
            .iter()
            .find_map(|&index| {
                let import = &items.imports[index as usize];
                // `use anyhow::anyhow` must not hide the crate.
                let hides_crate = namespace == Namespace::Types
                    && import.path.names.len() > 1
                    && import.path.names[0] == name;
                let found = if hides_crate {
                    None
                } else {
                    self.import(import, namespace)
                };
                Some((found?, import.site.is_public))
            })
    }

    fn import(&mut self, import: &'a Import, namespace: Namespace) -> Option<Definition> {
        let is_cycle = self
            .following
            .iter()
            .any(|&followed| std::ptr::eq(followed, import));
        self.followed += usize::from(self.cuts > 0);
        if is_cycle
            || self.following.len() > LONGEST_IMPORT_CHAIN
            || self.followed > MOST_IMPORTS_FOLLOWED
        {
            self.cuts += 1;
            return None;
        }
        self.following.push(import);
        let other = if namespace == Namespace::Types {
            Namespace::Values
        } else {
            Namespace::Types
        };
        let found = match self.import_path(import, namespace) {
            Some((Definition::Type(id), [variant])) => Some(Definition::Variant(id, *variant)),
            Some((definition, [])) => Some(definition),
            _ if self.import_path(import, other).is_some() => None,
            _ => Some(Definition::External(import.path.names[..].into())),
        };
        self.following.pop();
        found
    }

    fn import_path(
        &mut self,
        import: &'a Import,
        namespace: Namespace,
    ) -> Option<(Definition, &'a [Name])> {
        let (scope, path) = (import.site.scope, &import.path);
        self.path(scope, path, namespace).or_else(|| {
            // In the 2015 edition an import starts at the crate's root.
            let Program {
                project,
                files,
                items,
                names,
                ..
            } = self.program;
            let (&first, rest) = path.names.split_first()?;
            let (module, _) = names.defined(items.root_of(scope), first, Namespace::Types)?;
            let package = files
                .package(items.scope(scope).file)
                .map(|index| &project.packages[index]);
            let mut dependencies = package.iter().flat_map(|package| &package.dependencies);
            let is_crate =
                package.is_none() || dependencies.any(|dependency| first == dependency.import_name);
            if is_crate {
                None
            } else {
                self.follow(module.clone(), rest, namespace)
            }
        })
    }

    fn through_globs(
        &mut self,
        scope: ScopeId,
        globs: &[Entry],
        name: Name,
        namespace: Namespace,
    ) -> Option<Definition> {
        if globs.is_empty() {
            return None;
        }
        let Program { names, items, .. } = self.program;
        let mut pending: Vec<&Definition> = globs.iter().rev().map(|(target, _)| target).collect();
        let mut visited = rustc_hash::FxHashSet::with_capacity_and_hasher(
            2 * globs.len() + 2,
            Default::default(),
        );
        visited.insert(scope);
        while let Some(target) = pending.pop() {
            match *target {
                Definition::Module(module) if visited.insert(module) => {
                    let is_visible = |is_public: bool| {
                        is_public || items.ancestors(scope).any(|around| around == module)
                    };
                    match self.own(module, name, namespace) {
                        Some((definition, is_public)) if is_visible(is_public) => {
                            return Some(definition);
                        }
                        Some(_) => {}
                        None => {
                            let further = names
                                .globs(module)
                                .iter()
                                .rev()
                                .filter(|(_, is_public)| is_visible(*is_public));
                            pending.extend(further.map(|(target, _)| target));
                        }
                    }
                }
                Definition::Type(id) if self.program.has_variant(id, name) => {
                    return Some(Definition::Variant(id, name));
                }
                _ => {}
            }
        }
        None
    }
}

impl Program<'_> {
    fn has_variant(&self, id: TypeId, name: Name) -> bool {
        self.type_def(id).kind == TypeDefKind::Enum
            && self.type_source(id).variants.contains(&name.as_str())
    }
}
