//! Whether the key that an insert collides on stands for the one that was checked.

use crate::judge::{Access, Equality};
use crate::model::Fetch;
use crate::source::Name;
use crate::sql::Expr;

/// Whether a twin request meets this one's row on the insert's own conflict target.
pub(super) fn stops_twin(read: &Access, write: &Access, key: &[Equality]) -> bool {
    let target = write
        .query
        .conflict
        .iter()
        .flat_map(|conflict| &conflict.target);
    let columns: Vec<Name> = target.flat_map(Expr::columns).collect();
    if columns.is_empty() {
        return false;
    }
    let inserted = write.inserted();
    let is_checked = |column: &Name| key.iter().any(|one| one.column == *column);
    let is_bound = |column: &Name| {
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
    // This holds even if the check folds their case.
    let is_on_checked = columns.iter().all(is_checked);
    let is_on_derived = columns.iter().any(is_bound)
        && (write.overwrites()
            || columns
                .iter()
                .all(|column| is_bound(column) || is_derived(column)));
    // A list that was loaded says less about what is unique than the target does.
    is_on_checked || is_on_derived || read.event.fetch == Fetch::All
}
