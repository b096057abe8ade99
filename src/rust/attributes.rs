//! Reads attributes, with `cfg_attr` seen through. Knows nothing of what they are attached to.

use super::syntax::split;
use super::token::{Kind, Token, Tokens};

/// The attributes that stand in a row.
pub struct Attributes<'t, 'p> {
    /// What is between the brackets of each outer attribute.
    pub outer: Vec<&'t [Token<'p>]>,
    /// An inner attribute makes all that encloses it test code.
    pub encloser_is_test: bool,
    /// The position after the last of them.
    pub end: usize,
}

impl<'t, 'p> Attributes<'t, 'p> {
    pub fn at(tokens: &'t [Token<'p>], start: usize) -> Self {
        let mut found = Self {
            outer: Vec::new(),
            encloser_is_test: false,
            end: start,
        };
        while tokens.text(found.end) == "#" {
            let is_inner = tokens.text(found.end + 1) == "!";
            let bracket = found.end + 1 + usize::from(is_inner);
            if tokens.text(bracket) != "[" {
                break;
            }
            let content = tokens.inside(bracket);
            if is_inner {
                found.encloser_is_test |= content.text(0) == "cfg" && marks_test(content);
            } else {
                found.push(content);
            }
            found.end = tokens.after(bracket);
        }
        found
    }

    fn push(&mut self, content: &'t [Token<'p>]) {
        let mut at = self.outer.len();
        self.outer.push(content);
        while let Some(&attribute) = self.outer.get(at) {
            if attribute.text(0) == "cfg_attr" {
                let conditional = split(attribute.inside(1), ",").skip(1);
                self.outer
                    .splice(at..=at, conditional.filter(|inner| inner.text(0) != "cfg"));
            } else {
                at += 1;
            }
        }
    }

    pub fn is_test(&self) -> bool {
        self.outer.iter().any(|attribute| marks_test(attribute))
    }

    /// The last path segment of each derive.
    pub fn derives(&self) -> impl Iterator<Item = &'p str> {
        let lists = self
            .outer
            .iter()
            .filter(|attribute| attribute.text(0) == "derive");
        lists
            .flat_map(|attribute| split(attribute.inside(1), ","))
            .filter_map(|path| path.last().map(Token::word))
    }

    /// The value of `#[path = "…"]`.
    pub fn module_path(&self) -> Option<&'p str> {
        self.outer.iter().find_map(|attribute| match attribute {
            [key, _, value] if key.text == "path" => Some(value.quoted()),
            _ => None,
        })
    }
}

/// The last segment of an attribute's path, and the tokens after it.
pub fn name_and_rest<'t, 'p>(attribute: &'t [Token<'p>]) -> (&'p str, &'t [Token<'p>]) {
    let is_path = |token: &&Token| token.kind == Kind::Word || token.text == "::";
    let (path, rest) = attribute.split_at(attribute.iter().take_while(is_path).count());
    (path.last().map_or("", Token::word), rest)
}

fn marks_test(attribute: &[Token]) -> bool {
    match name_and_rest(attribute) {
        ("cfg", condition) => needs_test(condition),
        ("test" | "rstest" | "bench" | "proptest" | "quickcheck" | "fixture", _) => true,
        ("test_case" | "test_matrix" | "test_context", _) => true,
        (name, _) => name.ends_with("_test"),
    }
}

/// Whether a `cfg` condition names `test` outside any `not`.
pub fn needs_test(condition: &[Token]) -> bool {
    let mut at = 0;
    while at < condition.len() {
        at = match condition.text(at) {
            "test" | "doctest" => return true,
            "not" => condition.after(at + 1),
            _ => at + 1,
        };
    }
    false
}
