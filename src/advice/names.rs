//! Makes names fit to be written into SQL or Rust. Knows nothing of statements.

use heck::ToSnakeCase;

use crate::engine::Engine;

/// PostgreSQL's limit in bytes, which is below MySQL's.
const LONGEST_NAME: usize = 63;

/// Words that some engine refuses as a bare name, and that people do use as names.
const RESERVED: &str = "add all alter analyze and any array as asc authorization before between \
    both by call cascade case cast change check collate collation column commit condition \
    constraint create cross current_date current_time current_timestamp current_user cursor \
    database databases default delete desc describe distinct div do drop each else empty end \
    escape except exists exit explain false fetch for force foreign from full function generated \
    grant group groups having if ignore in index inner insert int integer intersect interval into \
    is join key keys kill lag lead leading left like limit lines load lock long loop match mod \
    natural not nothing null of offset on only option or order out outer over partition precision \
    primary procedure range rank read reads real references release rename repeat replace require \
    restrict return returning revoke right row rows schema select session_user set show signal \
    some sql ssl stored system table then to transaction trigger true union unique unlock update \
    usage use user using values virtual when where while window with write";

const RUST_KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}

/// Quotes a name if it needs that.
pub fn sql_name(name: &str, engine: Option<Engine>) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain && !is_among(RESERVED, name) {
        name.to_owned()
    } else if engine.is_some_and(Engine::is_innodb) {
        format!("`{}`", name.replace('`', "``"))
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// A name for a new index or column: short enough for every engine, and not taken.
pub fn new_name(stem: &str, suffix: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = stem.to_snake_case();
    let mut ending = format!("_{suffix}");
    for attempt in 2.. {
        let cut = stem.floor_char_boundary(LONGEST_NAME - ending.len());
        let name = format!("{}{ending}", stem[..cut].trim_end_matches('_'));
        if !is_taken(&name) {
            return name;
        }
        ending = format!("_{suffix}{attempt}");
    }
    unreachable!("only finitely many names are taken")
}

/// A variable or module, with a keyword spelt as Diesel spells it: `type_`.
pub fn rust_name(name: &str) -> String {
    let name = name.to_snake_case();
    if is_among(RUST_KEYWORDS, &name) {
        format!("{name}_")
    } else if name.starts_with(char::is_alphabetic) {
        name
    } else {
        format!("_{name}")
    }
}

/// Splits `schema.table`, as written, at its last dot outside quotes.
pub fn split_schema(written: &str) -> Option<(&str, &str)> {
    let mut closing = None;
    let mut dot = None;
    for (at, c) in written.char_indices() {
        match (closing, c) {
            (None, '"' | '`') => closing = Some(c),
            (None, '[') => closing = Some(']'),
            (None, '.') => dot = Some(at),
            (Some(quote), _) if quote == c => closing = None,
            _ => {}
        }
    }
    dot.map(|at| (&written[..at], &written[at + 1..]))
}
