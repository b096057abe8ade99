//! racelint reads a repository's Rust and SQL and reports database races.
//!
//! Data flows one way: [`project`] files, [`rust`] and [`routines`] bodies in [`ir`] form, flow
//! facts, [`rules`], [`advice`], [`report`]. `docs/architecture.md` has the map.

pub mod advice;
pub mod analysis;
pub mod cli;
pub mod drivers;
pub mod engine;
pub mod finding;
pub mod flow;
pub mod ir;
pub mod isolate;
pub mod judge;
pub mod library;
pub mod model;
mod name;
pub mod project;
pub mod report;
pub mod routines;
pub mod rules;
pub mod rust;
pub mod schema;
pub mod source;
pub mod spelling;
pub mod sql;
