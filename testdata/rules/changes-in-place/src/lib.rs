use anyhow::{Result, bail};
use sqlx::PgPool;

pub async fn water(pool: &PgPool, id: i64, name: &str) -> Result<()> {
    //~ error read-modify-write
    let text: String = sqlx::query_scalar("SELECT plan FROM gardens WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    let mut plan: Plan = serde_json::from_str(&text)?;
    if let Some(bed) = plan.beds.iter_mut().find(|bed| bed.name == name) {
        bed.is_wet = true;
    }
    sqlx::query("UPDATE gardens SET plan = $2 WHERE id = $1")
        .bind(id)
        .bind(serde_json::to_string(&plan)?)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn water_all(pool: &PgPool, id: i64) -> Result<()> {
    //~ error read-modify-write
    let text: String = sqlx::query_scalar("SELECT plan FROM gardens WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    let mut plan: Plan = serde_json::from_str(&text)?;
    for bed in &mut plan.beds {
        bed.is_wet = true;
    }
    sqlx::query("UPDATE gardens SET plan = $2 WHERE id = $1")
        .bind(id)
        .bind(serde_json::to_string(&plan)?)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn dig(pool: &PgPool, id: i64, bed: Bed) -> Result<()> {
    //~ error read-modify-write
    let text: String = sqlx::query_scalar("SELECT plan FROM gardens WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    let mut plan: Plan = serde_json::from_str(&text)?;
    let beds = &mut plan.beds;
    beds.push(bed);
    sqlx::query("UPDATE gardens SET plan = $2 WHERE id = $1")
        .bind(id)
        .bind(serde_json::to_string(&plan)?)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn save_unchanged(pool: &PgPool, id: i64) -> Result<()> {
    let text: String = sqlx::query_scalar("SELECT plan FROM gardens WHERE id = $1")
        .bind(id)
        .fetch_one(pool)
        .await?;
    let plan: Plan = serde_json::from_str(&text)?;
    for bed in &plan.beds {
        println!("{}", bed.name);
    }
    sqlx::query("UPDATE gardens SET plan = $2 WHERE id = $1")
        .bind(id)
        .bind(serde_json::to_string(&plan)?)
        .execute(pool)
        .await?;
    Ok(())
}

/// The old values only stand in for those that the request leaves out.
pub async fn patch(pool: &PgPool, id: i64, patch: Patch) -> Result<()> {
    let old = sqlx::query!("SELECT motto, area FROM gardens WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    let motto = tidy::shorten(&patch.motto.unwrap_or(old.motto), 80);
    let hectares = patch.hectares.unwrap_or(old.area / 10_000);
    sqlx::query("UPDATE gardens SET motto = $2, area = $3 WHERE id = $1")
        .bind(id)
        .bind(motto)
        .bind(hectares * 10_000)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn merge(pool: &PgPool, id: i64, patch: Patch) -> Result<()> {
    //~ error read-modify-write
    let old = sqlx::query!("SELECT motto FROM gardens WHERE id = $1", id)
        .fetch_one(pool)
        .await?;
    sqlx::query("UPDATE gardens SET motto = $2 WHERE id = $1")
        .bind(id)
        .bind(tidy::blend(&old.motto, &patch.motto))
        .execute(pool)
        .await?;
    Ok(())
}
