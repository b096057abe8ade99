pub mod inserts;
pub mod states;
pub mod values;
