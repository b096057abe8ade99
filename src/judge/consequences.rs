//! What follows from a write: the work that goes with it, and whether its outcome is looked at.

use super::Pair;
use super::{Access, Term, World};
use crate::flow::Trace;
use crate::model::{Action, Effect, Event, Fact, Facts, Root, Tag, Test};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::Verb;

/// Tables whose rows only record that something happened, so that one too many does no harm.
const RECORD_WORDS: &[&str] = &[
    "log",
    "audit",
    "history",
    "event",
    "activity",
    "activities",
    "metrics",
    "stats",
    "analytics",
];

/// How many calls away a consequence may be. Further off, it is too often conditional.
const MAX_CONSEQUENCE_DEPTH: usize = 3;

impl<'a> Pair<'a> {
    /// Whether the function returns a value that it drew at random and wrote.
    pub fn returns_drawn(&self, written: &Term) -> bool {
        let returned = self.trace.result.dependencies();
        written.dependencies.data().any(|one| {
            matches!(one.origin.root, Root::Fresh(_))
                && returned.data().any(|other| other.origin == one.origin)
        })
    }

    /// Whether a counter is moved on the strength of these facts.
    pub fn moves_counter(&self, world: &World<'a>, facts: &[&'a Fact]) -> bool {
        self.consequences(world, facts)
            .any(|event| Access::writing(world, event).is_some_and(|other| other.increments()))
    }

    /// Whether a request that fails the test writes the table in another way, and is not refused.
    pub fn writes_otherwise(&self, world: &World<'a>) -> bool {
        let is_failed = |event: &&Event| {
            let mut limits = self
                .facts
                .iter()
                .filter(|fact| matches!(fact.test(), Test::LessThan(_)));
            limits.any(|fact| event.guard.iter().any(|other| other.is_opposite(fact)))
        };
        let others = world.after(self.trace, self.read.event).filter(is_failed);
        others
            .filter_map(|event| Access::writing(world, event))
            .any(|other| other.table == self.write.table)
    }

    /// The facts without which the function fails.
    pub fn needed_for_success(&self) -> Facts {
        self.trace
            .result
            .is(Tag::Ok)
            .if_true
            .unwrap_or_default()
            .retained(|fact| fact.is_certain)
    }

    /// What else happens on the strength of these facts or, with none, of the rows that were read.
    pub fn consequences<'s>(
        &'s self,
        world: &'s World<'a>,
        facts: &'s [&'a Fact],
    ) -> impl Iterator<Item = &'a Event> + 's {
        let (trace, write) = (self.trace, self.write.event);
        let earlier = world.between(trace, self.read.event, write);
        let is_near = |event: &Event| {
            event.trail.len() <= MAX_CONSEQUENCE_DEPTH + usize::from(event.session.is_none())
        };
        let rests_on_read = move |event: &'a Event| match facts {
            [] => {
                self.feeds(world, event)
                    || event
                        .each
                        .as_ref()
                        .and_then(|each| each.over.as_ref())
                        .is_some_and(|items| {
                            items
                                .dependencies()
                                .events()
                                .any(|id| id == self.read.event.id)
                        })
            }
            _ => facts.iter().all(|fact| event.guard.contains(fact)),
        };
        // An update that tests nothing that it sets finds its row for both requests.
        let can_lose = self.write.verb() != Verb::Update
            || self
                .write
                .query
                .assignments
                .iter()
                .any(|one| self.write.tests_column(one.column));
        let follows_outcome = move |event: &Event| {
            can_lose
                && event
                    .guard
                    .iter()
                    .any(|fact| fact.failure().is_none() && fact.events().any(|id| id == write.id))
        };
        // A callee's branches are all one to its caller.
        let is_other_branch = move |event: &Event| {
            event.step == write.step
                && (event.guard.contradicts(&write.guard)
                    || world.are_apart_in_callee(event, write))
        };
        // Work is done for its own sake if a count or a flag decides afterwards whether to write at all.
        let is_before_choice = move |event: &Event| {
            let is_choice = |fact: &Fact| match fact.test() {
                Test::LessThan(_) => fact.events().any(|id| id >= event.id),
                Test::Is(Tag::Bool(_)) => !fact.is_observed() && write.arm != event.arm,
                _ => false,
            };
            event.id < write.id && write.guard.without(&event.guard).iter().any(is_choice)
        };
        earlier
            .chain(world.after(trace, write))
            .filter(move |event| {
                is_near(event)
                    && rests_on_read(event)
                    && !follows_outcome(event)
                    && !is_other_branch(event)
                    && !is_before_choice(event)
            })
    }
}

impl<'a> World<'a> {
    pub fn is_record(&self, table: Name) -> bool {
        table.ends_with("log") || has_word(&table, RECORD_WORDS)
    }

    /// Whether doing this twice leaves a trace: a new row, a moved counter, a message sent.
    pub fn is_unrepeatable(&self, event: &'a Event) -> bool {
        if let Action::Effect(effect) = event.action {
            let mut bodies = event
                .trail
                .iter()
                .rev()
                .take(2)
                .filter_map(|span| self.body(self.unit_at(*span)?));
            return effect == Effect::Mail
                || (effect == Effect::Http && bodies.any(crate::drivers::sends_data));
        }
        Access::writing(self, event).is_some_and(|write| {
            let is_record = self.is_record(write.table);
            let is_fresh = || {
                write
                    .own_key()
                    .iter()
                    .any(|one| matches!(one.origin.root, Root::Fresh(_)))
            };
            let adds_row =
                write.verb() == Verb::Insert && (write.query.conflict.is_none() || is_fresh());
            !is_record && (adds_row || write.increments())
        })
    }

    /// A statement as the function at `depth` of its trail sees it.
    fn in_callee(&self, event: &Event, depth: usize) -> Option<(&'a Trace, &'a Event)> {
        let inner = self.flow.trace(self.unit_at(*event.trail.get(depth)?)?)?;
        let writes = |event: &Event| event.sent().map(|sent| sent.writes);
        let original = self
            .events(inner)
            .find(|other| *other.trail == event.trail[depth..] && writes(other) == writes(event))?;
        Some((inner, original))
    }

    /// Whether two statements of one call are in branches of which only one runs.
    fn are_apart_in_callee(&self, first: &Event, second: &Event) -> bool {
        let both = self.in_callee(first, 1).zip(self.in_callee(second, 1));
        both.is_some_and(|((inner, first), (other, second))| {
            inner.unit == other.unit
                && first.id != second.id
                && !inner.leads(first, second)
                && !inner.leads(second, first)
        })
    }

    /// Whether the function, or any between it and the statement, goes by a write's outcome.
    pub fn is_outcome_used_on_the_way(&self, trace: &'a Trace, write: &'a Event) -> bool {
        let uses_it_below = |depth: usize| {
            self.in_callee(write, depth).is_none_or(|(inner, event)| {
                inner.consulted.contains(&event.id)
                    || self.after(inner, event).any(|later| {
                        later
                            .guard
                            .iter()
                            .any(|fact| fact.failure().is_none() && fact.concerns(event.id))
                    })
            })
        };
        write.fetch == crate::model::Fetch::One
            || self.is_outcome_used(trace, write)
            || (1..write.trail.len()).any(uses_it_below)
    }

    /// Whether anything in the function goes one way or another by a write's outcome.
    pub fn is_outcome_used(&self, trace: &'a Trace, write: &'a Event) -> bool {
        let is_outcome = |root: Root| root == Root::Count(write.id) || root == Root::Row(write.id);
        let mentions = |fact: &Fact| {
            fact.concerns(write.id)
                && fact.operands().any(|value| {
                    value
                        .dependencies()
                        .iter()
                        .any(|one| is_outcome(one.origin.root))
                })
        };
        trace.consulted.contains(&write.id)
            || trace
                .result
                .dependencies()
                .iter()
                .any(|one| is_outcome(one.origin.root))
            || self
                .after(trace, write)
                .any(|later| later.guard.iter().any(mentions))
            || self.is_read_back(trace, write)
    }

    /// Whether the next statement looks for a mark that the write set, which only the winner finds.
    fn is_read_back(&self, trace: &'a Trace, write: &'a Event) -> bool {
        let next = self
            .after(trace, write)
            .find(|later| later.query().is_some());
        let Some((write, read)) =
            Access::writing(self, write).zip(next.and_then(|event| Access::of(self, event)))
        else {
            return false;
        };
        if read.verb() != Verb::Select || read.table != write.table {
            return false;
        }
        let (tests, guards) = (read.equalities(), write.equalities());
        // Both requests move a state to the same value, so it tells neither that it won.
        let is_state = |column: Name| {
            guards
                .iter()
                .any(|one| one.column == column && !one.term.is_null())
        };
        write.updated().iter().any(|(column, term)| {
            term.is_bound()
                && term.constants().is_empty()
                && !is_state(*column)
                && tests
                    .iter()
                    .any(|one| one.column == *column && one.term.is_same(term))
        })
    }
}
