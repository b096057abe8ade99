use anyhow::Result;
use sqlx::{PgConnection, PgPool};

async fn with_kiln_lock<T>(kiln: i64, work: impl Future<Output = T>) -> T {
    let _held = cluster::lock(kiln).await;
    work.await
}

pub async fn fire_locked(pool: &PgPool, id: i64) -> Result<()> {
    with_kiln_lock(id, async {
        let firings = sqlx::query_scalar!("SELECT firings FROM kilns WHERE id = $1", id)
            .fetch_one(pool)
            .await?;
        sqlx::query!(
            "UPDATE kilns SET firings = $2 WHERE id = $1",
            id,
            firings + 1
        )
        .execute(pool)
        .await?;
        Ok(())
    })
    .await
}

pub async fn fire_after_lock(pool: &PgPool, id: i64) -> Result<()> {
    with_kiln_lock(id, async { warm_up(id) }).await;
    let firings = sqlx::query_scalar!("SELECT firings FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;

    //~ error read-modify-write
    sqlx::query!(
        "UPDATE kilns SET firings = $2 WHERE id = $1",
        id,
        firings + 1
    )
    .execute(pool)
    .await?;

    Ok(())
}

/// One caller locks, and the other is a migration.
async fn count_repair(db: &mut PgConnection, id: i64) -> Result<()> {
    let repairs = sqlx::query_scalar!("SELECT repairs FROM kilns WHERE id = $1", id)
        .fetch_one(&mut *db)
        .await?;
    sqlx::query!(
        "UPDATE kilns SET repairs = $2 WHERE id = $1",
        id,
        repairs + 1
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn repair(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("SELECT id FROM kilns WHERE id = $1 FOR UPDATE", id)
        .fetch_one(&mut *tx)
        .await?;
    count_repair(&mut tx, id).await?;
    Ok(tx.commit().await?)
}

pub async fn run_migrations(db: &mut PgConnection) -> Result<()> {
    count_repair(db, 1).await
}

async fn explain(pool: &PgPool, error: &sqlx::Error) -> Result<String> {
    let known = sqlx::query_scalar!("SELECT count(*) FROM glazes")
        .fetch_one(pool)
        .await?;
    match error.as_database_error() {
        Some(error) if error.is_unique_violation() => Ok(format!("one of {known} has that name")),
        _ => Ok("try again".to_owned()),
    }
}

/// The helper that knows a duplicate also uses the database.
pub async fn add_glaze(pool: &PgPool, name: &str) -> Result<String> {
    let known = sqlx::query!("SELECT name FROM glazes WHERE name = $1", name);
    if known.fetch_optional(pool).await?.is_some() {
        return Ok("taken".to_owned());
    }
    match sqlx::query!("INSERT INTO glazes (name) VALUES ($1)", name)
        .execute(pool)
        .await
    {
        Ok(_) => Ok("added".to_owned()),
        Err(error) => explain(pool, &error).await,
    }
}

/// The foreign key allows one spelling, so the unique key refuses the second row.
pub async fn join(pool: &PgPool, kiln: i64, email: &str) -> Result<()> {
    let known = sqlx::query!(
        "SELECT email FROM members WHERE kiln_id = $1 AND lower(email) = lower($2)",
        kiln,
        email
    );
    if known.fetch_optional(pool).await?.is_none() {
        //~ warning check-then-insert
        sqlx::query!(
            "INSERT INTO members (kiln_id, email) VALUES ($1, $2)",
            kiln,
            email
        )
        .execute(pool)
        .await?;
    }
    Ok(())
}

/// So does a value that is lowered after a call that is not followed.
pub async fn enrol(pool: &PgPool, token: &str, key: &str) -> Result<()> {
    let email = identity::email_in(token, key).to_lowercase();
    let known = sqlx::query!("SELECT email FROM potters WHERE lower(email) = $1", email);
    if known.fetch_optional(pool).await?.is_none() {
        //~ warning check-then-insert
        sqlx::query!("INSERT INTO potters (email) VALUES ($1)", email)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub struct Pot {
    kiln_id: i64,
    mark: String,
}

pub struct Load {
    id: i64,
    note: String,
    pot: Pot,
}

/// The parent is written first, though by another field of the request.
pub async fn load(pool: &PgPool, load: &Load) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!(
        "UPDATE kilns SET note = $2 WHERE id = $1",
        load.id,
        load.note
    )
    .execute(&mut *tx)
    .await?;
    let Pot { kiln_id, mark } = &load.pot;
    let known = sqlx::query!(
        "SELECT mark FROM pots WHERE kiln_id = $1 AND mark = $2",
        kiln_id,
        mark
    );
    if known.fetch_optional(&mut *tx).await?.is_none() {
        sqlx::query!(
            "INSERT INTO pots (kiln_id, mark) VALUES ($1, $2)",
            kiln_id,
            mark
        )
        .execute(&mut *tx)
        .await?;
    }
    Ok(tx.commit().await?)
}

pub async fn load_elsewhere(pool: &PgPool, from: i64, to: i64, mark: &str) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query!("UPDATE kilns SET note = NULL WHERE id = $1", from)
        .execute(&mut *tx)
        .await?;
    let known = sqlx::query!(
        "SELECT mark FROM pots WHERE kiln_id = $1 AND mark = $2",
        to,
        mark
    );
    if known.fetch_optional(&mut *tx).await?.is_none() {
        //~ error check-then-insert
        sqlx::query!("INSERT INTO pots (kiln_id, mark) VALUES ($1, $2)", to, mark)
            .execute(&mut *tx)
            .await?;
    }
    Ok(tx.commit().await?)
}
