//! Applies definitions in order to the tables of one database. Knows nothing of files.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Table;
use super::ddl::{Action, Change, Definition};
use super::edit::Draft;
use crate::engine::Engine;
use crate::source::{Name, Skipped, Span};
use crate::sql::ObjectName;

#[derive(Default)]
pub struct Replay {
    engine: Option<Engine>,
    /// By name. A second table of one name, in another schema, is under `schema.name`.
    tables: FxHashMap<Name, Draft>,
    temporary: FxHashSet<Name>,
    /// What was done to a table before it was created, as happens when the order is a guess.
    early: BTreeMap<Name, Vec<Definition>>,
    /// The table that had each key when it was last seen.
    key_owners: FxHashMap<Name, Name>,
    /// The tables that have, or had, a foreign key to each table.
    children: FxHashMap<Name, FxHashSet<Name>>,
    /// The former name of each renamed table.
    former_names: FxHashMap<Name, Name>,
    /// Some of its DDL was lost, which may have made a key on any table.
    is_incomplete: bool,
    skipped: Vec<Skipped>,
}

fn named_schema(object: &ObjectName) -> Option<Name> {
    let is_default = |schema: &Name| matches!(schema.as_str(), "public" | "main");
    let is_known = |schema: &Name| !schema.contains(crate::sql::HOLE);
    object.schema.filter(|it| !is_default(it) && is_known(it))
}

fn qualified(object: &ObjectName) -> Name {
    format!(
        "{}.{}",
        named_schema(object).unwrap_or_default(),
        object.name
    )
    .into()
}

/// Unknown text is of no use in SQL that is written for the user.
fn as_written(object: &ObjectName) -> String {
    let parts = object.as_written.split('.');
    let parts: Vec<_> = parts.filter(|it| !it.contains(crate::sql::HOLE)).collect();
    parts.join(".")
}

impl Replay {
    pub fn new(engine: Option<Engine>, is_incomplete: bool) -> Self {
        Self {
            engine,
            is_incomplete,
            ..Self::default()
        }
    }

    /// `source` tells apart the folders, files and packages that one database is made from.
    pub fn apply(&mut self, definition: Definition, source: usize) {
        let span = definition.span;
        match &definition.change {
            Change::Alter(table, _) if self.temporary.contains(&table.name) => return,
            Change::Alter(table, _) if self.find(table).is_none() => {
                return self.early.entry(table.name).or_default().push(definition);
            }
            _ => {}
        }
        match definition.change {
            Change::Create(name, actions) => {
                let Some(slot) = self.create(&name, definition.is_conditional, span, source) else {
                    return;
                };
                self.edit(slot, actions, span);
                for early in self.early.remove(&name.name).unwrap_or_default() {
                    self.apply(early, source);
                }
            }
            Change::CreateTemporary(name) => _ = self.temporary.insert(name),
            Change::Alter(name, actions) => {
                if let Some(slot) = self.find(&name)
                    && !(definition.is_conditional && self.is_name_taken(slot, &actions))
                {
                    self.edit(slot, actions, span);
                }
            }
            Change::Drop(name) if self.temporary.remove(&name.name) => {}
            Change::Drop(name) => self.drop_table(&name),
            Change::DropSchema(name) => self.tables.retain(|_, it| it.schema != Some(name)),
            Change::DropIndex(name) => {
                let must_exist = false;
                self.edit_owner(name, Action::DropConstraint { name, must_exist }, span);
            }
            Change::RenameIndex(old, new) => {
                self.edit_owner(old, Action::RenameConstraint(old, new), span);
            }
            Change::Lost(reason) => {
                self.is_incomplete = true;
                self.skip(
                    span,
                    format!("DDL not understood, so all keys are unknown: {reason}"),
                );
            }
            Change::Foreign(_) => self.skip(span, "DDL for another kind of database".to_owned()),
            Change::Unreadable(reason) => self.skip(span, format!("DDL not understood: {reason}")),
        }
    }

    fn skip(&mut self, span: Span, reason: String) {
        self.skipped.push(Skipped {
            span,
            reason,
            is_internal: false,
        });
    }

    /// A name with no schema may mean a table in any, by the search path.
    fn find(&self, object: &ObjectName) -> Option<Name> {
        [qualified(object), object.name].into_iter().find(|slot| {
            self.tables.get(slot).is_some_and(|draft| {
                let schemas = draft.schema.zip(named_schema(object));
                schemas.is_none_or(|(its, wanted)| its == wanted)
            })
        })
    }

    /// Where the new table is, unless an existing one stays.
    fn create(
        &mut self,
        name: &ObjectName,
        is_conditional: bool,
        span: Span,
        source: usize,
    ) -> Option<Name> {
        let schema = named_schema(name);
        let slot = match self.tables.get(&name.name) {
            Some(other) if other.schema != schema => qualified(name),
            _ => name.name,
        };
        self.temporary.remove(&name.name);
        let existing = self.tables.get(&slot);
        if existing.is_some_and(|draft| is_conditional || draft.source != source) {
            return None;
        }
        let mut draft = Draft::default();
        (draft.schema, draft.source) = (schema, source);
        draft.table = Table {
            name: name.name,
            as_written: as_written(name),
            span,
            keys_known: true,
            ..Table::default()
        };
        self.tables.insert(slot, draft);
        Some(slot)
    }

    fn drop_table(&mut self, name: &ObjectName) {
        let dropped = self.find(name).and_then(|slot| self.tables.remove(&slot));
        // The other engines leave foreign keys waiting for a new table of that name.
        if dropped.is_some() && self.engine == Some(Engine::Postgres) {
            self.for_each_child(name.name, |child| {
                child.foreign_keys.retain(|key| key.parent != name.name);
            });
        }
    }

    fn for_each_child(&mut self, parent: Name, mut change: impl FnMut(&mut Table)) {
        for child in self.children.get(&parent).into_iter().flatten() {
            if let Some(draft) = self.tables.get_mut(child) {
                change(&mut draft.table);
            }
        }
    }

    /// Except in MySQL, an index's name is unique in its whole schema. So `IF NOT EXISTS` creates
    /// nothing while a table that was moved aside still has an index of that name.
    fn is_name_taken(&self, slot: Name, actions: &[Action]) -> bool {
        let [Action::AddUniqueIndex(index)] = actions else {
            return false;
        };
        let owner = self.key_owners.get(&index.name);
        matches!(self.engine, Some(Engine::Postgres | Engine::Sqlite))
            && (owner.and_then(|owner| self.tables.get(owner)))
                .zip(self.tables.get(&slot))
                .is_some_and(|(owner, draft)| {
                    owner.schema == draft.schema
                        && owner.table.keys.iter().any(|key| key.name == index.name)
                })
    }

    fn edit_owner(&mut self, key: Name, action: Action, span: Span) {
        if let Some(&slot) = self.key_owners.get(&key) {
            self.edit(slot, vec![action], span);
        }
    }

    fn edit(&mut self, mut slot: Name, actions: Vec<Action>, span: Span) {
        for action in actions {
            match action {
                Action::Rename(new) => slot = self.rename(slot, &new),
                Action::Copy { table, with_keys } => self.copy(slot, &table, with_keys, span),
                action => self.edit_once(slot, action, span),
            }
        }
        if let Some(Draft { table, .. }) = self.tables.get(&slot) {
            let keys = table.keys.iter().map(|key| (key.name, slot));
            self.key_owners.extend(keys);
            for key in &table.foreign_keys {
                self.children.entry(key.parent).or_default().insert(slot);
            }
        }
    }

    fn edit_once(&mut self, slot: Name, action: Action, mut span: Span) {
        match &action {
            Action::Unreadable(place, _) => span = *place,
            Action::RenameColumn(old, new) => self.for_each_child(slot, |child| {
                let keys = child.foreign_keys.iter_mut().filter(|it| it.parent == slot);
                for column in keys.flat_map(|key| &mut key.parent_columns) {
                    *column = if column == old { new.name } else { *column };
                }
            }),
            _ => {}
        }
        if let Some(draft) = self.tables.get_mut(&slot)
            && let Err(reason) = draft.apply(action, self.engine)
            && std::mem::take(&mut draft.table.keys_known)
        {
            let table = draft.table.name;
            let reason =
                format!("DDL not understood, so the keys of `{table}` are unknown: {reason}");
            self.skip(span, reason);
        }
    }

    fn rename(&mut self, old: Name, new: &ObjectName) -> Name {
        if let Some(mut draft) = self.tables.remove(&old) {
            (draft.table.name, draft.table.as_written) = (new.name, as_written(new));
            self.for_each_child(old, |child| rename_parent(child, old, new.name));
            rename_parent(&mut draft.table, old, new.name);
            let children = self.children.remove(&old).unwrap_or_default();
            self.children.entry(new.name).or_default().extend(children);
            self.former_names.insert(new.name, old);
            self.tables.insert(new.name, draft);
        }
        new.name
    }

    fn copy(&mut self, slot: Name, from: &ObjectName, with_keys: bool, span: Span) {
        let original = self.find(from).and_then(|slot| self.tables.get(&slot));
        let original = original.map(|it| it.table.clone()).unwrap_or_default();
        let mut actions: Vec<_> = original
            .columns
            .into_iter()
            .map(Action::AddColumn)
            .collect();
        if with_keys {
            let keeps_names = self.engine.is_some_and(Engine::is_innodb);
            actions.extend(original.keys.into_iter().map(|mut key| {
                key.name = if keeps_names {
                    key.name
                } else {
                    Name::default()
                };
                Action::AddKey(key)
            }));
            actions.extend(original.checks.into_iter().map(Action::AddCheck));
            actions.extend((!original.keys_known).then_some(Action::ForgetKeys));
        }
        self.edit(slot, actions, span);
    }

    pub fn finish(mut self, skipped: &mut Vec<Skipped>) -> BTreeMap<Name, Table> {
        self.add_tables_never_created();
        skipped.append(&mut self.skipped);
        let mut drafts: Vec<_> = self.tables.into_iter().collect();
        drafts.sort_by_key(|(slot, draft)| (draft.schema, *slot));
        let mut tables = BTreeMap::<Name, Table>::new();
        for (_, draft) in drafts {
            let mut table = draft.finish(self.engine);
            table.keys_known &= !self.is_incomplete;
            match tables.get_mut(&table.name) {
                // Queries are known without their schema, so they could mean either table.
                Some(twin) => {
                    let keys = [&*twin, &table].map(|it| it.keys.iter().map(|key| &key.parts));
                    let [left, right] = keys;
                    twin.keys_known &= left.eq(right);
                }
                None => _ = tables.insert(table.name, table),
            }
        }
        link_foreign_keys(&mut tables, &self.former_names);
        tables
    }

    /// What is known of a table whose `CREATE` was not seen is still of use.
    fn add_tables_never_created(&mut self) {
        let mut early: Vec<_> = self
            .early
            .values()
            .filter_map(|list| list.first().cloned())
            .collect();
        early.sort_by_key(|definition| definition.span);
        for mut definition in early {
            if let Change::Alter(name, _) = definition.change
                && !definition.is_conditional
                && !self.tables.contains_key(&name.name)
                && !self.renames_early(name.name)
            {
                definition.change = Change::Create(name, vec![Action::ForgetKeys]);
                self.apply(definition, 0);
            }
        }
    }

    fn renames_early(&self, table: Name) -> bool {
        self.early.get(&table).into_iter().flatten().any(|it| {
            matches!(&it.change, Change::Alter(_, actions)
                if actions.iter().any(|action| matches!(action, Action::Rename(_))))
        })
    }
}

fn rename_parent(child: &mut Table, old: Name, new: Name) {
    for key in child.foreign_keys.iter_mut().filter(|it| it.parent == old) {
        key.parent = new;
    }
}

fn link_foreign_keys(tables: &mut BTreeMap<Name, Table>, former_names: &FxHashMap<Name, Name>) {
    let primary_keys: FxHashMap<Name, Vec<Name>> = (tables.values())
        .map(|table| {
            let parts = table.primary_key().into_iter().flat_map(|key| &key.parts);
            (table.name, parts.flat_map(|part| part.columns()).collect())
        })
        .collect();
    for key in tables.values_mut().flat_map(|it| &mut it.foreign_keys) {
        // A rebuild moves the old table aside, and drops it once the new one has its name.
        if !primary_keys.contains_key(&key.parent) {
            key.parent = *former_names.get(&key.parent).unwrap_or(&key.parent);
        }
        if key.parent_columns.is_empty() {
            key.parent_columns = primary_keys.get(&key.parent).cloned().unwrap_or_default();
        }
    }
}
