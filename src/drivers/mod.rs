//! One file per library: what its calls mean. Knows nothing of the flow's walk, or of rules.

pub mod crud;
pub mod diesel;
mod orm;
pub mod sea_orm;
