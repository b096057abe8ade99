//! Gives written types and paths their meaning: `Self`, generics and aliases. Knows nothing of
//! expressions or locals.

use std::cell::Cell;
use std::sync::LazyLock;

use super::Program;
use super::items::{Alias, Import, OwnerId, ScopeId};
use super::names::{Definition, Namespace};
use super::syntax::{split, until};
use super::token::{Kind, Token, Tokens};
use super::type_syntax::{PathSyntax, peeled, take_generics, take_predicates};
use crate::ir::{Path, Target, Type, TypeKind};
use crate::source::Name;

/// Past these, as in an alias that names itself, the rest of a type is unknown.
const DEEPEST_TYPE: usize = 24;
const MOST_TYPE_PARTS: usize = 512;

pub fn unknown() -> Type {
    static UNKNOWN: LazyLock<Type> = LazyLock::new(|| Type::new(TypeKind::Unknown));
    *UNKNOWN
}

/// What names mean at some place.
#[derive(Clone)]
pub struct Context {
    pub scope: ScopeId,
    pub owner: Option<OwnerId>,
    pub self_type: Option<Type>,
    pub parameters: Vec<(Name, Type)>,
    /// Imports inside macro expansions, which the index does not hold.
    pub imports: Vec<Import>,
}

impl Context {
    pub fn of(scope: ScopeId) -> Self {
        Self {
            scope,
            owner: None,
            self_type: None,
            parameters: Vec::new(),
            imports: Vec::new(),
        }
    }

    /// The meaning of `Self` or of a type parameter.
    pub fn generic(&self, name: Name) -> Option<Type> {
        if name == "Self" {
            return Some(self.self_type.unwrap_or_else(unknown));
        }
        let found = self
            .parameters
            .iter()
            .rfind(|(parameter, _)| *parameter == name);
        found.map(|(_, ty)| *ty)
    }
}

/// The type parameters of a generic list, each from its name on.
pub fn type_parameters<'t, 'p>(generics: &'t [Token<'p>]) -> impl Iterator<Item = &'t [Token<'p>]> {
    split(generics, ",")
        .filter(|parameter| parameter.is(0, Kind::Word) && parameter.text(0) != "const")
}

impl Program<'_> {
    pub(super) fn read_type(&self, context: &Context, tokens: &[Token]) -> Type {
        self.remembered(
            |memo| &memo.types,
            context,
            tokens,
            || {
                Reader {
                    program: self,
                    context,
                    depth: 0,
                    parts: &Cell::new(0),
                }
                .ty(tokens)
            },
        )
    }

    /// The traits in `A + B + 'a`.
    pub(super) fn read_bounds(&self, context: &Context, tokens: &[Token]) -> Vec<Type> {
        Reader {
            program: self,
            context,
            depth: 0,
            parts: &Cell::new(0),
        }
        .bounds(tokens)
    }

    /// The meaning of a path in an expression or pattern.
    pub(super) fn read_path(&self, context: &Context, syntax: &PathSyntax) -> Path {
        Reader {
            program: self,
            context,
            depth: 0,
            parts: &Cell::new(0),
        }
        .value_path(syntax)
    }

    /// The type that a struct, alias or external path stands for, without arguments.
    pub(super) fn defined_type(&self, definition: Definition) -> Type {
        let context = &Context::of(ScopeId(0));
        Reader {
            program: self,
            context,
            depth: 0,
            parts: &Cell::new(0),
        }
        .defined(definition, Vec::new())
    }

    /// Declares the parameters of a generic list, with their bounds.
    pub(super) fn add_generics(
        &self,
        context: &mut Context,
        generics: &[Token],
        predicates: &[Token],
    ) {
        let first = context.parameters.len();
        for name in type_parameters(generics).map(|parameter| parameter[0].name()) {
            context.parameters.push((
                name,
                Type::new(TypeKind::Parameter {
                    name,
                    bounds: Vec::new(),
                }),
            ));
        }
        let clauses = type_parameters(generics).chain(split(predicates, ","));
        for clause in clauses.take(MOST_TYPE_PARTS) {
            let colon = until(clause, 0, &[":", "="]);
            let ([bounded], ":") = (peeled(clause.part(0, colon)), clause.text(colon)) else {
                continue;
            };
            let Some(index) = context
                .parameters
                .iter()
                .rposition(|(name, _)| *name == bounded.word())
            else {
                continue;
            };
            // A parameter inside a bound keeps only plain bounds, or types would double in size
            // with every clause.
            let mut plain = context.clone();
            for (name, ty) in &mut plain.parameters[first..] {
                if has_generic_bounds(ty) {
                    *ty = Type::new(TypeKind::Parameter {
                        name: *name,
                        bounds: Vec::new(),
                    });
                }
            }
            let added =
                self.read_bounds(&plain, clause.part(colon + 1, until(clause, colon, &["="])));
            let ty = &mut context.parameters[index].1;
            if let TypeKind::Parameter { name, bounds } = &**ty {
                *ty = Type::new(TypeKind::Parameter {
                    name: *name,
                    bounds: [&bounds[..], &added].concat(),
                });
            }
        }
    }
}

fn has_generic_bounds(ty: &Type) -> bool {
    let TypeKind::Parameter { bounds, .. } = &**ty else {
        return false;
    };
    bounds.iter().any(|bound| match &**bound {
        TypeKind::Project { args, .. } | TypeKind::External { args, .. } => !args.is_empty(),
        _ => false,
    })
}

#[derive(Clone, Copy)]
struct Reader<'a, 'p> {
    program: &'a Program<'p>,
    context: &'a Context,
    depth: usize,
    parts: &'a Cell<usize>,
}

impl<'p> Reader<'_, 'p> {
    fn ty(self, tokens: &[Token]) -> Type {
        self.parts.set(self.parts.get() + 1);
        if self.depth > DEEPEST_TYPE || self.parts.get() > MOST_TYPE_PARTS {
            return unknown();
        }
        let inner = Reader {
            depth: self.depth + 1,
            ..self
        };
        let tokens = peeled(tokens);
        let group = tokens.inside(0);
        Type::new(match tokens.text(0) {
            "(" if !group.is_empty() && until(group, 0, &[","]) == group.len() => {
                return inner.ty(group);
            }
            "(" => TypeKind::Tuple(split(group, ",").map(|part| inner.ty(part)).collect()),
            "[" => TypeKind::Slice(inner.ty(group.part(0, until(group, 0, &[";"])))),
            "dyn" | "impl" => TypeKind::Bounds(inner.bounds(tokens.rest(1))),
            "_" | "fn" | "extern" => return unknown(),
            _ => return inner.named(tokens),
        })
    }

    fn bounds(self, tokens: &[Token]) -> Vec<Type> {
        let is_trait = |bound: &&[Token]| {
            !bound.is(0, Kind::Lifetime) && !matches!(bound.text(0), "?" | "use")
        };
        split(tokens, "+")
            .filter(is_trait)
            .map(|bound| self.ty(bound))
            .collect()
    }

    fn arguments(self, syntax: &PathSyntax) -> Vec<Type> {
        syntax
            .arguments
            .iter()
            .map(|argument| self.ty(argument))
            .collect()
    }

    fn named(self, tokens: &[Token]) -> Type {
        let syntax = PathSyntax::read(tokens, true);
        let after = tokens.rest(syntax.length);
        if syntax.written.names.is_empty() || after.text(0) == "!" {
            return unknown();
        }
        let mut args = self.arguments(&syntax);
        if after.text(0) == "(" {
            // `Fn(A, B) -> R` is `Fn<(A, B), Output = R>`.
            args.push(Type::new(TypeKind::Tuple(
                split(after.inside(0), ",")
                    .map(|part| self.ty(part))
                    .collect(),
            )));
            let output = after.rest(after.after(0) + 1);
            args.push(if output.is_empty() {
                Type::new(TypeKind::Tuple(Vec::new()))
            } else {
                self.ty(output)
            });
        }
        let (base, rest) = self.generic_base(&syntax).unwrap_or_else(|| {
            let (definition, rest) = self.resolve(&syntax, Namespace::Types);
            (self.defined(definition, args), rest)
        });
        self.associated_path(base, rest)
    }

    fn resolve<'n>(self, syntax: &'n PathSyntax, namespace: Namespace) -> (Definition, &'n [Name]) {
        self.program.resolve(
            self.context.scope,
            &self.context.imports,
            &syntax.written,
            namespace,
        )
    }

    /// The type that a path starts with if no module holds it, and the segments after it.
    fn generic_base<'n>(self, syntax: &'n PathSyntax) -> Option<(Type, &'n [Name])> {
        let names = &syntax.written.names[..];
        if syntax.qualified.is_empty() {
            let (&first, rest) = names.split_first()?;
            return Some((self.context.generic(first)?, rest));
        }
        let keyword = until(syntax.qualified, 0, &["as"]);
        let ty = self.ty(syntax.qualified.part(0, keyword));
        let as_trait = self.ty(syntax.qualified.rest(keyword + 1));
        let is_better_known_by_trait = !matches!(*ty, TypeKind::Project { .. })
            && self.context.self_type.as_ref() != Some(&ty)
            && matches!(*as_trait, TypeKind::Project { .. });
        Some((
            if is_better_known_by_trait {
                as_trait
            } else {
                ty
            },
            names,
        ))
    }

    fn defined(self, definition: Definition, args: Vec<Type>) -> Type {
        match definition {
            Definition::Type(id) => Type::new(TypeKind::Project { id, args }),
            Definition::External(path) => Type::new(TypeKind::External {
                path: path[..].into(),
                args,
            }),
            Definition::Alias(index) => {
                let alias = &self.program.items.aliases[index];
                self.alias(alias, Context::of(alias.site.scope), args)
            }
            _ => unknown(),
        }
    }

    fn alias(self, alias: &Alias<'p>, mut context: Context, args: Vec<Type>) -> Type {
        let tokens = alias.code.tokens(&self.program.project.sources);
        let (generics, rest) = take_generics(&tokens);
        let mut args = args.into_iter();
        for parameter in type_parameters(generics) {
            let default = parameter.rest(until(parameter, 0, &["="]) + 1);
            let ty = args.next().unwrap_or_else(|| {
                Reader {
                    context: &context,
                    ..self
                }
                .ty(default)
            });
            context.parameters.push((parameter[0].name(), ty));
        }
        let reader = Reader {
            context: &context,
            ..self
        };
        match until(rest, 0, &["="]) {
            equals if equals < rest.len() => reader.ty(take_predicates(rest.rest(equals + 1)).0),
            _ => Type::new(TypeKind::Bounds(
                reader.bounds(take_predicates(rest.rest(1)).0),
            )),
        }
    }

    fn associated_path(self, base: Type, names: &[Name]) -> Type {
        names.iter().fold(base, |ty, &name| {
            self.associated(&ty, name).unwrap_or_else(unknown)
        })
    }

    /// An associated type: its value in the enclosing impl, or else its declared bounds.
    fn associated(self, base: &Type, name: Name) -> Option<Type> {
        let program = self.program;
        let of = |owner| {
            program
                .associated_types
                .get(&(owner, name))
                .map(|&index| &program.items.aliases[index])
        };
        if self.context.self_type.as_ref() == Some(base)
            && let Some(alias) = self.context.owner.and_then(of)
        {
            return Some(self.alias(alias, self.context.clone(), Vec::new()));
        }
        let alias = program
            .traits_of(base)
            .into_iter()
            .find_map(|id| of(program.type_source(id).items?))?;
        Some(self.alias(alias, Context::of(alias.site.scope), Vec::new()))
    }

    fn value_path(self, syntax: &PathSyntax) -> Path {
        let mut path = Path {
            segments: syntax.written.names[..].into(),
            target: Target::External,
            type_args: self.arguments(syntax),
        };
        if let Some((base, rest)) = self.generic_base(syntax) {
            return self.on_type(path, base, rest);
        }
        let (mut definition, mut rest) = self.resolve(syntax, Namespace::Values);
        if matches!(definition, Definition::External(_))
            && super::token::is_capitalised(&path.name())
        {
            // A struct's constructor is found under its type.
            let as_type = self.resolve(syntax, Namespace::Types);
            if matches!(as_type.0, Definition::Type(_) | Definition::Alias(_)) {
                (definition, rest) = as_type;
            }
        }
        path.target = match definition {
            Definition::Function(id) => Target::Function(id),
            Definition::Const(id) => Target::Const(id),
            Definition::Generated(description) => Target::Generated(description),
            Definition::Variant(id, name) => {
                path.segments.pop();
                path.segments.push(name);
                Target::Member(Type::new(TypeKind::Project {
                    id,
                    args: Vec::new(),
                }))
            }
            Definition::Type(_) | Definition::Alias(_) => {
                let base = self.defined(definition, path.type_args.clone());
                return self.on_type(path, base, rest);
            }
            Definition::External(full) => {
                path.segments = full[..].into();
                match full.split_last() {
                    Some((&name, ty)) if self.program.is_extended(ty, name) => {
                        Target::Member(Type::new(TypeKind::External {
                            path: ty[..].into(),
                            args: Vec::new(),
                        }))
                    }
                    _ => Target::External,
                }
            }
            Definition::Module(_) => Target::External,
        };
        path
    }

    /// Completes a path that goes on from the type `base` with `rest`.
    fn on_type(self, mut path: Path, base: Type, rest: &[Name]) -> Path {
        let (member, between) = rest
            .split_last()
            .map_or((None, rest), |(last, between)| (Some(*last), between));
        let ty = self.associated_path(base, between);
        path.target = match (&*ty, member) {
            (TypeKind::Project { id, .. }, None) => Target::Type(*id),
            (TypeKind::External { path: full, .. }, _)
                if !member.is_some_and(|name| self.program.is_extended(full, name)) =>
            {
                path.segments = full.iter().copied().chain(member).collect();
                Target::External
            }
            (TypeKind::Unknown, _) | (_, None) => Target::External,
            (_, Some(_)) => Target::Member(ty),
        };
        path
    }
}
