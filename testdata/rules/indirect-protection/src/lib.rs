use anyhow::{Result, ensure};
use sqlx::PgPool;
use tokio::sync::OnceCell;

async fn take(pool: &PgPool, id: i64) -> Result<bool> {
    let done = sqlx::query!(
        "UPDATE harvests SET state = 'grading' WHERE id = $1 AND state = 'picked'",
        id
    )
    .execute(pool)
    .await?;
    Ok(done.rows_affected() == 1)
}

async fn grade_once(pool: &PgPool, id: i64) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM gradings WHERE harvest_id = $1", id)
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        sqlx::query!(
            "INSERT INTO gradings (harvest_id, grade) VALUES ($1, 'a')",
            id
        )
        .execute(pool)
        .await?;
    }
    Ok(())
}

/// Only the request that took the harvest grades it.
pub async fn grade(pool: &PgPool, id: i64) -> Result<()> {
    if take(pool, id).await? {
        grade_once(pool, id).await?;
    }
    Ok(())
}

/// Two harvests can have one grower, so taking one protects nothing of the grower's.
pub async fn credit_grower(pool: &PgPool, id: i64, grower: i64) -> Result<()> {
    ensure!(take(pool, id).await?, "taken");
    let crates = sqlx::query_scalar!("SELECT crates FROM growers WHERE id = $1", grower)
        .fetch_one(pool)
        .await?;
    //~ error read-modify-write
    sqlx::query!(
        "UPDATE growers SET crates = $1 WHERE id = $2",
        crates + 1,
        grower
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn retry_next(pool: &PgPool) -> Result<()> {
    let id = sqlx::query_scalar!("UPDATE harvests SET state = 'grading' WHERE id = (SELECT id FROM harvests WHERE state = 'failed' LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id").fetch_optional(pool).await?;
    let Some(id) = id else { return Ok(()) };
    let tries = sqlx::query_scalar!("SELECT tries FROM harvests WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    sqlx::query!(
        "UPDATE harvests SET tries = $1 WHERE id = $2",
        tries + 1,
        id
    )
    .execute(pool)
    .await?;
    Ok(())
}

/// Every request wins an update that leaves the state as it was.
pub async fn retry_named(pool: &PgPool, id: i64) -> Result<()> {
    let done = sqlx::query!(
        "UPDATE harvests SET grower_id = 0 WHERE id = $1 AND state = 'failed'",
        id
    )
    .execute(pool)
    .await?;
    ensure!(done.rows_affected() == 1, "not failed");
    let tries = sqlx::query_scalar!("SELECT tries FROM harvests WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    //~ error read-modify-write
    sqlx::query!(
        "UPDATE harvests SET tries = $1 WHERE id = $2",
        tries + 1,
        id
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn add_grade(pool: &PgPool, id: i64, grade: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    let version = sqlx::query_scalar!("SELECT version FROM harvests WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    let known = sqlx::query!(
        "SELECT id FROM gradings WHERE harvest_id = $1 AND grade = $2",
        id,
        grade
    )
    .fetch_optional(&mut *tx)
    .await?;
    ensure!(known.is_none(), "graded so already");
    sqlx::query!(
        "INSERT INTO gradings (harvest_id, grade) VALUES ($1, $2)",
        id,
        grade
    )
    .execute(&mut *tx)
    .await?;
    let moved = sqlx::query!(
        "UPDATE harvests SET version = version + 1 WHERE id = $1 AND version = $2",
        id,
        version
    )
    .execute(&mut *tx)
    .await?;
    ensure!(moved.rows_affected() == 1, "changed meanwhile");
    Ok(tx.commit().await?)
}

/// A version that is read after the check may already count the other request.
pub async fn add_grade_late(pool: &PgPool, id: i64, grade: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    let known = sqlx::query!(
        "SELECT id FROM gradings WHERE harvest_id = $1 AND grade = $2",
        id,
        grade
    )
    .fetch_optional(&mut *tx)
    .await?;
    ensure!(known.is_none(), "graded so already");
    let version = sqlx::query_scalar!("SELECT version FROM harvests WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    //~ error check-then-insert
    sqlx::query!(
        "INSERT INTO gradings (harvest_id, grade) VALUES ($1, $2)",
        id,
        grade
    )
    .execute(&mut *tx)
    .await?;

    let moved = sqlx::query!(
        "UPDATE harvests SET version = version + 1 WHERE id = $1 AND version = $2",
        id,
        version
    )
    .execute(&mut *tx)
    .await?;
    ensure!(moved.rows_affected() == 1, "changed meanwhile");
    Ok(tx.commit().await?)
}

/// No other request knows of the row yet.
pub async fn start(pool: &PgPool, grower: i64) -> Result<()> {
    let id = sqlx::query_scalar!(
        "INSERT INTO harvests (grower_id, state) VALUES ($1, 'picked') RETURNING id",
        grower
    )
    .fetch_one(pool)
    .await?;
    let made = sqlx::query!("SELECT id, tries FROM harvests WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    sqlx::query!(
        "UPDATE harvests SET tries = $1 WHERE id = $2",
        made.tries + 1,
        made.id
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn add_crate(
    pool: &PgPool,
    cache: &mut redis::aio::MultiplexedConnection,
    id: i64,
) -> Result<()> {
    let is_mine: bool = cache.set_nx(format!("grower:{id}"), 1).await?;
    ensure!(is_mine, "busy");
    let crates = sqlx::query_scalar!("SELECT crates FROM growers WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    sqlx::query!(
        "UPDATE growers SET crates = $1 WHERE id = $2",
        crates + 1,
        id
    )
    .execute(pool)
    .await?;
    Ok(())
}

static READY: OnceCell<()> = OnceCell::const_new();

async fn carry_over(pool: &PgPool) -> Result<()> {
    let crates = sqlx::query_scalar!("SELECT crates FROM growers WHERE id = 1")
        .fetch_one(pool)
        .await?;
    //~ note read-modify-write
    sqlx::query!("UPDATE growers SET crates = $1 WHERE id = 1", crates / 2)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn prepare(pool: &PgPool) -> Result<()> {
    READY.get_or_try_init(|| carry_over(pool)).await?;
    Ok(())
}

async fn count_visit(pool: &PgPool) -> Result<()> {
    let crates = sqlx::query_scalar!("SELECT crates FROM growers WHERE id = 2")
        .fetch_one(pool)
        .await?;
    //~ error read-modify-write
    sqlx::query!("UPDATE growers SET crates = $1 WHERE id = 2", crates + 1)
        .execute(pool)
        .await?;

    Ok(())
}

/// Each request has a cell of its own.
pub async fn visit(pool: &PgPool, counted: &OnceCell<()>) -> Result<()> {
    counted.get_or_try_init(|| count_visit(pool)).await?;
    Ok(())
}
