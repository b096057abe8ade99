//! Lowers macro calls: the project's own by expanding them, well-known ones by their meaning, and
//! the rest to their arguments. Knows no database library's macros.

use std::sync::Arc;

use super::literals::string_value;
use super::render::{Frame, Refusal};
use super::statements::Sequence;
use super::{Lowered, Lowerer};
use crate::ir::{
    Arm, ExprId, ExprKind, Literal, Operator, Path, Pattern, Statement, StatementKind, Target,
};
use crate::rust::attributes::Attributes;
use crate::rust::expand::{Failure, expand};
use crate::rust::items::MacroDefinition;
use crate::rust::limits::{MAX_EXPANSION_DEPTH, MAX_NESTING};
use crate::rust::names::{Definition, Namespace};
use crate::rust::paste::paste;
use crate::rust::scan::cfg_branches;
use crate::rust::syntax::{expression_end, is_inert, split_expressions};
use crate::rust::token::{Kind, Token, Tokens};
use crate::rust::type_syntax::PathSyntax;
use crate::source::{Name, Span};

fn external(segments: Vec<Name>) -> Arc<Path> {
    Arc::new(Path {
        segments: segments.into(),
        target: Target::External,
        type_args: Vec::new(),
    })
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn parsed_macro_call(
        &mut self,
        frame: &Frame<'_, 'p>,
        call: &syn::Macro,
        enclosing: Option<&mut Vec<Statement>>,
    ) -> Lowered {
        let first = Self::path_start(frame, None, &call.path);
        self.macro_call(frame, first, frame.at(call.bang_token.span) + 1, enclosing)
    }

    /// As a statement, a macro may declare variables: its statements then go to `enclosing`.
    pub(super) fn macro_call(
        &mut self,
        frame: &Frame<'_, 'p>,
        first: usize,
        open: usize,
        enclosing: Option<&mut Vec<Statement>>,
    ) -> Lowered {
        let last = frame.tokens.after(open) - 1;
        let (tokens, span) = (frame.tokens.part(first, last + 1), frame.span(first, last));
        self.macro_depth += 1;
        let kind = if self.macro_depth > MAX_EXPANSION_DEPTH {
            self.gaps.push((
                span,
                format!("macros nest more than {MAX_EXPANSION_DEPTH} deep"),
            ));
            ExprKind::Opaque(Vec::new())
        } else {
            self.macro_meaning(tokens, open - first, span, enclosing)
        };
        self.macro_depth -= 1;
        // An included file's text keeps its own place.
        let included = self
            .included_file(tokens, open - first)
            .filter(|_| matches!(kind, ExprKind::Literal(_)));
        Lowered {
            id: self.add(kind, included.unwrap_or(span)),
            first,
            last,
        }
    }

    /// `tokens` are the whole call, with its delimiter at `open`.
    fn macro_meaning(
        &mut self,
        tokens: &[Token<'p>],
        open: usize,
        span: Span,
        enclosing: Option<&mut Vec<Statement>>,
    ) -> ExprKind {
        let name = open.saturating_sub(2);
        if is_inert(tokens, name) {
            return ExprKind::Opaque(Vec::new());
        }
        let program = self.program;
        let path = PathSyntax::read(tokens, false).written;
        let own = program.macros.find(
            program.project,
            &program.files,
            &program.items,
            &path,
            tokens[name].span(),
        );
        if let Some(expanded) = own.and_then(|index| {
            self.expansion(
                &program.items.macros[index],
                tokens.inside(open),
                span,
                enclosing,
            )
        }) {
            return expanded;
        }
        if let Some(file) = self.included_file(tokens, open) {
            return ExprKind::Literal(Literal::Text(program.project.sources.text(file).into()));
        }
        let segments = match program.resolve(
            self.context.scope,
            &self.context.imports,
            &path,
            Namespace::Values,
        ) {
            (Definition::External(full), _) => full.to_vec(),
            _ => path.names.to_vec(),
        };
        let name = segments.last().copied().unwrap_or_default();
        self.well_known(&name, tokens.inside(open), span)
            .unwrap_or_else(|| {
                let mut args = Vec::new();
                self.loose_arguments(tokens.inside(open), 0, &mut args);
                ExprKind::Macro {
                    path: external(segments),
                    args,
                }
            })
    }

    /// The whole of the SQL file that an `include_str!` call names.
    fn included_file(&self, tokens: &[Token<'p>], open: usize) -> Option<Span> {
        if tokens.text(open.wrapping_sub(2)) != "include_str" {
            return None;
        }
        let arguments = tokens.inside(open);
        let texts = (0..arguments.len()).filter(|&at| {
            arguments.is(at, Kind::Text) && arguments.text(at.wrapping_sub(3)) != "env"
        });
        let path: String = texts.map(|at| string_value(&arguments[at])).collect();
        let caller = self.program.items.scope(self.context.scope).file;
        let file = [caller, tokens[0].file]
            .into_iter()
            .find_map(|from| self.program.included_file(from, &path))?;
        Some(Span::new(
            file,
            0,
            self.program.project.sources.file(file).text.len(),
        ))
    }

    fn expansion(
        &mut self,
        definition: &MacroDefinition<'p>,
        arguments: &[Token<'p>],
        span: Span,
        enclosing: Option<&mut Vec<Statement>>,
    ) -> Option<ExprKind> {
        self.last_hygiene = self.last_hygiene.saturating_add(1);
        let rules = &definition.rules;
        let vocabulary = self.program.vocabulary;
        let gap = |reason| {
            definition
                .may_matter(arguments, vocabulary)
                .then_some((span, reason))
        };
        let tokens = expand(rules, arguments, self.last_hygiene, &mut self.budget)
            .map_err(|failure: Failure| self.gaps.extend(gap(failure.reason(definition.name))))
            .ok()?;
        let declares = tokens
            .top_level()
            .any(|at| tokens.text(at) == "let" && tokens.text(at.wrapping_sub(1)) != "if");
        let enclosing = enclosing.filter(|_| declares);

        let lower = |this: &mut Self| {
            this.note_imports(&tokens);
            this.sequence(&tokens)
        };
        let (mut sequence, refusal) = self.apart(|this| {
            if enclosing.is_some() {
                lower(this)
            } else {
                this.scoped(lower)
            }
        });
        if let Some(Refusal::Syntax(_, reason) | Refusal::Limit(_, reason)) = refusal {
            self.gaps
                .extend(gap(format!("in `{}!`, {reason}", definition.name)));
        }
        if let Some(enclosing) = enclosing {
            enclosing.extend(
                sequence
                    .statements
                    .drain(..)
                    .map(|statement| Statement { span, ..statement }),
            );
        }
        Some(sequence.into_block(None))
    }

    fn well_known(&mut self, name: &str, tokens: &[Token<'p>], span: Span) -> Option<ExprKind> {
        let arguments: Vec<_> = split_expressions(tokens).collect();
        Some(match (name, &arguments[..]) {
            ("format" | "format_args" | "formatdoc" | "formatcp" | "formatc", _) => {
                ExprKind::Format(self.format(&arguments))
            }
            ("concat" | "concatcp" | "concatdoc" | "indoc", _) => {
                ExprKind::Format(self.arguments(&arguments))
            }
            ("stringify", _) => ExprKind::Literal(Literal::Text(Name::from(&tokens.spelled()))),
            ("include_str" | "include_bytes" | "cfg", _) => ExprKind::Opaque(Vec::new()),
            ("write" | "writeln" | "writedoc", [target, rest @ ..]) => {
                let receiver = self.argument(target);
                let mut parts = self.format(rest);
                if name == "writeln" {
                    parts.push(self.add(ExprKind::Literal(Literal::Text("\n".into())), span));
                }
                let receiver = match *self.kind(receiver) {
                    ExprKind::BorrowMut(borrowed) => borrowed,
                    _ => receiver,
                };
                ExprKind::Method {
                    receiver,
                    name: "push_str".into(),
                    type_args: Box::default(),
                    args: [self.add(ExprKind::Format(parts), span)].into(),
                }
            }
            ("vec" | "smallvec", [element, _]) if tokens.text(element.len()) == ";" => {
                ExprKind::Array(vec![self.argument(element)])
            }
            ("vec" | "smallvec", _) => ExprKind::Array(self.arguments(&arguments)),
            ("matches", [subject, ..]) => {
                self.matches(subject, tokens.rest(subject.len() + 1), span)
            }
            ("try", [value]) => ExprKind::Try(self.argument(value)),
            ("panic" | "unreachable" | "todo" | "unimplemented", _) => ExprKind::Abort,
            ("assert", [condition, ..]) => {
                let condition = self.argument(condition);
                self.unless(condition, ExprKind::Abort, span)
            }
            ("assert_eq" | "assert_ne", [left, right, ..]) => {
                let operator = if name == "assert_eq" {
                    Operator::Equal
                } else {
                    Operator::NotEqual
                };
                let comparison =
                    ExprKind::Binary(operator, self.argument(left), self.argument(right));
                let condition = self.add(comparison, span);
                self.unless(condition, ExprKind::Abort, span)
            }
            ("bail", _) => self.failure(&arguments, span),
            ("ensure", [condition, rest @ ..]) => {
                let (condition, failure) = (self.argument(condition), self.failure(rest, span));
                self.unless(condition, failure, span)
            }
            ("select" | "select_biased", _) if tokens.find(0, "=>").is_some() => {
                self.select(tokens, span)
            }
            ("stream" | "try_stream", _) => {
                let block = self.statements(tokens);
                ExprKind::Async(self.add(block, span))
            }
            ("paste", _) => self.statements(&paste(tokens)),
            ("cfg_if", _) => {
                let arms = cfg_branches(tokens).map(|block| Arm {
                    pattern: Pattern::Refutable,
                    guard: None,
                    body: self.argument(block),
                });
                let arms = arms.collect();
                self.one_of(arms, span)
            }
            _ => return None,
        })
    }

    fn statements(&mut self, tokens: &[Token<'p>]) -> ExprKind {
        let lower = |this: &mut Self| {
            this.note_imports(tokens);
            this.sequence(tokens)
        };
        self.tolerantly(|this| this.scoped(lower)).into_block(None)
    }

    fn loose_pattern(&mut self, tokens: &[Token<'p>]) -> Pattern {
        self.tolerantly(|this| this.parse_pattern(tokens))
    }

    fn arguments(&mut self, arguments: &[&[Token<'p>]]) -> Vec<ExprId> {
        arguments
            .iter()
            .map(|argument| self.argument(argument))
            .collect()
    }

    /// An expression if it is one, and otherwise whatever expressions it holds.
    pub(super) fn argument(&mut self, tokens: &[Token<'p>]) -> ExprId {
        self.try_argument(tokens)
            .unwrap_or_else(|| self.unparsed(tokens))
    }

    /// What stands for tokens that are no expression. In a macro call they may hold some.
    pub(super) fn unparsed(&mut self, tokens: &[Token<'p>]) -> ExprId {
        let mut parts = Vec::new();
        if self.is_in_macro() {
            self.search_groups(tokens, 0, &mut parts);
        }
        self.add(ExprKind::Opaque(parts), self.span_of(tokens))
    }

    fn try_argument(&mut self, tokens: &[Token<'p>]) -> Option<ExprId> {
        // Saves syn the work of refusing an object of JSON.
        if tokens.text(0) == "{" && tokens.text(2) == ":" && !tokens.is(1, Kind::Lifetime) {
            return None;
        }
        self.tolerantly(|this| this.parse_expression(tokens))
    }

    fn loose_arguments(&mut self, tokens: &[Token<'p>], depth: usize, found: &mut Vec<ExprId>) {
        for argument in split_expressions(tokens) {
            let value = argument.rest(argument.find(0, "=").map_or(0, |equals| equals + 1));
            match self.try_argument(value) {
                Some(id) => found.push(id),
                None if value.is(0, Kind::Open) && value.after(0) == value.len() => {
                    self.search_groups(value, depth, found)
                }
                None => {
                    let mut parts = Vec::new();
                    self.search_groups(value, depth, &mut parts);
                    found.push(self.add(ExprKind::Opaque(parts), argument.span()));
                }
            }
        }
    }

    fn search_groups(&mut self, tokens: &[Token<'p>], depth: usize, found: &mut Vec<ExprId>) {
        if depth >= MAX_NESTING {
            return self.gaps.push((
                tokens.span(),
                format!("brackets nest more than {MAX_NESTING} deep"),
            ));
        }
        for open in tokens.top_level().filter(|&at| tokens.is(at, Kind::Open)) {
            self.loose_arguments(tokens.inside(open), depth + 1, found);
        }
    }

    /// `return Err(error)`, where the error is a value or a message.
    fn failure(&mut self, arguments: &[&[Token<'p>]], span: Span) -> ExprKind {
        let error = match arguments {
            [value] if !value.is(0, Kind::Text) => self.argument(value),
            _ => {
                let parts = self.format(arguments);
                self.add(ExprKind::Format(parts), span)
            }
        };
        let callee = self.add(ExprKind::Path(external(vec!["Err".into()])), span);
        ExprKind::Return(Some(self.add(
            ExprKind::Call {
                callee,
                args: [error].into(),
            },
            span,
        )))
    }

    fn matches(&mut self, subject: &[Token<'p>], rest: &[Token<'p>], span: Span) -> ExprKind {
        let subject = self.argument(subject);
        let rest = rest.part(
            0,
            rest.len() - usize::from(rest.last().is_some_and(|token| token.text == ",")),
        );
        let guard = rest.find(0, "if");
        self.scoped(|this| {
            let test = ExprKind::Matches(
                subject,
                Box::new(this.loose_pattern(rest.part(0, guard.unwrap_or(rest.len())))),
            );
            match guard {
                Some(keyword) => ExprKind::Binary(
                    Operator::And,
                    this.add(test, span),
                    this.argument(rest.rest(keyword + 1)),
                ),
                None => test,
            }
        })
    }

    /// Each branch is `pattern = future, if condition => body`, or `else => body`.
    fn select(&mut self, tokens: &[Token<'p>], span: Span) -> ExprKind {
        let mut arms = Vec::new();
        let mut at = if tokens.text(1) == ";" { 2 } else { 0 };
        while let Some(arrow) = tokens.find(at, "=>") {
            let is_block =
                tokens.text(arrow + 1) == "{" && tokens.text(tokens.after(arrow + 1)) != ".";
            let end = if is_block {
                tokens.after(arrow + 1)
            } else {
                expression_end(tokens, arrow + 1)
            };
            let (head, handler) = (tokens.part(at, arrow), tokens.part(arrow + 1, end));
            let sequence = self.scoped(|this| Sequence {
                statements: this.select_binding(head).into_iter().collect(),
                tail: Some(this.argument(handler)),
            });
            let body = self.add(sequence.into_block(None), tokens.part(at, end).span());
            arms.push(Arm {
                pattern: Pattern::Refutable,
                guard: None,
                body,
            });
            at = end + usize::from(tokens.text(end) == ",");
        }
        self.one_of(arms, span)
    }

    fn select_binding(&mut self, head: &[Token<'p>]) -> Option<Statement> {
        let head = head.rest(Attributes::at(head, 0).end);
        let equals = head.find(0, "=")?;
        let future = self.argument(head.part(equals + 1, expression_end(head, equals + 1)));
        let value = self.add(ExprKind::Raced(future), self.exprs[future.0 as usize].span);
        let pattern = self.loose_pattern(head.part(0, equals));
        Some(Statement {
            kind: StatementKind::Let {
                pattern,
                value: Some(value),
                otherwise: None,
            },
            span: head.span(),
        })
    }

    /// A choice between arms that depends on nothing known.
    fn one_of(&mut self, arms: Vec<Arm>, span: Span) -> ExprKind {
        ExprKind::Match(self.add(ExprKind::Opaque(Vec::new()), span), arms)
    }
}
