//! The first lines of the report, in plain text.

use super::{
    Connections, Transaction,
    waits::{Remedy, Root, Wait},
};

/// A transaction that is older is worth a word.
const LONG_TRANSACTION_SECONDS: i64 = 60;

pub fn verdict(now: &Connections) -> String {
    let blocked = match now.blocked {
        1 => "1 connection is blocked".into(),
        many => format!("{many} connections are blocked"),
    };
    if let Some(root) = now.blocking_roots.first() {
        let chief = if now.root_count > 1 { "chief " } else { "" };
        let Remedy { end_with, who_may, effect } = root.remedy();
        let sentences = [
            Some(format!("{blocked}; the {chief}root is {}.", describe(root))),
            root.wait.as_ref().map(Wait::as_seen_by_blocker),
            Some(format!("To end it: {end_with} {effect} Who may: {who_may}.")),
        ];
        return sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
    }
    if now.blocked > 0 {
        let first = now
            .waits
            .first()
            .map(|wait| format!(" Pid {} {}.", wait.pid, wait.as_seen_by_waiter()));
        return format!(
            "{blocked} in a cycle: a deadlock, which Postgres is about to break.{}",
            first.unwrap_or_default()
        );
    }
    let mut verdict = format!(
        "Nothing is blocked: {} active, {} idle in a transaction",
        now.active, now.idle_in_transaction
    );
    if now.hidden > 0 {
        verdict += &format!(", {} hidden from this login", now.hidden);
    }
    match &now.oldest_transaction {
        Some(Transaction { pid, seconds }) if *seconds >= LONG_TRANSACTION_SECONDS => {
            format!("{verdict}, but pid {pid} has had a transaction open for {seconds} s.")
        }
        _ => verdict + ".",
    }
}

fn describe(root: &Root) -> String {
    if root.pid == 0 {
        return "a prepared transaction".into();
    }
    let state = if root.is_autovacuum() { Some("autovacuum") } else { root.state.as_deref() };
    let age = root
        .transaction_seconds
        .as_ref()
        .map(|seconds| format!(", transaction open for {seconds} s"));
    format!("pid {} ({}{})", root.pid, state.unwrap_or("state hidden"), age.unwrap_or_default())
}
