use record::Record;
use sqlx::{PgPool, Result};

#[derive(Record)]
#[record(table = "wells")]
pub struct Well {
    pub id: i64,
    pub name: String,
    pub buckets: i32,
}

pub async fn draw(pool: &PgPool, id: i64) -> Result<()> {
    let mut well = Well::find_by_id(pool, id).await?;
    well.buckets += 1;

    //~ error read-modify-write
    well.save(pool).await
}

// `buckets` is merely carried, which is for whole-row-save, off by default.
pub async fn rename(pool: &PgPool, id: i64, name: String) -> Result<()> {
    let mut well = Well::find_by_id(pool, id).await?;
    well.name = name;
    well.save(pool).await
}
