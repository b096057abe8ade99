//! Runs the rules over every trace, and keeps one finding for each cause.

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, Race};
use super::{ALL, Check, exposure};
use crate::finding::{Finding, Label, Severity};
use crate::flow::{Trace, Unit};
use crate::isolate::isolate;
use crate::judge::{Access, Pair, Reach, Subject, Verdict, World, judge, pairs};
use crate::model::{Event, EventId};
use crate::source::{Name, Skipped, Span};
use crate::sql::Verb;

/// A draft with its rule's place in [`ALL`], which is also its precedence.
type Ranked<'a> = (usize, Draft<'a>);

/// An event at which a rule may report, and the function that it is in.
pub type Suspect = (Unit, EventId);

/// What became of a pair.
pub enum Outcome<'a> {
    /// No rule sees a race in it.
    Harmless,
    /// A later check of the same thing decides instead.
    Rechecked,
    Protected(&'static str, &'static str),
    Reported(Box<Ranked<'a>>),
}

/// The enabled checks of anything but pairs, each with its rule's rank.
fn checks(selected: &[&str]) -> Vec<(usize, &'static Check)> {
    let enabled = ALL
        .iter()
        .enumerate()
        .filter(|(_, rule)| rule.on_by_default || selected.contains(&rule.name));
    enabled
        .flat_map(|(rank, rule)| rule.checks.iter().map(move |check| (rank, check)))
        .filter(|(_, check)| !matches!(check, Check::Pair(_)))
        .collect()
}

fn drafts_at<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    event: &'a Event,
    checks: &[(usize, &Check)],
) -> Vec<Ranked<'a>> {
    let mut drafts = Vec::new();
    let write = (event.trail.len() == 1)
        .then(|| Access::writing(world, event))
        .flatten();
    let is_migration = world.is_migration(trace.unit);
    for (rank, check) in checks {
        let draft = match (check, &write) {
            (Check::Statement(check), Some(write)) => check(world, trace, write),
            (Check::Event(check), _) if !is_migration => check(world, trace, event),
            _ => None,
        };
        if let Some(draft) = draft {
            drafts.push((*rank, draft));
        }
    }
    drafts.extend(outcomes(world, trace, event).into_iter().filter_map(
        |(_, outcome)| match outcome {
            Outcome::Reported(ranked) => Some(*ranked),
            _ => None,
        },
    ));
    if drafts.is_empty() {
        return drafts;
    }
    drafts
        .into_iter()
        .filter_map(|(rank, draft)| Some((rank, by_reach(world, draft)?)))
        .collect()
}

fn drafts_or_fault<'a>(
    world: &World<'a>,
    (unit, event): Suspect,
    checks: &[(usize, &Check)],
) -> Result<Vec<Ranked<'a>>, Skipped> {
    let drafts = || {
        world.flow.trace(unit).map_or_else(Vec::new, |trace| {
            drafts_at(world, trace, &world.flow[event], checks)
        })
    };
    isolate("applying the rules", world.span(unit), drafts)
}

/// What was made of an event, with the callers that are known so far.
pub struct Suspicion {
    pub at: Suspect,
    pub is_reported: bool,
    /// The functions whose callers decide that.
    pub asked: Vec<Unit>,
}

/// Those of `events` that may hold a finding.
pub fn suspects(
    world: &World,
    events: impl Iterator<Item = Suspect>,
    selected: &[&str],
) -> Vec<Suspicion> {
    let checks = checks(selected);
    let suspect = |event: Suspect| {
        world.forget_callers();
        let is_reported = !drafts_or_fault(world, event, &checks).is_ok_and(|it| it.is_empty());
        let asked = world.asked.take();
        (is_reported || !asked.is_empty()).then_some(Suspicion {
            at: event,
            is_reported,
            asked,
        })
    };
    events.filter_map(suspect).collect()
}

pub fn run(
    world: &World,
    suspects: &[Suspect],
    selected: &[&str],
    faults: &mut Vec<Skipped>,
) -> Vec<Finding> {
    let checks = checks(selected);
    let mut drafts: Vec<Ranked> = suspects
        .iter()
        .filter_map(|event| {
            drafts_or_fault(world, *event, &checks)
                .map_err(|fault| faults.push(fault))
                .ok()
        })
        .flatten()
        .collect();
    for (rank, check) in &checks {
        if let Check::Project(check) = check {
            drafts.extend(check(world).into_iter().map(|draft| (*rank, draft)));
        }
    }
    let drafts = one_per_cause(world, drafts);
    let chosen = drafts
        .into_iter()
        .filter(|(rank, _)| selected.contains(&ALL[*rank].name));
    let mut findings: Vec<Finding> = chosen
        .map(|(rank, draft)| draft.finish(world, ALL[rank].name))
        .collect();
    findings.sort_by_key(|finding| (finding.primary.span, finding.rule));
    findings
}

/// Each read that a write depends on, and what became of that pair.
pub fn outcomes<'a>(
    world: &World<'a>,
    trace: &'a Trace,
    event: &'a Event,
) -> Vec<(Pair<'a>, Outcome<'a>)> {
    let is_write = event.sent().is_some_and(|sent| sent.writes)
        && !world.is_migration(trace.unit)
        && crate::judge::may_pair(world, trace, event);
    let Some(write) = is_write.then(|| Access::writing(world, event)).flatten() else {
        return Vec::new();
    };
    let pairs = pairs(world, trace, write);
    if pairs.iter().all(Pair::is_inner) {
        return Vec::new();
    }
    let races: Vec<std::cell::OnceCell<Option<(usize, Race)>>> =
        pairs.iter().map(|_| Default::default()).collect();
    let race_of = |index: usize| races[index].get_or_init(|| first_race(world, &pairs[index]));
    let outcome = |index: usize, pair: &Pair<'a>| {
        let Some((rank, race)) = race_of(index) else {
            return Outcome::Harmless;
        };
        let is_same_check = |(other, later): &(usize, Race)| {
            other == rank && !race.checked.is_empty() && later.checked == race.checked
        };
        // An insert's race is then the callee's, so the callee's check must be one that a rule sees.
        let decides_inside = |inner: usize| {
            pairs[inner].looks_again_for(pair)
                && (pair.write.verb() == Verb::Update || race_of(inner).is_some())
        };
        let looks_again_safely = |later: &Pair<'a>| {
            let is_tested = |column: &Name| {
                later
                    .facts
                    .iter()
                    .any(|fact| later.read.tested_columns(fact).contains(column))
            };
            !race.checked.is_empty()
                && race.checked.iter().all(is_tested)
                && !later.is_inner()
                && later.is_same_row(world)
                && matches!(judge(world, later, race.subject), Verdict::Protected(_))
        };
        if (index + 1..pairs.len())
            .flat_map(race_of)
            .any(is_same_check)
            || race.subject == Subject::ExistingRow
                && !pair
                    .carried(&pair.write.updated())
                    .iter()
                    .any(|(.., from)| from.is_data())
                && pairs[index + 1..].iter().any(looks_again_safely)
            || race.subject != Subject::ExistingRow && (0..pairs.len()).any(decides_inside)
        {
            return Outcome::Rechecked;
        }
        match judge(world, pair, race.subject) {
            Verdict::Protected(reason) => Outcome::Protected(ALL[*rank].name, reason),
            Verdict::Exposed(exposed) => Outcome::Reported(Box::new(exposure::settle(
                world, pair, *rank, race, &exposed,
            ))),
        }
    };
    let outcomes: Vec<Option<Outcome>> = pairs
        .iter()
        .enumerate()
        .map(|(index, pair)| (!pair.is_inner()).then(|| outcome(index, pair)))
        .collect();
    pairs
        .into_iter()
        .zip(outcomes)
        .filter_map(|(pair, outcome)| Some((pair, outcome?)))
        .collect()
}

fn first_race<'a>(world: &World<'a>, pair: &Pair<'a>) -> Option<(usize, Race<'a>)> {
    ALL.iter().enumerate().find_map(|(rank, rule)| {
        rule.checks.iter().find_map(|check| match check {
            Check::Pair(check) => Some((rank, check(world, pair)?)),
            _ => None,
        })
    })
}

/// Code that cannot overlap with itself gets a note at most.
fn by_reach<'a>(world: &World<'a>, draft: Draft<'a>) -> Option<Draft<'a>> {
    if world.is_migration(draft.unit) {
        return Some(
            draft
                .at_most(Severity::Note)
                .noting("this is a note because a migration runs once"),
        );
    }
    if !draft.needs_concurrency || draft.event.is_detached {
        return Some(draft);
    }
    let is_looping = draft
        .event
        .each
        .as_ref()
        .is_some_and(|each| each.over.is_none());
    let has_one_writer = draft
        .problem
        .engine
        .is_some_and(|engine| engine.has_one_writer());
    let reason = match world.reach(draft.unit, is_looping) {
        Reach::Once => return None,
        Reach::StartUp => {
            "this is a note because only start-up reaches it: it needs two instances that start together"
        }
        // A queue is there for several instances, if there can be several.
        Reach::OneLoop(_)
            if !draft.is_claim || has_one_writer || world.project.settings.single_process =>
        {
            "this is a note because only one spawned loop reaches it: it needs a second instance, or another writer"
        }
        _ => return Some(draft),
    };
    Some(draft.at_most(Severity::Note).noting(reason))
}

fn one_per_cause<'a>(world: &World<'a>, mut drafts: Vec<Ranked<'a>>) -> Vec<Ranked<'a>> {
    // The strongest, the first by precedence, and the nearest to its statement, is kept.
    drafts.sort_by_key(|(rank, draft)| {
        (
            draft.severity == Severity::Note,
            *rank,
            draft.event.trail.len(),
            std::cmp::Reverse(draft.severity),
            draft.primary.span,
        )
    });
    let mut claimed: FxHashMap<Span, Vec<(usize, Option<Span>)>> = FxHashMap::default();
    let mut causes: FxHashMap<(usize, String), usize> = FxHashMap::default();
    let mut statements: FxHashSet<(usize, Span)> = FxHashSet::default();
    let mut kept: Vec<Ranked> = Vec::new();
    for (rank, draft) in drafts {
        let rule = &ALL[rank];
        // Rules that compete claim the write, even where they point at the lock. Only a race on
        // another read is a second finding there.
        let is_rival = |(other, read): &(usize, Option<Span>)| {
            *other == rank
                || (rule.competes
                    && ALL[*other].competes
                    && read.zip(draft.read).is_none_or(|(a, b)| a == b))
        };
        let places = [draft.primary.span, draft.write];
        let is_taken = places.iter().any(|span| {
            claimed
                .get(span)
                .is_some_and(|claims| claims.iter().any(is_rival))
        });
        let mut below = draft.event.trail[1..]
            .iter()
            .filter_map(|span| claimed.get(span))
            .flatten();
        if is_taken || below.any(|(other, _)| *other == rank) {
            continue;
        }
        places
            .into_iter()
            .for_each(|span| claimed.entry(span).or_default().push((rank, draft.read)));
        if rule.is_once_per_statement && !statements.insert((rank, draft.event.origin())) {
            continue;
        }
        let name = world.name(draft.unit);
        let cause = (
            rank,
            format!(
                "{} {}",
                name.rsplit("::").next().unwrap_or_default(),
                draft.message
            ),
        );
        match causes.get(&cause).map(|index| &mut kept[*index].1) {
            Some(first) if !name.is_empty() && is_same_cause(first, &draft) => {
                first.related.push(Label {
                    span: draft.primary.span,
                    text: "the same race is here".to_owned(),
                });
            }
            _ => {
                causes.insert(cause, kept.len());
                kept.push((rank, draft));
            }
        }
    }
    kept
}

/// One function's several writes after one read, or one function written once for each backend.
fn is_same_cause(first: &Draft, other: &Draft) -> bool {
    if first.unit == other.unit {
        return first.read.is_some() && first.read == other.read;
    }
    first.problem.engine != other.problem.engine
}
