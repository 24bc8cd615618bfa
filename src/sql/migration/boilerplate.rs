//! Removes the statements that generators put around the real ones, and that would undo our own
//! transaction and settings.

use squawk_syntax::ast::{self, AstNode};

use super::{LeftOut, Migration, Omission};
use crate::sql::{Statement, Token, TokenKind, faultless};

pub(super) const TIMEOUTS: [&str; 5] = [
    "statement_timeout",
    "lock_timeout",
    "transaction_timeout",
    "idle_in_transaction_session_timeout",
    "idle_session_timeout",
];
/// No statement that is looked for here has this many tokens.
const MOST_TOKENS: usize = 14;

pub(super) fn remove(read: Migration) -> Migration {
    let mut kinds: Vec<_> = read.steps.iter().map(|step| kind_of(&step.statement)).collect();
    // A BEGIN or COMMIT without the other means something that one transaction cannot give.
    let mut begins = Vec::new();
    for kind in &mut kinds {
        match kind {
            Some(Omission::Begin) => begins.push(kind),
            Some(Omission::Commit) if begins.pop().is_none() => *kind = None,
            _ => {}
        }
    }
    begins.into_iter().for_each(|unpaired| *unpaired = None);
    // If the file has nothing else, its settings can do no harm and are kept.
    if kinds.iter().all(Option::is_some) {
        let is_control = |kind: &Omission| matches!(kind, Omission::Begin | Omission::Commit);
        kinds.iter_mut().for_each(|kind| *kind = kind.filter(is_control));
    }

    let mut kept = Migration { has_up_half: read.has_up_half, ..Migration::default() };
    let mut earlier = read.left_out.into_iter().peekable();
    for (index, (step, kind)) in read.steps.into_iter().zip(kinds).enumerate() {
        let after_steps = kept.steps.len();
        while let Some(left_out) = earlier.next_if(|left_out| left_out.after_steps <= index) {
            kept.left_out.push(LeftOut { after_steps, ..left_out });
        }
        match kind {
            Some(what) => kept.left_out.push(LeftOut { what, line: step.line, after_steps }),
            None => kept.steps.push(step),
        }
    }
    let after_steps = kept.steps.len();
    kept.left_out.extend(earlier.map(|left_out| LeftOut { after_steps, ..left_out }));
    kept
}

fn kind_of(statement: &Statement) -> Option<Omission> {
    if statement.starts_with_any(&["begin", "start", "commit", "end"]) {
        return plain_control(statement);
    }
    let (name, value) = session_setting(statement)?;
    let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic()).trim();
    if TIMEOUTS.contains(&name.as_str()) && number.parse() == Ok(0.0) {
        Some(Omission::NoTimeout)
    } else if name == "client_encoding" && !matches!(&*value, "utf8" | "utf-8" | "unicode") {
        Some(Omission::ClientEncoding)
    } else {
        None
    }
}

/// Recognises a statement such as `BEGIN` or `COMMIT WORK`, which has no options that would be
/// lost.
fn plain_control(statement: &Statement) -> Option<Omission> {
    match ast::Stmt::cast(faultless(statement.text)?.first_child()?)? {
        ast::Stmt::Begin(begin) => {
            begin.transaction_mode_list().is_none().then_some(Omission::Begin)
        }
        ast::Stmt::Commit(ast::Commit::CommitTransaction(commit)) => {
            let chains = matches!(commit.chain_clause(), Some(ast::ChainClause::AndChain(_)));
            (!chains).then_some(Omission::Commit)
        }
        _ => None,
    }
}

/// Gives the name and value, in lower case, of a `SET` or `set_config` that is not local.
fn session_setting(statement: &Statement) -> Option<(String, String)> {
    if !statement.starts_with_any(&["set", "select"]) {
        return None;
    }
    let is_noise = |token: &Token| {
        use TokenKind::{CloseParen, Comma, Dot, Eq, OpenParen};
        matches!(token.kind, Eq | Dot | Comma | OpenParen | CloseParen)
            || token.is_any_keyword(&["session", "to", "pg_catalog"])
    };
    let word = |token: Token| {
        let text = token.string().unwrap_or_else(|| token.text.trim_matches('"').into());
        text.trim().to_ascii_lowercase()
    };
    let tokens = statement.tokens().take(MOST_TOKENS).filter(|token| !is_noise(token));
    let words: Vec<String> = tokens.map(word).collect();
    match *words.iter().map(String::as_str).collect::<Vec<_>>() {
        ["set", name, value] | ["select", "set_config", name, value, "false"] => {
            Some((name.into(), value.into()))
        }
        _ => None,
    }
}
