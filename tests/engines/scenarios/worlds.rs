//! The tables and statements that scenarios share.

use crate::request::Then::*;
use crate::request::Value::{self, Int, Text};
use crate::request::{Template, World};

macro_rules! users {
    ($($more:literal)?) => {
        concat!(
            "CREATE TABLE shipments (item BIGINT); \
             CREATE TABLE users (id $ID, email VARCHAR(20) NOT NULL, team BIGINT, \
                                 visits BIGINT NOT NULL DEFAULT 1);",
            $($more)?
        )
    };
}

pub const USERS: World = World {
    schema: users!("CREATE INDEX by_email ON users (email);"),
    rows: "INSERT INTO users (email) VALUES ('a'), ('z')",
    arguments: &[("email", [Text("m"); 2]), ("amount", [Int(1); 2])],
    damage: "SELECT count(*) - 1 FROM users WHERE lower(email) = 'm'",
};
pub const UNIQUE_USERS: World = World {
    schema: users!("CREATE UNIQUE INDEX by_email ON users (email);"),
    ..USERS
};
pub const TEAM_USERS: World = World {
    schema: users!("CREATE UNIQUE INDEX by_email ON users (email, team);"),
    ..USERS
};
pub const PARTLY_UNIQUE_USERS: World = World {
    schema: users!("CREATE UNIQUE INDEX by_email ON users (email) WHERE team IS NOT NULL;"),
    ..USERS
};
pub const MIXED_CASE_USERS: World = World {
    arguments: &[("email", [Text("m"), Text("M")])],
    ..UNIQUE_USERS
};
pub const LONG_EMAIL: World = World {
    arguments: &[("email", [Text("more-than-twenty-characters"); 2])],
    damage: "SELECT count(*) FROM users WHERE length(email) = 20",
    ..UNIQUE_USERS
};
pub const WELCOMED_USERS: World = World {
    damage: "SELECT count(*) - 1 FROM shipments",
    ..UNIQUE_USERS
};
pub const GIFTED_USERS: World = World {
    damage: "SELECT $WINS - count(*) FROM shipments",
    ..UNIQUE_USERS
};
pub const FIND_USER: Template = (StopIfFound, "SELECT id FROM users WHERE email = {email}");
pub const LOCK_USER: Template = (
    StopIfFound,
    "SELECT id FROM users WHERE email = {email} FOR UPDATE",
);
pub const ADD_USER: Template = (GoOn, "INSERT INTO users (email) VALUES ({email})");
pub const DELETE_USER: Template = (GoOn, "DELETE FROM users WHERE email = {email}");
pub const COUNT_VISIT: Template = (
    WinIfChanged,
    "UPDATE users SET visits = visits + 1 WHERE email = {email}",
);
pub const ON_CONFLICT: Template = (
    GoOn,
    "INSERT INTO users (email) VALUES ({email}) \
     ON CONFLICT (email) DO UPDATE SET visits = users.visits + 1",
);
pub const ON_DUPLICATE_KEY: Template = (
    GoOn,
    "INSERT INTO users (email) VALUES ({email}) ON DUPLICATE KEY UPDATE visits = visits + 1",
);
pub const INSERT_IGNORE: Template = (GoOn, "INSERT IGNORE INTO users (email) VALUES ({email})");
pub const SKIP_RETURNING: Template = (
    Keep("id"),
    "INSERT INTO users (email) VALUES ({email}) ON CONFLICT (email) DO NOTHING RETURNING id",
);
pub const SEND_GIFT: Template = (GoOn, "INSERT INTO shipments (item) VALUES (1)");
pub const GIFT_THEN_ADD: &[Template] = &[SEND_GIFT, (IgnoreDuplicate, ADD_USER.1)];

/// Two people want one handle.
pub const HANDLES: World = World {
    schema: "CREATE TABLE profiles (email VARCHAR(20) PRIMARY KEY, \
             handle VARCHAR(20) NOT NULL UNIQUE, bio VARCHAR(20) NOT NULL);",
    rows: "INSERT INTO profiles VALUES ('z', 'z', 'z')",
    arguments: &[
        ("email", [Text("a"), Text("b")]),
        ("handle", [Text("cat"); 2]),
        ("bio", [Text("a"), Text("b")]),
    ],
    damage: "SELECT count(*) FROM profiles WHERE bio <> email",
};
pub const SAVE_HANDLE: Template = (
    GoOn,
    "INSERT INTO profiles (email, handle, bio) VALUES ({email}, {handle}, {bio}) \
     ON DUPLICATE KEY UPDATE bio = VALUES(bio)",
);

macro_rules! items {
    ($($check:literal)?) => {
        concat!(
            "CREATE TABLE shipments (item BIGINT); \
             CREATE TABLE settings (id BIGINT PRIMARY KEY); \
             CREATE TABLE items (id BIGINT PRIMARY KEY, edits BIGINT NOT NULL DEFAULT 0, \
                                 stock BIGINT NOT NULL",
            $($check,)?
            ");"
        )
    };
}

const ONE: [Value; 2] = [Int(1); 2];

pub const STOCK: World = World {
    schema: items!(),
    rows: "INSERT INTO settings VALUES (1); INSERT INTO items (id, stock) VALUES (1, 9), (2, 9)",
    arguments: &[("id", ONE), ("amount", ONE)],
    damage: "SELECT abs(9 - $WINS - stock) FROM items WHERE id = 1",
};
pub const LAST_ITEM: World = World {
    rows: "INSERT INTO items (id, stock) VALUES (1, 1)",
    damage: "SELECT $WINS - 1",
    ..STOCK
};
pub const CHECKED_LAST_ITEM: World = World {
    schema: items!(", CHECK (stock >= 0)"),
    ..LAST_ITEM
};
pub const TRANSFER: World = World {
    arguments: &[("first", [Int(1), Int(2)]), ("second", [Int(2), Int(1)])],
    damage: "SELECT abs(a.stock + b.stock - 18) FROM items a, items b WHERE a.id = 1 AND b.id = 2",
    ..STOCK
};
pub const PLAIN_READ: Template = (Keep("setting"), "SELECT id FROM settings");
pub const READ_STOCK: Template = (Keep("stock"), "SELECT stock FROM items WHERE id = {id}");
pub const LOCK_STOCK: Template = (
    Keep("stock"),
    "SELECT stock FROM items WHERE id = {id} FOR UPDATE",
);
pub const CHECK_STOCK: Template = (KeepIfPositive("stock"), READ_STOCK.1);
pub const WRITE_STOCK: Template = (
    GoOn,
    "UPDATE items SET stock = {stock - amount} WHERE id = {id}",
);
pub const TAKE: Template = (GoOn, "UPDATE items SET stock = stock - 1 WHERE id = {id}");
pub const TAKE_IF_THERE: Template = (
    StopUnlessChanged,
    "UPDATE items SET stock = stock - 1 WHERE id = {id} AND stock > 0",
);
pub const SHIP: Template = (GoOn, "INSERT INTO shipments (item) VALUES ({id})");
pub const DEBIT: Template = (
    GoOn,
    "UPDATE items SET stock = stock - 1 WHERE id = {first}",
);
pub const CREDIT: Template = (
    GoOn,
    "UPDATE items SET stock = stock + 1 WHERE id = {second}",
);

pub const TOKENS: World = World {
    schema: "CREATE TABLE shipments (item BIGINT); \
             CREATE TABLE tokens (id BIGINT PRIMARY KEY, used_at BIGINT);",
    rows: "INSERT INTO tokens (id) VALUES (1)",
    arguments: &[("id", ONE), ("used_at", [Int(7), Int(8)])],
    damage: "SELECT count(*) - 1 FROM shipments",
};
pub const SPEND_TOKEN: &[Template] = &[
    (
        KeepOrStop("found"),
        "SELECT id FROM tokens WHERE id = {id} AND used_at IS NULL",
    ),
    (
        GoOn,
        "UPDATE tokens SET used_at = {used_at} WHERE id = {id}",
    ),
    SHIP,
];

pub const MESSAGES: World = World {
    schema: "CREATE TABLE shipments (item BIGINT); \
             CREATE TABLE processed_messages (message_id BIGINT NOT NULL);",
    rows: "INSERT INTO processed_messages VALUES (9)",
    arguments: &[("id", ONE), ("message_id", ONE)],
    ..TOKENS
};
pub const HANDLE_MESSAGE: &[Template] = &[
    (
        StopIfFound,
        "SELECT 1 FROM processed_messages WHERE message_id = {message_id}",
    ),
    SHIP,
    (
        GoOn,
        "INSERT INTO processed_messages (message_id) VALUES ({message_id})",
    ),
];

pub const INVOICES: World = World {
    schema: "CREATE TABLE invoices (id $ID, number BIGINT NOT NULL);",
    rows: "INSERT INTO invoices (number) VALUES (1)",
    arguments: &[("lock_name", [Text("invoices"); 2])],
    damage: "SELECT count(*) - count(DISTINCT number) FROM invoices",
};
pub const UNIQUE_INVOICES: World = World {
    schema: "CREATE TABLE invoices (id $ID, number BIGINT NOT NULL UNIQUE);",
    ..INVOICES
};
pub const LAST_INVOICE: Template = (Keep("last"), "SELECT max(number) FROM invoices");
pub const ADD_INVOICE: Template = (GoOn, "INSERT INTO invoices (number) VALUES ({last + 1})");
pub const NEXT_INVOICE: &[Template] = &[LAST_INVOICE, ADD_INVOICE];

pub const JOBS: World = World {
    schema: "CREATE TABLE jobs (id BIGINT PRIMARY KEY, state VARCHAR(9) NOT NULL DEFAULT 'new', \
             runs BIGINT NOT NULL DEFAULT 0);",
    rows: "INSERT INTO jobs (id) VALUES (1), (2), (3)",
    arguments: &[],
    damage: "SELECT max(runs) - 1 FROM jobs",
};
pub const PICK_JOB: Template = (
    KeepOrStop("id"),
    "SELECT id FROM jobs WHERE state = 'new' ORDER BY id LIMIT 1",
);
pub const CLAIM_JOB: Template = (
    GoOn,
    "UPDATE jobs SET state = 'running', runs = runs + 1 WHERE id = {id}",
);
pub const CLAIM_BY_SUBQUERY: Template = (
    StopUnlessChanged,
    "UPDATE jobs SET state = 'running', runs = runs + 1 \
     WHERE id = (SELECT id FROM jobs WHERE state = 'new' ORDER BY id LIMIT 1)",
);

/// Each request adds a note, and tags the one that it takes for its own.
pub const OWNED_ROWS: World = World {
    schema: "CREATE TABLE notes (id $ID, owner BIGINT NOT NULL); \
             CREATE TABLE tags (note BIGINT NOT NULL, owner BIGINT NOT NULL);",
    rows: "INSERT INTO notes (owner) VALUES (9)",
    arguments: &[("owner", [Int(1), Int(2)])],
    damage: "SELECT count(*) FROM tags JOIN notes ON notes.id = note WHERE notes.owner <> tags.owner",
};
pub const ID_BY_MAX: &[Template] = &[
    (GoOn, "INSERT INTO notes (owner) VALUES ({owner})"),
    (Keep("id"), "SELECT max(id) FROM notes"),
    (
        GoOn,
        "INSERT INTO tags (note, owner) VALUES ({id}, {owner})",
    ),
];

pub const BOOKINGS: World = World {
    schema: "CREATE TABLE settings (id BIGINT PRIMARY KEY); \
             CREATE TABLE rooms (id BIGINT PRIMARY KEY, edits BIGINT NOT NULL); \
             CREATE TABLE bookings (id $ID, room_id BIGINT NOT NULL, starts BIGINT NOT NULL, \
                 ends BIGINT NOT NULL, FOREIGN KEY (room_id) REFERENCES rooms (id));",
    rows: "INSERT INTO settings VALUES (1); INSERT INTO rooms VALUES (1, 0)",
    arguments: &[
        ("room_id", ONE),
        ("starts", [Int(10), Int(11)]),
        ("ends", [Int(20), Int(21)]),
    ],
    damage: "SELECT count(*) - 1 FROM bookings",
};
pub const ONE_PLACE_LEFT: World = World {
    rows: "INSERT INTO rooms VALUES (1, 0); \
           INSERT INTO bookings (room_id, starts, ends) VALUES (1, 1, 2), (1, 3, 4)",
    damage: "SELECT count(*) - 3 FROM bookings",
    ..BOOKINGS
};
pub const SHARED_ROOM: World = World {
    damage: "SELECT abs(count(*) - $WINS) FROM bookings",
    ..BOOKINGS
};
pub const FIND_CLASH: Template = (
    StopIfFound,
    "SELECT id FROM bookings WHERE room_id = {room_id} AND starts < {ends} AND ends > {starts}",
);
pub const BOOK: Template = (
    GoOn,
    "INSERT INTO bookings (room_id, starts, ends) VALUES ({room_id}, {starts}, {ends})",
);
pub const LOCK_ROOM: Template = (GoOn, "SELECT id FROM rooms WHERE id = {room_id} FOR UPDATE");
pub const TOUCH_ROOM: Template = (
    GoOn,
    "UPDATE rooms SET edits = edits + 1 WHERE id = {room_id}",
);
