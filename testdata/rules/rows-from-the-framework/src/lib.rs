use anyhow::Result;
use axum::extract::{Extension, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use sqlx::PgPool;

#[derive(Clone, sqlx::FromRow)]
pub struct Hive {
    id: i64,
    honey: i64,
}

pub struct OwnHive(Hive);

impl FromRequestParts<PgPool> for OwnHive {
    type Rejection = anyhow::Error;

    async fn from_request_parts(parts: &mut Parts, pool: &PgPool) -> Result<Self> {
        let id: i64 = parts.uri.path().parse()?;
        Ok(Self(
            sqlx::query_as("SELECT * FROM hives WHERE id = $1")
                .bind(id)
                .fetch_one(pool)
                .await?,
        ))
    }
}

pub async fn load_hive(
    State(pool): State<PgPool>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let id: i64 = request.uri().path().parse()?;
    let hive: Hive = sqlx::query_as("SELECT * FROM hives WHERE id = $1")
        .bind(id)
        .fetch_one(&pool)
        .await?;
    request.extensions_mut().insert(hive);
    Ok(next.run(request).await)
}

pub async fn feed_extracted(State(pool): State<PgPool>, OwnHive(hive): OwnHive) -> Result<()> {
    //~ error read-modify-write
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(hive.id)
        .bind(hive.honey + 1)
        .execute(&pool)
        .await?;
    Ok(())
}

pub async fn feed_extracted_in_sql(
    State(pool): State<PgPool>,
    OwnHive(hive): OwnHive,
) -> Result<()> {
    sqlx::query("UPDATE hives SET honey = honey + 1 WHERE id = $1")
        .bind(hive.id)
        .execute(&pool)
        .await?;
    Ok(())
}

pub async fn feed_attached(
    State(pool): State<PgPool>,
    Extension(hive): Extension<Hive>,
) -> Result<()> {
    //~ error read-modify-write
    sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
        .bind(hive.id)
        .bind(hive.honey + 1)
        .execute(&pool)
        .await?;
    Ok(())
}

pub async fn feed_attached_in_sql(
    State(pool): State<PgPool>,
    Extension(hive): Extension<Hive>,
) -> Result<()> {
    sqlx::query("UPDATE hives SET honey = honey + 1 WHERE id = $1")
        .bind(hive.id)
        .execute(&pool)
        .await?;
    Ok(())
}

pub struct Apiary {
    pool: PgPool,
}

impl Apiary {
    async fn get(&self, id: i64) -> Result<Hive> {
        Ok(sqlx::query_as("SELECT * FROM hives WHERE id = $1")
            .bind(id)
            .fetch_one(&self.pool)
            .await?)
    }

    async fn set(&self, id: i64, honey: i64) -> Result<()> {
        sqlx::query("UPDATE hives SET honey = $2 WHERE id = $1")
            .bind(id)
            .bind(honey)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}

pub async fn feed_from_context(context: &async_graphql::Context<'_>, id: i64) -> Result<()> {
    //~ error read-modify-write
    let apiary = context.data::<Apiary>()?;
    let hive = apiary.get(id).await?;
    apiary.set(id, hive.honey + 1).await
}

pub async fn empty_from_context(context: &async_graphql::Context<'_>, id: i64) -> Result<()> {
    let apiary = context.data::<Apiary>()?;
    let hive = apiary.get(id).await?;
    apiary.set(hive.id, 0).await
}
