//! One file's bytes to text, within the size limits. Knows nothing of syntax.

use std::fs;
use std::io::Read;
use std::path::Path;

use crate::source::Language;

const MEGABYTE: u64 = 1 << 20;

/// Larger Rust files are generated, and parsing one can take gigabytes.
pub const MAX_RUST_BYTES: u64 = 4 * MEGABYTE;

/// Dumps are large, and their rows are passed over without being parsed.
pub const MAX_SQL_BYTES: u64 = 512 * MEGABYTE;

const MAX_TOML_BYTES: u64 = 4 * MEGABYTE;

/// How far into a file a NUL marks it as binary.
const BINARY_PROBE_BYTES: usize = 8192;

pub(super) fn language_of(path: &Path) -> Option<Language> {
    match path.extension()? {
        extension if extension == "rs" => Some(Language::Rust),
        extension if extension.eq_ignore_ascii_case("sql") => Some(Language::Sql),
        _ => None,
    }
}

/// The file's text, or the reason to give the user.
pub(super) fn text(path: &Path) -> Result<String, String> {
    let limit = match language_of(path) {
        Some(Language::Rust) => MAX_RUST_BYTES,
        Some(Language::Sql) => MAX_SQL_BYTES,
        None => MAX_TOML_BYTES,
    };
    let file = fs::File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    if length > limit {
        return Err(format!("larger than the limit of {} MB", limit / MEGABYTE));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    let text = decode(bytes);
    let start = &text.as_bytes()[..text.len().min(BINARY_PROBE_BYTES)];
    if memchr::memchr(0, start).is_some() {
        return Err("not a text file".to_owned());
    }
    Ok(text)
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> String {
    format!("cannot be read: {error}")
}

fn decode(bytes: Vec<u8>) -> String {
    // Valid UTF-8 keeps its buffer, so that a dump is held only once.
    let mut text = String::from_utf8(bytes)
        .unwrap_or_else(|error| encoding_rs::UTF_8.decode(error.as_bytes()).0.into_owned());
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text
}
