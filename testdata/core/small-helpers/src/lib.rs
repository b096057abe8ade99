use std::collections::{BTreeSet, HashSet};

use itertools::{IntoChunks, Itertools};
use sqlx::{PgPool, Result};

pub trait InLots: IntoIterator + Sized {
    fn lots(self) -> IntoChunks<Self::IntoIter>;
}

impl<T: IntoIterator> InLots for T {
    fn lots(self) -> IntoChunks<Self::IntoIter> {
        lots_of(500, self)
    }
}

/// Line 1 of a comment that is long, which must not keep the helper below from being followed.
/// Line 2 of a comment that is long, which must not keep the helper below from being followed.
/// Line 3 of a comment that is long, which must not keep the helper below from being followed.
/// Line 4 of a comment that is long, which must not keep the helper below from being followed.
/// Line 5 of a comment that is long, which must not keep the helper below from being followed.
/// Line 6 of a comment that is long, which must not keep the helper below from being followed.
/// Line 7 of a comment that is long, which must not keep the helper below from being followed.
/// Line 8 of a comment that is long, which must not keep the helper below from being followed.
fn lots_of<I: IntoIterator>(size: usize, items: I) -> IntoChunks<I::IntoIter> {
    items.into_iter().chunks(size)
}

pub async fn learn(pool: &PgPool, words: HashSet<String>) -> Result<()> {
    let mut tx = pool.begin().await?;
    //~ warning lock-order
    for lot in &words.lots() {
        let lot: Vec<String> = lot.collect();
        sqlx::query("INSERT INTO words (text) SELECT unnest($1) ON CONFLICT DO NOTHING")
            .bind(lot)
            .execute(&mut *tx)
            .await?;
    }

    tx.commit().await
}

pub async fn learn_in_order(pool: &PgPool, words: BTreeSet<String>) -> Result<()> {
    let mut tx = pool.begin().await?;
    for lot in &words.lots() {
        let lot: Vec<String> = lot.collect();
        sqlx::query("INSERT INTO words (text) SELECT unnest($1) ON CONFLICT DO NOTHING")
            .bind(lot)
            .execute(&mut *tx)
            .await?;
    }
    tx.commit().await
}

pub async fn raise(pool: &PgPool, text: &str) -> Result<()> {
    let old = sqlx::query_scalar!("SELECT score FROM words WHERE text = $1", text)
        .fetch_one(pool)
        .await?;
    //~ error read-modify-write
    sqlx::query!("UPDATE words SET score = $2 WHERE text = $1", text, old * 2)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn raise_at_least(pool: &PgPool, text: &str) -> Result<()> {
    let old = sqlx::query_scalar!("SELECT score FROM words WHERE text = $1", text)
        .fetch_one(pool)
        .await?;
    sqlx::query!(
        "UPDATE words SET score = greatest(score, $2) WHERE text = $1",
        text,
        old * 2
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub fn require(pool: &PgPool, found: Option<i32>) -> std::result::Result<i32, &'static str> {
    found.ok_or_else(|| {
        //~ skipped
        _ = futures::executor::block_on(sqlx::query("DELETE FROM words WHERE (").execute(pool));

        "not found"
    })
}
