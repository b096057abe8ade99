use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use sqlx::PgPool;

pub async fn add_herbs_filtered(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let known: HashSet<String> = sqlx::query_scalar("SELECT name FROM herbs WHERE name = ANY($1)")
        .bind(&names)
        .fetch_all(pool)
        .await?
        .into_iter()
        .collect();
    for name in names.iter().filter(|name| !known.contains(*name)) {
        //~ error check-then-insert
        sqlx::query("INSERT INTO herbs (name) VALUES ($1)")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_spices_filtered(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let known: HashSet<String> = sqlx::query_scalar("SELECT name FROM spices WHERE name = ANY($1)")
        .bind(&names)
        .fetch_all(pool)
        .await?
        .into_iter()
        .collect();
    for name in names.iter().filter(|name| !known.contains(*name)) {
        sqlx::query("INSERT INTO spices (name) VALUES ($1) ON CONFLICT (name) DO NOTHING")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_herbs_in_bulk(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM herbs")
        .fetch_all(pool)
        .await?;
    let missing: Vec<String> = names
        .into_iter()
        .filter(|name| !known.contains(name))
        .collect();
    //~ error check-then-insert
    sqlx::query("INSERT INTO herbs (name) SELECT * FROM unnest($1::text[])")
        .bind(&missing)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn add_spices_in_bulk(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM spices")
        .fetch_all(pool)
        .await?;
    let missing: Vec<String> = names
        .into_iter()
        .filter(|name| !known.contains(name))
        .collect();
    sqlx::query(
        "INSERT INTO spices (name) SELECT * FROM unnest($1::text[]) ON CONFLICT (name) DO NOTHING",
    )
    .bind(&missing)
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn add_herbs_by_difference(pool: &PgPool, names: HashSet<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM herbs")
        .fetch_all(pool)
        .await?;
    let known: HashSet<String> = known.into_iter().collect();
    for name in names.difference(&known) {
        //~ error check-then-insert
        sqlx::query("INSERT INTO herbs (name) VALUES ($1)")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_spices_by_difference(pool: &PgPool, names: HashSet<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM spices")
        .fetch_all(pool)
        .await?;
    let known: HashSet<String> = known.into_iter().collect();
    for name in names.difference(&known) {
        sqlx::query("INSERT INTO spices (name) VALUES ($1) ON CONFLICT (name) DO NOTHING")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_herbs_retained(pool: &PgPool, mut names: Vec<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM herbs")
        .fetch_all(pool)
        .await?;
    names.retain(|name| !known.contains(name));
    for name in names {
        //~ error check-then-insert
        sqlx::query("INSERT INTO herbs (name) VALUES ($1)")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_spices_retained(pool: &PgPool, mut names: Vec<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM spices")
        .fetch_all(pool)
        .await?;
    names.retain(|name| !known.contains(name));
    for name in names {
        sqlx::query("INSERT INTO spices (name) VALUES ($1) ON CONFLICT (name) DO NOTHING")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_herbs_partitioned(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM herbs")
        .fetch_all(pool)
        .await?;
    let (_, missing): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| known.contains(name));
    //~ error check-then-insert
    sqlx::query("INSERT INTO herbs (name) SELECT * FROM unnest($1::text[])")
        .bind(&missing)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn add_spices_partitioned(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let known: Vec<String> = sqlx::query_scalar("SELECT name FROM spices")
        .fetch_all(pool)
        .await?;
    let (_, missing): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| known.contains(name));
    sqlx::query(
        "INSERT INTO spices (name) SELECT * FROM unnest($1::text[]) ON CONFLICT (name) DO NOTHING",
    )
    .bind(&missing)
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn add_herbs_pushed(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let mut missing = Vec::new();
    for name in names {
        if sqlx::query("SELECT 1 FROM herbs WHERE name = $1")
            .bind(&name)
            .fetch_optional(pool)
            .await?
            .is_none()
        {
            missing.push(name);
        }
    }
    //~ error check-then-insert
    sqlx::query("INSERT INTO herbs (name) SELECT * FROM unnest($1::text[])")
        .bind(&missing)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn add_spices_pushed(pool: &PgPool, names: Vec<String>) -> Result<()> {
    let mut missing = Vec::new();
    for name in names {
        if sqlx::query("SELECT 1 FROM spices WHERE name = $1")
            .bind(&name)
            .fetch_optional(pool)
            .await?
            .is_none()
        {
            missing.push(name);
        }
    }
    sqlx::query(
        "INSERT INTO spices (name) SELECT * FROM unnest($1::text[]) ON CONFLICT (name) DO NOTHING",
    )
    .bind(&missing)
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn add_herbs_by_map(pool: &PgPool, name: String) -> Result<()> {
    let rows = sqlx::query!("SELECT id, name FROM herbs")
        .fetch_all(pool)
        .await?;
    let ids: HashMap<String, i64> = rows.into_iter().map(|row| (row.name, row.id)).collect();
    if ids.get(&name).is_none() {
        //~ error check-then-insert
        sqlx::query("INSERT INTO herbs (name) VALUES ($1)")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_spices_by_map(pool: &PgPool, name: String) -> Result<()> {
    let rows = sqlx::query!("SELECT id, name FROM spices")
        .fetch_all(pool)
        .await?;
    let ids: HashMap<String, i64> = rows.into_iter().map(|row| (row.name, row.id)).collect();
    if ids.get(&name).is_none() {
        sqlx::query("INSERT INTO spices (name) VALUES ($1) ON CONFLICT (name) DO NOTHING")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_herbs_validated(pool: &PgPool, name: String) -> Result<()> {
    let mut problems = Vec::new();
    if name.is_empty() {
        problems.push("empty");
    }
    if sqlx::query("SELECT 1 FROM herbs WHERE name = $1")
        .bind(&name)
        .fetch_optional(pool)
        .await?
        .is_some()
    {
        problems.push("taken");
    }
    if !problems.is_empty() {
        bail!("{problems:?}");
    }
    //~ error check-then-insert
    sqlx::query("INSERT INTO herbs (name) VALUES ($1)")
        .bind(name)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn add_spices_validated(pool: &PgPool, name: String) -> Result<()> {
    let mut problems = Vec::new();
    if name.is_empty() {
        problems.push("empty");
    }
    if sqlx::query("SELECT 1 FROM spices WHERE name = $1")
        .bind(&name)
        .fetch_optional(pool)
        .await?
        .is_some()
    {
        problems.push("taken");
    }
    if !problems.is_empty() {
        bail!("{problems:?}");
    }
    sqlx::query("INSERT INTO spices (name) VALUES ($1) ON CONFLICT (name) DO NOTHING")
        .bind(name)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn add_herbs_in_any_case(pool: &PgPool, name: String) -> Result<()> {
    let twin = sqlx::query("SELECT 1 FROM herbs WHERE name ILIKE $1")
        .bind(&name)
        .fetch_all(pool)
        .await?;
    if twin.get(0).is_none() {
        //~ error check-then-insert
        sqlx::query("INSERT INTO herbs (name) VALUES ($1)")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}

pub async fn add_spices_in_any_case(pool: &PgPool, name: String) -> Result<()> {
    let twin = sqlx::query("SELECT 1 FROM spices WHERE name ILIKE $1")
        .bind(&name)
        .fetch_all(pool)
        .await?;
    if twin.get(0).is_none() {
        sqlx::query("INSERT INTO spices (name) VALUES ($1) ON CONFLICT (name) DO NOTHING")
            .bind(name)
            .execute(pool)
            .await?;
    }

    Ok(())
}
