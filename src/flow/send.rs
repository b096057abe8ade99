//! SQL text with holes becomes events.

use std::fmt::Write;
use std::rc::Rc;

use super::analyser::routine_key;
use super::evaluator::Evaluator;
use super::{Unit, declared_handle, rebase_session};
use crate::ir::ExprId;
use crate::library::Library;
use crate::model::{
    Action, Change, Condition, Event, EventId, Facts, Fetch, Holds, Piece, Request, Root, Sent,
    Session, Text, Value, positional,
};
use crate::routines::RoutineKind;
use crate::schema::EmbeddedDdl;
use crate::source::{Language, Name, Span};
use crate::sql::{self, Expr, Placeholder, Statement};

/// The statements of one text, or why each could not be read.
pub(super) type Statements = Rc<[Result<Rc<Sent>, String>]>;

impl Evaluator<'_, '_> {
    pub fn session_of(&self, handle: &Value, old: Option<&Session>) -> Session {
        self.session_under(handle, old, &self.held())
    }

    pub fn session_under(&self, handle: &Value, old: Option<&Session>, held: &Holds) -> Session {
        let shared = &*self.shared;
        let fresh = Session::of(handle, &|value| {
            declared_handle(shared.program, shared.drivers, value)
        });
        rebase_session(
            fresh,
            old,
            held.iter()
                .filter(|hold| !hold.is_failure)
                .map(|hold| &shared.flow[hold.event]),
        )
    }

    pub fn send_request(&mut self, request: &Request, has_savepoint: bool) -> Value {
        let mut texts = Text::alternatives(request.sql);
        texts.retain(|text| matches!(text.pieces.first(), Some(Piece::Literal(_))));
        let is_written_by_hand = !request.library.writes_sql();
        let is_assembled = texts.len() != 1 || (is_written_by_hand && texts[0].pieces.len() > 1);
        self.is_open |= is_assembled && self.frame == 0;
        if texts.len() <= 1 {
            return self.send_text(texts.first().copied(), request, has_savepoint);
        }
        let (start, mut fork) = (self.path.take(), None);
        let mut outcomes = Vec::new();
        for text in texts {
            let send = |this: &mut Self| this.send_text(Some(text), request, has_savepoint);
            let when = text.chosen_when(request.sql).unwrap_or_default();
            outcomes.extend(self.side(&start, &mut fork, Some(&when), send));
        }
        self.meet(outcomes)
    }

    fn request_session(&self, request: &Request, has_savepoint: bool) -> Session {
        let mut session = self.session_of(request.handle, None);
        if request.library != Library::Unknown {
            session.kind.library = request.library;
        }
        session.kind.engine = session.kind.engine.or(request.engine);
        session.has_savepoint |= has_savepoint;
        session
    }

    fn send_text(&mut self, text: Option<&Text>, request: &Request, has_savepoint: bool) -> Value {
        let Some(text) = text else {
            let session = self.request_session(request, has_savepoint);
            let event = self.event(
                Action::UnknownSql,
                Some(session),
                positional([request.sql.clone()]),
                None,
            );
            self.note_unknown_sql(&event);
            return request.fetch.result(self.record(event), false);
        };
        let mut operands = request.bindings.clone();
        let source = render(text, &mut operands);
        let engine = self.request_session(request, has_savepoint).kind.engine;
        let statements = self.parse(&source, text.as_literal(), engine);
        let sources = &self.shared.project.sources;
        if sources.file(text.written_at.file).language == Language::Sql
            && self.current().connection.is_none()
        {
            self.shared.loaded_files.insert(text.written_at.file);
        }
        let mut result = Value::unknown();
        let mut is_definition = false;
        for statement in statements.iter() {
            let session = self.request_session(request, has_savepoint);
            let action = statement.clone().map_or(Action::UnknownSql, Action::Sql);
            let mut event = self.event(
                action,
                Some(session),
                operands.clone(),
                Some(text.written_at),
            );
            event.fetch = request.fetch;
            self.note_coverage(event.origin(), statement.as_ref().err());
            match event.statement() {
                Some(Statement::Definition) => is_definition = true,
                Some(Statement::Other) => {}
                _ => {
                    let tracks_failure = event
                        .sent()
                        .is_some_and(|sent| sent.writes || sent.advisory.is_some());
                    let id = self.record(event);
                    result = self
                        .follow_routine_calls(id, request)
                        .unwrap_or_else(|| request.fetch.result(id, tracks_failure));
                }
            }
        }
        // A whole literal is collected with the rest of its kind, whether or not it is seen sent.
        let is_down = matches!(self.trace.unit, Unit::Function(id) if self.shared.program.function(id).name == "down");
        if is_definition
            && text.as_literal().is_none()
            && !is_down
            && self.current().connection.is_none()
        {
            let span = self.position(Some(text.written_at)).0[0];
            let has_parameters = text
                .pieces
                .iter()
                .filter_map(Piece::value)
                .any(|value| value.contents().parameters);
            self.is_template |= has_parameters && self.frame == 0;
            if self.frame > 0 && !has_parameters {
                self.shared.flow.filled_templates.insert(self.span);
            }
            self.shared.flow.templates.insert(text.written_at);
            self.shared.flow.definitions.push(EmbeddedDdl {
                text: source,
                span,
                engine,
            });
        }
        result
    }

    fn parse(
        &mut self,
        source: &str,
        literal: Option<Name>,
        hint: Option<crate::engine::Engine>,
    ) -> Statements {
        if let Some(known) = self.shared.statements.get(source) {
            return known.clone();
        }
        let sent = |parsed: sql::Parsed| {
            Ok(Rc::new(Sent::new(
                parsed.statement?,
                parsed.engine,
                parsed.excludes_mariadb,
            )))
        };
        let ahead = literal.and_then(|text| self.shared.ahead.take_parsed(text, hint));
        let statements: Statements = ahead
            .unwrap_or_else(|| sql::parse(source, hint))
            .into_iter()
            .map(sent)
            .collect();
        self.shared.flow.excludes_mariadb |= statements
            .iter()
            .flatten()
            .any(|sent| sent.excludes_mariadb);
        self.shared
            .statements
            .insert(source.to_owned(), statements.clone());
        statements
    }

    /// A place counts as understood if any call of it is.
    fn note_coverage(&mut self, span: Span, problem: Option<&String>) {
        let known = self
            .shared
            .flow
            .queries
            .entry(span)
            .or_insert_with(|| problem.cloned());
        if problem.is_none() {
            *known = None;
        }
    }

    /// A wrapper's own statement is not counted: each of its callers is.
    fn note_unknown_sql(&mut self, event: &Event) {
        let is_named = |span| matches!(self.shared.flow.queries.get(span), Some(Some(_)));
        if !is_forwarded(event) && !event.trail[1..].iter().any(is_named) {
            let reason = "the text of this query is not known until run time".to_owned();
            self.note_coverage(event.site(), Some(&reason));
        }
    }

    pub fn note_forwarded_sql(&mut self, inner: EventId, restated: &Event) {
        if matches!(restated.action, Action::UnknownSql) && is_forwarded(&self.shared.flow[inner]) {
            self.is_open = true;
            self.note_unknown_sql(restated);
        }
    }

    /// `CALL p(…)` and `SELECT f(…)` run the project's routines.
    fn follow_routine_calls(&mut self, id: EventId, request: &Request) -> Option<Value> {
        if self.shared.routines_by_name.is_empty() {
            return None;
        }
        let event = self.shared.flow[id].clone();
        let routine = |name: &Name| {
            let index = *self.shared.routines_by_name.get(&routine_key(name))?;
            (self.shared.routines[index].kind != RoutineKind::NamedQuery).then_some(index)
        };
        let (index, args) = match event.statement()? {
            Statement::Call { name, args } => (routine(name)?, args),
            Statement::Query(query) if query.table.is_none() => {
                query.expressions().find_map(|expr| match expr {
                    Expr::Call(name, args) => Some((routine(name)?, args)),
                    _ => None,
                })?
            }
            _ => return None,
        };
        let value = |arg: &Expr| match arg {
            Expr::Placeholder(placeholder) => event
                .bound(*placeholder)
                .cloned()
                .unwrap_or_else(Value::unknown),
            _ => Value::mixed(event.dependencies_of(arg)),
        };
        let returned =
            self.call_routine(index, args.iter().map(value).collect(), request.handle)?;
        Some(
            request
                .fetch
                .result(id, false)
                .map_rows(&mut |_| returned.clone()),
        )
    }

    /// A statement of a script or routine, whose value is `(row, found)`.
    pub fn eval_sql(
        &mut self,
        text: Name,
        args: &[ExprId],
        has_savepoint: bool,
        span: Span,
    ) -> Value {
        let Unit::Routine(index) = self.current().unit else {
            return Value::unknown();
        };
        let routine = &self.shared.routines[index];
        let bindings = positional(self.eval_all(args));
        let handle = self
            .current()
            .connection
            .clone()
            .unwrap_or_else(Value::unknown);
        let sql = Text::literal(text, span).into();
        let request = Request {
            sql: &sql,
            bindings,
            handle: &handle,
            library: Library::Sql,
            engine: routine.engine,
            fetch: Fetch::Any,
        };
        self.span = span;
        let before = self.trace.events.len();
        let row = self
            .send_request(&request, has_savepoint)
            .payload(crate::model::Tag::Ok);
        let Some(&id) = self.trace.events.get(before) else {
            return Value::unknown();
        };
        let found = Condition::found(id);
        // A script has no branches: its author looks at what a SELECT found before going on.
        if routine.kind == RoutineKind::Script
            && self.shared.flow[id].sent().is_some_and(|sent| !sent.writes)
        {
            self.assume(found.if_false.as_ref().map(Facts::weakened).as_ref());
        }
        Value::tuple([row, found.into_bool()])
    }
}

/// Whether the text of an unknown statement comes from the function's parameters alone.
fn is_forwarded(event: &Event) -> bool {
    let text = Value::derived(
        event.operand(0).filter(|_| event.operands.len() == 1),
        Change::Carried,
    );
    let mut roots = text
        .dependencies()
        .data()
        .map(|one| one.origin.root)
        .peekable();
    roots.peek().is_some() && roots.all(|root| matches!(root, Root::Parameter(_)))
}

/// The text for the parser. Holes and bound values join `operands`.
fn render(text: &Text, operands: &mut Vec<(Placeholder, Value)>) -> String {
    let mut source = String::new();
    for (index, piece) in (0..).zip(&text.pieces) {
        match piece {
            Piece::Literal(literal) => source.push_str(literal),
            Piece::Spliced(value) => {
                _ = write!(source, "__hole{index}");
                operands.push((Placeholder::Hole(index), value.clone()));
            }
            Piece::Bound(value) => {
                let name = format!("{}{index}", Placeholder::GENERATED);
                _ = write!(source, " :{name} ");
                operands.push((Placeholder::Named(Name::from(&name)), value.clone()));
            }
        }
    }
    source
}
