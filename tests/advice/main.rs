//! What advice says for a given problem. `tests/engines` runs its SQL.
#![allow(clippy::unwrap_used, reason = "a helper's panic fails its test")]

#[path = "../common/mod.rs"]
mod common;
mod compiles;
mod problems;

use racelint::advice::Remedy;
use racelint::engine::Engine::{self, *};
use racelint::library::Library::{self, *};
use racelint::sql;

use crate::common::assert_contains;
use crate::problems::*;

// Both enums have these two.
const POSTGRES: Option<Engine> = Some(Engine::Postgres);
const MYSQL: Option<Engine> = Some(Engine::Mysql);

#[test]
fn a_conditional_update_has_each_engines_placeholders() {
    let shop = database(SCHEMA);
    for (engine, [amount, id, wanted]) in [
        (POSTGRES, ["$1", "$2", "$3"]),
        (Some(Sqlite), ["?1", "?2", "?3"]),
        (MYSQL, ["?"; 3]),
        (None, ["?"; 3]),
    ] {
        let fix = TAKE.fix(&shop, engine, Sqlx);
        let update = format!(
            "UPDATE items SET stock = stock - {amount} WHERE id = {id} AND stock >= {wanted}"
        );
        assert_eq!(fix.sql, [update]);
        assert_contains(&fix.text, "Values for the UPDATE: amount, id, wanted.");
    }
}

#[test]
fn an_orm_user_gets_that_orm_and_quotes_stay_text() {
    let shop = database(SCHEMA);
    let fix = TRANSITION.fix(&shop, POSTGRES, Diesel);
    assert_contains(&fix.text, ".filter(items::state.eq(\"it's new\"))");
    assert_contains(&fix.sql[0], "AND state = 'it''s new' AND sold_at IS NULL");
    let fix = TRANSITION.fix(&shop, POSTGRES, SeaOrm);
    assert_contains(&fix.text, ".filter(items::Column::SoldAt.is_null())");
}

#[test]
fn an_optional_field_is_not_taken_for_a_relative_update() {
    let fix = PATCH.fix(&database(SCHEMA), POSTGRES, Diesel);
    assert_contains(&fix.text, "sold_at.map(|value| items::sold_at.eq(value))");
    assert_contains(&fix.text, "items::stock.eq(items::stock - amount)");
    assert_contains(&fix.text, ".execute(conn)?;\n    if rows == 0");
}

#[test]
fn a_row_alias_needs_a_server_that_is_known_to_be_mysql() {
    let shop = database(SCHEMA);
    let upsert = |known| {
        let fix = OVERWRITE.fix_with(&shop, MYSQL, Sqlx, |problem| {
            problem.excludes_mariadb = known
        });
        fix.sql.last().unwrap().clone()
    };
    assert_contains(
        &upsert(true),
        "AS new ON DUPLICATE KEY UPDATE stock = new.stock",
    );
    assert_contains(
        &upsert(false),
        "?) ON DUPLICATE KEY UPDATE stock = VALUES(stock)",
    );
}

#[test]
fn innodb_never_counts_a_no_op_upsert() {
    let fix = COUNTED_IGNORE.fix(&database(SCHEMA), MYSQL, Sqlx);
    assert_eq!(fix.sql, ["INSERT INTO items (id) VALUES (?)"]);
    assert_contains(&fix.text, "is_unique_violation");
}

#[test]
fn innodb_reads_a_skipped_row_with_a_lock_inside_a_transaction() {
    let shop = database(SCHEMA);
    let fix = GET_OR_CREATE.fix_with(&shop, MYSQL, Sqlx, |problem| problem.in_transaction = true);
    assert!(fix.sql.last().unwrap().ends_with("FOR UPDATE"), "{fix:?}");
}

#[test]
fn innodb_gets_no_upsert_that_another_key_could_catch() {
    let shop = database(&format!(
        "{SCHEMA} CREATE UNIQUE INDEX other ON items (stock);"
    ));
    let fix = OVERWRITE.fix(&shop, Some(Mariadb), Sqlx);
    let [.., insert, update] = &fix.sql[..] else {
        panic!("{fix:?}")
    };
    assert_eq!(
        insert,
        "INSERT INTO items (shop_id, type, stock) VALUES (?, ?, ?)"
    );
    assert_eq!(
        update,
        "UPDATE items SET stock = ? WHERE shop_id = ? AND type = ?"
    );
}

#[test]
fn a_key_that_exists_is_named_and_not_added() {
    let key = "CREATE UNIQUE INDEX live ON items (type) WHERE sold_at IS NULL;";
    let shop = database(&format!("{SCHEMA} {key}"));
    let case = Case {
        key_filter: "sold_at IS NULL",
        ..OVERWRITE
    };
    let fix = case.fix_with(&shop, POSTGRES, Sqlx, |problem| problem.key_exists = true);
    assert_eq!(fix.sql.len(), 1);
    assert_contains(
        &fix.sql[0],
        "ON CONFLICT (type) WHERE sold_at IS NULL DO UPDATE",
    );
}

#[test]
fn a_new_key_does_not_take_an_old_keys_name() {
    let shop = database(&format!(
        "{SCHEMA} CREATE UNIQUE INDEX items_shop_id_type_key ON items (stock);"
    ));
    let fix = NEW_KEY.fix(&shop, POSTGRES, Sqlx);
    assert_eq!(
        fix.sql[1],
        "CREATE UNIQUE INDEX items_shop_id_type_key2 ON items (shop_id, type)"
    );
}

#[test]
fn a_set_that_is_replaced_is_not_made_unique() {
    let shop = database(&format!(
        "{SCHEMA} CREATE UNIQUE INDEX pair ON items (shop_id, type);"
    ));
    let case = Case {
        read: "DELETE FROM items WHERE shop_id = $1",
        key: "shop_id",
        ..GET_OR_CREATE
    };
    assert_eq!(
        case.fix(&shop, POSTGRES, Sqlx).sql,
        ["SELECT id FROM shops WHERE id = $1 FOR UPDATE"]
    );
}

#[test]
fn an_index_is_never_asked_to_test_the_time() {
    let case = Case {
        key_filter: "sold_at > now()",
        ..NEW_KEY
    };
    assert_eq!(case.fix(&database(SCHEMA), POSTGRES, Sqlx).sql, [""; 0]);
}

#[test]
fn an_aggregate_is_not_locked_and_sqlite_gets_no_row_lock() {
    let shop = database(SCHEMA);
    let case = Case {
        read: "SELECT max(stock) FROM items WHERE id = $1",
        ..ROW_LOCK
    };
    assert_eq!(
        case.fix(&shop, POSTGRES, Sqlx).sql,
        ["SELECT 1 FROM items WHERE id = $1 FOR UPDATE"]
    );
    assert_eq!(case.fix(&shop, None, Rusqlite).sql, ["BEGIN IMMEDIATE"]);
}

#[test]
fn a_read_of_every_row_is_not_what_gets_locked() {
    let case = Case {
        read: "SELECT id, stock FROM items WHERE stock > 0",
        ..ROW_LOCK
    };
    assert_eq!(
        case.fix(&database(SCHEMA), POSTGRES, Sqlx).sql,
        ["SELECT 1 FROM items WHERE id = $1 FOR UPDATE"]
    );
}

#[test]
fn a_time_is_not_moved_by_a_number() {
    let shop = database("CREATE TABLE items (id BIGINT PRIMARY KEY, stock DATETIME);");
    assert_eq!(TAKE.fix(&shop, MYSQL, Sqlx).sql, [""; 0]);
}

#[test]
fn a_wider_key_is_pointed_out() {
    let shop = database(&format!(
        "{SCHEMA} CREATE UNIQUE INDEX wide ON items (shop_id, type, state);"
    ));
    assert_contains(
        &NEW_KEY.fix(&shop, POSTGRES, Sqlx).text,
        "The key wide lets several rows",
    );
}

#[test]
fn a_statement_that_cannot_be_written_faithfully_is_left_out() {
    let shop = database(SCHEMA);
    for write in [
        "UPDATE items SET stock = $2 FROM shops WHERE shops.id = shop_id AND items.id = $1",
        "UPDATE items SET stock = $2 WHERE EXISTS (SELECT 1 FROM shops WHERE id = $1)",
        "UPDATE items SET stock = $2 WHERE sold_at > now() - interval '1 day'",
        "UPDATE items SET stock = $2 WHERE id = $1 AND maybe(state = 'new')",
        "UPDATE __hole0 SET stock = $2 WHERE id = $1",
    ] {
        let fix = Case { write, ..TAKE }.fix(&shop, POSTGRES, Sqlx);
        assert_eq!(fix.sql, [""; 0], "{write}");
    }
}

#[test]
fn with_any_parts_missing_there_is_advice_and_its_sql_parses() {
    let shop = database(SCHEMA);
    let mut random = fastrand::Rng::with_seed(5);
    let engines = [POSTGRES, MYSQL, Some(Mariadb), Some(Sqlite), None];
    let libraries: [Library; 5] = [Sqlx, Diesel, SeaOrm, Sql, Unknown];
    for case in ALL.iter().cycle().take(ALL.len() * 60) {
        let (engine, library) = (
            random.choice(engines).unwrap(),
            random.choice(libraries).unwrap(),
        );
        let fix = case.fix_with(&shop, engine, library, |problem| {
            let mut keep = || random.u8(..4) > 0;
            problem.read = problem.read.filter(|_| keep());
            problem.write = problem.write.filter(|_| keep());
            problem.table = problem.table.filter(|_| keep());
            problem.parent = problem.parent.filter(|_| keep());
            problem.column = problem.column.filter(|_| keep());
            problem.change = problem.change.filter(|_| keep());
            problem.key.retain(|_| keep());
            problem.precondition.retain(|_| keep());
            (problem.key_exists, problem.in_transaction) = (!keep(), !keep());
        });
        assert_eq!(fix.name, case.remedy.name());
        assert!(fix.text.len() > 20, "{case:?} {fix:?}");
        assert!(
            case.remedy != Remedy::Correction || !fix.text.contains("--explain"),
            "{case:?}"
        );
        for statement in &fix.sql {
            let parsed = sql::parse(statement, engine);
            assert!(
                matches!(&parsed[..], [one] if one.statement.is_ok()),
                "{statement}: {parsed:?}"
            );
            let is_write = statement.starts_with("UPDATE") || statement.starts_with("DELETE");
            assert!(!is_write || statement.contains(" WHERE "), "{statement}");
        }
    }
}
