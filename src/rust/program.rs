//! The indexed program, and the caches behind what it reads on first use. Knows no syntax.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::callers::Callers;
use super::files::Files;
use super::impls::{Header, Impls};
use super::index::Index;
use super::items::{Code, ConstSource, FunctionSource, Items, OwnerId, TypeSource};
use super::lazy_body::LazyBody;
use super::lower::{lower_constant, lower_function};
use super::macro_table::MacroTable;
use super::modules::build_names;
use super::names::Names;
use super::scan::Surroundings;
use super::{Const, Function, Signature, TypeDef, TypeDetails, Vocabulary};
use crate::ir::{Body, ConstId, ExprKind, FunctionId, Type, TypeId};
use crate::project::Project;
use crate::source::{FileId, Name, Skipped, Span};

/// The items of all non-test Rust code. `Sync`: bodies may be lowered from any thread that has
/// [`STACK_BYTES`](super::limits::STACK_BYTES) of stack.
pub struct Program<'p> {
    pub(super) project: &'p Project,
    pub(super) vocabulary: &'p Vocabulary,
    pub(super) files: Files<'p>,
    /// Without its functions, constants and types, which are in the tables below.
    pub(super) items: Items<'p>,
    pub(super) names: Names,
    /// By `ScopeId`.
    pub(super) memos: Vec<super::memo::ScopeMemo>,
    pub(super) macros: MacroTable,
    pub(super) type_words: Vec<(super::callers::Word, FileId)>,
    function_list: Vec<Function>,
    constant_list: Vec<Const>,
    type_list: Vec<TypeDef>,
    pub(super) functions: Vec<FunctionEntry<'p>>,
    pub(super) constants: Vec<ConstEntry<'p>>,
    pub(super) types: Vec<TypeEntry<'p>>,
    by_name: FxHashMap<Name, Vec<FunctionId>>,
    /// Only those with a body.
    pub(super) member_functions: FxHashMap<(OwnerId, Name), FunctionId>,
    pub(super) member_constants: FxHashMap<(OwnerId, Name), ConstId>,
    /// Indexes into `Items::aliases`.
    pub(super) associated_types: FxHashMap<(OwnerId, Name), usize>,
    pub(super) trait_owners: FxHashMap<OwnerId, TypeId>,
    pub(super) headers: Vec<OnceLock<Header>>,
    pub(super) impls: OnceLock<Impls>,
    pub(super) callers: Callers,
}

pub(super) struct FunctionEntry<'p> {
    pub source: FunctionSource<'p>,
    pub signature: OnceLock<Signature>,
    body: LazyBody,
}

pub(super) struct ConstEntry<'p> {
    pub source: ConstSource<'p>,
    ty: OnceLock<Type>,
    body: LazyBody,
}

pub(super) struct TypeEntry<'p> {
    source: TypeSource<'p>,
    details: OnceLock<TypeDetails>,
    pub supertraits: OnceLock<Vec<TypeId>>,
    pub deref_target: OnceLock<Option<Type>>,
}

impl<'p> Program<'p> {
    /// Scans every Rust file in parallel, without syn.
    pub fn index(project: &'p Project, vocabulary: &'p Vocabulary) -> Self {
        let files = Files::new(project);
        let mut index = Index::build(
            project,
            Surroundings {
                sources: &project.sources,
                files: &files,
                vocabulary,
            },
        );
        let names = build_names(project, &files, &mut index);
        let mut items = index.items;
        let (function_list, functions) = std::mem::take(&mut items.functions)
            .into_iter()
            .map(|(function, source)| {
                (
                    function,
                    FunctionEntry {
                        source,
                        signature: OnceLock::new(),
                        body: LazyBody::default(),
                    },
                )
            })
            .unzip();
        let (constant_list, constants) = std::mem::take(&mut items.constants)
            .into_iter()
            .map(|(constant, source)| {
                (
                    constant,
                    ConstEntry {
                        source,
                        ty: OnceLock::new(),
                        body: LazyBody::default(),
                    },
                )
            })
            .unzip();
        let (type_list, types) = std::mem::take(&mut items.types)
            .into_iter()
            .map(|(definition, source)| {
                (
                    definition,
                    TypeEntry {
                        source,
                        details: OnceLock::new(),
                        supertraits: OnceLock::new(),
                        deref_target: OnceLock::new(),
                    },
                )
            })
            .unzip();
        let mut program = Self {
            project,
            files,
            names,
            macros: index.macros,
            memos: items.scopes.iter().map(|_| Default::default()).collect(),
            type_words: index.type_words,
            function_list,
            constant_list,
            type_list,
            functions,
            constants,
            types,
            by_name: FxHashMap::default(),
            member_functions: FxHashMap::default(),
            member_constants: FxHashMap::default(),
            associated_types: FxHashMap::default(),
            trait_owners: FxHashMap::default(),
            headers: items.owners.iter().map(|_| OnceLock::new()).collect(),
            impls: OnceLock::new(),
            callers: Callers::default(),
            vocabulary,
            items,
        };
        program.list_members();
        program.resolve_globs();
        program.callers = Callers::of(&program);
        program
    }

    fn list_members(&mut self) {
        for (id, (function, entry)) in (0..)
            .map(FunctionId)
            .zip(self.function_list.iter().zip(&self.functions))
        {
            self.by_name.entry(function.name).or_default().push(id);
            if let Some(owner) = entry.source.site.owner.filter(|_| function.has_body) {
                self.member_functions
                    .entry((owner, function.name))
                    .or_insert(id);
            }
        }
        for (id, (constant, entry)) in (0..)
            .map(ConstId)
            .zip(self.constant_list.iter().zip(&self.constants))
        {
            if let Some(owner) = entry
                .source
                .site
                .owner
                .filter(|_| entry.source.body.is_some())
            {
                self.member_constants
                    .entry((owner, constant.name))
                    .or_insert(id);
            }
        }
        let aliases = self.items.aliases.iter().enumerate();
        self.associated_types = aliases
            .filter_map(|(index, alias)| Some(((alias.site.owner?, alias.name), index)))
            .collect();
        let types = (0..).map(TypeId).zip(&self.types);
        self.trait_owners = types
            .filter_map(|(id, entry)| Some((entry.source.items?, id)))
            .collect();
    }

    /// Indexed by `FunctionId`, in order of file and position.
    pub fn functions(&self) -> &[Function] {
        &self.function_list
    }

    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.function_list.len() as u32).map(FunctionId)
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.function_list[id.0 as usize]
    }

    /// Its length in bytes, without doc comments and attributes.
    pub fn code_size(&self, id: FunctionId) -> usize {
        Span {
            start: self.signature_span(id).start,
            ..self.function(id).span
        }
        .size()
    }

    /// From after its name up to its body. For one that a macro makes, the whole.
    pub fn signature_span(&self, id: FunctionId) -> Span {
        let span = self.function(id).span;
        match self.functions[id.0 as usize].source.signature {
            Code::Written(head) if span.contains(head) => head,
            _ => span,
        }
    }

    /// `Type::name`, or `name` for a free function.
    pub fn qualified_name(&self, id: FunctionId) -> String {
        let name = self.function(id).name;
        let owner = self.functions[id.0 as usize].source.site.owner;
        match owner.map_or("", |owner| self.items.owners[owner.0 as usize].name) {
            "" => name.to_string(),
            owner => format!("{owner}::{name}"),
        }
    }

    /// Whether a list from the configuration has it, as `name` or as `Type::name`.
    pub fn is_named_in(&self, id: FunctionId, names: &[String]) -> bool {
        names
            .iter()
            .any(|name| self.function(id).name == *name || self.qualified_name(id) == *name)
    }

    /// Parsed on first use, without the body.
    pub fn signature(&self, id: FunctionId) -> &Signature {
        let entry = &self.functions[id.0 as usize];
        entry
            .signature
            .get_or_init(|| self.read_signature(&entry.source))
    }

    /// Lowered on first use. `None` if it has none or it cannot be read, which `skipped` then says.
    pub fn body(&self, id: FunctionId) -> Option<&Body> {
        self.functions[id.0 as usize].body.mark_used();
        self.body_ahead(id)
    }

    /// The same, for a body that may turn out not to be needed.
    pub fn body_ahead(&self, id: FunctionId) -> Option<&Body> {
        self.functions[id.0 as usize]
            .body
            .get(self.function(id).span, |unread| {
                lower_function(self, id, unread)
            })
    }

    pub fn type_def(&self, id: TypeId) -> &TypeDef {
        &self.type_list[id.0 as usize]
    }

    pub fn types(&self) -> &[TypeDef] {
        &self.type_list
    }

    pub(super) fn type_source(&self, id: TypeId) -> &TypeSource<'p> {
        &self.types[id.0 as usize].source
    }

    /// Parsed on first use.
    pub fn type_details(&self, id: TypeId) -> &TypeDetails {
        self.types[id.0 as usize]
            .details
            .get_or_init(|| self.read_details(id))
    }

    /// Indexed by `ConstId`. Includes `lazy_static!`, and those in impls, traits and functions.
    pub fn constants(&self) -> &[Const] {
        &self.constant_list
    }

    pub fn constant_type(&self, id: ConstId) -> &Type {
        let ConstEntry { source, ty, .. } = &self.constants[id.0 as usize];
        ty.get_or_init(|| {
            let context = self.context(source.site.scope, source.site.owner);
            self.read_type(&context, &source.ty.tokens(&self.project.sources))
        })
    }

    pub fn constant_body(&self, id: ConstId) -> Option<&Body> {
        let body = &self.constants[id.0 as usize].body;
        body.mark_used();
        body.get(self.constant_list[id.0 as usize].span, |unread| {
            lower_constant(self, id, unread)
        })
    }

    /// Every function of that name, trait declarations included.
    pub fn functions_named(&self, name: Name) -> &[FunctionId] {
        self.by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    /// The innermost function that holds `at`. Of those that one macro defines, the last.
    pub fn function_at(&self, at: Span) -> Option<FunctionId> {
        let list = &self.function_list;
        let later = list.partition_point(|function| {
            (function.span.file, function.span.start) <= (at.file, at.start)
        });
        let mut earlier = (0..later)
            .rev()
            .take_while(|&index| list[index].span.file == at.file);
        earlier
            .find(|&index| list[index].span.contains(at))
            .map(|index| FunctionId(index as u32))
    }

    /// The statements, tail expressions and match arms of `function` that hold `at`, innermost first.
    pub fn statement_spans(&self, function: FunctionId, at: Span) -> Vec<Span> {
        let Some(body) = self.body(function) else {
            return Vec::new();
        };
        let mut spans = Vec::new();
        for expr in &body.exprs {
            match &expr.kind {
                ExprKind::Block {
                    statements, tail, ..
                } => {
                    spans.extend(statements.iter().map(|statement| statement.span));
                    spans.extend(tail.map(|tail| body[tail].span));
                }
                ExprKind::Match(_, arms) => {
                    spans.extend(arms.iter().map(|arm| body[arm.body].span))
                }
                _ => {}
            }
        }
        spans.retain(|span| span.contains(at));
        spans.sort_by_key(|span| (span.size(), span.start));
        spans.dedup();
        spans
    }

    /// Whether code in `from` can name items of `to`: same package, or a transitive dependency.
    pub fn can_see(&self, from: FileId, to: FileId) -> bool {
        self.files.can_see(from, to)
    }

    /// The SQL file that a path written in `from` names: relative to that file, or to its package.
    pub fn included_file(&self, from: FileId, path: &str) -> Option<FileId> {
        self.files.included(from, path)
    }

    /// The SQL files that any Rust file names in `include_str!`.
    pub fn included_files(&self) -> Vec<FileId> {
        let mut files = self.items.included_files.clone();
        files.sort();
        files.dedup();
        files
    }

    /// What could not be read so far, sorted.
    pub fn skipped(&self) -> Vec<Skipped> {
        let bodies = self
            .functions
            .iter()
            .map(|entry| &entry.body)
            .chain(self.constants.iter().map(|entry| &entry.body));
        let mut skipped: Vec<_> = bodies
            .flat_map(LazyBody::unread)
            .chain(&self.items.skipped)
            .cloned()
            .collect();
        skipped.sort();
        skipped.dedup();
        skipped
    }
}
