//! Keeps a panic in the work on one file or function from costing any other.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::source::{Skipped, Span};

/// Runs `work`, and turns a panic into a fault at `span`. `doing` completes "failed while".
pub fn isolate<T>(doing: &str, span: Span, work: impl FnOnce() -> T) -> Result<T, Skipped> {
    let work = || {
        #[cfg(debug_assertions)]
        panic_on_request(doing, span);
        work()
    };
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied());
        let message = message.unwrap_or("a panic");
        Skipped {
            span,
            reason: format!("racelint failed while {doing}: {message}"),
            is_internal: true,
        }
    })
}

/// No known input causes a panic, so tests ask a debug build for one, by the index of a file and
/// a stage: `RACELINT_DEBUG_PANIC='2 reading SQL'`.
#[cfg(debug_assertions)]
fn panic_on_request(doing: &str, span: Span) {
    if let Ok(request) = std::env::var("RACELINT_DEBUG_PANIC") {
        assert!(request != format!("{} {doing}", span.file.0), "as asked");
    }
}
