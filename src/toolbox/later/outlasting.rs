//! A call with `transaction: false`, which becomes a job if it outlasts the wait for it.
//!
//! Its connection must be able to outlive the request, so from the start it runs in the clock's object, or
//! failing that as work that the request leaves behind. The request only waits for a reply to pass on.

use std::{pin::pin, rc::Rc, time::Duration};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{Either, Shared, join, select},
};
use serde_json::{Value, json};

use super::stored::StoredCall;
use crate::{
    db::{
        self, Marker, Overtime, Session, Writer,
        jobs::{Handle, JobCall, NewJob, State},
    },
    host::{Host, within},
    output::{Failure, Outcome, shorten},
    secrets::masked_start,
    toolbox::{
        Call, CallerSession, Group, ToolReply, Toolbox, ViewData, arguments::sql_in, running::jobs,
    },
};

const LOOK_EVERY: Duration = Duration::from_millis(50);
const MARK_EVERY: Duration = Duration::from_secs(1);
const MOST_MESSAGE_CHARS: usize = 4_000;

type Ended = Shared<oneshot::Receiver<()>>;

/// Has the call run where it can go on, and gives its reply: the result, or else its job.
pub(in crate::toolbox) async fn relay(
    call: &Call<'_>,
    stored: StoredCall,
    session: &mut Session,
) -> Result<ToolReply, Failure> {
    // A pool may have no second connection to give.
    session.hang_up().await;
    let (host, stored) = (session.host(), json!(stored).to_string());
    let reply = match host.clock() {
        Some(clock) => clock.run(stored).await.ok(),
        None => {
            let (sender, receiver) = oneshot::channel();
            let work = (call.start_apart)(host.clone(), stored, sender);
            match select(receiver, work).await {
                Either::Left((reply, work)) => {
                    session.afterwards(work);
                    reply.ok()
                }
                Either::Right(((), receiver)) => receiver.await.ok(),
            }
        }
    };
    reply.and_then(|reply| serde_json::from_str(&reply).ok()).ok_or_else(|| {
        let cause = Box::new(db::Error::Unexpected(
            "the Durable Object that ran the call did not answer".into(),
        ));
        db::Error::OutcomeUnknown { cause, transaction_id: None }.into()
    })
}

impl Call<'_> {
    /// Makes the job's call again, which must do only what is left of it. It does not wait for that.
    pub(crate) async fn go_on_with(
        &self,
        job: Marker,
        call: JobCall,
        writer: &mut Writer<'_>,
    ) -> Result<(), Failure> {
        let stored = self
            .stored(&call.tool, call.arguments)
            .ok_or_else(|| Failure::new("This caller cannot have a job."))?;
        relay(self, StoredCall { job: Some(job.number()), ..stored }, writer.session())
            .await
            .map(drop)
    }
}

/// Runs a call to its end. `reply` gets its result, or its job as soon as it has one.
pub async fn run_outlasting(
    host: Rc<dyn Host>,
    registry: &'static [Group],
    call: String,
    reply: oneshot::Sender<String>,
) {
    let (Ok(settings), Ok(call)) = (host.settings(), serde_json::from_str::<StoredCall>(&call))
    else {
        return;
    };
    let Ok(marker) = call.job.map_or_else(Marker::new, |id| Ok(id.into())) else { return };
    let mut reply = Some(reply);
    let mut send = |answer: &ToolReply| {
        reply.take().map(|sender| sender.send(json!(answer).to_string())).is_some()
    };
    let toolbox = match call.toolbox(registry, &settings) {
        Ok(toolbox) => toolbox,
        Err(refusal) => {
            send(&refusal);
            return;
        }
    };
    let (started_ms, mut session, mut beside) =
        (host.now_ms(), Session::new(host.clone()), Session::new(host.clone()));
    let overtime = session.allow_overtime(marker);
    let (running, ended) = oneshot::channel();
    let work = async {
        let result = call.respond(&toolbox, &ViewData::default(), &mut session).await;
        drop(running);
        result
    };
    let minder = Minder {
        host: &*host,
        toolbox: &toolbox,
        call: &call,
        overtime: &overtime,
        ended: ended.shared(),
    };
    let (result, job) = join(work, minder.mind(&mut beside, started_ms, &mut send)).await;
    if let Some(job) = job {
        minder.record(&mut beside, &job, &result).await;
    }
    if !send(&result) {
        host.log(result.log_line(
            "job_ended",
            jobs::id_of(marker),
            call.tool.clone(),
            host.now_ms().saturating_sub(started_ms),
        ));
    }
    join(session.close(), beside.close()).await;
}

/// Looks after the job of a call, on a connection of its own.
struct Minder<'a> {
    host: &'a dyn Host,
    toolbox: &'a Toolbox<'a>,
    call: &'a StoredCall,
    overtime: &'a Overtime,
    ended: Ended,
}

impl Minder<'_> {
    /// Gives the job, if the call came to have one.
    async fn mind(
        &self,
        session: &mut Session,
        started_ms: u64,
        send: &mut impl FnMut(&ToolReply) -> bool,
    ) -> Option<Handle> {
        let limit = self.toolbox.access.settings.statement_timeout;
        let is_overdue = |now_ms: u64| {
            self.overtime.has_waited(limit, now_ms)
                || Duration::from_millis(now_ms.saturating_sub(started_ms))
                    >= db::time_for_script(limit)
        };
        while self.call.job.is_none() && !is_overdue(self.host.now_ms()) {
            if self.has_ended_within(LOOK_EVERY).await {
                return None;
            }
        }
        self.overtime.detach();
        let view = ViewData::default();
        let call = self
            .toolbox
            .call_beside(Value::Object(self.call.arguments.clone()), &view, session)
            .await;
        let mut writer = CallerSession { access: &self.toolbox.access, session }.writer().ok()?;
        let mut job = None;
        let answer =
            writer.regardless(async |writer| self.hand_over(&call, writer, &mut job).await).await;
        send(&self.toolbox.reply_to(answer));
        let job = job?;
        while !self.has_ended_within(MARK_EVERY).await {
            let horizon = self.overtime.horizon.borrow().clone();
            let mark = async |writer: &mut Writer<'_>| {
                if writer.mark_job(&job, horizon).await? == Some(State::Cancelled) {
                    self.overtime.stop();
                    writer.cancel_statement(job.marker).await?;
                }
                Ok::<_, db::Error>(())
            };
            // The next turn tries again.
            writer.regardless(mark).await.ok();
        }
        Some(job)
    }

    async fn hand_over(
        &self,
        call: &Call<'_>,
        writer: &mut Writer<'_>,
        handle: &mut Option<Handle>,
    ) -> Outcome {
        let marker = self.overtime.marker;
        if self.call.job.is_none() {
            let job = NewJob {
                schema: &call.settings.schema,
                marker,
                caller: call.caller(),
                owner: call.owner(),
                masked_sql: masked_start(
                    &sql_in(&call.arguments).unwrap_or_default(),
                    jobs::MOST_SQL_CHARS,
                ),
                call: JobCall {
                    tool: self.toolbox.find(&self.call.tool).map_or("", |tool| tool.name()).into(),
                    arguments: self.call.arguments.clone(),
                },
                batches: None,
                horizon: self.overtime.horizon.borrow().clone(),
            };
            *handle = Some(writer.add_job(job).await.map_err(|error| {
                Failure::from(error).partly_applied().after("This is still running, and no job could be made to follow it. pg_stat_activity shows it until it ends.")
            })?);
        }
        let job = jobs::find(call, writer, marker).await?;
        *handle = Some(job.handle.clone());
        let is_watched = jobs::hand_to_clock(call, marker, jobs::WATCH_EVERY).await;
        call.answer(jobs::of_call(call, &jobs::shown(writer, job).await?, is_watched))
    }

    /// A job that was cancelled too late is done all the same.
    async fn record(&self, session: &mut Session, job: &Handle, result: &ToolReply) {
        let Ok(mut writer) = CallerSession { access: &self.toolbox.access, session }.writer()
        else {
            return;
        };
        let message = shorten(&result.text, MOST_MESSAGE_CHARS);
        let ends: &[(&[State], State)] = match &*result.outcome {
            "ok" => &[(&[State::Running, State::Cancelled], State::Done)],
            _ => &[(&[State::Cancelled], State::Cancelled), (&[State::Running], State::Failed)],
        };
        for &(from, state) in ends {
            // If this fails, the job falls silent, and whoever next looks at it asks Postgres.
            writer
                .regardless(async |writer| {
                    writer.set_job_state(job, from, state, Some(&message)).await
                })
                .await
                .ok();
        }
    }

    async fn has_ended_within(&self, time: Duration) -> bool {
        within(self.host, time, pin!(self.ended.clone())).await.is_some()
    }
}
