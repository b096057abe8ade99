//! Finds the items in a run of tokens, without recursion and without parsing bodies. Resolves no
//! names.

mod body;
mod declarations;
mod imports;

use std::path::PathBuf;

pub use imports::read_imports;

use super::Vocabulary;
use super::attributes::{Attributes, needs_test};
use super::callers::Word;
use super::files::Files;
use super::items::{
    Anchor, Code, Items, MacroCall, Module, ModuleContent, Scope, ScopeId, Site, WrittenPath,
    unreadable,
};
use super::lexer::lex_without_tests;
use super::limits::MAX_NESTING;
use super::syntax::{ItemEnd, element_end, item_end, item_head};
use super::token::{Kind, Token, Tokens, is_capitalised};
use crate::source::{FileId, Sources, Span};

/// What scanning needs to know besides the tokens.
#[derive(Clone, Copy)]
pub struct Surroundings<'a, 'p> {
    pub sources: &'p Sources,
    pub files: &'a Files<'p>,
    pub vocabulary: &'p Vocabulary,
}

pub struct ScannedFile<'p> {
    /// Its first scope is the file's own.
    pub items: Items<'p>,
    /// It starts with `#![cfg(test)]`.
    pub is_test: bool,
    /// The capitalised words in its imports and type declarations.
    pub type_words: Vec<Word>,
}

/// `room` is lent from file to file, since new room for each would all have to be paged in.
pub fn scan_file<'p>(
    around: Surroundings<'_, 'p>,
    file: FileId,
    room: &mut Vec<Token<'p>>,
) -> ScannedFile<'p> {
    let lexed = lex_without_tests(&around.sources.file(file).text, file, std::mem::take(room));
    let mut items = Items::default();
    let scope = items.add_scope(Scope {
        parent: None,
        is_block: false,
        file,
        folder: PathBuf::new(),
    });
    if let Some((span, fault)) = lexed.fault {
        let reason = format!("the file has {fault}, so parts of it may not be read");
        items.skipped.push(unreadable(span, reason));
    }
    let is_test = Attributes::at(&lexed.tokens, 0).encloser_is_test;
    scan(around, &mut items, &lexed.tokens, Site::public(scope), 0);
    let mentioned = std::mem::take(&mut items.mentioned_types);
    let declared = items
        .types
        .iter()
        .map(|(definition, _)| definition.name.as_str());
    let imported = items
        .imports
        .iter()
        .filter_map(|import| import.path.names.last());
    let type_words = declared
        .chain(imported.map(|name| name.as_str()))
        .chain(items.owners.iter().map(|owner| owner.name))
        .filter(|word| is_capitalised(word));
    let mut type_words: Vec<Word> = type_words
        .map(Word::of)
        .chain(items.holders.iter().map(|&(held, _)| held))
        .chain(mentioned)
        .collect();
    type_words.sort_unstable();
    type_words.dedup();
    *room = lexed.tokens;
    ScannedFile {
        items,
        is_test,
        type_words,
    }
}

/// Adds the items of a file, or of the expansion at `expansion_depth`, to `items`.
pub fn scan<'p>(
    around: Surroundings<'_, 'p>,
    items: &mut Items<'p>,
    tokens: &[Token<'p>],
    site: Site,
    expansion_depth: u16,
) {
    let mut scanner = Scanner {
        around,
        file: items.scope(site.scope).file,
        items,
        expansion_depth,
        pending: vec![Run {
            tokens,
            site,
            depth: 0,
        }],
        depth: 0,
        has_complained: false,
        scratch: body::Scratch::new(),
    };
    while let Some(run) = scanner.pending.pop() {
        scanner.depth = run.depth;
        if run.depth > MAX_NESTING {
            scanner.complain(
                run.tokens,
                &format!("items nest more than {MAX_NESTING} deep"),
            );
            continue;
        }
        let mut at = 0;
        while at < run.tokens.len() {
            at = scanner.element(run.tokens, at, run.site).max(at + 1);
        }
    }
}

/// Items that are yet to be scanned.
struct Run<'t, 'p> {
    tokens: &'t [Token<'p>],
    site: Site,
    depth: usize,
}

struct Scanner<'t, 'p> {
    around: Surroundings<'t, 'p>,
    items: &'t mut Items<'p>,
    file: FileId,
    expansion_depth: u16,
    pending: Vec<Run<'t, 'p>>,
    depth: usize,
    has_complained: bool,
    scratch: body::Scratch<'p>,
}

/// One item, cut out of its run.
struct Item<'t, 'p> {
    /// With its attributes.
    whole: &'t [Token<'p>],
    /// From after its keyword up to its block or `;`.
    header: &'t [Token<'p>],
    /// With its braces; empty if it has none.
    block: &'t [Token<'p>],
    attributes: Attributes<'t, 'p>,
    site: Site,
    is_async: bool,
}

impl<'t, 'p> Scanner<'t, 'p> {
    /// Scans whatever starts at `start`, and returns where it ends.
    fn element(&mut self, tokens: &'t [Token<'p>], start: usize, site: Site) -> usize {
        let attributes = Attributes::at(tokens, start);
        let at = attributes.end;
        if attributes.encloser_is_test {
            self.test_modules(tokens, site);
            return tokens.len();
        }
        if matches!(tokens.text(at), "" | ";") {
            return at + 1;
        }
        let Some(head) = item_head(tokens, at) else {
            return match attributes.is_test() {
                true => element_end(tokens, at),
                false => self.macro_call(tokens, at, site),
            };
        };
        let ItemEnd {
            block,
            end,
            is_complete,
        } = item_end(tokens, head.keyword);
        let item = Item {
            whole: tokens.part(start, end),
            header: tokens.part(
                head.keyword + 1,
                block.unwrap_or(end - usize::from(is_complete)),
            ),
            block: tokens.part(block.unwrap_or(end), end),
            attributes,
            site: Site {
                is_public: head.is_public,
                ..site
            },
            is_async: head.is_async,
        };
        if !is_complete {
            self.complain(item.whole, "an item is cut short");
        }
        match tokens.text(head.keyword) {
            _ if item.header.is_empty() => {}
            "mod" => self.module(&item, item.attributes.is_test()),
            _ if item.attributes.is_test() => {}
            "use" => read_imports(item.header, item.site, &mut self.items.imports),
            "extern" if item.header.text(0) == "crate" => self.extern_crate(&item),
            "extern" => self.foreign_block(tokens.part(head.keyword, end), item.site),
            keyword => self.declaration(keyword, &item),
        }
        end
    }

    fn queue(&mut self, tokens: &'t [Token<'p>], site: Site) {
        self.pending.push(Run {
            tokens,
            site,
            depth: self.depth + 1,
        });
    }

    /// One complaint is enough to name a file.
    fn complain(&mut self, tokens: &[Token], reason: &str) {
        if !std::mem::replace(&mut self.has_complained, true)
            && (self.expansion_depth > 0 || self.items.skipped.is_empty())
        {
            let span = self.span(tokens.part(0, 1));
            self.items.skipped.push(unreadable(span, reason.to_owned()));
        }
    }

    fn span(&self, tokens: &[Token]) -> Span {
        match tokens {
            [] => Span::new(self.file, 0, 0),
            _ => tokens.span(),
        }
    }

    fn code(&self, tokens: &[Token<'p>]) -> Code<'p> {
        match self.expansion_depth {
            0 => Code::Written(self.span(tokens)),
            _ => Code::Expanded(tokens.into()),
        }
    }

    fn add_scope(&mut self, parent: ScopeId, module: Option<&str>) -> ScopeId {
        let mut folder = self.items.scope(parent).folder.clone();
        folder.extend(module);
        let is_block = module.is_none();
        self.items.add_scope(Scope {
            parent: Some(parent),
            is_block,
            file: self.file,
            folder,
        })
    }

    fn module_file(&self, site: Site, name: &str, path: Option<&str>) -> Option<FileId> {
        let inline = &self.items.scope(site.scope).folder;
        self.around.files.module(self.file, inline, name, path)
    }

    fn module(&mut self, item: &Item<'t, 'p>, is_test: bool) {
        let (word, path) = (item.header[0].word(), item.attributes.module_path());
        let content = if item.block.is_empty() {
            match self.module_file(item.site, word, path) {
                Some(file) if is_test => return self.items.test_files.push(file),
                Some(file) => ModuleContent::File(file),
                None => return,
            }
        } else {
            let scope = self.add_scope(item.site.scope, Some(path.unwrap_or(word)));
            if is_test || names_test_module(word) {
                return self.test_modules(item.block.inside(0), Site::public(scope));
            }
            self.queue(item.block.inside(0), Site::public(scope));
            ModuleContent::Inline(scope)
        };
        self.items.modules.push(Module {
            site: item.site,
            name: word.into(),
            content,
        });
    }

    /// Of test code only the files that it declares matter, since they are test code too.
    fn test_modules(&mut self, tokens: &[Token], site: Site) {
        for at in tokens.top_level() {
            if tokens.text(at) == "mod" && tokens.text(at + 2) == ";" {
                let file = self.module_file(site, tokens[at + 1].word(), None);
                self.items.test_files.extend(file);
            }
        }
    }

    fn extern_crate(&mut self, item: &Item) {
        let first = self.items.imports.len();
        read_imports(item.header.rest(1), item.site, &mut self.items.imports);
        for import in &mut self.items.imports[first..] {
            import.path.anchor = Anchor::Crates;
        }
    }

    fn macro_call(&mut self, tokens: &'t [Token<'p>], start: usize, site: Site) -> usize {
        let mut path = WrittenPath::default();
        let mut at = start + usize::from(tokens.text(start) == "::");
        while tokens.is(at, Kind::Word) {
            path.push(&tokens[at]);
            at += 1;
            if tokens.text(at) != "::" {
                break;
            }
            at += 1;
        }
        if path.names.is_empty() || tokens.text(at) != "!" || !tokens.is(at + 1, Kind::Open) {
            self.complain(tokens.rest(start), "this is not a Rust item");
            return tokens.after(start).max(at);
        }
        let (arguments, end) = (tokens.inside(at + 1), tokens.after(at + 1));
        match tokens.text(at - 1) {
            "lazy_static" | "thread_local" => self.statics(arguments, site),
            "cfg_if" | "cfg_select" => {
                cfg_branches(arguments).for_each(|branch| self.queue(branch.inside(0), site))
            }
            _ => self.items.macro_calls.push(MacroCall {
                site,
                path,
                span: tokens.part(start, end).span(),
                arguments: self.code(arguments),
                depth: self.expansion_depth,
            }),
        }
        end
    }

    /// A library may give meaning to an `extern` block, so it counts as a macro of that name.
    fn foreign_block(&mut self, tokens: &'t [Token<'p>], site: Site) {
        let mut path = WrittenPath::default();
        path.push(&tokens[0]);
        self.items.macro_calls.push(MacroCall {
            site,
            path,
            span: tokens.span(),
            arguments: self.code(tokens.rest(1)),
            depth: self.expansion_depth,
        });
    }

    /// The items of `lazy_static!` or `thread_local!`, of which the last needs no `;`.
    fn statics(&mut self, tokens: &'t [Token<'p>], site: Site) {
        for at in tokens.top_level().filter(|&at| tokens.text(at) == "static") {
            let ItemEnd {
                end, is_complete, ..
            } = item_end(tokens, at);
            let header = tokens.part(at + 1, end - usize::from(is_complete));
            self.constant(header, tokens.part(at, end).span(), true, site);
        }
    }
}

/// The blocks of a `cfg_if!` or `cfg_select!` that are not for tests, with their braces.
pub fn cfg_branches<'t, 'p>(tokens: &'t [Token<'p>]) -> impl Iterator<Item = &'t [Token<'p>]> {
    let mut is_test = false;
    tokens.top_level().filter_map(move |at| {
        is_test |=
            tokens.text(at) == "test" || tokens.text(at) == "[" && needs_test(tokens.inside(at));
        (tokens.text(at) == "{" && !std::mem::take(&mut is_test))
            .then(|| tokens.part(at, tokens.after(at)))
    })
}

fn names_test_module(name: &str) -> bool {
    matches!(
        name,
        "test"
            | "tests"
            | "testing"
            | "mock"
            | "mocks"
            | "test_util"
            | "test_utils"
            | "testutil"
            | "testutils"
            | "test_helper"
            | "test_helpers"
            | "test_support"
    ) || name.ends_with("_tests")
}
