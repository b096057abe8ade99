//! Whether the key that an insert collides on stands for the one that was checked.

use crate::judge::{Access, Equality};
use crate::source::Name;
use crate::sql::Expr;

/// A conflict target on the checked columns stops a twin request, even if the check folds their case.
pub(super) fn resolves_on(write: &Access, key: &[Equality]) -> bool {
    let target = write
        .query
        .conflict
        .iter()
        .flat_map(|conflict| &conflict.target);
    let mut columns = target.flat_map(Expr::columns).peekable();
    columns.peek().is_some() && columns.all(|column| key.iter().any(|one| one.column == column))
}

/// The conflict target is checked in part, and the rest of it is made from what was checked.
pub(super) fn resolves_on_derived(write: &Access, key: &[Equality]) -> bool {
    let target = write
        .query
        .conflict
        .iter()
        .flat_map(|conflict| &conflict.target);
    let columns: Vec<Name> = target.flat_map(Expr::columns).collect();
    let inserted = write.inserted();
    let is_checked = |column: &Name| {
        key.iter()
            .any(|one| one.column == *column && one.term.is_bound())
    };
    let is_derived = |column: &Name| {
        inserted.iter().any(|(name, term)| {
            name == column
                && !term.is_fresh()
                && key
                    .iter()
                    .any(|one| one.term.dependencies.overlaps(&term.dependencies))
        })
    };
    columns.iter().any(is_checked)
        && (write.overwrites()
            || columns
                .iter()
                .all(|column| is_checked(column) || is_derived(column)))
}
