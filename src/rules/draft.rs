//! A finding as a rule states it, before its fix is written.

use crate::advice::{self, EarlierWork, Problem, Remedy};
use crate::finding::{Finding, Label, Severity};
use crate::flow::{Trace, Unit};
use crate::judge::{Access, Pair, Subject, World, is_one_transaction};
use crate::library::Library;
use crate::model::{Event, Root, Value};
use crate::source::{Name, Span};
use crate::sql::{Expr, Operator, Verb};

#[derive(Clone, Debug)]
pub struct Draft<'a> {
    pub severity: Severity,
    pub message: String,
    pub unit: Unit,
    /// The event that it points at.
    pub event: &'a Event,
    /// The places of the race's own read and write, wherever the finding points.
    pub read: Option<Span>,
    pub write: Span,
    pub primary: Label,
    pub related: Vec<Label>,
    pub interleaving: Vec<String>,
    pub notes: Vec<String>,
    pub tables: Vec<Name>,
    pub problem: Problem<'a>,
    /// It does harm only if two runs overlap.
    pub needs_concurrency: bool,
    /// It is about rows that a worker takes from a queue.
    pub is_claim: bool,
}

/// A read and a write that race, unless something protects them.
pub struct Race<'a> {
    pub draft: Draft<'a>,
    pub subject: Subject,
    /// The columns that were checked. A later check of the same ones takes this one's place.
    pub checked: Vec<Name>,
}

impl<'a> Draft<'a> {
    pub fn new(
        world: &World<'a>,
        trace: &Trace,
        event: &'a Event,
        severity: Severity,
        message: impl Into<String>,
        label: &str,
    ) -> Self {
        let access = Access::of(world, event);
        let session = event.session.as_ref();
        let problem = Problem {
            rule: "",
            remedy: Remedy::Correction,
            engine: session.and_then(|_| world.engine(event)),
            excludes_mariadb: session.is_some()
                && world.excludes_mariadb(event, access.map(|access| access.table)),
            library: session.map_or(Library::Unknown, |session| session.kind.library),
            in_transaction: session.is_some_and(|session| session.is_in_transaction()),
            read: None,
            write: event.query().map(|query| query.write().unwrap_or(query)),
            table: access.and_then(|access| access.schema),
            key: Vec::new(),
            key_filter: Vec::new(),
            key_exists: false,
            column: None,
            precondition: Vec::new(),
            change: None,
            written_back: Vec::new(),
            parent: None,
            around: Default::default(),
        };
        let mut draft = Self {
            severity,
            message: message.into(),
            unit: trace.unit,
            event,
            read: None,
            write: event.site(),
            primary: Label {
                span: event.site(),
                text: label.to_owned(),
            },
            related: Vec::new(),
            interleaving: Vec::new(),
            notes: Vec::new(),
            tables: access.iter().map(|access| access.table).collect(),
            problem,
            needs_concurrency: true,
            is_claim: false,
        };
        draft.show_origin(event);
        draft
    }

    /// A finding at a pair's write, which also shows its read.
    pub fn of_pair(
        world: &World<'a>,
        pair: &Pair<'a>,
        severity: Severity,
        message: String,
        [read, write]: [&str; 2],
    ) -> Self {
        let label = if pair.is_one_statement() {
            "the check and the write are one statement, but are not atomic"
        } else {
            write
        };
        let mut draft = Self::new(
            world,
            pair.trace,
            pair.write.event,
            severity,
            message,
            label,
        );
        if !pair.is_one_statement() {
            draft = draft.showing(pair.read.event, read);
        }
        draft.read = Some(pair.read.event.site());
        draft.tables.push(pair.read.table);
        draft.problem.read = Some(pair.read.query);
        draft.problem.table = pair.read.schema;
        draft.is_claim = pair.read.query.limit.is_some()
            && !pair.read.is_one_row()
            && pair.write.verb() != Verb::Insert;
        draft.problem.around.is_in_helper = pair.write.event.trail.len() > 1;
        draft
    }

    pub fn showing(mut self, event: &Event, label: &str) -> Self {
        self.related.push(Label {
            span: event.site(),
            text: label.to_owned(),
        });
        self.show_origin(event);
        self
    }

    fn show_origin(&mut self, event: &Event) {
        if event.trail.len() > 1 {
            let text = match event.query() {
                Some(query) => format!(
                    "that call runs this {}",
                    verb_name(query.write().unwrap_or(query))
                ),
                None => "that call leads here".to_owned(),
            };
            self.related.push(Label {
                span: event.origin(),
                text,
            });
        }
    }

    pub fn pointing(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push(Label {
            span,
            text: label.into(),
        });
        self
    }

    /// Moves the finding to another event, and keeps its old place as a related one.
    pub fn moved_to(mut self, event: &'a Event, label: &str) -> Self {
        let old = std::mem::replace(
            &mut self.primary,
            Label {
                span: event.site(),
                text: label.to_owned(),
            },
        );
        self.related.push(old);
        self.event = event;
        self.show_origin(event);
        self
    }

    /// Both requests take the first step before either takes the second.
    pub fn in_lockstep(mut self, first: &str, second: &str, outcome: &str) -> Self {
        self.interleaving = vec![
            format!("A: {first}"),
            format!("B: {first}"),
            format!("A: {second}"),
            format!("B: {second} → {outcome}"),
        ];
        self
    }

    pub fn interleaved(mut self, steps: &[&str]) -> Self {
        self.interleaving = steps.iter().map(|step| (*step).to_owned()).collect();
        self
    }

    pub fn noting(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn fixed_by(mut self, remedy: Remedy) -> Self {
        self.problem.remedy = remedy;
        self
    }

    /// The fix concerns this locking statement.
    pub fn about_lock(mut self, lock: &'a Event) -> Self {
        let is_advisory = lock.sent().is_some_and(|sent| sent.advisory.is_some());
        self.problem.read = lock
            .query()
            .map(|query| query.locking_part().map_or(query, |(part, _)| part));
        if std::ptr::eq(lock, self.event)
            && self.related.iter().all(|label| label.span == lock.origin())
        {
            self.problem.write = None;
        }
        self.fixed_by(if is_advisory {
            Remedy::AdvisoryLock
        } else {
            Remedy::RowLock
        })
    }

    /// Lets the fix allow for work that must happen once, if that comes before the write.
    pub fn after_work(mut self, work: Option<&Event>) -> Self {
        let Some(work) = work.filter(|work| work.id < self.event.id) else {
            return self;
        };
        // An answer from outside is read through calls that are not followed.
        let is_answer = |value: &Value| {
            let mut inputs = value.dependencies().data().peekable();
            work.session.is_none()
                && inputs.peek().is_some()
                && inputs.all(|one| matches!(one.origin.root, Root::Opaque(_)))
        };
        let is_result = |value: &Value| {
            value.dependencies().events().any(|id| id == work.id) || is_answer(value)
        };
        self.problem.around.earlier_work = Some(if is_one_transaction(work, self.event) {
            EarlierWork::InTransaction
        } else if self
            .event
            .operands
            .iter()
            .any(|(_, value)| is_result(value))
        {
            EarlierWork::GivesValue
        } else {
            EarlierWork::Movable
        });
        self
    }

    /// It is wrong even for one request at a time.
    pub fn without_concurrency(mut self) -> Self {
        self.needs_concurrency = false;
        self
    }

    pub fn at_most(mut self, severity: Severity) -> Self {
        self.severity = self.severity.min(severity);
        self
    }

    pub fn race(self, subject: Subject, checked: Vec<Name>) -> Option<Race<'a>> {
        Some(Race {
            draft: self,
            subject,
            checked,
        })
    }

    /// The fix for a rule over a set of rows: lock their parent, or else an advisory lock.
    pub fn fixed_by_parent_lock(mut self, world: &World<'a>, read: &Access<'a>) -> Self {
        let pinned: Vec<_> = read
            .equalities()
            .into_iter()
            .filter(|one| one.term.is_bound())
            .collect();
        self.problem.key = pinned.iter().map(|one| one.part.unqualified()).collect();
        // The set may be picked through a joined table.
        if pinned.is_empty() {
            let bound = read.query.filter.iter().filter_map(|test| match test {
                Expr::Binary(Operator::Equal, column, value) if read.term(value).is_bound() => {
                    Some(column.unqualified())
                }
                _ => None,
            });
            self.problem.key = bound.collect();
        }
        let foreign_keys = read.schema.iter().flat_map(|table| &table.foreign_keys);
        self.problem.parent = foreign_keys.into_iter().find_map(|key| {
            let ([child], [parent]) = (&key.columns[..], &key.parent_columns[..]) else {
                return None;
            };
            let starts_from_parent = || {
                Access::of(world, read.event).is_some_and(|outer| {
                    outer.table == key.parent && outer.table != read.table && outer.is_one_row()
                })
            };
            if !pinned.iter().any(|one| one.column == *child) && !starts_from_parent() {
                return None;
            }
            Some((world.table(read.event, key.parent)?, *parent, *child))
        });
        let remedy = if self.problem.parent.is_some() {
            Remedy::ParentLock
        } else {
            Remedy::AdvisoryLock
        };
        self.fixed_by(remedy)
    }

    pub fn finish(mut self, world: &World<'a>, rule: &'static str) -> Finding {
        if self.problem.rule.is_empty() {
            self.problem.rule = rule;
        }
        let mut seen = vec![self.primary.span];
        self.related.retain(|label| {
            let is_new = !seen.contains(&label.span) && label.span.size() > 0;
            seen.push(label.span);
            is_new
        });
        self.tables.sort_unstable();
        self.tables.dedup();
        let mut scopes = match self.unit {
            Unit::Function(id) => world.program.statement_spans(id, self.primary.span),
            Unit::Routine(_) => vec![self.primary.span],
        };
        let function = world.name(self.unit);
        scopes.extend((!function.is_empty()).then(|| world.span(self.unit)));
        Finding {
            rule,
            severity: self.severity,
            message: self.message,
            primary: self.primary,
            related: self.related,
            interleaving: self.interleaving,
            notes: self.notes,
            fix: advice::write(&self.problem),
            function,
            tables: self.tables.iter().map(Name::to_string).collect(),
            scopes,
        }
    }
}

/// Which way a relative update would move a column. SQL cannot add to a number that is kept as text.
pub fn direction(
    write: &Access,
    column: Name,
    change: crate::model::Change,
) -> Option<advice::Change> {
    match change {
        _ if write.holds_text(column) => None,
        crate::model::Change::Increased => Some(advice::Change::Increase),
        crate::model::Change::Decreased => Some(advice::Change::Decrease),
        _ => None,
    }
}

pub fn verb_name(query: &crate::sql::Query) -> String {
    format!("{:?}", query.verb).to_uppercase()
}

/// `` `a` and `b` ``.
pub fn listed(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() {
        last
    } else {
        format!("{} and {last}", names.join(", "))
    }
}
