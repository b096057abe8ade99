use anyhow::{Result, bail};
use sqlx::PgPool;

/// A hive has other frames.
pub async fn frame_locked(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    let mut tx = pool.begin().await?;
    let hive: i64 = sqlx::query_scalar("SELECT hive_id FROM frames WHERE id = $1 FOR UPDATE")
        .bind(id)
        .fetch_one(&mut *tx)
        .await?;
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1")
        .bind(hive)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(hive)
        .bind(honey + 1)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

pub async fn hive_locked(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let hive: i64 = sqlx::query_scalar("SELECT hive_id FROM frames WHERE id = $1")
        .bind(id)
        .fetch_one(&mut *tx)
        .await?;
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1 FOR UPDATE")
        .bind(hive)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(hive)
        .bind(honey + 1)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

pub async fn one_side_of_join(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    let mut tx = pool.begin().await?;
    let row = sqlx::query!("SELECT h.id, h.honey, f.weight FROM frames f JOIN hives h ON h.id = f.hive_id WHERE f.id = $1 FOR UPDATE OF f", id).fetch_one(&mut *tx).await?;
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(row.id)
        .bind(row.honey + row.weight)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

pub async fn both_sides_of_join(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let row = sqlx::query!("SELECT h.id, h.honey, f.weight FROM frames f JOIN hives h ON h.id = f.hive_id WHERE f.id = $1 FOR UPDATE", id).fetch_one(&mut *tx).await?;
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(row.id)
        .bind(row.honey + row.weight)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

/// The second request passes the bound too.
pub async fn bounded(pool: &PgPool, id: i64, jars: i64) -> Result<bool> {
    //~ error read-modify-write
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    let done = sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1 AND honey >= $3")
        .bind(id)
        .bind(honey - jars)
        .bind(jars)
        .execute(pool)
        .await?;
    Ok(done.rows_affected() == 1)
}

pub async fn compared(pool: &PgPool, id: i64, jars: i64) -> Result<bool> {
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    let done = sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1 AND honey = $3")
        .bind(id)
        .bind(honey - jars)
        .bind(honey)
        .execute(pool)
        .await?;
    Ok(done.rows_affected() == 1)
}

pub async fn tested_before_lock(pool: &PgPool, id: i64, jars: i64) -> Result<()> {
    //~ error check-then-update
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    if honey < jars {
        bail!("too little");
    }
    let mut tx = pool.begin().await?;
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1 FOR UPDATE")
        .bind(id)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(id)
        .bind(honey - jars)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

pub async fn tested_under_lock(pool: &PgPool, id: i64, jars: i64) -> Result<()> {
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    if honey < jars {
        bail!("too little");
    }
    let mut tx = pool.begin().await?;
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1 FOR UPDATE")
        .bind(id)
        .fetch_one(&mut *tx)
        .await?;
    if honey < jars {
        bail!("too little");
    }
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(id)
        .bind(honey - jars)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

pub async fn many(pool: &PgPool, ids: Vec<i64>) -> Result<()> {
    //~ error read-modify-write
    let known: std::collections::HashMap<i64, i64> =
        sqlx::query_as::<_, (i64, i64)>("SELECT id, honey FROM hives WHERE id = ANY($1)")
            .bind(&ids)
            .fetch_all(pool)
            .await?
            .into_iter()
            .collect();
    for id in ids {
        sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
            .bind(id)
            .bind(known.get(&id).copied().unwrap_or(0) + 1)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn under_redis_lock(
    pool: &PgPool,
    id: i64,
    cache: &mut redis::aio::ConnectionManager,
) -> Result<()> {
    let taken: Option<String> = redis::cmd("SET")
        .arg(id)
        .arg(1)
        .arg("NX")
        .query_async(cache)
        .await?;
    if taken.is_none() {
        bail!("busy");
    }
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(id)
        .bind(honey + 1)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn after_redis_write(
    pool: &PgPool,
    id: i64,
    cache: &mut redis::aio::ConnectionManager,
) -> Result<()> {
    //~ error read-modify-write
    let _: () = redis::cmd("SET").arg(id).arg(1).query_async(cache).await?;
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(id)
        .bind(honey + 1)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn charge_under_lock(pool: &PgPool, id: i64, client: &stripe::Client) -> Result<()> {
    //~ warning io-under-lock
    let mut tx = pool.begin().await?;
    let honey: i64 = sqlx::query_scalar("SELECT honey FROM hives WHERE id = $1 FOR UPDATE")
        .bind(id)
        .fetch_one(&mut *tx)
        .await?;
    stripe::Charge::create(client, honey.into()).await?;
    tx.commit().await?;
    Ok(())
}

fn to_minutes(seconds: i64) -> i64 {
    seconds / 60
}

fn from_minutes(minutes: i64) -> i64 {
    minutes * 60
}

/// The same value in other units.
pub async fn normalise_rest(pool: &PgPool, id: i64) -> Result<()> {
    let rest: i64 = sqlx::query_scalar("SELECT rest_seconds FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE hives SET rest_seconds = $2 WHERE id = $1")
        .bind(id)
        .bind(from_minutes(to_minutes(rest)))
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn extend_rest(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    let rest: i64 = sqlx::query_scalar("SELECT rest_seconds FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE hives SET rest_seconds = $2 WHERE id = $1")
        .bind(id)
        .bind(from_minutes(to_minutes(rest) + 5))
        .execute(pool)
        .await?;
    Ok(())
}
