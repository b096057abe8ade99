//! A value as a statement uses it: a SQL expression with what is bound inside it.

use heck::ToSnakeCase;

use crate::model::{Change, Dependencies, Event, Piece, Root, Shape, Tag, Value, types};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Placeholder};

const RANDOM_FUNCTIONS: &[&str] = &[
    "gen_random_uuid",
    "uuid_generate_v4",
    "uuid",
    "uuidv4",
    "uuidv7",
    "random",
    "randomblob",
    "nextval",
];
const TAKEN_STATES: &[&str] = &[
    "running",
    "processing",
    "progress",
    "sending",
    "claimed",
    "locked",
    "started",
    "reserved",
];
const CLOCK_FUNCTIONS: &[&str] = &[
    "now",
    "current_timestamp",
    "clock_timestamp",
    "utc_timestamp",
    "datetime",
    "unixepoch",
    "strftime",
    "unix_timestamp",
];

#[derive(Clone, Debug)]
pub struct Term<'e> {
    pub expr: &'e Expr,
    /// The bound value, if the expression is only a placeholder.
    pub value: Option<&'e Value>,
    pub dependencies: Dependencies,
}

static NULL: Expr = Expr::Null;

impl<'e> Term<'e> {
    pub fn new(event: &'e Event, expr: &'e Expr) -> Self {
        let value = match expr {
            Expr::Placeholder(placeholder) => event.bound(*placeholder),
            _ => None,
        };
        Self {
            expr,
            value,
            dependencies: value.map_or_else(
                || event.dependencies_of(expr),
                |value| value.dependencies().clone(),
            ),
        }
    }

    pub fn of_value(value: &'e Value) -> Self {
        static PLACEHOLDER: Expr = Expr::Placeholder(Placeholder::Position(0));
        Self {
            expr: &PLACEHOLDER,
            value: Some(value),
            dependencies: value.dependencies().clone(),
        }
    }

    pub fn null(event: &'e Event) -> Self {
        Self::new(event, &NULL)
    }

    pub fn boolean(event: &'e Event, value: bool) -> Self {
        static BOTH: std::sync::LazyLock<[Expr; 2]> =
            std::sync::LazyLock::new(|| ["false", "true"].map(|text| Expr::Literal(text.into())));
        Self::new(event, &BOTH[usize::from(value)])
    }

    /// The constant that it always is, in one spelling for SQL and Rust.
    pub fn constant(&self) -> Option<Name> {
        match self.expr {
            Expr::Literal(text) => Some(normal(text.trim_matches('\''))),
            Expr::Null => Some(normal("null")),
            _ => match self.constants()[..] {
                [only] => Some(only),
                _ => None,
            },
        }
    }

    /// A bound constant as SQL text. An enum's variant has none.
    pub fn spelled(&self) -> Option<Expr> {
        let mut value = self.value?.peeled();
        while let Shape::Record { fields, rest: None } = value.shape()
            && let [(_, only)] = &fields[..]
        {
            value = only;
        }
        literal(value.as_constant()?)
    }

    /// The constants that a bound value can be, or none if it can be anything else.
    pub fn constants(&self) -> Vec<Name> {
        self.value.and_then(constants_of).unwrap_or_default()
    }

    pub fn is_null(&self) -> bool {
        *self.expr == Expr::Null || self.value.and_then(Value::as_constant) == Some(Tag::None)
    }

    pub fn may_be_null(&self) -> bool {
        let is_optional = |value: &Value| match value.shape() {
            Shape::Cases(cases) => cases.iter().any(|case| case.tag == Tag::None),
            _ => value.ty.as_ref().is_some_and(types::is_option),
        };
        self.is_null() || self.value.is_some_and(is_optional)
    }

    /// Whether it is a state that says that someone is at work on the row.
    pub fn is_taken_state(&self) -> bool {
        self.constant()
            .is_some_and(|state| has_word(&state, TAKEN_STATES))
    }

    /// Whether the program supplies any of it.
    pub fn is_bound(&self) -> bool {
        self.expr
            .walk()
            .any(|part| matches!(part, Expr::Placeholder(_)))
            && self.constant().is_none()
    }

    /// No other request has this value.
    pub fn is_fresh(&self) -> bool {
        self.calls(RANDOM_FUNCTIONS)
            || self
                .dependencies
                .data()
                .any(|one| matches!(one.origin.root, Root::Fresh(_)))
    }

    pub fn is_clock(&self) -> bool {
        // What an unresolved call made of many things, the time among them, can be anything.
        let is_blurred =
            |change| change == Change::Combined && self.dependencies.data().count() > 3;
        self.calls(CLOCK_FUNCTIONS)
            || self
                .dependencies
                .data()
                .any(|one| one.origin.root == Root::Clock && !is_blurred(one.change))
    }

    fn calls(&self, names: &[&str]) -> bool {
        self.expr
            .walk()
            .any(|part| matches!(part, Expr::Call(name, _) if names.contains(&name.as_str())))
    }

    pub fn is_same(&self, other: &Term) -> bool {
        match (self.constant(), other.constant()) {
            (Some(mine), Some(theirs)) => mine == theirs,
            (None, None) if self.is_bound() || other.is_bound() => {
                self.dependencies.overlaps(&other.dependencies)
            }
            (None, None) => self.expr == other.expr,
            _ => false,
        }
    }

    pub fn differs(&self, other: &Term) -> bool {
        match self.constant().zip(other.constant()) {
            Some((mine, theirs)) => mine != theirs,
            None => {
                let both = |pick| self.literal_at(pick).zip(other.literal_at(pick));
                let (start, end) = (both(<[_]>::first), both(<[_]>::last));
                start.is_some_and(|(mine, theirs)| {
                    !mine.starts_with(&*theirs) && !theirs.starts_with(&*mine)
                }) || end.is_some_and(|(mine, theirs)| {
                    !mine.ends_with(&*theirs) && !theirs.ends_with(&*mine)
                })
            }
        }
    }

    /// How a text that is put together begins, or ends.
    fn literal_at(&self, pick: fn(&[Piece]) -> Option<&Piece>) -> Option<Name> {
        match self.value?.shape() {
            Shape::Text(text) => match pick(&text.pieces)? {
                Piece::Literal(start) => Some(*start),
                _ => None,
            },
            _ => None,
        }
    }

    /// The strongest way in which SQL itself changes what is bound inside it.
    pub fn change_in_sql(&self) -> Change {
        change_in(self.expr)
    }

    /// How the check would be written in SQL, with `name` for a value from the program.
    pub fn as_sql(value: &Value, name: Name) -> Expr {
        value
            .as_constant()
            .and_then(literal)
            .unwrap_or(Expr::Placeholder(Placeholder::Named(name)))
    }
}

/// PostgreSQL takes a key out of a document with `- 'key'`.
fn is_document_key(operand: &Expr) -> bool {
    let Expr::Literal(text) = operand else {
        return false;
    };
    text.strip_prefix('\'')
        .is_some_and(|rest| !rest.starts_with(|first: char| first.is_ascii_digit()))
}

pub(super) fn change_in(expr: &Expr) -> Change {
    use crate::sql::Operator;
    let changes = expr.walk().map(|part| match part {
        Expr::Binary(Operator::Add, ..) => Change::Increased,
        Expr::Binary(Operator::Subtract, _, key) if is_document_key(key) => Change::Merged,
        Expr::Binary(Operator::Subtract, ..) => Change::Decreased,
        Expr::Binary(Operator::Other("*" | "/" | "%" | "|" | "&"), ..) => Change::Scaled,
        Expr::Binary(Operator::Other("||"), ..) => Change::Merged,
        Expr::Call(name, _) if ["date_add", "adddate", "timestampadd"].contains(&name.as_str()) => {
            Change::Increased
        }
        Expr::Call(name, _) if ["array_append", "array_cat", "concat"].contains(&name.as_str()) => {
            Change::Merged
        }
        _ => Change::Carried,
    });
    changes.max().unwrap_or(Change::Carried)
}

pub(super) fn literal(tag: Tag) -> Option<Expr> {
    Some(Expr::Literal(Name::from(&match tag {
        Tag::Bool(value) => value.to_string(),
        Tag::Int(value) => value.to_string(),
        Tag::Text(text) => format!("'{}'", text.replace('\'', "''")),
        _ => return None,
    })))
}

fn normal(text: &str) -> Name {
    match text {
        "true" => Name::from("1"),
        "false" => Name::from("0"),
        _ if text.contains(char::is_alphabetic)
            && !text.bytes().all(|byte| byte.is_ascii_lowercase()) =>
        {
            Name::from(&text.to_snake_case())
        }
        _ => Name::from(text),
    }
}

pub(super) fn constant_named(tag: Tag) -> Option<Name> {
    Some(match tag {
        Tag::Bool(value) => normal(&value.to_string()),
        Tag::Int(value) => normal(&value.to_string()),
        Tag::Text(text) | Tag::Variant(text) => normal(&text),
        Tag::None => normal("null"),
        _ => return None,
    })
}

fn constants_of(value: &Value) -> Option<Vec<Name>> {
    if let Some(tag) = value.as_constant() {
        return Some(vec![constant_named(tag)?]);
    }
    match value.shape() {
        Shape::Cases(cases) => {
            let each = cases.iter().map(|case| match &case.payload {
                Some(payload) => constants_of(payload),
                None => Some(vec![constant_named(case.tag)?]),
            });
            Some(each.collect::<Option<Vec<_>>>()?.concat())
        }
        Shape::Record { fields, rest: None } if fields.len() == 1 => constants_of(&fields[0].1),
        _ => None,
    }
}
