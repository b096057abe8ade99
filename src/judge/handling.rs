//! Whether anything tells a write's error from other errors.

use rustc_hash::FxHashSet;

use super::{Access, World};
use crate::drivers::{Recognised, error_words};
use crate::flow::{Trace, Unit};
use crate::ir::{FunctionId, TypeKind};
use crate::model::{Event, Tag, types};
use crate::source::Name;

/// How far errors are followed, up through callers and down through helpers.
const MAX_CALLER_DEPTH: usize = 5;
const MAX_HELPER_DEPTH: usize = 3;

impl<'a> World<'a> {
    /// Whether an error of this kind is recognised between the statement and every entry point.
    pub fn handles(&self, unit: Unit, event: &Event, kind: fn(Recognised) -> bool) -> bool {
        let table = event
            .query()
            .and_then(|query| query.write()?.table)
            .unwrap_or_default();
        let recognises = |unit| kind(self.recognised_in(unit, event, table));
        let mut callees = event.trail[1..]
            .iter()
            .filter_map(|span| self.unit_at(*span));
        callees.any(recognises) || self.holds_on_every_chain(unit, &|unit, _| recognises(unit))
    }

    /// Whether every chain of callers passes a function, or a call, that `test` accepts.
    pub fn holds_on_every_chain(
        &self,
        unit: Unit,
        test: &dyn Fn(Unit, Option<&crate::flow::CallSite>) -> bool,
    ) -> bool {
        fn walk(
            world: &World,
            unit: Unit,
            test: &dyn Fn(Unit, Option<&crate::flow::CallSite>) -> bool,
            depth: usize,
            seen: &mut FxHashSet<Unit>,
        ) -> bool {
            if !seen.insert(unit) {
                return true;
            }
            depth < MAX_CALLER_DEPTH
                && !world.is_entry(unit)
                && world.callers(unit).iter().all(|call| {
                    test(call.caller, Some(call)) || walk(world, call.caller, test, depth + 1, seen)
                })
        }
        test(unit, None) || walk(self, unit, test, 0, &mut FxHashSet::default())
    }

    /// Whether the loser of a race on a unique key gets something better than a database error.
    pub fn handles_duplicate(&self, trace: &'a Trace, write: &Access<'a>) -> bool {
        let id = write.event.id;
        let has_failed = |later: &Event| {
            later
                .held
                .iter()
                .any(|hold| hold.is_failure && hold.event == id)
        };
        let looks_again = |later: &'a Event| {
            has_failed(later)
                && Access::of(self, later).is_some_and(|again| again.table == write.table)
        };
        self.after(trace, write.event).any(looks_again)
            || self.handles(trace.unit, write.event, |kinds| kinds.duplicate)
    }

    /// Whether the function reports success even if this write fails.
    pub fn ignores_failure(&self, trace: &Trace, write: &Event) -> bool {
        let Unit::Function(id) = trace.unit else {
            return false;
        };
        let output = &self.program.signature(id).output;
        let can_tell = types::is_result(output)
            || matches!(&**output, TypeKind::Tuple(items) if items.is_empty());
        let is_returned = trace
            .result
            .dependencies()
            .iter()
            .any(|one| one.origin.root == crate::model::Root::Error(write.id));
        can_tell && !is_returned && trace.survived.contains(&write.id)
    }

    pub fn unit_at(&self, span: crate::source::Span) -> Option<Unit> {
        let routine = || {
            self.routines
                .iter()
                .position(|routine| !routine.name.is_empty() && routine.span.contains(span))
        };
        self.program
            .function_at(span)
            .map(Unit::Function)
            .or_else(|| routine().map(Unit::Routine))
    }

    /// In the function itself, its helpers, and the conversions into its error type.
    fn recognised_in(&self, unit: Unit, event: &Event, table: Name) -> Recognised {
        if let Some(known) = self.recognised.borrow().get(&(unit, table)) {
            return *known;
        }
        let keys = self
            .table(event, table)
            .map_or(&[][..], |table| &table.keys);
        let key_names: Vec<&str> = keys
            .iter()
            .map(|key| key.name.as_str())
            .filter(|name| name.contains('_'))
            .collect();
        let mut units = vec![(unit, 0)];
        units.extend(
            self.error_conversions(unit)
                .into_iter()
                .map(|id| (Unit::Function(id), 1)),
        );
        let mut found = Recognised::default();
        let mut next = 0;
        while let Some(&(unit, depth)) = units.get(next) {
            found |= self
                .error_words
                .borrow_mut()
                .entry(unit)
                .or_insert_with(|| self.body(unit).map(error_words).unwrap_or_default())
                .recognised(&key_names);
            for helper in self
                .flow
                .helpers
                .get(unit)
                .into_iter()
                .flatten()
                .filter(|_| depth < MAX_HELPER_DEPTH)
            {
                if units.len() < 200
                    && units
                        .iter()
                        .all(|(known, _)| *known != Unit::Function(*helper))
                {
                    units.push((Unit::Function(*helper), depth + 1));
                }
            }
            next += 1;
        }
        self.recognised.borrow_mut().insert((unit, table), found);
        found
    }

    fn error_conversions(&self, unit: Unit) -> Vec<FunctionId> {
        let Unit::Function(id) = unit else {
            return Vec::new();
        };
        let error = types::payload(&self.program.signature(id).output, Tag::Err);
        let Some(error) = error.as_ref().map(types::without_pointers) else {
            return Vec::new();
        };
        let responders = ["from", "into_response", "error_response", "status_code"];
        responders
            .into_iter()
            .flat_map(|name| self.program.methods(error, Name::from(name)))
            .collect()
    }
}
