use sqlx::{PgPool, Result};

pub async fn migrate_legacy_data(pool: &PgPool, id: i64) -> Result<()> {
    let total: i64 = sqlx::query_scalar("SELECT total FROM tallies WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;

    //~ note read-modify-write
    sqlx::query("UPDATE tallies SET total = $1 WHERE id = $2")
        .bind(total + 1)
        .bind(id)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn migrate_tally(pool: &PgPool, id: i64) -> Result<()> {
    let total: i64 = sqlx::query_scalar("SELECT total FROM tallies WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;

    //~ error read-modify-write
    sqlx::query("UPDATE tallies SET total = $1 WHERE id = $2")
        .bind(total + 1)
        .bind(id)
        .execute(pool)
        .await?;

    Ok(())
}

pub trait Tallies {
    async fn total(&self, id: i64) -> Result<i64>;
    async fn set_total(&self, id: i64, total: i64) -> Result<()>;
    async fn bump(&self, id: i64) -> Result<()>;
}

pub struct Stored(PgPool);

impl Tallies for Stored {
    async fn total(&self, id: i64) -> Result<i64> {
        sqlx::query_scalar("SELECT total FROM tallies WHERE id = $1")
            .bind(id)
            .fetch_one(&self.0)
            .await
    }

    async fn set_total(&self, id: i64, total: i64) -> Result<()> {
        sqlx::query("UPDATE tallies SET total = $1 WHERE id = $2")
            .bind(total)
            .bind(id)
            .execute(&self.0)
            .await?;
        Ok(())
    }

    async fn bump(&self, id: i64) -> Result<()> {
        sqlx::query("UPDATE tallies SET total = total + 1 WHERE id = $1")
            .bind(id)
            .execute(&self.0)
            .await?;
        Ok(())
    }
}

/// An implementation that only forwards must not hide the one that queries.
impl<T: Tallies + ?Sized> Tallies for Box<T> {
    async fn total(&self, id: i64) -> Result<i64> {
        (**self).total(id).await
    }

    async fn set_total(&self, id: i64, total: i64) -> Result<()> {
        (**self).set_total(id, total).await
    }

    async fn bump(&self, id: i64) -> Result<()> {
        (**self).bump(id).await
    }
}

pub async fn count_in_rust(tallies: &impl Tallies, id: i64) -> Result<()> {
    let total = tallies.total(id).await?;

    //~ error read-modify-write
    tallies.set_total(id, total + 1).await
}

pub async fn count_in_sql(tallies: &impl Tallies, id: i64) -> Result<i64> {
    let total = tallies.total(id).await?;
    tallies.bump(id).await?;
    Ok(total)
}

async fn count_start(pool: &PgPool) -> Result<()> {
    let total: i64 = sqlx::query_scalar("SELECT total FROM tallies WHERE id = 0")
        .fetch_one(pool)
        .await?;

    //~ note read-modify-write
    sqlx::query("UPDATE tallies SET total = $1 WHERE id = 0")
        .bind(total + 1)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn run_server(
    pool: PgPool,
    listener: tokio::net::TcpListener,
    app: axum::Router,
) -> Result<()> {
    count_start(&pool).await?;
    axum::serve(listener, app).await?;
    Ok(())
}
