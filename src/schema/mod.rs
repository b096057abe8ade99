//! Replays DDL in order into tables, per database. Knows nothing of how Rust sends DDL.

mod databases;
mod ddl;
mod edit;
pub mod engines;
pub mod layout;
mod naming;
mod replay;
mod sources;
mod table;

pub use databases::Tie;
pub use edit::MAX_TABLE_PARTS;
pub use table::*;

use crate::engine::Engine;
use crate::project::Project;
use crate::source::{FileId, Name, Skipped, Span};

/// Every database of a project.
#[derive(Debug, Default)]
pub struct Catalog {
    pub databases: Vec<Database>,
    /// The tables that are created as temporary, which no other session sees.
    pub temporary: std::collections::BTreeSet<Name>,
}

#[derive(Debug, Default)]
pub struct Database {
    /// The folder of its migrations or the file of its schema, relative to the project's root.
    pub origin: std::path::PathBuf,
    /// `origin`, and the other folders and files that add to it.
    pub parts: Vec<std::path::PathBuf>,
    /// By the index of each package in `Project::packages`.
    pub ties: Vec<Tie>,
    pub engine: Option<Engine>,
    /// A `0900` collation or a dump's header shows that it is not MariaDB.
    pub excludes_mariadb: bool,
    pub tables: std::collections::BTreeMap<Name, Table>,
}

/// The DDL of the project's SQL files, parsed but not yet replayed.
#[derive(Debug, Default)]
pub struct FileDefinitions {
    scripts: Vec<(FileId, ddl::Script)>,
}

/// DDL found in Rust, in the order in which it runs within its file.
#[derive(Debug)]
pub struct EmbeddedDdl {
    pub text: String,
    /// The literal that holds it, or the call that builds it.
    pub span: Span,
    pub engine: Option<Engine>,
}

impl FileDefinitions {
    /// Reads all SQL files, in parallel.
    pub fn read(project: &Project) -> Self {
        sources::read_files(project)
    }
}

impl Catalog {
    pub fn replay(
        project: &Project,
        files: FileDefinitions,
        embedded: Vec<EmbeddedDdl>,
    ) -> (Self, Vec<Skipped>) {
        let mut skipped = Vec::new();
        let sources = sources::gather(project, files, embedded, &mut skipped);
        let definitions = sources.iter().flat_map(|source| &source.definitions);
        let temporary = definitions
            .filter_map(|it| match it.change {
                ddl::Change::CreateTemporary(name) => Some(name),
                _ => None,
            })
            .collect();
        let databases = databases::build(project, sources, &mut skipped);
        skipped.sort_by(|a, b| {
            (a.span, b.is_internal, &a.reason).cmp(&(b.span, a.is_internal, &b.reason))
        });
        skipped.dedup_by_key(|it| it.span);
        (
            Self {
                databases,
                temporary,
            },
            skipped,
        )
    }

    /// The database that code in `file` means by `table`: by configuration, engine, package
    /// dependencies and nearness of folders. `None` if no database that it could mean has it.
    pub fn database_of(
        &self,
        project: &Project,
        table: Name,
        file: FileId,
        engine: Option<Engine>,
    ) -> Option<&Database> {
        let source = project.sources.file(file);
        let tie = |database: &Database| {
            let tie = source.package.and_then(|index| database.ties.get(index));
            tie.copied().unwrap_or(Tie::Shared)
        };
        let configured = project.schema_of(file);
        let possible = self.databases.iter().filter(|database| match configured {
            Some(schema) => database.parts.iter().any(|part| part.starts_with(schema)),
            None => databases::are_alike(database.engine, engine),
        });
        let mut holders = possible.clone().filter(|it| it.tables.contains_key(&table));
        let mut best = holders.next()?;
        let rank = |database: &Database| {
            let is_named = database.engine == engine.or_else(|| engines::named_in(&source.path));
            let nearness = databases::nearness(&source.path, &database.origin);
            (
                tie(database),
                is_named && database.engine.is_some(),
                nearness,
            )
        };
        for other in holders {
            best = if rank(other) > rank(best) {
                other
            } else {
                best
            };
        }
        // A package with a database of its own does not mean an unrelated package's.
        let is_foreign = tie(best) == Tie::None && possible.clone().any(|it| tie(it) == Tie::Owns);
        (!is_foreign).then_some(best)
    }
}
