//! Writes a query in Diesel's or SeaORM's builder, where it has a plain form there. Knows nothing
//! of remedies.

use heck::ToUpperCamelCase;

use super::names::rust_name;
use super::values::{column_name, mentions};
use crate::engine::Engine;
use crate::library::Library;
use crate::source::Name;
use crate::sql::{
    Assignment, Conflict, ConflictForm, Expr, LockStrength, LockWait, Operator, Placeholder, Query,
    Verb,
};

/// One Rust statement. That of a write binds `rows` (Diesel) or `result` (SeaORM).
pub fn statement(library: Library, engine: Option<Engine>, query: &Query) -> Option<String> {
    // The user has a plain insert already, and needs its error, which `?` would pass on.
    if query.verb == Verb::Insert && query.conflict.is_none() && query.outputs.is_empty() {
        return None;
    }
    let builder = Builder {
        is_diesel: library != Library::SeaOrm,
        module: rust_name(&query.table?),
        engine,
    };
    let (binding, calls) = match library {
        Library::Diesel | Library::DieselAsync => builder.diesel(query)?,
        Library::SeaOrm => builder.sea_orm(query)?,
        _ => return None,
    };
    let wait = match library {
        Library::Diesel => "",
        _ => ".await",
    };
    Some(format!("let {binding} = {}{wait}?;", calls.join("\n    .")))
}

struct Builder {
    is_diesel: bool,
    module: String,
    engine: Option<Engine>,
}

type Chain = (&'static str, Vec<String>);

fn tuple(items: Vec<String>) -> String {
    match &items[..] {
        [one] => one.clone(),
        _ => format!("({})", items.join(", ")),
    }
}

impl Builder {
    fn diesel(&self, query: &Query) -> Option<Chain> {
        let table = format!("{}::table", self.module);
        let mut calls = vec![match query.verb {
            Verb::Select => table,
            Verb::Insert => format!("diesel::insert_into({table})"),
            Verb::Update => format!("diesel::update({table})"),
            Verb::Delete => format!("diesel::delete({table})"),
            Verb::Merge => return None,
        }];
        self.clauses(query, &mut calls)?;
        match query.verb {
            Verb::Select => {
                if is_only_a_lock(query) {
                    calls.push("execute(conn)".to_owned());
                    return Some(("locked", calls));
                }
                calls.push("load::<Row>(conn)".to_owned());
                return Some(("found", calls));
            }
            Verb::Insert => {
                calls.push("values(&new_row)".to_owned());
                if let Some(conflict) = &query.conflict {
                    self.diesel_conflict(conflict, &mut calls)?;
                }
            }
            Verb::Update => calls.push(self.diesel_set(&query.assignments)?),
            _ => {}
        }
        if query.outputs.is_empty() {
            calls.push("execute(conn)".to_owned());
            return Some(("rows", calls));
        }
        calls.push("get_results::<Row>(conn)".to_owned());
        Some(("found", calls))
    }

    fn diesel_conflict(&self, conflict: &Conflict, calls: &mut Vec<String>) -> Option<()> {
        if conflict.form == ConflictForm::OnDuplicateKey {
            calls.push("on_conflict(diesel::dsl::DuplicatedKeys)".to_owned());
        } else if let Some(target) = self.target(conflict) {
            calls.push(format!("on_conflict({})", tuple(target)));
        } else if conflict.assignments.is_empty() {
            calls.push("on_conflict_do_nothing()".to_owned());
            return Some(());
        } else {
            return None;
        }
        if does_nothing(conflict) {
            calls.push("do_nothing()".to_owned());
        } else {
            calls.push("do_update()".to_owned());
            calls.push(self.diesel_set(&conflict.assignments)?);
        }
        conflict.filter.is_empty().then_some(())
    }

    fn diesel_set(&self, assignments: &[Assignment]) -> Option<String> {
        let changes = assignments.iter().map(|each| {
            let column = self.column(each.column);
            Some(match optional_value(each) {
                Some(option) => format!("{option}.map(|value| {column}.eq(value))"),
                None => format!("{column}.eq({})", self.assigned(&each.value)?),
            })
        });
        Some(format!("set({})", tuple(changes.collect::<Option<_>>()?)))
    }

    fn sea_orm(&self, query: &Query) -> Option<Chain> {
        let start = match query.verb {
            Verb::Select => "find()",
            Verb::Insert => "insert(new_row)",
            Verb::Update => "update_many()",
            Verb::Delete => "delete_many()",
            Verb::Merge => return None,
        };
        let mut calls = vec![format!("{}::Entity::{start}", self.module)];
        if query.verb == Verb::Update {
            for each in &query.assignments {
                calls.push(match optional_value(each) {
                    Some(option) => format!(
                        "apply_if({option}, |query, value| query.col_expr({}, Expr::value(value)))",
                        self.column(each.column)
                    ),
                    None => format!("col_expr({})", self.sea_orm_change(each)?),
                });
            }
        }
        self.clauses(query, &mut calls)?;
        if let Some(conflict) = &query.conflict {
            calls.push(self.sea_orm_conflict(conflict)?);
        }
        let (binding, run) = match (query.verb, query.outputs.is_empty()) {
            (Verb::Select, _) => ("found", "all(db)"),
            (Verb::Insert, true) => ("rows", "exec_without_returning(db)"),
            (Verb::Insert, false) => ("found", "exec_with_returning(db)"),
            (_, true) => ("result", "exec(db)"),
            (_, false) => ("found", "exec_with_returning(db)"),
        };
        calls.push(run.to_owned());
        Some((binding, calls))
    }

    fn sea_orm_conflict(&self, conflict: &Conflict) -> Option<String> {
        let mut clause = match self.target(conflict) {
            Some(target) => format!("OnConflict::columns([{}])", target.join(", ")),
            None if conflict.target.is_empty() || does_nothing(conflict) => {
                "OnConflict::new()".to_owned()
            }
            None => return None,
        };
        if conflict.assignments.is_empty() {
            clause += ".do_nothing()";
        }
        for each in &conflict.assignments {
            clause += &if each.value == Expr::Proposed(each.column) {
                format!(".update_column({})", self.column(each.column))
            } else {
                format!(".value({})", self.sea_orm_change(each)?)
            };
        }
        let call = format!("on_conflict({clause}.to_owned())");
        conflict.filter.is_empty().then_some(call)
    }

    fn sea_orm_change(&self, change: &Assignment) -> Option<String> {
        let value = self.assigned(&change.value)?;
        Some(format!("{}, {value}", self.column(change.column)))
    }

    /// The conflict target, if it is only columns.
    fn target(&self, conflict: &Conflict) -> Option<Vec<String>> {
        if conflict.target.is_empty() || !conflict.target_filter.is_empty() {
            return None;
        }
        let parts = conflict.target.iter();
        parts
            .map(|part| Some(self.column(column_name(part)?)))
            .collect()
    }

    fn clauses(&self, query: &Query, calls: &mut Vec<String>) -> Option<()> {
        for test in &query.filter {
            calls.push(format!("filter({})", self.test(test)?));
        }
        for (index, each) in query.order_by.iter().enumerate() {
            let column = self.column(column_name(&each.expr)?);
            let direction = if each.descending { "desc" } else { "asc" };
            calls.push(match (self.is_diesel, index) {
                (true, 0) => format!("order({column}.{direction}())"),
                (true, _) => format!("then_order_by({column}.{direction}())"),
                (false, _) => format!("order_by_{direction}({column})"),
            });
        }
        if let Some(limit) = &query.limit {
            calls.push(format!("limit({})", plain_value(limit)?));
        }
        let Some(lock) = &query.lock else {
            return Some(());
        };
        let call = match (self.is_diesel, lock.wait) {
            (true, LockWait::Block) => "for_update()",
            (true, LockWait::NoWait) => "for_update().no_wait()",
            (true, LockWait::SkipLocked) => "for_update().skip_locked()",
            (false, LockWait::Block) => "lock_exclusive()",
            (false, LockWait::NoWait) => {
                "lock_with_behavior(LockType::Update, LockBehavior::Nowait)"
            }
            (false, LockWait::SkipLocked) => {
                "lock_with_behavior(LockType::Update, LockBehavior::SkipLocked)"
            }
        };
        calls.push(call.to_owned());
        (lock.strength == LockStrength::Update).then_some(())
    }

    fn column(&self, name: Name) -> String {
        if self.is_diesel {
            format!("{}::{}", self.module, rust_name(&name))
        } else {
            format!("{}::Column::{}", self.module, name.to_upper_camel_case())
        }
    }

    fn test(&self, test: &Expr) -> Option<String> {
        let pick = |diesel, sea_orm| if self.is_diesel { diesel } else { sea_orm };
        let (subject, method, argument) = match test {
            Expr::Column { .. } => (test, "eq", "true".to_owned()),
            Expr::IsNull(inner) => (&**inner, "is_null", String::new()),
            Expr::Not(inner) => match &**inner {
                Expr::IsNull(inner) => (&**inner, "is_not_null", String::new()),
                other => (other, "eq", "false".to_owned()),
            },
            Expr::In(needle, list) => {
                let items: Vec<_> = list.iter().map(plain_value).collect::<Option<_>>()?;
                let argument = match &list[..] {
                    [Expr::Placeholder(_)] => items.concat(),
                    _ => format!("[{}]", items.join(", ")),
                };
                (&**needle, pick("eq_any", "is_in"), argument)
            }
            Expr::Binary(operator, left, right) => {
                let method = match operator {
                    Operator::Equal => "eq",
                    Operator::NotEqual => "ne",
                    Operator::Less => "lt",
                    Operator::LessOrEqual => pick("le", "lte"),
                    Operator::Greater => "gt",
                    Operator::GreaterOrEqual => pick("ge", "gte"),
                    _ => return None,
                };
                (&**left, method, plain_value(right)?)
            }
            _ => return None,
        };
        let column = self.column(column_name(subject)?);
        Some(format!("{column}.{method}({argument})"))
    }

    fn assigned(&self, value: &Expr) -> Option<String> {
        Some(match (value, self.is_diesel) {
            (Expr::Column { name, .. }, true) => self.column(*name),
            (Expr::Column { name, .. }, false) => {
                format!("{}.into_expr()", self.column(*name))
            }
            // Diesel has no `excluded` for MySQL, but the value is at hand.
            (Expr::Proposed(name), true) if self.engine?.is_innodb() => rust_name(name),
            (Expr::Proposed(name), true) => {
                format!("diesel::upsert::excluded({})", self.column(*name))
            }
            (Expr::Binary(operator, left, right), _) => {
                let (sign, method) = match operator {
                    Operator::Add => ("+", "add"),
                    Operator::Subtract => ("-", "sub"),
                    _ => return None,
                };
                column_name(left)?;
                let (left, right) = (self.assigned(left)?, plain_value(right)?);
                if self.is_diesel {
                    format!("{left} {sign} {right}")
                } else {
                    format!("{left}.{method}({right})")
                }
            }
            (_, true) => plain_value(value)?,
            (_, false) => format!("Expr::value({})", plain_value(value)?),
        })
    }
}

/// A locking SELECT of nothing but what it picks by, whose rows are of no use.
fn is_only_a_lock(query: &Query) -> bool {
    let is_known = |expr: &Expr| match expr {
        Expr::Column { name, .. } => query.filter.iter().any(|test| mentions(test, *name)),
        other => matches!(other, Expr::Literal(_)),
    };
    query.lock.is_some() && query.limit.is_none() && query.outputs.iter().all(|o| is_known(&o.expr))
}

/// `DO NOTHING`, or MySQL's spelling of it.
fn does_nothing(conflict: &Conflict) -> bool {
    let mut assignments = conflict.assignments.iter();
    assignments.all(|each| column_name(&each.value) == Some(each.column))
}

/// The `Option` in `column = coalesce(value, column)`, which is a field that may be left unset.
fn optional_value(change: &Assignment) -> Option<String> {
    match &change.value {
        Expr::Call(function, args) if function == "coalesce" => match &args[..] {
            [new @ Expr::Placeholder(_), old] if column_name(old) == Some(change.column) => {
                plain_value(new)
            }
            _ => None,
        },
        _ => None,
    }
}

fn plain_value(value: &Expr) -> Option<String> {
    match value {
        Expr::Placeholder(Placeholder::Named(name)) => Some(rust_name(name)),
        Expr::Literal(text) => match text.strip_prefix('\'').and_then(|t| t.strip_suffix('\'')) {
            Some(string) => Some(format!("{:?}", string.replace("''", "'"))),
            None => Some(text.to_string()),
        },
        _ => None,
    }
}
