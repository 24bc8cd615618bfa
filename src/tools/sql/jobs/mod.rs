//! `manage_jobs`: shows, cancels and resumes the writes that go on after their call.

pub mod batches;
mod long_call;

use serde::Deserialize;

use crate::{
    db::{
        Writer,
        jobs::{Job, State},
    },
    output::{Failure, List, Outcome, Report},
    toolbox::{
        Argument, Call, Handler, Proposal, Revising, Tool,
        running::jobs::{self, NO_UNDO},
    },
};

const MOST_LISTED: usize = 20;

pub const TOOL: Tool = Tool {
    name: "manage_jobs",
    title: "Manage jobs",
    description: "Show, cancel or resume the writes that go on after their call. Without id, list them.",
    arguments: &[
        Argument::text("id", 1, 40),
        Argument::choice("action", &["show", "cancel", "resume"]),
    ],
    handler: Handler::Revise(Revising {
        is_offered: |_| true,
        propose: |call, writer| Box::pin(propose(call, writer)),
        run: |call, writer| Box::pin(run(call, writer)),
    }),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    id: Option<&'a str>,
    action: Action,
}

#[derive(Deserialize, PartialEq, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Action {
    Show,
    Cancel,
    Resume,
}

/// A job was approved as it started, so only one that has stopped needs approving again.
async fn propose(call: &Call<'_>, mut writer: Writer<'_>) -> Result<Option<Proposal>, Failure> {
    let Arguments { id: Some(id), action: Action::Resume } = call.arguments()? else {
        return Ok(None);
    };
    let job = find(call, &mut writer, id).await?;
    let Some(arguments) = job
        .call
        .map(|call| call.arguments)
        .filter(|_| matches!(job.state, State::Failed | State::Cancelled))
    else {
        return Ok(None);
    };
    let what = format!(
        "It resumes the {} job below, which {} started at {}.",
        job.state.name(),
        job.caller,
        job.started_at
    );
    Ok(Some(Proposal {
        effect: Some(vec![what, NO_UNDO.into()]),
        ..Proposal::of_arguments(&arguments.into())
    }))
}

async fn run(call: &Call<'_>, mut writer: Writer<'_>) -> Outcome {
    let Arguments { id, action } = call.arguments()?;
    let (mut found, mut is_carried_on) = (Vec::new(), call.has_clock());
    match id {
        None if action == Action::Show => {
            found = writer
                .jobs(&call.settings.schema, call.owner_unless_operator(), None, MOST_LISTED + 1)
                .await?;
        }
        None => {
            return Err(Failure::new(
                "Nothing was done: give the `id` of the job. Without `action`, this lists them.",
            ));
        }
        Some(id) => {
            let job = find(call, &mut writer, id).await?;
            let marker = job.handle.marker;
            match action {
                Action::Show => {}
                Action::Cancel => cancel(call, &mut writer, &job).await?,
                Action::Resume => is_carried_on = resume(call, &mut writer, job).await?,
            }
            found.push(jobs::find(call, &mut writer, marker).await?);
        }
    }
    let mut shown = Vec::new();
    for mut job in found {
        if job.batches.is_none() && long_call::settle(call, &mut writer, &job).await? {
            job = jobs::find(call, &mut writer, job.handle.marker).await?;
        }
        let is_stalled =
            job.batches.is_some() && job.state == State::Running && job.idle_seconds > 60.0;
        let one = jobs::shown(&mut writer, job).await?;
        if is_stalled {
            call.note(format!(
                "Nothing has worked on job {} for over a minute. Resume it.",
                one.id
            ));
        } else if id.is_some() {
            jobs::what_next(call, &one, is_carried_on).into_iter().for_each(|note| call.note(note));
        }
        shown.push(one);
    }
    let list = List::prose("jobs", &shown, jobs::describe)
        .titled("Jobs")
        .limited_to(MOST_LISTED)
        .when_empty("None in the last 7 days.")
        .to_get_more(|_| "Pass the `id` of an older one.".into());
    call.answer(Report::default().list(list))
}

async fn find(call: &Call<'_>, writer: &mut Writer<'_>, id: &str) -> Result<Job, Failure> {
    jobs::find(call, writer, jobs::read_id(id).ok_or_else(jobs::no_such_job)?.into()).await
}

async fn cancel(call: &Call<'_>, writer: &mut Writer<'_>, job: &Job) -> Result<(), Failure> {
    let message = format!("{} cancelled it.", call.caller());
    if !writer
        .set_job_state(&job.handle, &[State::Running], State::Cancelled, Some(&message))
        .await?
    {
        call.note("The job had already ended.");
    } else if job.batches.is_none() {
        writer.cancel_statement(job.handle.marker).await?;
    }
    Ok(())
}

/// Says whether the clock carries the job on.
async fn resume(call: &Call<'_>, writer: &mut Writer<'_>, job: Job) -> Result<bool, Failure> {
    let has_stopped = matches!(job.state, State::Failed | State::Cancelled);
    // Only a person's own call undoes a cancellation.
    if job.state == State::Done || has_stopped && call.is_in_background() {
        return Ok(true);
    }
    if job.batches.is_none() {
        return long_call::resume(call, writer, job).await;
    }
    if has_stopped {
        writer.set_job_state(&job.handle, &[job.state], State::Running, None).await?;
    }
    batches::resume(call, writer, &job).await
}
