use sea_orm::entity::prelude::*;
use sea_orm::sea_query::Expr;

#[derive(Clone, Debug, DeriveEntityModel)]
#[sea_orm(table_name = "peaks")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub height: i64,
    pub name: String,
    pub region: String,
    pub ridge: String,
    pub rock: String,
    pub route: String,
    pub hut: String,
    pub map: String,
    pub season: String,
}

pub async fn raise(db: &DatabaseConnection, id: i64) -> Result<(), DbErr> {
    let Some(peak) = Entity::find_by_id(id).one(db).await? else {
        return Ok(());
    };

    //~ error read-modify-write
    let height = Expr::case(Column::Rock.eq("ice"), peak.height + 2).finally(peak.height + 1);
    let update = Entity::update_many().col_expr(Column::Height, height.into());
    update.filter(Column::Id.eq(id)).exec(db).await?;

    Ok(())
}

pub async fn keep_highest(db: &DatabaseConnection, id: i64) -> Result<(), DbErr> {
    let Some(peak) = Entity::find_by_id(id).one(db).await? else {
        return Ok(());
    };
    let new = peak.height + 1;
    let height = Expr::case(Column::Height.lt(new), new).finally(Expr::col(Column::Height));
    let update = Entity::update_many().col_expr(Column::Height, height.into());
    update.filter(Column::Id.eq(id)).exec(db).await?;
    Ok(())
}

pub async fn extend_route(db: &DatabaseConnection, id: i64, leg: &str) -> Result<(), DbErr> {
    let Some(peak) = Entity::find_by_id(id).one(db).await? else {
        return Ok(());
    };
    let mut route = peak.route.clone();
    survey::append(&mut route, leg);
    let mut changed: ActiveModel = peak.into();
    changed.route = sea_orm::Set(route);

    //~ error read-modify-write
    changed.update(db).await?;

    Ok(())
}

pub async fn apply_form(db: &DatabaseConnection, id: i64, form: &str) -> Result<(), DbErr> {
    let Some(peak) = Entity::find_by_id(id).one(db).await? else {
        return Ok(());
    };
    let mut changed: ActiveModel = peak.into();
    survey::fill(&mut changed, form);
    changed.update(db).await?;
    Ok(())
}
