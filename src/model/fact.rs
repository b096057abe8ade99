//! What is known to hold on a path.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::{Contents, Dependencies, EventId, Origin, Root, Shape, Tag, Value};

/// The most facts that one path keeps.
const MAX_FACTS: usize = 20;

#[derive(Clone, Debug, Hash)]
pub enum Test {
    Is(Tag),
    Equals(Value),
    LessThan(Value),
}

#[derive(Debug)]
struct Claim {
    subject: Value,
    test: Test,
    hash: u64,
    events: SmallVec<EventId, 4>,
    /// What the operands hold, and what a value depends on if this claim chose it.
    contents: Contents,
    choice: Dependencies,
}

#[derive(Clone, Copy, Debug)]
pub struct Fact {
    claim: &'static Claim,
    /// A part of the claim's hash. With the next two, it spares most visits to the claim.
    tag: u32,
    is_observed: bool,
    kind: Kind,
    pub holds: bool,
    /// False if it held on only some of the paths that lead here, and so may have decided.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    IsZero,
    IsError,
    Equals,
    LessThan,
    Other,
}

/// A conjunction, oldest first.
#[derive(Clone, Debug, Default, Hash)]
pub struct Facts(Option<Rc<[Fact]>>);

impl Test {
    pub(super) fn other(&self) -> Option<&Value> {
        match self {
            Self::Is(_) => None,
            Self::Equals(other) | Self::LessThan(other) => Some(other),
        }
    }
}

impl Hash for Fact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.claim.hash ^ u64::from(self.holds));
    }
}

impl Fact {
    /// That the test surely holds. Its claim is never freed, so that facts are copied freely.
    pub(super) fn new(subject: Value, test: Test, hash: u64, is_observed: bool) -> Self {
        let operands = || std::iter::once(&subject).chain(test.other());
        let mut contents = Contents::default();
        operands().for_each(|operand| contents.include(operand.contents()));
        let choice = Dependencies::gather(|all| {
            operands().for_each(|operand| all.extend(operand.dependencies(), super::Change::Chosen))
        });
        let mut events = SmallVec::new();
        for id in operands().flat_map(|operand| operand.dependencies().events()) {
            if !events.contains(&id) {
                events.push(id);
            }
        }
        let kind = match test {
            Test::Is(Tag::Int(0)) => Kind::IsZero,
            Test::Is(Tag::Err) => Kind::IsError,
            Test::Is(_) => Kind::Other,
            Test::Equals(_) => Kind::Equals,
            Test::LessThan(_) => Kind::LessThan,
        };
        Self {
            tag: hash as u32,
            is_observed,
            kind,
            claim: Box::leak(Box::new(Claim {
                subject,
                test,
                hash,
                events,
                contents,
                choice,
            })),
            holds: true,
            is_certain: true,
        }
    }

    pub fn with_outcome(self, holds: bool) -> Self {
        Self { holds, ..self }
    }

    pub fn subject(&self) -> &Value {
        &self.claim.subject
    }

    pub fn test(&self) -> &Test {
        &self.claim.test
    }

    pub fn operands(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(self.subject()).chain(self.test().other())
    }

    pub(super) fn contents(&self) -> Contents {
        self.claim.contents
    }

    pub(super) fn choice(&self) -> &Dependencies {
        &self.claim.choice
    }

    /// Whether it rests on what this event gave.
    pub fn concerns(&self, event: EventId) -> bool {
        self.claim.events.contains(&event)
    }

    /// Whether it rests on the clock.
    pub fn concerns_time(&self) -> bool {
        self.operands()
            .flat_map(|side| side.dependencies().data())
            .any(|one| one.origin.root == Root::Clock)
    }

    pub fn events(&self) -> impl Iterator<Item = EventId> {
        self.claim.events.iter().copied()
    }

    /// One bit, by its claim. A set of these saves most searches of a list.
    fn bit(&self) -> u64 {
        1 << (self.tag % 64)
    }

    fn has_same_claim(&self, other: &Self) -> bool {
        self.tag == other.tag
            && (std::ptr::eq(self.claim, other.claim) || self.claim.hash == other.claim.hash)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.has_same_claim(other) && self.holds == other.holds
    }

    pub fn is_opposite(&self, other: &Self) -> bool {
        self.has_same_claim(other) && self.holds != other.holds
    }

    /// That a read found nothing, or nothing equal to some value.
    pub fn is_absence(&self) -> bool {
        self.is_observed()
            && matches!(
                (self.kind, self.holds),
                (Kind::IsZero, true) | (Kind::Equals, false)
            )
    }

    /// What is kept when there are too many.
    fn worth(&self) -> u8 {
        // That a row was found, or that it is someone's: a long handler says this of many rows.
        let is_routine = matches!(
            (self.kind, self.holds),
            (Kind::IsZero, false) | (Kind::Equals, _)
        );
        let is_firm = self.is_certain || self.kind == Kind::LessThan;
        u8::from(self.is_observed) << 2 | u8::from(is_firm) << 1 | u8::from(!is_routine)
    }

    /// The statement whose failure this is.
    pub fn failure(&self) -> Option<EventId> {
        if self.kind != Kind::IsError || !self.holds {
            return None;
        }
        match self.subject().shape() {
            Shape::Exact(Origin {
                root: Root::Error(id),
                ..
            }) => Some(*id),
            _ => None,
        }
    }

    /// Whether it concerns an event, and not only parameters.
    pub fn is_observed(&self) -> bool {
        self.is_observed
    }

    pub(super) fn weakened(&self) -> Self {
        Self {
            is_certain: false,
            ..*self
        }
    }

    pub(super) fn address(&self) -> u64 {
        std::ptr::from_ref(self.claim).addr() as u64
    }
}

impl From<Fact> for Facts {
    fn from(fact: Fact) -> Self {
        Self(Some(Rc::new([fact])))
    }
}

impl FromIterator<Fact> for Facts {
    fn from_iter<I: IntoIterator<Item = Fact>>(facts: I) -> Self {
        let mut all = Conjunction::default();
        for fact in facts {
            if all.all.is_full() {
                all.trim();
            }
            all.push(fact);
        }
        all.trim();
        all.finish()
    }
}

fn bits(facts: &[Fact]) -> u64 {
    facts.iter().fold(0, |all, fact| all | fact.bit())
}

/// Facts that are being put together, on the stack.
#[derive(Default)]
pub(super) struct Conjunction {
    all: ArrayVec<Fact, { 2 * MAX_FACTS }>,
    /// Of every fact that was added.
    bits: u64,
}

impl Conjunction {
    #[inline(always)]
    fn push(&mut self, fact: Fact) {
        self.all.push(fact);
        self.bits |= fact.bit();
    }

    fn trim(&mut self) {
        let all = &mut self.all;
        while all.len() > MAX_FACTS {
            let (mut least, mut index) = (u8::MAX, 0);
            for (at, worth) in all[..all.len() - 4].iter().map(Fact::worth).enumerate() {
                if worth < least {
                    (least, index) = (worth, at);
                }
            }
            all.remove(index);
        }
    }

    /// A later fact replaces an earlier one about the same claim, unless it is uncertain.
    #[inline]
    pub fn and(&mut self, later: &[Fact]) {
        let mut earlier = self.all.len();
        for fact in later {
            if self.bits & fact.bit() == 0 {
                self.push(*fact);
                continue;
            }
            let is_alike = |old: &Fact| old.has_same_claim(fact);
            let mut known = self.all[..earlier].iter().filter(|old| is_alike(old));
            if fact.is_certain {
                while let Some(index) = self.all[..earlier].iter().position(is_alike) {
                    self.all.remove(index);
                    earlier -= 1;
                }
            } else if known.any(|old| old.is_certain || old.holds == fact.holds) {
                continue;
            }
            self.push(*fact);
        }
        if self.all.len() > MAX_FACTS {
            self.trim();
        }
    }

    pub fn finish(&self) -> Facts {
        Facts((!self.all.is_empty()).then(|| self.all[..].into()))
    }
}

impl Facts {
    pub fn iter(&self) -> std::slice::Iter<'_, Fact> {
        self.0.as_deref().unwrap_or_default().iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn contains(&self, fact: &Fact) -> bool {
        self.iter().any(|mine| mine.is_same(fact))
    }

    /// Whether no path has both: one denies what the other says, or they give one value two cases.
    pub fn contradicts(&self, other: &Self) -> bool {
        let are_rivals = |a: &Fact, b: &Fact| {
            a.holds
                && b.holds
                && a.subject() == b.subject()
                && matches!((a.test(), b.test()), (Test::Is(Tag::Variant(x)), Test::Is(Tag::Variant(y))) if x != y)
        };
        let certain = |facts: &'_ Self| {
            facts
                .iter()
                .filter(|fact| fact.is_certain)
                .copied()
                .collect::<Vec<_>>()
        };
        let theirs = certain(other);
        certain(self)
            .iter()
            .any(|a| theirs.iter().any(|b| a.is_opposite(b) || are_rivals(a, b)))
    }

    pub fn is_exactly(&self, facts: &[Fact]) -> bool {
        self.iter().len() == facts.len()
            && self
                .iter()
                .zip(facts)
                .all(|(a, b)| a.is_same(b) && a.is_certain == b.is_certain)
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    pub fn and(&self, later: &Self) -> Self {
        if later.is_empty() || self.is_shared_with(later) {
            return self.clone();
        }
        if self.is_empty() {
            return later.clone();
        }
        let mut all = Conjunction::default();
        self.iter().for_each(|fact| all.push(*fact));
        all.and(later.iter().as_slice());
        all.finish()
    }

    pub fn retained(&self, keep: impl Fn(&Fact) -> bool) -> Self {
        let mut kept = Conjunction::default();
        self.iter()
            .filter(|fact| keep(fact))
            .for_each(|fact| kept.push(*fact));
        if kept.all.len() == self.iter().len() {
            self.clone()
        } else {
            kept.finish()
        }
    }

    pub fn weakened(&self) -> Self {
        if self.iter().all(|fact| !fact.is_certain) {
            return self.clone();
        }
        self.iter().map(Fact::weakened).collect()
    }

    /// Those that tell this path from others that share `common`.
    pub fn without(&self, common: &Self) -> Self {
        if common.is_empty() {
            return self.clone();
        }
        if self.is_shared_with(common) {
            return Self::default();
        }
        let possible = bits(common.iter().as_slice());
        self.retained(|fact| {
            possible & fact.bit() == 0
                || !common
                    .iter()
                    .any(|other| other.is_same(fact) && other.is_certain >= fact.is_certain)
        })
    }

    /// What holds on both paths.
    pub fn common(&self, other: &Self) -> Self {
        if self.is_shared_with(other) || self.is_empty() {
            return self.clone();
        }
        let mut common = Conjunction::default();
        self.split(other, &mut common, |_| {});
        match [self, other]
            .into_iter()
            .find(|side| side.is_exactly(&common.all))
        {
            Some(side) => side.clone(),
            None => common.finish(),
        }
    }

    /// Adds those that `other` has too to `common`, and hands the rest to `own`.
    fn split(&self, other: &Self, common: &mut Conjunction, mut own: impl FnMut(Fact)) {
        let theirs = other.iter().as_slice();
        let possible = bits(theirs);
        for (index, mine) in self.iter().enumerate() {
            if possible & mine.bit() == 0 {
                own(*mine);
                continue;
            }
            // Two paths mostly begin alike.
            let beside = theirs.get(index).filter(|theirs| theirs.is_same(mine));
            match beside.or_else(|| theirs.iter().find(|theirs| theirs.is_same(mine))) {
                Some(theirs) => common.push(Fact {
                    is_certain: mine.is_certain && theirs.is_certain,
                    ..*mine
                }),
                None => own(*mine),
            }
        }
    }

    /// Where two paths meet. Opposite facts cancel, and one that held on only one path stays as
    /// uncertain: some other outcome of its test did not get here.
    pub fn or(&self, other: &Self) -> Self {
        if self.is_shared_with(other) {
            return self.clone();
        }
        let mut all = Conjunction::default();
        let mut mine = Conjunction::default();
        let mut theirs = Conjunction::default();
        self.split(other, &mut all, |fact| mine.push(fact));
        other.split(self, &mut Conjunction::default(), |fact| theirs.push(fact));
        for (side, others) in [(&mine, &theirs), (&theirs, &mine)] {
            for fact in side.all.iter().filter(|fact| fact.survives(side, others)) {
                all.push(fact.weakened());
            }
        }
        all.trim();
        all.finish()
    }
}

impl Fact {
    /// Whether it stays where the path with the facts `own` meets the one with `others`.
    fn survives(&self, own: &Conjunction, others: &Conjunction) -> bool {
        let is_opposed = |fact: &Fact, by: &Conjunction| {
            by.bits & fact.bit() != 0 && by.all.iter().any(|other| other.is_opposite(fact))
        };
        if !is_opposed(self, others) {
            return self.failure().is_none() && (self.is_observed || self.kind == Kind::LessThan);
        }
        // "No row, or a row that passes a test" keeps the "no row", which is enough to get here.
        let is_further_test =
            |other: &&Fact| other.failure().is_none() && other.events().any(|id| self.concerns(id));
        self.is_observed
            && others
                .all
                .iter()
                .filter(is_further_test)
                .any(|other| !is_opposed(other, own))
    }
}
