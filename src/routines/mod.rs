//! Lowers SQL scripts and stored routines to the same IR as Rust. Knows nothing of Rust.

mod blocks;
mod builder;
mod control;
mod queries;
mod scripts;
mod stored;
mod values;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use control::MAX_BRANCHES;

use crate::engine::Engine;
use crate::ir::Body;
use crate::isolate::isolate;
use crate::project::Project;

use crate::schema::layout::{self, Role};
use crate::source::{Language, Name, Skipped, Span};
use stored::{Event, Identity};

/// The most statements that are read of one file, not counting DDL and plain inserts of constants.
pub const MAX_SCRIPT_STATEMENTS: usize = 10_000;

#[derive(Debug)]
pub struct Routine {
    /// Lowercase. Empty for a script or a `DO` block.
    pub name: Name,
    pub kind: RoutineKind,
    pub span: Span,
    pub engine: Option<Engine>,
    /// A script's parameters are its distinct placeholders; a trigger's are `NEW` and `OLD`.
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineKind {
    /// A loose file's statements, or a `DO` block in one: one request.
    Script,
    /// A versioned migration's, a schema file's or a dump's own statements, which run once.
    Migration,
    /// One query of a file of named queries, which takes its caller's session.
    NamedQuery,
    /// A function or trigger, which runs inside a transaction.
    Function,
    /// A procedure, which may begin its own transaction.
    Procedure,
}

/// The scripts and live routines of all non-test SQL files, lowered in parallel.
pub fn lower_files(project: &Project) -> (Vec<Routine>, Vec<Skipped>) {
    let files = project
        .sources
        .iter()
        .filter(|(_, file)| file.language == Language::Sql && !file.is_test);
    let files = files.map(|(id, file)| (id, file, layout::role(&file.path)));
    let files: Vec<_> = files.filter(|(.., role)| *role != Role::Down).collect();
    let read = files.into_par_iter().map(|(id, file, role)| {
        let (series, version) = match role {
            Role::Step { folder, version } => (folder, Some(version)),
            _ => (file.path.as_path(), None),
        };
        let backend = layout::backend(&file.path);
        (
            ((version.is_none(), series, backend), version),
            file.package,
            isolate("reading SQL", Span::new(id, 0, 0), || {
                scripts::read(project, id)
            })
            .unwrap_or_else(|fault| {
                let mut failed = scripts::FileRoutines::default();
                failed.own.skipped.push(fault);
                failed
            }),
        )
    });
    let mut read: Vec<_> = read.collect();
    read.sort_by(|left, right| left.0.cmp(&right.0));

    let mut all = Lowered::default();
    let mut migrated = FxHashSet::default();
    for series in read.chunk_by_mut(|left, right| left.0.0 == right.0.0) {
        let mut live = Live::default();
        for ((_, version), package, file) in series {
            all.append(std::mem::take(&mut file.own));
            for event in file.events.drain(..) {
                if let Event::Define(identity, _) = &event {
                    let routine = (*package, identity.name);
                    if version.is_some() {
                        migrated.insert(routine);
                    } else if file.runs_once && migrated.contains(&routine) {
                        // A dump repeats what the migrations define.
                        continue;
                    }
                }
                live.apply(event);
            }
        }
        live.by_name
            .into_values()
            .flatten()
            .for_each(|(_, lowered)| all.append(lowered));
    }
    all.routines.sort_by_key(|routine| routine.span);
    all.skipped.sort();
    (all.routines, all.skipped)
}

#[derive(Default)]
struct Lowered {
    routines: Vec<Routine>,
    skipped: Vec<Skipped>,
}

impl Lowered {
    fn append(&mut self, mut other: Self) {
        self.routines.append(&mut other.routines);
        self.skipped.append(&mut other.skipped);
    }
}

/// The stored routines that exist at a point in a series of migrations, with their overloads.
#[derive(Default)]
struct Live {
    by_name: BTreeMap<Name, Vec<(Identity, Lowered)>>,
    /// The names ever defined on each table or in each schema.
    by_owner: BTreeMap<Name, Vec<Name>>,
}

impl Live {
    fn apply(&mut self, event: Event) {
        match event {
            Event::Define(identity, lowered) => {
                self.remove(identity);
                if let Some(owner) = identity.owner {
                    self.by_owner.entry(owner).or_default().push(identity.name);
                }
                self.by_name
                    .entry(identity.name)
                    .or_default()
                    .push((identity, lowered));
            }
            Event::Drop(identity) => _ = self.remove(identity),
            Event::DropOwner(owner) => {
                for name in self.by_owner.remove(&owner).unwrap_or_default() {
                    let overloads = self.by_name.entry(name).or_default();
                    overloads.retain(|(identity, _)| identity.owner != Some(owner));
                }
            }
            Event::Rename(old, name) => {
                for (identity, mut lowered) in self.remove(old) {
                    lowered.routines.iter_mut().for_each(|it| it.name = name);
                    self.apply(Event::Define(Identity { name, ..identity }, lowered));
                }
            }
        }
    }

    fn remove(&mut self, wanted: Identity) -> Vec<(Identity, Lowered)> {
        let overloads = self.by_name.entry(wanted.name).or_default();
        let removed = overloads.extract_if(.., |(identity, _)| {
            identity.is_trigger == wanted.is_trigger
                && (wanted.arity.is_none() || wanted.arity == identity.arity)
        });
        removed.collect()
    }
}
