//! Telling from words alone, before any parsing, which functions can matter.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{ALL, Drivers, files, network, orm, standard, sync, tasks, web};
use crate::project::Project;
use crate::rust::{Function, Usage, Vocabulary};

// The low bits are one per driver.
const SQL: u32 = 1 << 12;
const DDL: u32 = 1 << 13;
const AWAIT: u32 = 1 << 14;
const NETWORK: u32 = 1 << 15;
const BLOCKING_EFFECT: u32 = 1 << 16;
const RANDOM: u32 = 1 << 17;
const SHARED_READ: u32 = 1 << 18;
const SHARED_WRITE: u32 = 1 << 19;
const FILE_TEST: u32 = 1 << 20;
const FILE_CREATION: u32 = 1 << 21;
const FAN_OUT: u32 = 1 << 22;
const HOLD: u32 = 1 << 23;
const TASK: u32 = 1 << 24;
const WRITE: u32 = 1 << 25;
const DEFINITION: u32 = 1 << 26;
const CELL: u32 = 1 << 27;
const QUERY_PART: u32 = 1 << 28;
const ATTACH: u32 = 1 << 29;
const ID_TYPE: u32 = 1 << 30;

/// A query that is built by calls, or kept in a file, can write or lock only with one of these.
const WRITE_WORDS: &[&str] = &[
    "insert",
    "insert_into",
    "insert_many",
    "insert_or_ignore_into",
    "replace_into",
    "update",
    "update_many",
    "delete",
    "delete_many",
    "delete_by_id",
    "save",
    "save_changes",
    "for_update",
    "for_no_key_update",
    "for_share",
    "lock",
    "lock_exclusive",
    "lock_shared",
    "lock_with_behavior",
    "query_file",
    "query_file_as",
    "query_file_scalar",
    "begin",
    "begin_with",
    "transaction",
    "build_transaction",
    "begin_transaction",
    "start_transaction",
    "exec",
    "last_insert_rowid",
    "last_insert_id",
];

pub static VOCABULARY: Vocabulary = Vocabulary {
    mark_word,
    mark_text,
    macro_items: |name, text| {
        ALL.iter()
            .flat_map(|driver| driver.macro_items(name, text))
            .collect()
    },
    derived_types: |derive| {
        ALL.iter()
            .map(|driver| driver.derived_types(derive))
            .find(|types| !types.is_empty())
            .unwrap_or_default()
    },
};

static WORDS: LazyLock<FxHashMap<&str, u32>> = LazyLock::new(|| {
    let of_drivers = ALL
        .iter()
        .enumerate()
        .map(|(index, driver)| (driver.clues().words, 1 << index));
    let others = [
        (orm::BUILDING_WORDS, QUERY_PART),
        (network::WORDS, NETWORK),
        (network::BLOCKING_WORDS, BLOCKING_EFFECT),
        (standard::RANDOM_WORDS, RANDOM),
        (standard::ID_TYPES, ID_TYPE),
        (sync::READ_WORDS, SHARED_READ),
        (sync::WRITE_WORDS, SHARED_WRITE),
        (sync::HOLD_WORDS, HOLD),
        (files::TEST_WORDS, FILE_TEST),
        (files::CREATION_WORDS, FILE_CREATION),
        (tasks::FAN_OUT_WORDS, FAN_OUT),
        (tasks::SPAWN_WORDS, TASK),
        (WRITE_WORDS, WRITE),
        (web::ATTACHING_WORDS, ATTACH),
        (sync::CELL_WORDS, CELL),
        (
            &["create_table", "create_index", "alter_table", "Index"],
            DEFINITION,
        ),
    ];
    let mut marks = FxHashMap::default();
    for (words, mark) in of_drivers.chain(others) {
        words
            .iter()
            .for_each(|word| *marks.entry(*word).or_default() |= mark);
    }
    marks
});

fn mark_word(word: &str, usage: Usage) -> u32 {
    match usage {
        Usage::Await => AWAIT,
        _ => WORDS.get(word).copied().unwrap_or(0),
    }
}

fn mark_text(text: &str) -> u32 {
    if !crate::sql::looks_like_sql(text) {
        return if text.len() < 60 && text.contains("FOR UPDATE") {
            WRITE
        } else {
            0
        };
    }
    let is_any = |word: &str, options: &[&str]| {
        options
            .iter()
            .any(|option| word.eq_ignore_ascii_case(option))
    };
    let (mut marks, mut previous) = (SQL, "");
    for word in text
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| !word.is_empty())
    {
        // An escaped newline leaves its `n` on the next word.
        let word = word.strip_prefix('n').unwrap_or(word);
        if is_any(
            word,
            &[
                "insert", "update", "delete", "replace", "merge", "lock", "call", "begin", "share",
                "last", "lastval",
            ],
        ) {
            marks |= WRITE;
        } else if is_any(word, &["table", "index", "unique", "view"])
            && is_any(
                previous,
                &["create", "alter", "drop", "rename", "temp", "temporary"],
            )
        {
            marks |= DDL;
        }
        previous = word;
    }
    marks
}

/// Whether a text is SQL that creates, alters or drops a table or an index.
pub fn holds_ddl(text: &str) -> bool {
    mark_text(text) & DDL != 0
}

fn awaits(function: &Function) -> bool {
    function.is_async || function.marks & AWAIT != 0
}

impl Drivers {
    pub fn may_query(&self, project: &Project, function: &Function) -> bool {
        let has_word = |(index, driver): &(usize, &dyn crate::model::Driver)| {
            function.marks & (1 << index) & (SQL - 1) != 0
                && (awaits(function) || !driver.clues().is_async)
        };
        function.marks & SQL != 0
            || self
                .of(project, function.span.file)
                .active
                .iter()
                .any(has_word)
            || (!project.settings.crud_derives.is_empty() && awaits(function))
    }

    /// Whether it may write or lock, and not only read.
    pub fn may_write(&self, project: &Project, function: &Function) -> bool {
        (function.marks & WRITE != 0 || !project.settings.crud_derives.is_empty())
            && self.may_query(project, function)
    }

    /// Whether it may call the network, sleep, serve, or return a lock's guard.
    pub fn may_have_effect(&self, function: &Function) -> bool {
        function.marks & (BLOCKING_EFFECT | HOLD) != 0
            || (awaits(function) && function.marks & NETWORK != 0)
    }

    /// Whether it may hold a race that needs no database.
    pub fn may_race_locally(&self, project: &Project, function: &Function) -> bool {
        let has = |marks| function.marks & marks == marks;
        let has_shared_map = || {
            ["dashmap", "moka", "mini_moka"]
                .iter()
                .any(|name| self.depends_on(project, function.span.file, name))
        };
        has(FILE_TEST | FILE_CREATION)
            || (has(AWAIT | SHARED_READ | SHARED_WRITE) && (has(CELL) || has_shared_map()))
    }

    /// Whether it may start many futures at once.
    pub fn may_fan_out(&self, function: &Function) -> bool {
        function.marks & (FAN_OUT | TASK) != 0
    }

    pub fn has_ddl(&self, marks: u32) -> bool {
        marks & DDL != 0
    }

    /// Whether it may make or change a table or an index, by text or by a builder.
    pub fn may_define(&self, function: &Function) -> bool {
        function.marks & (DDL | DEFINITION) != 0 || function.name == "up"
    }

    /// Whether it may be a middleware that leaves a value on the request.
    pub fn may_attach(&self, function: &Function) -> bool {
        function.marks & ATTACH != 0
    }

    pub fn draws_randomness(&self, function: &Function) -> bool {
        function.marks & RANDOM != 0
    }

    /// Whether it may build a part of an ORM's query, which is lost unless it is read.
    pub fn may_build_query(&self, project: &Project, function: &Function) -> bool {
        let has = |name: &&str| self.depends_on(project, function.span.file, name);
        function.marks & QUERY_PART != 0 && orm::CRATES.iter().any(has)
    }

    /// Whether it holds SQL text or draws randomness, and so is worth reading though it is long.
    pub fn is_telling(&self, function: &Function) -> bool {
        function.marks & (SQL | RANDOM | ID_TYPE) != 0
    }
}
