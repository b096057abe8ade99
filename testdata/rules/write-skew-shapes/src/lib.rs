use sqlx::{PgPool, Result};

pub async fn rename(pool: &PgPool, id: i64, nickname: &str) -> Result<()> {
    let taken = sqlx::query("SELECT id FROM members WHERE nickname = $1")
        .bind(nickname)
        .fetch_optional(pool)
        .await?;
    if taken.is_some() {
        return Ok(());
    }

    //~ warning write-skew
    sqlx::query("UPDATE members SET nickname = $1 WHERE id = $2")
        .bind(nickname)
        .bind(id)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn change_badge(pool: &PgPool, id: i64, badge: &str) -> Result<()> {
    let taken = sqlx::query("SELECT id FROM members WHERE badge = $1")
        .bind(badge)
        .fetch_optional(pool)
        .await?;
    if taken.is_some() {
        return Ok(());
    }
    sqlx::query("UPDATE members SET badge = $1 WHERE id = $2")
        .bind(badge)
        .bind(id)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn first_member_chairs(pool: &PgPool, nickname: &str, badge: &str) -> Result<()> {
    let count: i64 = sqlx::query_scalar("SELECT count(*) FROM members")
        .fetch_one(pool)
        .await?;
    let role = if count == 0 { "chair" } else { "member" };

    //~ warning write-skew
    sqlx::query("INSERT INTO members (nickname, badge, role) VALUES ($1, $2, $3)")
        .bind(nickname)
        .bind(badge)
        .bind(role)
        .execute(pool)
        .await?;

    Ok(())
}

/// This count looks up one row.
pub async fn sit_again(pool: &PgPool, table: i64, member: i64) -> Result<()> {
    let count: i64 =
        sqlx::query_scalar("SELECT count(*) FROM seats WHERE table_id = $1 AND member_id = $2")
            .bind(table)
            .bind(member)
            .fetch_one(pool)
            .await?;
    let kind = if count == 0 { "guest" } else { "regular" };
    sqlx::query(
        "INSERT INTO seats (table_id, member_id, kind) VALUES ($1, $2, $3)
         ON CONFLICT (table_id, member_id) DO UPDATE SET kind = excluded.kind",
    )
    .bind(table)
    .bind(member)
    .bind(kind)
    .execute(pool)
    .await?;
    Ok(())
}

async fn seated(pool: &PgPool, table: i64) -> Result<i64> {
    sqlx::query_scalar("SELECT count(*) FROM seats WHERE table_id = $1 AND left_at IS NULL")
        .bind(table)
        .fetch_one(pool)
        .await
}

pub async fn leave_unless_last(pool: &PgPool, table: i64, member: i64) -> Result<()> {
    if seated(pool, table).await? < 2 {
        return Ok(());
    }

    //~ warning write-skew
    sqlx::query("UPDATE seats SET left_at = now() WHERE table_id = $1 AND member_id = $2")
        .bind(table)
        .bind(member)
        .execute(pool)
        .await?;

    Ok(())
}

/// Leaving cannot break a ceiling.
pub async fn leave_a_quiet_table(pool: &PgPool, table: i64, member: i64) -> Result<()> {
    if seated(pool, table).await? >= 8 {
        return Ok(());
    }
    sqlx::query("UPDATE seats SET left_at = now() WHERE table_id = $1 AND member_id = $2")
        .bind(table)
        .bind(member)
        .execute(pool)
        .await?;
    Ok(())
}

async fn staked(pool: &PgPool, table: i64) -> Result<i64> {
    let stakes: Vec<i64> = sqlx::query_scalar("SELECT chips FROM stakes WHERE table_id = $1")
        .bind(table)
        .fetch_all(pool)
        .await?;
    Ok(stakes.iter().sum())
}

pub async fn stake_within(pool: &PgPool, table: i64, chips: i64, limit: i64) -> Result<()> {
    if staked(pool, table).await? + chips > limit {
        return Ok(());
    }

    //~ error write-skew
    sqlx::query("INSERT INTO stakes (table_id, chips) VALUES ($1, $2)")
        .bind(table)
        .bind(chips)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn stake_and_total(pool: &PgPool, table: i64, chips: i64) -> Result<i64> {
    let total = staked(pool, table).await? + chips;
    sqlx::query("INSERT INTO stakes (table_id, chips) VALUES ($1, $2)")
        .bind(table)
        .bind(chips)
        .execute(pool)
        .await?;
    Ok(total)
}
