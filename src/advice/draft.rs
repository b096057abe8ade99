//! A fix while it is being written. Knows nothing of any one remedy.

use super::render::Renderer;
use super::{Problem, orm};
use crate::engine::Engine;
use crate::finding::Fix;
use crate::library::Library;
use crate::schema::{Column, Table};
use crate::source::Name;
use crate::sql::{Query, Verb};

pub struct Draft<'a> {
    pub problem: &'a Problem<'a>,
    /// The problem's engine, or the only one that its library speaks to.
    pub engine: Option<Engine>,
    lines: Vec<String>,
    /// What to bind to each statement. It closes the text.
    bindings: Vec<String>,
    sql: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let implied = match problem.library {
            Library::Postgres => Some(Engine::Postgres),
            Library::Mysql => Some(Engine::Mysql),
            Library::Rusqlite | Library::Libsql => Some(Engine::Sqlite),
            _ => None,
        };
        Self {
            problem,
            engine: problem.engine.or(implied),
            lines: Vec::new(),
            bindings: Vec::new(),
            sql: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Fix {
        self.lines.append(&mut self.bindings);
        Fix {
            name: self.problem.remedy.name(),
            text: self.lines.join("\n"),
            sql: self.sql,
        }
    }

    pub fn say(&mut self, prose: impl Into<String>) {
        self.lines.push(prose.into());
    }

    pub fn code(&mut self, code: &str) {
        self.lines
            .extend(code.lines().map(|line| format!("    {line}")));
    }

    /// Adds a statement that has no placeholders.
    pub fn statement(&mut self, sql: impl Into<String>) {
        self.sql.push(sql.into());
    }

    /// Adds a query whose values are all named, as SQL and in the user's ORM. Returns whether it
    /// could be written.
    pub fn query(&mut self, query: &Query) -> bool {
        let Some(mut renderer) = self.renderer(query) else {
            return false;
        };
        let Some(sql) = renderer.query(query) else {
            return false;
        };
        self.sql.push(sql);
        if let Some(code) = orm::statement(self.problem.library, self.engine, query) {
            self.code(&code);
        } else if !renderer.values.is_empty() {
            let verb = match query.verb {
                Verb::Select => "SELECT",
                Verb::Insert | Verb::Merge => "INSERT",
                Verb::Update => "UPDATE",
                Verb::Delete => "DELETE",
            };
            let values: Vec<&str> = renderer.values.iter().map(Name::as_str).collect();
            self.bindings
                .push(format!("Values for the {verb}: {}.", values.join(", ")));
        }
        true
    }

    /// Writes SQL about the table of `query`.
    pub fn renderer(&self, query: &Query) -> Option<Renderer<'a>> {
        let parent = self.problem.parent.map(|(table, ..)| table);
        let table = [self.problem.table, parent]
            .into_iter()
            .flatten()
            .find(|table| Some(table.name) == query.table);
        let row_alias = self.engine == Some(Engine::Mysql) && self.problem.excludes_mariadb;
        Renderer::new(self.engine, row_alias, table, query)
    }

    /// A query with no clauses on the table that the problem is about.
    pub fn subject(&self, verb: Verb) -> Query {
        match (self.problem.table, self.problem.write.or(self.problem.read)) {
            (Some(table), _) => on_table(table, verb),
            (None, Some(query)) => like(query, verb),
            (None, None) => Query::default(),
        }
    }

    pub fn column(&self, name: Name) -> Option<&'a Column> {
        self.problem.table?.column(name)
    }

    /// For a rule about one statement, whichever of the two it was passed as.
    pub fn faulty(&self) -> Option<&'a Query> {
        self.problem.write.or(self.problem.read)
    }

    pub fn is_on(&self, engine: Engine) -> bool {
        self.engine == Some(engine)
    }

    pub fn is_orm(&self) -> bool {
        let library = self.problem.library;
        matches!(
            library,
            Library::Diesel | Library::DieselAsync | Library::SeaOrm
        )
    }

    pub fn is_on_innodb(&self) -> bool {
        self.engine.is_some_and(Engine::is_innodb)
    }
}

pub fn on_table(table: &Table, verb: Verb) -> Query {
    Query {
        verb,
        table: Some(table.name),
        ..Query::default()
    }
}

/// A query with no clauses on the table of another.
pub fn like(query: &Query, verb: Verb) -> Query {
    Query {
        verb,
        table: query.table,
        table_as_written: query.table_as_written.clone(),
        ..Query::default()
    }
}
