use libsql::{Database, Error, params};

const FIND: &str = "SELECT 1 FROM birds WHERE ring = ?1";
const ADD: &str = "INSERT INTO birds (ring) VALUES (?1)";

pub async fn record_unless_full(db: &Database, ring: &str) -> Result<(), Error> {
    let conn = db.connect()?;
    if conn
        .query(FIND, params![ring])
        .await?
        .next()
        .await?
        .is_some()
    {
        return Ok(());
    }

    //~ warning check-then-insert
    match conn.execute(ADD, params![ring]).await {
        Ok(_) | Err(Error::SqliteFailure(13, _)) => Ok(()),
        Err(other) => Err(other),
    }
}

pub async fn record_once(db: &Database, ring: &str) -> Result<(), Error> {
    let conn = db.connect()?;
    if conn
        .query(FIND, params![ring])
        .await?
        .next()
        .await?
        .is_some()
    {
        return Ok(());
    }
    match conn.execute(ADD, params![ring]).await {
        Ok(_) | Err(Error::SqliteFailure(19, _)) => Ok(()),
        Err(other) => Err(other),
    }
}
