//! The arena and the variables of a routine that is being lowered.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Body, Expr, ExprId, ExprKind, Path, Pattern, Slot};
use crate::ir::{Statement, StatementKind, Target};
use crate::source::{FileId, Name, Skipped, Span};
use crate::sql::{Cursor, Kind, Token};

/// A higher number, as in `$99999`, is taken for a name rather than for that many parameters.
const MAX_POSITION: u32 = 1_024;

/// The reason why a routine's syntax was not understood, and where.
pub type Outcome<T> = Result<T, Skipped>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Statements with no control flow.
    Plain,
    PlPgSql,
    /// The bodies of MySQL's routines and SQLite's triggers.
    Compound,
}

/// What MySQL does when a read finds no row.
#[derive(Clone, Copy)]
pub enum NotFoundHandler {
    /// Sets a variable, to true or to false.
    Flag(Slot, bool),
    Run(ExprId),
}

pub struct Builder {
    pub language: Language,
    pub skipped: Vec<Skipped>,
    /// Where everything is placed, if the tokens are of a copy of the source's text.
    pub fixed_span: Option<Span>,
    /// Whether the last statement touched a row. Absent if the routine never asks.
    pub found: Option<Slot>,
    pub not_found_handler: Option<NotFoundHandler>,
    /// MySQL's error handlers in the blocks that are open.
    pub handlers: Vec<ExprId>,
    /// Each cursor's query, which runs when it is opened.
    pub cursors: FxHashMap<Name, ExprId>,
    pub has_savepoint: bool,
    pub has_queries: bool,
    pub depth: usize,
    file: FileId,
    exprs: Vec<Expr>,
    params: Vec<Slot>,
    slot_count: u32,
    variables: FxHashMap<Name, Slot>,
    /// What each declaration hid, to be put back at the end of its block.
    shadowed: Vec<(Name, Option<Slot>)>,
    /// The slots that are neither parameters nor bound by a loop.
    locals: Vec<Slot>,
    records: FxHashSet<Name>,
}

impl Builder {
    pub fn new(file: FileId, language: Language) -> Self {
        Self {
            language,
            skipped: Vec::new(),
            fixed_span: None,
            found: None,
            not_found_handler: None,
            handlers: Vec::new(),
            cursors: FxHashMap::default(),
            has_savepoint: false,
            has_queries: false,
            depth: 0,
            file,
            exprs: Vec::new(),
            params: Vec::new(),
            slot_count: 0,
            variables: FxHashMap::default(),
            shadowed: Vec::new(),
            locals: Vec::new(),
            records: FxHashSet::default(),
        }
    }

    pub fn finish(mut self, steps: Vec<ExprId>, tail: Option<ExprId>, span: Span) -> Body {
        let declarations = self.locals.iter().map(|&slot| Statement {
            kind: StatementKind::Let {
                pattern: Pattern::Bind(slot, None),
                value: None,
                otherwise: None,
            },
            span,
        });
        let block = ExprKind::Block {
            statements: declarations.chain(self.statements_of(steps)).collect(),
            tail,
            label: None,
        };
        let root = self.add(block, span);
        let params = self.params.iter().map(|&slot| Pattern::Bind(slot, None));
        Body {
            params: params.collect(),
            exprs: self.exprs,
            slot_count: self.slot_count,
            root,
        }
    }

    pub fn span(&self, tokens: Cursor) -> Span {
        self.span_of(tokens.range())
    }

    pub fn span_of(&self, range: Range<usize>) -> Span {
        (self.fixed_span).unwrap_or(Span::new(self.file, range.start, range.end))
    }

    pub fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, span });
        ExprId(self.exprs.len() as u32 - 1)
    }

    fn statements_of(&self, steps: Vec<ExprId>) -> impl Iterator<Item = Statement> {
        steps.into_iter().map(|step| Statement {
            kind: StatementKind::Expr(step),
            span: self.exprs[step.0 as usize].span,
        })
    }

    pub fn block(&mut self, steps: Vec<ExprId>, label: Option<Name>, span: Span) -> ExprId {
        let block = ExprKind::Block {
            statements: self.statements_of(steps).collect(),
            tail: None,
            label,
        };
        self.add(block, span)
    }

    /// `if condition { then }`.
    pub fn when(&mut self, condition: ExprId, then: ExprId, span: Span) -> ExprId {
        let otherwise = None;
        let kind = ExprKind::If {
            condition,
            then,
            otherwise,
        };
        self.add(kind, span)
    }

    /// `if !condition { then }`.
    pub fn unless(&mut self, condition: ExprId, then: ExprKind, span: Span) -> ExprId {
        let negated = self.add(ExprKind::Not(condition), span);
        let then = self.add(then, span);
        self.when(negated, then, span)
    }

    pub fn field(&mut self, of: ExprId, name: &str, span: Span) -> ExprId {
        self.add(ExprKind::Field(of, name.into()), span)
    }

    pub fn local(&mut self, slot: Slot, span: Span) -> ExprId {
        self.add(ExprKind::Local(slot), span)
    }

    pub fn store(&mut self, slot: Slot, value: ExprId, span: Span) -> ExprId {
        let place = self.local(slot, span);
        self.add(ExprKind::Assign(place, value), span)
    }

    pub fn path(&mut self, name: Name, span: Span) -> ExprId {
        let path = Path {
            segments: [name].into(),
            target: Target::External,
            type_args: Vec::new(),
        };
        self.add(ExprKind::Path(std::sync::Arc::new(path)), span)
    }

    fn slot(&mut self) -> Slot {
        self.slot_count += 1;
        Slot(self.slot_count - 1)
    }

    pub fn temporary(&mut self) -> Slot {
        let slot = self.slot();
        self.locals.push(slot);
        slot
    }

    pub fn parameter(&mut self, name: Option<Name>) -> Slot {
        let slot = self.slot();
        self.params.push(slot);
        self.variables.extend(name.map(|name| (name, slot)));
        slot
    }

    /// Gives a slot a name until the end of the scope.
    pub fn bind(&mut self, name: Name, slot: Slot) -> Slot {
        let hidden = self.variables.insert(name, slot);
        self.shadowed.push((name, hidden));
        slot
    }

    pub fn declare(&mut self, name: Name) -> Slot {
        let slot = self.temporary();
        self.bind(name, slot)
    }

    pub fn loop_variable(&mut self, name: Name) -> Pattern {
        let slot = self.slot();
        Pattern::Bind(self.bind(name, slot), None)
    }

    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.shadowed.len();
        let lowered = lower(self);
        for (name, hidden) in self.shadowed.split_off(outer).into_iter().rev() {
            match hidden {
                Some(slot) => self.variables.insert(name, slot),
                None => self.variables.remove(&name),
            };
        }
        lowered
    }

    /// A variable holds a whole row if its fields are used, whatever its type is called.
    pub fn note_records(&mut self, body: Cursor) {
        for (name, next) in body.rest.iter().zip(body.rest.iter().skip(1)) {
            if name.kind == Kind::Word && (next.is(".") || next.is("record")) {
                self.records.insert(name.name());
            }
        }
        for declaration in body.rest.windows(4).filter(|it| it[3].is("rowtype")) {
            self.records.insert(declaration[0].name());
        }
    }

    pub fn is_record(&self, name: Name) -> bool {
        self.records.contains(&name)
    }

    pub fn variable(&self, name: Name) -> Option<Slot> {
        self.variables.get(&name).copied()
    }

    /// The variable of this name, which lasts for the whole routine if it was never declared.
    pub fn assigned(&mut self, name: Name) -> Slot {
        self.variable(name).unwrap_or_else(|| {
            let slot = self.temporary();
            self.variables.insert(name, slot);
            slot
        })
    }

    /// The slot that a placeholder reads. In a script, one that was never set is a parameter.
    pub fn placeholder(&mut self, token: &Token) -> Slot {
        match token.kind {
            Kind::Positional(_) if token.text == "?" => self.parameter(None),
            Kind::Positional(position) if position < MAX_POSITION => {
                while self.params.len() <= position as usize {
                    self.parameter(None);
                }
                self.params[position as usize]
            }
            _ => {
                let name = Name::from(&token.text.replace(['\'', '"'], "").to_lowercase());
                match self.variable(name) {
                    None if self.language == Language::Plain => self.parameter(Some(name)),
                    _ => self.assigned(name),
                }
            }
        }
    }
}

pub fn skipped(span: Span, reason: impl Into<String>) -> Skipped {
    Skipped {
        span,
        reason: reason.into(),
        is_internal: false,
    }
}
