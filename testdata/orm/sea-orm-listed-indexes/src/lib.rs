use sea_orm::{ConnectionTrait, DbBackend, DbConn, DbErr, Statement};
use sea_orm_migration::prelude::*;

#[derive(DeriveIden)]
enum Stall {
    Table,
    Id,
    Market,
    Pitch,
    Sign,
}

pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let table = Table::create()
            .table(Stall::Table)
            .col(pk_auto(Stall::Id))
            .col(string(Stall::Market))
            .col(string(Stall::Pitch))
            .col(string(Stall::Sign))
            .to_owned();
        manager.create_table(table).await?;
        add_indexes(manager).await
    }
}

async fn add_indexes(manager: &SchemaManager<'_>) -> Result<(), DbErr> {
    for index in indexes() {
        manager.create_index(index).await?;
    }
    Ok(())
}

fn indexes() -> Vec<IndexCreateStatement> {
    vec![
        Index::create()
            .name("stall_sign")
            .table(Stall::Table)
            .col(Stall::Sign)
            .to_owned(),
        Index::create()
            .name("stall_pitch")
            .table(Stall::Table)
            .col(Stall::Pitch)
            .unique()
            .to_owned(),
    ]
}

fn sql(text: &str, value: &str) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, text, [value.into()])
}

pub async fn take_pitch(db: &DbConn, pitch: &str) -> Result<(), DbErr> {
    let known = sql("SELECT id FROM stall WHERE pitch = $1", pitch);
    if db.query_one_raw(known).await?.is_none() {
        //~ warning check-then-insert
        db.execute_raw(sql("INSERT INTO stall (pitch) VALUES ($1)", pitch))
            .await?;
    }
    Ok(())
}

pub async fn hang_sign(db: &DbConn, sign: &str) -> Result<(), DbErr> {
    let known = sql("SELECT id FROM stall WHERE sign = $1", sign);
    if db.query_one_raw(known).await?.is_none() {
        //~ error check-then-insert
        db.execute_raw(sql("INSERT INTO stall (sign) VALUES ($1)", sign))
            .await?;
    }
    Ok(())
}
