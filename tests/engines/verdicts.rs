//! Each scenario's record is held against the engine, and racelint's verdict against the record.

use std::collections::BTreeSet;

use racelint::engine::Engine;

use crate::lint::{Finding, lint, rust, summary};
use crate::play::{Outcome, Stage};
use crate::request::{Mode, Program};
use crate::scenarios::{self, Scenario};

/// Each mode in which the scenario runs on this engine, with the recorded outcome.
fn cells(scenario: &Scenario, engine: Engine) -> Vec<(Program, Outcome)> {
    let record = scenario.record.split(' ').nth(engine as usize).unwrap();
    assert_eq!(record.len(), Mode::all(engine).len(), "{}", scenario.name);
    let cells = Mode::all(engine).iter().zip(record.chars());
    cells
        .filter_map(|(mode, mark)| {
            let outcome = match mark {
                'W' => Outcome::WrongData,
                'F' => Outcome::FailedRequest,
                'c' => Outcome::Clean,
                _ => return None,
            };
            let program = Program::new(engine, *mode, scenario.world, scenario.steps);
            Some((program, outcome))
        })
        .collect()
}

pub fn run_all(engine: Engine) -> Vec<String> {
    let mut disagreements = Vec::new();
    for scenario in scenarios::ALL {
        let mut stage = None;
        for (program, recorded) in cells(scenario, engine) {
            let stage = stage.get_or_insert_with(|| Stage::new(&program, "verdicts"));
            let observed = stage.explore(&program);
            if observed.outcome != recorded {
                let (name, mode) = (scenario.name, program.mode);
                disagreements.push(format!(
                    "{name}, {mode:?}: not {recorded:?} but {}",
                    observed.evidence
                ));
            }
        }
    }
    disagreements
}

/// An error goes with wrong data, a warning with a failed request, and silence with neither.
fn predicted(findings: &[Finding]) -> Outcome {
    let outcomes = findings
        .iter()
        .map(|finding| match finding.severity.as_str() {
            "error" => Outcome::WrongData,
            "warning" => Outcome::FailedRequest,
            _ => Outcome::Clean,
        });
    outcomes.max().unwrap_or(Outcome::Clean)
}

pub fn lint_all(engine: Engine) -> Vec<String> {
    let mut disagreements = Vec::new();
    let mut proven = BTreeSet::new();
    for scenario in scenarios::ALL {
        for (program, recorded) in cells(scenario, engine) {
            let place = format!("{}, {:?}", scenario.name, program.mode);
            let mut findings = match lint(&program) {
                Ok(findings) => findings,
                Err(error) => {
                    disagreements.push(format!("{place}: {error}"));
                    continue;
                }
            };
            // That rule speaks of the level: any other transaction can force the retry, so two
            // copies of one request that happen not to are no evidence against it.
            if recorded == Outcome::Clean {
                findings.retain(|finding| finding.rule != "unretried-serializable");
            }
            let exception = scenario.exception.filter(|each| each.observed == recorded);
            let wanted = exception.map_or(recorded, |each| each.reported_as);
            if predicted(&findings) == wanted {
                proven.extend(findings.into_iter().map(|finding| finding.rule));
                continue;
            }
            let reason = exception.map_or(String::new(), |each| format!(" ({})", each.reason));
            let found = summary(&findings);
            disagreements.push(format!("{place}: {wanted:?}{reason}, but reported {found}"));
            if std::env::var_os("RACELINT_SHOW_SOURCE").is_some() {
                disagreements.push(rust(&program));
            }
        }
    }
    let unproven = claims(engine)
        .into_iter()
        .filter(|rule| !proven.contains(*rule));
    disagreements.extend(unproven.map(|rule| format!("no scenario bears out {rule}")));
    disagreements
}

/// The rules that say what this engine does.
fn claims(engine: Engine) -> Vec<&'static str> {
    let everywhere = "check-then-insert read-modify-write check-then-update write-skew \
        max-plus-one unchecked-row-count idempotency-gap upsert-without-key stale-insert-id \
        pool-in-transaction";
    let servers = "lock-missing-row lock-outside-transaction unpinned-advisory-lock stale-snapshot \
        unretried-serializable lock-order";
    let lists = match engine {
        Engine::Postgres => [
            everywhere,
            servers,
            "do-nothing-returning aborted-transaction",
        ],
        Engine::Sqlite => [
            everywhere,
            "do-nothing-returning",
            "sqlite-deferred-upgrade",
        ],
        _ => [everywhere, servers, "insert-ignore multi-unique-upsert"],
    };
    lists.iter().flat_map(|list| list.split(' ')).collect()
}
