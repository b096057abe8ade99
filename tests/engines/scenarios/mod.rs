//! What two copies of a request do to each other on each engine.

pub mod worlds;

use self::worlds::*;
use crate::play::Outcome::{self, *};
use crate::request::Then::*;
use crate::request::{Template, World};

pub struct Scenario {
    pub name: &'static str,
    /// PostgreSQL, MySQL and MariaDB in autocommit and at READ COMMITTED, REPEATABLE READ and
    /// SERIALIZABLE; then SQLite in autocommit, DEFERRED and IMMEDIATE. `W`: wrong data. `F`: a
    /// failed request. `c`: clean. `.`: no such syntax, or the scenario means nothing there.
    pub record: &'static str,
    pub world: World,
    pub steps: &'static [Template],
    pub exception: Option<Exception>,
}

/// A deliberate departure from "an error means wrong data, a warning a failed request".
#[derive(Clone, Copy)]
pub struct Exception {
    pub observed: Outcome,
    pub reported_as: Outcome,
    pub reason: &'static str,
}

const fn scenario(
    name: &'static str,
    record: &'static str,
    world: World,
    steps: &'static [Template],
) -> Scenario {
    Scenario {
        name,
        record,
        world,
        steps,
        exception: None,
    }
}

impl Scenario {
    const fn except(
        mut self,
        observed: Outcome,
        reported_as: Outcome,
        reason: &'static str,
    ) -> Self {
        self.exception = Some(Exception {
            observed,
            reported_as,
            reason,
        });
        self
    }
}

#[rustfmt::skip]
pub const ALL: &[Scenario] = &[
    // Create if absent.
    scenario("check, insert", "WWWF WWWF WWWF WFc", USERS, &[FIND_USER, ADD_USER]),
    scenario("check, insert, under a key", "FFFF FFFF FFFF FFc", UNIQUE_USERS, &[FIND_USER, ADD_USER]),
    scenario("check, insert, duplicate handled", "cccF cccF cccF cFc", UNIQUE_USERS,
        &[FIND_USER, (StopOnDuplicate, ADD_USER.1)]),
    scenario("lock a missing row, insert", "WWWF WWFF WWFF ...", USERS, &[LOCK_USER, ADD_USER]),
    scenario("lock a missing row, insert, under a key", ".FFF .FFF .FFF ...", UNIQUE_USERS,
        &[LOCK_USER, ADD_USER]),
    scenario("insert where not exists", "WWWF FWFF FWFF ccc", USERS, &[(StopUnlessChanged,
        "INSERT INTO users (email) SELECT {email} FROM (SELECT 1) one \
         WHERE NOT EXISTS (SELECT 1 FROM users WHERE email = {email})")]),
    scenario("update, else insert", "WWWF WWFF WWFF Wcc", USERS, &[COUNT_VISIT, ADD_USER]),
    scenario("update, else insert, under a key", "FFFF FFFF FFFF Fcc", UNIQUE_USERS, &[COUNT_VISIT, ADD_USER]),
    scenario("delete, insert", "WWWF WWFF WWFF Wcc", USERS, &[DELETE_USER, ADD_USER])
        .except(WrongData, FailedRequest, "replacing rows is often done by one writer only"),
    scenario("merge", "WWWF .... .... ...", USERS, &[(GoOn,
        "MERGE INTO users USING (SELECT {email}::text AS email) given ON users.email = given.email \
         WHEN MATCHED THEN UPDATE SET visits = users.visits + 1 \
         WHEN NOT MATCHED THEN INSERT (email) VALUES (given.email)")]),
    scenario("a NULL in the key", "WWWF WWWF WWWF WFc", TEAM_USERS, &[
        (StopIfFound, "SELECT id FROM users WHERE email = {email} AND team IS NULL"),
        (StopOnDuplicate, ADD_USER.1)]),
    scenario("a row outside a partial key", "WWWF .... .... WFc", PARTLY_UNIQUE_USERS,
        &[FIND_USER, (StopOnDuplicate, ADD_USER.1)]),
    scenario("check lower(email), key on email", "WWWF cccF cccF WFc", MIXED_CASE_USERS, &[
        (StopIfFound, "SELECT id FROM users WHERE lower(email) = lower({email})"),
        (StopOnDuplicate, ADD_USER.1)]),

    // Upserts, and get or create.
    scenario("on conflict", "ccFF .... .... ccc", UNIQUE_USERS, &[ON_CONFLICT]),
    scenario("on conflict, no key", "FFFF .... .... FFF", USERS, &[ON_CONFLICT])
        .except(FailedRequest, WrongData, "the statement can never run"),
    scenario("on duplicate key", ".... cccc cccc ...", UNIQUE_USERS, &[ON_DUPLICATE_KEY]),
    scenario("on duplicate key, no key", ".... WWWW WWWW ...", USERS, &[ON_DUPLICATE_KEY]),
    scenario("on duplicate key, two keys", ".... WWWW WWWW ...", HANDLES, &[SAVE_HANDLE]),
    scenario("insert ignore", ".... WWWW WWWW ...", LONG_EMAIL, &[INSERT_IGNORE])
        .except(WrongData, FailedRequest, "it takes a bad value to do harm"),
    scenario("count a no-op upsert", ".... WWWW WWWW ...", WELCOMED_USERS, &[
        (StopUnlessChanged, "INSERT INTO users (email) VALUES ({email}) ON DUPLICATE KEY UPDATE id = id"),
        (GoOn, "INSERT INTO shipments (item) VALUES (1)")]),
    scenario("do nothing, returning", "FFFF .... .... FFF", UNIQUE_USERS, &[SKIP_RETURNING]),
    scenario("do nothing, select", "ccFF .... .... ccc", UNIQUE_USERS, &[
        (GoOn, "INSERT INTO users (email) VALUES ({email}) ON CONFLICT (email) DO NOTHING"),
        (Keep("id"), FIND_USER.1)]),
    scenario("swallow a duplicate, commit", "cWWW cccc cccc ccc", GIFTED_USERS, GIFT_THEN_ADD),

    // One existing row.
    scenario("read, write", "WWFF WWWF WWWF WFc", STOCK, &[READ_STOCK, WRITE_STOCK]),
    scenario("read for update, write", "WcFF Wccc Wccc ...", STOCK, &[LOCK_STOCK, WRITE_STOCK]),
    scenario("read for share, write", "WFFF WFFF WFFF ...", STOCK,
        &[(Keep("stock"), "SELECT stock FROM items WHERE id = {id} FOR SHARE"), WRITE_STOCK]),
    scenario("read for no key update, write", "WcFF .... .... ...", STOCK,
        &[(Keep("stock"), "SELECT stock FROM items WHERE id = {id} FOR NO KEY UPDATE"), WRITE_STOCK]),
    scenario("read for key share, write", "WWFF .... .... ...", STOCK,
        &[(Keep("stock"), "SELECT stock FROM items WHERE id = {id} FOR KEY SHARE"), WRITE_STOCK]),
    scenario("plain read, read for update, write", "WcFF Wccc Wccc ...", STOCK,
        &[PLAIN_READ, LOCK_STOCK, WRITE_STOCK]),
    scenario("plain read, lock, read, write", "WcFF WcWc WcWc ...", STOCK, &[
        PLAIN_READ, (GoOn, "SELECT id FROM items WHERE id = {id} FOR UPDATE"), READ_STOCK, WRITE_STOCK]),
    scenario("touch the row, read, write", "WcFF Wccc Wccc Wcc", STOCK, &[
        (GoOn, "UPDATE items SET edits = edits + 1 WHERE id = {id}"), READ_STOCK, WRITE_STOCK]),
    scenario("relative update", "ccFF cccc cccc ccc", STOCK, &[TAKE]),
    scenario("version column", "ccFF cccF cccF cFc", STOCK, &[
        (KeepBoth("stock", "edits"), "SELECT stock, edits FROM items WHERE id = {id}"),
        (StopUnlessChanged,
         "UPDATE items SET stock = {stock - amount}, edits = edits + 1 WHERE id = {id} AND edits = {edits}")]),
    scenario("check, relative update", "WWFF WWWF WWWF WFc", LAST_ITEM, &[CHECK_STOCK, TAKE]),
    scenario("check, relative update, under a CHECK", "FFFF FFFF FFFF FFc", CHECKED_LAST_ITEM, &[CHECK_STOCK, TAKE]),
    scenario("conditional update", "ccFF cccc cccc ccc", LAST_ITEM, &[TAKE_IF_THERE, SHIP]),
    scenario("conditional update, count ignored", "WWWW WWWW WWWW WWW", LAST_ITEM, &[(GoOn, TAKE_IF_THERE.1), SHIP]),
    scenario("single-use token", "WWFF WWWF WWWF WFc", TOKENS, SPEND_TOKEN),
    scenario("record a message, no key", "WWWF WWWF WWWF WFc", MESSAGES, HANDLE_MESSAGE),

    // Next numbers and job claims.
    scenario("max + 1", "WWWF WWWF WWWF WFc", INVOICES, NEXT_INVOICE),
    scenario("max + 1, under a key", "FFFF FFFF FFFF FFc", UNIQUE_INVOICES, NEXT_INVOICE),
    scenario("max + 1, one statement", "WWWF FWFF FWFF ccc", INVOICES, &[(GoOn,
        "INSERT INTO invoices (number) SELECT max(number) + 1 FROM invoices")]),
    scenario("claim by select, update", "WWFF WWWF WWWF WFc", JOBS, &[PICK_JOB, CLAIM_JOB]),
    scenario("claim by skip locked, update", "Wccc Wccc Wccc ...", JOBS, &[(KeepOrStop("id"),
        "SELECT id FROM jobs WHERE state = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED"), CLAIM_JOB]),
    scenario("claim by subquery", "WWFF .... .... ccc", JOBS, &[CLAIM_BY_SUBQUERY]),
    scenario("claim by locking subquery", "cccc .... .... ...", JOBS, &[(StopUnlessChanged,
        "UPDATE jobs SET state = 'running', runs = runs + 1 WHERE id = \
         (SELECT id FROM jobs WHERE state = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)")]),
    scenario("the new id by max", "WWcc WWWW WWWW Wcc", OWNED_ROWS, ID_BY_MAX),

    // Rules over a set of rows.
    scenario("overlap check, insert", "WWWF WWWF WWWF WFc", BOOKINGS, &[FIND_CLASH, BOOK]),
    scenario("locking overlap check, insert", "WWWF WWFF WWFF ...", BOOKINGS, &[(StopIfFound,
        "SELECT id FROM bookings WHERE room_id = {room_id} AND starts < {ends} AND ends > {starts} FOR UPDATE"), BOOK]),
    scenario("count, insert", "WWWF WWWF WWWF WFc", ONE_PLACE_LEFT,
        &[(StopIfAtLeast(3), "SELECT count(*) FROM bookings WHERE room_id = {room_id}"), BOOK])
        .except(WrongData, FailedRequest, "a quota overrun by one is often tolerated"),
    scenario("parent lock first", "WcWF Wccc Wccc ...", BOOKINGS, &[LOCK_ROOM, FIND_CLASH, BOOK]),
    scenario("plain read, parent lock", "WcWF WcWc WcWc ...", BOOKINGS, &[PLAIN_READ, LOCK_ROOM, FIND_CLASH, BOOK]),
    scenario("parent update first", "WcFF Wccc Wccc Wcc", BOOKINGS, &[TOUCH_ROOM, FIND_CLASH, BOOK]),
    scenario("transaction advisory lock", "WcWF .... .... ...", BOOKINGS,
        &[(GoOn, "SELECT pg_advisory_xact_lock({room_id})"), FIND_CLASH, BOOK]),
    scenario("advisory lock on a pool", "W... .... .... ...", STOCK, &[
        (GoOn, "pool: SELECT pg_advisory_lock({id})"), READ_STOCK, WRITE_STOCK,
        (GoOn, "pool: SELECT pg_advisory_unlock({id})")]),
    scenario("GET_LOCK on a pool", ".... W... W... ...", STOCK, &[
        (KeepIfPositive("held"), "pool: SELECT GET_LOCK('stock', 10)"), READ_STOCK, WRITE_STOCK,
        (GoOn, "pool: SELECT RELEASE_LOCK('stock')")]),

    // Deadlocks, and a transaction that is not the whole story.
    scenario("updates in the caller's order", "cFFF cFFF cFFF ccc", TRANSFER, &[DEBIT, CREDIT]),
    scenario("lock in key order, update", ".cFF .ccc .ccc ...", TRANSFER, &[
        (GoOn, "SELECT id FROM items WHERE id IN ({first}, {second}) ORDER BY id FOR UPDATE"), DEBIT, CREDIT]),
    scenario("insert a child, lock its parent", ".FFF .FFF .FFF ...", SHARED_ROOM, &[BOOK, LOCK_ROOM]),
    scenario("read its own write on the pool", "cFFF cFFF cFFF cFF", OWNED_ROWS, &[
        (GoOn, "INSERT INTO notes (owner) VALUES ({owner})"),
        (Keep("id"), "pool: SELECT id FROM notes WHERE owner = {owner}")]),
];
