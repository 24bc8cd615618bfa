//! Reads the bodies of `DO` blocks and procedures.

use squawk_syntax::{
    SyntaxKind,
    ast::{self, AstNode},
};

use super::{Name, Statement, Tree, dotted_names, tokens, tree::faultless_block};

/// What a body does that bears on the transaction around it.
#[derive(Default)]
pub struct TransactionUse {
    pub ends_transaction: bool,
    pub procedures: Vec<Name>,
    /// These are the bodies of the `DO` blocks that are nested in it.
    pub blocks: Vec<String>,
}

pub fn do_block_body(statement: &Statement) -> Option<String> {
    let texts = || statement.tokens().filter_map(|token| token.string().map(String::from));
    statement.starts_with_any(&["do"]).then(|| texts().collect::<Vec<_>>().join(" "))
}

impl TransactionUse {
    pub fn of(bodies: &[String]) -> Self {
        let mut found = Self::default();
        for body in bodies {
            let Some(block) = faultless_block(body) else {
                found.add_words(body);
                continue;
            };
            for node in block.descendants() {
                found.ends_transaction |= matches!(
                    node.kind(),
                    SyntaxKind::PLPGSQL_COMMIT_STMT | SyntaxKind::PLPGSQL_ROLLBACK_STMT
                );
                let called =
                    ast::Call::cast(node.clone()).and_then(|call| call.procedure_name_ref());
                found.procedures.extend(called.and_then(|name| name.syntax().path()));
                found
                    .blocks
                    .extend(ast::Do::cast(node).and_then(|inner| inner.body()?.string_value()));
            }
        }
        found
    }

    /// Judges a body by its words. A body that does not parse may still be valid, since the parser
    /// does not know `SELECT ... INTO`, for one. A wrong answer would make it fail at its `COMMIT`,
    /// or run without our settings.
    fn add_words(&mut self, body: &str) {
        let mut is_after_on = false;
        for token in tokens(body) {
            // The COMMIT in `CREATE TEMP TABLE ... ON COMMIT DROP` ends nothing.
            let is_clause = std::mem::replace(&mut is_after_on, token.is_keyword("on"));
            self.ends_transaction |= token.is_any_keyword(&["commit", "rollback"]) && !is_clause;
            if token.is_keyword("call") {
                let name = body.get(token.end()..).and_then(|rest| dotted_names(rest).next());
                self.procedures.extend(name.map(|(name, _)| name));
            }
        }
    }
}
