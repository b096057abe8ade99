//! Everything that was learnt about a project, and which database each event meets.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Reach;
use crate::drivers::{Drivers, ErrorWords, Recognised, engine_named};
use crate::engine::{Engine, Isolation, Level};
use crate::flow::{Analyser, CallSite, Flow, Trace, Unit};
use crate::ir::Body;
use crate::model::{Event, Root};
use crate::project::Project;
use crate::routines::{Routine, RoutineKind};
use crate::rust::Program;
use crate::schema::{Catalog, Database, Table};
use crate::source::{FileId, Name, Span};
use crate::sql::{Statement, Verb};

/// The file that a statement is in, its table, and the engine that its session names.
type TargetKey = (FileId, Option<Name>, Option<Engine>);

pub struct World<'a> {
    pub project: &'a Project,
    pub program: &'a Program<'a>,
    pub drivers: &'a Drivers,
    pub routines: &'a [Routine],
    pub flow: &'a Flow,
    pub catalog: &'a Catalog,

    /// The functions whose callers were asked for since this was last taken.
    pub asked: RefCell<Vec<Unit>>,
    /// By file, table, and the engine that the handle or the syntax gives.
    targets: RefCell<FxHashMap<TargetKey, Target<'a>>>,
    pub(super) transitions: RefCell<super::transitions::Transitions>,
    pub(super) reaches: RefCell<FxHashMap<(Unit, bool), Option<Reach>>>,
    pub(super) recognised: RefCell<FxHashMap<(Unit, Name), Recognised>>,
    pub(super) error_words: &'a RefCell<FxHashMap<Unit, ErrorWords>>,
}

/// What a statement meets.
#[derive(Clone, Copy)]
struct Target<'a> {
    engine: Option<Engine>,
    database: Option<&'a Database>,
    table: Option<&'a Table>,
}

impl<'a> World<'a> {
    pub fn new(analyser: &'a Analyser<'a>, catalog: &'a Catalog) -> Self {
        let Analyser {
            project,
            program,
            drivers,
            routines,
            ref flow,
            ..
        } = *analyser;
        Self {
            project,
            program,
            drivers,
            routines,
            flow,
            catalog,

            asked: RefCell::default(),
            targets: RefCell::default(),
            transitions: Default::default(),
            reaches: RefCell::default(),
            recognised: RefCell::default(),
            error_words: &analyser.error_words,
        }
    }

    pub fn events(
        &self,
        trace: &'a Trace,
    ) -> impl DoubleEndedIterator<Item = &'a Event> + Clone + use<'a> {
        let flow = self.flow;
        trace.events.iter().map(move |id| &flow[*id])
    }

    /// The events that can run soon after this one.
    pub fn after(
        &self,
        trace: &'a Trace,
        event: &'a Event,
    ) -> impl Iterator<Item = &'a Event> + use<'a> {
        let later = self
            .events(trace)
            .skip(trace.events.partition_point(|id| *id <= event.id));
        later
            .take(WINDOW)
            .filter(move |later| trace.leads(event, later))
    }

    /// Those of the events before `last` that come after `first`, the latest first.
    pub fn between(
        &self,
        trace: &'a Trace,
        first: &Event,
        last: &'a Event,
    ) -> impl Iterator<Item = &'a Event> + use<'a> {
        let first = first.id;
        self.before(trace, last)
            .take_while(move |event| event.id > first)
    }

    /// The events that can have run shortly before this one, the latest first.
    pub fn before(
        &self,
        trace: &'a Trace,
        event: &'a Event,
    ) -> impl Iterator<Item = &'a Event> + use<'a> {
        let flow = self.flow;
        trace
            .earlier(event)
            .iter()
            .rev()
            .take(WINDOW)
            .map(move |id| &flow[*id])
            .filter(move |earlier| trace.leads(earlier, event))
    }

    /// What is held when an event runs, on any path.
    pub fn held<'e>(&self, event: &'e Event) -> impl Iterator<Item = &'a Event> + use<'a, 'e> {
        let flow = self.flow;
        event.holding().map(move |id| &flow[id])
    }

    /// What is held when an event runs, on every path.
    pub fn surely_held<'e>(
        &self,
        event: &'e Event,
    ) -> impl Iterator<Item = &'a Event> + use<'a, 'e> {
        let flow = self.flow;
        event
            .held
            .iter()
            .filter(|hold| hold.is_certain && !hold.is_failure)
            .map(move |hold| &flow[hold.event])
    }

    pub fn callers(&self, unit: Unit) -> &'a [CallSite] {
        self.asked.borrow_mut().push(unit);
        self.flow.callers.get(unit).map_or(&[], Vec::as_slice)
    }

    /// Whether something outside the call graph can call it: a router, a scheduler, another crate.
    pub fn is_entry(&self, unit: Unit) -> bool {
        let callers = self.callers(unit);
        callers.iter().all(|call| call.caller == unit)
            || !callers.iter().any(|call| call.is_in_initialiser)
                && matches!(unit, Unit::Function(id) if !self.program.function(id).has_self && self.program.is_mentioned_as_value(id))
    }

    /// Forgets what was worked out from callers, so that it is asked for again.
    pub fn forget_callers(&self) {
        self.reaches.borrow_mut().clear();
    }

    pub fn name(&self, unit: Unit) -> String {
        match unit {
            Unit::Function(id) => self.program.qualified_name(id),
            Unit::Routine(index) => self.routines[index].name.to_string(),
        }
    }

    pub fn span(&self, unit: Unit) -> Span {
        match unit {
            Unit::Function(id) => self.program.function(id).span,
            Unit::Routine(index) => self.routines[index].span,
        }
    }

    pub fn body(&self, unit: Unit) -> Option<&'a Body> {
        match unit {
            Unit::Function(id) => self.program.body(id),
            Unit::Routine(index) => Some(&self.routines[index].body),
        }
    }

    /// Whether it is a row that this request has just inserted.
    pub fn is_new_row(&self, root: Root) -> bool {
        let Root::Row(id) = root else { return false };
        self.flow[id]
            .query()
            .is_some_and(|query| query.verb == Verb::Insert && query.conflict.is_none())
    }

    pub fn is_migration(&self, unit: Unit) -> bool {
        matches!(unit, Unit::Routine(index) if self.routines[index].kind == RoutineKind::Migration)
    }

    fn target(&self, event: &Event, table: Option<Name>) -> Target<'a> {
        let file = event.origin().file;
        let shown = event
            .session
            .as_ref()
            .and_then(|session| session.kind.engine)
            .or(event.sent().and_then(|sent| sent.engine));
        *self
            .targets
            .borrow_mut()
            .entry((file, table, shown))
            .or_insert_with(|| self.find_target(file, table, shown))
    }

    /// Code that runs on several engines is judged on a server, where it has the most to lose.
    fn find_target(&self, file: FileId, table: Option<Name>, shown: Option<Engine>) -> Target<'a> {
        let engines = self.drivers.engines(self.project, file);
        let by_path = || {
            let parts = self.project.sources.file(file).path.iter().rev();
            parts
                .filter_map(|part| engine_named(part.to_str()?))
                .find(|engine| engines.contains(engine))
        };
        // A package with no driver of its own is shared between engines, whichever one a handle was traced to.
        let is_on_server = |engine| {
            table
                .and_then(|table| {
                    self.catalog
                        .database_of(self.project, table, file, Some(engine))
                })
                .is_some_and(|database| database.engine.is_some())
        };
        let is_shared = || {
            engines.is_empty()
                && self.project.sources.file(file).package.is_some()
                && [Engine::Postgres, Engine::Mysql]
                    .into_iter()
                    .any(is_on_server)
        };
        let shown = shown.filter(|engine| !engine.has_one_writer() || !is_shared());
        let by_package = engines.first().copied().filter(|_| engines.len() == 1);
        let stated = self
            .project
            .dialect_of(file)
            .or(shown)
            .or_else(by_path)
            .or(by_package);
        let preferred = stated.or(engines.first().copied());
        let find = |engine| self.catalog.database_of(self.project, table?, file, engine);
        let database = find(preferred).or_else(|| find(stated));
        let of_schema = database.and_then(|database| database.engine);
        let engine = match (stated, &self.catalog.databases[..]) {
            (Some(Engine::Mysql), _) => of_schema.filter(|engine| engine.is_innodb()).or(stated),
            (None, [only]) => of_schema.or(preferred).or(only.engine),
            _ => stated.or(of_schema).or(preferred),
        };
        Target {
            engine,
            database,
            table: database
                .zip(table)
                .and_then(|(database, name)| database.tables.get(&name)),
        }
    }

    pub fn table(&self, event: &Event, name: Name) -> Option<&'a Table> {
        self.target(event, Some(name)).table
    }

    pub fn is_temporary(&self, event: &Event, name: Name) -> bool {
        self.catalog.temporary.contains(&name) && self.table(event, name).is_none()
    }

    pub fn engine(&self, event: &Event) -> Option<Engine> {
        self.target(
            event,
            event.sent().and_then(|sent| sent.tables.first().copied()),
        )
        .engine
    }

    pub fn excludes_mariadb(&self, event: &Event, table: Option<Name>) -> bool {
        match self.project.dialect_of(event.origin().file) {
            Some(engine) => engine == Engine::Mysql,
            None => {
                let by_schema = || {
                    self.target(event, table)
                        .database
                        .is_some_and(|database| database.excludes_mariadb)
                };
                self.engine(event) == Some(Engine::Mysql)
                    && (self.flow.excludes_mariadb || by_schema())
            }
        }
    }

    pub fn level(&self, event: &Event) -> Option<Level> {
        Some(self.level_under(self.engine(event)?, event, self.held(event)))
    }

    pub(super) fn level_under<'e>(
        &self,
        engine: Engine,
        event: &Event,
        held: impl Iterator<Item = &'e Event>,
    ) -> Level {
        let asked = held.filter_map(|other| isolation_set(other, event)).last();
        let isolation = asked
            .or(self.project.settings.default_isolation)
            .filter(|_| !engine.has_one_writer());
        Level {
            engine,
            isolation: isolation.unwrap_or(engine.default_isolation()),
        }
    }
}

/// How many events around one are searched for what precedes or follows it.
const WINDOW: usize = 96;

/// The level that `setter` gives to the transaction of `event`.
fn isolation_set(setter: &Event, event: &Event) -> Option<Isolation> {
    let (Statement::Begin(mode) | Statement::SetTransaction(mode)) = setter.statement()? else {
        return None;
    };
    let session = event.session.as_ref()?;
    let is_same = session.transaction == Some(setter.id)
        || setter.session.as_ref()?.is_same_connection(session);
    mode.isolation.filter(|_| is_same)
}
