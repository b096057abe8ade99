//! Indexes Rust items and lowers bodies to IR on demand. The only user of syn. Knows nothing of
//! databases.
//!
//! `lexer` and `scan` find the items of each file, `index` joins them and expands item macros,
//! `modules` and `names` resolve paths, and `types` and `impls` resolve types. `lower` parses one
//! body at a time, and `reach` tells which bodies are worth that.

mod attributes;
mod callers;
mod details;
mod expand;
mod files;
mod impls;
mod index;
mod items;
mod lazy_body;
mod lexer;
pub mod limits;
mod lower;
mod macro_table;
mod memo;
mod modules;
mod names;
mod paste;
mod program;
mod reach;
mod repair;
mod scan;
mod syntax;
#[cfg(test)]
mod tests;
mod token;
mod type_syntax;
mod types;

pub use program::Program;

use crate::ir::{Type, TypeId};
use crate::source::{Name, Span};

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
