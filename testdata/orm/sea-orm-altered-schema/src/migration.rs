use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{integer, pk_auto, string_uniq};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[derive(DeriveIden)]
enum Oven {
    #[sea_orm(iden = "ovens")]
    Table,
    Id,
    #[sea_orm(iden = "tag")]
    Label,
    Shed,
    Firings,
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let mut table = Table::create();
        table.table(Oven::Table).col(pk_auto(Oven::Id));
        table.col(string_uniq(Oven::Label)).col(integer(Oven::Shed));
        manager.create_table(table).await?;

        let shed = Index::create()
            .name("one_per_shed")
            .table(Oven::Table)
            .col(Oven::Shed)
            .unique()
            .take();
        manager.create_index(shed).await?;

        let kilns = Alias::new("kilns");
        let rename = Table::rename().table(Oven::Table, kilns.clone()).take();
        manager.rename_table(rename).await?;

        let alter = Table::alter()
            .table(kilns)
            .add_column(integer(Oven::Firings).default(0))
            .rename_column(Oven::Label, "code")
            .take();
        manager.alter_table(alter).await?;
        manager.drop_index(Index::drop().name("one_per_shed").take()).await
    }
}
