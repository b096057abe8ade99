use anyhow::Result;
use sqlx::PgPool;

/// The key must leave the other kinds alone.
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
