//! Which key a check for absence looks for, in the terms of the insert that follows it.

use std::borrow::Cow;

use crate::judge::{Access, Equality, Inline, Pair};
use crate::name::has_word;
use crate::sql::{Expr, Operator, Verb};

/// The keys that the check looks for and the insert writes: several if it tests them with `OR`.
pub(super) fn checked_keys<'a>(pair: &Pair<'a>) -> Option<Vec<Vec<Equality<'a>>>> {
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
    let mut alternatives = vec![common.clone()];
    for conjunct in read.other_conjuncts() {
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
                && written(one).is_some_and(|term| term.is_same(&one.term))
        };
        let rules_out = |one: &Equality| {
            written(one).map_or(one.term.is_bound(), |term| {
                !one.is_many && term.differs(&one.term)
            })
        };
        key.iter().any(matches) && !key.iter().any(rules_out)
    });
    (!alternatives.is_empty()).then_some(alternatives)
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
