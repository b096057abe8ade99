//! The standard library, and the few crates that are as common: values must survive them.

mod collections;
mod options;
mod scalars;
mod strings;

pub use collections::Collections;
pub use options::Options;
pub use scalars::{ID_TYPES, RANDOM_WORDS, Scalars};
pub use strings::Strings;
