//! The tests in a plan's conditions and sort keys that an index could serve.

use squawk_syntax::{
    SyntaxKind,
    ast::{self, AstNode, BinOp, Expr, PrefixOp},
};

use super::keys::{self, Key, holds_unknown, tokens};
use crate::sql::deparsed::{self, Column, without_parentheses};

/// Levels of AND and OR that are looked into.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Equal,
    /// Equal to any of a list, or NULL. Neither keeps an index's later keys in order.
    Among,
    Range,
    /// Needs another kind of index than a B-tree.
    Search,
    /// The rows are sorted by their distance from a value, the nearest first.
    Nearest,
    /// They are sorted by something that holds such a distance.
    DistanceWithin,
    /// Has an expression that holds a placeholder, or a pattern that is one.
    Unknowable,
    /// Such as `<>`, which only a partial index can serve.
    Other,
}

pub struct Comparison {
    pub alias: String,
    pub key: Key,
    pub test: Test,
    /// Such as `@>` or `IS NULL`, without a schema. Empty for `NOT a` and `a`.
    pub operator: String,
    /// Whether the key is on its right.
    pub is_swapped: bool,
    pub operand: Operand,
    /// The whole test, if it is of one table and has no placeholder.
    pub whole: Option<Key>,
    /// The alias on the other side, in a join.
    pub partner: Option<String>,
    pub alternative: Option<Alternative>,
    /// Whether a scan reads each row to test it.
    pub is_filter: bool,
}

/// What the key is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    /// Or a list of them, or nothing.
    Constant,
    /// Another column of the same row.
    Column,
    Placeholder,
    Other,
}

/// One of the alternatives of an OR.
#[derive(Clone, Copy, PartialEq)]
pub struct Alternative {
    pub number: usize,
    pub out_of: usize,
}

impl Test {
    pub fn suits_btree(self) -> bool {
        matches!(self, Self::Equal | Self::Among | Self::Range)
    }
}

impl Comparison {
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        let is_same = (&self.key, self.test, &self.partner, self.alternative)
            == (&other.key, other.test, &other.partner, other.alternative);
        is_same && (self.test.suits_btree() || self.whole == other.whole)
    }
}

pub fn within(condition: &str) -> Vec<Comparison> {
    let mut found = Vec::new();
    for piece in deparsed::pieces(condition) {
        collect(piece, None, MAX_DEPTH, &mut found);
    }
    found
}

/// The distances in the first of a sort's keys. Their operators look like `<->`.
pub fn distances(sort_keys: &[String]) -> Vec<Comparison> {
    let Some((text, direction)) = sort_keys.first().map(|first| keys::direction(first)) else {
        return Vec::new();
    };
    let Some(whole) = deparsed::expression(text).map(without_parentheses) else {
        return Vec::new();
    };
    let operations = whole.syntax().descendants().filter_map(ast::BinExpr::cast).map(Expr::BinExpr);
    let mut distances = operations.filter(|operation| {
        split(operation.clone()).is_some_and(|(_, sign, _)| {
            sign.len() > 2 && sign.starts_with('<') && sign.ends_with('>')
        })
    });
    let Some(distance) = distances.next() else { return Vec::new() };
    let is_all =
        distance.syntax() == whole.syntax() && direction.is_empty() && sort_keys.len() == 1;
    let mut found = Vec::new();
    compare(distance, None, &mut found);
    found.retain(|one| one.test == Test::Search);
    let test = if is_all { Test::Nearest } else { Test::DistanceWithin };
    found.into_iter().map(|one| Comparison { test, ..one }).collect()
}

fn collect(
    condition: Expr,
    alternative: Option<Alternative>,
    depth: usize,
    found: &mut Vec<Comparison>,
) {
    let is_cut = matches!(&condition, Expr::ParenExpr(open) if open.r_paren_token().is_none());
    let mut first = without_parentheses(condition);
    // `a OR b OR c` is `(a OR b) OR c`, so the parts come from last to first.
    let (mut others, mut is_or) = (Vec::new(), false);
    while let Expr::BinExpr(joint) = &first
        && let Some(operator @ (BinOp::And(_) | BinOp::Or(_))) = joint.op()
        && let Some(left) = joint.lhs()
    {
        is_or = matches!(operator, BinOp::Or(_));
        others.extend(joint.rhs());
        first = left;
    }
    if others.is_empty() {
        if !is_cut {
            compare(first, alternative, found);
        }
    } else if let Some(depth) = depth.checked_sub(1) {
        let out_of = others.len() + 1;
        for (number, part) in others.into_iter().chain([first]).rev().enumerate() {
            let own = is_or.then_some(Alternative { number, out_of });
            collect(part, alternative.or(own), depth, found);
        }
    }
}

fn compare(condition: Expr, alternative: Option<Alternative>, found: &mut Vec<Comparison>) {
    let Some((left, operator, right)) = split(condition.clone()) else { return };
    let is_list = matches!(&right, Some(Expr::CallExpr(call)) if call.any_fn().is_some());
    let (test, modifiers) = match operator.as_str() {
        "=" if is_list => (Test::Among, ""),
        "IS NULL" => (Test::Among, ""),
        "=" | "" | "IS TRUE" | "IS FALSE" => (Test::Equal, ""),
        "<" | "<=" | ">" | ">=" => (Test::Range, ""),
        "~~" | "~~*" | "~" | "~*" => {
            match right.as_ref().and_then(|it| of_pattern(&operator, it)) {
                Some(found) => found,
                None => return,
            }
        }
        other if other == "<>" || other.starts_with("IS ") => (Test::Other, ""),
        other if other.starts_with('!') => return,
        _ => (Test::Search, ""),
    };
    let whole = Key::of(condition).map(|(_, whole)| whole);
    let can_swap = !is_list && !operator.starts_with('~');
    let swapped = right.as_ref().filter(|_| can_swap).map(|right| (right, Some(&left), true));
    for (side, other, is_swapped) in [(&left, right.as_ref(), false)].into_iter().chain(swapped) {
        let Some((alias, key)) = Key::read(side.clone()) else { continue };
        let partners: Vec<Column> =
            other.into_iter().flat_map(|other| deparsed::columns(other.syntax())).collect();
        let is_of_one_row = partners.iter().any(|partner| partner.alias == alias);
        found.push(Comparison {
            test: match test {
                _ if is_of_one_row => Test::Other,
                _ if holds_unknown(side) => Test::Unknowable,
                test => test,
            },
            key: Key { modifiers, ..key },
            operator: operator.clone(),
            is_swapped,
            operand: other.map_or(Operand::Constant, |other| operand(other, is_of_one_row)),
            whole: whole.clone(),
            partner: partners.into_iter().map(|partner| partner.alias).find(|of| *of != alias),
            alias,
            alternative,
            is_filter: false,
        });
    }
}

/// `None` for a pattern that no index can help with.
fn of_pattern(operator: &str, pattern: &Expr) -> Option<(Test, &'static str)> {
    let first = pattern.syntax().first_token().filter(|first| first.kind() == SyntaxKind::STRING);
    let has_prefix = first.is_some_and(|it| !matches!(it.text().chars().nth(1), Some('%' | '_')));
    let mut strings = tokens(pattern.syntax()).filter(|token| token.kind() == SyntaxKind::STRING);
    let is_constant = operand(pattern, false) == Operand::Constant;
    match strings.next() {
        _ if operator == "~~" && has_prefix => Some((Test::Range, " text_pattern_ops")),
        // An index of trigrams needs three letters or digits in a row.
        Some(text) if is_constant => {
            let mut runs = text.text().split(|c: char| !c.is_alphanumeric());
            runs.any(|run| run.chars().nth(2).is_some()).then_some((Test::Search, ""))
        }
        Some(text) if text.text().starts_with("'%") => Some((Test::Search, "")),
        _ if operator == "~~" => Some((Test::Unknowable, "")),
        _ => Some((Test::Search, "")),
    }
}

fn operand(value: &Expr, is_of_one_row: bool) -> Operand {
    use SyntaxKind::{ALL_FN, ANY_FN};
    let listed = value.syntax().children().find(|node| matches!(node.kind(), ANY_FN | ALL_FN));
    let item = listed.and_then(|list| list.children().find_map(Expr::cast));
    let uncast = match without_parentheses(item.unwrap_or_else(|| value.clone())) {
        Expr::CastExpr(cast) => cast.expr().map(without_parentheses),
        other => Some(other),
    };
    match uncast {
        Some(Expr::FieldExpr(_)) if is_of_one_row => Operand::Column,
        _ if holds_unknown(value) => Operand::Placeholder,
        Some(Expr::Literal(_)) => Operand::Constant,
        _ => Operand::Other,
    }
}

/// Around the operator. `a IS NULL` has no right side, and `NOT a` and `a` no operator either.
fn split(condition: Expr) -> Option<(Expr, String, Option<Expr>)> {
    let tested = match condition {
        Expr::BinExpr(test) => {
            let parts = test.syntax().children_with_tokens();
            let signs = parts.filter(|part| !Expr::can_cast(part.kind()));
            let written: String = signs.map(|sign| sign.to_string()).collect();
            // As in `OPERATOR(extensions.<->)`.
            let operator = written.rsplit('.').next()?.trim().trim_end_matches(')');
            return Some(match (test.op()?, test.rhs()?) {
                (BinOp::Is(_) | BinOp::IsNot(_), word) => {
                    (test.lhs()?, format!("{operator} {}", word.syntax()), None)
                }
                (_, right) => (test.lhs()?, operator.into(), Some(right)),
            });
        }
        Expr::PrefixExpr(not) if matches!(not.op(), Some(PrefixOp::Not(_))) => not.expr()?,
        other => other,
    };
    Column::of(tested.syntax().clone()).map(|_| (tested, String::new(), None))
}
