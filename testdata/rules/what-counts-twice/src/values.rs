use anyhow::Result;
use sqlx::PgPool;

pub async fn raise_peak(pool: &PgPool, id: i64) -> Result<()> {
    let kiln = sqlx::query!("SELECT peak FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;

    //~ error read-modify-write
    let sql = "UPDATE kilns SET peak = $2 WHERE id = $1";
    sqlx::query(sql)
        .bind(id)
        .bind(kiln.peak + 10)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn keep_highest_peak(pool: &PgPool, id: i64) -> Result<()> {
    let kiln = sqlx::query!("SELECT peak FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let sql = "UPDATE kilns SET peak = CASE WHEN peak < $2 THEN $2 ELSE peak END WHERE id = $1";
    sqlx::query(sql)
        .bind(id)
        .bind(kiln.peak + 10)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn touch(pool: &PgPool, id: i64) -> Result<()> {
    let kiln = sqlx::query!("SELECT updated_at FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let sql = "UPDATE kilns SET updated_at = $2 WHERE id = $1";
    sqlx::query(sql)
        .bind(id)
        .bind(kiln.updated_at + 1)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn take_shelf(pool: &PgPool, id: i64) -> Result<()> {
    let kiln = sqlx::query!("SELECT shelves FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if kiln.shelves > 0 {
        //~ error check-then-update
        let sql = "UPDATE kilns SET shelves = shelves - 1 WHERE id = $1";
        sqlx::query(sql).bind(id).execute(pool).await?;
    }
    Ok(())
}

pub async fn drop_setting(pool: &PgPool, id: i64) -> Result<()> {
    let kiln = sqlx::query!("SELECT settings FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    if kiln.settings.to_string().len() > 1000 {
        let sql = "UPDATE kilns SET settings = settings - 'trace' WHERE id = $1";
        sqlx::query(sql).bind(id).execute(pool).await?;
    }
    Ok(())
}

pub async fn serialised_firing(pool: &PgPool, id: i64) -> Result<()> {
    let mut tx = pool.begin().await?;

    //~ warning unretried-serializable
    sqlx::query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        .execute(&mut *tx)
        .await?;

    sqlx::query("UPDATE kilns SET peak = 0 WHERE id = $1")
        .bind(id)
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}

pub async fn tally_in_scratch(pool: &PgPool) -> Result<()> {
    let mut tx = pool.begin().await?;
    sqlx::query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        .execute(&mut *tx)
        .await?;
    sqlx::query("CREATE TEMP TABLE scratch_totals (total bigint)")
        .execute(&mut *tx)
        .await?;
    sqlx::query("UPDATE scratch_totals SET total = 0")
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}

pub async fn tally_in_undeclared_table(pool: &PgPool) -> Result<()> {
    let mut tx = pool.begin().await?;

    //~ warning unretried-serializable
    sqlx::query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        .execute(&mut *tx)
        .await?;

    sqlx::query("UPDATE yearly_totals SET total = 0")
        .execute(&mut *tx)
        .await?;
    Ok(tx.commit().await?)
}

pub async fn raise_low_peak(pool: &PgPool, id: i64) -> Result<()> {
    let kiln = sqlx::query!("SELECT peak FROM kilns WHERE id = $1", id)
        .fetch_one(pool)
        .await?;

    //~ error read-modify-write
    let sql = "UPDATE kilns SET peak = CASE WHEN peak < 900 THEN $2 ELSE peak END WHERE id = $1";
    sqlx::query(sql)
        .bind(id)
        .bind(kiln.peak + 10)
        .execute(pool)
        .await?;

    Ok(())
}
