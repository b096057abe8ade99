//! A request as data, so that one description is both run and turned into Rust to lint.

use racelint::engine::Engine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Autocommit,
    ReadCommitted,
    RepeatableRead,
    Serializable,
    Deferred,
    Immediate,
}

impl Mode {
    pub fn all(engine: Engine) -> &'static [Self] {
        use Mode::*;
        match engine {
            Engine::Sqlite => &[Autocommit, Deferred, Immediate],
            _ => &[Autocommit, ReadCommitted, RepeatableRead, Serializable],
        }
    }

    /// What a plain `BEGIN` gives.
    pub fn plain(engine: Engine) -> Self {
        match engine {
            Engine::Postgres => Self::ReadCommitted,
            Engine::Mysql | Engine::Mariadb => Self::RepeatableRead,
            Engine::Sqlite => Self::Deferred,
        }
    }

    pub fn begin(self, engine: Engine) -> String {
        let level = match self {
            _ if self == Self::plain(engine) => return "BEGIN".into(),
            Self::Immediate => return "BEGIN IMMEDIATE".into(),
            Self::ReadCommitted => "READ COMMITTED",
            Self::RepeatableRead => "REPEATABLE READ",
            Self::Serializable => "SERIALIZABLE",
            Self::Autocommit | Self::Deferred => panic!("{engine:?} cannot begin {self:?}"),
        };
        match engine {
            Engine::Postgres => format!("BEGIN ISOLATION LEVEL {level}"),
            _ => format!("SET TRANSACTION ISOLATION LEVEL {level}; BEGIN"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Int(i64),
    Text(&'static str),
    Null,
}

/// A statement in an engine's own syntax. Each value is a variable, a sum or difference of two, or
/// `decayed(variable)`, which is nine tenths of it.
#[derive(Clone, Debug)]
pub struct Sql {
    pub text: String,
    pub values: Vec<String>,
}

impl Sql {
    /// From the scenarios' own notation, where `{value}` is a placeholder.
    pub fn new(template: &str, engine: Engine) -> Self {
        let template = dialect(template, engine);
        let mut pieces = template.split('{');
        let mut text = pieces.next().unwrap().to_owned();
        let mut values = Vec::new();
        for piece in pieces {
            let (value, rest) = piece.split_once('}').unwrap();
            values.push(value.to_owned());
            text += &match engine {
                Engine::Postgres => format!("${}{rest}", values.len()),
                _ => format!("?{rest}"),
            };
        }
        Self { text, values }
    }
}

/// Spells out what differs between engines in the scenarios' SQL.
pub fn dialect(sql: &str, engine: Engine) -> String {
    let (id, schema) = match engine {
        Engine::Postgres => ("BIGSERIAL PRIMARY KEY", "shop"),
        Engine::Sqlite => ("INTEGER PRIMARY KEY", "main"),
        _ => ("BIGINT AUTO_INCREMENT PRIMARY KEY", "shop"),
    };
    let sql = sql.replace("$ID", id).replace("$SCHEMA", schema);
    match engine {
        Engine::Mysql => sql.replace('"', "`"),
        Engine::Mariadb => sql
            .replace('"', "`")
            .replace("FOR SHARE", "LOCK IN SHARE MODE"),
        _ => sql,
    }
}

/// What a request does with a statement's result. A request that stops rolls back and has lost.
#[derive(Clone, Copy, Debug)]
pub enum Then {
    GoOn,
    /// Goes on. In the linted code, a call to another service stands for the statement.
    SlowWork,
    /// Keeps the first column in a variable; no row is an error.
    Keep(&'static str),
    /// Keeps the first column, and stops unless it is above zero.
    KeepIfPositive(&'static str),
    /// Keeps the first two columns.
    KeepBoth(&'static str, &'static str),
    /// Keeps the first column, or stops if there is no row.
    KeepOrStop(&'static str),
    StopIfFound,
    /// Uses the row that is there, and has won.
    WinIfFound,
    StopIfAtLeast(i64),
    StopUnlessChanged,
    WinIfChanged,
    StopOnDuplicate,
    IgnoreDuplicate,
    /// Any error is the request's answer, as for a value that is refused.
    StopOnError,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub then: Then,
    pub sql: Sql,
    /// It goes to the pool, which hands both requests the same idle connection.
    pub on_pool: bool,
}

/// A step in the scenarios' notation; SQL that starts with `pool:` goes to the pool.
pub type Template = (Then, &'static str);

impl Step {
    pub fn new((then, sql): Template, engine: Engine) -> Self {
        Self {
            then,
            sql: Sql::new(sql.trim_start_matches("pool: "), engine),
            on_pool: sql.starts_with("pool: "),
        }
    }
}

/// Tables, their rows, the arguments of the two requests, and what must stay true.
#[derive(Clone, Copy)]
pub struct World {
    pub schema: &'static str,
    pub rows: &'static str,
    pub arguments: &'static [(&'static str, [Value; 2])],
    /// Gives a number above zero if the data is wrong. `$WINS` is how many requests won.
    pub damage: &'static str,
}

/// Everything that is run and linted.
#[derive(Clone)]
pub struct Program {
    pub engine: Engine,
    pub mode: Mode,
    pub world: World,
    /// A second migration.
    pub migration: Vec<String>,
    pub steps: Vec<Step>,
    /// Statements before `BEGIN` and after the transaction's end, on its connection.
    pub around: Option<(Sql, Sql)>,
}

impl Program {
    pub fn new(engine: Engine, mode: Mode, world: World, steps: &[Template]) -> Self {
        Self {
            engine,
            mode,
            world,
            migration: Vec::new(),
            steps: steps.iter().map(|step| Step::new(*step, engine)).collect(),
            around: None,
        }
    }
}
