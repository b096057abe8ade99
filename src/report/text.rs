//! The formats that people read in a terminal.

use std::io::{self, Write};

use super::snippet::Painter;
use super::terminal::{BOLD, FIX, printable, style_of};
use super::{Located, Report};
use crate::finding::Severity;

/// Steps that fit in this many columns share a line.
const MAX_INTERLEAVING_WIDTH: usize = 100;

/// Notes come first, on a line each, so that what fails the run is left on the screen.
pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (notes, graver): (Vec<_>, Vec<_>) =
        (report.findings.iter()).partition(|finding| finding.severity == Severity::Note);
    for note in &notes {
        let reason = note
            .notes
            .last()
            .map(|why| format!(" ({})", printable(why)));
        writeln!(out, "{}{}", one_line(note), reason.unwrap_or_default())?;
    }
    if !notes.is_empty() {
        writeln!(out)?;
    }
    let painter = Painter::new();
    (graver.iter()).try_for_each(|finding| write_block(finding, &painter, out))
}

pub(super) fn write_short(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    (report.findings.iter()).try_for_each(|finding| writeln!(out, "{}", one_line(finding)))
}

fn one_line(finding: &Located) -> String {
    let place = printable(&finding.primary.place.to_string());
    format!("{place}: {}: {}", tag(finding), printable(&finding.message))
}

fn tag(finding: &Located) -> String {
    let style = style_of(finding.severity);
    format!(
        "{style}{}[{}]{style:#}",
        finding.severity.name(),
        finding.rule
    )
}

fn write_block(finding: &Located, painter: &Painter, out: &mut dyn Write) -> io::Result<()> {
    let message = printable(&finding.message);
    writeln!(out, "{}: {BOLD}{message}{BOLD:#}", tag(finding))?;
    painter.write(&finding.excerpts, out)?;

    let steps: Vec<_> = finding
        .interleaving
        .iter()
        .map(|it| printable(it))
        .collect();
    let together = steps.join("    ");
    if together.chars().count() > MAX_INTERLEAVING_WIDTH {
        writeln!(out, "    {}", steps.join("\n    "))?;
    } else if !steps.is_empty() {
        writeln!(out, "    {together}")?;
    }
    for note in &finding.notes {
        writeln!(out, "  {BOLD}note{BOLD:#}: {}", printable(note))?;
    }
    for (index, line) in finding.fix_lines().iter().enumerate() {
        let line = printable(line);
        match line.split_once(':') {
            Some((name, rest)) if index == 0 => writeln!(out, "  {FIX}{name}{FIX:#}:{rest}")?,
            _ if line.is_empty() => writeln!(out)?,
            _ => writeln!(out, "      {line}")?,
        }
    }
    writeln!(out)
}
