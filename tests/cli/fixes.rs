//! A fix must keep what the code meant to do.

use serde_json::Value;

use crate::common::{Tree, assert_contains};

const READ: &str = r#"let old = sqlx::query!("SELECT label, jars FROM shelves WHERE id = $1", id)"#;

/// The fix for `rule` in a function that reads a shelf and then does `rest`.
pub fn fix(rule: &str, rest: &str) -> Value {
    fix_in(crate::common::SCHEMA, rule, &format!("{READ}{rest}"))
}

/// The fix for `rule` in a function with this body.
pub fn fix_in(schema: &str, rule: &str, body: &str) -> Value {
    let tree = Tree::package(&format!(
        "pub async fn act(pool: &sqlx::PgPool, id: i64, n: i64) -> sqlx::Result<()> {{ {body} Ok(()) }}"
    ));
    tree.write("migrations/0001_shelves.sql", schema);
    let json = tree.run(&["--format", "json"]).json();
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

const CRATES: &str = "CREATE TABLE racks (id BIGINT PRIMARY KEY, load BIGINT);
    CREATE TABLE crates (id BIGINT PRIMARY KEY, rack_id BIGINT REFERENCES racks, kind INT, slot BIGINT, is_gone BOOL, name TEXT);";

#[test]
fn a_key_refuses_no_more_than_the_check_did() {
    let key = |rule, check: &str, write: &str| {
        let body = format!(
            "if sqlx::query!({check}).fetch_optional(pool).await?.is_none() {{ sqlx::query!({write}).execute(pool).await?; }}"
        );
        fix_in(CRATES, rule, &body)
    };
    let insert = |kind| {
        key(
            "check-then-insert",
            &format!(r#""SELECT id FROM crates WHERE slot = $1 AND kind = $2", n, {kind}"#),
            &format!(r#""INSERT INTO crates (slot, kind) VALUES ($1, $2)", n, {kind}"#),
        )
    };
    assert_contains(
        &insert("3")["sql"].to_string(),
        "ON crates (slot) WHERE kind = 3",
    );
    let unspelled = insert("Kind::Cold");
    assert!(!unspelled["sql"].to_string().contains("UNIQUE"));
    assert_contains(
        &unspelled["text"].to_string(),
        "only the rows that it looks at",
    );
    let taken = key(
        "write-skew",
        r#""SELECT id FROM crates WHERE slot = $1 AND is_gone = false", n"#,
        r#""UPDATE crates SET slot = $2 WHERE id = $1", id, n"#,
    );
    assert_contains(
        &taken["sql"].to_string(),
        "ON crates (slot) WHERE is_gone = false",
    );
}

#[test]
fn a_parent_with_many_children_gets_a_lock_and_no_key() {
    let first = r#"sqlx::query!("INSERT INTO crates (rack_id, kind) SELECT $1, 0 WHERE NOT EXISTS (SELECT 1 FROM crates WHERE rack_id = $1)", id).execute(pool).await?;"#;
    let more = r#"sqlx::query!("INSERT INTO crates (rack_id, kind) VALUES ($1, 1)", n).execute(pool).await?;"#;
    let name = |body: &str| fix_in(CRATES, "check-then-insert", body)["name"].clone();
    assert_eq!(name(first), "unique-constraint");
    assert_eq!(name(&format!("{first}{more}")), "parent-lock");
}

#[test]
fn each_cause_of_a_deadlock_has_its_own_advice() {
    let advice = |statements: &str| {
        let body = format!("let mut tx = pool.begin().await?; {statements} tx.commit().await?;");
        fix_in(CRATES, "lock-order", &body)["text"].to_string()
    };
    let batch = r#"let ids: HashSet<i64> = incoming(n); let ids: Vec<i64> = ids.into_iter().collect();
        sqlx::query!("INSERT INTO racks (id) SELECT * FROM unnest($1) ON CONFLICT DO NOTHING", &ids[..]).execute(&mut *tx).await?;"#;
    assert_contains(&advice(batch), "Sort the rows by their unique key");
    let child = r#"sqlx::query!("INSERT INTO crates (rack_id) VALUES ($1)", id).execute(&mut *tx).await?;
        sqlx::query!("SELECT load FROM racks WHERE id = $1 FOR UPDATE", id).fetch_one(&mut *tx).await?;"#;
    assert_contains(&advice(child), "`racks` row before inserting its child");
}

#[test]
fn a_key_stands_for_all_that_the_check_picks_by() {
    let fix = |check: &str, row: &str| {
        let body = format!(
            r#"if sqlx::query!({check}).fetch_optional(pool).await?.is_none() {{ sqlx::query!({row}).execute(pool).await?; }}"#
        );
        fix_in(CRATES, "check-then-insert", &body)["sql"].to_string()
    };
    let of_one_kind = r#""INSERT INTO crates (kind, slot) VALUES (3, $1)", n"#;
    let constant = fix(r#""SELECT id FROM crates WHERE kind = 3""#, of_one_kind);
    assert!(!constant.contains("UNIQUE"), "{constant}");
    let named = fix(
        r#""SELECT id FROM crates WHERE name = 'spare'""#,
        r#""INSERT INTO crates (name, slot) VALUES ('spare', $1)", n"#,
    );
    assert_contains(&named, "ON crates (name) WHERE name = 'spare'");
    let joined = fix(
        r#""SELECT c.id FROM crates c JOIN tags t ON t.crate_id = c.id WHERE c.kind = 3 AND t.tag = $1", id"#,
        of_one_kind,
    );
    assert!(!joined.contains("UNIQUE"), "{joined}");
    let widened = fix(
        r#""SELECT id FROM crates WHERE slot = $1 AND (rack_id = $2 OR rack_id = 0)", n, id"#,
        r#""INSERT INTO crates (slot, rack_id) VALUES ($1, $2)", n, id"#,
    );
    assert!(!widened.contains("UNIQUE"), "{widened}");
    let folded = fix(
        r#""SELECT id FROM crates WHERE abs(coalesce(slot, 0)) = $1", n"#,
        r#""INSERT INTO crates (slot) VALUES ($1)", n"#,
    );
    assert_contains(&folded, "ON crates (abs(slot))");
    let nullable = fix(
        r#""SELECT id FROM crates WHERE slot = $1 AND (rack_id = $2 OR (rack_id IS NULL AND $2 IS NULL))", n, id"#,
        r#""INSERT INTO crates (slot, rack_id) VALUES ($1, $2)", n, id"#,
    );
    assert_contains(&nullable, "ON crates (slot, rack_id) NULLS NOT DISTINCT");
}

#[test]
fn rows_that_the_program_passes_over_get_a_lock_and_no_key() {
    let name = |test: &str| {
        let body = format!(
            r#"let all = sqlx::query!("SELECT slot, is_gone FROM crates WHERE rack_id = $1", id).fetch_all(pool).await?;
            if !all.iter().any(|one| {test}) {{ sqlx::query!("INSERT INTO crates (rack_id, slot) VALUES ($1, $2)", id, n).execute(pool).await?; }}"#
        );
        fix_in(CRATES, "check-then-insert", &body)["name"].clone()
    };
    assert_eq!(name("one.slot == n"), "unique-constraint");
    assert_eq!(name("one.slot == n && !one.is_gone"), "parent-lock");
}

#[test]
fn a_repeated_test_keeps_its_own_value() {
    let schema = "CREATE TABLE loads (id BIGINT PRIMARY KEY, status TEXT NOT NULL);";
    let body = r#"if sqlx::query!("SELECT id FROM loads WHERE id = $1 AND status = $2", id, "packed").fetch_optional(pool).await?.is_some() {
        sqlx::query!("UPDATE loads SET status = $1 WHERE id = $2", if n > 0 { "sent" } else { "lost" }, id).execute(pool).await?;
    }"#;
    let sql = fix_in(schema, "check-then-update", body)["sql"].to_string();
    assert_contains(&sql, "WHERE id = $2 AND status = 'packed'");
    let unspelled = body.replace(r#""packed""#, "Status::Packed");
    let sql = fix_in(schema, "check-then-update", &unspelled)["sql"].to_string();
    assert_contains(&sql, "WHERE id = $2 AND status = $3");
}

#[test]
fn a_sum_inside_a_document_gets_no_relative_update() {
    let body = r#"let mut plan = sqlx::query!("SELECT plan FROM yards WHERE id = $1", id).fetch_one(pool).await?.plan;
        plan.stops.push(n);
        plan.last = plan.last + 1;
        sqlx::query!("UPDATE yards SET plan = $2 WHERE id = $1", id, plan).execute(pool).await?;"#;
    assert_eq!(fix_in("", "read-modify-write", body)["name"], "row-lock");
}

#[test]
fn an_update_of_the_new_row_is_no_part_of_an_upsert() {
    let body = r#"if sqlx::query!("SELECT id FROM crates WHERE slot = $1", n).fetch_optional(pool).await?.is_some() { return Ok(()); }
        sqlx::query!("INSERT INTO crates (id, slot) VALUES ($1, $2)", id, n).execute(pool).await?;
        sqlx::query!("UPDATE crates SET kind = 1 WHERE id = $1", id).execute(pool).await?;"#;
    let fix = fix_in(CRATES, "check-then-insert", body);
    assert_eq!(fix["name"], "unique-constraint");
}

#[test]
fn a_value_that_a_builder_binds_is_named_after_its_column() {
    let body = r#"let jars: i64 = sqlx::QueryBuilder::new("SELECT jars FROM shelves WHERE id = ").push_bind(id).build_query_scalar().fetch_one(pool).await?;
        sqlx::query!("UPDATE shelves SET jars = $2 WHERE id = $1", id, jars * n).execute(pool).await?;"#;
    let text = fix_in("", "read-modify-write", body)["text"].to_string();
    assert_contains(&text, "Values for the SELECT: id.");
}

#[test]
fn a_limit_is_not_taken_for_the_amount() {
    let update = |refused: &str, new: &str| {
        let body = format!(
            r#"let jars = sqlx::query_scalar!("SELECT jars FROM shelves WHERE id = $1", id).fetch_one(pool).await?;
            if {refused} {{ return Ok(()); }}
            sqlx::query!("UPDATE shelves SET jars = $2 WHERE id = $1", id, {new}).execute(pool).await?;"#
        );
        fix_in("", "read-modify-write", &body)["sql"].to_string()
    };
    assert_contains(
        &update("jars < n", "jars - n"),
        "jars - $1 WHERE id = $2 AND jars >= $1",
    );
    assert_contains(
        &update("jars < n", "jars - 1"),
        "jars - $1 WHERE id = $2 AND jars >= $3",
    );
    assert_contains(
        &update("jars >= n", "jars + 1"),
        "jars + $1 WHERE id = $2 AND jars < $3",
    );
}

#[test]
fn a_version_that_the_program_compares_is_the_one_to_test() {
    let body = r#"let edition = sqlx::query_scalar!("SELECT revision FROM maps WHERE id = $1", id).fetch_one(pool).await?;
        if edition != n { return Ok(()); }
        sqlx::query!("UPDATE maps SET revision = revision + 1 WHERE id = $1", id).execute(pool).await?;"#;
    assert_eq!(
        fix_in("", "check-then-update", body)["sql"],
        serde_json::json!([
            "UPDATE maps SET revision = revision + 1 WHERE id = $1 AND revision = $2"
        ])
    );
}
