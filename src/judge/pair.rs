//! The reads that a write depends on, found by following its conditions and values.

use super::inline::{anti_join, in_select_list, inline_pairs};
use super::{Access, Inline, Reading, World};
use crate::flow::Trace;
use crate::model::{Change, Dependencies, Dependency, Event, EventId, Fact, Root};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::Verb;

/// The most values that one id is put together from.
const MAX_ID_PARTS: usize = 4;

/// A write that tests such a column notices that another request came between.
const FENCE_WORDS: &[&str] = &[
    "version",
    "revision",
    "etag",
    "xmin",
    "claim",
    "claimed",
    "lease",
    "locked",
    "lock",
    "worker",
    "generation",
];

pub struct Pair<'a> {
    pub trace: &'a Trace,
    pub read: Access<'a>,
    pub write: Access<'a>,
    /// The conditions on the way to the write that concern the read.
    pub facts: Vec<&'a Fact>,
    /// How the write uses the read, if that is a subquery.
    pub inline: Option<Inline>,
}

/// Each read that a write depends on, and each write that makes room for an insert.
pub fn pairs<'a>(world: &World<'a>, trace: &'a Trace, write: Access<'a>) -> Vec<Pair<'a>> {
    let event = write.event;
    let sent = |id: &EventId| world.flow[*id].sent();
    // A race needs one table, except that a test of another can decide a delete or an update.
    let is_near = |id: &EventId| {
        sent(id)
            .is_some_and(|sent| write.verb() == Verb::Delete || sent.tables.contains(&write.table))
    };
    let is_tested =
        |id: &EventId| is_near(id) || write.verb() == Verb::Update && sent(id).is_some();
    let mut ids: Vec<EventId> = event
        .guard
        .iter()
        .flat_map(Fact::events)
        .filter(is_tested)
        .collect();
    // Asking the values costs far more than asking the tables.
    if event.trail.len() == 1 || trace.earlier(event).iter().rev().any(is_near) {
        let in_values = event
            .operands
            .iter()
            .flat_map(|(_, value)| value.dependencies().events());
        ids.extend(in_values.filter(is_near));
    }
    if write.verb() == Verb::Insert {
        let is_delete = |earlier: &&Event| {
            earlier.query().is_some_and(|query| {
                query.table == Some(write.table)
                    && (query.verb == Verb::Delete || query.clears_flag())
            })
        };
        ids.extend(
            world
                .before(trace, event)
                .find(is_delete)
                .map(|delete| delete.id),
        );
    }
    // What a write replaces may be settled by the next one, with no test between them.
    if write.verb() == Verb::Update || write.overwrites() {
        let settles = |later: &&Event| {
            later.step != event.step && later.sent().is_some_and(|sent| sent.computes)
        };
        let amounts = world
            .after(trace, event)
            .take(2)
            .filter(settles)
            .flat_map(|later| later.operands.iter());
        ids.extend(
            amounts
                .flat_map(|(_, value)| value.dependencies().events())
                .filter(is_near),
        );
    }
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter()
        .filter(|id| *id < event.id && trace.contains(*id))
        .flat_map(|id| pairs_with(world, trace, &world.flow[id], write))
        .chain(inline_pairs(world, trace, write))
        .collect()
}

/// One pair for a read, or one for each question that it asks of the write's table.
fn pairs_with<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    event: &'a Event,
    write: Access<'a>,
) -> Vec<Pair<'a>> {
    let is_insert = write.verb() == Verb::Insert;
    // Rows that are picked for having no match are a check for that match.
    if let Some(unmatched) = anti_join(event, write).filter(|_| is_insert) {
        let read = Access::new(world, event, unmatched, write.table);
        return vec![Pair {
            trace,
            read,
            write,
            facts: Vec::new(),
            inline: Some(Inline::Unmatched),
        }];
    }
    let of_items = || {
        write
            .event
            .operands
            .iter()
            .flat_map(|(_, value)| value.item_facts())
            .filter(|fact| fact.is_absence())
    };
    let is_about_read = |fact: &&Fact| fact.concerns(event.id) && fact.failure().is_none();
    let mut facts: Vec<_> = write.event.guard.iter().filter(is_about_read).collect();
    if is_insert {
        facts.extend(of_items().filter(is_about_read));
    }
    let mut reads = in_select_list(world, event, write, &facts);
    if reads.is_empty() {
        reads.extend(
            Access::of(world, event).map(|read| read.on(world, write.table).unwrap_or(read)),
        );
    }
    reads
        .into_iter()
        .filter(|read| {
            read.engine
                .zip(write.engine)
                .is_none_or(|(a, b)| a.is_like(b))
        })
        .map(|read| Pair {
            trace,
            read,
            write,
            facts: facts.clone(),
            inline: None,
        })
        .collect()
}

impl<'a> Pair<'a> {
    /// Both came from one call, and were paired there.
    pub fn is_inner(&self) -> bool {
        self.read.event.step == self.write.event.step && !self.is_one_statement()
    }

    /// Whether the call that writes first looks, for itself, for all that an outer read looked for.
    pub fn looks_again_for(&self, outer: &Self) -> bool {
        let wanted = outer.read.equalities();
        let mut bound = wanted
            .iter()
            .filter(|one| one.term.is_bound() || one.term.expr.subqueries().next().is_some())
            .peekable();
        self.is_inner()
            && self.is_same_table()
            && outer.is_same_table()
            && self.read.verb() == Verb::Select
            && outer.read.verb() == Verb::Select
            && self
                .facts
                .iter()
                .any(|fact| self.read.presence(fact).is_some())
            && bound.peek().is_some()
            && bound.all(|one| self.read.tests_column(one.column))
    }

    pub fn is_one_statement(&self) -> bool {
        self.read.event.id == self.write.event.id
    }

    pub fn is_same_table(&self) -> bool {
        self.read.table == self.write.table
    }

    /// Finding no row leads to the write.
    pub fn is_after_absence(&self) -> bool {
        if matches!(self.inline, Some(Inline::Absent | Inline::Unmatched))
            || self.facts.iter().any(|fact| self.read.is_unmatched(fact))
        {
            return true;
        }
        let mut said = self
            .facts
            .iter()
            .filter_map(|fact| Some((self.read.presence(fact)?, fact.is_certain)));
        said.clone().any(|(found, _)| !found)
            && !said.any(|(found, is_certain)| found && is_certain)
    }

    pub fn is_after_presence(&self) -> bool {
        self.facts
            .iter()
            .any(|fact| self.read.presence(fact) == Some(true))
            || self.is_keyed_by_read()
    }

    /// The write names its rows by what the read returned, so without them it does nothing.
    pub fn is_keyed_by_read(&self) -> bool {
        self.write
            .own_key()
            .data()
            .any(|one| one.origin.root == Root::Row(self.read.event.id))
    }

    /// Whether an event's values come from the read's row, or from one that was looked up by it.
    pub fn feeds(&self, world: &World<'a>, event: &'a Event) -> bool {
        let sources = |event: &'a Event| {
            event
                .operands
                .iter()
                .flat_map(|(_, value)| value.dependencies().data())
                .filter_map(|one| one.origin.root.event())
        };
        let read = self.read.event.id;
        sources(event).any(|id| id == read || sources(&world.flow[id]).any(|id| id == read))
    }

    /// Whether the write changes a row that the read returned.
    pub fn is_same_row(&self, world: &World<'a>) -> bool {
        // A table that is joined to itself gives the columns of two rows, which are not told apart.
        let is_self_join = self.read.query.table == Some(self.read.table)
            && self.read.query.joined.contains(&self.read.table);
        if !self.is_same_table() || is_self_join {
            return false;
        }
        let (theirs, mine) = (self.read.own_key(), self.write.key(world));
        let is_from_read = |one: Dependency| match self.read.reading(one.origin) {
            Reading::Column(column, _) => {
                self.read.is_key_column(column)
                    || self
                        .write
                        .equalities()
                        .iter()
                        .any(|pinned| pinned.column == column)
            }
            Reading::WholeRow => true,
            _ => false,
        };
        let is_new = |one: Dependency| {
            let root = one.origin.root;
            world.is_new_row(root)
                || matches!(root, Root::Fresh(_))
                    && !theirs.data().any(|other| other.origin.root == root)
        };
        let own = self.write.own_key();
        if own.data().next().is_some() && own.data().all(is_new)
            || own
                .data()
                .any(|one| is_new(one) && one.origin.fields().count() == 0)
                && self.write.verb() == Verb::Insert
        {
            return false;
        }
        // A struct that went through code which is not followed has all its inputs in every field.
        let is_blurred = |one: &super::Equality| {
            one.column == "id"
                && one
                    .term
                    .dependencies
                    .data()
                    .filter(|part| part.change == Change::Merged)
                    .count()
                    > MAX_ID_PARTS
        };
        let is_just_made = theirs.data().next().is_some()
            && theirs.data().all(|one| world.is_new_row(one.origin.root));
        if is_just_made || self.write.equalities().iter().any(is_blurred) {
            return false;
        }
        if mine.data().any(is_from_read) {
            return true;
        }
        let is_from_same_list = || {
            self.read.equalities().iter().any(|list| {
                list.is_many
                    && self.write.equalities().iter().any(|one| {
                        one.column == list.column
                            && one.term.is_bound()
                            && one.term.is_same(&list.term)
                    })
            })
        };
        // Of many rows, the write must name one by what was read, or by what they were asked for by.
        if self.read.event.fetch == crate::model::Fetch::All
            && self.read.keys_known()
            && !self.read.is_one_row()
            && self.write.is_one_row()
            && !is_from_same_list()
        {
            return false;
        }
        let mut written = self.write.inserted();
        written.extend(
            self.write
                .equalities()
                .into_iter()
                .map(|one| (one.column, one.term)),
        );
        // A row that another lookup found is the one that that lookup named.
        let lookups = own
            .events()
            .filter_map(|id| Access::of(world, &world.flow[id]));
        let named: Vec<_> = lookups
            .filter(|lookup| lookup.table == self.read.table)
            .flat_map(|lookup| lookup.equalities())
            .map(|one| (one.column, one.term))
            .collect();
        written.extend(named.iter().cloned());
        let is_named_alike = self.read.is_one_row()
            && !named.is_empty()
            && self.read.equalities().iter().all(|pinned| {
                named
                    .iter()
                    .any(|(column, term)| *column == pinned.column && term.is_same(&pinned.term))
            });
        let conflicts = self.read.equalities().iter().any(|pinned| {
            let is_key = self.read.is_key_column(pinned.column);
            is_key
                && written.iter().any(|(column, term)| {
                    *column == pinned.column
                        && (term.differs(&pinned.term)
                            || pinned.term.constant().is_some()
                                && !pinned.term.is_null()
                                && term.value.is_some_and(|value| value.contents().parameters)
                                && term.is_bound())
                })
        });
        // A copy from one key to another: each side has an argument that the other lacks.
        let has_own_argument = |side: &Dependencies, other: &Dependencies| {
            side.data().any(|one| {
                matches!(one.origin.root, Root::Parameter(_))
                    && !other
                        .data()
                        .any(|known| known.origin.root == one.origin.root)
            })
        };
        let is_copy = has_own_argument(&mine, &theirs) && has_own_argument(&theirs, &mine);
        !conflicts
            && !is_copy
            && (is_named_alike
                || mine.overlaps(&theirs)
                || (mine.data().next().is_none() && theirs.data().next().is_none()))
    }

    /// The columns that the write sets from the read, and how: `(written, reading, dependency)`.
    pub fn carried(&self, assignments: &[(Name, super::Term)]) -> Vec<(Name, Reading, Dependency)> {
        let mut all = Vec::new();
        for (column, term) in assignments {
            for one in term
                .dependencies
                .iter()
                .filter(|one| one.origin.root.event() == Some(self.read.event.id))
            {
                let change = if one.is_data() {
                    one.change.max(term.change_in_sql())
                } else {
                    one.change
                };
                all.push((
                    *column,
                    self.read.reading(one.origin),
                    Dependency { change, ..one },
                ));
            }
        }
        all
    }

    /// Whether the write repeats something that was read besides the key, or carries a claim.
    pub fn is_compare_and_set(&self) -> bool {
        self.write.conditions().any(|conjunct| {
            let from_read = self.write.event.dependencies_of(conjunct);
            self.write
                .columns_in(conjunct)
                .filter(|column| !self.write.is_key_column(*column))
                .any(|column| {
                    let is_repeated = from_read.data().any(|one| {
                        self.read.reading(one.origin) == Reading::Column(column, Change::Carried)
                    });
                    has_word(&column, FENCE_WORDS)
                        || self.write.updated().iter().any(|(written, term)| {
                            *written == column && (is_repeated || term.constant().is_some())
                        })
                })
        })
    }
}

/// Whether a write can be in a pair that its callee has not judged, by its table alone. Asking its values costs far more.
pub fn may_pair(world: &World, trace: &Trace, write: &Event) -> bool {
    let Some(query) = write.query().and_then(|query| query.write()) else {
        return false;
    };
    let is_read = |id: &EventId| {
        let event = &world.flow[*id];
        event.step != write.step
            && event
                .sent()
                .zip(query.table)
                .is_some_and(|(sent, table)| sent.tables.contains(&table))
    };
    let is_decided = || {
        write
            .guard
            .iter()
            .flat_map(Fact::events)
            .any(|id| world.flow[id].step != write.step)
    };

    write.trail.len() == 1
        || (query.verb != Verb::Insert
            && (query.verb == Verb::Delete || write.trail.len() <= 2)
            && is_decided())
        || trace.earlier(write).iter().rev().any(is_read)
}
