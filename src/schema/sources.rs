//! Gathers DDL into sources: a folder of migrations, a loose file, or the Rust of a package.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::ddl::{self, Action, Change, Definition, Script};
use super::engines::{self, Votes};
use super::layout::{self, Role};
use super::{EmbeddedDdl, FileDefinitions};
use crate::engine::Engine;
use crate::project::Project;
use crate::source::{FileId, Language, Name, Skipped, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceKind {
    Migrations,
    File,
    Rust,
}

/// DDL whose order is known.
#[derive(Clone, Debug)]
pub struct Source {
    pub kind: SourceKind,
    pub origin: PathBuf,
    pub first_file: FileId,
    pub engine: Option<Engine>,
    pub votes: Votes,
    pub definitions: Vec<Definition>,
    pub creates: FxHashSet<Name>,
    /// The tables that it alters and does not create.
    pub needs: FxHashSet<Name>,
}

impl Source {
    fn new(
        project: &Project,
        kind: SourceKind,
        origin: &Path,
        scripts: Vec<(FileId, Script)>,
    ) -> Option<Self> {
        let first_file = scripts.first()?.0;
        let (mut votes, mut definitions) = (Votes::default(), Vec::new());
        for (_, mut script) in scripts {
            votes.add(script.votes);
            definitions.append(&mut script.definitions);
        }
        leave_out_foreign_tables(&mut definitions, kind);
        let (mut creates, mut needs) = (FxHashSet::default(), FxHashSet::default());
        for definition in &definitions {
            match &definition.change {
                Change::Create(table, _) => _ = creates.insert(table.name),
                Change::Alter(table, actions) => {
                    needs.insert(table.name);
                    creates.extend(actions.iter().filter_map(|action| match action {
                        Action::Rename(new) => Some(new.name),
                        _ => None,
                    }));
                }
                _ => {}
            }
        }
        needs.retain(|table| !creates.contains(table));
        (!definitions.is_empty()).then(|| Self {
            kind,
            origin: origin.to_owned(),
            first_file,
            engine: votes.decide(project, first_file),
            votes,
            definitions,
            creates,
            needs,
        })
    }
}

/// What is done to a table of another kind of database need not show which kind that is.
fn leave_out_foreign_tables(definitions: &mut Vec<Definition>, kind: SourceKind) {
    // One package's Rust may serve several databases, a file each.
    let key = |span: Span, table: Name| ((kind == SourceKind::Rust).then_some(span.file), table);
    let mut foreign = FxHashSet::default();
    definitions.retain(|it| {
        match &it.change {
            Change::Foreign(table) => _ = foreign.insert(key(it.span, *table)),
            Change::Create(table, _) => _ = foreign.remove(&key(it.span, table.name)),
            Change::Alter(table, _) | Change::Drop(table) => {
                return !foreign.contains(&key(it.span, table.name));
            }
            _ => {}
        }
        true
    });
}

fn only_creates(script: &Script) -> bool {
    script.definitions.iter().all(|it| match &it.change {
        Change::Alter(_, actions) => matches!(actions[..], [Action::AddUniqueIndex(_)]),
        change => matches!(change, Change::Create(..)),
    })
}

pub fn read_files(project: &Project) -> FileDefinitions {
    let files = project.sources.iter().filter(|(_, file)| {
        file.language == Language::Sql && layout::role(&file.path) != Role::Down
    });
    let files: Vec<_> = files.collect();
    let scripts = files.into_par_iter().map(|(id, file)| {
        let locate = |range: Range<usize>| Span::new(id, range.start, range.end);
        let hint = engines::lexing_hint(project, id);
        let mut script = ddl::read(&file.text, layout::up_section(&file.text), hint, &locate);
        script.votes.count_header(&file.text);
        (id, script)
    });
    FileDefinitions {
        scripts: scripts.collect(),
    }
}

/// Every source, without those of tests unless there is no other schema.
pub fn gather(
    project: &Project,
    files: FileDefinitions,
    embedded: Vec<EmbeddedDdl>,
    skipped: &mut Vec<Skipped>,
) -> Vec<Source> {
    let mut files = files.scripts;
    let embedded = embedded
        .into_par_iter()
        .map(|ddl| read_embedded(project, &ddl));
    let mut embedded: Vec<_> = embedded.collect();
    let counts = |file: FileId| !project.sources.file(file).is_test;
    let mut scripts = files.iter().chain(embedded.iter().map(|(_, it)| it));
    skipped.extend(scripts.clone().filter_map(|(_, it)| it.fault.clone()));
    let has_schema = scripts.any(|(file, script)| {
        let mut changes = script.definitions.iter().map(|it| &it.change);
        counts(*file) && changes.any(|change| matches!(change, Change::Create(..)))
    });
    if has_schema {
        files.retain(|(file, _)| counts(*file));
        embedded.retain(|(_, (file, _))| counts(*file));
    }
    let mut sources = file_sources(project, files);
    sources.extend(rust_sources(project, embedded));
    sources
}

fn file_sources(project: &Project, scripts: Vec<(FileId, Script)>) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut series = BTreeMap::<_, Vec<_>>::new();
    for (id, script) in scripts {
        let path = &project.sources.file(id).path;
        match layout::role(path) {
            Role::Step { folder, version } => {
                let steps = series.entry((folder, layout::backend(path))).or_default();
                steps.push((version, id, script));
            }
            _ => sources.extend(Source::new(
                project,
                SourceKind::File,
                path,
                vec![(id, script)],
            )),
        }
    }
    for ((folder, _), mut steps) in series {
        steps.sort_by(|left, right| left.0.cmp(&right.0));
        let scripts = steps.into_iter().map(|(_, id, it)| (id, it)).collect();
        sources.extend(Source::new(
            project,
            SourceKind::Migrations,
            folder,
            scripts,
        ));
    }
    sources
}

type EmbeddedScript = (Option<Engine>, (FileId, Script));

fn read_embedded(project: &Project, ddl: &EmbeddedDdl) -> EmbeddedScript {
    let file = ddl.span.file;
    let given = project.dialect_of(file).or(ddl.engine);
    let source = project.sources.text(ddl.span);
    let verbatim = source.find(&ddl.text);
    let locate = |range: Range<usize>| {
        let found = match verbatim {
            Some(offset) => Some(range.start + offset..range.end + offset),
            None => find_escaped(&ddl.text, range, source),
        };
        let start = ddl.span.start as usize;
        found.map_or(ddl.span, |it| {
            Span::new(file, start + it.start, start + it.end)
        })
    };
    let mut script = ddl::read(&ddl.text, 0..ddl.text.len(), given, &locate);
    // A literal that stops short is the start of a statement that the code goes on to build.
    for definition in &mut script.definitions {
        if let Change::Lost(reason) = &mut definition.change {
            definition.change = Change::Unreadable(std::mem::take(reason));
        }
    }
    let named = || engines::named_in(&project.sources.file(file).path);
    (
        given.or(script.votes.proven()).or_else(named),
        (file, script),
    )
}

/// Finds the start of a part of `text` in the literal that it came from, where escapes and
/// interpolation have moved it. Of equal lines, it picks the one with as many before it.
fn find_escaped(text: &str, range: Range<usize>, source: &str) -> Option<Range<usize>> {
    /// The search is quadratic, so a longer literal is shown whole.
    const MAX_SEARCHED: usize = 1 << 16;
    let part = text
        .get(range.clone())
        .filter(|_| source.len() < MAX_SEARCHED)?;
    let line = part.split(['\n', '"', '\\']).next()?;
    let line = line.split(crate::sql::HOLE).next()?.trim_end();
    let first_words = line
        .match_indices(' ')
        .nth(2)
        .map_or(line, |(at, _)| &line[..at]);
    [line, first_words].into_iter().find_map(|needle| {
        let earlier = text[..range.start].matches(needle).count();
        let (at, _) = source.match_indices(needle).nth(earlier)?;
        (!needle.is_empty()).then_some(at..at + needle.len())
    })
}

/// One source for each engine of each package. DDL of no known engine is meant for all of them.
fn rust_sources(project: &Project, scripts: Vec<EmbeddedScript>) -> Vec<Source> {
    let mut packages = BTreeMap::<_, Vec<EmbeddedScript>>::new();
    for script in scripts {
        let package = project.sources.file(script.1.0).package;
        packages.entry(package).or_default().push(script);
    }
    let mut sources = Vec::new();
    for mut scripts in packages.into_values() {
        scripts.retain(|(_, (_, script))| !script.definitions.is_empty());
        put_base_schema_first(project, &mut scripts);
        let mut engines: Vec<_> = scripts.iter().map(|(engine, _)| *engine).collect();
        engines.sort();
        engines.dedup();
        if engines.len() > 1 {
            engines.retain(Option::is_some);
        }
        for engine in engines {
            let own = scripts
                .iter()
                .filter(|(its, _)| its.is_none() || *its == engine);
            let own: Vec<_> = own.map(|(_, script)| script.clone()).collect();
            let paths = own
                .iter()
                .map(|(id, _)| project.sources.file(*id).path.as_path());
            let origin = paths.reduce(common_ancestor).unwrap_or(Path::new(""));
            sources.extend(
                Source::new(project, SourceKind::Rust, origin, own).map(|mut it| {
                    it.engine = engine.or(it.engine);
                    it
                }),
            );
        }
    }
    sources
}

/// A file that only creates tables runs before those that alter them, unless its name has a
/// version that says when it runs.
fn put_base_schema_first(project: &Project, scripts: &mut [EmbeddedScript]) {
    let altering = scripts
        .iter()
        .filter(|(_, (_, script))| !only_creates(script));
    let altering: FxHashSet<FileId> = altering.map(|(_, (file, _))| *file).collect();
    scripts.sort_by_cached_key(|(_, (file, _))| {
        match layout::role(&project.sources.file(*file).path) {
            Role::Step { folder, version } => (true, Some((folder, version))),
            _ => (altering.contains(file), None),
        }
    });
}

fn common_ancestor<'a>(left: &'a Path, right: &'a Path) -> &'a Path {
    let mut ancestors = left.ancestors();
    ancestors.find(|it| right.starts_with(it)).unwrap_or(left)
}
