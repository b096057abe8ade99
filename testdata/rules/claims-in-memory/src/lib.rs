use anyhow::Result;
use dashmap::DashSet;
use sqlx::SqlitePool;
use std::sync::Arc;

pub struct Busy(Arc<DashSet<i64>>);

pub struct Turn {
    busy: Arc<DashSet<i64>>,
    loom: i64,
}

impl Busy {
    fn take(&self, loom: i64) -> Option<Turn> {
        let busy = self.0.clone();
        self.0.insert(loom).then(|| Turn { busy, loom })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.busy.remove(&self.loom);
    }
}

pub async fn run_in_turn(pool: &SqlitePool, busy: &Busy, id: i64) -> Result<()> {
    let Some(_turn) = busy.take(id) else {
        return Ok(());
    };
    let runs = sqlx::query_scalar!("SELECT runs FROM looms WHERE id = ?", id)
        .fetch_one(pool)
        .await?;
    sqlx::query!("UPDATE looms SET runs = ? WHERE id = ?", runs + 1, id)
        .execute(pool)
        .await?;
    Ok(())
}

/// The turn is given up at once.
pub async fn run_after_turn(pool: &SqlitePool, busy: &Busy, id: i64) -> Result<()> {
    if busy.take(id).is_none() {
        return Ok(());
    }
    let runs = sqlx::query_scalar!("SELECT runs FROM looms WHERE id = ?", id)
        .fetch_one(pool)
        .await?;

    //~ error read-modify-write
    sqlx::query!("UPDATE looms SET runs = ? WHERE id = ?", runs + 1, id)
        .execute(pool)
        .await?;

    Ok(())
}

/// Of two requests that read the same count, only one wins the row.
pub async fn run_if_idle(pool: &SqlitePool, id: i64) -> Result<()> {
    let runs = sqlx::query_scalar!("SELECT runs FROM looms WHERE id = ?", id)
        .fetch_one(pool)
        .await?;
    let won = sqlx::query!(
        "UPDATE looms SET state = 'running' WHERE id = ? AND state = 'idle'",
        id
    )
    .execute(pool)
    .await?;
    if won.rows_affected() == 1 {
        sqlx::query!("UPDATE looms SET runs = ? WHERE id = ?", runs + 1, id)
            .execute(pool)
            .await?;
    }
    Ok(())
}
