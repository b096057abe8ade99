//! How code tells one database error from another.

use crate::ir::{Body, ExprKind, Literal, Pattern, StatementKind};

/// The kinds of database error that a body names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recognised {
    pub duplicate: bool,
    pub exclusion: bool,
    /// A serialisation failure, a deadlock, or a busy database.
    pub retry: bool,
    pub no_row: bool,
}

const DUPLICATE_NAMES: &[&str] = &[
    "uniqueviolation",
    "isuniqueviolation",
    "uniqueconstraintviolation",
    "constraintviolation",
    "constraint",
    "constraintname",
    "sqliteconstraintunique",
    "sqliteconstraintprimarykey",
    "erdupentry",
    "integrityconstraintviolation",
    "sqliteconstraint",
];
const DUPLICATE_TEXTS: &[&str] = &[
    "duplicate key",
    "duplicate entry",
    "unique constraint",
    "unique violation",
    "constraint failed",
];
const RETRY_NAMES: &[&str] = &[
    "serializationfailure",
    "trserializationfailure",
    "trdeadlockdetected",
    "deadlockdetected",
    "databasebusy",
];

impl std::ops::BitOrAssign for Recognised {
    fn bitor_assign(&mut self, other: Self) {
        self.duplicate |= other.duplicate;
        self.exclusion |= other.exclusion;
        self.retry |= other.retry;
        self.no_row |= other.no_row;
    }
}

pub fn error_words(body: &Body) -> ErrorWords {
    let mut scan = ErrorWords::default();
    for expr in &body.exprs {
        match &expr.kind {
            ExprKind::Literal(literal) => scan.literal(*literal),
            ExprKind::Path(path) => scan.name(&path.name()),
            ExprKind::Method { name, args, .. } => {
                scan.name(name);
                // A single word says enough only as what a message is searched for.
                if let ("contains", [needle]) = (name.as_str(), &args[..])
                    && let ExprKind::Literal(Literal::Text(text)) = body[*needle].kind
                {
                    let text = text.to_lowercase();
                    scan.found.duplicate |= ["unique", "duplicate", "already exists"]
                        .iter()
                        .any(|word| text.contains(word));
                }
            }
            ExprKind::Matches(_, pattern) => scan.pattern(pattern),
            ExprKind::Match(_, arms) => arms.iter().for_each(|arm| scan.pattern(&arm.pattern)),
            ExprKind::Block { statements, .. } => {
                for statement in statements {
                    if let StatementKind::Let { pattern, .. } = &statement.kind {
                        scan.pattern(pattern);
                    }
                }
            }
            _ => {}
        }
    }
    scan
}

/// What a body says that can tell errors apart.
#[derive(Default)]
pub struct ErrorWords {
    found: Recognised,
    /// The literals that may hold the name of a constraint, in lowercase.
    texts: Vec<String>,
}

impl ErrorWords {
    /// `key_names` are the constraints whose names single out a duplicate. Each has an underscore.
    pub fn recognised(&self, key_names: &[&str]) -> Recognised {
        let names_key = |text: &String| key_names.iter().any(|name| text.contains(name));
        Recognised {
            duplicate: self.found.duplicate || self.texts.iter().any(names_key),
            ..self.found
        }
    }

    fn name(&mut self, name: &str) {
        if name.len() < "optional".len() {
            return;
        }
        let mut plain = smallvec::SmallVec::<u8, 64>::new();
        plain.extend(
            name.bytes()
                .filter(|byte| *byte != b'_')
                .map(|byte| byte.to_ascii_lowercase()),
        );
        let is_in = |names: &[&str]| names.iter().any(|name| name.as_bytes() == &plain[..]);
        self.found.duplicate |= is_in(DUPLICATE_NAMES);
        self.found.exclusion |=
            plain.ends_with(b"exclusionviolation") || plain.starts_with(b"constraint");
        self.found.retry |= is_in(RETRY_NAMES);
        self.found.no_row |= is_in(&[
            "optional",
            "rownotfound",
            "queryreturnednorows",
            "recordnotinserted",
        ]);
    }

    fn code(&mut self, code: &str) {
        self.found.duplicate |= ["23505", "23000", "1062", "2067", "1555"].contains(&code);
        self.found.exclusion |= code == "23P01";
        self.found.retry |= ["40001", "40P01", "1213"].contains(&code);
    }

    fn literal(&mut self, literal: Literal) {
        match literal {
            Literal::Int(number @ 1000..) => self.code(&number.to_string()),
            Literal::Text(text)
                if (4..200).contains(&text.len()) && !crate::sql::looks_like_sql(&text) =>
            {
                self.code(&text);
                let text = text.to_lowercase();
                self.found.duplicate |= DUPLICATE_TEXTS.iter().any(|phrase| text.contains(phrase));
                self.found.retry |=
                    text.contains("could not serialize") || text.contains("deadlock");
                if text.contains('_') {
                    self.texts.push(text);
                }
            }
            _ => {}
        }
    }

    fn pattern(&mut self, pattern: &Pattern) {
        match pattern {
            Pattern::Literal(literal) => self.literal(*literal),
            Pattern::Constructor(path, fields) => {
                self.name(&path.name());
                // SQLite's code for any violated constraint.
                self.found.duplicate |= path.name() == "SqliteFailure"
                    && matches!(
                        fields.first(),
                        Some((_, Pattern::Literal(Literal::Int(19))))
                    );
                fields.iter().for_each(|(_, field)| self.pattern(field));
            }
            Pattern::Bind(_, Some(inner)) | Pattern::Typed(inner, _) => self.pattern(inner),
            Pattern::Tuple(items) | Pattern::Or(items) => {
                items.iter().for_each(|item| self.pattern(item))
            }
            _ => {}
        }
    }
}
