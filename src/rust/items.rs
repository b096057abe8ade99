//! What scanning finds, before any name is resolved. Knows nothing of how it is found.

use std::borrow::Cow;
use std::path::PathBuf;

use super::callers::Word;
use super::lexer::lex;
use super::token::{Shape, Token};
use super::{Const, Function, TypeDef};
use crate::source::{FileId, Name, Skipped, Sources, Span};

/// A module, or a block that holds items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(pub u32);

/// An impl or a trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OwnerId(pub u32);

/// Where an item is declared.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub scope: ScopeId,
    pub owner: Option<OwnerId>,
    pub is_public: bool,
}

impl Site {
    pub fn public(scope: ScopeId) -> Self {
        Self {
            scope,
            owner: None,
            is_public: true,
        }
    }
}

/// Tokens are too large to keep, so written code is read again when it is needed.
pub enum Code<'p> {
    Written(Span),
    Expanded(Box<[Token<'p>]>),
}

impl<'p> Code<'p> {
    pub fn tokens(&self, sources: &'p Sources) -> Cow<'_, [Token<'p>]> {
        match self {
            Self::Written(span) => lex(sources.text(*span), span.file, span.start)
                .tokens
                .into(),
            Self::Expanded(tokens) => Cow::Borrowed(tokens),
        }
    }
}

pub struct Scope {
    pub parent: Option<ScopeId>,
    pub is_block: bool,
    pub file: FileId,
    /// The folders that the inline modules around it stand for.
    pub folder: PathBuf,
}

pub struct Module {
    pub site: Site,
    pub name: Name,
    pub content: ModuleContent,
}

#[derive(Clone, Copy)]
pub enum ModuleContent {
    Inline(ScopeId),
    File(FileId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Anchor {
    #[default]
    Scope,
    /// A leading `::`.
    Crates,
    /// `$crate`, in a macro that this file defines.
    CrateOf(FileId),
}

#[derive(Clone, Debug, Default)]
pub struct WrittenPath {
    pub anchor: Anchor,
    pub names: smallvec::SmallVec<Name, 4>,
}

impl WrittenPath {
    pub fn push(&mut self, segment: &Token) {
        if segment.shape == Shape::DefiningCrate {
            self.anchor = Anchor::CrateOf(segment.file);
        }
        self.names.push(segment.name());
    }
}

#[derive(Clone)]
pub struct Import {
    pub site: Site,
    /// `None` for a glob.
    pub name: Option<Name>,
    pub path: WrittenPath,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MentionKind {
    Method {
        argument_count: u8,
        is_awaited: bool,
        /// The word before the dot.
        receiver: Word,
    },
    Call,
    /// A path that is not called and may be a function.
    Value,
    Constant,
    Macro,
}

/// What a body names.
#[derive(Default)]
pub struct Mentions<'p> {
    /// Each with its last word, and the number of `words` that it takes.
    pub entries: Vec<(MentionKind, Word, u8)>,
    /// Of the paths that may mean a function.
    pub words: Vec<&'p str>,
    /// It can run a future, or hand one on.
    pub handles_futures: bool,
}

impl<'p> Mentions<'p> {
    /// Each mention's kind, its last word, and its path.
    pub fn iter(&self) -> impl Iterator<Item = (MentionKind, Word, &[&'p str])> {
        let mut rest = &self.words[..];
        self.entries
            .iter()
            .filter_map(move |&(kind, last, length)| {
                Some((kind, last, rest.split_off(..usize::from(length))?))
            })
    }
}

/// The body of a function, constant or macro.
pub struct BodySource<'p> {
    pub code: Code<'p>,
    pub mentions: Mentions<'p>,
    /// The blocks that hold items, by the offset of their `{`.
    pub blocks: Vec<(u32, ScopeId)>,
}

pub struct FunctionSource<'p> {
    pub site: Site,
    /// From after its name.
    pub signature: Code<'p>,
    /// `self` is not counted.
    pub argument_count: u8,
    pub body: Option<BodySource<'p>>,
}

pub struct ConstSource<'p> {
    pub site: Site,
    pub ty: Code<'p>,
    pub body: Option<BodySource<'p>>,
}

pub struct TypeSource<'p> {
    pub site: Site,
    /// A struct or enum with its attributes.
    pub code: Option<Code<'p>>,
    pub derives: Vec<&'p str>,
    pub variants: Vec<&'p str>,
    /// For a trait, what owns its items.
    pub items: Option<OwnerId>,
}

/// A `type` item, associated or free.
pub struct Alias<'p> {
    pub site: Site,
    pub name: Name,
    /// From after its name.
    pub code: Code<'p>,
}

pub struct Owner<'p> {
    pub scope: ScopeId,
    /// From after `impl`, or after the trait's name, up to the block.
    pub header: Code<'p>,
    /// The last word of the type or trait, as written.
    pub name: &'p str,
}

pub struct MacroDefinition<'p> {
    pub name: &'p str,
    pub scope: ScopeId,
    pub span: Span,
    pub marks: u32,
    pub body: BodySource<'p>,
    /// Empty, if they nest too deeply.
    pub rules: Vec<Token<'p>>,
}

impl MacroDefinition<'_> {
    /// Whether its rules or the arguments of a call have a mark, so that something is lost if the
    /// call is not expanded.
    pub fn may_matter(&self, arguments: &[Token], vocabulary: &super::Vocabulary) -> bool {
        use super::Usage;
        use super::token::{Kind, Tokens};
        let marks = |(at, token): (usize, &Token)| match token.kind {
            Kind::Text => (vocabulary.mark_text)(token.quoted()),
            Kind::Word => {
                let usage = match (arguments.text(at.wrapping_sub(1)), arguments.text(at + 1)) {
                    _ if token.text == "await" => Usage::Await,
                    (".", "(" | "::") => Usage::Method,
                    (_, "(") => Usage::Call,
                    (_, "!") => Usage::Macro,
                    (_, "::") => Usage::Qualifier,
                    _ => return 0,
                };
                (vocabulary.mark_word)(token.word(), usage)
            }
            _ => 0,
        };
        self.marks != 0 || arguments.iter().enumerate().map(marks).any(|it| it != 0)
    }
}

pub struct MacroCall<'p> {
    pub site: Site,
    pub path: WrittenPath,
    pub span: Span,
    pub arguments: Code<'p>,
    /// How many expansions it came out of.
    pub depth: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Holder {
    pub name: Word,
    /// It is a type itself.
    pub is_capitalised: bool,
}

#[derive(Default)]
pub struct Items<'p> {
    pub scopes: Vec<Scope>,
    pub owners: Vec<Owner<'p>>,
    pub modules: Vec<Module>,
    pub imports: Vec<Import>,
    pub functions: Vec<(Function, FunctionSource<'p>)>,
    pub constants: Vec<(Const, ConstSource<'p>)>,
    pub types: Vec<(TypeDef, TypeSource<'p>)>,
    pub aliases: Vec<Alias<'p>>,
    pub macros: Vec<MacroDefinition<'p>>,
    pub macro_calls: Vec<MacroCall<'p>>,
    /// The files that test-only `mod` items name.
    pub test_files: Vec<FileId>,
    pub included_files: Vec<FileId>,
    /// A type's name, and a field, function, constant or alias whose declared type has it.
    pub holders: Vec<(Word, Holder)>,
    /// The capitalised words in the paths that bodies mention.
    pub mentioned_types: Vec<Word>,
    pub skipped: Vec<Skipped>,
}

impl<'p> Items<'p> {
    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0 as usize]
    }

    pub fn add_scope(&mut self, scope: Scope) -> ScopeId {
        self.scopes.push(scope);
        ScopeId(self.scopes.len() as u32 - 1)
    }

    /// Takes over a file's items, and returns the file's own scope.
    pub fn absorb(&mut self, mut other: Items<'p>) -> ScopeId {
        let first_scope = ScopeId(self.scopes.len() as u32);
        other.renumber(first_scope.0, self.owners.len() as u32);
        self.scopes.extend(other.scopes);
        self.owners.extend(other.owners);
        self.modules.extend(other.modules);
        self.imports.extend(other.imports);
        self.functions.extend(other.functions);
        self.constants.extend(other.constants);
        self.types.extend(other.types);
        self.aliases.extend(other.aliases);
        self.macros.extend(other.macros);
        self.macro_calls.extend(other.macro_calls);
        self.included_files.extend(other.included_files);
        self.holders.extend(other.holders);
        self.skipped.extend(other.skipped);
        first_scope
    }

    fn renumber(&mut self, first_scope: u32, first_owner: u32) {
        let scope = |id: &mut ScopeId| id.0 += first_scope;
        let owner = |id: &mut Option<OwnerId>| *id = id.map(|id| OwnerId(id.0 + first_owner));
        let site = |site: &mut Site| {
            scope(&mut site.scope);
            owner(&mut site.owner);
        };
        let blocks = |body: &mut Option<BodySource>| {
            let blocks = body.iter_mut().flat_map(|body| &mut body.blocks);
            blocks.for_each(|(_, id)| scope(id));
        };
        self.scopes
            .iter_mut()
            .flat_map(|item| &mut item.parent)
            .for_each(scope);
        self.owners
            .iter_mut()
            .for_each(|item| scope(&mut item.scope));
        self.macros
            .iter_mut()
            .for_each(|item| scope(&mut item.scope));
        self.imports
            .iter_mut()
            .for_each(|item| site(&mut item.site));
        self.aliases
            .iter_mut()
            .for_each(|item| site(&mut item.site));
        self.macro_calls
            .iter_mut()
            .for_each(|item| site(&mut item.site));
        for module in &mut self.modules {
            site(&mut module.site);
            if let ModuleContent::Inline(id) = &mut module.content {
                scope(id);
            }
        }
        for (_, source) in &mut self.functions {
            site(&mut source.site);
            blocks(&mut source.body);
        }
        for (_, source) in &mut self.constants {
            site(&mut source.site);
            blocks(&mut source.body);
        }
        for (_, source) in &mut self.types {
            site(&mut source.site);
            owner(&mut source.items);
        }
    }
}

/// A fault of the code that is read, or a limit that it exceeds.
pub fn unreadable(span: Span, reason: String) -> Skipped {
    Skipped {
        span,
        reason,
        is_internal: false,
    }
}
