//! What each engine guarantees at each isolation level. Knows nothing of the rest.

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Postgres,
    /// MySQL, or MariaDB where nothing tells them apart.
    Mysql,
    Mariadb,
    Sqlite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Isolation {
    ReadCommitted,
    RepeatableRead,
    Serializable,
}

impl Engine {
    pub fn title(self) -> &'static str {
        match self {
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
            Self::Mariadb => "MariaDB",
            Self::Sqlite => "SQLite",
        }
    }

    pub fn is_innodb(self) -> bool {
        matches!(self, Self::Mysql | Self::Mariadb)
    }

    /// Whether code written for one can be meant for the other.
    pub fn is_like(self, other: Self) -> bool {
        self == other || (self.is_innodb() && other.is_innodb())
    }
}
