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

use bumpalo::Bump;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// An interned name: copied and compared in constant time, ordered by its text.
#[derive(Clone, Copy, Eq)]
pub struct Name(&'static &'static str);

/// A short text itself, with its length, or a long text's hash.
type Key = (u64, u64);

const TABLE_PARTS: usize = 32;
const USUAL_NAMES: usize = 28_000;
const RECENT_NAMES: usize = 2048;
const LONGEST_IN_KEY: usize = 15;

static EMPTY: &str = "";

/// In parts, so that threads seldom wait.
static TABLE: [Mutex<HashTable<(u64, Name)>>; TABLE_PARTS] =
    [const { Mutex::new(HashTable::new()) }; TABLE_PARTS];

thread_local! {
    /// Most names are found here, without a lock or a visit to their text.
    static RECENT: [Cell<(Key, Option<Name>)>; RECENT_NAMES] = const { [const { Cell::new(((0, 0), None)) }; RECENT_NAMES] };
    /// Keeps a name beside its text, and the names that are used together near each other.
    static ARENA: &'static Bump = Box::leak(Box::default());
}

impl Name {
    pub fn as_str(&self) -> &'static str {
        self.0
    }

    #[inline(never)]
    fn intern(text: &str, hash: u64) -> Self {
        let part = &TABLE[(hash >> 32) as usize % TABLE_PARTS];
        let mut part = part.lock().unwrap_or_else(PoisonError::into_inner);
        if part.is_empty() {
            part.reserve(USUAL_NAMES / TABLE_PARTS, |(hash, _)| *hash);
        }
        let new = || {
            (
                hash,
                ARENA.with(|&arena| Self(arena.alloc(&*arena.alloc_str(text)))),
            )
        };
        part.entry(
            hash,
            |(known, name)| *known == hash && *name == text,
            |(hash, _)| *hash,
        )
        .or_insert_with(new)
        .get()
        .1
    }
}

/// Reads whole words that overlap, since a loop over the bytes costs more than the lookup.
fn key_of(text: &[u8]) -> Key {
    let length = text.len() as u64;
    if text.len() > LONGEST_IN_KEY {
        (FxBuildHasher.hash_one(text), u64::MAX)
    } else if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
        (
            u64::from_le_bytes(*first),
            u64::from_le_bytes(*last) & !0xff | length,
        )
    } else if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
        (
            u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last)),
            length,
        )
    } else {
        (
            text.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)),
            length,
        )
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        if text.is_empty() {
            return Self::default();
        }
        let key = key_of(text.as_bytes());
        let hash = FxBuildHasher.hash_one(key);
        let slot = hash as usize % RECENT_NAMES;
        match RECENT.with(|recent| recent[slot].get()) {
            (known, Some(name))
                if known == key && (text.len() <= LONGEST_IN_KEY || name == text) =>
            {
                name
            }
            _ => {
                let name = Self::intern(text, hash);
                RECENT.with(|recent| recent[slot].set((key, Some(name))));
                name
            }
        }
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

/// By address, so no result may rest on the order of a hash map with names as its keys.
impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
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
    fn texts_that_differ_in_one_byte_or_in_length_are_different_names() {
        for length in 1..2 * LONGEST_IN_KEY {
            for (at, other) in (0..length).flat_map(|at| [(at, "b"), (at, "\0")]) {
                let mut text = "a".repeat(length);
                assert_eq!(Name::from(&text).as_str(), text);
                text.replace_range(at..=at, other);
                assert_eq!(Name::from(&text).as_str(), text);
            }
        }
    }

    #[test]
    fn one_text_is_one_name_on_every_thread() {
        let all = || Vec::from_iter((0..3 * RECENT_NAMES).map(|n| Name::from(format!("n{n}"))));
        let (here, there) = rayon::join(all, || std::thread::spawn(all).join().unwrap());
        assert_eq!(here, there);
        assert!((0..).zip(here).all(|(n, name)| name == format!("n{n}")));
        assert_eq!(Name::from(""), Name::default());
    }
}
