//! An upsert that can collide on more than one unique key.

use super::Check;
use super::draft::{Draft, listed};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, World, colliding_keys};
use crate::model::{Dependencies, Origin};
use crate::schema::Key;
use crate::sql::{ConflictForm, Expr};

pub const CHECKS: &[Check] = &[Check::Statement(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> Option<Draft<'a>> {
    let conflict = write.query.conflict.as_ref()?;
    let mut keys = colliding_keys(write);
    let (table, event) = (write.table, write.event);
    let (mut draft, meant) = match conflict.form {
        ConflictForm::OnDuplicateKey | ConflictForm::Replace if keys.len() > 1 => {
            let updated = write.updated();
            let is_replace = conflict.form == ConflictForm::Replace;
            // An update that changes nothing cannot change the wrong row.
            updated.first()?;
            let is_kept = |key: &&&Key| {
                is_replace
                    || !columns(key).any(|name| updated.iter().any(|(column, _)| *column == name))
            };
            let harm = if is_replace {
                "delete two rows"
            } else {
                "update the wrong row"
            };
            let message = format!(
                "this upsert can collide on {} unique keys of `{table}`, and {harm}",
                keys.len()
            );
            let meant = *keys.iter().find(is_kept).unwrap_or(&keys[0]);
            (
                Draft::new(
                    world,
                    trace,
                    event,
                    Severity::Error,
                    message,
                    "any of the keys counts as the conflict",
                )
                .without_concurrency(),
                meant,
            )
        }
        ConflictForm::OnConflict if !conflict.target.is_empty() => {
            let target: Vec<_> = conflict.target.iter().flat_map(Expr::columns).collect();
            let meant = *keys
                .iter()
                .find(|key| columns(key).all(|name| target.contains(&name)))?;
            keys.retain(|key| std::ptr::eq(*key, meant) || shares_input(write, key, meant));
            // With one writer, the first row is whole before the second looks for its target.
            let has_one_writer = write.engine.is_some_and(|engine| engine.has_one_writer());
            if keys.len() < 2 || has_one_writer || world.handles_duplicate(trace, write) {
                return None;
            }
            let message = format!(
                "a concurrent duplicate in `{table}` can fail on a unique key other than {}",
                listed(&target)
            );
            let draft = Draft::new(
                world,
                trace,
                event,
                Severity::Warning,
                message,
                "this names one key only",
            );
            (
                draft.in_lockstep(
                    "finds no conflict",
                    "INSERT",
                    "duplicate key error on the other key",
                ),
                meant,
            )
        }
        _ => return None,
    };
    for key in &keys {
        draft = draft.pointing(key.span, format!("unique on {}", listed(columns(key))));
    }
    draft.problem.key = meant.parts.clone();
    draft.problem.key_exists = true;
    Some(draft.fixed_by(Remedy::UniqueConstraint))
}

fn columns(key: &Key) -> impl Iterator<Item = crate::source::Name> {
    key.parts.iter().flat_map(Expr::columns)
}

/// Whether a key's values are computed from the same input as another's, so that a duplicate
/// collides on both. `digest.sha256` and `digest.sha512` count as one input.
fn shares_input(write: &Access, key: &Key, other: &Key) -> bool {
    let inserted = write.inserted();
    let inputs = |key: &Key| -> Dependencies {
        let terms = inserted
            .iter()
            .filter(|(column, _)| columns(key).any(|name| name == *column));
        terms
            .flat_map(|(_, term)| term.dependencies.data())
            .collect()
    };
    let stem = |origin: Origin| {
        origin
            .fields()
            .map(|name| name.as_str().trim_end_matches(char::is_numeric))
            .filter(|name| !name.is_empty())
            .collect::<Vec<_>>()
    };
    let is_numbered = |origin: Origin| {
        origin
            .fields()
            .any(|name| name.ends_with(char::is_numeric) && name.starts_with(char::is_alphabetic))
    };
    let is_alike =
        |a: Origin, b: Origin| a == b || (a.root == b.root && is_numbered(a) && stem(a) == stem(b));
    let (mine, theirs) = (inputs(key), inputs(other));
    let is_distinct = !columns(key).any(|name| columns(other).any(|shared| shared == name));
    is_distinct
        && !mine.is_empty()
        && mine.iter().all(|one| {
            theirs
                .iter()
                .any(|known| is_alike(one.origin, known.origin))
        })
}
