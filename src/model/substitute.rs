//! Restating a callee's values and facts in its caller's terms.

use rustc_hash::FxHashMap;

use super::{
    Builder, Case, Change, Condition, Dependencies, EventId, Fact, Facts, Handle, List, Origin,
    Piece, Root, Shape, Tag, Test, Text, Value,
};

pub struct Substitution<'a> {
    /// `None` leaves the parameters as they are, and forgets the events that are not renamed.
    arguments: Option<&'a [Value]>,
    /// The caller's copies of the callee's events. Any other event keeps its id.
    events: Vec<(EventId, EventId)>,
    values: FxHashMap<usize, Value>,
    claims: FxHashMap<usize, Condition>,
}

impl<'a> Substitution<'a> {
    pub fn new(arguments: &'a [Value]) -> Self {
        Self {
            arguments: Some(arguments),
            events: Vec::new(),
            values: FxHashMap::default(),
            claims: FxHashMap::default(),
        }
    }

    /// Keeps only these events. What came from any other keeps its identity, and nothing else.
    pub fn forgetting_all_but(kept: &[EventId]) -> Self {
        Self {
            arguments: None,
            events: kept.iter().map(|id| (*id, *id)).collect(),
            ..Self::new(&[])
        }
    }

    fn root(&self, root: Root) -> Root {
        let Some(id) = root.event() else { return root };
        match self.renamed(id) {
            None if self.arguments.is_none() => Root::Opaque(id.into()),
            renamed => root.with_event(renamed.unwrap_or(id)),
        }
    }

    pub fn rename(&mut self, from: EventId, to: EventId) {
        self.events.push((from, to));
    }

    pub fn renamed(&self, id: EventId) -> Option<EventId> {
        self.events
            .iter()
            .find(|(from, _)| *from == id)
            .map(|(_, to)| *to)
    }

    pub fn event(&self, id: EventId) -> EventId {
        self.renamed(id).unwrap_or(id)
    }

    pub fn value(&mut self, value: &Value) -> Value {
        if !value.is_symbolic() {
            return value.clone();
        }
        let result = match self.values.get(&value.address()) {
            Some(known) => known.clone(),
            None => {
                let result = self.shape(value.shape());
                self.values.insert(value.address(), result.clone());
                result
            }
        };
        result.or_typed(value.ty.as_ref())
    }

    /// `None` if the arguments make these facts impossible.
    pub fn facts(&mut self, facts: &Facts) -> Option<Facts> {
        let mut all = Facts::default();
        for fact in facts.iter() {
            let condition = self.claim(fact);
            match if fact.holds {
                condition.if_true
            } else {
                condition.if_false
            } {
                Some(implied) if fact.is_certain => all = all.and(&implied),
                Some(implied) => all = all.and(&implied.weakened()),
                None if fact.is_certain => return None,
                None => {}
            }
        }
        Some(all)
    }

    fn claim(&mut self, fact: &Fact) -> Condition {
        if let Some(known) = self.claims.get(&fact.address()) {
            return known.clone();
        }
        let subject = self.value(fact.subject());
        let condition = match fact.test() {
            Test::Is(Tag::Err) => Condition::claim(subject, Test::Is(Tag::Err)),
            Test::Is(tag) => subject.is(*tag),
            Test::Equals(other) => subject.equals(&self.value(other)),
            Test::LessThan(other) => subject.less_than(&self.value(other)),
        };
        self.claims.insert(fact.address(), condition.clone());
        condition
    }

    fn origin(&self, mut origin: Origin) -> Value {
        if let (Root::Parameter(index), Some(arguments)) = (origin.root, self.arguments) {
            let argument = arguments
                .get(index as usize)
                .cloned()
                .unwrap_or_else(Value::unknown);
            return origin
                .fields()
                .fold(argument, |value, name| value.field(name));
        }
        origin.root = self.root(origin.root);
        Value::new(Shape::Exact(origin))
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
            Shape::List(list) => Shape::List(List {
                items: list
                    .items
                    .iter()
                    .map(|item| self.item(item, list))
                    .collect(),
                follows: self.optional(&list.follows),
                ..*list
            }),
            Shape::Text(text) => Shape::Text(self.text(text)),
            Shape::Builder(builder) => Shape::Builder(Builder {
                parts: builder
                    .parts
                    .iter()
                    .map(|(key, part)| (*key, self.value(part)))
                    .collect(),
                ..*builder
            }),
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
        let mut all = Dependencies::default();
        for mut one in old.iter().copied() {
            if matches!(one.origin.root, Root::Parameter(_)) && self.arguments.is_some() {
                let actual = self.origin(one.origin);
                all.extend_through(
                    actual.dependencies(),
                    actual.blur(one.change),
                    one.is_greatest,
                );
            } else {
                one.origin.root = self.root(one.origin.root);
                if one.is_data() || !matches!(one.origin.root, Root::Opaque(_)) {
                    all.add(one);
                }
            }
        }
        Value::mixed(all)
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
