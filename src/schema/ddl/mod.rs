//! Reads DDL from tokens into [`Change`]s. Knows nothing of the tables that exist, or of files.

mod alter;
mod elements;
mod foreign;
mod nested;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::engines::Votes;
use super::{Check, Column, Exclusion, ForeignKey, Key};
use crate::engine::Engine;
use crate::isolate::isolate;
use crate::source::{Name, Skipped, Span};
use crate::sql::{Cursor, Expr, HOLE, ObjectName, RawStatement, Statements};

#[derive(Clone, Debug)]
pub struct Definition {
    pub span: Span,
    pub change: Change,
    /// It has `IF [NOT] EXISTS`, or is inside a block that may not run it.
    pub is_conditional: bool,
}

#[derive(Clone, Debug)]
pub enum Change {
    Create(ObjectName, Vec<Action>),
    CreateTemporary(Name),
    Alter(ObjectName, Vec<Action>),
    Drop(ObjectName),
    DropSchema(Name),
    DropIndex(Name),
    RenameIndex(Name, Name),
    /// It could change keys, and its table is not known.
    Unreadable(String),
    /// Text that may make a key on any table, and was not read.
    Lost(String),
    /// It creates or alters a table in a kind of database that is not modelled.
    Foreign(Name),
}

/// One element of `CREATE TABLE`, or one action of `ALTER TABLE`. A constraint with an empty name
/// is named by the engine.
#[derive(Clone, Debug)]
pub enum Action {
    AddColumn(Column),
    /// MySQL's `MODIFY` and `CHANGE`.
    ReplaceColumn(Name, Column),
    AlterColumn(Name, ColumnChange),
    RenameColumn(Name, ObjectName),
    DropColumn(Name),
    AddKey(Key),
    AddUniqueIndex(Key),
    /// `ADD CONSTRAINT … USING INDEX`, with the name of the index.
    PromoteIndex(Name, Key),
    AddCheck(Check),
    AddForeignKey(ForeignKey),
    AddExclusion(Exclusion),
    RenameConstraint(Name, Name),
    DropConstraint {
        name: Name,
        must_exist: bool,
    },
    DropForeignKey(Name),
    DropPrimaryKey,
    Rename(ObjectName),
    /// `LIKE`, `INHERITS` and `PARTITION OF`.
    Copy {
        table: ObjectName,
        with_keys: bool,
    },
    DefaultCollation(Name),
    WithoutRowid,
    /// Unknown text stands in a column's definition, where it may be the primary key.
    MayHidePrimaryKey,
    /// A view or a virtual table, whose rows may or may not be unique.
    ForgetKeys,
    Unreadable(Span, String),
}

#[derive(Clone, Debug)]
pub enum ColumnChange {
    NotNull(bool),
    Default(Option<Expr>),
    Type(String, Option<Name>),
    Identity(bool),
    DropExpression,
}

/// What one text defines.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub definitions: Vec<Definition>,
    pub votes: Votes,
    /// A panic that cut the reading short.
    pub fault: Option<Skipped>,
}

/// Turns a range of the text that is read into a place in a file.
type Locate<'a> = &'a dyn Fn(Range<usize>) -> Span;

pub fn read(text: &str, range: Range<usize>, engine: Option<Engine>, locate: Locate) -> Script {
    let mut script = Script::default();
    let start = locate(range.start..range.start);
    let read = || Reader::new(text, engine, locate, &mut script).statements(range);
    script.fault = isolate("reading DDL", start, read).err();
    script
        .definitions
        .extend(script.fault.iter().map(|fault| Definition {
            span: start,
            change: Change::Lost(fault.reason.clone()),
            is_conditional: false,
        }));
    script
}

struct Reader<'a> {
    text: &'a str,
    engine: Option<Engine>,
    locate: Locate<'a>,
    script: &'a mut Script,
    /// How many blocks and strings the statement is inside.
    depth: usize,
    /// A constraint that the block drops by a name it looked up is no key.
    looks_up_no_key: bool,
    /// The DDL in each routine, which runs if the same text calls it.
    routines: FxHashMap<Name, Vec<Definition>>,
}

const CREATE_MODIFIERS: &[&str] = &[
    "or replace",
    "global",
    "local",
    "unlogged",
    "materialized",
    "recursive",
    "foreign",
    "virtual",
];

impl<'a> Reader<'a> {
    fn new(
        text: &'a str,
        engine: Option<Engine>,
        locate: Locate<'a>,
        script: &'a mut Script,
    ) -> Self {
        Self {
            text,
            engine,
            locate,
            script,
            depth: 0,
            looks_up_no_key: false,
            routines: FxHashMap::default(),
        }
    }

    fn span(&self, tokens: Cursor) -> Span {
        (self.locate)(tokens.range())
    }

    fn add(&mut self, tokens: Cursor, is_conditional: bool, change: Change) {
        let change = match change {
            Change::Create(table, _) | Change::Alter(table, _) if !table.is_known() => {
                let may_drop_key = tokens.contains("drop constraint") && !self.looks_up_no_key;
                if !may_drop_key && !tokens.contains("unique") {
                    return;
                }
                Change::Unreadable("its table's name is not known".into())
            }
            change => change,
        };
        self.script.definitions.push(Definition {
            span: self.span(tokens),
            change,
            is_conditional: is_conditional || self.depth > 0,
        });
    }

    fn statements(&mut self, range: Range<usize>) {
        for statement in Statements::within(self.text, range, self.engine) {
            let tokens = statement.cursor();
            if let Some(table) = foreign::table(tokens) {
                self.add(tokens, false, Change::Foreign(table));
                continue;
            }
            // A dump's rows say nothing that its tables do not.
            if !tokens.at("insert into") {
                self.script.votes.count(tokens);
            }
            let before = self.script.definitions.len();
            if self.depth == 0 {
                self.statement(tokens);
            } else {
                self.block_statements(tokens);
            }
            self.note_fault(&statement, before);
        }
    }

    /// A quote that is never closed takes the rest of the text with it.
    fn note_fault(&mut self, statement: &RawStatement, first_definition: usize) {
        let Some(fault) = &statement.fault else {
            return;
        };
        let span = (self.locate)(statement.range.clone());
        let definitions = &mut self.script.definitions[first_definition..];
        if let [Definition { change, .. }] = definitions
            && let Change::Create(_, actions) | Change::Alter(_, actions) = change
        {
            actions.retain(|action| !matches!(action, Action::Unreadable(..)));
            actions.push(Action::Unreadable(span, fault.clone()));
        }
        let lost = self.text[statement.range.clone()].to_ascii_lowercase();
        if lost.contains("unique") || lost.contains("primary key") {
            self.script.definitions.push(Definition {
                span,
                change: Change::Lost(fault.clone()),
                is_conditional: false,
            });
        }
    }

    fn statement(&mut self, whole: Cursor) {
        let mut tokens = whole;
        let is_read = if tokens.eat("create") {
            self.create(whole, tokens)
        } else if tokens.eat("alter") {
            self.alter(whole, tokens)
        } else if tokens.eat("drop") {
            self.drop(whole, tokens)
        } else if tokens.eat_any(&["rename table", "rename tables"]) {
            tokens.items().try_for_each(|mut item| {
                let old = item.object_name()?;
                let new = item.eat("to").then(|| item.object_name())??;
                self.add(whole, false, Change::Alter(old, vec![Action::Rename(new)]));
                Some(())
            })
        } else {
            self.indirect(whole);
            Some(())
        };
        if is_read.is_none() {
            let reason = "its syntax is not known".into();
            // DDL that is put together at run time is a tool's, and not a step of the schema.
            let is_written_out = !whole.rest.iter().any(|token| token.text.contains(HOLE));
            let change = match is_written_out && whole.contains("unique") && whole.contains("on") {
                true => Change::Lost(reason),
                false => Change::Unreadable(reason),
            };
            self.add(whole, false, change);
        }
    }

    fn create(&mut self, whole: Cursor, mut tokens: Cursor) -> Option<()> {
        while tokens.eat_any(CREATE_MODIFIERS) {}
        let is_temporary = tokens.eat_any(&["temporary", "temp"]);
        if tokens.at_any(&["algorithm", "definer", "sql security"]) {
            tokens.until(&["view", "trigger", "procedure", "function", "event"]);
        }
        if tokens.eat("unique") {
            return self.create_index(whole, tokens);
        }
        if tokens.eat_any(&["function", "procedure"]) {
            self.routine(tokens);
            return Some(());
        }
        let is_view = tokens.at("view");
        if !tokens.eat_any(&["table", "view"]) {
            let is_hidden = tokens.peek().is_none_or(|token| token.is_hole());
            return (!is_hidden).then_some(());
        }
        let is_conditional = tokens.eat("if not exists");
        let table = tokens.object_name()?;
        let change = if is_temporary {
            Change::CreateTemporary(table.name)
        } else if is_view || tokens.at("using") {
            Change::Create(table, vec![Action::ForgetKeys])
        } else {
            Change::Create(table, self.table_body(whole, tokens))
        };
        self.add(whole, is_conditional, change);
        Some(())
    }

    fn create_index(&mut self, whole: Cursor, mut tokens: Cursor) -> Option<()> {
        tokens.eat("index").then_some(())?;
        tokens.eat("concurrently");
        let is_conditional = tokens.eat("if not exists");
        let name = tokens.seek("on")?.object_name().unwrap_or_default().name;
        tokens.eat("only");
        let table = tokens.object_name()?;
        let key = Key {
            name,
            span: self.span(whole),
            ..Key::default()
        };
        let action = match elements::key(key, tokens) {
            Ok(key) => Action::AddUniqueIndex(key),
            Err(reason) => Action::Unreadable(self.span(whole), reason),
        };
        self.add(whole, is_conditional, Change::Alter(table, vec![action]));
        Some(())
    }

    fn drop(&mut self, whole: Cursor, mut tokens: Cursor) -> Option<()> {
        tokens.eat_any(&["temporary", "materialized", "foreign"]);
        let kind = tokens.advance()?;
        if !kind.is_any(&["table", "view", "index", "schema"]) {
            return Some(());
        }
        tokens.eat("concurrently");
        let is_conditional = tokens.eat("if exists");
        for mut item in tokens.items() {
            let object = item.object_name()?;
            let change = if kind.is("schema") {
                Change::DropSchema(object.name)
            } else if !kind.is("index") {
                Change::Drop(object)
            } else if item.eat("on") {
                let action = alter::drop_constraint(object.name, false, self.span(whole));
                Change::Alter(item.object_name()?, vec![action])
            } else if object.name.contains(HOLE) {
                Change::Unreadable("its index's name is not known".into())
            } else {
                Change::DropIndex(object.name)
            };
            self.add(whole, is_conditional, change);
        }
        Some(())
    }
}
