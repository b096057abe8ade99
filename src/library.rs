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
