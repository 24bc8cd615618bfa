//! What a failed statement names, from its tokens and the error's position.

use crate::{
    db::Rejection,
    sql::{self, Identifier, Token, dotted_name},
};

const MOST_MENTIONS: usize = 200;
const BEFORE_A_TABLE: [&str; 8] =
    ["from", "join", "update", "into", "table", "using", "only", "exists"];
/// Words that can follow a table and are no alias.
const AFTER_A_TABLE: [&str; 31] = [
    "add",
    "alter",
    "cross",
    "default",
    "drop",
    "except",
    "fetch",
    "for",
    "full",
    "group",
    "having",
    "inner",
    "intersect",
    "join",
    "left",
    "limit",
    "natural",
    "offset",
    "on",
    "order",
    "rename",
    "returning",
    "right",
    "select",
    "set",
    "tablesample",
    "union",
    "using",
    "values",
    "where",
    "window",
];

pub struct FailedStatement<'a> {
    tokens: Vec<Token<'a>>,
    /// The index of the token that Postgres points to.
    culprit: Option<usize>,
}

/// A name where a table could stand. The catalogue decides whether it is one.
#[derive(PartialEq)]
pub struct Mention {
    pub schema: Option<Identifier>,
    pub table: Identifier,
    /// What the statement calls it: its alias, or else its name.
    pub label: Identifier,
}

impl<'a> FailedStatement<'a> {
    pub fn new(rejection: &Rejection, text: &'a str) -> Option<Self> {
        // With no position but a context, the name is in a function's body and not in this text.
        if rejection.is_in_function() {
            return None;
        }
        let place = rejection.at.or(rejection.statement.map(|(_, start)| start)).unwrap_or(0);
        let statement = sql::statements(text).find(|statement| statement.end() > place)?;
        let tokens: Vec<Token> = statement.tokens().collect();
        let culprit =
            tokens.iter().position(|token| Some(statement.start + token.start) == rejection.at);
        Some(Self { tokens, culprit })
    }

    /// The dotted name at the error's position. DDL gives no position, so there it is the name
    /// after one of `keywords`.
    pub fn unknown_name(&self, keywords: &[&str]) -> Vec<Identifier> {
        let is_filler = |token: &Token| {
            token.text == "(" || token.is_any_keyword(&["table", "if", "exists", "only"])
        };
        let start = self.culprit.or_else(|| {
            let keyword = self.tokens.iter().position(|token| token.is_any_keyword(keywords))?;
            let fillers = self.tokens.iter().skip(keyword + 1).take_while(|token| is_filler(token));
            Some(keyword + 1 + fillers.count())
        });
        dotted_name(start.and_then(|start| self.tokens.get(start..)).unwrap_or_default()).0
    }

    pub fn mentions(&self) -> Vec<Mention> {
        let mut mentions = Vec::new();
        let mut rest = self.tokens.as_slice();
        // Only in a FROM list does a comma lead to a table. Each parenthesis has its own state.
        let mut in_from = vec![false];
        while let [token, after @ ..] = rest
            && mentions.len() < MOST_MENTIONS
        {
            rest = after;
            let was_in_from = in_from.pop().unwrap_or_default();
            let is_in_from = token.is_any_keyword(&["from", "join"])
                || was_in_from
                    && !token.is_any_keyword(&["select", "where", "group", "order", "returning"]);
            match token.text {
                "(" => in_from.extend([is_in_from, false]),
                ")" => {}
                _ => in_from.push(is_in_from),
            }
            if token.is_any_keyword(&BEFORE_A_TABLE)
                || is_in_from && matches!(token.text, "," | "(")
            {
                let new = Mention::at(after).filter(|mention| !mentions.contains(mention));
                mentions.extend(new);
            }
        }
        mentions
    }
}

impl Mention {
    fn at(tokens: &[Token]) -> Option<Self> {
        let (mut parts, after) = dotted_name(tokens);
        let table = parts.pop()?;
        let alias = after.iter().find(|token| !token.is_keyword("as"));
        let alias = alias.filter(|token| !token.is_any_keyword(&AFTER_A_TABLE));
        let label = alias.and_then(Identifier::of).unwrap_or_else(|| table.clone());
        Some(Self { schema: parts.pop(), table, label })
    }
}
