//! Replays DDL in order into tables, per database. Knows nothing of how Rust sends DDL.
#![allow(unused_variables)]

mod table;

pub use table::*;

use crate::engine::Engine;
use crate::project::Project;
use crate::source::{FileId, Name, Skipped, Span};

/// Every database of a project.
#[derive(Debug, Default)]
pub struct Catalog {
    pub databases: Vec<Database>,
}

#[derive(Debug, Default)]
pub struct Database {
    /// The folder of its migrations or the file of its schema, relative to the project's root.
    pub origin: std::path::PathBuf,
    pub engine: Option<Engine>,
    /// A `0900` collation or a dump's header shows that it is not MariaDB.
    pub excludes_mariadb: bool,
    pub tables: std::collections::BTreeMap<Name, Table>,
}

/// The DDL of the project's SQL files, parsed but not yet replayed.
#[derive(Debug, Default)]
pub struct FileDefinitions {}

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
        todo!()
    }
}

impl Catalog {
    pub fn replay(
        project: &Project,
        files: FileDefinitions,
        embedded: Vec<EmbeddedDdl>,
    ) -> (Self, Vec<Skipped>) {
        todo!()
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
        todo!()
    }
}
