use anyhow::{Result, bail, ensure};
use sqlx::{PgExecutor, PgPool};

const SET_BERTH: &str = "UPDATE ferries SET berth = $2 WHERE id = $1";

async fn is_in_service(db: impl PgExecutor<'_>, id: i64) -> Result<bool> {
    let sql = "SELECT id FROM ferries WHERE id = $1 AND capacity > 0 FOR UPDATE";
    Ok(sqlx::query(sql)
        .bind(id)
        .fetch_optional(db)
        .await?
        .is_some())
}

pub async fn assign(pool: &PgPool, id: i64, berth: &str) -> Result<()> {
    //~ error lock-outside-transaction
    ensure!(is_in_service(pool, id).await?, "laid up");

    sqlx::query(SET_BERTH)
        .bind(id)
        .bind(berth)
        .execute(pool)
        .await?;
    Ok(())
}

async fn is_empty(db: impl PgExecutor<'_>, id: i64) -> Result<bool> {
    let sql = "SELECT id FROM loads WHERE id = $1 AND weight = 0 FOR UPDATE";
    Ok(sqlx::query(sql)
        .bind(id)
        .fetch_optional(db)
        .await?
        .is_some())
}

pub async fn scrap(pool: &PgPool, id: i64) -> Result<()> {
    ensure!(is_empty(pool, id).await?, "in use");
    let mut tx = pool.begin().await?;
    ensure!(is_empty(&mut *tx, id).await?, "in use");
    sqlx::query("DELETE FROM loads WHERE id = $1")
        .bind(id)
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}

const LAND: &str = "UPDATE loads SET state = 'ashore' WHERE id = $1 AND state = 'aboard'";
const STATE: &str = "SELECT state FROM loads WHERE id = $1";

pub async fn land(pool: &PgPool, id: i64) -> Result<String> {
    let mut tx = pool.begin().await?;
    let landed = sqlx::query(LAND).bind(id).execute(&mut *tx).await?;
    ensure!(landed.rows_affected() == 1, "not aboard");

    //~ warning pool-in-transaction
    let state = sqlx::query_scalar(STATE).bind(id).fetch_one(pool).await?;

    tx.commit().await?;
    Ok(state)
}

pub async fn land_or_explain(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;
    if sqlx::query(LAND)
        .bind(id)
        .execute(&mut *tx)
        .await?
        .rows_affected()
        == 0
    {
        let state: String = sqlx::query_scalar(STATE).bind(id).fetch_one(pool).await?;
        bail!("it is {state}");
    }
    Ok(tx.commit().await?)
}
