//! Expressions and patterns, held in one arena per body.

use std::sync::Arc;

use super::{Path, Type};
use crate::source::{Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExprId(pub u32);

/// A local variable. Every binding has its own slot, closures' bindings included; the
/// alternatives of an or-pattern share theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub u32);

#[derive(Debug)]
pub struct Body {
    pub exprs: Vec<Expr>,
    /// One per parameter, `self` first.
    pub params: Vec<Pattern>,
    pub slot_count: u32,
    pub root: ExprId,
}

impl std::ops::Index<ExprId> for Body {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }
}

pub type Arguments = smallvec::SmallVec<ExprId, 4>;

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Bool(bool),
    Int(i64),
    /// A string or character, unescaped.
    Text(Name),
    /// A float or a byte string.
    Other,
}

/// Parentheses, casts and `&` are left out. `while c {}` is `loop { if c {} else { break } }`.
#[derive(Debug)]
pub enum ExprKind {
    Literal(Literal),
    Local(Slot),
    Path(Arc<Path>),
    /// A tuple's fields are named `0`, `1`, ….
    Field(ExprId, Name),
    Index(ExprId, ExprId),
    Call {
        callee: ExprId,
        args: Arguments,
    },
    Method {
        receiver: ExprId,
        name: Name,
        type_args: Box<[Type]>,
        args: Arguments,
    },
    /// A macro that is neither the project's own nor one of the standard ones below. Its
    /// arguments are whatever parses as expressions between `,`, `;`, `=>` and `=`.
    Macro {
        path: Arc<Path>,
        args: Vec<ExprId>,
    },
    /// `format!`, `concat!`, `indoc!` and their kin: literal text and interpolated values in
    /// order. `write!(s, …)` is `s.push_str(Format)`.
    Format(Vec<ExprId>),
    Struct {
        path: Arc<Path>,
        fields: Vec<(Name, ExprId)>,
        rest: Option<ExprId>,
    },
    Tuple(Vec<ExprId>),
    /// An array or `vec![]`.
    Array(Vec<ExprId>),
    Not(ExprId),
    Deref(ExprId),
    BorrowMut(ExprId),
    Binary(Operator, ExprId, ExprId),
    /// `a += b` is `a = a + b`, with the node of `a` shared.
    Assign(ExprId, ExprId),
    Await(ExprId),
    /// One of the futures of a `select!`, which is dropped when another ends first.
    Raced(ExprId),
    Try(ExprId),
    /// A `let` in a condition, or `matches!`.
    Matches(ExprId, Box<Pattern>),
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
    },
    Match(ExprId, Vec<Arm>),
    Block {
        statements: Vec<Statement>,
        tail: Option<ExprId>,
        label: Option<Name>,
    },
    /// With `over`, a `for` loop.
    Loop {
        over: Option<(Box<Pattern>, ExprId)>,
        body: ExprId,
        label: Option<Name>,
    },
    Closure {
        params: Vec<Pattern>,
        body: ExprId,
    },
    /// An `async` or `try` block, or a stream macro's body: `return` and `?` stop here.
    Async(ExprId),
    /// `bail!(e)` is `return Err(e)`, and `ensure!(c, e)` is `if !c { return Err(e) }`.
    Return(Option<ExprId>),
    Break(Option<Name>, Option<ExprId>),
    Continue(Option<Name>),
    /// `panic!`, `unreachable!`, `RAISE EXCEPTION`, `SIGNAL`. `assert!(c)` is `if !c { Abort }`.
    Abort,
    /// One statement of a script or routine, with `$1`, `$2`, … standing for `args`. Its value is
    /// the tuple `(row, found)`; the row's fields are its columns by name and by position.
    Sql {
        text: Name,
        args: Vec<ExprId>,
        /// Inside a block whose exception handler rolls back to a savepoint.
        has_savepoint: bool,
    },
    /// With its bounds.
    Range(Vec<ExprId>),
    /// Anything else, computed from these: a negation, a `yield`.
    Opaque(Vec<ExprId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    /// `*`, `/`, `%`, and the bit operators.
    Arithmetic,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Let {
        pattern: Pattern,
        value: Option<ExprId>,
        otherwise: Option<ExprId>,
    },
    Expr(ExprId),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<ExprId>,
    pub body: ExprId,
}

#[derive(Debug)]
pub enum Pattern {
    Wildcard,
    /// With a subpattern for `name @ pattern`.
    Bind(Slot, Option<Box<Pattern>>),
    Literal(Literal),
    /// A variant, struct or constant: `None`, `Some(x)`, `Row { id, .. }`. Positional fields are
    /// named `0`, `1`, ….
    Constructor(Arc<Path>, Vec<(Name, Pattern)>),
    Tuple(Vec<Pattern>),
    /// The patterns of a slice's elements; `open` if it has `..`.
    Slice {
        elements: Vec<Pattern>,
        open: bool,
    },
    Or(Vec<Pattern>),
    Typed(Box<Pattern>, Type),
    /// A range or anything else that may or may not match.
    Refutable,
}
