use sqlx::{PgPool, Result};

struct PassRow {
    id: i64,
    holder: String,
    punched_at: Option<Timestamp>,
}

enum Validity {
    Fresh,
    Spent,
}

impl Validity {
    fn is_fresh(&self) -> bool {
        matches!(self, Self::Fresh)
    }
}

struct Pass {
    number: i64,
    validity: Validity,
}

impl std::ops::Deref for Pass {
    type Target = Validity;
    fn deref(&self) -> &Validity {
        &self.validity
    }
}

impl From<PassRow> for Pass {
    fn from(row: PassRow) -> Self {
        let validity = match row.punched_at {
            Some(_) => Validity::Spent,
            None => Validity::Fresh,
        };
        Self {
            number: row.id,
            validity,
        }
    }
}

async fn find(pool: &PgPool, id: i64) -> Result<Option<Pass>> {
    let row = sqlx::query_as!(
        PassRow,
        "SELECT id, holder, punched_at FROM passes WHERE id = $1",
        id
    )
    .fetch_optional(pool)
    .await?;
    let Some(row) = row else { return Ok(None) };
    Ok(Some(row.into()))
}

async fn record(pool: &PgPool, pass: &Pass) -> Result<()> {
    sqlx::query!("INSERT INTO crossings (pass_id) VALUES ($1)", pass.number)
        .execute(pool)
        .await?;
    Ok(())
}

pub async fn board(pool: &PgPool, id: i64) -> Result<()> {
    let Some(pass) = find(pool, id).await? else {
        return Ok(());
    };
    if !pass.is_fresh() {
        return Ok(());
    }
    record(pool, &pass).await?;

    //~ error check-then-update
    sqlx::query!(
        "UPDATE passes SET punched_at = now() WHERE id = $1",
        pass.number
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn board_with_unheeded_guard(pool: &PgPool, id: i64) -> Result<()> {
    let Some(pass) = find(pool, id).await? else {
        return Ok(());
    };
    if !pass.is_fresh() {
        return Ok(());
    }
    record(pool, &pass).await?;

    //~ error unchecked-row-count
    sqlx::query!(
        "UPDATE passes SET punched_at = now() WHERE id = $1 AND punched_at IS NULL",
        pass.number
    )
    .execute(pool)
    .await?;

    Ok(())
}

pub async fn board_once(pool: &PgPool, id: i64) -> Result<()> {
    let Some(pass) = find(pool, id).await? else {
        return Ok(());
    };
    if !pass.is_fresh() {
        return Ok(());
    }
    let done = sqlx::query!(
        "UPDATE passes SET punched_at = now() WHERE id = $1 AND punched_at IS NULL",
        pass.number
    )
    .execute(pool)
    .await?;
    if done.rows_affected() == 1 {
        record(pool, &pass).await?;
    }
    Ok(())
}

pub async fn board_for_any_count(pool: &PgPool, id: i64) -> Result<()> {
    let Some(pass) = find(pool, id).await? else {
        return Ok(());
    };
    if !pass.is_fresh() {
        return Ok(());
    }

    //~ error check-then-update
    let done = sqlx::query!(
        "UPDATE passes SET punched_at = now() WHERE id = $1",
        pass.number
    )
    .execute(pool)
    .await?;

    if done.rows_affected() == 1 {
        record(pool, &pass).await?;
    }
    Ok(())
}

enum Cell {
    Number(i64),
}

struct Deck {
    cars: i64,
    id: i64,
}

fn deck_of(mut cells: Vec<Cell>) -> Deck {
    cells.reverse();
    let Cell::Number(id) = cells.pop().expect("an id");
    let Cell::Number(cars) = cells.pop().expect("a count");
    Deck { cars, id }
}

pub async fn load_car(store: &Store, id: i64) -> Result<()> {
    let deck = deck_of(
        store
            .query_one("SELECT id, cars FROM decks WHERE id = $1", id)
            .await?,
    );

    //~ error read-modify-write
    store
        .execute(
            "UPDATE decks SET cars = $1 WHERE id = $2",
            deck.cars + 1,
            deck.id,
        )
        .await?;

    Ok(())
}

pub async fn number_deck(store: &Store, id: i64) -> Result<()> {
    let deck = deck_of(
        store
            .query_one("SELECT id, cars FROM decks WHERE id = $1", id)
            .await?,
    );
    store
        .execute(
            "UPDATE decks SET cars = $1 WHERE id = $2",
            deck.id + 1,
            deck.id,
        )
        .await?;
    Ok(())
}

pub async fn toggle(pool: &PgPool, id: i64) -> Result<()> {
    let is_open = sqlx::query_scalar!("SELECT is_open FROM decks WHERE id = $1", id)
        .fetch_one(pool)
        .await?;

    //~ error read-modify-write
    sqlx::query!("UPDATE decks SET is_open = $1 WHERE id = $2", !is_open, id)
        .execute(pool)
        .await?;

    Ok(())
}

pub async fn toggle_in_place(pool: &PgPool, id: i64) -> Result<()> {
    sqlx::query!("UPDATE decks SET is_open = NOT is_open WHERE id = $1", id)
        .execute(pool)
        .await?;
    Ok(())
}
