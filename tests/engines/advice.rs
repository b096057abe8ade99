//! Follows racelint's advice to the letter: its SQL runs as printed, with the values that it names.

use std::collections::VecDeque;

use racelint::engine::Engine;

use crate::cures::{self, Cure, Edit};
use crate::database::Failure;
use crate::lint::{Fix, lint, rust, summary};
use crate::play::{Outcome, Stage};
use crate::request::{Mode, Program, Sql, Step};

pub fn follow_all(engine: Engine) -> Vec<String> {
    let cures = cures::ALL
        .iter()
        .filter(|cure| cure.engines.contains(&engine));
    cures
        .filter_map(|cure| Some(format!("{}: {}", cure.name, follow(cure, engine).err()?)))
        .collect()
}

fn follow(cure: &Cure, engine: Engine) -> Result<(), String> {
    let racy = Program::new(engine, (cure.before)(engine), cure.world, cure.racy);
    let mut stage = Stage::new(&racy, "shop");
    let before = stage.explore(&racy);
    if before.outcome == Outcome::Clean {
        return Err("there is no race to cure".into());
    }

    let findings = lint(&racy)?;
    let Some(finding) = findings.iter().find(|each| each.fix.name == cure.fix) else {
        let fixes: Vec<_> = findings.iter().map(|each| &each.fix.name).collect();
        return Err(format!(
            "no {} in {} {fixes:?}\n{}",
            cure.fix,
            summary(&findings),
            rust(&racy)
        ));
    };
    let fix = &finding.fix;
    let with_fix = |error| format!("{error}\n{fix:#?}");
    let fixed = apply(cure, &racy, fix).map_err(with_fix)?;
    migrate(&mut stage, &racy, &fixed, fix).map_err(with_fix)?;

    stage.reconnect();
    let after = stage.explore(&fixed);
    if after.outcome != Outcome::Clean || after.fewest_wins == 0 {
        return Err(with_fix(format!("once fixed, {}", after.evidence)));
    }
    let mut left = lint(&fixed)?;
    // A note that the racy version had too is about something else.
    left.retain(|each| each.severity != "note" || findings.iter().all(|old| old.rule != each.rule));
    match left.is_empty() {
        true => Ok(()),
        false => Err(format!(
            "once fixed, still {}\n{}{:?}",
            summary(&left),
            rust(&fixed),
            fixed.migration
        )),
    }
}

fn is_duplicates_query(sql: &str) -> bool {
    sql.ends_with("HAVING count(*) > 1")
}

fn migrate(stage: &mut Stage, racy: &Program, fixed: &Program, fix: &Fix) -> Result<(), String> {
    let run = |stage: &mut Stage, sql: &str| {
        let reply = stage.connection().run(sql, &[]);
        reply.map_err(|error: Failure| format!("{sql}: {error:?}"))
    };
    if !fixed.migration.is_empty() && !fix.text.contains("new migration") {
        return Err("the schema changes outside a new migration".into());
    }
    if fixed.migration.iter().any(|sql| sql.contains("UNIQUE")) {
        let query = &fix.sql[0];
        if !is_duplicates_query(query) {
            return Err("the query for duplicates does not come first".into());
        }
        // A racy upsert that cannot run leaves no duplicates to find.
        let left_duplicates = stage.replay_overlap(racy) == Outcome::WrongData;
        if run(stage, query)?.rows.len() != usize::from(left_duplicates) {
            return Err("the query does not find just what the race left".into());
        }
    }
    stage.reset(racy);
    fixed
        .migration
        .iter()
        .try_for_each(|sql| run(stage, sql).map(drop))
}

/// The racy program, edited as the cure says with the fix's statements.
fn apply(cure: &Cure, racy: &Program, fix: &Fix) -> Result<Program, String> {
    let engine = racy.engine;
    let mut fixed = Program {
        mode: (cure.after)(engine),
        steps: Vec::new(),
        ..racy.clone()
    };
    let mut values = fix.text.lines().filter_map(|line| {
        let (_, names) = line.strip_prefix("Values for the ")?.split_once(": ")?;
        Some(
            names
                .trim_end_matches('.')
                .split(", ")
                .map(String::from)
                .collect(),
        )
    });
    let mut advised = VecDeque::new();
    for text in fix
        .sql
        .iter()
        .filter(|sql| !is_duplicates_query(sql))
        .cloned()
    {
        if text.starts_with("CREATE") || text.starts_with("ALTER") {
            fixed.migration.push(text);
        } else if text == "BEGIN IMMEDIATE" {
            fixed.mode = Mode::Immediate;
        } else if text.contains(['?', '$']) {
            let values = values.next().ok_or("a statement's values are not named")?;
            advised.push_back(Sql { text, values });
        } else {
            advised.push_back(Sql {
                text,
                values: Vec::new(),
            });
        }
    }

    let mut next = || advised.pop_front().ok_or("the fix has too few statements");
    for edit in cure.fixed {
        let (then, sql) = match *edit {
            Edit::Keep(step) => {
                fixed.steps.push(Step::new(step, engine));
                continue;
            }
            Edit::Advised(then) => (then, next()?),
            Edit::AdvisedAround => {
                fixed.around = Some((next()?, next()?));
                continue;
            }
            Edit::AdvisedWith(then, name, value) => {
                let mut sql = next()?;
                let named = sql.values.iter_mut().filter(|each| *each == name);
                named.for_each(|each| *each = value.to_owned());
                (then, sql)
            }
        };
        fixed.steps.push(Step {
            then,
            sql,
            on_pool: false,
        });
    }
    match advised.is_empty() {
        true => Ok(fixed),
        false => Err("the fix has statements left over".into()),
    }
}
