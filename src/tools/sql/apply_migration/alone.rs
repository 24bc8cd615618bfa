//! `transaction: false`: one statement, out of turn, and recorded once it has succeeded.

use serde::Deserialize;

use super::{
    Arguments, Job, advice,
    answer::Done,
    ledger::{self, Ledger, Purpose},
};
use crate::{
    db::{self, Page, Script, WriteTransaction, Writer},
    output::Failure,
    sql::Identifier,
    tools::sql::execute_write::{ALONE_FAILED, COMMITS_BY_ITSELF},
};

const MOST_NAMED: usize = 10;
const NO_ROWS: Page = Page { limit: 0, offset: 0 };

#[derive(Deserialize, PartialEq)]
struct HalfDone {
    name: String,
    what: String,
    remedy: String,
}

pub fn conflict(arguments: &Arguments, script: &Script) -> Option<String> {
    if arguments.transaction {
        None
    } else if let Some(second) = script.file.steps.get(1) {
        Some(format!(
            "transaction: false takes one statement, and a second starts at line {}. Apply each that needs it as a \
             migration of its own.",
            second.line
        ))
    } else {
        (arguments.dry_run || arguments.max_lock_ms.is_some()).then(|| {
            "dry_run and max_lock_ms need a transaction to roll back, so they cannot go with transaction: false.".into()
        })
    }
}

pub async fn apply(job: &Job<'_>, writer: &mut Writer<'_>) -> Result<Done, Failure> {
    // Committed first, so that the entry can be added later whatever becomes of this call.
    let keep = async |transaction: WriteTransaction<'_>, ledger: Option<Ledger>| {
        transaction.commit().await.map_err(advice::not_started)?;
        Ok(ledger.unwrap_or_default())
    };
    let ledger = job.with_ledger(writer, Purpose::ApplyOutOfTurn, keep).await?;
    let tried = in_transaction(job, writer, ledger).await;
    if let Some(done) = tried.map_err(|error| advice::failure(job, error.into()))? {
        return Ok(done);
    }

    let before = half_done(writer).await?;
    let effect = match writer.run_alone(&job.script, &[], NO_ROWS).await {
        Ok(rows) => rows.effect(),
        Err(error @ db::Error::OutcomeUnknown { .. }) => return Err(unknown(job, ledger, error)),
        Err(error @ db::Error::Rejected(_)) => {
            return Err(failed(job, writer, ledger, error, &before).await);
        }
        Err(error) => return Err(error.into()),
    };
    // IF NOT EXISTS takes the remains of an earlier failure for the index itself.
    if effect.command == "CREATE INDEX" && before.iter().any(|one| one.is_named_in(job)) {
        let mut left = half_done(writer).await?;
        left.retain(|one| one.is_named_in(job));
        if !left.is_empty() {
            let failure = Failure::new(
                "The migration was not recorded: it skipped an index that exists, but is invalid.",
            );
            return Err(failure.advise(how_to_clear(job, &left)));
        }
    }
    match record(job, writer).await {
        Ok(version) => Ok(Done::Applied { version, effect }),
        Err(error) => Err(Failure::from(error)
            .after("The statement succeeded and stays done, but recording it failed.")
            .advise(format!(
                "Do not repeat it. If the ledger lacks it, {}",
                how_to_record(job, ledger)
            ))),
    }
}

/// Only a transaction keeps a pooled connection clean, so whatever can run in one does. `None` if
/// it cannot: nothing of it has run then, and the ledger is known to take its entry.
async fn in_transaction(
    job: &Job<'_>,
    writer: &mut Writer<'_>,
    ledger: Ledger,
) -> Result<Option<Done>, db::Error> {
    let mut transaction = writer.begin_read_committed().await?;
    let version = match job.record(&mut transaction, ledger).await? {
        Ok(version) => version,
        Err(already) => return Ok(Some(already)),
    };
    if transaction.commits_by_itself(&job.script).await? {
        job.call.note(COMMITS_BY_ITSELF);
        return Ok(None);
    }
    let effect = match transaction.run_statement(&job.script, &[], NO_ROWS).await {
        Err(error) if job.script.needs_no_transaction(&error) => return Ok(None),
        rows => rows?.effect(),
    };
    transaction.commit().await?;
    Ok(Some(Done::Applied { version, effect }))
}

async fn record(job: &Job<'_>, writer: &mut Writer<'_>) -> Result<u64, db::Error> {
    let mut transaction = writer.begin_read_committed().await?;
    let version = ledger::record_done(&mut transaction, &job.entry).await?;
    transaction.commit().await.map(|()| version)
}

async fn half_done(writer: &mut Writer<'_>) -> Result<Vec<HalfDone>, db::Error> {
    writer.reader().records(include_str!("half_done.sql"), &[]).await
}

async fn failed(
    job: &Job<'_>,
    writer: &mut Writer<'_>,
    ledger: Ledger,
    error: db::Error,
    before: &[HalfDone],
) -> Failure {
    let exists = error.sqlstate() == Some("42P07");
    let failure = Failure::in_sql(error, job.arguments.sql)
        .after(format!("The migration failed, and was not recorded. {ALONE_FAILED}"));
    let Ok(mut left) = half_done(writer).await else {
        return failure.advise("What it left behind could not be looked up. Look for an index with indisvalid false in pg_index.");
    };
    left.retain(|one| !before.contains(one) || one.is_named_in(job));
    failure.advise(match (left.is_empty(), exists) {
        (false, _) => how_to_clear(job, &left),
        (true, true) => format!(
            "It left nothing behind. If an earlier try of this migration built it, {}",
            how_to_record(job, ledger)
        ),
        (true, false) => "It left no invalid index or half-detached partition behind.".into(),
    })
}

fn unknown(job: &Job, ledger: Ledger, error: db::Error) -> Failure {
    let activity = job.call.tool("get_activity").map(|tool| format!(", as {tool} shows"));
    Failure::from(error).after("The migration is not recorded, and may still be running.").advise(format!(
        "Do not repeat it yet. Watch it in pg_stat_activity{}, and an index in pg_stat_progress_create_index. Once it has \
         ended, check that the change is there. SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid names \
         an index that failed: remove that with DROP INDEX CONCURRENTLY, and repeat the migration. If it succeeded, {}",
        activity.unwrap_or_default(),
        how_to_record(job, ledger)
    ))
}

fn how_to_clear(job: &Job, left: &[HalfDone]) -> String {
    let named = || left.iter().take(MOST_NAMED);
    format!(
        "Left behind: {}{}. To clear it, send each of these to {} with transaction: false. Then fix the cause, and \
         repeat the migration if it is still needed.\n{}",
        named().map(|one| one.what.as_str()).collect::<Vec<_>>().join(", "),
        if left.len() > MOST_NAMED { " and more" } else { "" },
        runner(job),
        named().map(|one| one.remedy.as_str()).collect::<Vec<_>>().join("\n")
    )
}

fn how_to_record(job: &Job, ledger: Ledger) -> String {
    format!("record it by sending this to {}:\n{}", runner(job), ledger.how_to_record(&job.entry))
}

fn runner(job: &Job) -> String {
    job.call.tool("execute_sql").unwrap_or_else(|| "Postgres".into())
}

impl HalfDone {
    fn is_named_in(&self, job: &Job) -> bool {
        let tokens = job.script.statements().iter().flat_map(|statement| statement.tokens());
        // What follows ON is a table and its columns.
        let mut names = tokens
            .take_while(|token| !token.is_keyword("on"))
            .filter_map(|token| Identifier::of(&token));
        names.any(|name| name.plain() == self.name)
    }
}
