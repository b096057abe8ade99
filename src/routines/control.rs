//! The control flow of PL/pgSQL and of MySQL's compound statements, which are nearly the same.

use super::builder::{Builder, Outcome, skipped};
use crate::ir::{ExprId, ExprKind, Operator, Pattern};
use crate::source::{Name, Span};
use crate::sql::{Cursor, Kind, MAX_NESTING};

/// The most arms of one `IF` or `CASE`. Each is nested in the one before.
pub const MAX_BRANCHES: usize = 1_000;

const BLOCK_ENDS: &[&str] = &[
    "end",
    "else",
    "elsif",
    "elseif",
    "when",
    "exception",
    "until",
];

impl Builder {
    /// Lowers statements up to the word that ends their block.
    pub fn statements(&mut self, tokens: &mut Cursor) -> Outcome<Vec<ExprId>> {
        let mut steps = Vec::new();
        loop {
            while tokens.eat(";") {}
            if tokens.is_empty() || tokens.at_any(BLOCK_ENDS) {
                return Ok(steps);
            }
            steps.extend(self.statement(tokens)?);
        }
    }

    pub fn statement(&mut self, tokens: &mut Cursor) -> Outcome<Option<ExprId>> {
        let head = self.span(Cursor::new(tokens.rest).take(1));
        if self.depth >= MAX_NESTING {
            let reason = format!("its blocks nest more than {MAX_NESTING} deep");
            return Err(skipped(head, reason));
        }
        let label = label(tokens);
        self.depth += 1;
        let lowered = if self.starts_block(*tokens) {
            self.scoped(|this| this.compound(tokens, label, head))
                .map(Some)
        } else if tokens.at_any(&["if", "case"]) {
            self.conditional(tokens, head).map(Some)
        } else if tokens.at_any(&["loop", "while", "repeat", "for", "foreach"]) {
            self.scoped(|this| this.repetition(tokens, label, head))
                .map(Some)
        } else if tokens.eat("declare") {
            self.mysql_declaration(tokens, head)
        } else {
            Ok(self.simple(tokens.until(&[";"])))
        };
        self.depth -= 1;
        lowered
    }

    /// Reads up to a phrase, and the phrase.
    pub fn expect<'a>(
        tokens: &mut Cursor<'a>,
        phrases: &[&str],
        head: Span,
    ) -> Outcome<Cursor<'a>> {
        let before = tokens.until_where(|here| here.at_any(phrases) || here.at(";"));
        match tokens.eat_any(phrases) {
            true => Ok(before),
            false => Err(skipped(
                head,
                format!("{} is missing", phrases[0].to_uppercase()),
            )),
        }
    }

    /// Reads the `END` of a block and the words after it, and gives the block's span.
    pub fn end(&self, tokens: &mut Cursor, head: Span) -> Outcome<Span> {
        let start = *tokens;
        if !tokens.eat("end") {
            return Err(skipped(head, "END is missing"));
        }
        tokens.until(&[";"]);
        let end = self.span(tokens.since(start)).end;
        Ok(Span { end, ..head })
    }

    pub fn body(&mut self, tokens: &mut Cursor, head: Span) -> Outcome<ExprId> {
        let start = *tokens;
        let steps = self.statements(tokens)?;
        let read = tokens.since(start);
        let span = if read.is_empty() {
            head
        } else {
            self.span(read)
        };
        Ok(self.block(steps, None, span))
    }

    fn conditional(&mut self, tokens: &mut Cursor, head: Span) -> Outcome<ExprId> {
        let mut subject = None;
        if tokens.advance().is_some_and(|word| word.is("case")) {
            let written = Self::expect(tokens, &["when"], head)?;
            subject = (!written.is_empty()).then(|| self.value(written, head));
        }
        let mut arms = Vec::new();
        while arms.is_empty() || tokens.eat_any(&["elsif", "elseif", "when"]) {
            if arms.len() == MAX_BRANCHES {
                return Err(skipped(
                    head,
                    format!("it has more than {MAX_BRANCHES} branches"),
                ));
            }
            let written = Self::expect(tokens, &["then"], head)?;
            let mut test = self.value(written, head);
            if let Some(subject) = subject {
                test = self.add(ExprKind::Binary(Operator::Equal, subject, test), head);
            }
            arms.push((test, self.body(tokens, head)?));
        }
        let otherwise = tokens.eat("else").then(|| self.body(tokens, head));
        let otherwise = otherwise.transpose()?;
        let span = self.end(tokens, head)?;
        Ok(self.branches(arms, otherwise, span))
    }

    fn repetition(
        &mut self,
        tokens: &mut Cursor,
        label: Option<Name>,
        head: Span,
    ) -> Outcome<ExprId> {
        let (mut over, mut steps) = (None, Vec::new());
        if tokens.eat("while") {
            let written = Self::expect(tokens, &["loop", "do"], head)?;
            let condition = self.value(written, head);
            steps.push(self.unless(condition, ExprKind::Break(None, None), head));
        } else if tokens.eat_any(&["for", "foreach"]) {
            let targets = Self::expect(tokens, &["in"], head)?;
            let source = Self::expect(tokens, &["loop", "do"], head)?;
            let items = self.loop_source(source, head);
            over = Some((
                Box::new(self.loop_targets(targets, source, &mut steps, head)),
                items,
            ));
        } else {
            tokens.advance();
        }
        steps.append(&mut self.statements(tokens)?);
        if tokens.eat("until") {
            let condition = self.value(tokens.until(&["end"]), head);
            let exit = self.add(ExprKind::Break(None, None), head);
            steps.push(self.when(condition, exit, head));
        }
        let span = self.end(tokens, head)?;
        let body = self.block(steps, None, span);
        Ok(self.add(ExprKind::Loop { over, body, label }, span))
    }

    fn loop_source(&mut self, mut source: Cursor, head: Span) -> ExprId {
        let span = if source.is_empty() {
            head
        } else {
            self.span(source)
        };
        if let Some(result) = self.query(source, span) {
            return self.field(result, "0", span);
        }
        if !source.at("array [") {
            source.eat_any(&["array", "reverse"]);
        }
        let low = source.seek("..").map(|low| self.value(low, span));
        let value = self.value(source.until(&["by"]), span);
        low.map_or(value, |low| {
            self.add(ExprKind::Opaque(vec![low, value]), span)
        })
    }

    /// Binds a loop's item. Scalar variables over a query's rows are set from its columns.
    fn loop_targets(
        &mut self,
        targets: Cursor,
        source: Cursor,
        steps: &mut Vec<ExprId>,
        head: Span,
    ) -> Pattern {
        let names: Vec<_> = targets.items().filter_map(|mut it| it.name()).collect();
        let is_rows = source.at_query() || source.at_any(&["( select", "execute"]);
        if let [name] = names[..]
            && (!is_rows || self.is_record(name) || self.variable(name).is_none())
        {
            return self.loop_variable(name);
        }
        let pattern = self.loop_variable(Name::default());
        for (index, name) in names.into_iter().enumerate() {
            let (row, slot) = (self.assigned(Name::default()), self.assigned(name));
            let row = self.local(row, head);
            let column = self.field(row, &index.to_string(), head);
            steps.push(self.store(slot, column, head));
        }
        pattern
    }

    /// A query that is written out, put together or named by a cursor.
    pub fn query(&mut self, mut tokens: Cursor, span: Span) -> Option<ExprId> {
        if tokens.eat("execute") {
            Some(self.dynamic(tokens, Cursor::new(&[]), span))
        } else if tokens.at_query() || tokens.at("( select") && !tokens.contains("..") {
            Some(self.sql("", &[tokens], span))
        } else {
            self.cursors.get(&tokens.name()?).copied()
        }
    }

    /// A statement that holds no others. `None` if it is of no concern.
    fn simple(&mut self, whole: Cursor) -> Option<ExprId> {
        if let Some(assignment) = self.assignment(whole) {
            return Some(assignment);
        }
        let span = self.span(whole);
        let mut tokens = whole;
        let kind = match tokens.name().unwrap_or_default().as_str() {
            "return" => return self.return_statement(tokens, span),
            word @ ("exit" | "leave" | "continue" | "iterate") => {
                let label = tokens.until(&["when"]).name();
                let jump = match word {
                    "exit" | "leave" => self.add(ExprKind::Break(label, None), span),
                    _ => self.add(ExprKind::Continue(label), span),
                };
                let condition = tokens.eat("when").then(|| self.value(tokens, span));
                return Some(condition.map_or(jump, |it| self.when(it, jump, span)));
            }
            "raise" if tokens.at_any(&["debug", "log", "info", "notice", "warning"]) => {
                return None;
            }
            "raise" | "signal" | "resignal" => ExprKind::Abort,
            "assert" => {
                let condition = self.value(tokens.until(&[","]), span);
                return Some(self.unless(condition, ExprKind::Abort, span));
            }
            "get" => {
                tokens.seek("diagnostics");
                let name = tokens
                    .items()
                    .find(|it| it.contains("row_count"))?
                    .peek()?
                    .name();
                let (slot, count) = (self.assigned(name), self.local(self.found?, span));
                return Some(self.store(slot, count, span));
            }
            "execute" if self.language == super::builder::Language::PlPgSql => {
                let (before, targets, after) = self.split_into(tokens);
                let result = self.dynamic(before, after, span);
                return Some(self.outcome(result, targets, span));
            }
            "open" => {
                let slot = self.assigned({ tokens }.name()?);
                tokens.seek("for");
                let result = self.query(tokens, span)?;
                return Some(self.store(slot, result, span));
            }
            "fetch" => {
                let cursor = self.assigned(tokens.seek("into")?.rest.last()?.name());
                let result = self.local(cursor, span);
                return Some(self.outcome(result, tokens, span));
            }
            "null" => return None,
            _ => return self.plain_statement(whole),
        };
        Some(self.add(kind, span))
    }

    fn return_statement(&mut self, mut tokens: Cursor, span: Span) -> Option<ExprId> {
        // These add to the result, and the function goes on.
        if tokens.eat("query") {
            let result = self.query(tokens, span)?;
            return Some(self.outcome(result, Cursor::new(&[]), span));
        }
        if tokens.eat("next") {
            return Some(self.value(tokens, span));
        }
        let value = (!tokens.is_empty()).then(|| self.value(tokens, span));
        Some(self.add(ExprKind::Return(value), span))
    }
}

/// Reads `<<name>>` or `name:`.
fn label(tokens: &mut Cursor) -> Option<Name> {
    let (name, length) = match tokens.rest {
        [open, name, close, _, ..] if open.is("<<") && close.is(">>") => (name, 3),
        [name, colon, _, ..] if name.kind != Kind::Symbol && colon.is(":") => (name, 2),
        _ => return None,
    };
    tokens.take(length);
    Some(name.name())
}
