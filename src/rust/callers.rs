//! Files what each body mentions under keys that its callees can look up. Knows nothing of seeds.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use smallvec::SmallVec;

use super::Program;
use super::items::{BodySource, Holder, MentionKind, Site, WrittenPath};
use super::names::{Definition, Namespace};
use super::program::FunctionEntry;
use super::token::is_capitalised;
use crate::ir::{FunctionId, Type, TypeKind};
use crate::source::{FileId, Name};

/// A word's hash, which is cheaper than interning it. A collision only makes more functions matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(u64);

impl Word {
    pub fn of(text: &str) -> Self {
        Self(std::hash::BuildHasher::hash_one(
            &rustc_hash::FxBuildHasher,
            text,
        ))
    }
}

/// What a mention tells of its callee. A callee reaches the mentions of every key that fits it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Function(FunctionId),
    /// A method on a receiver of unknown type, with its number of arguments. One with a common
    /// name counts only where it is awaited.
    Method(Name, u8),
    /// A method with a common name, called in this file.
    InFile(Name, u8, FileId),
    /// A method with a common name, called on a variable, field or getter of this name.
    OnReceiver(Name, u8, Word),
    /// A trait's function, on a type that is not known.
    OfTrait(Name),
    /// Any function of this name.
    Named(Name),
    /// A constant or a macro.
    Item(Word),
}

#[derive(Clone, Copy)]
pub enum Node {
    Function(FunctionId),
    Item(Word),
}

#[derive(Clone, Copy)]
pub struct Caller {
    pub node: Node,
    pub file: FileId,
    pub handles_futures: bool,
}

/// The mentions of the whole program, by key. It does not depend on the seeds.
#[derive(Default)]
pub struct Callers {
    pub by_key: FxHashMap<Key, SmallVec<Caller, 1>>,
    pub used_as_values: FxHashSet<FunctionId>,
    /// By the name of a type: the files that name it, and the fields, variables, getters and
    /// aliases that hold it.
    pub files: FxHashMap<Word, SmallVec<FileId, 4>>,
    pub holders: FxHashMap<Word, SmallVec<Holder, 1>>,
}

/// How many functions one job links.
const BATCH: usize = 256;

impl Callers {
    pub fn of(program: &Program) -> Self {
        let renamed = program.items.imports.iter().filter_map(|import| {
            import
                .name
                .filter(|name| import.path.names.last() != Some(name))
        });
        let names = program
            .functions()
            .iter()
            .map(|function| function.name)
            .chain(renamed);
        let names = &names.map(|name| (Word::of(&name), name)).collect();
        let macros = &program.macros.names().map(Word::of).collect();
        let linker = || Linker {
            program,
            names,
            macros,
            links: Vec::new(),
            used_as_values: Vec::new(),
        };
        let link_batch = |(batch, entries): (usize, &[FunctionEntry])| {
            let mut linker = linker();
            for (id, entry) in ((batch * BATCH) as u32..).map(FunctionId).zip(entries) {
                if let Some(body) = &entry.source.body {
                    linker.link_body(Node::Function(id), entry.source.site, body, false);
                }
            }
            linker
        };
        let (batches, mut callers): (Vec<_>, _) = rayon::join(
            || {
                program
                    .functions
                    .par_chunks(BATCH)
                    .enumerate()
                    .map(link_batch)
                    .collect()
            },
            || Self::of_types(program),
        );
        let mut items = linker();
        items.link_items();
        callers.by_key.reserve(2 * program.functions().len());
        for linker in batches.into_iter().chain([items]) {
            callers.used_as_values.extend(linker.used_as_values);
            for (key, caller) in linker.links {
                callers.by_key.entry(key).or_default().push(caller);
            }
        }
        callers
    }

    fn of_types(program: &Program) -> Self {
        let mut callers = Self::default();
        for &(ty, file) in &program.type_words {
            callers.files.entry(ty).or_default().push(file);
        }
        for &(ty, holder) in &program.items.holders {
            callers.holders.entry(ty).or_default().push(holder);
        }
        for holders in callers.holders.values_mut() {
            holders.sort_unstable_by_key(|holder| holder.name);
            holders.dedup();
        }
        callers
    }
}

struct Linker<'a, 'p> {
    program: &'a Program<'p>,
    /// The names that functions have, or are imported under. Most mentions are of none of them.
    names: &'a FxHashMap<Word, Name>,
    macros: &'a FxHashSet<Word>,
    links: Vec<(Key, Caller)>,
    used_as_values: Vec<FunctionId>,
}

impl Linker<'_, '_> {
    fn link_items(&mut self) {
        let program = self.program;
        for (constant, entry) in program.constants().iter().zip(&program.constants) {
            if let Some(body) = &entry.source.body {
                self.link_body(
                    Node::Item(Word::of(&constant.name)),
                    entry.source.site,
                    body,
                    false,
                );
            }
        }
        for definition in &program.items.macros {
            self.link_body(
                Node::Item(Word::of(definition.name)),
                Site::public(definition.scope),
                &definition.body,
                true,
            );
        }
    }

    fn link_body(&mut self, node: Node, site: Site, body: &BodySource, is_macro: bool) {
        let file = self.program.items.scope(site.scope).file;
        // A macro may do the awaiting for its caller, or leave it to them.
        let is_project_macro =
            |(kind, name, _)| kind == MentionKind::Macro && self.macros.contains(&name);
        let handles_futures =
            body.mentions.handles_futures || is_macro || body.mentions.iter().any(is_project_macro);
        let caller = Caller {
            node,
            file,
            handles_futures,
        };
        for (kind, last, words) in body.mentions.iter() {
            match (kind, self.names.get(&last)) {
                (MentionKind::Constant | MentionKind::Macro, _) => {
                    self.add(Key::Item(last), caller)
                }
                (
                    MentionKind::Method {
                        argument_count,
                        is_awaited,
                        receiver,
                    },
                    Some(&name),
                ) => {
                    self.link_method(caller, site, (name, argument_count), receiver, is_awaited);
                }
                // Names in a macro mean what they mean where it is called.
                (_, Some(&name)) if is_macro && !is_common(&name) => {
                    self.add(Key::Named(name), caller)
                }
                (_, Some(&name)) => {
                    let callees = self.link_path(caller, site, body, name, words);
                    if kind == MentionKind::Value {
                        self.used_as_values.extend(&callees);
                    }
                    callees
                        .into_iter()
                        .for_each(|id| self.add(Key::Function(id), caller));
                }
                (_, None) => {}
            }
        }
    }

    fn add(&mut self, key: Key, caller: Caller) {
        self.links.push((key, caller));
    }

    fn self_type(&self, site: Site) -> Option<Type> {
        self.program.header(site.owner?).context.self_type
    }

    fn link_method(
        &mut self,
        caller: Caller,
        site: Site,
        (name, count): (Name, u8),
        receiver: Word,
        is_awaited: bool,
    ) {
        let own_type = (receiver == Word::of("self"))
            .then(|| self.self_type(site))
            .flatten();
        let own = own_type
            .map(|ty| self.program.methods(&ty, name))
            .unwrap_or_default();
        if !own.is_empty() {
            return own
                .into_iter()
                .for_each(|id| self.add(Key::Function(id), caller));
        }
        if is_awaited || !is_common(&name) {
            self.add(Key::Method(name, count), caller);
        }
        if is_common(&name) {
            self.add(Key::InFile(name, count, caller.file), caller);
            self.add(Key::OnReceiver(name, count, receiver), caller);
        }
    }

    /// Returns the functions that the path is known to mean.
    fn link_path(
        &mut self,
        caller: Caller,
        site: Site,
        body: &BodySource,
        name: Name,
        words: &[&str],
    ) -> Vec<FunctionId> {
        let program = self.program;
        let path = WrittenPath {
            names: words.iter().map(|&word| word.into()).collect(),
            ..WrittenPath::default()
        };
        let mut callees = Vec::new();
        if let ["Self", _] = words {
            callees.extend(
                self.self_type(site)
                    .map(|ty| program.methods(&ty, name))
                    .unwrap_or_default(),
            );
        } else {
            for scope in body
                .blocks
                .iter()
                .map(|&(_, scope)| scope)
                .chain([site.scope])
            {
                match program.resolve(scope, &[], &path, Namespace::Values) {
                    (Definition::Function(id), _) => callees.push(id),
                    (definition, rest) => {
                        let owner = program.member_owner(definition, rest);
                        callees.extend(
                            owner
                                .map(|ty| program.methods(&ty, name))
                                .unwrap_or_default(),
                        );
                    }
                }
            }
        }
        match words {
            _ if !callees.is_empty() => {}
            ["_", ..] => self.add(Key::Named(name), caller),
            [.., qualifier, _] if may_be_generic(qualifier, &name) => {
                self.add(Key::OfTrait(name), caller)
            }
            _ => {}
        }
        callees
    }
}

impl Program<'_> {
    /// The type whose function a path names, given where resolving it stopped.
    fn member_owner(&self, definition: Definition, rest: &[Name]) -> Option<Type> {
        match (definition, rest) {
            (Definition::External(path), _) => {
                let (&name, ty) = path.split_last()?;
                self.is_extended(ty, name).then(|| {
                    TypeKind::External {
                        path: ty[..].into(),
                        args: Vec::new(),
                    }
                    .into()
                })
            }
            (definition, [_]) => Some(self.defined_type(definition)),
            _ => None,
        }
    }
}

/// With a common name, as in `Vec::new`, only a short qualifier is taken for a type parameter.
fn may_be_generic(qualifier: &str, name: &str) -> bool {
    const LONGEST_USUAL_PARAMETER: usize = 2;
    qualifier.len() <= LONGEST_USUAL_PARAMETER || is_capitalised(qualifier) && !is_common(name)
}

/// Functions of the standard library that nearly every body calls.
pub fn is_common(name: &str) -> bool {
    matches!(
        name,
        "new"
            | "default"
            | "from"
            | "into"
            | "try_from"
            | "try_into"
            | "from_str"
            | "parse"
            | "clone"
            | "fmt"
            | "to_string"
            | "as_str"
            | "as_ref"
            | "deref"
            | "drop"
            | "eq"
            | "cmp"
            | "hash"
            | "get"
            | "get_mut"
            | "insert"
            | "remove"
            | "push"
            | "pop"
            | "extend"
            | "clear"
            | "contains"
            | "contains_key"
            | "entry"
            | "len"
            | "is_empty"
            | "iter"
            | "into_iter"
            | "next"
            | "map"
            | "filter"
            | "find"
            | "first"
            | "last"
            | "count"
            | "all"
            | "any"
            | "take"
            | "collect"
            | "keys"
            | "values"
            | "join"
            | "split"
            | "replace"
            | "read"
            | "write"
            | "lock"
            | "send"
            | "build"
            | "min"
            | "max"
            | "append"
    )
}
