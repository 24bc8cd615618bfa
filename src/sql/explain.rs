//! Looks inside an EXPLAIN statement.

use squawk_syntax::{
    SyntaxKind,
    ast::{self, AstNode, ExplainMode},
};

use super::{Identifier, Statement, Tree, span, tokens};

#[derive(Debug, Clone, Copy)]
pub struct Explained<'a> {
    pub inner: Statement<'a>,
    /// This is false only if Postgres is sure not to run `inner`.
    pub may_run: bool,
}

/// Gives `None` if the statement is not an `EXPLAIN`, or has nothing to explain.
pub fn explained<'a>(statement: &Statement<'a>) -> Option<Explained<'a>> {
    if !statement.starts_with_any(&["explain"]) {
        return None;
    }
    // If we cannot read the options, the whole text counts as the inner statement. That is safe,
    // since Postgres refuses an EXPLAIN as a subquery.
    let unread = (0, true);
    let (options_end, may_run) = statement.head().and_then(options).unwrap_or(unread);
    let first = statement.tokens().find(|token| token.start >= options_end)?;
    let inner = Statement {
        text: statement.text.get(first.start..)?,
        start: statement.start + first.start,
    };
    Some(Explained { inner, may_run })
}

/// Gives the statement that an `EXPLAIN` explains. Any other statement comes back as it is.
pub fn without_explain(statement: Statement<'_>) -> Statement<'_> {
    explained(&statement).map_or(statement, |explained| explained.inner)
}

impl Statement<'_> {
    /// Says whether the statement starts as an `INSERT`, `UPDATE`, `DELETE` or `MERGE` can.
    pub fn may_change_rows(&self) -> bool {
        self.starts_with_any(&["insert", "update", "delete", "merge", "with"])
    }
}

/// Gives the byte where the options end, and whether they may ask for the statement to be run.
fn options(explain: ast::Explain) -> Option<(usize, bool)> {
    let Some(mode) = explain.explain_mode() else {
        return Some((explain.explain_token()?.text_range().end().into(), false));
    };
    let may_run = match &mode {
        ExplainMode::ExplainAnalyze(_) => true,
        ExplainMode::ExplainVerbose(_) => false,
        ExplainMode::ExplainOptionList(list) => {
            list.r_paren_token()?;
            list.syntax().has_descendant(SyntaxKind::ERROR)
                || list.explain_options().any(|option| is_surely_idle(&option) != Some(true))
        }
    };
    Some((span(mode.syntax()).end, may_run))
}

/// Says whether the option is sure not to run the statement. Gives `None` for a name in a spelling
/// that we do not decode.
fn is_surely_idle(option: &ast::ExplainOption) -> Option<bool> {
    let name = option.explain_option_name()?.syntax().sql();
    let name = Identifier::of(&tokens(&name).next()?)?.plain();
    let value =
        option.explain_option_value().map(|value| value.syntax().to_string().to_ascii_lowercase());
    let is_off = matches!(value.as_deref(), Some("false" | "off" | "0" | "'false'" | "'off'"));
    Some(is_off || !matches!(name.as_str(), "analyze" | "analyse"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(&str, bool)> {
        explained(&Statement { text, start: 0 }).map(|found| (found.inner.text, found.may_run))
    }

    #[test]
    fn the_options_decide_whatever_follows_them() {
        let deep = format!("SELECT {}1{}", "(".repeat(5_000), ")".repeat(5_000));
        for (options, may_run) in [
            ("", false),
            ("verbose", false),
            ("/* analyze */ (FORMAT yaml, SERIALIZE text, costs ON)", false),
            ("(\"costs\" true)", false),
            ("(ANALYZE 'off', analyse FALSE)", false),
            ("analyse VERBOSE", true),
            ("(format json, analyze)", true),
            ("(analyze off, \"analyze\" 1)", true),
            ("(U&\"anal\\0079ze\")", true),
            ("(U&\"anal!0079ze\" UESCAPE '!')", true),
        ] {
            for inner in [
                "DELETE FROM t",
                "((SELECT 1)) UNION TABLE t",
                "(VALUES (1))",
                "(WITH a AS (TABLE t) TABLE a)",
                "SELEC 1",
                &deep,
            ] {
                let text = format!("explain {options} {inner}");
                assert_eq!(read(&text), Some((inner, may_run)), "{text:.80}");
            }
        }
        assert_eq!(read("EXPLAIN (ANALYZE)"), None);
    }

    #[test]
    fn options_that_are_not_read_to_their_end_may_run() {
        let text = format!("EXPLAIN ({}ANALYZE) DELETE FROM t", "COSTS, ".repeat(200));
        assert_eq!(read(&text), Some((text.as_str(), true)));
    }
}
