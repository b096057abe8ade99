//! One file per rule, over flow facts. Knows nothing of syn, sqlparser or output.

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub on_by_default: bool,
    /// Its page in `rules/`: `# name`, a blank line, a one-line summary, a blank line, the rest.
    pub page: &'static str,
}

pub const DECISION_TABLE: &str = include_str!("../../rules/README.md");

pub static ALL: &[Rule] = &[
    Rule {
        name: "check-then-insert",
        on_by_default: true,
        page: include_str!("../../rules/check-then-insert.md"),
    },
    Rule {
        name: "read-modify-write",
        on_by_default: true,
        page: include_str!("../../rules/read-modify-write.md"),
    },
    Rule {
        name: "lock-missing-row",
        on_by_default: true,
        page: include_str!("../../rules/lock-missing-row.md"),
    },
    Rule {
        name: "insert-ignore",
        on_by_default: true,
        page: include_str!("../../rules/insert-ignore.md"),
    },
    Rule {
        name: "multi-unique-upsert",
        on_by_default: true,
        page: include_str!("../../rules/multi-unique-upsert.md"),
    },
    Rule {
        name: "check-then-update",
        on_by_default: true,
        page: include_str!("../../rules/check-then-update.md"),
    },
    Rule {
        name: "write-skew",
        on_by_default: true,
        page: include_str!("../../rules/write-skew.md"),
    },
    Rule {
        name: "max-plus-one",
        on_by_default: true,
        page: include_str!("../../rules/max-plus-one.md"),
    },
    Rule {
        name: "unchecked-row-count",
        on_by_default: true,
        page: include_str!("../../rules/unchecked-row-count.md"),
    },
    Rule {
        name: "idempotency-gap",
        on_by_default: true,
        page: include_str!("../../rules/idempotency-gap.md"),
    },
    Rule {
        name: "process-local-lock",
        on_by_default: true,
        page: include_str!("../../rules/process-local-lock.md"),
    },
    Rule {
        name: "whole-row-save",
        on_by_default: false,
        page: include_str!("../../rules/whole-row-save.md"),
    },
    Rule {
        name: "lock-outside-transaction",
        on_by_default: true,
        page: include_str!("../../rules/lock-outside-transaction.md"),
    },
    Rule {
        name: "unpinned-advisory-lock",
        on_by_default: true,
        page: include_str!("../../rules/unpinned-advisory-lock.md"),
    },
    Rule {
        name: "pool-in-transaction",
        on_by_default: true,
        page: include_str!("../../rules/pool-in-transaction.md"),
    },
    Rule {
        name: "stale-snapshot",
        on_by_default: true,
        page: include_str!("../../rules/stale-snapshot.md"),
    },
    Rule {
        name: "upsert-without-key",
        on_by_default: true,
        page: include_str!("../../rules/upsert-without-key.md"),
    },
    Rule {
        name: "do-nothing-returning",
        on_by_default: true,
        page: include_str!("../../rules/do-nothing-returning.md"),
    },
    Rule {
        name: "aborted-transaction",
        on_by_default: true,
        page: include_str!("../../rules/aborted-transaction.md"),
    },
    Rule {
        name: "unretried-serializable",
        on_by_default: true,
        page: include_str!("../../rules/unretried-serializable.md"),
    },
    Rule {
        name: "sqlite-deferred-upgrade",
        on_by_default: true,
        page: include_str!("../../rules/sqlite-deferred-upgrade.md"),
    },
    Rule {
        name: "stale-insert-id",
        on_by_default: true,
        page: include_str!("../../rules/stale-insert-id.md"),
    },
    Rule {
        name: "deprecated-values-function",
        on_by_default: true,
        page: include_str!("../../rules/deprecated-values-function.md"),
    },
    Rule {
        name: "lock-order",
        on_by_default: true,
        page: include_str!("../../rules/lock-order.md"),
    },
    Rule {
        name: "io-under-lock",
        on_by_default: true,
        page: include_str!("../../rules/io-under-lock.md"),
    },
    Rule {
        name: "unbounded-lock-wait",
        on_by_default: false,
        page: include_str!("../../rules/unbounded-lock-wait.md"),
    },
    Rule {
        name: "stale-across-await",
        on_by_default: true,
        page: include_str!("../../rules/stale-across-await.md"),
    },
    Rule {
        name: "check-then-create-file",
        on_by_default: true,
        page: include_str!("../../rules/check-then-create-file.md"),
    },
    Rule {
        name: "unbounded-fan-out",
        on_by_default: true,
        page: include_str!("../../rules/unbounded-fan-out.md"),
    },
    Rule {
        name: "cache-stampede",
        on_by_default: true,
        page: include_str!("../../rules/cache-stampede.md"),
    },
];
