use diesel::connection::{AnsiTransactionManager, TransactionManager};
use diesel::prelude::*;

diesel::table! {
    wells (id) {
        id -> BigInt,
        depth -> BigInt,
    }
}

pub fn dig(url: &str, id: i64) -> QueryResult<()> {
    let conn = &mut PgConnection::establish(url).expect("a database");

    //~ error lock-outside-transaction
    let depth: i64 = wells::table
        .find(id)
        .select(wells::depth)
        .for_update()
        .first(conn)?;

    diesel::update(wells::table.find(id))
        .set(wells::depth.eq(depth + 1))
        .execute(conn)?;
    Ok(())
}

pub fn dig_in_transaction(url: &str, id: i64) -> QueryResult<()> {
    let conn = &mut PgConnection::establish(url).expect("a database");
    AnsiTransactionManager::begin_transaction(conn)?;
    let depth: i64 = wells::table
        .find(id)
        .select(wells::depth)
        .for_update()
        .first(conn)?;
    diesel::update(wells::table.find(id))
        .set(wells::depth.eq(depth + 1))
        .execute(conn)?;
    AnsiTransactionManager::commit_transaction(conn)
}
