//! Finds the brackets and expressions of a statement from its tokens alone. A tree would not do,
//! since the statement may be wrong or have been cut anywhere. Tokens are known by their index, and
//! an index past either end holds no token.

use std::ops::Range;

use super::names::is_in;
use crate::sql::{Token, TokenKind};

/// An expression does not go on past one of these.
const ENDS: &str = ", ; and or as where from then valid limit order group having returning set select values \
    on join union into loop";
const BRACKETS: [(&str, &str); 3] = [("(", ")"), ("[", "]"), ("case", "end")];

pub struct Outline<'a> {
    pub tokens: &'a [Token<'a>],
    /// This maps a bracket to its other half, and any other token to itself.
    partners: Vec<usize>,
    /// This maps each token to the expression that it is directly in.
    expressions: Vec<Range<usize>>,
}

impl<'a> Outline<'a> {
    pub fn of(tokens: &'a [Token<'a>]) -> Self {
        let mut outline = Self { tokens, partners: partners(tokens), expressions: Vec::new() };
        let mut expressions: Vec<_> = (0..tokens.len()).map(|at| at..at).collect();
        let groups = (0..tokens.len()).map(|open| open + 1..outline.partner(open));
        for group in groups.chain(std::iter::once(0..tokens.len())) {
            let members: Vec<usize> = outline.members(group).collect();
            for run in members.split(|&at| outline.ends_expression(at)) {
                let Some((&first, &last)) = run.first().zip(run.last()) else { continue };
                for &at in run {
                    if let Some(expression) = expressions.get_mut(at) {
                        *expression = first..outline.partner(last) + 1;
                    }
                }
            }
        }
        outline.expressions = expressions;
        outline
    }

    /// Lists the names in the parentheses that open here, if they hold nothing else.
    pub fn columns(&self, open: usize) -> Option<Vec<&'a str>> {
        let inside =
            self.tokens.get(open + 1..self.partner(open)).filter(|_| self.is(open, "("))?;
        let is_name =
            |token: &Token| matches!(token.kind, TokenKind::Ident | TokenKind::QuotedIdent { .. });
        let names = inside.chunks(2).map(|pair| match pair {
            [name] | [name, Token { kind: TokenKind::Comma, .. }] if is_name(name) => {
                Some(name.text)
            }
            _ => None,
        });
        names.collect()
    }

    /// Lists the tokens of `range`, skipping from each opening bracket to just past its other half.
    pub fn members(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| Some(self.partner(at).max(at) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&at| at < range.end)
    }

    pub fn ends_expression(&self, at: usize) -> bool {
        self.is(at, ENDS) && !self.is(at.wrapping_sub(1), "distinct")
    }

    /// Gives the index after the dotted name that starts here.
    pub fn past_name(&self, mut at: usize) -> usize {
        while self.is(at + 1, ".") {
            at += 2;
        }
        at + 1
    }

    pub fn partner(&self, at: usize) -> usize {
        self.partners.get(at).copied().unwrap_or(at)
    }

    pub fn expression(&self, at: usize) -> Range<usize> {
        self.expressions.get(at).cloned().unwrap_or(at..at)
    }

    pub fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    /// Says whether the token here is one of the words or signs in `list`.
    pub fn is(&self, at: usize, list: &str) -> bool {
        is_in(list, self.text(at))
    }

    pub fn are(&self, at: usize, [first, second]: [&str; 2]) -> bool {
        self.is(at, first) && self.is(at + 1, second)
    }
}

/// Pairs the brackets. One that is never closed ends with the statement.
fn partners(tokens: &[Token]) -> Vec<usize> {
    let mut partners: Vec<usize> = (0..tokens.len()).collect();
    let mut pair = |one: usize, other: usize| partners.get_mut(one).map(|slot| *slot = other);
    let mut open: Vec<(usize, &str)> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is = |text: &str| token.text.eq_ignore_ascii_case(text);
        if let Some((start, _)) = open.pop_if(|(_, closer)| is(closer)) {
            pair(start, at);
            pair(at, start);
        } else if let Some((_, closer)) = BRACKETS.into_iter().find(|(opener, _)| is(opener)) {
            pair(at, tokens.len());
            open.push((at, closer));
        }
    }
    partners
}
