//! Gathers the items of all files, leaves out test files and expands item macros. Resolves no
//! paths.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::callers::Word;
use super::expand::{Budget, Failure, expand};
use super::items::{
    Code, Items, MacroCall, MentionKind, Mentions, ModuleContent, ScopeId, TypeSource, unreadable,
};
use super::limits::MAX_EXPANSION_DEPTH;
use super::macro_table::MacroTable;
use super::paste::paste;
use super::scan::{ScannedFile, Surroundings, scan, scan_file};
use super::token::Tokens;
use super::{GeneratedItem, TypeDef, TypeDefKind};
use crate::ir::TypeId;
use crate::isolate::isolate;
use crate::project::Project;
use crate::source::{FileId, Language, SourceFile, Span};

#[derive(Default)]
pub struct Index<'p> {
    pub items: Items<'p>,
    /// The non-test Rust files, in order.
    pub file_scopes: Vec<(FileId, ScopeId)>,
    pub macros: MacroTable,
    pub generated: Vec<(ScopeId, GeneratedItem)>,
    /// A type's name, and a file that names it.
    pub type_words: Vec<(Word, FileId)>,
    /// Calls that could not be expanded, each with the index of its macro.
    unexpanded: Vec<(usize, MacroCall<'p>, Failure)>,
}

impl<'p> Index<'p> {
    pub fn build(project: &'p Project, around: Surroundings<'_, 'p>) -> Self {
        let mut index = Self::default();
        let is_read = |file: &SourceFile| file.language == Language::Rust && !file.is_test;
        let files: Vec<_> = project
            .sources
            .iter()
            .filter(|(_, file)| is_read(file))
            .map(|(id, _)| id)
            .collect();
        let outcomes: Vec<_> = files
            .par_iter()
            .map_init(Vec::new, |room, &file| {
                isolate("scanning Rust", Span::new(file, 0, 0), || {
                    scan_file(around, file, room)
                })
            })
            .collect();
        let mut scanned = Vec::new();
        for (file, outcome) in files.into_iter().zip(outcomes) {
            match outcome {
                Ok(outcome) => scanned.push((file, outcome)),
                Err(fault) => index.items.skipped.push(fault),
            }
        }
        let tests = test_files(&scanned);
        let total = |count: fn(&Items) -> usize| {
            scanned
                .iter()
                .map(|(_, found)| count(&found.items))
                .sum::<usize>()
        };
        index
            .items
            .functions
            .reserve(total(|items| items.functions.len()) * 9 / 8);
        index
            .items
            .imports
            .reserve(total(|items| items.imports.len()) * 9 / 8);
        for (file, found) in scanned
            .into_iter()
            .filter(|(file, _)| !tests.contains(file))
        {
            index
                .file_scopes
                .push((file, index.items.absorb(found.items)));
            index
                .type_words
                .extend(found.type_words.into_iter().map(|word| (word, file)));
        }
        index.expand_item_macros(project, around);
        let items = &mut index.items;
        items
            .functions
            .sort_by_cached_key(|(function, _)| function.span);
        items.constants.sort_by_key(|(constant, _)| constant.span);
        items
            .types
            .sort_by_cached_key(|(definition, _)| definition.span);
        add_derived_types(items, around);
        spread_marks(items);
        for (definition, call, failure) in index.unexpanded.drain(..) {
            let definition = &items.macros[definition];
            if definition.may_matter(&call.arguments.tokens(around.sources), around.vocabulary) {
                let reason = failure.reason(definition.name);
                items.skipped.push(unreadable(call.span, reason));
            }
        }
        index
    }

    fn expand_item_macros(&mut self, project: &'p Project, around: Surroundings<'_, 'p>) {
        let mut budgets: FxHashMap<FileId, Budget> = FxHashMap::default();
        let mut known = None;
        loop {
            if known.replace(self.items.macros.len()) != Some(self.items.macros.len()) {
                self.macros = MacroTable::new(project, &self.items);
            }
            let calls = std::mem::take(&mut self.items.macro_calls);
            if calls.is_empty() {
                return;
            }
            for call in calls {
                let budget = budgets
                    .entry(self.items.scope(call.site.scope).file)
                    .or_default();
                match self
                    .macros
                    .find(project, around.files, &self.items, &call.path, call.span)
                {
                    Some(definition) => self.expand_call(around, call, definition, budget),
                    None if call.path.names.last().is_some_and(|name| name == "paste")
                        && call.depth < MAX_EXPANSION_DEPTH =>
                    {
                        let tokens = paste(&call.arguments.tokens(around.sources));
                        scan(around, &mut self.items, &tokens, call.site, call.depth + 1);
                    }
                    None => self.note_generated(around, &call),
                }
            }
        }
    }

    fn expand_call(
        &mut self,
        around: Surroundings<'_, 'p>,
        call: MacroCall<'p>,
        definition: usize,
        budget: &mut Budget,
    ) {
        let rules = &self.items.macros[definition].rules;
        let arguments = call.arguments.tokens(around.sources);
        let expansion = match call.depth < MAX_EXPANSION_DEPTH {
            true => expand(rules, &arguments, call.depth + 1, budget),
            false => Err(Failure::TooLarge),
        };
        match expansion {
            Ok(tokens) => scan(around, &mut self.items, &tokens, call.site, call.depth + 1),
            Err(failure) => self.unexpanded.push((definition, call, failure)),
        }
    }

    fn note_generated(&mut self, around: Surroundings<'_, 'p>, call: &MacroCall<'p>) {
        let name = call.path.names.last().copied().unwrap_or_default();
        let generate = around.vocabulary.macro_items;
        let generated = match &call.arguments {
            Code::Written(span) => generate(&name, around.sources.text(*span)),
            Code::Expanded(tokens) => generate(&name, &tokens.spelled()),
        };
        self.generated
            .extend(generated.into_iter().map(|item| (call.site.scope, item)));
    }
}

/// The files that only test code declares, directly or not.
fn test_files(scanned: &[(FileId, ScannedFile)]) -> FxHashSet<FileId> {
    let mut children: FxHashMap<FileId, Vec<FileId>> = FxHashMap::default();
    let mut parent_counts: FxHashMap<FileId, usize> = FxHashMap::default();
    for (file, found) in scanned {
        for module in &found.items.modules {
            if let ModuleContent::File(child) = module.content {
                children.entry(*file).or_default().push(child);
                *parent_counts.entry(child).or_default() += 1;
            }
        }
    }
    let declared = scanned
        .iter()
        .flat_map(|(_, found)| &found.items.test_files)
        .copied();
    let mut pending: Vec<_> = declared
        .filter(|file| !parent_counts.contains_key(file))
        .collect();
    pending.extend(
        scanned
            .iter()
            .filter(|(_, found)| found.is_test)
            .map(|(file, _)| *file),
    );
    let mut tests = FxHashSet::default();
    while let Some(file) = pending.pop() {
        tests.insert(file);
        for child in children.remove(&file).unwrap_or_default() {
            let parents = parent_counts.entry(child).or_default();
            *parents -= 1;
            pending.extend((*parents == 0).then_some(child));
        }
    }
    tests
}

fn add_derived_types(items: &mut Items, around: Surroundings) {
    let mut derived = Vec::new();
    for (id, (definition, source)) in (0..).map(TypeId).zip(&items.types) {
        for name in source
            .derives
            .iter()
            .flat_map(|derive| (around.vocabulary.derived_types)(derive))
        {
            derived.push((
                TypeDef {
                    name: (*name).into(),
                    span: definition.span,
                    kind: TypeDefKind::Struct,
                    derived_from: Some(id),
                },
                TypeSource {
                    site: source.site,
                    code: None,
                    derives: Vec::new(),
                    variants: Vec::new(),
                    items: None,
                },
            ));
        }
    }
    items.types.extend(derived);
}

/// Gives each body the marks of the constants and macros that it names.
fn spread_marks(items: &mut Items) {
    let mut marks: FxHashMap<Word, u32> = FxHashMap::default();
    let mut users: FxHashMap<Word, Vec<Word>> = FxHashMap::default();
    let constants = items.constants.iter().filter_map(|(constant, source)| {
        Some((
            Word::of(&constant.name),
            constant.marks,
            source.body.as_ref()?,
        ))
    });
    let macros = items.macros.iter().map(|definition| {
        (
            Word::of(definition.name),
            definition.marks,
            &definition.body,
        )
    });
    let mut pending = Vec::new();
    for (name, own, body) in constants.chain(macros) {
        pending.push((name, own));
        named_items(&body.mentions).for_each(|used| users.entry(used).or_default().push(name));
    }
    while let Some((name, added)) = pending.pop() {
        let known = marks.entry(name).or_default();
        if added & !*known != 0 {
            *known |= added;
            pending.extend(
                users
                    .get(&name)
                    .into_iter()
                    .flatten()
                    .map(|&user| (user, added)),
            );
        }
    }
    let inherited = |mentions: &Mentions| {
        named_items(mentions)
            .filter_map(|name| marks.get(&name))
            .fold(0, |all, one| all | one)
    };
    for (function, source) in &mut items.functions {
        function.marks |= source
            .body
            .as_ref()
            .map_or(0, |body| inherited(&body.mentions));
    }
    for definition in &mut items.macros {
        definition.marks |= inherited(&definition.body.mentions);
    }
    for (constant, source) in &mut items.constants {
        constant.marks |= source
            .body
            .as_ref()
            .map_or(0, |body| inherited(&body.mentions));
    }
}

fn named_items(mentions: &Mentions) -> impl Iterator<Item = Word> {
    mentions.iter().filter_map(|(kind, name, _)| {
        matches!(kind, MentionKind::Constant | MentionKind::Macro).then_some(name)
    })
}
