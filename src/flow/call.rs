//! Calls: to the project's own code by its summary or in place, and else to the drivers.

use super::evaluator::Evaluator;
use super::{Spawned, Unit};
use crate::ir::{ExprId, ExprKind, FunctionId, Operator, Path, Target, Type};
use crate::model::{Action, Call, Callee, EventId, Root, Shape, Tag, Value, types};
use crate::source::{Name, Span};

pub(super) struct Returned {
    pub result: Value,
    /// By position, `self` first.
    pub changed_arguments: Vec<(usize, Value)>,
}

impl From<Value> for Returned {
    fn from(result: Value) -> Self {
        Self {
            result,
            changed_arguments: Vec::new(),
        }
    }
}

impl<'p> Evaluator<'_, 'p> {
    pub fn eval_call(&mut self, id: ExprId, is_awaited: bool) -> Value {
        let body = self.body();
        let span = body[id].span;
        match &body[id].kind {
            ExprKind::Method {
                receiver,
                name,
                type_args,
                args,
            } => {
                let value = self.eval(*receiver);
                self.with_arguments(*name, args, (Some(*receiver), args), span, |this, args| {
                    this.call_method_named(&value, *name, args, type_args, is_awaited)
                })
            }
            ExprKind::Call { callee, args } => match &body[*callee].kind {
                ExprKind::Path(path) => {
                    self.with_arguments(path.name(), args, (None, args), span, |this, args| {
                        this.call_path(path, args, is_awaited)
                    })
                }
                _ => {
                    let function = self.eval(*callee);
                    self.with_arguments(Name::default(), args, (None, args), span, |this, args| {
                        this.call_value(&function, args).into()
                    })
                }
            },
            ExprKind::Macro { path, args } => {
                self.with_arguments(path.name(), args, (None, &[]), span, |this, args| {
                    let call = Call {
                        name: path.name().as_str(),
                        callee: Callee::Macro(path),
                        args,
                        type_args: &[],
                        span,
                        is_awaited,
                    };
                    this.call_library(&call)
                        .unwrap_or_else(|| this.call_unresolved(&call))
                })
            }
            _ => self.eval(id),
        }
    }

    /// Evaluates the arguments, makes the call, and writes changed arguments back to `places`.
    fn with_arguments(
        &mut self,
        name: Name,
        args: &'p [ExprId],
        (receiver, places): (Option<ExprId>, &[ExprId]),
        span: Span,
        call: impl FnOnce(&mut Self, &[Value]) -> Returned,
    ) -> Value {
        let outside =
            (!args.is_empty() && crate::drivers::spawns(&name)).then(|| self.detach(span));
        let lock = self.lock_around_future(name, args, span);
        let mut values = smallvec::SmallVec::<Value, 4>::with_capacity(args.len());
        for argument in args {
            values.push(self.eval(*argument));
        }
        let mut result = Value::unknown();
        if self.path.is_some() {
            let outer = std::mem::replace(&mut self.span, span);
            self.argument_exprs = args;
            let returned = call(self, &values);
            self.span = outer;
            for (index, value) in returned.changed_arguments {
                if let Some(place) = receiver.iter().chain(places).nth(index) {
                    self.write_back(*place, value);
                }
            }
            result = returned.result;
        }
        if let Some((path, lock)) = self.path.as_mut().zip(lock) {
            path.held = path
                .held
                .iter()
                .filter(|hold| hold.event < lock || self.shared.flow[hold.event].session.is_some())
                .copied()
                .collect();
        }
        if let Some((path, spawned, resources)) = outside {
            self.resources.truncate(resources);
            (self.path, self.spawned) = (path, spawned);
        }
        result
    }

    /// An async block is evaluated where it is written, but `with_lock(key, async { … })` runs it later.
    fn lock_around_future(&mut self, name: Name, args: &[ExprId], span: Span) -> Option<EventId> {
        let ExprKind::Async(_) = self.body()[*args.last()?].kind else {
            return None;
        };
        crate::drivers::names_lock(&name).then(|| {
            let outer = std::mem::replace(&mut self.span, span);
            let lock = self.context().emit(Action::ExternalLock, None, Vec::new());
            self.span = outer;
            lock
        })
    }

    /// A spawned task holds nothing that its parent holds.
    fn detach(
        &mut self,
        span: Span,
    ) -> (Option<super::evaluator::PathState>, Option<Spawned>, usize) {
        self.span = span;
        self.context().emit(Action::Start, None, Vec::new());
        let outside = (self.path.clone(), self.spawned, self.resources.len());
        let is_once = self.loops.is_empty() && self.spawned != Some(Spawned::Repeatedly);
        self.spawned = Some(if is_once {
            Spawned::Once
        } else {
            Spawned::Repeatedly
        });
        self.path
            .iter_mut()
            .for_each(|path| path.held = Default::default());
        outside
    }

    /// A builder that is changed at the end of a chain is the one at its start.
    fn write_back(&mut self, mut place: ExprId, value: Value) {
        let body = self.body();
        let start = place;
        while let ExprKind::Method { receiver, .. } = &body[place].kind {
            place = *receiver;
        }
        if place == start {
            return self.assign(place, value);
        }
        if self.is_place(place) {
            let old = self.eval(place);
            if matches!((old.as_builder(), value.as_builder()), (Some(old), Some(new)) if old.written_at == new.written_at)
            {
                self.assign(place, value);
            }
        }
    }

    pub fn call_method_named(
        &mut self,
        receiver: &Value,
        name: Name,
        args: &[Value],
        type_args: &[Type],
        is_awaited: bool,
    ) -> Returned {
        let call = Call {
            name: name.as_str(),
            callee: Callee::Method(receiver),
            args,
            type_args,
            span: self.span,
            is_awaited,
        };
        // The methods of a project's own statement type only carry its SQL to a driver.
        let is_statement = matches!(receiver.shape(), Shape::Builder(builder) if builder.library == crate::library::Library::Unknown);
        let mut functions = if is_statement {
            Vec::new()
        } else {
            self.methods_of(receiver, name, false)
        };
        if functions.is_empty() {
            if let Some(returned) = self.call_library(&call) {
                return returned;
            }
            functions = self.methods_of(receiver, name, true);
        }
        if functions.is_empty() {
            functions = self.methods_by_name(receiver, name, args.len(), is_awaited);
        }
        if let Some(target) = functions
            .first()
            .and_then(|id| self.dereferenced(receiver, *id))
        {
            let mut returned = self.call_resolved(
                &functions,
                std::iter::once(target).chain(args.iter().cloned()),
                &call,
            );
            returned.changed_arguments.retain(|(index, _)| *index > 0);
            return returned;
        }
        let all = std::iter::once(receiver).chain(args).cloned();
        self.call_resolved(&functions, all, &call)
    }

    pub fn call_path(&mut self, path: &Path, args: &[Value], is_awaited: bool) -> Returned {
        let concrete = self.with_concrete_self(path);
        let path = concrete.as_ref().unwrap_or(path);
        let name = path.name();
        let call = Call {
            name: name.as_str(),
            callee: Callee::Function(path),
            args,
            type_args: &path.type_args,
            span: self.span,
            is_awaited,
        };
        let is_capitalised = name.starts_with(char::is_uppercase);
        let payload = || match args {
            [only] => only.clone(),
            _ => Value::tuple(args.iter().cloned()),
        };
        match (&path.target, Tag::named(name)) {
            (Target::Type(id), _) => {
                return Value::tuple(args.iter().cloned())
                    .typed(Some(&types::of_id(*id)))
                    .into();
            }
            (Target::External, tag @ (Tag::Some | Tag::Ok | Tag::Err)) => {
                return payload().wrapped(tag).into();
            }
            (Target::Member(ty), tag) if is_capitalised => {
                return payload().wrapped(tag).typed(Some(ty)).into();
            }
            _ => {}
        }
        let functions = self.functions_at(path, args);
        if functions.is_empty() {
            if let Some(returned) = self.call_library(&call) {
                return returned;
            }
            if is_capitalised {
                return payload().wrapped(Tag::Variant(name)).into();
            }
        }
        let self_type = self.self_of_default(path, &functions);
        self.callee_self.clone_from(&self_type);
        let mut returned = self.call_resolved(&functions, args.iter().cloned(), &call);
        self.callee_self = None;
        if let Some((of_trait, concrete)) = self_type
            && let output = types::innermost(&self.shared.program.signature(functions[0]).output)
            && types::project_id(output) == Some(of_trait)
        {
            let typed = &mut |value: &Value| value.clone().typed(Some(&concrete));
            returned.result = returned.result.map_rows(typed);
        }
        returned
    }

    fn call_resolved(
        &mut self,
        functions: &[FunctionId],
        arguments: impl Iterator<Item = Value>,
        call: &Call,
    ) -> Returned {
        let Some(&first) = functions.first() else {
            return self.call_unresolved(call);
        };
        self.note_helpers(functions);
        let arguments: std::rc::Rc<[Value]> = arguments.collect();
        let program = self.shared.program;
        let output = || &program.signature(first).output;
        let settings = &self.shared.project.settings;
        if !settings.serialising_functions.is_empty()
            && self
                .shared
                .program
                .is_named_in(first, &settings.serialising_functions)
        {
            self.context().emit(Action::ExternalLock, None, Vec::new());
        }
        if !functions
            .iter()
            .any(|id| self.is_worth_following(*id, &arguments))
        {
            functions
                .iter()
                .for_each(|id| self.note_call(Unit::Function(*id), &arguments));
            let mut returned = self.call_opaque(call, Some(first));
            returned.result = self.as_claim(first, returned.result.untyped().typed(Some(output())));
            return returned;
        }
        let before = self.trace.events.len();
        let mut returned = self.call_functions(functions, &arguments, call.is_awaited);
        // Randomness is mostly drawn into a buffer, which is not followed.
        let is_unexplained = || {
            returned
                .result
                .peeled()
                .dependencies()
                .iter()
                .all(|one| matches!(one.origin.root, Root::Opaque(_)))
        };
        if self
            .shared
            .drivers
            .draws_randomness(self.shared.program.function(first))
            && !self.shared.reaches_database(first)
            && is_unexplained()
        {
            returned.result = Value::from(Root::Fresh(call.span.into())).typed(Some(output()));
        }
        // Sums on the way from bytes to a key, or from minutes to seconds, change nothing.
        if arguments.len() == 1
            && crate::drivers::is_codec(call.name)
            && !arguments[0].has_arithmetic()
            && !self.shared.reaches_database(first)
        {
            returned.result = returned.result.merely_converted();
        }
        let flow = &self.shared.flow;
        let has_sent = self.trace.events[before..]
            .iter()
            .any(|id| flow[*id].sent().is_some());
        // SQL that went in and was neither sent nor handed back went to a driver of the project's own.
        if !has_sent
            && call.args.iter().any(Value::is_sql)
            && returned.result.as_builder().is_none()
            && !returned.result.is_sql()
        {
            let drivers = self.shared.drivers;
            if let Some(result) = drivers.unmodelled(self, call) {
                return result.into();
            }
        }
        if !has_sent {
            self.note_external_lock(call);
            returned.result = self.as_claim(first, returned.result);
        }
        returned
    }

    /// Arithmetic on a library's builder is that library's method.
    pub fn overloaded(
        &mut self,
        operator: Operator,
        left: &Value,
        right: &Value,
        span: Span,
    ) -> Option<Value> {
        left.as_builder()?;
        let name = match operator {
            Operator::Add => "add",
            Operator::Subtract => "sub",
            _ => "arithmetic",
        };
        let call = Call {
            name,
            callee: Callee::Method(left),
            args: std::slice::from_ref(right),
            type_args: &[],
            span,
            is_awaited: false,
        };
        Some(self.call_library(&call)?.result)
    }

    fn call_library(&mut self, call: &Call) -> Option<Returned> {
        let outer = self.new_receiver.take();
        let drivers = self.shared.drivers;
        let was_deferred = self.is_deferred;
        self.is_deferred |= !call.is_awaited && crate::drivers::is_future(call);
        let result = drivers
            .active(self.shared.project, call.span.file)
            .find_map(|driver| driver.call(self, call));
        self.is_deferred = was_deferred;
        let receiver = std::mem::replace(&mut self.new_receiver, outer);
        Some(Returned {
            result: result?,
            changed_arguments: receiver.map(|value| (0, value)).into_iter().collect(),
        })
    }
}
