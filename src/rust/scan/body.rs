//! Skims a body for its marks, the names that it mentions and the items inside it. Parses no
//! expression.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Scanner;
use crate::rust::Usage;
use crate::rust::attributes::Attributes;
use crate::rust::callers::Word;
use crate::rust::items::{BodySource, MentionKind, Mentions, ScopeId, Site};
use crate::rust::syntax::{
    element_end, is_inert, is_keyword, is_macro_call, item_end, item_head, split_expressions,
    starts_statement, turbofish_end,
};
use crate::rust::token::{Kind, Token, Tokens, is_capitalised};

const LONGEST_PATH: usize = 16;

/// Kept from body to body for the sake of its allocations.
pub struct Scratch<'p> {
    mentions: Mentions<'p>,
    marks: u32,
    seen: FxHashSet<u64>,
    /// Names that are bound somewhere in the body, so that they are not taken for functions.
    locals: FxHashSet<&'p str>,
    path: Vec<&'p str>,
}

impl<'p> Scratch<'p> {
    pub fn new() -> Self {
        const USUAL_MENTIONS: usize = 112;
        Self {
            mentions: Mentions {
                entries: Vec::with_capacity(USUAL_MENTIONS),
                words: Vec::with_capacity(2 * USUAL_MENTIONS),
                handles_futures: false,
            },
            marks: 0,
            seen: FxHashSet::with_capacity_and_hasher(USUAL_MENTIONS, FxBuildHasher),
            locals: FxHashSet::with_capacity_and_hasher(USUAL_MENTIONS / 2, FxBuildHasher),
            path: Vec::with_capacity(LONGEST_PATH),
        }
    }

    fn add(&mut self, kind: MentionKind, last: &str, path: &[&'p str]) {
        let (last, qualifiers) = (Word::of(last), path.split_last().map(|(_, before)| before));
        if self
            .seen
            .insert(FxBuildHasher.hash_one((kind, last, qualifiers)))
        {
            self.mentions.entries.push((kind, last, path.len() as u8));
            self.mentions.words.extend(path);
        }
    }
}

impl<'t, 'p> Scanner<'t, 'p> {
    /// Returns the body and its marks. Without a `scope`, as in a macro's rules, inner items count
    /// as part of the body.
    pub(super) fn body(
        &mut self,
        tokens: &'t [Token<'p>],
        parameters: &[Token<'p>],
        scope: Option<ScopeId>,
    ) -> (BodySource<'p>, u32) {
        self.scratch.locals.extend(
            parameters
                .iter()
                .filter(|token| token.kind == Kind::Word)
                .map(|token| token.text),
        );
        let mut open_blocks = Vec::new();
        let mut inner_items = Vec::new();
        // What looks like an item in a macro's arguments need not be one.
        let mut macro_end = 0;
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            at = match token.kind {
                Kind::Punct if token.text == "!" => {
                    if at > 0 && tokens.is(at - 1, Kind::Word) && is_macro_call(tokens, at - 1) {
                        macro_end = macro_end.max(tokens.after(at + 1));
                    }
                    at
                }
                Kind::Word => {
                    let head = (scope.is_some() && at >= macro_end && starts_statement(tokens, at))
                        .then(|| item_head(tokens, at));
                    match (head.flatten(), open_blocks.last()) {
                        (Some(head), Some(&block)) => {
                            let end = item_end(tokens, head.keyword).end;
                            inner_items
                                .push((block, tokens.part(attributes_start(tokens, at), end)));
                            end
                        }
                        _ => self.word(tokens, at),
                    }
                }
                Kind::Punct if token.text == "#" => match Attributes::at(tokens, at) {
                    attributes if attributes.is_test() => element_end(tokens, attributes.end),
                    attributes => attributes.end,
                },
                Kind::Text => {
                    self.text(token.quoted());
                    at
                }
                Kind::Open if token.text == "{" => {
                    open_blocks.push(at);
                    at
                }
                Kind::Close if token.text == "}" => {
                    open_blocks.pop();
                    at
                }
                _ => at,
            }
            .max(at + 1);
        }
        let blocks = scope.map_or_else(Vec::new, |scope| {
            self.block_scopes(tokens, inner_items, scope)
        });
        let code = self.code(tokens);
        let scratch = &mut self.scratch;
        let mentions = Mentions {
            entries: scratch.mentions.entries.clone(),
            words: scratch.mentions.words.clone(),
            handles_futures: std::mem::take(&mut scratch.mentions.handles_futures),
        };
        scratch.mentions.entries.clear();
        scratch.mentions.words.clear();
        scratch.seen.clear();
        scratch.locals.clear();
        (
            BodySource {
                code,
                mentions,
                blocks,
            },
            std::mem::take(&mut scratch.marks),
        )
    }

    /// Gives each block with items a scope, inside that of the nearest such block around it.
    fn block_scopes(
        &mut self,
        tokens: &[Token],
        mut items: Vec<(usize, &'t [Token<'p>])>,
        outer: ScopeId,
    ) -> Vec<(u32, ScopeId)> {
        items.sort_by_key(|&(block, _)| block);
        let mut blocks = Vec::new();
        let mut around: Vec<(usize, ScopeId)> = Vec::new();
        for group in items.chunk_by(|a, b| a.0 == b.0) {
            let block = group[0].0;
            while around.pop_if(|(end, _)| *end <= block).is_some() {}
            let scope = self.add_scope(around.last().map_or(outer, |&(_, scope)| scope), None);
            around.push((tokens.after(block), scope));
            blocks.push((tokens[block].start, scope));
            for &(_, item) in group {
                self.queue(item, Site::public(scope));
            }
        }
        blocks
    }

    fn mention_path(&mut self, kind: MentionKind, path: &[&'p str]) {
        path.iter().for_each(|word| self.mention_type(word));
        self.scratch.add(kind, path[path.len() - 1], path);
    }

    fn mention_type(&mut self, word: &str) {
        if is_capitalised(word) {
            self.items.mentioned_types.push(Word::of(word));
        }
    }

    fn mark(&mut self, word: &str, usage: Usage) {
        self.scratch.marks |= (self.around.vocabulary.mark_word)(word, usage);
    }

    fn text(&mut self, text: &'p str) {
        self.scratch.marks |= (self.around.vocabulary.mark_text)(text);
        if text.ends_with(".sql")
            && let Some(file) = self.around.files.included(self.file, text)
        {
            self.scratch.marks |=
                (self.around.vocabulary.mark_text)(&self.around.sources.file(file).text);
        }
        for brace in memchr::memchr_iter(b'{', text.as_bytes()) {
            let rest = &text[brace + 1..];
            let length = rest
                .bytes()
                .take_while(|&byte| is_constant_byte(byte))
                .count();
            if is_capitalised(rest) && rest[length..].starts_with(['}', ':']) {
                self.scratch
                    .add(MentionKind::Constant, &rest[..length], &[]);
            }
        }
    }

    /// Notes the method or path that starts at `start`, and returns where to go on.
    fn word(&mut self, tokens: &[Token<'p>], start: usize) -> usize {
        let previous = tokens.text(start.wrapping_sub(1));
        let word = tokens[start].word();
        self.scratch.mentions.handles_futures |=
            matches!(word, "await" | "async" | "block_on" | "boxed" | "pin")
                || word.starts_with("spawn");
        match previous {
            "." => return self.method(tokens, start),
            "$" if word != "crate" => return start + 1,
            _ if is_keyword(tokens[start].text) => return start + 1,
            _ => {}
        }
        let mut path = std::mem::take(&mut self.scratch.path);
        path.clear();
        // What `<T as Trait>::f` or `$ty::f` is called on is not known here.
        if previous == "::"
            && start >= 2
            && (tokens.text(start - 2) == ">" || tokens.text(start.wrapping_sub(3)) == "$")
        {
            path.push("_");
        }
        let mut last = start;
        let end = loop {
            path.push(tokens[last].word());
            let end = turbofish_end(tokens, last + 1);
            if tokens.text(end) != "::"
                || !tokens.is(end + 1, Kind::Word)
                || path.len() == LONGEST_PATH
            {
                break end;
            }
            self.mark(tokens[last].word(), Usage::Qualifier);
            last = end + 1;
        };
        let next = self.path(tokens, &path, previous, last, end);
        self.scratch.path = path;
        next
    }

    fn path(
        &mut self,
        tokens: &[Token<'p>],
        path: &[&'p str],
        previous: &str,
        last: usize,
        end: usize,
    ) -> usize {
        let (name, next) = (tokens[last].word(), tokens.text(end));
        if is_macro_call(tokens, last) {
            if is_inert(tokens, last) {
                return tokens.after(last + 2);
            }
            if name == "include_str" {
                let path = tokens
                    .inside(last + 2)
                    .iter()
                    .rfind(|token| token.kind == Kind::Text);
                let file =
                    path.and_then(|path| self.around.files.included(self.file, path.quoted()));
                self.items.included_files.extend(file);
            }
            self.mark(name, Usage::Macro);
            self.scratch.add(MentionKind::Macro, name, &[]);
        } else if next == "(" {
            self.mark(name, Usage::Call);
            if previous != "fn" && (!is_capitalised(name) || path.len() > 1) {
                self.mention_path(MentionKind::Call, path);
            }
        } else if is_capitalised(name) {
            if name.bytes().all(is_constant_byte) {
                self.mention_type(name);
                self.scratch.add(MentionKind::Constant, name, &[]);
            }
        } else if path.len() > 1 {
            self.mention_path(MentionKind::Value, path);
        } else if matches!(previous, "let" | "mut" | "ref" | "for" | "|")
            || matches!(next, "|" | "=>" | "in")
            || next == ")" && matches!(tokens.text(end + 1), "=" | "=>" | "in" | "|")
        {
            self.scratch.locals.insert(name);
        } else if matches!(next, ")" | "," | "]" | ";" | "}" | "as" | "")
            && !matches!(name, "self" | "true" | "false" | "_")
            && !self.scratch.locals.contains(name)
        {
            self.mention_path(MentionKind::Value, path);
        }
        end
    }

    fn method(&mut self, tokens: &[Token<'p>], at: usize) -> usize {
        let (name, open) = (tokens[at].word(), turbofish_end(tokens, at + 1));
        if name == "await" {
            self.mark(name, Usage::Await);
        } else if tokens.text(open) == "(" {
            self.mark(name, Usage::Method);
            let count = split_expressions(tokens.inside(open))
                .take(usize::from(u8::MAX))
                .count();
            let is_awaited = tokens.text(tokens.after(open) + 1) == "await";
            let receiver = receiver_word(tokens, at - 1);
            self.mention_type(receiver);
            self.scratch.add(
                MentionKind::Method {
                    argument_count: count as u8,
                    is_awaited,
                    receiver: Word::of(receiver),
                },
                name,
                &[],
            );
        }
        open
    }
}

fn is_constant_byte(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_'
}

/// The variable, field or getter before the dot at `dot`, past calls that only unwrap it.
fn receiver_word<'p>(tokens: &[Token<'p>], dot: usize) -> &'p str {
    const LOOK_BACK: usize = 16;
    let is_plumbing = |word| {
        matches!(
            word,
            "await"
                | "unwrap"
                | "expect"
                | "lock"
                | "read"
                | "write"
                | "clone"
                | "as_ref"
                | "as_mut"
                | "borrow"
                | "borrow_mut"
        )
    };
    let before = tokens.part(dot.saturating_sub(LOOK_BACK), dot);
    match before
        .iter()
        .rfind(|token| token.kind == Kind::Word && !is_plumbing(token.text))
    {
        // In `f(self).g()` the receiver is not `self`.
        Some(token) if token.text == "self" && tokens.text(dot - 1) != "self" => "",
        found => found.map_or("", Token::word),
    }
}

/// Where the attributes of the item at `at` begin.
fn attributes_start(tokens: &[Token], mut at: usize) -> usize {
    while tokens.text(at.wrapping_sub(1)) == "]" {
        match (0..at).rfind(|&open| tokens.after(open) == at && tokens.is(open, Kind::Open)) {
            Some(open) if tokens.text(open.wrapping_sub(1)) == "#" => at = open - 1,
            _ => break,
        }
    }
    at
}
