use diesel::prelude::*;

diesel::table! { tags (name) { name -> Text } }
diesel::table! { visits (id) { id -> Int8, tag -> Text } }

type Failure = Box<dyn std::error::Error>;

/// An error that the closure returns rolls back.
pub fn visit(conn: &mut PgConnection, name: &str) -> Result<bool, Failure> {
    conn.transaction(|conn| {
        diesel::insert_into(visits::table)
            .values(visits::tag.eq(name))
            .execute(conn)?;
        match diesel::insert_into(tags::table)
            .values(tags::name.eq(name))
            .execute(conn)
        {
            Ok(_) => Ok(true),
            Err(error) => Err(Failure::from(error)),
        }
    })
}

pub fn visit_quietly(conn: &mut PgConnection, name: &str) -> Result<bool, Failure> {
    conn.transaction(|conn| {
        diesel::insert_into(visits::table)
            .values(visits::tag.eq(name))
            .execute(conn)?;
        //~ error aborted-transaction
        match diesel::insert_into(tags::table)
            .values(tags::name.eq(name))
            .execute(conn)
        {
            Ok(_) => Ok(true),
            Err(_) => Ok(false),
        }
    })
}

pub fn tag_and_visit(conn: &mut PgConnection, name: &str) -> Result<(), Failure> {
    conn.transaction(|conn| {
        match diesel::insert_into(tags::table)
            .values(tags::name.eq(name))
            .execute(conn)
        {
            Ok(_) => match diesel::insert_into(visits::table)
                .values(visits::tag.eq(name))
                .execute(conn)
            {
                Ok(_) => Ok(()),
                Err(error) => Err(error.into()),
            },
            Err(error) => Err(error.into()),
        }
    })
}

/// The duplicate is forgiven, but the COMMIT then undoes the visit.
pub fn visit_known(conn: &mut PgConnection, name: &str) -> Result<(), Failure> {
    use diesel::result::{DatabaseErrorKind::UniqueViolation, Error::DatabaseError};
    conn.transaction(|conn| {
        diesel::insert_into(visits::table)
            .values(visits::tag.eq(name))
            .execute(conn)?;
        //~ error aborted-transaction
        match diesel::insert_into(tags::table)
            .values(tags::name.eq(name))
            .execute(conn)
        {
            Ok(_) | Err(DatabaseError(UniqueViolation, _)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    })
}

/// No duplicate gets past `ON CONFLICT DO NOTHING`, so the arm that forgives one never runs.
pub fn visit_any(conn: &mut PgConnection, name: &str) -> Result<(), Failure> {
    use diesel::result::{DatabaseErrorKind::UniqueViolation, Error::DatabaseError};
    conn.transaction(|conn| {
        diesel::insert_into(visits::table)
            .values(visits::tag.eq(name))
            .execute(conn)?;
        match diesel::insert_into(tags::table)
            .values(tags::name.eq(name))
            .on_conflict_do_nothing()
            .execute(conn)
        {
            Ok(_) | Err(DatabaseError(UniqueViolation, _)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    })
}
