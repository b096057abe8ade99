//! Reads what defines, renames or drops a stored routine, and lowers its body.

use super::builder::{Builder, Language, Outcome, skipped};
use super::{Lowered, Routine, RoutineKind};
use crate::engine::Engine;
use crate::ir::{Body, ExprId};
use crate::source::{FileId, Name, Span};
use crate::sql::{Cursor, Kind, Lexer, MAX_TOKENS, Token};

/// What tells one stored routine from another, and what takes it along when dropped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    pub name: Name,
    pub is_trigger: bool,
    /// The number of its inputs, where it is written.
    pub arity: Option<usize>,
    /// A trigger's table, or a function's schema.
    pub owner: Option<Name>,
}

pub enum Event {
    Define(Identity, Lowered),
    Drop(Identity),
    DropOwner(Name),
    Rename(Identity, Name),
}

/// What MySQL allows between a routine's parameters and its body.
const CHARACTERISTICS: &[&str] = &[
    "deterministic",
    "not deterministic",
    "language sql",
    "contains sql",
    "no sql",
    "reads sql data",
    "modifies sql data",
    "sql security definer",
    "sql security invoker",
];

/// Reads a routine's name and parameters.
fn signature<'a>(tokens: &mut Cursor<'a>, is_trigger: bool) -> Option<(Identity, Vec<Cursor<'a>>)> {
    let name = tokens.object_name()?;
    let parameters: Option<Vec<_>> = tokens.group().map(|list| list.items().collect());
    let inputs = parameters
        .as_ref()
        .map(|all| all.iter().filter(|it| !it.at("out")));
    let identity = Identity {
        name: name.name,
        is_trigger,
        arity: inputs.map(Iterator::count),
        owner: name.schema,
    };
    Some((identity, parameters.unwrap_or_default()))
}

pub fn events(whole: Cursor, file: FileId, engine: Option<Engine>) -> Option<Vec<Event>> {
    let mut tokens = whole;
    let verb = tokens.advance()?;
    tokens.eat("or replace");
    tokens.eat_any(&["temp", "temporary"]);
    if tokens.at("definer") {
        tokens.until(&["trigger", "procedure", "function", "view", "event"]);
    }
    let kind = tokens.advance()?;
    tokens.eat_any(&["if exists", "if not exists"]);
    let is_trigger = kind.is("trigger");
    if verb.is("drop") && kind.is_any(&["table", "schema"]) {
        let owners = tokens.items().filter_map(|mut it| it.object_name());
        return Some(owners.map(|it| Event::DropOwner(it.name)).collect());
    }
    kind.is_any(&["function", "procedure", "trigger"])
        .then_some(())?;
    if verb.is("drop") {
        let dropped = tokens
            .items()
            .filter_map(|mut it| signature(&mut it, is_trigger));
        return Some(dropped.map(|(it, _)| Event::Drop(it)).collect());
    }
    let (mut identity, parameters) = signature(&mut tokens, is_trigger)?;
    if verb.is("alter") {
        let new = tokens.eat("rename to").then(|| tokens.name())??;
        return Some(vec![Event::Rename(identity, new)]);
    }
    let mut builder = Builder::new(file, Language::Compound);
    let span = builder.span(whole);
    if is_trigger || tokens.at("returns trigger") {
        builder.parameter(Some("new".into()));
        builder.parameter(Some("old".into()));
    }
    let outputs: Vec<_> = parameters
        .iter()
        .filter_map(|it| builder.declare_parameter(*it))
        .collect();
    let (engine, steps) = if is_trigger {
        tokens.seek("on")?;
        identity.owner = Some(tokens.object_name()?.name);
        (engine, builder.trigger(tokens, span)?)
    } else if let Some(text) = string_body(tokens) {
        (
            Some(Engine::Postgres),
            builder.string_body(text, tokens, span),
        )
    } else {
        let is_postgres = tokens.contains("begin atomic") || engine == Some(Engine::Postgres);
        let usual = if is_postgres {
            Engine::Postgres
        } else {
            Engine::Mysql
        };
        (engine.or(Some(usual)), builder.inline_body(tokens, span))
    };
    let result = outputs.first().map(|name| builder.assigned(*name));
    let routine_kind = match kind.is("procedure") {
        true => RoutineKind::Procedure,
        false => RoutineKind::Function,
    };
    let lowered = builder.conclude(steps, span, |mut builder, (steps, tail)| {
        let tail = tail.or_else(|| result.map(|slot| builder.local(slot, span)));
        routine(
            identity.name,
            routine_kind,
            span,
            engine,
            builder.finish(steps, tail, span),
        )
    });
    Some(vec![Event::Define(identity, lowered)])
}

pub fn routine(
    name: Name,
    kind: RoutineKind,
    span: Span,
    engine: Option<Engine>,
    body: Body,
) -> Routine {
    Routine {
        name,
        kind,
        span,
        engine,
        body,
    }
}

/// A `DO` block, as a script of its own. It gives no routine if it has no query.
pub fn anonymous_block(whole: Cursor, file: FileId) -> Option<Lowered> {
    let text = whole
        .rest
        .iter()
        .rfind(|token| token.kind == Kind::DollarText)?;
    let mut builder = Builder::new(file, Language::PlPgSql);
    let span = builder.span(whole);
    let steps = builder.string_body(text, whole, span);
    let has_queries = builder.has_queries;
    let mut lowered = builder.conclude(steps, span, |builder, (steps, _)| {
        let body = builder.finish(steps, None, span);
        routine(
            Name::default(),
            RoutineKind::Script,
            span,
            Some(Engine::Postgres),
            body,
        )
    });
    lowered.routines.retain(|_| has_queries);
    Some(lowered)
}

fn string_body<'a>(mut tokens: Cursor<'a>) -> Option<&'a Token<'a>> {
    tokens.until(&["as", "begin", "return", "select"]);
    let text = tokens.eat("as").then(|| tokens.peek())?;
    text.filter(|text| matches!(text.kind, Kind::DollarText | Kind::Text))
}

/// A body's statements, and the value that it ends with.
type Steps = (Vec<ExprId>, Option<ExprId>);

impl Builder {
    fn conclude(
        mut self,
        steps: Outcome<Steps>,
        span: Span,
        finish: impl FnOnce(Self, Steps) -> Routine,
    ) -> Lowered {
        match steps {
            Ok(steps) => Lowered {
                skipped: std::mem::take(&mut self.skipped),
                routines: vec![finish(self, steps)],
            },
            Err(fault) => {
                let place = if span.contains(fault.span) {
                    fault.span
                } else {
                    span
                };
                let reason = format!("routine not understood: {}", fault.reason);
                Lowered {
                    routines: Vec::new(),
                    skipped: vec![skipped(place, reason)],
                }
            }
        }
    }

    /// Gives its name if it is an output.
    fn declare_parameter(&mut self, mut tokens: Cursor) -> Option<Name> {
        let is_output = tokens.at_any(&["out", "inout"]);
        tokens.eat_any(&["inout", "in", "out", "variadic"]);
        let mut after_type = tokens;
        after_type.data_type();
        let has_name = !after_type.is_empty() && !after_type.at_any(&["default", "=", "%"]);
        let name = tokens.name().filter(|_| has_name);
        self.parameter(name);
        name.filter(|_| is_output)
    }

    /// `None` for PostgreSQL's triggers, which only name a function.
    fn trigger(&mut self, mut tokens: Cursor, span: Span) -> Option<Outcome<Steps>> {
        if tokens.contains("execute function") || tokens.contains("execute procedure") {
            return None;
        }
        tokens.eat("for each row");
        if tokens.eat_any(&["follows", "precedes"]) {
            tokens.advance();
        }
        let condition = tokens
            .eat("when")
            .then(|| self.value(tokens.until(&["begin"]), span));
        Some(self.program(tokens, span).map(|steps| {
            let body = self.block(steps, None, span);
            (
                vec![condition.map_or(body, |it| self.when(it, body, span))],
                None,
            )
        }))
    }

    fn inline_body(&mut self, mut tokens: Cursor, span: Span) -> Outcome<Steps> {
        if tokens.at("returns") {
            tokens.until_where(|here| {
                here.at_any(&["begin", "return"]) || here.rest.get(1).is_some_and(|it| it.is(":"))
            });
        }
        while tokens.eat_any(CHARACTERISTICS)
            || (tokens.eat("comment") && tokens.advance().is_some())
        {}
        Ok((self.program(tokens, span)?, None))
    }

    fn string_body(&mut self, text: &Token, mut header: Cursor, span: Span) -> Outcome<Steps> {
        let language = header.seek("language").and_then(|_| header.name());
        let content = text.content();
        let mut offset = text.start + text.quote_length();
        if content.len() + 2 * text.quote_length() < text.text.len() {
            (self.fixed_span, offset) = (Some(span), 0);
        }
        let lexer = Lexer::new(&content, 0, Some(Engine::Postgres)).take(MAX_TOKENS + 1);
        let mut tokens: Vec<_> = lexer.collect();
        tokens.iter_mut().for_each(|token| token.start += offset);
        if tokens.len() > MAX_TOKENS {
            return Err(skipped(
                span,
                format!("it has more than {MAX_TOKENS} tokens"),
            ));
        }
        self.language = Language::PlPgSql;
        match language.as_ref().map_or("plpgsql", Name::as_str) {
            "plpgsql" => Ok((self.program(Cursor::new(&tokens), span)?, None)),
            "sql" => {
                let mut steps = self.statements(&mut Cursor::new(&tokens))?;
                let tail = steps.pop().map(|last| self.scalar(last, span));
                Ok((steps, tail))
            }
            "c" | "internal" => Ok((Vec::new(), None)),
            _ => Err(skipped(span, "its language is not SQL or PL/pgSQL")),
        }
    }

    fn program(&mut self, mut tokens: Cursor, span: Span) -> Outcome<Vec<ExprId>> {
        let has_found = self.language == Language::PlPgSql;
        let asks = |token: &Token| {
            token.is_any(&["row_count", "found_rows"]) || (has_found && token.is("found"))
        };
        if tokens.rest.iter().any(asks) {
            self.found = Some(self.temporary());
        }
        self.note_records(tokens);
        let steps = self.statements(&mut tokens)?;
        match tokens.is_empty() {
            true => Ok(steps),
            false => {
                let stray = self.span(tokens.take(1));
                let place = if span.contains(stray) { stray } else { span };
                Err(skipped(place, "this word belongs to no block"))
            }
        }
    }
}
