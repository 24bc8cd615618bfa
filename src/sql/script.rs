//! Splits a caller's text into statements.

use squawk_syntax::ast::{self, AstNode};

use super::{Token, TokenKind, parse, tokens};

/// This many tokens are enough for every option of an `EXPLAIN`, and too few to pass a limit of the
/// parser.
const HEAD_TOKENS: usize = 150;

/// One statement, without the comments and semicolons around it.
#[derive(Debug, Clone, Copy)]
pub struct Statement<'a> {
    pub text: &'a str,
    /// The statement starts at this byte of the whole text.
    pub start: usize,
}

impl<'a> Statement<'a> {
    pub fn tokens(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        tokens(self.text)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn starts_with_any(&self, keywords: &[&str]) -> bool {
        self.tokens().next().is_some_and(|first| first.is_any_keyword(keywords))
    }

    /// Parses only the start of the statement, and gives its tree if it is of that kind. The rest
    /// may be of any size, or wrong.
    pub(crate) fn head<N: AstNode>(&self) -> Option<N> {
        let end = self.tokens().take(HEAD_TOKENS).last()?.end();
        N::cast(parse(self.text.get(..end)?).ok()?.syntax_node().first_child()?)
    }

    /// Gives the first word in lower case, or `copy to` for a `COPY` that only reads.
    pub(crate) fn command(&self) -> String {
        if self.starts_with_any(&["copy"]) && self.copies_to_client() {
            return "copy to".into();
        }
        self.tokens().next().map(|first| first.text.to_ascii_lowercase()).unwrap_or_default()
    }

    fn copies_to_client(&self) -> bool {
        // Only a query makes a COPY too much for the parser, and a query is only copied out.
        let Ok(tree) = parse(self.text) else { return true };
        let to = tree.syntax_node().descendants().find_map(ast::CopyTo::cast);
        matches!(to.and_then(|to| to.copy_target()), Some(ast::CopyTarget::CopyStdout(_)))
    }

    /// Says whether the statement would begin or end a transaction. Savepoints do neither.
    pub fn controls_transaction(&self) -> bool {
        let first: Vec<Token> = self.tokens().take(3).collect();
        match first.as_slice() {
            [verb, ..] if verb.is_keyword("rollback") => {
                self.head::<ast::RollbackToSavepoint>().is_none()
            }
            // This goes by tokens, since the parser takes `PREPARE transaction AS ...` for a
            // two-phase commit.
            [verb, name, rest @ ..] if verb.is_keyword("prepare") => {
                name.is_keyword("transaction")
                    && !rest
                        .iter()
                        .any(|next| next.is_keyword("as") || next.kind == TokenKind::OpenParen)
            }
            _ => self.starts_with_any(&["begin", "start", "commit", "end", "abort"]),
        }
    }

    /// Says whether the statement would stay inside a pair of parentheses that is put around it.
    pub fn is_balanced(&self) -> bool {
        let depth = self.tokens().try_fold(0_usize, |depth, token| match token.kind {
            TokenKind::OpenParen => Some(depth + 1),
            TokenKind::CloseParen => depth.checked_sub(1),
            _ => Some(depth),
        });
        depth == Some(0)
    }
}

pub fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut tokens = tokens(text);
    std::iter::from_fn(move || {
        let first = tokens.find(|token| token.kind != TokenKind::Semi)?;
        let mut nesting = Nesting::default();
        let mut last = first;
        for token in std::iter::once(first).chain(&mut tokens) {
            if token.kind == TokenKind::Semi && nesting.is_top_level() {
                break;
            }
            nesting.step(&last, &token);
            last = token;
        }
        Some(Statement { text: text.get(first.start..last.end())?, start: first.start })
    })
}

/// Tracks the places where a semicolon does not end a statement: within parentheses, as in a rule's
/// actions, and within a `BEGIN ATOMIC` body.
#[derive(Default)]
pub(super) struct Nesting {
    parentheses: usize,
    head: Head,
    body: Body,
}

#[derive(Default, PartialEq, Clone, Copy)]
enum Head {
    #[default]
    Start,
    Create,
    Routine,
    Other,
}

#[derive(Default, PartialEq, Clone, Copy)]
enum Body {
    #[default]
    Outside,
    /// Only here does END close the body; elsewhere it closes a CASE or is a label.
    BetweenStatements,
    InStatement,
}

impl Nesting {
    pub fn is_top_level(&self) -> bool {
        self.parentheses == 0 && self.body == Body::Outside
    }

    pub fn step(&mut self, previous: &Token, token: &Token) {
        self.head = match self.head {
            Head::Start if token.is_keyword("create") => Head::Create,
            Head::Create if token.is_any_keyword(&["or", "replace"]) => Head::Create,
            Head::Create if token.is_any_keyword(&["function", "procedure"]) => Head::Routine,
            Head::Routine => Head::Routine,
            _ => Head::Other,
        };
        match token.kind {
            TokenKind::OpenParen => self.parentheses += 1,
            TokenKind::CloseParen => self.parentheses = self.parentheses.saturating_sub(1),
            _ => {}
        }
        let opens_body = self.head == Head::Routine
            && self.parentheses == 0
            && previous.is_keyword("begin")
            && token.is_keyword("atomic");
        self.body = match self.body {
            Body::Outside if opens_body => Body::BetweenStatements,
            Body::Outside => Body::Outside,
            Body::BetweenStatements if token.is_keyword("end") => Body::Outside,
            _ if token.kind == TokenKind::Semi => Body::BetweenStatements,
            _ => Body::InStatement,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        statements(text).map(|statement| statement.text).collect()
    }

    #[test]
    fn semicolons_in_literals_bodies_and_comments_end_nothing() {
        for whole in [
            "SELECT $t$a;b$t$, 'c;d', \"e;f\" /* ; /* ; */ ; */ + 1",
            "SELECT E'a'\n'\\';' -- ;\n '\\';'",
            "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)",
            "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; SELECT 2 AS end; END",
            "create or replace procedure p() begin /* x */ atomic end",
            "CREATE FUNCTION f(begin atomic) RETURNS int RETURN 1",
            "SELECT begin atomic FROM t",
        ] {
            assert_eq!(split(&format!("\u{feff};; {whole}; -- a\r\nCOMMIT;;")), [whole, "COMMIT"]);
        }
    }

    #[test]
    fn an_unfinished_comment_is_kept_for_postgres_to_report() {
        assert_eq!(split("SELECT 1 /* open"), ["SELECT 1 /* open"]);
        assert!(split("-- nothing\n/* at all */ ;").is_empty());
    }

    #[test]
    fn savepoints_are_not_transaction_control() {
        let controls = |text| statements(text).all(|statement| statement.controls_transaction());
        for text in [
            "begin",
            "START TRANSACTION",
            "COMMIT AND CHAIN",
            "end",
            "abort",
            "ROLLBACK WORK",
            "PREPARE TRANSACTION 'x'",
        ] {
            assert!(controls(text), "{text}");
        }
        for text in [
            "SAVEPOINT a",
            "ROLLBACK TO a",
            "ROLLBACK WORK TO SAVEPOINT a",
            "PREPARE p AS SELECT 1",
            "rollback /* all */ transaction to \"a\"",
            "PREPARE transaction AS SELECT 1",
            "PREPARE transaction (int) AS SELECT $1",
        ] {
            assert!(!controls(text), "{text}");
        }
    }

    #[test]
    fn a_copy_only_reads_if_its_target_is_the_client() {
        let long = format!("COPY (SELECT 1{}) TO STDOUT", " + 1".repeat(2_000));
        for (text, command) in [
            ("copy t to /* ! */ stdout (format csv)", "copy to"),
            (&long, "copy to"),
            ("COPY stdout FROM STDIN", "copy"),
            ("COPY t (stdout) TO '/file'", "copy"),
        ] {
            assert_eq!(Statement { text, start: 0 }.command(), command, "{text}");
        }
    }
}
