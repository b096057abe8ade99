//! The contract between the flow and the libraries: a driver says what a call means.

use super::{
    Action, Case, Condition, EventId, Facts, Fetch, Handle, HandleKind, Link, Root, Session, Shape,
    Tag, Test, Value,
};
use crate::engine::Engine;
use crate::ir::{Path, Type};
use crate::library::Library;
use crate::project::Project;
use crate::rust::{GeneratedItem, Program};
use crate::source::{Name, Span};
use crate::sql::{Placeholder, Statement, TransactionMode};

/// A set of transfer functions for one library. Each returns `None` for what is not its own.
pub trait Driver: Sync {
    /// How to tell, without parsing, that a function may use this library.
    fn clues(&self) -> Clues {
        Clues::default()
    }

    /// The items that one of its item-level macros generates.
    fn macro_items(&self, _name: &str, _text: &str) -> Vec<GeneratedItem> {
        Vec::new()
    }

    /// The types that one of its derives generates.
    fn derived_types(&self, _derive: &str) -> &'static [&'static str] {
        &[]
    }

    /// What a type from outside the project says about a database handle.
    fn handle(&self, _path: &[Name], _args: &[Type]) -> Option<HandleKind> {
        None
    }

    /// A path used as a value: a column, a table, an entity.
    fn path(&self, _cx: &mut dyn Context, _path: &Path, _span: Span) -> Option<Value> {
        None
    }

    /// A value of the project's that is bound to another of its types, as after `.into()`.
    fn convert(&self, _cx: &mut dyn Context, _value: &Value, _ty: &Type) -> Option<Value> {
        None
    }

    /// A function, macro or method call that did not resolve to the project's own code.
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Clues {
    /// The driver applies only in packages that depend on one of these, or everywhere if empty.
    pub crates: &'static [&'static str],
    /// A function that sends a query calls one of these methods, functions or macros.
    pub words: &'static [&'static str],
    /// The words count only in a function that awaits, or is async.
    pub is_async: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee<'a> {
    Function(&'a Path),
    Macro(&'a Path),
    Method(&'a Value),
}

#[derive(Debug)]
pub struct Call<'a> {
    pub name: &'static str,
    pub callee: Callee<'a>,
    /// Without the receiver.
    pub args: &'a [Value],
    pub type_args: &'a [Type],
    /// The whole expression, from the start of its receiver.
    pub span: Span,
    pub is_awaited: bool,
}

/// SQL on its way to a database.
pub struct Request<'a> {
    /// Text, a choice of texts, or anything else if it is not known.
    pub sql: &'a Value,
    /// Besides those that are bound inside the text.
    pub bindings: Vec<(Placeholder, Value)>,
    pub handle: &'a Value,
    pub library: Library,
    /// What the call itself proves.
    pub engine: Option<Engine>,
    pub fetch: Fetch,
}

/// What the flow does for a driver. Events are placed at the call being evaluated.
pub trait Context {
    fn project(&self) -> &Project;
    fn program(&self) -> &Program<'_>;
    /// Whether the package of the code being evaluated depends on this crate, directly or through
    /// the project's other packages. True where there is no manifest.
    fn depends_on(&self, package: &str) -> bool;
    /// The engine that the package is built for, if its dependencies name only one.
    fn sole_engine(&self) -> Option<Engine>;
    /// Calls a closure or a function value.
    fn apply(&mut self, function: &Value, args: Vec<Value>) -> Value;
    /// Runs the first closure where the condition holds and the second where it does not.
    fn branch(
        &mut self,
        condition: Condition,
        run: &mut dyn FnMut(&mut dyn Context, bool) -> Value,
    ) -> Value;
    /// Calls a closure once for each item of a collection, with `args`.
    fn apply_for_each(&mut self, collection: &Value, function: &Value, args: Vec<Value>) -> Value;
    /// Goes on only where the condition holds.
    fn require(&mut self, condition: Condition);
    /// Calls the project's own method on a value, if it has one by that name.
    fn call_method(&mut self, receiver: &Value, name: &str, args: Vec<Value>) -> Option<Value>;
    /// A field, with its declared type.
    fn field(&self, value: &Value, name: Name) -> Value;
    /// Replaces the receiver of the method being evaluated, as `&mut self` does.
    fn set_receiver(&mut self, value: Value);

    /// A middleware leaves this on the request, for the handler.
    fn attach(&mut self, value: Value);
    /// The collection of the innermost loop; unknown for `loop` and `while`.
    fn current_loop(&self) -> Option<Value>;
    /// What holds on the path to the call.
    fn facts(&self) -> Facts;
    /// The latest statement that wrote.
    fn last_write(&self) -> Option<EventId>;
    /// The lock that an event took.
    fn locked_place(&self, lock: EventId) -> Value;
    fn session(&self, handle: &Value) -> Session;
    /// Sends SQL, and returns the `Result` that `request.fetch` asks for.
    fn send(&mut self, request: Request) -> Value;
    /// Sends a statement that has no text, such as a commit.
    fn send_statement(&mut self, statement: Statement, handle: &Value) -> EventId;
    fn emit(&mut self, action: Action, handle: Option<&Value>, operands: Vec<Value>) -> EventId;
    /// Ends the guards and transactions inside a value.
    fn release(&mut self, value: &Value);
    /// The code goes on even if this `Result` is an error.
    fn swallow(&mut self, result: &Value);
    /// Records that something is set for the whole project.
    fn note(&mut self, setting: Setting);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    PoolSize(i64),
}

impl<'a> Call<'a> {
    pub fn receiver(&self) -> Option<&'a Value> {
        match self.callee {
            Callee::Method(receiver) => Some(receiver),
            _ => None,
        }
    }

    /// The path of a function or macro.
    pub fn path(&self) -> Option<&'a Path> {
        match self.callee {
            Callee::Function(path) | Callee::Macro(path) => Some(path),
            Callee::Method(_) => None,
        }
    }

    /// The segment before the name: `Vec` in `Vec::new`.
    pub fn qualifier(&self) -> &'static str {
        let segments = self.path().map_or(&[][..], |path| &path.segments);
        segments
            .iter()
            .rev()
            .nth(1)
            .map_or("", |segment| segment.as_str())
    }

    /// The first segment of a path that has several.
    pub fn crate_name(&self) -> &'static str {
        self.path()
            .filter(|path| path.segments.len() > 1)
            .map_or("", |path| path.segments[0].as_str())
    }

    pub fn arg(&self, index: usize) -> Value {
        self.args.get(index).cloned().unwrap_or_else(Value::unknown)
    }
}

impl dyn Context + '_ {
    /// Begins a transaction, and returns its handle.
    pub fn begin(&mut self, on: &Value, mode: TransactionMode, library: Library) -> Value {
        let opened = self.send_statement(Statement::Begin(mode), on);
        let kind = HandleKind {
            link: Link::Transaction,
            library,
            engine: None,
        };
        Value::new(Shape::Handle(Handle {
            kind,
            opened,
            from: Some(on.clone()),
        }))
    }

    /// Runs a closure in a transaction, and returns what it returns.
    pub fn transaction(
        &mut self,
        on: &Value,
        mode: TransactionMode,
        library: Library,
        body: &Value,
    ) -> Value {
        let handle = self.begin(on, mode, library);
        let result = self.apply(body, vec![handle.clone()]);
        self.send_statement(Statement::Commit, &handle);
        result
    }

    /// Opens a handle, or takes a connection `from` a pool.
    pub fn connect(&mut self, kind: HandleKind, from: Option<&Value>) -> Value {
        let opened = self.emit(Action::Connect, None, Vec::new());
        Value::new(Shape::Handle(Handle {
            kind,
            opened,
            from: from.cloned(),
        }))
    }
}

impl Fetch {
    /// The `Result` of a statement. No rule asks whether a plain read failed.
    pub fn result(self, event: EventId, tracks_failure: bool) -> Value {
        let (row, count) = (
            Value::from(Root::Row(event)),
            Value::from(Root::Count(event)),
        );
        let error = if tracks_failure {
            Root::Error(event).into()
        } else {
            Value::unknown()
        };
        let mut failed = Condition::claim(error.clone(), Test::Is(Tag::Err))
            .if_true
            .unwrap_or_default();
        let mut succeeded = Facts::default();
        let value = match self {
            Self::Count => count,
            Self::One => {
                let found = Condition::found(event);
                succeeded = found.if_true.unwrap_or_default();
                failed = failed.and(&found.if_false.unwrap_or_default());
                row
            }
            Self::Optional => Condition::found(event).into_option(row),
            Self::All => Value::list_following(row, count),
            Self::Exists => Condition::found(event).into_bool(),
            Self::Any => row,
        };
        Value::new(Shape::Cases(vec![
            Case {
                tag: Tag::Ok,
                when: succeeded,
                payload: Some(value),
            },
            Case {
                tag: Tag::Err,
                when: failed,
                payload: Some(error),
            },
        ]))
    }
}

impl Value {
    /// Replaces what is inside each case with this tag.
    pub fn map_case(&self, tag: Tag, mut change: impl FnMut(&Value) -> Value) -> Value {
        let Shape::Cases(cases) = self.shape() else {
            return change(self);
        };
        let mapped = cases.iter().map(|case| match &case.payload {
            Some(payload) if case.tag == tag => Case {
                payload: Some(change(payload)),
                ..case.clone()
            },
            _ => case.clone(),
        });
        Value::new(Shape::Cases(mapped.collect()))
    }

    /// Replaces each row of a statement's `Result`, inside any `Option` or list.
    pub fn map_rows(&self, change: &mut dyn FnMut(&Value) -> Value) -> Value {
        match self.shape() {
            Shape::Cases(cases) if cases.iter().any(|case| case.tag == Tag::Ok) => {
                self.map_case(Tag::Ok, |inner| inner.map_rows(change))
            }
            Shape::Cases(_) => self.map_case(Tag::Some, |inner| inner.map_rows(change)),
            Shape::List(list) => {
                let items = list.items.iter().map(change).collect();
                Value::from(super::List {
                    items,
                    ..super::List::clone(list)
                })
            }
            _ => change(self),
        }
    }
}

/// Binds values to `$1`, `$2`, … or to each `?` in turn.
pub fn positional(values: impl IntoIterator<Item = Value>) -> Vec<(Placeholder, Value)> {
    (0..).map(Placeholder::Position).zip(values).collect()
}
