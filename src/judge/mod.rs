//! Reads the flow's facts against the schema and the engine: which reads decide which writes, what
//! protects them, who reaches them and who handles their errors. Knows nothing of syn, sqlparser,
//! any one rule, or output.

mod access;
mod consequences;
mod guard;
mod handling;
mod indirect;
mod inline;
mod keys;
mod locks;
mod pair;
mod protection;
mod reach;
mod reading;
mod term;
mod transitions;
mod world;

pub use access::{Access, Equality};
pub use indirect::{is_edit_time, is_one_transaction, is_version_column};
pub use inline::Inline;
pub use keys::{Coverage, colliding_keys, coverage, is_function_of};
pub use pair::{Pair, may_pair, pairs};
pub use protection::{Exposure, Flaw, Subject, Verdict, judge};
pub use reach::Reach;
pub use reading::Reading;
pub use term::Term;
pub use world::World;
