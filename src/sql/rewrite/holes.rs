//! Decides from its neighbours what a piece of unknown text stands for.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token as Out;

use super::{Clause, Frame, Rewriter};
use crate::sql::cursor::Cursor;
use crate::sql::token::{HOLE, Kind, Token};

impl Rewriter {
    pub(super) fn hole(&mut self, hole: &Token, after: Cursor, frame: &mut Frame) {
        let last = self.last_keyword();
        let starts_item =
            self.follows(&Out::Comma) || matches!(last, Keyword::SET | Keyword::UPDATE);
        match frame.clause {
            Clause::Start | Clause::With if after.at_query() => {
                // It is all or part of a `WITH` clause.
                if last == Keyword::WITH || self.follows(&Out::Comma) {
                    self.out.pop();
                }
            }
            Clause::Start if after.at_any(&["union", "except", "intersect"]) => {
                self.unknown_query(hole, frame);
            }
            Clause::With if after.at_any(&["as", "("]) => self.hole_as_name(hole, frame),
            Clause::With if !frame.after_operand || after.is_empty() => {
                self.unknown_query(hole, frame);
            }
            Clause::Into if after.at("into") => self.hide(frame),
            Clause::Into if frame.after_operand => {
                if after.at_query() {
                    return;
                }
                self.start_query("VALUES", Clause::Values, frame);
                self.unknown_rows(hole, frame);
                self.hide(frame);
            }
            Clause::Updated if frame.after_operand && !after.contains("set") => {
                self.keywords("SET");
                (frame.clause, frame.after_operand) = (Clause::Set, false);
                self.hole(hole, after, frame);
            }
            Clause::Outputs if frame.after_operand && after.at_any(&["join", "left", "inner"]) => {
                self.keywords("FROM");
                frame.clause = Clause::From;
                self.hole_as_name(hole, frame);
            }
            Clause::Values if !frame.after_operand => self.unknown_rows(hole, frame),
            _ if frame.after_operand => self.hole_after_operand(after, frame),
            Clause::Set if starts_item && !after.at_any(&["=", "."]) => {
                if !after.at_kind(Kind::Word) {
                    self.hole_as_name(hole, frame);
                    self.push(Out::Eq);
                    self.hole_as_name(hole, frame);
                }
                if after.is_empty() {
                    self.hide(frame);
                }
            }
            // It ends with its own comma or `AND`, or is a modifier such as `DISTINCT`.
            Clause::Outputs | Clause::Where if starts_operand(after) || after.at("* from") => {
                if frame.clause == Clause::Where {
                    self.hide(frame);
                }
            }
            _ => {
                self.hole_as_name(hole, frame);
                // `?{}` may be a number, or a bare `?` with a clause after it.
                let may_be_more = hole.text.starts_with('?') || last == Keyword::FROM;
                if may_be_more && after.is_empty() {
                    self.hide(frame);
                }
            }
        }
    }

    /// An operator, an alias, a sort direction or a whole clause.
    fn hole_after_operand(&mut self, after: Cursor, frame: &mut Frame) {
        let starts_predicate = matches!(after.rest, [name, operator, ..]
            if name.kind == Kind::Word && (operator.kind == Kind::Symbol || operator.is_any(&["in", "is", "like"])));
        match frame.clause {
            Clause::From | Clause::Where | Clause::On if starts_predicate && !after.at("lock") => {
                self.connective("AND", frame);
                self.hide(frame);
            }
            Clause::Outputs if starts_operand(after) => self.comma(frame),
            Clause::Start | Clause::Arguments | Clause::Where | Clause::On | Clause::Set
                if starts_operand(after) && !starts_predicate || after.at("(") =>
            {
                self.custom_operator("?", frame);
            }
            Clause::Arguments => {}
            Clause::Outputs | Clause::Tail if !after.is_empty() => {}
            Clause::Set if after.at_any(&["where", ","]) => {}
            _ => self.hide(frame),
        }
    }

    fn hole_as_name(&mut self, hole: &Token, frame: &mut Frame) {
        self.name(&hole.text[hole.text.find(HOLE).unwrap_or(0)..], None);
        frame.after_operand = true;
    }

    fn unknown_rows(&mut self, hole: &Token, frame: &mut Frame) {
        self.push(Out::LParen);
        self.hole_as_name(hole, frame);
        self.push(Out::RParen);
        self.note(frame.query, |notes| notes.many_rows = true);
    }

    pub(super) fn unknown_query(&mut self, hole: &Token, frame: &mut Frame) {
        self.start_query("SELECT", Clause::Tail, frame);
        self.hole_as_name(hole, frame);
        self.hide(frame);
    }

    /// Marks the query around this place, which is the latest one if it is inside brackets.
    fn hide(&mut self, frame: &Frame) {
        let latest = self.notes.queries.len().checked_sub(1);
        for query in [frame.query.or(latest), frame.insert] {
            self.note(query, |notes| notes.has_hidden_clause = true);
        }
    }
}

fn starts_operand(after: Cursor) -> bool {
    after.peek().is_some_and(|next| match next.kind {
        Kind::Word => !after.at("lock in"),
        Kind::Quoted | Kind::Text | Kind::Number | Kind::Positional(_) | Kind::Named => true,
        _ => false,
    })
}
