//! Decides which sources make one database, and which database a file's code means.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::Database;
use super::ddl::{Action, Change};
use super::layout::{self, Role};
use super::replay::Replay;
use super::sources::{Source, SourceKind};
use crate::engine::Engine;
use crate::project::Project;
use crate::source::{Name, Skipped};

/// Folders that say what their files are, and not whose.
const GENERIC_FOLDERS: &str = "migrations migration sql db database schema schemas docs dump dumps";

/// How a package is tied to a database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    #[default]
    None,
    /// The database belongs to a package that uses this one, or to no package.
    Shared,
    /// It uses the package that holds the database.
    Uses,
    Owns,
}

/// The sources of one database, in the order in which they run.
struct Group {
    sources: Vec<Source>,
    engine: Option<Engine>,
    creates: FxHashSet<Name>,
    service: PathBuf,
    /// A file that may belong to it could not be read.
    is_incomplete: bool,
}

pub fn are_alike(left: Option<Engine>, right: Option<Engine>) -> bool {
    left.zip(right)
        .is_none_or(|(left, right)| left.is_like(right))
}

/// Greater for paths that share more folders, and then for a `target` less far below them.
pub fn nearness(path: &Path, target: &Path) -> (usize, Reverse<usize>) {
    let shared = path.iter().zip(target).take_while(|(a, b)| a == b).count();
    (shared, Reverse(target.iter().count() - shared))
}

/// The folder of the package or service that a source belongs to.
fn service(project: &Project, source: &Source) -> PathBuf {
    let file = project.sources.file(source.first_file);
    if let Some(package) = file.package.and_then(|index| project.packages.get(index)) {
        return package.folder.clone();
    }
    let is_generic = |part: &std::ffi::OsStr| GENERIC_FOLDERS.split(' ').any(|it| part == it);
    let folder = file.path.parent().unwrap_or(Path::new(""));
    folder.iter().take_while(|part| !is_generic(part)).collect()
}

fn removes_something(source: &Source) -> bool {
    source.definitions.iter().any(|it| match &it.change {
        Change::Drop(_) | Change::DropIndex(_) | Change::DropSchema(_) => true,
        Change::Alter(_, actions) => actions.iter().any(|action| {
            matches!(
                action,
                Action::DropConstraint { .. } | Action::DropPrimaryKey
            )
        }),
        _ => false,
    })
}

impl Group {
    fn root(&self) -> &Source {
        &self.sources[0]
    }

    fn shares(&self, tables: &FxHashSet<Name>) -> usize {
        tables.iter().filter(|it| self.creates.contains(it)).count()
    }

    fn is_only_files(&self) -> bool {
        self.sources.iter().all(|it| it.kind == SourceKind::File)
    }

    /// Whether `source`, which belongs to `service`, carries on from this group.
    fn is_continued_by(&self, source: &Source, service: &Path) -> bool {
        let (supplied, repeated) = (self.shares(&source.needs), self.shares(&source.creates));
        let supplies = supplied > 0 && 2 * supplied >= source.needs.len();
        let is_near = self.service == service;
        let is_beside = self.root().origin.parent() == source.origin.parent();
        are_alike(self.engine, source.engine)
            && match source.kind {
                SourceKind::Migrations => supplies && 2 * repeated <= source.creates.len(),
                SourceKind::File if self.root().kind == SourceKind::File && is_beside => {
                    let has_lost = || {
                        source
                            .definitions
                            .iter()
                            .any(|it| matches!(it.change, Change::Lost(_)))
                    };
                    repeated == 0
                        && (!source.creates.is_empty() || !source.needs.is_empty() || has_lost())
                }
                // A maintenance script that drops an index for a while does not change the schema.
                SourceKind::File => supplies && repeated == 0 && !removes_something(source),
                SourceKind::Rust => supplies || (is_near && self.root().kind != SourceKind::Rust),
            }
    }

    /// Whether the file or folder at `path` would be one of its sources, or a part of one.
    fn would_hold(&self, path: &Path) -> bool {
        let folder = match layout::role(path) {
            Role::Down => return false,
            Role::Step { folder, .. } => Some(folder),
            Role::Loose => path.parent(),
        };
        let is_named_as_schema = layout::is_migration_folder(path)
            || path.to_string_lossy().to_lowercase().contains("schema");
        are_alike(self.engine, layout::backend(path))
            && self.sources.iter().any(|source| match source.kind {
                SourceKind::Migrations => folder == Some(&source.origin),
                SourceKind::File if folder == source.origin.parent() => true,
                _ => {
                    is_named_as_schema
                        && self.root().kind != SourceKind::Migrations
                        && path.starts_with(&self.service)
                }
            })
    }

    /// Whether it is a dump or a copy of the schema that `other` builds.
    fn is_snapshot_of(&self, other: &Self) -> bool {
        self.is_only_files()
            && !other.is_only_files()
            && self.service == other.service
            && are_alike(self.engine, other.engine)
            && 2 * other.shares(&self.creates) >= self.creates.len().min(other.creates.len()).max(1)
    }

    fn replay(self, project: &Project, skipped: &mut Vec<Skipped>) -> Database {
        let habit = self.sources.iter().find_map(|source| source.votes.habit);
        let engine = self.engine.or(habit);
        let mut database = Database {
            origin: self.root().origin.clone(),
            engine,
            excludes_mariadb: self.sources.iter().any(|it| it.votes.excludes_mariadb),
            ties: ties(project, &self.sources),
            ..Database::default()
        };
        let mut replay = Replay::new(engine, self.is_incomplete);
        for (index, source) in self.sources.into_iter().enumerate() {
            database.parts.push(source.origin);
            for definition in source.definitions {
                replay.apply(definition, index);
            }
        }
        database.tables = replay.finish(skipped);
        database
    }
}

pub fn build(project: &Project, sources: Vec<Source>, skipped: &mut Vec<Skipped>) -> Vec<Database> {
    let mut groups = group(project, sources);
    for group in &mut groups {
        group.is_incomplete = project.unread_sql.iter().any(|it| group.would_hold(it));
    }
    let files = project.sources.iter();
    let configured: FxHashSet<_> = files.filter_map(|(id, _)| project.schema_of(id)).collect();
    let is_configured = |group: &Group| {
        configured
            .iter()
            .any(|it| group.root().origin.starts_with(it))
    };
    let mut index = 0;
    while let Some(group) = groups.get(index) {
        let original = groups.iter().position(|other| group.is_snapshot_of(other));
        match original.filter(|_| !is_configured(group)) {
            Some(original) => {
                let snapshot = groups.remove(index);
                absorb(
                    &mut groups[original - usize::from(original > index)],
                    snapshot,
                );
            }
            None => index += 1,
        }
    }
    let databases = groups.into_iter().map(|it| it.replay(project, skipped));
    let mut databases: Vec<_> = databases.filter(|it| !it.tables.is_empty()).collect();
    databases.sort_by(|left, right| left.origin.cmp(&right.origin));
    databases
}

/// Takes from a snapshot only the tables that the migrations never create.
fn absorb(group: &mut Group, snapshot: Group) {
    group.engine = group.engine.or(snapshot.engine);
    for mut source in snapshot.sources {
        source.definitions.retain(|it| match &it.change {
            Change::Create(table, _) | Change::Alter(table, _) => {
                !group.creates.contains(&table.name)
            }
            _ => false,
        });
        group.sources.push(source);
    }
}

fn group(project: &Project, mut sources: Vec<Source>) -> Vec<Group> {
    sources.sort_by_key(|it| (it.kind == SourceKind::Rust, !it.needs.is_empty(), it.kind));
    let mut groups: Vec<Group> = Vec::new();
    for source in sources {
        let service = service(project, &source);
        let candidates = groups.iter_mut().rev();
        let continued = candidates
            .filter(|group| group.is_continued_by(&source, &service))
            .max_by_key(|group| {
                let nearness = nearness(&source.origin, &group.root().origin);
                let supplies = group.shares(&source.needs) > 0;
                (
                    supplies,
                    group.service == service,
                    !group.is_only_files(),
                    nearness,
                )
            });
        match continued {
            Some(group) => {
                group.engine = group.engine.or(source.engine);
                group.creates.extend(&source.creates);
                group.sources.push(source);
            }
            None if source.kind == SourceKind::File
                && source.creates.is_empty()
                && removes_something(&source) => {}
            None => groups.push(Group {
                engine: source.engine,
                creates: source.creates.clone(),
                sources: vec![source],
                service,
                is_incomplete: false,
            }),
        }
    }
    groups
}

/// How each package of the project is tied to a database made of these sources.
fn ties(project: &Project, sources: &[Source]) -> Vec<Tie> {
    let owners = sources
        .iter()
        .filter_map(|it| project.sources.file(it.first_file).package);
    let owners: Vec<usize> = owners.collect();
    if owners.is_empty() {
        return vec![Tie::Shared; project.packages.len()];
    }
    let uses: Vec<(usize, usize)> = (project.packages.iter().enumerate())
        .flat_map(|(user, package)| {
            let used = package.dependencies.iter().filter_map(|it| it.local);
            used.map(move |used| (user, used))
        })
        .collect();
    let mut ties = vec![Tie::None; project.packages.len()];
    for tie in [Tie::Shared, Tie::Uses] {
        let mut pending = owners.clone();
        while let Some(package) = pending.pop() {
            for &(user, used) in &uses {
                let (from, to) = if tie == Tie::Uses {
                    (used, user)
                } else {
                    (user, used)
                };
                if from == package && ties[to] < tie {
                    ties[to] = tie;
                    pending.push(to);
                }
            }
        }
    }
    for owner in owners {
        ties[owner] = Tie::Owns;
    }
    ties
}
