use anyhow::Result;
use sqlx::MySqlPool;

pub async fn note_bird(pool: &MySqlPool, ring: &str, note: &str) -> Result<i64> {
    //~ warning insert-ignore
    sqlx::query!(
        "INSERT IGNORE INTO birds (ring, note) VALUES (?, ?)",
        ring,
        note
    )
    .execute(pool)
    .await?;

    Ok(
        sqlx::query_scalar!("SELECT id FROM birds WHERE ring = ?", ring)
            .fetch_one(pool)
            .await?,
    )
}

/// A ring that was cut would not be found again.
pub async fn find_bird(pool: &MySqlPool, ring: &str) -> Result<i64> {
    //~ note insert-ignore
    sqlx::query!("INSERT IGNORE INTO birds (ring) VALUES (?)", ring)
        .execute(pool)
        .await?;

    Ok(
        sqlx::query_scalar!("SELECT id FROM birds WHERE ring = ?", ring)
            .fetch_one(pool)
            .await?,
    )
}
