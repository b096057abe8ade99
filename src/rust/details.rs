//! Reads signatures, and the fields and attributes of types. Knows nothing of bodies.

use super::attributes::{Attributes, name_and_rest};
use super::items::FunctionSource;
use super::lower::string_value;
use super::syntax::{item_head, split, split_expressions, until, visibility_end};
use super::token::{Kind, Token, Tokens};
use super::type_syntax::{Parameter, PathSyntax, take_generics, take_predicates};
use super::types::{Context, type_parameters, unknown};
use super::{Attribute, Member, Program, Signature, TypeDefKind, TypeDetails};
use crate::ir::{Type, TypeId, TypeKind};
use crate::source::Name;

/// The commonest of those that say nothing of a database.
const UNREAD_ATTRIBUTES: &[&str] = &[
    "derive", "doc", "serde", "error", "schema", "param", "validate", "allow", "ts", "arg",
];

/// A signature in parts, with what names mean inside it.
pub struct SignatureSyntax<'t, 'p> {
    pub context: Context,
    pub parameters: &'t [Token<'p>],
    output: &'t [Token<'p>],
}

impl<'p> Program<'p> {
    /// `tokens` are those of `source.signature`.
    pub(super) fn signature_syntax<'t>(
        &self,
        source: &FunctionSource,
        tokens: &'t [Token<'p>],
    ) -> SignatureSyntax<'t, 'p> {
        let (generics, rest) = take_generics(tokens);
        let (output, predicates) = take_predicates(rest.rest(rest.after(0)));
        let mut context = self.context(source.site.scope, source.site.owner);
        self.add_generics(&mut context, generics, predicates);
        SignatureSyntax {
            context,
            parameters: rest.inside(0),
            output: output.rest(1),
        }
    }

    pub(super) fn read_signature(&self, source: &FunctionSource<'p>) -> Signature {
        let tokens = source.signature.tokens(&self.project.sources);
        self.signature_of(source, &self.signature_syntax(source, &tokens))
    }

    pub(super) fn signature_of(
        &self,
        source: &FunctionSource,
        syntax: &SignatureSyntax,
    ) -> Signature {
        let &SignatureSyntax {
            ref context,
            parameters,
            output,
        } = syntax;
        let params = Parameter::list(parameters).map(|parameter| match parameter.is_self() {
            true => context.self_type.unwrap_or_else(unknown),
            false => self.read_type(context, parameter.ty),
        });
        Signature {
            params: params.collect(),
            output: match output {
                [] => Type::new(TypeKind::Tuple(Vec::new())),
                _ => self.read_type(context, output),
            },
            implements: source
                .site
                .owner
                .and_then(|owner| self.header(owner).implements),
            owner: context.self_type,
        }
    }

    pub(super) fn read_details(&self, id: TypeId) -> TypeDetails {
        let source = self.type_source(id);
        let mut details = TypeDetails {
            derives: source.derives.iter().map(|&derive| derive.into()).collect(),

            ..TypeDetails::default()
        };
        if let Some(owner) = source.items {
            details.parameters = self
                .header(owner)
                .context
                .parameters
                .iter()
                .map(|(name, _)| *name)
                .collect();
        }
        let Some(code) = &source.code else {
            return details;
        };
        let tokens = code.tokens(&self.project.sources);
        let attributes = Attributes::at(&tokens, 0);
        let Some(head) = item_head(&tokens, attributes.end) else {
            return details;
        };
        let (generics, rest) = take_generics(tokens.rest(head.keyword + 2));
        let block = until(rest, 0, &["{", ";"]);
        let mut context = Context::of(source.site.scope);
        self.add_generics(
            &mut context,
            generics,
            take_predicates(rest.part(0, block)).1,
        );
        let args = context.parameters.iter().map(|(_, ty)| *ty).collect();
        context.self_type = Some(Type::new(TypeKind::Project { id, args }));
        details.parameters = type_parameters(generics)
            .map(|parameter| parameter[0].name())
            .collect();
        details.attributes = self.settings(&context, &attributes);
        let members = rest.inside(if rest.text(0) == "(" { 0 } else { block });
        details.members = match self.type_def(id).kind {
            TypeDefKind::Enum => self.variants(&context, members),
            _ => self.fields(&context, members),
        };
        details
    }

    fn fields(&self, context: &Context, tokens: &[Token]) -> Vec<Member> {
        let fields = split(tokens, ",")
            .filter_map(without_attributes)
            .enumerate();
        let member = |(position, (attributes, field)): (usize, (Attributes, &[Token]))| {
            let declared = field.rest(visibility_end(field, 0));
            let (name, ty) = match declared.text(1) {
                ":" => (declared[0].name(), declared.rest(2)),
                _ => (Name::from(&position.to_string()), declared),
            };
            Member {
                name,
                ty: self.read_type(context, ty),
                span: field.span(),
                attributes: self.settings(context, &attributes),
            }
        };
        fields.map(member).collect()
    }

    fn variants(&self, context: &Context, tokens: &[Token]) -> Vec<Member> {
        let member = |(attributes, variant): (Attributes, &[Token])| {
            let fields: Vec<Type> = self
                .fields(context, variant.inside(1))
                .into_iter()
                .map(|field| field.ty)
                .collect();
            Member {
                name: variant[0].name(),
                ty: Type::new(TypeKind::Tuple(fields)),
                span: variant.span(),
                attributes: self.settings(context, &attributes),
            }
        };
        split_expressions(tokens)
            .filter_map(without_attributes)
            .map(member)
            .collect()
    }

    fn settings(&self, context: &Context, attributes: &Attributes) -> Vec<Attribute> {
        let mut found = Vec::new();
        for &attribute in &attributes.outer {
            let (namespace, rest) = name_and_rest(attribute);
            let settings: Vec<_> = match rest.is(0, Kind::Open) {
                _ if UNREAD_ATTRIBUTES.contains(&namespace) => continue,
                true => split(rest.inside(0), ",").collect(),
                false => vec![attribute],
            };
            found.extend(
                settings
                    .into_iter()
                    .map(|setting| self.setting(context, namespace, setting)),
            );
        }
        found
    }

    fn setting(&self, context: &Context, namespace: &str, setting: &[Token]) -> Attribute {
        let (key, rest) = name_and_rest(setting);
        let tokens = match rest.text(0) {
            "=" => rest.rest(1),
            "(" => rest.inside(0),
            _ => rest,
        };
        let syntax = PathSyntax::read(tokens, true);
        let is_path = !syntax.written.names.is_empty() && syntax.length == tokens.len();
        Attribute {
            namespace: namespace.into(),
            key: key.into(),
            value: match tokens {
                [text] if text.kind == Kind::Text => string_value(text).into_owned(),
                _ => tokens.spelled(),
            },
            path: is_path.then(|| self.read_path(context, &syntax)),
        }
    }
}

/// `None` for a member that is only for tests.
fn without_attributes<'t, 'p>(
    member: &'t [Token<'p>],
) -> Option<(Attributes<'t, 'p>, &'t [Token<'p>])> {
    let attributes = Attributes::at(member, 0);
    let rest = member.rest(attributes.end);
    (!rest.is_empty() && !attributes.is_test()).then_some((attributes, rest))
}
