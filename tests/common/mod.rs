//! Scratch projects, and running racelint on them.
#![allow(dead_code, reason = "each test binary uses a part of this")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use racelint::analysis::Analysis;
use racelint::cli::{Arguments, Session};
use racelint::source::Sources;
use serde_json::Value;

pub const MANIFEST: &str = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\n\n\
    [dependencies]\nsqlx = { version = \"0.9\", features = [\"postgres\"] }\n";

pub const SCHEMA: &str =
    "CREATE TABLE shelves (id BIGINT PRIMARY KEY, label TEXT NOT NULL, jars BIGINT NOT NULL);\n";

/// A `read-modify-write` error, which is reported at line 3, column 5.
pub const LOST_UPDATE: &str = r#"pub async fn restock(pool: &sqlx::PgPool, id: i64) -> sqlx::Result<()> {
    let jars: i64 = sqlx::query_scalar("SELECT jars FROM shelves WHERE id = $1").bind(id).fetch_one(pool).await?;
    sqlx::query("UPDATE shelves SET jars = $1 WHERE id = $2").bind(jars + 1).bind(id).execute(pool).await?;
    Ok(())
}
"#;

pub fn testdata() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata")
}

/// Folders of `testdata/` that hold no cases.
const NOT_GROUPS: &[&str] = &["demo"];

/// The marked projects in `testdata/`.
pub fn cases() -> Vec<PathBuf> {
    let mut groups = folders(&testdata());
    groups.retain(|group| !NOT_GROUPS.iter().any(|name| group.ends_with(name)));
    groups.iter().flat_map(|group| folders(group)).collect()
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).expect("a folder");
    let mut paths: Vec<_> = entries.map(|it| it.expect("an entry").path()).collect();
    paths.retain(|path| path.is_dir());
    paths.sort();
    paths
}

/// A message for each span that is not a range of characters in its file.
pub fn stray_spans(analysis: &Analysis, sources: &Sources) -> Vec<String> {
    let of_findings = analysis.findings.iter().flat_map(|finding| {
        let labels = finding.related.iter().chain([&finding.primary]);
        labels
            .map(|label| label.span)
            .chain(finding.scopes.iter().copied())
    });
    of_findings
        .chain(analysis.skipped.iter().map(|skipped| skipped.span))
        .filter(|span| {
            let file = sources.files.get(span.file.0 as usize);
            file.is_none_or(|file| {
                file.text
                    .get(span.start as usize..span.end as usize)
                    .is_none()
            })
        })
        .map(|span| format!("{span:?} does not lie inside its file"))
        .collect()
}

/// Reads the one project at `path`, as the binary would.
pub fn open(path: &Path) -> Session {
    let arguments = Arguments::parse_from(["racelint"]);
    let mut sessions = Session::open_all(&[path.to_owned()], &arguments).expect("it opens");
    assert_eq!(sessions.len(), 1, "{} is one project", path.display());
    sessions.remove(0)
}

/// A temporary folder.
pub struct Tree {
    pub root: PathBuf,
    _guard: tempfile::TempDir,
}

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let guard = tempfile::tempdir().expect("a temporary folder");
        let tree = Self {
            root: guard.path().canonicalize().expect("it exists"),
            _guard: guard,
        };
        for (path, text) in files {
            tree.write(path, text);
        }
        tree
    }

    /// A package with [`SCHEMA`], and `code` in `src/lib.rs`.
    pub fn package(code: &str) -> Self {
        let tree = Self::new(&[]);
        tree.add_package(".", code);
        tree
    }

    pub fn add_package(&self, folder: &str, code: &str) {
        self.write(&format!("{folder}/Cargo.toml"), MANIFEST);
        self.write(&format!("{folder}/migrations/0001_shelves.sql"), SCHEMA);
        self.write(&format!("{folder}/src/lib.rs"), code);
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path: PathBuf = self.root.join(path).components().collect();
        fs::create_dir_all(path.parent().expect("a parent")).expect("folders are made");
        fs::write(path, content).expect("the file is written");
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).expect("the file is there")
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_in(".", arguments)
    }

    pub fn run_in(&self, folder: &str, arguments: &[&str]) -> Run {
        Run::of(racelint(&self.root.join(folder)).args(arguments))
    }

    /// Each finding of a run, as `path:line severity rule`.
    pub fn findings(&self, arguments: &[&str]) -> Vec<String> {
        self.run(&[&["--format", "json"], arguments].concat())
            .findings()
    }
}

/// The binary, in an environment that is neither CI nor asks for colour.
pub fn racelint(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_racelint"));
    for name in [
        "GITHUB_ACTIONS",
        "GITHUB_STEP_SUMMARY",
        "NO_COLOR",
        "CLICOLOR",
        "CLICOLOR_FORCE",
    ] {
        command.env_remove(name);
    }
    command.current_dir(folder);
    command
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("it starts");
        Self {
            status: output.status.code().expect("no signal ends it"),
            stdout: String::from_utf8(output.stdout).expect("stdout is UTF-8"),
            stderr: String::from_utf8(output.stderr).expect("stderr is UTF-8"),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn findings(&self) -> Vec<String> {
        self.list("findings", |it| {
            format!("{} {}", text(&it["severity"]), text(&it["rule"]))
        })
    }

    /// Each skipped input, as `path:line reason`.
    pub fn skipped(&self) -> Vec<String> {
        self.list("skipped", |it| text(&it["reason"]).to_owned())
    }

    fn list(&self, key: &str, describe: impl Fn(&Value) -> String) -> Vec<String> {
        let json = self.json();
        let items = json[key].as_array().expect("a list").iter();
        (items.map(|it| format!("{}:{} {}", text(&it["path"]), it["line"], describe(it)))).collect()
    }

    /// Asserts that the run could not do its job, and says `why`.
    #[track_caller]
    pub fn assert_refused(&self, why: &str) {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{self:?}");
        assert_contains(&self.stderr, why);
    }
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn assert_contains(whole: &str, part: &str) {
    assert!(whole.contains(part), "{part:?} is not in:\n{whole}");
}
