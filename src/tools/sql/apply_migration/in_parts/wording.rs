//! What the caller is told of a migration that stopped between its statements.

use super::is_work;
use crate::{
    db::{self, own_tables::MIGRATION_CLAIMS},
    output::Failure,
    sql::{quote_identifier, quote_literal},
    tools::sql::apply_migration::Job,
};

const GO_ON: &str = "Repeat the call under the same name, with the file corrected if need be: what is done is not run again.";

/// Puts first what has become of the migration as a whole.
pub fn with_progress(job: &Job, failure: Failure, done: usize, is_in_doubt: bool) -> Failure {
    let is_unknown = matches!(failure.database_error(), Some(db::Error::OutcomeUnknown { .. }));
    if done == 0 && !is_in_doubt && !is_unknown {
        return failure.after("The migration failed, and was not recorded.");
    }
    let failure = failure.partly_applied();
    let start =
        format!("The migration is not finished, and was not recorded. {}", how_far(job, done));
    match is_in_doubt {
        true => failure.after(start).advise(how_to_settle(job)),
        false => failure.after(format!("{start} {GO_ON}")),
    }
}

pub fn running(job: &Job) -> Failure {
    let activity =
        job.call.tool("get_activity").map(|tool| format!(" {tool} shows what it is doing."));
    Failure::new(format!(
        "Nothing was run: the migration {} is still running, for an earlier call.",
        job.entry.name
    ))
    .advise(format!(
        "Repeat this call later, which runs no statement twice.{}",
        activity.unwrap_or_default()
    ))
}

pub fn in_doubt(job: &Job, done: usize) -> Failure {
    Failure::new(format!(
        "Nothing was run: the migration {} is in doubt. {} An earlier call sent that one outside a transaction, \
         and did not see it succeed.",
        job.entry.name,
        how_far(job, done)
    ))
    .advise(how_to_settle(job))
}

pub fn lost_in_crash(job: &Job) -> Failure {
    Failure::new(format!(
        "Nothing was run: the migration {} is in doubt. It was unfinished when the database crashed or failed over, \
         and the record of its progress was lost.",
        job.entry.name
    ))
    .advise("Check which of its statements are done, and send the rest under a new name.")
}

pub fn taken_over() -> Failure {
    Failure::new("Another call has taken it over.")
}

pub fn not_recorded(error: db::Error) -> Failure {
    Failure::from(error)
        .partly_applied()
        .after("Every statement is done and stays done, but recording the migration failed.")
        .advise("Repeat the call to record it. No statement is run again.")
}

pub fn other_statements(job: &Job) -> Failure {
    Failure::new(format!(
        "Nothing was run: this file does not start with the statements that an earlier call did under the name {}.",
        job.entry.name
    ))
    .advise("Put those back as they were and correct only what follows, or send what is left to do under a new name.")
}

pub fn unreachable_setting(job: &Job, setting: usize, step: usize) -> Failure {
    Failure::new(format!(
        "Refused: the statement at line {} must run outside a transaction, where the setting at line {} cannot \
         reach it behind a pooler.",
        job.script.step(step).line,
        job.script.step(setting).line
    ))
    .advise("Leave the setting out or RESET it first, and give each name its schema. ALTER ROLE ... SET applies one to all of a login's statements.")
}

pub fn ignored_timeout(job: &Job, setting: usize) -> String {
    format!(
        "The timeout that line {} sets was ignored for the statements that ran outside a transaction.",
        job.script.step(setting).line
    )
}

pub fn lost_temporary(job: &Job, name: &str, made: usize, used: usize) -> Failure {
    Failure::new(format!(
        "Refused: line {} makes the temporary {}, which ends with its transaction, and line {} uses it.",
        job.script.step(made).line,
        quote_identifier(name),
        job.script.step(used).line
    ))
    .advise("Put BEGIN and COMMIT around those statements.")
}

pub fn runner(job: &Job) -> String {
    job.call.tool("execute_sql").unwrap_or_else(|| "Postgres".into())
}

fn how_far(job: &Job, done: usize) -> String {
    let mut work = (0..job.entry.statement_count).filter(|index| is_work(job, *index));
    let next = work
        .nth(done)
        .map(|next| format!(" The next starts at line {}.", job.script.step(next).line));
    format!("Statements that are done and stay done: {done}.{}", next.unwrap_or_default())
}

fn how_to_settle(job: &Job) -> String {
    let table = MIGRATION_CLAIMS.sql(job.entry.schema, "{table}");
    let update = |more: &str| {
        format!(
            "UPDATE {} SET {more}begun_checksum = NULL, runner = NULL WHERE name = {} AND begun_checksum IS NOT NULL;",
            table.as_str(),
            quote_literal(job.entry.name)
        )
    };
    format!(
        "That statement may have done all, part or none of its work, so no retry runs it. Wait until \
         pg_stat_activity no longer shows it; pg_stat_progress_create_index shows a build. Then check its work. \
         SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid names an index that failed, which DROP \
         INDEX CONCURRENTLY removes. Send one of these to {}, and repeat the migration.\nTo have it run again:\n{}\n\
         If it is done:\n{}",
        runner(job),
        update(""),
        update("done = done + 1, done_checksum = begun_checksum, ")
    )
}
