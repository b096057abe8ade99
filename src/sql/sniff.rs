//! Tells SQL from prose by its first words, without lexing it.

use super::token::{HOLE, with_lowercase};

/// What `CREATE`, `ALTER` and `DROP` can be followed by.
const OBJECTS: &str = "table index unique view trigger function procedure type schema extension \
    sequence database virtual temp temporary unlogged materialized or domain role policy";

/// What `BEGIN`, `COMMIT` and their kin can be followed by.
const TRANSACTION_WORDS: &str =
    "transaction work immediate exclusive deferred isolation read to concurrent";

/// Whether a text starts like a SQL statement and not like prose. Cheap: it runs on the source
/// text of every string literal, so leading `\n` escapes and line continuations count as space.
pub fn looks_like_sql(text: &str) -> bool {
    let text = skip_space(text);
    let (first, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    let is_whole_word = rest.is_empty()
        || rest.starts_with(|c: char| c.is_ascii_whitespace() || "\\;(*".contains(c));
    if !is_whole_word {
        return false;
    }
    let is_upper = first.bytes().all(|byte| byte.is_ascii_uppercase());
    let second_is = |list: &str| words(rest).next().is_some_and(|word| is_in(word, list));
    let has = |list: &str, within| words(rest).take(within).any(|word| is_in(word, list));
    let has_hole = || rest.contains('{') || rest.contains(HOLE);
    let has_code = || rest.contains(['*', '=', '$', '?', '(', ';']);
    // Prose that starts with a verb is told by its capital letter or its articles.
    let is_plain = || first.bytes().all(|b| b.is_ascii_lowercase()) && !has("the an your", 6);
    let is_code = || is_upper || is_plain() || (has_code() && !rest.ends_with(['.', '?']));
    let is_alone = || rest.trim_matches([' ', ';', '\n']).is_empty();
    with_lowercase(first, |first| match first {
        "select" if is_upper => !rest.is_empty(),
        "select" if is_plain() => has_code() || has("from 1", 64),
        "select" => has_code() && has("from", 64) && !has("the an your", 6),
        "insert" | "replace" | "merge" => {
            let goes_on = has("values select set using", 256) || has_code();
            let is_statement = second_is("into ignore or") && (is_upper || goes_on);
            (is_statement && is_code()) || (is_upper && has_hole() && has("into", 3))
        }
        "update" if is_upper => has("set join", 12) || has_hole(),
        "update" => has("set", 5) && (rest.contains('=') || (is_plain() && has_hole())),
        "delete" => (second_is("from") && is_code()) || (is_upper && has("from", 4)),
        "with" => has("as", 32) && rest.contains('(') && has("select insert update delete", 48),
        "create" | "alter" | "drop" => {
            (second_is(OBJECTS) || is_upper && has_hole() && has("index", 4))
                && (is_upper || (is_code() && words(rest).nth(1).is_some()))
        }
        "begin" | "commit" | "rollback" | "end" if is_alone() => {
            (is_upper && first != "end") || rest.contains(';')
        }
        "begin" | "commit" | "rollback" | "start" => {
            let is_short = words(rest).nth(1).is_none() || has("level only savepoint", 4);
            rest.starts_with(';')
                || (second_is(TRANSACTION_WORDS) && (is_upper || (is_plain() && is_short)))
        }
        "lock" | "rename" => second_is("table tables") && is_code(),
        "set" => (is_upper && rest.contains('=')) || (is_code() && second_is("local transaction")),
        "pragma" => rest.starts_with(' ') && (is_upper || is_plain()),
        "call" => is_upper && rest.contains('('),
        "do" => skip_space(rest).starts_with('$'),
        "savepoint" | "truncate" | "release" | "listen" | "unlisten" | "discard" | "reindex" => {
            is_upper && !rest.is_empty()
        }
        "refresh" => second_is("materialized"),
        "vacuum" => is_upper,
        _ => false,
    })
}

fn is_in(word: &str, list: &str) -> bool {
    list.split(' ').any(|item| item.eq_ignore_ascii_case(word))
}

/// The words of a literal's source text, where `\n` and `\t` are not letters.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split('\\').enumerate().map(|(index, piece)| {
        let unescaped = piece.strip_prefix(['n', 't', 'r']).filter(|_| index > 0);
        unescaped.unwrap_or(piece)
    });
    pieces
        .flat_map(|piece| piece.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|word| !word.is_empty())
}

/// Skips space, comments and opening parentheses.
fn skip_space(mut text: &str) -> &str {
    loop {
        text = match text.as_bytes() {
            [b' ' | b'\t'..=b'\r' | b'(', ..] => &text[1..],
            [b'\\', b'n' | b't' | b'r' | b'\n' | b'\r', ..] => &text[2..],
            [b'-', b'-', ..] => text
                .find('\n')
                .or_else(|| text.find("\\n"))
                .map_or("", |end| &text[end..]),
            [b'/', b'*', ..] => text.split_once("*/").map_or("", |(_, rest)| rest),
            _ => return text,
        };
    }
}
