//! One file per rule, over flow facts. Knows nothing of syn, sqlparser or output.

mod checked_key;
mod conflict_target;
mod draft;
mod explain;
mod exposure;
mod first_secret;
mod only_flag;
mod references;
mod row_counter;
mod run;
mod set_test;
mod single_use;
mod taken_value;
mod tested;

mod aborted_transaction;
mod amounts;
mod cache_stampede;
mod check_then_create_file;
mod check_then_insert;
mod check_then_update;
mod deprecated_values_function;
mod do_nothing_returning;
mod idempotency_gap;
mod insert_ignore;
mod insert_remedy;
mod io_under_lock;
mod lock_missing_row;
mod lock_order;
mod lock_outside_transaction;
mod max_plus_one;
mod multi_unique_upsert;
mod pool_in_transaction;
mod process_local_lock;
mod read_modify_write;
mod refill;
mod sqlite_deferred_upgrade;
mod stale_across_await;
mod stale_insert_id;
mod stale_snapshot;
mod state_change;
mod unbounded_fan_out;
mod unbounded_lock_wait;
mod unchecked_row_count;
mod unpinned_advisory_lock;
mod unretried_serializable;
mod update_remedy;
mod upsert_without_key;
mod whole_row_save;
mod write_skew;

pub use explain::explain;
pub use run::{Suspect, run, suspects};

use crate::flow::Trace;
use crate::judge::{Access, Flaw, Pair, World};
use crate::model::Event;
use draft::{Draft, Race};

pub struct Rule {
    pub name: &'static str,
    pub on_by_default: bool,
    /// Its page in `rules/`: `# name`, a blank line, a one-line summary, a blank line, the rest.
    pub page: &'static str,
    checks: &'static [Check],
    /// Of the rules that compete, only the first that fits is reported at one place.
    competes: bool,
    /// The fault lies in one statement, however many functions reach it.
    is_once_per_statement: bool,
}

/// What a rule looks at.
enum Check {
    /// A write, in the function where it is written.
    Statement(for<'a> fn(&World<'a>, &'a Trace, &Access<'a>) -> Option<Draft<'a>>),
    /// Any event, in every function that it reaches.
    Event(for<'a> fn(&World<'a>, &'a Trace, &'a Event) -> Option<Draft<'a>>),
    /// A read and a write that depends on it. Their protection is judged afterwards.
    Pair(for<'a> fn(&World<'a>, &Pair<'a>) -> Option<Race<'a>>),
    /// A protection that fails a race which a later rule found.
    Flaw(for<'a> fn(&World<'a>, &Pair<'a>, &Draft<'a>, Flaw) -> Option<Draft<'a>>),
    Project(for<'a> fn(&World<'a>) -> Vec<Draft<'a>>),
}

impl std::fmt::Debug for Rule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

impl Rule {
    const fn competing(self) -> Self {
        Self {
            competes: true,
            ..self
        }
    }

    const fn once_per_statement(self) -> Self {
        Self {
            is_once_per_statement: true,
            ..self
        }
    }

    const fn off_by_default(self) -> Self {
        Self {
            on_by_default: false,
            ..self
        }
    }
}

macro_rules! rule {
    ($name:literal, $module:ident) => {
        Rule {
            name: $name,
            on_by_default: true,
            page: include_str!(concat!("../../rules/", $name, ".md")),
            checks: $module::CHECKS,
            competes: false,
            is_once_per_statement: false,
        }
    };
}

pub const DECISION_TABLE: &str = include_str!("../../rules/README.md");

/// In order of precedence.
#[rustfmt::skip]
pub static ALL: &[Rule] = &[
    rule!("lock-outside-transaction", lock_outside_transaction).competing().once_per_statement(),
    rule!("stale-snapshot", stale_snapshot).competing(),
    rule!("process-local-lock", process_local_lock).competing(),
    rule!("max-plus-one", max_plus_one).competing(),
    rule!("lock-missing-row", lock_missing_row).competing(),
    rule!("idempotency-gap", idempotency_gap).competing().once_per_statement(),
    rule!("unchecked-row-count", unchecked_row_count).competing().once_per_statement(),
    rule!("read-modify-write", read_modify_write).competing(),
    rule!("check-then-insert", check_then_insert).competing(),
    rule!("check-then-update", check_then_update).competing(),
    rule!("write-skew", write_skew).competing(),
    rule!("whole-row-save", whole_row_save).competing().off_by_default(),
    rule!("upsert-without-key", upsert_without_key).competing(),
    rule!("insert-ignore", insert_ignore),
    rule!("multi-unique-upsert", multi_unique_upsert),
    rule!("unpinned-advisory-lock", unpinned_advisory_lock).once_per_statement(),
    rule!("pool-in-transaction", pool_in_transaction),
    rule!("do-nothing-returning", do_nothing_returning).once_per_statement(),
    rule!("aborted-transaction", aborted_transaction).once_per_statement(),
    rule!("unretried-serializable", unretried_serializable).once_per_statement(),
    rule!("sqlite-deferred-upgrade", sqlite_deferred_upgrade),
    rule!("stale-insert-id", stale_insert_id).once_per_statement(),
    rule!("deprecated-values-function", deprecated_values_function),
    rule!("lock-order", lock_order),
    rule!("io-under-lock", io_under_lock),
    rule!("unbounded-lock-wait", unbounded_lock_wait).off_by_default().once_per_statement(),
    rule!("stale-across-await", stale_across_await),
    rule!("check-then-create-file", check_then_create_file),
    rule!("unbounded-fan-out", unbounded_fan_out),
    rule!("cache-stampede", cache_stampede),
];
