//! The tables, columns and functions that Diesel's macros declare.

use crate::drivers::orm::{Site, name_in, name_value};
use crate::model::{Builder, Value};
use crate::rust::GeneratedItem;
use crate::source::Name;

/// A description is one of these, then its fields, all separated by `SEPARATOR`.
const TABLE: &str = "diesel table";
const COLUMN: &str = "diesel column";
const ALIAS: &str = "diesel alias";
const FUNCTION: &str = "diesel function";
const SEPARATOR: char = '\t';

pub fn items(name: &str, text: &str) -> Vec<GeneratedItem> {
    match name {
        "table" | "view" => table(&tokens(text)).unwrap_or_default(),
        "alias" => (aliases(text).into_iter())
            .map(|(table, alias)| item(&[alias], &[ALIAS, table, alias]))
            .collect(),
        "define_sql_function" | "sql_function" | "no_arg_sql_function" => {
            function(&tokens(text)).into_iter().collect()
        }
        "extern" if text.starts_with("\"SQL\"") => {
            let tokens = tokens(text);
            tokens
                .split(|token| *token == ";")
                .filter(|one| one.contains(&"fn"))
                .filter_map(function)
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The value of a generated item.
pub fn value(site: Site, description: Name) -> Option<Value> {
    let fields: Vec<&str> = description.as_str().splitn(4, SEPARATOR).collect();
    Some(match fields[..] {
        [TABLE, name, key, columns] => {
            let table = site.table(name, key.split(',').map(Name::from));
            table.with("columns", name_value(columns)).into()
        }
        [COLUMN, table, name] => site.column(Some(table), name),
        [ALIAS, table, alias] => aliased(site, table, alias),
        [FUNCTION, name] => site.function(name, &[]),
        _ => return None,
    })
}

/// The SQL name of a declared function.
pub fn function_name(description: Name) -> Option<&'static str> {
    let (kind, name) = description.as_str().split_once(SEPARATOR)?;
    (kind == FUNCTION).then_some(name)
}

/// Whether a file declares this SQL function inside a function's body, where no index sees it.
pub fn declares_function(source: &str, name: &str) -> bool {
    const MACRO: &str = "sql_function!";
    memchr::memmem::find_iter(source.as_bytes(), MACRO).any(|at| {
        let rest = &source[at + MACRO.len()..];
        let declaration = rest.split([';', '}']).next().unwrap_or_default();
        function(&tokens(declaration)).is_some_and(|item| item.path == [name])
    })
}

/// A table's columns in order, each by its Rust name and its SQL name.
pub fn columns(table: &Builder) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    let all = name_in(table, "columns").unwrap_or_default().as_str();
    (all.split_terminator(SEPARATOR)).map(|both| both.split_once('=').unwrap_or((both, both)))
}

pub fn aliased(site: Site, table: &str, alias: &str) -> Value {
    let table = site.table(table, ["id".into()]);
    table.with("alias", name_value(alias)).into()
}

/// Each `table as alias` in the text of an `alias!`.
pub fn aliases(text: &str) -> Vec<(&str, &str)> {
    let tokens = tokens(text);
    let pairs = tokens.windows(3).filter(|three| three[1] == "as");
    pairs.map(|three| (three[0], three[2])).collect()
}

/// The tables that an expression names as `name::table`.
pub fn tables_named(text: &str) -> Vec<&str> {
    let tokens = tokens(text);
    let paths = (tokens.windows(4)).filter(|four| four[1..] == [":", ":", "table"]);
    paths.map(|four| four[0]).collect()
}

fn item(path: &[&str], description: &[&str]) -> GeneratedItem {
    GeneratedItem {
        path: path.iter().copied().map(Name::from).collect(),
        description: description.join(&SEPARATOR.to_string()).into(),
    }
}

fn table(tokens: &[&str]) -> Option<Vec<GeneratedItem>> {
    let open = tokens.iter().rposition(|token| *token == "{")?;
    let (head, body) = tokens.split_at(open);
    let (head, key) = match head.iter().rposition(|token| *token == "(") {
        Some(start) if head.last() == Some(&")") => head.split_at(start),
        _ => (head, &["id"][..]),
    };
    let module = *head.last()?;
    let name = sql_name(head).unwrap_or(module);

    let mut columns = Vec::new();
    let mut start = 0;
    for (index, three) in body.windows(3).enumerate() {
        if three[1..] == ["-", ">"] {
            columns.push((three[0], sql_name(&body[start..index]).unwrap_or(three[0])));
            start = index;
        }
    }
    let key = (key.iter()).filter_map(|field| columns.iter().find(|column| column.0 == *field));
    let key = key.map(|column| column.1).collect::<Vec<_>>().join(",");
    let all = columns
        .iter()
        .map(|(field, column)| format!("{field}={column}{SEPARATOR}"));
    let all: String = all.collect();

    let whole = [TABLE, name, &key, &all];
    let mut items = vec![item(&[module, "dsl", module], &whole)];
    items.extend(["table", "view", "all_columns", "star"].map(|end| item(&[module, end], &whole)));
    for (field, column) in columns {
        let description = [COLUMN, name, column];
        items.retain(|known| known.path[1..] != [field]);
        items.push(item(&[module, field], &description));
        items.extend(["dsl", "columns"].map(|inner| item(&[module, inner, field], &description)));
    }
    Some(items)
}

fn function(tokens: &[&str]) -> Option<GeneratedItem> {
    let keyword = tokens.iter().position(|token| *token == "fn");
    let rest = &tokens[keyword.map_or(0, |index| index + 1)..];
    let name = *rest.iter().find(|token| !matches!(**token, "(" | "{"))?;
    let sql = sql_name(tokens).unwrap_or(name);
    Some(item(&[name], &[FUNCTION, sql.rsplit('.').next()?]))
}

fn sql_name<'t>(tokens: &[&'t str]) -> Option<&'t str> {
    let found = (tokens.windows(3)).find(|three| three[..2] == ["sql_name", "="])?;
    Some(found[2].trim_matches('"'))
}

/// Words, strings and single punctuation marks, without comments.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut all = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| {
            rest[1..]
                .find(end)
                .map_or(rest.len(), |at| at + 1 + end.len())
        };
        let (length, is_kept) = match first {
            '/' if rest.starts_with("//") => (through("\n"), false),
            '/' if rest.starts_with("/*") => (through("*/"), false),
            'r' if rest.starts_with("r#") => (2, false),
            '"' => (through("\""), true),
            _ if is_word(first) => (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), true),
            _ => (first.len_utf8(), true),
        };
        all.extend(is_kept.then_some(&rest[..length]));
        rest = rest[length..].trim_start();
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn description(items: &[GeneratedItem], path: &[&str]) -> String {
        let found = items.iter().find(|item| item.path == path).unwrap();
        found.description.replace(SEPARATOR, "|")
    }

    #[test]
    fn a_table_keeps_its_sql_names_and_its_key() {
        let items = items(
            "table",
            r#"use diesel::sql_types::{Text, Int4};
            /// A comment with { and ->.
            #[sql_name = "Shelf"]
            store.shelves (aisle, type_) {
                aisle -> Int4,
                #[sql_name = "type"]
                type_ -> Nullable<Text>,
                /* é */ view -> Text,
            }"#,
        );
        assert_eq!(
            description(&items, &["shelves", "dsl", "shelves"]),
            "diesel table|Shelf|aisle,type|aisle=aisle|type_=type|view=view|"
        );
        assert_eq!(
            description(&items, &["shelves", "type_"]),
            "diesel column|Shelf|type"
        );
        assert_eq!(
            description(&items, &["shelves", "view"]),
            "diesel column|Shelf|view"
        );
    }

    #[test]
    fn broken_text_declares_nothing() {
        for text in ["", "{", "\"é", "/* é", "(id) {"] {
            assert!(items("table", text).is_empty(), "{text}");
        }
    }
}
