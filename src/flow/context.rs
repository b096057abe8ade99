//! What the evaluator does for the drivers.

use std::rc::Rc;

use super::evaluator::Evaluator;
use crate::model::{
    Action, Condition, Context, EventId, Facts, Request, Sent, Session, Setting, Tag, Value,
    positional,
};
use crate::project::Project;
use crate::rust::Program;
use crate::source::Name;
use crate::sql::Statement;

impl Context for Evaluator<'_, '_> {
    fn project(&self) -> &Project {
        self.shared.project
    }

    fn program(&self) -> &Program<'_> {
        self.shared.program
    }

    fn sole_engine(&self) -> Option<crate::engine::Engine> {
        let engines = self
            .shared
            .drivers
            .engines(self.shared.project, self.span.file);
        engines.first().copied().filter(|_| engines.len() == 1)
    }

    fn depends_on(&self, package: &str) -> bool {
        self.shared
            .drivers
            .depends_on(self.shared.project, self.span.file, package)
    }

    fn apply(&mut self, function: &Value, args: Vec<Value>) -> Value {
        self.call_value(function, &args)
    }

    fn branch(
        &mut self,
        condition: Condition,
        run: &mut dyn FnMut(&mut dyn Context, bool) -> Value,
    ) -> Value {
        let start = self.path.clone();
        let value = self.either(&condition, |this, holds| run(this, holds));
        self.path = self.path.take().or(start);
        value
    }

    fn apply_for_each(&mut self, collection: &Value, function: &Value, args: Vec<Value>) -> Value {
        let facts = self.facts();
        self.assume(Some(&collection.is_empty().if_false.unwrap_or_default()));
        let value = self.in_loop(self.span, Some(collection.clone()), |this| {
            this.call_value(function, &args)
        });
        self.path
            .iter_mut()
            .for_each(|path| path.facts = facts.clone());
        value
    }

    fn require(&mut self, condition: Condition) {
        self.clear_failures(&condition.if_false.unwrap_or_default());
        self.assume(Some(&condition.if_true.unwrap_or_default()));
    }

    fn call_method(&mut self, receiver: &Value, name: &str, args: Vec<Value>) -> Option<Value> {
        let functions = self.methods_of(receiver, Name::from(name), false);
        let arguments = std::iter::once(receiver.clone()).chain(args).collect();
        (!functions.is_empty()).then(|| self.call_functions(&functions, &arguments, true).result)
    }

    fn field(&self, value: &Value, name: Name) -> Value {
        self.typed_field(value, name)
    }

    fn set_receiver(&mut self, value: Value) {
        self.new_receiver = Some(value);
    }

    fn facts(&self) -> Facts {
        Evaluator::facts(self)
    }

    fn current_loop(&self) -> Option<Value> {
        self.loops
            .last()
            .map(|each| each.over.clone().unwrap_or_else(Value::unknown))
    }

    fn last_write(&self) -> Option<EventId> {
        let mut recent = self.trace.events.iter().rev().take(8).copied();
        recent.find(|id| self.shared.flow[*id].sent().is_some_and(|sent| sent.writes))
    }

    fn locked_place(&self, lock: EventId) -> Value {
        self.shared.flow[lock]
            .operand(0)
            .cloned()
            .unwrap_or_else(Value::unknown)
    }

    fn session(&self, handle: &Value) -> Session {
        self.session_of(handle, None)
    }

    fn send(&mut self, request: Request) -> Value {
        self.send_request(&request, false)
    }

    fn send_statement(&mut self, statement: Statement, handle: &Value) -> EventId {
        let is_begin = matches!(statement, Statement::Begin(_));
        let action = Action::Sql(Rc::new(Sent::new(statement, None, false)));
        // A begin that has an operand returns a handle, and ends when that is dropped.
        let id = self.emit(
            action,
            Some(handle),
            is_begin.then(Value::unknown).into_iter().collect(),
        );
        if is_begin {
            self.acquire(id);
        }
        id
    }

    fn emit(&mut self, action: Action, handle: Option<&Value>, operands: Vec<Value>) -> EventId {
        let is_guard = matches!(action, Action::Lock { .. });
        let session = handle.map(|handle| self.session_of(handle, None));
        let event = self.event(action, session, positional(operands), None);
        let id = self.record(event);
        if is_guard {
            self.acquire(id);
        }
        id
    }

    fn release(&mut self, value: &Value) {
        self.release_value(value);
    }

    fn swallow(&mut self, result: &Value) {
        if let Some(failed) = result.is(Tag::Ok).if_false {
            self.note_failures(&failed);
            self.trace
                .swallowed
                .extend(failed.iter().filter_map(|fact| fact.failure()));
        }
    }

    fn attach(&mut self, value: Value) {
        self.attached.push(value);
    }

    fn note(&mut self, setting: Setting) {
        self.shared.flow.settings.push((self.span, setting));
    }
}
