use sqlx::PgPool;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub async fn notify(pool: &PgPool, http: &reqwest::Client, url: &str) -> Result<()> {
    let parcels =
        sqlx::query!("SELECT id, address FROM parcels WHERE notified_at IS NULL LIMIT 50")
            .fetch_all(pool)
            .await?;
    for parcel in parcels {
        http.post(url).body(parcel.address).send().await?;

        //~ error check-then-update
        sqlx::query!(
            "UPDATE parcels SET notified_at = now() WHERE id = $1",
            parcel.id
        )
        .execute(pool)
        .await?;
    }

    Ok(())
}

/// Two workers fill in the same value.
pub async fn locate(pool: &PgPool, http: &reqwest::Client, url: &str) -> Result<()> {
    let parcels = sqlx::query!("SELECT id, address FROM parcels WHERE position IS NULL LIMIT 50")
        .fetch_all(pool)
        .await?;
    for parcel in parcels {
        let position = http.post(url).send().await?.text().await?;
        sqlx::query!(
            "UPDATE parcels SET position = $1 WHERE id = $2",
            position,
            parcel.id
        )
        .execute(pool)
        .await?;
    }
    Ok(())
}

pub async fn redeem(pool: &PgPool, code: &str) -> Result<i64> {
    let row = sqlx::query!(
        "SELECT parcel_id, used_at FROM pickup_codes WHERE code = $1",
        code
    )
    .fetch_one(pool)
    .await?;
    if row.used_at.is_some() {
        return Err("used".into());
    }

    //~ error check-then-update
    sqlx::query!(
        "UPDATE pickup_codes SET used_at = now() WHERE code = $1",
        code
    )
    .execute(pool)
    .await?;

    Ok(row.parcel_id)
}

pub async fn track(pool: &PgPool, code: &str) -> Result<i64> {
    let row = sqlx::query!(
        "SELECT parcel_id, first_used_at FROM pickup_codes WHERE code = $1",
        code
    )
    .fetch_one(pool)
    .await?;
    if row.first_used_at.is_none() {
        sqlx::query!(
            "UPDATE pickup_codes SET first_used_at = now() WHERE code = $1",
            code
        )
        .execute(pool)
        .await?;
    }
    Ok(row.parcel_id)
}

#[derive(sqlx::FromRow)]
struct Notice {
    id: i64,
    body: String,
}

async fn notice(pool: &PgPool, name: &str) -> Result<Notice> {
    Ok(
        sqlx::query_as("SELECT id, body FROM notices WHERE name = $1")
            .bind(name)
            .fetch_one(pool)
            .await?,
    )
}

async fn rewrite(pool: &PgPool, name: &str, body: &str) -> Result<()> {
    let id = notice(pool, name).await?.id;
    sqlx::query("UPDATE notices SET body = $1 WHERE id = $2")
        .bind(body)
        .bind(id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn extend_hours(pool: &PgPool, line: &str) -> Result<()> {
    let old = notice(pool, "hours").await?;

    //~ error read-modify-write
    rewrite(pool, "hours", &format!("{}\n{line}", old.body)).await
}

pub async fn copy_hours(pool: &PgPool, line: &str) -> Result<()> {
    let old = notice(pool, "hours").await?;
    rewrite(pool, "door", &format!("{}\n{line}", old.body)).await
}

pub async fn copy_notice(pool: &PgPool, site: &str, from: &str, to: &str) -> Result<()> {
    let old = notice(pool, &format!("{site}/{from}")).await?;
    rewrite(
        pool,
        &format!("{site}/{to}"),
        &format!("{}\n(copy)", old.body),
    )
    .await
}

pub async fn draft_notice(pool: &PgPool, name: &str) -> Result<()> {
    let old = notice(pool, &format!("live/{name}")).await?;
    rewrite(
        pool,
        &format!("draft/{name}"),
        &format!("{}\n(draft)", old.body),
    )
    .await
}

pub async fn notify_once(pool: &PgPool, http: &reqwest::Client, id: i64, url: &str) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!(
        "UPDATE parcels SET notified_at = now() WHERE id = $1 AND notified_at IS NULL",
        id
    )
    .execute(pool)
    .await?;

    http.post(url).send().await?;
    Ok(())
}

pub async fn note_sighting(
    pool: &PgPool,
    http: &reqwest::Client,
    id: i64,
    url: &str,
) -> Result<()> {
    sqlx::query!("UPDATE parcels SET last_seen_at = now() WHERE id = $1 AND last_seen_at < now() - interval '1 hour'", id).execute(pool).await?;
    http.post(url).send().await?;
    Ok(())
}
