//! Interned text. Knows nothing of what it names.
//!
//! The `ustr` crate does the same job, but sets up 12 MB of tables, which costs more than checking
//! a small project does.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// An interned name: copied and compared in constant time, ordered by its text.
#[derive(Clone, Copy, Eq)]
pub struct Name(&'static Entry<'static>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry<'t> {
    /// Of the text and not the address, so that maps iterate alike on every run.
    hash: u64,
    text: &'t str,
}

impl Hash for Entry<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

const TABLE_PARTS: usize = 32;
const USUAL_NAMES: usize = 28_000;
const RECENT_NAMES: usize = 4096;

static EMPTY: Entry = Entry { hash: 0, text: "" };

/// In parts, so that threads seldom wait.
static TABLE: [Mutex<HashTable<Name>>; TABLE_PARTS] =
    [const { Mutex::new(HashTable::new()) }; TABLE_PARTS];

thread_local! {
    /// By hash. Most names are found here, without a lock.
    static RECENT: [Cell<(u64, Option<Name>)>; RECENT_NAMES] = const { [const { Cell::new((0, None)) }; RECENT_NAMES] };
}

impl Name {
    pub fn as_str(&self) -> &'static str {
        self.0.text
    }

    fn intern(wanted: Entry) -> Self {
        let part = &TABLE[(wanted.hash >> 32) as usize % TABLE_PARTS];
        let mut part = part.lock().unwrap_or_else(PoisonError::into_inner);
        if part.is_empty() {
            part.reserve(USUAL_NAMES / TABLE_PARTS, |name| name.0.hash);
        }
        let new = || {
            Self(Box::leak(Box::new(Entry {
                hash: wanted.hash,
                text: Box::leak(wanted.text.into()),
            })))
        };
        *part
            .entry(wanted.hash, |name| *name.0 == wanted, |name| name.0.hash)
            .or_insert_with(new)
            .get()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        if text.is_empty() {
            return Self::default();
        }
        let hash = FxBuildHasher.hash_one(text);
        RECENT.with(|recent| {
            let slot = &recent[hash as usize % RECENT_NAMES];
            let wanted = Entry { hash, text };
            let (last_hash, last) = slot.get();
            let known = last.filter(|name| last_hash == hash && name.0.text == text);
            let name = known.unwrap_or_else(|| Self::intern(wanted));
            slot.set((hash, Some(name)));
            name
        })
    }
}

impl From<&String> for Name {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Default for Name {
    fn default() -> Self {
        Self(&EMPTY)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

macro_rules! compare_with_text {
    ($($text:ty),*) => {$(
        impl PartialEq<$text> for Name {
            #[inline]
            fn eq(&self, other: &$text) -> bool {
                *self.as_str() == other[..]
            }
        }

        impl PartialEq<Name> for $text {
            #[inline]
            fn eq(&self, other: &Name) -> bool {
                other == self
            }
        }
    )*};
}

compare_with_text!(str, &str, String);

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        match self == other {
            true => Ordering::Equal,
            false => self.as_str().cmp(other.as_str()),
        }
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(out)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(out)
    }
}

/// The name of a tuple's field.
pub fn position_name(index: usize) -> Name {
    static FIRST: LazyLock<Vec<Name>> =
        LazyLock::new(|| (0..32).map(|i| Name::from(&i.to_string())).collect());
    FIRST
        .get(index)
        .copied()
        .unwrap_or_else(|| Name::from(&index.to_string()))
}
/// Whether a name, split at its underscores, has one of these words.
pub fn has_word(name: &str, words: &[&str]) -> bool {
    name.split('_').any(|word| {
        words.contains(&word)
            || word
                .strip_suffix('s')
                .is_some_and(|word| words.contains(&word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_text_is_one_name_on_every_thread() {
        let all = || Vec::from_iter((0..3 * RECENT_NAMES).map(|n| Name::from(format!("n{n}"))));
        let (here, there) = rayon::join(all, || std::thread::spawn(all).join().unwrap());
        assert_eq!(here, there);
        assert!((0..).zip(here).all(|(n, name)| name == format!("n{n}")));
        assert_eq!(Name::from(""), Name::default());
    }
}
