//! Racy requests, and where the statements of each one's fix go.

use racelint::engine::Engine::{self, *};

use self::Edit::*;
use crate::request::Then::{self, GoOn, IgnoreDuplicate, KeepBoth, KeepOrStop};
use crate::request::Then::{StopIfFound, StopOnDuplicate, StopUnlessChanged};
use crate::request::Value::{Int, Null, Text};
use crate::request::{Mode, Template, World};
use crate::scenarios::worlds::*;

pub struct Cure {
    pub name: &'static str,
    pub fix: &'static str,
    pub engines: &'static [Engine],
    pub world: World,
    pub before: fn(Engine) -> Mode,
    pub racy: &'static [Template],
    /// A `BEGIN IMMEDIATE` in the fix overrides this.
    pub after: fn(Engine) -> Mode,
    pub fixed: &'static [Edit],
}

#[derive(Clone, Copy)]
pub enum Edit {
    /// One of the user's own statements.
    Keep(Template),
    /// The fix's next statement.
    Advised(Then),
    /// The same, with what one of its named values is in this program.
    AdvisedWith(Then, &'static str, &'static str),
    /// The fix's next two statements, before and after the transaction.
    AdvisedAround,
}

const EVERY: &[Engine] = &[Postgres, Mysql, Mariadb, Sqlite];
const SERVERS: &[Engine] = &[Postgres, Mysql, Mariadb];
const INNODB: &[Engine] = &[Mysql, Mariadb];
const ON_CONFLICT_ENGINES: &[Engine] = &[Postgres, Sqlite];

const fn cure(
    name: &'static str,
    fix: &'static str,
    engines: &'static [Engine],
    world: World,
    racy: &'static [Template],
    fixed: &'static [Edit],
) -> Cure {
    let (before, after) = (|_| Mode::Autocommit, |_| Mode::Autocommit);
    Cure {
        name,
        fix,
        engines,
        world,
        before,
        racy,
        after,
        fixed,
    }
}

impl Cure {
    const fn on(mut self, engines: &'static [Engine]) -> Self {
        self.engines = engines;
        self
    }

    const fn into_transaction(mut self) -> Self {
        self.after = Mode::plain;
        self
    }

    const fn within_transaction(mut self) -> Self {
        self.before = Mode::plain;
        self.into_transaction()
    }
}

/// A check and an insert, cured by a key and by handling its error.
macro_rules! new_key {
    ($name:literal, $world:expr, $check:expr, $insert:expr) => {
        cure(
            $name,
            "unique-constraint",
            EVERY,
            $world,
            &[(StopIfFound, $check), (GoOn, $insert)],
            &[
                Keep((StopIfFound, $check)),
                Keep((StopOnDuplicate, $insert)),
            ],
        )
    };
}

const fn table(schema: &'static str, rows: &'static str, damage: &'static str) -> World {
    let arguments = &[
        ("email", [Text("m"); 2]),
        ("team", [Int(1); 2]),
        ("nobody", [Null; 2]),
    ];
    World {
        schema,
        rows,
        arguments,
        damage,
    }
}

const AWKWARD_NAMES: World = table(
    r#"CREATE TABLE $SCHEMA."Order" (id $ID, "group" BIGINT NOT NULL, "E-mail's" VARCHAR(20) NOT NULL,
       "select" BIGINT NOT NULL DEFAULT 1);"#,
    r#"INSERT INTO $SCHEMA."Order" ("group", "E-mail's") VALUES (2, 'm')"#,
    r#"SELECT count(*) - 1 FROM $SCHEMA."Order" WHERE "group" = 1"#,
);
const LONG_NAMES: World = table(
    "CREATE TABLE memberships_of_people_in_teams_and_other_groupings_of_people \
     (the_address_by_which_the_person_is_known_to_the_team VARCHAR(20) NOT NULL);",
    "INSERT INTO memberships_of_people_in_teams_and_other_groupings_of_people VALUES ('a')",
    "SELECT count(*) - 2 FROM memberships_of_people_in_teams_and_other_groupings_of_people",
);
/// Two deleted rows share the address, so a key on all rows could not even be built.
const SOFT_DELETED: World = table(
    "CREATE TABLE users (id $ID, email VARCHAR(20) NOT NULL, deleted_at BIGINT, \
     visits BIGINT NOT NULL DEFAULT 1);",
    "INSERT INTO users (email, deleted_at) VALUES ('m', 1), ('m', 1)",
    "SELECT count(*) - 1 FROM users WHERE deleted_at IS NULL",
);
const TEXT_EMAIL: World = World {
    schema: "CREATE TABLE users (id $ID, email TEXT NOT NULL);",
    ..USERS
};
const CASED: World = World {
    arguments: MIXED_CASE_USERS.arguments,
    ..USERS
};
const BINARY_CASED: World = World {
    schema: "CREATE TABLE users (id $ID, email VARCHAR(20) COLLATE utf8mb4_bin NOT NULL);",
    ..CASED
};
const FRIENDS: World = World {
    schema: "CREATE TABLE friends (one INT NOT NULL, other INT NOT NULL, PRIMARY KEY (one, other));",
    rows: "INSERT INTO friends (one, other) VALUES (8, 9)",
    arguments: &[("me", [Int(1), Int(2)]), ("you", [Int(2), Int(1)])],
    damage: "SELECT count(*) - 1 FROM friends WHERE one < 3",
};
const NO_TEAM: World = table(
    USERS.schema,
    "INSERT INTO users (email, team) VALUES ('m', 0)",
    "SELECT count(*) - 1 FROM users WHERE team IS NULL",
);
const VISITS: World = World {
    damage: "SELECT count(*) - 1 + abs(max(visits) - $WINS) FROM users WHERE email = 'm'",
    ..USERS
};
const ONE_LONG_EMAIL: World = World {
    arguments: &[("email", [Text("more-than-twenty-characters"), Text("a")])],
    ..LONG_EMAIL
};
const RECOMPUTE: Template = (
    GoOn,
    "UPDATE items SET stock = {decayed(stock)} WHERE id = {id}",
);
const FIND_ANY_CASE: &str = "SELECT id FROM users WHERE lower(email) = lower({email})";
const ADD_TEAMLESS: &str = "INSERT INTO users (email, team) VALUES ({email}, {nobody})";
const CLASH_THEN_BOOK: &[Template] = &[FIND_CLASH, BOOK];
const GUARDED_BOOKING: &[Edit] = &[Advised(GoOn), Keep(FIND_CLASH), Keep(BOOK)];

#[rustfmt::skip]
pub const ALL: &[Cure] = &[
    new_key!("a plain key", USERS, FIND_USER.1, ADD_USER.1),
    new_key!("a key, in a transaction", USERS, FIND_USER.1, ADD_USER.1).on(SERVERS).within_transaction(),
    new_key!("a composite key with a schema and quoted, reserved names", AWKWARD_NAMES,
        r#"SELECT id FROM $SCHEMA."Order" WHERE "group" = {team} AND "E-mail's" = {email}"#,
        r#"INSERT INTO $SCHEMA."Order" ("group", "E-mail's") VALUES ({team}, {email})"#),
    new_key!("a key whose name would be too long", LONG_NAMES,
        "SELECT 1 FROM memberships_of_people_in_teams_and_other_groupings_of_people \
         WHERE the_address_by_which_the_person_is_known_to_the_team = {email}",
        "INSERT INTO memberships_of_people_in_teams_and_other_groupings_of_people VALUES ({email})"),
    new_key!("a partial key", SOFT_DELETED,
        "SELECT id FROM users WHERE email = {email} AND deleted_at IS NULL", ADD_USER.1),
    new_key!("a key that a NULL slips past", TEAM_USERS,
        "SELECT id FROM users WHERE email = {email} AND team IS NULL", ADD_USER.1),
    new_key!("a key on a TEXT column", TEXT_EMAIL, FIND_USER.1, ADD_USER.1),
    new_key!("a key on a pair in either order", FRIENDS,
        "SELECT 1 FROM friends WHERE (one = {me} AND other = {you}) OR (one = {you} AND other = {me})",
        "INSERT INTO friends (one, other) VALUES ({me}, {you})"),
    new_key!("an expression key", CASED, FIND_ANY_CASE, ADD_USER.1),
    new_key!("an expression key, binary collation", BINARY_CASED, FIND_ANY_CASE, ADD_USER.1).on(INNODB),
    new_key!("a nullable key", NO_TEAM,
        "SELECT id FROM users WHERE email = {email} AND team IS NOT DISTINCT FROM {nobody}", ADD_TEAMLESS)
        .on(ON_CONFLICT_ENGINES),
    new_key!("a nullable key, with <=>", NO_TEAM,
        "SELECT id FROM users WHERE email = {email} AND team <=> {nobody}", ADD_TEAMLESS).on(INNODB),
    cure("a lock on a missing row", "unique-constraint", SERVERS, USERS, &[LOCK_USER, ADD_USER],
        &[Keep(FIND_USER), Keep((StopOnDuplicate, ADD_USER.1))]).within_transaction(),
    cure("on conflict, no key", "unique-constraint", ON_CONFLICT_ENGINES, USERS, &[ON_CONFLICT], &[Keep(ON_CONFLICT)]),
    cure("an upsert on two keys", "unique-constraint", INNODB, HANDLES, &[SAVE_HANDLE],
        &[Advised(IgnoreDuplicate), Advised(StopUnlessChanged)]),

    cure("update, else insert", "upsert", EVERY, VISITS, &[COUNT_VISIT, ADD_USER], &[Advised(GoOn)]),
    cure("an upsert on a partial key", "upsert", EVERY, SOFT_DELETED, &[
        (Then::WinIfChanged, "UPDATE users SET visits = visits + 1 WHERE email = {email} AND deleted_at IS NULL"),
        ADD_USER], &[Advised(GoOn)]),
    cure("an upsert with awkward names", "upsert", EVERY, AWKWARD_NAMES, &[
        (Then::WinIfChanged, r#"UPDATE $SCHEMA."Order" SET "select" = "select" + 1 WHERE "group" = {team}"#),
        (GoOn, r#"INSERT INTO $SCHEMA."Order" ("group", "E-mail's") VALUES ({team}, 'it''s')"#)],
        &[AdvisedWith(GoOn, "group", "team")]),

    cure("get or create", "upsert", SERVERS, USERS, &[(Then::WinIfFound, FIND_USER.1), ADD_USER], &[
        Keep((Then::Keep("others"), "SELECT count(*) FROM shipments")), Advised(GoOn), Advised(Then::Keep("id"))])
        .within_transaction(),
    cure("get or create on SQLite", "upsert", &[Sqlite], USERS, &[(Then::WinIfFound, FIND_USER.1), ADD_USER],
        &[Advised(GoOn), Advised(Then::Keep("id"))]),
    cure("insert ignore", "upsert", INNODB, ONE_LONG_EMAIL, &[INSERT_IGNORE], &[Advised(Then::StopOnError)]),

    cure("a counter", "conditional-update", EVERY, STOCK, &[READ_STOCK, WRITE_STOCK], &[Advised(GoOn)]),
    cure("the last item", "conditional-update", EVERY, LAST_ITEM, &[CHECK_STOCK, TAKE], &[Advised(StopUnlessChanged)]),
    cure("an ignored count", "conditional-update", EVERY, LAST_ITEM, &[(GoOn, TAKE_IF_THERE.1), SHIP],
        &[Keep(TAKE_IF_THERE), Keep(SHIP)]),
    cure("a single-use token", "guarded-transition", EVERY, TOKENS, SPEND_TOKEN, &[Advised(StopUnlessChanged), Keep(SHIP)]),

    cure("slow work between read and write", "version-column", EVERY, STOCK,
        &[READ_STOCK, (Then::SlowWork, "SELECT 1"), RECOMPUTE],
        &[Keep((KeepBoth("stock", "old_version"), "SELECT stock, version FROM items WHERE id = {id}")),
          Keep((Then::SlowWork, "SELECT 1")), AdvisedWith(StopUnlessChanged, "stock", "decayed(stock)")]),

    cure("logic over a row", "row-lock", SERVERS, STOCK, &[READ_STOCK, RECOMPUTE],
        &[Advised(Then::Keep("stock")), Keep(RECOMPUTE)]).into_transaction(),
    cure("logic over a row on SQLite", "row-lock", &[Sqlite], STOCK, &[READ_STOCK, RECOMPUTE],
        &[Keep(READ_STOCK), Keep(RECOMPUTE)]),
    cure("a queue", "row-lock", SERVERS, JOBS, &[PICK_JOB, CLAIM_JOB],
        &[Advised(KeepOrStop("id")), Advised(GoOn)]).into_transaction(),
    cure("a queue on SQLite", "row-lock", &[Sqlite], JOBS, &[PICK_JOB, CLAIM_JOB], &[Keep(PICK_JOB), Keep(CLAIM_JOB)]),
    cure("a claim by subquery", "row-lock", &[Postgres], JOBS, &[CLAIM_BY_SUBQUERY],
        &[Advised(KeepOrStop("id")), Advised(GoOn)]).into_transaction(),
    cure("a lock in autocommit", "row-lock", SERVERS, STOCK, &[LOCK_STOCK, WRITE_STOCK],
        &[Advised(Then::Keep("stock")), Keep(WRITE_STOCK)]).into_transaction(),
    cure("a transfer", "row-lock", SERVERS, TRANSFER, &[DEBIT, CREDIT],
        &[Advised(GoOn), Keep(DEBIT), Keep(CREDIT)]).within_transaction(),
    cure("a deferred upgrade", "row-lock", &[Sqlite], STOCK, &[READ_STOCK, WRITE_STOCK],
        &[Keep(READ_STOCK), Keep(WRITE_STOCK)]).within_transaction(),

    cure("overlapping bookings", "parent-lock", SERVERS, BOOKINGS, CLASH_THEN_BOOK, GUARDED_BOOKING).into_transaction(),
    cure("overlapping bookings on SQLite", "parent-lock", &[Sqlite], BOOKINGS, CLASH_THEN_BOOK,
        &[Keep(FIND_CLASH), Keep(BOOK)]),
    cure("a lock after a plain read", "parent-lock", INNODB, BOOKINGS, &[PLAIN_READ, LOCK_ROOM, FIND_CLASH, BOOK],
        &[AdvisedWith(GoOn, "id", "room_id"), Keep(PLAIN_READ), Keep(FIND_CLASH), Keep(BOOK)]).within_transaction(),

    Cure { before: |_| Mode::RepeatableRead, ..cure("a lock at REPEATABLE READ", "parent-lock", &[Postgres], BOOKINGS,
        &[LOCK_ROOM, FIND_CLASH, BOOK],
        &[Advised(GoOn), AdvisedWith(GoOn, "id", "room_id"), Keep(FIND_CLASH), Keep(BOOK)]).into_transaction() },

    cure("a repeated message", "idempotency-key", ON_CONFLICT_ENGINES, MESSAGES, HANDLE_MESSAGE,
        &[Advised(StopUnlessChanged), Keep(SHIP)]).into_transaction(),
    cure("a repeated message on InnoDB", "idempotency-key", INNODB, MESSAGES, HANDLE_MESSAGE,
        &[Advised(StopOnDuplicate), Keep(SHIP)]).into_transaction(),

    cure("the next number", "advisory-lock", &[Postgres], INVOICES, NEXT_INVOICE,
        &[Advised(GoOn), Keep(LAST_INVOICE), Keep(ADD_INVOICE)]).into_transaction(),
    cure("the next number on InnoDB", "advisory-lock", INNODB, INVOICES, NEXT_INVOICE,
        &[AdvisedAround, Keep(LAST_INVOICE), Keep(ADD_INVOICE)]).into_transaction(),
    cure("the next number on SQLite", "advisory-lock", &[Sqlite], INVOICES, NEXT_INVOICE,
        &[Keep(LAST_INVOICE), Keep(ADD_INVOICE)]),

    cure("do nothing, returning", "correction", ON_CONFLICT_ENGINES, UNIQUE_USERS, &[SKIP_RETURNING],
        &[Advised(GoOn), Advised(Then::Keep("id"))]),
    cure("a swallowed duplicate", "correction", &[Postgres], GIFTED_USERS, GIFT_THEN_ADD,
        &[Keep(SEND_GIFT), Advised(GoOn)]).within_transaction(),
];
