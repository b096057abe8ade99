use sqlx::{PgPool, Result};

pub async fn email_taken(pool: &PgPool, email: &str) -> Result<bool> {
    sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM users WHERE email = $1)")
        .bind(email)
        .fetch_one(pool)
        .await
}

pub async fn create(pool: &PgPool, email: &str, name: &str) -> Result<()> {
    sqlx::query("INSERT INTO users (email, name) VALUES ($1, $2)")
        .bind(email)
        .bind(name)
        .execute(pool)
        .await?;
    Ok(())
}
