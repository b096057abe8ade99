//! The command line: what each mode does, and the exit status. Knows nothing of how races are found.

mod arguments;
mod console;
mod selection;
mod session;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

pub use arguments::Arguments;
pub use session::Session;

use self::arguments::FailOn;
use crate::report::baseline::Baseline;
use crate::report::terminal::{BOLD, counted, printable, style_of};
use crate::report::{self, Format, Locator, Report, catalogue, summary};
use crate::source::Span;
use crate::{analysis, finding::Severity, rules};

/// The parsers recurse. Their limits on nesting are set for a stack of this size.
pub const STACK_BYTES: usize = 64 << 20;

const FOUND: u8 = 1;
const COULD_NOT_CHECK: u8 = 2;

/// An error is a message for the user.
type Outcome = Result<ExitCode, String>;

pub fn run(arguments: &Arguments) -> ExitCode {
    let outcome = if let Some(shell) = arguments.completions {
        print_completions(shell)
    } else if arguments.list_rules {
        list_rules()
    } else if let Some(subject) = &arguments.explain {
        explain(subject, arguments)
    } else if arguments.show_schema {
        show_schema(arguments)
    } else {
        check(arguments)
    };
    outcome.unwrap_or_else(|message| fail(&message))
}

/// Says why the job could not be done, and gives the exit status for that.
pub fn fail(message: &str) -> ExitCode {
    let style = style_of(Severity::Error);
    console::tell(|out| writeln!(out, "{style}error{style:#}: {}", printable(message)));
    ExitCode::from(COULD_NOT_CHECK)
}

fn check(arguments: &Arguments) -> Outcome {
    let started = Instant::now();
    let directory = working_directory()?;
    let baseline = arguments
        .baseline
        .as_deref()
        .map(Baseline::read)
        .transpose()?;
    let mut report = Report::default();
    let mut misses_named_file = false;
    let checked = console::with_progress(|| -> Result<Vec<_>, String> {
        let sessions = Session::open_all(&arguments.paths, arguments)?.into_iter();
        let checked = sessions.map(|session| {
            misses_named_file |= session.misses_named_file();
            let analysis = analysis::run(&session.project, &session.options());
            session.report(analysis, &directory, &mut report)
        });
        Ok(checked.collect())
    })?;
    report.settle();
    if let Some(baseline) = baseline {
        baseline.apply(&mut report, |path, rule| {
            checked.iter().any(|it| it.covers(path, rule))
        });
    }

    if arguments.write_baseline.is_none() {
        print_report(&report, arguments.format())?;
    }
    console::tell(|out| summary::write(&report, started.elapsed(), out));
    match &arguments.write_baseline {
        Some(_) if misses_named_file || report.has_internal_error() => {
            Err("the run was incomplete, so no baseline was written".into())
        }
        Some(path) => write_baseline(&report, path),
        None if misses_named_file => Ok(COULD_NOT_CHECK.into()),
        None => Ok(status(&report, arguments.fail_on)),
    }
}

fn status(report: &Report, fail_on: FailOn) -> ExitCode {
    let mut severities = report.findings.iter().map(|finding| finding.severity);
    if report.has_internal_error() {
        COULD_NOT_CHECK.into()
    } else if severities.any(|severity| fail_on.is_reached_by(severity)) {
        FOUND.into()
    } else {
        ExitCode::SUCCESS
    }
}

fn print_report(report: &Report, format: Format) -> Result<(), String> {
    match format {
        Format::Text | Format::Short => console::print_styled(|out| report.write(format, out))?,
        _ => console::print(|out| report.write(format, out))?,
    }
    let summary_file = std::env::var_os("GITHUB_STEP_SUMMARY");
    if let Some(path) = summary_file.filter(|path| format == Format::Github && !path.is_empty()) {
        let file = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path);
        let page = report::github::job_summary(report);
        // The annotations are out already, so this does not change the result.
        if let Err(error) = file.and_then(|mut file| file.write_all(page.as_bytes())) {
            console::tell(|out| writeln!(out, "cannot write the job summary: {error}"));
        }
    }
    Ok(())
}

fn write_baseline(report: &Report, path: &Path) -> Outcome {
    Baseline::write(report, path)?;
    let findings = counted(report.findings.len(), "finding", "findings");
    let path = printable(&path.to_string_lossy());
    console::tell(|out| writeln!(out, "wrote {findings} to {path}"));
    Ok(ExitCode::SUCCESS)
}

fn show_schema(arguments: &Arguments) -> Outcome {
    let started = Instant::now();
    let directory = working_directory()?;
    let mut report = Report::default();
    for session in Session::open_all(&arguments.paths, arguments)? {
        let analysis = analysis::run(&session.project, &session.options());
        let locator = Locator::new(&session.project, &directory);
        console::print_styled(|out| report::schema::write(&analysis.catalog, &locator, out))?;
        session.report_coverage(&analysis, &locator, &mut report);
    }
    close_inquiry(report, started)
}

fn explain(subject: &str, arguments: &Arguments) -> Outcome {
    if let Some((file, line)) = file_and_line(subject) {
        return explain_line(file, line, arguments);
    }
    let page = match subject {
        "decision-table" => rules::DECISION_TABLE,
        _ if Path::new(subject).is_file() => return Err(format!("name a line, as in {subject}:1")),
        _ => catalogue::find(subject)?.text,
    };
    console::print(|out| out.write_all(page.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

/// Takes `FILE:LINE:COLUMN` too, as a finding prints it.
fn file_and_line(subject: &str) -> Option<(&Path, usize)> {
    fn split(text: &str) -> Option<(&str, usize)> {
        let (file, number) = text.rsplit_once(':')?;
        Some((file, number.parse().ok()?))
    }
    let last = split(subject)?;
    let (file, line) = split(last.0).unwrap_or(last);
    Some((Path::new(file), line))
}

fn explain_line(file: &Path, line: usize, arguments: &Arguments) -> Outcome {
    let started = Instant::now();
    let directory = working_directory()?;
    let sessions = Session::open_all(&[file.to_owned()], arguments)?;
    let absolute = file.canonicalize().ok();
    let (session, id) = (sessions.iter())
        .find_map(|session| {
            let mut sources = session.project.sources.iter();
            let root = &session.project.root;
            let (id, _) = sources.find(|(_, it)| Some(root.join(&it.path)) == absolute)?;
            Some((session, id))
        })
        .ok_or_else(|| format!("{} cannot be read as Rust or SQL", file.display()))?;

    let locator = Locator::new(&session.project, &directory);
    let range = (locator.line_range(id, line))
        .ok_or_else(|| format!("{} has no line {line}", file.display()))?;
    // Without its indentation, the first line of a function lies inside the function.
    let code = session.project.sources.file(id).text[range.clone()].trim_start();
    let mut options = session.options();
    options.explain = Some(Span::new(id, range.end - code.len(), range.end));
    let analysis = analysis::run(&session.project, &options);
    let Some(explanation) = &analysis.explanation else {
        let skipped = analysis.skipped.iter().filter(|it| it.span.file == id);
        let reasons: String = skipped
            .map(|it| format!("; skipped: {}", it.reason))
            .collect();
        return Err(format!(
            "no function was analysed at {}:{line}{reasons}",
            file.display()
        ));
    };
    console::print_styled(|out| report::explanation::write(explanation, &locator, out))?;
    let mut report = Report::default();
    session.report_coverage(&analysis, &locator, &mut report);
    close_inquiry(report, started)
}

/// Ends a mode that shows what was understood and lists no findings.
fn close_inquiry(mut report: Report, started: Instant) -> Outcome {
    report.settle();
    console::tell(|out| summary::write_coverage(&report, started.elapsed(), out));
    Ok(status(&report, FailOn::Never))
}

fn list_rules() -> Outcome {
    let width = catalogue::pages().map(|page| page.name.len()).max();
    let width = width.unwrap_or_default();
    console::print_styled(|out| {
        catalogue::pages().try_for_each(|page| {
            let (name, summary) = (page.name, page.summary());
            let state = if page.on_by_default { "on " } else { "off" };
            writeln!(out, "{BOLD}{name:width$}{BOLD:#}  {state}  {summary}")
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics if its stream fails.
    let mut script = Vec::new();
    let mut command = <Arguments as clap::CommandFactory>::command();
    clap_complete::generate(shell, &mut command, "racelint", &mut script);
    console::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}

fn working_directory() -> Result<PathBuf, String> {
    let directory = Path::new(".").canonicalize();
    directory.map_err(|error| format!("cannot find the working directory: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_internal_error_makes_skipped_input_a_failure() {
        for (is_internal, expected) in [(false, 0), (true, COULD_NOT_CHECK)] {
            let mut report = Report::default();
            report.skipped.push(report::Gap {
                path: "a.rs".to_owned(),
                line: 1,
                reason: String::new(),
                is_internal,
            });
            assert_eq!(status(&report, FailOn::Never), expected.into());
        }
    }
}
