//! The value of each kind of expression.

use std::sync::Arc;

use super::evaluator::{Evaluator, MAX_STEPS};
use crate::ir::{ConstId, ExprId, ExprKind, Literal, Operator, Path, Target, TypeKind};
use crate::model::{Action, Change, FunctionPath, List, Root, Shape, Tag, Text, Value, types};
use crate::source::{Name, Span};

/// The most expressions that may wait on each other, across calls, for the stack's sake.
pub(super) const MAX_EXPRESSION_DEPTH: usize = 3_000;

impl Evaluator<'_, '_> {
    pub fn eval(&mut self, id: ExprId) -> Value {
        self.steps += 1;
        if self.shared.expression_depth >= MAX_EXPRESSION_DEPTH {
            self.steps = self.steps.max(MAX_STEPS + 1);
        }
        if self.steps > MAX_STEPS || self.path.is_none() {
            return Value::unknown();
        }
        self.shared.expression_depth += 1;
        let value = self.eval_kind(id);
        self.shared.expression_depth -= 1;
        value
    }

    fn eval_kind(&mut self, id: ExprId) -> Value {
        let expr = &self.body()[id];
        match &expr.kind {
            ExprKind::Literal(Literal::Text(text)) => Text::literal(*text, expr.span).into(),
            ExprKind::Literal(Literal::Other) => Value::unknown(),
            ExprKind::Literal(literal) => Value::constant(Tag::from(*literal)),
            ExprKind::Local(slot) => self.local_in(self.path.as_ref(), (self.frame, *slot)),
            ExprKind::Path(path) => self.eval_path(path, expr.span),
            ExprKind::Field(base, name) => {
                let base = self.eval(*base);
                self.typed_field(&base, *name)
            }
            ExprKind::Index(base, index) => {
                let (base, index) = (self.eval(*base), self.eval(*index));
                match index.as_constant() {
                    _ if matches!(index.shape(), Shape::List(_)) => base,
                    Some(Tag::Text(key)) => base.field(key),
                    Some(Tag::Int(position)) if base.is_row() => {
                        base.field(crate::model::position_name(position.unsigned_abs() as usize))
                    }
                    _ => base.entry(),
                }
            }
            ExprKind::Call { .. } | ExprKind::Method { .. } | ExprKind::Macro { .. } => {
                self.eval_call(id, false)
            }
            ExprKind::Format(pieces) => self.eval_format(pieces, expr.span),
            ExprKind::Struct { path, fields, rest } => self.eval_struct(path, fields, *rest),
            ExprKind::Tuple(items) => Value::tuple(self.eval_all(items)),
            ExprKind::Array(items) => Value::list(self.eval_all(items)),
            ExprKind::BorrowMut(inner) => self.eval(*inner),
            ExprKind::Deref(inner) => {
                let value = self.eval(*inner);
                match value.shape() {
                    Shape::Guard(_, content) => content.clone(),
                    _ => value,
                }
            }
            ExprKind::Binary(
                operator @ (Operator::Add | Operator::Subtract | Operator::Arithmetic),
                left,
                right,
            ) => {
                let (left, right) = (self.eval(*left), self.eval(*right));
                self.overloaded(*operator, &left, &right, expr.span)
                    .unwrap_or_else(|| left.arithmetic(*operator, &right))
            }
            ExprKind::Binary(..) | ExprKind::Not(_) | ExprKind::Matches(..) => {
                self.condition(id).into_bool()
            }
            ExprKind::Assign(place, value) => {
                let value = self.eval(*value);
                self.keep_resources_in(&value);
                self.overwrite(*place, value, expr.span);
                Value::unknown()
            }
            ExprKind::Await(inner) => self.eval_await(*inner),
            ExprKind::Raced(inner) => {
                let was_raced = std::mem::replace(&mut self.is_raced, true);
                let value = self.eval_await(*inner);
                self.is_raced = was_raced;
                value
            }
            ExprKind::Try(inner) => self.eval_try(*inner, expr.span),
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                let (test, condition) = (*condition, self.condition(*condition));
                let condition = self.as_written(condition, test);
                self.either(&condition, |this, holds| {
                    if holds { Some(*then) } else { *otherwise }
                        .map_or_else(Value::unknown, |side| this.eval(side))
                })
            }
            ExprKind::Match(subject, arms) => self.eval_match(*subject, arms),
            ExprKind::Block {
                statements,
                tail,
                label,
            } => self.eval_block(statements, *tail, *label),
            ExprKind::Loop { over, body, label } => self.eval_loop(
                over.as_ref().map(|(pattern, items)| (&**pattern, *items)),
                *body,
                *label,
                expr.span,
            ),
            ExprKind::Closure { .. } => Value::new(Shape::Closure {
                frame: self.frame,
                expr: id,
            }),
            ExprKind::Async(body) => {
                let was_deferred = std::mem::replace(&mut self.is_deferred, true);
                let value = self.activation(None, |this| this.eval(*body));
                self.is_deferred = was_deferred;
                value
            }
            ExprKind::Return(value) => {
                let value = self.eval_optional(*value);
                if let Some(path) = self.path.take() {
                    self.exit(path, value, expr.span);
                }
                Value::unknown()
            }
            ExprKind::Break(label, value) => {
                let value = self.eval_optional(*value);
                self.eval_jump(*label, value, true);
                Value::unknown()
            }
            ExprKind::Continue(label) => {
                self.eval_jump(*label, Value::unknown(), false);
                Value::unknown()
            }
            ExprKind::Abort => {
                self.path = None;
                Value::unknown()
            }
            ExprKind::Sql {
                text,
                args,
                has_savepoint,
            } => self.eval_sql(*text, args, *has_savepoint, expr.span),
            ExprKind::Range(bounds) => {
                let bounds = Value::derived(&self.eval_all(bounds), Change::Carried);
                let position = Root::Opaque(expr.span.into()).into();
                Value::list_following(
                    Value::derived([&bounds, &position], Change::Carried),
                    bounds,
                )
            }
            ExprKind::Opaque(operands) => Value::derived(&self.eval_all(operands), Change::Carried),
        }
    }

    pub fn eval_all(&mut self, ids: &[ExprId]) -> Vec<Value> {
        ids.iter().map(|id| self.eval(*id)).collect()
    }

    fn eval_optional(&mut self, id: Option<ExprId>) -> Value {
        id.map_or_else(Value::unknown, |id| self.eval(id))
    }

    fn eval_await(&mut self, future: ExprId) -> Value {
        let value = match self.body()[future].kind {
            ExprKind::Call { .. } | ExprKind::Method { .. } => self.eval_call(future, true),
            _ => self.eval(future),
        };
        self.awaits += u32::from(!matches!(value.shape(), Shape::Guard(..)));
        value
    }

    fn eval_format(&mut self, pieces: &[ExprId], span: Span) -> Value {
        let mut text = Text::default();
        for piece in self.eval_all(pieces) {
            text.push_value(&piece);
        }
        if text.written_at == Span::default() {
            text.written_at = span;
        }
        text.into()
    }

    fn eval_struct(
        &mut self,
        path: &Path,
        fields: &[(Name, ExprId)],
        rest: Option<ExprId>,
    ) -> Value {
        let fields = fields
            .iter()
            .map(|(name, value)| (*name, self.eval(*value)))
            .collect();
        let record = Value::record(fields, rest.map(|rest| self.eval(rest)));
        match &path.target {
            Target::Type(id) => record.typed(Some(&types::of_id(*id))),
            Target::Member(ty) => record.wrapped(Tag::Variant(path.name())).typed(Some(ty)),
            _ => record,
        }
    }

    fn eval_path(&mut self, path: &Arc<Path>, span: Span) -> Value {
        if let Some(id) = self.constant_of(path) {
            return self.constant(id);
        }
        let drivers = self.shared.drivers;
        if let Some(value) = drivers
            .active(self.shared.project, span.file)
            .find_map(|driver| driver.path(self, path, span))
        {
            return value;
        }
        let name = path.name();
        let is_capitalised = name.starts_with(char::is_uppercase);
        let function = || Value::new(Shape::Function(FunctionPath(path.clone())));
        match &path.target {
            Target::Type(id) => function().typed(Some(&types::of_id(*id))),
            Target::Member(ty)
                if is_capitalised && self.variant_fields(path).is_none_or(<[_]>::is_empty) =>
            {
                Value::constant(Tag::Variant(name)).typed(Some(ty))
            }
            Target::External
                if is_capitalised && !matches!(name.as_str(), "Some" | "Ok" | "Err") =>
            {
                Value::constant(Tag::named(name))
            }
            Target::Generated(_) => Value::unknown(),
            _ => {
                let value = function();
                self.note_helpers(&self.functions_at(path, &[]));
                value
            }
        }
    }

    pub fn constant_of(&self, path: &Path) -> Option<ConstId> {
        match &path.target {
            Target::Const(id) => Some(*id),
            Target::Member(ty) if !path.name().contains(char::is_lowercase) => {
                self.shared.program.associated_constant(ty, path.name())
            }
            _ => None,
        }
    }

    /// A static keeps its identity, unless it is text or a table of constants.
    pub fn constant(&mut self, id: ConstId) -> Value {
        if let Some(known) = self.shared.constants.get(&id) {
            return known.clone();
        }
        let program = self.shared.program;
        let ty = program.constant_type(id);
        let named = Value::from(Root::Static(id)).typed(Some(ty));
        self.shared.constants.insert(id, named.clone());
        let inner = types::without_pointers(ty);
        let is_data = matches!(types::name(inner), Some("str" | "String"))
            || matches!(**inner, TypeKind::Slice(_));
        let constant = &program.constants()[id.0 as usize];
        let is_worth_reading = self.shared.nesting < super::analyser::MAX_NESTED_SUMMARIES
            && (is_data || !constant.is_static)
            && (constant.span.size() < 2000 || constant.marks != 0);
        let Some(body) = is_worth_reading
            .then(|| program.constant_body(id))
            .flatten()
        else {
            return named;
        };
        self.shared.nesting += 1;
        let value = Evaluator::new(self.shared, self.trace.unit, body)
            .activation(None, |this| this.eval(body.root));
        self.shared.nesting -= 1;
        if value.is_symbolic() || matches!(value.shape(), Shape::Mixed(_) | Shape::Exact(_)) {
            return named;
        }
        let value = value.typed(Some(ty));
        self.shared.constants.insert(id, value.clone());
        value
    }

    /// The value of what a pattern is matched against. Changes through `&mut row.field` are not
    /// followed, so the field counts as changed.
    pub fn eval_subject(&mut self, id: ExprId) -> Value {
        let value = self.eval(id);
        if let ExprKind::BorrowMut(place) = self.body()[id].kind
            && matches!(self.body()[place].kind, ExprKind::Field(..))
            && let Some(changed) = value.lent()
        {
            self.assign(place, changed);
        }
        value
    }

    /// `place = value`, which through a guard is a store to shared memory.
    fn overwrite(&mut self, place: ExprId, value: Value, span: Span) {
        let (ExprKind::Deref(base) | ExprKind::Field(base, _)) = self.body()[place].kind else {
            return self.assign(place, value);
        };
        let guard = self.eval(base);
        let Shape::Guard(lock, _) = guard.shape() else {
            return self.assign(place, value);
        };
        let mut target = self.context().locked_place(*lock);
        if let ExprKind::Field(_, name) = self.body()[place].kind {
            target = target.field(name);
        }
        self.span = span;
        self.context()
            .emit(Action::Store, None, vec![target, value]);
    }

    /// Gives a local, or a part of one, a new value. Anything else is not followed.
    pub fn assign(&mut self, place: ExprId, value: Value) {
        match &self.body()[place].kind {
            ExprKind::Local(slot) => self.change(*slot, value),
            ExprKind::Deref(inner) | ExprKind::BorrowMut(inner) => self.assign(*inner, value),
            ExprKind::Field(base, name) if self.is_place(*base) => {
                let old = self.eval(*base);
                if !matches!(old.shape(), Shape::Guard(..)) {
                    self.assign(*base, old.with_field(*name, value));
                }
            }
            ExprKind::Index(base, _) if self.is_place(*base) => {
                let old = self.eval(*base);
                let new = match old.shape() {
                    Shape::List(list) => Value::from(List {
                        items: vec![old.element(), value],
                        ..List::clone(list)
                    }),
                    _ => Value::derived([&old, &value], Change::Merged),
                };
                self.assign(*base, new);
            }
            _ => {}
        }
    }

    /// Whether evaluating it again does nothing.
    pub fn is_place(&self, id: ExprId) -> bool {
        match &self.body()[id].kind {
            ExprKind::Local(_) => true,
            ExprKind::Field(base, _) | ExprKind::Deref(base) | ExprKind::BorrowMut(base) => {
                self.is_place(*base)
            }
            ExprKind::Index(base, index) => {
                self.is_place(*base)
                    && matches!(
                        self.body()[*index].kind,
                        ExprKind::Local(_) | ExprKind::Literal(_)
                    )
            }
            _ => false,
        }
    }
}
