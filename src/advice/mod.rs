//! Fills in a row of the decision table for the user's tables, engine and library. Knows nothing
//! of output formats.

mod api;
mod corrections;
mod draft;
mod inserts;
mod keys;
mod locks;
mod names;
mod orm;
mod render;
mod updates;
mod values;

use self::draft::Draft;
use crate::engine::Engine;
use crate::finding::Fix;
use crate::library::Library;
use crate::schema::Table;
use crate::source::Name;
use crate::sql::{Expr, Query};

/// A row of the decision table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    UniqueConstraint,
    Upsert,
    ConditionalUpdate,
    GuardedTransition,
    VersionColumn,
    RowLock,
    ParentLock,
    IdempotencyKey,
    AdvisoryLock,
    BoundedConcurrency,
    SingleFlight,
    Correction,
}

/// What a rule knows of a problem. Each part is there when the rule has it.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    /// The rule that found it; for `process-local-lock`, the rule of the race underneath.
    pub rule: &'static str,
    pub remedy: Remedy,
    pub engine: Option<Engine>,
    /// The server is known to be MySQL and not MariaDB.
    pub excludes_mariadb: bool,
    pub library: Library,
    pub in_transaction: bool,
    /// The deciding read, or the locking statement.
    pub read: Option<&'a Query>,
    /// The write, or the faulty statement.
    pub write: Option<&'a Query>,
    /// The table that was checked or, for one statement, written.
    pub table: Option<&'a Table>,
    /// The columns or expressions that the check tests for equality with the written row's values;
    /// for a rule over a set, those that pick the set; for an upsert, the key that it means.
    pub key: Vec<Expr>,
    /// The check's other conjuncts that need no parameter, such as `deleted_at IS NULL`.
    pub key_filter: Vec<Expr>,
    /// A unique key already covers `key`.
    pub key_exists: bool,
    /// The column that is read and written: the counter, the state, the next number.
    pub column: Option<Name>,
    /// What held of the row on the way to the write, as far as SQL can say it: `status = 'pending'`,
    /// `stock > 0`. A value from the program is `Placeholder::Named`.
    pub precondition: Vec<Expr>,
    /// How `column` is computed from its old value, if that is known.
    pub change: Option<Change>,
    /// The columns that the write only gives the values that were read.
    pub written_back: Vec<Name>,
    /// The parent to lock: its table, its key column, and the child's column that refers to it.
    pub parent: Option<(&'a Table, Name, Name)>,
    pub around: Surroundings,
}

/// What the code around the write does, where a fix of the write alone would leave that wrong.
#[derive(Clone, Copy, Debug, Default)]
pub struct Surroundings {
    /// A row that the check finds is changed, in a way that an upsert cannot repeat.
    pub changes_found_row: bool,
    /// More is done, or refused, only where the check finds no row.
    pub treats_new_row_apart: bool,
    pub earlier_work: Option<EarlierWork>,
    /// Between the read and the write, another connection needs the lock that would cover them.
    pub needs_lock_between: bool,
    /// The write is in a helper, which the test is not.
    pub is_in_helper: bool,
}

/// What must happen only once, and comes before the write.
#[derive(Clone, Copy, Debug)]
pub enum EarlierWork {
    InTransaction,
    Movable,
    /// The write stores what it gave.
    GivesValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Increase,
    Decrease,
}

impl Remedy {
    /// Its name in the decision table.
    pub fn name(self) -> &'static str {
        match self {
            Self::UniqueConstraint => "unique-constraint",
            Self::Upsert => "upsert",
            Self::ConditionalUpdate => "conditional-update",
            Self::GuardedTransition => "guarded-transition",
            Self::VersionColumn => "version-column",
            Self::RowLock => "row-lock",
            Self::ParentLock => "parent-lock",
            Self::IdempotencyKey => "idempotency-key",
            Self::AdvisoryLock => "advisory-lock",
            Self::BoundedConcurrency => "bounded-concurrency",
            Self::SingleFlight => "single-flight",
            Self::Correction => "correction",
        }
    }
}

/// In the fix's text, a line of prose is one paragraph and a line of Rust is indented by four
/// spaces. A statement that cannot be written faithfully is left out and described instead.
pub fn write(problem: &Problem) -> Fix {
    let problem = &keys::with_null_tests_in_filter(problem);
    let mut draft = Draft::new(problem);
    let fill_in = match problem.remedy {
        Remedy::UniqueConstraint => inserts::unique_constraint,
        Remedy::Upsert => inserts::upsert,
        Remedy::IdempotencyKey => inserts::idempotency_key,
        Remedy::ConditionalUpdate => updates::conditional_update,
        Remedy::GuardedTransition => updates::guarded_transition,
        Remedy::VersionColumn => updates::version_column,
        Remedy::RowLock | Remedy::ParentLock | Remedy::AdvisoryLock => locks::lock,
        Remedy::BoundedConcurrency => corrections::bounded_concurrency,
        Remedy::SingleFlight => corrections::single_flight,
        Remedy::Correction => corrections::correction,
    };
    fill_in(&mut draft);
    mind_surroundings(&mut draft);
    draft.finish()
}

fn mind_surroundings(draft: &mut Draft) {
    let Problem {
        remedy,
        around,
        rule,
        ..
    } = *draft.problem;
    let is_guard = matches!(
        remedy,
        Remedy::ConditionalUpdate | Remedy::GuardedTransition
    );
    let has_loser = is_guard || remedy == Remedy::Upsert && around.treats_new_row_apart;
    if let Some(work) = around.earlier_work.filter(|_| has_loser) {
        draft.say(match work {
            EarlierWork::InTransaction => {
                "The request that loses must roll back what it wrote before."
            }
            EarlierWork::Movable => {
                "Run it before the work that must happen only once, which now comes first."
            }
            EarlierWork::GivesValue if is_guard => {
                "That keeps the first result, but the work that gives it still runs twice. To \
                 stop that, first claim the row with a guarded UPDATE of its own."
            }
            EarlierWork::GivesValue => "The request that loses must undo what it made for its row.",
        });
    }
    if is_guard && around.is_in_helper && rule != "unchecked-row-count" {
        draft.say("If other callers share the helper, give this one a statement of its own.");
    }
    if remedy == Remedy::RowLock && around.needs_lock_between {
        draft.say(
            "Pass the transaction to the statements in between too. On another connection they \
             would wait for its lock.",
        );
    }
}
