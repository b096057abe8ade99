//! The test that a column passed on the way to the write that changes it.

use super::checked_key::disjuncts;
use super::checked_key::restated;
use super::draft::Draft;
use super::single_use::is_secret_column;
use crate::finding::Severity;
use crate::judge::{Access, Pair, Reading, Term, World};
use crate::model::{Change, Fact, Tag, Test};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Operator};

/// How a column was tested on the way to the write: by the program, or by the read's own filter.
pub(super) struct Tested<'a> {
    pub facts: Vec<&'a Fact>,
    pub filters: Vec<&'a Expr>,
    /// A filter under which the read must find no row.
    refused: Option<&'a Expr>,
}

impl<'a> Tested<'a> {
    pub fn of(world: &World<'a>, pair: &Pair<'a>, column: Name, new: &Term<'a>) -> Option<Self> {
        let read = &pair.read;
        let is_relative = current_change(world, pair, column, new).is_some();
        // A table of allowed moves names several states, of which each is only a possible one.
        let is_transition = |fact: &Fact| {
            has_word(&column, &["status", "state"])
                && new.is_bound()
                && new.constant().is_none()
                && matches!(fact.test(), Test::Is(Tag::Variant(_) | Tag::Text(_)))
                && (fact.holds
                    || fact.is_certain && new.dependencies.events().all(|id| id != read.event.id))
        };
        // Adding one only counts what happened.
        let is_reward = pair.write.query.assignments.iter().any(|one| matches!(&one.value, Expr::Binary(Operator::Add, own, amount) if own.columns().eq([one.column]) && !matches!(**amount, Expr::Literal(text) if text == "1")));
        // Enough time has passed since the last reward or lease. A refresh that is due does no harm twice.
        let is_due = |fact: &'a Fact| {
            new.is_clock()
                && fact.concerns_time()
                && (is_lease(read.table, column) || is_reward || pair.moves_counter(world, &[fact]))
        };
        // A column that may be NULL is compared only where it is not.
        let may_be_null = read
            .schema
            .and_then(|table| table.column(column))
            .is_some_and(|column| !column.not_null);
        let is_beaten = |fact: &Fact| {
            (fact.is_certain || may_be_null)
                && !new.is_clock()
                && Access::compares_with(fact, new)
                && new.dependencies.events().all(|id| id != read.event.id)
        };
        let is_holder = may_be_null
            && has_word(
                &column,
                &["locked", "claimed", "assignee", "assigned", "holder"],
            );
        let is_test = |fact: &&'a Fact| match is_relative {
            true => read.tested_columns(fact).contains(&column),
            false => {
                read.tests_exactly(fact, column)
                    && (Access::is_undone_by(fact, new)
                        || is_transition(fact)
                        || is_expected(fact, column, new)
                        || is_holder && is_own(fact, new))
                    || read.tested_columns(fact) == [column] && (is_due(fact) || is_beaten(fact))
            }
        };
        let mut facts: Vec<&Fact> = pair.facts.iter().copied().filter(is_test).collect();
        let is_filter = |conjunct: &&'a Expr| match read.equality(conjunct) {
            Some(one) if one.column == column && one.term.is_null() => !new.is_null(),
            Some(one) if one.column == column && one.term.is_bound() => {
                is_secret_column(&column) && new.is_fresh()
            }
            Some(one) => {
                one.column == column
                    && !one.term.is_bound()
                    && (one.term.differs(new)
                        || (new.constants().len() > 1
                            && new.dependencies.events().all(|id| id != read.event.id)))
            }
            None if let Expr::Binary(Operator::Or, ..) = conjunct
                && new.constant().is_some() =>
            {
                let is_left = |part: &'a Expr| {
                    read.equality(part)
                        .is_some_and(|one| one.column == column && one.term.differs(new))
                };
                disjuncts(conjunct)
                    .into_iter()
                    .all(|option| option.walk().any(is_left))
            }
            None => {
                !matches!(conjunct, Expr::Call(..))
                    && read.columns_in(conjunct).any(|name| name == column)
                    && (is_relative || new.is_clock() || new.is_null())
            }
        };
        let filters: Vec<&Expr> = read
            .query
            .filter
            .iter()
            .filter(is_filter)
            .filter(|_| pair.is_after_presence() && read.query.table == Some(read.table))
            .collect();
        // "Is it taken already?" asks for the very state that the write then makes.
        let is_reached = |conjunct: &&'a Expr| match conjunct {
            Expr::Not(inner) if let Expr::IsNull(part) = &**inner => {
                read.columns_in(part).eq([column]) && !new.is_null()
            }
            _ => read.equality(conjunct).is_some_and(|one| {
                one.column == column && new.constant().is_some() && one.term.is_same(new)
            }),
        };
        if let Some(reached) = read
            .query
            .filter
            .iter()
            .find(is_reached)
            .filter(|_| pair.is_after_absence() && read.is_one_row())
        {
            let facts = pair
                .facts
                .iter()
                .copied()
                .filter(|fact| read.presence(fact) == Some(false));
            return Some(Self {
                facts: facts.collect(),
                filters: Vec::new(),
                refused: Some(reached),
            });
        }
        if facts.is_empty() && !filters.is_empty() {
            facts.extend(
                pair.facts
                    .iter()
                    .filter(|fact| read.presence(fact) == Some(true)),
            );
        }
        (!facts.is_empty() || !filters.is_empty()).then_some(Self {
            facts,
            filters,
            refused: None,
        })
    }

    /// The one state that the column was required to be in.
    pub fn state(&self, read: &Access<'a>, column: Name) -> Option<Name> {
        let in_filter = self
            .filters
            .iter()
            .filter_map(|conjunct| read.equality(conjunct))
            .filter(|one| !one.is_many && !one.term.is_null());
        let in_program = self
            .facts
            .iter()
            .filter(|fact| fact.is_certain)
            .find_map(|fact| read.state_in(fact, column));
        in_program.or_else(|| in_filter.into_iter().find_map(|one| one.term.constant()))
    }

    pub fn draft(
        &self,
        world: &World<'a>,
        pair: &Pair<'a>,
        column: Name,
        message: String,
    ) -> Draft<'a> {
        let labels = [
            &*format!("both read `{column}` here, and both pass the test"),
            "and this write does not repeat the test",
        ];
        let mut draft = Draft::of_pair(world, pair, Severity::Error, message, labels);
        let in_program = pair
            .facts
            .iter()
            .filter(|fact| pair.read.tested_columns(fact).contains(&column))
            .filter_map(|fact| pair.read.condition_in(fact, column, &pair.write));
        draft.problem.precondition = in_program
            .chain(
                self.filters
                    .iter()
                    .filter(|conjunct| {
                        pair.read
                            .equality(conjunct)
                            .is_none_or(|one| !one.term.is_bound())
                    })
                    .map(|conjunct| restated(&pair.read, conjunct)),
            )
            .collect();
        draft
            .problem
            .precondition
            .extend(
                self.refused
                    .map(|conjunct| match restated(&pair.read, conjunct) {
                        Expr::Not(inner) => *inner,
                        other => Expr::Not(Box::new(other)),
                    }),
            );
        // Enum variants have no spelling in SQL, so tests of several look alike. The value that was read serves instead.
        if draft.problem.precondition.windows(2).any(|both| {
            both[0] == both[1]
                && both[0]
                    .walk()
                    .any(|part| matches!(part, Expr::Placeholder(_)))
        }) && pair.write.updated().iter().all(|(name, term)| {
            pair.write.relative_change(*name, term).is_none() || *name != column
        }) {
            draft.problem.precondition.clear();
        }
        draft.problem.column = Some(column);
        draft
    }
}

/// Whether a fact says that a row was last changed when the request thinks it was.
pub(super) fn is_expected(fact: &Fact, column: Name, new: &Term) -> bool {
    fact.holds
        && matches!(fact.test(), Test::Equals(_))
        && fact.operands().any(|side| side.contents().parameters)
        && has_word(&column, &["updated", "modified", "etag"])
        && (new.is_clock() || new.is_fresh())
}

/// Whether a fact says that, if anyone has the row, it is the one who is then given it.
pub(super) fn is_own(fact: &Fact, new: &Term) -> bool {
    fact.holds
        && !fact.is_certain
        && matches!(fact.test(), Test::Equals(_))
        && new
            .value
            .is_some_and(|value| fact.operands().any(|side| side == value.peeled()))
}

/// Whether a column says until when a worker has the row.
pub(super) fn is_lease(table: Name, column: Name) -> bool {
    let holds_leases = ["lease", "leases", "lock", "locks"]
        .contains(&table.rsplit('_').next().unwrap_or_default());
    (holds_leases || has_word(&column, &["lease", "leased", "claim", "claimed"]))
        && has_word(&column, &["until", "expires", "expiry"])
}

/// How the write moves a column from its current value, which may no longer be the one that was tested.
pub(super) fn current_change<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    column: Name,
    new: &Term<'a>,
) -> Option<Change> {
    pair.write
        .relative_change(column, new)
        .or_else(|| change_after_second_read(world, pair, column, new))
}

/// The row is read again under a lock, and changed from that value with no new test of it.
fn change_after_second_read<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
    column: Name,
    new: &Term,
) -> Option<Change> {
    new.dependencies
        .data()
        .filter(|one| one.change.is_arithmetic())
        .find_map(|one| {
            let id = one
                .origin
                .root
                .event()
                .filter(|id| *id > pair.read.event.id)?;
            let again = Access::of(world, &world.flow[id])
                .filter(|again| again.table == pair.read.table && again.query.lock.is_some())?;
            let is_tested =
                again.tests_column(column)
                    || pair.write.event.guard.iter().any(|fact| {
                        fact.concerns(id) && again.tested_columns(fact).contains(&column)
                    });
            (again.reading(one.origin) == Reading::Column(column, Change::Carried) && !is_tested)
                .then_some(one.change)
        })
}
