//! Mutated SQL causes no panic, and every span lies inside its file.
//!
//! Each test runs a fixed number of seeds, or more for `RACELINT_FUZZ_SECONDS`.

mod sql_support;

use std::time::{Duration, Instant};

use fastrand::Rng;
use racelint::engine::Engine;
use racelint::routines::lower_files;
use racelint::schema::{Catalog, EmbeddedDdl, FileDefinitions};
use racelint::source::{FileId, Span};
use racelint::sql::{self, Statement, Statements};

const QUICK_SEEDS: u64 = 3_000;

/// The tests of the SQL side hold every form that it knows, so their literals are the seeds.
const TESTS: [&str; 3] = [
    include_str!("sql.rs"),
    include_str!("schema.rs"),
    include_str!("sql_routines.rs"),
];

const PIECES: &str = "' \" ` $$ $a$ /* */ /*!5 -- # \\ \\. \n ( ) [ ] , ; . : :: ? $0 $4294967295 @ é \u{feff} \
    \0 __hole0 __hole99999999999 E' '' = * << >> BEGIN END CASE VALUES DELIMITER INTO LOOP UNIQUE FOR";

fn mutate(rng: &mut Rng, corpus: &[String]) -> String {
    let mut text = corpus[rng.usize(..corpus.len())].clone();
    let pieces: Vec<_> = PIECES.split(' ').collect();
    let place = |rng: &mut Rng, text: &str| {
        let at = text.floor_char_boundary(rng.usize(..=text.len()));
        if rng.u8(..4) == 0 {
            at
        } else {
            text[..at].rfind(' ').unwrap_or(0)
        }
    };
    for _ in 0..rng.u8(1..5) {
        let start = place(rng, &text);
        let end = start + text[start..].ceil_char_boundary(rng.usize(..12));
        let other = &corpus[rng.usize(..corpus.len())];
        let tail = &other[place(rng, other)..];
        let piece = pieces[rng.usize(..pieces.len())];
        match rng.u8(..10) {
            0 => text.truncate(start),
            1 | 2 => text.replace_range(start..end, ""),
            3 | 4 => text.insert_str(start, &tail[..place(rng, tail)]),
            5 => text.insert_str(start, piece),
            _ => text.insert_str(start, &format!(" {piece}")),
        }
    }
    text
}

fn fuzz(corpus: Vec<String>, check: fn(&str, Option<Engine>)) {
    assert!(corpus.len() > 5);
    let seconds = std::env::var("RACELINT_FUZZ_SECONDS").map_or(0, |text| {
        text.parse()
            .expect("RACELINT_FUZZ_SECONDS is a whole number")
    });
    let deadline = Instant::now() + Duration::from_secs(seconds);
    for seed in (0..).take_while(|&seed| seed < QUICK_SEEDS || Instant::now() < deadline) {
        let mut rng = Rng::with_seed(seed);
        let text = mutate(&mut rng, &corpus);
        let hint = [None, Some(Engine::Postgres), Some(Engine::Mysql)][rng.usize(..3)];
        let outcome = std::panic::catch_unwind(|| check(&text, hint));
        assert!(outcome.is_ok(), "seed {seed}, hint {hint:?}: {text:?}");
    }
}

fn literals(tests: &[&str]) -> Vec<String> {
    let pieces = tests.iter().flat_map(|test| test.split('"'));
    let statements = pieces.filter(|it| {
        sql::looks_like_sql(it) || it.starts_with("DELIMITER") || it.starts_with("--")
    });
    statements
        .map(|it| it.replace("\\n", "\n").replace("\\\\", "\\"))
        .collect()
}

fn assert_inside(text: &str, span: Span) {
    assert!(
        text.get(span.start as usize..span.end as usize).is_some(),
        "{span:?}"
    );
}

#[test]
fn the_splitter_survives() {
    fuzz(literals(&TESTS), |text, hint| {
        sql::looks_like_sql(text);
        let mut end = 0;
        for statement in Statements::new(text, hint) {
            assert!(end <= statement.range.start && text.get(statement.range.clone()).is_some());
            end = statement.range.end;
            for token in statement.tokens {
                assert_eq!(text.get(token.start..token.end()), Some(token.text));
                token.name();
            }
        }
    });
}

#[test]
fn the_rewrites_survive() {
    let lines = TESTS[0]
        .lines()
        .map(|line| line.trim_start_matches([' ', '"']));
    let lines = lines.filter(|line| sql::looks_like_sql(line) || line.contains(sql::HOLE));
    fuzz(lines.map(String::from).collect(), |text, hint| {
        for parsed in sql::parse(text, hint) {
            assert!(text.get(parsed.range).is_some());
            if let Ok(Statement::Query(query)) = parsed.statement {
                query.filter.iter().for_each(|it| _ = it.to_string());
            }
        }
    });
}

#[test]
fn the_ddl_reader_survives() {
    fuzz(literals(&TESTS[1..]), |text, engine| {
        let source = text.replace('\n', "\\n");
        let project = sql_support::project(&[("a.rs", &source), ("b/schema.sql", text)]);
        let embedded = vec![EmbeddedDdl {
            text: text.into(),
            span: Span::new(FileId(0), 0, source.len()),
            engine,
        }];
        let (catalog, skipped) =
            Catalog::replay(&project, FileDefinitions::read(&project), embedded);
        let tables = catalog.databases.iter().flat_map(|it| it.tables.values());
        let spans = tables.flat_map(|table| {
            let columns = table.columns.iter().map(|it| it.span);
            columns
                .chain(table.keys.iter().map(|it| it.span))
                .chain([table.span])
        });
        for span in spans.chain(skipped.iter().map(|it| it.span)) {
            assert_inside(&project.sources.file(span.file).text, span);
        }
    });
}

#[test]
fn routine_bodies_survive() {
    let mut corpus = literals(&TESTS[2..]);
    corpus.retain(|text| text.contains("BEGIN") || text.contains("INTO"));
    corpus.push(include_str!("../testdata/sql/mysql-procedure/procedures.sql").into());
    corpus.push(include_str!("../testdata/sql/plpgsql-function/functions.sql").into());
    fuzz(corpus, |text, _| {
        let (routines, skipped) = lower_files(&sql_support::project(&[("a.sql", text)]));
        let exprs = routines.iter().flat_map(|it| &it.body.exprs);
        for span in exprs
            .map(|it| it.span)
            .chain(skipped.iter().map(|it| it.span))
        {
            assert_inside(text, span);
        }
    });
}
