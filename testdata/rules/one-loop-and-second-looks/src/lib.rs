use anyhow::{Result, bail};
use sqlx::PgPool;

pub fn start(pool: PgPool) {
    tokio::spawn(async move {
        loop {
            let _ = measure(&pool, 1).await;
            let _ = send_boat(&pool).await;
        }
    });
}

async fn measure(pool: &PgPool, id: i64) -> Result<()> {
    let drift = sqlx::query_scalar!("SELECT drift FROM buoys WHERE id = $1", id)
        .fetch_one(pool)
        .await?;

    //~ note read-modify-write
    sqlx::query!("UPDATE buoys SET drift = $2 WHERE id = $1", id, drift + 1)
        .execute(pool)
        .await?;

    Ok(())
}

/// A claim is reported even from one loop.
async fn send_boat(pool: &PgPool) -> Result<i64> {
    let id = sqlx::query_scalar!("SELECT id FROM buoys WHERE state = 'adrift' LIMIT 1")
        .fetch_one(pool)
        .await?;

    //~ error check-then-update
    sqlx::query!("UPDATE buoys SET state = 'claimed' WHERE id = $1", id)
        .execute(pool)
        .await?;

    Ok(id)
}

/// The count is compared again under a lock.
pub async fn ring(pool: &PgPool, id: i64) -> Result<()> {
    let rings = sqlx::query_scalar!("SELECT rings FROM buoys WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let mut tx = pool.begin().await?;
    let now = sqlx::query_scalar!("SELECT rings FROM buoys WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    if now != rings {
        bail!("changed");
    }
    sqlx::query!("UPDATE buoys SET rings = $2 WHERE id = $1", id, rings + 1)
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}

/// Another column is.
pub async fn ring_if_in_place(pool: &PgPool, id: i64) -> Result<()> {
    let old = sqlx::query!("SELECT rings, drift FROM buoys WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let mut tx = pool.begin().await?;
    let drift = sqlx::query_scalar!("SELECT drift FROM buoys WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    if drift != old.drift {
        bail!("moved");
    }

    //~ error read-modify-write
    sqlx::query!(
        "UPDATE buoys SET rings = $2 WHERE id = $1",
        id,
        old.rings + 1
    )
    .execute(&mut *tx)
    .await?;

    Ok(tx.commit().await?)
}

/// The unique key fails the second request, which rolls back.
pub async fn moor(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let state = sqlx::query_scalar!("SELECT state FROM buoys WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if state == "moored" {
        bail!("moored already");
    }
    sqlx::query!("UPDATE buoys SET state = 'moored' WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;
    sqlx::query!("INSERT INTO moorings (buoy_id) VALUES ($1)", id)
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}

pub async fn inspect(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let state = sqlx::query_scalar!("SELECT state FROM buoys WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if state == "inspected" {
        bail!("inspected already");
    }

    //~ error check-then-update
    sqlx::query!("UPDATE buoys SET state = 'inspected' WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;

    sqlx::query!("INSERT INTO visits (buoy_id) VALUES ($1)", id)
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}
