//! Whether a unique key makes two rows collide.

use super::{Access, Equality, Term};
use crate::model::{Tag, Value};
use crate::schema::Key;
use crate::source::Name;
use crate::sql::{Expr, Operator};

#[derive(Clone, Debug)]
pub enum Coverage<'e> {
    /// Equal checked values imply a collision on this key.
    Covered(&'e Key),
    /// With the nearest key, and why it falls short.
    Uncovered(Option<(&'e Key, &'static str)>),
    Unknown,
}

/// Whether some key stops the second of two inserts that both passed the check.
pub fn coverage<'e>(write: &Access<'e>, checked: &[Equality]) -> Coverage<'e> {
    let Some(table) = write.schema else {
        return Coverage::Unknown;
    };
    let mut nearest = None;
    for key in &table.keys {
        match shortfall(write, key, checked) {
            None => return Coverage::Covered(key),
            Some(reason)
                if key_columns(write, key)
                    .any(|name| checked.iter().any(|one| one.column == name)) =>
            {
                nearest = nearest.or(Some((key, reason)));
            }
            Some(_) => {}
        }
    }
    if table.keys_known {
        Coverage::Uncovered(nearest)
    } else {
        Coverage::Unknown
    }
}

/// A key's columns, with generated ones replaced by those that they are computed from.
fn key_columns<'k>(write: &Access<'k>, key: &'k Key) -> impl Iterator<Item = Name> + use<'k> {
    let table = write.schema;
    key.parts
        .iter()
        .flat_map(Expr::columns)
        .flat_map(move |name| {
            let generated = table.and_then(|table| table.column(name)?.generated.as_ref());
            generated.map_or_else(|| vec![name], |expr| expr.columns().collect())
        })
}

fn shortfall(write: &Access, key: &Key, checked: &[Equality]) -> Option<&'static str> {
    let inserted = write.inserted();
    for part in &key.parts {
        let Some(name) = part.columns().next() else {
            return Some("is on something else");
        };
        let column = write.schema.and_then(|table| table.column(name));
        let term = inserted
            .iter()
            .find(|(column, _)| *column == name)
            .map(|(_, term)| term);
        let mut sources = column
            .and_then(|column| column.generated.as_ref())
            .unwrap_or(part)
            .columns();
        let Some(check) = sources.find_map(|name| checked.iter().find(|one| one.column == name))
        else {
            // A column that both rows get the same constant or default for cannot tell them apart.
            let is_fixed = match (term, column.and_then(|column| column.default.as_ref())) {
                (Some(term), _) => {
                    !term.is_null()
                        && (term.constant().is_some()
                            || term.value.and_then(Value::as_constant) == Some(Tag::Default)
                            || is_function_of(term, checked))
                }
                (None, default) => matches!(default, Some(Expr::Literal(_))),
            };
            if is_fixed {
                continue;
            }
            return Some("has more columns than the check tests");
        };
        if picks_other_part(part, &check.part) {
            return Some("is on something else");
        }
        let is_plain = |expr: &Expr| matches!(expr, Expr::Column { .. });
        let is_normalised = column
            .is_some_and(|column| column.ignores_case || column.generated.is_some())
            || term.is_some_and(|term| matches!(term.expr, Expr::Call(..)) || is_case_folded(term))
// Only the parent's own spelling can be stored.
|| write.schema.is_some_and(|table| table.foreign_keys.iter().any(|link| link.columns == [name]));
        if is_plain(part) && !is_plain(&check.part) && !is_normalised {
            return Some("compares values more strictly than the check does");
        }
        let is_nullable = is_plain(part)
            && !key.is_primary
            && column.is_some_and(|column| !column.not_null && column.generated.is_none());
        let is_null_matched = check.term.is_null()
            || matches!(
                check.conjunct,
                Some(Expr::Binary(Operator::NullSafeEqual, ..))
            );
        if is_nullable
            && !key.nulls_not_distinct
            && is_null_matched
            && term.is_none_or(Term::may_be_null)
        {
            return Some("treats every NULL as different");
        }
    }
    let contradicts_check = |conjunct: &Expr| match conjunct {
        Expr::Binary(Operator::Equal, part, wanted) => checked
            .iter()
            .any(|one| one.part.unqualified() == **part && one.term.differs(&write.term(wanted))),
        _ => false,
    };
    key.filter
        .iter()
        .any(|conjunct| is_outside(write, conjunct) || contradicts_check(conjunct))
        .then_some("is partial, and this row is outside it")
}

fn is_case_folded(term: &Term) -> bool {
    let mut steps = term.dependencies.data().flat_map(|one| one.origin.fields());
    steps.any(|name| name.ends_with("lowercase") || name.ends_with("uppercase"))
}

/// Two expressions over one column, such as JSON paths, that look at different parts of it.
fn picks_other_part(key: &Expr, check: &Expr) -> bool {
    let selector = |expr: &Expr| {
        expr.walk().find_map(|part| match part {
            Expr::Literal(text) if text.len() > 2 => Some(*text),
            _ => None,
        })
    };
    selector(key)
        .zip(selector(check))
        .is_some_and(|(a, b)| a != b)
}

/// A value computed from the checked ones alone, such as a slug or a hash.
pub fn is_function_of(term: &Term, checked: &[Equality]) -> bool {
    let mut inputs = term.dependencies.data().peekable();
    inputs.peek().is_some()
        && inputs.all(|input| {
            checked
                .iter()
                .flat_map(|one| one.term.dependencies.data())
                .any(|known| {
                    known.origin.overlaps(&input.origin)
                        && known.origin.fields().count() <= input.origin.fields().count()
                })
        })
}

/// Whether the inserted row is known to fail a conjunct of a partial index's predicate.
fn is_outside(write: &Access, conjunct: &Expr) -> bool {
    let (inner, is_negated) = match conjunct {
        Expr::Not(inner) if matches!(**inner, Expr::IsNull(_)) => (&**inner, true),
        _ => (conjunct, false),
    };
    let Some(wanted) = write.equality(inner).filter(|wanted| !wanted.is_many) else {
        return false;
    };
    let supplied = write
        .inserted()
        .into_iter()
        .find(|(column, _)| *column == wanted.column)
        .map(|(_, term)| term);
    let default = write
        .schema
        .and_then(|table| table.column(wanted.column)?.default.as_ref());
    let actual = supplied.unwrap_or_else(|| {
        default.map_or_else(|| Term::null(write.event), |default| write.term(default))
    });
    if is_negated {
        actual.is_null()
    } else {
        actual.differs(&wanted.term)
    }
}

/// The keys on which an inserted row can meet an existing one.
pub fn colliding_keys<'e>(write: &Access<'e>) -> Vec<&'e Key> {
    let Some(table) = write.schema else {
        return Vec::new();
    };
    let inserted = write.inserted();
    let can_collide = |name: Name| match inserted.iter().find(|(column, _)| *column == name) {
        Some((_, term)) => !term.is_fresh() && !term.is_null(),
        None => table
            .column(name)
            .is_some_and(|column| matches!(column.default, Some(Expr::Literal(_)))),
    };
    let keys: Vec<&Key> = (table.keys.iter())
        .filter(|key| {
            key_columns(write, key).all(can_collide)
                && !key
                    .filter
                    .iter()
                    .any(|conjunct| is_outside(write, conjunct))
        })
        .collect();
    // A key that contains another can only collide with the same row.
    let is_implied = |index: usize| {
        let contains =
            |outer: &Key, inner: &Key| inner.parts.iter().all(|part| outer.parts.contains(part));
        (0..keys.len()).any(|other| {
            other != index
                && contains(keys[index], keys[other])
                && (other < index || !contains(keys[other], keys[index]))
        })
    };
    (0..keys.len())
        .filter(|index| !is_implied(*index))
        .map(|index| keys[index])
        .collect()
}
