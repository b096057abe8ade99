//! Branches, blocks and returns: where paths part and meet.

use std::rc::Rc;

use super::evaluator::{Evaluator, Local, PathState, Target, TargetKind};
use super::{Arm, holds};
use crate::ir::{self, ExprId, ExprKind, Operator, Pattern, Statement, StatementKind};
use crate::model::{Condition, Facts, Loop, Tag, Value};
use crate::source::{Name, Span};

type Outcome = (PathState, Value);

impl Evaluator<'_, '_> {
    /// Narrows the path to where `facts` hold; `None` ends it.
    pub fn assume(&mut self, facts: Option<&Facts>) {
        match (facts, &mut self.path) {
            (Some(facts), Some(path)) => path.facts = path.facts.and(facts),
            _ => self.path = None,
        }
    }

    /// Whether a branch that looks impossible is evaluated all the same. In a function's own body,
    /// the value is wrong far more often than the code is dead: a loop changed it, or a `cfg` or a
    /// call that is not followed did. Only a caller's arguments and a migration's lists are believed.
    fn doubts_values(&self) -> bool {
        self.frame == 0 && !self.is_unrolling
    }

    /// The test of an `if` or a `let … else`.
    pub fn as_written(&self, condition: Condition, test: ExprId) -> Condition {
        let is_literal = matches!(self.body()[test].kind, ExprKind::Literal(_));
        if self.doubts_values() && !is_literal {
            condition.doubted()
        } else {
            condition
        }
    }

    /// Runs one side of a branch from `start`. `fork` is shared by the sides.
    pub fn side(
        &mut self,
        start: &Option<PathState>,
        fork: &mut Option<u32>,
        facts: Option<&Facts>,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Option<Outcome> {
        let (parent, arm) = (self.arm, self.trace.arms.len() as u32);
        let facts = facts?;
        self.path = Some(start.clone()?);
        let depth = self.trace.arms[parent as usize].depth + 1;
        self.trace.arms.push(Arm {
            parent,
            fork: *fork.get_or_insert(arm),
            depth,
            diverges: false,
        });
        self.arm = arm;
        self.assume(Some(facts));
        self.note_failures(facts);
        let value = run(self);
        self.arm = parent;
        self.trace.arms[arm as usize].diverges = self.path.is_none();
        Some((self.path.take()?, value))
    }

    pub fn either(
        &mut self,
        condition: &Condition,
        mut run: impl FnMut(&mut Self, bool) -> Value,
    ) -> Value {
        let (start, mut fork) = (self.path.take(), None);
        let yes = self.side(&start, &mut fork, condition.if_true.as_ref(), |this| {
            run(this, true)
        });
        let no = self.side(&start, &mut fork, condition.if_false.as_ref(), |this| {
            run(this, false)
        });
        self.meet(yes.into_iter().chain(no).collect())
    }

    /// Continues from where all these paths meet, and returns their joined value.
    pub fn meet(&mut self, mut outcomes: Vec<Outcome>) -> Value {
        if outcomes.len() <= 1 {
            let (path, value) = outcomes.pop().unzip();
            self.path = path;
            return value.unwrap_or_else(Value::unknown);
        }
        // A branch that gives an error has passed its failure on, and not survived it.
        for (path, value) in &mut outcomes {
            if value.is_always_error() && path.held.iter().any(|hold| hold.is_failure) {
                path.held = path
                    .held
                    .iter()
                    .filter(|hold| !hold.is_failure)
                    .copied()
                    .collect();
            }
        }
        let all_facts = || outcomes.iter().map(|(path, _)| path.facts.clone());
        let common = all_facts().reduce(|a, b| a.common(&b)).unwrap_or_default();
        let own: Vec<Facts> = all_facts().map(|facts| facts.without(&common)).collect();
        let mut locals: Vec<Local> = Vec::new();
        for (local, _) in outcomes.iter().flat_map(|(path, _)| &path.changed) {
            if !locals.contains(local) {
                locals.push(*local);
            }
        }
        let joined = |local| {
            let values = outcomes
                .iter()
                .map(|(path, _)| self.local_in(Some(path), local));
            (local, Value::join(own.iter().cloned().zip(values)))
        };
        self.path = Some(PathState {
            changed: locals.into_iter().map(joined).collect(),
            // The last paths of an `else if` chain are the most alike, so they are merged first.
            facts: common.and(
                &own.iter()
                    .rev()
                    .cloned()
                    .reduce(|a, b| b.or(&a))
                    .unwrap_or_default(),
            ),
            held: outcomes
                .iter()
                .map(|(path, _)| path.held.clone())
                .reduce(holds::join)
                .unwrap_or_default(),
        });
        Value::join(
            own.into_iter()
                .zip(outcomes.into_iter().map(|(_, value)| value)),
        )
    }

    /// Evaluates a test without building its boolean.
    pub fn condition(&mut self, id: ExprId) -> Condition {
        match &self.body()[id].kind {
            ExprKind::Not(inner) => self.condition(*inner).negated(),
            ExprKind::Matches(subject, pattern) => {
                let value = self.eval_subject(*subject);
                self.note_iteration(*subject);
                self.bind(pattern, &value)
            }
            ExprKind::Binary(Operator::And, left, right) => {
                let left = self.condition(*left);
                let right = self.condition_under(left.if_true.as_ref(), *right);
                left.and(right)
            }
            ExprKind::Binary(Operator::Or, left, right) => {
                let left = self.condition(*left);
                let right = self.condition_under(left.if_false.as_ref(), *right);
                left.or(right)
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.eval(*left), self.eval(*right));
                match operator {
                    Operator::Equal => left.equals(&right),
                    Operator::NotEqual => left.equals(&right).negated(),
                    Operator::Less => left.less_than(&right),
                    Operator::Greater => right.less_than(&left),
                    Operator::LessOrEqual => right.less_than(&left).negated(),
                    Operator::GreaterOrEqual => left.less_than(&right).negated(),
                    _ => Value::derived([&left, &right], crate::model::Change::Scaled).is_true(),
                }
            }
            _ => self.eval(id).is_true(),
        }
    }

    /// The right side of `&&` or `||`. What evaluating it proved becomes part of its outcome.
    fn condition_under(&mut self, facts: Option<&Facts>, id: ExprId) -> Condition {
        let nothing = Facts::default();
        let Some(facts) = facts.or(self.doubts_values().then_some(&nothing)) else {
            return Condition::unknown();
        };
        let before = self.path.clone();
        self.assume(Some(facts));
        let entry = self.facts();
        let condition = self.condition(id);
        let proved = self.facts().without(&entry);
        match (&mut self.path, before) {
            (Some(path), Some(before)) => path.facts = before.facts,
            (_, before) => self.path = before,
        }
        Condition {
            if_true: condition.if_true.map(|facts| proved.and(&facts)),
            ..condition
        }
    }

    /// `while let Some(item) = items.next()` is a loop over `items`.
    fn note_iteration(&mut self, mut subject: ExprId) {
        let body = self.body();
        let Some(open) = self
            .loops
            .last()
            .filter(|open| open.over.is_none())
            .cloned()
        else {
            return;
        };
        loop {
            subject = match &body[subject].kind {
                ExprKind::Try(inner) | ExprKind::Await(inner) | ExprKind::Raced(inner) => *inner,
                ExprKind::Method { receiver, name, .. } => {
                    match (&body[*receiver].kind, name.as_str()) {
                        (ExprKind::Local(slot), "next" | "try_next") => {
                            let over = Some(self.local_in(self.path.as_ref(), (self.frame, *slot)));
                            self.loops.pop();
                            return self.loops.push(Rc::new(Loop { over, ..*open }));
                        }
                        _ => *receiver,
                    }
                }
                _ => return,
            };
        }
    }

    pub fn eval_match(&mut self, subject: ExprId, arms: &[ir::Arm]) -> Value {
        let value = self.eval_subject(subject);
        let (start, mut fork) = (self.path.take(), None);
        let doubts =
            self.doubts_values() && !matches!(self.body()[subject].kind, ExprKind::Literal(_));
        let mut unmatched = Some(Facts::default());
        let mut outcomes = Vec::new();
        for arm in arms {
            let Some(earlier) = unmatched.or_else(|| doubts.then(Facts::default)) else {
                break;
            };
            self.path = start.clone();
            let mut condition = self.bind(&arm.pattern, &value);
            if let Some(guard) = arm.guard {
                let guard = self.condition_under(condition.if_true.as_ref(), guard);
                condition = condition.and(guard);
            }
            let facts = condition
                .if_true
                .or_else(|| doubts.then(Facts::default))
                .map(|facts| earlier.and(&facts));
            outcomes.extend(self.side(&start, &mut fork, facts.as_ref(), |this| {
                this.eval(arm.body)
            }));
            // That an earlier pattern failed somewhere says too little to keep.
            unmatched = condition.if_false.map(|facts| {
                earlier.and(&facts.retained(|fact| fact.failure().is_none() || fact.is_certain))
            });
        }
        self.meet(outcomes)
    }

    pub fn eval_block(
        &mut self,
        statements: &[Statement],
        tail: Option<ExprId>,
        label: Option<Name>,
    ) -> Value {
        if label.is_some() {
            self.targets.push(Target::new(TargetKind::Block, label));
        }
        let (scope, resources) = (self.declared.len(), self.resources.len());
        for statement in statements {
            if self.path.is_none() {
                break;
            }
            self.eval_statement(statement);
        }
        let mut value = match tail {
            Some(tail) if self.path.is_some() => self.eval(tail),
            _ => Value::unknown(),
        };
        self.leave_scope(scope);
        if let Some(mut target) = label.and_then(|_| self.targets.pop()) {
            target
                .exits
                .extend(self.path.take().map(|path| (path, value)));
            value = self.meet(target.exits);
        }
        self.drop_resources(resources, Some(&value), false);
        value
    }

    fn eval_statement(&mut self, statement: &Statement) {
        let resources = self.resources.len();
        let bound = match &statement.kind {
            StatementKind::Expr(expr) => {
                self.eval(*expr);
                None
            }
            StatementKind::Let {
                pattern,
                value,
                otherwise,
            } => {
                let test = *value;
                let value = value.map_or_else(Value::unknown, |value| self.eval_subject(value));
                let condition = self.bind(pattern, &value);
                if let (Some(test), Some(otherwise)) = (test, otherwise) {
                    self.either(&self.as_written(condition, test), |this, matched| {
                        if !matched {
                            this.eval(*otherwise);
                            this.path = None;
                        }
                        Value::unknown()
                    });
                }
                if matches!(pattern, Pattern::Wildcard) {
                    self.context().swallow(&value);
                    None
                } else {
                    Some(value)
                }
            }
        };
        self.drop_resources(resources, bound.as_ref(), false);
    }

    /// Runs a function's, closure's or async block's body, where `return` and `?` stop.
    pub fn activation(
        &mut self,
        returns_option: Option<bool>,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let Some(entry) = self.path.clone() else {
            return Value::unknown();
        };
        let (resources, first_arm) = (self.resources.len(), self.trace.arms.len());
        self.targets
            .push(Target::new(TargetKind::Function { returns_option }, None));
        let value = run(self);
        if let Some(path) = self.path.take() {
            let end = self.shared.span(self.current().unit);
            self.exit(
                path,
                value,
                Span {
                    start: end.end.saturating_sub(1),
                    ..end
                },
            );
        }
        let Some(Target {
            exits,
            others: errors,
            ..
        }) = self.targets.pop()
        else {
            return Value::unknown();
        };
        let own = |(path, value): &Outcome| (path.facts.without(&entry.facts), value.clone());
        let result = Value::join(exits.iter().chain(&errors).map(own));
        if self.targets.is_empty() {
            let facts = exits.iter().flat_map(|(path, _)| path.facts.iter());
            let roots = facts
                .flat_map(|fact| fact.operands())
                .flat_map(|value| value.dependencies().iter());
            let outcomes = roots
                .map(|one| one.origin.root)
                .filter(|root| !matches!(root, crate::model::Root::Error(_)));
            self.trace
                .consulted
                .extend(outcomes.filter_map(|root| root.event()));
        } else {
            self.trace.arms[first_arm..]
                .iter_mut()
                .for_each(|arm| arm.diverges = false);
        }
        let proved = exits
            .iter()
            .chain(&errors)
            .map(|(path, _)| path.facts.clone())
            .reduce(|a, b| a.common(&b));
        self.meet(
            exits
                .into_iter()
                .map(|(path, _)| (path, Value::unknown()))
                .collect(),
        );
        let facts = proved.unwrap_or_else(|| entry.facts.clone());
        self.path.get_or_insert(entry).facts = facts;
        self.drop_resources(resources, Some(&result), true);
        self.drop_stale_holds();
        result
    }

    pub fn eval_try(&mut self, inner: ExprId, span: Span) -> Value {
        let value = &self.eval(inner);
        let body = self.body();
        let is_written_error = matches!(body[inner].kind, ExprKind::Call { callee, .. } if matches!(&body[callee].kind, ExprKind::Path(path) if path.name() == "Err"));
        let returns_option = self
            .targets
            .iter()
            .rev()
            .find_map(|target| match target.kind {
                TargetKind::Function { returns_option } => Some(returns_option),
                _ => None,
            });
        // Where the model keeps fewer layers than the code, a `?` on an `Option` is the lost `Result`'s.
        let is_option = match value.success_tag() {
            Some(Tag::Some) => returns_option != Some(Some(false)),
            Some(_) => false,
            None => returns_option == Some(Some(true)),
        };
        let (success, failure) = if is_option {
            (Tag::Some, Tag::None)
        } else {
            (Tag::Ok, Tag::Err)
        };
        let condition = value.is(success);
        // A call that is not known to return a `Result` can still fail.
        let failed = condition
            .if_false
            .or_else(|| (!is_option).then(Facts::default));
        if let (Some(facts), Some(path)) = (failed, &self.path) {
            if is_option || self.keeps_error_exit(path) {
                let path = PathState {
                    facts: path.facts.and(&facts),
                    held: path.held.clone(),
                    changed: Vec::new(),
                };
                self.exit(
                    path,
                    Value::case(failure, (!is_option).then(|| value.payload(Tag::Err))),
                    span,
                );
            }
            self.clear_failures(&facts);
        }
        self.assume(
            condition
                .if_true
                .or_else(|| (self.doubts_values() && !is_written_error).then(Facts::default))
                .as_ref(),
        );
        value.payload(success)
    }
}
