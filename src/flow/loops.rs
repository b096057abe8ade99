//! Loops, and the jumps that leave them.

use super::evaluator::{Evaluator, Target, TargetKind};
use crate::ir::{ExprId, ExprKind, Pattern};
use crate::model::{Condition, Loop, Root, Tag, Test, Value};
use crate::source::{Name, Span};
use std::rc::Rc;

impl Evaluator<'_, '_> {
    /// The body is evaluated once.
    pub fn eval_loop(
        &mut self,
        over: Option<(&Pattern, ExprId)>,
        body: ExprId,
        label: Option<Name>,
        span: Span,
    ) -> Value {
        let collection = over.map(|(pattern, collection)| (pattern, self.eval_subject(collection)));
        if let Some((pattern, items)) = &collection
            && let Some(items) = self.items_to_unroll(items)
        {
            self.targets.push(Target::new(TargetKind::Loop, label));
            let start = self.path.clone();
            let was_unrolling = std::mem::replace(&mut self.is_unrolling, true);
            for item in &items {
                self.bind(pattern, item);
                self.eval(body);
                self.path = self.path.take().or_else(|| start.clone());
            }
            self.is_unrolling = was_unrolling;
            self.targets.pop();
            return Value::unknown();
        }
        if over.is_none() {
            self.forget_counters(body, span);
        }
        let first = self.next_event();
        let (start, mut fork) = (self.path.take(), None);
        let is_empty = collection
            .as_ref()
            .map_or(Condition::known(false), |(_, items)| items.is_empty());
        // A collection that looks empty may have been filled through a reference that was not followed.
        let has_items = is_empty.if_false.unwrap_or_default();
        self.targets.push(Target::new(TargetKind::Loop, label));
        let first_arm = self.trace.arms.len();
        let end = self.side(&start, &mut fork, Some(&has_items), |this| {
            this.in_loop(
                span,
                collection.as_ref().map(|(_, items)| items.clone()),
                |this| {
                    if let Some((pattern, items)) = &collection {
                        this.bind(pattern, &items.element());
                    }
                    this.eval(body)
                },
            )
        });
        let Some(Target {
            mut exits,
            others: mut repeats,
            ..
        }) = self.targets.pop()
        else {
            return Value::unknown();
        };
        if let Some(arm) = self.trace.arms.get_mut(first_arm) {
            arm.diverges &= exits.is_empty() && repeats.is_empty();
        }
        repeats.extend(end);
        if collection.is_some() {
            exits.append(&mut repeats);
            exits.extend(
                self.side(&start, &mut fork, is_empty.if_true.as_ref(), |_| {
                    Value::unknown()
                }),
            );
            self.meet(exits);
            self.drop_stale_holds();
            return Value::unknown();
        }
        let value = self.meet(exits);
        if let Some(left) = self.path.clone().filter(|_| !repeats.is_empty()) {
            // Running out of items is not finding none.
            let before = start.map(|start| start.facts).unwrap_or_default();
            let facts = left.facts.retained(|fact| {
                before.contains(fact)
                    || matches!(fact.test(), Test::Equals(_))
                    || fact.events().all(|id| id >= first)
            });
            repeats.push((left.clone(), Value::unknown()));
            self.meet(repeats);
            if let Some(path) = &mut self.path {
                (path.facts, path.held) = (facts, left.held);
            }
        }
        self.drop_stale_holds();
        value
    }

    /// A number that a `loop` or `while` changes is not its first value in every round.
    fn forget_counters(&mut self, last: ExprId, span: Span) {
        let exprs = &self.body().exprs;
        let inside = exprs[..last.0 as usize]
            .iter()
            .rev()
            .take_while(|expr| span.contains(expr.span));
        for expr in inside {
            if let ExprKind::Assign(place, _) = expr.kind
                && let ExprKind::Local(slot) = exprs[place.0 as usize].kind
                && let Some(Tag::Int(_)) = self
                    .local_in(self.path.as_ref(), (self.frame, slot))
                    .as_constant()
            {
                self.change(slot, Root::Opaque(expr.span.into()).into());
            }
        }
    }

    /// A schema is often made by a loop over a list of indexes or columns, and each of them counts.
    fn items_to_unroll(&self, collection: &Value) -> Option<Vec<Value>> {
        let crate::model::Shape::List(list) = collection.shape() else {
            return None;
        };

        let is_written_out =
            list.follows.is_none() && list.items.len() > 1 && !collection.is_symbolic();
        let defines = || list.items.iter().any(crate::drivers::is_definition);
        (is_written_out && (self.may_define(self.current().unit) || defines()))
            .then(|| list.items.clone())
    }

    pub fn in_loop(
        &mut self,
        span: Span,
        over: Option<Value>,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.loops.push(Rc::new(Loop {
            span,
            over,
            first: self.next_event(),
        }));
        let was_deferred = std::mem::take(&mut self.is_deferred);
        let value = run(self);
        self.is_deferred = was_deferred;
        self.loops.pop();
        value
    }

    pub fn eval_jump(&mut self, label: Option<Name>, value: Value, is_break: bool) {
        let target = self.targets.iter_mut().rev().find(|target| match label {
            Some(_) => target.label == label,
            None => target.kind == TargetKind::Loop,
        });
        if let (Some(target), Some(path)) = (target, self.path.take()) {
            // To go round again after a failure is to outlive it, however the loop ends.
            let failures = path
                .facts
                .iter()
                .filter(|fact| !is_break && fact.is_certain)
                .filter_map(|fact| fact.failure());
            self.trace.survived.extend(failures);
            if is_break {
                &mut target.exits
            } else {
                &mut target.others
            }
            .push((path, value));
        }
    }
}
