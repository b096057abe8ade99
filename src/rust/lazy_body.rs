//! A body that is lowered on first use, or ahead of it by another thread.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::ir::Body;
use crate::isolate::isolate;
use crate::source::{Skipped, Span};

#[derive(Default)]
pub(super) struct LazyBody {
    lowered: OnceLock<(Option<Body>, Vec<Skipped>)>,
    is_used: AtomicBool,
}

impl LazyBody {
    pub fn get(
        &self,
        span: Span,
        lower: impl FnOnce(&mut Vec<Skipped>) -> Option<Body>,
    ) -> Option<&Body> {
        let (body, _) = self.lowered.get_or_init(|| {
            let mut unread = Vec::new();
            let body = isolate("parsing Rust", span, || lower(&mut unread));
            (
                body.map_err(|fault| unread.push(fault)).unwrap_or_default(),
                unread,
            )
        });
        body.as_ref()
    }

    pub fn mark_used(&self) {
        self.is_used.store(true, Ordering::Relaxed);
    }

    /// What could not be read. A body that was only lowered ahead names nothing, since how far that
    /// gets differs from run to run.
    pub fn unread(&self) -> &[Skipped] {
        match self.lowered.get() {
            Some((_, unread)) if self.is_used.load(Ordering::Relaxed) => unread,
            _ => &[],
        }
    }
}
