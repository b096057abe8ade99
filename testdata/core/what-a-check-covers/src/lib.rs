use sqlx::{PgPool, Result};
use uuid::Uuid;

#[derive(sqlx::FromRow)]
struct Label {
    text: String,
}

pub async fn add_label_unless_listed(pool: &PgPool, box_id: i64, text: &str) -> Result<()> {
    let labels: Vec<Label> = sqlx::query_as("SELECT text FROM labels WHERE box_id = $1")
        .bind(box_id)
        .fetch_all(pool)
        .await?;
    if labels.iter().any(|label| label.text == text) {
        return Ok(());
    }

    //~ error check-then-insert
    sqlx::query("INSERT INTO labels (box_id, text) VALUES ($1, $2)")
        .bind(box_id)
        .bind(text)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn add_label_and_list(pool: &PgPool, box_id: i64, text: &str) -> Result<usize> {
    let labels: Vec<Label> = sqlx::query_as("SELECT text FROM labels WHERE box_id = $1")
        .bind(box_id)
        .fetch_all(pool)
        .await?;
    sqlx::query("INSERT INTO labels (box_id, text) VALUES ($1, $2)")
        .bind(box_id)
        .bind(text)
        .execute(pool)
        .await?;
    Ok(labels.len())
}

pub async fn add_scan_once(pool: &PgPool, box_id: i64, digest: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM scans WHERE digest = $1")
        .bind(digest)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }

    //~ error check-then-insert
    sqlx::query("INSERT INTO scans (box_id, digest) VALUES ($1, $2)")
        .bind(box_id)
        .bind(digest)
        .execute(pool)
        .await?;

    Ok(())
}

/// One box may repeat a digest, so a unique key would be wrong advice.
pub async fn add_scan_unless_elsewhere(pool: &PgPool, box_id: i64, digest: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM scans WHERE digest = $1 AND box_id <> $2")
        .bind(digest)
        .bind(box_id)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    sqlx::query("INSERT INTO scans (box_id, digest) VALUES ($1, $2)")
        .bind(box_id)
        .bind(digest)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn donor_with_random_id(pool: &PgPool, name: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM donors WHERE name = $1")
        .bind(name)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }

    //~ error check-then-insert
    sqlx::query("INSERT INTO donors (id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING")
        .bind(Uuid::new_v4())
        .bind(name)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn donor_with_computed_id(pool: &PgPool, space: Uuid, name: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM donors WHERE name = $1")
        .bind(name)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    sqlx::query("INSERT INTO donors (id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING")
        .bind(Uuid::new_v5(&space, name.as_bytes()))
        .bind(name)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn keeper_with_conflict_target(pool: &PgPool, login: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM keepers WHERE lower(login) = lower($1)")
        .bind(login)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    sqlx::query("INSERT INTO keepers (login) VALUES ($1) ON CONFLICT (login) DO NOTHING")
        .bind(login)
        .execute(pool)
        .await?;
    Ok(())
}

/// The path follows from the title, so its key refuses the twin.
pub async fn folder_with_computed_path(pool: &PgPool, title: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM folders WHERE title = $1")
        .bind(title)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    let slug: String = title
        .chars()
        .map(|letter| letter.to_ascii_lowercase())
        .collect();

    //~ warning check-then-insert
    sqlx::query("INSERT INTO folders (title, path) VALUES ($1, $2)")
        .bind(title)
        .bind(format!("/{slug}"))
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn folder_over_a_removed_one(pool: &PgPool, title: &str, path: &str) -> Result<()> {
    sqlx::query("DELETE FROM folders WHERE path = $1 AND removed = true")
        .bind(path)
        .execute(pool)
        .await?;
    sqlx::query("INSERT INTO folders (title, path) VALUES ($1, $2)")
        .bind(title)
        .bind(path)
        .execute(pool)
        .await?;
    Ok(())
}

/// The key is on another part of the document.
pub async fn memo_of_a_kind(pool: &PgPool, box_id: i64, meta: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM memos WHERE box_id = $1 AND meta ->> 'kind' = 'cover'")
        .bind(box_id)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }

    //~ error check-then-insert
    sqlx::query("INSERT INTO memos (box_id, meta) VALUES ($1, $2)")
        .bind(box_id)
        .bind(meta)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn number_pages(pool: &PgPool, folder: i64, numbers: &[i32]) -> Result<()> {
    let seen = sqlx::query("SELECT 1 FROM pages WHERE folder_id = $1")
        .bind(folder)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    sqlx::query("INSERT INTO pages (folder_id, number) SELECT $1, unnest($2) FROM unnest($2) ON CONFLICT DO NOTHING")
        .bind(folder).bind(numbers).execute(pool).await?;
    Ok(())
}

pub async fn label_every_box(pool: &PgPool) -> Result<()> {
    //~ error check-then-insert
    sqlx::query(
        "INSERT INTO labels (box_id, text) SELECT s.box_id, 'new' FROM scans s
         WHERE NOT EXISTS (SELECT 1 FROM labels l WHERE l.box_id = s.box_id)",
    )
    .execute(pool)
    .await?;

    Ok(())
}

/// The twin fails on the keeper's login, before this check.
pub async fn enrol(pool: &PgPool, login: &str) -> Result<()> {
    sqlx::query("INSERT INTO keepers (login) VALUES ($1)")
        .bind(login)
        .execute(pool)
        .await?;
    let seen = sqlx::query("SELECT id FROM donors WHERE name = $1")
        .bind(login)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    sqlx::query("INSERT INTO donors (id, name) VALUES ($1, $2)")
        .bind(Uuid::new_v4())
        .bind(login)
        .execute(pool)
        .await?;
    Ok(())
}

/// The upsert's own key stops the twin, whatever was looked up.
pub async fn cache_folder(pool: &PgPool, title: &str, path: &str) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM folders WHERE title = $1")
        .bind(title)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    sqlx::query("INSERT INTO folders (title, path) VALUES ($1, $2) ON CONFLICT (path) DO UPDATE SET title = $1").bind(title).bind(path).execute(pool).await?;
    Ok(())
}

pub async fn seed_labels(pool: &PgPool, box_id: i64, texts: &[String]) -> Result<()> {
    let seen = sqlx::query("SELECT id FROM labels WHERE box_id = $1")
        .bind(box_id)
        .fetch_optional(pool)
        .await?;
    if seen.is_some() {
        return Ok(());
    }
    for text in texts {
        //~ error check-then-insert
        sqlx::query("INSERT INTO labels (box_id, text) VALUES ($1, $2)")
            .bind(box_id)
            .bind(text)
            .execute(pool)
            .await?;
    }

    Ok(())
}
