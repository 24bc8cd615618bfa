//! Breaks a plan's conditions and sort keys into comparisons of one key each.

use squawk_syntax::{
    SyntaxKind,
    ast::{self, AstNode, BinOp, Expr, PrefixOp},
};

use super::keys::{FOR_PATTERNS, Key, direction, has_placeholder, tokens};
use crate::{
    db::plan::Node,
    sql::{
        self,
        deparsed::{self, Column, without_parentheses},
    },
};

/// This many levels of AND and OR are looked into.
const MAX_DEPTH: usize = 4;

/// A test of one key. A join condition gives two, one for each side.
pub struct Comparison {
    /// The alias of the key's table.
    pub alias: String,
    pub key: Key,
    pub test: Test,
    /// It is spelled like `@>` or `IS NULL`, without a schema. It is empty for `a` and `NOT a`.
    pub operator: String,
    /// Whether the key is on the operator's right.
    pub is_swapped: bool,
    pub operand: Operand,
    /// The other side, as Postgres printed it. It is empty if the test has none.
    pub operand_sql: String,
    /// If the other side is one string, number or truth value, this is how its type prints it.
    pub constant: Option<String>,
    /// Whether the other side uses a column of the key's own row.
    pub is_within_row: bool,
    /// In a join, this is the alias on the other side.
    pub partner: Option<String>,
    /// The whole test as an expression, if it is of one table and has no placeholder.
    pub whole: Option<Key>,
    pub alternative: Option<Alternative>,
    /// Whether a scan reads each row in order to test it.
    pub is_filter: bool,
}

/// The kind of a test, which decides what index could serve it.
#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Equal,
    /// The key equals any of a list, or is NULL. Neither keeps an index's later keys in order.
    Among,
    Range,
    /// It needs another kind of index than a B-tree.
    Search,
    /// The rows are sorted by their distance from a value, the nearest first.
    Nearest,
    /// The rows are sorted by something that holds such a distance.
    DistanceWithin,
    /// A placeholder hides the pattern, or a part of the key, on which the index would depend.
    HiddenByPlaceholder,
    /// Only a partial index can serve it, as with `<>`.
    OnlyPartial,
    /// No index can serve it, as with `NOT LIKE`.
    Unservable,
}

/// What the key is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    /// A list of constants counts too, and so does a test that has no other side.
    Constant,
    /// It is another column of the same row.
    Column,
    Placeholder,
    Other,
}

/// Says which of the alternatives of an OR a test belongs to.
#[derive(Clone, Copy, PartialEq)]
pub struct Alternative {
    pub number: usize,
    pub out_of: usize,
}

/// Gives every comparison in a node's conditions, those inside an OR too.
pub fn all_in(node: &Node) -> impl Iterator<Item = Comparison> {
    node.named_conditions().flat_map(move |(name, condition)| {
        let tests = deparsed::pieces(condition).into_iter().flat_map(simple_tests);
        tests.flat_map(move |(test, alternative)| compare(test, alternative)).map(move |found| {
            let is_filter = name == "Filter" && node.alias.as_ref() == Some(&found.alias);
            Comparison { is_filter, ..found }
        })
    })
}

/// Gives the comparisons of one condition that every row must pass, so none inside an OR.
pub fn required_in(condition: &str) -> impl Iterator<Item = Comparison> + use<> {
    let tests = deparsed::expression(condition).into_iter().flat_map(simple_tests);
    tests.filter(|(_, alternative)| alternative.is_none()).flat_map(|(test, _)| compare(test, None))
}

/// Gives the distances in the first of a sort's keys. Their operators look like `<->`.
pub fn distances(sort_keys: &[String]) -> Vec<Comparison> {
    let Some((text, direction)) = sort_keys.first().map(|first| direction(first)) else {
        return Vec::new();
    };
    let Some(whole) = deparsed::expression(text).map(without_parentheses) else {
        return Vec::new();
    };
    let mut operations = whole.syntax().descendants().filter_map(ast::BinExpr::cast);
    let is_distance = |operation: &ast::BinExpr| {
        let sign = operator_of(operation);
        sign.len() > 2 && sign.starts_with('<') && sign.ends_with('>')
    };
    let Some(distance) = operations.find(is_distance) else { return Vec::new() };
    let is_all =
        distance.syntax() == whole.syntax() && direction.is_empty() && sort_keys.len() == 1;
    let test = if is_all { Test::Nearest } else { Test::DistanceWithin };
    let found = compare(Expr::BinExpr(distance), None).into_iter();
    let searches = found.filter(|one| one.test == Test::Search && !one.key.has_placeholder);
    searches.map(|one| Comparison { test, ..one }).collect()
}

impl Test {
    pub fn suits_btree(self) -> bool {
        matches!(self, Self::Equal | Self::Among | Self::Range)
    }
}

impl Comparison {
    /// Whether it lets only one value of the key pass. NULL counts as a value.
    pub fn fixes_key(&self) -> bool {
        self.test == Test::Equal || self.operator == "IS NULL"
    }

    /// Whether the other side comes from a placeholder, a subquery or another table.
    pub fn has_unknown_operand(&self) -> bool {
        self.operand == Operand::Placeholder || self.partner.is_some()
    }

    /// Gives the operator as it would be written with the key on its left.
    pub fn operator_after_key(&self) -> &str {
        match (self.is_swapped, self.operator.as_str()) {
            (true, "<") => ">",
            (true, "<=") => ">=",
            (true, ">") => "<",
            (true, ">=") => "<=",
            (_, operator) => operator,
        }
    }
}

/// Takes a condition apart at its ANDs and ORs.
fn simple_tests(condition: Expr) -> Vec<(Expr, Option<Alternative>)> {
    let (mut pending, mut found) = (vec![(condition, None, 0)], Vec::new());
    while let Some((condition, alternative, depth)) = pending.pop() {
        let is_cut = matches!(&condition, Expr::ParenExpr(open) if open.r_paren_token().is_none());
        // `a OR b OR c` is `(a OR b) OR c`, so the parts come from last to first.
        let (mut first, mut parts, mut is_or) = (without_parentheses(condition), Vec::new(), false);
        while let Expr::BinExpr(joint) = &first
            && let Some(operator @ (BinOp::And(_) | BinOp::Or(_))) = joint.op()
            && let Some(left) = joint.lhs()
        {
            is_or = matches!(operator, BinOp::Or(_));
            parts.extend(joint.rhs());
            first = left;
        }
        if parts.is_empty() {
            found.extend((!is_cut).then_some((first, alternative)));
        } else if depth < MAX_DEPTH {
            let out_of = parts.len() + 1;
            for (part, number) in parts.into_iter().chain([first]).zip((0..out_of).rev()) {
                let own = is_or.then_some(Alternative { number, out_of });
                pending.push((part, alternative.or(own), depth + 1));
            }
        }
    }
    found
}

/// A simple test, taken apart at its operator.
struct Sides {
    left: Expr,
    operator: String,
    /// `a IS NULL`, `NOT a` and `a` have no right side.
    right: Option<Expr>,
    /// For `a` and `NOT a`, this is the value that passes, as Postgres prints it.
    truth: Option<&'static str>,
}

impl Sides {
    fn of(test: Expr) -> Option<Self> {
        let flag = |left, truth| Self { left, operator: String::new(), right: None, truth };
        Some(match test {
            Expr::BinExpr(test) => {
                let (left, operator, right) = (test.lhs()?, operator_of(&test), test.rhs()?);
                let (operator, right) = match test.op()? {
                    BinOp::Is(_) | BinOp::IsNot(_) => {
                        (format!("{operator} {}", right.syntax()), None)
                    }
                    _ => (operator, Some(right)),
                };
                Self { left, operator, right, truth: None }
            }
            Expr::PrefixExpr(not) if matches!(not.op(), Some(PrefixOp::Not(_))) => {
                flag(not.expr()?, Some("f"))
            }
            other => flag(other, Some("t")),
        })
    }

    /// Gives the kind of test, and the modifiers that its key would need in an index.
    fn kind(&self) -> (Test, &'static str) {
        let test = match (self.operator.as_str(), &self.right) {
            ("=", Some(Expr::CallExpr(call))) if call.any_fn().is_some() => Test::Among,
            ("IS NULL", _) => Test::Among,
            ("=" | "" | "IS TRUE" | "IS FALSE", _) => Test::Equal,
            ("<" | "<=" | ">" | ">=", _) => Test::Range,
            ("~~", Some(pattern)) if has_fixed_prefix(pattern) => {
                return (Test::Range, FOR_PATTERNS);
            }
            (sign @ ("~~" | "~~*" | "~" | "~*"), Some(pattern)) => kind_of_pattern(sign, pattern),
            (sign, _) if sign == "<>" || sign.starts_with("IS ") => Test::OnlyPartial,
            (sign, _) if sign.starts_with('!') => Test::Unservable,
            _ => Test::Search,
        };
        (test, "")
    }

    /// Neither a pattern nor the list of an ANY or ALL can be a key.
    fn right_as_key(&self) -> Option<&Expr> {
        let is_pattern = self.operator.trim_start_matches('!').starts_with('~');
        self.right.as_ref().filter(|right| !is_pattern && list_in(right).is_none())
    }
}

fn compare(condition: Expr, alternative: Option<Alternative>) -> Vec<Comparison> {
    let Some(sides) = Sides::of(condition.clone()) else { return Vec::new() };
    let (test, modifiers) = sides.kind();
    let whole = Key::without_placeholder(condition).map(|(_, whole)| whole);
    let read = |side: &Expr, other: Option<&Expr>, is_swapped| {
        let (alias, key) = Key::read(side.clone())?;
        let columns = other.into_iter().flat_map(|other| deparsed::columns(other.syntax()));
        let (own, partners): (Vec<Column>, Vec<_>) = columns.partition(|it| it.alias == alias);
        let is_within_row = !own.is_empty();
        Some(Comparison {
            alias,
            key: key.with_modifiers(modifiers),
            test: if is_within_row && test != Test::Unservable { Test::OnlyPartial } else { test },
            operator: sides.operator.clone(),
            is_swapped,
            operand: other.map_or(Operand::Constant, |other| operand(other, is_within_row)),
            operand_sql: other.map(|it| it.syntax().to_string().trim().into()).unwrap_or_default(),
            constant: other.and_then(constant).or(sides.truth.map(String::from)),
            is_within_row,
            partner: partners.into_iter().next().map(|partner| partner.alias),
            whole: whole.clone(),
            alternative,
            is_filter: false,
        })
    };
    let swapped = sides.right_as_key().and_then(|right| read(right, Some(&sides.left), true));
    read(&sides.left, sides.right.as_ref(), false).into_iter().chain(swapped).collect()
}

fn operator_of(test: &ast::BinExpr) -> String {
    let signs = test.syntax().children_with_tokens().filter(|part| !Expr::can_cast(part.kind()));
    let written: String = signs.map(|sign| sign.to_string()).collect();
    // An operator that is not on the search path is printed as `OPERATOR(extensions.<->)`.
    written.rsplit('.').next().unwrap_or_default().trim().trim_end_matches(')').into()
}

fn has_fixed_prefix(pattern: &Expr) -> bool {
    let first = pattern.syntax().first_token().filter(|first| first.kind() == SyntaxKind::STRING);
    first.is_some_and(|quoted| !matches!(quoted.text().chars().nth(1), Some('%' | '_')))
}

fn kind_of_pattern(operator: &str, pattern: &Expr) -> Test {
    match tokens(pattern.syntax()).find(|token| token.kind() == SyntaxKind::STRING) {
        // An index of trigrams needs three letters or digits in a row.
        Some(text) if operand(pattern, false) == Operand::Constant => {
            let mut runs = text.text().split(|c: char| !c.is_alphanumeric());
            if runs.any(|run| run.chars().nth(2).is_some()) {
                Test::Search
            } else {
                Test::Unservable
            }
        }
        Some(text) if text.text().starts_with("'%") => Test::Search,
        _ if operator == "~~" => Test::HiddenByPlaceholder,
        _ => Test::Search,
    }
}

fn operand(value: &Expr, is_within_row: bool) -> Operand {
    match without_cast(list_in(value).unwrap_or_else(|| value.clone())) {
        Some(Expr::FieldExpr(_)) if is_within_row => Operand::Column,
        _ if has_placeholder(value) => Operand::Placeholder,
        Some(Expr::Literal(_)) => Operand::Constant,
        _ => Operand::Other,
    }
}

fn constant(value: &Expr) -> Option<String> {
    let Expr::Literal(literal) = without_cast(value.clone())? else { return None };
    let text = literal.syntax().to_string();
    let string = sql::tokens(&text).next().and_then(|token| token.string()).map(String::from);
    string.or_else(|| text.starts_with(|c: char| c.is_ascii_digit()).then(|| text.clone()))
}

/// Gives the array inside `ANY (..)` or `ALL (..)`.
fn list_in(value: &Expr) -> Option<Expr> {
    let mut parts = value.syntax().children();
    let list = parts.find(|part| matches!(part.kind(), SyntaxKind::ANY_FN | SyntaxKind::ALL_FN))?;
    list.children().find_map(Expr::cast)
}

fn without_cast(value: Expr) -> Option<Expr> {
    match without_parentheses(value) {
        Expr::CastExpr(cast) => cast.expr().map(without_parentheses),
        other => Some(other),
    }
}
