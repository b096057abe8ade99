pub mod inserts;
pub mod states;
pub mod taking;
pub mod values;

pub use front_office::Desk;
