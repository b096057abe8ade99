//! Draws an excerpt with miette. Knows nothing of the rest of a finding.

use std::fmt;
use std::io::{self, Write};

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError,
    MietteSpanContents, SourceCode, SourceSpan, SpanContents,
};

use super::excerpt::{Excerpt, Passage};
use super::terminal::printable;

pub(super) struct Painter(GraphicalReportHandler);

impl Painter {
    pub fn new() -> Self {
        let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode());
        Self(handler.without_primary_span_start())
    }

    /// One frame for each file, with their margins in line.
    pub fn write(&self, excerpts: &[Excerpt], out: &mut dyn Write) -> io::Result<()> {
        let digits = |passage: &Passage| passage.lines.end().ilog10() as usize + 1;
        let passages = excerpts.iter().flat_map(|excerpt| &excerpt.passages);
        let margin = passages.map(digits).max().unwrap_or_default();
        for excerpt in excerpts {
            let title = printable(&excerpt.place.to_string());
            for (index, passage) in excerpt.passages.iter().enumerate() {
                let mut drawn = String::new();
                let frame = Frame {
                    title: &title,
                    passage,
                };
                (self.0.render_report(&mut drawn, &frame)).map_err(io::Error::other)?;

                // miette draws a headline, a top, the lines and a bottom, and cannot leave lines
                // out of a frame. So the frames of one file's passages are joined.
                let mut rows = drawn.lines().skip(1).collect::<Vec<_>>();
                if index + 1 < excerpt.passages.len() {
                    rows.pop();
                }
                if index > 0 {
                    rows.remove(0);
                    writeln!(out, " {:margin$} ⋮", "")?;
                }
                let indent = margin - digits(passage);
                for row in rows {
                    writeln!(out, "{:indent$}{}", "", row.trim_end())?;
                }
            }
        }
        Ok(())
    }
}

/// A passage as a miette diagnostic that is its own source.
#[derive(Debug)]
struct Frame<'a> {
    title: &'a str,
    passage: &'a Passage,
}

impl fmt::Display for Frame<'_> {
    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Frame<'_> {}

impl Diagnostic for Frame<'_> {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.passage.labels.iter().map(|(range, text)| {
            let text = Some(text.clone()).filter(|text| !text.is_empty());
            LabeledSpan::new_with_span(text, range.clone())
        })))
    }
}

impl SourceCode for Frame<'_> {
    /// Always the whole passage, which is already cut to size.
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let Passage { lines, text, .. } = self.passage;
        Ok(Box::new(MietteSpanContents::new_named(
            self.title.to_owned(),
            text.as_bytes(),
            (0..text.len()).into(),
            lines.start() - 1,
            0,
            lines.clone().count(),
        )))
    }
}
