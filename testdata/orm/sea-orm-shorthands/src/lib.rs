use loco_rs::prelude::*;

pub mod kite {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, DeriveEntityModel)]
    #[sea_orm(table_name = "kites")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub name: String,
        pub sail: String,
    }
}

pub async fn by_condition(db: &DatabaseConnection, name: &str) -> Result<()> {
    //~ error check-then-insert
    let same = model::query::condition()
        .eq(kite::Column::Name, name)
        .build();
    if kite::Entity::find().filter(same).one(db).await?.is_none() {
        kite::ActiveModel::builder()
            .set_name(name)
            .insert(db)
            .await?;
    }
    Ok(())
}

pub async fn by_paginator(db: &DatabaseConnection, name: &str) -> Result<()> {
    //~ error check-then-insert
    let same = kite::Entity::find().filter(kite::COLUMN.name.eq(name));
    if same.paginate(db, 1).num_items().await? == 0 {
        kite::ActiveModel::builder()
            .set_name(name)
            .insert(db)
            .await?;
    }
    Ok(())
}

pub async fn by_other_column(db: &DatabaseConnection, name: &str, sail: &str) -> Result<()> {
    let same = model::query::condition()
        .eq(kite::Column::Sail, sail)
        .build();
    if kite::Entity::find().filter(same).one(db).await?.is_none() {
        kite::ActiveModel::builder()
            .set_name(name)
            .insert(db)
            .await?;
    }
    Ok(())
}
