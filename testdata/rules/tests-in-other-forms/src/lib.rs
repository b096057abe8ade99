//! Each racy function has a safe twin, which mostly locks the row first.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};
use sqlx::PgPool;

pub async fn spend_by_ordering(pool: &PgPool, id: i64, price: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if let Ordering::Less = credit.cmp(&price) {
        bail!("too little");
    }
    //~ error check-then-update
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn spend_by_ordering_in_turn(pool: &PgPool, id: i64, price: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM skaters WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if let Ordering::Less = credit.cmp(&price) {
        bail!("too little");
    }
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn spend_by_checked_sub(pool: &PgPool, id: i64, price: u64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    credit.checked_sub(price).context("too little")?;
    //~ error check-then-update
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn spend_by_checked_sub_in_turn(pool: &PgPool, id: i64, price: u64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM skaters WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    credit.checked_sub(price).context("too little")?;
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn spend_by_sign(pool: &PgPool, id: i64, price: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if (credit - price).is_negative() {
        bail!("too little");
    }
    //~ error check-then-update
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn spend_by_sign_in_turn(pool: &PgPool, id: i64, price: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM skaters WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if (credit - price).is_negative() {
        bail!("too little");
    }
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn spend_by_sql(pool: &PgPool, id: i64, price: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let is_enough =
        sqlx::query_scalar!("SELECT credit >= $2 FROM skaters WHERE id = $1", id, price)
            .fetch_one(&mut *tx)
            .await?;
    if !is_enough {
        bail!("too little");
    }
    //~ error check-then-update
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn spend_by_sql_in_turn(pool: &PgPool, id: i64, price: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM skaters WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let is_enough =
        sqlx::query_scalar!("SELECT credit >= $2 FROM skaters WHERE id = $1", id, price)
            .fetch_one(&mut *tx)
            .await?;
    if !is_enough {
        bail!("too little");
    }
    sqlx::query!(
        "UPDATE skaters SET credit = credit - $2 WHERE id = $1",
        id,
        price
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn keep_best(pool: &PgPool, id: i64, score: i32) -> Result<()> {
    let mut tx = pool.begin().await?;
    let best = sqlx::query_scalar!("SELECT best FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if score <= best {
        return Ok(());
    }
    //~ warning check-then-update
    sqlx::query!("UPDATE skaters SET best = $2 WHERE id = $1", id, score)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn keep_best_in_turn(pool: &PgPool, id: i64, score: i32) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM skaters WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let best = sqlx::query_scalar!("SELECT best FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if score <= best {
        return Ok(());
    }
    sqlx::query!("UPDATE skaters SET best = $2 WHERE id = $1", id, score)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn hand_over(pool: &PgPool, id: i64, heir: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query!(
        "UPDATE skaters SET credit = credit + $2 WHERE id = $1",
        heir,
        credit
    )
    .execute(&mut *tx)
    .await?;
    //~ error check-then-update
    sqlx::query!("UPDATE skaters SET credit = 0 WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn hand_over_in_turn(pool: &PgPool, id: i64, heir: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM skaters WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let credit = sqlx::query_scalar!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query!(
        "UPDATE skaters SET credit = credit + $2 WHERE id = $1",
        heir,
        credit
    )
    .execute(&mut *tx)
    .await?;
    sqlx::query!("UPDATE skaters SET credit = 0 WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn cheer(pool: &PgPool, id: i64, fan: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    if sqlx::query!(
        "SELECT 1 AS one FROM cheers WHERE skater = $1 AND fan = $2",
        id,
        fan
    )
    .fetch_optional(&mut *tx)
    .await?
    .is_some()
    {
        return Ok(());
    }
    //~ error unchecked-row-count
    sqlx::query!(
        "INSERT INTO cheers (skater, fan) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        id,
        fan
    )
    .execute(&mut *tx)
    .await?;

    sqlx::query!("UPDATE skaters SET fans = fans + 1 WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn cheer_in_turn(pool: &PgPool, id: i64, fan: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM skaters WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    if sqlx::query!(
        "SELECT 1 AS one FROM cheers WHERE skater = $1 AND fan = $2",
        id,
        fan
    )
    .fetch_optional(&mut *tx)
    .await?
    .is_some()
    {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO cheers (skater, fan) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        id,
        fan
    )
    .execute(&mut *tx)
    .await?;

    sqlx::query!("UPDATE skaters SET fans = fans + 1 WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn cancel(pool: &PgPool, id: i64, fee: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let lesson = sqlx::query!("SELECT status, coach FROM lessons WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if !["open", "full"].contains(&lesson.status.as_str()) {
        bail!("too late");
    }
    sqlx::query!(
        "UPDATE skaters SET credit = credit + $2 WHERE id = $1",
        lesson.coach,
        fee
    )
    .execute(&mut *tx)
    .await?;
    //~ error check-then-update
    sqlx::query!("UPDATE lessons SET status = 'cancelled' WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn cancel_in_turn(pool: &PgPool, id: i64, fee: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let lesson = sqlx::query!("SELECT status, coach FROM lessons WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if !["open", "full"].contains(&lesson.status.as_str()) {
        bail!("too late");
    }
    sqlx::query!(
        "UPDATE skaters SET credit = credit + $2 WHERE id = $1",
        lesson.coach,
        fee
    )
    .execute(&mut *tx)
    .await?;
    sqlx::query!("UPDATE lessons SET status = 'cancelled' WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn advance(pool: &PgPool, id: i64, to: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    let lesson = sqlx::query!("SELECT status, coach FROM lessons WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if !matches!(
        (lesson.status.as_str(), to),
        ("open", "full") | ("full", "held")
    ) {
        bail!("not allowed");
    }
    //~ error check-then-update
    sqlx::query!("UPDATE lessons SET status = $2 WHERE id = $1", id, to)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn advance_in_turn(pool: &PgPool, id: i64, to: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let lesson = sqlx::query!("SELECT status, coach FROM lessons WHERE id = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if !matches!(
        (lesson.status.as_str(), to),
        ("open", "full") | ("full", "held")
    ) {
        bail!("not allowed");
    }
    sqlx::query!("UPDATE lessons SET status = $2 WHERE id = $1", id, to)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_subquery(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let lesson = sqlx::query!("SELECT l.places, (SELECT count(*) FROM pupils p WHERE p.lesson = l.id) AS taken FROM lessons l WHERE l.id = $1", id).fetch_one(&mut *tx).await?;
    if lesson.taken >= lesson.places {
        bail!("full");
    }
    //~ warning write-skew
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_subquery_in_turn(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let lesson = sqlx::query!("SELECT l.places, (SELECT count(*) FROM pupils p WHERE p.lesson = l.id) AS taken FROM lessons l WHERE l.id = $1", id).fetch_one(&mut *tx).await?;
    if lesson.taken >= lesson.places {
        bail!("full");
    }
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_join(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let lesson = sqlx::query!("SELECT l.places, count(p.skater) AS taken FROM lessons l LEFT JOIN pupils p ON p.lesson = l.id WHERE l.id = $1 GROUP BY l.id", id).fetch_one(&mut *tx).await?;
    if lesson.taken >= lesson.places {
        bail!("full");
    }
    //~ warning write-skew
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_join_in_turn(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let lesson = sqlx::query!("SELECT l.places, count(p.skater) AS taken FROM lessons l LEFT JOIN pupils p ON p.lesson = l.id WHERE l.id = $1 GROUP BY l.id", id).fetch_one(&mut *tx).await?;
    if lesson.taken >= lesson.places {
        bail!("full");
    }
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_sql(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    if sqlx::query_scalar!("SELECT count(*) >= 8 FROM pupils WHERE lesson = $1", id)
        .fetch_one(&mut *tx)
        .await?
    {
        bail!("full");
    }
    //~ warning write-skew
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_sql_in_turn(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    if sqlx::query_scalar!("SELECT count(*) >= 8 FROM pupils WHERE lesson = $1", id)
        .fetch_one(&mut *tx)
        .await?
    {
        bail!("full");
    }
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_remainder(pool: &PgPool, id: i64, skater: i64, places: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let taken = sqlx::query_scalar!("SELECT count(*) FROM pupils WHERE lesson = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if places.saturating_sub(taken) == 0 {
        bail!("full");
    }
    //~ warning write-skew
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn join_by_remainder_in_turn(
    pool: &PgPool,
    id: i64,
    skater: i64,
    places: i64,
) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let taken = sqlx::query_scalar!("SELECT count(*) FROM pupils WHERE lesson = $1", id)
        .fetch_one(&mut *tx)
        .await?;
    if places.saturating_sub(taken) == 0 {
        bail!("full");
    }
    sqlx::query!(
        "INSERT INTO pupils (lesson, skater, role) VALUES ($1, $2, 'pupil')",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn step_down(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    if !sqlx::query_scalar!("SELECT EXISTS (SELECT 1 FROM pupils WHERE lesson = $1 AND role = 'captain' AND skater <> $2)", id, skater).fetch_one(&mut *tx).await?{ bail!("the last captain"); }
    //~ warning write-skew
    sqlx::query!(
        "UPDATE pupils SET role = 'pupil' WHERE lesson = $1 AND skater = $2",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn step_down_in_turn(pool: &PgPool, id: i64, skater: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    if !sqlx::query_scalar!("SELECT EXISTS (SELECT 1 FROM pupils WHERE lesson = $1 AND role = 'captain' AND skater <> $2)", id, skater).fetch_one(&mut *tx).await?{ bail!("the last captain"); }
    sqlx::query!(
        "UPDATE pupils SET role = 'pupil' WHERE lesson = $1 AND skater = $2",
        id,
        skater
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn number_receipt(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    let last = sqlx::query_scalar!(
        "SELECT number FROM receipts WHERE lesson = $1 ORDER BY id DESC LIMIT 1",
        id
    )
    .fetch_one(&mut *tx)
    .await?;
    //~ error max-plus-one
    sqlx::query!(
        "INSERT INTO receipts (lesson, number) VALUES ($1, $2)",
        id,
        last + 1
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn number_receipt_in_turn(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let last = sqlx::query_scalar!(
        "SELECT number FROM receipts WHERE lesson = $1 ORDER BY id DESC LIMIT 1",
        id
    )
    .fetch_one(&mut *tx)
    .await?;
    sqlx::query!(
        "INSERT INTO receipts (lesson, number) VALUES ($1, $2)",
        id,
        last + 1
    )
    .execute(&mut *tx)
    .await?;

    tx.commit().await?;
    Ok(())
}

pub async fn call_next(pool: &PgPool, id: i64) -> Result<i64> {
    let mut tx = pool.begin().await?;
    let next = sqlx::query!(
        "SELECT id, skater FROM waiting WHERE lesson = $1 ORDER BY id LIMIT 1",
        id
    )
    .fetch_one(&mut *tx)
    .await?;
    //~ error check-then-update
    sqlx::query!("DELETE FROM waiting WHERE id = $1", next.id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(next.skater)
}

pub async fn call_next_in_turn(pool: &PgPool, id: i64) -> Result<i64> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM lessons WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    let next = sqlx::query!(
        "SELECT id, skater FROM waiting WHERE lesson = $1 ORDER BY id LIMIT 1",
        id
    )
    .fetch_one(&mut *tx)
    .await?;
    sqlx::query!("DELETE FROM waiting WHERE id = $1", next.id)
        .execute(&mut *tx)
        .await?;

    tx.commit().await?;
    Ok(next.skater)
}

pub async fn double_credit(pool: &PgPool, id: i64) -> Result<()> {
    let old = sqlx::query!("SELECT credit FROM skaters WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    //~ error read-modify-write
    sqlx::query!(
        "UPDATE skaters SET credit = $2 WHERE id = $1",
        id,
        old.credit * 2
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn double_credit_if_unchanged(pool: &PgPool, id: i64) -> Result<bool> {
    let old = sqlx::query!("SELECT credit, xmin::text FROM skaters WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let saved = sqlx::query!(
        "UPDATE skaters SET credit = $2 WHERE id = $1 AND xmin::text = $3",
        id,
        old.credit * 2,
        old.xmin
    )
    .execute(pool)
    .await?;
    Ok(saved.rows_affected() == 1)
}

async fn require(pool: &PgPool, skater: i64) -> Result<()> {
    sqlx::query!("SELECT id FROM skaters WHERE id = $1", skater)
        .fetch_one(pool)
        .await?;
    Ok(())
}

/// More rows are found than a path remembers, and the test of the state outlasts them.
pub async fn hold(pool: &PgPool, id: i64, team: &[i64]) -> Result<()> {
    let lesson = sqlx::query!("SELECT status, coach FROM lessons WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if lesson.status != "full" {
        bail!("not ready");
    }
    require(pool, team[0]).await?;
    require(pool, team[1]).await?;
    require(pool, team[2]).await?;
    require(pool, team[3]).await?;
    require(pool, team[4]).await?;
    require(pool, team[5]).await?;
    require(pool, team[6]).await?;
    require(pool, team[7]).await?;
    require(pool, team[8]).await?;
    require(pool, team[9]).await?;
    require(pool, team[10]).await?;
    require(pool, team[11]).await?;
    require(pool, team[12]).await?;
    require(pool, team[13]).await?;
    require(pool, team[14]).await?;
    require(pool, team[15]).await?;
    require(pool, team[16]).await?;
    require(pool, team[17]).await?;
    require(pool, team[18]).await?;
    require(pool, team[19]).await?;
    require(pool, team[20]).await?;
    require(pool, team[21]).await?;
    //~ error check-then-update
    sqlx::query!("UPDATE lessons SET status = 'held' WHERE id = $1", id)
        .execute(pool)
        .await?;

    sqlx::query!(
        "UPDATE skaters SET credit = credit + 9 WHERE id = $1",
        lesson.coach
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn first_cheer(pool: &PgPool, id: i64, fan: i64) -> Result<()> {
    for _ in 0..3 {
        let known = sqlx::query!(
            "SELECT fan FROM cheers WHERE skater = $1 AND fan = $2",
            id,
            fan
        )
        .fetch_optional(pool)
        .await?;
        if known.is_some() {
            return Ok(());
        }
        let added = sqlx::query!("INSERT INTO cheers (skater, fan) VALUES ($1, $2)", id, fan)
            .execute(pool)
            .await;
        if added.is_err() {
            continue;
        }
        return Ok(());
    }
    bail!("too busy")
}
