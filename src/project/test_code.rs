//! Tells test code by its path. Knows nothing of what a file holds.

use std::path::Path;

/// A name that is one of these, or whose last words are, marks test code.
const TEST_NAMES: &[&str] = &[
    "test",
    "tests",
    "testing",
    "testkit",
    "testutil",
    "testutils",
    "test_db",
    "test_helper",
    "test_helpers",
    "test_support",
    "test_util",
    "test_utils",
    "mock",
    "mocks",
    "e2e",
];

/// Folders of sample input, which may hold whole projects.
const FIXTURE_FOLDERS: &[&str] = &["testdata", "test_data", "test-data", "fixtures"];

/// Inside `src` these are ordinary names for a module.
const TARGET_FOLDERS: &[&str] = &["benches", "examples", "fuzz", "fuzz_targets"];

/// Whether a file or folder, relative to the project's root, is test code or lies in some.
pub(super) fn is_test_path(path: &Path) -> bool {
    let is_sql = super::read::language_of(path) == Some(crate::source::Language::Sql);
    let mut in_src = false;
    path.iter().any(|name| {
        let name = name.to_string_lossy();
        in_src |= name == "src";
        is_test_name(name.strip_suffix(".rs").unwrap_or(&name))
            || (!in_src && TARGET_FOLDERS.contains(&&*name))
            || ((!in_src || is_sql) && FIXTURE_FOLDERS.contains(&&*name))
    })
}

pub(super) fn is_in_fixtures(path: &Path) -> bool {
    path.iter()
        .take_while(|name| *name != "src")
        .any(|name| FIXTURE_FOLDERS.iter().any(|folder| name == *folder))
}

/// Whether a module, folder or package is named like test code.
pub(super) fn is_test_name(name: &str) -> bool {
    // A migration such as `0007_add_lab_tests` is named after its table.
    let unprefixed = name.strip_prefix(['m', 'V', 'U']).unwrap_or(name);
    if unprefixed.starts_with(|first: char| first.is_ascii_digit()) {
        return false;
    }
    let name = name.to_ascii_lowercase().replace('-', "_");
    name.starts_with("test_")
        || name.starts_with("tests_")
        || TEST_NAMES.iter().any(|ending| {
            name.strip_suffix(ending)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('_'))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_code_is_told_by_its_path() {
        for path in [
            "tests/api.rs",
            "benches/load.rs",
            "crates/app/examples/seed.rs",
            "fuzz/fuzz_targets/parse.rs",
            "src/users/tests.rs",
            "src/users_test.rs",
            "src/test_users.rs",
            "src/mocks/store.rs",
            "src/fixtures/users.sql",
            "crates/app-test-support/src/lib.rs",
            "crates/integration-tests/src/lib.rs",
            "app_e2e/src/lib.rs",
        ] {
            assert!(is_test_path(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn live_code_with_a_similar_name_is_not() {
        for path in [
            "src/contests.rs",
            "src/testimonials.rs",
            "src/fixtures/league.rs",
            "src/examples/store.rs",
            "migrations/0007_add_lab_tests.sql",
            "migrations/2024-01-01_lab_tests/up.sql",
            "migration/src/m20240101_lab_tests.rs",
        ] {
            assert!(!is_test_path(Path::new(path)), "{path}");
        }
    }
}
