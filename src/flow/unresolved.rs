//! What is assumed of a call that is not followed.

use super::Unit;
use super::analyser::routine_key;
use super::call::Returned;
use super::evaluator::{Callback, Evaluator};
use crate::ir::{ExprKind, FunctionId, Target};
use crate::model::{Action, Call, Callee, Change, Dependencies, Root, Shape, Tag, Value};
use crate::routines::RoutineKind;
use crate::source::Name;

impl Evaluator<'_, '_> {
    pub fn call_unresolved(&mut self, call: &Call) -> Returned {
        let drivers = self.shared.drivers;
        if let Some(result) = self
            .call_routine_named(call)
            .or_else(|| drivers.unmodelled(self, call))
        {
            return result.into();
        }
        let mut returned = self.call_opaque(call, None);
        // `Type::new(…)` most likely makes that type.
        if let Some(Target::Member(ty)) = call.path().map(|path| &path.target) {
            returned.result = returned.result.typed(Some(ty));
        }
        if returned.result.ty.is_none() {
            returned.result = returned.result.typed(crate::drivers::type_asked_for(call));
        }
        returned
    }

    /// Its result, and what it borrows mutably, depend on all its inputs. Its closures run once.
    pub fn call_opaque(&mut self, call: &Call, function: Option<FunctionId>) -> Returned {
        self.note_external_lock(call);
        let receiver = call.receiver();
        let changed_receiver = crate::drivers::changed_receiver(call);
        if let Some(receiver) = receiver
            .filter(|_| call.args.is_empty() && !call.is_awaited && changed_receiver.is_none())
            && matches!(
                receiver.peeled().shape(),
                Shape::Exact(_) | Shape::Record { .. }
            )
        {
            return self
                .typed_field(receiver, Name::from(call.name.trim_start_matches("get_")))
                .into();
        }
        let mut inputs: Vec<Value> = receiver.into_iter().chain(call.args).cloned().collect();
        let initialises = crate::drivers::initialises_static(call);
        for input in inputs.iter_mut().filter(|input| {
            matches!(input.shape(), Shape::Closure { .. }) || initialises && input.is_callable()
        }) {
            // A closure that is handed over and not awaited may be called at any time, as a handler is.
            let outer = self.callback;
            if initialises {
                self.callback = Some(Callback::Initialiser);
            } else if !call.is_awaited {
                self.callback = Some(Callback::Handler);
            }
            *input = self.call_value(input, receiver.map(Value::element).as_slice());
            self.callback = outer;
            // Whatever runs an async closure and awaits it (a retry, a timeout) gives its result.
            if call.is_awaited && matches!(input.shape(), Shape::Cases(_)) {
                return input.clone().into();
            }
        }
        let informative = inputs
            .iter()
            .filter(|input| !input.dependencies().is_empty())
            .count();
        let change = match informative {
            _ if call.is_awaited => Change::Vague,
            _ if matches!(call.callee, Callee::Macro(_)) => Change::Combined,
            _ if crate::drivers::converts(call) => Change::Carried,
            1 if crate::drivers::is_free_function(call) => Change::Combined,
            0 | 1 => Change::Carried,
            _ => Change::Combined,
        };
        let mut all = Value::derived(&inputs, change).dependencies().clone();
        let is_random = function.is_some_and(|id| {
            self.shared
                .drivers
                .draws_randomness(self.shared.program.function(id))
        });
        if is_random || all.data().next().is_none() {
            let root = if is_random {
                Root::Fresh(call.span.into())
            } else {
                Root::Opaque(call.span.into())
            };
            all.extend(&Dependencies::on(root.into()), Change::Carried);
        }
        let mut changed_arguments = self.borrowed_mutably(call, &inputs);
        changed_arguments.extend(changed_receiver.map(|value| (0, value)));
        Returned {
            result: Value::mixed(all),
            changed_arguments,
        }
    }

    /// The arguments written as `&mut x`, merged with the other inputs. Handles keep their identity.
    fn borrowed_mutably(&self, call: &Call, inputs: &[Value]) -> Vec<(usize, Value)> {
        if !inputs.iter().any(Value::is_symbolic) {
            return Vec::new();
        }
        let body = self.body();
        let offset = usize::from(call.receiver().is_some());
        let is_borrowed = |index: &usize| {
            self.argument_exprs.get(index - offset).is_some_and(|id| {
                body.exprs
                    .get(id.0 as usize)
                    .is_some_and(|expr| matches!(expr.kind, ExprKind::BorrowMut(_)))
            })
        };
        let is_data = |index: &usize| {
            let input = &inputs[*index];
            let is_parameter = input
                .as_origin()
                .is_some_and(|origin| matches!(origin.root, Root::Parameter(_)));
            !is_parameter && input.as_builder().is_none() && !self.is_handle(input)
        };
        let merged = |index: usize| {
            let has_one_input = inputs.iter().filter(|input| input.is_symbolic()).count() == 1;
            let change = match inputs[index].shape() {
                // An empty buffer that is filled from one value is that value, in another form.
                Shape::List(list) if list.items.is_empty() && has_one_input => Change::Carried,
                Shape::Text(text) if text.pieces.is_empty() && has_one_input => Change::Carried,
                // A number that only makes room for an answer.
                _ if matches!(inputs[index].as_constant(), Some(Tag::Int(_))) => Change::Vague,
                _ => Change::Merged,
            };
            (
                index,
                Value::derived(inputs, change).typed(inputs[index].ty.as_ref()),
            )
        };
        (offset..inputs.len())
            .filter(is_borrowed)
            .filter(is_data)
            .map(merged)
            .collect()
    }

    /// An awaited call named for a lock is taken to be a distributed one.
    pub fn note_external_lock(&mut self, call: &Call) {
        let settings = &self.shared.project.settings;
        let is_configured = settings
            .serialising_functions
            .iter()
            .any(|name| name.rsplit("::").next() == Some(call.name));
        let has_guard = || {
            self.held()
                .iter()
                .any(|hold| self.shared.flow[hold.event].site() == call.span)
        };
        if is_configured
            || (call.is_awaited && crate::drivers::is_named_for_lock(call) && !has_guard())
        {
            self.context().emit(Action::ExternalLock, None, Vec::new());
        }
    }

    /// A routine called from another, or a named query called through generated Rust.
    fn call_routine_named(&mut self, call: &Call) -> Option<Value> {
        if self.shared.routines_by_name.is_empty() {
            return None;
        }
        let index = *self.shared.routines_by_name.get(&routine_key(call.name))?;
        if let Some(connection) = self.current().connection.clone() {
            return self.call_routine(index, call.args.to_vec(), &connection);
        }
        if self.shared.routines[index].kind != RoutineKind::NamedQuery {
            return None;
        }
        let inputs = || call.receiver().into_iter().chain(call.args);
        let handle = inputs()
            .find(|input| self.is_handle(input))
            .or(call.receiver())?;
        let arguments = call
            .args
            .iter()
            .filter(|argument| *argument != handle)
            .cloned()
            .collect();
        let before = self.trace.events.len();
        self.call_routine(index, arguments, handle)?;
        Some(
            self.trace
                .events
                .get(before)
                .map_or_else(Value::unknown, |id| {
                    crate::model::Fetch::Any.result(*id, true)
                }),
        )
    }

    pub fn call_routine(
        &mut self,
        index: usize,
        mut arguments: Vec<Value>,
        handle: &Value,
    ) -> Option<Value> {
        let routine = &self.shared.routines[index];
        arguments.resize(routine.body.params.len(), Value::unknown());
        // A function runs inside its statement's transaction, however short that is.
        let is_wrapped = routine.kind == RoutineKind::Function
            && !self.context().session(handle).is_in_transaction();
        let library = crate::library::Library::Sql;
        let handle = if is_wrapped {
            self.context().begin(handle, Default::default(), library)
        } else {
            handle.clone()
        };
        arguments.push(handle.clone());
        let result = self
            .call_unit(Unit::Routine(index), &arguments.into())
            .map(|returned| returned.result);
        if is_wrapped {
            self.context()
                .send_statement(crate::sql::Statement::Commit, &handle);
        }
        result
    }

    fn is_handle(&self, value: &Value) -> bool {
        let session = self.session_of(value, None);
        session.kind != crate::model::HandleKind::UNKNOWN
    }
}
