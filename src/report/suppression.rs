//! `racelint: ignore[rule] reason` comments: which findings they hide, and what is wrong with them.

use std::collections::BTreeMap;
use std::ops::Range;

use memchr::memmem;

use super::catalogue::{self, INVALID_SUPPRESSION, UNUSED_SUPPRESSION};
use super::{Locator, comments};
use crate::finding::{Finding, Fix, Label, Severity};
use crate::source::{FileId, Span};

const MARKER: &str = "racelint:";
const FORM: &str = "write `racelint: ignore[rule] reason`";

/// The suppressions of the files whose findings are reported.
pub struct Suppressions<'a> {
    locator: &'a Locator<'a>,
    files: BTreeMap<FileId, Annotated<'a>>,
    invalid: Vec<Finding>,
}

struct Annotated<'a> {
    text: &'a str,
    /// See [`comments::Scan::code`].
    code: Vec<u8>,
    suppressions: Vec<Suppression>,
}

struct Suppression {
    comment: Span,
    rule: &'static str,
    /// The line of code that it stands on or directly above.
    line: Option<usize>,
    follows_code: bool,
    is_used: bool,
}

impl<'a> Suppressions<'a> {
    pub fn read(locator: &'a Locator<'a>, files: impl Iterator<Item = FileId>) -> Self {
        let mut all = Self {
            locator,
            files: BTreeMap::new(),
            invalid: Vec::new(),
        };
        let marker = memmem::Finder::new(MARKER);
        for id in files {
            let file = locator.sources().file(id);
            if marker.find(file.text.as_bytes()).is_none() {
                continue;
            }
            let scan = comments::scan(&file.text, file.language);
            let mut annotated = Annotated {
                text: &file.text,
                code: scan.code,
                suppressions: Vec::new(),
            };
            for comment in scan.comments {
                all.read_comment(id, &mut annotated, comment);
            }
            all.files.insert(id, annotated);
        }
        all
    }

    fn read_comment(&mut self, id: FileId, file: &mut Annotated, range: Range<usize>) {
        let Some(directive) = directive(&file.text[range.clone()]) else {
            return;
        };
        let comment = Span::new(id, range.start, range.end);
        let mut complain = |message: String| {
            self.invalid
                .push(problem(INVALID_SUPPRESSION, comment, message, FORM));
        };
        let list = directive.strip_prefix("ignore").map(str::trim_start);
        let Some((rules, reason)) = list.and_then(|it| it.strip_prefix('[')?.split_once(']'))
        else {
            return complain("this comment is not a well-formed suppression".to_owned());
        };
        if !reason.contains(char::is_alphanumeric) {
            complain("this suppression gives no reason".to_owned());
        }

        let own_line = self.locator.line_of(id, range.start);
        let line_start = self
            .locator
            .line_range(id, own_line)
            .map_or(0, |it| it.start);
        let follows_code = file.code_start(line_start) < range.start;
        let line = match follows_code {
            true => Some(own_line),
            false => (file.code_directly_after(range.end)).map(|at| self.locator.line_of(id, at)),
        };
        for name in rules.split(',') {
            match catalogue::find(name.trim()) {
                Ok(page) => file.suppressions.push(Suppression {
                    comment,
                    rule: page.name,
                    line,
                    follows_code,
                    is_used: false,
                }),
                Err(message) => complain(message),
            }
        }
    }

    /// Whether a comment hides the finding. Each one that does counts as used.
    pub fn hide(&mut self, finding: &Finding) -> bool {
        let primary = finding.primary.span;
        let Some(file) = self.files.get_mut(&primary.file) else {
            return false;
        };
        let line_of = |offset: usize| self.locator.line_of(primary.file, offset);
        let scopes = finding.scopes.iter().filter(|it| it.file == primary.file);
        let first_lines: Vec<_> = (scopes.clone())
            .map(|scope| line_of(file.code_start(scope.start as usize)))
            .collect();
        let innermost_end = scopes
            .take(1)
            .map(|it| line_of(self.locator.range(*it).end))
            .next();
        let own_lines = line_of(primary.start as usize)..=line_of(self.locator.range(primary).end);

        let mut is_hidden = false;
        for suppression in file
            .suppressions
            .iter_mut()
            .filter(|it| it.rule == finding.rule)
        {
            let applies = suppression.line.is_some_and(|line| {
                own_lines.contains(&line)
                    || first_lines.contains(&line)
                    || (suppression.follows_code && Some(line) == innermost_end)
            });
            suppression.is_used |= applies;
            is_hidden |= applies;
        }
        is_hidden
    }

    /// The comments that are invalid or hid nothing. `was_checked` says whether a rule could have
    /// reported anything in a file.
    pub fn problems(self, was_checked: impl Fn(FileId, &str) -> bool) -> Vec<Finding> {
        let suppressions = self.files.values().flat_map(|file| &file.suppressions);
        let unused = suppressions
            .filter(|it| !it.is_used && was_checked(it.comment.file, it.rule))
            .map(|it| {
                let message = format!("this suppression of `{}` hides nothing", it.rule);
                let fix = "remove it, or move it onto or directly above the reported statement";
                problem(UNUSED_SUPPRESSION, it.comment, message, fix)
            });
        self.invalid.into_iter().chain(unused).collect()
    }
}

impl Annotated<'_> {
    /// The first offset from `at` on that is not white space, a comment or an attribute.
    fn code_start(&self, mut at: usize) -> usize {
        let mut depth = 0_usize;
        while let Some(rest @ [_, ..]) = self.code.get(at..) {
            match rest {
                [b'#', b'[', ..] if depth == 0 => (at, depth) = (at + 1, 1),
                [b'[', ..] if depth > 0 => depth += 1,
                [b']', ..] if depth > 0 => depth -= 1,
                [byte, ..] if depth == 0 && !byte.is_ascii_whitespace() => break,
                _ => {}
            }
            at += 1;
        }
        at
    }

    /// The start of the next code, unless a blank line comes first.
    fn code_directly_after(&self, at: usize) -> Option<usize> {
        let start = self.code_start(at);
        let mut lines_between = self.text.get(at..start)?.split('\n').skip(1).peekable();
        while let Some(line) = lines_between.next() {
            if line.trim().is_empty() && lines_between.peek().is_some() {
                return None;
            }
        }
        Some(start)
    }
}

/// What follows the marker. A doc comment is prose, and keeps a `/` or `!` in front of it.
fn directive(comment: &str) -> Option<&str> {
    let body = ["//", "--", "/*", "#"]
        .iter()
        .find_map(|it| comment.strip_prefix(it))?;
    Some(body.trim_start().strip_prefix(MARKER)?.trim())
}

fn problem(rule: &'static str, span: Span, message: String, fix: &str) -> Finding {
    Finding {
        rule,
        severity: Severity::Warning,
        message,
        primary: Label {
            span,
            text: String::new(),
        },
        related: Vec::new(),
        interleaving: Vec::new(),
        notes: Vec::new(),
        fix: Fix {
            name: "correction",
            text: fix.to_owned(),
            sql: Vec::new(),
        },
        function: String::new(),
        tables: Vec::new(),
        scopes: Vec::new(),
    }
}
