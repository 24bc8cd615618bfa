//! Parses a caller's text without overflowing the stack, which would fail every request in flight.
//!
//! The parser recurses on more than brackets: CASE, NOT, prefix operators, joins, and its recovery
//! from errors. The lexer cannot foresee all that. But each level costs at least one word or
//! symbol, so a long text is parsed in growing stages, each too short to get from the nesting that
//! was last measured to a dangerous one. Most queries take one stage.

use squawk_lexer::TokenKind;
use squawk_syntax::{
    Parse, SourceFile, SyntaxKind, SyntaxNode,
    ast::{self, AstNode},
};

use super::Tree;

const MAX_TOKENS: usize = 50_000;
/// A word is any token that can add a level of nesting, which is all but values, commas and closing
/// brackets.
const MAX_WORDS: usize = 10_000;
const MAX_BRACKETS: usize = 200;
/// A subquery takes three or four levels.
const MAX_NESTING: usize = 300;
/// The parser is never given a text that could nest deeper than this.
const SAFE_NESTING: usize = 500;
/// A chain such as `a + b + c` is parsed in a loop, but dropping its tree recurses.
const MAX_DEPTH: usize = 1_000;

/// The limit that a text has passed.
#[derive(Debug, PartialEq)]
pub enum TooComplex {
    Tokens(usize),
    Words(usize),
    Brackets(usize),
    Nesting(usize),
    Chain(usize),
}

pub fn parse(text: &str) -> Result<Parse<SourceFile>, TooComplex> {
    in_stages(text, |stage| {
        let parse = SourceFile::parse(stage);
        (parse.syntax_node(), parse)
    })
}

/// Gives the tree of a text, if the parser finds no fault in it.
pub(crate) fn faultless(text: &str) -> Option<SyntaxNode> {
    let parse = parse(text).ok()?;
    let root = parse.syntax_node();
    // `errors` would parse the body of a function, which no limit has been applied to.
    let has_fault = match root.has_descendant(SyntaxKind::AS_DEFINITION) {
        true => root.has_descendant(SyntaxKind::ERROR),
        false => !parse.errors().is_empty(),
    };
    (!has_fault).then_some(root)
}

/// Gives the tree of the first statement, if the parser finds no fault in the text.
pub(crate) fn parse_statement(text: &str) -> Option<SyntaxNode> {
    faultless(text)?.first_child()
}

/// Gives the tree of a PL/pgSQL block, if the parser finds no fault in it.
pub(super) fn faultless_block(body: &str) -> Option<SyntaxNode> {
    let block = in_stages(body, |stage| {
        // The only way to that parser is through a statement.
        let file = SourceFile::parse(&format!("DO '{}'", stage.replace('\'', "''"))).syntax_node();
        let block = file.first_child().and_then(ast::Do::cast).and_then(|found| found.plpgsql());
        (block.as_ref().map_or(file, |block| block.syntax()), block)
    });
    block.ok()?.filter(|block| block.errors().is_empty()).map(|block| block.syntax())
}

fn in_stages<T>(text: &str, parse: impl Fn(&str) -> (SyntaxNode, T)) -> Result<T, TooComplex> {
    let words = word_starts(text)?;
    let mut parsed_words = SAFE_NESTING;
    loop {
        let stage = words.get(parsed_words).and_then(|&end| text.get(..end));
        let (root, parsed) = parse(stage.unwrap_or(text));
        let nesting = nesting_of(&root)?;
        if stage.is_none() {
            return Ok(parsed);
        }
        parsed_words += SAFE_NESTING - nesting;
    }
}

/// Finds where each word starts. It uses the parser's own lexer, since `tokens` ends some strings
/// elsewhere.
fn word_starts(text: &str) -> Result<Vec<usize>, TooComplex> {
    let mut starts = Vec::new();
    let (mut end, mut tokens, mut brackets) = (0, 0, 0_usize);
    for token in squawk_lexer::tokenize(text) {
        let start = end;
        end += token.len as usize;
        match token.kind {
            TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. } => {
                continue;
            }
            TokenKind::Literal { .. } | TokenKind::PositionalParam { .. } | TokenKind::Comma => {}
            TokenKind::CloseParen | TokenKind::CloseBracket => {
                brackets = brackets.saturating_sub(1)
            }
            kind => {
                brackets +=
                    usize::from(matches!(kind, TokenKind::OpenParen | TokenKind::OpenBracket));
                starts.push(start);
            }
        }
        tokens += 1;
        if brackets > MAX_BRACKETS {
            return Err(TooComplex::Brackets(MAX_BRACKETS));
        } else if starts.len() > MAX_WORDS {
            return Err(TooComplex::Words(MAX_WORDS));
        } else if tokens > MAX_TOKENS {
            return Err(TooComplex::Tokens(MAX_TOKENS));
        }
    }
    Ok(starts)
}

/// Measures the tree's nesting. A node that starts where its parent does is a link in a chain, and
/// adds none.
fn nesting_of(root: &SyntaxNode) -> Result<usize, TooComplex> {
    let mut most = 0;
    let mut pending = vec![(root.clone(), 0, 0)];
    while let Some((node, nesting, depth)) = pending.pop() {
        if nesting > MAX_NESTING {
            return Err(TooComplex::Nesting(MAX_NESTING));
        } else if depth > MAX_DEPTH {
            return Err(TooComplex::Chain(MAX_DEPTH));
        }
        most = most.max(nesting);
        let start = node.text_range().start();
        pending.extend(node.children().map(|child| {
            let is_nested = child.text_range().start() > start;
            (child, nesting + usize::from(is_nested), depth + 1)
        }));
    }
    Ok(most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_in_a_string_cannot_overflow_the_stack() {
        let deep = format!("SELECT {}1{}", "(".repeat(40_000), ")".repeat(40_000));
        assert!(
            faultless(&format!("CREATE FUNCTION f() RETURNS int LANGUAGE sql AS '{deep}'"))
                .is_some()
        );
        let nested = format!(
            "BEGIN CREATE FUNCTION f() RETURNS int LANGUAGE sql AS '{deep}'; DO '{deep}'; END"
        );
        assert!(faultless_block(&nested).is_some());
        assert!(faultless_block(&"BEGIN ".repeat(9_000)).is_none());
        assert!(faultless_block(&format!("BEGIN {}", "IF a THEN ".repeat(3_000))).is_none());
    }
}
