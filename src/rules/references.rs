//! Write skew across two tables: a column refers to a row, with no foreign key. One function points
//! it only at a row that exists, and another changes a row only while nothing points at it.

use super::draft::{Draft, Race};
use crate::advice::Remedy;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, Pair, Subject, World, pairs};
use crate::model::{Fact, Test};
use crate::source::Name;
use crate::sql::Verb;

/// `from.column` holds a value of `to.key`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Reference {
    from: Name,
    column: Name,
    to: Name,
    key: Name,
}

/// One of the two sides, if the project has the other too: only then is it a rule that its authors keep.
pub fn check<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<Race<'a>> {
    if pair.is_same_table() || pair.read.verb() != Verb::Select || pair.inline.is_some() {
        return None;
    }
    let (reference, other_side): (_, fn(&Pair<'a>) -> Option<Reference>) =
        match points_at_found_row(pair) {
            Some(reference) => (reference, spares_row_in_use),
            None => (spares_row_in_use(pair)?, points_at_found_row),
        };
    let foreign_keys = world
        .table(pair.write.event, reference.from)
        .into_iter()
        .flat_map(|table| &table.foreign_keys);
    if foreign_keys
        .into_iter()
        .any(|key| key.columns.contains(&reference.column))
    {
        return None;
    }
    let reads_this_table = |id| {
        world.flow[id]
            .sent()
            .is_some_and(|sent| !sent.writes && sent.tables.contains(&pair.write.table))
    };
    let is_other_side = |(trace, write): &(&'a Trace, Access<'a>)| {
        write.verb() != Verb::Insert
            && write
                .event
                .guard
                .iter()
                .flat_map(Fact::events)
                .any(reads_this_table)
            && pairs(world, trace, *write)
                .iter()
                .any(|other| other_side(other) == Some(reference))
    };
    let (_, rival) = world
        .writes_to(pair.read.table)
        .filter(is_other_side)
        .min_by_key(|(_, write)| (write.event.trail.len(), write.event.site()))?;
    let Reference {
        from, column, to, ..
    } = reference;
    let message = format!(
        "`{from}.{column}` can be pointed at a `{to}` row while another request takes that row away"
    );
    let labels = [
        "this is tested here",
        "and nothing keeps it as it was until here",
    ];
    let draft = Draft::of_pair(world, pair, Severity::Warning, message, labels)
        .showing(rival.event, "while this changes what was tested")
        .interleaved(&[
            "A: finds the row",
            "B: finds that nothing points at it",
            "A: points at it",
            "B: takes it away → both tests are out of date",
        ]);
    draft
        .fixed_by(Remedy::RowLock)
        .race(Subject::ExistingRow, vec![from, to])
}

fn points_at_found_row(pair: &Pair) -> Option<Reference> {
    let (read, write) = (&pair.read, &pair.write);
    if write.verb() != Verb::Update
        || !pair
            .facts
            .iter()
            .any(|fact| fact.is_certain && read.presence(fact) == Some(true))
    {
        return None;
    }
    let (updated, mut keys) = (write.updated(), read.equalities().into_iter());
    keys.find_map(|key| {
        let (column, _) = updated.iter().find(|(_, term)| {
            term.is_bound()
                && term.is_same(&key.term)
                && term.dependencies.events().next().is_none()
        })?;
        Some(Reference {
            from: write.table,
            column: *column,
            to: read.table,
            key: key.column,
        })
    })
}

fn spares_row_in_use(pair: &Pair) -> Option<Reference> {
    let (read, write) = (&pair.read, &pair.write);
    let mut refusals = pair.facts.iter().filter(|fact| {
        !fact.holds && matches!(fact.test(), Test::Equals(_)) && write.verb() != Verb::Insert
    });
    refusals.find_map(|fact| {
        let pointer = read.equality_in(fact)?;
        let key = write
            .equalities()
            .into_iter()
            .find(|key| key.term.is_same(&pointer.term))?;
        Some(Reference {
            from: read.table,
            column: pointer.column,
            to: write.table,
            key: key.column,
        })
    })
}
