//! What a SQL file is to the schema, by the conventions of migration tools. Knows no SQL.

use std::ops::Range;
use std::path::Path;

use memchr::memmem;

use crate::engine::Engine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role<'a> {
    /// It undoes a migration.
    Down,
    /// One of the series of migrations in `folder`.
    Step {
        folder: &'a Path,
        version: Vec<u128>,
    },
    Loose,
}

const DOWN_WORDS: &[&str] = &["down", "undo", "rollback", "revert"];

pub fn role(path: &Path) -> Role<'_> {
    let text =
        |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
    let parent = path.parent().unwrap_or(Path::new(""));
    let grandparent = parent.parent().unwrap_or(Path::new(""));
    let (stem, folder_name) = (text(path.file_stem()), text(parent.file_name()));
    let (own_version, folder_version) = (version(&stem), version(&folder_name));
    // A description may end in "down" too, as in `003_scale_down`, so `_` sets off only "down".
    let is_down = DOWN_WORDS.contains(&stem.rsplit('.').next().unwrap_or_default())
        && (stem.contains('.') || folder_version.is_some() || stem == "down")
        || own_version.is_some() && (stem.ends_with("_down") || stem.ends_with("-down"))
        || own_version.is_some() && DOWN_WORDS.contains(&folder_name.as_str())
        || stem.contains("__") && stem.strip_prefix('u').and_then(version).is_some();
    let (folder, version) = match (own_version, folder_version) {
        _ if is_down => return Role::Down,
        (None, Some(version)) if stem == "up" || is_migration_folder(grandparent) => {
            (grandparent, version)
        }
        (Some(inner), Some(outer)) => (grandparent, [outer, inner].concat()),
        (Some(version), None) => (parent, version),
        (None, None) if stem == "up" => (grandparent, Vec::new()),
        // Flyway's repeatable migrations run after all the others.
        _ if stem.starts_with("r__") => (parent, vec![u128::MAX]),
        _ => return Role::Loose,
    };
    Role::Step { folder, version }
}

/// One folder may serve several backends, as with `0001_users.sqlite.sql`.
pub fn backend(path: &Path) -> Option<Engine> {
    let suffix = Path::new(path.file_stem()?).extension()?;
    super::engines::named_in(Path::new(suffix))
}

/// Whether a path has a folder whose name says that it holds migrations.
pub fn is_migration_folder(folder: &Path) -> bool {
    folder.to_string_lossy().to_lowercase().contains("migrat")
}

/// The numbers of `0001_a`, `v1.10__a`, `m20240101_000001_a` or `2024-01-01-120000_a`.
fn version(name: &str) -> Option<Vec<u128>> {
    let name = name.strip_prefix(['v', 'm']).unwrap_or(name);
    let name = name.split("__").next().unwrap_or(name);
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    let mut parts: Vec<&str> = name.split(['_', '.', '-']).take_while(is_number).collect();
    let mut numbers = Vec::new();
    // Diesel drops the dashes of a date, so that it sorts among plain timestamps.
    if matches!(parts[..], [year, month, _, ..] if year.len() == 4 && month.len() == 2) {
        let digits = format!("{:0<14}", std::mem::take(&mut parts).concat());
        let (timestamp, rest) = digits.split_at(14);
        numbers.extend([timestamp, rest].iter().flat_map(|it| it.parse::<u128>()));
    }
    numbers.extend(parts.iter().flat_map(|part| part.parse::<u128>()));
    (!numbers.is_empty()).then_some(numbers)
}

/// The part of a file that is not its down section, in the manner of dbmate, goose or sql-migrate.
pub fn up_section(text: &str) -> Range<usize> {
    let (mut up, mut down) = (None, None);
    for at in memmem::find_iter(text.as_bytes(), "--") {
        let comment = text[at + 2..].trim_start_matches([' ', '\t']);
        let has = |markers: [&str; 3]| {
            markers.iter().any(|marker| {
                let start = comment.get(..marker.len());
                start.is_some_and(|start| start.eq_ignore_ascii_case(marker))
            })
        };
        if has(["migrate:up", "+goose up", "+migrate up"]) {
            up.get_or_insert(at);
        } else if has(["migrate:down", "+goose down", "+migrate down"]) {
            down.get_or_insert(at);
        }
    }
    match (up, down) {
        (Some(up), Some(down)) if down < up => up..text.len(),
        (_, down) => 0..down.unwrap_or(text.len()),
    }
}
