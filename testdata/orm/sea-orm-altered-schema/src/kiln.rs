use sea_orm::entity::prelude::*;

#[sea_orm::model]
#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "kilns")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub id: i32,
    #[sea_orm(unique)]
    pub code: String,
    pub shed: i32,
    #[sea_orm(column_name = "firings")]
    pub times_fired: i32,
}

impl ActiveModelBehavior for ActiveModel {}
