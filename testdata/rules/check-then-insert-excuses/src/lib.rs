use sqlx::{PgPool, Result};
use uuid::Uuid;

/// The same person has the same address, so its key refuses the twin.
pub async fn sign_in(pool: &PgPool, subject: &str, email: &str) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM visitors WHERE oidc_subject = $1", subject)
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        //~ warning check-then-insert
        sqlx::query!(
            "INSERT INTO visitors (email, oidc_subject) VALUES ($1, $2)",
            email,
            subject
        )
        .execute(pool)
        .await?;
    }

    Ok(())
}

pub async fn take_badge(pool: &PgPool, badge: &str, email: &str) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM visitors WHERE badge = $1", badge)
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        //~ error check-then-insert
        sqlx::query!(
            "INSERT INTO visitors (email, badge) VALUES ($1, $2)",
            email,
            badge
        )
        .execute(pool)
        .await?;
    }

    Ok(())
}

pub async fn add_print(pool: &PgPool, title: &str) -> Result<()> {
    sqlx::query!(
        "INSERT INTO prints (id, title) VALUES ($1, $2)",
        Uuid::new_v4(),
        title
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn copy_print(pool: &PgPool, id: Uuid, title: &str) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM prints WHERE id = $1", id)
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        //~ note check-then-insert
        sqlx::query!("INSERT INTO prints (id, title) VALUES ($1, $2)", id, title)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn copy_artist(pool: &PgPool, id: i64, name: &str) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM artists WHERE id = $1", id)
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        //~ warning check-then-insert
        sqlx::query!("INSERT INTO artists (id, name) VALUES ($1, $2)", id, name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn save_artist(pool: &PgPool, id: i64, name: &str) -> Result<()> {
    let known = sqlx::query!("SELECT id FROM artists WHERE id = $1", id)
        .fetch_optional(pool)
        .await?;
    if known.is_some() {
        sqlx::query!("UPDATE artists SET name = $2 WHERE id = $1", id, name)
            .execute(pool)
            .await?;
    } else {
        //~ note check-then-insert
        sqlx::query!("INSERT INTO artists (id, name) VALUES ($1, $2)", id, name)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn replace_tags(pool: &PgPool, print: Uuid, tags: &[String]) -> Result<()> {
    sqlx::query!("DELETE FROM tags WHERE print_id = $1", print)
        .execute(pool)
        .await?;
    for tag in tags {
        //~ warning check-then-insert
        sqlx::query!(
            "INSERT INTO tags (print_id, tag) VALUES ($1, $2)",
            print,
            tag
        )
        .execute(pool)
        .await?;
    }

    Ok(())
}

pub async fn change_tags(pool: &PgPool, print: Uuid, change: &TagChange) -> Result<()> {
    for tag in &change.removed {
        sqlx::query!(
            "DELETE FROM tags WHERE print_id = $1 AND tag = $2",
            print,
            tag
        )
        .execute(pool)
        .await?;
    }
    for tag in &change.added {
        sqlx::query!(
            "INSERT INTO tags (print_id, tag) VALUES ($1, $2)",
            print,
            tag
        )
        .execute(pool)
        .await?;
    }
    Ok(())
}

async fn put_note(pool: &PgPool, wall: i64, shelf: Option<i64>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO notes (wall, shelf) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        wall,
        shelf.unwrap_or_default()
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn first_note(pool: &PgPool, wall: i64) -> Result<()> {
    let known = sqlx::query!("SELECT body FROM notes WHERE wall = $1", wall)
        .fetch_optional(pool)
        .await?;
    if known.is_none() {
        put_note(pool, wall, None).await?;
    }
    Ok(())
}

pub async fn scan_on(pool: &PgPool, id: Uuid) -> Result<()> {
    let offset = sqlx::query_scalar!("SELECT scan_offset FROM prints WHERE id = $1", id)
        .fetch_one(pool)
        .await?;

    //~ note read-modify-write
    sqlx::query!(
        "UPDATE prints SET scan_offset = $1 WHERE id = $2",
        offset + 4096,
        id
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn admit_event(pool: &PgPool, id: &str) -> Result<()> {
    //~ error idempotency-gap
    sqlx::query!(
        "INSERT INTO received_events (id) VALUES ($1) ON CONFLICT DO NOTHING",
        id
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn admit_message(pool: &PgPool, id: &str) -> Result<bool> {
    let done = sqlx::query!(
        "INSERT INTO received_messages (id) VALUES ($1) ON CONFLICT DO NOTHING",
        id
    )
    .execute(pool)
    .await?;
    Ok(done.rows_affected() == 1)
}

pub async fn shred(pool: &PgPool, http: &reqwest::Client, id: Uuid) -> anyhow::Result<()> {
    let mut tx = pool.begin().await?;
    let title = sqlx::query_scalar!("SELECT title FROM prints WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;

    //~ note io-under-lock
    http.delete(title).send().await?;

    sqlx::query!("DELETE FROM prints WHERE id = $1", id)
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}
