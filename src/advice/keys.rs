//! The unique key that covers a check, and the DDL that adds it on each engine. Knows nothing of
//! the statements that rely on it.

use super::Problem;
use super::draft::Draft;
use super::names::{new_name, split_schema, sql_name};
use super::render::Renderer;
use super::values::{column, column_name, is_null, literal, same};
use crate::engine::Engine;
use crate::schema::{Column, Key};
use crate::source::Name;
use crate::sql::{Expr, Operator, Verb};

/// Functions that give the same result whenever they run, so that an index may call them.
const INDEXABLE: &[&str] = &[
    "abs", "btrim", "coalesce", "collate", "date", "greatest", "ifnull", "lcase", "least", "left",
    "length", "lower", "ltrim", "max", "md5", "min", "nullif", "replace", "rtrim", "substr",
    "trim", "upper",
];

/// InnoDB's 3,072 bytes in four-byte characters, less some room for a key's other columns.
const LONGEST_INNODB_KEY: usize = 700;

/// What a statement can rely on once the migration, if any, has run.
pub enum Cover {
    /// A conflict clause can name this key.
    Key(Key),
    /// There is one, or the user was told to add one, but its form is not known.
    Unnamed,
}

/// NULLs never collide, so a column that the check wants to be NULL belongs in a key's predicate.
pub fn with_null_tests_in_filter<'a>(problem: &Problem<'a>) -> Problem<'a> {
    let mut problem = problem.clone();
    for test in problem.read.iter().flat_map(|read| &read.filter) {
        if let Expr::IsNull(part) = test
            && problem.key.len() > 1
            && let Some(at) = problem.key.iter().position(|each| same(each, part))
        {
            problem.key_filter.push(is_null(problem.key.remove(at)));
        }
    }
    problem
}

/// Adds the key to the fix unless it is there already.
pub fn ensure(draft: &mut Draft, parts: &[Expr]) -> Cover {
    if draft.problem.key_exists {
        return existing(draft, parts).map_or(Cover::Unnamed, Cover::Key);
    }
    let filter = &draft.problem.key_filter;
    if filter
        .iter()
        .flat_map(Expr::walk)
        .any(|part| matches!(part, Expr::Placeholder(_)))
    {
        draft.say("In a new migration, add a unique key on what the check tests, for only the rows that it looks at. Write out in the index's predicate the constants that the check binds.");
        return Cover::Unnamed;
    }
    if !parts.iter().chain(filter).all(is_indexable) {
        draft.say(
            "In a new migration, add a unique key on what the check tests. An index cannot test \
             the time or another table: keep that condition in a column of this row.",
        );
        return Cover::Unnamed;
    }
    add(draft, parts).map(Cover::Key).unwrap_or_else(|| {
        draft.say(
            "In a new migration, add a unique key on what the check tests, after merging the \
             duplicates that are there already.",
        );
        Cover::Unnamed
    })
}

fn existing(draft: &Draft, parts: &[Expr]) -> Option<Key> {
    let problem = draft.problem;
    let is_among = |list: &[Expr], expr: &Expr| list.iter().any(|each| same(each, expr));
    let covering = problem.table?.keys.iter().filter(|key| {
        key.parts.iter().all(|part| is_among(parts, part))
            && key
                .filter
                .iter()
                .all(|test| is_among(&problem.key_filter, test))
    });
    covering.max_by_key(|key| key.parts.len()).cloned()
}

fn is_indexable(expr: &Expr) -> bool {
    expr.walk().all(|each| match each {
        Expr::Call(name, _) => INDEXABLE.contains(&name.as_str()),
        Expr::Literal(text) => !text.eq_ignore_ascii_case("'now'"),
        Expr::Placeholder(_) | Expr::Subquery(_) | Expr::Exists(_) => false,
        _ => true,
    })
}

fn add(draft: &mut Draft, parts: &[Expr]) -> Option<Key> {
    let subject = draft.subject(Verb::Select);
    let table = subject.table?;
    let mut sql = draft.renderer(&subject)?;
    let key = wanted(draft, table, parts);
    let duplicates = duplicates_query(draft, &mut sql, parts)?;
    let mut caveats = Vec::new();
    let ddl = if draft.is_on_innodb() {
        innodb_ddl(draft, &mut sql, &key, &mut caveats)?
    } else {
        vec![standard_ddl(draft.engine, &mut sql, &key)?]
    };
    let mut keys = draft.problem.table.iter().flat_map(|table| &table.keys);
    let is_wider = |old: &&Key| {
        let has = |part| old.parts.iter().any(|each| same(each, part));
        old.parts.len() > parts.len() && parts.iter().all(has) && key.filter.is_empty()
    };
    if let Some(wider) = keys.find(is_wider) {
        caveats.push(format!(
            "The key {} lets several rows share these values. If that is meant, lock their \
             parent row before the check instead.",
            wider.name
        ));
    }
    let is_nullable = |part: &Expr| source(draft, part).is_some_and(|column| !column.not_null);
    if draft.problem.rule == "upsert-without-key"
        && parts.len() > 1
        && parts.iter().any(is_nullable)
    {
        caveats.push(
            "A row with NULL in any of these never collides. If such rows must, add a partial key \
         for each set of columns that is filled."
                .to_owned(),
        );
    }
    if key.nulls_not_distinct {
        caveats.push("NULLS NOT DISTINCT needs PostgreSQL 15.".to_owned());
    }
    draft.say(format!(
        "In a new migration, make ({}) unique in {}. Run the SELECT first, and merge the \
         duplicates that it finds.",
        sql.key_parts(parts)?,
        sql.table
    ));
    caveats.into_iter().for_each(|caveat| draft.say(caveat));
    draft.statement(duplicates);
    ddl.into_iter().for_each(|each| draft.statement(each));
    Some(key)
}

fn wanted(draft: &Draft, table: Name, parts: &[Expr]) -> Key {
    let (mut stem, mut named) = (table.to_string(), Vec::new());
    for expr in parts.iter().flat_map(Expr::walk) {
        if let Expr::Column { name, .. } | Expr::Call(name, _) = expr
            && !named.contains(name)
        {
            named.push(*name);
            stem += &format!("_{name}");
        }
    }
    let keys = draft.problem.table.map_or(&[][..], |table| &table.keys);
    let name = new_name(&stem, "key", |name| keys.iter().any(|key| key.name == name));
    let mut key = Key {
        name: name.as_str().into(),
        filter: draft.problem.key_filter.clone(),
        ..Key::default()
    };
    for part in parts {
        if !matches_null(draft, part) {
            key.parts.push(part.clone());
        } else if draft.is_on(Engine::Postgres) {
            key.parts.push(part.clone());
            key.nulls_not_distinct = true;
        } else {
            // The first part keeps NULL apart from the value that stands in for it.
            let is_text = source(draft, part).is_some_and(|column| is_text(&column.data_type));
            let stand_in = literal(if is_text { "''" } else { "0" });
            key.parts.push(is_null(part.clone()));
            key.parts
                .push(Expr::Call("coalesce".into(), vec![part.clone(), stand_in]));
        }
    }
    key
}

/// Whether the check finds a row whose `part` is NULL, which a plain key would not refuse.
fn matches_null(draft: &Draft, part: &Expr) -> bool {
    let mut tests = draft.problem.read.iter().flat_map(|read| &read.filter);
    may_be_null(draft, part)
        && tests.any(|test| {
            matches!(test, Expr::Binary(Operator::NullSafeEqual, left, right)
                if same(left, part) || same(right, part))
        })
}

fn may_be_null(draft: &Draft, part: &Expr) -> bool {
    let mut columns = part.columns();
    columns.any(|name| draft.column(name).is_none_or(|column| !column.not_null))
}

fn source<'a>(draft: &Draft<'a>, part: &Expr) -> Option<&'a Column> {
    draft.column(part.columns().next()?)
}

fn is_text(data_type: &str) -> bool {
    data_type.contains("char") || data_type.contains("text")
}

fn duplicates_query(draft: &Draft, sql: &mut Renderer, parts: &[Expr]) -> Option<String> {
    let mut tests = draft.problem.key_filter.clone();
    for part in parts {
        if may_be_null(draft, part) && !matches_null(draft, part) {
            tests.push(Expr::Not(Box::new(is_null(part.clone()))));
        }
    }
    let (parts, filter) = (sql.key_parts(parts)?, sql.where_clause(&tests)?);
    Some(format!(
        "SELECT {parts}, count(*) FROM {}{filter} GROUP BY {parts} HAVING count(*) > 1",
        sql.table
    ))
}

fn standard_ddl(engine: Option<Engine>, sql: &mut Renderer, key: &Key) -> Option<String> {
    let is_plain = key.filter.is_empty() && key.parts.iter().all(|p| column_name(p).is_some());
    if engine.is_none() && !is_plain {
        return None;
    }
    let index = sql_name(&key.name, engine);
    let place = match (engine, split_schema(&sql.table)) {
        // SQLite wants the schema on the index.
        (Some(Engine::Sqlite), Some((schema, table))) => format!("{schema}.{index} ON {table}"),
        _ => format!("{index} ON {}", sql.table),
    };
    let nulls = match key.nulls_not_distinct {
        true => " NULLS NOT DISTINCT",
        false => "",
    };
    let (parts, filter) = (sql.key_parts(&key.parts)?, sql.where_clause(&key.filter)?);
    Some(format!(
        "CREATE UNIQUE INDEX {place} ({parts}){nulls}{filter}"
    ))
}

/// Neither MySQL nor MariaDB has partial indexes, and MariaDB has none on expressions. Generated
/// columns serve for both, on both.
fn innodb_ddl(
    draft: &Draft,
    sql: &mut Renderer,
    key: &Key,
    caveats: &mut Vec<String>,
) -> Option<Vec<String>> {
    let table = sql.table.clone();
    let mut ddl = Vec::new();
    let mut added: Vec<String> = Vec::new();
    let mut generate = |stem: &str, data_type: &str, expr: &str| {
        let name = new_name(stem, "key", |name| {
            draft.column(name.into()).is_some() || added.iter().any(|each| each == name)
        });
        let written = sql_name(&name, draft.engine);
        ddl.push(format!(
            "ALTER TABLE {table} ADD COLUMN {written} {data_type} GENERATED ALWAYS AS ({expr}) VIRTUAL"
        ));
        added.push(name);
        written
    };

    let mut columns = Vec::new();
    for part in &key.parts {
        let part = without_needless_folding(draft, part);
        let data_type = type_of(draft, &part);
        let written = match column_name(&part) {
            Some(name) => sql.column(name)?,
            None => generate(&part.columns().next()?, &data_type, &sql.expr(&part)?),
        };
        columns.push((written, characters(&data_type)));
    }
    if !key.filter.is_empty() {
        let flag = format!("CASE WHEN {} THEN 1 END", sql.conjunction(&key.filter)?);
        columns.push((generate("live", "tinyint", &flag), 0));
    }

    let total: usize = columns.iter().map(|(_, length)| length).sum();
    let texts = columns.iter().filter(|(_, length)| *length > 0).count();
    let prefix = (LONGEST_INNODB_KEY / texts.max(1)).min(255);
    let mut parts = Vec::new();
    for (written, length) in columns {
        if total > LONGEST_INNODB_KEY && length > prefix {
            caveats.push(format!(
                "The key holds the first {prefix} characters of {written}, so longer values that \
                 start alike count as duplicates."
            ));
            parts.push(format!("{written}({prefix})"));
        } else {
            parts.push(written);
        }
    }
    ddl.push(format!(
        "CREATE UNIQUE INDEX {} ON {table} ({})",
        sql_name(&key.name, draft.engine),
        parts.join(", ")
    ));
    Some(ddl)
}

/// `lower(c)` is just `c` to an index on a column that ignores case.
fn without_needless_folding(draft: &Draft, part: &Expr) -> Expr {
    if let Expr::Call(function, args) = part
        && matches!(function.as_str(), "lower" | "upper")
        && let [Expr::Column { name, .. }] = args[..]
        && draft.column(name).is_some_and(|column| column.ignores_case)
    {
        return column(name);
    }
    part.clone()
}

fn type_of(draft: &Draft, part: &Expr) -> String {
    let declared = source(draft, part).map(|column| column.data_type.as_str());
    match (part, declared) {
        (Expr::IsNull(_), _) => "tinyint",
        (Expr::Call(name, _), _) if name == "date" => "date",
        (Expr::Column { .. }, declared) => declared.unwrap_or_default(),
        (Expr::Call(name, _), Some(declared)) if name != "md5" => declared,
        _ => "varchar(255)",
    }
    .to_owned()
}

/// How many characters a column of this type can hold; 0 if it is not a string.
fn characters(data_type: &str) -> usize {
    let (name, rest) = data_type.split_once('(').unwrap_or((data_type, ""));
    if name.contains("text") || name.contains("blob") {
        return 65_535;
    }
    let length = rest.split(')').next().and_then(|n| n.trim().parse().ok());
    length
        .filter(|_| name.contains("char") || name.contains("binary"))
        .unwrap_or(0)
}
