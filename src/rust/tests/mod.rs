//! Tests of the Rust front end, through `Program`.
