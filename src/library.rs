//! The names of the database libraries that are modelled, so that advice can speak their API.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Library {
    Sqlx,
    /// tokio-postgres and postgres.
    Postgres,
    /// mysql and mysql_async.
    Mysql,
    Rusqlite,
    Libsql,
    Diesel,
    DieselAsync,
    SeaOrm,
    /// A SQL script or a stored routine.
    Sql,
    /// SQL text handed to something that is not modelled.
    Unknown,
}

impl Library {
    /// Whether it is an ORM, which writes the SQL itself.
    pub fn writes_sql(self) -> bool {
        matches!(self, Self::Diesel | Self::DieselAsync | Self::SeaOrm)
    }
}
