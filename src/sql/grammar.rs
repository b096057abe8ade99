//! The one sqlparser dialect that all rewritten tokens are parsed in.

use std::any::TypeId;

use sqlparser::ast;
use sqlparser::dialect::{Dialect, MySqlDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::MAX_NESTING;

/// Accepts what any of the engines does.
#[derive(Debug)]
pub struct AnyEngine {
    /// sqlparser would take the `SET` of `INSERT INTO t SET` for an alias.
    pub has_insert_set: bool,
}

macro_rules! supported {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for AnyEngine {
    /// sqlparser reads `INSERT IGNORE`, `REPLACE`, row aliases and `DELETE t FROM` only for MySQL.
    fn dialect(&self) -> TypeId {
        TypeId::of::<MySqlDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic()
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric()
    }

    fn supports_insert_table_alias(&self) -> bool {
        !self.has_insert_set
    }

    /// Only the words that give structure are keywords, so none of them is an alias.
    fn is_column_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        *keyword == Keyword::NoKeyword
    }

    fn is_table_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        *keyword == Keyword::NoKeyword
    }

    /// Reads the commonest operands at once. sqlparser would first fail to read each as a type.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<ast::Expr, ParserError>> {
        match &parser.peek_token_ref().token {
            Token::Word(word) if word.keyword == Keyword::NoKeyword => {
                let name = parser.parse_identifier().ok()?;
                Some(match parser.peek_token_ref().token {
                    Token::LParen => parser.parse_function(vec![name].into()),
                    _ => Ok(ast::Expr::Identifier(name)),
                })
            }
            Token::Placeholder(_) | Token::Number(..) | Token::SingleQuotedString(_) => {
                Some(parser.parse_value().map(ast::Expr::Value))
            }
            _ => None,
        }
    }

    supported! {
        supports_empty_projections supports_filter_during_aggregation supports_in_empty_list
        supports_in_unparenthesized_expr supports_insert_set supports_is_operator
        supports_limit_comma supports_parens_around_table_factor supports_update_order_by
        supports_cross_join_constraint
    }
}

impl AnyEngine {
    /// Runs `read` over all of the tokens.
    pub fn parse<T>(
        &self,
        tokens: Vec<TokenWithSpan>,
        read: impl FnOnce(&mut Parser) -> Result<T, ParserError>,
    ) -> Result<T, String> {
        let mut parser = Parser::new(self)
            .with_recursion_limit(3 * MAX_NESTING)
            .with_tokens_with_locations(tokens);
        match (read(&mut parser), &parser.peek_token_ref().token) {
            (Ok(parsed), Token::EOF) => Ok(parsed),
            (Ok(_), token) => Err(unexpected(&token.to_string())),
            (Err(ParserError::RecursionLimitExceeded), _) => Err(too_deep()),
            (Err(error), _) => {
                let message = error.to_string();
                let found = message.rsplit_once("found: ").map(|(_, found)| found);
                Err(
                    match found.and_then(|found| found.split(" at Line").next()) {
                        Some("EOF") => "it ends too early".into(),
                        Some(found) => unexpected(found),
                        None => "its syntax is not known".into(),
                    },
                )
            }
        }
    }
}

pub fn unexpected(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(40)];
    format!("`{}` was not expected", shown.escape_debug())
}

pub fn too_deep() -> String {
    format!("it nests more than {MAX_NESTING} deep")
}
