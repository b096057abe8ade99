//! `ALTER TABLE` and `ALTER INDEX`.

use super::elements::{collation, is_plain_index, type_name, value};
use super::{Action, Change, ColumnChange, Reader};
use crate::source::{Name, Span};
use crate::sql::{Cursor, HOLE};

/// The first words of the actions that change no column or key.
const HARMLESS: &str = "algorithm alter analyze attach auto_increment character charset cluster \
    coalesce collate comment convert default detach disable enable engine force inherit lock no \
    optimize order owner partition remove reorganize replica reset row_format set truncate validate";

/// Whether text starts with one of these space-separated words.
fn at_one_of(tokens: Cursor, words: &str) -> bool {
    words.split(' ').any(|word| tokens.at(word))
}

pub fn drop_constraint(name: Name, must_exist: bool, span: Span) -> Action {
    if name.contains(HOLE) {
        Action::Unreadable(span, "the name of what it drops is not known".into())
    } else {
        Action::DropConstraint { name, must_exist }
    }
}

impl Reader<'_> {
    pub(super) fn alter(&mut self, whole: Cursor, mut tokens: Cursor) -> Option<()> {
        tokens.eat_any(&["online", "ignore", "materialized", "foreign"]);
        let is_index = tokens.at("index");
        if !tokens.eat_any(&["table", "view", "index"]) {
            return Some(());
        }
        let is_conditional = tokens.eat("if exists");
        tokens.eat("only");
        let object = tokens.object_name()?;
        if is_index {
            if tokens.eat("rename to") {
                let change = Change::RenameIndex(object.name, tokens.name()?);
                self.add(whole, is_conditional, change);
            }
            return Some(());
        }
        tokens.eat("*");
        let mut actions = Vec::new();
        for item in tokens.items() {
            if item.contains("alter table") || self.action(item, &mut actions).is_none() {
                let reason = "its syntax is not known".into();
                actions.push(Action::Unreadable(self.span(item), reason));
            }
        }
        if !actions.is_empty() {
            self.add(whole, is_conditional, Change::Alter(object, actions));
        }
        Some(())
    }

    fn action(&self, mut tokens: Cursor, actions: &mut Vec<Action>) -> Option<()> {
        if tokens.eat("add") {
            return self.add_elements(tokens, actions);
        }
        let renames = tokens.at("change");
        if tokens.eat_any(&["modify", "change"]) {
            tokens.eat("column");
            tokens.eat("if exists");
            let old = tokens.peek()?.name();
            tokens.take(usize::from(renames));
            let replace = |column| Action::ReplaceColumn(old, column);
            return self.column(tokens, actions, replace).ok();
        }
        let action = if tokens.eat("drop") {
            self.drop_action(tokens)?
        } else if tokens.eat("rename") {
            Some(rename(tokens)?)
        } else if !tokens.at_any(&["alter constraint", "alter index"]) && tokens.eat("alter") {
            tokens.eat("column");
            let column = tokens.name()?;
            column_change(tokens).map(|change| Action::AlterColumn(column, change))
        } else {
            at_one_of(tokens, HARMLESS).then_some(None)?
        };
        actions.extend(action);
        Some(())
    }

    fn add_elements(&self, mut tokens: Cursor, actions: &mut Vec<Action>) -> Option<()> {
        let is_column = tokens.eat("column");
        tokens.eat("if not exists");
        if let Some(elements) = tokens.group() {
            elements.items().for_each(|it| self.element(it, actions));
        } else if is_column && !is_plain_index(tokens) {
            self.column(tokens, actions, Action::AddColumn).ok()?;
        } else if !tokens.at("partition (") {
            self.element(tokens, actions);
        }
        // A table gets its primary key when it is created.
        actions.retain(|action| !matches!(action, Action::MayHidePrimaryKey));
        Some(())
    }

    /// The outer `None` is for what is not understood, and the inner for what is of no concern.
    fn drop_action(&self, mut tokens: Cursor) -> Option<Option<Action>> {
        let has_name = tokens.rest.len() > 1;
        if tokens.eat("primary key") {
            return Some(Some(Action::DropPrimaryKey));
        }
        if has_name && tokens.at("partition") {
            return Some(None);
        }
        let span = self.span(tokens);
        let is_constraint = tokens.at("constraint");
        let is_foreign_key = tokens.eat("foreign key");
        let is_column = !has_name || !tokens.eat_any(&["constraint", "index", "key", "check"]);
        tokens.eat("column");
        let must_exist = !tokens.eat("if exists") && is_constraint && self.depth == 0;
        let name = tokens.name()?;
        Some(Some(
            if is_foreign_key || (self.looks_up_no_key && name.contains(HOLE)) {
                Action::DropForeignKey(name)
            } else if is_column {
                Action::DropColumn(name)
            } else {
                drop_constraint(name, must_exist, span)
            },
        ))
    }
}

fn rename(mut tokens: Cursor) -> Option<Action> {
    if tokens.eat_any(&["to", "as"]) || !tokens.contains("to") {
        return tokens.object_name().map(Action::Rename);
    }
    let is_constraint = tokens.rest.len() > 3 && tokens.eat_any(&["constraint", "index", "key"]);
    tokens.eat("column");
    tokens.eat("if exists");
    let old = tokens.name()?;
    let new = tokens.eat("to").then(|| tokens.object_name())??;
    Some(match is_constraint {
        true => Action::RenameConstraint(old, new.name),
        false => Action::RenameColumn(old, new),
    })
}

fn column_change(mut tokens: Cursor) -> Option<ColumnChange> {
    Some(if tokens.at_any(&["set not null", "drop not null"]) {
        ColumnChange::NotNull(tokens.at("set"))
    } else if tokens.eat("set default") {
        ColumnChange::Default(Some(value(tokens)))
    } else if tokens.at("drop default") {
        ColumnChange::Default(None)
    } else if tokens.eat_any(&["set data type", "type"]) {
        let mut definition = tokens.until(&["using"]);
        let data_type = type_name(definition.until(&["collate"]));
        ColumnChange::Type(data_type, collation(definition))
    } else if tokens.at_any(&["add generated", "drop identity"]) {
        ColumnChange::Identity(tokens.at("add"))
    } else if tokens.at("drop expression") {
        ColumnChange::DropExpression
    } else {
        return None;
    })
}
