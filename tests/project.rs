//! What the loader reads for the paths that it is given.

mod common;

use std::path::Path;

use common::{MANIFEST, Tree, open};
use racelint::engine::{Engine, Isolation};
use racelint::project::Project;
use racelint::project::paths::portable;

fn load(tree: &Tree, path: &str) -> Project {
    open(&tree.root.join(path)).project
}

fn files(tree: &Tree, path: &str) -> Vec<String> {
    let files = load(tree, path).sources.files;
    files.iter().map(|file| portable(&file.path)).collect()
}

fn workspace() -> Tree {
    Tree::new(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"crates/*\"]\nexclude = [\"tool\"]\n[workspace.dependencies]\n\
             db = { package = \"sea-orm\", version = \"1\", features = [\"macros\"] }\n",
        ),
        (
            "crates/api/Cargo.toml",
            "[package]\nname = \"shop-api\"\n[features]\npg = [\"db?/sqlx-postgres\"]\n\
             [dependencies]\ndb = { workspace = true, features = [\"with-json\"] }\n\
             [target.'cfg(unix)'.dependencies]\nshop-store = { path = \"../store\" }\n\
             [dev-dependencies]\nrusqlite = \"0.40\"\n",
        ),
        ("crates/api/src/lib.rs", ""),
        (
            "crates/store/Cargo.toml",
            "[package]\nname = \"shop-store\"\n[lib]\nname = \"store\"\npath = \"./code/store.rs\"\n",
        ),
        ("crates/store/code/store.rs", ""),
        ("migrations/1.sql", ""),
        ("notes/a.rs", ""),
        ("notes/b.rs", ""),
        ("notes/deeper/d.sql", ""),
        ("notes/schema.sql", ""),
        ("tool/Cargo.toml", MANIFEST),
        ("tool/src/main.rs", ""),
    ])
}

#[test]
fn a_members_source_brings_the_whole_workspace() {
    let tree = workspace();
    let everything = files(&tree, ".");
    assert_eq!(everything.len(), 8);
    for path in [
        "crates",
        "crates/api",
        "crates/api/Cargo.toml",
        "crates/api/src/lib.rs",
        "crates/store/code",
        "migrations",
        "migrations/1.sql",
    ] {
        assert_eq!(files(&tree, path), everything, "{path}");
    }
}

#[test]
fn any_other_folder_is_a_project_of_its_own() {
    let tree = workspace();
    assert_eq!(
        files(&tree, "notes"),
        ["a.rs", "b.rs", "deeper/d.sql", "schema.sql"]
    );
    assert_eq!(files(&tree, "tool/src"), ["src/main.rs"]);
}

#[test]
fn a_loose_file_is_read_with_the_sql_beside_it() {
    assert_eq!(files(&workspace(), "notes/a.rs"), ["a.rs", "schema.sql"]);
}

#[test]
fn dependencies_are_inherited_renamed_and_tied_to_members() {
    let packages = load(&workspace(), ".").packages;
    let [orm, store] = &packages[0].dependencies[..] else {
        panic!("{packages:?}");
    };
    assert_eq!(
        (&*orm.import_name, &*orm.package_name, orm.local),
        ("db", "sea_orm", None)
    );
    assert_eq!(orm.features, ["macros", "sqlx-postgres", "with-json"]);
    assert_eq!((&*store.import_name, store.local), ("store", Some(1)));
    assert_eq!(
        packages[1].library_root,
        Path::new("crates/store/code/store.rs")
    );
}

#[test]
fn build_output_and_vendored_and_ignored_code_are_left_out() {
    let tree = Tree::new(&[
        (".gitignore", "generated/\n"),
        (".ignore", "old.sql\n"),
        (".cache/a.rs", ""),
        ("Cargo.toml", MANIFEST),
        ("deps/serde/.cargo-checksum.json", ""),
        ("deps/serde/src/lib.rs", ""),
        (
            "inner/Cargo.toml",
            "[package]\nname = \"inner\"\n[workspace]\n",
        ),
        ("inner/src/lib.rs", ""),
        ("old.sql", ""),
        ("src/generated/a.rs", ""),
        ("src/target/mod.rs", ""),
        ("src/vendor/mod.rs", ""),
        ("target/debug/out.rs", ""),
        ("vendor/x/src/lib.rs", ""),
        ("web/node_modules/x/a.sql", ""),
    ]);
    assert_eq!(
        files(&tree, "."),
        ["inner/src/lib.rs", "src/target/mod.rs", "src/vendor/mod.rs"]
    );
    for named in ["src/generated", "src/generated/a.rs"] {
        assert!(files(&tree, named).contains(&"src/generated/a.rs".to_owned()));
    }
}

#[test]
fn test_code_is_read_only_when_it_is_named() {
    let tree = Tree::new(&[
        ("Cargo.toml", MANIFEST),
        ("build.rs", ""),
        ("checks/Cargo.toml", "[package]\nname = \"shop-tests\"\n"),
        ("checks/src/lib.rs", ""),
        ("src/build.rs", ""),
        ("src/tests.rs", ""),
        ("tests/common/test_data.rs", ""),
        ("tests/rows.sql", ""),
    ]);
    let live = |path| {
        let files = load(&tree, path).sources.files.into_iter();
        files
            .filter(|it| !it.is_test)
            .map(|it| portable(&it.path))
            .collect::<Vec<_>>()
    };
    assert_eq!(files(&tree, "."), ["src/build.rs", "tests/rows.sql"]);
    assert_eq!(live("src"), ["src/build.rs"]);
    assert_eq!(live("src/tests.rs"), ["src/build.rs", "src/tests.rs"]);
    assert_eq!(
        live("tests"),
        [
            "src/build.rs",
            "tests/common/test_data.rs",
            "tests/rows.sql"
        ]
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_out_of_the_project_and_never_to_a_file_twice() {
    let tree = Tree::new(&[("app/src/lib.rs", ""), ("db/1.sql", "")]);
    for (target, link) in [
        ("..", "app/src/loop"),
        ("../..", "app/src/above"),
        ("knot", "app/knot"),
        ("lib.rs", "app/src/again.rs"),
        ("../db", "app/migrations"),
        ("../db", "app/same"),
        ("../app", "db/back"),
    ] {
        std::os::unix::fs::symlink(target, tree.root.join(link)).unwrap();
    }
    assert_eq!(files(&tree, "app"), ["migrations/1.sql", "src/lib.rs"]);
}

#[test]
fn configuration_reaches_the_analysis() {
    let config = r#"
        dialect = "postgres"
        exclude = ["app/**/*_gen.rs"]
        default-isolation = "repeatable-read"
        single-process = true
        serialising-functions = ["Locks::hold"]
        run-once-functions = ["seed"]
        crud-derives = [{ name = "Record", read = ["by_id"] }]
        overrides = [{ paths = ["app/src/cache"], dialect = "sqlite", schema = "db" }]
    "#;
    let tree = Tree::new(&[
        ("racelint.toml", config),
        ("app/src/api_gen.rs", ""),
        ("app/src/cache/mod.rs", ""),
        ("app/src/lib.rs", ""),
        ("db/1.sql", ""),
    ]);
    let project = load(&tree, "app");
    let by_file: Vec<_> = (project.sources.iter())
        .map(|(id, file)| {
            (
                file.path.to_str(),
                project.dialect_of(id),
                project.schema_of(id),
            )
        })
        .collect();
    let expected = [
        (Some("../db/1.sql"), Some(Engine::Postgres), None),
        (
            Some("src/cache/mod.rs"),
            Some(Engine::Sqlite),
            Some(Path::new("../db")),
        ),
        (Some("src/lib.rs"), Some(Engine::Postgres), None),
    ];
    assert_eq!(by_file, expected);
    let settings = &project.settings;
    assert_eq!(settings.default_isolation, Some(Isolation::RepeatableRead));
    assert!(settings.single_process);
    assert_eq!(settings.serialising_functions, ["Locks::hold"]);
    assert_eq!(settings.run_once_functions, ["seed"]);
    assert_eq!(settings.crud_derives[0].key, "id");
}
