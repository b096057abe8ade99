//! Records functions, types, impls, constants and macro definitions. Looks inside no body.

use super::{Item, Scanner};
use crate::rust::attributes::Attributes;
use crate::rust::callers::Word;
use crate::rust::items::{
    Alias, ConstSource, FunctionSource, Holder, MacroDefinition, Owner, OwnerId, Site, TypeSource,
};
use crate::rust::syntax::{angle_end, split, split_expressions, until};
use crate::rust::token::{Kind, Token, Tokens, is_capitalised};
use crate::rust::type_syntax::{ImplHeader, Parameter};
use crate::rust::{Const, Function, TypeDef, TypeDefKind};
use crate::source::Span;

impl<'t, 'p> Scanner<'t, 'p> {
    pub(super) fn declaration(&mut self, keyword: &str, item: &Item<'t, 'p>) {
        match keyword {
            "fn" => self.function(item),
            "struct" | "union" => self.data_type(item, TypeDefKind::Struct),
            "enum" => self.data_type(item, TypeDefKind::Enum),
            "trait" => {
                let owner = self.owner(item, item.header.rest(1), item.header[0].word());
                self.add_type(item, TypeDefKind::Trait, Vec::new(), Some(owner));
            }
            "impl" => {
                let ty = ImplHeader::read(item.header).ty;
                let path = ty.part(0, until(ty, 0, &["<", "+"]));
                let name = path.iter().rfind(|token| token.kind == Kind::Word);
                self.owner(item, item.header, name.map_or("", Token::word));
            }
            "type" => {
                let (name, rest) = (item.header[0], item.header.rest(1));
                self.holds(name.word(), rest);
                let alias = Alias {
                    site: item.site,
                    name: name.name(),
                    code: self.code(rest),
                };
                self.items.aliases.push(alias);
            }
            "const" | "static" => self.constant(
                item.header,
                item.whole.span(),
                keyword == "static",
                item.site,
            ),
            "macro_rules" => self.macro_definition(item),
            _ => {}
        }
    }

    fn function(&mut self, item: &Item<'t, 'p>) {
        let (name, signature) = (item.header[0], item.header.rest(1));
        let open = if signature.text(0) == "<" {
            angle_end(signature, 0)
        } else {
            0
        };
        if signature.text(open) != "(" {
            return self.complain(item.whole, "a function has no parameter list");
        }
        let (mut has_self, mut argument_count) = (false, 0_u8);
        for parameter in Parameter::list(signature.inside(open)) {
            has_self |= parameter.is_self();
            argument_count = argument_count.saturating_add(u8::from(!parameter.is_self()));
            if let [.., name] = parameter.pattern {
                self.holds(name.word(), parameter.ty);
            }
        }
        let output = signature.rest(signature.after(open));
        self.holds(name.word(), output);
        let scanned = (!item.block.is_empty())
            .then(|| self.body(item.block, signature.inside(open), Some(item.site.scope)));
        let (mut body, marks) = scanned.unzip();
        if let Some(body) = &mut body {
            body.mentions.handles_futures |=
                item.is_async || output.iter().any(|token| may_be_future(token.text));
        }
        let function = Function {
            name: name.name(),
            span: self.with_doc_comments(item.whole.span()),
            is_async: item.is_async,
            has_self,
            has_body: body.is_some(),
            marks: marks.unwrap_or(0),
        };
        let source = FunctionSource {
            site: item.site,
            signature: self.code(signature),
            argument_count,
            body,
        };
        self.items.functions.push((function, source));
    }

    fn with_doc_comments(&self, mut span: Span) -> Span {
        let text = &self.around.sources.file(span.file).text;
        let mut before = text[..span.start as usize].trim_end_matches([' ', '\t']);
        while let Some(earlier) = before.strip_suffix('\n') {
            let line_start =
                memchr::memrchr(b'\n', earlier.as_bytes()).map_or(0, |newline| newline + 1);
            let line = earlier[line_start..].trim_start();
            if !line.starts_with("///") {
                break;
            }
            span.start = (earlier.len() - line.len()) as u32;
            before = &earlier[..line_start];
        }
        span
    }

    fn data_type(&mut self, item: &Item<'t, 'p>, kind: TypeDefKind) {
        let members = item.block.inside(0);
        let mut variants = Vec::new();
        if kind == TypeDefKind::Enum {
            let names = split_expressions(members)
                .filter_map(|variant| variant.get(Attributes::at(variant, 0).end));
            variants.extend(names.map(Token::word));
        } else {
            self.holds(item.header[0].word(), item.header.rest(1));
            for field in split(members, ",") {
                if let Some(colon) = field.find(0, ":").filter(|&colon| colon > 0) {
                    self.holds(field[colon - 1].word(), field.rest(colon));
                }
            }
        }
        self.add_type(item, kind, variants, None);
    }

    fn add_type(
        &mut self,
        item: &Item<'t, 'p>,
        kind: TypeDefKind,
        variants: Vec<&'p str>,
        items: Option<OwnerId>,
    ) {
        let definition = TypeDef {
            name: item.header[0].name(),
            span: item.whole.span(),
            kind,
            derived_from: None,
        };
        let source = TypeSource {
            site: item.site,
            code: items.is_none().then(|| self.code(item.whole)),
            derives: item.attributes.derives().collect(),
            variants,
            items,
        };
        self.items.types.push((definition, source));
    }

    fn owner(&mut self, item: &Item<'t, 'p>, header: &[Token<'p>], name: &'p str) -> OwnerId {
        let id = OwnerId(self.items.owners.len() as u32);
        let owner = Owner {
            scope: item.site.scope,
            header: self.code(header),
            name,
        };
        self.items.owners.push(owner);
        self.queue(
            item.block.inside(0),
            Site {
                owner: Some(id),
                ..item.site
            },
        );
        id
    }

    /// `header` is what stands between the keyword and the `;`.
    pub(super) fn constant(
        &mut self,
        header: &'t [Token<'p>],
        span: Span,
        is_static: bool,
        site: Site,
    ) {
        let header = header.rest(usize::from(matches!(header.text(0), "mut" | "ref")));
        let Some(name) = header.first() else { return };
        let equals = until(header, 1, &["="]);
        let (ty, value) = (header.part(2, equals), header.rest(equals + 1));
        self.holds(name.word(), ty);
        let (body, marks) = (!value.is_empty())
            .then(|| self.body(value, &[], Some(site.scope)))
            .unzip();
        let constant = Const {
            name: name.name(),
            span,
            is_static,
            marks: marks.unwrap_or(0),
        };
        let source = ConstSource {
            site,
            ty: self.code(ty),
            body,
        };
        self.items.constants.push((constant, source));
    }

    fn macro_definition(&mut self, item: &Item<'t, 'p>) {
        let group = if item.block.is_empty() {
            item.header.rest(2)
        } else {
            item.block
        };
        let (body, marks) = self.body(group.inside(0), &[], None);
        let rules = body.code.tokens(self.around.sources);
        let rules = if crate::rust::expand::can_expand(&rules) {
            rules.into_owned()
        } else {
            Vec::new()
        };
        self.items.macros.push(MacroDefinition {
            name: item.header.get(1).map_or("", Token::word),
            scope: item.site.scope,
            span: item.whole.span(),
            marks,
            body,
            rules,
        });
    }

    fn holds(&mut self, holder: &'p str, ty: &[Token<'p>]) {
        let is_telling = |word: &&str| {
            is_capitalised(word)
                && !matches!(
                    *word,
                    "Option" | "Result" | "String" | "Vec" | "Arc" | "Box" | "Self"
                )
        };
        let held = ty.iter().map(|token| token.text).filter(is_telling);
        let holder = || Holder {
            name: Word::of(holder),
            is_capitalised: is_capitalised(holder),
        };
        self.items
            .holders
            .extend(held.map(|held| (Word::of(held), holder())));
    }
}

fn may_be_future(word: &str) -> bool {
    matches!(word, "impl" | "Pin")
        || ["Fut", "Stream"]
            .iter()
            .any(|part| is_capitalised(word) && word.contains(part))
}
