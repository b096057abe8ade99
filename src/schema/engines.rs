//! The signs of an engine: syntax, names of folders and files, and Cargo's dependencies.

use std::path::Path;

use crate::engine::Engine;
use crate::project::{Dependency, Package, Project};
use crate::source::FileId;
use crate::sql::{Cursor, Evidence, with_lowercase};

/// What the statements of a text say about their engine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Votes {
    postgres: usize,
    mysql: usize,
    sqlite: usize,
    is_mariadb: bool,
    pub excludes_mariadb: bool,
    /// By syntax that is usual in one engine, though SQLite accepts it too.
    pub habit: Option<Engine>,
}

impl Votes {
    pub fn count(&mut self, statement: Cursor) {
        let evidence = Evidence::of(statement.rest);
        self.excludes_mariadb |= evidence.excludes_mariadb;
        self.is_mariadb |= evidence.engine == Some(Engine::Mariadb);
        match evidence.engine {
            Some(Engine::Postgres) => self.postgres += 1,
            Some(Engine::Mysql | Engine::Mariadb) => self.mysql += 1,
            Some(Engine::Sqlite) => self.sqlite += 1,
            None if self.habit.is_some() => {}
            None => {
                self.habit = statement.rest.iter().find_map(|token| {
                    if token.text.starts_with('`') {
                        Some(Engine::Mysql)
                    } else {
                        let is_usual = token.is_any(&["serial", "jsonb"]) || token.text == "$1";
                        is_usual.then_some(Engine::Postgres)
                    }
                });
            }
        }
    }

    /// A dump's header outweighs its statements.
    pub fn count_header(&mut self, text: &str) {
        if let Some(engine) = dump_engine(text) {
            self.is_mariadb = engine == Engine::Mariadb;
            self.excludes_mariadb = engine == Engine::Mysql;
            match engine {
                Engine::Postgres => self.postgres += 1,
                _ => self.mysql += 1,
            }
        }
    }

    pub fn add(&mut self, other: Self) {
        self.postgres += other.postgres;
        self.mysql += other.mysql;
        self.sqlite += other.sqlite;
        self.is_mariadb |= other.is_mariadb;
        self.excludes_mariadb |= other.excludes_mariadb;
        self.habit = self.habit.or(other.habit);
    }

    pub fn proven(&self) -> Option<Engine> {
        let innodb = match self.is_mariadb {
            true => Engine::Mariadb,
            false => Engine::Mysql,
        };
        let counts = [
            (self.sqlite, Engine::Sqlite),
            (self.mysql, innodb),
            (self.postgres, Engine::Postgres),
        ];
        let (count, engine) = counts.into_iter().max_by_key(|(count, _)| *count)?;
        (count > 0).then_some(engine)
    }

    /// The engine of a file that got these votes, by the strongest sign that there is.
    pub fn decide(&self, project: &Project, file: FileId) -> Option<Engine> {
        let named = named_in(&project.sources.file(file).path);
        let proven = match (self.proven(), named) {
            (Some(Engine::Mysql), Some(Engine::Mariadb)) => named,
            (proven, _) => proven,
        };
        (project.dialect_of(file).or(proven).or(named)).or_else(|| of_dependencies(project, file))
    }
}

/// The engine whose dump tool wrote this text.
pub fn dump_engine(text: &str) -> Option<Engine> {
    let header = &text[..text.floor_char_boundary(512)];
    if header.contains("-- PostgreSQL database dump") {
        Some(Engine::Postgres)
    } else if !header.contains("-- MySQL dump") && !header.contains("-- MariaDB dump") {
        None
    } else if header.contains("MariaDB") {
        Some(Engine::Mariadb)
    } else {
        Some(Engine::Mysql)
    }
}

/// The engine to lex a file as, before its statements have been seen.
pub fn lexing_hint(project: &Project, file: FileId) -> Option<Engine> {
    let text = &project.sources.file(file).text;
    let start = &text[..text.floor_char_boundary(1 << 16)];
    let signs = [
        "AUTO_INCREMENT",
        "auto_increment",
        "ENGINE=",
        "\nDELIMITER ",
    ];
    let looks_like_mysql = signs.iter().any(|sign| start.contains(sign));
    dump_engine(text)
        .or(looks_like_mysql.then_some(Engine::Mysql))
        .or_else(|| {
            // The dialects are lexed alike but for these, and the search of manifests is slow.
            let differs = text.contains('\\') || text.contains('#');
            differs.then(|| Votes::default().decide(project, file))?
        })
}

fn named_by(text: &str) -> Option<Engine> {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.find_map(|word| {
        with_lowercase(word, |word| match word {
            "postgres" | "postgresql" | "pg" | "psql" | "pgsql" => Some(Engine::Postgres),
            "mysql" => Some(Engine::Mysql),
            "mariadb" => Some(Engine::Mariadb),
            "sqlite" | "sqlite3" | "rusqlite" | "libsql" => Some(Engine::Sqlite),
            _ => None,
        })
    })
}

/// The engine that the last of a path's parts to name one names.
pub fn named_in(path: &Path) -> Option<Engine> {
    path.iter().rev().find_map(|part| named_by(part.to_str()?))
}

fn of_dependency(dependency: &Dependency) -> impl Iterator<Item = Engine> {
    let is_database_library = ["sqlx", "diesel", "sea_orm", "refinery"]
        .iter()
        .any(|library| dependency.package_name.starts_with(library));
    let features = dependency.features.iter();
    let features = features.filter(move |_| is_database_library);
    features
        .chain([&dependency.package_name])
        .filter_map(|name| named_by(name))
}

/// The only engine that a file's package, or else the whole project, has a driver for.
fn of_dependencies(project: &Project, file: FileId) -> Option<Engine> {
    let package = project.sources.file(file).package;
    let own = package.and_then(|index| project.packages.get(index..=index));
    let engines_of = |packages: &[Package]| -> Vec<Engine> {
        packages
            .iter()
            .flat_map(|package| &package.dependencies)
            .flat_map(of_dependency)
            .collect()
    };
    let own = engines_of(own.unwrap_or_default());
    let engines = if own.is_empty() {
        project
            .driver_engines
            .get_or_init(|| engines_of(&project.packages))
    } else {
        &own
    };
    engines
        .first()
        .copied()
        .filter(|first| engines.iter().all(|other| other.is_like(*first)))
}
