//! Runs an `UPDATE` that asks for batches, on one range of its table's key after another.
//!
//! Such a statement says that it can be repeated, so a retry starts it again from the first key.

use std::time::Duration;

use super::{Job, advice};
use crate::{
    db::{Script, Writer, jobs::is_passing},
    output::Failure,
};

const ROWS_AT_FIRST: u64 = 1_000;
/// A writer waits for a row no longer than its batch takes.
const TIME_FOR_BATCH: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_millis(200);
const MOST_PAUSES: u32 = 150;

/// Gives false if the statement does not ask for batches or cannot run in them, and has then run none of it.
pub async fn run(job: &Job<'_>, writer: &mut Writer<'_>, step: usize) -> Result<bool, Failure> {
    let statement = &job.script.step(step).statement;
    if !statement.asks_for_batches() {
        return Ok(false);
    }
    let failed = |error: crate::db::Error| {
        advice::in_script(job, error.without_position()).after(format!(
            "It came in a batch of the UPDATE on line {}.",
            job.script.step(step).line
        ))
    };
    let script = Script::new(statement.text)?;
    let mut transaction = writer.begin_read_committed().await?;
    let Ok(batched) =
        transaction.prepare_batches(job.entry.schema, &script, &[]).await.map_err(failed)?
    else {
        job.call
            .note("An UPDATE that asks for batches cannot run in them, and ran as one statement.");
        return Ok(false);
    };
    let mut batches = transaction.start_batches(&batched, ROWS_AT_FIRST).await.map_err(failed)?;
    drop(transaction);
    let mut pauses = 0;
    loop {
        let started = writer.reader().now();
        match writer.run_next_range(&batched, &mut batches).await {
            Ok(true) => return Ok(true),
            Ok(false) => {
                let is_quick = writer.reader().now().saturating_sub(started) < TIME_FOR_BATCH;
                batches.size = if is_quick {
                    batches.size + batches.size / 4 + 1
                } else {
                    batches.size.div_ceil(2)
                };
                pauses = 0;
            }
            Err(error) if is_passing(&error) && pauses < MOST_PAUSES => {
                pauses += 1;
                writer.pause(PAUSE).await;
            }
            Err(error) => return Err(failed(error)),
        }
    }
}
