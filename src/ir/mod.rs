//! A small, owned function body with byte offsets. Knows nothing of any parser.

mod body;
mod types;

pub use body::*;
pub use types::*;
