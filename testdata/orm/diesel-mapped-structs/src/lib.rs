use diesel::associations::HasTable;
use diesel::prelude::*;

diesel::table! {
    apiaries (id) {
        id -> Int8,
        visits -> Int4,
    }
}

diesel::table! {
    hives (id) {
        id -> Int8,
        apiary_id -> Int8,
        #[sql_name = "type"]
        kind -> Text,
        frames -> Int4,
    }
}

#[derive(Queryable, Identifiable)]
#[diesel(table_name = apiaries)]
pub struct Apiary {
    pub id: i64,
    pub visits: i32,
}

#[derive(HasQuery, Identifiable, Associations)]
#[diesel(belongs_to(Apiary))]
pub struct Hive {
    pub id: i64,
    pub apiary_id: i64,
    pub kind: String,
    #[diesel(column_name = frames)]
    pub frame_count: i32,
}

#[derive(Queryable)]
struct Size {
    hive: i64,
    total: i32,
}

#[derive(Default, AsChangeset, bon::Builder)]
#[diesel(table_name = hives)]
struct Patch {
    kind: Option<String>,
    frames: Option<i32>,
}

#[derive(Insertable, derive_new::new)]
#[diesel(table_name = hives)]
struct NewHive<'a> {
    #[new(value = "10")]
    frames: i32,
    apiary_id: i64,
    kind: &'a str,
}

fn apply(conn: &mut PgConnection, id: i64, patch: Patch) -> QueryResult<usize> {
    diesel::update(hives::table.find(id)).set(patch).execute(conn)
}

pub fn add_frame(conn: &mut PgConnection, id: i64) -> QueryResult<usize> {
    let hive = Hive::query().find(id).first(conn)?;
    let patch = Patch::builder().frames(hive.frame_count + 1).build();

    //~ error read-modify-write
    apply(conn, *hive.id(), patch)
}

// The count is read, but only the kind is written.
pub fn describe(conn: &mut PgConnection, id: i64) -> QueryResult<usize> {
    let hive = Hive::query().find(id).first(conn)?;
    let kind = format!("{} frames", hive.frame_count + 1);
    apply(conn, hive.id, Patch::builder().kind(kind).build())
}

pub fn remove_frame(conn: &mut PgConnection, id: i64) -> QueryResult<usize> {
    let columns = (hives::id, hives::frames);
    let size = hives::table.find(id).select(columns).first::<Size>(conn)?;
    let patch = Patch {
        frames: Some(size.total - 1),
        ..Default::default()
    };

    //~ error read-modify-write
    apply(conn, size.hive, patch)
}

pub fn stock(conn: &mut PgConnection, apiary: &Apiary, kind: &str) -> QueryResult<()> {
    let alike = Hive::belonging_to(apiary).filter(hives::kind.eq(kind));
    if alike.count().get_result::<i64>(conn)? == 0 {
        //~ error check-then-insert
        diesel::insert_into(hives::table)
            .values(NewHive::new(apiary.id, kind))
            .execute(conn)?;
    }
    Ok(())
}

trait Stored: HasTable + Sized {
    fn read(conn: &mut PgConnection, id: i64) -> QueryResult<Self> {
        Self::table().find(id).first(conn)
    }
}

impl Stored for Apiary {}

pub fn visit(conn: &mut PgConnection, id: i64) -> QueryResult<usize> {
    let apiary = Apiary::read(conn, id)?;

    //~ error read-modify-write
    diesel::update(&apiary)
        .set(apiaries::visits.eq(apiary.visits + 1))
        .execute(conn)
}
