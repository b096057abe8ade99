//! Does on another thread what the evaluation will probably ask for: lowers bodies, and parses the
//! SQL in them. It changes no result.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::drivers::Drivers;
use crate::engine::Engine;
use crate::ir::{Body, ExprId, ExprKind, FunctionId, Literal, Target};
use crate::isolate::isolate;
use crate::model::types;
use crate::project::Project;
use crate::rust::Program;
use crate::source::{Name, Span};
use crate::sql::{self, Parsed};

/// A method's name says which is meant only if few functions have it.
const MAX_NAMESAKES: usize = 2;

/// The engine that a text was parsed for, and its statements. `None` once it is spoken for.
type Parse = Option<(Option<Engine>, Vec<Parsed>)>;

pub(super) struct Lookahead<'p> {
    project: &'p Project,
    program: &'p Program<'p>,
    drivers: &'p Drivers,
    /// By function.
    is_visited: Vec<AtomicBool>,
    parses: Mutex<FxHashMap<Name, Parse>>,
}

impl<'p> Lookahead<'p> {
    pub fn new(project: &'p Project, program: &'p Program<'p>, drivers: &'p Drivers) -> Self {
        Self {
            project,
            program,
            drivers,
            is_visited: program
                .functions()
                .iter()
                .map(|_| AtomicBool::new(false))
                .collect(),
            parses: Mutex::default(),
        }
    }

    /// Runs `work`. Until that ends, another thread lowers `functions`.
    pub fn lowering<T>(
        &self,
        functions: impl Iterator<Item = FunctionId> + Send,
        work: impl FnOnce() -> T,
    ) -> T {
        alongside(functions.map(|id| _ = self.program.body_ahead(id)), work)
    }

    /// Runs `work`. Until that ends, another thread prepares `functions` and their likely callees.
    /// `is_likely` says, by function, whether a call of it is likely to be followed.
    pub fn preparing<T>(
        &self,
        mut functions: impl Iterator<Item = FunctionId> + Send,
        is_likely: &[bool],
        work: impl FnOnce() -> T,
    ) -> T {
        let mut pending = Vec::new();
        let step = move || {
            let id = pending.pop().or_else(|| functions.next())?;
            if !self.is_visited[id.0 as usize].swap(true, Ordering::Relaxed) {
                self.visit(id, is_likely, &mut pending);
            }
            Some(())
        };
        alongside(std::iter::from_fn(step), work)
    }

    /// The statements of a literal, if they were parsed ahead as they would be for `hint`.
    pub fn take_parsed(&self, text: Name, hint: Option<Engine>) -> Option<Vec<Parsed>> {
        let (guess, parsed) = self.parses().insert(text, None)??;
        sql::is_read_alike(&text, guess, hint).then_some(parsed)
    }

    fn parses(&self) -> MutexGuard<'_, FxHashMap<Name, Parse>> {
        self.parses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn visit(&self, id: FunctionId, is_likely: &[bool], pending: &mut Vec<FunctionId>) {
        let program = self.program;
        let Some(body) = program.body_ahead(id) else {
            return;
        };
        let signature = program.signature(id);
        for ty in signature.params.iter().chain([&signature.output]) {
            if let Some(id) = types::project_id(types::innermost(ty)) {
                program.type_details(id);
            }
        }
        let is_followed = |id: &FunctionId| {
            is_likely[id.0 as usize] && !self.is_visited[id.0 as usize].load(Ordering::Relaxed)
        };
        for expr in body.exprs.iter().rev() {
            match &expr.kind {
                ExprKind::Path(path) => match &path.target {
                    Target::Function(id) => pending.extend(Some(*id).filter(is_followed)),
                    Target::Member(owner)
                        if program.functions_named(path.name()).iter().any(is_followed)
                            && let [only] = program.methods(owner, path.name())[..] =>
                    {
                        pending.extend(Some(only).filter(is_followed));
                    }
                    _ => {}
                },
                ExprKind::Method {
                    name,
                    receiver,
                    args,
                    ..
                } => {
                    let named = program.functions_named(*name);
                    let is_method =
                        |id: &FunctionId| is_followed(id) && program.function(*id).has_self;
                    if named.len() <= MAX_NAMESAKES {
                        pending.extend(named.iter().copied().filter(is_method));
                    } else if named.iter().any(is_followed)
                        && let ExprKind::Local(slot) = body[*receiver].kind
                        && let Some(index) = body
                            .params
                            .iter()
                            .position(|param| super::pattern::sole_slot(param) == Some(slot))
                        && let Some(ty) = signature.params.get(index)
                        && let [only] = program.methods(types::without_pointers(ty), *name)[..]
                    {
                        pending.extend(Some(only).filter(is_method));
                    }
                    if !name.starts_with("push") {
                        self.parse_literals(body, args);
                    }
                }
                // A builder's `new` is given only the start of a statement.
                ExprKind::Call { callee, .. } if matches!(&body[*callee].kind, ExprKind::Path(path) if path.name() == "new") =>
                    {}
                ExprKind::Call { args, .. } => self.parse_literals(body, args),
                ExprKind::Macro { args, .. } => self.parse_literals(body, args),
                _ => {}
            }
        }
    }

    fn parse_literals(&self, body: &Body, arguments: &[ExprId]) {
        for argument in arguments.iter().take(2).map(|id| &body[*id]) {
            if let ExprKind::Literal(Literal::Text(text)) = argument.kind
                && sql::looks_like_sql(&text)
            {
                self.parse(text, argument.span);
            }
        }
    }

    fn parse(&self, text: Name, span: Span) {
        if self.parses().contains_key(&text) {
            return;
        }
        let engines = self.drivers.engines(self.project, span.file);
        let guess = engines.first().copied().filter(|_| engines.len() == 1);
        // The evaluation meets the same fault, and names it.
        if let Ok(parsed) = isolate("parsing SQL", span, || sql::parse(&text, guess)) {
            self.parses().entry(text).or_insert(Some((guess, parsed)));
        }
    }
}

/// Runs `work`, while another thread takes as many of `steps` as there is time for.
fn alongside<T>(steps: impl Iterator<Item = ()> + Send, work: impl FnOnce() -> T) -> T {
    let has_ended = AtomicBool::new(false);
    rayon::in_place_scope(|scope| {
        if rayon::current_num_threads() > 1 {
            scope.spawn(|_| {
                steps
                    .take_while(|()| !has_ended.load(Ordering::Relaxed))
                    .for_each(drop)
            });
        }
        let result = work();
        has_ended.store(true, Ordering::Relaxed);
        result
    })
}
