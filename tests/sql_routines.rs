//! Scripts and stored routines as IR, printed in a short form.

mod sql_support;

use racelint::ir::{Body, ExprId, ExprKind, StatementKind};
use racelint::routines::{Routine, RoutineKind, lower_files};
use sql_support::project;

fn show(body: &Body, id: ExprId) -> String {
    let one = |id: &ExprId| show(body, *id);
    let list = |ids: &[ExprId]| ids.iter().map(one).collect::<Vec<_>>().join(", ");
    match &body[id].kind {
        ExprKind::Literal(literal) => format!("{literal:?}"),
        ExprKind::Local(slot) => format!("v{}", slot.0),
        ExprKind::Path(path) => path.name().to_string(),
        ExprKind::Field(of, name) => format!("{}.{name}", one(of)),
        ExprKind::Call { callee, args } => format!("{}({})", one(callee), list(args)),
        ExprKind::Method {
            receiver,
            name,
            args,
            ..
        } => format!("{}.{name}({})", one(receiver), list(args)),
        ExprKind::Not(inner) => format!("!{}", one(inner)),
        ExprKind::Binary(operator, left, right) => {
            format!("{operator:?}({})", list(&[*left, *right]))
        }
        ExprKind::Assign(place, value) => format!("{} = {}", one(place), one(value)),
        ExprKind::If {
            condition,
            then,
            otherwise,
        } => {
            format!(
                "if {} {{{}}} {{{}}}",
                one(condition),
                one(then),
                list(otherwise.as_slice())
            )
        }
        ExprKind::Block {
            statements, tail, ..
        } => {
            let steps = statements.iter().filter_map(|it| match it.kind {
                StatementKind::Expr(step) => Some(step),
                StatementKind::Let { .. } => None,
            });
            list(&steps.chain(*tail).collect::<Vec<_>>())
        }
        ExprKind::Loop { over, body, .. } => {
            let items = over.as_ref().map(|(_, items)| one(items) + " ");
            format!("loop {}{{{}}}", items.unwrap_or_default(), one(body))
        }
        ExprKind::Return(value) => format!("return {}", list(value.as_slice())),
        ExprKind::Sql {
            text,
            args,
            has_savepoint,
        } => {
            format!(
                "{}`{text}`({})",
                if *has_savepoint { "saved" } else { "" },
                list(args)
            )
        }
        ExprKind::Opaque(parts) => format!("[{}]", list(parts)),
        ExprKind::Break(..) => "break".into(),
        other => format!("{other:?}"),
    }
}

fn routines(files: &[(&str, &str)]) -> Vec<Routine> {
    let (routines, skipped) = lower_files(&project(files));
    assert_eq!(skipped, []);
    routines
}

#[track_caller]
fn check(text: &str, expected: &str) {
    let lowered = routines(&[("a.sql", text)]);
    let shown: Vec<_> = lowered
        .iter()
        .map(|it| show(&it.body, it.body.root))
        .collect();
    assert_eq!(
        shown.join(" | "),
        expected.split_whitespace().collect::<Vec<_>>().join(" ")
    );
}

#[test]
fn a_scripts_placeholders_are_its_parameters() {
    check(
        "BEGIN; SELECT a FROM t WHERE b = $2 /* why */ AND c = $1; UPDATE t SET a = ?, b = ? WHERE c = :c; COMMIT",
        "`BEGIN`(), `SELECT a FROM t WHERE b = $1 AND c = $2`(v1, v0),
         `UPDATE t SET a = $1, b = $2 WHERE c = $3`(v2, v3, v4), `COMMIT`()",
    );
    check(
        "SELECT n INTO @n FROM t; SELECT m FROM t \\gset\nUPDATE t SET n = @n + :m",
        "v0 = `SELECT n FROM t`(), v1 = v0.0.0, v2 = `SELECT m FROM t`(), v3 = v2.0.m,
         `UPDATE t SET n = $1 + $2`(v1, v3)",
    );
}

#[test]
fn plpgsql_reads_flow_into_variables() {
    check(
        "CREATE FUNCTION f(id int, n int) RETURNS int AS $$ DECLARE r t%ROWTYPE; k int := 0; BEGIN
           SELECT * INTO r FROM t WHERE t.id = id FOR UPDATE;
           IF NOT FOUND THEN RAISE EXCEPTION 'none'; ELSIF r.n IS NULL THEN RETURN 0; END IF;
           UPDATE t SET n = r.n + n RETURNING t.n INTO k;
           INSERT INTO t (id, n) VALUES (id, n) ON CONFLICT (id) DO NOTHING;
           RETURN coalesce(k, (SELECT 1));
         END $$ LANGUAGE plpgsql",
        "v4 = Int(0), v5 = `SELECT * FROM t WHERE t.id = $1 FOR UPDATE`(v0), v3 = v5.0, v2 = v5.1,
         if !v2 {Abort} {if v3.n.is_none() {return Int(0)} {}},
         v6 = `UPDATE t SET n = $1 + $2 RETURNING t.n`(v3.n, v1), v4 = v6.0.0, v2 = v6.1,
         v7 = `INSERT INTO t (id, n) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING`(v0, v1), v2 = v7.1,
         return v4.unwrap_or(`SELECT 1`().0.0)",
    );
}

#[test]
fn plpgsql_loops_and_handlers_are_lowered() {
    check(
        "DO $$ DECLARE r record; BEGIN <<rows>> FOR r IN SELECT a FROM t LOOP
           EXIT rows WHEN EXISTS (SELECT 1 FROM u WHERE a = r.a);
           BEGIN PERFORM g(r.a); EXCEPTION WHEN unique_violation THEN CALL s.Log(r.a); END;
         END LOOP; END $$",
        "loop `SELECT a FROM t`().0 {if `SELECT 1 FROM u WHERE a = $1`(v1.a).1 {break} {},
         saved`SELECT g($1)`(v1.a), if [unique_violation] {log(v1.a)} {}}",
    );
}

#[test]
fn mysql_handlers_are_lowered() {
    check(
        "DELIMITER $$\nCREATE DEFINER=`a`@`%` PROCEDURE p(IN k INT) MODIFIES SQL DATA main: BEGIN
           DECLARE n, missing INT;
           DECLARE CONTINUE HANDLER FOR NOT FOUND SET missing = 1;
           DECLARE EXIT HANDLER FOR 1062 ROLLBACK;
           SELECT a INTO n FROM t WHERE id = k;
           WHILE missing DO LEAVE main; END WHILE;
         END$$\nDELIMITER ;",
        "v3 = `SELECT a FROM t WHERE id = $1`(v0), v1 = v3.0.0, v2 = !v3.1,
         loop {if !v2 {break} {}, break}, if [Int(1062)] {`ROLLBACK`(), return } {}",
    );
}

#[test]
fn a_sqlite_trigger_takes_its_rows() {
    check(
        "CREATE TRIGGER g AFTER UPDATE OF a ON t WHEN NEW.a > OLD.a BEGIN UPDATE u SET a = NEW.a; END;",
        "if Greater(v0.a, v1.a) {`UPDATE u SET a = $1`(v0.a)} {}",
    );
}

#[test]
fn files_are_told_apart() {
    let ignore = "INSERT IGNORE INTO t VALUES (1);";
    let found = routines(&[
        (
            "a/queries.sql",
            "-- name: Find :one\nSELECT a FROM t;\n\n--! add\nINSERT INTO t VALUES (1);",
        ),
        (
            "b/schema.sql",
            "CREATE TABLE t (a int); INSERT INTO t VALUES (1);",
        ),
        ("c/migrations/1.down.sql", ignore),
        (
            "c/migrations/1.up.sql",
            &format!("UPDATE t SET a = 1; {ignore}"),
        ),
        ("d/script.sql", ignore),
        ("tests/script.sql", ignore),
    ]);
    let kinds: Vec<_> = found
        .iter()
        .map(|it| (it.name.as_str(), it.kind, it.span.size()))
        .collect();
    let expected = [
        ("find", RoutineKind::NamedQuery, 15),
        ("add", RoutineKind::NamedQuery, 24),
        ("", RoutineKind::Migration, 31),
        ("", RoutineKind::Script, 31),
    ];
    assert_eq!(kinds, expected);
}

#[test]
fn only_the_last_definition_is_live() {
    let define = |name, value| {
        format!("CREATE OR REPLACE FUNCTION {name} RETURNS int AS 'SELECT {value}' LANGUAGE sql;")
    };
    let found = routines(&[
        (
            "m/9_a.sql",
            &(define("f()", 1) + &define("f(int)", 2) + &define("g()", 3)),
        ),
        (
            "m/10_b.sql",
            &(define("f()", 4) + "DROP FUNCTION IF EXISTS g;"),
        ),
    ]);
    let bodies: Vec<_> = found
        .iter()
        .map(|it| show(&it.body, it.body.root))
        .collect();
    assert_eq!(bodies, ["`SELECT 4`().0.0", "`SELECT 2`().0.0"]);
}

#[test]
fn a_trigger_goes_with_its_table() {
    let text = "CREATE TRIGGER a AFTER INSERT ON t BEGIN DELETE FROM v; END;
        CREATE TRIGGER b AFTER INSERT ON u BEGIN DELETE FROM w; END; DROP TABLE t";
    check(text, "`DELETE FROM w`()");
}

#[test]
fn a_broken_routine_is_named_and_costs_only_itself() {
    let deep = "BEGIN ".repeat(5_000);
    for body in ["BEGIN IF a THEN NULL; END", "BEGIN END; END IF", &deep] {
        let text = format!(
            "CREATE FUNCTION f() RETURNS void AS $$ {body} $$ LANGUAGE plpgsql; DELETE FROM t"
        );
        let (routines, skipped) = lower_files(&project(&[("a.sql", &text)]));
        assert_eq!((routines.len(), skipped.len()), (1, 1), "{body}");
    }
}
