//! Reads the expressions in a verbose plan, where Postgres writes every column as `alias.column`
//! and puts every operation in parentheses.

mod by_token;

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode, Expr},
};

pub use self::by_token::column_names;
use self::by_token::{outermost, unparenthesised};
use super::{Token, Tree, parse, tokens};

/// Only this many tokens of one expression are read. A list of constants is a single token.
pub const MAX_TOKENS: usize = 20_000;
const MAX_HALVINGS: usize = 4;

pub(crate) struct Column {
    pub alias: String,
    /// This is `*` for the whole row.
    pub name: String,
    pub node: ast::FieldExpr,
}

/// Parses one expression. The value of a subquery becomes a parameter.
pub(crate) fn expression(text: &str) -> Option<Expr> {
    parsed(&tokens(text).take(MAX_TOKENS).collect::<Vec<_>>())
}

/// Parses a whole condition or, if that is too much for the parser, runs of its ANDs and ORs. A
/// condition that is cut at `MAX_TOKENS` has parentheses left open.
pub(crate) fn pieces(text: &str) -> Vec<Expr> {
    let all: Vec<Token> = tokens(text).take(MAX_TOKENS).collect();
    let (mut pending, mut found) = (vec![(all.as_slice(), 0)], Vec::new());
    while let Some((piece, halvings)) = pending.pop() {
        match parsed(piece) {
            Some(whole) => found.push(whole),
            None if halvings == MAX_HALVINGS => {}
            None => pending
                .extend(halves(piece).into_iter().flatten().rev().map(|half| (half, halvings + 1))),
        }
    }
    found
}

pub(crate) fn columns(within: &SyntaxNode) -> impl Iterator<Item = Column> + use<> {
    within.descendants().filter_map(Column::of)
}

/// Does the same as `Tree::without_parentheses`, for a typed expression.
pub(crate) fn without_parentheses(expression: Expr) -> Expr {
    Expr::cast(expression.syntax().without_parentheses()).unwrap_or(expression)
}

impl Column {
    pub fn of(node: SyntaxNode) -> Option<Self> {
        let node = ast::FieldExpr::cast(node)?;
        let Expr::NameRef(alias) = node.base()? else { return None };
        // A function can have a schema in front.
        node.syntax().parent().filter(|parent| parent.kind() != SyntaxKind::CALL_EXPR)?;
        let name = if node.star_token().is_some() { "*".into() } else { node.field()?.text() };
        Some(Self { alias: alias.text(), name, node })
    }
}

fn parsed(tokens: &[Token]) -> Option<Expr> {
    parse(&as_select(tokens)).ok()?.syntax_node().descendants().find_map(ast::Target::cast)?.expr()
}

fn halves<'t, 'a>(condition: &'t [Token<'a>]) -> Option<[&'t [Token<'a>]; 2]> {
    let inside = unparenthesised(condition);
    let joints = outermost(inside).filter(|(_, token)| matches!(token.text, "AND" | "OR"));
    let middle = joints.map(|(at, _)| at).min_by_key(|at| at.abs_diff(inside.len() / 2))?;
    Some([inside.get(..middle)?, inside.get(middle + 1..)?])
}

fn as_select(mut rest: &[Token]) -> String {
    let (mut select, mut end) = (String::from("SELECT "), 0);
    while let [token, after @ ..] = rest {
        select.extend((token.start > end).then_some(' '));
        end = token.end();
        rest = match subplan(rest) {
            Some((number, after)) => {
                select.extend([" $", number, " "]);
                after
            }
            None => {
                select.push_str(token.text);
                after
            }
        };
    }
    select
}

/// Reads a leading `(SubPlan 1)`, `EXISTS(hashed SubPlan 1)` or `(InitPlan 1).col1`, none of which
/// is SQL. Gives its number and the tokens after it.
fn subplan<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(&'a str, &'t [Token<'a>])> {
    let skip = |tokens: &'t [Token<'a>], words: &[&str]| {
        tokens.split_first().filter(|(first, _)| words.contains(&first.text)).map(|(_, rest)| rest)
    };
    let rest = skip(skip(tokens, &["EXISTS", "ARRAY"]).unwrap_or(tokens), &["("])?;
    let rest = skip(skip(rest, &["hashed", "rescan"]).unwrap_or(rest), &["SubPlan", "InitPlan"])?;
    let (name, rest) = rest.split_first()?;
    let rest = skip(rest, &[")"])?;
    let number = if name.text.parse::<u32>().is_ok() { name.text } else { "0" };
    Some((number, skip(rest, &["."]).and_then(|field| field.get(1..)).unwrap_or(rest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns_in(text: &str) -> Vec<String> {
        let found = pieces(text).into_iter().flat_map(|piece| columns(piece.syntax()));
        found.map(|column| format!("{}.{}", column.alias, column.name)).collect()
    }

    #[test]
    fn columns_are_found_among_subplans_and_other_dotted_names() {
        for text in [
            "((a.x = (InitPlan 1).col1) AND (NOT (hashed SubPlan 2)) AND \"B\".y)",
            "((ANY (a.x = (hashed SubPlan 1).col1)) OR EXISTS(SubPlan 2) OR \"B\".y)",
            "((ALL (a.x > (SubPlan 1).col1)) OR (\"B\".y = ANY (ARRAY(SubPlan 2))))",
            "(s.f((a.x)::s.t) OPERATOR(s.=) (\"B\".y COLLATE s.c))",
            "CASE WHEN (a.x IS NULL) THEN 'c.z'::text ELSE (\"B\".y).field END",
        ] {
            assert_eq!(columns_in(text), ["a.x", "B.y"], "{text}");
        }
        assert_eq!(columns_in("to_json(a.*)"), ["a.*"]);
    }

    #[test]
    fn a_condition_that_is_too_much_for_the_parser_is_read_in_pieces() {
        let long = format!("((a.x = 1){})", " AND (b.y = 2)".repeat(5_000));
        let deep = format!("((a.x = 1) AND {}b.y{})", "(NOT ".repeat(5_000), ")".repeat(5_000));
        for text in [long, deep] {
            assert_eq!(columns_in(&text)[0], "a.x");
        }
        let chain = format!("({}(a.x = 1))", "(b.y = 2) OR ".repeat(1_999));
        assert_eq!(columns_in(&chain).get(1_998..).unwrap(), ["b.y", "a.x"]);
    }
}
