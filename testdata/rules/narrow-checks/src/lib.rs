use anyhow::Result;
use sqlx::PgPool;

/// A key on `kind` would be wrong.
pub async fn main_kiln(pool: &PgPool, name: &str) -> Result<()> {
    //~ error check-then-insert
    let known: Option<i64> = sqlx::query_scalar("SELECT id FROM kilns WHERE kind = 'main'")
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        sqlx::query("INSERT INTO kilns (kind, name) VALUES ('main', $1)")
            .bind(name)
            .execute(pool)
            .await?;
    }
    Ok(())
}

/// No key of `kilns` can say "for this potter".
pub async fn own_kiln(pool: &PgPool, potter: i64, name: &str) -> Result<()> {
    //~ error check-then-insert
    let known: Option<i64> = sqlx::query_scalar("SELECT k.id FROM kilns k JOIN kiln_potters p ON p.kiln_id = k.id WHERE k.kind = 'private' AND p.potter_id = $1").bind(potter).fetch_optional(pool).await?;
    if known.is_none() {
        sqlx::query("INSERT INTO kilns (kind, name) VALUES ('private', $1)")
            .bind(name)
            .execute(pool)
            .await?;
    }
    Ok(())
}

async fn id_if_any(pool: &PgPool, sql: &str, ticket: &str) -> Result<Option<i64>> {
    match sqlx::query_scalar(sql).bind(ticket).fetch_one(pool).await {
        Ok(id) => Ok(Some(id)),
        Err(sqlx::Error::RowNotFound) => Ok(None),
        Err(other) => Err(other.into()),
    }
}

async fn id_of(pool: &PgPool, sql: &str, ticket: &str) -> Result<i64> {
    Ok(sqlx::query_scalar(sql).bind(ticket).fetch_one(pool).await?)
}

pub async fn book_if_new(pool: &PgPool, ticket: &str) -> Result<bool> {
    let id = id_if_any(
        pool,
        "INSERT INTO firings (ticket, count) VALUES ($1, 0) ON CONFLICT DO NOTHING RETURNING id",
        ticket,
    )
    .await?;
    Ok(id.is_some())
}

pub async fn book(pool: &PgPool, ticket: &str) -> Result<i64> {
    //~ warning do-nothing-returning
    let id = id_of(
        pool,
        "INSERT INTO firings (ticket, count) VALUES ($1, 1) ON CONFLICT DO NOTHING RETURNING id",
        ticket,
    )
    .await?;
    Ok(id)
}

pub async fn pass_unless_held(pool: &PgPool, potter: i64) -> Result<()> {
    //~ error check-then-insert
    let known: Option<i64> = sqlx::query_scalar(
        "SELECT id FROM passes WHERE potter_id = $1 AND status IN ('new', 'used')",
    )
    .bind(potter)
    .fetch_optional(pool)
    .await?;
    if known.is_none() {
        sqlx::query("INSERT INTO passes (potter_id, status) VALUES ($1, 'new')")
            .bind(potter)
            .execute(pool)
            .await?;
    }
    Ok(())
}

/// A second new pass would not have changed the answer.
pub async fn pass_unless_barred(pool: &PgPool, potter: i64) -> Result<()> {
    let known: Option<i64> = sqlx::query_scalar(
        "SELECT id FROM passes WHERE potter_id = $1 AND status IN ('barred', 'lost')",
    )
    .bind(potter)
    .fetch_optional(pool)
    .await?;
    if known.is_none() {
        sqlx::query("INSERT INTO passes (potter_id, status) VALUES ($1, 'new')")
            .bind(potter)
            .execute(pool)
            .await?;
    }
    Ok(())
}

async fn add_pass(pool: &PgPool, potter: i64) -> Result<()> {
    sqlx::query("INSERT INTO passes (potter_id, status) VALUES ($1, 'spare')")
        .bind(potter)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn spare_pass(pool: &PgPool, potter: i64) -> Result<()> {
    add_pass(pool, potter).await
}

/// A potter may have several passes.
pub async fn revoke_passes(pool: &PgPool, potter: i64) -> Result<()> {
    sqlx::query("DELETE FROM passes WHERE potter_id = $1")
        .bind(potter)
        .execute(pool)
        .await?;
    add_pass(pool, potter).await
}

pub async fn replace_apron(pool: &PgPool, potter: i64) -> Result<()> {
    //~ warning check-then-insert
    sqlx::query("DELETE FROM aprons WHERE potter_id = $1")
        .bind(potter)
        .execute(pool)
        .await?;
    sqlx::query("INSERT INTO aprons (potter_id) VALUES ($1)")
        .bind(potter)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn revise(pool: &PgPool, glaze: i64) -> Result<()> {
    //~ error check-then-update
    let last = sqlx::query!("SELECT id, version FROM recipes WHERE glaze_id = $1 AND is_active ORDER BY version DESC LIMIT 1", glaze).fetch_one(pool).await?;
    sqlx::query("UPDATE recipes SET is_active = false WHERE id = $1")
        .bind(last.id)
        .execute(pool)
        .await?;
    sqlx::query("INSERT INTO aprons (potter_id) VALUES ($1)")
        .bind(last.id)
        .execute(pool)
        .await?;
    Ok(())
}

async fn tidy(pool: &PgPool, id: i64) {
    if let Err(error) =
        sqlx::query("UPDATE kilns SET kind = 'main' WHERE id = $1 AND kind <> 'main'")
            .bind(id)
            .execute(pool)
            .await
    {
        eprintln!("{error}");
    }
}

/// What may fail in silence decides nothing.
pub async fn fire_after_tidying(pool: &PgPool, id: i64) -> Result<()> {
    tidy(pool, id).await;
    sqlx::query("UPDATE firings SET count = count + 1 WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn fire_after_promoting(pool: &PgPool, id: i64) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query("UPDATE kilns SET kind = 'main' WHERE id = $1 AND kind <> 'main'")
        .bind(id)
        .execute(pool)
        .await?;
    sqlx::query("UPDATE firings SET count = count + 1 WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    Ok(())
}

async fn warmed(pool: &PgPool) -> Result<i64> {
    let mut tx = pool.begin().await?;
    let id: i64 = sqlx::query_scalar("SELECT id FROM batches WHERE status = 'waiting' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED").fetch_one(&mut *tx).await?;
    sqlx::query("UPDATE batches SET status = 'warming' WHERE id = $1")
        .bind(id)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(id)
}

pub async fn fire_warmed(pool: &PgPool) -> Result<()> {
    let id = warmed(pool).await?;
    sqlx::query("UPDATE batches SET status = 'fired' WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    sqlx::query("UPDATE firings SET count = count + 1 WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    Ok(())
}

async fn picked(pool: &PgPool) -> Result<i64> {
    let mut tx = pool.begin().await?;
    let id: i64 = sqlx::query_scalar("SELECT id FROM batches WHERE status = 'waiting' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED").fetch_one(&mut *tx).await?;
    tx.commit().await?;
    Ok(id)
}

pub async fn fire_picked(pool: &PgPool) -> Result<()> {
    //~ error lock-outside-transaction
    let id = picked(pool).await?;
    sqlx::query("UPDATE batches SET status = 'fired' WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    sqlx::query("UPDATE firings SET count = count + 1 WHERE id = $1")
        .bind(id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn rename_programme(pool: &PgPool, id: i64, name: &str, factor: i32) -> Result<()> {
    let p = sqlx::query!("SELECT * FROM programmes WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let minutes = p.hold_seconds / 60;
    sqlx::query!("UPDATE programmes SET name = $2, a = $3, b = $4, c = $5, d = $6, e = $7, f = $8, hold_seconds = $9 WHERE id = $1", id, name, p.a, p.b, p.c, p.d, p.e, p.f, minutes * 60).execute(pool).await?;
    Ok(())
}

pub async fn stretch_programme(pool: &PgPool, id: i64, name: &str, factor: i32) -> Result<()> {
    //~ error read-modify-write
    let p = sqlx::query!("SELECT * FROM programmes WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let minutes = p.hold_seconds / 60;
    sqlx::query!("UPDATE programmes SET name = $2, a = $3, b = $4, c = $5, d = $6, e = $7, f = $8, hold_seconds = $9 WHERE id = $1", id, name, p.a, p.b, p.c, p.d, p.e, p.f, minutes * 60 * factor).execute(pool).await?;
    Ok(())
}
