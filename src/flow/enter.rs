//! Enters a callee: by its summary, or in place if its arguments decide what it does.

use std::rc::Rc;

use super::analyser::Analyser;
use super::call::Returned;
use super::evaluator::{Callback, Evaluator, Frame};
use super::{CallSite, Spawned, Unit};
use crate::ir::{ExprKind, FunctionId, Type, TypeId};
use crate::model::{Facts, Order, Shape, Text, Value, types};

/// How deep calls are evaluated in place.
const MAX_INLINE_DEPTH: u32 = 14;
/// How many calls one function evaluates in place.
const MAX_FRAMES: usize = 50_000;
/// The size in bytes up to which a function that uses no database is read, for a getter or a
/// constructor, and for one that is given what was read from the database.
const SMALL_HELPER: usize = 700;
const LARGE_HELPER: usize = 8000;

impl Analyser<'_> {
    /// Whether a call of it is followed whatever its arguments are.
    pub(super) fn follows_always(&self, id: FunctionId) -> bool {
        let (function, size) = (self.program.function(id), self.program.code_size(id));
        self.uses_database(id)
            || self.has_effects(id)
            || size <= SMALL_HELPER
            || self.drivers.may_define(function)
            || self.drivers.may_build_query(self.project, function)
            || (size <= LARGE_HELPER && self.drivers.is_telling(function))
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn is_worth_following(&self, id: FunctionId, arguments: &[Value]) -> bool {
        let has_read = || {
            arguments
                .iter()
                .any(|argument| argument.dependencies().events().next().is_some())
        };
        self.shared.is_always_followed[id.0 as usize]
            || (self.shared.program.code_size(id) <= LARGE_HELPER
                && (has_read()
                    || self.may_shape_row(id, arguments)
                    || self.lists_definitions(id)
                    || arguments.iter().any(needs_inlining)))
    }

    /// A helper that gives a migration its statements may name none of their builders itself.
    fn lists_definitions(&self, id: FunctionId) -> bool {
        let item = || types::name(&types::item(&self.shared.program.signature(id).output)?);
        item().is_some_and(crate::drivers::is_statement_type)
    }

    /// A helper of a migration, whose loops over columns can be unrolled only with its arguments.
    fn builds_definition(&self, unit: Unit, arguments: &[Value]) -> bool {
        let is_list = |argument: &Value| {
            matches!(argument.shape(), Shape::List(_)) && !argument.is_symbolic()
        };
        self.may_define(unit) && arguments.iter().any(is_list)
    }

    pub(super) fn may_define(&self, unit: Unit) -> bool {
        matches!(unit, Unit::Function(id) if self.shared.drivers.may_define(self.shared.program.function(id)))
    }

    /// A row may come in as a parameter, to be put into a struct or changed by one of its methods.
    fn may_shape_row(&self, id: FunctionId, arguments: &[Value]) -> bool {
        let (function, Unit::Function(caller)) =
            (self.shared.program.function(id), self.trace.unit)
        else {
            return false;
        };
        match function.has_self {
            true => {
                self.shared.uses_database(caller)
                    && crate::drivers::is_mutator(&function.name)
                    && arguments
                        .first()
                        .is_some_and(|receiver| receiver.contents().parameters)
            }
            false => {
                self.shared.program.signature(id).owner
                    == Some(*types::innermost(&self.shared.program.signature(id).output))
                    && arguments
                        .iter()
                        .filter(|argument| argument.contents().parameters)
                        .count()
                        > 2
            }
        }
    }

    /// Calls one of several implementations.
    pub fn call_functions(
        &mut self,
        functions: &[FunctionId],
        arguments: &Rc<[Value]>,
        is_awaited: bool,
    ) -> Returned {
        let is_future = !is_awaited
            && functions
                .iter()
                .any(|id| self.shared.program.function(*id).is_async);
        let was_deferred = self.is_deferred;
        self.is_deferred |= is_future;
        let returned = if let [only] = functions {
            self.call_unit(Unit::Function(*only), arguments)
        } else {
            let (start, mut fork) = (self.path.take(), None);
            let mut outcomes = Vec::new();
            for id in functions {
                let mut is_known = true;
                let outcome = self.side(&start, &mut fork, Some(&Facts::default()), |this| {
                    let returned = this.call_unit(Unit::Function(*id), arguments);
                    is_known = returned.is_some();
                    returned.map_or_else(Value::unknown, |returned| returned.result)
                });
                outcomes.extend(outcome.filter(|_| is_known));
            }
            let is_known = !outcomes.is_empty();
            let result = self.meet(outcomes);
            self.path = self.path.take().or(start);
            is_known.then(|| result.into())
        };
        self.is_deferred = was_deferred;
        returned.unwrap_or_else(|| {
            let output = functions
                .first()
                .map(|id| &self.shared.program.signature(*id).output);
            Value::derived(&**arguments, crate::model::Change::Vague)
                .typed(output)
                .into()
        })
    }

    /// `None` for a recursive call, or a body that could not be read.
    pub fn call_unit(&mut self, unit: Unit, arguments: &Rc<[Value]>) -> Option<Returned> {
        let self_type = self.callee_self.take();
        let summary = self.shared.summary(unit)?;
        self.note_call(unit, arguments);
        let has_constant = arguments.iter().any(|argument| {
            argument.as_constant().is_some() || matches!(argument.shape(), Shape::Text(_))
        });

        let picks_column =
            has_constant && !summary.has_trace && arguments.iter().any(Value::is_row);
        // A summary fixes the order of the batches that it cuts from a parameter.
        let passes_on_order = !summary.has_trace
            && summary.returns_list()
            && arguments
                .iter()
                .any(|argument| argument.ordering().0 == Order::Hash);

        let is_specialised = (summary.is_open && has_constant)
            || picks_column
            || passes_on_order
            || self.shared.templates.contains(&unit)
            || self.builds_definition(unit, arguments)
            || (summary.is_open && self_type.is_some())
            || arguments.iter().any(needs_inlining);
        if is_specialised
            && let Unit::Function(id) = unit
            && self.depth < MAX_INLINE_DEPTH
            && self.frames.len() < MAX_FRAMES
        {
            // A wrapper that sends the caller's SQL also decides what its errors mean.
            if has_constant {
                self.note_helper(id);
            }

            return self.inline(unit, arguments, summary.is_open, self_type);
        }
        Some(self.instantiate(&summary, arguments))
    }

    pub(super) fn note_call(&mut self, callee: Unit, arguments: &Rc<[Value]>) {
        let matters = match callee {
            Unit::Function(id) => {
                self.shared.reaches_database(id) || self.shared.flow.trace(callee).is_some()
            }
            Unit::Routine(_) => true,
        };
        if self.frame != 0 || !matters {
            return;
        }
        let site = CallSite {
            caller: self.trace.unit,
            span: self.span,
            arguments: arguments.clone(),
            guard: self.facts(),
            held: self.held(),
            is_in_loop: !self.loops.is_empty(),
            is_in_open_loop: self.loops.iter().any(|each| each.over.is_none()),
            is_in_initialiser: self.callback == Some(Callback::Initialiser),
            spawned: if self.callback == Some(Callback::Handler) {
                Some(Spawned::Repeatedly)
            } else {
                self.spawned
            },
        };
        // Kept in order of position, whichever caller was evaluated first.
        let sites = self
            .shared
            .flow
            .callers
            .entry(callee)
            .get_or_insert_default();
        sites.insert(sites.partition_point(|known| known.span <= site.span), site);
    }

    fn inline(
        &mut self,
        unit: Unit,
        arguments: &[Value],
        is_open: bool,
        self_type: Option<(TypeId, Type)>,
    ) -> Option<Returned> {
        let mut active = std::iter::successors(Some(self.current()), |frame| {
            Some(&self.frames[frame.caller?.0 as usize])
        });
        if active.any(|frame| frame.unit == unit) {
            return None;
        }
        let mut frame = Frame::new(self.shared.body(unit)?, unit);
        frame.self_type = self_type;
        frame.caller = Some((self.frame, self.span));
        frame.step = self
            .current()
            .step
            .or_else(|| (!is_open).then(|| self.new_step()));
        for argument in arguments {
            frame.passed_sql.extend(
                Text::alternatives(argument)
                    .iter()
                    .map(|text| text.written_at),
            );
            frame
                .passed_sql
                .extend(argument.as_builder().map(|builder| builder.written_at));
        }
        self.frames.push(frame);
        let (result, changed_arguments) = self.in_frame(self.frames.len() as u32 - 1, |this| {
            this.run_frame(arguments.iter().cloned())
        });
        Some(Returned {
            result,
            changed_arguments,
        })
    }

    fn in_frame<T>(&mut self, frame: u32, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.frame, self.span, self.new_receiver.take());
        self.frame = frame;
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        (self.frame, self.span, self.new_receiver) = outer;
        result
    }

    pub fn call_value(&mut self, function: &Value, args: &[Value]) -> Value {
        match function.peeled().shape() {
            Shape::Closure { frame, expr } if self.depth < 4 * MAX_INLINE_DEPTH => {
                self.in_frame(*frame, |this| {
                    let ExprKind::Closure { params, body } = &this.body()[*expr].kind else {
                        return Value::unknown();
                    };
                    let scope = this.declared.len();
                    for (index, pattern) in params.iter().enumerate() {
                        this.bind(
                            pattern,
                            &args.get(index).cloned().unwrap_or_else(Value::unknown),
                        );
                    }
                    let result = this.activation(None, |this| this.eval(*body));
                    this.leave_scope(scope);
                    result
                })
            }
            Shape::Function(path) => {
                let outer = self.new_receiver.take();
                let result = self.call_path(&path.0, args, false).result;
                self.new_receiver = outer;
                result
            }
            // A variant's name, as in `.map(Json)`.
            Shape::Cases(_) if args.len() == 1 => args[0].clone().untyped(),
            _ => Value::derived(
                args.iter().chain([function]),
                crate::model::Change::Combined,
            ),
        }
    }
}

/// A summary cannot say what happens to code or SQL that is passed in.
fn needs_inlining(argument: &Value) -> bool {
    let mut is_code = |value: &Value| match value.shape() {
        Shape::Closure { .. } | Shape::Builder(_) => Some(()),
        Shape::Function(_) if value.ty.is_none() => Some(()),
        Shape::Text(text) if text.looks_like_sql() => Some(()),
        _ => None,
    };
    let contents = argument.contents();
    (contents.code || contents.closures) && argument.find(&mut is_code).is_some()
}
