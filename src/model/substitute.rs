//! Restating a callee's values and facts in its caller's terms.

use std::rc::Rc;

use super::fact::Conjunction;
use super::{
    Builder, Case, Change, Condition, Dependencies, EventId, Fact, Facts, Handle, List, Origin,
    Piece, Root, Shape, Tag, Test, Text, Value,
};

/// What a callee's parameters and events stand for.
#[derive(Clone, Debug)]
pub struct Terms {
    /// `None` leaves the parameters as they are, and forgets the events that are not renamed.
    arguments: Option<Rc<[Value]>>,
    /// The caller's copies of the callee's events. Any other event keeps its id.
    events: Vec<(EventId, EventId)>,
}

pub struct Substitution {
    terms: Rc<Terms>,
    values: Memo<Value>,
    claims: Memo<Condition>,
    /// The parts of the arguments that were looked up.
    parts: Memo<Value>,
}

impl From<Rc<Terms>> for Substitution {
    fn from(terms: Rc<Terms>) -> Self {
        Self {
            terms,
            values: Memo::default(),
            claims: Memo::default(),
            parts: Memo::default(),
        }
    }
}

impl Substitution {
    pub fn new(arguments: Rc<[Value]>) -> Self {
        Rc::new(Terms {
            arguments: Some(arguments),
            events: Vec::new(),
        })
        .into()
    }

    /// Keeps only these events. What came from any other keeps its identity, and nothing else.
    pub fn forgetting_all_but(kept: &[EventId]) -> Self {
        Rc::new(Terms {
            arguments: None,
            events: kept.iter().map(|id| (*id, *id)).collect(),
        })
        .into()
    }

    pub fn terms(&self) -> &Rc<Terms> {
        &self.terms
    }

    fn has_arguments(&self) -> bool {
        self.terms.arguments.is_some()
    }

    fn root(&self, root: Root) -> Root {
        let Some(id) = root.event() else { return root };
        match self.renamed(id) {
            None if !self.has_arguments() => Root::Opaque(id.into()),
            renamed => root.with_event(renamed.unwrap_or(id)),
        }
    }

    pub fn rename(&mut self, from: EventId, to: EventId) {
        Rc::make_mut(&mut self.terms).events.push((from, to));
    }

    pub fn renamed(&self, id: EventId) -> Option<EventId> {
        let events = &self.terms.events;
        events
            .iter()
            .find(|(from, _)| *from == id)
            .map(|(_, to)| *to)
    }

    pub fn event(&self, id: EventId) -> EventId {
        self.renamed(id).unwrap_or(id)
    }

    fn changes(&self, contents: super::Contents) -> bool {
        contents.events || contents.closures || (contents.parameters && self.has_arguments())
    }

    pub fn value(&mut self, value: &Value) -> Value {
        let result = match value.shape() {
            _ if !self.changes(value.contents()) => return value.clone(),
            _ if !self.has_arguments() && !self.forgets_in(value) => return value.clone(),
            Shape::Exact(origin) => self.origin(*origin),
            shape if !value.is_shared() => self.shape(shape),
            _ if let Some(known) = self.values.get(value.address()) => known,
            shape => {
                let result = self.shape(shape);
                self.values.keep(value.address(), &result);
                result
            }
        };
        result.or_typed(value.ty.as_ref())
    }

    /// Looking costs less than a copy, and most of a result rests on events that are kept.
    fn forgets_in(&self, value: &Value) -> bool {
        let is_lost = |id: EventId| self.renamed(id).is_none();
        let mut forgets = |inner: &Value| {
            match inner.shape() {
                Shape::Exact(origin) => origin.root.event().is_some_and(is_lost),
                Shape::Mixed(all) => all.events().any(is_lost),
                Shape::Cases(cases) => cases
                    .iter()
                    .flat_map(|case| case.when.iter())
                    .any(|fact| !self.keeps(fact)),
                Shape::List(list) => list.follows.iter().any(|source| self.forgets_in(source)),
                _ => false,
            }
            .then_some(())
        };
        let contents = value.contents();
        contents.closures
            || contents.code
            || contents.resources
            || value.find(&mut forgets).is_some()
    }

    /// `None` if the arguments make these facts impossible.
    pub fn facts(&mut self, facts: &Facts) -> Option<Facts> {
        if facts.iter().all(|fact| self.keeps(fact)) {
            return Some(facts.clone());
        }
        let mut all = Conjunction::default();
        for fact in facts.iter() {
            if self.keeps(fact) {
                all.and(&[*fact]);
                continue;
            }
            let condition = self.claim(fact);
            match if fact.holds {
                condition.if_true
            } else {
                condition.if_false
            } {
                Some(implied) if fact.is_certain => all.and(implied.iter().as_slice()),
                Some(implied) => implied.iter().for_each(|one| all.and(&[one.weakened()])),
                None if fact.is_certain => return None,
                None => {}
            }
        }
        Some(all.finish())
    }

    fn keeps(&self, fact: &Fact) -> bool {
        !self.changes(fact.contents())
            || !self.has_arguments() && fact.events().all(|id| self.renamed(id).is_some())
    }

    fn claim(&mut self, fact: &Fact) -> Condition {
        if let Some(known) = self.claims.get(fact.address()) {
            return known;
        }
        let subject = self.value(fact.subject());
        let condition = match fact.test() {
            Test::Is(Tag::Err) => Condition::claim(subject, Test::Is(Tag::Err)),
            Test::Is(tag) => subject.is(*tag),
            Test::Equals(other) => subject.equals(&self.value(other)),
            Test::LessThan(other) => subject.less_than(&self.value(other)),
        };
        self.claims.keep(fact.address(), &condition);
        condition
    }

    fn argument(&self, origin: Origin) -> Option<&Value> {
        match origin.root {
            Root::Parameter(index) => self.terms.arguments.as_ref()?.get(index as usize),
            _ => None,
        }
    }

    fn origin(&mut self, mut origin: Origin) -> Value {
        let (Root::Parameter(index), Some(arguments)) = (origin.root, &self.terms.arguments) else {
            origin.root = self.root(origin.root);
            return origin.into();
        };
        let argument = arguments
            .get(index as usize)
            .cloned()
            .unwrap_or_else(Value::unknown);
        if !origin.has_fields() {
            return argument;
        }
        if let Shape::Exact(whole) = argument.shape() {
            return whole.followed_like(origin).into();
        }
        self.parts.get(origin.key()).unwrap_or_else(|| {
            let part = origin
                .fields()
                .fold(argument, |value, name| value.field(name));
            self.parts.keep(origin.key(), &part);
            part
        })
    }

    fn shape(&mut self, shape: &Shape) -> Value {
        Value::new(match shape {
            Shape::Exact(origin) => return self.origin(*origin),
            Shape::Mixed(old) => return self.mixed(old),
            Shape::Cases(cases) => return self.cases(cases),
            Shape::Closure { .. } | Shape::Function(_) => return Value::unknown(),
            Shape::Record { fields, rest } => Shape::Record {
                fields: fields
                    .iter()
                    .map(|(name, value)| (*name, self.value(value)))
                    .collect(),
                rest: self.optional(rest),
            },
            Shape::List(list) => Shape::List(Box::new(List {
                items: list
                    .items
                    .iter()
                    .map(|item| self.item(item, list))
                    .collect(),
                follows: self.optional(&list.follows),
                ..**list
            })),
            Shape::Text(text) => Shape::Text(self.text(text)),
            Shape::Builder(builder) => Shape::Builder(Box::new(Builder {
                parts: builder
                    .parts
                    .iter()
                    .map(|(key, part)| (*key, self.value(part)))
                    .collect(),
                ..**builder
            })),
            Shape::Handle(handle) => Shape::Handle(Handle {
                kind: handle.kind,
                opened: self.event(handle.opened),
                from: self.optional(&handle.from),
            }),
            Shape::Guard(id, content) => Shape::Guard(self.event(*id), self.value(content)),
        })
    }

    fn optional(&mut self, value: &Option<Value>) -> Option<Value> {
        value.as_ref().map(|value| self.value(value))
    }

    /// A parameter stands for its own items, so as an item it must lose the caller's list.
    fn item(&mut self, item: &Value, list: &List) -> Value {
        let value = self.value(item);
        if list.follows.as_ref() == Some(item) {
            value.element()
        } else {
            value
        }
    }

    fn mixed(&mut self, old: &Dependencies) -> Value {
        Value::mixed(Dependencies::gather(|all| {
            for mut one in old.iter() {
                if let Some(Shape::Exact(whole)) = self.argument(one.origin).map(Value::shape) {
                    all.add_through(whole.followed_like(one.origin).into(), one.change, one.role);
                } else if matches!(one.origin.root, Root::Parameter(_)) && self.has_arguments() {
                    let actual = self.origin(one.origin);
                    all.extend_through(actual.dependencies(), actual.blur(one.change), one.role);
                } else {
                    one.origin.root = self.root(one.origin.root);
                    if one.is_data() || !matches!(one.origin.root, Root::Opaque(_)) {
                        all.add(one);
                    }
                }
            }
        }))
    }

    fn cases(&mut self, cases: &[Case]) -> Value {
        let mut possible: Vec<Case> = Vec::with_capacity(cases.len());
        for case in cases {
            if let Some(when) = self.facts(&case.when) {
                possible.push(Case {
                    tag: case.tag,
                    when,
                    payload: self.optional(&case.payload),
                });
            }
        }
        match &possible[..] {
            [] => Value::derived(
                cases
                    .iter()
                    .filter_map(|case| self.optional(&case.payload))
                    .collect::<Vec<_>>()
                    .iter(),
                Change::Carried,
            ),
            [
                Case {
                    tag: Tag::Other | Tag::Text(_),
                    payload: Some(payload),
                    ..
                },
            ] => payload.clone(),
            _ => Value::new(Shape::Cases(possible)),
        }
    }

    fn text(&mut self, old: &Text) -> Text {
        let mut text = Text::new(old.written_at);
        text.pieces.reserve(old.pieces.len());
        for piece in &old.pieces {
            match piece {
                Piece::Literal(_) => text.pieces.push(piece.clone()),
                Piece::Spliced(value) => _ = text.push_value(&self.value(value)),
                Piece::Bound(value) => _ = text.push_bound(self.value(value)),
            }
        }
        text
    }
}

/// The first few answers. A value's weight bounds the cost of working out the rest again.
struct Memo<V>(Vec<(u64, V)>);

impl<V> Default for Memo<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V: Clone> Memo<V> {
    const USUAL: usize = 8;
    const MOST: usize = 64;

    fn get(&self, key: u64) -> Option<V> {
        self.0
            .iter()
            .rfind(|(known, _)| *known == key)
            .map(|(_, value)| value.clone())
    }

    fn keep(&mut self, key: u64, value: &V) {
        if self.0.is_empty() {
            self.0.reserve_exact(Self::USUAL);
        }
        if self.0.len() < Self::MOST {
            self.0.push((key, value.clone()));
        }
    }
}
