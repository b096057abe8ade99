//! Chooses the functions that can matter, and evaluates each once.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::ahead::Lookahead;
use super::evaluator::Evaluator;
use super::send::Statements;
use super::summary::{Ending, MAX_CALL_DEPTH, Summary};
use super::units::ByUnit;
use super::{Flow, Unit, definitions};
use crate::drivers::{Drivers, ErrorWords};
use crate::ir::{Body, ConstId, FunctionId, Type, TypeId};
use crate::isolate::isolate;
use crate::model::{Action, Value};
use crate::project::Project;
use crate::routines::{Routine, RoutineKind};
use crate::rust::{Function, Program};
use crate::source::{FileId, Language, Name, Skipped, Span};

/// How many functions and constants may wait on each other.
pub(super) const MAX_NESTED_SUMMARIES: usize = 150;

/// How far a function has come, once its evaluation has begun.
enum State {
    /// It is being evaluated, or has no readable body.
    Unknown,
    Evaluated(Box<Ending>),
    Summarised(Rc<Summary>),
}

/// The state that outlives the evaluation of one function.
pub struct Analyser<'p> {
    pub project: &'p Project,
    pub program: &'p Program<'p>,
    pub drivers: &'p Drivers,
    pub routines: &'p [Routine],
    pub(super) routines_by_name: FxHashMap<String, usize>,
    pub(super) ahead: Arc<Lookahead<'p>>,
    /// By function: how many calls away a query may be.
    to_query: Vec<u8>,
    /// By function: the same for a network call, a guard or anything else that rules watch.
    to_effect: Vec<u8>,
    /// By function.
    pub(super) is_always_followed: Arc<[bool]>,
    pub(super) suppliers: Vec<FunctionId>,
    pub(super) claim_types: FxHashSet<TypeId>,
    /// The functions whose possible callers have all been evaluated.
    completed: FxHashSet<Unit>,
    states: ByUnit<State>,
    /// The functions that send DDL which their arguments complete.
    pub(super) templates: FxHashSet<Unit>,
    pub(super) nesting: usize,
    pub(super) expression_depth: usize,
    pub(super) constants: FxHashMap<ConstId, Value>,
    pub(super) statements: FxHashMap<String, Statements>,
    /// By the receiver's type, the name, and whether wrappers are seen through.
    pub(super) methods: RefCell<FxHashMap<(Type, Name, bool), SmallVec<FunctionId, 4>>>,
    /// SQL files whose text Rust sends.
    pub(super) loaded_files: FxHashSet<FileId>,
    /// Of the bodies that a verdict has asked about. It outlives each round of verdicts.
    pub error_words: RefCell<FxHashMap<Unit, ErrorWords>>,
    pub flow: Flow,
}

impl<'p> Analyser<'p> {
    pub fn new(
        project: &'p Project,
        program: &'p Program<'p>,
        drivers: &'p Drivers,
        routines: &'p [Routine],
    ) -> Self {
        let named = routines
            .iter()
            .enumerate()
            .filter(|(_, routine)| !routine.name.is_empty());
        let ahead = Arc::new(Lookahead::new(project, program, drivers));
        let may_query = |id| drivers.may_query(project, program.function(id));
        let querying = program.function_ids().filter(|id| may_query(*id));
        let (to_query, to_effect) = ahead.lowering(querying, || {
            (
                program.distances(&may_query),
                program.distances(&|id| drivers.may_have_effect(program.function(id))),
            )
        });
        let mut analyser = Self {
            ahead,
            is_always_followed: Arc::default(),
            project,
            program,
            drivers,
            routines,
            routines_by_name: named
                .map(|(index, routine)| (routine_key(&routine.name), index))
                .collect(),
            to_query,
            to_effect,
            suppliers: Vec::new(),
            claim_types: super::claims::claim_types(program),
            completed: FxHashSet::default(),
            states: ByUnit::default(),
            templates: FxHashSet::default(),
            nesting: 0,
            error_words: RefCell::default(),
            expression_depth: 0,
            constants: FxHashMap::default(),
            statements: FxHashMap::default(),
            methods: RefCell::default(),
            loaded_files: program.included_files().into_iter().collect(),
            // Room that is never used costs nothing, where growing would copy.
            flow: Flow {
                events: Vec::with_capacity(16 * program.functions().len()),
                ..Flow::default()
            },
        };
        analyser.is_always_followed = program
            .function_ids()
            .map(|id| analyser.follows_always(id))
            .collect();
        analyser.suppliers = analyser.find_suppliers();
        analyser
    }

    /// Evaluates every function in which a finding can form, and any that `also` accepts.
    pub fn evaluate(&mut self, also: &dyn Fn(FunctionId) -> bool) {
        let (project, program, drivers) = (self.project, self.program, self.drivers);
        let functions = || (0..).map(FunctionId).zip(program.functions());
        let querying = program
            .function_ids()
            .filter(|id| self.to_query[id.0 as usize] == 0);
        let likely_next = program.distances(&|id| drivers.may_write(project, program.function(id)));
        let likely_next: Vec<_> = program
            .function_ids()
            .filter(|id| likely_next[id.0 as usize] == 1)
            .collect();
        self.evaluate_all(&querying.collect::<Vec<_>>(), &likely_next);
        let to_write = program
            .distances(&|id| self.writes(id) || self.templates.contains(&Unit::Function(id)));
        let can_race = |id: FunctionId, function: &Function| {
            usize::from(to_write[id.0 as usize]) <= MAX_CALL_DEPTH
                || drivers.may_race_locally(project, function)
                || (self.to_query[id.0 as usize] <= 2 && drivers.may_build_query(project, function))
                || (drivers.may_fan_out(function)
                    && (self.uses_database(id) || self.has_effects(id)))
        };
        let others = functions().filter(|(id, function)| can_race(*id, function) || also(*id));
        self.evaluate_all(&others.map(|(id, _)| id).collect::<Vec<_>>(), &[]);
        for (index, routine) in self.routines.iter().enumerate() {
            if routine.kind != RoutineKind::Script
                || !self.loaded_files.contains(&routine.span.file)
            {
                self.evaluate_once(Unit::Routine(index));
            }
        }
        definitions::complete(&mut self.flow, project, program, drivers);
    }

    /// Whether a function, once evaluated, turns out to write or lock, itself or by a stored routine.
    fn writes(&self, id: FunctionId) -> bool {
        let Some(trace) = self.flow.trace(Unit::Function(id)) else {
            return false;
        };
        let may_write = self
            .drivers
            .may_write(self.project, self.program.function(id));
        trace.events.iter().map(|id| &self.flow[*id]).any(|event| {
            let is_in_routine =
                || self.project.sources.file(event.origin().file).language == Language::Sql;
            event.session.is_some()
                && !matches!(event.action, Action::Connect)
                && !event.sent().is_some_and(|sent| sent.is_plain_read)
                && (may_write && event.trail.len() <= 2 || event.trail.len() > 1 && is_in_routine())
        })
    }

    /// Evaluates whatever may call these. Returns those for which that was still to do.
    pub fn evaluate_callers(&mut self, mut units: Vec<Unit>) -> FxHashSet<Unit> {
        units.retain(|unit| self.completed.insert(*unit));
        let callers_of = |unit: &Unit| match unit {
            Unit::Function(id) => self.program.possible_callers(*id),
            Unit::Routine(_) => Vec::new(),
        };
        let (mut callers, mut changed) = (Vec::new(), FxHashSet::default());
        for unit in units {
            let mut unseen = callers_of(&unit);
            unseen.retain(|id| self.states.get(Unit::Function(*id)).is_none());
            changed.extend((!unseen.is_empty()).then_some(unit));
            callers.append(&mut unseen);
        }
        callers.sort_unstable();
        self.evaluate_all(&callers, &[]);
        changed
    }

    /// Evaluation is serial, so that its result is the same on every run. Another thread prepares
    /// the functions ahead of it, and then those that are likely to come next.
    fn evaluate_all(&mut self, functions: &[FunctionId], likely_next: &[FunctionId]) {
        let (ahead, is_likely) = (self.ahead.clone(), self.is_always_followed.clone());
        ahead.preparing(
            functions.iter().chain(likely_next).copied(),
            &is_likely,
            || {
                for &id in functions {
                    self.evaluate_once(Unit::Function(id));
                }
            },
        );
    }

    /// Whether a call of it can show its caller a query.
    pub(super) fn uses_database(&self, id: FunctionId) -> bool {
        usize::from(self.to_query[id.0 as usize]) <= MAX_CALL_DEPTH + 1
    }

    pub(super) fn reaches_database(&self, id: FunctionId) -> bool {
        self.to_query[id.0 as usize] != u8::MAX
    }

    pub(super) fn has_effects(&self, id: FunctionId) -> bool {
        usize::from(self.to_effect[id.0 as usize]) <= MAX_CALL_DEPTH
    }
}

/// `FindDock` in SQL is `find_dock` in Rust.
pub(super) fn routine_key(name: &str) -> String {
    let mut key = name.to_lowercase();
    key.retain(|letter| letter != '_');
    key
}

impl<'p> Analyser<'p> {
    pub(super) fn body(&self, unit: Unit) -> Option<&'p Body> {
        match unit {
            Unit::Function(id) => self.program.body(id),
            Unit::Routine(index) => Some(&self.routines[index].body),
        }
    }

    pub(super) fn span(&self, unit: Unit) -> Span {
        match unit {
            Unit::Function(id) => self.program.function(id).span,
            Unit::Routine(index) => self.routines[index].span,
        }
    }

    /// Names a function that is analysed only up to a limit.
    pub(super) fn truncate(&mut self, unit: Unit, reason: String) {
        self.flow.truncated_functions += 1;
        self.flow.skipped.push(Skipped {
            span: self.span(unit),
            reason,
            is_internal: false,
        });
    }

    /// `None` for a recursive call, which is then treated as unresolved.
    pub(super) fn summary(&mut self, unit: Unit) -> Option<Rc<Summary>> {
        self.evaluate_once(unit);
        let state = self.states.entry(unit).as_mut()?;
        if let State::Evaluated(ending) = state {
            *state = State::Summarised(Rc::new(ending.summary(&self.flow, unit)));
        }
        match state {
            State::Summarised(summary) => Some(summary.clone()),
            _ => None,
        }
    }

    fn evaluate_once(&mut self, unit: Unit) {
        if self.states.get(unit).is_some() {
            return;
        }
        if self.nesting >= MAX_NESTED_SUMMARIES {
            let reason = format!(
                "not followed from a caller: calls nest more than {MAX_NESTED_SUMMARIES} deep"
            );
            return self.truncate(unit, reason);
        }
        *self.states.entry(unit) = Some(State::Unknown);
        let depths = (self.nesting, self.expression_depth);
        self.nesting += 1;
        let outcome = isolate("following values", self.span(unit), || {
            Evaluator::run(self, unit)
        });
        (self.nesting, self.expression_depth) = depths;
        match outcome {
            Ok(Some(ending)) => *self.states.entry(unit) = Some(State::Evaluated(Box::new(ending))),
            Ok(None) => {}
            Err(fault) => self.flow.skipped.push(fault),
        }
    }
}
