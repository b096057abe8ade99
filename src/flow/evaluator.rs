//! The state of one function's evaluation: its frames, its path, and the events so far.

use std::rc::Rc;

use smallvec::SmallVec;

use super::analyser::Analyser;
use super::holds::Resource;
use super::summary::Ending;
use super::{Arm, Exit, Spawned, Trace, Unit};
use crate::ir::{Body, Slot, Type, TypeId};
use crate::library::Library;
use crate::model::{
    Action, Effect, Event, EventId, Facts, Fetch, HandleKind, Holds, Link, Loop, Root, Session,
    Value, types,
};
use crate::routines::RoutineKind;
use crate::source::{Name, Span};
use crate::sql::Placeholder;

/// The most expressions evaluated for one function, inlined callees included.
pub(super) const MAX_STEPS: u32 = 2_000_000;
/// Errors are many and rarely told apart, so only a function's first few are kept.
const MAX_ERROR_EXITS: usize = 4;

pub(super) struct Evaluator<'a, 'p> {
    pub shared: &'a mut Analyser<'p>,
    pub trace: Trace,
    pub frames: Vec<Frame<'p>>,
    pub frame: u32,
    /// `None` once the path has left.
    pub path: Option<PathState>,
    pub arm: u32,
    /// Where `return`, `break` and `continue` can go, innermost last.
    pub targets: Vec<Target>,
    pub loops: Vec<Rc<Loop>>,
    pub resources: Vec<Resource>,
    /// The locals in scope, innermost last.
    pub declared: Vec<Local>,
    /// The call being evaluated.
    pub span: Span,
    pub argument_exprs: &'p [crate::ir::ExprId],
    /// What a driver made of the receiver of that call.
    pub new_receiver: Option<Value>,
    /// The `self_type` of the function about to be called.
    pub callee_self: Option<(TypeId, Type)>,
    /// What a middleware has attached to its request.
    pub attached: Vec<Value>,
    pub spawned: Option<Spawned>,
    pub is_deferred: bool,
    /// One of the futures of a `select!` is being evaluated.
    pub is_raced: bool,
    /// A loop is being evaluated once for each of its items.
    pub is_unrolling: bool,
    pub callback: Option<Callback>,
    /// How many calls are being evaluated in place.
    pub depth: u32,
    pub steps: u32,
    pub last_step: u32,
    pub awaits: u32,
    /// Its SQL depends on its arguments, so a caller that knows them should evaluate it afresh.
    pub is_open: bool,
    /// It sends DDL that its arguments complete.
    pub is_template: bool,
}

/// What the closure that is being evaluated was handed over as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Callback {
    /// It may be called at any time.
    Handler,
    /// It fills a static, once.
    Initialiser,
}

pub(super) type Local = (u32, Slot);

/// One activation of a body: the function itself, or a callee evaluated in place.
pub(super) struct Frame<'p> {
    pub body: &'p Body,
    pub unit: Unit,
    /// Each local's value where it was bound. Later changes are part of the path.
    pub slots: Vec<Value>,
    /// The calling frame, and the call in it.
    pub caller: Option<(u32, Span)>,
    /// Where the SQL that was passed in was written. Such a statement belongs to the caller.
    pub passed_sql: Vec<Span>,
    /// The step of all its events; `None` gives each its own.
    pub step: Option<u32>,
    /// The session of a script's or routine's statements.
    pub connection: Option<Value>,
    /// In a trait's default function, the trait and the type that it was called on.
    pub self_type: Option<(TypeId, Type)>,
}

#[derive(Clone, Default)]
pub(super) struct PathState {
    pub facts: Facts,
    pub held: Holds,
    pub changed: Vec<(Local, Value)>,
}

pub(super) struct Target {
    pub kind: TargetKind,
    pub label: Option<Name>,
    /// The paths that leave it, with their values.
    pub exits: Vec<(PathState, Value)>,
    /// The paths that go round a loop again, or that leave a function with an error.
    pub others: Vec<(PathState, Value)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TargetKind {
    /// `returns_option` is `None` for a closure, whose type is not declared.
    Function {
        returns_option: Option<bool>,
    },
    Loop,
    Block,
}

impl<'a, 'p> Evaluator<'a, 'p> {
    pub fn new(shared: &'a mut Analyser<'p>, unit: Unit, body: &'p Body) -> Self {
        let trace = Trace {
            unit,
            events: Vec::new(),
            result: Value::unknown(),
            exits: Vec::new(),
            consulted: Vec::new(),
            survived: Vec::new(),
            required: Vec::new(),
            swallowed: Vec::new(),
            arms: vec![Arm::default()],
        };
        Self {
            span: shared.span(unit),
            shared,
            trace,
            frames: vec![Frame::new(body, unit)],
            frame: 0,
            path: Some(PathState::default()),
            arm: 0,
            targets: Vec::new(),
            loops: Vec::new(),
            resources: Vec::new(),
            declared: Vec::new(),
            argument_exprs: &[],
            new_receiver: None,
            callee_self: None,
            attached: Vec::new(),
            spawned: None,
            is_deferred: false,
            is_raced: false,
            is_unrolling: false,
            callback: None,
            depth: 0,
            steps: 0,
            last_step: 0,
            awaits: 0,
            is_open: false,
            is_template: false,
        }
    }

    pub fn run(shared: &'a mut Analyser<'p>, unit: Unit) -> Option<Ending> {
        let body = shared.body(unit)?;
        let mut evaluator = Self::new(shared, unit, body);
        let arguments: SmallVec<Value, 4> = (0..body.params.len() as u32)
            .map(|index| {
                evaluator
                    .supplied(index)
                    .unwrap_or_else(|| Root::Parameter(index).into())
            })
            .collect();
        if let Unit::Routine(index) = unit {
            evaluator.frames[0].connection = Some(evaluator.routine_connection(index));
        }
        let (result, mut changed_arguments) = evaluator.run_frame(arguments.into_iter());
        changed_arguments.extend(
            evaluator
                .attached
                .drain(..)
                .map(|value| (super::supplied::ATTACHED, value)),
        );
        Some(evaluator.finish(result, changed_arguments))
    }

    /// A script has a connection of its own. A routine takes its caller's, as one more argument.
    fn routine_connection(&mut self, index: usize) -> Value {
        let routine = &self.shared.routines[index];
        let statements = routine
            .body
            .exprs
            .iter()
            .filter(|expr| matches!(expr.kind, crate::ir::ExprKind::Sql { .. }));
        // A file of one statement is a query that some program loads.
        if routine.kind == RoutineKind::Script && statements.count() > 1 {
            let kind = HandleKind {
                link: Link::Connection,
                library: Library::Sql,
                engine: routine.engine,
            };
            return self.context().connect(kind, None);
        }
        let ty = crate::drivers::routine_handle_type(routine.kind == RoutineKind::Function);
        Value::from(Root::Parameter(routine.body.params.len() as u32)).typed(Some(&ty))
    }

    /// Evaluates the current frame's body. Also returns the arguments that it changed.
    pub fn run_frame(
        &mut self,
        arguments: impl Iterator<Item = Value>,
    ) -> (Value, Vec<(usize, Value)>) {
        let Frame { body, unit, .. } = *self.current();
        let signature = match unit {
            Unit::Function(id) => Some(self.shared.program.signature(id)),
            Unit::Routine(_) => None,
        };
        let scope = self.declared.len();
        for (index, (pattern, argument)) in body.params.iter().zip(arguments).enumerate() {
            let ty = signature.and_then(|signature| signature.params.get(index));
            // A trait's default method keeps the concrete type that it was called on.
            let is_trait = ty.and_then(types::project_id).is_some_and(|id| {
                self.shared.program.type_def(id).kind == crate::rust::TypeDefKind::Trait
            });
            self.bind(
                pattern,
                &if is_trait {
                    argument.or_typed(ty)
                } else {
                    argument.typed(ty)
                },
            );
        }
        let output = signature.map(|signature| &signature.output);
        let returns_option = Some(output.is_some_and(types::is_option));
        let mut result = self.activation(returns_option, |this| this.eval(body.root));
        if let Some(output) = output {
            result = self.convert_result(result, output);
        }
        let changed = body
            .params
            .iter()
            .enumerate()
            .filter_map(|(index, pattern)| {
                let local = (self.frame, super::pattern::sole_slot(pattern)?);
                Some((index, self.path.as_ref()?.value_of(local)?.clone()))
            });
        let changed = changed.collect();
        self.leave_scope(scope);
        (result.typed(output), changed)
    }

    pub fn context(&mut self) -> &mut dyn crate::model::Context {
        self
    }

    pub fn current(&self) -> &Frame<'p> {
        &self.frames[self.frame as usize]
    }

    pub fn body(&self) -> &'p Body {
        self.current().body
    }

    pub fn facts(&self) -> Facts {
        self.path
            .as_ref()
            .map(|path| path.facts.clone())
            .unwrap_or_default()
    }

    pub fn held(&self) -> Holds {
        self.path
            .as_ref()
            .map(|path| path.held.clone())
            .unwrap_or_default()
    }

    pub fn local_in(&self, path: Option<&PathState>, local: Local) -> Value {
        let changed = path.and_then(|path| path.value_of(local));
        changed
            .unwrap_or(&self.frames[local.0 as usize].slots[local.1.0 as usize])
            .clone()
    }

    pub fn declare(&mut self, slot: Slot, value: Value) {
        self.frames[self.frame as usize].slots[slot.0 as usize] = value;
        self.declared.push((self.frame, slot));
    }

    pub fn change(&mut self, slot: Slot, value: Value) {
        let local = (self.frame, slot);
        let value = value.or_typed(self.current().slots[slot.0 as usize].ty.as_ref());
        let Some(path) = &mut self.path else { return };
        match path.changed.iter_mut().find(|(known, _)| *known == local) {
            Some((_, old)) => *old = value,
            None => path.changed.push((local, value)),
        }
    }

    /// Takes the locals declared since `scope` off the path. A closure may still read them.
    pub fn leave_scope(&mut self, scope: usize) {
        if let Some(path) = &mut self.path {
            let ended = &self.declared[scope..];
            for ((frame, slot), value) in path
                .changed
                .extract_if(.., |(local, _)| ended.contains(local))
            {
                self.frames[frame as usize].slots[slot.0 as usize] = value;
            }
        }
        self.declared.truncate(scope);
    }

    pub fn next_event(&self) -> EventId {
        EventId(self.shared.flow.events.len() as u32)
    }

    /// The calls that lead from the function to the current one, and the step of an event there.
    /// Frames that merely pass on the SQL written at `sql` are left out.
    pub fn position(&mut self, sql: Option<Span>) -> (Vec<Span>, u32) {
        let (mut frame, mut span) = (self.current(), self.span);
        while let Some((caller, call)) = frame.caller
            && sql.is_some_and(|sql| frame.passed_sql.contains(&sql))
        {
            (frame, span) = (&self.frames[caller as usize], call);
        }
        let step = frame.step;
        let mut trail = vec![span];
        while let Some((caller, call)) = frame.caller {
            trail.push(call);
            frame = &self.frames[caller as usize];
        }
        trail.reverse();
        (trail, step.unwrap_or_else(|| self.new_step()))
    }

    pub fn new_step(&mut self) -> u32 {
        self.last_step += 1;
        self.last_step
    }

    /// An event here and now, not yet recorded.
    pub fn event(
        &mut self,
        action: Action,
        session: Option<Session>,
        operands: Vec<(Placeholder, Value)>,
        sql: Option<Span>,
    ) -> Event {
        let (trail, step) = self.position(sql);
        Event {
            id: self.next_event(),
            action,
            session,
            fetch: Fetch::Count,
            operands: operands.into(),
            trail: trail.into(),
            step,
            arm: self.arm,
            guard: self.facts(),
            held: self.held(),
            each: self.loops.last().cloned(),
            awaits: self.awaits,
            is_detached: self.spawned.is_some(),
            is_deferred: self.is_deferred,
        }
    }

    pub fn push_event(&mut self, mut event: Event) -> EventId {
        // A deadline runs beside the work, as a spawned task does.
        event.is_detached |= self.is_raced && matches!(event.action, Action::Effect(Effect::Sleep));
        let id = event.id;
        if let Some(table) = event.query().and_then(|query| query.write()?.table) {
            self.shared
                .flow
                .writes
                .entry(table)
                .or_default()
                .push((self.trace.unit, id));
        }
        self.shared.flow.events.push(event);
        self.trace.events.push(id);
        id
    }

    /// Records an event, and what lasts of it.
    pub fn record(&mut self, event: Event) -> EventId {
        let id = self.push_event(event);
        self.hold(id);
        id
    }

    /// Whether leaving with an error on `path` would be recorded.
    pub fn keeps_error_exit(&self, path: &PathState) -> bool {
        let function = self
            .targets
            .iter()
            .rfind(|target| matches!(target.kind, TargetKind::Function { .. }));
        function.is_some_and(|target| target.others.len() < MAX_ERROR_EXITS)
            || self.holds_session_lock(&path.held)
    }

    /// Leaves the innermost function or closure on `path`.
    pub fn exit(&mut self, path: PathState, value: Value, span: Span) {
        let is_function = |target: &Target| matches!(target.kind, TargetKind::Function { .. });
        let Some(index) = self.targets.iter().rposition(is_function) else {
            return;
        };
        if index == 0 && self.holds_session_lock(&path.held) {
            let exit = Exit {
                span,
                guard: path.facts.clone(),
                held: path.held.clone(),
                awaits: self.awaits,
            };
            self.trace.exits.push(exit);
        }
        if !value.is_always_error() {
            self.keep_resources_in(&value);
            self.targets[index].exits.push((path, value));
        } else if self.targets[index].others.len() < MAX_ERROR_EXITS {
            self.targets[index].others.push((path, value));
        }
    }
}

impl<'p> Frame<'p> {
    pub fn new(body: &'p Body, unit: Unit) -> Self {
        let slots = vec![Value::unknown(); body.slot_count as usize];
        Self {
            body,
            unit,
            slots,
            caller: None,
            passed_sql: Vec::new(),
            step: None,
            connection: None,
            self_type: None,
        }
    }
}

impl PathState {
    pub fn value_of(&self, local: Local) -> Option<&Value> {
        self.changed
            .iter()
            .find(|(known, _)| *known == local)
            .map(|(_, value)| value)
    }
}

impl Target {
    pub fn new(kind: TargetKind, label: Option<Name>) -> Self {
        Self {
            kind,
            label,
            exits: Vec::new(),
            others: Vec::new(),
        }
    }
}
