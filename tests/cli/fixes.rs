//! A fix must keep what the code meant to do.

use serde_json::Value;

use crate::common::{Tree, assert_contains};

const READ: &str = r#"let old = sqlx::query!("SELECT label, jars FROM shelves WHERE id = $1", id)"#;

/// The fix for `rule` in a function that reads a shelf and then does `rest`.
fn fix(rule: &str, rest: &str) -> Value {
    let code = format!(
        "pub async fn act(pool: &sqlx::PgPool, id: i64, n: i64) -> sqlx::Result<()> {{ {READ}{rest} Ok(()) }}"
    );
    let json = Tree::package(&code).run(&["--format", "json"]).json();
    let mut findings = json["findings"].as_array().expect("a list").iter();
    findings
        .find(|finding| finding["rule"] == rule)
        .expect("it is reported")["fix"]
        .clone()
}

fn upsert_in_place_of(new_jars: &str) -> String {
    let rest = format!(
        r#".fetch_optional(pool).await?;
        match old {{
            Some(old) => sqlx::query!("UPDATE shelves SET jars = $2 WHERE id = $1", id, {new_jars}).execute(pool).await?,
            None => sqlx::query!("INSERT INTO shelves (id, label, jars) VALUES ($1, 'new', $2)", id, n).execute(pool).await?,
        }};"#
    );
    fix("check-then-insert", &rest)["sql"].to_string()
}

#[test]
fn an_upsert_keeps_what_the_update_made_of_the_old_value() {
    assert_contains(&upsert_in_place_of("n"), "SET jars = EXCLUDED.jars");
    assert_contains(
        &upsert_in_place_of("old.jars + n"),
        "SET jars = shelves.jars + $3",
    );
    assert_contains(&upsert_in_place_of("old.jars * n"), "DO NOTHING");
}

#[test]
fn an_amount_that_was_taken_from_the_row_needs_a_lock() {
    let rest = r#".fetch_one(pool).await?;
        sqlx::query!("UPDATE shelves SET jars = jars - $2 WHERE id = $1", id, n.min(old.jars)).execute(pool).await?;"#;
    assert_eq!(fix("read-modify-write", rest)["name"], "row-lock");
}

#[test]
fn a_guard_repeats_every_state_that_was_refused() {
    let rest = r#".fetch_one(pool).await?;
        if old.label == "sold" || old.label == "broken" { return Ok(()); }
        sqlx::query!("UPDATE shelves SET label = 'sold', jars = jars - 1 WHERE id = $1", id).execute(pool).await?;"#;
    let sql = fix("check-then-update", rest)["sql"].to_string();
    assert_contains(&sql, "label <> 'sold' AND label <> 'broken'");
}

#[test]
fn a_key_names_a_column_once_when_it_is_both_asked_for_and_searched() {
    let rest = r#".fetch_one(pool).await?;
        let wanted = labels(n);
        let known: Vec<String> = sqlx::query_scalar!("SELECT label FROM shelves WHERE label = ANY($1)", &wanted).fetch_all(pool).await?;
        for label in wanted.iter().filter(|label| !known.contains(label)) {
            sqlx::query!("INSERT INTO shelves (label, jars) VALUES ($1, 0)", label).execute(pool).await?;
        }"#;
    assert_contains(
        &fix("check-then-insert", rest)["sql"].to_string(),
        "ON shelves (label)",
    );
}
