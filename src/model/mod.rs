//! The words that flow, drivers and rules share: values, facts, sessions, events and the
//! [`Driver`] trait. Knows nothing of any library, of the flow's walk, or of rules.

mod condition;
mod dependencies;
mod driver;
mod event;
mod fact;
mod join;
mod operands;
mod origin;
mod packed;
mod parts;
mod sent;
mod session;
mod shape;
mod substitute;
mod test;
mod text;
pub mod types;
mod value;

pub use condition::Condition;
pub use dependencies::Dependencies;
pub use driver::*;
pub use event::*;
pub use fact::*;
pub use operands::Operands;
pub use origin::*;
pub use sent::Sent;
pub use session::*;
pub use shape::*;
pub use substitute::{Substitution, Terms};
pub use text::*;
pub use value::*;
