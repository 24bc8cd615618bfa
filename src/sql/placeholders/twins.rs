//! Postgres accepts `f(a, 1)` in a select list only if GROUP BY has the very same expression, and
//! DISTINCT asks the like of ORDER BY. pg_stat_statements gives such twins different placeholders,
//! or leaves the constants in one of them. Here they are made equal again.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use squawk_syntax::{
    SyntaxKind::{self, *},
    SyntaxNode,
    ast::{AstNode, Expr},
};

use super::tree;
use crate::sql::{self, Token, TokenKind, span};

const MAX_MODELS: usize = 50;
const MAX_MODEL_WORDS: usize = 500;

/// A token that counts when two expressions are compared. Case, parentheses and aliases do not.
enum Word {
    Fixed(String),
    /// A constant covers these bytes, including its sign.
    Constant(Range<usize>),
}

/// Expressions that differ only in their constants, which their twins are to copy.
struct Model<'t> {
    words: Vec<Word>,
    /// This has the constants of each expression. Twins take them in turn.
    constants: Vec<Vec<&'t str>>,
}

/// Makes the constants of each pair of twins equal.
pub fn matched(text: String) -> String {
    const GROUPS: &[SyntaxKind] = &[GROUPING_EXPR, GROUPING_ROLLUP, GROUPING_CUBE];
    // Groups come first, since a sort key may hold a group's expression.
    let text = matched_to(text, "group", GROUPS);
    matched_to(text, "distinct", &[DISTINCT_ON, SORT_BY])
}

/// Copies from the expressions below `holders`, in each SELECT that has the keyword.
fn matched_to(text: String, keyword: &str, holders: &[SyntaxKind]) -> String {
    let has_keyword = sql::tokens(&text).any(|token| token.is_keyword(keyword));
    let Some(root) = has_keyword.then(|| tree(&text)).flatten() else { return text };
    let tokens: Vec<Token> = sql::tokens(&text).collect();
    let mut copies: BTreeMap<usize, (usize, &str)> = BTreeMap::new();
    for select in root.descendants().filter(|node| node.kind() == SELECT) {
        let clauses: Vec<SyntaxNode> = select.children().filter(can_hold_twins).collect();
        let mut own = clauses.iter().flat_map(|clause| within(&tokens, clause));
        if !own.any(|token| token.is_keyword(keyword)) {
            continue;
        }
        let models = models(&text, &tokens, &held(&clauses, holders));
        for clause in clauses.iter().filter(|_| !models.is_empty()) {
            for (bytes, constant) in twins_in(&text, &words(within(&tokens, clause)), &models) {
                copies.entry(bytes.start).or_insert((bytes.end, constant));
            }
        }
    }
    let (mut equal, mut copied) = (String::with_capacity(text.len()), 0);
    for (start, (end, constant)) in copies {
        // The space keeps `a-$1` from becoming a comment if the constant is negative.
        equal.extend([text.get(copied..start).unwrap_or_default(), " ", constant]);
        copied = end;
    }
    equal + text.get(copied..).unwrap_or_default()
}

/// `WHERE` is left out, since an expression of the same shape may well have other constants there.
fn can_hold_twins(clause: &SyntaxNode) -> bool {
    matches!(
        clause.kind(),
        SELECT_CLAUSE | GROUP_BY_CLAUSE | HAVING_CLAUSE | WINDOW_CLAUSE | ORDER_BY_CLAUSE
    )
}

/// Lists the expressions below `holders`. For `GROUP BY 1` or an alias, it gives the one in the
/// select list.
fn held(clauses: &[SyntaxNode], holders: &[SyntaxKind]) -> Vec<SyntaxNode> {
    let is_held = |node: &SyntaxNode| {
        let is_item = Expr::can_cast(node.kind()) && node.kind() != TUPLE_EXPR;
        let holder = node.ancestors().skip(1).find(|up| up.kind() != TUPLE_EXPR);
        is_item && holder.is_some_and(|up| holders.contains(&up.kind()))
    };
    let lists = clauses.iter().flat_map(SyntaxNode::children);
    let targets: Vec<SyntaxNode> =
        lists.filter(|it| it.kind() == TARGET_LIST).flat_map(|list| list.children()).collect();
    let resolved = |item: SyntaxNode| {
        let word = item.first_token().filter(|first| first.text_range() == item.text_range());
        let target = word.and_then(|word| match word.text().parse::<usize>() {
            Ok(number) => targets.get(number.checked_sub(1)?),
            Err(_) => targets.iter().find(|target| {
                target.last_token().is_some_and(|it| it.text().eq_ignore_ascii_case(word.text()))
            }),
        });
        target.and_then(SyntaxNode::first_child).unwrap_or(item)
    };
    let all = clauses.iter().flat_map(SyntaxNode::descendants);
    all.filter(is_held).take(MAX_MODELS * 4).map(resolved).collect()
}

/// Groups the expressions by shape, with the longest first. Within a group, only those that have
/// kept the most of their constants count.
fn models<'t>(text: &'t str, tokens: &[Token], held: &[SyntaxNode]) -> Vec<Model<'t>> {
    let kept = |constants: &[&str]| constants.iter().filter(|one| !one.starts_with('$')).count();
    let mut models: Vec<Model> = Vec::new();
    for words in held.iter().map(|node| words(within(tokens, node))) {
        let own: Vec<&str> = constants(&words).filter_map(|bytes| text.get(bytes)).collect();
        if own.is_empty() || !(2..=MAX_MODEL_WORDS).contains(&words.len()) {
            continue;
        }
        let Some(Model { constants, .. }) = models.iter_mut().find(|it| it.words == words) else {
            models.push(Model { words, constants: vec![own] });
            continue;
        };
        constants.retain(|other| kept(other) >= kept(&own));
        if constants.iter().all(|other| kept(other) == kept(&own) && *other != own) {
            constants.push(own);
        }
    }
    models.truncate(MAX_MODELS);
    models.sort_by_key(|model| Reverse(model.words.len()));
    models
}

/// Finds the constants that must change in each twin, and what is to take their place.
fn twins_in<'t>(
    text: &str,
    mut rest: &[Word],
    models: &[Model<'t>],
) -> Vec<(Range<usize>, &'t str)> {
    let mut in_turn: Vec<_> = models.iter().map(|model| model.constants.iter().cycle()).collect();
    let mut found = Vec::new();
    while let [_, after @ ..] = rest {
        let mut all = models.iter().zip(&mut in_turn);
        let Some((model, turns)) = all.find(|(model, _)| rest.starts_with(&model.words)) else {
            rest = after;
            continue;
        };
        let Some((twin, after)) = rest.split_at_checked(model.words.len()) else { break };
        rest = after;
        let own: Vec<&str> = constants(twin).filter_map(|bytes| text.get(bytes)).collect();
        if let Some(wanted) = turns.next().filter(|_| model.constants.iter().all(|it| *it != own)) {
            let pairs = constants(twin).zip(wanted.iter().copied()).zip(own);
            // PostgreSQL 18 may leave the constant in the twin, and not in the model.
            let unequal =
                pairs.filter(|((_, wanted), own)| own.starts_with('$') || wanted.starts_with('$'));
            found.extend(unequal.map(|(pair, _)| pair));
        }
    }
    found
}

fn within<'k, 't>(tokens: &'k [Token<'t>], node: &SyntaxNode) -> &'k [Token<'t>] {
    let Range { start, end } = span(node);
    let at = |byte| tokens.partition_point(|token| token.start < byte);
    tokens.get(at(start)..at(end)).unwrap_or_default()
}

fn words(tokens: &[Token]) -> Vec<Word> {
    use TokenKind::{CloseBracket, CloseParen, Dot, Literal, Minus, OpenParen, PositionalParam};
    const BEFORE_VALUES: &[&str] =
        &["select", "distinct", "by", "then", "else", "when", "and", "between"];
    let ends_value = |last: &Token| {
        matches!(last.kind, CloseParen | CloseBracket)
            || (last.text.ends_with(|c: char| c.is_alphanumeric() || "_'\"".contains(c))
                && !last.is_any_keyword(BEFORE_VALUES))
    };
    let (mut words, mut sign) = (Vec::new(), None);
    for (at, token) in tokens.iter().enumerate() {
        let back = |steps: usize| at.checked_sub(steps).and_then(|at| tokens.get(at));
        let follows =
            |steps, words: &[&str]| back(steps).is_some_and(|it| it.is_any_keyword(words));
        let next = tokens.get(at + 1).map(|next| next.kind);
        let is_constant = matches!(token.kind, Literal { .. } | PositionalParam { .. })
            || (token.is_any_keyword(&["true", "false", "null"]) && !follows(1, &["is", "not"]))
            || follows(2, &["extract"]);
        if is_constant {
            words.push(Word::Constant(sign.take().unwrap_or(token.start)..token.end()));
        } else if token.kind == Minus
            && matches!(next, Some(Literal { .. }))
            && !back(1).is_some_and(ends_value)
        {
            sign = Some(token.start);
        } else if !matches!(token.kind, OpenParen | CloseParen | Dot) && next != Some(Dot) {
            words.push(Word::Fixed(token.text.trim_matches('"').to_lowercase()));
        }
    }
    words
}

fn constants(words: &[Word]) -> impl Iterator<Item = Range<usize>> {
    words.iter().filter_map(|word| match word {
        Word::Constant(bytes) => Some(bytes.clone()),
        Word::Fixed(_) => None,
    })
}

/// Any constant matches any other.
impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fixed(one), Self::Fixed(other)) => one == other,
            (Self::Constant(_), Self::Constant(_)) => true,
            _ => false,
        }
    }
}
