//! Indexes Rust items and lowers bodies to IR on demand. The only user of syn. Knows nothing of
//! databases.
#![allow(unused_variables, dead_code)]

use crate::ir::{Body, ConstId, FunctionId, Type, TypeId};
use crate::project::Project;
use crate::source::{FileId, Name, Skipped, Span};

/// The items of all non-test Rust code. `Sync`: bodies may be lowered from any thread.
pub struct Program<'p> {
    project: &'p Project,
}

/// What the indexer is told about libraries, since it knows none.
pub struct Vocabulary {
    /// The marks (a bit set whose meaning is the caller's) of an identifier in a body.
    pub mark_word: fn(word: &str, usage: Usage) -> u32,
    /// The marks of a string literal's source text, without its quotes.
    pub mark_text: fn(text: &str) -> u32,
    /// The items that an item-level macro generates, given its last path segment and the text
    /// between its delimiters.
    pub macro_items: fn(name: &str, text: &str) -> Vec<GeneratedItem>,
    /// The names of the types that a derive generates beside the type that it is on.
    pub derived_types: fn(derive: &str) -> &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// `.word(` or `.word::<`.
    Method,
    /// `word(` or `word::<…>(`, after no dot.
    Call,
    /// `word!`.
    Macro,
    /// `word::`.
    Qualifier,
    /// `.await`.
    Await,
}

pub struct GeneratedItem {
    /// Relative to the module of the macro call: `["users", "dsl", "email"]`.
    pub path: Vec<Name>,
    /// Handed back as `Target::Generated`.
    pub description: Name,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    /// From its first attribute or doc comment to its closing brace.
    pub span: Span,
    pub is_async: bool,
    pub has_self: bool,
    pub has_body: bool,
    /// The marks of its body, and of the constants, included files and project macros it names.
    pub marks: u32,
}

#[derive(Debug)]
pub struct Signature {
    /// `self` first.
    pub params: Vec<Type>,
    pub output: Type,
    /// The type that it is implemented for, or the trait that declares it.
    pub owner: Option<Type>,
    /// The trait that it implements.
    pub implements: Option<Type>,
}

#[derive(Debug)]
pub struct TypeDef {
    pub name: Name,
    pub span: Span,
    pub kind: TypeDefKind,
    /// For a type that a derive generates, the type that has the derive.
    pub derived_from: Option<TypeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeDefKind {
    Struct,
    Enum,
    Trait,
}

#[derive(Debug, Default)]
pub struct TypeDetails {
    pub parameters: Vec<Name>,
    /// Last path segments.
    pub derives: Vec<Name>,
    pub attributes: Vec<Attribute>,
    /// A struct's fields (`0`, `1`, … if positional), or an enum's variants, each typed as a tuple
    /// of its fields.
    pub members: Vec<Member>,
    /// The target of its `Deref` impl.
    pub deref_target: Option<Type>,
}

#[derive(Debug)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    pub span: Span,
    pub attributes: Vec<Attribute>,
}

/// One setting of an attribute, with `cfg_attr` seen through. `#[a(b = "c", d, e(f, g))]` gives
/// `(a, b, c)`, `(a, d, "")` and `(a, e, "f, g")`; `#[a = "c"]` gives `(a, a, c)`.
#[derive(Debug)]
pub struct Attribute {
    pub namespace: Name,
    pub key: Name,
    /// A string's content, or else the value's source text.
    pub value: String,
    /// What the value resolves to, if it is a path.
    pub path: Option<crate::ir::Path>,
}

#[derive(Debug)]
pub struct Const {
    pub name: Name,
    pub span: Span,
    pub is_static: bool,
    pub marks: u32,
}

impl<'p> Program<'p> {
    /// Scans every Rust file in parallel, without syn.
    pub fn index(project: &'p Project, vocabulary: &'p Vocabulary) -> Self {
        todo!()
    }
    /// Indexed by `FunctionId`, in order of file and position.
    pub fn functions(&self) -> &[Function] {
        todo!()
    }
    pub fn function(&self, id: FunctionId) -> &Function {
        todo!()
    }
    /// `Type::name`, or `name` for a free function.
    pub fn qualified_name(&self, id: FunctionId) -> String {
        todo!()
    }
    /// Parsed on first use, without the body.
    pub fn signature(&self, id: FunctionId) -> &Signature {
        todo!()
    }
    /// Lowered on first use. `None` if it has none or it cannot be read, which `skipped` then says.
    pub fn body(&self, id: FunctionId) -> Option<&Body> {
        todo!()
    }
    pub fn type_def(&self, id: TypeId) -> &TypeDef {
        todo!()
    }
    pub fn types(&self) -> &[TypeDef] {
        todo!()
    }
    /// Parsed on first use.
    pub fn type_details(&self, id: TypeId) -> &TypeDetails {
        todo!()
    }
    /// Indexed by `ConstId`. Includes `lazy_static!`, and those in impls, traits and functions.
    pub fn constants(&self) -> &[Const] {
        todo!()
    }
    pub fn constant_type(&self, id: ConstId) -> &Type {
        todo!()
    }
    pub fn constant_body(&self, id: ConstId) -> Option<&Body> {
        todo!()
    }
    pub fn associated_constant(&self, owner: &Type, name: Name) -> Option<ConstId> {
        todo!()
    }
    /// The functions with a body that `name` can mean on this exact type (nothing is peeled). For a
    /// struct or enum: its inherent function, else its trait impls' (several for `from`), else a
    /// default method of a trait that it implements, else a blanket impl's. For a trait, bounds or a
    /// type parameter: every impl's and the default, through supertraits. For an external type: the
    /// project's extension traits implemented for a type of that name.
    pub fn methods(&self, owner: &Type, name: Name) -> Vec<FunctionId> {
        todo!()
    }
    /// Every function of that name, trait declarations included.
    pub fn functions_named(&self, name: Name) -> &[FunctionId] {
        todo!()
    }
    /// Whether code in `from` can name items of `to`: same package, or a transitive dependency.
    pub fn can_see(&self, from: FileId, to: FileId) -> bool {
        todo!()
    }
    /// For each function, whether it is a seed or may call one, directly or not, judged from names
    /// alone with no parsing. Errs toward `true`, but as little as it can.
    pub fn reaching(&self, is_seed: &(dyn Fn(&Function) -> bool + Sync)) -> Vec<bool> {
        todo!()
    }
    /// The SQL file that a path written in `from` names: relative to that file, or to its package.
    pub fn included_file(&self, from: FileId, path: &str) -> Option<FileId> {
        todo!()
    }
    /// The SQL files that any Rust file names in `include_str!`.
    pub fn included_files(&self) -> Vec<FileId> {
        todo!()
    }
    /// What could not be read so far, sorted.
    pub fn skipped(&self) -> Vec<Skipped> {
        todo!()
    }
}
