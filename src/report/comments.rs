//! Tells comments and literals from code, in Rust and SQL. Parses nothing else.

use std::ops::Range;

use memchr::memmem;

use crate::source::Language;

pub(super) struct Scan {
    pub comments: Vec<Range<usize>>,
    /// The text with each comment turned into spaces and each literal into quotes, byte for byte.
    pub code: Vec<u8>,
}

enum Piece {
    Comment,
    Literal,
    Code,
    /// PostgreSQL's `$tag$ … $tag$`, whose tag has this length. It usually holds a routine's code.
    DollarQuoted(usize),
}

pub(super) fn scan(text: &str, language: Language) -> Scan {
    let text = text.as_bytes();
    let mut scan = Scan {
        comments: Vec::new(),
        code: text.to_vec(),
    };
    // The closing tags ahead. No piece reaches past one, so a stray quote in a body ends with it.
    let mut closing_tags: Vec<Range<usize>> = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let limit = closing_tags.last().map_or(text.len(), |tag| tag.start);
        if let Some(tag) = closing_tags.pop_if(|_| at >= limit) {
            at = tag.end;
            continue;
        }
        let rest = &text[at..limit];
        let (piece, length) = match language {
            Language::Rust => rust_piece(rest),
            Language::Sql => sql_piece(rest),
        };
        let range = at..at + length.min(rest.len());
        at = range.end;
        match piece {
            Piece::Comment => {
                scan.code[range.clone()].fill(b' ');
                scan.comments.push(range);
            }
            Piece::Literal => scan.code[range].fill(b'"'),
            Piece::DollarQuoted(tag) => {
                closing_tags.push(range.end - tag..range.end);
                at = range.start + tag;
            }
            Piece::Code => {}
        }
    }
    scan
}

fn rust_piece(rest: &[u8]) -> (Piece, usize) {
    match rest {
        [b'/', b'/', ..] => (Piece::Comment, line_length(rest)),
        [b'/', b'*', ..] => (Piece::Comment, nested_comment_length(rest)),
        [b'"', ..] | [b'\'', b'\\', ..] => (Piece::Literal, quoted_length(rest, |_| true)),
        [b'\'', _, b'\'', ..] => (Piece::Literal, 3),
        // A character of several bytes, whose closing quote must not open anything.
        [b'\'', first, ..] if rest.get(1 + first.leading_ones() as usize) == Some(&b'\'') => {
            (Piece::Literal, 2 + first.leading_ones() as usize)
        }
        _ => {
            let word = word_length(rest);
            if !matches!(&rest[..word], b"r" | b"br" | b"cr") {
                return (Piece::Code, word.max(1));
            }
            let hashes = rest[word..].iter().take_while(|it| **it == b'#').count();
            if rest.get(word + hashes) != Some(&b'"') {
                return (Piece::Code, word);
            }
            let closing = [b"\"", &rest[word..word + hashes]].concat();
            let length = length_through(rest, word + hashes + 1, &closing);
            (Piece::Literal, length.unwrap_or(rest.len()))
        }
    }
}

fn sql_piece(rest: &[u8]) -> (Piece, usize) {
    match rest {
        [b'-', b'-', ..] => (Piece::Comment, line_length(rest)),
        // MySQL's comment, and not one of PostgreSQL's operators `#>`, `#>>` and `#-`.
        [b'#', b' ', ..] => (Piece::Comment, line_length(rest)),
        [b'/', b'*', ..] => {
            let length = length_through(rest, 2, b"*/");
            (Piece::Comment, length.unwrap_or(rest.len()))
        }
        // The dialect is not known here. `'\'` is whole in PostgreSQL and `'it\'s'` in MySQL, so
        // a backslash escapes a quote unless a value could end there.
        [b'\'' | b'"' | b'`', ..] => {
            let escapes = |after: &[u8]| match after {
                [quote, next, ..] if *quote == rest[0] => !b" \t\r\n,;)".contains(next),
                _ => true,
            };
            (Piece::Literal, quoted_length(rest, escapes))
        }
        [b'$', after @ ..] => {
            let tag = word_length(after) + 2;
            let is_tag = rest.get(tag - 1) == Some(&b'$');
            match is_tag.then(|| length_through(rest, tag, &rest[..tag])) {
                Some(Some(length)) => (Piece::DollarQuoted(tag), length),
                Some(None) => (Piece::Code, tag),
                None => (Piece::Code, 1),
            }
        }
        _ => (Piece::Code, word_length(rest).max(1)),
    }
}

fn word_length(rest: &[u8]) -> usize {
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    rest.iter().take_while(in_word).count()
}

fn line_length(rest: &[u8]) -> usize {
    memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len())
}

fn length_through(rest: &[u8], from: usize, closing: &[u8]) -> Option<usize> {
    Some(from + memmem::find(&rest[from..], closing)? + closing.len())
}

/// `escapes` is asked about what follows each backslash.
fn quoted_length(rest: &[u8], escapes: impl Fn(&[u8]) -> bool) -> usize {
    let mut at = 1;
    while at < rest.len() && rest[at] != rest[0] {
        at += 1 + usize::from(rest[at] == b'\\' && escapes(&rest[at + 1..]));
    }
    at + 1
}

fn nested_comment_length(rest: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < rest.len() {
        (at, depth) = match rest[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comments(text: &str, language: Language) -> Vec<&str> {
        let ranges = scan(text, language).comments.into_iter();
        ranges.map(|range| &text[range]).collect()
    }

    #[test]
    fn rust_literals_hold_no_comments() {
        let text =
            r##"f("\" // a", r#"" // b"#, '"', '\'', ['é','"'], &'x y); /* c /* d */ */ // e"##;
        assert_eq!(comments(text, Language::Rust), ["/* c /* d */ */", "// e"]);
    }

    #[test]
    fn sql_literals_hold_no_comments_but_routine_bodies_do() {
        let text = "SELECT 'a'' -- a', 'it\\'s -- b', '\\', $$it's$$; -- c\nDO $f$ -- d\n$f$; # e";
        assert_eq!(comments(text, Language::Sql), ["-- c", "-- d", "# e"]);
    }

    #[test]
    fn any_text_is_cut_at_character_boundaries() {
        let parts: Vec<_> = "' \" \\ / * - # $ $a$ r b é 😀 \n \t "
            .split(' ')
            .chain([" "])
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..12)
                .map(|_| parts[random.usize(..parts.len())])
                .collect();
            for language in [Language::Rust, Language::Sql] {
                assert!(
                    comments(&text, language).iter().all(|it| it.len() >= 2),
                    "{text}"
                );
            }
        }
    }
}
