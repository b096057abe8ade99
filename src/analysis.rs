//! Runs the stages in order, from a project's files to findings. Does no I/O.

use std::collections::BTreeSet;

use crate::drivers::{Drivers, VOCABULARY};
use crate::finding::{Coverage, Finding};
use crate::flow::{Analyser, Unit};
use crate::judge::{Access, World};
use crate::project::Project;
use crate::rust::Program;
use crate::schema::{Catalog, FileDefinitions};
use crate::source::{Skipped, Span};
use crate::sql::ConflictForm;
use crate::{routines, rules};

#[derive(Debug, Default)]
pub struct Options {
    /// The names of the rules to run.
    pub rules: Vec<&'static str>,
    /// A line whose function should be explained.
    pub explain: Option<Span>,
    /// Analyse every function, not only those that can matter. The findings are the same.
    pub exhaustive: bool,
}

#[derive(Debug, Default)]
pub struct Analysis {
    /// Sorted by position.
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
    pub skipped: Vec<Skipped>,
    pub catalog: Catalog,
    pub explanation: Option<Explanation>,
}

/// What was understood in one function, and why each pair is or is not reported.
#[derive(Debug, Default)]
pub struct Explanation {
    pub function: String,
    pub sections: Vec<Section>,
}

#[derive(Debug)]
pub struct Section {
    pub title: &'static str,
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Entry {
    pub span: Span,
    pub headline: String,
    pub details: Vec<String>,
}

pub fn run(project: &Project, options: &Options) -> Analysis {
    let read_sql = || {
        (
            Drivers::new(project),
            routines::lower_files(project),
            FileDefinitions::read(project),
        )
    };
    let (program, (drivers, (routines, mut skipped), definitions)) =
        rayon::join(|| Program::index(project, &VOCABULARY), read_sql);
    let explained = options.explain.and_then(|line| {
        program.function_at(Span {
            start: line.end.saturating_sub(1),
            ..line
        })
    });
    let mut analyser = Analyser::new(project, &program, &drivers, &routines);
    analyser.evaluate(&|id| options.exhaustive || explained == Some(id));
    analyser.evaluate_callers(explained.map(Unit::Function).into_iter().collect());
    let (catalog, unread) = Catalog::replay(
        project,
        definitions,
        std::mem::take(&mut analyser.flow.definitions),
    );
    let suspects = suspects(&mut analyser, &catalog, options);
    let world = World::new(&analyser, &catalog);
    let flow = world.flow;
    let findings = rules::run(&world, &suspects, &options.rules, &mut skipped);
    let explanation = options
        .explain
        .and_then(|line| rules::explain(&world, line));
    let coverage = coverage(&world);
    let not_understood = flow.queries.iter().filter_map(|(span, reason)| {
        Some(Skipped {
            span: *span,
            reason: reason.clone()?,
            is_internal: false,
        })
    });
    skipped.extend(
        not_understood
            .chain(unread)
            .chain(program.skipped())
            .chain(flow.skipped.iter().cloned()),
    );
    skipped.sort();
    skipped.dedup_by_key(|one| (one.span, one.is_internal));
    // The process ends soon, and freeing the many small values would take longer than the report.
    drop(world);
    std::mem::forget(analyser);
    std::mem::forget(program);
    Analysis {
        findings,
        coverage,
        skipped,
        catalog,
        explanation,
    }
}

/// The events that may hold a finding. Callers can protect, handle or excuse a race, so those
/// that a verdict asks about are evaluated, and the verdict is reached again.
fn suspects(analyser: &mut Analyser, catalog: &Catalog, options: &Options) -> Vec<rules::Suspect> {
    let traces = analyser.flow.traces();
    let all = traces.flat_map(|trace| trace.events.iter().map(|id| (trace.unit, *id)));
    let mut open = rules::suspects(&World::new(analyser, catalog), all, &options.rules);
    let mut reported = Vec::new();
    while !open.is_empty() {
        let changed =
            analyser.evaluate_callers(open.iter().flat_map(|one| &one.asked).copied().collect());
        let (affected, settled): (Vec<_>, Vec<_>) = open
            .iter()
            .partition(|one| one.asked.iter().any(|unit| changed.contains(unit)));
        reported.extend(
            settled
                .iter()
                .filter(|one| one.is_reported)
                .map(|one| one.at),
        );
        open = rules::suspects(
            &World::new(analyser, catalog),
            affected.iter().map(|one| one.at),
            &options.rules,
        );
    }
    reported.sort_unstable();
    reported
}

fn coverage(world: &World) -> Coverage {
    let databases = &world.catalog.databases;
    let own = || {
        world
            .flow
            .events
            .iter()
            .filter(|event| event.trail.len() == 1 && event.query().is_some())
    };
    let is_unchecked = |write: &Access| {
        let is_upsert = write.query.conflict.as_ref().is_some_and(|conflict| {
            matches!(
                conflict.form,
                ConflictForm::OnDuplicateKey | ConflictForm::Replace
            )
        });
        is_upsert && !write.keys_known()
    };
    let engines: BTreeSet<_> = match databases
        .iter()
        .filter_map(|database| database.engine)
        .collect::<BTreeSet<_>>()
    {
        declared if declared.is_empty() => own().filter_map(|event| world.engine(event)).collect(),
        declared => declared,
    };
    Coverage {
        files: world.project.sources.files.len(),
        queries: world.flow.queries.len(),
        queries_understood: world
            .flow
            .queries
            .values()
            .filter(|problem| problem.is_none())
            .count(),
        tables: databases.iter().map(|database| database.tables.len()).sum(),
        engines: engines.into_iter().collect(),
        unchecked_upserts: own()
            .filter_map(|event| Access::writing(world, event))
            .filter(is_unchecked)
            .count(),
        unmodelled: Drivers::unmodelled_libraries(world.project),
        truncated_functions: world.flow.truncated_functions,
    }
}
