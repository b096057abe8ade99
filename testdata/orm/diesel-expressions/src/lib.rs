use diesel::dsl::exists;
use diesel::prelude::*;
use diesel::sql_types::{BigInt, Integer, Text};

diesel::table! {
    ferries (id) {
        id -> Int8,
        name -> Text,
        crossings -> Int4,
    }
}

define_sql_function!(fn lower(text: Text) -> Text);

#[diesel::declare_sql_function]
extern "SQL" {
    fn pg_advisory_xact_lock(key: BigInt);
}

#[derive(QueryableByName)]
#[diesel(table_name = ferries)]
struct Tally {
    crossings: i32,
}

fn is_named(conn: &mut PgConnection, name: &str) -> QueryResult<bool> {
    let same = ferries::table.filter(lower(ferries::name).eq(lower(name)));
    diesel::select(exists(same.into_boxed())).get_result(conn)
}

fn add(conn: &mut PgConnection, name: &str) -> QueryResult<usize> {
    diesel::insert_into(ferries::table)
        .values(ferries::name.eq(name))
        .execute(conn)
}

pub fn launch(conn: &mut PgConnection, name: &str) -> QueryResult<usize> {
    if is_named(conn, name)? {
        return Ok(0);
    }

    //~ warning check-then-insert
    add(conn, name)
}

pub fn launch_in_turn(conn: &mut PgConnection, name: &str) -> QueryResult<usize> {
    conn.transaction(|conn| {
        diesel::select(pg_advisory_xact_lock(1)).execute(conn)?;
        if is_named(conn, name)? {
            return Ok(0);
        }
        add(conn, name)
    })
}

pub fn cross(conn: &mut PgConnection, id: i64) -> QueryResult<usize> {
    let tally: Tally = diesel::sql_query("SELECT crossings FROM ferries WHERE id = $1")
        .bind::<BigInt, _>(id)
        .get_result(conn)?;

    //~ error read-modify-write
    diesel::sql_query("UPDATE ferries SET crossings = $1 WHERE id = $2")
        .bind::<Integer, _>(tally.crossings + 1)
        .bind::<BigInt, _>(id)
        .execute(conn)
}

pub fn cross_if_unchanged(conn: &mut PgConnection, ferry: i64) -> QueryResult<bool> {
    use self::ferries::dsl::*;

    let seen: i32 = ferries.find(ferry).select(crossings).first(conn)?;
    let changed = diesel::update(ferries)
        .filter(id.eq(ferry).and(crossings.eq(seen)))
        .set(crossings.eq(seen + 1))
        .execute(conn)?;
    Ok(changed == 1)
}

pub fn cross_serially(conn: &mut PgConnection, id: i64) -> QueryResult<usize> {
    let ferry = ferries::table.find(id);

    //~ warning unretried-serializable
    conn.build_transaction().serializable().run(|conn| {
        let seen: i32 = ferry.select(ferries::crossings).first(conn)?;
        diesel::update(ferry)
            .set(ferries::crossings.eq(seen + 1))
            .execute(conn)
    })
}
