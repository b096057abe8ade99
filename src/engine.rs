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

/// An engine at an isolation level. A statement in autocommit runs at the engine's default level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub engine: Engine,
    pub isolation: Isolation,
}

impl Engine {
    /// What a plain `BEGIN` gives.
    pub fn default_isolation(self) -> Isolation {
        match self {
            Self::Postgres => Isolation::ReadCommitted,
            Self::Mysql | Self::Mariadb => Isolation::RepeatableRead,
            Self::Sqlite => Isolation::Serializable,
        }
    }

    /// One writer at a time: a statement, or a transaction that writes, is never interleaved.
    pub fn has_one_writer(self) -> bool {
        self == Self::Sqlite
    }

    /// After an error, a transaction refuses every statement, and its commit rolls back.
    pub fn aborts_on_error(self) -> bool {
        self == Self::Postgres
    }

    /// A child's foreign key check takes a lock that blocks a plain `UPDATE` of the parent.
    pub fn foreign_key_blocks_update(self) -> bool {
        self.is_innodb()
    }
}

impl Level {
    /// Any race within one transaction ends in an error that asks for a retry, or cannot happen.
    pub fn is_serial(self) -> bool {
        self.isolation == Isolation::Serializable
    }

    /// Writing a row that changed since it was read fails, rather than losing the change.
    pub fn detects_lost_update(self) -> bool {
        self.is_serial()
            || (self.engine == Engine::Postgres && self.isolation == Isolation::RepeatableRead)
    }

    /// Ordinary contention fails the transaction, so its caller must retry.
    pub fn needs_retry(self) -> bool {
        !self.engine.has_one_writer() && self.detects_lost_update()
    }

    /// Locking reads, writes and their subqueries lock the gaps that they scan. A race over a
    /// missing row then ends in a deadlock, and not in a duplicate.
    pub fn locks_gaps(self) -> bool {
        self.engine.is_innodb() && self.isolation >= Isolation::RepeatableRead
    }

    /// Plain reads see the snapshot of the transaction's first plain read, whatever is locked later.
    pub fn snapshot_starts_at_first_read(self) -> bool {
        self.engine.is_innodb() && self.isolation == Isolation::RepeatableRead
    }

    /// The snapshot is taken by the first statement, before that statement waits for its lock.
    pub fn snapshot_starts_at_first_statement(self) -> bool {
        self.engine == Engine::Postgres && self.isolation == Isolation::RepeatableRead
    }
}

impl Isolation {
    pub fn title(self) -> &'static str {
        match self {
            Self::ReadCommitted => "READ COMMITTED",
            Self::RepeatableRead => "REPEATABLE READ",
            Self::Serializable => "SERIALIZABLE",
        }
    }
}
