use sea_orm_migration::prelude::*;
use sqlx::{PgPool, Result};

struct Spec<'a> {
    name: &'a str,
    table: &'a str,
    is_unique: bool,
    columns: &'a [&'a str],
}

async fn add_index(pool: &PgPool, spec: Spec<'_>) -> Result<()> {
    let kind = if spec.is_unique { "UNIQUE" } else { "" };
    let sql = format!(
        "CREATE {kind} INDEX {} ON {} ({})",
        spec.name,
        spec.table,
        spec.columns.join(", ")
    );
    sqlx::query(&sql).execute(pool).await?;
    Ok(())
}

pub async fn set_up(pool: &PgPool) -> Result<()> {
    sqlx::query(
        "CREATE TABLE bees (hive int, mark text, ring text, tag text, chip text, paint text)",
    )
    .execute(pool)
    .await?;
    add_index(
        pool,
        Spec {
            name: "by_mark",
            table: "bees",
            is_unique: true,
            columns: &["hive", "mark"],
        },
    )
    .await?;
    add_index(
        pool,
        Spec {
            name: "by_ring",
            table: "bees",
            is_unique: false,
            columns: &["ring"],
        },
    )
    .await
}

#[derive(DeriveIden)]
enum Bees {
    Table,
    Hive,
    Tag,
    Chip,
    Paint,
}

fn unique<const N: usize>(name: &str, columns: [Bees; N]) -> IndexCreateStatement {
    let mut index = Index::create();
    index.unique().name(name).table(Bees::Table);
    for column in columns {
        index.col(column);
    }
    index.to_owned()
}

fn indexes() -> Vec<IndexCreateStatement> {
    vec![
        unique("by_tag", [Bees::Hive, Bees::Tag]),
        unique("by_chip", [Bees::Chip]),
    ]
}

pub struct Migration;

impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for index in indexes() {
            manager.create_index(index).await?;
        }
        Ok(())
    }
}

pub async fn mark(pool: &PgPool, hive: i32, text: &str) -> Result<()> {
    sqlx::query!(
        "INSERT INTO bees (hive, mark) VALUES ($1, $2) ON CONFLICT (hive, mark) DO NOTHING",
        hive,
        text
    )
    .execute(pool)
    .await?;
    sqlx::query!(
        "INSERT INTO bees (hive, tag) VALUES ($1, $2) ON CONFLICT (hive, tag) DO NOTHING",
        hive,
        text
    )
    .execute(pool)
    .await?;
    sqlx::query!(
        "INSERT INTO bees (chip) VALUES ($1) ON CONFLICT (chip) DO NOTHING",
        text
    )
    .execute(pool)
    .await?;

    //~ error upsert-without-key
    sqlx::query!(
        "INSERT INTO bees (ring) VALUES ($1) ON CONFLICT (ring) DO NOTHING",
        text
    )
    .execute(pool)
    .await?;

    //~ error upsert-without-key
    sqlx::query!(
        "INSERT INTO bees (paint) VALUES ($1) ON CONFLICT (paint) DO NOTHING",
        text
    )
    .execute(pool)
    .await?;

    Ok(())
}
