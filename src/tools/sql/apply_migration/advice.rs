//! A failed migration, and the next step where that is particular to migrations.

use super::Job;
use crate::{
    db::{self, HeldLock, Rejection, Stopped},
    output::Failure,
    sql::{migration::Omission, quote_identifier},
};

pub const UNWATCHED: &str = "No second connection was free to watch the locks, so under max_lock_ms every \
                             statement was limited as if it took one at its start.";

pub fn failure(job: &Job, stopped: Stopped) -> Failure {
    let error = match stopped {
        Stopped::Failed(error) => error,
        Stopped::OverLimit { lock, statement } => return over_limit(job, lock, statement),
    };
    let is_unknown = matches!(error, db::Error::OutcomeUnknown { .. });
    let failure = in_script(job, error).of_rolled_back("The migration");
    if !is_unknown {
        return failure;
    }
    let ledger = job.call.tool("list_migrations");
    let ledger =
        ledger.unwrap_or_else(|| format!("{}.migrations", quote_identifier(job.entry.schema)));
    failure.after(format!("{ledger} shows this migration only if it was applied."))
}

pub fn in_script(job: &Job, error: db::Error) -> Failure {
    let advice = match &error {
        db::Error::Rejected(rejection) => next_step(job, rejection),
        _ => None,
    };
    advice.into_iter().fold(Failure::in_sql(error, job.arguments.sql), Failure::advise)
}

pub fn begun_in_parts(job: &Job) -> Failure {
    Failure::new(format!(
        "Refused, and nothing was run: the migration {} was begun with transaction: false, and is not finished.",
        job.entry.name
    ))
    .advise("Repeat the call with transaction: false, which says where it stands and goes on from there.")
}

pub fn not_started(error: db::Error) -> Failure {
    let error = error.without_doubt();
    Failure::from(error).after("The migration did not start: its ledger could not be opened.")
}

fn over_limit(job: &Job, lock: Option<HeldLock>, statement: Option<usize>) -> Failure {
    let most = job.arguments.max_lock_ms.unwrap_or_default();
    let why = match lock {
        Some(HeldLock { relation, mode, granted: true }) => {
            format!("it held {mode} on {relation} for {most} ms, which is max_lock_ms.")
        }
        Some(HeldLock { relation, mode, granted: false }) => {
            let activity =
                job.call.tool("get_activity").map(|tool| format!(" {tool} shows which."));
            return Failure::new(format!(
                "The migration was rolled back: it waited for {mode} on {relation} for {most} ms, which is \
                 max_lock_ms, and others would have queued behind it."
            ))
            .advise(format!("Try again when the transaction that uses it has ended.{}", activity.unwrap_or_default()));
        }
        None => format!("a statement ran for {most} ms. {UNWATCHED}"),
    };
    let place = statement.and_then(|number| {
        let line = job.script.file.steps.get(number.checked_sub(1)?)?.line;
        Some(format!("\nIt was stopped in statement {number}, which starts at line {line}."))
    });
    let review = job.call.tool("review_migration");
    let review = review.map(|tool| format!(" {tool} may know a way with weaker locks."));
    Failure::new(format!("The migration was rolled back: {why}{}", place.unwrap_or_default())).advise(format!(
        "A lock lasts to the end of the script, so do slow work first or in a migration of its own, or raise max_lock_ms.{}",
        review.unwrap_or_default()
    ))
}

fn next_step(job: &Job, rejection: &Rejection) -> Option<String> {
    let file = &job.script.file;
    let index = rejection.statement.map_or(0, |(number, _)| number.saturating_sub(1));
    let line = file.steps.get(index)?.line;
    let commits = file.left_out.iter().filter(|one| one.what == Omission::Commit);
    let commit = commits.take_while(|commit| commit.after_steps <= index).last();
    let split = match commit {
        Some(commit) => format!("Split the file in two after the COMMIT at line {}", commit.line),
        None => format!("Split the file in two before line {line}"),
    };
    let split = format!(
        "{split}, and apply each part as a migration. Or pass transaction: false, which commits each statement in turn."
    );
    Some(match (rejection.code(), rejection.routine().unwrap_or_default()) {
        ("55P04", _) if job.arguments.transaction => format!("A new enum label can be used only once it is committed, and a migration is one transaction. {split}"),
        ("55006", "CheckTableNotInUse") if index > 0 && job.arguments.transaction => {
            format!("An earlier statement left work on this table for COMMIT, and a migration is one transaction. {split}")
        }
        ("25001", "PreventInTransactionBlock") if rejection.is_in_function() => {
            "Take that statement out of its block, and apply the file with transaction: false.".into()
        }
        ("25001", "PreventInTransactionBlock") | ("2D000", _) => match job.arguments.transaction {
            true => "Repeat the call with transaction: false, which commits each statement in turn. It can have no dry run or max_lock_ms.".into(),
            false => format!("Move the statement at line {line} out of its BEGIN ... COMMIT."),
        },
        ("42P06", _) if job.creates_ledgers_schema() => format!(
            "The ledger's schema, {}, is here already. Leave it out of the file, as pg_dump's --exclude-schema does.",
            quote_identifier(job.entry.schema)
        ),
        _ => return None,
    })
}
