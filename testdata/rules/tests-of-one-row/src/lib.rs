use anyhow::{Result, bail};
use sqlx::PgPool;

pub async fn take(pool: &PgPool, id: i64, weaver: i64) -> Result<()> {
    //~ error check-then-update
    let loom = sqlx::query!("SELECT weaver_id FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if loom.weaver_id.is_some() {
        bail!("taken");
    }
    sqlx::query("UPDATE looms SET weaver_id = $2 WHERE id = $1")
        .bind(id)
        .bind(weaver)
        .execute(pool)
        .await?;
    Ok(())
}

/// Nobody is told that the loom is theirs.
pub async fn fill_in(pool: &PgPool, id: i64, weaver: i64) -> Result<()> {
    let loom = sqlx::query!("SELECT weaver_id FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if loom.weaver_id.is_none() {
        sqlx::query("UPDATE looms SET weaver_id = $2 WHERE id = $1")
            .bind(id)
            .bind(weaver)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn daily_yarn(pool: &PgPool, id: i64) -> Result<()> {
    //~ error check-then-update
    let loom = sqlx::query!("SELECT oiled_at FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if loom
        .oiled_at
        .is_some_and(|at| chrono::Utc::now() - at < DAY)
    {
        bail!("tomorrow");
    }
    sqlx::query("UPDATE looms SET yarn = yarn + 10, oiled_at = now() WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn check_now_and_then(pool: &PgPool, id: i64) -> Result<()> {
    let loom = sqlx::query!("SELECT oiled_at FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if loom.oiled_at.is_none_or(|at| chrono::Utc::now() - at > DAY) {
        sqlx::query("UPDATE looms SET checks = checks + 1, oiled_at = now() WHERE id = $1")
            .bind(id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn lease(pool: &PgPool, id: i64) -> Result<bool> {
    //~ error check-then-update
    let loom = sqlx::query!("SELECT lease_until FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if loom
        .lease_until
        .is_some_and(|until| until > chrono::Utc::now())
    {
        return Ok(false);
    }
    sqlx::query("UPDATE looms SET lease_until = now() + interval '1 hour' WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    Ok(true)
}

pub async fn offer(pool: &PgPool, id: i64, amount: i64) -> Result<()> {
    //~ warning check-then-update
    let loom = sqlx::query!("SELECT top_offer FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if amount < loom.top_offer + 5 {
        bail!("too low");
    }
    sqlx::query("UPDATE looms SET top_offer = $2 WHERE id = $1")
        .bind(id)
        .bind(amount)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn edit(pool: &PgPool, id: i64, seen: Time, pattern: &str) -> Result<()> {
    //~ error check-then-update
    let loom = sqlx::query!("SELECT updated_at FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if loom.updated_at != seen {
        bail!("edited meanwhile");
    }
    sqlx::query("UPDATE looms SET pattern = $2, updated_at = now() WHERE id = $1")
        .bind(id)
        .bind(pattern)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn edit_guarded(pool: &PgPool, id: i64, seen: Time, pattern: &str) -> Result<()> {
    let loom = sqlx::query!("SELECT updated_at FROM looms WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if loom.updated_at != seen {
        bail!("edited meanwhile");
    }
    sqlx::query(
        "UPDATE looms SET pattern = $2, updated_at = now() WHERE id = $1 AND updated_at = $3",
    )
    .bind(id)
    .bind(pattern)
    .bind(seen)
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn rotate(pool: &PgPool, token: &str) -> Result<String> {
    //~ error check-then-update
    let loom = sqlx::query!("SELECT id FROM looms WHERE token = $1", token)
        .fetch_one(pool)
        .await?;
    let new = uuid::Uuid::new_v4().to_string();
    sqlx::query("UPDATE looms SET token = $2 WHERE id = $1")
        .bind(loom.id)
        .bind(&new)
        .execute(pool)
        .await?;
    Ok(new)
}

pub async fn resize(pool: &PgPool, id: i64, yarn: i32) -> Result<()> {
    //~ error check-then-update
    let bolt = sqlx::query!("SELECT loom_id, yarn FROM bolts WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE bolts SET yarn = $2 WHERE id = $1")
        .bind(id)
        .bind(yarn)
        .execute(pool)
        .await?;
    sqlx::query("UPDATE looms SET yarn = yarn + $2 WHERE id = $1")
        .bind(bolt.loom_id)
        .bind(bolt.yarn - yarn)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn weave_order(pool: &PgPool, order: i64) -> Result<()> {
    //~ error check-then-update
    let lines = sqlx::query!("SELECT b.loom_id, b.yarn AS needed, l.yarn FROM bolts b JOIN looms l ON l.id = b.loom_id WHERE b.order_id = $1", order).fetch_all(pool).await?;
    if lines.iter().any(|line| line.yarn < line.needed) {
        bail!("short of yarn");
    }
    for line in &lines {
        sqlx::query("UPDATE looms SET yarn = yarn - $2 WHERE id = $1")
            .bind(line.loom_id)
            .bind(line.needed)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn weave_and_look(pool: &PgPool, id: i64, needed: i32) -> Result<()> {
    let yarn: i32 = sqlx::query_scalar("SELECT yarn FROM looms WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    if yarn < needed {
        bail!("short of yarn");
    }
    let mut tx = pool.begin().await?;
    let left: i32 =
        sqlx::query_scalar("UPDATE looms SET yarn = yarn - $2 WHERE id = $1 RETURNING yarn")
            .bind(id)
            .bind(needed)
            .fetch_one(&mut *tx)
            .await?;
    if left < 0 {
        bail!("short of yarn");
    }
    tx.commit().await?;
    Ok(())
}

pub async fn weave_what_is_left(pool: &PgPool, id: i64) -> Result<()> {
    let yarn: i32 = sqlx::query_scalar("SELECT yarn FROM looms WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    if yarn > 0 {
        sqlx::query("UPDATE looms SET yarn = greatest(yarn - 1, 0) WHERE id = $1")
            .bind(id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn one_below_parent(pool: &PgPool, id: i64) -> Result<()> {
    let parent = sqlx::query!(
        "SELECT p.depth FROM looms l JOIN looms p ON p.id = l.parent_id WHERE l.id = $1",
        id
    )
    .fetch_one(pool)
    .await?;
    sqlx::query("UPDATE looms SET depth = $2 WHERE id = $1")
        .bind(id)
        .bind(parent.depth + 1)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn signing_key(pool: &PgPool) -> Result<String> {
    //~ error check-then-insert
    if let Some(key) = sqlx::query_scalar("SELECT value FROM mill WHERE name = 'key'")
        .fetch_optional(pool)
        .await?
    {
        return Ok(key);
    }
    let key = uuid::Uuid::new_v4().to_string();
    sqlx::query("INSERT INTO mill (name, value) VALUES ('key', $1) ON CONFLICT DO NOTHING")
        .bind(&key)
        .execute(pool)
        .await?;
    Ok(key)
}

pub async fn signing_key_read_again(pool: &PgPool) -> Result<String> {
    if let Some(key) = sqlx::query_scalar("SELECT value FROM mill WHERE name = 'key'")
        .fetch_optional(pool)
        .await?
    {
        return Ok(key);
    }
    let key = uuid::Uuid::new_v4().to_string();
    sqlx::query("INSERT INTO mill (name, value) VALUES ('key', $1) ON CONFLICT DO NOTHING")
        .bind(&key)
        .execute(pool)
        .await?;
    Ok(
        sqlx::query_scalar("SELECT value FROM mill WHERE name = 'key'")
            .fetch_one(pool)
            .await?,
    )
}
