//! Which key a check for absence looks for, in the terms of the insert that follows it.

use std::borrow::Cow;

use crate::engine::Engine;
use crate::judge::{Access, Equality, Inline, Pair, World};
use crate::name::has_word;
use crate::source::Name;
use crate::sql::{Expr, Operator, Placeholder, Verb};

/// The keys that the check looks for and the insert writes: several if it tests them with `OR`.
pub(super) fn checked_keys<'a>(
    world: &World<'a>,
    pair: &Pair<'a>,
) -> Option<Vec<Vec<Equality<'a>>>> {
    let (read, write) = (&pair.read, &pair.write);
    let inserted = write.inserted();
    let written = |one: &Equality| {
        inserted
            .iter()
            .find(|(column, _)| *column == one.column)
            .map(|(_, term)| term)
    };
    let mut common = read.equalities();
    common.extend(
        read.other_conjuncts()
            .filter_map(|conjunct| ignoring_case(read, conjunct)),
    );
    let copies_rows = write
        .query
        .source
        .as_ref()
        .is_some_and(|source| source.table.is_some());
    let is_correlated = read.query.filter.iter().any(|conjunct| {
        matches!(conjunct, Expr::Binary(Operator::Equal, left, right) if matches!((&**left, &**right), (Expr::Column { .. }, Expr::Column { .. })))
    });
    if pair.inline == Some(Inline::Unmatched)
        || pair.inline == Some(Inline::Absent) && copies_rows && is_correlated
    {
        // What is compared with the outer row is what the insert takes from it.
        let correlated = read
            .query
            .filter
            .iter()
            .filter(|conjunct| read.equality(conjunct).is_none())
            .flat_map(|conjunct| read.columns_in(conjunct));
        let from_row = correlated.filter_map(|column| {
            Some(Equality::on(
                column,
                inserted.iter().find(|(name, _)| *name == column)?.1.clone(),
            ))
        });
        let mut key: Vec<Equality> = from_row.collect();
        key.append(&mut common);
        return key
            .iter()
            .any(|one| one.conjunct.is_none())
            .then(|| vec![key]);
    }
    // A list that is then searched is checked for what the search compares, too.
    if read.event.fetch == crate::model::Fetch::All
        && !read.is_one_row()
        && read.verb() == Verb::Select
    {
        let searches: Vec<_> = pair
            .facts
            .iter()
            .filter(|fact| read.presence(fact).is_none())
            .collect();
        let searched: Vec<_> = searches
            .iter()
            .filter_map(|fact| read.equality_in(fact))
            .collect();
        let is_empty = pair
            .facts
            .iter()
            .any(|fact| fact.is_certain && read.presence(fact) == Some(false));
        if !is_empty && searched.is_empty() {
            return None;
        }
        for one in searched {
            common.retain(|known| known.column != one.column);
            common.push(one);
        }
    }
    common.extend(joined_parents(pair, &common));
    let mut alternatives = vec![common.clone()];
    for conjunct in read.other_conjuncts() {
        if let Some(both) = either_way(pair, conjunct) {
            alternatives
                .iter_mut()
                .for_each(|key| key.extend(both.clone()));
            continue;
        }
        match disjuncts(conjunct)
            .into_iter()
            .map(|one| equality_within(read, one))
            .collect::<Option<Vec<_>>>()
        {
            Some(options) if options.iter().all(|one| one.term.is_bound()) => {
                alternatives = options
                    .into_iter()
                    .map(|one| common.iter().cloned().chain([one]).collect())
                    .collect();
            }
            // A range is a rule over a set of rows.
            _ if is_range(read, conjunct) || is_about_others(read, conjunct) => return None,
            _ => {}
        }
    }
    alternatives.retain(|key| {
        let is_constant = key.iter().all(|one| !one.term.is_bound());
        let matches = |one: &Equality| {
            (is_constant || one.term.is_bound())
                && written(one).is_some_and(|term| world.are_same(term, &one.term))
        };
        let rules_out = |one: &Equality| {
            // A column that is left out may default to the time that was looked for.
            written(one).map_or(
                one.term.is_bound() && !one.term.is_clock(),
                |term| match one.conjunct {
                    Some(Expr::In(_, list)) => {
                        list.iter().all(|item| term.differs(&read.term(item)))
                    }
                    _ => !one.is_many && term.differs(&one.term),
                },
            )
        };
        key.iter().any(matches) && !key.iter().any(rules_out)
    });
    (!alternatives.is_empty()).then_some(alternatives)
}

/// `JOIN folders ON folders.id = folder_id WHERE folders.name = $1` checks within one `folder_id`.
fn joined_parents<'a>(pair: &Pair<'a>, known: &[Equality<'a>]) -> Vec<Equality<'a>> {
    let (read, inserted) = (&pair.read, pair.write.inserted());
    let is_picked = |parent: Name| {
        read.query.filter.iter().any(|conjunct| {
            let Expr::Binary(Operator::Equal, part, value) = conjunct else {
                return false;
            };
            matches!(**part, Expr::Column { table, .. } if table == Some(parent))
                && read.term(value).is_bound()
        })
    };
    let through = |own: &Expr, other: &Expr| {
        let (
            Expr::Column {
                table: Some(table),
                name,
            },
            Expr::Column {
                table: Some(parent),
                name: key,
            },
        ) = (own, other)
        else {
            return None;
        };
        let (_, term) = inserted.iter().find(|(column, _)| column == name)?;
        (*table == read.table
            && *parent != read.table
            && (*key == "id" || key == name && *name != "id")
            && is_picked(*parent)
            && known.iter().all(|one| one.column != *name))
        .then(|| Equality::on(*name, term.clone()))
    };
    let joins = read
        .query
        .filter
        .iter()
        .filter_map(|conjunct| match conjunct {
            Expr::Binary(Operator::Equal, left, right) => {
                through(left, right).or_else(|| through(right, left))
            }
            _ => None,
        });
    joins.collect()
}

/// `(a = $1 AND b = $2) OR (a = $2 AND b = $1)`, as the test of the lesser and the greater that it is.
fn either_way<'a>(pair: &Pair<'a>, conjunct: &'a Expr) -> Option<[Equality<'a>; 2]> {
    let (read, inserted) = (&pair.read, pair.write.inserted());
    let both = |side: &'a Expr| match side {
        Expr::Binary(Operator::And, left, right) => {
            let mut both = [read.equality(left)?, read.equality(right)?];
            both.sort_by_key(|one| one.column);
            Some(both)
        }
        _ => None,
    };
    let [left, right] = disjuncts(conjunct)[..] else {
        return None;
    };
    let (left, right) = (both(left)?, both(right)?);
    let is_mirrored = (0..2).all(|side| {
        left[side].column == right[side].column
            && left[side].term.is_bound()
            && left[side].term.is_same(&right[1 - side].term)
    });
    let is_written = |key: &[Equality; 2]| {
        key.iter().all(|one| {
            inserted
                .iter()
                .any(|(column, term)| *column == one.column && term.is_same(&one.term))
        })
    };
    let mut key = match (is_written(&left), is_written(&right)) {
        _ if !is_mirrored => return None,
        // The program puts the two in order itself.
        (true, true) => return Some(left),
        (true, false) => left,
        (false, true) => right,
        (false, false) => return None,
    };
    let columns: Vec<Expr> = key.iter().map(|one| one.part.unqualified()).collect();
    let names = if pair.write.engine == Some(Engine::Sqlite) {
        ["min", "max"]
    } else {
        ["least", "greatest"]
    };
    for (one, name) in key.iter_mut().zip(names) {
        one.part = Cow::Owned(Expr::Call(name.into(), columns.clone()));
    }
    Some(key)
}

pub fn is_range(read: &Access, conjunct: &Expr) -> bool {
    let is_comparison = |part: &Expr| {
        matches!(
            part,
            Expr::Binary(
                Operator::Less
                    | Operator::LessOrEqual
                    | Operator::Greater
                    | Operator::GreaterOrEqual
                    | Operator::Other("&&" | "@>" | "<@" | "overlaps"),
                ..
            )
        )
    };
    let has_input = |part: &Expr| {
        matches!(part, Expr::Placeholder(_))
            || matches!(part, Expr::Call(..)) && part.columns().next().is_none()
    };
    conjunct.walk().any(|part| {
        is_comparison(part) && read.columns_in(part).next().is_some() && part.walk().any(has_input)
    })
}

/// `owner <> $1` lets one owner repeat a value, which a unique key would not.
fn is_about_others(read: &Access, conjunct: &Expr) -> bool {
    matches!(conjunct, Expr::Binary(Operator::NotEqual, _, other) if read.term(other).is_bound())
        && read
            .columns_in(conjunct)
            .any(|column| column.ends_with("_id"))
}

/// `name ILIKE $1`, as the test of `lower(name)` that it is meant to be.
fn ignoring_case<'a>(read: &Access<'a>, conjunct: &'a Expr) -> Option<Equality<'a>> {
    let Expr::Binary(Operator::Other("ilike"), part, pattern) = conjunct else {
        return None;
    };
    let (Expr::Column { name, .. }, term) = (&**part, read.term(pattern)) else {
        return None;
    };
    term.value?.as_origin()?;
    Some(Equality {
        part: Cow::Owned(Expr::Call("lower".into(), vec![part.unqualified()])),
        conjunct: Some(conjunct),
        ..Equality::on(*name, term)
    })
}

/// The equality in `$1 IS NOT NULL AND owner = $1`.
fn equality_within<'a>(read: &Access<'a>, expr: &'a Expr) -> Option<Equality<'a>> {
    match expr {
        Expr::Binary(Operator::And, left, right) if left.columns().next().is_none() => {
            equality_within(read, right)
        }
        _ => read.equality(expr),
    }
}

pub fn disjuncts(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Binary(Operator::Or, left, right) => [disjuncts(left), disjuncts(right)].concat(),
        other => vec![other],
    }
}

/// Whether a column holds who someone is at an identity provider, which fixes the rest of their profile.
pub fn is_outside_identity(column: &str) -> bool {
    has_word(
        column,
        &[
            "oidc", "oauth", "saml", "sso", "ldap", "external", "provider",
        ],
    ) && has_word(column, &["id", "uid", "sub", "subject", "dn"])
}

/// The predicate of a key that refuses no more than the check does: `pinned`, and the check's other
/// conjuncts, as far as they are the same for every request.
pub(super) fn key_filter<'a>(
    read: &Access<'a>,
    pinned: impl Iterator<Item = &'a Expr>,
) -> Vec<Expr> {
    pinned
        .chain(read.other_conjuncts())
        .filter(|conjunct| is_fixed(read, conjunct))
        .map(|conjunct| restated(read, conjunct))
        .collect()
}

/// Whether a conjunct is the same for every request, and plain enough for an index's predicate.
pub(super) fn is_fixed<'a>(read: &Access<'a>, conjunct: &'a Expr) -> bool {
    conjunct.walk().all(|part| match part {
        Expr::Placeholder(_) => read.term(part).constant().is_some(),
        _ => !matches!(
            part,
            Expr::Call(..) | Expr::Other(_) | Expr::Exists(_) | Expr::Subquery(_)
        ),
    })
}

/// A read's conjunct for use in another statement, where its placeholders' numbers mean other values.
pub(super) fn restated<'a>(read: &Access<'a>, conjunct: &'a Expr) -> Expr {
    with_constants(read, conjunct).unqualified()
}

fn with_constants<'a>(read: &Access<'a>, expr: &'a Expr) -> Expr {
    let mut written = read.term(expr).spelled().unwrap_or_else(|| match expr {
        Expr::Placeholder(own) => Expr::Placeholder(Placeholder::Named(
            format!("{}{own:?}", Placeholder::GENERATED).as_str().into(),
        )),
        _ => expr.clone(),
    });
    for (new, old) in written.operands_mut().zip(expr.operands()) {
        *new = with_constants(read, old);
    }
    written
}

/// A test against a value that is not a plain comparison, such as one that only some paths add.
pub(super) fn is_opaque(read: &Access, conjunct: &Expr) -> bool {
    matches!(conjunct, Expr::Call(..) | Expr::Other(_))
        && !read.event.dependencies_of(conjunct).is_empty()
}
