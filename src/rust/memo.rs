//! Remembers what a written path or type means in a scope, since a file repeats the same few.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Program;
use super::token::{Token, Tokens};
use super::types::Context;
use crate::ir::{Path, Type};
use crate::source::Span;

/// Each meaning with the hash of its text, and a place where that is written.
type ByText<T> = Mutex<HashTable<(u64, Span, T)>>;

/// Most scopes that are asked at all are asked this much, and growing to it step by step is slow.
const USUAL_ENTRIES: usize = 28;

#[derive(Default)]
pub struct ScopeMemo {
    pub paths: ByText<Arc<Path>>,
    pub types: ByText<Type>,
}

impl Program<'_> {
    /// What `read` makes of the tokens. It is asked once if they mean the same all over their scope.
    pub(super) fn remembered<T: Clone>(
        &self,
        table: fn(&ScopeMemo) -> &ByText<T>,
        context: &Context,
        tokens: &[Token],
        read: impl FnOnce() -> T,
    ) -> T {
        let is_plain = |token: &Token| {
            token.hygiene == 0
                && token.text != "Self"
                && context
                    .parameters
                    .iter()
                    .all(|(name, _)| *name != token.text)
        };
        if tokens.is_empty() || !context.imports.is_empty() || !tokens.iter().all(is_plain) {
            return read();
        }
        let (sources, span) = (&self.project.sources, tokens.span());
        let text = sources.text(span);
        // A macro can put together tokens that were not written so.
        if !std::ptr::eq(text.as_ptr(), tokens[0].text.as_ptr())
            || !text.ends_with(tokens[tokens.len() - 1].text)
        {
            return read();
        }
        let table = || {
            table(&self.memos[context.scope.0 as usize])
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let hash = FxBuildHasher.hash_one(text);
        let known = table()
            .find(hash, |(known, place, _)| {
                *known == hash && sources.text(*place) == text
            })
            .map(|(.., meaning)| meaning.clone());
        known.unwrap_or_else(|| {
            let meaning = read();
            let mut table = table();
            if table.is_empty() {
                table.reserve(USUAL_ENTRIES, |(hash, ..)| *hash);
            }
            table.insert_unique(hash, (hash, span, meaning.clone()), |(hash, ..)| *hash);
            meaning
        })
    }
}
