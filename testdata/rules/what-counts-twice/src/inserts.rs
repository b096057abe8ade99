use anyhow::Result;
use sqlx::PgPool;

async fn is_known(pool: &PgPool, studio: i64, recipe: &str) -> Result<bool> {
    let sql = "SELECT id FROM glazes WHERE studio = $1 AND recipe = $2";
    Ok(sqlx::query(sql)
        .bind(studio)
        .bind(recipe)
        .fetch_optional(pool)
        .await?
        .is_some())
}

pub async fn mix_into(pool: &PgPool, studio: i64, recipe: &str, jar: &str) -> Result<()> {
    if !is_known(pool, studio, recipe).await? {
        //~ error check-then-insert
        let sql = "INSERT INTO glazes (studio, recipe, jar) VALUES ($1, $2, $3)
            ON CONFLICT (studio, jar) DO NOTHING";
        sqlx::query(sql)
            .bind(studio)
            .bind(recipe)
            .bind(jar)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn mix_into_own_jar(pool: &PgPool, studio: i64, recipe: &str, shelf: &str) -> Result<()> {
    if !is_known(pool, studio, recipe).await? {
        let sql = "INSERT INTO glazes (studio, recipe, jar) VALUES ($1, $2, $3)
            ON CONFLICT (studio, jar) DO NOTHING";
        let jar = format!("{shelf}/{recipe}");
        sqlx::query(sql)
            .bind(studio)
            .bind(recipe)
            .bind(jar)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn jar_id(pool: &PgPool, studio: i64, jar: &str) -> Result<i64> {
    let sql = "INSERT INTO glazes (studio, recipe, jar) VALUES ($1, '', $2)
        ON CONFLICT (studio, jar) DO SELECT RETURNING id";
    Ok(sqlx::query_scalar(sql)
        .bind(studio)
        .bind(jar)
        .fetch_one(pool)
        .await?)
}

async fn issued(pool: &PgPool, kiln: i64) -> Result<i64> {
    let sql = "SELECT count(*) FROM invoices WHERE kiln_id = $1";
    Ok(sqlx::query_scalar(sql).bind(kiln).fetch_one(pool).await?)
}

pub async fn numbered_invoice(pool: &PgPool, kiln: i64) -> Result<()> {
    let number = format!("K-{}", issued(pool, kiln).await? + 1);

    //~ error max-plus-one
    let sql = "INSERT INTO invoices (kiln_id, number) VALUES ($1, $2)";
    sqlx::query(sql)
        .bind(kiln)
        .bind(number)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn invoice_with_remark(pool: &PgPool, kiln: i64) -> Result<()> {
    let remarks = format!("about {} firings so far", issued(pool, kiln).await? + 1);
    let sql = "INSERT INTO invoices (kiln_id, remarks) VALUES ($1, $2)";
    sqlx::query(sql)
        .bind(kiln)
        .bind(remarks)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn jars_of(pool: &PgPool, wanted: &str) -> Result<Vec<String>> {
    let sql = "SELECT g.jar FROM jsonb_to_recordset($1::jsonb) AS w(studio bigint, recipes text[])
        JOIN glazes g ON g.studio = w.studio AND g.recipe = ANY(w.recipes)";
    Ok(sqlx::query_scalar(sql).bind(wanted).fetch_all(pool).await?)
}

pub async fn stock_missing(pool: &PgPool, studio: i64, recipe: &str, jar: &str) -> Result<()> {
    let known = sqlx::query!("SELECT recipe FROM glazes WHERE studio = $1", studio)
        .fetch_all(pool)
        .await?;
    if !known.iter().any(|glaze| glaze.recipe == recipe) {
        let sql = "INSERT INTO glazes (studio, recipe, jar) VALUES ($1, $2, $3)
            ON CONFLICT (studio, jar) DO NOTHING";
        sqlx::query(sql)
            .bind(studio)
            .bind(recipe)
            .bind(jar)
            .execute(pool)
            .await?;
    }
    Ok(())
}
