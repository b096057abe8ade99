//! The names that engines give to constraints declared without one. A later `DROP` needs them.

use super::{Key, Table};
use crate::engine::Engine;
use crate::source::Name;
use crate::sql::Expr;

/// PostgreSQL cuts every name to this many bytes.
const POSTGRES_NAME_LENGTH: usize = 63;

/// An unknown engine names things as PostgreSQL does.
#[derive(Clone, Copy)]
pub struct Namer<'a> {
    pub engine: Option<Engine>,
    pub table: &'a Table,
}

/// Whether two names are one to the engine.
pub fn same(engine: Option<Engine>, left: Name, right: Name) -> bool {
    let cut = |name: Name| &name.as_str()[..name.floor_char_boundary(POSTGRES_NAME_LENGTH)];
    left == right || (engine == Some(Engine::Postgres) && cut(left) == cut(right))
}

fn part_name(part: &Expr) -> Name {
    match part {
        Expr::Call(name, arguments) if name == "collate" && !arguments.is_empty() => {
            part_name(&arguments[0])
        }
        Expr::Column { name, .. } | Expr::Call(name, _) => *name,
        _ => "expr".into(),
    }
}

impl Namer<'_> {
    pub fn key(self, key: &Key, is_index: bool) -> Name {
        let columns: Vec<_> = key.parts.iter().map(part_name).collect();
        let first = columns.first().copied().unwrap_or_default();
        match self.engine {
            Some(Engine::Mysql | Engine::Mariadb) if key.is_primary => "primary".into(),
            Some(Engine::Mysql | Engine::Mariadb) => self.first_free(|number| match number {
                1 => first.to_string(),
                _ => format!("{first}_{number}"),
            }),
            Some(Engine::Sqlite) => {
                self.first_free(|number| format!("sqlite_autoindex_{}_{number}", self.table.name))
            }
            _ if key.is_primary => self.postgres(&[], "pkey"),
            _ => self.postgres(&columns, if is_index { "idx" } else { "key" }),
        }
    }

    pub fn foreign_key(self, columns: &[Name]) -> Name {
        self.innodb("ibfk")
            .unwrap_or_else(|| self.postgres(columns, "fkey"))
    }

    pub fn check(self, condition: &Expr) -> Name {
        let mut columns: Vec<_> = condition.columns().collect();
        columns.dedup();
        let only_column = if columns.len() == 1 {
            &columns[..]
        } else {
            &[]
        };
        self.innodb("chk")
            .unwrap_or_else(|| self.postgres(only_column, "check"))
    }

    pub fn exclusion(self, columns: &[Name]) -> Name {
        self.postgres(columns, "excl")
    }

    fn innodb(self, kind: &str) -> Option<Name> {
        self.engine.filter(|engine| engine.is_innodb())?;
        Some(self.first_free(|number| format!("{}_{kind}_{number}", self.table.name)))
    }

    /// The longer of the table's name and the columns' names is cut until the whole fits.
    fn postgres(self, columns: &[Name], kind: &str) -> Name {
        let columns: Vec<_> = columns.iter().map(Name::as_str).collect();
        let columns = columns.join("_");
        self.first_free(|number| {
            let suffix = match number {
                1 => kind.to_owned(),
                _ => format!("{kind}{}", number - 1),
            };
            let room = POSTGRES_NAME_LENGTH - suffix.len() - 1 - usize::from(!columns.is_empty());
            let mut parts = [self.table.name.as_str(), &columns, &suffix];
            while parts[0].len() + parts[1].len() > room {
                let longer = usize::from(parts[0].len() <= parts[1].len());
                let part = parts[longer];
                parts[longer] = &part[..part.floor_char_boundary(part.len() - 1)];
            }
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            parts.join("_")
        })
    }

    fn first_free(self, name: impl Fn(usize) -> String) -> Name {
        let taken: rustc_hash::FxHashSet<_> = self.table.constraint_names().collect();
        let mut names = (1..).map(|number| Name::from(&name(number)));
        names.find(|name| !taken.contains(name)).unwrap_or_default()
    }
}
