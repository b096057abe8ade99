//! What a test says about a set of rows, if a write to that set can make it false.

use super::checked_key::is_range;
use crate::judge::{Access, Coverage, Equality, Inline, Pair, Reading, Term, coverage};
use crate::model::{Change, Fact, Fetch, Root, Tag, Test, Value};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Operator, Verb, marks_one_row};

pub(super) enum Rule {
    Overlap,
    Sum,
    Count,
    NoChildren,
    /// The table has no rows at all.
    Empty,
    /// No row is yet in the state that the write gives to one.
    OnlyOne(Name),
    /// The new row's value is beyond the greatest so far.
    Beats(Name),
    /// The latest row is old enough.
    Interval,
}

pub(super) fn broken_rule<'a>(pair: &Pair<'a>) -> Option<Rule> {
    let (read, write) = (&pair.read, &pair.write);
    let of_reading = |reading| match reading {
        Reading::Sum(_) => Some(Rule::Sum),
        Reading::Count(_) => Some(Rule::Count),
        _ => None,
    };
    if pair.inline == Some(Inline::Compared) {
        let tested = read.query.having.first().or(read
            .query
            .outputs
            .first()
            .map(|output| &output.expr));
        return of_reading(read.meaning(tested?));
    }
    if let Some(Inline::Feeds(column)) = pair.inline {
        let is_picked = |(name, term): &(Name, Term)| {
            *name == column
                && matches!(term.expr, Expr::Case(tests, _) if tests.iter().flat_map(Expr::subqueries).any(|test| std::ptr::eq(test, read.query)))
        };
        return write
            .inserted()
            .iter()
            .any(is_picked)
            .then_some(Rule::Count);
    }
    // Adding can break only a ceiling, and removing only a floor.
    let limited = |fact: &&'a Fact| {
        let other = match fact.test() {
            Test::LessThan(other) => other,
            // What is left of a limit, or a comparison that the statement makes itself.
            Test::Is(Tag::Int(0)) if !fact.holds && is_remainder(fact.subject()) => fact.subject(),
            _ if read.comparison_in(fact).is_some() => fact.subject(),
            _ => return None,
        };
        let (low, high) = if fact.holds {
            (fact.subject(), other)
        } else {
            (other, fact.subject())
        };
        // "More than one" refuses an ambiguous lookup, and is no limit that a request uses up.
        if !fact.holds && fact.subject().as_constant() == Some(Tag::Int(1)) && !read.is_aggregate()
        {
            return None;
        }
        let sides: &[_] = match write.verb() {
            Verb::Delete => &[high],
            Verb::Update if leaves_set(pair) => &[high],
            Verb::Insert if !write.overwrites() => &[low],
            _ => &[low, high],
        };
        let mut readings = sides.iter().flat_map(|side| read.readings(side));
        // A sum can be a balance, which a new row takes from.
        let sum = || {
            [low, high]
                .into_iter()
                .flat_map(|side| read.readings(side))
                .find(|reading| matches!(reading, Reading::Sum(_)))
        };
        readings
            .find(|reading| of_reading(*reading).is_some())
            .or_else(sum)
            .filter(|_| read.presence(fact).is_none())
    };
    let limits = pair.facts.iter().filter_map(limited);
    if let Some(rule) = limits
        .filter_map(of_reading)
        .next()
        .filter(|_| read.is_aggregate() || !read.is_one_row())
    {
        return Some(rule);
    }
    if let Some(rule) = empty_table(pair)
        .or_else(|| only_one(pair))
        .or_else(|| past_the_last(pair))
    {
        return Some(rule);
    }
    if relies_on_another(pair) || is_short_of_limit(pair) {
        return Some(Rule::Count);
    }
    if is_sum_in_program(pair) {
        return Some(Rule::Sum);
    }
    if is_overlap_in_program(pair) {
        return Some(Rule::Overlap);
    }
    let ranges: Vec<&Expr> = read
        .other_conjuncts()
        .filter(|conjunct| is_range(read, conjunct))
        .collect();
    if pair.is_after_absence() && !ranges.is_empty() && write.verb() != Verb::Delete {
        let written: Vec<_> = write
            .inserted()
            .into_iter()
            .chain(write.updated())
            .collect();
        let is_written = |conjunct: &&Expr| {
            let bounds = read.event.dependencies_of(conjunct);
            written
                .iter()
                .any(|(_, term)| term.dependencies.overlaps(&bounds) && !term.is_clock())
        };
        let is_plain = write.verb() == Verb::Insert
            && write.query.conflict.is_none()
            && !read.is_one_row()
            && is_surely_empty(pair);
        return if ranges.iter().any(is_written) {
            Some(Rule::Overlap)
        } else {
            is_plain.then_some(Rule::Count)
        };
    }
    // "The first row is special": a count picks a value of the row that changes it.
    let is_picked = |(_, reading, from): &(_, Reading, crate::model::Dependency)| {
        matches!(reading, Reading::Count(_)) && from.change == Change::Chosen
    };
    let inserted: Vec<_> = write
        .inserted()
        .into_iter()
        .filter(|(_, term)| term.constants().len() > 1)
        .collect();
    let is_one_key = matches!(coverage(write, &read.equalities()), Coverage::Covered(_));
    ((read.is_aggregate() || read.query.limit.is_some() && !read.is_one_row())
        && !is_one_key
        && pair.carried(&inserted).iter().any(is_picked))
    .then_some(Rule::Count)
}

/// "Is there an account yet?", and a row of this request's own making is added.
fn empty_table(pair: &Pair) -> Option<Rule> {
    let (read, write) = (&pair.read, &pair.write);
    let is_whole_table = read.query.filter.is_empty()
        && read.query.joined.is_empty()
        && !read.query.has_hidden_clause;
    let is_one_plain_row = write.verb() == Verb::Insert
        && write.query.conflict.is_none()
        && !write.query.many_rows
        && write.event.each.is_none();
    (is_whole_table
        && is_one_plain_row
        && is_surely_empty(pair)
        && write
            .inserted()
            .iter()
            .any(|(_, term)| term.is_bound() && !term.is_clock())
        && !matches!(coverage(write, &[]), Coverage::Covered(_)))
    .then_some(Rule::Empty)
}

/// No row of the set is in some state, by the read's filter or by the program's search, and the write puts one in it.
fn only_one(pair: &Pair) -> Option<Rule> {
    let (read, write) = (&pair.read, &pair.write);
    if write.query.conflict.is_some() || read.is_one_row() {
        return None;
    }
    let column = match write.verb() {
        Verb::Update if is_surely_empty(pair) && write.is_one_row() => {
            let (pinned, updated) = (read.equalities(), write.updated());
            let is_other_row = write.equalities().iter().any(|key| {
                write.is_key_column(key.column) && pinned.iter().all(|one| one.column != key.column)
            });
            let is_exclusive = |one: &Equality| {
                one.term.is_taken_state()
                    || one.term.constant().is_some_and(|state| {
                        matches!(&*state, "active" | "open")
                            || state == "1" && marks_one_row(&one.column)
                    })
            };
            let is_set = |one: &Equality| {
                updated
                    .iter()
                    .any(|(column, new)| *column == one.column && new.is_same(&one.term))
            };
            // A value from the request that no other row may have is `taken_value`'s.
            let takes_value = pinned.iter().any(|one| one.term.is_bound() && is_set(one));
            pinned
                .iter()
                .find(|one| is_exclusive(one) && is_set(one))
                .filter(|_| is_other_row && !takes_value)?
                .column
        }
        Verb::Insert if read.event.fetch == Fetch::All || read.last_by().is_some() => {
            let is_refused = |(column, new): &(Name, Term)| {
                has_word(column, &["status", "state"])
                    && new.constant().is_some()
                    && pair.facts.iter().any(|fact| {
                        !fact.holds
                            && read.tests_exactly(fact, *column)
                            && read.state_in(&fact.with_outcome(true), *column) == new.constant()
                    })
            };
            write.inserted().into_iter().find(is_refused)?.0
        }
        _ => return None,
    };
    let mut key = read.equalities();
    key.extend(
        write
            .inserted()
            .into_iter()
            .filter(|(name, _)| *name == column)
            .map(|(name, term)| Equality::on(name, term)),
    );
    (!matches!(coverage(write, &key), Coverage::Covered(_))).then_some(Rule::OnlyOne(column))
}

/// The greatest value of a column is compared with the one that is added to it, or with the time.
fn past_the_last(pair: &Pair) -> Option<Rule> {
    let (read, write) = (&pair.read, &pair.write);
    if write.verb() != Verb::Insert || write.query.conflict.is_some() {
        return None;
    }
    let inserted = write.inserted();
    let mut limits = pair
        .facts
        .iter()
        .filter(|fact| matches!(fact.test(), Test::LessThan(_)));
    limits.find_map(|fact| {
        let column = fact
            .operands()
            .flat_map(|side| read.readings(side))
            .find_map(|reading| match reading {
                Reading::Greatest(name, _) => Some(name),
                Reading::Column(name, _) => read.last_by().filter(|by| *by == name),
                _ => None,
            })?;
        match inserted.iter().find(|(name, _)| *name == column) {
            Some((_, new)) if !new.is_clock() => (Access::compares_with(fact, new)
                && new.dependencies.events().all(|id| id != read.event.id))
            .then_some(Rule::Beats(column)),
            _ => fact.concerns_time().then_some(Rule::Interval),
        }
    })
}

/// `count != limit`, which two requests can step over together.
fn is_short_of_limit(pair: &Pair) -> bool {
    let read = &pair.read;
    let is_removal = pair.write.verb() == Verb::Delete || leaves_set(pair);
    let is_limit = |fact: &&Fact| {
        let is_count = |side: &Value| read.readings(side).eq([Reading::Count(Change::Carried)]);
        !fact.holds
            && fact.operands().filter(|side| is_count(side)).count() == 1
            && match fact.test() {
                Test::Is(Tag::Int(1)) => is_removal,
                Test::Is(Tag::Int(2..)) | Test::Equals(_) => {
                    pair.write.verb() == Verb::Insert && read.is_aggregate()
                }
                _ => false,
            }
    };
    !read.is_one_row() && pair.facts.iter().any(is_limit)
}

/// Whether a value is computed from several, and only by arithmetic.
fn is_remainder(value: &Value) -> bool {
    let inputs = || value.dependencies().data();
    inputs().count() > 1 && inputs().all(|one| one.change >= Change::Scaled)
}

/// A row leaves the set because another one is still in it.
fn relies_on_another<'a>(pair: &Pair<'a>) -> bool {
    let (read, write) = (&pair.read, &pair.write);
    let is_found = |fact: &&Fact| fact.is_certain && read.presence(fact) == Some(true);
    let skips_own_row = |conjunct: &Expr| matches!(conjunct, Expr::Binary(Operator::NotEqual, part, own) if write.equalities().iter().any(|key| key.term.is_bound() && read.columns_in(part).eq([key.column]) && key.term.is_same(&read.term(own))));
    let passes_over_own_row = |fact: &&'a Fact| {
        pair.needed_for_success().contains(fact)
            && !fact.holds
            && read.event.fetch == Fetch::All
            && read.equality_in(fact).is_some_and(|other| {
                write.equalities().iter().any(|key| {
                    key.column == other.column
                        && key.term.is_bound()
                        && key.term.is_same(&other.term)
                })
            })
    };
    pair.facts.iter().any(is_found)
        && (read.other_conjuncts().any(skips_own_row) || pair.facts.iter().any(passes_over_own_row))
        && !pair.is_keyed_by_read()
        // A write with a condition of its own, beyond its key, does not rest on the other row alone.
        && write.other_conjuncts().next().is_none()
        && (write.verb() == Verb::Delete || leaves_set(pair))
}

/// Rows are loaded and added up, and the total is compared together with the new row's amount.
fn is_sum_in_program(pair: &Pair) -> bool {
    let read = &pair.read;
    let key = pair.write.own_key();
    let saves_old_row = pair.write.overwrites()
        && key
            .data()
            .any(|one| matches!(one.origin.root, Root::Row(_)));
    if read.event.fetch != Fetch::All || read.is_one_row() || saves_old_row {
        return false;
    }
    let inserted = pair.write.inserted();
    let adds_new_amount = |side: &Value| {
        let mut added = side
            .dependencies()
            .data()
            .filter(|one| one.change.is_arithmetic());
        added.any(|one| {
            inserted.iter().any(|(column, amount)| {
                matches!(read.reading(one.origin), Reading::Column(name, _) if name == *column)
                    && !read.holds_text(*column)
                    && amount.dependencies.events().all(|id| id != read.event.id)
                    && amount
                        .dependencies
                        .data()
                        .any(|one| !matches!(one.origin.root, Root::Opaque(_)))
                    && amount.dependencies.overlaps(side.dependencies())
            })
        })
    };
    let mut limits = pair
        .facts
        .iter()
        .filter(|fact| matches!(fact.test(), Test::LessThan(_)));
    limits.any(|fact| fact.operands().any(adds_new_amount))
}

/// Rows are loaded, and two of their columns are compared with the new row's bounds, crosswise.
fn is_overlap_in_program(pair: &Pair) -> bool {
    let read = &pair.read;
    if read.event.fetch != Fetch::All || pair.write.verb() != Verb::Insert {
        return false;
    }
    let inserted = pair.write.inserted();
    let compares = |old: &Value, new: &Value, (mine, theirs): (Name, &Term)| {
        read.readings(old)
            .any(|reading| matches!(reading, Reading::Column(name, _) if name == mine))
            && read.readings(new).next().is_none()
            && theirs.dependencies.overlaps(new.dependencies())
    };
    let limits = || {
        pair.facts.iter().filter_map(|fact| match fact.test() {
            Test::LessThan(other) => Some((fact.subject(), other)),
            _ => None,
        })
    };
    let crosses = |bounds| {
        limits().any(|(low, high)| compares(low, high, bounds) || compares(high, low, bounds))
    };
    let named = |words: &'static [&str]| {
        inserted
            .iter()
            .filter(move |(column, _)| has_word(column, words))
    };
    named(&["start", "from", "begin"]).any(|(start, new_start)| {
        named(&["end", "to", "until"])
            .any(|(end, new_end)| crosses((*start, new_end)) && crosses((*end, new_start)))
    })
}

/// Whether the write happens only if the read found nothing.
pub(super) fn is_surely_empty(pair: &Pair) -> bool {
    pair.inline.is_some()
        || pair
            .facts
            .iter()
            .any(|fact| fact.is_certain && pair.read.presence(fact) == Some(false))
}

/// Whether the update gives a row a value that the read's filter leaves out.
pub(super) fn leaves_set(pair: &Pair) -> bool {
    let required = pair.read.equalities();
    pair.write.updated().iter().any(|(column, new)| {
        required.iter().any(|one| {
            one.column == *column
                && !one.is_many
                && (one.term.differs(new) || one.term.is_null() && new.is_clock())
        })
    })
}
