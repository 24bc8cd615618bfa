//! Puts the verdict, each wait and each remedy into plain text.

use serde::Serialize;

use crate::{
    analysis::activity::{
        Activity, Awaited, PileUp, PreparedTransaction, Remedy, Root, Transaction, Verdict, Wait,
    },
    output::shorten,
};

/// This much of a statement is enough to recognise it in the verdict.
const QUOTED_CHARS: usize = 60;

#[derive(Serialize)]
pub struct HowToEnd {
    end_with: String,
    who_may: String,
    /// This is left out for a prepared transaction and for autovacuum, which have other rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    this_login_may: Option<bool>,
    /// This says what else to know before running it.
    #[serde(skip)]
    effect: &'static str,
}

pub fn verdict(now: &Activity) -> String {
    let blocked = match now.blocked {
        1 => "1 connection is blocked".into(),
        many => format!("{many} connections are blocked"),
    };
    match now.verdict() {
        Verdict::Blocked(root) => {
            let chief = if now.root_count > 1 { "chief " } else { "" };
            let sentences = [
                Some(format!("{blocked}; the {chief}root is {}.", describe(root))),
                root.wait.as_ref().map(as_seen_by_blocker),
                Some(ways_out(root, now.pile_up())),
            ];
            sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
        }
        Verdict::Deadlock(wait) => {
            let first = wait.map(|wait| format!(" Pid {} {}.", wait.pid, as_seen_by_waiter(wait)));
            let first = first.unwrap_or_default();
            format!("{blocked} in a cycle: a deadlock, which Postgres is about to break.{first}")
        }
        Verdict::NothingBlocked { long_transaction } => {
            let mut verdict = format!(
                "Nothing is blocked: {} active, {} idle in a transaction",
                now.active, now.idle_in_transaction
            );
            if now.hidden > 0 {
                verdict += &format!(", {} hidden from this login", now.hidden);
            }
            if let Some(Transaction { pid, seconds }) = long_transaction {
                verdict += &format!(", but pid {pid} has had a transaction open for {seconds} s");
            }
            verdict + "."
        }
    }
}

pub fn as_seen_by_waiter(wait: &Wait) -> String {
    let blocker =
        wait.blocker_pid().map_or("a prepared transaction".into(), |pid| format!("pid {pid}"));
    let verb = if wait.blocker_is_queued { "is ahead in the queue for" } else { "holds" };
    let (wanted, target) = (&wait.wanted_mode, target(wait));
    format!("wants {wanted} on {target}; {blocker} {verb} {}", blocker_mode(wait))
}

pub fn how_to_end(root: &Root) -> HowToEnd {
    let pid = root.pid;
    match root.remedy() {
        Remedy::RollBackPrepared(prepared) => {
            let (end_with, who_may) = match prepared {
                Some(PreparedTransaction { gid, owner, database }) => (
                    format!("ROLLBACK PREPARED {gid};"),
                    format!("{owner} or a superuser, in database {database}"),
                ),
                None => (
                    "ROLLBACK PREPARED with its gid from pg_prepared_xacts".into(),
                    "its owner or a superuser".into(),
                ),
            };
            let effect =
                "COMMIT PREPARED keeps its work instead: ask whatever prepared it which is right.";
            HowToEnd { end_with, who_may, this_login_may: None, effect }
        }
        Remedy::CancelAutovacuum { prevents_wraparound, has_autovacuum_role } => HowToEnd {
            end_with: format!("SELECT pg_cancel_backend({pid});"),
            who_may: match has_autovacuum_role {
                true => "a superuser or a member of pg_signal_autovacuum_worker".into(),
                false => "a superuser".into(),
            },
            this_login_may: None,
            effect: if prevents_wraparound {
                "This vacuum prevents wraparound, so it does not give way and would start again: let it finish if you can."
            } else {
                "Autovacuum gives way by itself after deadlock_timeout."
            },
        },
        Remedy::Terminate { user, is_superuser } => HowToEnd {
            end_with: format!("SELECT pg_terminate_backend({pid});"),
            who_may: who_may_signal(user, is_superuser),
            this_login_may: user.map(|_| root.login_may_end),
            effect: match root.state.as_deref() {
                Some("active") => {
                    "That rolls back its transaction. pg_cancel_backend keeps the connection, and may be enough."
                }
                Some("idle") => "That closes its connection.",
                _ => "That rolls back its transaction.",
            },
        },
    }
}

pub fn how_to_cancel(pile_up: &PileUp) -> HowToEnd {
    let requests = pile_up.requests.iter();
    let calls: Vec<_> =
        requests.clone().map(|request| format!("pg_cancel_backend({})", request.pid)).collect();
    let mut who_may: Vec<_> = requests
        .map(|request| who_may_signal(request.user.as_deref(), request.is_superuser))
        .collect();
    who_may.sort();
    who_may.dedup();
    HowToEnd {
        end_with: format!("SELECT {};", calls.join(", ")),
        who_may: who_may.join("; and "),
        this_login_may: Some(pile_up.login_may_cancel()),
        effect: "What is cancelled fails, with the transaction that it is in, and can be run again later with a lock_timeout.",
    }
}

fn ways_out(root: &Root, pile_up: Option<&PileUp>) -> String {
    let end = how_to_end(root).in_words();
    let Some(pile_up) = pile_up else { return format!("To end it: {end}") };
    let (queue, cancel) = (describe_queue(pile_up), how_to_cancel(pile_up).in_words());
    match pile_up.comes_before(root) {
        true => format!(
            "{queue} The gentlest way out is to cancel that: {cancel} Or end the root: {end}"
        ),
        false => format!(
            "{queue} The way out for this login is to end the root: {end} It is gentler to cancel what is queued: {cancel}"
        ),
    }
}

fn describe_queue(pile_up: &PileUp) -> String {
    let ahead = match pile_up.requests.as_slice() {
        [only] => {
            let query =
                only.query.as_ref().map(|text| format!(" ({})", shorten(text, QUOTED_CHARS)));
            let (pid, mode) = (only.pid, &only.wanted_mode);
            format!("pid {pid}{} is queued for {mode}", query.unwrap_or_default())
        }
        several => format!("{} statements are queued for a strong lock", several.len()),
    };
    let verb = if pile_up.behind == 1 { "waits" } else { "wait" };
    format!(
        "Of the blocked connections, {} {verb} only because {ahead} on {}.",
        pile_up.behind, pile_up.table
    )
}

impl HowToEnd {
    fn in_words(&self) -> String {
        let Self { end_with, who_may, this_login_may, effect } = self;
        let rights = match this_login_may {
            Some(true) => " This login may.",
            Some(false) => " This login may not.",
            None => "",
        };
        format!("{end_with} {effect} Who may: {who_may}.{rights}")
    }
}

fn who_may_signal(user: Option<&str>, is_superuser: bool) -> String {
    match user {
        Some(user) if is_superuser => format!("only a superuser, since {user} is one"),
        Some(user) => {
            format!("{user}, a member of that role or of pg_signal_backend, or a superuser")
        }
        None => "a superuser, since it is a background process such as autovacuum".into(),
    }
}

fn describe(root: &Root) -> String {
    let state = match root.remedy() {
        Remedy::RollBackPrepared(_) => return "a prepared transaction".into(),
        Remedy::CancelAutovacuum { .. } => "autovacuum",
        Remedy::Terminate { .. } => root.state.as_deref().unwrap_or("state hidden"),
    };
    let age =
        root.transaction_seconds.as_ref().map(|age| format!(", transaction open for {age} s"));
    format!("pid {} ({state}{})", root.pid, age.unwrap_or_default())
}

fn as_seen_by_blocker(wait: &Wait) -> String {
    let (held, target) = (blocker_mode(wait), target(wait));
    format!("It holds {held} on {target}, where pid {} wants {}.", wait.pid, wait.wanted_mode)
}

fn blocker_mode(wait: &Wait) -> &str {
    wait.blocker_mode.as_deref().unwrap_or("a lock")
}

fn target(wait: &Wait) -> String {
    let table = match wait.tables.as_slice() {
        [] => "an unknown table".into(),
        [table] => table.clone(),
        several => format!("one of {} (a guess)", several.join(", ")),
    };
    match wait.awaited() {
        Awaited::Index(index) => format!("index {index} of {table}"),
        Awaited::Table => table,
        Awaited::Row => format!("a row of {table}"),
        Awaited::TransactionWithRow => format!("the transaction that has a row of {table}"),
        Awaited::OlderTransaction => {
            format!("a transaction that must end before work on {table} goes on")
        }
        Awaited::AdvisoryLock(key) => format!("advisory lock {key}"),
        Awaited::Object(object) => object.into(),
        Awaited::Other if wait.tables.is_empty() => format!("a lock of type {}", wait.lock_type),
        Awaited::Other => format!("{table} (a lock of type {})", wait.lock_type),
    }
}
