use lettre::{AsyncSmtpTransport, Message, Tokio1Executor};
use sqlx::{PgPool, Result};

pub async fn edit(pool: &PgPool, id: i64, expected: i64, body: &str) -> Result<bool> {
    let revision = sqlx::query_scalar!("SELECT revision FROM proofs WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if revision != expected {
        return Ok(false);
    }

    //~ error check-then-update
    sqlx::query!(
        "UPDATE proofs SET body = $1, revision = revision + 1 WHERE id = $2",
        body,
        id
    )
    .execute(pool)
    .await?;

    Ok(true)
}

pub async fn edit_if_unchanged(pool: &PgPool, id: i64, expected: i64, body: &str) -> Result<bool> {
    let done = sqlx::query!(
        "UPDATE proofs SET body = $1, revision = revision + 1 WHERE id = $2 AND revision = $3",
        body,
        id,
        expected
    )
    .execute(pool)
    .await?;
    Ok(done.rows_affected() == 1)
}

pub async fn volunteer(pool: &PgPool, id: i64, reader: i64) -> Result<()> {
    let taken = sqlx::query!(
        "SELECT id FROM proofs WHERE id = $1 AND reader_id IS NOT NULL",
        id
    )
    .fetch_optional(pool)
    .await?;
    if taken.is_some() {
        return Ok(());
    }

    //~ error check-then-update
    sqlx::query!("UPDATE proofs SET reader_id = $1 WHERE id = $2", reader, id)
        .execute(pool)
        .await?;

    sqlx::query!("INSERT INTO fees (reader_id) VALUES ($1)", reader)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn start_next(pool: &PgPool) -> Result<()> {
    let id = sqlx::query_scalar!(
        "SELECT id FROM proofs WHERE status = 'new' OR status = 'failed' LIMIT 1"
    )
    .fetch_one(pool)
    .await?;

    //~ error check-then-update
    sqlx::query!("UPDATE proofs SET status = 'running' WHERE id = $1", id)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn start_next_locked(pool: &PgPool) -> Result<()> {
    let mut tx = sqlx::Pool::begin(pool).await?;
    let id = sqlx::query_scalar!("SELECT id FROM proofs WHERE status = 'new' OR status = 'failed' LIMIT 1 FOR UPDATE SKIP LOCKED").fetch_one(&mut *tx).await?;
    sqlx::query!("UPDATE proofs SET status = 'running' WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;
    tx.commit().await
}

pub async fn sign_off(pool: &PgPool, id: i64, letter: Message) -> anyhow::Result<()> {
    let signed_at = sqlx::query_scalar!("SELECT signed_at FROM proofs WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if signed_at.is_some() {
        return Ok(());
    }

    //~ error check-then-update
    sqlx::query!("UPDATE proofs SET signed_at = now() WHERE id = $1", id)
        .execute(pool)
        .await?;

    let mailer = AsyncSmtpTransport::<Tokio1Executor>::relay("mail.example")?.build();
    mailer.send(letter).await?;
    Ok(())
}

pub async fn close_and_tidy(pool: &PgPool, id: i64) -> Result<()> {
    let closed_at = sqlx::query_scalar!("SELECT closed_at FROM proofs WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if closed_at.is_some() {
        return Ok(());
    }
    sqlx::query!("UPDATE proofs SET closed_at = now() WHERE id = $1", id)
        .execute(pool)
        .await?;
    sqlx::query!("INSERT INTO jobs (kind) VALUES ('tidy')")
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn flag_and_charge_anyway(pool: &PgPool, id: i64, is_late: bool) -> Result<()> {
    if is_late {
        sqlx::query!(
            "UPDATE proofs SET status = 'late' WHERE id = $1 AND status = 'new'",
            id
        )
        .execute(pool)
        .await?;
    }
    sqlx::query!("INSERT INTO fees (reader_id) VALUES ($1)", id)
        .execute(pool)
        .await?;
    Ok(())
}
