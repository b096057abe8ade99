//! What rules and advice say of an engine that needs no interleaving.

use racelint::engine::Engine;

use crate::database::{Connection, Database};
use crate::lint::{lint, summary};
use crate::request::Then::GoOn;
use crate::request::{Mode, Program, dialect};
use crate::scenarios::worlds::{STOCK, UNIQUE_USERS};

fn warning_codes(connection: &mut Connection, sql: &str) -> Vec<i64> {
    connection.run(sql, &[]).unwrap();
    let warnings = connection.run("SHOW WARNINGS", &[]).unwrap();
    warnings.rows.iter().map(|row| row[1]).collect()
}

#[test]
#[ignore = "needs a server: run .ci/engines"]
fn the_row_alias_is_advised_for_mysql_and_would_break_mariadb() {
    let upsert = "INSERT INTO users (email, team) VALUES ({email}, 1) \
                  ON DUPLICATE KEY UPDATE team = VALUES(team)";
    let [on_mysql, on_mariadb] = [Engine::Mysql, Engine::Mariadb].map(|engine| {
        let mut connection = Database::create(engine, "row_alias").connect();
        connection.script(&dialect(UNIQUE_USERS.schema, engine));
        let program = Program::new(engine, Mode::Autocommit, UNIQUE_USERS, &[(GoOn, upsert)]);
        let original = program.steps[0].sql.text.replace('?', "'m'");
        (connection, original, lint(&program).unwrap())
    });

    let (mut connection, original, findings) = on_mysql;
    assert_eq!(summary(&findings), "[note deprecated-values-function]");
    let advised = findings[0].fix.sql[0].replace('?', "'m'");
    assert_eq!(warning_codes(&mut connection, &original), [1287]);
    assert_eq!(warning_codes(&mut connection, &advised), [0; 0]);

    let (mut connection, original, findings) = on_mariadb;
    assert_eq!(summary(&findings), "[]");
    assert_eq!(warning_codes(&mut connection, &original), [0; 0]);
    assert!(format!("{:?}", connection.run(&advised, &[])).contains("1064"));
}

#[test]
#[ignore = "needs a server: run .ci/engines"]
fn nowait_is_refused_with_the_code_that_advice_names() {
    for (engine, code) in [
        (Engine::Postgres, "55P03"),
        (Engine::Mysql, "3572"),
        (Engine::Mariadb, "1205"),
    ] {
        let database = Database::create(engine, "nowait");
        let (mut holder, mut other) = (database.connect(), database.connect());
        holder.script(&format!("{} {}", STOCK.schema, STOCK.rows));
        holder.script("BEGIN; SELECT id FROM items WHERE id = 1 FOR UPDATE");
        let refusal = other.run("SELECT id FROM items WHERE id = 1 FOR UPDATE NOWAIT", &[]);
        assert!(
            format!("{refusal:?}").contains(code),
            "{engine:?}: {refusal:?}"
        );
    }
}
