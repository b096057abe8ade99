//! Remembers what a written path or type means in a scope, since a file repeats the same few.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::Program;
use super::token::{Token, Tokens};
use super::types::Context;
use crate::ir::{Path, Type};

type ByText<T> = Mutex<FxHashMap<smallvec::SmallVec<[u8; 32]>, T>>;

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
        let text = self.project.sources.text(tokens.span());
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
        let known = table().get(text.as_bytes()).cloned();
        known.unwrap_or_else(|| {
            let meaning = read();
            table().insert(text.as_bytes().into(), meaning.clone());
            meaning
        })
    }
}
