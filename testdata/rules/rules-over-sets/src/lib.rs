use anyhow::{Result, bail};
use sqlx::PgPool;

pub async fn first_warden(pool: &PgPool, name: &str) -> Result<()> {
    //~ warning write-skew
    let known: i64 = sqlx::query_scalar("SELECT count(*) FROM wardens")
        .fetch_one(pool)
        .await?;
    if known > 0 {
        bail!("already set up");
    }
    sqlx::query("INSERT INTO wardens (name) VALUES ($1)")
        .bind(name)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn first_warden_inline(pool: &PgPool, name: &str) -> Result<()> {
    //~ warning write-skew
    sqlx::query("INSERT INTO wardens (name) SELECT $1 WHERE NOT EXISTS (SELECT 1 FROM wardens)")
        .bind(name)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn first_is_chief(pool: &PgPool, name: &str) -> Result<()> {
    //~ warning write-skew
    sqlx::query("INSERT INTO wardens (name, role) VALUES ($1, CASE WHEN EXISTS (SELECT 1 FROM wardens) THEN 'deputy' ELSE 'chief' END)").bind(name).execute(pool).await?;
    Ok(())
}

pub async fn promote_if_alone(pool: &PgPool, name: &str) -> Result<()> {
    //~ warning write-skew
    let mut tx = pool.begin().await?;
    let id: i64 = sqlx::query_scalar("INSERT INTO wardens (name) VALUES ($1) RETURNING id")
        .bind(name)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query(
        "UPDATE wardens SET role = 'chief' WHERE id = $1 AND (SELECT count(*) FROM wardens) = 1",
    )
    .bind(id)
    .execute(&mut *tx)
    .await?;
    tx.commit().await?;
    Ok(())
}

pub async fn first_warden_locked(pool: &PgPool, name: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query("LOCK TABLE wardens").execute(&mut *tx).await?;
    let known: i64 = sqlx::query_scalar("SELECT count(*) FROM wardens")
        .fetch_one(&mut *tx)
        .await?;
    if known > 0 {
        bail!("already set up");
    }
    sqlx::query("INSERT INTO wardens (name) VALUES ($1)")
        .bind(name)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

/// The key leaves room for one row.
pub async fn name_harbour(pool: &PgPool, name: &str) -> Result<()> {
    let known: i64 = sqlx::query_scalar("SELECT count(*) FROM harbour")
        .fetch_one(pool)
        .await?;
    if known == 0 {
        sqlx::query("INSERT INTO harbour (id, name) VALUES (1, $1)")
            .bind(name)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn moor_until_full(pool: &PgPool, quay: i64, boat: &str, length: i64) -> Result<()> {
    //~ warning write-skew
    let moored: i64 = sqlx::query_scalar("SELECT count(*) FROM berths WHERE quay_id = $1")
        .bind(quay)
        .fetch_one(pool)
        .await?;
    if moored == 12 {
        bail!("full");
    }
    sqlx::query("INSERT INTO berths (quay_id, boat, length, status) VALUES ($1, $2, $3, 'moored')")
        .bind(quay)
        .bind(boat)
        .bind(length)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn moor_having(pool: &PgPool, quay: i64, boat: &str, length: i64) -> Result<()> {
    //~ warning write-skew
    sqlx::query("INSERT INTO berths (quay_id, boat, length, status) SELECT $1, $2, $3, 'moored' FROM berths WHERE quay_id = $1 HAVING count(*) < 12").bind(quay).bind(boat).bind(length).execute(pool).await?;
    Ok(())
}

pub async fn moor_by_length(pool: &PgPool, quay: i64, boat: &str, length: i64) -> Result<()> {
    //~ error write-skew
    let used: i64 = sqlx::query_scalar("WITH here AS (SELECT length AS metres FROM berths WHERE quay_id = $1) SELECT coalesce(sum(metres), 0) FROM here").bind(quay).fetch_one(pool).await?;
    if used + length > 400 {
        bail!("no room");
    }
    sqlx::query("INSERT INTO berths (quay_id, boat, length, status) VALUES ($1, $2, $3, 'moored')")
        .bind(quay)
        .bind(boat)
        .bind(length)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn moor_by_length_locked(
    pool: &PgPool,
    quay: i64,
    boat: &str,
    length: i64,
) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query("SELECT 1 FROM quays WHERE id = $1 FOR UPDATE")
        .bind(quay)
        .execute(&mut *tx)
        .await?;
    let used: i64 = sqlx::query_scalar("WITH here AS (SELECT length AS metres FROM berths WHERE quay_id = $1) SELECT coalesce(sum(metres), 0) FROM here").bind(quay).fetch_one(&mut *tx).await?;
    if used + length > 400 {
        bail!("no room");
    }
    sqlx::query("INSERT INTO berths (quay_id, boat, length, status) VALUES ($1, $2, $3, 'moored')")
        .bind(quay)
        .bind(boat)
        .bind(length)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

/// A key on `quay_id` alone would be wrong.
pub async fn moor_once(pool: &PgPool, quay: i64, boat: &str, length: i64) -> Result<()> {
    //~ warning write-skew
    let own: i64 = sqlx::query_scalar(
        "SELECT count(*) FILTER (WHERE boat = $2) FROM berths WHERE quay_id = $1",
    )
    .bind(quay)
    .bind(boat)
    .fetch_one(pool)
    .await?;
    if own > 0 {
        bail!("moored already");
    }
    sqlx::query("INSERT INTO berths (quay_id, boat, length, status) VALUES ($1, $2, $3, 'moored')")
        .bind(quay)
        .bind(boat)
        .bind(length)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn moor_after_leaving(pool: &PgPool, quay: i64, boat: &str, length: i64) -> Result<()> {
    //~ warning write-skew
    let last = sqlx::query!(
        "SELECT status FROM berths WHERE boat = $1 ORDER BY id DESC LIMIT 1",
        boat
    )
    .fetch_optional(pool)
    .await?;
    if last.is_some_and(|last| last.status == "moored") {
        bail!("moored already");
    }
    sqlx::query("INSERT INTO berths (quay_id, boat, length, status) VALUES ($1, $2, $3, 'moored')")
        .bind(quay)
        .bind(boat)
        .bind(length)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn first_free_slot(pool: &PgPool, quay: i64) -> Result<()> {
    //~ error check-then-insert
    let taken: Vec<i32> = sqlx::query_scalar("SELECT slot FROM berths WHERE quay_id = $1")
        .bind(quay)
        .fetch_all(pool)
        .await?;
    let Some(slot) = (1..40).find(|slot| !taken.contains(slot)) else {
        bail!("full")
    };
    sqlx::query("INSERT INTO berths (quay_id, slot) VALUES ($1, $2)")
        .bind(quay)
        .bind(slot)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn start_loading(pool: &PgPool, quay: i64, berth: i64) -> Result<()> {
    //~ warning write-skew
    let busy: bool = sqlx::query_scalar(
        "SELECT EXISTS (SELECT 1 FROM berths WHERE quay_id = $1 AND status = 'active')",
    )
    .bind(quay)
    .fetch_one(pool)
    .await?;
    if busy {
        bail!("one crane");
    }
    sqlx::query("UPDATE berths SET status = 'active' WHERE id = $1")
        .bind(berth)
        .execute(pool)
        .await?;
    Ok(())
}

/// Nothing says that only one may fail.
pub async fn record_failure(pool: &PgPool, quay: i64, berth: i64) -> Result<()> {
    let failed: bool = sqlx::query_scalar(
        "SELECT EXISTS (SELECT 1 FROM berths WHERE quay_id = $1 AND status = 'failed')",
    )
    .bind(quay)
    .fetch_one(pool)
    .await?;
    if failed {
        bail!("closed");
    }
    sqlx::query("UPDATE berths SET status = 'failed' WHERE id = $1")
        .bind(berth)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn make_room(pool: &PgPool, quay: i64) -> Result<()> {
    let kept: i64 = sqlx::query_scalar("SELECT count(*) FROM offers WHERE quay_id = $1")
        .bind(quay)
        .fetch_one(pool)
        .await?;
    if kept >= 50 {
        sqlx::query(
            "DELETE FROM offers WHERE id = (SELECT min(id) FROM offers WHERE quay_id = $1)",
        )
        .bind(quay)
        .execute(pool)
        .await?;
    }
    Ok(())
}

pub async fn dismiss_counted(pool: &PgPool, quay: i64, hand: i64) -> Result<()> {
    //~ warning write-skew
    let masters: i64 =
        sqlx::query_scalar("SELECT count(*) FROM crew WHERE quay_id = $1 AND role = 'master'")
            .bind(quay)
            .fetch_one(pool)
            .await?;
    if masters == 1 {
        bail!("the last master");
    }
    sqlx::query("DELETE FROM crew WHERE quay_id = $1 AND hand_id = $2")
        .bind(quay)
        .bind(hand)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn dismiss_searched(pool: &PgPool, quay: i64, hand: i64) -> Result<()> {
    //~ warning write-skew
    let crew = sqlx::query!("SELECT hand_id, role FROM crew WHERE quay_id = $1", quay)
        .fetch_all(pool)
        .await?;
    if !crew
        .iter()
        .any(|one| one.role == "master" && one.hand_id != hand)
    {
        bail!("the last master");
    }
    sqlx::query("DELETE FROM crew WHERE quay_id = $1 AND hand_id = $2")
        .bind(quay)
        .bind(hand)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn outbid(pool: &PgPool, quay: i64, amount: i64) -> Result<()> {
    //~ warning write-skew
    let best: Option<i64> = sqlx::query_scalar("SELECT max(amount) FROM offers WHERE quay_id = $1")
        .bind(quay)
        .fetch_one(pool)
        .await?;
    if amount <= best.unwrap_or(0) {
        bail!("too low");
    }
    sqlx::query("INSERT INTO offers (quay_id, amount) VALUES ($1, $2)")
        .bind(quay)
        .bind(amount)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn weekly_rebate(pool: &PgPool, quay: i64) -> Result<()> {
    //~ warning write-skew
    let last = sqlx::query!(
        "SELECT made_at FROM offers WHERE quay_id = $1 ORDER BY made_at DESC LIMIT 1",
        quay
    )
    .fetch_optional(pool)
    .await?;
    if last.is_some_and(|last| last.made_at + WEEK > chrono::Utc::now()) {
        bail!("too soon");
    }
    sqlx::query("INSERT INTO offers (quay_id, amount) VALUES ($1, 0)")
        .bind(quay)
        .execute(pool)
        .await?;
    sqlx::query("UPDATE quays SET fees = fees - 20 WHERE id = $1")
        .bind(quay)
        .execute(pool)
        .await?;
    Ok(())
}

/// Only a rate limit, and so a note.
pub async fn throttled_offer(pool: &PgPool, quay: i64) -> Result<()> {
    let last = sqlx::query!(
        "SELECT made_at FROM offers WHERE quay_id = $1 ORDER BY made_at DESC LIMIT 1",
        quay
    )
    .fetch_optional(pool)
    .await?;
    if last.is_some_and(|last| last.made_at + MINUTE > chrono::Utc::now()) {
        bail!("too soon");
    }
    sqlx::query("INSERT INTO offers (quay_id, amount) VALUES ($1, 0)")
        .bind(quay)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn new_primary_radio(pool: &PgPool, quay: i64, channel: i32) -> Result<()> {
    //~ warning write-skew
    let mut tx = pool.begin().await?;
    sqlx::query("UPDATE radios SET is_primary = false WHERE quay_id = $1")
        .bind(quay)
        .execute(&mut *tx)
        .await?;
    sqlx::query("INSERT INTO radios (quay_id, channel, is_primary) VALUES ($1, $2, true)")
        .bind(quay)
        .bind(channel)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}

pub async fn new_primary_radio_locked(pool: &PgPool, quay: i64, channel: i32) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query("SELECT 1 FROM quays WHERE id = $1 FOR UPDATE")
        .bind(quay)
        .execute(&mut *tx)
        .await?;
    sqlx::query("UPDATE radios SET is_primary = false WHERE quay_id = $1")
        .bind(quay)
        .execute(&mut *tx)
        .await?;
    sqlx::query("INSERT INTO radios (quay_id, channel, is_primary) VALUES ($1, $2, true)")
        .bind(quay)
        .bind(channel)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(())
}
