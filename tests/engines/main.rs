//! Proves racelint's verdicts and advice on real databases. `docs/engines.md` has the method.
//!
//! SQLite is embedded. The tests that need a server are ignored unless `.ci/engines` runs them.
#![allow(clippy::unwrap_used, reason = "a helper's panic fails its test")]

mod advice;
#[path = "../common/mod.rs"]
mod common;
mod cures;
mod database;
mod facts;
mod lint;
mod play;
mod request;
mod scenarios;
mod serve;
mod verdicts;

use racelint::engine::Engine;

macro_rules! suite {
    ($module:ident, $engine:expr $(, #[$needs:meta])?) => {
        mod $module {
            use super::*;

            #[test]
            $(#[$needs])?
            fn behaves_as_recorded() {
                assert_none(verdicts::run_all($engine));
            }

            #[test]
            fn verdicts_match_the_recorded_behaviour() {
                assert_none(verdicts::lint_all($engine));
            }

            #[test]
            $(#[$needs])?
            fn advice_ends_the_race() {
                assert_none(advice::follow_all($engine));
            }
        }
    };
}

suite!(sqlite, Engine::Sqlite);
suite!(postgresql, Engine::Postgres, #[ignore = "needs a server: run .ci/engines"]);
suite!(mysql_8, Engine::Mysql, #[ignore = "needs a server: run .ci/engines"]);
suite!(mariadb, Engine::Mariadb, #[ignore = "needs a server: run .ci/engines"]);

fn assert_none(disagreements: Vec<String>) {
    assert!(disagreements.is_empty(), "\n{}\n", disagreements.join("\n"));
}
