use anyhow::{Result, bail, ensure};
use sqlx::PgPool;

use crate::Desk;

const CREDIT: &str = "UPDATE kilns SET firings = firings + 1 WHERE id = $1";
const DUE: &str = "SELECT kiln_id FROM reminders WHERE id = $1 AND due_at <= now()";
const DONE: &str = "DELETE FROM reminders WHERE id = $1";

pub async fn remind(pool: &PgPool, id: i64) -> Result<()> {
    let Some(kiln) = sqlx::query_scalar::<_, i64>(DUE)
        .bind(id)
        .fetch_optional(pool)
        .await?
    else {
        return Ok(());
    };

    //~ error check-then-update
    sqlx::query(DONE).bind(id).execute(pool).await?;

    sqlx::query(CREDIT).bind(kiln).execute(pool).await?;
    Ok(())
}

pub async fn remind_once_postponed(pool: &PgPool, id: i64) -> Result<()> {
    let Some(kiln) = sqlx::query_scalar::<_, i64>(DUE)
        .bind(id)
        .fetch_optional(pool)
        .await?
    else {
        return Ok(());
    };
    let postpone = "UPDATE reminders SET due_at = now() + interval '5 minutes' WHERE id = $1 AND due_at <= now()";
    if sqlx::query(postpone)
        .bind(id)
        .execute(pool)
        .await?
        .rows_affected()
        == 1
    {
        sqlx::query(DONE).bind(id).execute(pool).await?;
        sqlx::query(CREDIT).bind(kiln).execute(pool).await?;
    }
    Ok(())
}

/// Nothing shows that this call keeps another instance out.
pub async fn remind_once_claimed(pool: &PgPool, desk: &Desk, id: i64) -> Result<()> {
    let Some(_claim) = desk.claim(id) else {
        return Ok(());
    };
    let Some(kiln) = sqlx::query_scalar::<_, i64>(DUE)
        .bind(id)
        .fetch_optional(pool)
        .await?
    else {
        return Ok(());
    };

    //~ error check-then-update
    sqlx::query(DONE).bind(id).execute(pool).await?;

    sqlx::query(CREDIT).bind(kiln).execute(pool).await?;
    Ok(())
}

async fn spend(pool: &PgPool, code: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    let lock = "UPDATE vouchers SET code = code WHERE code = $1";
    sqlx::query(lock).bind(code).execute(&mut *tx).await?;
    let find = "SELECT kiln_id FROM vouchers WHERE code = $1";
    let Some(kiln) = sqlx::query_scalar::<_, i64>(find)
        .bind(code)
        .fetch_optional(&mut *tx)
        .await?
    else {
        return Ok(());
    };
    // More conditions than a caller is told of.
    ensure!(
        kiln > 0 && kiln < 900 && kiln != 13 && kiln != 14 && kiln != 15,
        "closed"
    );
    ensure!(
        kiln != 20 && kiln != 21 && kiln != 22 && kiln != 23,
        "hired out"
    );
    sqlx::query("DELETE FROM vouchers WHERE code = $1")
        .bind(code)
        .execute(&mut *tx)
        .await?;
    sqlx::query(CREDIT).bind(kiln).execute(&mut *tx).await?;
    Ok(tx.commit().await?)
}

pub async fn spend_if_known(pool: &PgPool, code: &str) -> Result<()> {
    let find = "SELECT kiln_id FROM vouchers WHERE code = $1";
    if sqlx::query(find)
        .bind(code)
        .fetch_optional(pool)
        .await?
        .is_some()
    {
        sqlx::query("UPDATE kilns SET shelves = shelves + 1")
            .execute(pool)
            .await?;
        spend(pool, code).await?;
    }
    Ok(())
}

pub async fn take_reminders(pool: &PgPool) -> Result<u64> {
    //~ error check-then-update
    let sql = "UPDATE reminders SET state = 'running'
        WHERE id IN (SELECT id FROM reminders WHERE state = 'waiting' LIMIT 10)";
    Ok(sqlx::query(sql).execute(pool).await?.rows_affected())
}

pub async fn cancel_reminders(pool: &PgPool) -> Result<u64> {
    let sql = "UPDATE reminders SET state = 'cancelled'
        WHERE id IN (SELECT id FROM reminders WHERE state = 'waiting' LIMIT 10)";
    Ok(sqlx::query(sql).execute(pool).await?.rows_affected())
}

pub async fn replace_tariff(pool: &PgPool, kiln: i64) -> Result<()> {
    let retire = "UPDATE tariffs SET state = 'past' WHERE kiln_id = $1 AND state = 'current'";
    sqlx::query(retire).bind(kiln).execute(pool).await?;
    let add = "INSERT INTO tariffs (kiln_id, state) VALUES ($1, 'current')";
    sqlx::query(add).bind(kiln).execute(pool).await?;
    Ok(())
}

async fn wearers(pool: &PgPool, badge: &str) -> Result<Vec<i64>> {
    let sql = "SELECT id FROM potters WHERE badge = $1";
    Ok(sqlx::query_scalar(sql).bind(badge).fetch_all(pool).await?)
}

const PIN: &str = "UPDATE potters SET badge = $2 WHERE id = $1";

pub async fn pin_badge(pool: &PgPool, id: i64, badge: &str) -> Result<()> {
    if wearers(pool, badge).await?.len() > 4 {
        bail!("none left");
    }

    //~ warning write-skew
    sqlx::query(PIN).bind(id).bind(badge).execute(pool).await?;

    Ok(())
}

pub async fn pin_unless_ambiguous(pool: &PgPool, id: i64, badge: &str) -> Result<()> {
    if wearers(pool, badge).await?.len() > 1 {
        bail!("ambiguous");
    }
    sqlx::query(PIN).bind(id).bind(badge).execute(pool).await?;
    Ok(())
}

pub async fn try_hold(pool: &PgPool, desk: &Desk, id: i64) -> Result<sqlx::PgConnection> {
    let mut conn = pool.acquire().await?;
    sqlx::query("SELECT pg_advisory_lock($1)")
        .bind(id)
        .execute(&mut *conn)
        .await?;
    if desk.is_closing() {
        sqlx::query("SELECT pg_advisory_unlock($1)")
            .bind(id)
            .execute(&mut *conn)
            .await?;
        bail!("closing");
    }
    Ok(conn.detach())
}

pub async fn audit_reset(pool: &PgPool, name: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    let reset = "UPDATE kilns SET peak = 0 WHERE state = $1 RETURNING id";
    let id: i64 = sqlx::query_scalar(reset)
        .bind(name)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query("INSERT INTO audit_log (kiln_id) VALUES ($1)")
        .bind(id)
        .execute(pool)
        .await?;
    Ok(tx.commit().await?)
}

pub async fn fail_and_refire(pool: &PgPool, batch: i64) -> Result<()> {
    //~ error unchecked-row-count
    let fail = "UPDATE batches SET state = 'failed' WHERE batch_no = $1 AND state = 'firing'";
    sqlx::query(fail).bind(batch).execute(pool).await?;

    sqlx::query("INSERT INTO batches (state) VALUES ('waiting')")
        .execute(pool)
        .await?;
    Ok(())
}
