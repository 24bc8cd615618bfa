//! Reads what a `CHECK` or a `WHERE` says about single columns, and compares that with a
//! partition's bounds. Postgres can prove more than this does, so it may skip a scan that we
//! predict.

use std::cmp::Ordering;

use squawk_syntax::ast::{self, AstNode, BinOp};

use crate::sql::{Kind, Name, Node, Tree, parse_statement};

/// What a condition requires of one column. The values are constants, kept as text.
#[derive(Clone, PartialEq)]
pub enum Test {
    NotNull,
    AtLeast(String),
    Above(String),
    AtMost(String),
    Below(String),
    OneOf(Vec<String>),
    NoneOf(Vec<String>),
    /// The column equals one of a few values, which are not known.
    Few,
}

/// The values that belong in a partition.
#[derive(Clone, PartialEq)]
pub enum Bound {
    Default,
    /// The lower limit is included and the upper one is not. `None` means that there is no limit.
    Range(Option<String>, Option<String>),
    List {
        values: Vec<String>,
        has_null: bool,
    },
    /// The partition is chosen by hash or by several columns, which we do not follow.
    Other,
}

/// Finds the tests that `expression` joins with `AND`, and the column of each.
pub fn conditions(expression: &Node) -> Vec<(Name, Test)> {
    let (mut found, mut pending) = (Vec::new(), vec![expression.without_parentheses()]);
    while let Some(node) = pending.pop() {
        let sides = node.expressions();
        let operator = ast::BinExpr::cast(node.clone()).and_then(|binary| binary.op());
        let mut add = |column: &Node, test: Option<Test>| {
            found.extend(column_of(column).zip(test));
        };
        match (node.kind(), operator, sides.as_slice()) {
            (_, Some(BinOp::And(_)), _) => {
                pending.extend(sides.iter().map(Tree::without_parentheses))
            }
            (_, Some(BinOp::IsNot(_) | BinOp::IsDistinctFrom(_)), [left, right]) => {
                add(left, right.is_null().then_some(Test::NotNull));
            }
            (_, Some(operator), [left, right]) => {
                add(left, comparison(&operator, right, Side::Right));
                add(right, comparison(&operator, left, Side::Left));
            }
            (Kind::BETWEEN_EXPR, _, [column, low, high]) if !node.has(Kind::NOT_KW) => {
                add(column, low.constant().map(Test::AtLeast));
                add(column, high.constant().map(Test::AtMost));
            }
            (Kind::POSTFIX_EXPR, _, [column]) if node.has(Kind::NOTNULL_KW) => {
                add(column, Some(Test::NotNull));
            }
            (Kind::PREFIX_EXPR, _, [inner]) if node.has(Kind::NOT_KW) => {
                if let [column, value] = inner.without_parentheses().expressions().as_slice() {
                    let is_null_test =
                        inner.without_parentheses().has(Kind::IS_KW) && value.is_null();
                    add(column, is_null_test.then_some(Test::NotNull));
                }
            }
            _ => {}
        }
    }
    found
}

/// Looks through a cast to text, since Postgres prints one around every varchar column.
fn column_of(expression: &Node) -> Option<Name> {
    let bare = expression.without_parentheses();
    let is_relabelled = bare.type_name().is_some_and(|name| name.sql() == "text");
    if is_relabelled { bare.without_casts().reference() } else { bare.reference() }
}

/// The side of a comparison on which the value stands.
#[derive(PartialEq)]
enum Side {
    Left,
    Right,
}

fn comparison(operator: &BinOp, value: &Node, side: Side) -> Option<Test> {
    let is_few = || match value.descendants().find(|node| node.kind() == Kind::SELECT) {
        Some(query) => query.has(Kind::LIMIT_CLAUSE) || value.kind() == Kind::PAREN_EXPR,
        None => value.column_names().is_empty(),
    };
    match (operator, side) {
        (BinOp::In(_), Side::Right) if value.has_descendant(Kind::SELECT) => {
            value.has_descendant(Kind::LIMIT_CLAUSE).then_some(Test::Few)
        }
        (BinOp::Eq(_), _) | (BinOp::In(_), Side::Right) => {
            constants(value).map(Test::OneOf).or_else(|| is_few().then_some(Test::Few))
        }
        (BinOp::Neq(_) | BinOp::Neqb(_) | BinOp::NotIn(_), _) => constants(value).map(Test::NoneOf),
        (BinOp::Gteq(_), Side::Right) | (BinOp::Lteq(_), Side::Left) => {
            value.constant().map(Test::AtLeast)
        }
        (BinOp::RAngle(_), Side::Right) | (BinOp::LAngle(_), Side::Left) => {
            value.constant().map(Test::Above)
        }
        (BinOp::Lteq(_) | BinOp::Gteq(_), _) => value.constant().map(Test::AtMost),
        (BinOp::LAngle(_) | BinOp::RAngle(_), _) => value.constant().map(Test::Below),
        _ => None,
    }
}

/// Reads the constants in a value such as `1`, `(1, 2)` or `ANY (ARRAY[1, 2])`.
fn constants(value: &Node) -> Option<Vec<String>> {
    let list = match value.child(Kind::ANY_FN).or_else(|| value.child(Kind::ALL_FN)) {
        Some(any) => {
            any.child(Kind::ARRAY_EXPR).or_else(|| any.descendants_of(Kind::ARRAY_EXPR).pop())?
        }
        None if value.kind() == Kind::TUPLE_EXPR => value.clone(),
        None => return Some(vec![value.constant()?]),
    };
    let items = list.expressions();
    items.iter().map(Tree::constant).collect::<Option<_>>().filter(|_| !items.is_empty())
}

impl Test {
    /// Counts the values in the test, so that the meter can be charged for comparing them.
    pub fn size(&self) -> usize {
        match self {
            Self::OneOf(values) | Self::NoneOf(values) => values.len(),
            _ => 1,
        }
    }
}

impl Bound {
    /// Counts the values in the bound, so that the meter can be charged for comparing them.
    pub fn size(&self) -> usize {
        match self {
            Self::List { values, .. } => values.len(),
            _ => 1,
        }
    }

    /// Reads a bound from the text that `pg_get_expr` prints.
    pub fn printed(text: &str) -> Self {
        let statement = parse_statement(&format!("CREATE TABLE t PARTITION OF p {text}"));
        statement.map_or(Self::Other, |statement| Self::of(&statement))
    }

    /// Reads the bound from a statement or an action that has a `FOR VALUES` or `DEFAULT` clause.
    pub fn of(node: &Node) -> Self {
        let limit = |range: &Node, kind| match range.child(kind)?.expressions().as_slice() {
            [only] if only.kind() == Kind::NAME_REF => Some(None),
            [only] => only.constant().map(Some),
            _ => None,
        };
        let bound = if node.has(Kind::PARTITION_DEFAULT) {
            Some(Self::Default)
        } else if let Some(range) = node.child(Kind::PARTITION_FOR_VALUES_FROM) {
            let from = limit(&range, Kind::PARTITION_FROM_VALUES);
            from.zip(limit(&range, Kind::PARTITION_TO_VALUES))
                .map(|(from, to)| Self::Range(from, to))
        } else {
            node.child(Kind::PARTITION_FOR_VALUES_IN).and_then(|list| {
                let (nulls, values): (Vec<_>, Vec<_>) =
                    list.expressions().into_iter().partition(Tree::is_null);
                let values = values.iter().map(Tree::constant).collect::<Option<_>>()?;
                Some(Self::List { values, has_null: !nulls.is_empty() })
            })
        };
        bound.unwrap_or(Self::Other)
    }

    /// Says whether every row that passes `tests` is sure to be within the bound.
    pub fn includes(&self, tests: &[Test]) -> bool {
        let is_not_null = tests.contains(&Test::NotNull);
        match self {
            Self::Range(from, to) => {
                is_not_null
                    && from.as_ref().is_none_or(|from| are_at_least(tests, from))
                    && to.as_ref().is_none_or(|to| are_below(tests, to))
            }
            Self::List { values, has_null } => {
                let is_listed =
                    |test: &Test| matches!(test, Test::OneOf(own) if are_among(own, values));
                (is_not_null || *has_null) && tests.iter().any(is_listed)
            }
            Self::Default | Self::Other => false,
        }
    }

    /// Says whether every row that passes `tests` is sure to be outside the bound.
    pub fn excludes(&self, tests: &[Test]) -> bool {
        let is_outside = |value: &String| {
            let alone = [Test::OneOf(vec![value.clone()])];
            match self {
                Self::Range(from, to) => {
                    from.as_ref().is_some_and(|from| are_below(&alone, from))
                        || to.as_ref().is_some_and(|to| are_at_least(&alone, to))
                }
                Self::List { values, .. } => !are_among(std::slice::from_ref(value), values),
                Self::Default | Self::Other => false,
            }
        };
        tests.iter().any(|test| match (test, self) {
            (Test::OneOf(own), _) => own.iter().all(is_outside),
            (Test::NoneOf(own), Self::List { values, has_null }) => {
                !has_null && are_among(values, own)
            }
            (_, Self::Range(from, to)) => {
                let test = std::slice::from_ref(test);
                from.as_ref().is_some_and(|from| are_below(test, from))
                    || to.as_ref().is_some_and(|to| are_at_least(test, to))
            }
            _ => false,
        })
    }
}

fn are_among(some: &[String], all: &[String]) -> bool {
    some.iter().all(|one| all.iter().any(|other| order(one, other) == Some(Ordering::Equal)))
}

fn are_at_least(tests: &[Test], limit: &str) -> bool {
    let reaches = |value: &String| order(value, limit).is_some_and(Ordering::is_ge);
    tests.iter().any(|test| match test {
        Test::AtLeast(value) | Test::Above(value) => reaches(value),
        Test::OneOf(values) => values.iter().all(reaches),
        _ => false,
    })
}

fn are_below(tests: &[Test], limit: &str) -> bool {
    let is_below = |value: &String| order(value, limit).is_some_and(Ordering::is_lt);
    tests.iter().any(|test| match test {
        Test::Below(value) => order(value, limit).is_some_and(Ordering::is_le),
        Test::AtMost(value) => is_below(value),
        Test::OneOf(values) => values.iter().all(is_below),
        _ => false,
    })
}

/// Compares two numbers, or two ISO dates or times. Other texts give `None` unless they are equal,
/// since their order depends on a collation.
fn order(left: &str, right: &str) -> Option<Ordering> {
    if left == right {
        return Some(Ordering::Equal);
    } else if let (Ok(left), Ok(right)) = (left.parse::<i128>(), right.parse::<i128>()) {
        return Some(left.cmp(&right));
    } else if let (Ok(left), Ok(right)) = (left.parse::<f64>(), right.parse::<f64>()) {
        return left.partial_cmp(&right);
    }
    let ((left, left_zone), (right, right_zone)) = (moment(left)?, moment(right)?);
    let zones_agree = left_zone == right_zone || left_zone.is_empty() || right_zone.is_empty();
    (zones_agree || left.0 != right.0).then(|| left.cmp(&right))
}

/// Splits an ISO timestamp into its date, its time without trailing zeros, and its zone.
fn moment(text: &str) -> Option<((&str, &str), &str)> {
    let (date, rest) = text.split_at_checked(10)?;
    let shape = date.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    let rest = rest.trim_start_matches([' ', 'T']);
    let (time, zone) =
        rest.split_at_checked(rest.find(['+', '-', 'Z', ' ']).unwrap_or(rest.len()))?;
    shape.eq(*b"0000-00-00").then_some(((date, time.trim_end_matches(['0', ':', '.'])), zone))
}
