use sea_query::{Expr, ExprTrait, Iden, PostgresQueryBuilder, Query};
use sea_query_sqlx::SqlxBinder;
use sqlx::{AssertSqlSafe, PgConnection, PgPool, Result};

#[derive(Iden)]
enum Loom {
    Table,
    Id,
    Metres,
}

async fn store(conn: &mut PgConnection, id: i64, metres: Expr) -> Result<()> {
    let mut update = Query::update();
    update.table(Loom::Table).value(Loom::Metres, metres);
    update.and_where(Expr::col(Loom::Id).eq(id));
    let (sql, values) = update.build_sqlx(PostgresQueryBuilder);
    sqlx::query_with(AssertSqlSafe(sql), values).execute(conn).await?;
    Ok(())
}

pub async fn weave(pool: &PgPool, id: i64, more: i32) -> Result<()> {
    let (sql, values) = Query::select()
        .column(Loom::Metres)
        .from(Loom::Table)
        .and_where(Expr::col((Loom::Table, Loom::Id)).eq(id))
        .build_sqlx(PostgresQueryBuilder);
    let woven: i32 = sqlx::query_scalar_with(AssertSqlSafe(sql), values)
        .fetch_one(pool)
        .await?;

    //~ error read-modify-write
    store(&mut *pool.acquire().await?, id, Expr::val(woven + more)).await
}

pub async fn weave_in_place(pool: &PgPool, id: i64, more: i32) -> Result<()> {
    store(&mut *pool.acquire().await?, id, Expr::col(Loom::Metres).add(more)).await
}
