//! Rewrites a query's tokens into the plain SQL that sqlparser reads without fault.
//!
//! What sqlparser would refuse or lose is set aside in [`Notes`], by query. Only the words that
//! give structure are passed as keywords, so a column named `top` or `format` is never misread.

mod clauses;
mod holes;
mod operands;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Span, Token as Out, TokenWithSpan, Word};

use super::cursor::Cursor;
use super::grammar::{too_deep, unexpected};
use super::token::{Kind, Token};
use super::{MAX_JOINS, MAX_NESTING, MAX_OPERATORS, Placeholder, RowLock};

/// What was set aside from one `SELECT`, `INSERT`, `UPDATE`, `DELETE`, `MERGE` or `VALUES`.
#[derive(Debug, Default)]
pub struct QueryNotes {
    pub lock: Option<RowLock>,
    pub conflict_target: Vec<super::Expr>,
    pub conflict_filter: Option<super::Expr>,
    pub many_rows: bool,
    pub has_hidden_clause: bool,
}

#[derive(Debug, Default)]
pub struct Notes {
    /// A query's first keyword carries its index here, plus one, as its line.
    pub queries: Vec<QueryNotes>,
    /// A placeholder's text is its index here.
    pub placeholders: Vec<Placeholder>,
    pub has_insert_set: bool,
}

/// The part of a query that a token is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Clause {
    /// Before any keyword: a list or an expression in brackets, or the start of a statement.
    #[default]
    Start,
    Arguments,
    With,
    Outputs,
    /// The table and columns of an `INSERT`.
    Into,
    Values,
    /// The tables between `UPDATE` and `SET`.
    Updated,
    Set,
    From,
    On,
    Where,
    /// `GROUP BY`, `ORDER BY`, `LIMIT` and what follows them.
    Tail,
}

/// The state inside one pair of brackets.
#[derive(Debug, Default)]
struct Frame {
    clause: Clause,
    query: Option<usize>,
    insert: Option<usize>,
    /// The last token written completes an operand.
    after_operand: bool,
}

#[derive(Default)]
struct Rewriter {
    out: Vec<TokenWithSpan>,
    notes: Notes,
    /// MySQL reads `"text"` as a string.
    has_double_quoted_strings: bool,
    depth: usize,
    operators: usize,
    joins: usize,
}

type Outcome<T = ()> = Result<T, String>;

pub fn rewrite(tokens: Cursor, is_mysql: bool) -> Outcome<(Vec<TokenWithSpan>, Notes)> {
    // Query builders quote every name, tables included, with double quotes.
    let quotes_tables = || {
        tokens.rest.windows(2).any(|pair| {
            pair[1].text.starts_with('"') && pair[0].is_any(&["from", "into", "update", "."])
        })
    };
    let mut rewriter = Rewriter {
        out: Vec::with_capacity(tokens.rest.len() + 4),
        has_double_quoted_strings: is_mysql && !quotes_tables(),
        ..Rewriter::default()
    };
    rewriter.sequence(tokens, Clause::Start)?;
    Ok((rewriter.out, rewriter.notes))
}

impl Rewriter {
    /// Rewrites all that is inside one pair of brackets.
    fn sequence(&mut self, mut tokens: Cursor, clause: Clause) -> Outcome {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(too_deep());
        }
        let mut frame = Frame {
            clause,
            ..Frame::default()
        };
        while let Some(token) = tokens.peek() {
            self.step(token, &mut tokens, &mut frame)?;
            if self.operators > MAX_OPERATORS {
                return Err(format!("it has more than {MAX_OPERATORS} operators"));
            }
            if self.joins > MAX_JOINS {
                return Err(format!("it has more than {MAX_JOINS} joins"));
            }
        }
        self.close_clause();
        self.depth -= 1;
        Ok(())
    }

    /// Rewrites `token`, which is next in `tokens`, and whatever belongs with it.
    fn step(&mut self, token: &Token, tokens: &mut Cursor, frame: &mut Frame) -> Outcome {
        if token.is_word()
            && !self.follows(&Out::Period)
            && (self.special_operand(tokens, frame)? || self.clause(tokens, frame)?)
        {
            return Ok(());
        }
        if token.is("(") {
            return self.parentheses(tokens, frame);
        }
        if token.is("[") {
            return self.subscript(tokens, frame);
        }
        tokens.advance();
        match token.kind {
            Kind::Symbol => return self.symbol(token, tokens, frame),
            Kind::Hole(_) => self.hole(token, *tokens, frame),
            Kind::MoreRows => self.note(frame.query, |notes| notes.many_rows = true),
            Kind::Delimiter | Kind::Unterminated => return Err(unexpected(token.text)),
            Kind::Keyword => self.operator_word(token, *tokens, frame),
            _ => self.operand(token, *tokens, frame),
        }
        Ok(())
    }

    fn parentheses(&mut self, tokens: &mut Cursor, frame: &mut Frame) -> Outcome {
        let inner = tokens.group().ok_or("a parenthesis is never closed")?;
        let next_query = self.notes.queries.len();
        let holds_query = self.last_keyword() == Keyword::AS;
        let holds_tables = matches!(frame.clause, Clause::From | Clause::Updated)
            && !frame.after_operand
            && self.last_keyword() != Keyword::USING;
        let may_be_empty = matches!(frame.clause, Clause::Into | Clause::Values)
            || self.last_keyword() == Keyword::IN;
        self.push(Out::LParen);
        if inner.is_empty() && !may_be_empty {
            self.keywords("NULL");
        } else if (holds_query || holds_tables) && matches!(inner.rest, [hole] if hole.is_hole()) {
            self.unknown_query(&inner.rest[0], &mut Frame::default());
        } else if holds_tables {
            self.sequence(inner, Clause::From)?;
        } else {
            self.sequence(inner, Clause::Start)?;
        }
        self.push(Out::RParen);
        // The lock of `(SELECT …) FOR UPDATE` belongs to the query inside.
        if frame.query.is_none() && frame.clause == Clause::Start && inner.at_query() {
            frame.query = Some(next_query);
        }
        frame.after_operand = true;
        Ok(())
    }

    fn push(&mut self, token: Out) {
        // The tree keeps no token for `VALUES`, so the parenthesis after it carries its mark.
        let span = match self.out.last() {
            Some(last) if token == Out::LParen => last.span,
            _ => Span::empty(),
        };
        self.out.push(TokenWithSpan::new(token, span));
    }

    fn keywords(&mut self, phrase: &str) {
        for word in phrase.split(' ') {
            self.push(Out::make_keyword(word));
        }
    }

    fn name(&mut self, name: &str, quote_style: Option<char>) {
        self.push(Out::Word(Word {
            value: name.to_owned(),
            quote_style,
            keyword: Keyword::NoKeyword,
        }));
    }

    fn placeholder(&mut self, token: &Token) {
        self.push(Out::Placeholder(self.notes.placeholders.len().to_string()));
        self.notes.placeholders.extend(token.placeholder());
    }

    /// Writes the keyword that starts a query, by which its notes are found again.
    fn start_query(&mut self, keyword: &str, clause: Clause, frame: &mut Frame) {
        frame.query = Some(self.notes.queries.len());
        frame.clause = clause;
        frame.after_operand = false;
        self.notes.queries.push(QueryNotes::default());
        let location = Location::new(self.notes.queries.len() as u64, 1);
        let span = Span::new(location, location);
        self.out
            .push(TokenWithSpan::new(Out::make_keyword(keyword), span));
    }

    fn note(&mut self, query: Option<usize>, change: impl FnOnce(&mut QueryNotes)) {
        if let Some(notes) = query.and_then(|query| self.notes.queries.get_mut(query)) {
            change(notes);
        }
    }

    fn follows(&self, token: &Out) -> bool {
        self.out.last().is_some_and(|last| last.token == *token)
    }

    fn last_keyword(&self) -> Keyword {
        match self.out.last().map(|last| &last.token) {
            Some(Out::Word(word)) => word.keyword,
            _ => Keyword::NoKeyword,
        }
    }

    /// Mends the end of a clause that was put together in a loop or a conditional.
    fn close_clause(&mut self) {
        use Keyword::{AND, BY, HAVING, OR, SET, WHERE};
        loop {
            match self.last_keyword() {
                AND | OR | WHERE | HAVING => {}
                BY => _ = self.out.pop(),
                SET => {
                    self.name("", None);
                    self.push(Out::Eq);
                    return self.keywords("NULL");
                }
                Keyword::VALUES if !self.ends_with_default_values() => {
                    self.push(Out::LParen);
                    return self.push(Out::RParen);
                }
                _ if self.follows(&Out::Comma) => {}
                _ => return,
            }
            self.out.pop();
        }
    }

    fn ends_with_default_values(&self) -> bool {
        matches!(&self.out[..], [.., TokenWithSpan { token: Out::Word(word), .. }, _]
            if word.keyword == Keyword::DEFAULT)
    }
}
