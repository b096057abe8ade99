//! Lowers one body to IR, with syn. Knows nothing of other bodies.

mod blocks;
mod chains;
mod expressions;
mod format;
mod gauge;
mod literals;
mod locals;
mod macro_calls;
mod operands;
mod patterns;
mod render;
mod statements;

pub use literals::string_value;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use self::locals::Locals;
use self::render::{Frame, Refusal, Tree};
use super::Program;
use super::expand::Budget;
use super::items::{BodySource, Code, ScopeId, unreadable};
use super::lexer::lex;
use super::limits::{MAX_BODY_TOKENS, MAX_EXPANSION_DEPTH, MAX_EXPRESSION_DEPTH, MAX_NESTING};
use super::syntax::nesting;
use super::token::{Token, Tokens};
use super::type_syntax::{Parameter, PathSyntax};
use super::types::Context;
use crate::ir::{Body, ConstId, Expr, ExprId, ExprKind, FunctionId, Path, Pattern};
use crate::source::{Skipped, Span};

thread_local! {
/// Each body is built here, and then moved to a vector of its own size.
static ROOM: Cell<Vec<Expr>> = const { Cell::new(Vec::new()) };
}

pub fn lower_function(
    program: &Program,
    id: FunctionId,
    unread: &mut Vec<Skipped>,
) -> Option<Body> {
    let entry = &program.functions[id.0 as usize];
    let source = &entry.source;
    let tokens = source.signature.tokens(&program.project.sources);
    let syntax = program.signature_syntax(source, &tokens);
    entry
        .signature
        .get_or_init(|| program.signature_of(source, &syntax));
    let name = || program.qualified_name(id);
    lower(
        program,
        source.body.as_ref()?,
        syntax.context,
        syntax.parameters,
        &name,
        unread,
    )
}

pub fn lower_constant(program: &Program, id: ConstId, unread: &mut Vec<Skipped>) -> Option<Body> {
    let source = &program.constants[id.0 as usize].source;
    let context = program.context(source.site.scope, source.site.owner);
    let name = || program.constants()[id.0 as usize].name.to_string();
    lower(program, source.body.as_ref()?, context, &[], &name, unread)
}

fn lower<'p>(
    program: &Program<'p>,
    source: &BodySource<'p>,
    context: Context,
    parameters: &[Token<'p>],
    name: &dyn Fn() -> String,
    unread: &mut Vec<Skipped>,
) -> Option<Body> {
    let mut lowerer = Lowerer {
        program,
        context,
        blocks: &source.blocks,
        exprs: ROOM.take(),
        locals: Locals::new(),
        budget: Budget::default(),
        depth: 0,
        macro_depth: 0,

        last_hygiene: MAX_EXPANSION_DEPTH,
        gaps: Vec::new(),
        refusal: None,
        start: match &source.code {
            Code::Written(span) => *span,
            Code::Expanded(tokens) => tokens.span(),
        },
    };
    let params = Parameter::list(parameters)
        .map(|parameter| lowerer.parameter(&parameter))
        .collect();
    let root = lowerer.root(&source.code);
    if let Some((span, reason)) = lowerer.gaps.first() {
        unread.push(unreadable(
            *span,
            format!("part of `{}` was not read: {reason}", name()),
        ));
    }
    match root {
        Ok(root) => {
            let mut exprs = Vec::with_capacity(lowerer.exprs.len());
            exprs.append(&mut lowerer.exprs);
            ROOM.set(lowerer.exprs);
            Some(Body {
                exprs,
                params,
                slot_count: lowerer.locals.slot_count(),
                root,
            })
        }
        Err(Refusal::Syntax(span, reason) | Refusal::Limit(span, reason)) => {
            unread.push(unreadable(
                span,
                format!("`{}` was not read: {reason}", name()),
            ));
            None
        }
    }
}

struct Lowerer<'a, 'p> {
    program: &'a Program<'p>,
    context: Context,
    blocks: &'a [(u32, ScopeId)],
    exprs: Vec<Expr>,
    locals: Locals<'p>,
    budget: Budget,
    depth: usize,
    macro_depth: u16,

    /// Lower numbers belong to the expansions that define items.
    last_hygiene: u16,
    /// What was left out of a body that is otherwise read.
    gaps: Vec<(Span, String)>,
    /// The first run of tokens that could not be parsed.
    refusal: Option<Refusal>,
    /// Where the body is.
    start: Span,
}

/// An expression, with the first and last of its tokens in the frame. They include the parentheses
/// and borrows that the IR leaves out.
#[derive(Clone, Copy)]
struct Lowered {
    id: ExprId,
    first: usize,
    last: usize,
}

impl<'p> Lowerer<'_, 'p> {
    fn root(&mut self, code: &Code<'p>) -> Result<ExprId, Refusal> {
        let lexed;
        let (tokens, nesting) = match code {
            Code::Expanded(tokens) => (&tokens[..], nesting(tokens)),
            Code::Written(span) => {
                lexed = lex(
                    self.program.project.sources.text(*span),
                    span.file,
                    span.start,
                );
                if let Some((span, fault)) = lexed.fault {
                    return Err(Refusal::Syntax(span, format!("it has {fault}")));
                }
                (&lexed.tokens[..], lexed.nesting)
            }
        };
        if tokens.len() > MAX_BODY_TOKENS {
            return Err(Refusal::Limit(
                tokens[0].span(),
                format!("it has more than {MAX_BODY_TOKENS} tokens"),
            ));
        }
        if nesting > MAX_NESTING {
            return Err(Refusal::Limit(
                tokens[0].span(),
                format!("brackets nest more than {MAX_NESTING} deep"),
            ));
        }

        let root = self.nested(tokens);
        self.refusal.take().map_or(Ok(root), Err)
    }

    /// The index holds no items from inside a macro call in a body.
    fn is_in_macro(&self) -> bool {
        self.macro_depth > 0
    }

    /// `None` if the tokens are no expression.
    fn parse_expression(&mut self, tokens: &[Token<'p>]) -> Option<ExprId> {
        let mut frame = Frame::new(tokens, self.is_in_macro());
        let lowered = match tokens.text(0) {
            "{" if tokens.after(0) == tokens.len() => self.block_at(&frame, 0, (None, 0)),
            "(" | "[" if tokens.after(0) == tokens.len() => self.group(&frame, 0),
            _ if operands::chain_end(tokens, 0) == Some(tokens.len()) => self.chain(&frame, 0),
            _ => {
                let tree = self.parsed(&mut frame)?;
                self.expression(&frame, &tree)
            }
        };
        Some(lowered.id)
    }

    /// The expression in a part that syn was not shown.
    fn nested(&mut self, tokens: &[Token<'p>]) -> ExprId {
        // Most arguments are one variable.
        if let [name] | [Token { text: "&", .. }, name] = tokens
            && let Some(slot) = self.locals.find(name.word(), name.hygiene)
        {
            return self.add(ExprKind::Local(slot), name.span());
        }
        let frame = Frame::new(tokens, false);
        if !tokens.is_empty()
            && let Some(stump) = self.cut_off(&frame, 1, 0)
        {
            return stump.id;
        }
        self.depth += 1;
        let id = self.parse_expression(tokens);
        self.depth -= 1;
        id.unwrap_or_else(|| self.unparsed(tokens))
    }

    fn parsed<T: Tree>(&mut self, frame: &mut Frame) -> Option<Rc<T>> {
        if frame.tokens.is_empty() {
            self.refuse(&[], "a part is missing");
            return None;
        }
        frame
            .parse()
            .map_err(|refusal| self.refusal.get_or_insert(refusal))
            .ok()
    }

    fn refuse(&mut self, tokens: &[Token], reason: &str) {
        let span = self.span_of(tokens);
        self.refusal
            .get_or_insert_with(|| Refusal::Syntax(span, reason.to_owned()));
    }

    /// No tokens stand where the latest expression does.
    fn span_of(&self, tokens: &[Token]) -> Span {
        match tokens {
            [] => self.exprs.last().map_or(self.start, |expr| expr.span),
            _ => tokens.span(),
        }
    }

    /// Runs `lower`, and hands over what it could not parse.
    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (T, Option<Refusal>) {
        let outer = self.refusal.take();
        let lowered = lower(self);
        (lowered, std::mem::replace(&mut self.refusal, outer))
    }

    /// Tokens in a macro call need not be Rust, so only a limit is worth telling of.
    fn tolerantly<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (lowered, refusal) = self.apart(lower);
        if let Some(Refusal::Limit(span, reason)) = refusal {
            self.gaps.push((span, reason));
        }
        lowered
    }

    fn parameter(&mut self, parameter: &Parameter<'_, 'p>) -> Pattern {
        match parameter.pattern {
            [.., name] if parameter.is_self() => Pattern::Bind(self.locals.bind(name), None),
            [name] if name.text != "_" => Pattern::Bind(self.locals.bind(name), None),
            tokens => self.tolerantly(|this| this.parse_pattern(tokens)),
        }
    }

    fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, span });
        ExprId(self.exprs.len() as u32 - 1)
    }

    fn node(&mut self, frame: &Frame, kind: ExprKind, first: usize, last: usize) -> Lowered {
        Lowered {
            id: self.add(kind, frame.span(first, last)),
            first,
            last,
        }
    }

    /// What stands for the expression at `at`, if `levels` more would be too deep.
    fn cut_off(&mut self, frame: &Frame, levels: usize, at: usize) -> Option<Lowered> {
        if self.depth + levels <= MAX_EXPRESSION_DEPTH {
            return None;
        }
        let reason = format!("expressions nest more than {MAX_EXPRESSION_DEPTH} deep");
        self.gaps.push((frame.span(at, at), reason));
        // It ends with the frame, so that no link is taken to follow it.
        let last = frame.tokens.len() - 1;
        Some(self.node(frame, ExprKind::Opaque(Vec::new()), at.min(last), last))
    }

    fn kind(&self, id: ExprId) -> &ExprKind {
        &self.exprs[id.0 as usize].kind
    }

    /// Where a path starts in the frame.
    fn path_start(frame: &Frame, qself: Option<&syn::QSelf>, path: &syn::Path) -> usize {
        let first = path.segments.first().map(|segment| segment.ident.span());
        let colon = path.leading_colon.as_ref().map(|colon| colon.spans[0]);
        qself
            .map(|qself| qself.lt_token.span)
            .or(colon)
            .or(first)
            .map_or(0, |span| frame.at(span))
    }

    /// The path at `start`, and the position of its last token.
    fn path(&self, frame: &Frame, start: usize) -> (Arc<Path>, usize) {
        let syntax = || PathSyntax::read(frame.tokens.rest(start), false);
        let end = operands::operand_end(frame.tokens, start)
            .unwrap_or_else(|| start + syntax().length.max(1));
        let read = || Arc::new(self.program.read_path(&self.context, &syntax()));
        (
            self.program.remembered(
                |memo| &memo.paths,
                &self.context,
                frame.tokens.part(start, end),
                read,
            ),
            end - 1,
        )
    }
}
