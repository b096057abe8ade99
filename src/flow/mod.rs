//! Follows values through functions and records what each does to a database. Needs no schema, and
//! knows nothing of any particular library.
//!
//! Each function is evaluated once over abstract values, with symbolic parameters. That gives its
//! [`Trace`], and a bounded summary that callers restate in their own terms.

mod ahead;
mod analyser;
mod call;
mod claims;
mod context;
mod control;
mod definitions;
mod enter;
mod evaluator;
mod expr;
mod holds;
mod loops;
mod pattern;
mod resolve;
mod send;
mod summary;
mod supplied;
mod units;
mod unresolved;

use std::collections::BTreeMap;

pub use analyser::Analyser;
pub use holds::rebase_session;
pub use resolve::declared_handle;
pub use units::Unit;

use units::ByUnit;

use crate::ir::FunctionId;
use crate::model::{Event, EventId, Facts, Holds, Setting, Value};
use crate::schema::EmbeddedDdl;
use crate::source::{Skipped, Span};

#[derive(Debug, Default)]
pub struct Flow {
    pub events: Vec<Event>,
    traces: ByUnit<Box<Trace>>,
    pub callers: ByUnit<Vec<CallSite>>,
    /// The project functions that each function calls or passes on, and that use no database.
    pub helpers: ByUnit<Vec<FunctionId>>,
    /// By table: each write, and the function that it is in.
    pub writes: rustc_hash::FxHashMap<crate::source::Name, Vec<(Unit, EventId)>>,
    pub definitions: Vec<EmbeddedDdl>,
    /// The literals from which DDL was assembled, which are no DDL of their own.
    templates: rustc_hash::FxHashSet<Span>,
    /// The calls that send DDL whose holes some caller has filled.
    filled_templates: rustc_hash::FxHashSet<Span>,
    /// Each place that sends something to a database, and why it was not understood, if so.
    pub queries: BTreeMap<Span, Option<String>>,
    pub settings: Vec<(Span, Setting)>,
    /// Some statement's syntax shows that the server is MySQL and not MariaDB.
    pub excludes_mariadb: bool,
    pub truncated_functions: usize,
    pub skipped: Vec<Skipped>,
}

/// What one function does, its callees' events included.
#[derive(Debug)]
pub struct Trace {
    pub unit: Unit,
    /// In the order of evaluation.
    pub events: Vec<EventId>,
    pub result: Value,
    /// The ways out, recorded only while a session lock is held.
    pub exits: Vec<Exit>,
    /// The statements whose outcome decides whether the function succeeds.
    pub consulted: Vec<EventId>,
    /// The writes that can fail while the function succeeds.
    pub survived: Vec<EventId>,
    /// The statements for which finding no row is passed on as an error.
    pub required: Vec<EventId>,
    /// The writes whose error is thrown away.
    pub swallowed: Vec<EventId>,
    arms: Vec<Arm>,
}

#[derive(Debug)]
pub struct Exit {
    pub span: Span,
    pub guard: Facts,
    pub held: Holds,
    pub awaits: u32,
}

/// One side of a branch. Arm 0 is the function's body.
#[derive(Clone, Copy, Debug, Default)]
struct Arm {
    parent: u32,
    /// The first arm of the same branch.
    fork: u32,
    depth: u32,
    /// It leaves by `return`, `break`, `continue` or a panic.
    diverges: bool,
}

#[derive(Debug)]
pub struct CallSite {
    pub caller: Unit,
    pub span: Span,
    pub arguments: std::rc::Rc<[Value]>,
    pub guard: Facts,
    pub held: Holds,
    pub is_in_loop: bool,
    /// Inside `loop` or `while`.
    pub is_in_open_loop: bool,
    /// In the closure that fills a static.
    pub is_in_initialiser: bool,
    /// In a spawned task, and if so whether it is spawned in a loop.
    pub spawned: Option<Spawned>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spawned {
    Once,
    Repeatedly,
}

impl Flow {
    /// `None` if it does nothing that rules watch.
    pub fn trace(&self, unit: Unit) -> Option<&Trace> {
        self.traces.get(unit).map(Box::as_ref)
    }

    pub fn traces(&self) -> impl Iterator<Item = &Trace> {
        self.traces.values().map(Box::as_ref)
    }
}

impl std::ops::Index<EventId> for Flow {
    type Output = Event;

    fn index(&self, id: EventId) -> &Event {
        &self.events[id.0 as usize]
    }
}

impl Trace {
    pub fn contains(&self, id: EventId) -> bool {
        self.events.binary_search(&id).is_ok()
    }

    /// The events that were evaluated before this one.
    pub fn earlier(&self, event: &Event) -> &[EventId] {
        &self.events[..self.events.partition_point(|id| *id < event.id)]
    }

    /// Whether `second` runs only where `first` has.
    pub fn dominates(&self, first: &Event, second: &Event) -> bool {
        let mut arms = std::iter::successors(Some(second.arm), |&arm| {
            (arm != 0).then(|| self.arms[arm as usize].parent)
        });
        first.id < second.id && arms.any(|arm| arm == first.arm)
    }

    /// Whether an event is in a branch that ends by leaving the function or its loop.
    pub fn leaves_after(&self, event: &Event) -> bool {
        self.arms[event.arm as usize].diverges
    }

    /// Whether some path runs `first` and then `second`.
    pub fn leads(&self, first: &Event, second: &Event) -> bool {
        let (mut from, mut to) = (first.arm, second.arm);
        while from != to {
            let (left, right) = (self.arms[from as usize], self.arms[to as usize]);
            if left.depth < right.depth {
                to = right.parent;
            } else if left.diverges || (left.depth == right.depth && left.fork == right.fork) {
                return false;
            } else {
                from = left.parent;
            }
        }
        first.id < second.id
    }
}
