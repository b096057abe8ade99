//! The two sides of a test.

use super::{Case, EventId, Fact, Facts, Root, Shape, Tag, Test, Value};
use rustc_hash::FxBuildHasher;
use std::cell::Cell;
use std::hash::BuildHasher;

/// A test of something made from more inputs than this says nothing about any of them.
const MAX_INPUTS: usize = 4;
const RECENT_CLAIMS: usize = 512;

thread_local! {
    /// The latest claims, by their hash with the types of their operands.
    static RECENT: [Cell<Option<(u64, Fact)>>; RECENT_CLAIMS] = const { [const { Cell::new(None) }; RECENT_CLAIMS] };
}

/// What holds on each side of a test; `None` where that side is impossible.
#[derive(Clone, Debug)]
pub struct Condition {
    pub if_true: Option<Facts>,
    pub if_false: Option<Facts>,
}

impl Condition {
    pub fn unknown() -> Self {
        Self {
            if_true: Some(Facts::default()),
            if_false: Some(Facts::default()),
        }
    }

    pub fn known(outcome: bool) -> Self {
        Self {
            if_true: outcome.then(Facts::default),
            if_false: (!outcome).then(Facts::default),
        }
    }

    /// A test that cannot be decided. It is remembered only if a caller or an event bears on it.
    pub fn claim(subject: Value, test: Test) -> Self {
        // A fact keeps only what its operands come from, so that facts never nest.
        let plain = |value: Value| match value.peeled().shape() {
            Shape::Exact(_) | Shape::Mixed(_) if !matches!(value.shape(), Shape::Cases(cases) if cases.len() > 1) => {
                value.peeled().clone()
            }
            _ if value.as_constant().is_some() && !value.is_symbolic() => value,
            _ => Value::mixed(value.dependencies().data().collect()),
        };
        let subject = plain(subject);
        let test = match test {
            Test::Is(tag) => Test::Is(tag),
            Test::Equals(other) => Test::Equals(plain(other)),
            Test::LessThan(other) => Test::LessThan(plain(other)),
        };
        let other = test.other();
        let (mut inputs, mut is_observed, mut is_argument) = (0, false, false);
        for one in std::iter::once(&subject)
            .chain(other)
            .flat_map(|value| value.dependencies().data())
        {
            inputs += 1;
            is_observed |= matches!(
                one.origin.root,
                Root::Row(_) | Root::Count(_) | Root::Error(_)
            );
            is_argument |= matches!(one.origin.root, Root::Parameter(_))
                && one.change == super::Change::Carried;
        }
        let is_comparison = matches!(test, Test::LessThan(_));
        let most = if is_comparison {
            usize::MAX
        } else if is_observed {
            MAX_INPUTS
        } else {
            2
        };
        if inputs > most
            || !(is_observed || is_argument || (is_comparison && subject.is_symbolic()))
        {
            return Self::unknown();
        }
        let hash = FxBuildHasher.hash_one((&subject, &test));
        let key = FxBuildHasher.hash_one((hash, subject.ty, other.and_then(|other| other.ty)));
        let slot = key as usize % RECENT_CLAIMS;
        let fact = match RECENT.with(|recent| recent[slot].get()) {
            Some((known, fact)) if known == key => fact,
            _ => Fact::new(subject, test, hash, is_observed),
        };
        RECENT.with(|recent| recent[slot].set(Some((key, fact))));
        Self {
            if_true: Some(fact.into()),
            if_false: Some(fact.with_outcome(false).into()),
        }
    }

    /// Whether a statement found or changed a row.
    pub fn found(event: EventId) -> Self {
        Self::claim(Root::Count(event).into(), Test::Is(Tag::Int(0))).negated()
    }

    /// With both sides possible, even one that looked impossible.
    pub fn doubted(self) -> Self {
        Self {
            if_true: Some(self.if_true.unwrap_or_default()),
            if_false: Some(self.if_false.unwrap_or_default()),
        }
    }

    pub fn negated(self) -> Self {
        Self {
            if_true: self.if_false,
            if_false: self.if_true,
        }
    }

    pub fn and(self, other: Self) -> Self {
        let both = |first: &Option<Facts>, second: &Option<Facts>| {
            Some(first.as_ref()?.and(second.as_ref()?))
        };
        let if_false = match (&self.if_false, &other.if_false) {
            (Some(first), Some(second)) if self.if_true.is_some() => {
                Some(first.weakened().and(&second.weakened()))
            }
            (Some(first), _) => Some(first.clone()),
            (None, second) => both(&self.if_true, second),
        };
        Self {
            if_true: both(&self.if_true, &other.if_true),
            if_false,
        }
    }

    pub fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    /// A value that is the first case if the test holds, and else the second.
    pub fn choose(self, yes: (Tag, Option<Value>), no: (Tag, Option<Value>)) -> Value {
        let sides = [(self.if_true, yes), (self.if_false, no)];
        let cases = sides.into_iter().filter_map(|(when, (tag, payload))| {
            Some(Case {
                tag,
                when: when?,
                payload,
            })
        });
        Value::new(Shape::Cases(cases.collect()))
    }

    pub fn into_bool(self) -> Value {
        self.choose((Tag::Bool(true), None), (Tag::Bool(false), None))
    }

    pub fn into_option(self, payload: Value) -> Value {
        self.choose((Tag::Some, Some(payload)), (Tag::None, None))
    }
}
