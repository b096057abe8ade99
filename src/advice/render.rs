//! Writes a query on one table as SQL for one engine. A [`Query`] does not keep all of a
//! statement's syntax, so whatever might not come out right gives `None`. Knows nothing of remedies.

use super::names::sql_name;
use crate::engine::Engine;
use crate::schema::Table;
use crate::source::Name;
use crate::sql::{
    Assignment, Conflict, ConflictForm, Expr, LockStrength, LockWait, Operator, Placeholder, Query,
    RowLock, Verb,
};

pub struct Renderer<'a> {
    engine: Option<Engine>,
    /// The proposed row may be called `new`, which MariaDB refuses.
    row_alias: bool,
    schema: Option<&'a Table>,
    name: Option<Name>,
    /// The table, fit to be written into SQL. Empty if the query has none.
    pub table: String,
    /// What to bind, in order.
    pub values: Vec<Name>,
    /// In a conflict clause a bare column is ambiguous.
    qualifies_columns: bool,
}

/// How tightly an expression binds. Engines disagree on other operators, so those bind loosest.
fn tightness(expr: &Expr) -> u8 {
    match expr {
        Expr::Binary(Operator::Other(_), ..) => 0,
        Expr::Binary(Operator::Or, ..) => 1,
        Expr::Binary(Operator::And, ..) => 2,
        Expr::Not(_) => 3,
        Expr::Binary(Operator::Add | Operator::Subtract, ..) => 5,
        Expr::Binary(..) | Expr::IsNull(_) | Expr::In(..) => 4,
        _ => ATOM,
    }
}

const ATOM: u8 = 6;

impl<'a> Renderer<'a> {
    pub fn new(
        engine: Option<Engine>,
        row_alias: bool,
        schema: Option<&'a Table>,
        query: &Query,
    ) -> Option<Self> {
        let declared = schema.map_or("", |table| &table.as_written);
        let table = [declared, &query.table_as_written]
            .into_iter()
            .find(|written| !written.is_empty())
            .map(str::to_owned)
            .or_else(|| query.table.map(|name| sql_name(&name, engine)))
            .unwrap_or_default();
        (!table.contains("__hole")).then_some(Self {
            engine,
            row_alias,
            schema,
            name: query.table,
            table,
            values: Vec::new(),
            qualifies_columns: false,
        })
    }

    pub fn query(&mut self, query: &Query) -> Option<String> {
        let is_simple = query.table == self.name
            && (query.table.is_some() || query.verb == Verb::Select)
            && query.joined.is_empty()
            && query.nested.is_empty()
            && query.derived.is_empty()
            && query.source.is_none()
            && !(query.grouped || query.many_rows || query.has_hidden_clause);
        if !is_simple {
            return None;
        }
        let table = self.table.clone();
        let mut sql = match query.verb {
            Verb::Select if query.table.is_none() => format!("SELECT {}", self.outputs(query)?),
            Verb::Select => format!("SELECT {} FROM {table}", self.outputs(query)?),
            Verb::Insert => self.insert(query)?,
            Verb::Update => format!("UPDATE {table} SET {}", self.set(&query.assignments)?),
            Verb::Delete => format!("DELETE FROM {table}"),
            Verb::Merge => return None,
        };
        sql += &self.where_clause(&query.filter)?;
        if !query.order_by.is_empty() {
            let order = self.list(&query.order_by, ", ", |this, each| {
                let direction = if each.descending { " DESC" } else { "" };
                Some(this.expr(&each.expr)? + direction)
            })?;
            sql += &format!(" ORDER BY {order}");
        }
        if let Some(limit) = &query.limit {
            sql += &format!(" LIMIT {}", self.expr(limit)?);
        }
        if let Some(lock) = &query.lock {
            sql += &self.lock(lock)?;
        }
        if query.verb != Verb::Select && !query.outputs.is_empty() {
            sql += &format!(" RETURNING {}", self.outputs(query)?);
        }
        Some(sql)
    }

    fn outputs(&mut self, query: &Query) -> Option<String> {
        self.list(&query.outputs, ", ", |this, each| this.expr(&each.expr))
    }

    fn insert(&mut self, query: &Query) -> Option<String> {
        let row = &query.assignments;
        let columns = self.list(row, ", ", |this, each| this.column(each.column))?;
        let values = self.list(row, ", ", |this, each| this.expr(&each.value))?;
        let mut sql = format!("INSERT INTO {} ({columns}) VALUES ({values})", self.table);
        if let Some(conflict) = &query.conflict {
            sql += &format!(" {}", self.conflict(conflict)?);
        }
        Some(sql)
    }

    pub fn conflict(&mut self, conflict: &Conflict) -> Option<String> {
        let mut sql = match conflict.form {
            ConflictForm::OnDuplicateKey => {
                let mut values = conflict.assignments.iter().flat_map(|a| a.value.walk());
                let proposes = values.any(|expr| matches!(expr, Expr::Proposed(_)));
                let needs_alias = proposes && self.row_alias;
                let alias = if needs_alias { "AS new " } else { "" };
                format!("{alias}ON DUPLICATE KEY UPDATE")
            }
            ConflictForm::OnConflict => {
                let mut sql = "ON CONFLICT".to_owned();
                if let Some(name) = conflict.constraint {
                    sql += &format!(" ON CONSTRAINT {}", sql_name(&name, self.engine));
                } else if !conflict.target.is_empty() {
                    sql += &format!(" ({})", self.key_parts(&conflict.target)?);
                    sql += &self.where_clause(&conflict.target_filter)?;
                }
                if conflict.assignments.is_empty() {
                    return Some(sql + " DO NOTHING");
                }
                sql + " DO UPDATE SET"
            }
            _ => return None,
        };
        self.qualifies_columns = true;
        sql += &format!(" {}", self.set(&conflict.assignments)?);
        sql += &self.where_clause(&conflict.filter)?;
        self.qualifies_columns = false;
        Some(sql)
    }

    pub fn key_parts(&mut self, parts: &[Expr]) -> Option<String> {
        self.list(parts, ", ", |this, part| this.operand(part, ATOM))
    }

    fn set(&mut self, assignments: &[Assignment]) -> Option<String> {
        self.list(assignments, ", ", |this, each| {
            let column = this.column(each.column)?;
            Some(format!("{column} = {}", this.expr(&each.value)?))
        })
    }

    fn lock(&self, lock: &RowLock) -> Option<String> {
        let strength = match (self.engine?, lock.strength) {
            (Engine::Sqlite, _) => return None,
            (_, LockStrength::Update) => "FOR UPDATE",
            (Engine::Postgres, LockStrength::NoKeyUpdate) => "FOR NO KEY UPDATE",
            (Engine::Postgres, LockStrength::Share) => "FOR SHARE",
            _ => return None,
        };
        let wait = match lock.wait {
            LockWait::Block => "",
            LockWait::NoWait => " NOWAIT",
            LockWait::SkipLocked => " SKIP LOCKED",
        };
        Some(format!(" {strength}{wait}"))
    }

    /// With its leading space; empty if there is nothing to test.
    pub fn where_clause(&mut self, tests: &[Expr]) -> Option<String> {
        if tests.is_empty() {
            return Some(String::new());
        }
        Some(format!(" WHERE {}", self.conjunction(tests)?))
    }

    pub fn conjunction(&mut self, tests: &[Expr]) -> Option<String> {
        self.list(tests, " AND ", |this, test| this.operand(test, 2))
    }

    /// `None` for no items, since no list in SQL may be empty.
    pub fn list<T>(
        &mut self,
        items: &[T],
        separator: &str,
        mut write: impl FnMut(&mut Self, &T) -> Option<String>,
    ) -> Option<String> {
        let written: Option<Vec<String>> = items.iter().map(|item| write(self, item)).collect();
        (!items.is_empty()).then_some(written?.join(separator))
    }

    pub fn column(&self, name: Name) -> Option<String> {
        let is_position = name.starts_with(|c: char| c.is_ascii_digit());
        match self.schema.and_then(|table| table.column(name)) {
            Some(column) if !column.as_written.is_empty() => Some(column.as_written.clone()),
            None if is_position || name.contains("__hole") => None,
            _ => Some(sql_name(&name, self.engine)),
        }
    }

    fn operand(&mut self, expr: &Expr, least_tightness: u8) -> Option<String> {
        let sql = self.expr(expr)?;
        let is_loose = tightness(expr) < least_tightness;
        Some(if is_loose { format!("({sql})") } else { sql })
    }

    pub fn expr(&mut self, expr: &Expr) -> Option<String> {
        Some(match expr {
            Expr::Column { table, .. } if table.is_some() && *table != self.name => return None,
            Expr::Column { name, .. } if self.qualifies_columns => {
                format!("{}.{}", self.table, self.column(*name)?)
            }
            Expr::Column { name, .. } => self.column(*name)?,
            Expr::Star(_) => "*".to_owned(),
            Expr::Proposed(name) => {
                let column = self.column(*name)?;
                match self.engine?.is_innodb() {
                    false => format!("EXCLUDED.{column}"),
                    true if self.row_alias => format!("new.{column}"),
                    true => format!("VALUES({column})"),
                }
            }
            Expr::Placeholder(Placeholder::Named(name)) => self.placeholder(*name),
            Expr::Literal(text) => text.to_string(),
            Expr::Null => "NULL".to_owned(),
            Expr::Default => "DEFAULT".to_owned(),
            Expr::Binary(operator, left, right) => {
                let (left_needs, right_needs) = match tightness(expr) {
                    0 => (ATOM, ATOM),
                    4 => (5, 5),
                    own => (own, own + 1),
                };
                let left = self.operand(left, left_needs)?;
                let right = self.operand(right, right_needs)?;
                format!("{left} {} {right}", self.operator(*operator)?)
            }
            Expr::Not(inner) => match &**inner {
                Expr::IsNull(inner) => format!("{} IS NOT NULL", self.operand(inner, ATOM)?),
                _ => format!("NOT {}", self.operand(inner, ATOM)?),
            },
            Expr::IsNull(inner) => format!("{} IS NULL", self.operand(inner, ATOM)?),
            Expr::In(needle, list) => {
                let needle = self.operand(needle, ATOM)?;
                match &list[..] {
                    [rows @ Expr::Subquery(_)] => format!("{needle} IN {}", self.expr(rows)?),
                    [array @ Expr::Placeholder(_)] if self.engine == Some(Engine::Postgres) => {
                        format!("{needle} = ANY({})", self.expr(array)?)
                    }
                    _ => format!("{needle} IN ({})", self.list(list, ", ", Self::expr)?),
                }
            }
            Expr::Call(name, args) => self.call(name, args)?,
            // One that picks rows. Any other may be correlated, and aliases are not kept.
            Expr::Subquery(query) if query.limit.is_some() => format!("({})", self.query(query)?),
            _ => return None,
        })
    }

    fn call(&mut self, name: &str, args: &[Expr]) -> Option<String> {
        Some(match (name, args) {
            ("interval" | "array" | "over" | "extract" | "position" | "cast", _) => return None,
            // An ORM's filter that applies on some paths only, or an expression that was not read.
            ("maybe" | "unknown", _) => return None,
            _ if name.contains("__hole") => return None,
            ("collate", [inner, Expr::Literal(collation)]) => {
                let collation = sql_name(collation.trim_matches('\''), self.engine);
                format!("{} COLLATE {collation}", self.operand(inner, ATOM)?)
            }
            ("row", _) => format!("({})", self.list(args, ", ", Self::expr)?),
            ("current_timestamp" | "current_date" | "current_time" | "localtimestamp", []) => {
                name.to_uppercase()
            }
            (_, []) => format!("{name}()"),
            _ => format!("{name}({})", self.list(args, ", ", Self::expr)?),
        })
    }

    fn operator(&self, operator: Operator) -> Option<&'static str> {
        Some(match operator {
            Operator::Equal => "=",
            Operator::NullSafeEqual => match self.engine? {
                Engine::Postgres => "IS NOT DISTINCT FROM",
                Engine::Mysql | Engine::Mariadb => "<=>",
                Engine::Sqlite => "IS",
            },
            Operator::NotEqual => "<>",
            Operator::Less => "<",
            Operator::LessOrEqual => "<=",
            Operator::Greater => ">",
            Operator::GreaterOrEqual => ">=",
            Operator::And => "AND",
            Operator::Or => "OR",
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Other(text) => text,
        })
    }

    fn placeholder(&mut self, name: Name) -> String {
        let sigil = match self.engine {
            Some(Engine::Postgres) => '$',
            Some(Engine::Sqlite) => '?',
            _ => {
                self.values.push(name);
                return "?".to_owned();
            }
        };
        let known = self.values.iter().position(|each| *each == name);
        let index = known.unwrap_or_else(|| {
            self.values.push(name);
            self.values.len() - 1
        });
        format!("{sigil}{}", index + 1)
    }
}
