//! Lowers one SQL statement: its variables become arguments, and `INTO` becomes assignments.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::builder::{Builder, Language, NotFoundHandler, skipped};
use crate::ir::{ExprId, ExprKind, Slot};
use crate::source::{Name, Span};
use crate::sql::{self, Cursor, HOLE, Kind, Statement, Token};

/// The words after which a name is a table, an alias or a type, whatever variables there are.
const BEFORE_NAMES: &[&str] = &[".", "::", "as", "join", "into", "update", "of", "collate"];

/// A statement's text, and the variable and field for which each of its placeholders stands.
#[derive(Default)]
struct Rendered {
    text: String,
    arguments: Vec<(Slot, Option<Name>)>,
    indexes: FxHashMap<(Slot, Option<Name>), usize>,
}

impl Rendered {
    fn argument(&mut self, argument: (Slot, Option<Name>)) {
        let index = *self.indexes.entry(argument).or_insert_with(|| {
            self.arguments.push(argument);
            self.arguments.len() - 1
        });

        if self.text.ends_with(|c: char| c.is_alphanumeric()) {
            self.text.push(' ');
        }
        _ = write!(self.text, "${}", index + 1);
    }
}

/// Whether the tokens so far end where a list of column names can start.
fn precedes_columns(before: &[Token]) -> bool {
    let last_keyword = before
        .iter()
        .rev()
        .take(8)
        .find(|it| !matches!(it.kind, Kind::Word | Kind::Quoted) && !it.is_any(&[".", "as"]));
    last_keyword.is_some_and(|it| it.is_any(&["into", "insert", "using"]))
        || before.last().is_some_and(|it| it.is("conflict"))
}

impl Builder {
    /// The statement made of `prefix` and the parts, in order.
    pub fn sql(&mut self, prefix: &str, parts: &[Cursor], span: Span) -> ExprId {
        let mut rendered = Rendered::default();
        rendered.text.push_str(prefix);
        for part in parts {
            self.render(part.rest, &mut rendered);
        }
        let args = rendered.arguments.into_iter().map(|(slot, field)| {
            let variable = self.local(slot, span);
            field.map_or(variable, |field| self.field(variable, &field, span))
        });
        let args = args.collect();
        self.statement_text(rendered.text.trim(), args, span)
    }

    fn statement_text(&mut self, text: &str, args: Vec<ExprId>, span: Span) -> ExprId {
        self.has_queries = true;
        let kind = ExprKind::Sql {
            text: text.into(),
            args,
            has_savepoint: self.has_savepoint,
        };
        self.add(kind, span)
    }

    fn render(&mut self, tokens: &[Token], rendered: &mut Rendered) {
        let (mut at, mut names_end, mut in_set_list) = (0, 0, false);
        while let Some(token) = tokens.get(at) {
            let (before, mut here) = (&tokens[..at], Cursor::new(&tokens[at..]));
            if before.last().is_none_or(|last| last.end() != token.start) {
                rendered.text.push(' ');
            }
            if token.is("(") && at >= names_end && precedes_columns(before) && !here.at("( select")
            {
                names_end = at + here.skip().rest.len();
            }
            if token.is_any(&["set", "update", "where"]) {
                in_set_list = !token.is("where");
            }
            at += 1;
            if token.is_placeholder() {
                rendered.argument((self.placeholder(token), None));
            } else if token.kind == Kind::MoreRows {
                rendered.text.push_str(", (NULL)");
            } else if at > names_end
                && let Some(argument) = self.argument(before, &tokens[at - 1..], in_set_list)
            {
                at += if argument.1.is_some() { 2 } else { 0 };
                rendered.argument(argument);
            } else {
                rendered.text.push_str(token.text);
            }
        }
    }

    /// The variable, and perhaps its field, with which `rest` starts.
    fn argument(
        &self,
        before: &[Token],
        rest: &[Token],
        in_set_list: bool,
    ) -> Option<(Slot, Option<Name>)> {
        let (token, after) = rest.split_first()?;
        if !matches!(token.kind, Kind::Word | Kind::Quoted) {
            return None;
        }
        let slot = self.variable(token.name())?;
        let follows = |words: &[&str]| before.last().is_some_and(|last| last.is_any(words));
        let is_table = matches!(before, [.., word, from] if from.is("from") && !word.is("distinct")
            && !before.iter().rev().take(4).any(|it| it.is_any(&["extract", "substring"])));
        if follows(BEFORE_NAMES) || is_table {
            return None;
        }
        match after {
            [dot, field, ..] if dot.is(".") => (!field.is("*")).then(|| (slot, Some(field.name()))),
            [open, ..] if open.is("(") => None,
            [equal, ..] if equal.is("=") && in_set_list && follows(&["set", ","]) => None,
            // In `id = id`, the author means a column on one side.
            [equal, same, ..] if equal.is("=") && same.is(token.text) => None,
            _ => Some((slot, None)),
        }
    }

    /// A statement that is not control flow. `None` if it is of no concern.
    pub fn plain_statement(&mut self, whole: Cursor) -> Option<ExprId> {
        let span = self.span(whole);
        let mut tokens = whole;
        if tokens.eat("call") {
            return Some(self.value(tokens, span));
        }
        if tokens.eat("perform") {
            let result = self.sql("SELECT", &[tokens], span);
            return Some(self.outcome(result, Cursor::new(&[]), span));
        }
        match sql::command(whole) {
            Some(Statement::Other) if tokens.eat("set") => self.set_variables(tokens, span),
            Some(Statement::Other | Statement::Definition) => None,
            Some(_) => Some(self.sql("", &[whole], span)),
            None => {
                let (before, targets, after) = self.split_into(whole);
                let result = self.sql("", &[before, after], span);
                Some(self.outcome(result, targets, span))
            }
        }
    }

    /// MySQL's `SET a = 1, @b = 2`.
    fn set_variables(&mut self, tokens: Cursor, span: Span) -> Option<ExprId> {
        let mut steps = Vec::new();
        for item in tokens.items() {
            let is_variable = item.at_kind(Kind::Named) || self.language == Language::Compound;
            steps.extend(is_variable.then(|| self.assignment(item)).flatten());
        }
        (!steps.is_empty()).then(|| self.block(steps, None, span))
    }

    /// `a := 1`, `a.b = 1` or `a[i] := 1`. `None` for anything else.
    pub fn assignment(&mut self, mut tokens: Cursor) -> Option<ExprId> {
        let span = self.span(tokens);
        let mut target = tokens.take(1);

        let field = tokens.eat(".").then(|| tokens.name()).flatten();
        let is_element = tokens.at("[");
        while tokens.at("[") {
            tokens.skip();
        }
        tokens.eat_any(&[":=", "="]).then_some(())?;
        let mut value = self.value(tokens, span);
        let mut place = self.place(&mut target, span)?;
        if let Some(field) = field {
            place = self.field(place, &field, span);
        }
        if is_element {
            value = self.add(ExprKind::Opaque(vec![place, value]), span);
        }
        Some(self.add(ExprKind::Assign(place, value), span))
    }

    /// Reads a variable, or a field of one, that is assigned to.
    fn place(&mut self, tokens: &mut Cursor, span: Span) -> Option<ExprId> {
        let slot = self.assigned(tokens.advance()?.name());
        let variable = self.local(slot, span);
        Some(match tokens.eat(".").then(|| tokens.name()).flatten() {
            Some(field) => self.field(variable, &field, span),
            None => variable,
        })
    }

    /// What is before `INTO`, its targets, and what is after them.
    pub fn split_into<'a>(&self, whole: Cursor<'a>) -> (Cursor<'a>, Cursor<'a>, Cursor<'a>) {
        let mut tokens = whole;
        let mut previous = None;
        let before = tokens.until_where(|here| {
            let is_table = previous.is_some_and(|it: &Token| {
                it.is_any(&["insert", "ignore", "replace", "merge", "abort", "delayed"])
            });
            previous = here.peek();
            here.at("into") && !is_table
        });
        tokens.advance();
        // In a script, `SELECT … INTO name` makes a table.
        if self.language == Language::Plain && !tokens.at_kind(Kind::Named) {
            return (whole, Cursor::new(&[]), Cursor::new(&[]));
        }
        let start = tokens;
        tokens.eat("strict");
        while tokens.advance().is_some() && tokens.eat_any(&[",", "."]) {}
        (before, tokens.since(start), tokens)
    }

    /// Runs a statement, and gives its row to `targets` and its success to whoever asks.
    pub fn outcome(&mut self, statement: ExprId, mut targets: Cursor, span: Span) -> ExprId {
        if targets.is_empty() && self.found.is_none() {
            return statement;
        }
        let slot = self.temporary();
        let mut steps = vec![self.store(slot, statement, span)];
        let result = self.local(slot, span);
        let (row, found) = (self.field(result, "0", span), self.field(result, "1", span));
        if targets.eat("strict") {
            steps.push(self.unless(found, ExprKind::Abort, span));
        }
        for (index, mut target) in targets.items().enumerate() {
            let is_record = matches!(targets.rest, [name] if self.is_record(name.name()));
            let value = match is_record {
                true => row,
                false => self.field(row, &index.to_string(), span),
            };
            let place = self.place(&mut target, span);
            steps.extend(place.map(|place| self.add(ExprKind::Assign(place, value), span)));
        }
        steps.extend(self.found.map(|slot| self.store(slot, found, span)));
        if let Some(handler) = self.not_found_handler.filter(|_| !targets.is_empty()) {
            let missing = self.add(ExprKind::Not(found), span);
            steps.push(match handler {
                NotFoundHandler::Flag(flag, true) => self.store(flag, missing, span),
                NotFoundHandler::Flag(flag, false) => self.store(flag, found, span),
                NotFoundHandler::Run(handler) => self.when(missing, handler, span),
            });
        }
        self.block(steps, None, span)
    }

    /// What follows PL/pgSQL's `EXECUTE`, but for `INTO`.
    pub fn dynamic(&mut self, mut tokens: Cursor, after: Cursor, span: Span) -> ExprId {
        let text = sql::dynamic_text(tokens.until(&["using"]));
        let mut values = if tokens.is_empty() { after } else { tokens };
        values.eat("using");
        let args = values.items().map(|it| self.value(it, span)).collect();
        let first = sql::Statements::new(&text, None).next();
        if first.is_some_and(|first| sql::command(first.cursor()).is_none()) {
            if !text.contains(HOLE) {
                return self.statement_text(&text, args, span);
            }
            let reason = "the text of this statement is put together when it runs";
            self.skipped.push(skipped(span, reason));
        }
        self.add(ExprKind::Opaque(args), span)
    }
}
