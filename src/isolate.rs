//! Keeps a panic in the work on one file from costing any other file.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::source::{Skipped, Span};

/// Runs `work`, and turns a panic into a fault at `span`.
pub fn isolate<T>(span: Span, work: impl FnOnce() -> T) -> Result<T, Skipped> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied());
        Skipped {
            span,
            reason: format!("internal error: {}", message.unwrap_or("a panic")),
            is_internal: true,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_fault() {
        let fault = isolate::<()>(Span::default(), || panic!("broken")).unwrap_err();
        assert!(fault.is_internal && fault.reason.ends_with("broken"));
    }
}
