use anyhow::{Result, bail};
use sqlx::PgPool;

pub async fn win_game(pool: &PgPool, id: i64) -> Result<()> {
    let row = sqlx::query!("SELECT state FROM games WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if row.state.to_uppercase() != "OPEN" {
        bail!("it is over");
    }
    //~ error check-then-update
    sqlx::query!("UPDATE games SET state = 'won' WHERE id = $1", id)
        .execute(pool)
        .await?;
    sqlx::query!("INSERT INTO prizes (event_id) VALUES ($1)", id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn win_raffle(pool: &PgPool, id: i64) -> Result<()> {
    let row = sqlx::query!("SELECT state FROM raffles WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if !row.state.eq_ignore_ascii_case("Open") {
        bail!("it is over");
    }
    //~ error check-then-update
    sqlx::query!("UPDATE raffles SET state = 'won' WHERE id = $1", id)
        .execute(pool)
        .await?;
    sqlx::query!("INSERT INTO prizes (event_id) VALUES ($1)", id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn win_raffle_once(pool: &PgPool, id: i64) -> Result<()> {
    let row = sqlx::query!("SELECT state FROM raffles WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if !row.state.eq_ignore_ascii_case("Open") {
        bail!("it is over");
    }
    let done = sqlx::query!(
        "UPDATE raffles SET state = 'won' WHERE id = $1 AND lower(state) = 'open'",
        id
    )
    .execute(pool)
    .await?;
    if done.rows_affected() == 0 {
        bail!("it is over");
    }
    sqlx::query!("INSERT INTO prizes (event_id) VALUES ($1)", id)
        .execute(pool)
        .await?;
    Ok(())
}
