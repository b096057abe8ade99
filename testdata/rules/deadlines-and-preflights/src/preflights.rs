use anyhow::{Result, ensure};
use sqlx::{PgConnection, PgExecutor, PgPool};

const ADD: &str = "INSERT INTO loads (ferry_id, weight) VALUES ($1, $2)";
const LIMIT: i64 = 40_000;

async fn aboard(db: impl PgExecutor<'_>, ferry: i64) -> Result<i64> {
    let sql = "SELECT sum(weight) FROM loads WHERE ferry_id = $1 AND state = 'aboard'";
    Ok(sqlx::query_scalar(sql).bind(ferry).fetch_one(db).await?)
}

async fn lock_ferry(conn: &mut PgConnection, ferry: i64) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock($1)")
        .bind(ferry)
        .execute(conn)
        .await?;
    Ok(())
}

async fn has_room(conn: &mut PgConnection, ferry: i64, weight: i64) -> Result<bool> {
    lock_ferry(conn, ferry).await?;
    let sql = "SELECT room >= $2 FROM ferry_room($1) AS room";
    Ok(sqlx::query_scalar(sql)
        .bind(ferry)
        .bind(weight)
        .fetch_one(conn)
        .await?)
}

async fn admit(conn: &mut PgConnection, ferry: i64, weight: i64) -> Result<()> {
    ensure!(has_room(conn, ferry, weight).await?, "overweight");
    Ok(())
}

pub async fn load(pool: &PgPool, ferry: i64, weight: i64) -> Result<()> {
    ensure!(aboard(pool, ferry).await? + weight <= LIMIT, "overweight");
    let mut tx = pool.begin().await?;

    //~ error write-skew
    sqlx::query(ADD)
        .bind(ferry)
        .bind(weight)
        .execute(&mut *tx)
        .await?;

    Ok(tx.commit().await?)
}

pub async fn load_if_admitted(pool: &PgPool, ferry: i64, weight: i64) -> Result<()> {
    ensure!(aboard(pool, ferry).await? + weight <= LIMIT, "overweight");
    let mut tx = pool.begin().await?;
    admit(&mut tx, ferry, weight).await?;
    sqlx::query(ADD)
        .bind(ferry)
        .bind(weight)
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}

pub async fn jettison(pool: &PgPool, ferry: i64, id: i64) -> Result<()> {
    if aboard(pool, ferry).await? > LIMIT {
        sqlx::query("DELETE FROM loads WHERE id = $1")
            .bind(id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn put_ashore(pool: &PgPool, ferry: i64, id: i64) -> Result<()> {
    if aboard(pool, ferry).await? > LIMIT {
        let sql = "UPDATE loads SET state = 'ashore' WHERE id = $1";
        sqlx::query(sql).bind(id).execute(pool).await?;
    }
    Ok(())
}
