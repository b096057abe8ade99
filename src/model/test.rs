//! Testing a value: what follows if it is, or is not, some case.

use super::{Case, Change, Condition, Facts, LENGTH, Root, Shape, Tag, Test, Value, types};
use crate::name::position_name;

impl Value {
    pub fn test(&self, test: &Test) -> Condition {
        match test {
            Test::Is(tag) => self.is(*tag),
            Test::Equals(other) => self.equals(other),
            Test::LessThan(other) => self.less_than(other),
        }
    }

    pub fn is(&self, tag: Tag) -> Condition {
        match tag {
            Tag::None => return self.is(Tag::Some).negated(),
            Tag::Err => return self.is(Tag::Ok).negated(),
            Tag::Bool(false) => return self.is(Tag::Bool(true)).negated(),
            Tag::Other => return Condition::unknown(),
            _ => {}
        }
        match self.shape() {
            Shape::Cases(cases) => any_case(cases, |case| case.is(tag)),
            Shape::Exact(origin) if tag == Tag::Ok && matches!(origin.root, Root::Parameter(_)) => {
                Condition::claim(self.clone(), Test::Is(tag))
            }
            _ if tag == Tag::Ok => Condition::unknown(),
            Shape::Exact(_) | Shape::Mixed(_) => Condition::claim(self.clone(), Test::Is(tag)),
            Shape::Guard(_, content) => content.is(tag),
            Shape::Text(text) => match (text.as_literal(), tag) {
                (Some(mine), Tag::Text(theirs)) => Condition::known(mine == theirs),
                _ => Condition::claim(self.clone(), Test::Is(tag)),
            },
            // A row read through a mapper is a struct, whose `Option` was left implicit.
            Shape::Record { .. } if tag == Tag::Some => Condition::unknown(),
            Shape::Record { .. } => {
                Condition::claim(Value::derived([self], Change::Carried), Test::Is(tag))
            }
            _ => Condition::unknown(),
        }
    }

    /// The case in which a value holds something, if it is known to be an `Option` or a `Result`.
    pub fn success_tag(&self) -> Option<Tag> {
        if let Shape::Cases(cases) = self.shape() {
            let has = |tags: [Tag; 2]| cases.iter().any(|case| tags.contains(&case.tag));
            if has([Tag::Ok, Tag::Err]) {
                return Some(Tag::Ok);
            }
            if has([Tag::Some, Tag::None]) {
                return Some(Tag::Some);
            }
        }
        let ty = self.ty.as_ref()?;
        if types::is_result(ty) {
            Some(Tag::Ok)
        } else {
            types::is_option(ty).then_some(Tag::Some)
        }
    }

    pub fn is_always_error(&self) -> bool {
        matches!(self.shape(), Shape::Cases(cases) if cases.iter().all(|case| case.tag == Tag::Err))
    }

    pub fn is_true(&self) -> Condition {
        self.is(Tag::Bool(true))
    }

    pub fn is_empty(&self) -> Condition {
        self.field(*LENGTH).is(Tag::Int(0))
    }

    /// What is inside, if it is that case.
    pub fn payload(&self, tag: Tag) -> Value {
        let inner_type = self.ty.as_ref().and_then(|ty| types::payload(ty, tag));
        match self.shape() {
            Shape::Cases(cases) => {
                let payload = |case: &Case| match &case.payload {
                    Some(payload) if case.tag == tag => Some((Facts::default(), payload.clone())),
                    Some(payload) if case.wraps(tag) => {
                        Some((case.when.clone(), payload.payload(tag)))
                    }
                    _ if tag == Tag::Ok && case.tag != Tag::Err => Some((
                        case.when.clone(),
                        Value::case(case.tag, case.payload.clone()),
                    )),
                    _ => None,
                };
                Value::join(cases.iter().filter_map(payload))
            }
            Shape::Guard(_, content) if tag != Tag::Ok => content.payload(tag),
            Shape::Exact(origin)
                if tag == Tag::Err && matches!(origin.root, Root::Parameter(_)) =>
            {
                self.clone().untyped()
            }
            _ if tag == Tag::Err => Value::unknown(),
            _ if inner_type.is_some() || matches!(tag, Tag::Variant(_)) => self.clone().untyped(),
            _ => self.clone(),
        }
        .typed(inner_type.as_ref())
    }

    pub fn equals(&self, other: &Value) -> Condition {
        if let (
            Shape::Record { fields, rest: None },
            Shape::Record {
                fields: others,
                rest: None,
            },
        ) = (self.shape(), other.shape())
            && fields.len() == others.len()
            && fields
                .first()
                .is_some_and(|(name, _)| *name == position_name(0))
        {
            let parts = fields
                .iter()
                .map(|(name, part)| part.equals(&other.field(*name)));
            return parts.fold(Condition::known(true), Condition::and);
        }
        for (subject, pattern) in [(self, other), (other, self)] {
            if let Some(tag) = pattern.as_constant() {
                return subject.is(tag);
            }
            if let Shape::Cases(cases) = pattern.shape()
                && let [
                    Case {
                        tag: Tag::Some,
                        payload: Some(inner),
                        ..
                    },
                ] = &cases[..]
                && let Some(tag) = inner.as_constant()
            {
                return subject
                    .is(Tag::Some)
                    .and(subject.payload(Tag::Some).is(tag));
            }
        }
        Condition::claim(self.clone(), Test::Equals(other.clone()))
    }

    pub fn less_than(&self, other: &Value) -> Condition {
        match (self.as_constant(), other.as_constant()) {
            (Some(Tag::Int(left)), Some(Tag::Int(right))) => Condition::known(left < right),
            _ => Condition::claim(self.clone(), Test::LessThan(other.clone())),
        }
    }
}

impl Case {
    /// Whether a test for `tag` is really about the payload: the code sees fewer layers of `Option`
    /// and `Result` than the model keeps.
    fn wraps(&self, tag: Tag) -> bool {
        match self.tag {
            Tag::Other => true,
            Tag::Ok => !matches!(tag, Tag::Ok | Tag::Err),
            Tag::Some => !matches!(tag, Tag::Some | Tag::None | Tag::Ok | Tag::Err),
            _ => false,
        }
    }

    fn is(&self, tag: Tag) -> Condition {
        match (self.tag, tag, &self.payload) {
            (mine, ..) if mine == tag => Condition::known(true),
            (_, _, Some(payload)) if self.wraps(tag) => payload.is(tag),
            (Tag::Err, Tag::Ok, _) | (Tag::Many, Tag::Int(0), _) => Condition::known(false),
            (_, Tag::Ok, _) | (Tag::Default, Tag::Int(0), _) => Condition::known(true),
            (Tag::Err, ..) => Condition {
                if_true: None,
                if_false: None,
            },
            (Tag::None, ..) | (Tag::Default, Tag::Some | Tag::Bool(_), _) => {
                Condition::known(false)
            }
            (Tag::Other | Tag::Default, ..) => Condition::unknown(),
            (_, Tag::Some, _) => Condition::known(true),
            (mine, ..) if std::mem::discriminant(&mine) == std::mem::discriminant(&tag) => {
                Condition::known(false)
            }
            _ => Condition::unknown(),
        }
    }
}

fn any_case(cases: &[Case], test: impl Fn(&Case) -> Condition) -> Condition {
    let mut all = Condition {
        if_true: None,
        if_false: None,
    };
    for case in cases {
        let one = test(case);
        for (sum, side) in [
            (&mut all.if_true, one.if_true),
            (&mut all.if_false, one.if_false),
        ] {
            if let Some(side) = side {
                let facts = case.when.and(&side);
                *sum = Some(
                    sum.as_ref()
                        .map_or_else(|| facts.clone(), |sum| sum.or(&facts)),
                );
            }
        }
    }
    if all.if_true.is_none() && all.if_false.is_none() {
        Condition::unknown()
    } else {
        all
    }
}
