use anyhow::{Result, ensure};
use sqlx::{PgConnection, PgPool};

async fn queen_of(db: &mut PgConnection, hive: i64) -> Result<Option<i64>> {
    Ok(sqlx::query_scalar!(
        "SELECT id FROM queens WHERE hive_id = $1 AND is_laying = true",
        hive
    )
    .fetch_optional(db)
    .await?)
}

async fn crown(pool: &PgPool, hive: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM hives WHERE id = $1 FOR UPDATE", hive)
        .fetch_one(&mut *tx)
        .await?;
    if queen_of(&mut tx, hive).await?.is_none() {
        sqlx::query!(
            "INSERT INTO queens (hive_id, is_laying) VALUES ($1, true)",
            hive
        )
        .execute(&mut *tx)
        .await?;
    }
    Ok(tx.commit().await?)
}

/// The callee looks again under its lock.
pub async fn crown_if_needed(pool: &PgPool, hive: i64) -> Result<()> {
    let known = sqlx::query!(
        "SELECT id FROM queens WHERE hive_id = (SELECT max(id) FROM hives) AND is_laying = true"
    )
    .fetch_optional(pool)
    .await?;
    if known.is_none() {
        crown(pool, hive).await?;
    }
    Ok(())
}

pub async fn crown_at_once(pool: &PgPool, hive: i64) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM queens WHERE hive_id = $1", hive)
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        //~ error check-then-insert
        sqlx::query!("INSERT INTO queens (hive_id) VALUES ($1)", hive)
            .execute(pool)
            .await?;
    }

    Ok(())
}

/// A rank that only ever rises has no loser.
pub async fn promote(pool: &PgPool, hive: i64) -> Result<()> {
    sqlx::query!("UPDATE hives SET rank = 3 WHERE id = $1 AND rank < 3", hive)
        .execute(pool)
        .await?;
    sqlx::query!("INSERT INTO queens (hive_id) VALUES ($1)", hive)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn promote_from_second(pool: &PgPool, hive: i64) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!("UPDATE hives SET rank = 3 WHERE id = $1 AND rank = 2", hive)
        .execute(pool)
        .await?;

    sqlx::query!("INSERT INTO queens (hive_id) VALUES ($1)", hive)
        .execute(pool)
        .await?;
    Ok(())
}

/// The sensor gives a new count. The old one only tells it where to look.
pub async fn recount(pool: &PgPool, hive: i64) -> Result<()> {
    let old = sqlx::query_scalar!("SELECT frames FROM hives WHERE id = $1", hive)
        .fetch_one(pool)
        .await?;
    let mut frames = 0;
    sensor::scan(hive, old, &mut frames);
    sqlx::query!("UPDATE hives SET frames = $1 WHERE id = $2", frames, hive)
        .execute(pool)
        .await?;
    Ok(())
}

/// A name does not make it a test: another crate or a framework may call it.
pub async fn test_add_frame(pool: &PgPool, hive: i64) -> Result<()> {
    let old = sqlx::query_scalar!("SELECT frames FROM hives WHERE id = $1", hive)
        .fetch_one(pool)
        .await?;
    //~ error read-modify-write
    sqlx::query!("UPDATE hives SET frames = $1 WHERE id = $2", old + 1, hive)
        .execute(pool)
        .await?;

    Ok(())
}

async fn test_frame(pool: &PgPool, hive: i64) -> Result<()> {
    let old = sqlx::query_scalar!("SELECT frames FROM hives WHERE id = $1", hive)
        .fetch_one(pool)
        .await?;
    //~ error read-modify-write
    sqlx::query!("UPDATE hives SET frames = $1 WHERE id = $2", old - 1, hive)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn inspect(pool: &PgPool, hive: i64) -> Result<()> {
    test_frame(pool, hive).await
}

async fn start_harvest(pool: &PgPool, hive: i64) -> Result<String> {
    let mut tx = pool.begin().await?;
    let old = sqlx::query_scalar!("SELECT state FROM hives WHERE id = $1 FOR UPDATE", hive)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query!("UPDATE hives SET state = 'processing' WHERE id = $1", hive)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(old)
}

/// Only one request is told that the hive was full.
pub async fn harvest(pool: &PgPool, hive: i64, yard: i64) -> Result<()> {
    ensure!(start_harvest(pool, hive).await? == "full", "not full");
    sqlx::query!("UPDATE hives SET state = 'empty' WHERE id = $1", hive)
        .execute(pool)
        .await?;
    sqlx::query!("UPDATE yards SET hives = hives + 1 WHERE id = $1", yard)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn harvest_unmarked(pool: &PgPool, hive: i64, yard: i64) -> Result<()> {
    let state = sqlx::query_scalar!("SELECT state FROM hives WHERE id = $1", hive)
        .fetch_one(pool)
        .await?;
    ensure!(state == "full", "not full");
    //~ error check-then-update
    sqlx::query!("UPDATE hives SET state = 'empty' WHERE id = $1", hive)
        .execute(pool)
        .await?;

    sqlx::query!("UPDATE yards SET hives = hives + 1 WHERE id = $1", yard)
        .execute(pool)
        .await?;
    Ok(())
}
