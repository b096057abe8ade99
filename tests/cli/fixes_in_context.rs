//! A fix must also fit what the code does around the write.

use crate::common::{SCHEMA, assert_contains};
use crate::fixes::{fix, fix_in};

const SALES: &str = "CREATE TABLE sales (shelf_id BIGINT NOT NULL, jars_left BIGINT);";

/// The name of the fix for a lost update that writes `jars`, with these statements around it.
fn lost_update(before: &str, jars: &str, after: &str) -> serde_json::Value {
    let rest = format!(
        r#".fetch_one(pool).await?; {before}
        sqlx::query!("UPDATE shelves SET jars = $2 WHERE id = $1", id, {jars}).execute(pool).await?; {after}"#
    );
    fix("read-modify-write", &rest)
}

#[test]
fn only_a_plain_sum_becomes_a_relative_update() {
    assert_eq!(
        lost_update("", "old.jars + 2 * n", "")["name"],
        "conditional-update"
    );
    for jars in [
        "(old.jars + n) / 2",
        "old.jars * 2 + n",
        "if old.jars + n > 9 { 9 } else { old.jars + n }",
        "if old.jars + n > id { id } else { old.jars + n }",
    ] {
        assert_eq!(lost_update("", jars, "")["name"], "row-lock", "{jars}");
    }
}

#[test]
fn a_value_that_is_stored_again_needs_a_lock() {
    let sale = r#"sqlx::query!("INSERT INTO sales VALUES ($1, $2)", id, old.jars - n).execute(pool).await?;"#;
    assert_eq!(lost_update("", "old.jars - n", sale)["name"], "row-lock");
    let body = r#"let old = sqlx::query!("SELECT a, b FROM pairs WHERE id = $1", id).fetch_one(pool).await?;
        sqlx::query!("UPDATE pairs SET a = $2, b = $3 WHERE id = $1", id, old.a + n, old.b + 1).execute(pool).await?;"#;
    let schema = "CREATE TABLE pairs (id BIGINT PRIMARY KEY, a BIGINT, b BIGINT);";
    assert_eq!(
        fix_in(schema, "read-modify-write", body)["name"],
        "row-lock"
    );
}

#[test]
fn a_test_of_the_new_value_is_kept() {
    let test = "let left = old.jars - n; if left < 0 { return Ok(()); }";
    assert_contains(
        &lost_update(test, "left", "")["sql"].to_string(),
        "AND jars >= $1",
    );
    let test = "if old.jars + n > 9 { return Ok(()); }";
    assert_eq!(lost_update(test, "old.jars + n", "")["name"], "row-lock");
}

#[test]
fn a_lock_names_the_statements_that_would_wait_for_it() {
    let other = r#"sqlx::query!("UPDATE shelves SET label = 'busy' WHERE id = $1", id).execute(pool).await?;"#;
    let text = |before| lost_update(before, "old.jars * n", "")["text"].to_string();
    assert_contains(&text(other), "statements in between");
    assert!(!text("").contains("statements in between"));
}

fn get_or_create(found: &str, created: &str) -> String {
    let body = format!(
        r#"let old = sqlx::query!("SELECT id, jars FROM shelves WHERE id = $1", id).fetch_optional(pool).await?;
        if let Some(old) = old {{ {found} }} else {{
            sqlx::query!("INSERT INTO shelves (id, label, jars) VALUES ($1, 'new', $2) RETURNING label", id, n).fetch_one(pool).await?;
            {created}
        }}"#
    );
    fix_in(&format!("{SCHEMA}{SALES}"), "check-then-insert", &body).to_string()
}

#[test]
fn the_loser_of_an_insert_takes_the_path_of_a_found_row() {
    let used = r#"sqlx::query!("SELECT * FROM sales WHERE shelf_id = $1", old.id).fetch_all(pool).await?;"#;
    let sale =
        r#"sqlx::query!("INSERT INTO sales (shelf_id) VALUES ($1)", id).execute(pool).await?;"#;
    assert_contains(&get_or_create(used, ""), "Insert first");
    assert_contains(&get_or_create(used, sale), "as if the check had found it");
    let update = |jars| {
        format!(
            r#"sqlx::query!("UPDATE shelves SET jars = $2 WHERE id = $1", id, {jars}).execute(pool).await?;"#
        )
    };
    assert_contains(
        &get_or_create(&update("n"), ""),
        "EXCLUDED.jars RETURNING label",
    );
    assert_contains(
        &get_or_create(&update("if old.jars < 5 { n } else { 0 }"), ""),
        "as if the check had found it",
    );
    let refused = format!("{used} return Err(sqlx::Error::RowNotFound);");
    assert_contains(&get_or_create(&refused, ""), "unique-constraint");
}

#[test]
fn a_claim_keeps_every_column_of_its_key() {
    let schema = "CREATE TABLE jobs (shop TEXT, name TEXT, state TEXT, PRIMARY KEY (shop, name));";
    let body = r#"sqlx::query!("UPDATE jobs SET state = 'running' WHERE (shop, name) IN
        (SELECT shop, name FROM jobs WHERE state = 'new' LIMIT 1) RETURNING name").fetch_all(pool).await?;"#;
    assert_contains(
        &fix_in(schema, "check-then-update", body)["sql"].to_string(),
        "WHERE shop = $1 AND name = $2",
    );
}

#[test]
fn a_lock_on_a_due_row_asks_again_whether_it_is_due() {
    let schema = format!("CREATE TABLE rounds (id BIGINT PRIMARY KEY, due TIMESTAMPTZ); {SALES}");
    let body = r#"for id in sqlx::query_scalar!("SELECT id FROM rounds WHERE due <= now()").fetch_all(pool).await? {
            sqlx::query!("INSERT INTO sales (shelf_id) VALUES ($1)", id).execute(pool).await?;
            sqlx::query!("UPDATE rounds SET due = now() + interval '1 day' WHERE id = $1", id).execute(pool).await?;
        }"#;
    assert_contains(
        &fix_in(&schema, "check-then-update", body)["sql"].to_string(),
        "AND due <= now() FOR UPDATE",
    );
}

#[test]
fn a_guard_must_come_before_the_work() {
    let rest = r#".fetch_one(pool).await?;
        if old.label != "full" { return Ok(()); }
        sqlx::query!("INSERT INTO sales (shelf_id) VALUES ($1)", id).execute(pool).await?;
        sqlx::query!("UPDATE shelves SET label = 'sold' WHERE id = $1", id).execute(pool).await?;"#;
    assert_contains(
        &fix("check-then-update", rest)["text"].to_string(),
        "before the work",
    );
}

#[test]
fn a_key_follows_the_collation_and_spares_a_blank_default() {
    let key = |column: &str, test: &str| {
        let body = format!(
            r#"if sqlx::query!("SELECT 1 FROM tags WHERE {test}", id).fetch_optional(pool).await?.is_none() {{
                sqlx::query!("INSERT INTO tags (name) VALUES ($1)", id).execute(pool).await?;
            }}"#
        );
        fix_in(
            &format!("CREATE TABLE tags ({column});"),
            "check-then-insert",
            &body,
        )["sql"]
            .to_string()
    };
    assert_contains(
        &key("name TEXT", "name = $1 COLLATE blind"),
        "(name COLLATE blind)",
    );
    assert_contains(
        &key("name TEXT DEFAULT ''", "name = $1"),
        "(name) WHERE name <> ''",
    );
}

#[test]
fn a_best_value_is_compared_again_unless_it_is_unset() {
    let body = r#"let best = sqlx::query_scalar!("SELECT best FROM races WHERE id = $1", id).fetch_one(pool).await?;
        if best.is_some_and(|best| n <= best) { return Ok(()); }
        sqlx::query!("UPDATE races SET best = $2 WHERE id = $1", id, n).execute(pool).await?;"#;
    let schema = "CREATE TABLE races (id BIGINT PRIMARY KEY, best BIGINT);";
    assert_contains(
        &fix_in(schema, "check-then-update", body)["sql"].to_string(),
        "(best IS NULL OR best < $3)",
    );
}

#[test]
fn an_upsert_changes_no_row_that_the_update_would_not() {
    let upsert = |key: &str, seen: &str| {
        let body = format!(
            r#"let old = sqlx::query!("SELECT seen FROM desks WHERE shop = $1 AND desk = $2", id, n).fetch_optional(pool).await?;
            match old {{
                Some(_) => sqlx::query!("UPDATE desks SET seen = $3 WHERE shop = $1 AND desk = $2", id, n, Utc::now()).execute(pool).await?,
                None => sqlx::query!("INSERT INTO desks VALUES ($1, $2, $3)", id, n, {seen}).execute(pool).await?,
            }};"#
        );
        let schema = format!(
            "CREATE TABLE desks (shop BIGINT, desk BIGINT, seen TIMESTAMPTZ, PRIMARY KEY ({key}));"
        );
        fix_in(&schema, "check-then-insert", &body)["sql"].to_string()
    };
    assert_contains(&upsert("shop, desk", "Utc::now()"), "DO UPDATE");
    assert_contains(&upsert("shop, desk", "None"), "DO NOTHING");
    assert_contains(&upsert("desk", "Utc::now()"), "DO NOTHING");
}

#[test]
fn a_relative_update_writes_no_column_back() {
    let rest = r#".fetch_one(pool).await?;
        sqlx::query!("UPDATE shelves SET label = $2, jars = $3 WHERE id = $1", id, old.label, old.jars + n).execute(pool).await?;"#;
    assert_contains(
        &fix("read-modify-write", rest)["sql"].to_string(),
        "SET jars = jars + $1 WHERE",
    );
}

#[test]
fn a_test_that_chooses_between_two_writes_needs_a_lock() {
    let rest = r#".fetch_one(pool).await?;
        if old.jars > 1 {
            sqlx::query!("UPDATE shelves SET jars = jars - 1 WHERE id = $1", id).execute(pool).await?;
        } else {
            sqlx::query!("DELETE FROM shelves WHERE id = $1", id).execute(pool).await?;
        }"#;
    assert_eq!(fix("check-then-update", rest)["name"], "row-lock");
}

#[test]
fn work_that_gives_the_value_cannot_come_after_it() {
    let rest = r#".fetch_one(pool).await?;
        if old.label.is_some() { return Ok(()); }
        let label = printer().post("/labels").send().await?.text().await?;
        sqlx::query!("UPDATE shelves SET label = $2 WHERE id = $1", id, label).execute(pool).await?;"#;
    assert_contains(
        &fix("check-then-update", rest)["text"].to_string(),
        "first claim the row",
    );
}

#[test]
fn a_check_that_is_partly_unknown_gets_a_lock_and_no_key() {
    let body = r#"let sql = format!("SELECT 1 FROM tags WHERE name = $1 AND {}", scope::filter(n));
        if sqlx::query(&sql).bind(id).fetch_optional(pool).await?.is_none() {
            sqlx::query!("INSERT INTO tags VALUES ($1, NULL, $2)", id, n).execute(pool).await?;
        }"#;
    let schema =
        "CREATE TABLE tags (name TEXT, parent BIGINT, scope BIGINT, UNIQUE (name, parent));";
    assert_eq!(
        fix_in(schema, "check-then-insert", body)["name"],
        "advisory-lock"
    );
}

#[test]
fn a_locked_check_is_read_back_with_its_lock() {
    let body = r#"let mut tx = pool.begin().await?;
        let old = sqlx::query_scalar!("SELECT jars FROM shelves WHERE id = $1 FOR UPDATE", id).fetch_optional(&mut *tx).await?;
        match old {
            Some(jars) => sqlx::query!("UPDATE shelves SET jars = $2 WHERE id = $1", id, jars * n).execute(&mut *tx).await?,
            None => sqlx::query!("INSERT INTO shelves (id, label, jars) VALUES ($1, 'new', $2)", id, n).execute(&mut *tx).await?,
        };
        tx.commit().await?;"#;
    assert_contains(
        &fix_in(SCHEMA, "lock-missing-row", body)["sql"].to_string(),
        "WHERE id = $1 FOR UPDATE",
    );
}
