//! A caller's statements, checked for running inside a transaction of ours.

use squawk_syntax::ast::{self, AstNode};

use super::{Error, Rejection, caller_sql::byte_of};
use crate::{
    pg::ServerMessage,
    sql::{self, Statement},
};

/// Holds at least one statement, and none that begins or ends a transaction.
pub struct Script<'a> {
    /// From the first statement to the last.
    pub(super) whole: Statement<'a>,
    statements: Vec<Statement<'a>>,
}

impl<'a> Script<'a> {
    pub fn new(text: &'a str) -> Result<Self, Error> {
        let mut statements: Vec<Statement> = sql::statements(text).collect();
        // Migration files often come with the BEGIN and COMMIT that we supply anyway.
        if let [first, _, .., last] = statements.as_slice()
            && is_plain(first, &["begin", "start"])
            && is_plain(last, &["commit", "end"])
        {
            statements.pop();
            statements.remove(0);
        }
        if let Some(control) = statements.iter().find(|statement| statement.controls_transaction())
        {
            return Err(Error::TransactionControl { at: control.start });
        }
        let (first, last) = statements.first().zip(statements.last()).ok_or(Error::NoStatement)?;
        let whole = Statement {
            text: text.get(first.start..last.end()).unwrap_or_default(),
            start: first.start,
        };
        Ok(Self { whole, statements })
    }

    pub fn statements(&self) -> &[Statement<'a>] {
        &self.statements
    }

    /// `finished` statements ran before the error. A syntax error anywhere stops them all.
    pub(super) fn rejection(&self, error: ServerMessage, finished: usize) -> Error {
        let at =
            error.position().and_then(|position| byte_of(&self.whole, position.checked_sub(1)?));
        let holding = |at| {
            self.statements.partition_point(|statement| statement.start <= at).saturating_sub(1)
        };
        let index = at.map_or(finished, holding);
        let statement = self.statements.get(index).map(|statement| (index + 1, statement.start));
        Error::Rejected(Rejection { error, at, statement })
    }
}

/// Such as `BEGIN` or `COMMIT WORK`: with no options that would be lost.
fn is_plain(statement: &Statement, keywords: &[&str]) -> bool {
    let tree =
        statement.starts_with_any(keywords).then(|| sql::faultless(statement.text)).flatten();
    match tree.and_then(|root| ast::Stmt::cast(root.first_child()?)) {
        Some(ast::Stmt::Begin(begin)) => begin.transaction_mode_list().is_none(),
        Some(ast::Stmt::Commit(ast::Commit::CommitTransaction(commit))) => {
            !matches!(commit.chain_clause(), Some(ast::ChainClause::AndChain(_)))
        }
        _ => false,
    }
}
