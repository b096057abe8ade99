//! Changes that keep a program's meaning keep its findings, and every span lies inside its file.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use racelint::analysis;
use racelint::cli::Session;
use racelint::source::Language;
use syn::spanned::Spanned;

use common::Tree;

/// Each finding as its file, function, severity and rule, and each skip as its file. Sorted.
fn outcome(session: &Session) -> Vec<String> {
    let sources = &session.project.sources;
    let analysis = analysis::run(&session.project, &session.options());
    assert_eq!(common::stray_spans(&analysis, sources), [""; 0]);
    let findings = analysis.findings.iter().map(|it| {
        let what = format!("{} {} {}", it.function, it.severity.name(), it.rule);
        (it.primary.span, what)
    });
    let skipped = analysis
        .skipped
        .iter()
        .map(|it| (it.span, "skipped".to_owned()));
    let mut all: Vec<_> = (findings.chain(skipped))
        .map(|(span, what)| format!("{} {what}", sources.file(span.file).path.display()))
        .collect();
    all.sort();
    all
}

fn on_large_stacks(work: impl FnOnce() + Send) {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(racelint::cli::STACK_BYTES);
    pool.build().expect("threads start").install(work);
}

/// `change` gives a file's new text, or `None` to leave it.
fn assert_keeps_findings(change: fn(&str, Language, &mut Rng) -> Option<String>) {
    on_large_stacks(|| {
        let (mut failures, mut changed) = (Vec::new(), 0);
        let cases = common::cases();
        for case in &cases {
            let mut session = common::open(case);
            let before = outcome(&session);
            let mut rng = Rng::with_seed(seed());
            for file in &mut session.project.sources.files {
                if let Some(text) = change(&file.text, file.language, &mut rng) {
                    changed += usize::from(text != file.text);
                    file.text = text;
                }
            }
            let after = outcome(&session);
            if before != after {
                let only = |one: &[String], other: &[String]| -> Vec<String> {
                    one.iter()
                        .filter(|it| !other.contains(it))
                        .cloned()
                        .collect()
                };
                let (lost, new) = (only(&before, &after), only(&after, &before));
                failures.push(format!("{}: lost {lost:?}, new {new:?}", case.display()));
            }
        }
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
        assert!(changed > cases.len() / 2, "only {changed} files changed");
    });
}

/// `RACELINT_SEED` picks other changes.
fn seed() -> u64 {
    std::env::var("RACELINT_SEED").map_or(0, |seed| seed.parse().expect("a number"))
}

fn tokens(text: &str, language: Language) -> Option<TokenStream> {
    (language == Language::Rust).then(|| text.parse().ok())?
}

/// Writes tokens with random space between them.
fn write(stream: TokenStream, rng: &mut Rng, out: &mut String) {
    for token in stream {
        match &token {
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ('(', ')'),
                    Delimiter::Bracket => ('[', ']'),
                    _ => ('{', '}'),
                };
                out.push(open);
                write(group.stream(), rng, out);
                out.push(close);
            }
            other => out.push_str(&other.to_string()),
        }
        if !matches!(token, TokenTree::Punct(it) if it.spacing() == Spacing::Joint) {
            let spaces = [" ", " ", "\t", "\n", "\n\n  ", " /* é */ ", " // ;\n"];
            out.push_str(spaces[rng.usize(..spaces.len())]);
        }
    }
}

#[test]
fn reformatting_keeps_the_findings() {
    assert_keeps_findings(|text, language, rng| {
        let mut out = String::new();
        match language {
            Language::Rust => write(tokens(text, language)?, rng, &mut out),
            // In a comment, a line break would start code. `DELIMITER` and `\` take a whole line.
            Language::Sql => out.extend(text.split_inclusive('\n').map(|line| {
                let is_fixed = ["--", "#", "\\", "'", "DELIMITER"]
                    .iter()
                    .any(|it| line.contains(it));
                let space = ["\t", "  ", "\n"][rng.usize(..3)];
                line.replace(' ', if is_fixed { " " } else { space })
            })),
        }
        Some(out.replace('\n', "\r\n"))
    });
}

/// The text and place of each token, with brackets as tokens.
fn flatten(stream: TokenStream, out: &mut Vec<(String, std::ops::Range<usize>)>) {
    for token in stream {
        match token {
            TokenTree::Group(group) => {
                let is_brace = group.delimiter() == Delimiter::Brace;
                out.push((if is_brace { "{" } else { "(" }.into(), 0..0));
                flatten(group.stream(), out);
                out.push((if is_brace { "}" } else { ")" }.into(), 0..0));
            }
            other => out.push((other.to_string(), other.span().byte_range())),
        }
    }
}

#[test]
fn renaming_locals_keeps_the_findings() {
    assert_keeps_findings(|text, language, rng| {
        let mut flat = Vec::new();
        flatten(tokens(text, language)?, &mut flat);
        let at = |index: usize| flat.get(index).map_or("", |(text, _)| text.as_str());
        let (mut locals, mut fixed) = (BTreeMap::new(), BTreeSet::new());
        for index in 1..flat.len() {
            let (before, word, after) = (at(index - 1), at(index), at(index + 1));
            let is_bound =
                before == "let" || (before == "mut" && at(index.wrapping_sub(2)) == "let");
            if is_bound && matches!(after, "=" | ":") && word.starts_with(char::is_lowercase) {
                locals.insert(word, format!("local{}", rng.u32(..)));
            }
            // It may also be a field, a function, a column or a name in a format string.
            let is_shorthand = matches!(before, "{" | ",") && matches!(after, "," | "}");
            let is_label = !is_bound && (after == ":" || before == "," && after == "=");
            if is_shorthand
                || is_label
                || matches!(before, "." | ":")
                || matches!(after, "(" | "!" | "-")
                || text.contains(&format!("{{{word}"))
            {
                fixed.insert(word);
            }
        }
        let mut out = text.to_owned();
        for (word, range) in flat.iter().rev() {
            if let Some(name) = locals
                .get(word.as_str())
                .filter(|_| !fixed.contains(word.as_str()))
            {
                out.replace_range(range.clone(), name);
            }
        }
        Some(out)
    });
}

#[test]
fn reordering_items_keeps_the_findings() {
    assert_keeps_findings(|text, language, rng| {
        let file: syn::File = syn::parse2(tokens(text, language)?).ok()?;
        let start = file.items.first()?.span().byte_range().start;
        let items = file
            .items
            .iter()
            .map(|item| &text[item.span().byte_range()]);
        // A macro is defined before it is used, and DDL runs in the order in which it is written.
        let is_ordered = |item: &&str| {
            ["macro_rules", "macro_use", "CREATE ", "ALTER ", "DROP "]
                .iter()
                .any(|it| item.contains(it))
        };
        let (ordered, mut free): (Vec<_>, Vec<_>) = items.partition(is_ordered);
        rng.shuffle(&mut free);
        Some([vec![&text[..start]], ordered, free].concat().join("\n"))
    });
}

/// A read, then a write, with the rule that they break, if any.
const PAIRS: [(&str, &str, Option<&str>); 5] = [
    (
        "jars",
        "UPDATE shelves SET jars = $1 WHERE id = $2",
        Some("error read-modify-write"),
    ),
    (
        "jars",
        "UPDATE shelves SET jars = jars + 1 WHERE id = $2",
        None,
    ),
    (
        "jars FOR UPDATE",
        "UPDATE shelves SET jars = $1 WHERE id = $2",
        None,
    ),
    (
        "jars",
        "UPDATE shelves SET jars = $1 WHERE id = $2 AND jars = $1 - 1",
        None,
    ),
    (
        "count(*)",
        "INSERT INTO shelves (jars, id, label) VALUES (0, $2, '')",
        Some("warning check-then-insert"),
    ),
];

/// Puts `expression`, which uses `conn`, `id` and `n`, behind `depth` helpers of random kinds.
fn behind_helpers(
    mut expression: String,
    name: &str,
    depth: usize,
    rng: &mut Rng,
    items: &mut String,
) -> String {
    for level in 0..depth {
        let mut parameters = [
            ("conn", "&mut sqlx::PgConnection"),
            ("id", "i64"),
            ("n", "i64"),
        ];
        rng.shuffle(&mut parameters);
        let arguments = parameters.map(|(name, _)| name).join(", ");
        let parameters = parameters
            .map(|(name, ty)| format!("{name}: {ty}"))
            .join(", ");
        let name = format!("{name}{level}");
        let body = match rng.bool() {
            true => expression,
            false => format!("let result = {expression}?; Ok(result)"),
        };
        let function = |receiver| {
            format!("pub async fn {name}({receiver}{parameters}) -> sqlx::Result<i64> {{ {body} }}")
        };
        let (item, callee) = match rng.u8(..3) {
            0 => (function(""), format!("crate::{name}")),
            1 => (
                format!("pub mod in_{name} {{ {} }}", function("")),
                format!("crate::in_{name}::{name}"),
            ),
            _ => (
                format!(
                    "pub struct Of{name}; impl Of{name} {{ {} }}",
                    function("&self, ")
                ),
                format!("crate::Of{name}.{name}"),
            ),
        };
        items.push_str(&(item + "\n"));
        expression = format!("{callee}({arguments}).await");
    }
    expression
}

#[test]
fn moving_a_query_into_a_helper_keeps_the_findings() {
    on_large_stacks(|| {
        let mut rng = Rng::with_seed(seed());
        for (selected, write, expected) in PAIRS {
            let (column, lock) = selected.split_once(' ').unwrap_or((selected, ""));
            let guard = if write.starts_with("INSERT") {
                "n == 0"
            } else {
                "true"
            };
            for depths in 0..9 {
                let read = format!(
                    r#"sqlx::query_scalar("SELECT {column} FROM shelves WHERE id = $1 {lock}").bind(id).fetch_one(&mut *conn).await"#
                );
                let write = format!(
                    r#"sqlx::query("{write}").bind(n + 1).bind(id).execute(&mut *conn).await.map(|_| 0)"#
                );
                let mut code = String::new();
                let read = behind_helpers(read, "read", depths / 3, &mut rng, &mut code);
                let write = behind_helpers(write, "write", depths % 3, &mut rng, &mut code);
                code += &format!(
                    "pub async fn restock(pool: &sqlx::PgPool, id: i64) -> sqlx::Result<()> {{
                        let mut tx = pool.begin().await?;
                        let (conn, n) = (&mut *tx, 0);
                        let n: i64 = {read}?;
                        if {guard} {{ {write}?; }}
                        tx.commit().await
                    }}"
                );
                let tree = Tree::package(&code);
                let expected = expected.map(|it| {
                    format!("{} restock {it}", Path::new("src").join("lib.rs").display())
                });
                assert_eq!(
                    outcome(&common::open(&tree.root)),
                    Vec::from_iter(expected),
                    "{code}"
                );
            }
        }
    });
}
