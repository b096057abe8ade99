//! The keywords that start a clause, and the clauses that sqlparser cannot hold.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token as Out;

use super::{Clause, Frame, Outcome, Rewriter};
use crate::sql::cursor::Cursor;
use crate::sql::token::{Kind, Token, with_lowercase};
use crate::sql::{LockStrength, LockWait, RowLock, expression, key_part};

/// Engines allow a write only at the top or in a CTE there. Assignments copy their values, so
/// deeper writes would multiply the tree.
const MAX_WRITE_DEPTH: usize = 3;

/// Words that change how a statement runs, and not what it means.
const MODIFIERS: &[&str] = &[
    "low_priority",
    "high_priority",
    "delayed",
    "quick",
    "straight_join",
    "sql_calc_found_rows",
    "sql_no_cache",
    "or abort",
    "or fail",
    "or rollback",
];

impl Rewriter {
    /// Rewrites the start of a clause, if one is next.
    pub(super) fn clause(&mut self, tokens: &mut Cursor, frame: &mut Frame) -> Outcome<bool> {
        let mut after = *tokens;
        let Some(word) = after.advance() else {
            return Ok(false);
        };
        let is_clause = with_lowercase(word.text, |lower| -> Outcome<bool> {
            Ok(self.statement_start(lower, &mut after, frame)
                || self.clause_start(lower, &mut after, frame)?
                || self.table_option(lower, &mut after, frame))
        })?;
        if is_clause
            && self.depth > MAX_WRITE_DEPTH
            && word.is_any(&["insert", "replace", "update", "merge"])
        {
            return Err("it writes inside a subquery".into());
        }
        if is_clause {
            *tokens = after;
        }
        Ok(is_clause)
    }

    fn statement_start(&mut self, word: &str, after: &mut Cursor, frame: &mut Frame) -> bool {
        let is_first = matches!(frame.clause, Clause::Start | Clause::With);
        match word {
            "select" => {
                self.start_query(word, Clause::Outputs, frame);
                if after.eat("distinct on") {
                    after.skip();
                }
                after.eat_any(&["distinct", "all"]);
            }
            "table" if is_first || frame.clause == Clause::Into => {
                self.start_query("SELECT", Clause::From, frame);
                self.push(Out::Mul);
                self.keywords("FROM");
            }
            "insert" | "replace" if is_first && !after.at_any(&["(", "as"]) => {
                self.start_query(word, Clause::Into, frame);
                frame.insert = frame.query;
                while after.eat_any(MODIFIERS) {}
                for phrase in ["or ignore", "or replace", "ignore", "into"] {
                    if after.eat(phrase) {
                        self.keywords(phrase);
                    }
                }
            }
            "update" if is_first => {
                self.start_query(word, Clause::Updated, frame);
                after.eat("low_priority");
                after.eat_any(&["ignore", "or ignore", "or replace"]);
            }
            "delete" if is_first => {
                self.start_query(word, Clause::Outputs, frame);
                after.eat("ignore");
            }
            "merge" if is_first && after.at("into") => self.start_query(word, Clause::On, frame),
            "with" if after.at_any(&["ordinality", "rollup"]) => _ = after.advance(),
            "with" => {
                after.eat("recursive");
                self.enter(word, Clause::With, frame);
            }
            "values" | "value" if self.starts_rows(word, *after, frame) => {
                self.start_query("VALUES", Clause::Values, frame);
                after.eat("row");
            }
            _ => return false,
        }
        while after.eat_any(MODIFIERS) {}
        true
    }

    fn starts_rows(&self, word: &str, after: Cursor, frame: &Frame) -> bool {
        match frame.clause {
            Clause::Into => frame.after_operand || self.last_keyword() == Keyword::DEFAULT,
            // A list in brackets may also start with MySQL's function `VALUES(column)`.
            Clause::Start => word == "values" && !is_values_function(after),
            Clause::From | Clause::With => word == "values" && after.at("("),
            Clause::On => word == "values" && frame.after_operand,
            _ => false,
        }
    }

    fn enter(&mut self, phrase: &str, clause: Clause, frame: &mut Frame) {
        self.close_clause();
        self.keywords(phrase);
        frame.clause = clause;
        frame.after_operand = false;
    }

    fn clause_start(&mut self, word: &str, after: &mut Cursor, frame: &mut Frame) -> Outcome<bool> {
        let in_tables = matches!(frame.clause, Clause::From | Clause::Updated);
        match word {
            "from" if self.last_keyword() != Keyword::DISTINCT => {
                self.enter(word, Clause::From, frame);
            }
            "into" if frame.clause != Clause::Into && self.last_keyword() != Keyword::MERGE => {
                after.until(&["from", "for", "lock", "where", "limit"]);
            }
            "set" => {
                self.notes.has_insert_set |= frame.clause == Clause::Into;
                self.enter(word, Clause::Set, frame);
            }
            "where" if frame.clause == Clause::Where => self.connective("AND", frame),
            "where" | "having" => self.enter(word, Clause::Where, frame),
            "group" | "order" if after.eat("by") => {
                self.enter(word, Clause::Tail, frame);
                self.keywords("BY");
            }
            "limit" | "offset" if frame.after_operand || !is_column(*after) => {
                self.enter(word, Clause::Tail, frame);
            }
            "fetch" if after.eat_any(&["first", "next"]) => {
                let count = after.until(&["row", "rows"]);
                after.advance();
                after.eat_any(&["only", "with ties"]);
                self.enter("FETCH FIRST", Clause::Tail, frame);
                self.sequence(count, Clause::Start)?;
                self.keywords("ROWS ONLY");
                frame.after_operand = true;
            }
            "row" | "rows" if frame.clause == Clause::Tail && frame.after_operand => {}
            "returning" => self.enter(word, Clause::Outputs, frame),
            "union" | "intersect" | "except" => {
                self.operators += 1;
                after.eat_any(&["all", "distinct"]);
                self.enter(word, Clause::With, frame);
            }
            "join" | "straight_join" => {
                self.joins += 1;
                let clause = if in_tables {
                    frame.clause
                } else {
                    Clause::From
                };
                self.enter("JOIN", clause, frame);
            }
            "on" if after.eat("conflict") => self.on_conflict(after, frame)?,
            "on" if after.eat("duplicate key update") => {
                self.enter("ON DUPLICATE KEY UPDATE", Clause::Set, frame);
            }
            "on" => self.enter(word, Clause::On, frame),
            "when" if after.at_any(&["matched", "not matched"]) => {
                self.enter(word, Clause::On, frame);
                for phrase in ["not", "matched", "by source", "by target"] {
                    if after.eat(phrase) {
                        self.keywords(phrase);
                    }
                }
                frame.after_operand = true;
            }
            "do" if after.eat("nothing") => self.keywords("DO NOTHING"),
            "for" | "lock" => return Ok(self.lock(word, after, frame)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Drops what says how a table is read, and not which of its rows.
    fn table_option(&mut self, word: &str, after: &mut Cursor, frame: &Frame) -> bool {
        let in_tables = matches!(frame.clause, Clause::From | Clause::Updated);
        match word {
            "only" => in_tables && !frame.after_operand,
            "materialized" => frame.clause == Clause::With,
            "not" => after.eat_any(&["materialized", "indexed"]),
            "indexed" => after.eat("by") && after.advance().is_some(),
            "overriding" => after.eat_any(&["system value", "user value"]),
            "use" | "force" | "ignore" if in_tables && after.eat_any(&["index", "key"]) => {
                after.until(&["("]);
                after.group().is_some()
            }
            "tablesample" => after.advance().is_some() && after.group().is_some(),
            "window" if after.rest.get(1).is_some_and(|token| token.is("as")) => {
                after.until(&["order", "limit", "union", "for"]);
                true
            }
            _ => false,
        }
    }

    fn on_conflict(&mut self, after: &mut Cursor, frame: &mut Frame) -> Outcome {
        self.enter("ON CONFLICT", Clause::Tail, frame);
        if after.eat("on constraint") {
            self.keywords("ON CONSTRAINT");
            self.name(&after.name().unwrap_or_default(), None);
        }
        let mut target = after.until(&["do"]);
        // The target is parsed apart, where the limit on nesting starts afresh.
        if target.contains("on conflict") {
            return Err("ON CONFLICT has no action".into());
        }
        let parts = target.group().into_iter().flat_map(Cursor::items);
        let parts = parts.map(key_part).collect::<Outcome<Vec<_>>>()?;
        let filter = target.seek("where").map(|_| expression(target));
        let filter = filter.transpose()?;
        let is_hidden = filter.is_none() && !target.is_empty();
        self.note(frame.insert, |notes| {
            notes.conflict_target = parts;
            notes.conflict_filter = filter;
            notes.has_hidden_clause |= is_hidden;
        });
        // SQLite allows several such clauses. The last is kept, with no target: any key may count.
        let mut later = *after;
        if later.seek("on conflict").is_some() {
            while later.seek("on conflict").is_some() {}
            later.until(&["do"]);
            *after = later;
            self.note(frame.insert, |notes| {
                (notes.conflict_target, notes.conflict_filter) = (Vec::new(), None);
            });
        }
        if after.eat("do update") {
            self.keywords("DO UPDATE");
        } else if !after.at("do nothing") {
            // `DO SELECT` changes nothing, and gives back the row that it met.
            if !after.at("do select") && !target.rest.iter().chain(after.rest).any(Token::is_hole) {
                return Err("ON CONFLICT has no action".into());
            }
            after.until(&["returning"]);
            self.keywords("DO NOTHING");
            self.note(frame.insert, |notes| notes.has_hidden_clause = true);
        }
        frame.after_operand = true;
        Ok(())
    }

    fn lock(&mut self, word: &str, after: &mut Cursor, frame: &mut Frame) -> bool {
        let phrases = [
            ("for", "update", LockStrength::Update),
            ("for", "no key update", LockStrength::NoKeyUpdate),
            ("for", "share", LockStrength::Share),
            ("for", "key share", LockStrength::KeyShare),
            ("lock", "in share mode", LockStrength::Share),
        ];
        let Some((_, _, strength)) = phrases
            .into_iter()
            .find(|(first, rest, _)| word == *first && after.eat(rest))
        else {
            // The hole that follows is then taken for a whole clause.
            return word == "for" && after.peek().is_some_and(Token::is_hole);
        };
        let mut of = Vec::new();
        while after.eat(if of.is_empty() { "of" } else { "," }) {
            of.push(after.object_name().unwrap_or_default().name);
        }
        let wait = if after.eat("skip locked") {
            LockWait::SkipLocked
        } else if after.eat("nowait") || (after.eat("wait") && after.advance().is_some()) {
            LockWait::NoWait
        } else {
            LockWait::Block
        };
        self.close_clause();
        (frame.clause, frame.after_operand) = (Clause::Tail, true);
        self.note(frame.query, |notes| match &mut notes.lock {
            Some(lock) if lock.strength > strength => {}
            Some(lock) if lock.strength == strength && !lock.of.is_empty() && !of.is_empty() => {
                lock.of.extend(of);
            }
            lock => *lock = Some(RowLock { strength, wait, of }),
        });
        frame.query.is_some()
    }
}

fn is_values_function(mut after: Cursor) -> bool {
    let argument = after.group().map(|group| group.rest);
    matches!(argument, Some([name]) if matches!(name.kind, Kind::Word | Kind::Quoted))
}

/// Whether a word such as `offset` is a column's name, judging by what follows it.
pub(super) fn is_column(after: Cursor) -> bool {
    after.peek().is_none_or(|next| match next.kind {
        Kind::Symbol => !next.is_any(&["(", "-"]),
        Kind::Keyword => !next.is_any(&["all", "null", "case"]),
        _ => false,
    })
}
