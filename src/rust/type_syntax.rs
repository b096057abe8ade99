//! Cuts paths, parameters and impl headers into their parts. Resolves nothing.

use super::attributes::Attributes;
use super::items::{Anchor, WrittenPath};
use super::syntax::{angle_end, split, until};
use super::token::{Kind, Token, Tokens};

type Run<'t, 'p> = &'t [Token<'p>];

/// What is inside a leading `<…>`, and the tokens after it.
pub fn take_generics<'t, 'p>(tokens: Run<'t, 'p>) -> (Run<'t, 'p>, Run<'t, 'p>) {
    if tokens.text(0) != "<" {
        return (&[], tokens);
    }
    let end = angle_end(tokens, 0);
    (tokens.part(1, end - 1), tokens.rest(end))
}

/// The tokens before `where`, and the predicates after it.
pub fn take_predicates<'t, 'p>(tokens: Run<'t, 'p>) -> (Run<'t, 'p>, Run<'t, 'p>) {
    let keyword = until(tokens, 0, &["where"]);
    (tokens.part(0, keyword), tokens.rest(keyword + 1))
}

/// A type without the references, lifetimes and binders in front of it.
pub fn peeled<'t, 'p>(mut tokens: Run<'t, 'p>) -> Run<'t, 'p> {
    loop {
        tokens = match tokens.text(0) {
            "&" | "&&" | "*" | "mut" | "const" | "unsafe" | "async" => tokens.rest(1),
            "for" => take_generics(tokens.rest(1)).1,
            _ if tokens.is(0, Kind::Lifetime) => tokens.rest(1),
            _ => return tokens,
        };
    }
}

pub struct ImplHeader<'t, 'p> {
    pub generics: Run<'t, 'p>,
    /// Empty for an inherent impl.
    pub implements: Run<'t, 'p>,
    pub ty: Run<'t, 'p>,
    pub predicates: Run<'t, 'p>,
}

impl<'t, 'p> ImplHeader<'t, 'p> {
    pub fn read(tokens: Run<'t, 'p>) -> Self {
        let (generics, rest) = take_generics(tokens);
        let (rest, predicates) = take_predicates(rest);
        let (implements, ty) = match until(rest, 0, &["for"]) {
            keyword if keyword < rest.len() => (rest.part(0, keyword), rest.rest(keyword + 1)),
            _ => (rest.part(0, 0), rest),
        };
        Self {
            generics,
            implements,
            ty,
            predicates,
        }
    }
}

pub struct Parameter<'t, 'p> {
    pub pattern: Run<'t, 'p>,
    /// Empty for a plain `self`.
    pub ty: Run<'t, 'p>,
}

impl<'t, 'p> Parameter<'t, 'p> {
    pub fn list(tokens: Run<'t, 'p>) -> impl Iterator<Item = Self> {
        split(tokens, ",").map(|parameter| {
            let parameter = parameter.rest(Attributes::at(parameter, 0).end);
            let colon = until(parameter, 0, &[":"]);
            Self {
                pattern: parameter.part(0, colon),
                ty: parameter.rest(colon + 1),
            }
        })
    }

    pub fn is_self(&self) -> bool {
        self.pattern
            .last()
            .is_some_and(|token| token.text == "self")
    }
}

#[derive(Default)]
pub struct PathSyntax<'t, 'p> {
    /// The `T as Trait` of `<T as Trait>::name`.
    pub qualified: Run<'t, 'p>,
    pub written: WrittenPath,
    /// The generic arguments of all segments, without lifetimes.
    pub arguments: Vec<Run<'t, 'p>>,
    /// How many tokens it takes.
    pub length: usize,
}

impl<'t, 'p> PathSyntax<'t, 'p> {
    /// Reads the path at the start of `tokens`. Only in a type does a bare `<` open arguments.
    pub fn read(tokens: Run<'t, 'p>, is_type: bool) -> Self {
        let mut path = Self::default();
        let (qualified, mut rest) = take_generics(tokens);
        path.qualified = qualified;
        if rest.text(0) == "::" {
            path.written.anchor = Anchor::Crates;
            rest = rest.rest(1);
        }
        while rest.is(0, Kind::Word) {
            path.written.push(&rest[0]);
            rest = rest.rest(1);
            let has_turbofish = rest.text(0) == "::" && rest.text(1) == "<";
            if has_turbofish || is_type {
                let (arguments, after) = take_generics(rest.rest(usize::from(has_turbofish)));
                path.arguments.extend(type_arguments(arguments));
                rest = after;
            }
            if rest.text(0) != "::" {
                break;
            }
            rest = rest.rest(1);
        }
        path.length = tokens.len() - rest.len();
        path
    }
}

/// The types in a generic list: `Name = T` gives `T`, and lifetimes are left out.
pub fn type_arguments<'t, 'p>(tokens: Run<'t, 'p>) -> impl Iterator<Item = Run<'t, 'p>> {
    split(tokens, ",")
        .filter(|argument| !argument.is(0, Kind::Lifetime))
        .map(|argument| match until(argument, 0, &["=", ":"]) {
            sign if sign < argument.len() => argument.rest(sign + 1),
            _ => argument,
        })
}
