//! Chooses the functions that can matter, and evaluates each once.

use std::rc::Rc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluator::Evaluator;
use super::send::Statements;
use super::summary::Summary;
use super::{Flow, Unit, definitions};
use crate::drivers::Drivers;
use crate::ir::{Body, ConstId, FunctionId};
use crate::isolate::isolate;
use crate::model::Value;
use crate::project::Project;
use crate::routines::{Routine, RoutineKind};
use crate::rust::Program;
use crate::source::{FileId, Name, Span};

/// How many functions may wait on each other's summaries.
const MAX_NESTED_SUMMARIES: usize = 150;

/// The state that outlives the evaluation of one function.
pub(super) struct Analyser<'p> {
    pub project: &'p Project,
    pub program: &'p Program<'p>,
    pub drivers: &'p Drivers,
    pub routines: &'p [Routine],
    pub routines_by_name: FxHashMap<Name, usize>,
    /// By function: whether it may reach a database.
    pub uses_database: &'p [bool],
    /// By function: whether it may reach a network call, a lock or anything else that rules watch.
    pub has_effects: &'p [bool],
    pub is_exhaustive: bool,
    /// `None` while it is being evaluated, or if it has no readable body.
    summaries: FxHashMap<Unit, Option<Rc<Summary>>>,
    nesting: usize,
    pub constants: FxHashMap<ConstId, Value>,
    pub statements: FxHashMap<String, Statements>,
    /// SQL files whose text Rust sends.
    pub loaded_files: FxHashSet<FileId>,
    pub flow: Flow,
}

/// `also` is a function to evaluate even if it cannot matter.
pub fn analyse<'p>(
    project: &'p Project,
    program: &'p Program<'p>,
    drivers: &'p Drivers,
    routines: &'p [Routine],
    is_exhaustive: bool,
    also: Option<FunctionId>,
) -> Flow {
    let (uses_database, has_effects) = rayon::join(
        || program.reaching(&|function| drivers.may_query(project, function)),
        || program.reaching(&|function| drivers.may_have_effect(function)),
    );
    let roots: Vec<FunctionId> = (0..)
        .map(FunctionId)
        .zip(program.functions())
        .filter(|(id, function)| {
            let matters = uses_database[id.0 as usize] || drivers.may_race_locally(function);
            function.has_body && (is_exhaustive || matters || also == Some(*id))
        })
        .map(|(id, _)| id)
        .collect();
    let named = routines
        .iter()
        .enumerate()
        .filter(|(_, routine)| !routine.name.is_empty());
    let mut analyser = Analyser {
        project,
        program,
        drivers,
        routines,
        routines_by_name: named
            .map(|(index, routine)| (routine_key(&routine.name), index))
            .collect(),
        uses_database: &uses_database,
        has_effects: &has_effects,
        is_exhaustive,
        summaries: FxHashMap::default(),
        nesting: 0,
        constants: FxHashMap::default(),
        statements: FxHashMap::default(),
        loaded_files: program.included_files().into_iter().collect(),
        flow: Flow::default(),
    };
    // Evaluation is serial, so that its result is the same on every run; the other threads lower
    // the bodies ahead of it.
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| {
            roots.par_iter().rev().for_each(|&id| _ = program.body(id));
        });
        for &id in &roots {
            analyser.summary(Unit::Function(id));
        }
    });
    for (index, routine) in routines.iter().enumerate() {
        if routine.kind != RoutineKind::Script
            || !analyser.loaded_files.contains(&routine.span.file)
        {
            analyser.summary(Unit::Routine(index));
        }
    }
    definitions::complete(&mut analyser.flow.definitions, project, program, drivers);
    analyser.flow
}

/// `FindDock` in SQL is `find_dock` in Rust.
pub(super) fn routine_key(name: &str) -> Name {
    Name::from(&name.replace('_', "").to_lowercase())
}

impl<'p> Analyser<'p> {
    pub fn body(&self, unit: Unit) -> Option<&'p Body> {
        match unit {
            Unit::Function(id) => self.program.body(id),
            Unit::Routine(index) => Some(&self.routines[index].body),
        }
    }

    pub fn span(&self, unit: Unit) -> Span {
        match unit {
            Unit::Function(id) => self.program.function(id).span,
            Unit::Routine(index) => self.routines[index].span,
        }
    }

    /// `None` for a recursive call, which is then treated as unresolved.
    pub fn summary(&mut self, unit: Unit) -> Option<Rc<Summary>> {
        if let Some(known) = self.summaries.get(&unit) {
            return known.clone();
        }
        if self.nesting >= MAX_NESTED_SUMMARIES {
            self.flow.truncated_functions += 1;
            return None;
        }
        self.summaries.insert(unit, None);
        let nesting = self.nesting;
        self.nesting += 1;
        let outcome = isolate(self.span(unit), || Evaluator::summarise(self, unit));
        self.nesting = nesting;
        let summary = outcome
            .map_err(|fault| self.flow.skipped.push(fault))
            .ok()
            .flatten();
        let summary = summary.map(Rc::new);
        self.summaries.insert(unit, summary.clone());
        summary
    }
}
