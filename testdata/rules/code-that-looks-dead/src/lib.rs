use anyhow::{Result, bail};
use sqlx::PgPool;

#[cfg(not(feature = "gates"))]
fn is_open() -> bool {
    false
}

#[cfg(feature = "gates")]
fn is_open() -> bool {
    gates::is_open()
}

pub async fn behind_a_feature(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    if !is_open() {
        return Ok(());
    }
    let visits: i64 = sqlx::query_scalar("SELECT visits FROM gardens WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE gardens SET visits = $2 WHERE id = $1")
        .bind(id)
        .bind(visits + 1)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn in_a_later_round(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    let mut last = None;
    while let Some(event) = events::next().await {
        if last.is_some() {
            let visits: i64 = sqlx::query_scalar("SELECT visits FROM gardens WHERE id = $1")
                .bind(id)
                .fetch_one(pool)
                .await?;
            sqlx::query("UPDATE gardens SET visits = $2 WHERE id = $1")
                .bind(id)
                .bind(visits + 1)
                .execute(pool)
                .await?;
        }
        last = Some(event);
    }
    Ok(())
}

pub async fn after_a_paging_loop(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    let mut page = Some(0);
    while let Some(number) = page {
        page = events::page(number).await;
    }
    let visits: i64 = sqlx::query_scalar("SELECT visits FROM gardens WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE gardens SET visits = $2 WHERE id = $1")
        .bind(id)
        .bind(visits + 1)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn on_a_timeout(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    if tokio::time::timeout(SECOND, events::next()).await.is_err() {
        let visits: i64 = sqlx::query_scalar("SELECT visits FROM gardens WHERE id = $1")
            .bind(id)
            .fetch_one(pool)
            .await?;
        sqlx::query("UPDATE gardens SET visits = $2 WHERE id = $1")
            .bind(id)
            .bind(visits + 1)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn switched_off(pool: &PgPool, id: i64) -> Result<()> {
    if false {
        let visits: i64 = sqlx::query_scalar("SELECT visits FROM gardens WHERE id = $1")
            .bind(id)
            .fetch_one(pool)
            .await?;
        sqlx::query("UPDATE gardens SET visits = $2 WHERE id = $1")
            .bind(id)
            .bind(visits + 1)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn after_a_mapped_column(pool: &PgPool, name: &str, garden: i64) -> Result<()> {
    //~ error check-then-insert
    let row = sqlx::query!("SELECT guests.id, passes.kind FROM guests LEFT JOIN passes ON passes.guest_id = guests.id AND passes.garden_id = $2 WHERE guests.name = $1", name, garden).fetch_one(pool).await?;
    let kind = row.kind.as_deref().map(|kind| match kind {
        "day" => Kind::Day,
        _ => Kind::Year,
    });
    if kind.is_some() {
        bail!("has a pass");
    }
    sqlx::query("INSERT INTO passes (guest_id, garden_id, kind) VALUES ($1, $2, 'day')")
        .bind(row.id)
        .bind(garden)
        .execute(pool)
        .await?;
    Ok(())
}

/// On a server the mutex is not taken at all.
pub async fn locked_for_another_engine(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    let _guard = if config::is_sqlite() {
        Some(WRITER.lock().await)
    } else {
        None
    };
    let visits: i64 = sqlx::query_scalar("SELECT visits FROM gardens WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE gardens SET visits = $2 WHERE id = $1")
        .bind(id)
        .bind(visits + 1)
        .execute(pool)
        .await?;
    Ok(())
}

static WRITER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
