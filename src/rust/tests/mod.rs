//! Tests of the Rust front end, through `Program`.

mod fuzz;
mod lowering;
mod macros;
mod names;
mod reach;
mod scanning;
mod show;

use std::path::Path;

use super::limits::STACK_BYTES;
use super::{GeneratedItem, Program, Usage, Vocabulary};
use crate::ir::FunctionId;
use crate::project::{Dependency, Package, Project};
use crate::source::{Language, SourceFile};

const QUERY: u32 = 1;
const AWAIT: u32 = 2;

/// `table! { name }` generates `name::dsl::id`, and `#[derive(Model)]` the type `Entity`.
static VOCABULARY: Vocabulary = Vocabulary {
    mark_word: |_, usage| if usage == Usage::Await { AWAIT } else { 0 },
    mark_text: |text| if text.starts_with("SELECT") { QUERY } else { 0 },
    macro_items: |name, text| {
        let item = GeneratedItem {
            path: [text.trim(), "dsl", "id"].map(Into::into).to_vec(),
            description: format!("{}.id", text.trim()).into(),
        };
        (name == "table").then_some(item).into_iter().collect()
    },
    derived_types: |derive| if derive == "Model" { &["Entity"] } else { &[] },
};

/// The folders `core`, `app` and `other` are packages, and `app` imports `core` as `base`.
fn project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::default();
    for name in ["core", "app", "other"] {
        project.packages.push(Package {
            crate_name: name.to_owned(),
            folder: name.into(),
            library_root: Path::new(name).join("src/lib.rs"),
            ..Package::default()
        });
    }
    project.packages[1].dependencies.push(Dependency {
        import_name: "base".to_owned(),
        local: Some(0),
        ..Dependency::default()
    });
    for (path, text) in files {
        project.sources.files.push(SourceFile {
            path: path.into(),
            text: (*text).to_owned(),
            language: if path.ends_with(".sql") {
                Language::Sql
            } else {
                Language::Rust
            },
            package: project
                .packages
                .iter()
                .position(|package| Path::new(path).starts_with(&package.folder)),
            is_test: false,
        });
    }
    project.sources.files.sort_by(|a, b| a.path.cmp(&b.path));
    project
}

fn with_files<T: Send>(files: &[(&str, &str)], test: impl FnOnce(&Program) -> T + Send) -> T {
    let project = project(files);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let run = || test(&Program::index(&project, &VOCABULARY));
        thread.spawn_scoped(scope, run).unwrap().join().unwrap()
    })
}

fn with_source<T: Send>(source: &str, test: impl FnOnce(&Program) -> T + Send) -> T {
    with_files(&[("app/src/lib.rs", source)], test)
}

fn ids(program: &Program) -> impl Iterator<Item = FunctionId> {
    (0..program.functions().len() as u32).map(FunctionId)
}

fn named(program: &Program, name: &str) -> FunctionId {
    ids(program)
        .find(|&id| program.qualified_name(id) == name)
        .unwrap()
}

fn names(program: &Program, ids: impl IntoIterator<Item = FunctionId>) -> String {
    let names: Vec<_> = ids
        .into_iter()
        .map(|id| program.qualified_name(id))
        .collect();
    names.join(" ")
}

fn all_names(program: &Program) -> String {
    names(program, ids(program))
}

/// Every reason for skipping, once all bodies have been asked for.
fn complaints(program: &Program) -> String {
    ids(program).for_each(|id| _ = program.body(id));
    let reasons: Vec<_> = program
        .skipped()
        .into_iter()
        .map(|skipped| skipped.reason)
        .collect();
    reasons.join("\n")
}

/// The body of `f`, which must be read in full.
fn body_of_f(program: &Program) -> String {
    assert_eq!(complaints(program), "");
    show::body(program, program.body(named(program, "f")).unwrap())
}

#[track_caller]
fn assert_lowers(source: &str, expected: &str) {
    assert_eq!(with_source(source, body_of_f), expected, "{source}");
}
