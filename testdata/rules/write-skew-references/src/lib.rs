use sqlx::{PgPool, Result};

pub async fn make_main(pool: &PgPool, studio: i64, code: &str) -> Result<()> {
    let room = sqlx::query!("SELECT code FROM rooms WHERE code = $1", code)
        .fetch_optional(pool)
        .await?;
    if room.is_none() {
        return Ok(());
    }

    //~ warning write-skew
    sqlx::query!(
        "UPDATE studios SET main_room = $1 WHERE id = $2",
        code,
        studio
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn demolish(pool: &PgPool, studio: i64, code: &str) -> Result<()> {
    let main = sqlx::query_scalar!("SELECT main_room FROM studios WHERE id = $1", studio)
        .fetch_one(pool)
        .await?;
    if main == code {
        return Ok(());
    }

    //~ warning write-skew
    sqlx::query!("DELETE FROM rooms WHERE code = $1", code)
        .execute(pool)
        .await?;

    Ok(())
}

/// Nothing spares a spare room, so there is no rule to break.
pub async fn make_spare(pool: &PgPool, studio: i64, code: &str) -> Result<()> {
    let room = sqlx::query!("SELECT code FROM rooms WHERE code = $1", code)
        .fetch_optional(pool)
        .await?;
    if room.is_none() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE studios SET spare_room = $1 WHERE id = $2",
        code,
        studio
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn book(pool: &PgPool, room: &str, start: i64, end: i64) -> Result<()> {
    let slots = sqlx::query!("SELECT start_at, end_at FROM slots WHERE room = $1", room)
        .fetch_all(pool)
        .await?;
    if slots
        .iter()
        .any(|slot| slot.start_at < end && slot.end_at > start)
    {
        return Ok(());
    }

    //~ error write-skew
    sqlx::query!(
        "INSERT INTO slots (room, start_at, end_at) VALUES ($1, $2, $3)",
        room,
        start,
        end
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn book_in_turn(pool: &PgPool, room: &str, start: i64, end: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT code FROM rooms WHERE code = $1 FOR UPDATE", room)
        .fetch_one(&mut *tx)
        .await?;
    let slots = sqlx::query!("SELECT start_at, end_at FROM slots WHERE room = $1", room)
        .fetch_all(&mut *tx)
        .await?;
    if slots
        .iter()
        .any(|slot| slot.start_at < end && slot.end_at > start)
    {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO slots (room, start_at, end_at) VALUES ($1, $2, $3)",
        room,
        start,
        end
    )
    .execute(&mut *tx)
    .await?;
    tx.commit().await
}

pub async fn append(pool: &PgPool, room: &str) -> Result<()> {
    let slots = sqlx::query!("SELECT id FROM slots WHERE room = $1", room)
        .fetch_all(pool)
        .await?;

    //~ error max-plus-one
    sqlx::query!(
        "INSERT INTO slots (room, start_at, end_at, position) VALUES ($1, 0, 0, $2)",
        room,
        slots.len()
    )
    .execute(pool)
    .await?;

    Ok(())
}
