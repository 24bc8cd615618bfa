//! Starts an UPDATE or DELETE as a job in batches, and works on one for a while.

use std::time::Duration;

use serde_json::Map;

use crate::{
    db::{
        self, Marker, Param, Query, Script, Writer,
        jobs::{Batch, Batched, Handle, Job, JobCall, NewJob, State, Unbatchable, is_passing},
    },
    output::{Failure, Outcome, Report, markdown},
    secrets::masked_start,
    sql,
    toolbox::{
        Call, Proposal, notes,
        running::{
            self, DRY_RUN_NOTE, WriteRequest,
            jobs::{self, NO_UNDO},
            undo::in_the_way,
        },
    },
};

/// This leaves a call time to answer within two seconds.
const TIME_IN_CALL: Duration = Duration::from_millis(1_700);
/// The caller's rights are looked at again after each such turn.
const TIME_IN_BACKGROUND: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const CLOCKS: [&str; 7] = [
    "now",
    "current_timestamp",
    "current_date",
    "localtimestamp",
    "current_time",
    "transaction_timestamp",
    "statement_timestamp",
];

pub async fn start(
    call: &Call<'_>,
    writer: &mut Writer<'_>,
    script: &Script<'_>,
    request: &WriteRequest<'_>,
    size: u64,
) -> Outcome {
    let started = writer.reader().now();
    let (query, schema) =
        (Query { text: request.query, params: &request.params }, &call.settings.schema);
    let in_sql = |error| Failure::in_sql(error, request.query);
    writer.expect(query);
    let mut transaction = writer.begin_read_committed().await?;
    let batched =
        transaction.prepare_batches(schema, script, query.params).await.map_err(in_sql)?;
    let batched = batched
        .map_err(|why| Failure::new(format!("Refused, and nothing was run: {}", explain(why))))?;
    let batches = transaction.start_batches(&batched, size).await?;
    call.note(NO_UNDO);
    if sql::tokens(query.text).any(|token| token.is_any_keyword(&CLOCKS)) {
        call.note("Each batch is a transaction of its own, and so has its own now().");
    }
    if request.dry_run {
        transaction.protect_sequences(script, &[0], db::Intent::Rehearse).await?;
        let (rows, mut changes) = transaction
            .try_batch(&batched, &batches)
            .await
            .map_err(|error| in_sql(error).of_rolled_back("The call"))?;
        let mut reader = transaction.roll_back().await;
        running::resolve_changes(&mut reader, &mut changes).await;
        notes::on_inputs(call, &mut reader, query).await;
        let count = batches.estimated_rows.map(|all| (all / size as f64).ceil().max(1.0) as u64);
        let estimate = count.map(|count| format!(" The job would have about {count} batches."));
        let report = Report::default()
            .markdown(format!(
                "The first batch changes {rows} of the table's first {size} rows.{}",
                estimate.unwrap_or_default()
            ))
            .field("affected_rows", rows)
            .field("estimated_batches", count)
            .field("read_only", false)
            .field("committed", false);
        return call.answer(running::with_changes(call, report, &changes).note(DRY_RUN_NOTE));
    }
    drop(transaction);
    notes::on_inputs(call, &mut writer.reader(), query).await;
    let arguments = [("query", query.text.into()), ("params", query.params.into())];
    let job = NewJob {
        schema,
        marker: Marker::new()?,
        caller: call.caller(),
        owner: call.owner(),
        masked_sql: masked_start(query.text, jobs::MOST_SQL_CHARS),
        call: JobCall {
            tool: "execute_sql".into(),
            arguments: Map::from_iter(arguments.map(|(name, value)| (name.into(), value))),
        },
        batches: Some(batches),
        horizon: None,
    };
    let job = writer
        .add_job(job)
        .await
        .map_err(|error| Failure::from(error).after("No job could be made, so nothing was run."))?;
    let work = Work { call, job: &job, batched: &batched, text: query.text, size };
    let lost = |failure: Failure| {
        let id = jobs::id_of(job.marker);
        failure.partly_applied().after(format!(
            "Job {id} has started, so do not send the SQL again. Resume it if it does not go on."
        ))
    };
    let is_carried_on = work.turn(writer, started).await.map_err(lost)?;
    let shown = jobs::find(call, writer, job.marker).await.map_err(lost)?;
    let (rows, shown) = (shown.rows as u64, jobs::shown(writer, shown).await.map_err(lost)?);
    call.answer(
        jobs::of_call(call, &shown, is_carried_on)
            .field("affected_rows", rows)
            .field("undo_id", ()),
    )
}

/// Says whether the clock carries the job on.
pub async fn resume(call: &Call<'_>, writer: &mut Writer<'_>, job: &Job) -> Result<bool, Failure> {
    let started = writer.reader().now();
    let Some((own, batches)) = job.call.as_ref().zip(job.batches.as_ref()) else { return Ok(true) };
    let Proposal { sql, params, .. } = Proposal::of_arguments(&own.arguments.clone().into());
    let (text, params): (_, Vec<Param>) =
        (sql.unwrap_or_default(), params.iter().map(Option::as_deref).collect());
    let script = Script::new(&text)?;
    let prepared = writer
        .begin_read_committed()
        .await?
        .prepare_batches(&call.settings.schema, &script, &params)
        .await;
    let why = match prepared {
        Ok(Ok(batched)) if batched.key == batches.key => {
            return Work {
                call,
                job: &job.handle,
                batched: &batched,
                text: &text,
                size: batches.size,
            }
            .turn(writer, started)
            .await;
        }
        Ok(Ok(_)) => "The table's key has changed since the job started.".into(),
        Ok(Err(why)) => format!("It can no longer run: {}", explain(why)),
        Err(error) if is_passing(&error) => {
            return Ok(jobs::hand_to_clock(call, job.handle.marker, LONGEST_PAUSE).await);
        }
        Err(error @ db::Error::Rejected(_)) => {
            call.text_of(writer, Failure::in_sql(error, &text)).await
        }
        Err(error) => return Err(error.into()),
    };
    writer.set_job_state(&job.handle, &[State::Running], State::Failed, Some(&why)).await?;
    Ok(true)
}

struct Work<'a> {
    call: &'a Call<'a>,
    job: &'a Handle,
    batched: &'a Batched<'a>,
    text: &'a str,
    size: u64,
}

impl Work<'_> {
    /// Runs batches until this turn's time is up, and says whether the clock takes the next turn.
    async fn turn(&self, writer: &mut Writer<'_>, started: Duration) -> Result<bool, Failure> {
        let Self { call, job, .. } = *self;
        let time = if call.is_in_background() { TIME_IN_BACKGROUND } else { TIME_IN_CALL };
        // The clock has the job before any batch runs, in case this call is killed.
        let mut is_carried_on =
            call.is_in_background() || jobs::hand_to_clock(call, job.marker, time).await;
        let (mut size, mut pause, mut last_took) = (self.size, FIRST_PAUSE, Duration::ZERO);
        loop {
            let now = writer.reader().now();
            let left = (started + time).saturating_sub(now);
            if left <= last_took * 3 / 2 && !last_took.is_zero() {
                break;
            }
            // Without a clock, a single row must be given the time that it needs.
            let is_hurried = !call.is_in_background()
                && (is_carried_on || size > 1)
                && left < call.settings.statement_timeout;
            let waiting = match writer
                .run_batch(job, self.batched, is_hurried.then_some(left.max(FIRST_PAUSE)))
                .await
            {
                Ok(Batch::Ended) => return Ok(true),
                Ok(Batch::Committed) => {
                    (pause, last_took) = (
                        FIRST_PAUSE,
                        writer.reader().now().saturating_sub(now).max(Duration::from_millis(1)),
                    );
                    continue;
                }
                Ok(Batch::Lagging(replica, seconds)) => {
                    format!("It is paused, since the replica {replica} lags by {seconds:.0} s.")
                }
                Ok(Batch::MovedRows) => {
                    return self.fail(writer, "A trigger gave a row a later key, under which it would be changed again.").await;
                }
                Err(error)
                    if error.sqlstate() == Some("57014")
                        && is_hurried
                        && (is_carried_on || !last_took.is_zero()) =>
                {
                    break;
                }
                Err(error) if error.sqlstate() == Some("57014") && size > 1 => {
                    size /= 2;
                    writer
                        .hold_job(
                            job,
                            &format!("A batch took too long, so each now has {size} rows."),
                            2,
                        )
                        .await?;
                    last_took = Duration::from_millis(1);
                    continue;
                }
                Err(error) if is_passing(&error) => {
                    "A batch met a lock, and is tried again after a pause.".into()
                }
                Err(error @ db::Error::Rejected(_)) => {
                    let failure = Failure::in_sql(error, self.text)
                        .after("A batch failed and was rolled back.");
                    let why = call.text_of(writer, failure).await;
                    return self.fail(writer, &why).await;
                }
                Err(error) => return Err(error.into()),
            };
            writer.hold_job(job, &waiting, 1).await?;
            if writer.reader().now() + pause + FIRST_PAUSE * 2 > started + time {
                break;
            }
            writer.pause(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        is_carried_on =
            is_carried_on && jobs::hand_to_clock(call, job.marker, Duration::ZERO).await;
        Ok(is_carried_on)
    }

    async fn fail(&self, writer: &mut Writer<'_>, why: &str) -> Result<bool, Failure> {
        Ok(writer
            .set_job_state(self.job, &[State::Running], State::Failed, Some(why))
            .await
            .map(|_| true)?)
    }
}

fn explain(why: Unbatchable) -> String {
    const ASIDE: &str =
        "First store the keys or values that it needs in a table of their own, and join to that.";
    let name = |text: &str| markdown::inline(text);
    match why {
        Unbatchable::NoSingleChange => {
            "batch_size takes one UPDATE or DELETE, with no other change in its WITH.".into()
        }
        Unbatchable::Returning => "a job has nowhere to send rows, so leave out RETURNING.".into(),
        Unbatchable::Params { needed } => format!("the statement takes {needed} params."),
        Unbatchable::Table(table, obstacle) => {
            format!("batches go by a table's key, and {} {}.", name(&table), in_the_way(obstacle))
        }
        Unbatchable::SetsKey(column) => {
            format!(
                "it can change {}, which is part of the key that batches go by, so a row could be changed twice.",
                name(&column)
            )
        }
        Unbatchable::ReadsChanged(table) => {
            format!(
                "it also reads {}, so each batch would see what the earlier ones did. {ASIDE}",
                name(&table)
            )
        }
        Unbatchable::ReadingFunction(function) => {
            format!(
                "it calls {}, which uses a table that it changes, so each batch would see what the earlier ones did. {ASIDE}",
                name(&function)
            )
        }
        Unbatchable::Unsteady(cause) => format!(
            "its subquery has {}, and would give each batch another answer. {ASIDE}",
            name(&cause)
        ),
        Unbatchable::WholeConstraint(constraint) => {
            format!(
                "the constraint {} may hold after the whole statement, and not after each batch.",
                name(&constraint)
            )
        }
    }
}
