use anyhow::{Result, ensure};
use sqlx::PgPool;

pub async fn drop_glaze(pool: &PgPool, id: i64, glaze: &str) -> Result<()> {
    let all: Vec<String> = sqlx::query_scalar!("SELECT glazes FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let rest: Vec<String> = all.into_iter().filter(|one| one != glaze).collect();
    //~ error read-modify-write
    sqlx::query!("UPDATE kilns SET glazes = $1 WHERE id = $2", &rest, id)
        .execute(pool)
        .await?;

    Ok(())
}

/// Every request tidies to the same list.
pub async fn tidy_glazes(pool: &PgPool, id: i64) -> Result<()> {
    let all: Vec<String> = sqlx::query_scalar!("SELECT glazes FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let rest: Vec<String> = all.into_iter().filter(|one| !one.is_empty()).collect();
    sqlx::query!("UPDATE kilns SET glazes = $1 WHERE id = $2", &rest, id)
        .execute(pool)
        .await?;
    Ok(())
}

/// The curve is only decoded and encoded again.
pub async fn rename(pool: &PgPool, id: i64, name: &str) -> Result<()> {
    let stored = sqlx::query_scalar!("SELECT curve FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let mut bytes = Vec::new();
    curves::Curve::from_slice(&stored).write_to(&mut bytes)?;
    sqlx::query!(
        "UPDATE kilns SET name = $1, curve = $2 WHERE id = $3",
        name,
        bytes,
        id
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn extend_curve(pool: &PgPool, id: i64, more: curves::Curve) -> Result<()> {
    let mut bytes = sqlx::query_scalar!("SELECT curve FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    more.write_to(&mut bytes)?;
    //~ error read-modify-write
    sqlx::query!("UPDATE kilns SET curve = $1 WHERE id = $2", bytes, id)
        .execute(pool)
        .await?;

    Ok(())
}

#[derive(PartialEq)]
enum Stage {
    Loading,
    Hot,
    Cooling,
}

impl Stage {
    fn parse(text: &str) -> Self {
        match text {
            "loading" => Self::Loading,
            "hot" => Self::Hot,
            "cooling" => Self::Cooling,
            _ => Self::Loading,
        }
    }

    fn spelled(&self) -> &'static str {
        match self {
            Self::Loading => "loading",
            Self::Hot => "hot",
            Self::Cooling => "cooling",
        }
    }

    fn next(&self) -> Self {
        match self {
            Self::Loading => Self::Hot,
            Self::Hot => Self::Cooling,
            Self::Cooling => Self::Loading,
        }
    }
}

/// The stage is saved as it was.
pub async fn relabel(pool: &PgPool, id: i64, name: &str) -> Result<()> {
    let stage = Stage::parse(
        &sqlx::query_scalar!("SELECT stage FROM kilns WHERE id = $1", id)
            .fetch_one(pool)
            .await?,
    );
    ensure!(stage == Stage::Cooling, "in use");
    sqlx::query!(
        "UPDATE kilns SET name = $1, stage = $2 WHERE id = $3",
        name,
        stage.spelled(),
        id
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn advance(pool: &PgPool, id: i64) -> Result<()> {
    let stage = Stage::parse(
        &sqlx::query_scalar!("SELECT stage FROM kilns WHERE id = $1", id)
            .fetch_one(pool)
            .await?,
    );
    ensure!(stage == Stage::Cooling, "in use");
    //~ error check-then-update
    sqlx::query!(
        "UPDATE kilns SET stage = $1 WHERE id = $2",
        stage.next().spelled(),
        id
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn secret(pool: &PgPool, id: i64) -> Result<String> {
    let kiln = sqlx::query!("SELECT id, secret FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if let Some(secret) = kiln.secret {
        return Ok(secret);
    }
    let secret = uuid::Uuid::new_v4().to_string();
    //~ error check-then-update
    sqlx::query!("UPDATE kilns SET secret = $1 WHERE id = $2", secret, id)
        .execute(pool)
        .await?;

    Ok(secret)
}

/// Nobody is told the value that loses.
pub async fn fill_secret(pool: &PgPool, id: i64) -> Result<()> {
    let kiln = sqlx::query!("SELECT id, secret FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if kiln.secret.is_none() {
        let secret = uuid::Uuid::new_v4().to_string();
        sqlx::query!("UPDATE kilns SET secret = $1 WHERE id = $2", secret, id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

async fn light_if_cold(pool: &PgPool, id: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE kilns SET is_cold = false WHERE id = $1 AND is_cold = true",
        id
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn fire(pool: &PgPool, id: i64) -> Result<()> {
    light_if_cold(pool, id).await?;
    sqlx::query!("INSERT INTO firings (kiln_id) VALUES ($1)", id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn fire_from_cold(pool: &PgPool, id: i64) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!(
        "UPDATE kilns SET is_cold = false WHERE id = $1 AND is_cold = true",
        id
    )
    .execute(pool)
    .await?;

    sqlx::query!("INSERT INTO firings (kiln_id) VALUES ($1)", id)
        .execute(pool)
        .await?;
    Ok(())
}

/// It counts the kilns that nobody is working on, and takes none.
pub async fn idle(pool: &PgPool) -> Result<usize> {
    Ok(
        sqlx::query!("SELECT 1 AS one FROM kilns FOR UPDATE SKIP LOCKED")
            .fetch_all(pool)
            .await?
            .len(),
    )
}

pub async fn next_idle(pool: &PgPool) -> Result<i64> {
    //~ error lock-outside-transaction
    let id = sqlx::query_scalar!("SELECT id FROM kilns LIMIT 1 FOR UPDATE SKIP LOCKED")
        .fetch_one(pool)
        .await?;

    Ok(id)
}
