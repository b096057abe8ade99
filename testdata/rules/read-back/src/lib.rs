use std::collections::HashMap;

use anyhow::Result;
use sqlx::PgPool;

/// Only the winner finds its own mark on the row.
pub async fn take(pool: &PgPool, id: i64, courier: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE parcels SET state = 'taken', courier = $2 WHERE id = $1 AND state = 'waiting'",
        id,
        courier
    )
    .execute(pool)
    .await?;
    let mine = sqlx::query!(
        "SELECT id FROM parcels WHERE id = $1 AND courier = $2",
        id,
        courier
    )
    .fetch_optional(pool)
    .await?;
    if mine.is_some() {
        sqlx::query!("INSERT INTO trips (parcel_id) VALUES ($1)", id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

/// The loser finds the state that the winner set.
pub async fn take_by_state(pool: &PgPool, id: i64) -> Result<()> {
    //~ error unchecked-row-count
    sqlx::query!(
        "UPDATE parcels SET state = 'taken' WHERE id = $1 AND state = 'waiting'",
        id
    )
    .execute(pool)
    .await?;
    let taken = sqlx::query!(
        "SELECT id FROM parcels WHERE id = $1 AND state = 'taken'",
        id
    )
    .fetch_optional(pool)
    .await?;
    if taken.is_some() {
        sqlx::query!("INSERT INTO trips (parcel_id) VALUES ($1)", id)
            .execute(pool)
            .await?;
    }
    Ok(())
}

pub async fn add_prices(pool: &PgPool, depot: i64, wanted: Vec<(i32, i32)>) -> Result<()> {
    let mut known: HashMap<_, _> = sqlx::query!(
        "SELECT id, zone, weight FROM prices WHERE depot_id = $1",
        depot
    )
    .fetch_all(pool)
    .await?
    .into_iter()
    .map(|row| ((row.zone, row.weight), row))
    .collect();
    for (zone, weight) in wanted {
        if let Some(row) = known.remove(&(zone, weight)) {
            println!("{}", row.id);
        } else {
            //~ warning check-then-insert
            sqlx::query!(
                "INSERT INTO prices (depot_id, zone, weight) VALUES ($1, $2, $3)",
                depot,
                zone,
                weight
            )
            .execute(pool)
            .await?;
        }
    }
    Ok(())
}

/// The insert also runs when a row was found, so it relies on its key.
pub async fn ensure_price(
    pool: &PgPool,
    depot: i64,
    zone: i32,
    weight: i32,
    force: bool,
) -> Result<()> {
    let known = sqlx::query!(
        "SELECT id FROM prices WHERE depot_id = $1 AND zone = $2",
        depot,
        zone
    )
    .fetch_optional(pool)
    .await?;
    if known.is_none() || force {
        sqlx::query!("INSERT INTO prices (depot_id, zone, weight) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", depot, zone, weight).execute(pool).await?;
    }
    Ok(())
}

pub async fn one_price_per_zone(pool: &PgPool, depot: i64, zone: i32, weight: i32) -> Result<()> {
    let known = sqlx::query!(
        "SELECT id FROM prices WHERE depot_id = $1 AND zone = $2",
        depot,
        zone
    )
    .fetch_optional(pool)
    .await?;
    if known.is_none() {
        //~ error check-then-insert
        sqlx::query!("INSERT INTO prices (depot_id, zone, weight) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", depot, zone, weight).execute(pool).await?;
    }
    Ok(())
}
