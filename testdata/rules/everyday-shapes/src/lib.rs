use anyhow::{Result, bail};
use chrono::{Datelike, Utc};
use sqlx::PgPool;

/// The count names the ferry by its row, and the insert by the argument.
pub async fn board(pool: &PgPool, id: i64, name: &str) -> Result<()> {
    let ferry = sqlx::query!("SELECT id, seats FROM ferries WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let aboard = sqlx::query_scalar!("SELECT count(*) FROM riders WHERE ferry_id = $1", ferry.id)
        .fetch_one(pool)
        .await?;
    if aboard >= ferry.seats {
        bail!("full");
    }

    //~ warning write-skew
    sqlx::query!(
        "INSERT INTO riders (ferry_id, name) VALUES ($1, $2)",
        id,
        name
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn board_another(pool: &PgPool, id: i64, other: i64, name: &str) -> Result<()> {
    let ferry = sqlx::query!("SELECT id, seats FROM ferries WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let aboard = sqlx::query_scalar!("SELECT count(*) FROM riders WHERE ferry_id = $1", ferry.id)
        .fetch_one(pool)
        .await?;
    if aboard < ferry.seats {
        sqlx::query!(
            "INSERT INTO riders (ferry_id, name) VALUES ($1, $2)",
            other,
            name
        )
        .execute(pool)
        .await?;
    }
    Ok(())
}

pub async fn sell(pool: &PgPool) -> Result<()> {
    let sold = sqlx::query_scalar!("SELECT count(*) FROM fares")
        .fetch_one(pool)
        .await?;
    let number = format!("{}-{:05}", Utc::now().year(), sold + 1);

    //~ error max-plus-one
    sqlx::query!("INSERT INTO fares (ticket_number) VALUES ($1)", number)
        .execute(pool)
        .await?;

    Ok(())
}

/// The caller names the version that it expects, and is told of a conflict.
pub async fn append(pool: &PgPool, ferry: i64, expected: i64) -> Result<bool> {
    let last = sqlx::query_scalar!(
        "SELECT max(version) FROM crossings WHERE ferry_id = $1",
        ferry
    )
    .fetch_one(pool)
    .await?;
    if last != expected {
        return Ok(false);
    }
    let insert = sqlx::query!(
        "INSERT INTO crossings (ferry_id, version) VALUES ($1, $2)",
        ferry,
        last + 1
    );
    match insert.execute(pool).await {
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
        other => Ok(other.map(|_| true)?),
    }
}

pub async fn set_record(pool: &PgPool, id: i64, knots: i64) -> Result<()> {
    let record = sqlx::query_scalar!("SELECT record FROM ferries WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if record.is_some_and(|record| knots <= record) {
        bail!("too slow");
    }

    //~ warning check-then-update
    sqlx::query!("UPDATE ferries SET record = $2 WHERE id = $1", id, knots)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn take_berth(pool: &PgPool, berth: &str, me: &str) -> Result<bool> {
    let expires = sqlx::query_scalar!(
        "SELECT expires_at FROM berth_leases WHERE berth = $1",
        berth
    )
    .fetch_one(pool)
    .await?;
    if expires > Utc::now() {
        return Ok(false);
    }

    //~ error check-then-update
    sqlx::query!("UPDATE berth_leases SET holder = $2, expires_at = now() + interval '1 hour' WHERE berth = $1", berth, me).execute(pool).await?;

    Ok(true)
}

pub async fn take_free_berth(pool: &PgPool, berth: &str, me: &str) -> Result<bool> {
    let taken = sqlx::query!(
        "UPDATE berth_leases SET holder = $2, expires_at = now() + interval '1 hour'
         WHERE berth = $1 AND expires_at <= now()",
        berth,
        me
    )
    .execute(pool)
    .await?;
    Ok(taken.rows_affected() == 1)
}

/// Its rival tests the state in a subquery.
pub async fn cancel(pool: &PgPool, id: i64) -> Result<()> {
    let status = sqlx::query_scalar!("SELECT status FROM ferries WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if status != "moored" {
        bail!("it has left");
    }

    //~ error check-then-update
    sqlx::query!("UPDATE ferries SET status = 'cancelled' WHERE id = $1", id)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn depart(pool: &PgPool) -> Result<Option<i64>> {
    Ok(sqlx::query_scalar!(
        "UPDATE ferries SET status = 'sailing'
         WHERE id = (SELECT id FROM ferries WHERE status = 'moored' LIMIT 1 FOR UPDATE SKIP LOCKED)
         RETURNING id"
    )
    .fetch_optional(pool)
    .await?)
}

/// The check picks the text of the statement.
pub async fn toggle_flag(pool: &PgPool, id: i64) -> Result<()> {
    let flag = sqlx::query!("SELECT ferry_id FROM flags WHERE ferry_id = $1", id);
    let sql = match flag.fetch_optional(pool).await? {
        Some(_) => "DELETE FROM flags WHERE ferry_id = $1",
        None => "INSERT INTO flags (ferry_id) VALUES ($1)",
    };

    //~ warning check-then-insert
    sqlx::query(sql).bind(id).execute(pool).await?;

    Ok(())
}

pub async fn add_seats(pool: &PgPool, id: i64, more: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT pg_try_advisory_xact_lock($1)", id)
        .execute(&mut *tx)
        .await?;
    let seats = sqlx::query_scalar!("SELECT seats FROM ferries WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;

    //~ error read-modify-write
    sqlx::query!(
        "UPDATE ferries SET seats = $2 WHERE id = $1",
        id,
        seats + more
    )
    .execute(&mut *tx)
    .await?;

    Ok(tx.commit().await?)
}

pub async fn add_seats_if_free(pool: &PgPool, id: i64, more: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let lock = sqlx::query_scalar!("SELECT pg_try_advisory_xact_lock($1)", id);
    if !lock.fetch_one(&mut *tx).await? {
        bail!("busy");
    }
    let seats = sqlx::query_scalar!("SELECT seats FROM ferries WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query!(
        "UPDATE ferries SET seats = $2 WHERE id = $1",
        id,
        seats + more
    )
    .execute(&mut *tx)
    .await?;
    Ok(tx.commit().await?)
}
