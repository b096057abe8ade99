use anyhow::{Result, bail};
use sqlx::PgPool;

use crate::users;

pub async fn sign_up(pool: &PgPool, email: &str, name: &str) -> Result<()> {
    if users::email_taken(pool, email).await? {
        bail!("that address is already registered");
    }
    users::create(pool, email, name).await?;
    Ok(())
}
