//! Writes a program as a small sqlx project, and runs the binary on it.

use racelint::engine::Engine;
use serde::Deserialize;

use crate::common::Tree;
use crate::request::{Mode, Program, Sql, Step, Then, Value, dialect};

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: String,
    pub fix: Fix,
}

#[derive(Debug, Deserialize)]
pub struct Fix {
    pub name: String,
    pub text: String,
    pub sql: Vec<String>,
}

#[derive(Deserialize)]
struct Report {
    findings: Vec<Finding>,
    skipped: Vec<serde_json::Value>,
}

/// An error if anything was skipped, since silence would then prove nothing.
pub fn lint(program: &Program) -> Result<Vec<Finding>, String> {
    let manifest = "[package]\nname = \"scenario\"\n[dependencies]\nsqlx = \"0.9\"\n";
    let migration: String = program
        .migration
        .iter()
        .map(|sql| format!("{sql};\n"))
        .collect();
    let tree = Tree::new(&[
        ("Cargo.toml", manifest),
        (
            "migrations/1_tables.sql",
            &dialect(program.world.schema, program.engine),
        ),
        ("migrations/2_fix.sql", &migration),
        ("src/lib.rs", &rust(program)),
    ]);
    let engine = format!("{:?}", program.engine).to_lowercase();
    let run = tree.run(&["--format", "json", "--dialect", &engine]);
    let report: Report = serde_json::from_str(&run.stdout).map_err(|_| run.stderr)?;
    match report.skipped.is_empty() {
        true => Ok(report.findings),
        false => Err(format!("skipped {:?}", report.skipped)),
    }
}

pub fn summary(findings: &[Finding]) -> String {
    let names = findings
        .iter()
        .map(|each| format!("{} {}", each.severity, each.rule));
    format!("[{}]", names.collect::<Vec<_>>().join(", "))
}

const HELPERS: &str = "fn decayed(stock: i64) -> i64 { stock * 9 / 10 }";

/// Its function returns 0 if the request lost.
pub fn rust(program: &Program) -> String {
    let driver = match program.engine {
        Engine::Postgres => "Pg",
        Engine::Mysql | Engine::Mariadb => "MySql",
        Engine::Sqlite => "Sqlite",
    };
    let (mut parameters, mut arguments) = (String::new(), String::new());
    for (name, [value, _]) in program.world.arguments {
        let rust_type = match value {
            Value::Int(_) => "i64",
            Value::Text(_) => "&str",
            Value::Null => "Option<i64>",
        };
        parameters += &format!(", {name}: {rust_type}");
        arguments += &format!(", {name}");
    }
    let signature = |name, handle| format!("async fn {name}({handle}{parameters}) -> Result<i64>");
    let entry = signature("handle", format!("pool: &{driver}Pool"));
    let imports =
        format!("use sqlx::{{Connection, {driver}Connection, {driver}Pool, Result}};\n{HELPERS}");
    let Some((before, after)) = &program.around else {
        return format!("{imports}\n\npub {entry} {{\n{}}}\n", body(program, "pool"));
    };
    format!(
        "{imports}\n\npub {entry} {{\n    \
             let mut conn = pool.acquire().await?;\n    \
             let held: i64 = {}.fetch_one(&mut *conn).await?;\n    \
             if held != 1 {{ return Ok(0); }}\n    \
             let result = work(&mut conn{arguments}).await;\n    \
             {}.execute(&mut *conn).await?;\n    \
             result\n\
         }}\n\n{} {{\n{}}}\n",
        query("query_scalar", before),
        query("query", after),
        signature("work", format!("conn: &mut {driver}Connection")),
        body(program, "conn"),
    )
}

fn body(program: &Program, source: &str) -> String {
    let Program { engine, mode, .. } = *program;
    let mut lines = Vec::new();
    let (handle, win) = match mode {
        Mode::Autocommit => (source, "Ok(1)"),
        _ => {
            lines.push(match mode.begin(engine).as_str() {
                "BEGIN" => format!("let mut tx = {source}.begin().await?;"),
                begin => format!("let mut tx = {source}.begin_with({begin:?}).await?;"),
            });
            ("&mut *tx", "tx.commit().await.map(|()| 1)")
        }
    };
    lines.extend(
        program
            .steps
            .iter()
            .map(|step| statement(step, handle, win)),
    );
    lines.push(win.to_owned());
    lines.iter().map(|line| format!("    {line}\n")).collect()
}

fn query(function: &str, sql: &Sql) -> String {
    let binds: String = sql
        .values
        .iter()
        .map(|value| format!(".bind({value})"))
        .collect();
    format!("sqlx::{function}({:?}){binds}", sql.text)
}

fn statement(step: &Step, handle: &str, win: &str) -> String {
    const STOP: &str = "{ return Ok(0); }";
    let handle = if step.on_pool { "pool" } else { handle };
    let send =
        |function, method| format!("{}.{method}({handle}).await", query(function, &step.sql));
    let (execute, scalar) = (send("query", "execute"), send("query_scalar", "fetch_one"));
    let on_duplicate = |action| {
        format!(
            "match {execute} {{ Ok(_) => {{}} \
             Err(sqlx::Error::Database(e)) if e.is_unique_violation() => {action} \
             Err(e) => return Err(e) }}"
        )
    };
    match step.then {
        Then::GoOn => format!("{execute}?;"),
        Then::SlowWork => "reqwest::get(\"https://example.com\").await.ok();".to_owned(),
        Then::Keep(name) => format!("let {name}: i64 = {scalar}?;"),
        Then::KeepIfPositive(name) => format!("let {name}: i64 = {scalar}?; if {name} <= 0 {STOP}"),
        Then::KeepBoth(first, second) => {
            format!(
                "let ({first}, {second}): (i64, i64) = {}?;",
                send("query_as", "fetch_one")
            )
        }
        Then::KeepOrStop(name) => {
            let read = send("query_scalar", "fetch_optional");
            format!("let Some({name}): Option<i64> = {read}? else {STOP};")
        }
        Then::StopIfFound => format!("if {}?.is_some() {STOP}", send("query", "fetch_optional")),
        Then::WinIfFound => {
            let read = send("query_scalar::<_, i64>", "fetch_optional");
            let win = win.replace('1', "id");
            format!("if let Some(id) = {read}? {{ return {win}; }}")
        }
        Then::StopIfAtLeast(limit) => {
            format!("let count: i64 = {scalar}?; if count >= {limit} {STOP}")
        }
        Then::StopUnlessChanged => format!("if {execute}?.rows_affected() == 0 {STOP}"),
        Then::WinIfChanged => format!("if {execute}?.rows_affected() > 0 {{ return {win}; }}"),
        Then::StopOnError => format!("if {execute}.is_err() {STOP}"),
        Then::StopOnDuplicate => on_duplicate(STOP),
        Then::IgnoreDuplicate => on_duplicate("{}"),
    }
}
