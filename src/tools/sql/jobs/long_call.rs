//! The job of a call with `transaction: false`, once its runner is gone.

use crate::{
    advice::INTERRUPTED,
    db::{
        Writer,
        jobs::{Job, State},
    },
    output::Failure,
    sql,
    toolbox::{Call, running::jobs},
};

/// Only this tool can be called again without doing anything twice.
const RESUMABLE: &str = "apply_migration";

/// Says whether the clock watches the job.
pub async fn resume(call: &Call<'_>, writer: &mut Writer<'_>, job: Job) -> Result<bool, Failure> {
    let marker = job.handle.marker;
    let again = job.call.clone().filter(|call| call.tool == RESUMABLE);
    if job.state != State::Running && again.is_none() {
        return Err(Failure::new(
            "Nothing was done: a single statement cannot go on from where it stopped.",
        )
        .advise("See how the job ended, and send the statement again if it is still needed."));
    }
    if let Some(again) = again
        && (job.is_abandoned() || job.state != State::Running)
        && writer.progress_of(marker).await?.is_none()
        && writer.take_job_over(&job).await?
    {
        call.go_on_with(marker, again, writer).await?;
    }
    Ok(jobs::hand_to_clock(call, marker, jobs::WATCH_EVERY).await)
}

/// Asks Postgres how a statement went that nobody saw end. Says whether the job has ended by that.
pub async fn settle(call: &Call<'_>, writer: &mut Writer<'_>, job: &Job) -> Result<bool, Failure> {
    if !job.is_abandoned() || writer.progress_of(job.handle.marker).await?.is_some() {
        return Ok(false);
    }
    let job = jobs::find(call, writer, job.handle.marker).await?;
    let Some(own) = job.call.as_ref().filter(|call| call.tool != RESUMABLE) else {
        return Ok(false);
    };
    let text = own.arguments.get("query").and_then(|query| query.as_str()).unwrap_or_default();
    let took_effect = match sql::statements(text).next().zip(job.horizon.as_ref()) {
        Some((statement, horizon)) => writer.took_effect(&statement, horizon).await?,
        None => None,
    };
    let (state, message) = match took_effect {
        Some(true) => (State::Done, "The server lost sight of it, and Postgres shows that it finished.".into()),
        Some(false) => (State::Failed, format!("The server lost sight of it, and Postgres shows that it did not finish. {INTERRUPTED}")),
        None => (
            State::Failed,
            "Its outcome is unknown: the server lost sight of it, it is no longer running, and Postgres keeps no record of how \
             such a statement ends. Check its work before you repeat it."
                .into(),
        ),
    };
    Ok(writer.set_job_state(&job.handle, &[State::Running], state, Some(&message)).await?)
}
