//! An upsert with no unique key to act on.

use super::Check;
use super::draft::{Draft, listed};
use crate::advice::Remedy;
use crate::drivers::error_words;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, World};
use crate::model::Event;
use crate::schema::Key;
use crate::sql::{ConflictForm, Expr, Verb};

pub const CHECKS: &[Check] = &[Check::Event(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, event: &'a Event) -> Option<Draft<'a>> {
    let is_near = event.trail.len() <= 2 && event.sent()?.writes;
    let write = &is_near.then(|| Access::writing(world, event))??;
    let conflict = write.query.conflict.as_ref();
    let relies_on_key = match conflict {
        Some(_) => event.trail.len() == 1,
        None => expects_duplicate(world, trace, write),
    };
    if !relies_on_key {
        return None;
    }
    let target = conflict.map_or(&[][..], |conflict| &conflict.target);
    let target_filter = conflict.map_or(&[][..], |conflict| &conflict.target_filter);
    // A migration meets the table as it was then.
    let table = write.schema.filter(|table| {
        table.keys_known && table.exclusions.is_empty() && !world.is_in_migration(trace.unit)
    })?;
    let inserted = write.inserted();
    let is_known = |expr: &Expr| {
        expr.columns().all(|name| table.column(name).is_some()) && expr.columns().next().is_some()
    };
    // A column that the schema lacks shows that the schema is not this statement's.
    if inserted.is_empty()
        || inserted
            .iter()
            .any(|(name, _)| table.column(*name).is_none())
        || !target.iter().all(is_known)
    {
        return None;
    }
    let columns = |parts: &[Expr]| {
        let mut names: Vec<_> = parts.iter().flat_map(Expr::columns).collect();
        names.sort_unstable();
        names
    };
    let (message, key) = if target.is_empty() {
        let is_supplied = |name| {
            inserted.iter().any(|(column, _)| *column == name)
                || table.column(name).is_some_and(|column| {
                    column.generated.is_some() || matches!(column.default, Some(Expr::Literal(_)))
                })
        };
        let can_act = |key: &Key| columns(&key.parts).into_iter().all(is_supplied);
        if conflict.is_some_and(|conflict| conflict.constraint.is_some())
            || table.keys.iter().any(can_act)
        {
            return None;
        }
        let what = if conflict.is_some() {
            "this upsert"
        } else {
            "this INSERT expects a duplicate error, but"
        };
        let updated = write.updated();
        let is_key = |name: &&_| {
            conflict.is_some_and(|conflict| conflict.form == ConflictForm::Replace)
                || updated.iter().all(|(column, _)| column != *name)
        };
        let key = inserted
            .iter()
            .filter(|(_, term)| !term.is_clock())
            .map(|(name, _)| name)
            .filter(is_key)
            .map(|name| Expr::Column {
                table: None,
                name: *name,
            });
        (
            format!(
                "{what} has no unique key in `{}` to act on, so it always inserts",
                table.name
            ),
            key.collect(),
        )
    } else {
        let matches = |key: &Key| {
            columns(&key.parts) == columns(target)
                && (key.filter.is_empty() || !target_filter.is_empty())
        };
        if table.keys.iter().any(matches) {
            return None;
        }
        let message = format!(
            "no unique key of `{}` matches the conflict target {}, so this statement fails",
            table.name,
            listed(columns(target))
        );
        (message, target.iter().map(Expr::unqualified).collect())
    };
    let mut draft = Draft::new(
        world,
        trace,
        write.event,
        Severity::Error,
        message,
        "this needs a unique key",
    )
    .pointing(table.span, "the table has no such key");
    draft.problem.key = key;
    draft.problem.key_filter = target_filter.iter().map(Expr::unqualified).collect();
    Some(
        draft
            .fixed_by(Remedy::UniqueConstraint)
            .without_concurrency(),
    )
}

/// The function's only statement is a plain insert, and it looks for a duplicate error itself.
fn expects_duplicate<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> bool {
    write.verb() == Verb::Insert
        && world
            .events(trace)
            .filter(|event| event.query().is_some())
            .count()
            == 1
        && world
            .body(trace.unit)
            .is_some_and(|body| error_words(body).recognised(&[]).duplicate)
}
