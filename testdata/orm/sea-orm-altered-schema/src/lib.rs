use sea_orm::entity::prelude::*;
use sea_orm::sea_query::OnConflict;
use sea_orm::{Condition, DbBackend, IntoActiveModel, NotSet, Set, Statement, TryInsertResult};

use crate::kiln::{ActiveModel, Column, Entity};

pub mod kiln;
pub mod migration;

fn row(code: &str, shed: i32) -> ActiveModel {
    ActiveModel {
        id: NotSet,
        code: Set(code.to_owned()),
        shed: Set(shed),
        times_fired: NotSet,
    }
}

// The key on `code` came through two renames.
pub async fn add(db: &DbConn, code: &str, shed: i32) -> Result<(), DbErr> {
    if Entity::find_by_code(code).one(db).await?.is_none() {
        //~ warning check-then-insert
        row(code, shed).save(db).await?;
    }
    Ok(())
}

// The key on `shed` was dropped.
pub async fn furnish(db: &DbConn, code: &str, shed: i32) -> Result<(), DbErr> {
    let in_shed = Condition::all().add(kiln::COLUMN.shed.eq(shed));
    if !Entity::find().filter(in_shed).exists(db).await? {
        //~ error check-then-insert
        row(code, shed).insert(db).await?;
    }
    Ok(())
}

pub async fn add_once(db: &DbConn, code: &str, shed: i32) -> Result<bool, DbErr> {
    let outcome = Entity::insert(row(code, shed))
        .on_conflict(OnConflict::column(Column::Code).do_nothing().to_owned())
        .try_insert()
        .exec(db)
        .await?;
    Ok(matches!(outcome, TryInsertResult::Inserted(_)))
}

pub async fn edit(db: &DbConn, id: i32, shed: Option<i32>, is_fired: bool) -> Result<(), DbErr> {
    let Some(kiln) = Entity::find_by_id(id).one(db).await? else {
        return Ok(());
    };
    let mut active = kiln.into_active_model();
    if let Some(shed) = shed {
        active.shed = Set(shed);
    }
    if is_fired {
        active.times_fired = Set(active.times_fired.unwrap() + 1);
    }

    //~ error read-modify-write
    active.update(db).await?;

    Ok(())
}

pub async fn fire(db: &DbConn, id: i32) -> Result<(), DbErr> {
    let read = "SELECT firings FROM kilns WHERE id = $1";
    let read = Statement::from_sql_and_values(DbBackend::Postgres, read, [id.into()]);
    let Some(row) = db.query_one_raw(read).await? else {
        return Ok(());
    };
    let firings: i32 = row.try_get("", "firings")?;

    //~ error read-modify-write
    Entity::update_many()
        .col_expr(Column::TimesFired, Expr::value(firings + 1))
        .filter(Column::Id.eq(id))
        .exec(db)
        .await?;

    Ok(())
}
