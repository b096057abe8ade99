//! SQL text to a [`Query`]. The only user of sqlparser. Knows nothing of Rust.

mod query;

pub use query::*;

use crate::engine::Engine;

/// Parses each statement of a text. `hint` is tried first; the other dialects follow.
pub fn parse(_text: &str, _hint: Option<Engine>) -> Vec<Parsed> {
    todo!()
}

/// Whether a text starts like a SQL statement and not like prose. Cheap: it runs on the source
/// text of every string literal, so leading `\n` escapes and line continuations count as space.
pub fn looks_like_sql(_text: &str) -> bool {
    todo!()
}
