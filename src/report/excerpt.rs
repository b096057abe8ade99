//! Cuts the few short lines that a finding shows out of its files, so that drawing them costs the
//! same wherever they stand and however long they are. Knows nothing of how they are drawn.

use std::ops::{Range, RangeInclusive};

use super::terminal::{printable, push_printable};
use super::{Locator, Place};
use crate::finding::{Finding, Label};
use crate::source::FileId;

/// The most lines of one span that are shown.
const MAX_SPAN_LINES: usize = 6;

/// Labels with at most this many lines between them share a passage.
const MAX_LINES_BETWEEN: usize = 2;

/// Of a longer line, only the bytes around the start of each label are shown.
const MAX_LINE_BYTES: usize = 200;
const BYTES_BEFORE_LABEL: usize = 30;
const BYTES_FROM_LABEL: usize = 100;

/// What is shown of one file.
#[derive(Clone, Debug)]
pub(super) struct Excerpt {
    /// Of the primary label, or in another file of the first one.
    pub place: Place,
    pub passages: Vec<Passage>,
}

/// Consecutive lines, clipped and safe to print.
#[derive(Clone, Debug)]
pub(super) struct Passage {
    pub lines: RangeInclusive<usize>,
    pub text: String,
    /// Ranges in `text`, with what to say about each.
    pub labels: Vec<(Range<usize>, String)>,
}

/// A label, with its span cut to the lines that are shown.
struct Shown<'a> {
    text: &'a str,
    bytes: Range<usize>,
    lines: RangeInclusive<usize>,
}

/// The primary label's file comes first.
pub(super) fn of_finding(finding: &Finding, locator: &Locator) -> Vec<Excerpt> {
    let mut by_file: Vec<Vec<&Label>> = Vec::new();
    for label in std::iter::once(&finding.primary).chain(&finding.related) {
        let same_file = |labels: &&mut Vec<&Label>| labels[0].span.file == label.span.file;
        match by_file.iter_mut().find(same_file) {
            Some(labels) if labels.contains(&label) => {}
            Some(labels) => labels.push(label),
            None => by_file.push(vec![label]),
        }
    }
    for labels in &mut by_file[1..] {
        labels.sort_by_key(|label| label.span);
    }
    let excerpts = by_file.iter().map(|labels| of_file(labels, locator));
    excerpts.collect()
}

fn of_file(labels: &[&Label], locator: &Locator) -> Excerpt {
    let file = labels[0].span.file;
    let mut shown: Vec<_> = labels.iter().map(|label| cut(label, locator)).collect();
    shown.sort_by_key(|label| label.bytes.start);

    let mut groups: Vec<(RangeInclusive<usize>, Vec<Shown>)> = Vec::new();
    for label in shown {
        match groups.last_mut() {
            Some((lines, group)) if *label.lines.start() <= lines.end() + MAX_LINES_BETWEEN + 1 => {
                *lines = *lines.start()..=*lines.end().max(label.lines.end());
                group.push(label);
            }
            _ => groups.push((label.lines.clone(), vec![label])),
        }
    }
    let passages = groups.into_iter();
    Excerpt {
        place: locator.place(labels[0].span),
        passages: passages
            .map(|(lines, group)| passage(file, lines, &group, locator))
            .collect(),
    }
}

fn cut<'a>(label: &'a Label, locator: &Locator) -> Shown<'a> {
    let file = label.span.file;
    let bytes = locator.range(label.span);
    let first = locator.line_of(file, bytes.start);
    let last = (locator.line_of(file, bytes.end)).min(first + MAX_SPAN_LINES - 1);
    let last_end = locator.line_range(file, last).map_or(0, |line| line.end);
    Shown {
        text: &label.text,
        bytes: bytes.start.min(last_end)..bytes.end.min(last_end),
        lines: first..=last,
    }
}

fn passage(
    file: FileId,
    lines: RangeInclusive<usize>,
    labels: &[Shown],
    locator: &Locator,
) -> Passage {
    let source = &locator.sources().file(file).text;
    let mut text = String::new();
    // Where each character that is kept, and the end of each kept stretch, stands in both texts.
    let mut offsets = Vec::new();
    for line in lines
        .clone()
        .filter_map(|line| locator.line_range(file, line))
    {
        let mut reached = line.start;
        for window in windows(&line, labels) {
            let start = source.floor_char_boundary(window.start).max(reached);
            let end = source.floor_char_boundary(window.end).max(start);
            if start > reached {
                text.push('…');
            }
            for (index, character) in source[start..end].char_indices() {
                offsets.push((start + index, text.len()));
                push_printable(&mut text, character);
            }
            offsets.push((end, text.len()));
            reached = end;
        }
        if reached < line.end {
            text.push('…');
        }
        text.push('\n');
    }
    let in_text = |offset: usize| {
        let kept_before = offsets.partition_point(|(in_source, _)| *in_source <= offset);
        offsets[kept_before.saturating_sub(1)].1
    };
    let labels = labels.iter().map(|label| {
        let range = in_text(label.bytes.start)..in_text(label.bytes.end);
        (range, printable(label.text))
    });
    Passage {
        labels: labels.collect(),
        lines,
        text,
    }
}

/// The stretches of a line that are shown, in order.
fn windows(line: &Range<usize>, labels: &[Shown]) -> Vec<Range<usize>> {
    let starts = labels.iter().map(|label| label.bytes.start);
    let mut windows: Vec<_> = starts
        .filter(|start| line.len() > MAX_LINE_BYTES && line.contains(start))
        .map(|start| {
            let from = start.saturating_sub(BYTES_BEFORE_LABEL).max(line.start);
            from..line.end.min(start + BYTES_FROM_LABEL)
        })
        .collect();
    if windows.is_empty() {
        windows.push(line.start..line.end.min(line.start + MAX_LINE_BYTES));
    }
    windows
}
