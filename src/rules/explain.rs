//! What was understood in one function, and what became of each pair of a read and a write.

use super::ALL;
use super::draft::{listed, verb_name};
use super::run::{Outcome, outcomes};
use crate::analysis::{Entry, Explanation, Section};
use crate::flow::Unit;
use crate::judge::{Access, World};
use crate::model::{Action, Change, Dependency, Event, Link, Root, Session};
use crate::source::Span;
use crate::sql::Statement;

pub fn explain(world: &World, line: Span) -> Option<Explanation> {
    let overlaps = |unit: &Unit| {
        let span = world.span(*unit);
        span.file == line.file && span.start < line.end && line.start < span.end
    };
    let innermost = world
        .flow
        .traces()
        .map(|trace| trace.unit)
        .filter(overlaps)
        .min_by_key(|unit| world.span(*unit).size());
    let unit = innermost.or_else(|| {
        world.unit_at(Span {
            start: line.end.saturating_sub(1),
            ..line
        })
    })?;
    let mut sections = Vec::new();
    if let Some(trace) = world.flow.trace(unit) {
        let events = || world.events(trace);
        let pairs = events().flat_map(|event| outcomes(world, trace, event)).map(|(pair, outcome)| Entry {
            span: pair.write.event.site(),
            headline: format!("{} (line {}), then {}", summary(world, pair.read.event), line_of(world, pair.read.event.site()), summary(world, pair.write.event)),
            details: vec![match outcome {
                Outcome::Harmless => "not reported: the read does not decide the write in a way that two requests can break".to_owned(),
                Outcome::Rechecked => "not reported: a later read checks the same thing".to_owned(),
                Outcome::Protected(rule, reason) => format!("not reported as {rule}: {reason}"),
                Outcome::Reported(ranked) => format!("{}: {}", ALL[ranked.0].name, ranked.1.message),
            }],
        });
        let mut tables: Vec<_> = events()
            .filter_map(|event| Access::of(world, event)?.schema)
            .collect();
        tables.sort_by_key(|table| table.name);
        tables.dedup_by_key(|table| table.name);
        let keys = tables.into_iter().map(|table| Entry {
            span: table.span,
            headline: format!(
                "`{}`{}",
                table.name,
                if table.keys_known {
                    ""
                } else {
                    ", whose keys are not all known"
                }
            ),
            details: table
                .keys
                .iter()
                .map(|key| format!("unique on {}", listed(&key.parts)))
                .collect(),
        });
        let callers = world.callers(unit).iter().map(|call| Entry {
            span: call.span,
            headline: world.name(call.caller),
            details: Vec::new(),
        });
        sections = vec![
            Section {
                title: "What it does",
                entries: events().map(|event| entry(world, event)).collect(),
            },
            Section {
                title: "Keys",
                entries: keys.collect(),
            },
            Section {
                title: "Reads that reach writes",
                entries: pairs.collect(),
            },
            Section {
                title: "Callers",
                entries: callers.collect(),
            },
        ];
    }
    Some(Explanation {
        function: world.name(unit),
        sections,
    })
}

fn line_of(world: &World, span: Span) -> usize {
    let text = &world.project.sources.file(span.file).text;
    memchr::memchr_iter(
        b'\n',
        &text.as_bytes()[..text.len().min(span.start as usize)],
    )
    .count()
        + 1
}

fn summary<'a>(world: &World<'a>, event: &'a Event) -> String {
    if let Some(access) = Access::of(world, event) {
        let is_locking = event.sent().is_some_and(|sent| sent.locks_rows);
        return format!(
            "{} `{}`{}",
            verb_name(access.query),
            access.table,
            if is_locking { " with a row lock" } else { "" }
        );
    }
    match &event.action {
        Action::Sql(sent) => match &sent.statement {
            _ if sent.advisory.is_some() => "an advisory lock call",
            Statement::Begin(mode) if mode.immediate => "BEGIN IMMEDIATE",
            Statement::Begin(_) => "BEGIN",
            Statement::SetTransaction(_) => "SET TRANSACTION",
            Statement::Commit => "COMMIT",
            Statement::Rollback | Statement::RollbackToSavepoint => "ROLLBACK",
            Statement::LockTables { .. } => "LOCK TABLE",
            _ => "a statement on no table",
        },
        Action::UnknownSql => "SQL that is not known here",
        Action::Connect => "a connection is taken",
        Action::LastInsertId => "the last id is asked for",
        Action::Lock { .. } => "an in-process lock",
        Action::ExternalLock => "a lock outside the database",
        Action::Permit => "a semaphore's permit",
        Action::Load => "a read of shared memory",
        Action::Store => "a write of shared memory",
        Action::TestFile => "a test for a file",
        Action::CreateFile => "a file is created",
        Action::Effect(_) => "slow work outside the process",
        Action::FanOut => "many futures at once",
        Action::Start => "a task or server starts",
    }
    .to_owned()
}

fn entry<'a>(world: &World<'a>, event: &'a Event) -> Entry {
    let mut details = Vec::new();
    if let Some(session) = &event.session {
        let engine = world
            .engine(event)
            .map_or("an unknown engine", |engine| engine.title());
        details.push(format!("on {}, {engine}", session_name(world, session)));
    }
    if let Some(access) = Access::of(world, event) {
        let pinned = access
            .equalities()
            .into_iter()
            .map(|one| ("where", one.column, one.term));
        let written = access
            .inserted()
            .into_iter()
            .chain(access.updated())
            .map(|(column, term)| ("sets", column, term));
        for (role, column, term) in pinned.chain(written) {
            let inputs: Vec<String> = term
                .dependencies
                .iter()
                .take(4)
                .map(|one| input_name(world, &one))
                .collect();
            let value = term.constant().map_or_else(
                || {
                    if inputs.is_empty() {
                        term.expr.to_string()
                    } else {
                        inputs.join(", ")
                    }
                },
                |it| it.to_string(),
            );
            details.push(format!("{role} `{column}`: {value}"));
        }
    }
    let held: Vec<String> = world
        .held(event)
        .map(|held| {
            format!(
                "{} (line {})",
                summary(world, held),
                line_of(world, held.site())
            )
        })
        .collect();
    details.extend((!held.is_empty()).then(|| format!("while holding: {}", held.join(", "))));
    Entry {
        span: event.site(),
        headline: summary(world, event),
        details,
    }
}

fn session_name(world: &World, session: &Session) -> String {
    match (session.transaction, session.kind.link) {
        (Some(begin), _) => format!(
            "the transaction of line {}",
            line_of(world, world.flow[begin].site())
        ),
        (_, Link::Transaction) => "its caller's transaction".to_owned(),
        (_, Link::Pool) => "a pool".to_owned(),
        _ if session.is_autocommit() => "a connection in autocommit".to_owned(),
        (_, Link::Unknown) => "a handle of unknown kind".to_owned(),
        _ => "a connection".to_owned(),
    }
}

fn input_name(world: &World, one: &Dependency) -> String {
    let line = |id| line_of(world, world.flow[id].site());
    let mut name = match one.origin.root {
        Root::Parameter(index) => format!("argument {}", index + 1),
        Root::Row(id) => format!("row of line {}", line(id)),
        Root::Count(id) => format!("row count of line {}", line(id)),
        Root::Error(id) | Root::Observed(id) => format!("result of line {}", line(id)),
        Root::Fresh(_) => "randomness".to_owned(),
        Root::Clock => "the clock".to_owned(),
        Root::Static(_) | Root::Opaque(_) => "something else".to_owned(),
    };
    one.origin
        .fields()
        .for_each(|field| name.extend([".", &field]));
    if one.change != Change::Carried {
        name.push_str(&format!(" ({:?})", one.change).to_lowercase());
    }
    name
}
