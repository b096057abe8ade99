use anyhow::Result;
use sqlx::PgPool;

const STATE: &str = "SELECT state FROM kilns WHERE id = $1";
const BILL: &str = "INSERT INTO invoices (kiln_id) VALUES ($1)";

async fn light(pool: &PgPool, id: i64) -> Result<()> {
    let sql = "UPDATE kilns SET state = 'lit' WHERE id = $1";
    sqlx::query(sql).bind(id).execute(pool).await?;
    Ok(())
}

pub async fn start(pool: &PgPool, id: i64) -> Result<()> {
    let state: String = sqlx::query_scalar(STATE).bind(id).fetch_one(pool).await?;
    if state == "cold" {
        //~ error check-then-update
        light(pool, id).await?;

        sqlx::query(BILL).bind(id).execute(pool).await?;
    }
    Ok(())
}

pub async fn start_or_resume(pool: &PgPool, id: i64) -> Result<()> {
    let state: String = sqlx::query_scalar(STATE).bind(id).fetch_one(pool).await?;
    if matches!(state.as_str(), "cold" | "lit") {
        light(pool, id).await?;
        sqlx::query(BILL).bind(id).execute(pool).await?;
    }
    Ok(())
}

pub async fn seal(pool: &PgPool, id: i64) -> Result<()> {
    //~ error unchecked-row-count
    let sql = "UPDATE kilns SET state = 'sealed' WHERE id = $1 AND state = 'open'";
    sqlx::query(sql).bind(id).execute(pool).await?;

    sqlx::query(BILL).bind(id).execute(pool).await?;
    Ok(())
}

pub async fn seal_and_maybe_bill(pool: &PgPool, id: i64, is_hired: bool) -> Result<()> {
    let sql = "UPDATE kilns SET state = 'sealed' WHERE id = $1 AND state = 'open'";
    sqlx::query(sql).bind(id).execute(pool).await?;
    if is_hired {
        sqlx::query(BILL).bind(id).execute(pool).await?;
    }
    Ok(())
}

async fn is_cooled(pool: &PgPool, id: i64) -> Result<bool> {
    let kiln = sqlx::query!("SELECT cooled_at FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    Ok(kiln.cooled_at.is_some())
}

pub async fn count_firing(pool: &PgPool, id: i64) -> Result<()> {
    if !is_cooled(pool, id).await? {
        //~ error check-then-update
        let sql = "UPDATE kilns SET cooled_at = now(), firings = firings + 1 WHERE id = $1";
        sqlx::query(sql).bind(id).execute(pool).await?;
    }
    Ok(())
}

pub async fn note_cooling(pool: &PgPool, id: i64) -> Result<()> {
    if !is_cooled(pool, id).await? {
        let sql = "UPDATE kilns SET cooled_at = now(), updated_at = updated_at + 1 WHERE id = $1";
        sqlx::query(sql).bind(id).execute(pool).await?;
    }
    Ok(())
}

pub async fn next_to_fire(pool: &PgPool) -> Result<i64> {
    //~ error check-then-update
    let sql = "UPDATE kilns SET state = 'packed'
        WHERE id = (SELECT id FROM kilns WHERE state = 'empty' LIMIT 1) RETURNING id";
    Ok(sqlx::query_scalar(sql).fetch_one(pool).await?)
}

pub async fn retire_cracked(pool: &PgPool) -> Result<Vec<i64>> {
    let sql = "UPDATE kilns SET state = 'retired'
        WHERE id IN (SELECT id FROM kilns WHERE state = 'cracked') RETURNING id";
    Ok(sqlx::query_scalar(sql).fetch_all(pool).await?)
}

pub async fn bill_once_claimed(pool: &PgPool, id: i64) -> Result<()> {
    if is_cooled(pool, id).await? {
        return Ok(());
    }
    let claim = "UPDATE kilns SET state = 'unpacking' WHERE id = $1 AND state = 'sealed'";
    if sqlx::query(claim)
        .bind(id)
        .execute(pool)
        .await?
        .rows_affected()
        == 0
    {
        return Ok(());
    }
    let sql = "UPDATE kilns SET cooled_at = now() WHERE id = $1";
    sqlx::query(sql).bind(id).execute(pool).await?;
    sqlx::query(BILL).bind(id).execute(pool).await?;
    Ok(())
}

async fn kiln_of(pool: &PgPool, invoice: i64) -> Result<Option<i64>> {
    let sql = "SELECT kiln_id FROM invoices WHERE id = $1";
    Ok(sqlx::query_scalar(sql)
        .bind(invoice)
        .fetch_optional(pool)
        .await?)
}

pub async fn refund(pool: &PgPool, invoice: i64) -> Result<()> {
    if let Some(kiln) = kiln_of(pool, invoice).await? {
        //~ error check-then-update
        sqlx::query("DELETE FROM invoices WHERE id = $1")
            .bind(invoice)
            .execute(pool)
            .await?;

        let sql = "UPDATE kilns SET firings = firings - 1 WHERE id = $1";
        sqlx::query(sql).bind(kiln).execute(pool).await?;
    }
    Ok(())
}

pub async fn refund_while_lit(pool: &PgPool, invoice: i64) -> Result<bool> {
    let Some(kiln) = kiln_of(pool, invoice).await? else {
        return Ok(false);
    };
    sqlx::query("DELETE FROM invoices WHERE id = $1")
        .bind(invoice)
        .execute(pool)
        .await?;
    let sql =
        "UPDATE kilns SET firings = firings - 1, state = 'cold' WHERE id = $1 AND state = 'lit'";
    Ok(sqlx::query(sql)
        .bind(kiln)
        .execute(pool)
        .await?
        .rows_affected()
        == 1)
}
