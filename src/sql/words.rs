//! Tells from tokens alone what a text could call or read, and what a function's body does.
//!
//! The parser does not know all of PL/pgSQL, so these functions go by words and err on the side of
//! finding too much.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Identifier, Token, TokenKind, tokens};

const OPERATOR_CHARACTERS: &str = "+-*/<>=~!@#%^&|`?";

/// A statement of a function's body can begin after any of these words.
const BEFORE_STATEMENT: [&str; 5] = [";", "begin", "then", "else", "loop"];
/// These commands change something, but their words are also common as names.
const COMMANDS: [&str; 19] = [
    "alter",
    "analyse",
    "analyze",
    "checkpoint",
    "cluster",
    "comment",
    "copy",
    "create",
    "drop",
    "grant",
    "import",
    "lock",
    "notify",
    "reassign",
    "refresh",
    "reindex",
    "revoke",
    "security",
    "truncate",
];
/// A word that one of these follows is a value, as in `CASE WHEN a THEN comment END`.
const AFTER_VALUE: [&str; 10] =
    ["end", "else", "when", "is", "and", "or", "not", "in", "like", "ilike"];

/// A name in the text, spelled as the catalogue would hold it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Word {
    /// This stands before the name's dot, and may be a schema.
    qualifier: Option<String>,
    pub name: String,
    is_call: bool,
    /// A name after a dot may be a function, since Postgres reads `x.f` as `f(x)` if `x` has no
    /// such column.
    follows_dot: bool,
}

#[derive(Default)]
pub struct Words {
    pub names: BTreeSet<Word>,
    /// This has each run of the characters that operators are made of.
    pub operators: BTreeSet<String>,
    /// This is true if the text has a name such as `U&"\0061"`, which is not decoded and so could
    /// be any.
    pub has_escaped_name: bool,
}

/// What makes a function's body more than a read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Act {
    Writes,
    BuildsSql,
}

impl Words {
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        let (mut qualifier, mut follows_dot) = (None, false);
        let mut operator = 0..0;
        let mut rest = tokens(text).peekable();
        while let Some(token) = rest.next() {
            let start = text.get(token.start..).and_then(|from| from.get(..3));
            words.has_escaped_name |= start.is_some_and(|start| start.eq_ignore_ascii_case("u&\""));
            if token.text.chars().all(|c| OPERATOR_CHARACTERS.contains(c)) {
                let start = if operator.end == token.start { operator.start } else { token.start };
                operator = start..token.end();
            }
            let next = rest.peek();
            let goes_on = |next: &Token| {
                next.start == operator.end
                    && next.text.starts_with(|c| OPERATOR_CHARACTERS.contains(c))
            };
            if operator.end == token.end() && !next.is_some_and(goes_on) {
                words.operators.extend(text.get(operator.clone()).map(String::from));
            }
            let name = Identifier::of(&token).map(|name| name.plain());
            if let Some(name) = name.clone() {
                let is_call = next.is_some_and(|next| next.kind == TokenKind::OpenParen);
                let qualifier = qualifier.take().filter(|_| follows_dot);
                let word = Word { qualifier, name, is_call, follows_dot };
                // In a single-byte encoding, Postgres folds other letters too.
                let folded = (!word.name.is_ascii()).then(|| word.name.to_lowercase());
                words.names.extend(folded.map(|name| Word { name, ..word.clone() }));
                words.names.insert(word);
            }
            follows_dot = token.kind == TokenKind::Dot;
            if !follows_dot {
                qualifier = name;
            }
        }
        words
    }
}

impl Act {
    /// Finds the first thing in a body that is more than a read. `is_procedural` tells PL/pgSQL
    /// from SQL, in which `SELECT ... INTO` makes a table.
    pub fn in_body(body: &str, is_procedural: bool) -> Option<Self> {
        let mut rest = tokens(body).peekable();
        let (mut previous, mut is_declaring) = (";", false);
        while let Some(token) = rest.next() {
            let before = std::mem::replace(&mut previous, token.text);
            is_declaring =
                token.is_keyword("declare") || is_declaring && !token.is_keyword("begin");
            if token.kind != TokenKind::Ident || before == "." {
                continue;
            }
            let follows =
                |words: &[&str]| words.iter().any(|word| before.eq_ignore_ascii_case(word));
            let next = rest.peek();
            let next_is = |word| next.is_some_and(|next| next.is_keyword(word));
            let is_verb = next.is_some_and(|next| {
                next.string().is_some()
                    || Identifier::of(next).is_some() && !next.is_any_keyword(&AFTER_VALUE)
            });
            let is_verb = is_verb && !follows(&["as"]) && !(is_declaring && is_procedural);
            let is_whole = next.is_none_or(|next| next.kind == TokenKind::Semi);
            let starts_command = (is_verb || is_whole) && follows(&BEFORE_STATEMENT);
            match token.text.to_ascii_lowercase().as_str() {
                "execute" if !follows(&["as"]) => return Some(Self::BuildsSql),
                "do" if follows(&BEFORE_STATEMENT) => return Some(Self::BuildsSql),
                "insert" | "merge" if next_is("into") => return Some(Self::Writes),
                "delete" if next_is("from") => return Some(Self::Writes),
                "update" if is_verb || follows(&["for", "key"]) => return Some(Self::Writes),
                "share" if follows(&["for", "key"]) => return Some(Self::Writes),
                "into" if !is_procedural => return Some(Self::Writes),
                word if starts_command && COMMANDS.contains(&word) => {
                    return Some(Self::Writes);
                }
                _ => {}
            }
        }
        None
    }
}

/// Says whether a function's body may select from a table or a view.
pub fn reads_relation(body: &str) -> bool {
    // In the parentheses after these, and after DISTINCT, FROM stands between values.
    const BETWEEN_VALUES: [&str; 4] = ["extract", "overlay", "substring", "trim"];
    let (mut open, mut before) = (Vec::new(), None::<Token>);
    tokens(body).any(|token| {
        let follows = |words: &[&str]| before.is_some_and(|before| before.is_any_keyword(words));
        match token.kind {
            TokenKind::OpenParen => open.push(follows(&BETWEEN_VALUES)),
            TokenKind::CloseParen => drop(open.pop()),
            _ => {}
        }
        let is_between_values = open.last() == Some(&true) || follows(&["distinct"]);
        before = Some(token);
        token.is_any_keyword(&["table", "fetch"]) || token.is_keyword("from") && !is_between_values
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_counts_and_a_name_or_text_that_looks_like_one_does_not() {
        for (body, act) in [
            ("BEGIN UPDATE t SET n = 1; END", Some(Act::Writes)),
            ("BEGIN FOR r IN DELETE FROM t RETURNING * LOOP END LOOP; END", Some(Act::Writes)),
            ("BEGIN PERFORM 1 FROM t FOR KEY SHARE; END", Some(Act::Writes)),
            ("BEGIN IF a THEN COMMENT ON TABLE t IS 'x'; END IF; END", Some(Act::Writes)),
            ("BEGIN NOTIFY \"a\"; END", Some(Act::Writes)),
            ("BEGIN CHECKPOINT; END", Some(Act::Writes)),
            ("BEGIN RETURN QUERY EXECUTE 'TABLE t'; END", Some(Act::BuildsSql)),
            ("BEGIN DO 'BEGIN END'; END", Some(Act::BuildsSql)),
            ("DECLARE n int; comment text; BEGIN RETURN 1; END", None),
            (
                "BEGIN comment := 'DELETE FROM t'; /* UPDATE t */ SELECT t.update INTO n FROM t; END",
                None,
            ),
            ("BEGIN RETURN CASE WHEN a THEN comment ELSE lock || copy END; END", None),
        ] {
            assert_eq!(Act::in_body(body, true), act, "{body}");
        }
    }

    #[test]
    fn operators_are_kept_whole() {
        let operators = Words::of("SELECT a<->b, c @@@ d, '+' /* % */").operators;
        assert_eq!(Vec::from_iter(operators), ["<->", "@@@"]);
    }
}
