use sqlx::{PgPool, Result};

pub async fn save_blindly(pool: &PgPool, id: i64, body: &str, version: i32) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!(
        "UPDATE drafts SET body = $1, version = version + 1 WHERE id = $2 AND version = $3",
        body,
        id,
        version
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn save(pool: &PgPool, id: i64, body: &str, version: i32) -> Result<bool> {
    let done = sqlx::query!(
        "UPDATE drafts SET body = $1, version = version + 1 WHERE id = $2 AND version = $3",
        body,
        id,
        version
    )
    .execute(pool)
    .await?;
    Ok(done.rows_affected() == 1)
}

pub async fn lead_blindly(pool: &PgPool, name: &str, me: &str) -> Result<bool> {
    //~ error unchecked-row-count
    sqlx::query!(
        "INSERT INTO leases (name, holder) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET holder = excluded.holder WHERE leases.holder = $2",
        name,
        me
    )
    .execute(pool)
    .await?;

    Ok(true)
}

pub async fn lead(pool: &PgPool, name: &str, me: &str) -> Result<bool> {
    let done = sqlx::query!(
        "INSERT INTO leases (name, holder) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET holder = excluded.holder WHERE leases.holder = $2",
        name,
        me
    )
    .execute(pool)
    .await?;
    Ok(done.rows_affected() == 1)
}

pub async fn punch_stub(pool: &PgPool, serial: &str) -> Result<bool> {
    //~ error upsert-without-key
    let done = sqlx::query!("INSERT INTO stubs (serial) VALUES ($1)", serial)
        .execute(pool)
        .await;

    match done {
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
        other => other.map(|_| true),
    }
}

pub async fn punch_pass(pool: &PgPool, serial: &str) -> Result<bool> {
    let done = sqlx::query!("INSERT INTO passes (serial) VALUES ($1)", serial)
        .execute(pool)
        .await;
    match done {
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
        other => other.map(|_| true),
    }
}

async fn is_free(pool: &PgPool, serial: &str) -> Result<bool> {
    sqlx::query_scalar("SELECT NOT EXISTS (SELECT 1 FROM passes WHERE lower(serial) = $1)")
        .bind(serial.to_lowercase())
        .fetch_one(pool)
        .await
}

pub async fn issue_as_typed(pool: &PgPool, serial: &str) -> Result<()> {
    if is_free(pool, serial).await? {
        //~ error check-then-insert
        sqlx::query!("INSERT INTO passes (serial) VALUES ($1)", serial)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn issue_in_lower_case(pool: &PgPool, serial: &str) -> Result<()> {
    if is_free(pool, serial).await? {
        let serial = Some(serial).map(str::to_lowercase);

        //~ warning check-then-insert
        sqlx::query!("INSERT INTO passes (serial) VALUES ($1)", serial)
            .execute(pool)
            .await?;
    }

    Ok(())
}
