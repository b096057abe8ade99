use std::time::Duration;

use anyhow::{Result, bail};
use sqlx::{PgConnection, PgPool};
use tokio::time::sleep;

const LOCK: &str = "SELECT id FROM ferries WHERE id = $1 FOR UPDATE";

async fn moor(conn: &mut PgConnection, id: i64) -> Result<()> {
    sqlx::query("UPDATE ferries SET berth = 'north' WHERE id = $1")
        .bind(id)
        .execute(conn)
        .await?;
    Ok(())
}

async fn high_tide() {
    sleep(Duration::from_secs(30)).await;
}

pub async fn moor_after_waiting(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query(LOCK).bind(id).fetch_one(&mut *tx).await?;

    //~ warning io-under-lock
    high_tide().await;

    moor(&mut tx, id).await?;
    Ok(tx.commit().await?)
}

pub async fn moor_in_time(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query(LOCK).bind(id).fetch_one(&mut *tx).await?;
    tokio::select! {
        () = high_tide() => bail!("too late"),
        moored = moor(&mut tx, id) => moored?,
    }
    Ok(tx.commit().await?)
}

pub async fn moor_by_timer(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query(LOCK).bind(id).fetch_one(&mut *tx).await?;
    let timer = sleep(Duration::from_secs(30));
    tokio::select! {
        () = timer => bail!("too late"),
        moored = moor(&mut tx, id) => moored?,
    }
    Ok(tx.commit().await?)
}
