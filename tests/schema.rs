//! The tables and keys that migrations, dumps and DDL in Rust leave.

mod sql_support;

use racelint::engine::Engine;
use racelint::project::{Dependency, Package, Project};
use racelint::schema::{Catalog, Database, EmbeddedDdl, FileDefinitions, Table};
use racelint::source::{FileId, Language, Skipped, Span};
use sql_support::project;

/// Takes the whole text of each Rust file for one literal, in which `\n` is an escape.
fn replay(project: &Project) -> (Catalog, Vec<Skipped>) {
    let rust = project
        .sources
        .iter()
        .filter(|(_, it)| it.language == Language::Rust);
    let embedded = rust.map(|(id, file)| EmbeddedDdl {
        text: file.text.replace("\\n", "\n"),
        span: Span::new(id, 0, file.text.len()),
        engine: None,
    });
    Catalog::replay(project, FileDefinitions::read(project), embedded.collect())
}

fn describe(database: &Database) -> String {
    let tables = database.tables.values().map(|table| {
        let keys = table.keys.iter().map(|key| {
            let parts = key.parts.iter().map(ToString::to_string);
            let filter = key.filter.iter().map(|it| format!("if {it}"));
            format!("({})", parts.chain(filter).collect::<Vec<_>>().join(", "))
        });
        let unknown = if table.keys_known { "" } else { "?" };
        format!("{}{unknown}{}", table.name, keys.collect::<String>())
    });
    tables.collect::<Vec<_>>().join(" ")
}

/// Each database's tables and keys. Nothing may be skipped.
fn keys(files: &[(&str, &str)]) -> Vec<String> {
    let (catalog, skipped) = replay(&project(files));
    assert_eq!(skipped, []);
    catalog.databases.iter().map(describe).collect()
}

fn keys_of(text: &str) -> String {
    keys(&[("schema.sql", text)]).concat()
}

fn table(text: &str, name: &str) -> Table {
    replay(&project(&[("schema.sql", text)])).0.databases[0].tables[&name.into()].clone()
}

#[test]
fn postgres_constraints_are_dropped_by_their_default_names() {
    let long = "l".repeat(60);
    let text = format!(
        "CREATE TABLE t (id BIGSERIAL PRIMARY KEY, a text UNIQUE, b text, c text, UNIQUE (b, c));
         CREATE UNIQUE INDEX ON t (lower(a)); CREATE UNIQUE INDEX ON t (c);
         ALTER TABLE t RENAME TO u;
         ALTER TABLE ONLY public.u DROP CONSTRAINT t_pkey, DROP CONSTRAINT t_b_c_key;
         ALTER INDEX IF EXISTS t_c_idx RENAME TO gone; DROP INDEX CONCURRENTLY gone, t_lower_idx;
         CREATE TABLE {long} (name text UNIQUE);
         ALTER TABLE {long} DROP CONSTRAINT {}_name_key; DROP TABLE {long};",
        &long[..54]
    );
    assert_eq!(keys_of(&text), "u(a)");
}

#[test]
fn keys_follow_their_columns() {
    let text = "CREATE TABLE t (a text, b text, c text UNIQUE, gone timestamptz);
        CREATE UNIQUE INDEX i ON ONLY t USING btree (lower(a) text_pattern_ops DESC, b) INCLUDE (c) WHERE gone IS NULL;
        CREATE UNIQUE INDEX j ON t (b); ALTER TABLE t ADD CONSTRAINT k PRIMARY KEY USING INDEX j;
        ALTER TABLE t RENAME a TO email; ALTER TABLE t DROP COLUMN c;
        CREATE TABLE bare (LIKE t); CREATE TABLE twin (LIKE t INCLUDING ALL);
        CREATE VIEW v AS SELECT 1; CREATE TEMP TABLE t (a int); DROP TABLE t;";
    let both = "(lower(email), b, if gone IS NULL)(b)";
    assert_eq!(keys_of(text), format!("bare t{both} twin{both} v?"));
}

#[test]
fn a_second_primary_key_leaves_the_keys_unknown() {
    let added = |column| {
        format!(
            "CREATE TABLE t (id int PRIMARY KEY, owner int); ALTER TABLE t ADD PRIMARY KEY ({column})"
        )
    };
    assert_eq!(keys_of(&added("id")), "t(id)");
    let (catalog, skipped) = replay(&project(&[("schema.sql", &added("owner"))]));
    assert_eq!(
        (describe(&catalog.databases[0]).as_str(), skipped.len()),
        ("t?(id)", 1)
    );
}

#[test]
fn a_table_made_from_a_query_has_its_columns() {
    let text =
        "CREATE TABLE t (a int UNIQUE); CREATE TABLE u AS SELECT t.*, 1 AS b FROM t WITH NO DATA";
    let columns = table(text, "u").columns.into_iter().map(|it| it.as_written);
    assert_eq!(columns.collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(keys_of(text), "t(a) u");
}

#[test]
fn mysql_alters_and_dumps_are_read() {
    let text = "-- MySQL dump 10.13  Distrib 8.4.0
        /*!40101 SET NAMES utf8mb4 */; DROP TABLE IF EXISTS `t`;
        CREATE TABLE `t` (`id` int NOT NULL AUTO_INCREMENT, `key` varchar(9) COMMENT 'it\\'s; unique',
          a text, b int UNIQUE, c varchar(9) COLLATE utf8mb4_bin, d int, # a comment, UNIQUE (d)
          PRIMARY KEY (`id`), UNIQUE KEY u (a(20), d), KEY plain (c)) ENGINE=InnoDB;
        INSERT INTO `t` VALUES (1,'\\''),(2,';');
        ALTER TABLE t DROP KEY b, CHANGE a words text NOT NULL, DROP d, RENAME INDEX u TO w;
        SET @s = IF(@missing, 'ALTER TABLE t ADD UNIQUE INDEX (c)', 'SELECT 1'); RENAME TABLE t TO r;";
    assert_eq!(keys_of(text), "r(id)(words)(c)");
    let table = table(text, "r");
    let ignoring = table.columns.iter().filter(|it| it.ignores_case);
    assert_eq!(
        ignoring.map(|it| it.name.as_str()).collect::<Vec<_>>(),
        ["key", "words"]
    );
    assert_eq!(table.keys[1].name, "w");
    assert!(table.columns[0].auto_increment);
}

#[test]
fn a_pg_dump_is_read_past_its_data() {
    let text = "\\restrict abc\nCREATE TABLE public.t (id integer NOT NULL, a text);
        COPY public.t (id, a) FROM stdin;\n1\tit's; DROP TABLE t;\n\\.\n
        ALTER TABLE public.t OWNER TO me; ALTER TABLE ONLY public.t ADD CONSTRAINT p PRIMARY KEY (id)";
    assert_eq!(keys_of(text), "t(id)");
}

#[test]
fn a_rebuilt_table_keeps_its_children() {
    let text = "CREATE TABLE p (id INTEGER PRIMARY KEY AUTOINCREMENT, a UNIQUE);
        CREATE TABLE c (p REFERENCES p ON DELETE CASCADE, n CHECK (n > 0));
        ALTER TABLE p RENAME TO old; CREATE TABLE 'p' (id INTEGER PRIMARY KEY, b, UNIQUE (b) ON CONFLICT REPLACE);
        DROP TABLE old;";
    assert_eq!(keys_of(text), "c p(id)(b)");
    assert!(table(text, "p").keys[1].resolves_conflicts);
    let child = table(text, "c");
    let key = &child.foreign_keys[0];
    assert_eq!(
        (
            key.parent.as_str(),
            key.parent_columns[0].as_str(),
            key.cascades
        ),
        ("p", "id", true)
    );
    assert_eq!(child.checks[0].expr.to_string(), "n > 0");
}

#[test]
fn ddl_in_blocks_runs() {
    let text = "CREATE TABLE t (a int, b int, c int);
        DO $$ BEGIN IF NOT EXISTS (SELECT 1) THEN ALTER TABLE t ADD UNIQUE (a); END IF;
          EXECUTE 'CREATE UNIQUE INDEX i ON t (b)';
          EXECUTE format('ALTER TABLE t DROP CONSTRAINT %I', (SELECT conname FROM pg_constraint WHERE contype = 'f'));
        END $$;
        CREATE FUNCTION never_called() RETURNS void AS $$ BEGIN DROP TABLE t; END $$ LANGUAGE plpgsql;";
    assert_eq!(keys_of(text), "t(a)(b)");
}

#[test]
fn ddl_that_is_not_understood_makes_keys_unknown() {
    for change in [
        "ALTER TABLE t FROBNICATE a",
        "CREATE UNIQUE INDEX i ON t (a +)",
        "ALTER TABLE t DROP CONSTRAINT unseen_key",
        "ALTER TABLE t ADD b int\nALTER TABLE t DROP b",
        "DO $$ BEGIN EXECUTE 'ALTER TABLE t DROP CONSTRAINT ' || name; END $$",
    ] {
        let text = format!("CREATE TABLE t (a int); {change}; CREATE TABLE u (a int UNIQUE)");
        let (catalog, skipped) = replay(&project(&[("schema.sql", &text)]));
        assert_eq!(
            (describe(&catalog.databases[0]).as_str(), skipped.len()),
            ("t? u(a)", 1),
            "{change}"
        );
    }
}

#[test]
fn migrations_run_in_version_order_and_only_upwards() {
    let (create, index) = (
        "CREATE TABLE t (a int UNIQUE, b int);",
        "CREATE UNIQUE INDEX i ON t (b);",
    );
    let (unindex, drop) = ("DROP INDEX i;", "DROP TABLE t;");
    for [first, second, third, down] in [
        [
            "m/V1__a.sql",
            "m/V1.2__b.sql",
            "m/V1.10__c.sql",
            "m/U2__c.sql",
        ],
        [
            "m/1_a.up.sql",
            "m/9_b.up.sql",
            "m/10_c.up.sql",
            "m/10_c.down.sql",
        ],
        [
            "m/20200101000000_a/up.sql",
            "m/20200102000000_b/up.sql",
            "m/2020-02-01-000000_c/up.sql",
            "m/2020-02-01-000000_c/down.sql",
        ],
    ] {
        let files = [
            (first, create),
            (second, index),
            (third, unindex),
            (down, drop),
        ];
        assert_eq!(keys(&files), ["t(a)"], "{first}");
    }
    for marker in ["-- migrate:down", "-- +goose Down"] {
        assert_eq!(
            keys(&[("m/1.sql", &format!("{create}\n{marker}\n{drop}"))]),
            ["t(a)"]
        );
    }
}

#[test]
fn backends_are_apart_and_snapshots_are_not_replayed() {
    let project = project(&[
        (
            "db/migrations/postgres/1.sql",
            "CREATE TABLE t (a int UNIQUE)",
        ),
        ("db/migrations/sqlite/1.sql", "CREATE TABLE t (a int)"),
        (
            "db/schema.sql",
            "CREATE TABLE t (a timestamptz); CREATE TABLE extra (a int)",
        ),
        ("tests/fixture.sql", "CREATE TABLE fixture (a int)"),
    ]);
    let (catalog, _) = replay(&project);
    let of = |engine| {
        catalog
            .database_of(&project, "t".into(), FileId(2), Some(engine))
            .map(describe)
    };
    assert_eq!(of(Engine::Postgres).as_deref(), Some("extra t(a)"));
    assert_eq!(of(Engine::Sqlite).as_deref(), Some("t"));
    assert_eq!((of(Engine::Mysql), catalog.databases.len()), (None, 2));
    assert_eq!(
        keys(&[("tests/schema.sql", "CREATE TABLE t (a int)")]),
        ["t"]
    );
}

#[test]
fn code_means_the_database_of_the_packages_it_uses() {
    let mut project = project(&[
        (
            "a/migrations/1.sql",
            "CREATE TABLE t (a int UNIQUE); CREATE TABLE only_a (a int)",
        ),
        ("b/migrations/1.sql", "CREATE TABLE t (a int)"),
        ("c/lib.rs", ""),
    ]);
    for (index, folder) in ["a", "b", "c"].into_iter().enumerate() {
        project.sources.files[index].package = Some(index);
        project.packages.push(Package {
            folder: folder.into(),
            ..Package::default()
        });
    }
    project.packages[1].dependencies.push(Dependency {
        package_name: "sqlx".into(),
        features: vec!["mysql".into()],
        ..Dependency::default()
    });
    project.packages[2].dependencies.push(Dependency {
        local: Some(1),
        ..Dependency::default()
    });
    let (catalog, _) = replay(&project);
    let of = |table: &str, file| catalog.database_of(&project, table.into(), FileId(file), None);
    assert_eq!(
        of("t", 2).map(|it| (describe(it), it.engine)),
        Some(("t".into(), Some(Engine::Mysql)))
    );
    assert!(of("only_a", 1).is_none());
}

#[test]
fn ddl_in_rust_is_replayed_in_any_order() {
    let alter = "ALTER TABLE t ADD COLUMN b int; CREATE UNIQUE INDEX i ON t (b)";
    let create = "CREATE TABLE __hole0.t (a int UNIQUE)";
    for base in ["src/z.rs", "src/z.sql"] {
        assert_eq!(keys(&[("src/a.rs", alter), (base, create)]), ["t(a)(b)"]);
    }
    assert_eq!(
        keys(&[("src/a.rs", &format!("{alter}; {create}"))]),
        ["t(a)(b)"]
    );
    assert_eq!(keys(&[("src/a.rs", alter)]), ["t?(b)"]);
    assert_eq!(keys(&[("src/a.rs", "CREATE TABLE t (id __hole0)")]), ["t?"]);
}

#[test]
fn a_column_in_rust_is_placed_at_its_own_line() {
    let text = r"CREATE TABLE a (\n email TEXT);\nCREATE TABLE b (\n email TEXT)";
    let (catalog, _) = replay(&project(&[("src/a.rs", text)]));
    let span = catalog.databases[0].tables[&"b".into()].columns[0].span;
    assert_eq!(Some(span.start as usize), text.rfind("email"));
}
