//! `BEGIN … END`, with its declarations and its error handlers.

use super::builder::{Builder, Language, NotFoundHandler, Outcome};
use super::values::literal;
use crate::ir::{ExprId, ExprKind};
use crate::source::{Name, Span};
use crate::sql::{Cursor, Kind};

impl Builder {
    pub fn starts_block(&self, tokens: Cursor) -> bool {
        tokens.at("begin") || (self.language == Language::PlPgSql && tokens.at("declare"))
    }

    pub fn compound(
        &mut self,
        tokens: &mut Cursor,
        label: Option<Name>,
        head: Span,
    ) -> Outcome<ExprId> {
        let mut steps = Vec::new();
        while !tokens.at("begin") && !tokens.is_empty() {
            if !tokens.eat_any(&["declare", ";"]) {
                steps.extend(self.declaration(tokens.until(&[";"])));
            }
        }
        Self::expect(tokens, &["begin"], head)?;
        tokens.eat_any(&["atomic", "not atomic"]);
        let outer = (
            self.has_savepoint,
            self.not_found_handler,
            self.handlers.len(),
        );
        self.has_savepoint |= has_exception_section(*tokens);
        steps.append(&mut self.statements(tokens)?);
        (self.has_savepoint, self.not_found_handler) = (outer.0, outer.1);
        steps.extend(self.handlers.drain(outer.2..));
        if tokens.eat("exception") {
            while tokens.eat("when") {
                let conditions = Self::expect(tokens, &["then"], head)?;
                let handler = self.body(tokens, head)?;
                steps.push(self.handler(conditions, handler, head));
            }
        }
        let span = self.end(tokens, head)?;
        Ok(self.block(steps, label, span))
    }

    /// A branch on the names, numbers and SQL states of the errors that it catches.
    fn handler(&mut self, conditions: Cursor, handler: ExprId, head: Span) -> ExprId {
        let mut errors = Vec::new();
        for token in conditions.rest {
            let span = self.span_of(token.start..token.end());
            match token.kind {
                Kind::Word if !token.is_any(&["sqlstate", "value"]) => {
                    errors.push(self.path(token.name(), span));
                }
                Kind::Number | Kind::Text => {
                    errors.push(self.add(ExprKind::Literal(literal(token.text)), span));
                }
                _ => {}
            }
        }
        let condition = self.add(ExprKind::Opaque(errors), head);
        self.when(condition, handler, head)
    }

    /// One or more variables with their type and first value, an alias, or a cursor.
    fn declaration(&mut self, mut tokens: Cursor) -> Option<ExprId> {
        let span = self.span(tokens);
        let mut names = vec![tokens.name()?];
        while tokens.eat(",") {
            names.extend(tokens.name());
        }
        if tokens.eat("alias for") {
            let original = tokens.peek()?;
            let slot = match original.is_placeholder() {
                true => self.placeholder(original),
                false => self.assigned(original.name()),
            };
            self.bind(names[0], slot);
            return None;
        }
        if tokens.eat("condition for") {
            let nothing = self.block(Vec::new(), None, span);
            return Some(self.handler(tokens, nothing, span));
        }
        if tokens.at_any(&["cursor", "scroll cursor", "no scroll cursor"]) {
            tokens.until(&["for", "is"]);
            tokens.advance();
            let query = self.query(tokens, self.span(tokens))?;
            self.cursors.insert(names[0], query);
            return None;
        }
        tokens.until(&[":=", "=", "default"]);
        let value = tokens.advance().map(|_| self.value(tokens, span));
        let slots: Vec<_> = names.into_iter().map(|name| self.declare(name)).collect();
        let value = value?;
        let steps = slots.into_iter().map(|slot| self.store(slot, value, span));
        let steps = steps.collect();
        Some(self.block(steps, None, span))
    }

    /// What follows `DECLARE` where it is a statement of its own.
    pub fn mysql_declaration(
        &mut self,
        tokens: &mut Cursor,
        head: Span,
    ) -> Outcome<Option<ExprId>> {
        let exits = tokens.at("exit");
        if !tokens.eat_any(&["continue handler for", "exit handler for"]) {
            return Ok(self.declaration(tokens.until(&[";"])));
        }
        let start = *tokens;
        loop {
            tokens.eat_any(&["not", "sqlstate value", "sqlstate"]);
            if tokens.advance().is_none() || !tokens.eat(",") {
                break;
            }
        }
        let conditions = tokens.since(start);
        let is_not_found = conditions.at_any(&["not found", "sqlstate '02000'", "1329"]);
        if is_not_found
            && !exits
            && let [set, flag, _, value, end, ..] = tokens.rest
            && set.is("set")
            && end.is(";")
            && value.is_any(&["0", "1", "true", "false"])
        {
            let flag = self.assigned(flag.name());
            let is_set = value.is_any(&["1", "true"]);
            self.not_found_handler = Some(NotFoundHandler::Flag(flag, is_set));
            tokens.take(4);
            return Ok(None);
        }
        let mut steps = Vec::from_iter(self.statement(tokens)?);
        steps.extend(exits.then(|| self.add(ExprKind::Return(None), head)));
        let handler = self.block(steps, None, head);
        if is_not_found {
            self.not_found_handler = Some(NotFoundHandler::Run(handler));
        } else {
            let branch = self.handler(conditions, handler, head);
            self.handlers.push(branch);
        }
        Ok(None)
    }
}

/// Whether the block whose statements start here has handlers.
fn has_exception_section(mut tokens: Cursor) -> bool {
    let mut open = 0_usize;
    while let Some(token) = tokens.advance() {
        if token.is_any(&["begin", "case"]) {
            open += 1;
        } else if token.is("exception") && open == 0 && tokens.at("when") {
            return true;
        } else if token.is("end") && !tokens.eat_any(&["if", "loop"]) {
            tokens.eat("case");
            let Some(outer) = open.checked_sub(1) else {
                break;
            };
            open = outer;
        }
    }
    false
}
