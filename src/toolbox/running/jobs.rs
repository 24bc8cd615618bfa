//! How a job is shown, and how it gets to the clock.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use crate::{
    db::{
        Marker, Writer,
        jobs::{Batches, Job, State},
    },
    output::{Failure, Report, markdown},
    toolbox::call::Call,
};

pub const MOST_SQL_CHARS: usize = 300;
/// This often, the clock looks whether a long call's runner is still alive.
pub const WATCH_EVERY: Duration = Duration::from_secs(7);
pub const NO_UNDO: &str = "A job keeps no undo.";

#[derive(Serialize)]
pub struct Shown {
    pub id: String,
    pub state: State,
    /// A job in batches has changed this many rows so far.
    rows: u64,
    /// This is an estimate from 0 to 1, for the whole job or for the `phase` that Postgres reports.
    progress: Option<f64>,
    seconds_left: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batches: Option<u64>,
    message: Option<String>,
    sql: String,
    caller: String,
    started_at: String,
}

pub fn id_of(job: Marker) -> String {
    format!("{:016x}", job.number())
}

/// Reads the id of a job or of a write, as we print them.
pub fn read_id(text: &str) -> Option<u64> {
    let digits = text.trim().trim_matches(['`', '"', '\'']);
    u64::from_str_radix(digits, 16).ok().filter(|id| i64::try_from(*id).is_ok())
}

pub async fn find(call: &Call<'_>, writer: &mut Writer<'_>, id: Marker) -> Result<Job, Failure> {
    writer
        .jobs(&call.settings.schema, call.owner_unless_operator(), Some(id), 1)
        .await?
        .pop()
        .ok_or_else(no_such_job)
}

pub fn no_such_job() -> Failure {
    Failure::new(
        "You have no job with this id in this database. A job is forgotten 7 days after it ends.",
    )
    .advise("Leave out `id` to list yours.")
}

/// Has the job looked at or worked on after that time. Gives false if there is no clock to do so.
pub async fn hand_to_clock(call: &Call<'_>, job: Marker, after: Duration) -> bool {
    let id = id_of(job);
    call.later(format!("job {id}"), after, "manage_jobs", json!({ "id": id, "action": "resume" }))
        .await
}

/// Adds what Postgres reports of a statement that is running.
pub async fn shown(writer: &mut Writer<'_>, job: Job) -> Result<Shown, Failure> {
    let is_running = job.state == State::Running;
    let live = match is_running && job.batches.is_none() {
        true => writer.progress_of(job.handle.marker).await?,
        false => None,
    };
    let share =
        job.batches.as_ref().and_then(share_of).or(live.as_ref().and_then(|live| live.share));
    let seconds_left =
        job.batches.as_ref().zip(share).filter(|(_, share)| is_running && *share > 0.0);
    let blockers = live.as_ref().and_then(|live| live.blockers.as_ref());
    Ok(Shown {
        id: id_of(job.handle.marker),
        state: job.state,
        rows: job.rows as u64,
        progress: if job.state == State::Done {
            Some(1.0)
        } else {
            share.map(|share| (share * 1000.0).floor() / 1000.0)
        },
        seconds_left: seconds_left.map(|(batches, share)| {
            (batches.busy_ms as f64 / 1000.0 * (1.0 - share) / share).ceil() as u64
        }),
        message: blockers
            .map(|ids| format!("It is waiting for the sessions with the process ids {ids}."))
            .or(job.message),
        phase: live.and_then(|live| live.phase),
        batches: job.batches.map(|batches| batches.count),
        sql: job.sql,
        caller: job.caller,
        started_at: job.started_at,
    })
}

/// The table's size is an estimate, so a job that runs is never called complete.
fn share_of(batches: &Batches) -> Option<f64> {
    batches
        .estimated_rows
        .filter(|rows| *rows > 0.0)
        .map(|rows| (batches.passed as f64 / rows).min(0.99))
}

pub fn describe(job: &Shown) -> String {
    let mut facts = Vec::from_iter(
        job.batches.map(|batches| format!("{} rows changed in {batches} batches", job.rows)),
    );
    facts.extend(job.phase.as_deref().map(markdown::inline));
    let share = job.progress.filter(|_| job.state != State::Done);
    let of = if job.phase.is_some() { "this phase" } else { "the table" };
    facts.extend(share.map(|share| format!("about {:.0}% of {of}", (share * 100.0).floor())));
    facts.extend(job.seconds_left.map(|seconds| format!("about {seconds} s of work left")));
    let facts: String = facts.iter().map(|fact| format!(", {fact}")).collect();
    let message = match job.message.as_deref() {
        Some(text) if text.contains('\n') => format!("\n{}", markdown::code_block("text", text)),
        text => text.map(|text| format!(" {}", markdown::inline(text))).unwrap_or_default(),
    };
    let (id, state, sql) = (
        &job.id,
        job.state.name(),
        markdown::code(&markdown::visible(&job.sql.replace('\n', " "))),
    );
    format!(
        "Job {id} is **{state}**{facts}: {sql}, by {} at {}.{message}\n",
        markdown::inline(&job.caller),
        job.started_at
    )
}

/// Reports the job that a call has started. `is_carried_on` says whether the clock has it.
pub fn of_call<'a>(call: &Call, job: &Shown, is_carried_on: bool) -> Report<'a> {
    let report =
        Report::default().field("job", job).markdown(describe(job)).field("read_only", false);
    let report = report.field("committed", job.state == State::Done);
    match what_next(call, job, is_carried_on) {
        Some(advice) => report.note(advice),
        None => report,
    }
}

pub fn what_next(call: &Call, job: &Shown, is_carried_on: bool) -> Option<String> {
    let lack = if call.has_clock() {
        "The Durable Object did not take it"
    } else {
        "This deployment has no CLOCK binding"
    };
    let sentence = match (job.state, is_carried_on, job.batches.is_some()) {
        (State::Done, ..) | (State::Failed | State::Cancelled, _, false) => return None,
        (State::Failed | State::Cancelled, _, true) => {
            "The batches so far stay committed. {} with action resume goes on from there, and changes no row twice.".into()
        }
        (State::Running, true, _) => "It goes on by itself, so do not send the SQL again. {} shows its progress, or cancels it.".into(),
        (State::Running, false, true) => {
            format!("{lack}, so nothing works on the job between calls. Call {{}} with its id and action resume until it is done.")
        }
        (State::Running, false, false) => format!(
            "{lack}, so the server may soon stop watching. Postgres goes on with the statement: do not send it again. \
             Call {{}} with its id and action resume until it has ended."
        ),
    };
    call.naming("manage_jobs", &sentence)
}
