//! One file per library: what its calls mean. Knows nothing of the flow's walk, or of rules.

pub mod diesel;
pub mod sea_orm;
