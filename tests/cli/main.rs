//! End-to-end tests: the binary, run as a user runs it.

mod baseline;
mod ci_formats;
#[path = "../common/mod.rs"]
mod common;
mod configuration;
mod files;
mod fixes;
mod fixes_in_context;
mod modes;
mod suppression;
mod terminal;
