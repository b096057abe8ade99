//! Files as people and tools really write them. Encodings are in `tests/cli/files.rs`.

use crate::common::{LOST_UPDATE, MANIFEST, SCHEMA, Tree, assert_contains, text};
use crate::{CHECK_THEN_INSERT, KEY_IS_ABSENT, KEY_MAY_EXIST, LOST_UPDATE_FOUND, MIGRATION};
use crate::{assert_reads_all, lint};

const PG_DUMP: &str = r"--
-- PostgreSQL database dump
--
\restrict abc
\connect shop
SET client_encoding = 'UTF8';
CREATE TABLE public.shelves (id bigint NOT NULL, label text NOT NULL, jars bigint NOT NULL);
COPY public.shelves (id, label, jars) FROM stdin;
1	it's; DROP TABLE shelves; /*	2
\.
ALTER TABLE ONLY public.shelves ADD CONSTRAINT shelves_pkey PRIMARY KEY (id);
<ALTER TABLE ONLY public.shelves ADD CONSTRAINT one_label UNIQUE (label);>
\unrestrict abc
";

const MYSQLDUMP: &str = r"-- MySQL dump 10.13  Distrib 8.4.0
/*!40101 SET NAMES utf8mb4 */;
# Table structure; it's generated
DROP TABLE IF EXISTS `shelves`;
CREATE TABLE `shelves` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `label` varchar(40) NOT NULL COMMENT 'it\'s shown',
  `jars` bigint NOT NULL,
  <UNIQUE KEY `label` (`label`) /*!80000 INVISIBLE */,>
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 /*!50100 PARTITION BY KEY () */;
LOCK TABLES `shelves` WRITE;
INSERT INTO `shelves` VALUES (1,'it\'s; \\',2),(2,'#',3);
INSERT IGNORE INTO `shelves` VALUES (3,'c',4);
UNLOCK TABLES;
";

const SQLITE_SCHEMA: &str = r#"CREATE TABLE IF NOT EXISTS "shelves"(id INTEGER PRIMARY KEY AUTOINCREMENT,
  [label] TEXT NOT NULL, jars INTEGER NOT NULL);
CREATE TABLE sqlite_sequence(name,seq);
CREATE VIEW full AS SELECT id FROM shelves
/* full(id) */;
<CREATE UNIQUE INDEX one_label ON shelves(label);>
"#;

/// Each has a unique key on `label` between `<` and `>`.
fn schemas() -> Vec<(&'static str, String)> {
    let columns = "(id BIGINT PRIMARY KEY, label TEXT NOT NULL <UNIQUE>, jars BIGINT NOT NULL)";
    let plain = format!("CREATE TABLE shelves {columns}");
    let sections = |up: &str, down: &str| format!("{up}\n{plain};\n{down}\nDROP TABLE shelves;\n");
    let postgres = [
        plain.clone(),
        plain.to_lowercase(),
        plain.to_uppercase(),
        plain.replace(' ', "\t"),
        plain
            .replace("shelves", r#""public"."shelves""#)
            .replace("label", r#""label""#),
        format!("/* größe; */ CREATE TABLE 棚 (größe INT); -- it's\n{plain};"),
        sections("-- migrate:up", "-- migrate:down"),
        sections("-- +goose Up", "-- +goose Down"),
        PG_DUMP.to_owned(),
    ];
    let others = [
        ("mysql", MYSQLDUMP.to_owned()),
        ("sqlite", SQLITE_SCHEMA.to_owned()),
    ];
    postgres
        .map(|it| ("postgres", it))
        .into_iter()
        .chain(others)
        .collect()
}

#[test]
fn a_key_is_found_on_its_line_however_the_schema_is_written() {
    for (engine, schema) in schemas() {
        let code = match engine {
            "mysql" => CHECK_THEN_INSERT.replace("Pg", "MySql").replace("$1", "?"),
            "sqlite" => CHECK_THEN_INSERT.replace("Pg", "Sqlite"),
            _ => CHECK_THEN_INSERT.to_owned(),
        };
        let tree = Tree::package(&code);
        tree.write("Cargo.toml", MANIFEST.replace("postgres", engine));
        let (before, rest) = schema.split_once('<').expect("a key");
        let (key, after) = rest.split_once('>').expect("its end");

        tree.write(MIGRATION, [before, after].concat());
        let run = lint(&tree);
        assert_eq!(run.findings(), KEY_IS_ABSENT, "{schema}");
        assert_reads_all(&run);

        tree.write(MIGRATION, [before, key, after].concat());
        let run = lint(&tree);
        assert_eq!(run.findings(), KEY_MAY_EXIST, "{schema}");
        assert_reads_all(&run);
        let json = run.json();
        let mut related = json["findings"][0]["related"]
            .as_array()
            .expect("a list")
            .iter();
        let label = related
            .find(|it| it["path"] == MIGRATION)
            .expect("the key is shown");
        assert_eq!(label["line"], before.matches('\n').count() + 1, "{schema}");
    }
}

#[test]
fn a_query_is_understood_however_it_is_written() {
    for (from, to) in [
        (
            "SELECT jars FROM shelves WHERE",
            "select JARS from Shelves where",
        ),
        (
            "UPDATE shelves SET jars",
            r#"UPDATE public.\"shelves\" SET \"jars\""#,
        ),
        (
            "SELECT jars FROM shelves",
            r"/* größe */ -- it's\n\tSELECT s.jars FROM public.shelves s",
        ),
        ("id = $2", "id = $2;"),
    ] {
        let run = lint(&Tree::package(&LOST_UPDATE.replace(from, to)));
        assert_eq!(run.findings(), LOST_UPDATE_FOUND, "{to}");
        assert_reads_all(&run);
    }
}

#[test]
fn a_shebang_tabs_and_other_alphabets_leave_the_place_right() {
    let translate = |text: &str| text.replace("jars", "größe").replace("shelves", "棚");
    let code = translate(LOST_UPDATE).replace("    sqlx::query(", "\tlet 数 = sqlx::query(");
    let tree = Tree::package(&format!("\u{feff}#!/usr/bin/env cargo 'script\n{code}"));
    tree.write(MIGRATION, translate(SCHEMA));
    let run = lint(&tree);
    assert_eq!(run.findings(), ["src/lib.rs:4 error read-modify-write"]);
    assert_eq!(run.json()["findings"][0]["column"], 10);
    assert_reads_all(&run);
}

#[test]
fn a_script_is_placed_by_characters() {
    let script = "SELECT jars FROM shelves WHERE id = :id \\gset\r\n\
        \t/* é */ UPDATE shelves SET jars = :jars + 1 WHERE id = :id";
    let tree = Tree::package("");
    tree.write("restock.sql", script);
    let run = lint(&tree);
    assert_eq!(run.findings(), ["restock.sql:2 error read-modify-write"]);
    assert_eq!(run.json()["findings"][0]["column"], 10);
}

#[test]
fn paths_may_have_spaces() {
    let tree = Tree::new(&[]);
    tree.add_package("my shop", "#[path = \"jam jars.rs\"]\nmod jars;\n");
    tree.write("my shop/src/jam jars.rs", LOST_UPDATE);
    let found = ["my shop/src/jam jars.rs:3 error read-modify-write"];
    assert_eq!(tree.findings(&["my shop"]), found);
}

#[test]
fn every_edition_is_read() {
    for (edition, statements) in [
        (
            "2015",
            "let dyn = try!(f()); let async = 1; let b: Box<Fn() + Send> = g(); match 1 { 0...9 => {} _ => {} }",
        ),
        (
            "2018",
            "let gen = r#try!(f()); let r#async = async move { 1 };",
        ),
        (
            "2021",
            "let Some(name) = f(c\"a\") else { return Ok(()) }; let n = const { 1 };",
        ),
        (
            "2024",
            "if let Some(a) = f() && a > 1 { g(async || &raw const a, r#gen); } unsafe extern \"C\" { safe fn h(); }",
        ),
    ] {
        let tree = Tree::package(&LOST_UPDATE.replacen("{\n", &format!("{{ {statements}\n"), 1));
        let with_edition = format!("edition = \"{edition}\"\nversion");
        tree.write("Cargo.toml", MANIFEST.replacen("version", &with_edition, 1));
        let run = lint(&tree);
        assert_reads_all(&run);
        assert_eq!(run.findings(), LOST_UPDATE_FOUND, "{edition}");
    }
}

#[test]
fn what_only_looks_like_an_item_is_no_fault() {
    let others = r##"
        fn icon() { html! { svg { use href="#jar" {} } } }
        fn derive() { quote! { use #path; impl #name } }
        macro_rules! page { ($($t:tt)*) => { fn page() { html! { $($t)* } } } }
        page!(svg { use href="#jar" {} });
    "##;
    assert_reads_all(&lint(&Tree::package(&[LOST_UPDATE, others].concat())));
}

#[test]
fn a_command_is_an_understood_statement() {
    let code = r#"pub fn pool() -> Options {
        Options::new().after_release(|conn, _| Box::pin(async move { conn.execute("UNLISTEN *;").await }))
    }
    pub async fn reset(pool: &sqlx::PgPool) { pool.execute("DISCARD ALL").await; }"#;
    let run = lint(&Tree::package(code));
    assert_reads_all(&run);
    assert_eq!(run.json()["coverage"]["queries_understood"], 2);
}

#[test]
fn a_collation_alone_proves_mysql() {
    for collation in ["COLLATE utf8mb4_0900_ai_ci", "COLLATE='utf8mb4_0900_bin'"] {
        let schema = format!("CREATE TABLE shelves (label VARCHAR(9)) {collation};");
        let run = lint(&Tree::new(&[("schema.sql", &schema)]));
        assert_eq!(text(&run.json()["coverage"]["engines"][0]), "MySQL");
    }
    let run = lint(&Tree::new(&[(
        "schema.sql",
        "CREATE TABLE at_0900_sharp (id INT);",
    )]));
    assert_contains(&run.stderr, "1 table ·");
}
