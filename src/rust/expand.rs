//! Expands one call of a `macro_rules!` macro, from tokens to tokens. Knows nothing of where the
//! call stands.

use super::attributes::Attributes;
use super::lexer::pair;
use super::limits::{MAX_EXPANSION_DEPTH, MAX_EXPANSION_TOKENS, MAX_NESTING};
use super::syntax::{element_end, expression_end, nesting, type_end, visibility_end};
use super::token::{Kind, Shape, Token, Tokens};
use super::type_syntax::PathSyntax;

#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    NoRuleMatches,
    TooLarge,
}

impl Failure {
    pub fn reason(&self, name: &str) -> String {
        match self {
            Self::NoRuleMatches => format!("`{name}!` was not expanded: no rule of it was matched"),
            Self::TooLarge => format!(
                "`{name}!` was not expanded: the limit is {MAX_EXPANSION_TOKENS} tokens, {MAX_EXPANSION_DEPTH} macros deep"
            ),
        }
    }
}

/// How many more tokens may be matched and produced.
pub struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(MAX_EXPANSION_TOKENS)
    }
}

impl Budget {
    fn spend(&mut self, tokens: usize) -> Option<()> {
        self.0 = self.0.saturating_sub(tokens);
        (self.0 > 0).then_some(())
    }
}

/// The tokens that come from `rules` are given `hygiene`.
pub fn expand<'p>(
    rules: &[Token<'p>],
    arguments: &[Token<'p>],
    hygiene: u16,
    budget: &mut Budget,
) -> Result<Vec<Token<'p>>, Failure> {
    let mut at = 0;
    while rules.is(at, Kind::Open) {
        let template = rules.after(at) + 1;
        let mut captures = Vec::new();
        let matched = match_run(rules.inside(at), arguments, 0, &mut captures, budget);
        if matched == Some(arguments.len()) {
            let mut writer = Writer {
                output: Vec::new(),
                hygiene,
                budget,
            };
            let visible: Vec<_> = captures
                .iter()
                .map(|(name, capture)| (*name, capture))
                .collect();
            writer
                .write(rules.inside(template), &visible)
                .ok_or(Failure::TooLarge)?;
            let mut output = writer.output;
            return match pair(&mut output) {
                true => Ok(output),
                false => Err(Failure::NoRuleMatches),
            };
        }
        at = rules.after(template) + 1;
    }
    Err(if budget.0 == 0 {
        Failure::TooLarge
    } else {
        Failure::NoRuleMatches
    })
}

/// Matching and writing recurse on the nesting of the rules.
pub fn can_expand(rules: &[Token]) -> bool {
    nesting(rules) <= MAX_NESTING
}

enum Capture<'t, 'p> {
    Tokens(&'t [Token<'p>]),
    /// Keeps its precedence wherever it is put.
    Expression(&'t [Token<'p>]),
    Repeated(Vec<Capture<'t, 'p>>),
    /// The text of a doc comment, which is not kept.
    Documentation,
}

type Captures<'t, 'p> = Vec<(&'p str, Capture<'t, 'p>)>;

/// A `$( … ) separator operator`.
struct Repetition<'t, 'p> {
    body: &'t [Token<'p>],
    separator: Option<&'t Token<'p>>,
    operator: &'p str,
    end: usize,
}

impl<'t, 'p> Repetition<'t, 'p> {
    fn at(tokens: &'t [Token<'p>], dollar: usize) -> Option<Self> {
        if tokens.text(dollar) != "$" || tokens.text(dollar + 1) != "(" {
            return None;
        }
        let is_operator = |at| matches!(tokens.text(at), "*" | "+" | "?");
        let after = tokens.after(dollar + 1);
        let is_separated = !is_operator(after)
            || tokens.text(after) != "?" && matches!(tokens.text(after + 1), "*" | "+");
        let operator = after + usize::from(is_separated);
        is_operator(operator).then(|| Self {
            body: tokens.inside(dollar + 1),
            separator: tokens.get(after).filter(|_| is_separated),
            operator: tokens.text(operator),
            end: operator + 1,
        })
    }
}

fn variables<'p>(tokens: &[Token<'p>]) -> impl Iterator<Item = &'p str> {
    let pairs = tokens
        .windows(2)
        .filter(|pair| pair[0].text == "$" && pair[1].kind == Kind::Word);
    pairs.map(|pair| pair[1].text)
}

/// Matches all of `pattern` against `input` from `at` on, and returns where the match ends.
fn match_run<'t, 'p>(
    pattern: &[Token<'p>],
    input: &'t [Token<'p>],
    mut at: usize,
    captures: &mut Captures<'t, 'p>,
    budget: &mut Budget,
) -> Option<usize> {
    let mut next = 0;
    while let Some(expected) = pattern.get(next) {
        budget.spend(1)?;
        if let Some(repetition) = Repetition::at(pattern, next) {
            at = match_repetition(&repetition, input, at, captures, budget)?;
            next = repetition.end;
        } else if expected.text == "$" && pattern.text(next + 2) == ":" {
            let kind = pattern.text(next + 3);
            let end = fragment_end(kind, input, at)?;
            let tokens = input.part(at, end);
            let needs_parentheses = kind.starts_with("expr") && input.after(at) < end;
            let capture = if needs_parentheses {
                Capture::Expression(tokens)
            } else {
                Capture::Tokens(tokens)
            };
            captures.push((pattern.text(next + 1), capture));
            (at, next) = (end, next + 4);
        } else if expected.text == "#" && pattern.text(next + 2) == "doc" && input.text(at) != "#" {
            let names = variables(pattern.inside(next + 1));
            captures.extend(names.map(|name| (name, Capture::Documentation)));
            next = pattern.after(next + 1);
        } else {
            if input.text(at) != expected.text {
                return None;
            }
            let group = input.inside(at);
            if match_run(pattern.inside(next), group, 0, captures, budget)? != group.len() {
                return None;
            }
            (at, next) = (input.after(at), pattern.after(next));
        }
    }
    Some(at)
}

fn match_repetition<'t, 'p>(
    repetition: &Repetition<'_, 'p>,
    input: &'t [Token<'p>],
    mut at: usize,
    captures: &mut Captures<'t, 'p>,
    budget: &mut Budget,
) -> Option<usize> {
    budget.spend(repetition.body.len())?;
    let mut columns: Vec<_> = variables(repetition.body)
        .map(|name| (name, Vec::new()))
        .collect();
    let mut count = 0;
    let mut row = Vec::new();
    while count == 0 || repetition.operator != "?" {
        let start = match repetition.separator {
            Some(separator) if count > 0 && input.text(at) != separator.text => break,
            Some(_) if count > 0 => at + 1,
            _ => at,
        };
        match match_run(repetition.body, input, start, &mut row, budget) {
            Some(end) if end > at => at = end,
            _ => break,
        }
        for ((_, column), (_, capture)) in columns.iter_mut().zip(row.drain(..)) {
            column.push(capture);
        }
        count += 1;
    }
    captures.extend(
        columns
            .into_iter()
            .map(|(name, column)| (name, Capture::Repeated(column))),
    );
    // Doc comments may have been all that the attributes were.
    (count > 0 || repetition.operator != "+" || repetition.body.text(0) == "#").then_some(at)
}

fn fragment_end(kind: &str, input: &[Token], at: usize) -> Option<usize> {
    if kind == "vis" {
        return Some(visibility_end(input, at));
    }
    let first = input.get(at)?;
    let starts_with = |signs: &[&str]| first.kind != Kind::Punct || signs.contains(&first.text);
    let until = |stops: &[&str]| {
        let rest = input.rest(at);
        rest.top_level()
            .find(|&at| stops.contains(&rest.text(at)))
            .map_or(input.len(), |length| at + length)
    };
    let end = match kind {
        "tt" => input.after(at),
        "ident" if first.kind == Kind::Word && first.text != "_" => at + 1,
        "lifetime" if first.kind == Kind::Lifetime => at + 1,
        "block" if first.text == "{" => input.after(at),
        "literal" => {
            let value = at + usize::from(first.text == "-");
            let token = input.get(value)?;
            let is_literal = matches!(
                token.kind,
                Kind::Text | Kind::Char | Kind::Bytes | Kind::Number
            );
            (is_literal || matches!(token.text, "true" | "false")).then_some(value + 1)?
        }
        "expr" | "expr_2021"
            if first.text != "let"
                && starts_with(&["&", "&&", "*", "-", "!", "|", "||", "<", "::", "..", "..="]) =>
        {
            expression_end(input, at)
        }
        "ty" if starts_with(&["&", "&&", "*", "!", "<", "::"])
            && !first.text.starts_with(['"', '\''])
            && first.kind != Kind::Number =>
        {
            type_end(input, at)
        }
        "path" => at + PathSyntax::read(input.rest(at), true).length,
        "pat" => until(&[",", "=>", "=", "if", "in", ";"]),
        "pat_param" => until(&[",", "=>", "=", "if", "in", ";", "|"]),
        "stmt" if first.text == "let" => until(&[";"]),
        "stmt" => expression_end(input, at),
        "meta" => until(&[","]),
        "item" => element_end(input, Attributes::at(input, at).end),
        _ => return None,
    };
    (end > at).then_some(end)
}

struct Writer<'b, 'p> {
    output: Vec<Token<'p>>,
    hygiene: u16,
    budget: &'b mut Budget,
}

impl<'p> Writer<'_, 'p> {
    fn own(&self, token: &Token<'p>) -> Token<'p> {
        Token {
            hygiene: self.hygiene,
            ..*token
        }
    }

    fn write(
        &mut self,
        template: &[Token<'p>],
        captures: &[(&'p str, &Capture<'_, 'p>)],
    ) -> Option<()> {
        let mut at = 0;
        while let Some(token) = template.get(at) {
            self.budget.spend(1)?;
            let token = self.own(token);
            let Some(name) = template.get(at + 1).filter(|_| token.text == "$") else {
                self.output.push(token);
                at += 1;
                continue;
            };
            if let Some(repetition) = Repetition::at(template, at) {
                self.repeat(&repetition, captures)?;
                at = repetition.end;
                continue;
            }
            match captures.iter().find(|(captured, _)| *captured == name.text) {
                Some((_, Capture::Documentation)) => {
                    self.output
                        .push(Token::inserted("\"\"", Kind::Text, token.start, &token))
                }
                Some((_, Capture::Tokens(tokens))) => self.copy(tokens)?,
                Some((_, Capture::Expression(tokens))) => {
                    self.output
                        .push(Token::inserted("(", Kind::Open, token.start, &token));
                    self.copy(tokens)?;
                    self.output.push(Token::inserted(
                        ")",
                        Kind::Close,
                        name.span().end,
                        &self.own(name),
                    ));
                }
                _ if name.text == "crate" => self.output.push(Token {
                    shape: Shape::DefiningCrate,
                    ..self.own(name)
                }),
                // A variable of a macro that this one defines.
                _ => self.output.extend([token, self.own(name)]),
            }
            at += 2;
        }
        Some(())
    }

    fn copy(&mut self, tokens: &[Token<'p>]) -> Option<()> {
        self.budget.spend(tokens.len())?;
        self.output.extend(tokens);
        Some(())
    }

    fn repeat(
        &mut self,
        repetition: &Repetition<'_, 'p>,
        captures: &[(&'p str, &Capture<'_, 'p>)],
    ) -> Option<()> {
        self.budget.spend(repetition.body.len())?;
        let is_used = |name: &str| variables(repetition.body).any(|variable| variable == name);
        let used: Vec<_> = captures.iter().filter(|(name, _)| is_used(name)).collect();
        let lengths = used.iter().filter_map(|(_, capture)| match capture {
            Capture::Repeated(column) => Some(column.len()),
            _ => None,
        });
        for index in 0..lengths.min().unwrap_or(0) {
            if let Some(separator) = repetition.separator.filter(|_| index > 0) {
                self.output.push(self.own(separator));
            }
            let row = used.iter().map(|&&(name, capture)| match capture {
                Capture::Repeated(column) => (name, &column[index]),
                single => (name, single),
            });
            self.write(repetition.body, &row.collect::<Vec<_>>())?;
        }
        Some(())
    }
}
