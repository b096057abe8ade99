//! Knows which impls and traits belong to a type, and so what a member's name means on it. Knows
//! nothing of bodies.

use rustc_hash::{FxHashMap, FxHashSet};

use super::items::{OwnerId, ScopeId};
use super::names::{Definition, Namespace};
use super::syntax::split;
use super::token::Tokens;
use super::type_syntax::{ImplHeader, PathSyntax, take_generics, take_predicates};
use super::types::Context;
use super::{Program, TypeDefKind};
use crate::ir::{ConstId, FunctionId, Type, TypeId, TypeKind};
use crate::source::Name;

/// The resolved header of an impl or trait.
pub struct Header {
    pub context: Context,
    pub implements: Option<Type>,
}

#[derive(Default)]
pub struct Impls {
    inherent: FxHashMap<TypeId, Vec<OwnerId>>,
    /// Trait impls, by the type that they are for.
    for_type: FxHashMap<TypeId, Vec<OwnerId>>,
    of_trait: FxHashMap<TypeId, Vec<OwnerId>>,
    /// Impls of project traits, by the name of the external type that they are for.
    for_external: FxHashMap<Name, Vec<OwnerId>>,
    blanket: Vec<OwnerId>,
}

fn project_id(ty: &Type) -> Option<TypeId> {
    match **ty {
        TypeKind::Project { id, .. } => Some(id),
        _ => None,
    }
}

fn listed<K: std::hash::Hash + Eq>(
    map: &FxHashMap<K, Vec<OwnerId>>,
    key: K,
) -> impl Iterator<Item = OwnerId> {
    map.get(&key).into_iter().flatten().copied()
}

impl Program<'_> {
    /// The functions with a body that `name` can mean on this exact type (nothing is peeled). For a
    /// struct or enum: its inherent function, else its trait impls' (several for `from`), else a
    /// default method of a trait that it implements, else a blanket impl's. For a trait, bounds or a
    /// type parameter: every impl's and the default, through supertraits. For an external type: the
    /// project's extension traits implemented for a type of that name.
    pub fn methods(&self, owner: &Type, name: Name) -> Vec<FunctionId> {
        if self.functions_named(name).is_empty() {
            return Vec::new();
        }
        self.members(owner, |owner| {
            self.member_functions.get(&(owner, name)).copied()
        })
    }

    pub fn associated_constant(&self, owner: &Type, name: Name) -> Option<ConstId> {
        match self.members(owner, |owner| {
            self.member_constants.get(&(owner, name)).copied()
        })[..]
        {
            [only] => Some(only),
            _ => None,
        }
    }

    fn members<T: Ord>(&self, ty: &Type, find: impl Fn(OwnerId) -> Option<T>) -> Vec<T> {
        let impls = self.impls();
        let among = |owners: &mut dyn Iterator<Item = OwnerId>| {
            let mut found: Vec<T> = owners.filter_map(&find).collect();
            found.sort();
            found.dedup();
            (!found.is_empty()).then_some(found)
        };
        let default_of = |owner| self.type_source(self.implemented_trait(owner)?).items;
        let in_impls = |owners: &[OwnerId]| {
            among(&mut owners.iter().copied())
                .or_else(|| among(&mut owners.iter().copied().filter_map(default_of)))
        };
        let in_blanket_impls = |traits: Vec<TypeId>| {
            let applies = |&owner: &OwnerId| {
                let bounded = self.header(owner).context.self_type.as_ref();
                bounded.is_some_and(|ty| {
                    self.traits_of(ty)
                        .iter()
                        .all(|needed| traits.contains(needed))
                })
            };
            let has_member =
                |&owner: &OwnerId| find(owner).or_else(|| find(default_of(owner)?)).is_some();
            in_impls(
                &impls
                    .blanket
                    .iter()
                    .copied()
                    .filter(has_member)
                    .filter(applies)
                    .collect::<Vec<_>>(),
            )
        };
        let found = match &**ty {
            TypeKind::Project { id, .. } if self.type_def(*id).kind != TypeDefKind::Trait => {
                let owners = impls.for_type.get(id).map_or(&[][..], Vec::as_slice);
                among(&mut listed(&impls.inherent, *id))
                    .or_else(|| in_impls(owners))
                    .or_else(|| {
                        in_blanket_impls(
                            owners
                                .iter()
                                .filter_map(|&owner| self.implemented_trait(owner))
                                .collect(),
                        )
                    })
            }
            TypeKind::External { path, .. } => path
                .last()
                .and_then(|name| in_impls(impls.for_external.get(name)?)),
            _ => {
                let traits = self.traits_of(ty);
                let mut owners = traits.iter().flat_map(|&id| {
                    let for_objects =
                        listed(&impls.inherent, id).chain(listed(&impls.for_type, id));
                    listed(&impls.of_trait, id)
                        .chain(self.type_source(id).items)
                        .chain(for_objects)
                });
                among(&mut owners).or_else(|| {
                    in_blanket_impls(Some(traits.clone()).filter(|traits| !traits.is_empty())?)
                })
            }
        };
        found.unwrap_or_default()
    }

    /// Whether a project trait gives the external type at `path` a function of that name.
    pub(super) fn is_extended(&self, path: &[Name], name: Name) -> bool {
        let ty = || {
            Type::new(TypeKind::External {
                path: path[..].into(),
                args: Vec::new(),
            })
        };
        path.last()
            .is_some_and(|last| self.impls().for_external.contains_key(last))
            && !self.methods(&ty(), name).is_empty()
    }

    /// The project traits that a trait, bounds or a type parameter stand for, with their supertraits.
    pub(super) fn traits_of(&self, ty: &Type) -> Vec<TypeId> {
        let mut pending: Vec<TypeId> = match &**ty {
            TypeKind::Bounds(bounds) | TypeKind::Parameter { bounds, .. } => {
                bounds.iter().filter_map(project_id).collect()
            }
            _ => project_id(ty).into_iter().collect(),
        };
        let (mut traits, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if self.type_def(id).kind == TypeDefKind::Trait && seen.insert(id) {
                traits.push(id);
                pending.extend(
                    self.types[id.0 as usize]
                        .supertraits
                        .get_or_init(|| self.supertraits(id)),
                );
            }
        }
        traits
    }

    /// Goes by names alone, since types are read with the help of supertraits.
    fn supertraits(&self, id: TypeId) -> Vec<TypeId> {
        let Some(owner) = self.type_source(id).items else {
            return Vec::new();
        };
        let owner = &self.items.owners[owner.0 as usize];
        let tokens = owner.header.tokens(&self.project.sources);
        let (bounds, predicates) = take_predicates(take_generics(&tokens).1);
        let on_self = split(predicates, ",")
            .filter(|clause| clause.text(0) == "Self" && clause.text(1) == ":");
        let lists = on_self.map(|clause| clause.rest(2)).chain([bounds.rest(1)]);
        let paths = lists
            .flat_map(|list| split(list, "+"))
            .map(|bound| PathSyntax::read(bound, true).written);
        paths
            .filter_map(
                |path| match self.resolve(owner.scope, &[], &path, Namespace::Types) {
                    (Definition::Type(id), []) => Some(id),
                    _ => None,
                },
            )
            .collect()
    }

    pub(super) fn implemented_trait(&self, owner: OwnerId) -> Option<TypeId> {
        project_id(self.header(owner).implements.as_ref()?)
    }

    /// The `Target` of the type's `Deref` impl.
    pub fn deref_target(&self, id: TypeId) -> Option<&Type> {
        self.types[id.0 as usize]
            .deref_target
            .get_or_init(|| self.read_deref_target(id))
            .as_ref()
    }

    fn read_deref_target(&self, id: TypeId) -> Option<Type> {
        listed(&self.impls().for_type, id).find_map(|owner| {
            let header = self.header(owner);
            let TypeKind::External { path, .. } = &**header.implements.as_ref()? else {
                return None;
            };
            let alias = self
                .associated_types
                .get(&(owner, "Target".into()))
                .filter(|_| path.last().is_some_and(|name| name == "Deref"))?;
            let tokens = self.items.aliases[*alias]
                .code
                .tokens(&self.project.sources);
            Some(self.read_type(&header.context, tokens.rest(1)))
        })
    }

    /// What names mean in an item of `scope` that belongs to `owner`.
    pub(super) fn context(&self, scope: ScopeId, owner: Option<OwnerId>) -> Context {
        owner.map_or_else(
            || Context::of(scope),
            |owner| self.header(owner).context.clone(),
        )
    }

    pub(super) fn header(&self, id: OwnerId) -> &Header {
        self.headers[id.0 as usize].get_or_init(|| {
            let owner = &self.items.owners[id.0 as usize];
            let tokens = owner.header.tokens(&self.project.sources);
            let mut context = Context {
                owner: Some(id),
                ..Context::of(owner.scope)
            };
            if let Some(&id) = self.trait_owners.get(&id) {
                let (generics, rest) = take_generics(&tokens);
                context.self_type = Some(Type::new(TypeKind::Project {
                    id,
                    args: Vec::new(),
                }));
                self.add_generics(&mut context, generics, take_predicates(rest).1);
                return Header {
                    context,
                    implements: None,
                };
            }
            let header = ImplHeader::read(&tokens);
            self.add_generics(&mut context, header.generics, header.predicates);
            context.self_type = Some(self.read_type(&context, header.ty));
            let implements = (!header.implements.is_empty())
                .then(|| self.read_type(&context, header.implements));
            Header {
                context,
                implements,
            }
        })
    }

    fn impls(&self) -> &Impls {
        self.impls.get_or_init(|| {
            let mut impls = Impls::default();
            let owners = (0..self.items.owners.len() as u32).map(OwnerId);
            for owner in owners.filter(|owner| !self.trait_owners.contains_key(owner)) {
                let header = self.header(owner);
                let Some(ty) = &header.context.self_type else {
                    continue;
                };
                let project_trait = self.implemented_trait(owner);
                if let Some(id) = project_trait {
                    impls.of_trait.entry(id).or_default().push(owner);
                }
                let by_id = if header.implements.is_some() {
                    &mut impls.for_type
                } else {
                    &mut impls.inherent
                };
                match &**ty {
                    TypeKind::Project { id, .. } => by_id.entry(*id).or_default().push(owner),
                    TypeKind::Bounds(bounds) => {
                        if let Some(id) = bounds.iter().find_map(project_id) {
                            by_id.entry(id).or_default().push(owner);
                        }
                    }
                    TypeKind::External { path, .. } if project_trait.is_some() => {
                        impls
                            .for_external
                            .entry(path.last().copied().unwrap_or_default())
                            .or_default()
                            .push(owner);
                    }
                    TypeKind::Parameter { .. } => impls.blanket.push(owner),
                    _ => {}
                }
            }
            impls
        })
    }
}
