use anyhow::{Result, ensure};
use sqlx::PgPool;

async fn sings(pool: &PgPool, choir: &str, name: &str) -> Result<bool> {
    let found = sqlx::query!("SELECT s.name FROM singers s JOIN choirs c ON c.id = s.choir_id WHERE c.name = $1 AND s.name = $2", choir, name).fetch_optional(pool).await?;
    Ok(found.is_some())
}

/// The join makes it a check within one choir, which the key covers.
pub async fn join(pool: &PgPool, choir: &str, choir_id: i64, name: &str) -> Result<()> {
    ensure!(!sings(pool, choir, name).await?, "a member");
    //~ warning check-then-insert
    sqlx::query!(
        "INSERT INTO singers (choir_id, name) VALUES ($1, $2)",
        choir_id,
        name
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn join_quietly(pool: &PgPool, choir: &str, choir_id: i64, name: &str) -> Result<()> {
    ensure!(!sings(pool, choir, name).await?, "a member");
    sqlx::query!(
        "INSERT INTO singers (choir_id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        choir_id,
        name
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn add_solo(pool: &PgPool, choir: i64, song: &str) -> Result<()> {
    let row = sqlx::query!("SELECT c.name, s.id AS solo FROM choirs c LEFT JOIN solos s ON s.choir_id = c.id AND s.song = $2 WHERE c.id = $1", choir, song).fetch_one(pool).await?;
    ensure!(row.solo.is_none(), "taken");
    //~ error check-then-insert
    sqlx::query!(
        "INSERT INTO solos (choir_id, song) VALUES ($1, $2)",
        choir,
        song
    )
    .execute(pool)
    .await?;

    Ok(())
}

/// A missing note does not say that there is no row.
pub async fn repeat_solo(pool: &PgPool, choir: i64, song: &str) -> Result<()> {
    let row = sqlx::query!("SELECT c.name, s.note FROM choirs c JOIN solos s ON s.choir_id = c.id AND s.song = $2 WHERE c.id = $1", choir, song).fetch_one(pool).await?;
    ensure!(row.note.is_none(), "withdrawn");
    sqlx::query!(
        "INSERT INTO solos (choir_id, song) VALUES ($1, $2)",
        choir,
        song
    )
    .execute(pool)
    .await?;
    Ok(())
}

/// The key lets each of the two ask the other at once.
pub async fn pair_up(pool: &PgPool, me: i64, you: i64) -> Result<()> {
    let known = sqlx::query!(
        "SELECT high FROM duets WHERE (high = $1 AND low = $2) OR (high = $2 AND low = $1)",
        me,
        you
    )
    .fetch_optional(pool)
    .await?;
    ensure!(known.is_none(), "paired");
    //~ error check-then-insert
    sqlx::query!("INSERT INTO duets (high, low) VALUES ($1, $2)", me, you)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn challenge(pool: &PgPool, me: i64, you: i64) -> Result<()> {
    let known = sqlx::query!(
        "SELECT one FROM rivals WHERE (one = $1 AND other = $2) OR (one = $2 AND other = $1)",
        me,
        you
    )
    .fetch_optional(pool)
    .await?;
    ensure!(known.is_none(), "rivals");
    sqlx::query!(
        "INSERT INTO rivals (one, other) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        me,
        you
    )
    .execute(pool)
    .await?;
    Ok(())
}
