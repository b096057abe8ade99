//! Past a limit one item is refused by name, and the rest is still checked.

use racelint::project::{MAX_RUST_BYTES, MAX_SQL_BYTES};
use racelint::rust::limits as rust;
use racelint::{routines, schema, sql};

use crate::common::{LOST_UPDATE, Run, SCHEMA, Tree, assert_contains};
use crate::{CHECK_THEN_INSERT, KEY_MAY_EXIST, LOST_UPDATE_FOUND, MIGRATION};
use crate::{assert_reads_all, assert_skips, lint};

const QUERY: &str = r#"sqlx::query("DELETE FROM shelves").execute(pool).await;"#;

/// Deep enough to overflow the stack of a parser that had no limit.
const VERY_DEEP: usize = 20_000;

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

fn numbered(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

fn function(body: &str) -> String {
    format!("async fn big(pool: &sqlx::PgPool) {{ {QUERY} {body} }}")
}

/// Lints `text` beside a race, which must still be found.
#[track_caller]
fn beside_a_race(path: &str, text: &str) -> Run {
    let tree = Tree::package(LOST_UPDATE);
    tree.write(path, text);
    let run = lint(&tree);
    assert_eq!(run.findings(), LOST_UPDATE_FOUND);
    assert_eq!(run.status, 1);
    run
}

#[track_caller]
fn assert_refuses(path: &str, text: &str, limit: usize) {
    assert_skips(&beside_a_race(path, text), path, &format!(" {limit} "));
}

#[test]
fn rust_that_nests_too_deeply_is_refused() {
    let brackets = function(&nest("(", "1", ")", VERY_DEEP));
    assert_refuses("src/big.rs", &brackets, rust::MAX_NESTING);
    let modules = nest("mod a {", "", "}", VERY_DEEP);
    assert_refuses("src/big.rs", &modules, rust::MAX_NESTING);
    let sum = function(&nest("", "a", "+a", rust::MAX_EXPRESSION_DEPTH + 1));
    assert_refuses("src/big.rs", &sum, rust::MAX_EXPRESSION_DEPTH);
    let chain = function(&nest("", "a", ".b(1 + 1)", VERY_DEEP));
    assert_refuses("src/big.rs", &chain, rust::MAX_EXPRESSION_DEPTH);
}

#[test]
fn rust_that_is_too_long_is_refused() {
    for chain in [
        format!("a as {};", nest("Vec<", "u8", ">", VERY_DEEP)),
        nest("|| ", "1", "", VERY_DEEP),
        nest("&", "1", "", VERY_DEEP),
        nest("", "if a {}", " else if a {}", VERY_DEEP),
    ] {
        assert_refuses("src/big.rs", &function(&chain), rust::MAX_CHAIN_LENGTH);
    }
    let body = function(&";".repeat(rust::MAX_BODY_TOKENS));
    assert_refuses("src/big.rs", &body, rust::MAX_BODY_TOKENS);
}

#[test]
fn rust_just_within_the_limits_is_read() {
    for body in [
        nest("(", "1", ")", rust::MAX_NESTING - 2),
        nest("for a in b {", QUERY, "}", rust::MAX_NESTING - 4),
        nest("", "a", ".b()", rust::MAX_EXPRESSION_DEPTH - 100),
        format!("let a: {};", nest("Vec<", "u8", ">", VERY_DEEP)),
    ] {
        assert_reads_all(&beside_a_race("src/big.rs", &function(&body)));
    }
}

#[test]
fn a_macro_that_never_ends_is_refused() {
    let call = function(&format!("m!({QUERY});"));
    for (copies, limit) in [
        (1, rust::MAX_EXPANSION_DEPTH.into()),
        (2, rust::MAX_EXPANSION_TOKENS),
    ] {
        let again = "$($t)* ".repeat(copies);
        let code = format!("macro_rules! m {{ ($($t:tt)*) => {{ m!({again}) }} }} {call}");
        assert_refuses("src/big.rs", &code, limit);
    }
}

#[test]
fn calls_that_nest_too_deeply_are_named() {
    let call = |at| {
        format!(
            "async fn f{at}(pool: &sqlx::PgPool) {{ {QUERY} f{}(pool).await; }}\n",
            at + 1
        )
    };
    let code = numbered(200, call) + &function("").replace("big", "f200");
    let run = beside_a_race("src/big.rs", &code);
    assert_skips(&run, "src/big.rs", "calls nest more than");
    assert_contains(&run.stderr, "analysed only up to a limit: 1 function");
}

#[test]
fn a_function_that_takes_too_many_steps_is_named() {
    let wider = format!(
        "let f = || {{ {} f(); }};",
        "1;".repeat(20) + &"f();".repeat(30)
    );
    let body = format!(
        "let f = || {{ {} }}; {} f();",
        "a;".repeat(100),
        wider.repeat(4)
    );
    let run = beside_a_race("src/big.rs", &function(&body));
    assert_skips(&run, "src/big.rs:1", "a function is followed up to");
}

#[test]
fn text_that_doubles_is_given_up() {
    let doubling = r#"let s = format!("{s}{s}");"#.repeat(64);
    let body = format!(r#"let s = "SELECT 1 "; {doubling} sqlx::query(&s).execute(pool).await;"#);
    let run = beside_a_race("src/big.rs", &function(&body));
    assert_skips(&run, "src/big.rs:1", "not known");
}

#[test]
fn constants_that_nest_too_deeply_are_given_up() {
    let constants = numbered(VERY_DEEP, |at| format!("const A{at}: &str = A{};", at + 1));
    let last = format!(r#"const A{VERY_DEEP}: &str = "SELECT 1";"#);
    let code = function("sqlx::query(A0).execute(pool).await;") + &constants + &last;
    assert_skips(
        &beside_a_race("src/big.rs", &code),
        "src/big.rs:1",
        "not known",
    );
}

#[test]
fn sql_past_a_limit_is_refused() {
    let routine =
        |body| format!("CREATE FUNCTION f() RETURNS void AS $$ {body} $$ LANGUAGE plpgsql;");
    let branches = "ELSIF a THEN NULL; ".repeat(routines::MAX_BRANCHES + 1);
    let columns = numbered(schema::MAX_TABLE_PARTS + 1, |at| format!(", c{at} INT"));
    for (text, limit) in [
        (
            format!("SELECT {}", nest("(", "1", ")", VERY_DEEP)),
            sql::MAX_NESTING,
        ),
        (
            nest("", "SELECT 1 WHERE a", " OR a", VERY_DEEP),
            sql::MAX_OPERATORS,
        ),
        (
            nest("", "SELECT 1", " UNION SELECT 1", VERY_DEEP),
            sql::MAX_OPERATORS,
        ),
        (
            nest("", "SELECT 1 FROM a", " JOIN a", VERY_DEEP),
            sql::MAX_JOINS,
        ),
        (
            nest("", "SELECT 1", ",1", sql::MAX_TOKENS / 2),
            sql::MAX_TOKENS,
        ),
        (
            "COMMIT;".repeat(routines::MAX_SCRIPT_STATEMENTS + 1),
            routines::MAX_SCRIPT_STATEMENTS,
        ),
        (
            routine(nest("BEGIN ", "", "END; ", VERY_DEEP)),
            sql::MAX_NESTING,
        ),
        (
            routine(format!("BEGIN IF a THEN NULL; {branches} END IF; END;")),
            routines::MAX_BRANCHES,
        ),
        (
            format!("CREATE TABLE wide (id INT {columns});"),
            schema::MAX_TABLE_PARTS,
        ),
    ] {
        assert_refuses("big.sql", &text, limit);
    }
}

/// Either form has more rows than would be read as code, and rows that would not parse.
#[test]
fn a_dumps_rows_are_passed_over() {
    for rows in [
        nest(
            "",
            "INSERT INTO shelves VALUES (0)",
            ",(1 1 1)",
            sql::MAX_TOKENS / 5,
        ) + ";",
        "INSERT INTO shelves VALUES (1 1);".repeat(routines::MAX_SCRIPT_STATEMENTS + 1),
    ] {
        let tree = Tree::package(CHECK_THEN_INSERT);
        tree.write(
            MIGRATION,
            format!("{SCHEMA}{rows}\nALTER TABLE shelves ADD UNIQUE (label);"),
        );
        let run = lint(&tree);
        assert_reads_all(&run);
        assert_eq!(run.findings(), KEY_MAY_EXIST);
    }
}

#[test]
fn the_manual_gives_the_limits() {
    let page = include_str!("../../docs/limits.md");
    for (what, limit) in [
        ("Rust file, in MB", MAX_RUST_BYTES as usize >> 20),
        ("SQL file, in MB", MAX_SQL_BYTES as usize >> 20),
        ("Rust brackets or items", rust::MAX_NESTING),
        ("Rust expressions", rust::MAX_EXPRESSION_DEPTH),
        ("Tokens in one Rust expression", rust::MAX_CHAIN_LENGTH),
        ("Tokens in one function", rust::MAX_BODY_TOKENS),
        (
            "Macros that expand to macros",
            rust::MAX_EXPANSION_DEPTH.into(),
        ),
        ("Tokens that macros", rust::MAX_EXPANSION_TOKENS),
        ("SQL brackets or blocks", sql::MAX_NESTING),
        ("Tokens in one statement", sql::MAX_TOKENS),
        ("Operators", sql::MAX_OPERATORS),
        ("Joins", sql::MAX_JOINS),
        ("Branches", routines::MAX_BRANCHES),
        ("Statements in one script", routines::MAX_SCRIPT_STATEMENTS),
        ("Columns", schema::MAX_TABLE_PARTS),
    ] {
        let row = page
            .lines()
            .find(|row| row.starts_with(&format!("| {what}")));
        let figure = row.and_then(|row| row.split('|').nth(2));
        let figure = figure.map(|figure| figure.trim().replace(',', ""));
        assert_eq!(figure, Some(limit.to_string()), "{what}");
    }
}
