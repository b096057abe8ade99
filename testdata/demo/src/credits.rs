use anyhow::Result;
use sqlx::PgPool;

pub async fn top_up(pool: &PgPool, user_id: i64, amount: i64) -> Result<()> {
    let credits: i64 = sqlx::query_scalar("SELECT credits FROM users WHERE id = $1")
        .bind(user_id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE users SET credits = $1 WHERE id = $2")
        .bind(credits + amount)
        .bind(user_id)
        .execute(pool)
        .await?;
    Ok(())
}
