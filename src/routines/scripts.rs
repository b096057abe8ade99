//! Reads one file: its own statements, its named queries and its stored routines.

use super::builder::{Builder, Language, skipped};
use super::stored::{self, Event};
use super::{Lowered, MAX_SCRIPT_STATEMENTS, RoutineKind};
use crate::engine::Engine;
use crate::ir::ExprId;
use crate::project::Project;
use crate::schema::engines::{self, Votes};
use crate::schema::layout::{self, Role};
use crate::source::{FileId, Name, Span};
use crate::sql::{self, Cursor, RawStatement, Statement, Statements};

/// After this many statements, inserts of constants are taken for data.
const LONGEST_SCRIPT_WITH_DATA: usize = 500;

#[derive(Default)]
pub struct FileRoutines {
    /// What does not depend on later files.
    pub own: Lowered,
    pub events: Vec<Event>,
    /// It is a migration, a schema file or a dump.
    pub runs_once: bool,
}

/// What a first look at a file's statements leaves to be lowered.
#[derive(Default)]
struct Survey<'a> {
    /// Each with the name of the query that it starts, if any.
    statements: Vec<(Option<Name>, RawStatement<'a>)>,
    definitions: Vec<RawStatement<'a>>,
    votes: Votes,
    creates_tables: bool,
    has_request: bool,
}

pub fn read(project: &Project, file: FileId) -> FileRoutines {
    let source = project.sources.file(file);
    let mut read = FileRoutines::default();
    let in_migrations = source
        .path
        .parent()
        .is_some_and(layout::is_migration_folder);
    let is_step = matches!(layout::role(&source.path), Role::Step { .. });
    read.runs_once = in_migrations
        || (is_step && is_named_like_migration(&source.path))
        || engines::dump_engine(&source.text).is_some();
    let survey = survey(project, file, &mut read);
    read.runs_once |= survey.creates_tables && (is_step || !survey.has_request);
    if survey.definitions.is_empty() && survey.statements.is_empty() {
        return read;
    }
    let engine = survey.votes.decide(project, file);
    for definition in &survey.definitions {
        let tokens = definition.cursor();
        if !tokens.at("do") {
            read.events
                .extend(stored::events(tokens, file, engine).into_iter().flatten());
        } else if !read.runs_once {
            read.own
                .append(stored::anonymous_block(tokens, file).unwrap_or_default());
        }
    }
    for group in survey.statements.chunk_by(|_, next| next.0.is_none()) {
        let kind = match group[0].0 {
            Some(_) => RoutineKind::NamedQuery,
            None if read.runs_once => RoutineKind::Migration,
            None => RoutineKind::Script,
        };
        read.own
            .append(lower(group, kind, &source.text, file, engine));
    }
    read
}

/// A short number, as in `01_transfer.sql`, also orders scripts that are not migrations.
fn is_named_like_migration(path: &std::path::Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let digits = stem.bytes().take_while(u8::is_ascii_digit).count();
    digits == 0 || digits >= 3 || stem.ends_with("up")
}

fn survey<'a>(project: &'a Project, file: FileId, read: &mut FileRoutines) -> Survey<'a> {
    let text = &project.sources.file(file).text;
    let range = layout::up_section(text);
    let mut survey = Survey::default();
    survey.votes.count_header(text);
    let (mut previous_end, mut name) = (range.start, None);
    let mut has_read = false;
    let is_dump = engines::dump_engine(text).is_some();
    for statement in Statements::within(text, range, engines::lexing_hint(project, file)) {
        let span = Span::new(file, statement.range.start, statement.range.end);
        name = query_name(&text[previous_end..statement.range.start]).or(name);
        previous_end = statement.range.end;
        let tokens = statement.cursor();
        if let Some(fault) = &statement.fault {
            read.own
                .skipped
                .push(skipped(span, format!("SQL not understood: {fault}")));
            continue;
        }
        let is_short = survey.statements.len() < LONGEST_SCRIPT_WITH_DATA;
        // A dump may write its rows with a conflict clause.
        let is_dumped_row = is_dump && tokens.at_any(&["insert", "replace"]);
        if is_dumped_row || (is_data(tokens) && name.is_none() && !(has_read && is_short)) {
            continue;
        }
        survey.votes.count(tokens);
        if tokens.at_any(&["create", "alter", "drop", "do"]) {
            survey.creates_tables |= tokens.at("create table");
            let is_of_routine = ["function", "procedure", "trigger", "do", "drop"];
            if tokens
                .rest
                .iter()
                .take(12)
                .any(|it| it.is_any(&is_of_routine))
            {
                survey.definitions.push(statement);
            }
        } else if read.runs_once && !has_conflict_clause(tokens) {
        } else if survey.statements.len() < MAX_SCRIPT_STATEMENTS {
            let reads = tokens.at_any(&["select", "with"]) && tokens.contains("from");
            has_read |= reads || tokens.at_any(&["update", "delete"]);
            survey.has_request |= reads || tokens.rest.iter().any(sql::Token::is_placeholder);
            survey.statements.push((name.take(), statement));
        } else {
            let reason = format!("a script is read up to {MAX_SCRIPT_STATEMENTS} statements");
            read.own.skipped.push(skipped(span, reason));
            break;
        }
    }
    survey
}

fn has_conflict_clause(tokens: Cursor) -> bool {
    tokens.at_any(&["insert ignore", "insert or", "replace"])
        || (tokens.at_any(&["insert", "with"])
            && (tokens.contains("on conflict") || tokens.contains("on duplicate key")))
}

/// Whether it is a plain insert of constants.
fn is_data(tokens: Cursor) -> bool {
    let is_code = |token: &sql::Token| token.is_placeholder() || token.is_any(&["select", "on"]);
    tokens.at("insert into") && !tokens.rest.iter().any(is_code)
}

/// The name in a comment such as `-- name: find :one`, `--! find` or `/* @name find */`.
fn query_name(comments: &str) -> Option<Name> {
    let name = comments.lines().rev().find_map(|line| {
        let line = line.trim_start_matches([';', ' ', '\t']);
        let comment = line
            .strip_prefix("--")
            .or_else(|| line.strip_prefix("/*"))?;
        comment.strip_prefix('!').or_else(|| {
            let markers = ["name:", "@name ", ":name "];
            markers
                .iter()
                .find_map(|it| comment.trim_start().strip_prefix(it))
        })
    })?;
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_' && c != '-';
    let name = name.trim_start().split(is_separator).next()?;
    (!name.is_empty()).then(|| name.to_lowercase().into())
}

fn lower(
    group: &[(Option<Name>, RawStatement)],
    kind: RoutineKind,
    text: &str,
    file: FileId,
    engine: Option<Engine>,
) -> Lowered {
    let mut builder = Builder::new(file, Language::Plain);
    let statements = group.iter().map(|(_, statement)| statement);
    let kept =
        statements.filter(|it| kind != RoutineKind::Migration || has_conflict_clause(it.cursor()));
    let kept: Vec<_> = kept.collect();
    if kept.iter().any(|it| it.cursor().contains("row_count (")) {
        builder.found = Some(builder.temporary());
    }
    let mut steps = Vec::new();
    for statement in &kept {
        let is_captured = text[statement.range.end..]
            .trim_start()
            .starts_with("\\gset");
        steps.extend(match is_captured {
            true => Some(builder.capture_columns(statement)),
            false => builder.plain_statement(statement.cursor()),
        });
    }
    let does_work = |it: &&RawStatement| {
        matches!(
            sql::command(it.cursor()),
            None | Some(Statement::Call { .. })
        )
    };
    let mut lowered = Lowered::default();
    if let (Some(first), Some(last)) = (kept.first(), kept.last())
        && kept.iter().any(does_work)
    {
        let span = builder.span_of(first.range.start..last.range.end);
        let tail = steps.pop_if(|_| kind == RoutineKind::NamedQuery);
        let body = builder.finish(steps, tail, span);
        let name = group[0].0.unwrap_or_default();
        lowered
            .routines
            .push(stored::routine(name, kind, span, engine, body));
    }
    lowered
}

impl Builder {
    /// psql's `\gset` makes a variable of each column.
    fn capture_columns(&mut self, statement: &RawStatement) -> ExprId {
        let span = self.span(statement.cursor());
        let (result, slot) = (self.sql("", &[statement.cursor()], span), self.temporary());
        let mut steps = vec![self.store(slot, result, span)];
        let result = self.local(slot, span);
        let row = self.field(result, "0", span);
        if let Ok(Statement::Query(query)) = statement.parse(None).statement {
            for name in query.outputs.iter().filter_map(|output| output.name) {
                let variable = self.assigned(format!(":{name}").into());
                let column = self.field(row, &name, span);
                steps.push(self.store(variable, column, span));
            }
        }
        self.block(steps, None, span)
    }
}
