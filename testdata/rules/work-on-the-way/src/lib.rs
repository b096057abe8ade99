use anyhow::{Result, bail};
use chrono::{Duration, Utc};
use sqlx::PgPool;

pub async fn visit(pool: &PgPool, id: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE gardeners SET first_visit = now() WHERE id = $1 AND first_visit IS NULL",
        id
    )
    .execute(pool)
    .await?;
    sqlx::query!("UPDATE gardeners SET visits = visits + 1 WHERE id = $1", id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn wake_and_remark(pool: &PgPool, id: i64, body: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE gardeners SET state = 'active' WHERE id = $1 AND state = 'resting'",
        id
    )
    .execute(pool)
    .await?;
    sqlx::query!("INSERT INTO remarks VALUES ($1, $2)", id, body)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn promote(pool: &PgPool, id: i64) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!(
        "UPDATE gardeners SET state = 'senior' WHERE id = $1 AND state = 'junior'",
        id
    )
    .execute(pool)
    .await?;

    sqlx::query!("UPDATE gardeners SET wage = wage + 100 WHERE id = $1", id)
        .execute(pool)
        .await?;
    Ok(())
}

/// The remark is made whether or not the bed is then closed.
pub async fn remark_and_close(pool: &PgPool, id: i64, body: &str, close: bool) -> Result<()> {
    let state = sqlx::query_scalar!("SELECT state FROM gardeners WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if state == "retired" {
        bail!("too late");
    }
    sqlx::query!("INSERT INTO remarks VALUES ($1, $2)", id, body)
        .execute(pool)
        .await?;
    if close {
        sqlx::query!("UPDATE gardeners SET state = 'retired' WHERE id = $1", id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

/// The key of the history fails the second request.
pub async fn replan(pool: &PgPool, id: i64, plan: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    let rev = sqlx::query_scalar!("SELECT rev FROM beds WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query!("INSERT INTO bed_history VALUES ($1, $2)", id, rev + 1)
        .execute(&mut *tx)
        .await?;
    sqlx::query!(
        "UPDATE beds SET plan = $2, rev = $3 WHERE id = $1",
        id,
        plan,
        rev + 1
    )
    .execute(&mut *tx)
    .await?;
    Ok(tx.commit().await?)
}

pub async fn replan_if_unchanged(pool: &PgPool, id: i64, expected: i64, plan: &str) -> Result<()> {
    let rev = sqlx::query_scalar!("SELECT rev FROM beds WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if rev != expected {
        bail!("changed");
    }

    //~ error check-then-update
    sqlx::query!(
        "UPDATE beds SET plan = $2, rev = rev + 1 WHERE id = $1",
        id,
        plan
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn take(pool: &PgPool, id: i64, me: i64) -> Result<()> {
    let holder = sqlx::query_scalar!("SELECT locked_by FROM beds WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if holder.is_some_and(|holder| holder != me) {
        bail!("taken");
    }

    //~ error check-then-update
    sqlx::query!("UPDATE beds SET locked_by = $2 WHERE id = $1", id, me)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn finish(pool: &PgPool, id: i64, outcome: &str) -> Result<()> {
    let status = sqlx::query_scalar!("SELECT status FROM beds WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if status == "harvested" || status == "blighted" {
        bail!("over");
    }

    //~ error check-then-update
    sqlx::query!("UPDATE beds SET status = $2 WHERE id = $1", id, outcome)
        .execute(pool)
        .await?;

    sqlx::query!("INSERT INTO waterings VALUES ($1)", id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn harvest(pool: &PgPool, id: i64) -> Result<bool> {
    let done = sqlx::query!(
        "UPDATE beds SET status = 'harvested' WHERE id = $1 AND status = 'running'",
        id
    )
    .execute(pool)
    .await?;
    Ok(done.rows_affected() == 1)
}

pub async fn requeue_stalled(pool: &PgPool) -> Result<()> {
    let stalled = sqlx::query_scalar!(
        "SELECT id FROM beds WHERE status = 'running' AND seen_at < now() - interval '1 day'"
    );
    for id in stalled.fetch_all(pool).await? {
        //~ error check-then-update
        sqlx::query!("UPDATE beds SET status = 'queued' WHERE id = $1", id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn water(pool: &PgPool) -> Result<()> {
    let due = sqlx::query!("SELECT id, water_every FROM beds WHERE water_at <= now()");
    for bed in due.fetch_all(pool).await? {
        sqlx::query!("INSERT INTO waterings VALUES ($1)", bed.id)
            .execute(pool)
            .await?;
        let next = Utc::now() + Duration::hours(bed.water_every);

        //~ error check-then-update
        sqlx::query!("UPDATE beds SET water_at = $2 WHERE id = $1", bed.id, next)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn gate_key(pool: &PgPool, id: i64) -> Result<String> {
    let known = sqlx::query_scalar!("SELECT key FROM beds WHERE id = $1", id);
    if let Some(key) = known.fetch_one(pool).await? {
        return Ok(key);
    }
    let key = String::from_utf8(Rsa::generate(2048)?.private_key_to_pem()?)?;

    //~ error check-then-update
    sqlx::query!("UPDATE beds SET key = $2 WHERE id = $1", id, key)
        .execute(pool)
        .await?;

    Ok(key)
}
