//! A dependency in one word, since sets of them are most of what values hold.

use std::num::NonZeroU64;

use super::origin::KEY_BITS;
use super::{Change, Dependency, Origin, Role, Root};

const ROLE_SHIFT: u32 = KEY_BITS;
const CHANGE_SHIFT: u32 = KEY_BITS + 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Packed(NonZeroU64);

impl Packed {
    #[inline(always)]
    fn new(key: u64, change: Change, role: Role) -> Self {
        // Roles count from one, so that no word is zero.
        let word = key | (role as u64 + 1) << ROLE_SHIFT | (change as u64) << CHANGE_SHIFT;
        Self(NonZeroU64::new(word).unwrap_or(NonZeroU64::MAX))
    }

    /// Its origin's.
    #[inline(always)]
    pub fn key(self) -> u64 {
        self.0.get() & ((1 << KEY_BITS) - 1)
    }

    #[inline(always)]
    fn change(self) -> Change {
        match self.0.get() >> CHANGE_SHIFT {
            0 => Change::Chosen,
            1 => Change::Vague,
            2 => Change::Carried,
            3 => Change::Combined,
            4 => Change::Merged,
            5 => Change::Scaled,
            6 => Change::Increased,
            _ => Change::Decreased,
        }
    }

    #[inline(always)]
    fn role(self) -> Role {
        match self.0.get() >> ROLE_SHIFT & 3 {
            1 => Role::Fallback,
            2 => Role::Plain,
            _ => Role::Greatest,
        }
    }

    /// One origin, reached in two ways.
    #[inline(always)]
    pub fn merged(self, other: Self) -> Self {
        Self::new(
            self.key(),
            self.change().max(other.change()),
            self.role().max(other.role()),
        )
    }

    /// As it is after one more change. `None` if that leaves nothing to say.
    #[inline(always)]
    pub fn through(self, change: Change, role: Role) -> Option<Self> {
        let change = self.change().then(change);
        // Below data, which column it was no longer matters, and a choice by an argument says nothing.
        let key = match Origin::of_key(self.key()).root {
            _ if change >= Change::Carried => self.key(),
            root @ (Root::Row(_) | Root::Count(_) | Root::Fresh(_)) => Origin::from(root).key(),
            Root::Parameter(_) if change == Change::Vague => self.key(),
            _ => return None,
        };
        Some(Self::new(key, change, self.role().then(role)))
    }

    /// What is kept when there are too many.
    #[inline(always)]
    pub fn worth(self) -> u8 {
        let one = Dependency::from(self);
        let is_read = matches!(one.origin.root, Root::Row(_)) && one.is_data();
        u8::from(is_read || matches!(one.origin.root, Root::Fresh(_))) << 4 | one.change as u8
    }
}

impl From<Dependency> for Packed {
    #[inline(always)]
    fn from(one: Dependency) -> Self {
        Self::new(one.origin.key(), one.change, one.role)
    }
}

impl From<Packed> for Dependency {
    #[inline(always)]
    fn from(one: Packed) -> Self {
        Self {
            origin: Origin::of_key(one.key()),
            change: one.change(),
            role: one.role(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::EventId;

    #[test]
    fn packing_loses_nothing() {
        let (event, place) = (EventId(u32::MAX), EventId(7).into());
        let roots = [
            Root::Parameter(3),
            Root::Static(crate::ir::ConstId(1)),
            Root::Row(event),
            Root::Count(event),
            Root::Error(event),
            Root::Observed(event),
            Root::Fresh(place),
            Root::Clock,
            Root::Opaque(place),
        ];
        let origins = roots
            .into_iter()
            .map(Origin::from)
            .flat_map(|whole| [whole, whole.field("a".into())]);
        for origin in origins {
            for change in [
                Change::Chosen,
                Change::Vague,
                Change::Carried,
                Change::Combined,
                Change::Merged,
                Change::Scaled,
                Change::Increased,
                Change::Decreased,
            ] {
                for role in [Role::Fallback, Role::Plain, Role::Greatest] {
                    let one = Dependency {
                        origin,
                        change,
                        role,
                    };
                    assert_eq!(Dependency::from(Packed::from(one)), one);
                }
            }
        }
    }
}
