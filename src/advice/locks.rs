//! The rows of the decision table that take a lock: `row-lock`, `parent-lock` and `advisory-lock`,
//! and how to mend a lock that is taken wrongly. Knows nothing of keys.

use super::draft::{Draft, like, on_table};
use super::values::{binary, column, column_name, literal, named, output, value};
use super::{Remedy, api};
use crate::engine::Engine;
use crate::sql::{Expr, LockStrength, LockWait, Operator, Ordering, Query, RowLock, Verb};

pub fn lock(draft: &mut Draft) {
    let problem = draft.problem;
    if draft.is_on(Engine::Sqlite) {
        return write_lock(draft);
    }
    match (problem.rule, problem.remedy) {
        ("stale-snapshot", _) => refresh_snapshot(draft),
        ("unbounded-lock-wait", _) => bound_wait(draft),
        ("lock-order", _) => lock_in_order(draft),
        (_, Remedy::AdvisoryLock) => advisory_lock(draft),
        ("lock-outside-transaction", _) => hold_in_transaction(draft),
        (_, Remedy::ParentLock) => parent_lock(draft),
        _ => match queue_pick(draft) {
            Some(pick) => claim(draft, pick),
            None => lock_the_read(draft),
        },
    }
    if draft.engine.is_none() {
        draft.say("On SQLite, use BEGIN IMMEDIATE instead.");
    }
}

pub fn lock_parent_of_set(draft: &mut Draft) {
    match draft.is_on(Engine::Sqlite) {
        true => write_lock(draft),
        false => parent_lock(draft),
    }
}

/// SQLite's only lock.
fn write_lock(draft: &mut Draft) {
    draft.say(
        "Read and write in one transaction that takes SQLite's write lock when it begins, so that \
         a second request waits for the first:",
    );
    api::begin_immediate(draft);
}

pub fn row_lock(strength: LockStrength) -> RowLock {
    RowLock {
        strength,
        wait: LockWait::Block,
        of: Vec::new(),
    }
}

fn locked(mut query: Query, wait: LockWait) -> Query {
    query.lock = Some(RowLock {
        wait,
        ..row_lock(LockStrength::Update)
    });
    query
}

fn begin_unless_open(draft: &mut Draft) {
    if !draft.problem.in_transaction {
        api::begin(draft);
    }
}

/// Whether it gives rows of its table, which can be locked, and not a count of them.
fn selects_rows(query: &Query) -> bool {
    let is_plain =
        |expr: &Expr| matches!(expr, Expr::Column { .. } | Expr::Star(_) | Expr::Literal(_));
    query.verb == Verb::Select && query.outputs.iter().all(|each| is_plain(&each.expr))
}

/// The user's read, with something to select.
fn own_read(draft: &Draft) -> Option<Query> {
    let mut read = named(draft.problem.read.filter(|read| selects_rows(read))?);
    if read.outputs.is_empty() {
        read.outputs.push(output(Expr::Star(None)));
    }
    Some(read)
}

fn lock_the_read(draft: &mut Draft) {
    draft.say("Read the row FOR UPDATE, and write it in the same transaction.");
    begin_unless_open(draft);
    // Locking a read that no value narrows could lock the whole table.
    let is_narrow = |read: &Query| {
        let mut tests = read.filter.iter().flat_map(Expr::walk);
        tests.any(|expr| matches!(expr, Expr::Placeholder(_)))
    };
    if own_read(draft)
        .filter(is_narrow)
        .is_some_and(|read| draft.query(&locked(read, LockWait::Block)))
    {
        return;
    }
    let Some(write) = draft.problem.write.filter(|write| !write.filter.is_empty()) else {
        return;
    };
    let mut lock = like(write, Verb::Select);
    lock.outputs.push(output(literal("1")));
    let precondition = &draft.problem.precondition;
    lock.filter = [&write.filter[..], precondition].concat();
    if draft.query(&locked(named(&lock), LockWait::Block)) {
        if !precondition.is_empty() {
            draft.say("If it finds no row, another request was first: skip the work.");
        }
        draft.say("What was read before the lock may be stale, so read the row after it.");
        lock_comes_first(draft);
    }
}

/// A lock guards later reads only if they can see what its last holder wrote.
fn lock_comes_first(draft: &mut Draft) {
    draft.say(match draft.engine {
        Some(Engine::Postgres) => {
            "Take it in a statement of its own before the read, at READ COMMITTED (the default)."
        }
        _ => {
            "Make it the transaction's first statement: on MySQL and MariaDB an earlier plain \
             read fixes the snapshot that later reads see."
        }
    });
}

/// The SELECT that picks the next rows of a queue: the read, or the write's subquery.
fn queue_pick(draft: &Draft) -> Option<Query> {
    let problem = draft.problem;
    let tests = problem.write.iter().flat_map(|write| &write.filter);
    let subquery = tests.flat_map(Expr::walk).find_map(|expr| match expr {
        Expr::Subquery(query) => Some(&**query),
        _ => None,
    });
    let pick = subquery.or(problem.read)?;
    (problem.rule == "check-then-update" && pick.limit.is_some()).then(|| pick.clone())
}

fn claim(draft: &mut Draft, pick: Query) {
    // MySQL refuses a subquery on the table that is updated, so two statements serve everywhere.
    draft.say(
        "Pick the row FOR UPDATE SKIP LOCKED, and update it by its key in the same transaction. \
         Each worker then gets a different row.",
    );
    begin_unless_open(draft);
    if !selects_rows(&pick) || !draft.query(&locked(named(&pick), LockWait::SkipLocked)) {
        return;
    }
    let Some(mut update) = draft.problem.write.cloned() else {
        return;
    };
    let by_key = |test: Expr| {
        let is_subquery = |expr: &Expr| matches!(expr, Expr::Subquery(_));
        if !test.walk().any(is_subquery) {
            return vec![test];
        }
        let is_picked = |key| binary(column(key), Operator::Equal, value(&key));
        let mut keys: Vec<_> = test.columns().collect();
        keys.reverse();
        keys.into_iter().map(is_picked).collect()
    };
    let tests = update.filter.into_iter().map(by_key);
    let Some(filter) = tests
        .map(|test| (!test.is_empty()).then_some(test))
        .collect::<Option<Vec<_>>>()
    else {
        return;
    };
    update.filter = filter.concat();
    draft.query(&named(&update));
}

fn parent_lock(draft: &mut Draft) {
    let problem = draft.problem;
    let Some((parent, key, child_column)) = problem.parent else {
        draft.say("In one transaction, lock the row that these rows belong to FOR UPDATE.");
        begin_unless_open(draft);
        return lock_comes_first(draft);
    };
    draft.say(format!(
        "Lock the `{}` row FOR UPDATE, then do the rest in the same transaction. Every \
         writer of these rows must do so.",
        parent.name
    ));
    begin_unless_open(draft);
    let mut lock = on_table(parent, Verb::Select);
    lock.outputs.push(output(column(key)));
    let test = binary(column(key), Operator::Equal, value(&child_column));
    lock.filter.push(test);
    draft.query(&locked(lock, LockWait::Block));
    lock_comes_first(draft);
    if problem.rule == "lock-missing-row" {
        draft.say("Drop the lock from the check: there may be no row for it to hold.");
    }
}

fn call(function: &str, args: Vec<Expr>) -> Query {
    Query {
        outputs: vec![output(Expr::Call(function.into(), args))],
        ..Query::default()
    }
}

/// The advisory lock that the code takes: its function and its arguments.
fn own_advisory_lock(draft: &Draft) -> Option<(String, Vec<Expr>)> {
    let read = named(draft.problem.read?);
    let mut exprs = read.outputs.iter().flat_map(|each| each.expr.walk());
    exprs.find_map(|expr| match expr {
        Expr::Call(name, args) if name.contains("advisory") || name == "get_lock" => {
            Some((name.to_string(), args.clone()))
        }
        _ => None,
    })
}

fn advisory_lock(draft: &mut Draft) {
    let own = own_advisory_lock(draft);
    let is_new = own.is_none();
    let lock_name = value("lock_name");
    match draft.engine {
        Some(Engine::Postgres) => {
            let hash = Expr::Call("hashtextextended".into(), vec![lock_name, literal("0")]);
            let (function, args) = own.unwrap_or(("pg_advisory_xact_lock".into(), vec![hash]));
            draft.say(
                "Take a transaction-scoped advisory lock, and do the work in that transaction. \
                 COMMIT or ROLLBACK releases it.",
            );
            begin_unless_open(draft);
            draft.query(&call(
                &function.replace("advisory_lock", "advisory_xact_lock"),
                args,
            ));
            lock_comes_first(draft);
            if function.contains("try") {
                draft.say("Go on only if it returned true.");
            }
        }
        Some(_) => {
            let args = own.map_or(vec![lock_name, literal("10")], |(_, args)| args);
            draft.say(
                "On one connection: take GET_LOCK before BEGIN, go on only if it returned 1, and \
                 release it after COMMIT and on every error path.",
            );
            api::pin_connection(draft);
            let name = args.iter().take(1).cloned().collect();
            if draft.query(&call("GET_LOCK", args)) {
                draft.query(&call("RELEASE_LOCK", name));
            }
        }
        None => draft.say(
            "Hold an advisory lock from before the read until after COMMIT: pg_advisory_xact_lock \
             on PostgreSQL, or GET_LOCK on one pinned connection on MySQL and MariaDB.",
        ),
    }
    if is_new && let Some(table) = draft.subject(Verb::Select).table {
        let columns = draft.problem.key.iter().flat_map(Expr::columns);
        let parts: String = columns.map(|name| format!(":<{name}>")).collect();
        draft.say(format!(
            "Every writer must name the lock alike, such as `{table}{parts}`."
        ));
    }
}

fn hold_in_transaction(draft: &mut Draft) {
    draft.say(
        "A lock lasts until its transaction ends. Open one, run the lock and all that it guards \
         on it, and commit last.",
    );
    api::begin(draft);
    repeat_own_lock(draft, None);
}

fn repeat_own_lock(draft: &mut Draft, wait: Option<LockWait>) {
    if let Some(mut read) = own_read(draft)
        && let Some(lock) = &mut read.lock
    {
        lock.wait = wait.unwrap_or(lock.wait);
        draft.query(&read);
    } else if let Some((function, args)) = own_advisory_lock(draft) {
        draft.query(&call(&function, args));
    }
}

fn refresh_snapshot(draft: &mut Draft) {
    if draft.is_on(Engine::Postgres) {
        draft.say(
            "Run this transaction at READ COMMITTED, where each statement after the lock sees \
             what its last holder wrote.",
        );
        draft.statement("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
    } else {
        draft.say(
            "Take the lock before the transaction's first plain read, or run the transaction at \
             READ COMMITTED.",
        );
    }
    repeat_own_lock(draft, None);
}

fn bound_wait(draft: &mut Draft) {
    let is_row_lock = draft.problem.read.is_some_and(|read| read.lock.is_some());
    let refusal = match draft.engine {
        Some(Engine::Postgres) => " (55P03)",
        Some(Engine::Mysql) => " (3572; MariaDB: 1205)",
        Some(Engine::Mariadb) => " (1205)",
        _ => "",
    };
    if is_row_lock {
        draft.say(format!(
            "Add NOWAIT, and answer \"busy, try again\" when the lock is refused{refusal}."
        ));
        repeat_own_lock(draft, Some(LockWait::NoWait));
    } else if draft.is_on(Engine::Postgres) {
        draft.say(format!(
            "Set a timeout before the lock, and answer \"busy, try again\" when it ends{refusal}."
        ));
        draft.statement("SET LOCAL lock_timeout = '2s'");
    } else {
        draft.say("Give the lock a timeout of a few seconds, and answer \"busy\" when it ends.");
    }
}

fn lock_in_order(draft: &mut Draft) {
    let problem = draft.problem;
    let mut statements = [problem.read, problem.write].into_iter().flatten();
    if let Some((parent, ..)) = problem.parent {
        draft.say(format!("Lock or update the `{}` row before inserting its child, whose foreign key share-locks it.", parent.name));
        return repeat_own_lock(draft, None);
    }
    let subject = draft.subject(Verb::Select);
    if subject.table.is_none() || statements.any(|query| query.table != subject.table) {
        return draft.say("Take these locks in the same order everywhere.");
    }
    // Rows that are not there yet cannot be locked.
    if problem
        .write
        .is_some_and(|write| write.verb == Verb::Insert)
    {
        return draft.say("Sort the rows by their unique key before inserting them, or keep them in a `BTreeMap` or `BTreeSet`.");
    }
    draft.say(
        "Lock all the rows first, in one statement and in key order. Where they must be taken \
         one by one, sort the keys first.",
    );
    let Some(statement) = problem.read.or(problem.write) else {
        return;
    };
    let primary = problem.table.and_then(|table| table.primary_key());
    let mut lock = like(statement, Verb::Select);
    let order: Vec<Expr> = match &statement.filter[..] {
        [Expr::Binary(Operator::Equal, key, _)] if column_name(key).is_some() => {
            let pair = vec![value("first"), value("second")];
            lock.filter.push(Expr::In(key.clone(), pair));
            primary.map_or(vec![(**key).clone()], |key| key.parts.clone())
        }
        tests if tests.iter().any(|test| matches!(test, Expr::In(..))) => {
            lock.filter = tests.to_vec();
            primary.map_or(Vec::new(), |key| key.parts.clone())
        }
        _ => return,
    };
    for expr in order {
        lock.outputs.push(output(expr.clone()));
        lock.order_by.push(Ordering {
            expr,
            descending: false,
        });
    }
    draft.query(&locked(named(&lock), LockWait::Block));
}
