//! Operands and operators. The many special forms of functions become plain calls, and casts go.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token as Out;

use super::clauses::is_column;
use super::{Clause, Frame, Outcome, Rewriter};
use crate::sql::cursor::Cursor;
use crate::sql::grammar::unexpected;
use crate::sql::token::{Kind, Token, with_lowercase};

impl Rewriter {
    /// Rewrites a call, or an operand or operator of several words, if one is next.
    pub(super) fn special_operand(
        &mut self,
        tokens: &mut Cursor,
        frame: &mut Frame,
    ) -> Outcome<bool> {
        let mut after = *tokens;
        let Some(word) = after.advance() else {
            return Ok(false);
        };
        let is_special = with_lowercase(word.text, |lower| -> Outcome<bool> {
            Ok(
                (frame.clause == Clause::Arguments && self.argument_word(lower, &mut after, frame))
                    || (frame.after_operand && self.suffix(lower, &mut after, frame)?)
                    || self.prefix(word, lower, &mut after, frame)?,
            )
        })?;
        if is_special {
            *tokens = after;
        }
        Ok(is_special)
    }

    /// The words that stand between the arguments of `substring`, `trim`, `cast` and their kin.
    fn argument_word(&mut self, word: &str, after: &mut Cursor, frame: &mut Frame) -> bool {
        match word {
            "from" if self.last_keyword() == Keyword::DISTINCT => return false,
            "from" | "for" => self.comma(frame),
            "placing" | "separator" | "value" if frame.after_operand => self.comma(frame),
            "as" | "using" | "returning" | "order" => _ = after.take(usize::MAX),
            "columns" if frame.after_operand => _ = after.take(usize::MAX),
            "in" if after.at_any(&["boolean mode", "natural language"]) => {
                after.take(usize::MAX);
            }
            "distinct" | "all" | "both" | "leading" | "trailing" | "variadic" => {
                return self.follows(&Out::LParen) || self.follows(&Out::Comma);
            }
            _ => return after.eat_any(&["=>", ":="]),
        }
        true
    }

    /// What follows an operand.
    fn suffix(&mut self, word: &str, after: &mut Cursor, frame: &mut Frame) -> Outcome<bool> {
        match word {
            "over" if after.at("(") || after.at_kind(Kind::Word) => {
                after.skip();
                self.keywords("OVER");
                self.name("window", None);
            }
            "filter" if after.at("( where") => {
                self.keywords(word);
                self.bracketed(after.group(), Clause::Start)?;
            }
            "within" if after.eat("group") => _ = after.group(),
            "nulls" if after.eat_any(&["first", "last"]) => {}
            "isnull" => self.keywords("IS NULL"),
            "notnull" => self.keywords("IS NOT NULL"),
            "escape" => _ = after.advance(),
            "at" if after.eat("time zone") => self.custom_operator("at time zone", frame),
            "similar" if after.eat("to") => self.custom_operator("similar to", frame),
            "member" if after.eat("of") => self.custom_operator("member of", frame),
            "operator" if after.group().is_some() => self.custom_operator("operator", frame),
            "glob" | "regexp" | "rlike" => self.custom_operator(word, frame),
            "match" | "against" | "overlaps" | "div" | "mod" | "xor" if !is_column(*after) => {
                self.custom_operator(word, frame);
            }
            "not" if after.eat_any(&["glob", "regexp", "rlike", "similar to", "match"]) => {
                self.custom_operator("not like", frame);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn prefix(
        &mut self,
        token: &Token,
        word: &str,
        after: &mut Cursor,
        frame: &mut Frame,
    ) -> Outcome<bool> {
        if frame.after_operand || frame.clause == Clause::Into {
            return Ok(false);
        }
        let is_function = token.kind == Kind::Word && frame.clause != Clause::With
            || matches!(word, "left" | "right" | "all" | "array")
            || (word == "values" && frame.clause != Clause::From && !self.starts_sequence(frame))
            || (word == "exists" && after.rest.get(1).is_some_and(Token::is_hole));
        match word {
            "interval" if !is_column(*after) => {
                let amount = interval_amount(after);
                self.name(word, None);
                self.bracketed(Some(amount), Clause::Start)?;
            }
            "current" if after.eat("of") => {
                self.name("current_of", None);
                self.push(Out::LParen);
                self.push(Out::RParen);
                after.advance();
            }
            "binary" if !is_column(*after) => return Ok(true),
            "timestamp" | "time" if after.eat_any(&["with time zone", "without time zone"]) => {
                return Ok(true);
            }
            _ if is_function && after.at("(") => self.call(token, after)?,
            // The type of a literal: `DATE '2020-01-01'`.
            _ if token.kind == Kind::Word && after.at_kind(Kind::Text) => return Ok(true),
            _ => return Ok(false),
        }
        frame.after_operand = true;
        Ok(true)
    }

    fn starts_sequence(&self, frame: &Frame) -> bool {
        frame.clause == Clause::Start && (self.out.is_empty() || self.follows(&Out::LParen))
    }

    fn call(&mut self, function: &Token, after: &mut Cursor) -> Outcome {
        let mut arguments = after.group().ok_or("a parenthesis is never closed")?;
        if !function.is("cast") {
            self.name(function.text, None);
        }
        self.push(Out::LParen);
        if function.is("extract")
            && let Some(field) = arguments.advance()
        {
            self.push(Out::SingleQuotedString(field.content().into()));
        } else if function.is("position")
            && let Some(needle) = arguments.seek("in")
        {
            self.sequence(needle, Clause::Arguments)?;
            self.push(Out::Comma);
        }
        if function.is("extract") && arguments.eat("from") {
            self.push(Out::Comma);
        }
        if arguments.at_any(&["select", "with"]) {
            self.bracketed(Some(arguments), Clause::Start)?;
        } else {
            self.sequence(arguments, Clause::Arguments)?;
        }
        self.push(Out::RParen);
        Ok(())
    }

    fn bracketed(&mut self, inner: Option<Cursor>, clause: Clause) -> Outcome {
        self.push(Out::LParen);
        self.sequence(inner.ok_or("a parenthesis is never closed")?, clause)?;
        self.push(Out::RParen);
        Ok(())
    }

    /// An array's elements, or an index or slice, which becomes an operator.
    pub(super) fn subscript(&mut self, tokens: &mut Cursor, frame: &mut Frame) -> Outcome {
        let [_, inner @ .., _] = tokens.skip().rest else {
            return Err(unexpected("["));
        };
        // `text[]` in a list of columns only names a type.
        if frame.after_operand && inner.is_empty() {
            return Ok(());
        }
        if frame.after_operand {
            self.custom_operator("[]", frame);
        } else if self.last_keyword() == Keyword::ARRAY {
            self.out.pop();
        }
        self.name("array", None);
        frame.after_operand = true;
        self.bracketed(Some(Cursor::new(inner)), Clause::Arguments)
    }

    pub(super) fn operand(&mut self, token: &Token, after: Cursor, frame: &mut Frame) {
        let is_alias = self.last_keyword() == Keyword::AS
            || (frame.after_operand && frame.clause == Clause::Outputs);
        if frame.after_operand && !is_alias {
            match (token.kind, frame.clause) {
                // Strings side by side are one string.
                (Kind::Text, _) => return self.join_text(token),
                // A loop's separator was in a branch that was not taken.
                (Kind::Positional(_) | Kind::Named, Clause::Start) => self.comma(frame),
                (Kind::Word | Kind::Quoted, Clause::Set) if after.at("=") => self.comma(frame),
                _ => {}
            }
        }
        let is_string = token.text.starts_with('"')
            && (self.has_double_quoted_strings || token.text.len() == 2)
            && !is_alias
            && !after.at_any(&[".", "="]);
        match token.kind {
            Kind::Word => self.name(token.text, None),
            Kind::Quoted if !is_string => self.name(&token.content(), token.text.chars().next()),
            Kind::Text if is_alias => self.name(&token.content(), Some('"')),
            Kind::Number => self.push(Out::Number(token.text.into(), false)),
            Kind::Positional(_) | Kind::Named => self.placeholder(token),
            _ => self.push(Out::SingleQuotedString(token.content().into())),
        }
        frame.after_operand = true;
    }

    fn join_text(&mut self, token: &Token) {
        match self.out.last_mut().map(|last| &mut last.token) {
            Some(Out::SingleQuotedString(text)) => text.push_str(&token.content()),
            _ => self.push(Out::SingleQuotedString(token.content().into())),
        }
    }

    /// A keyword that starts no clause.
    pub(super) fn operator_word(&mut self, token: &Token, after: Cursor, frame: &mut Frame) {
        let can_be_name = [
            "interval", "offset", "limit", "left", "right", "full", "glob", "escape",
        ];
        let is_name = self.last_keyword() == Keyword::AS && !after.at_query() && is_column(after)
            || (!frame.after_operand && token.is_any(&can_be_name) && !token.is("all"))
                && !after.at_any(&["join", "outer"]);
        if is_name {
            self.name(token.text, None);
            frame.after_operand = true;
        } else if token.is_any(&["and", "or"]) {
            self.connective(token.text, frame);
        } else {
            self.operators += usize::from(frame.after_operand && !token.is("as"));
            self.keywords(token.text);
            frame.after_operand = token.ends_operand() || token.is("default");
        }
    }

    /// `AND` or `OR`, unless it dangles.
    pub(super) fn connective(&mut self, word: &str, frame: &mut Frame) {
        if frame.clause == Clause::From {
            self.keywords("WHERE");
            frame.clause = Clause::Where;
        } else if frame.after_operand {
            self.operators += 1;
            self.keywords(word);
        }
        frame.after_operand = false;
    }

    pub(super) fn comma(&mut self, frame: &mut Frame) {
        self.joins += usize::from(matches!(frame.clause, Clause::Updated | Clause::From));
        if frame.clause == Clause::Updated {
            self.keywords("CROSS JOIN");
        } else if frame.after_operand {
            self.push(Out::Comma);
        }
        frame.after_operand = false;
    }

    pub(super) fn custom_operator(&mut self, text: &str, frame: &mut Frame) {
        self.operators += 1;
        self.push(Out::CustomBinaryOperator(text.to_owned()));
        frame.after_operand = false;
    }

    pub(super) fn symbol(
        &mut self,
        token: &Token,
        after: &mut Cursor,
        frame: &mut Frame,
    ) -> Outcome {
        let was_after_operand = frame.after_operand;
        let out = match token.text {
            "::" => {
                after.data_type();
                return Ok(());
            }
            "," | ":" => {
                self.comma(frame);
                return Ok(());
            }
            // A field of a composite value: `(row).name`.
            "." if self.follows(&Out::RParen) => {
                after.advance();
                return Ok(());
            }
            "." => return self.qualified(after, frame),
            "*" if !was_after_operand => {
                self.push(Out::Mul);
                frame.after_operand = true;
                return Ok(());
            }
            "=" if eat_quantifier(after, &["any", "some"]) => Out::make_keyword("IN"),
            "<>" | "!=" if eat_quantifier(after, &["all"]) => {
                self.keywords("NOT");
                Out::make_keyword("IN")
            }
            "=" | "==" | ":=" => Out::Eq,
            "<>" | "!=" => Out::Neq,
            "<" => Out::Lt,
            "<=" => Out::LtEq,
            ">" => Out::Gt,
            ">=" => Out::GtEq,
            "<=>" => Out::Spaceship,
            "+" => Out::Plus,
            "-" => Out::Minus,
            "*" => Out::Mul,
            "/" => Out::Div,
            "%" => Out::Mod,
            "!" => Out::make_keyword("NOT"),
            ")" | "]" | "{" | "}" | ";" | "\\" | "$" => return Err(unexpected(token.text)),
            _ if !was_after_operand => Out::Tilde,
            text => Out::CustomBinaryOperator(text.to_owned()),
        };
        self.operators += 1;
        self.push(out);
        frame.after_operand = false;
        Ok(())
    }

    /// The part of a name after a dot.
    fn qualified(&mut self, after: &mut Cursor, frame: &mut Frame) -> Outcome {
        self.operators += usize::from(after.rest.get(1).is_some_and(|next| next.is(".")));
        let is_call = frame.clause != Clause::Into
            && after.at_kind(Kind::Word)
            && after.rest.get(1).is_some_and(|next| next.is("("));
        if is_call {
            // A function is known without its schema.
            self.out.pop();
        } else {
            self.push(Out::Period);
        }
        frame.after_operand = false;
        Ok(())
    }
}

fn eat_quantifier(after: &mut Cursor, words: &[&str]) -> bool {
    after.rest.get(1).is_some_and(|next| next.is("(")) && after.eat_any(words)
}

/// Reads `'1 day'`, `? DAY` or `n * 2 HOUR`, and gives it without the unit.
fn interval_amount<'a>(after: &mut Cursor<'a>) -> Cursor<'a> {
    let is_unit = |token: &Token| {
        with_lowercase(token.text, |word| {
            let unit = word.rsplit('_').next().unwrap_or_default();
            "microsecond second minute hour day week month quarter year"
                .split(' ')
                .any(|known| known == unit)
        })
    };
    let start = *after;
    after.eat("-");
    let is_text = after.at_kind(Kind::Text);
    after.skip();
    let mut longer = *after;
    longer.until_where(|here| {
        let token = &here.rest[0];
        let is_far = here.since(start).rest.len() > 32;
        is_text || is_far || token.kind == Kind::Keyword || token.is(",") || is_unit(token)
    });
    if longer.peek().is_some_and(is_unit) {
        *after = longer;
    }
    let amount = after.since(start);
    if after
        .peek()
        .is_some_and(|next| is_unit(next) || (next.is_hole() && !is_text))
    {
        after.advance();
    }
    amount
}
