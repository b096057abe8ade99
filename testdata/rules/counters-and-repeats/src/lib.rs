use anyhow::{Result, bail};
use sqlx::PgPool;

pub async fn star(pool: &PgPool, trail: i64, hiker: i64) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!(
        "INSERT INTO trail_stars VALUES ($1, $2) ON CONFLICT DO NOTHING",
        trail,
        hiker
    )
    .execute(pool)
    .await?;

    sqlx::query!(
        "UPDATE trails SET star_count = star_count + 1 WHERE id = $1",
        trail
    )
    .execute(pool)
    .await?;
    Ok(())
}

/// This counter counts calls, and not stars.
pub async fn star_and_view(pool: &PgPool, trail: i64, hiker: i64) -> Result<()> {
    sqlx::query!(
        "INSERT INTO trail_stars VALUES ($1, $2) ON CONFLICT DO NOTHING",
        trail,
        hiker
    )
    .execute(pool)
    .await?;
    sqlx::query!("UPDATE trails SET views = views + 1 WHERE id = $1", trail)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn unstar(pool: &PgPool, trail: i64, hiker: i64) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!(
        "DELETE FROM trail_stars WHERE trail_id = $1 AND hiker_id = $2",
        trail,
        hiker
    )
    .execute(pool)
    .await?;

    sqlx::query!(
        "UPDATE trails SET star_count = star_count - 1 WHERE id = $1",
        trail
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn unstar_if_starred(pool: &PgPool, trail: i64, hiker: i64) -> Result<()> {
    let removed = sqlx::query!(
        "DELETE FROM trail_stars WHERE trail_id = $1 AND hiker_id = $2",
        trail,
        hiker
    )
    .execute(pool)
    .await?;
    if removed.rows_affected() > 0 {
        sqlx::query!(
            "UPDATE trails SET star_count = star_count - 1 WHERE id = $1",
            trail
        )
        .execute(pool)
        .await?;
    }
    Ok(())
}

pub async fn regrade(pool: &PgPool, trail: i64, hiker: i64, grade: i64) -> Result<()> {
    let old = sqlx::query_scalar!(
        "SELECT grade FROM grades WHERE trail_id = $1 AND hiker_id = $2",
        trail,
        hiker
    )
    .fetch_optional(pool)
    .await?
    .unwrap_or(0);

    //~ error check-then-update
    sqlx::query!(
        "UPDATE grades SET grade = $3 WHERE trail_id = $1 AND hiker_id = $2",
        trail,
        hiker,
        grade
    )
    .execute(pool)
    .await?;

    sqlx::query!(
        "UPDATE trails SET score = score + $2 WHERE id = $1",
        trail,
        grade - old
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn regrade_locked(pool: &PgPool, trail: i64, hiker: i64, grade: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let old = sqlx::query_scalar!(
        "SELECT grade FROM grades WHERE trail_id = $1 AND hiker_id = $2 FOR UPDATE",
        trail,
        hiker
    )
    .fetch_optional(&mut *tx)
    .await?
    .unwrap_or(0);
    sqlx::query!(
        "UPDATE grades SET grade = $3 WHERE trail_id = $1 AND hiker_id = $2",
        trail,
        hiker,
        grade
    )
    .execute(&mut *tx)
    .await?;
    sqlx::query!(
        "UPDATE trails SET score = score + $2 WHERE id = $1",
        trail,
        grade - old
    )
    .execute(&mut *tx)
    .await?;
    Ok(tx.commit().await?)
}

pub async fn credit(pool: &PgPool, receipt: &str, hiker: i64, miles: i64) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM receipts WHERE id = $1", receipt);
    if known.fetch_optional(pool).await?.is_some() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE hikers SET miles = miles + $2 WHERE id = $1",
        hiker,
        miles
    )
    .execute(pool)
    .await?;

    //~ error idempotency-gap
    sqlx::query!("INSERT INTO receipts (id) VALUES ($1)", receipt)
        .execute(pool)
        .await?;

    Ok(())
}

/// The duplicate rolls the second credit back, so only its error is left to handle.
pub async fn credit_together(pool: &PgPool, receipt: &str, hiker: i64, miles: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let known = sqlx::query!("SELECT id FROM receipts WHERE id = $1", receipt);
    if known.fetch_optional(&mut *tx).await?.is_some() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE hikers SET miles = miles + $2 WHERE id = $1",
        hiker,
        miles
    )
    .execute(&mut *tx)
    .await?;

    //~ warning check-then-insert
    sqlx::query!("INSERT INTO receipts (id) VALUES ($1)", receipt)
        .execute(&mut *tx)
        .await?;

    Ok(tx.commit().await?)
}

/// Two misses are meant to count twice.
pub async fn miss(pool: &PgPool, hiker: i64) -> Result<()> {
    let until = sqlx::query_scalar!("SELECT barred_until FROM hikers WHERE id = $1", hiker)
        .fetch_one(pool)
        .await?;
    if until.is_some_and(|until| until > chrono::Utc::now()) {
        bail!("barred");
    }
    let misses = sqlx::query_scalar!(
        "UPDATE hikers SET misses = misses + 1 WHERE id = $1 RETURNING misses",
        hiker
    )
    .fetch_one(pool)
    .await?;
    if misses >= 5 {
        sqlx::query!(
            "UPDATE hikers SET barred_until = now() + interval '1 hour' WHERE id = $1",
            hiker
        )
        .execute(pool)
        .await?;
    }
    Ok(())
}
