//! From declared types to the functions that a call can mean. When unsure, to none.

use super::evaluator::Evaluator;
use crate::drivers::Drivers;
use crate::ir::{FunctionId, Path, Target, Type, TypeId, TypeKind};
use crate::library::Library;
use crate::model::{HandleKind, Link, Shape, Tag, Value, types};
use crate::rust::{Program, TypeDefKind};
use crate::source::Name;

/// A trait call with more implementations than this is not followed.
const MAX_IMPLEMENTATIONS: usize = 4;

/// What a value's declared type says about the database handle in it.
pub fn declared_handle(program: &Program, drivers: &Drivers, value: &Value) -> Option<HandleKind> {
    let is_compound = matches!(value.shape(), Shape::Record { .. } | Shape::Guard(..));
    let ty = value.ty.filter(|_| !is_compound)?;
    *drivers
        .declared_handles
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
        .entry(ty)
        .or_insert_with(|| handle_in(program, drivers, &ty, 2))
}

fn handle_in(program: &Program, drivers: &Drivers, ty: &Type, depth: u32) -> Option<HandleKind> {
    let ty = types::innermost(ty);
    let id = match &**ty {
        TypeKind::Project { id, .. } => *id,
        TypeKind::Bounds(bounds) | TypeKind::Parameter { bounds, .. } => {
            return bounds
                .iter()
                .find_map(|bound| handle_in(program, drivers, bound, depth));
        }
        _ => return drivers.handle(ty),
    };
    let definition = program.type_def(id);
    let members = program
        .type_details(id)
        .members
        .iter()
        .filter(|_| depth > 0);
    let fields = members.flat_map(|member| match (&*member.ty, definition.kind) {
        (TypeKind::Tuple(fields), TypeDefKind::Enum) => &fields[..],
        _ => std::slice::from_ref(&member.ty),
    });
    let mut inner = fields.filter_map(|field| handle_in(program, drivers, field, depth - 1));
    let Some(first) = inner.next() else {
        // A project's own transaction type, over an executor that is not modelled.
        let kind = HandleKind {
            link: Link::Transaction,
            library: Library::Unknown,
            engine: None,
        };
        return (depth == 2 && definition.name.ends_with("Transaction")).then_some(kind);
    };
    Some(inner.fold(first, |all, other| HandleKind {
        link: if all.link == other.link {
            all.link
        } else {
            Link::Unknown
        },
        engine: all.engine.filter(|_| all.engine == other.engine),
        ..all
    }))
}

/// `impl Store<Bolt>` does not serve a `dyn Store<Loom>`.
fn may_implement(implemented: Option<&Type>, receiver: &Type) -> bool {
    let Some(TypeKind::Project { id, args }) = implemented.map(|ty| &**ty) else {
        return true;
    };
    let bounds = match &**receiver {
        TypeKind::Bounds(bounds) | TypeKind::Parameter { bounds, .. } => bounds,
        _ => std::slice::from_ref(receiver),
    };
    let differ = |(mine, theirs)| {
        types::project_id(mine)
            .zip(types::project_id(theirs))
            .is_some_and(|(a, b)| a != b)
    };
    !bounds.iter().any(|bound| matches!(&**bound, TypeKind::Project { id: wanted, args: given } if wanted == id && args.iter().zip(given).any(differ)))
}

impl<'p> Evaluator<'_, 'p> {
    pub fn typed_field(&self, value: &Value, name: Name) -> Value {
        let field = value.field(name);
        let owner = value.ty.as_ref().or(value.peeled().ty.as_ref());
        let declared = owner.and_then(|owner| self.field_type(owner, name));
        if field.ty.is_some() {
            field
        } else {
            field.typed(declared.as_ref())
        }
    }

    fn field_type(&self, owner: &Type, name: Name) -> Option<Type> {
        let program = self.shared.program;
        self.deref_chain(owner).find_map(|ty| match &**ty {
            TypeKind::Tuple(items) => items.get(name.parse::<usize>().ok()?).cloned(),
            TypeKind::External { args, .. } if name == "0" && types::pointee(ty).is_some() => args
                .first()
                .filter(|inner| !matches!(***inner, TypeKind::Tuple(_)))
                .cloned(),
            TypeKind::Project { id, args } => {
                let details = program.type_details(*id);
                let declared = &details
                    .members
                    .iter()
                    .find(|member| member.name == name)?
                    .ty;
                let argument = match &**types::innermost(declared) {
                    TypeKind::Parameter { name, .. } => details
                        .parameters
                        .iter()
                        .position(|parameter| parameter == name)
                        .and_then(|index| args.get(index)),
                    _ => None,
                };
                Some(*argument.unwrap_or(declared))
            }
            _ => None,
        })
    }

    /// A type, and each that it wraps or dereferences to.
    fn deref_chain<'t>(&self, ty: &'t Type) -> impl Iterator<Item = &'t Type> + use<'t, 'p>
    where
        'p: 't,
    {
        let program = self.shared.program;
        let next = move |ty: &&'t Type| match types::project_id(ty) {
            Some(id) => program.deref_target(id),
            None => types::content(ty),
        };
        std::iter::successors(Some(ty), next).take(8)
    }

    /// The field types of the project's enum variant at this path.
    pub fn variant_fields(&self, path: &Path) -> Option<&'p [Type]> {
        let Target::Member(ty) = &path.target else {
            return None;
        };
        let details = self.shared.program.type_details(types::project_id(ty)?);
        match &*details
            .members
            .iter()
            .find(|member| member.name == path.name())?
            .ty
        {
            TypeKind::Tuple(fields) => Some(fields),
            _ => None,
        }
    }

    /// The methods of the receiver's own type. With `through_wrappers`, also of what an `Option`,
    /// `Result` or cell around it holds, since the flow leaves those implicit at times.
    pub fn methods_of(
        &self,
        receiver: &Value,
        name: Name,
        through_wrappers: bool,
    ) -> Vec<FunctionId> {
        let program = self.shared.program;
        let declared = match receiver.shape() {
            Shape::Guard(_, content) => content.ty.as_ref(),
            _ => receiver.ty.as_ref(),
        };
        if program.functions_named(name).is_empty() {
            return Vec::new();
        }
        // A driver's `Result` has no declared type, but the project may have extended `Result`.
        let implied = receiver
            .success_tag()
            .filter(|_| declared.is_none())
            .map(types::of_success);
        let Some(ty) = declared.or(implied.as_ref()) else {
            return Vec::new();
        };
        let mut known = self.shared.methods.borrow_mut();
        known
            .entry((*ty, name, through_wrappers))
            .or_insert_with(|| self.methods_on(ty, name, through_wrappers).into())
            .to_vec()
    }

    fn methods_on(&self, ty: &Type, name: Name, through_wrappers: bool) -> Vec<FunctionId> {
        let program = self.shared.program;
        // An impl for `Box<T>` only forwards to the impl for `T`.
        let pointed = self
            .deref_chain(ty)
            .filter(|ty| types::pointee(ty).is_none());
        for ty in pointed.chain([ty]) {
            let mut methods = program.methods(ty, name);
            methods.retain(|id| program.function(*id).has_self);
            if methods.len() > 1 {
                methods.retain(|id| may_implement(program.signature(*id).implements.as_ref(), ty));
            }
            if !methods.is_empty() {
                return self.narrowed(methods);
            }
            if !through_wrappers && types::pointee(ty).is_none() && types::project_id(ty).is_none()
            {
                break;
            }
        }
        Vec::new()
    }

    /// What a struct dereferences to, if the method is that type's. A wrapper with one field already stands for it.
    pub fn dereferenced(&mut self, receiver: &Value, method: FunctionId) -> Option<Value> {
        let program = self.shared.program;
        let ty = types::innermost(receiver.ty.as_ref()?);
        let id = types::project_id(ty)?;
        let target = types::project_id(
            program
                .deref_target(id)
                .filter(|_| program.type_details(id).members.len() > 1)?,
        );
        let owner = types::project_id(program.signature(method).owner.as_ref()?);
        (owner.is_some() && owner == target).then(|| {
            self.call_functions(
                &program.methods(ty, "deref".into()),
                &[receiver.clone()].into(),
                false,
            )
            .result
        })
    }

    /// With no type to go by, a distinctive name that only one type or trait has is enough.
    pub fn methods_by_name(
        &self,
        receiver: &Value,
        name: Name,
        argument_count: usize,
        is_awaited: bool,
    ) -> Vec<FunctionId> {
        let program = self.shared.program;
        let declared = receiver.ty.as_ref().map(|ty| &**types::innermost(ty));
        let is_concrete = matches!(
            declared,
            Some(TypeKind::Project { .. } | TypeKind::External { .. })
        );
        let named = program.functions_named(name);
        if let Some(only) = self.blanket_method(named, argument_count) {
            return vec![only];
        }
        if named.is_empty() || named.len() > 12 || !(name.contains('_') || is_awaited) {
            return Vec::new();
        }
        let fits = |id: &FunctionId| {
            let function = program.function(*id);
            function.has_self && program.signature(*id).params.len() == argument_count + 1
        };
        let candidates: Vec<FunctionId> = named.iter().copied().filter(fits).collect();
        let family = |id: &FunctionId| {
            let signature = program.signature(*id);
            signature
                .implements
                .as_ref()
                .or(signature.owner.as_ref())
                .and_then(types::project_id)
        };
        let is_visible =
            |id: &FunctionId| program.can_see(self.span.file, program.function(*id).span.file);
        let Some(first) = candidates.iter().find(|id| is_visible(id)).and_then(family) else {
            return Vec::new();
        };
        let is_trait = program.type_def(first).kind == TypeDefKind::Trait;
        if (is_concrete && !(is_trait && name.contains('_')))
            || candidates
                .iter()
                .any(|id| is_visible(id) && family(id) != Some(first))
        {
            return Vec::new();
        }
        self.narrowed(
            candidates
                .iter()
                .copied()
                .filter(|id| family(id) == Some(first) && program.function(*id).has_body)
                .collect(),
        )
    }

    /// The method of `impl<T> Trait for T`, which any receiver may have, if no other has its name.
    fn blanket_method(&self, named: &[FunctionId], argument_count: usize) -> Option<FunctionId> {
        let program = self.shared.program;
        let mut methods = named
            .iter()
            .copied()
            .filter(|id| program.function(*id).has_self && program.function(*id).has_body);
        let (Some(only), None) = (methods.next(), methods.next()) else {
            return None;
        };
        let signature = program.signature(only);
        (matches!(signature.owner.as_deref(), Some(TypeKind::Parameter { .. }))
            && signature.params.len() == argument_count + 1
            && program.can_see(self.span.file, program.function(only).span.file))
        .then_some(only)
    }

    /// The project's functions that a path can mean, given the arguments.
    pub fn functions_at(&self, path: &Path, arguments: &[Value]) -> Vec<FunctionId> {
        let program = self.shared.program;
        let owner = match &path.target {
            Target::Function(id) => return vec![*id],
            Target::Member(owner) => owner,
            _ => return Vec::new(),
        };
        let mut functions = program.methods(owner, path.name());
        let is_conversion = matches!(path.name().as_str(), "from" | "try_from");
        if functions.len() > 1 || is_conversion {
            let given = arguments
                .first()
                .and_then(|first| first.ty.as_ref())
                .map(types::innermost);
            let takes = |id: &FunctionId| {
                let wanted = program.signature(*id).params.first().map(types::innermost);
                given.zip(wanted).is_some_and(|(given, wanted)| {
                    given == wanted
                        || (types::project_id(given).is_some()
                            && types::project_id(given) == types::project_id(wanted))
                })
            };
            if functions.iter().any(takes) || (is_conversion && functions.len() > 1) {
                functions.retain(takes);
            }
        }
        self.narrowed(functions)
    }

    /// `Self::name` in a trait's default function, as a path on the type that was called.
    pub fn with_concrete_self(&self, path: &Path) -> Option<Path> {
        let (Target::Member(owner), Some((of_trait, concrete))) =
            (&path.target, &self.current().self_type)
        else {
            return None;
        };
        (types::project_id(owner) == Some(*of_trait)).then(|| Path {
            target: Target::Member(*concrete),
            ..path.clone()
        })
    }

    /// The trait and the type, if a path on a struct or an enum leads to a trait's default function.
    pub fn self_of_default(&self, path: &Path, functions: &[FunctionId]) -> Option<(TypeId, Type)> {
        let (Target::Member(concrete), [function]) = (&path.target, functions) else {
            return None;
        };
        let program = self.shared.program;
        let is_trait = |id| program.type_def(id).kind == TypeDefKind::Trait;
        let owner = types::project_id(program.signature(*function).owner.as_ref()?)?;
        (is_trait(owner) && !is_trait(types::project_id(concrete)?)).then_some((owner, *concrete))
    }

    /// Of several implementations, those that use a database.
    fn narrowed(&self, mut functions: Vec<FunctionId>) -> Vec<FunctionId> {
        if functions.len() > 1 {
            // A generic wrapper around the trait forwards to one of the others.
            let program = self.shared.program;
            let forwards = |id: &FunctionId| {
                let signature = program.signature(*id);
                let own_trait = signature.implements.as_ref().and_then(types::project_id);
                let is_implementor = |arg: &Type| matches!(&**arg, TypeKind::Parameter { bounds, .. } if bounds.iter().any(|bound| own_trait.is_some() && types::project_id(bound) == own_trait));
                signature
                    .owner
                    .as_ref()
                    .is_some_and(|owner| match &**owner {
                        TypeKind::Project { args, .. } | TypeKind::External { args, .. } => {
                            args.iter().any(is_implementor)
                        }
                        _ => is_implementor(owner),
                    })
            };
            if !functions.iter().all(forwards) {
                functions.retain(|id| !forwards(id));
            }
            if functions.iter().any(|id| self.shared.uses_database(*id)) {
                functions.retain(|id| self.shared.uses_database(*id));
            } else if functions.iter().any(|id| self.shared.has_effects(*id)) {
                functions.retain(|id| self.shared.has_effects(*id));
            }
        }
        if functions.len() > MAX_IMPLEMENTATIONS {
            functions.clear();
        }
        functions
    }

    /// A value bound to a declared type. `.into()` passes values through, so the project's own
    /// conversion is applied here.
    pub fn convert(&mut self, value: &Value, ty: &Type) -> Value {
        let from = value.ty.as_ref().and_then(types::project_id);
        if from.is_some() && types::project_id(ty).is_some_and(|to| Some(to) != from) {
            let mut drivers = self
                .shared
                .drivers
                .active(self.shared.project, self.span.file);
            if let Some(converted) = drivers.find_map(|driver| driver.convert(self, value, ty)) {
                return converted;
            }
            for name in ["from", "try_from"] {
                let mut conversions = self.shared.program.methods(ty, name.into());
                conversions.retain(|id| {
                    self.shared
                        .program
                        .signature(*id)
                        .params
                        .first()
                        .and_then(types::project_id)
                        == from
                });
                if let [id] = conversions[..] {
                    return self
                        .call_functions(&[id], &[value.clone()].into(), false)
                        .result
                        .payload(Tag::Ok)
                        .typed(Some(ty));
                }
            }
        }
        value.clone().typed(Some(ty))
    }

    /// A function's result, with rows that `.into()` passed through converted to the declared type.
    pub fn convert_result(&mut self, result: Value, output: &Type) -> Value {
        let item = types::item(output);
        let wanted = *types::innermost(item.as_ref().unwrap_or(output));
        let is_other = |value: &Value| {
            value
                .ty
                .as_ref()
                .and_then(types::project_id)
                .zip(types::project_id(&wanted))
                .is_some_and(|(from, to)| from != to)
        };
        let inner = result.peeled();
        let rows = match inner.shape() {
            Shape::List(list) => &list.items[..],
            _ => std::slice::from_ref(inner),
        };
        if self.path.is_none() || !result.contents().events || !rows.iter().any(is_other) {
            return result;
        }
        let before = self.path.clone();
        let converted = result.map_rows(&mut |row| {
            if is_other(row) {
                self.convert(row, &wanted)
            } else {
                row.clone()
            }
        });
        self.path = before;
        converted
    }

    /// Remembers the helpers that may look at this function's errors.
    pub fn note_helpers(&mut self, functions: &[FunctionId]) {
        for id in functions {
            if !self.shared.reaches_database(*id)
                || !self.shared.program.function(*id).is_async
                || self.takes_error(*id)
            {
                self.note_helper(*id);
            }
        }
    }

    fn takes_error(&self, id: FunctionId) -> bool {
        let program = self.shared.program;
        program.signature(id).params.iter().any(|ty| {
            let own = || Some(program.type_def(types::project_id(ty)?).name.as_str());
            types::name(ty)
                .or_else(own)
                .is_some_and(crate::drivers::is_error_type)
        })
    }

    pub fn note_helper(&mut self, id: FunctionId) {
        self.shared
            .flow
            .helpers
            .entry(self.trace.unit)
            .get_or_insert_default()
            .push(id);
    }
}
