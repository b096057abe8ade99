use anyhow::{Result, bail};
use sqlx::PgPool;

// The constraint stops the tank from going below empty, so the second request only fails.
pub async fn drain(pool: &PgPool, id: i64, litres: i64) -> Result<()> {
    let tank = sqlx::query!("SELECT litres FROM tanks WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if tank.litres < litres {
        bail!("too little is left");
    }
    //~ warning check-then-update
    sqlx::query!(
        "UPDATE tanks SET litres = litres - $2 WHERE id = $1",
        id,
        litres
    )
    .execute(pool)
    .await?;
    Ok(())
}

// It does not stop the tank from running over.
pub async fn fill(pool: &PgPool, id: i64, litres: i64) -> Result<()> {
    let tank = sqlx::query!("SELECT litres, capacity FROM tanks WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if tank.litres + litres > tank.capacity {
        bail!("too little room is left");
    }
    //~ error check-then-update
    sqlx::query!(
        "UPDATE tanks SET litres = litres + $2 WHERE id = $1",
        id,
        litres
    )
    .execute(pool)
    .await?;
    Ok(())
}

// The read only picks the key. The insert runs either way, and relies on that key.
pub async fn add_under_current_name(pool: &PgPool, name: String) -> Result<()> {
    let old = sqlx::query!("SELECT replaced_by FROM labels WHERE name = $1", name)
        .fetch_optional(pool)
        .await?;
    let name = match old {
        Some(old) => old.replaced_by,
        None => name,
    };
    sqlx::query!("INSERT INTO labels (name) VALUES ($1)", name)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn add_if_missing(pool: &PgPool, name: String) -> Result<()> {
    let old = sqlx::query!("SELECT replaced_by FROM labels WHERE name = $1", name)
        .fetch_optional(pool)
        .await?;
    if old.is_none() {
        //~ warning check-then-insert
        sqlx::query!("INSERT INTO labels (name) VALUES ($1)", name)
            .execute(pool)
            .await?;
    }
    Ok(())
}

// A found row may redirect the insert, but two requests that find none still add the same label.
pub async fn add_note(pool: &PgPool, mut label: String, body: String) -> Result<()> {
    let old = sqlx::query!("SELECT body FROM notes WHERE label = $1", label)
        .fetch_optional(pool)
        .await?;
    if let Some(old) = old {
        if old.body == body {
            return Ok(());
        }
        label = old.body;
    }
    //~ error check-then-insert
    sqlx::query!("INSERT INTO notes VALUES ($1, $2)", label, body)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn add_or_follow(pool: &PgPool, mut name: String) -> Result<()> {
    let old = sqlx::query!("SELECT replaced_by FROM labels WHERE name = $1", name)
        .fetch_optional(pool)
        .await?;
    if let Some(old) = old {
        match old.replaced_by {
            Some(new) => name = new,
            None => return Ok(()),
        }
    }
    sqlx::query!(
        "INSERT INTO labels VALUES ($1) ON CONFLICT DO NOTHING",
        name
    )
    .execute(pool)
    .await?;
    Ok(())
}
