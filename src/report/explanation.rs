//! What `--explain FILE:LINE` prints.

use std::io::{self, Write};

use super::Locator;
use super::terminal::{BOLD, DIM, printable};
use crate::analysis::Explanation;

pub fn write(explanation: &Explanation, locator: &Locator, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}", printable(&explanation.function))?;
    for section in &explanation.sections {
        writeln!(out, "\n{BOLD}{}{BOLD:#}", section.title)?;
        if section.entries.is_empty() {
            writeln!(out, "  none")?;
        }
        for entry in &section.entries {
            let place = printable(&locator.place(entry.span).to_string());
            writeln!(out, "  {DIM}{place}{DIM:#}  {}", printable(&entry.headline))?;
            for line in entry.details.iter().flat_map(|detail| detail.lines()) {
                writeln!(out, "      {}", printable(line))?;
            }
        }
    }
    Ok(())
}
