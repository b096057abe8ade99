//! The rows of the decision table that let one statement decide: `conditional-update`,
//! `guarded-transition` and `version-column`. Knows nothing of keys or locks.

use super::draft::Draft;
use super::inserts::moved;
use super::values::{assign, binary, column, is_null, literal, mentions, named, same, value};
use super::{Change, api};
use crate::source::Name;
use crate::sql::{Expr, Operator, Query, Verb};

pub fn conditional_update(draft: &mut Draft) {
    let problem = draft.problem;
    if problem.rule == "unchecked-row-count" {
        return test_row_count(draft, "refused");
    }
    let subject = match problem.column {
        Some(name) => format!("`{name}`"),
        None => "the value".to_owned(),
    };
    let mut guards = problem.precondition.clone();
    let is_tested = problem.rule == "check-then-update" || !guards.is_empty();
    let update = relative_write(draft).and_then(|(mut update, amount)| {
        if is_tested && guards.is_empty() {
            let taken = amount.filter(|_| problem.change == Some(Change::Decrease))?;
            let enough = binary(column(problem.column?), Operator::GreaterOrEqual, taken);
            guards.push(enough);
        }
        match &mut update.conflict {
            Some(_) if is_tested => return None,
            Some(_) => {}
            None => add_tests(&mut update, &guards),
        }
        Some(named(&update))
    });
    draft.say(if is_tested {
        format!(
            "Let the UPDATE compute {subject} from its current value and repeat the test in its \
             WHERE. Go on only if it changed a row:"
        )
    } else {
        format!(
            "Let the statement compute {subject} from its current value. A test of the old value \
             belongs in its WHERE, with a branch on the row count."
        )
    });
    if let Some(update) = update {
        counted(draft, update);
    }
    if is_tested {
        api::no_row_branch(draft, "refused");
    }
}

/// The write with the column computed in SQL, and the amount by which it moves.
fn relative_write(draft: &Draft) -> Option<(Query, Option<Expr>)> {
    let problem = draft.problem;
    let mut write = problem.write?.clone();
    let assignments = match &mut write.conflict {
        Some(conflict) => &mut conflict.assignments,
        None if write.verb == Verb::Update => &mut write.assignments,
        None => return None,
    };
    assignments.retain(|each| !problem.written_back.contains(&each.column));
    let name = problem.column?;
    let assigned = &mut assignments.iter_mut().find(|a| a.column == name)?.value;
    let is_relative = matches!(assigned, Expr::Binary(..)) && mentions(assigned, name);
    if !is_relative {
        // MySQL would add to a date's digits.
        let is_time = |data_type: &str| data_type.contains("date") || data_type.contains("time");
        if draft
            .column(name)
            .is_some_and(|column| is_time(&column.data_type))
        {
            return None;
        }
        *assigned = moved(name, problem.change?, value("amount"));
    }
    // The guard's amount is the same value, so it gets the same name.
    if let Expr::Binary(_, _, amount) = assigned
        && matches!(**amount, Expr::Placeholder(_))
    {
        **amount = value("amount");
    }
    let amount = match assigned {
        Expr::Binary(Operator::Subtract, _, amount) => Some((**amount).clone()),
        _ => None,
    };
    Some((write, amount))
}

fn add_tests(write: &mut Query, tests: &[Expr]) {
    for test in tests {
        if !write.filter.iter().any(|each| same(each, test)) {
            write.filter.push(test.clone());
        }
    }
}

/// Adds a write whose row count decides. An ORM returns the whole row unasked, and no count then.
fn counted(draft: &mut Draft, mut write: Query) {
    if matches!(&write.outputs[..], [only] if matches!(only.expr, Expr::Star(_))) && draft.is_orm()
    {
        write.outputs.clear();
    }
    if draft.query(&write) && !write.outputs.is_empty() {
        draft.say("With RETURNING, no row comes back if none changed.");
    }
}

fn test_row_count(draft: &mut Draft, meaning: &str) {
    draft.say("The statement is the guard, so go on only if it changed a row:");
    api::no_row_branch(draft, meaning);
}

pub fn guarded_transition(draft: &mut Draft) {
    const MEANING: &str = "another request was first; do nothing";
    let problem = draft.problem;
    if problem.rule == "unchecked-row-count" {
        let conflict = problem.write.and_then(|write| write.conflict.as_ref());
        if conflict.is_some_and(|conflict| conflict.filter.is_empty()) {
            return super::inserts::unique_constraint(draft);
        }
        return test_row_count(draft, MEANING);
    }
    let is_delete = problem.write.is_some_and(|w| w.verb == Verb::Delete);
    draft.say(match is_delete {
        true => "Let the DELETE decide: run it first, and go on only if it removed a row.",
        false => "Repeat the test in the UPDATE's WHERE, and go on only if it changed a row.",
    });
    let guards = match &problem.precondition[..] {
        [] => not_yet_changed(draft).into_iter().collect(),
        known => known.to_vec(),
    };
    if let Some(write) = problem.write
        && (is_delete || (write.verb == Verb::Update && !guards.is_empty()))
    {
        let mut guarded = write.clone();
        add_tests(&mut guarded, &guards);
        counted(draft, named(&guarded));
    }
    api::no_row_branch(draft, MEANING);
}

/// A test that only the first of two such writes passes, where the code's own test is not known.
fn not_yet_changed(draft: &Draft) -> Option<Expr> {
    let problem = draft.problem;
    let name = problem.column?;
    let mut assignments = problem.write?.assignments.iter();
    let new = &assignments.find(|each| each.column == name)?.value;
    let may_be_null = !draft.column(name)?.not_null;
    if problem.rule != "idempotency-gap" {
        let operator = match may_be_null {
            true => Operator::NullSafeEqual,
            false => Operator::Equal,
        };
        let old = value(&format!("old_{name}"));
        return Some(binary(column(name), operator, old));
    }
    let differs = binary(column(name), Operator::NotEqual, new.clone());
    match (new, may_be_null) {
        (Expr::Literal(_), true) => Some(binary(is_null(column(name)), Operator::Or, differs)),
        (Expr::Literal(_) | Expr::Placeholder(_), false) => Some(differs),
        (Expr::Call(..), true) => Some(is_null(column(name))),
        _ => None,
    }
}

pub fn version_column(draft: &mut Draft) {
    let problem = draft.problem;
    if problem.rule == "whole-row-save" {
        draft.say("Write only the columns that changed. If the whole row must be saved:");
    }
    let (version, exists) = version_name(draft);
    let subject = draft.subject(Verb::Update);
    if !exists {
        draft.say(format!("In a new migration, add a `{version}` column."));
        if let Some(sql) = draft.renderer(&subject).filter(|_| subject.table.is_some()) {
            draft.statement(format!(
                "ALTER TABLE {} ADD COLUMN {version} BIGINT NOT NULL DEFAULT 0",
                sql.table
            ));
        }
    }
    draft.say(format!(
        "Read `{version}` with the row, save only if it is unchanged, and raise it in every \
         UPDATE of this table."
    ));
    if let Some(write) = problem.write.filter(|write| write.verb == Verb::Update) {
        let mut update = write.clone();
        update.assignments.retain(|each| each.column != version);
        let raised = moved(version, Change::Increase, literal("1"));
        update.assignments.push(assign(version, raised));
        let old = value(&format!("old_{version}"));
        add_tests(
            &mut update,
            &[binary(column(version), Operator::Equal, old)],
        );
        counted(draft, named(&update));
    }
    api::no_row_branch(draft, "tell the user, or retry in a new transaction");
}

/// The table's version counter, or a free name for one, and whether it exists.
fn version_name(draft: &Draft) -> (Name, bool) {
    // The program compares a version already, only not in the write.
    if let ("check-then-update", Some(compared)) = (draft.problem.rule, draft.problem.column) {
        return (compared, true);
    }
    let names = ["version", "lock_version", "row_version", "edit_version"].map(Name::from);
    // One with no default is more likely the version of what the row describes.
    let counter = names.into_iter().find(|name| {
        let column = draft.column(*name);
        column.is_some_and(|c| c.data_type.contains("int") && c.not_null && c.default.is_some())
    });
    let free = names.into_iter().find(|name| draft.column(*name).is_none());
    (counter.or(free).unwrap_or(names[0]), counter.is_some())
}
