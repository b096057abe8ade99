use anyhow::Result;
use std::sync::Arc;

pub struct Weighing {
    connection: Arc<libsql::Connection>,
}

impl Weighing {
    pub async fn add(&self, id: i64, more: i64) -> Result<()> {
        let mut rows = self
            .connection
            .query("SELECT weight FROM bins WHERE id = ?1", [id])
            .await?;
        let Some(row) = rows.next().await? else {
            return Ok(());
        };
        let weight: i64 = row.get(0)?;
        self.connection
            .execute(
                "UPDATE bins SET weight = ?1 WHERE id = ?2",
                [weight + more, id],
            )
            .await?;
        Ok(())
    }

    pub async fn commit(self) -> Result<u64> {
        Ok(self.connection.execute("COMMIT", ()).await?)
    }

    pub async fn rollback(self) -> Result<u64> {
        Ok(self.connection.execute("ROLLBACK", ()).await?)
    }
}

pub struct Scales {
    connection: Arc<libsql::Connection>,
}

impl Scales {
    pub async fn add(&self, id: i64, more: i64) -> Result<()> {
        let mut rows = self
            .connection
            .query("SELECT weight FROM bins WHERE id = ?1", [id])
            .await?;
        let Some(row) = rows.next().await? else {
            return Ok(());
        };
        let weight: i64 = row.get(0)?;
        //~ error read-modify-write
        self.connection
            .execute(
                "UPDATE bins SET weight = ?1 WHERE id = ?2",
                [weight + more, id],
            )
            .await?;

        Ok(())
    }
}
