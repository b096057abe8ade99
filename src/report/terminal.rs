//! Styles, and making users' text harmless to a terminal. Knows nothing of findings' layout.

use anstyle::{AnsiColor, Style};

use crate::finding::Severity;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const FIX: Style = AnsiColor::Green.on_default().bold();

/// The most characters of one message, label or line of advice that a terminal is given.
const MAX_LINE_CHARACTERS: usize = 4000;

pub fn style_of(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Note => AnsiColor::Cyan,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Error => AnsiColor::Red,
    };
    colour.on_default().bold()
}

/// The text as one line of bounded length, in which nothing moves the cursor or sets a colour.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len().min(MAX_LINE_CHARACTERS));
    let mut characters = text.chars();
    for character in characters.by_ref().take(MAX_LINE_CHARACTERS) {
        push_printable(&mut line, character);
    }
    if characters.next().is_some() {
        line.push('…');
    }
    line
}

pub(super) fn push_printable(line: &mut String, character: char) {
    let reorders_or_breaks = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if (character.is_control() && character != '\t') || reorders_or_breaks {
        line.extend(character.escape_default());
    } else {
        line.push(character);
    }
}

/// Such as "1 file" and "2 files".
pub fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}
