//! Who reaches a function, and so whether two runs of it can overlap.

use super::World;
use crate::flow::{Spawned, Unit};
use crate::model::Action;
use crate::source::Span;

/// What `main`, or the function that it hands over to, is called.
const SERVER_NAMES: &[&str] = &[
    "main",
    "async_main",
    "run_server",
    "start_server",
    "run_http_server",
    "start_http_server",
];

/// `migrate_legacy_data` runs once, and `migrate_account` on request.
const MIGRATION_WORDS: &[&str] = &[
    "migrate", "legacy", "old", "data", "schema", "database", "db",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Concurrent,
    /// Only a function that goes on to serve, the initialiser of a static, or a migration.
    StartUp,
    /// Only one loop, which is spawned here.
    OneLoop(Span),
    /// Only a function that the configuration says runs once.
    Once,
}

impl Reach {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Once, rest) | (rest, Self::Once) => rest,
            (Self::StartUp, one @ Self::OneLoop(_)) | (one @ Self::OneLoop(_), Self::StartUp) => {
                one
            }
            _ => Self::Concurrent,
        }
    }
}

impl World<'_> {
    /// `is_looping` says that the code in question is in a `loop` or `while` of this function.
    pub fn reach(&self, unit: Unit, is_looping: bool) -> Reach {
        self.reach_within(unit, is_looping, 0)
            .unwrap_or(Reach::Concurrent)
    }

    /// `None` for a function that is being looked at already.
    fn reach_within(&self, unit: Unit, is_looping: bool, depth: usize) -> Option<Reach> {
        if let Some(known) = self.reaches.borrow().get(&(unit, is_looping)) {
            return *known;
        }
        self.reaches.borrow_mut().insert((unit, is_looping), None);
        let reach = self.declared_reach(unit, is_looping).or_else(|| {
            if self.is_entry(unit) || depth > 64 {
                return Some(Reach::Concurrent);
            }
            let mut all: Option<Reach> = None;
            for call in self.callers(unit) {
                let is_looping = is_looping || call.is_in_open_loop;
                let one = match call.spawned {
                    Some(Spawned::Once) if is_looping => {
                        Some(Reach::OneLoop(self.span(call.caller)))
                    }
                    Some(_) => Some(Reach::Concurrent),
                    None if call.is_in_initialiser && !is_looping => Some(Reach::StartUp),
                    None => self.reach_within(call.caller, is_looping, depth + 1),
                };
                all = all.into_iter().chain(one).reduce(Reach::or);
                if all == Some(Reach::Concurrent) {
                    break;
                }
            }
            all
        });
        self.reaches.borrow_mut().insert((unit, is_looping), reach);
        reach
    }

    /// Whether a Rust function is a migration or runs them, by its name or its file's.
    pub fn is_in_migration(&self, unit: Unit) -> bool {
        let Unit::Function(id) = unit else {
            return false;
        };
        let function = self.program.function(id);
        let path = self
            .project
            .sources
            .file(function.span.file)
            .path
            .with_extension("");
        let is_named = |name: &str| {
            name.split(['_', '-'])
                .any(|word| matches!(word, "migration" | "migrations" | "migrate"))
        };
        let is_placed = path
            .iter()
            .filter_map(|part| part.to_str())
            .any(|part| part.ends_with("migration") || part.ends_with("migrations"));
        is_placed
            || (is_named(&function.name)
                && function
                    .name
                    .split('_')
                    .all(|word| MIGRATION_WORDS.contains(&word))
                || is_named(&function.name) && function.name.starts_with("run"))
    }

    fn declared_reach(&self, unit: Unit, is_looping: bool) -> Option<Reach> {
        let Unit::Function(id) = unit else {
            return self.is_migration(unit).then_some(Reach::StartUp);
        };
        if self
            .program
            .is_named_in(id, &self.project.settings.run_once_functions)
        {
            return Some(Reach::Once);
        }
        let function = self.program.function(id);
        if self.is_in_migration(unit) {
            return Some(Reach::StartUp);
        }
        let serves = || {
            self.flow.trace(unit).is_some_and(|trace| {
                self.events(trace)
                    .any(|event| matches!(event.action, Action::Start))
            })
        };
        let is_server = SERVER_NAMES.contains(&function.name.as_str())
            && !self
                .drivers
                .hides_handlers(self.project, function.span.file);
        (is_server && !is_looping && serves()).then_some(Reach::StartUp)
    }
}
