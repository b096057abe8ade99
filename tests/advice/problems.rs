//! One problem for each way in which a rule asks for advice.

use racelint::advice::{self, Change, Problem, Remedy, Remedy::*};
use racelint::engine::Engine;
use racelint::finding::Fix;
use racelint::library::Library;
use racelint::schema::{Catalog, Database, FileDefinitions};
use racelint::sql::{self, Expr, Query, Statement};

use crate::common::{Tree, open};

pub const SCHEMA: &str = "
    CREATE TABLE shops (id BIGINT PRIMARY KEY);
    CREATE TABLE items (id BIGINT PRIMARY KEY, shop_id BIGINT NOT NULL, type TEXT NOT NULL,
        stock BIGINT NOT NULL, state TEXT NOT NULL, sold_at BIGINT);";

pub fn database(schema: &str) -> Database {
    let tree = Tree::new(&[("schema.sql", schema)]);
    let project = open(&tree.root).project;
    let (mut catalog, skipped) = Catalog::replay(&project, FileDefinitions::read(&project), vec![]);
    assert_eq!(skipped, []);
    catalog.databases.remove(0)
}

fn query(text: &str) -> Option<Query> {
    match sql::parse(text, None).pop()?.statement {
        Ok(Statement::Query(query)) => Some(*query),
        other => panic!("{text}: {other:?}"),
    }
}

fn expressions(list: &str) -> Vec<Expr> {
    let select = (!list.is_empty()).then(|| query(&format!("SELECT {list}")).unwrap());
    select
        .into_iter()
        .flat_map(|query| query.outputs)
        .map(|output| output.expr)
        .collect()
}

/// A [`Problem`] as text. An empty part is missing.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub rule: &'static str,
    pub remedy: Remedy,
    pub read: &'static str,
    pub write: &'static str,
    pub key: &'static str,
    pub key_filter: &'static str,
    pub column: &'static str,
    pub precondition: &'static str,
    pub change: Option<Change>,
}

impl Case {
    pub fn fix(&self, database: &Database, engine: Option<Engine>, library: Library) -> Fix {
        self.fix_with(database, engine, library, |_| {})
    }

    pub fn fix_with(
        &self,
        database: &Database,
        engine: Option<Engine>,
        library: Library,
        adjust: impl FnOnce(&mut Problem),
    ) -> Fix {
        let (read, write) = (query(self.read), query(self.write));
        let table = write
            .as_ref()
            .or(read.as_ref())
            .and_then(|query| query.table);
        let parent = database.tables.get(&"shops".into());
        let mut problem = Problem {
            rule: self.rule,
            remedy: self.remedy,
            engine,
            excludes_mariadb: engine == Some(Engine::Mysql),
            library,
            in_transaction: false,
            read: read.as_ref(),
            write: write.as_ref(),
            table: table.and_then(|name| database.tables.get(&name)),
            key: expressions(self.key),
            key_filter: expressions(self.key_filter),
            key_exists: false,
            column: (!self.column.is_empty()).then(|| self.column.into()),
            precondition: expressions(self.precondition),
            change: self.change,
            written_back: Vec::new(),
            around: Default::default(),
            parent: parent
                .filter(|_| self.rule != "lock-order")
                .map(|table| (table, "id".into(), "shop_id".into())),
        };
        adjust(&mut problem);
        advice::write(&problem)
    }
}

pub const fn case(
    rule: &'static str,
    remedy: Remedy,
    read: &'static str,
    write: &'static str,
) -> Case {
    Case {
        rule,
        remedy,
        read,
        write,
        key: "",
        key_filter: "",
        column: "",
        precondition: "",
        change: None,
    }
}

const FIND: &str = "SELECT id FROM items WHERE shop_id = $1 AND type = $2";
const ADD: &str = "INSERT INTO items (shop_id, type, stock) VALUES ($1, $2, $3)";
const READ: &str = "SELECT stock FROM items WHERE id = $1";
const LOCK: &str = "SELECT stock FROM items WHERE id = $1 FOR UPDATE";
const SAVE: &str = "UPDATE items SET stock = $2 WHERE id = $1";
const SELL: &str = "UPDATE items SET state = 'sold' WHERE id = $1";

pub const NEW_KEY: Case = Case {
    key: "shop_id, type",
    ..case("check-then-insert", UniqueConstraint, FIND, ADD)
};
pub const GET_OR_CREATE: Case = Case {
    remedy: Upsert,
    ..NEW_KEY
};
pub const OVERWRITE: Case = Case {
    read: "UPDATE items SET stock = $1 WHERE shop_id = $2 AND type = $3",
    ..GET_OR_CREATE
};
pub const TAKE: Case = Case {
    column: "stock",
    change: Some(Change::Decrease),
    precondition: "stock >= :wanted",
    ..case("read-modify-write", ConditionalUpdate, READ, SAVE)
};
/// As an ORM saves a struct of optional fields.
pub const PATCH: Case = Case {
    write: "UPDATE items SET sold_at = coalesce($1, sold_at), stock = coalesce($2, stock) \
            WHERE id = $3 RETURNING *",
    ..TAKE
};
pub const TRANSITION: Case = Case {
    column: "state",
    precondition: "state = 'it''s new', sold_at IS NULL",
    ..case("check-then-update", GuardedTransition, READ, SELL)
};
pub const ROW_LOCK: Case = case("read-modify-write", RowLock, READ, SAVE);
pub const COUNTED_IGNORE: Case = case(
    "insert-ignore",
    UniqueConstraint,
    "",
    "INSERT IGNORE INTO items (id) VALUES (?)",
);

#[rustfmt::skip]
pub const ALL: &[Case] = &[
    NEW_KEY, GET_OR_CREATE, OVERWRITE, TAKE, PATCH, TRANSITION, ROW_LOCK, COUNTED_IGNORE,
    Case { key: "lower(type)", key_filter: "sold_at IS NULL", ..GET_OR_CREATE },
    Case { read: "UPDATE items SET stock = stock + $1 WHERE shop_id = $2 AND type = $3", ..GET_OR_CREATE },
    Case { read: "DELETE FROM items WHERE shop_id = $1 AND type = $2", ..GET_OR_CREATE },
    Case { remedy: Upsert, ..COUNTED_IGNORE },
    Case { rule: "lock-missing-row", ..NEW_KEY },
    Case { rule: "idempotency-gap", remedy: IdempotencyKey, ..NEW_KEY },
    Case { key: "id", ..case("multi-unique-upsert", UniqueConstraint, "",
        "INSERT INTO items (id, type, stock) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE stock = stock + VALUES(stock)") },
    case("upsert-without-key", UniqueConstraint, "", "INSERT INTO items (type) VALUES ($1) ON CONFLICT (type) DO NOTHING"),
    Case { rule: "unchecked-row-count", ..TAKE },
    Case { rule: "idempotency-gap", precondition: "", ..TRANSITION },
    case("check-then-update", GuardedTransition, READ, "DELETE FROM items WHERE id = $1"),
    case("whole-row-save", VersionColumn, READ, SAVE),
    case("check-then-update", RowLock, "SELECT id FROM items WHERE state IN ('new', 'due') ORDER BY id LIMIT 1", SELL),
    case("lock-order", RowLock, SAVE, SAVE),
    case("lock-outside-transaction", RowLock, LOCK, SAVE),
    case("stale-snapshot", RowLock, LOCK, SAVE),
    case("unbounded-lock-wait", RowLock, LOCK, ""),
    case("write-skew", ParentLock, "SELECT count(*) FROM items WHERE shop_id = $1", ADD),
    case("max-plus-one", AdvisoryLock, "SELECT max(stock) FROM items", ADD),
    case("unpinned-advisory-lock", AdvisoryLock, "SELECT pg_try_advisory_lock($1)", ""),
    case("unbounded-fan-out", BoundedConcurrency, "", ""),
    case("cache-stampede", SingleFlight, "", ""),
    case("pool-in-transaction", Correction, "", SAVE),
    case("do-nothing-returning", Correction, "", "INSERT INTO items (id) VALUES ($1) ON CONFLICT (id) DO NOTHING RETURNING stock"),
    case("aborted-transaction", Correction, "", ADD),
    case("unretried-serializable", Correction, "", SAVE),
    case("stale-insert-id", Correction, "", ADD),
    case("deprecated-values-function", Correction, "",
        "INSERT INTO items (id, stock) VALUES (?, ?) ON DUPLICATE KEY UPDATE stock = VALUES(stock)"),
    case("io-under-lock", Correction, LOCK, ""),
    case("stale-across-await", Correction, "", ""),
    case("check-then-create-file", Correction, "", ""),
];
