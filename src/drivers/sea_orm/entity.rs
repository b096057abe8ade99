//! Entities: the table, columns, key and relations that a `Model` and its sibling types declare.

use heck::ToSnakeCase;

use crate::drivers::orm::attributes::{derives, last_segment, setting, unraw};
use crate::drivers::orm::text::{fill, qualified};
use crate::drivers::orm::{Site, name_value};
use crate::ir::{ExprKind, Literal, Type, TypeId};
use crate::model::{Builder, Context, Tag, Text, Value, types};
use crate::rust::{Member, Program, TypeDef};
use crate::source::Name;

const MODEL_DERIVES: &[&str] = &["DeriveEntityModel", "DeriveModel"];

/// An entity, by its `Model`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entity(pub TypeId);

pub struct Column<'p> {
    pub field: &'p Member,
    pub name: Name,
}

/// How two tables are joined.
pub struct Relation {
    pub target: Entity,
    /// The column on this side and the one on the target's, if they are known.
    pub columns: Option<(Name, Name)>,
}

/// Generic SeaORM code names an entity's types only by these names.
pub fn derived_types(derive: &str) -> &'static [&'static str] {
    match derive {
        "DeriveEntityModel" => &["Entity", "Column", "COLUMN", "PrimaryKey", "ActiveModel"],
        "DeriveActiveModel" => &["ActiveModel"],
        _ => &[],
    }
}

/// Whether two identifiers are one name in different cases.
fn is_same_word(first: &str, second: &str) -> bool {
    let letters = |word| {
        unraw(word)
            .bytes()
            .filter(|byte| *byte != b'_')
            .map(|byte| byte.to_ascii_lowercase())
    };
    letters(first).eq(letters(second))
}

fn all_types<'p>(program: &'p Program) -> impl Iterator<Item = (TypeId, &'p TypeDef)> {
    (0..).map(TypeId).zip(program.types())
}

/// The nearest type of this name in the same file.
fn sibling(program: &Program, of: TypeId, name: &str) -> Option<TypeId> {
    let (span, name) = (program.type_def(of).span, Name::from(name));
    let named =
        all_types(program).filter(|(_, other)| other.name == name && other.span.file == span.file);
    let nearest = named.min_by_key(|(_, other)| {
        (
            other.derived_from != Some(of),
            other.span.start.abs_diff(span.start),
        )
    });
    nearest.map(|(id, _)| id)
}

impl Entity {
    /// The entity whose type of this name (`Model`, `Entity`, `Column`, …) this is.
    pub fn owning(cx: &dyn Context, id: TypeId, name: &str) -> Option<Self> {
        let program = cx.program();
        let definition = Some(program.type_def(id)).filter(|definition| definition.name == name)?;
        let model = match definition.derived_from {
            Some(model) => model,
            None if name == "Model" => id,
            None => sibling(program, id, "Model")?,
        };
        let details = program.type_details(model);
        MODEL_DERIVES
            .iter()
            .any(|derive| derives(details, derive))
            .then_some(Self(model))
    }

    /// The entity of a table's builder.
    pub fn of_table(table: &Builder) -> Option<Self> {
        match table.get("entity")?.peeled().as_constant()? {
            Tag::Int(id) => Some(Self(TypeId(id.try_into().ok()?))),
            _ => None,
        }
    }

    pub fn model_type(self) -> Type {
        types::of_id(self.0)
    }

    pub fn type_named(self, cx: &dyn Context, name: &str) -> Option<Type> {
        sibling(cx.program(), self.0, name).map(types::of_id)
    }

    pub fn name(self, cx: &dyn Context) -> Name {
        let program = cx.program();
        let declared =
            |id| setting(&program.type_details(id).attributes, "table_name").map(Name::from);
        let expanded = || {
            let entity = sibling(program, self.0, "Entity")?;
            declared(entity).or_else(|| returned_text(program, entity, "table_name"))
        };
        declared(self.0).or_else(expanded).unwrap_or_default()
    }

    pub fn table(self, cx: &dyn Context, site: Site) -> Value {
        let key = self.key(cx).into_iter().map(|column| column.name);
        let entity = Value::constant(Tag::Int(self.0.0.into()));
        site.table(&self.name(cx), key)
            .with("entity", entity)
            .into()
    }

    pub fn columns<'p>(self, cx: &'p dyn Context) -> impl Iterator<Item = Column<'p>> {
        let is_stored = |field: &&Member| {
            let is_relation = types::name(&field.ty)
                .is_some_and(|name| matches!(name, "HasOne" | "HasMany" | "BelongsTo"));
            !is_relation && setting(&field.attributes, "ignore").is_none()
        };
        let fields = cx
            .program()
            .type_details(self.0)
            .members
            .iter()
            .filter(is_stored);
        fields.map(|field| Column {
            field,
            name: setting(&field.attributes, "column_name")
                .unwrap_or(unraw(&field.name))
                .into(),
        })
    }

    /// The column that a variant of `Column`, or a field, stands for.
    pub fn column<'p>(self, cx: &'p dyn Context, word: &str) -> Option<Column<'p>> {
        self.columns(cx).find(|column| {
            is_same_word(
                setting(&column.field.attributes, "enum_name").unwrap_or(&column.field.name),
                word,
            )
        })
    }

    pub fn key(self, cx: &dyn Context) -> Vec<Column<'_>> {
        let is_marked =
            |column: &Column| setting(&column.field.attributes, "primary_key").is_some();
        let marked: Vec<Column> = self.columns(cx).filter(is_marked).collect();
        if !marked.is_empty() {
            return marked;
        }
        let variants = self.members_of(cx, "PrimaryKey").iter();
        variants
            .filter_map(|variant| self.column(cx, &variant.name))
            .collect()
    }

    fn members_of<'p>(self, cx: &'p dyn Context, name: &str) -> &'p [Member] {
        let program = cx.program();
        sibling(program, self.0, name).map_or(&[], |id| &program.type_details(id).members)
    }

    /// A row as a `Model`.
    pub fn model(self, cx: &dyn Context, row: &Value) -> Value {
        let is_renamed = self
            .columns(cx)
            .any(|column| column.name != unraw(&column.field.name));
        let field = |column: Column| {
            (
                column.field.name,
                row.field(column.name.to_lowercase().into()),
            )
        };
        let model = if is_renamed {
            Value::record(self.columns(cx).map(field).collect(), None)
        } else {
            row.clone()
        };
        model.typed(Some(&self.model_type()))
    }

    /// A variant of `Relation`, or a field of the model that declares one.
    pub fn relation(self, cx: &dyn Context, name: &str) -> Option<Relation> {
        let member = self
            .relation_members(cx)
            .find(|member| is_same_word(&member.name, name))?;
        let mut relation = self.declared_relation(cx, member)?;
        relation.columns = relation
            .columns
            .or_else(|| self.columns_to(cx, relation.target));
        Some(relation)
    }

    /// The columns that join it to another entity, whichever of the two declares them.
    pub fn columns_to(self, cx: &dyn Context, target: Self) -> Option<(Name, Name)> {
        let declared = |from: Self, to: Self| {
            let all = from
                .relation_members(cx)
                .filter(|member| setting(&member.attributes, "from").is_some());
            let mut all = all.filter_map(|member| from.declared_relation(cx, member));
            all.find(|relation| relation.target == to)?.columns
        };
        declared(self, target)
            .or_else(|| declared(target, self).map(|(theirs, mine)| (mine, theirs)))
    }

    fn relation_members(self, cx: &dyn Context) -> impl Iterator<Item = &Member> {
        let fields = &cx.program().type_details(self.0).members;
        self.members_of(cx, "Relation").iter().chain(fields)
    }

    fn declared_relation(self, cx: &dyn Context, member: &Member) -> Option<Relation> {
        let kinds = ["belongs_to", "has_many", "has_one"];
        let path = kinds
            .iter()
            .find_map(|kind| setting(&member.attributes, kind))?;
        let target = match types::external(&member.ty).and_then(|(_, args)| args.first()) {
            Some(entity) => {
                Self::owning(cx, types::project_id(types::innermost(entity))?, "Entity")?
            }
            None => self.at_path(cx, path)?,
        };
        let column = |entity: Self, key| {
            Some(
                entity
                    .column(cx, last_segment(setting(&member.attributes, key)?))?
                    .name,
            )
        };
        Some(Relation {
            target,
            columns: column(self, "from").zip(column(target, "to")),
        })
    }

    /// A path in an attribute's string, which by convention names the file of a neighbour.
    fn at_path(self, cx: &dyn Context, path: &str) -> Option<Self> {
        let Some(module) = path.rsplit("::").nth(1) else {
            return Some(self);
        };
        let (program, model) = (cx.program(), Name::from("Model"));
        let file = |definition: &TypeDef| &cx.project().sources.file(definition.span.file).path;
        let home = file(program.type_def(self.0));
        let named = all_types(program).filter(|(_, other)| {
            other.name == model
                && file(other)
                    .file_stem()
                    .is_some_and(|stem| stem == unraw(module))
        });
        let shared = |other: &TypeDef| {
            home.iter()
                .zip(file(other))
                .take_while(|(a, b)| a == b)
                .count()
        };
        Self::owning(cx, named.max_by_key(|(_, other)| shared(other))?.0, "Model")
    }

    /// The `ON` of a join along a relation; empty if that is not known.
    pub fn join_condition(self, cx: &dyn Context, relation: &Relation) -> Text {
        relation
            .columns
            .map_or_else(Text::default, |(mine, theirs)| {
                let theirs = qualified(&relation.target.name(cx), &theirs);
                fill("{} = {}", &[&qualified(&self.name(cx), &mine), &theirs])
            })
    }
}

/// The string that a method of one line returns.
fn returned_text(program: &Program, owner: TypeId, method: &str) -> Option<Name> {
    let function = *program
        .methods(&types::of_id(owner), method.into())
        .first()?;
    (program.body(function)?.exprs.iter()).find_map(|expr| match expr.kind {
        ExprKind::Literal(Literal::Text(text)) => Some(text),
        _ => None,
    })
}

/// A variant of an enum that derives `Iden`, or with no variant such a unit struct.
pub fn identifier(
    cx: &dyn Context,
    site: Site,
    id: TypeId,
    variant: Option<Name>,
) -> Option<Value> {
    let details = cx.program().type_details(id);
    if !["Iden", "DeriveIden", "IdenStatic"]
        .iter()
        .any(|derive| derives(details, derive))
    {
        return None;
    }
    let renamed = |attributes| {
        ["iden", "rename"]
            .iter()
            .find_map(|key| setting(attributes, key))
            .filter(|name| !name.is_empty())
    };
    let member = match variant {
        Some(variant) => Some(
            details
                .members
                .iter()
                .find(|member| member.name == variant)?,
        ),
        None => None,
    };
    let name = match (
        member.and_then(|member| renamed(&member.attributes)),
        variant,
    ) {
        (Some(name), _) => name.to_owned(),
        (None, Some(variant)) if variant != "Table" => variant.to_snake_case(),
        _ => renamed(&details.attributes).map_or_else(
            || cx.program().type_def(id).name.to_snake_case(),
            str::to_owned,
        ),
    };
    Some(site.column(None, &name).typed(Some(&types::of_id(id))))
}

/// `Relation::Name`, which has the `table` that it leads to, the one that it is `from`, and its `on`.
pub const RELATION: &str = "relation";

pub fn relation_value(cx: &dyn Context, site: Site, from: Entity, name: &str) -> Value {
    let mut value = site.builder(RELATION).with("name", name_value(name));
    if let Some(relation) = from.relation(cx, name) {
        value = (value.with("table", relation.target.table(cx, site)))
            .with("from", from.table(cx, site))
            .with("on", from.join_condition(cx, &relation).into());
    }
    value.into()
}
