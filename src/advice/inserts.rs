//! The rows of the decision table that let a unique key decide: `unique-constraint`, `upsert` and
//! `idempotency-key`. Knows nothing of locks.

use super::draft::{Draft, like};
use super::keys::{self, Cover};
use super::values::{Namer, assign, binary, column, column_name, output, same};
use super::{Change, api};
use crate::engine::Engine;
use crate::library::Library;
use crate::schema::Key;
use crate::sql::{
    Assignment, Conflict, ConflictForm, Expr, LockStrength, Operator, Output, Query, Verb,
};

pub fn unique_constraint(draft: &mut Draft) {
    let problem = draft.problem;
    match problem.rule {
        "upsert-without-key" => return key_for_upsert(draft),
        "multi-unique-upsert" => return insert_then_update(draft, None),
        "insert-ignore" | "unchecked-row-count" => return counted_insert(draft, "already there"),
        _ if replaces_a_set(draft) => return take_turns(draft),
        _ => {}
    }
    keys::ensure(draft, &problem.key);
    drop_useless_lock(draft);
    let is_update = problem
        .write
        .is_some_and(|write| write.verb == Verb::Update);
    let verb = if is_update { "UPDATE" } else { "INSERT" };
    draft.say(format!(
        "Treat the {verb}'s duplicate error as a failed check:"
    ));
    api::duplicate_arm(draft, "already there");
    if problem.in_transaction && draft.is_on(Engine::Postgres) && is_rust(draft) && !is_update {
        draft.say(
            "The error aborts the transaction, so return from it. To go on instead, use \
             `ON CONFLICT DO NOTHING` and test the row count.",
        );
    }
}

pub fn idempotency_key(draft: &mut Draft) {
    keys::ensure(draft, &draft.problem.key);
    draft.say(
        "Insert the key first, in the transaction that does the work, and skip the work if the \
         key was there. Expire old keys.",
    );
    counted_insert(draft, "a repeat");
}

pub fn upsert(draft: &mut Draft) {
    let problem = draft.problem;
    let mut namer = Namer::default();
    let insert = plain_insert(draft, &mut namer);
    if problem.rule == "insert-ignore" {
        draft.say("Skip only duplicates, so that a bad value is still an error.");
        return add_clause(draft, insert, None, Vec::new());
    }
    if replaces_a_set(draft) {
        return take_turns(draft);
    }
    let key = match keys::ensure(draft, &problem.key) {
        Cover::Key(key) => Some(key),
        Cover::Unnamed => None,
    };
    let changes = insert
        .as_ref()
        .map_or(Vec::new(), |insert| changes(draft, insert, &mut namer));
    if draft.is_on_innodb() && can_collide_elsewhere(draft) {
        draft.say("ON DUPLICATE KEY UPDATE would act on this table's other unique keys too.");
        return insert_then_update(draft, Some(changes));
    }
    if !changes.is_empty() {
        draft.say("Replace the check and the writes with one upsert.");
        let returning = |insert| Query {
            outputs: returned(draft),
            ..insert
        };
        return add_clause(draft, insert.map(returning), key, changes);
    }
    if problem.write.is_some_and(|write| write.verb == Verb::Merge) {
        draft.say(
            "Replace MERGE with this INSERT. If it has a WHEN MATCHED arm, write DO UPDATE SET \
             with that arm's assignments for DO NOTHING.",
        );
        return add_clause(draft, insert, key, Vec::new());
    }
    let lookup = insert.as_ref().and_then(|insert| by_key(draft, insert));
    if problem.around.changes_found_row || problem.around.treats_new_row_apart {
        return look_again(draft, insert, key, lookup);
    }
    draft.say("Insert first, skipping a duplicate, and then read the row.");
    add_clause(draft, insert, key, Vec::new());
    if let Some(lookup) = lookup {
        read_back(draft, lookup);
    }
}

/// The loser of the insert must take the path of a request whose check found the row.
fn look_again(draft: &mut Draft, insert: Option<Query>, key: Option<Key>, lookup: Option<Query>) {
    const MEANING: &str = "read the row, and go on as if the check had found it";
    if draft.is_on_innodb() || draft.engine.is_none() {
        draft.say("Keep the check. A duplicate error means that another request was first:");
        if let Some(insert) = insert {
            draft.query(&insert);
        }
        api::duplicate_arm(draft, MEANING);
    } else {
        draft.say(
            "Keep the check, and skip a duplicate. If no row is added, another request was first:",
        );
        insert_or_branch(draft, insert, key, MEANING);
    }
    if let Some(lookup) = lookup {
        read_back(draft, lookup);
    }
}

/// What the user's insert returns. An ORM asks for the whole row by itself.
fn returned(draft: &Draft) -> Vec<Output> {
    let write = draft
        .problem
        .write
        .filter(|_| !draft.is_orm() && !draft.is_on_innodb());
    let outputs = write.iter().flat_map(|write| &write.outputs);
    let is_plain = |output: &&Output| matches!(output.expr, Expr::Column { .. } | Expr::Star(_));
    outputs.filter(is_plain).cloned().collect()
}

/// DELETE, then INSERT, where the deleted key is not one row's: it must not be made unique.
fn replaces_a_set(draft: &Draft) -> bool {
    let problem = draft.problem;
    let is_checked = |part: &Expr| problem.key.iter().any(|each| same(each, part));
    let mut keys = problem.table.iter().flat_map(|table| &table.keys);
    let has_wider_key =
        keys.any(|key| key.parts.iter().any(is_checked) && !key.parts.iter().all(is_checked));
    let is_batch = |write: &Query| write.many_rows || write.source.is_some();
    problem.read.is_some_and(|read| read.verb == Verb::Delete)
        && (has_wider_key || problem.write.is_some_and(is_batch))
}

fn take_turns(draft: &mut Draft) {
    draft.say(
        "This replaces a set of rows. An upsert would stop the errors but could leave a mix of \
         both sets, so make the requests take turns.",
    );
    super::locks::lock_parent_of_set(draft);
}

fn is_rust(draft: &Draft) -> bool {
    draft.problem.library != Library::Sql
}

fn drop_useless_lock(draft: &mut Draft) {
    if draft.problem.rule == "lock-missing-row" {
        draft.say("Drop the lock from the check: there may be no row for it to hold.");
    }
}

/// The user's insert of one row, without its conflict clause or its `WHERE NOT EXISTS`.
pub fn plain_insert(draft: &Draft, namer: &mut Namer) -> Option<Query> {
    let write = draft.problem.write?;
    let has_rows_to_select = write
        .source
        .as_ref()
        .is_some_and(|source| source.table.is_some() || !source.table_functions.is_empty());
    if !matches!(write.verb, Verb::Insert | Verb::Merge) || has_rows_to_select || write.many_rows {
        return None;
    }
    let mut insert = like(write, Verb::Insert);
    for each in &write.assignments {
        let name = match each.column.parse::<usize>() {
            Ok(position) => draft.problem.table?.columns.get(position)?.name,
            Err(_) => each.column,
        };
        insert.assignments.push(assign(name, each.value.clone()));
    }
    insert.conflict = write.conflict.clone();
    let mut insert = namer.named(&insert);
    insert.conflict = None;
    Some(insert)
}

/// What the code does to a row that is there, as far as the problem shows it.
fn changes(draft: &Draft, insert: &Query, namer: &mut Namer) -> Vec<Assignment> {
    let problem = draft.problem;
    let inserted = |name| insert.assignments.iter().find(|each| each.column == name);
    match (problem.read, problem.column.zip(problem.change)) {
        (Some(update), _) if update.verb == Verb::Update => {
            // Its further conditions would be lost.
            if update.filter.len() > problem.key.len() + problem.key_filter.len() {
                return Vec::new();
            }
            let mut changes = like(update, Verb::Update);
            changes.assignments = update.assignments.clone();
            for each in &mut changes.assignments {
                if let Some(change) = problem
                    .change
                    .filter(|_| problem.column == Some(each.column))
                {
                    each.value = moved(each.column, change, namer.fresh("amount"));
                } else if matches!(each.value, Expr::Placeholder(_))
                    && inserted(each.column).is_some()
                {
                    each.value = Expr::Proposed(each.column);
                }
            }
            namer.named(&changes).assignments
        }
        (Some(delete), _) if delete.verb == Verb::Delete => overwrite(draft, insert),
        (_, Some((name, change))) => vec![assign(name, moved(name, change, namer.fresh("amount")))],
        _ => Vec::new(),
    }
}

/// `name + amount` or `name - amount`.
pub fn moved(name: crate::source::Name, change: Change, amount: Expr) -> Expr {
    let operator = match change {
        Change::Increase => Operator::Add,
        Change::Decrease => Operator::Subtract,
    };
    binary(column(name), operator, amount)
}

/// Sets every inserted column that is not part of a row's identity.
fn overwrite(draft: &Draft, insert: &Query) -> Vec<Assignment> {
    let primary = draft.problem.table.and_then(|table| table.primary_key());
    let identity = primary.iter().flat_map(|key| &key.parts);
    let identity: Vec<_> = identity
        .chain(&draft.problem.key)
        .filter_map(column_name)
        .collect();
    let names = insert.assignments.iter().map(|each| each.column);
    names
        .filter(|name| !identity.contains(name))
        .map(|name| assign(name, Expr::Proposed(name)))
        .collect()
}

/// Whether the inserted row can collide on a key besides the checked one.
fn can_collide_elsewhere(draft: &Draft) -> bool {
    let problem = draft.problem;
    let (Some(table), Some(write)) = (problem.table, problem.write) else {
        return false;
    };
    let is_supplied = |name| write.assignments.iter().any(|each| each.column == name);
    table.keys.iter().any(|key| {
        let is_checked = |part| problem.key.iter().any(|each| same(each, part));
        key.parts.iter().flat_map(Expr::columns).any(is_supplied)
            && !key.parts.iter().all(is_checked)
    })
}

/// The engine's clause for "on a duplicate, make these changes"; for none, "skip it".
pub fn conflict_clause(
    draft: &Draft,
    key: Option<Key>,
    mut assignments: Vec<Assignment>,
) -> Option<Conflict> {
    let mut form = ConflictForm::OnConflict;
    if draft.engine?.is_innodb() {
        form = ConflictForm::OnDuplicateKey;
        if assignments.is_empty() {
            let primary = draft.problem.table.and_then(|table| table.primary_key());
            let name = primary
                .and_then(|key| column_name(key.parts.first()?))
                .or_else(|| Some(draft.problem.write?.assignments.first()?.column))?;
            assignments.push(assign(name, column(name)));
        }
    } else if key.is_none() && !assignments.is_empty() {
        return None;
    }
    let key = key.unwrap_or_default();
    Some(Conflict {
        form,
        target: key.parts,
        constraint: None,
        target_filter: key.filter,
        assignments,
        filter: Vec::new(),
        uses_values_function: false,
    })
}

fn add_clause(draft: &mut Draft, insert: Option<Query>, key: Option<Key>, set: Vec<Assignment>) {
    let skips = set.is_empty();
    let conflict = conflict_clause(draft, key, set);
    if let Some(conflict) = conflict.clone()
        && let Some(mut insert) = insert
    {
        insert.conflict = Some(conflict);
        if draft.query(&insert) {
            return;
        }
    }
    let renderer = draft.renderer(&draft.subject(Verb::Insert));
    let clause = renderer.and_then(|mut sql| sql.conflict(&conflict?));
    let standard = match skips {
        true => "`ON CONFLICT DO NOTHING`",
        false => "`ON CONFLICT (…) DO UPDATE`",
    };
    let clause = match (clause, draft.engine) {
        (Some(clause), _) => format!("`{clause}`"),
        (None, Some(engine)) if engine.is_innodb() => "`ON DUPLICATE KEY UPDATE`".to_owned(),
        (None, Some(_)) => standard.to_owned(),
        (None, None) => format!("{standard} (MySQL, MariaDB: `ON DUPLICATE KEY UPDATE`)"),
    };
    draft.say(format!("End a plain INSERT with {clause}."));
}

/// A query with no outputs for the row that has the inserted row's key.
pub fn by_key(draft: &Draft, insert: &Query) -> Option<Query> {
    let problem = draft.problem;
    let target = problem.write?.conflict.as_ref().map(|c| &c.target);
    let parts = target.filter(|_| problem.key.is_empty());
    let mut query = like(insert, Verb::Select);
    for part in parts.unwrap_or(&problem.key) {
        let name = column_name(part)?;
        let given = insert.assignments.iter().find(|each| each.column == name)?;
        let test = binary(column(name), Operator::Equal, given.value.clone());
        query.filter.push(test);
    }
    let is_picked = !query.filter.is_empty();
    query.filter.extend(problem.key_filter.iter().cloned());
    is_picked.then_some(query)
}

fn read_back(draft: &mut Draft, mut lookup: Query) {
    let read = draft.problem.read.filter(|read| read.verb == Verb::Select);
    let outputs = read.map_or(&[][..], |read| &read.outputs);
    let mut checked = read.iter().flat_map(|read| &read.filter);
    // The key alone would not repeat such a test.
    if checked.any(|test| {
        matches!(
            test,
            Expr::Binary(Operator::NullSafeEqual, ..) | Expr::Other(_)
        )
    }) {
        return;
    }
    lookup.outputs = outputs.to_vec();
    if outputs.is_empty() || outputs.iter().any(|o| column_name(&o.expr).is_none()) {
        lookup.outputs = vec![output(Expr::Star(None))];
    }
    // A plain read would use the transaction's old snapshot, and miss the other request's row.
    let needs_latest = draft.is_on_innodb() && draft.problem.in_transaction;
    let is_changed = draft.problem.around.changes_found_row && draft.problem.in_transaction;
    let was_locked = read.is_some_and(|read| read.lock.is_some());
    if needs_latest || was_locked || is_changed && draft.is_on(Engine::Postgres) {
        lookup.lock = Some(super::locks::row_lock(LockStrength::Update));
    }
    draft.query(&lookup);
}

/// An insert whose caller must know whether the row is new.
fn counted_insert(draft: &mut Draft, meaning: &str) {
    let insert = plain_insert(draft, &mut Namer::default());
    if draft.is_on_innodb() || draft.engine.is_none() {
        // Under sqlx and Diesel a no-op upsert counts one row, just like an insert.
        draft.say("Use a plain INSERT, and tell a duplicate by its error, not by a row count:");
        if let Some(insert) = insert {
            draft.query(&insert);
        }
        return api::duplicate_arm(draft, meaning);
    }
    draft.say("Skip a duplicate with ON CONFLICT DO NOTHING, and test the row count:");
    insert_or_branch(draft, insert, None, meaning);
}

fn insert_or_branch(draft: &mut Draft, insert: Option<Query>, key: Option<Key>, meaning: &str) {
    add_clause(draft, insert, key, Vec::new());
    if draft.problem.library == Library::SeaOrm {
        draft.code(&format!("if rows == 0 {{ /* {meaning} */ }}"));
    } else {
        api::no_row_branch(draft, meaning);
    }
}

/// `changes` is `None` if they are those of the user's own upsert.
fn insert_then_update(draft: &mut Draft, changes: Option<Vec<Assignment>>) {
    let mut namer = Namer::default();
    let insert = plain_insert(draft, &mut namer);
    draft.say("Insert, and on a duplicate go to the row by the key that you mean.");
    if draft.is_on(Engine::Postgres) || draft.is_on(Engine::Sqlite) {
        insert_or_branch(draft, insert.clone(), None, "go on to the row");
    } else {
        if let Some(insert) = &insert {
            draft.query(insert);
        }
        api::duplicate_arm(draft, "go on to the row");
    }
    draft.say("If no row has that key, the duplicate was on another one: report it.");
    if draft.is_on_innodb() && draft.problem.in_transaction {
        draft.say("Inside a transaction two such requests can deadlock (1213), so retry it.");
    }
    let Some(insert) = insert else { return };
    let Some(mut query) = by_key(draft, &insert) else {
        return;
    };
    let mut changes = changes.unwrap_or_else(|| own_changes(draft, &insert));
    if changes.is_empty() {
        return read_back(draft, query);
    }
    for each in &mut changes {
        each.value = with_inserted_values(&each.value, &insert);
    }
    query.verb = Verb::Update;
    query.assignments = changes;
    draft.query(&query);
}

fn own_changes(draft: &Draft, insert: &Query) -> Vec<Assignment> {
    let upsert = draft.problem.write.map(super::values::named);
    match upsert.and_then(|upsert| upsert.conflict) {
        Some(conflict) if conflict.form == ConflictForm::Replace => overwrite(draft, insert),
        Some(conflict) => conflict.assignments,
        None => Vec::new(),
    }
}

/// An UPDATE has no proposed row. What cannot be replaced is made unwritable.
fn with_inserted_values(expr: &Expr, insert: &Query) -> Expr {
    let unwritable = Expr::Other(Vec::new());
    let inner = |expr| with_inserted_values(expr, insert);
    match expr {
        Expr::Proposed(name) => {
            let given = insert.assignments.iter().find(|each| each.column == *name);
            given.map_or(unwritable, |each| each.value.clone())
        }
        Expr::Binary(operator, left, right) => binary(inner(left), *operator, inner(right)),
        Expr::Call(name, args) => Expr::Call(*name, args.iter().map(inner).collect()),
        _ if expr.walk().any(|each| matches!(each, Expr::Proposed(_))) => unwritable,
        _ => expr.clone(),
    }
}

fn key_for_upsert(draft: &mut Draft) {
    let problem = draft.problem;
    let conflict = problem.write.and_then(|write| write.conflict.as_ref());
    let parts = match conflict {
        Some(conflict) if !conflict.target.is_empty() => &conflict.target,
        _ => &problem.key,
    };
    if parts.is_empty() {
        return draft.say(
            "In a new migration, add a unique key on the columns that identify the row, after \
             merging the duplicates that are there already.",
        );
    }
    let partial = problem.table.iter().flat_map(|t| &t.keys).find(|key| {
        let is_targeted = |part| parts.iter().any(|each| same(each, part));
        !key.filter.is_empty()
            && key.parts.len() == parts.len()
            && key.parts.iter().all(is_targeted)
    });
    let Some(partial) = partial else {
        draft.say("The statement needs a unique key to act on.");
        keys::ensure(draft, parts);
        return;
    };
    draft.say(format!(
        "The key {} is partial: repeat its WHERE after the conflict target.",
        partial.name
    ));
    if let Some(mut upsert) = problem.write.map(super::values::named)
        && let Some(conflict) = &mut upsert.conflict
    {
        conflict.target_filter = partial.filter.clone();
        draft.query(&upsert);
    }
}
