//! Jobs: writes that go on after their call.
//!
//! A job is a row in a table of the login's own. A job in batches changes one range of a table's key in
//! each transaction, and moves its place in that row in the same one. Whoever holds the row's lock is
//! the one who works, so no row is changed twice. Any other job stands for one long call, whose runner
//! marks the row every second.

mod batch;
mod batchable;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) use self::{
    batch::{Batch, Batched, Batches, is_passing},
    batchable::Unbatchable,
};
use super::{Error, Horizon, Marker, Record, Writer, own_tables::JOBS};
use crate::sql::OwnSql;

/// A runner that has not marked its job for this long is taken to be dead.
const SILENCE_SECONDS: f64 = 6.0;

const ADD: &str = "INSERT INTO {table} (id, caller, owner, sql, call, batches, horizon) VALUES ($1, $2, $3, $4, $5, $6, $7)";
const FORGET_OLD: &str = "DELETE FROM {table} WHERE id IN (
    SELECT id FROM {table} WHERE state <> 'running' AND seen_at < pg_catalog.now() - interval '7 days' FOR UPDATE SKIP LOCKED)";
const LIST: &str = "
    SELECT {place} AS place, id, caller, state, sql, started_at, rows::pg_catalog.float8 AS rows, batches, horizon, message,
           CASE WHEN $2::pg_catalog.int8 IS NOT NULL THEN call END AS call,
           extract(epoch FROM pg_catalog.clock_timestamp() - seen_at)::pg_catalog.float8 AS idle_seconds
    FROM {table} WHERE ($1::pg_catalog.text IS NULL OR owner = $1) AND ($2::pg_catalog.int8 IS NULL OR id = $2)";
const SET_STATE: &str = "
    UPDATE {table} SET state = $2, message = $3, seen_at = pg_catalog.clock_timestamp(), call = CASE WHEN $2 <> 'done' THEN call END
    WHERE id = $1 AND state = ANY ($4) RETURNING id";
/// Of two that take a job over at once, the second finds that it is no longer silent.
const TAKE_OVER: &str = "
    UPDATE {table} SET state = 'running', message = NULL, seen_at = pg_catalog.clock_timestamp()
    WHERE id = {id} AND state = $1 AND (state <> 'running' OR seen_at < pg_catalog.clock_timestamp() - interval '1 second' * $2) RETURNING id";
const MARK: &str = "UPDATE {table} SET seen_at = pg_catalog.clock_timestamp(), horizon = $2 WHERE id = $1 RETURNING state";

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Running,
    Done,
    Failed,
    Cancelled,
}

#[derive(Serialize, Deserialize, Clone)]
pub(crate) struct JobCall {
    pub tool: String,
    pub arguments: Map<String, Value>,
}

pub(crate) struct NewJob<'a> {
    pub schema: &'a str,
    pub marker: Marker,
    pub caller: &'a str,
    pub owner: &'a str,
    pub masked_sql: String,
    pub call: JobCall,
    pub batches: Option<Batches>,
    pub horizon: Option<Horizon>,
}

/// Where a job's row is.
#[derive(Clone, Default)]
pub(crate) struct Handle {
    table: OwnSql,
    pub marker: Marker,
}

#[derive(Deserialize)]
pub(crate) struct Job {
    place: usize,
    id: String,
    #[serde(skip)]
    pub handle: Handle,
    pub caller: String,
    pub state: State,
    pub sql: String,
    /// This is read only for a job that was asked for by its id.
    pub call: Option<JobCall>,
    pub started_at: String,
    pub idle_seconds: f64,
    pub rows: f64,
    pub batches: Option<Batches>,
    pub horizon: Option<Horizon>,
    pub message: Option<String>,
}

impl Writer<'_> {
    pub(crate) async fn add_job(&mut self, job: NewJob<'_>) -> Result<Handle, Error> {
        let (mut transaction, found) = self.begin_with_table(job.schema, &JOBS).await?;
        let handle = Handle { table: found.sql(job.schema), marker: job.marker };
        let (id, call) = (job.marker.id(), json!(job.call).to_string());
        let batches = job.batches.map(|batches| json!(batches).to_string());
        let horizon = job.horizon.map(|horizon| json!(horizon).to_string());
        let texts = [&*id, job.caller, job.owner, &job.masked_sql, &call].map(Some);
        let params = [texts.as_slice(), &[batches.as_deref(), horizon.as_deref()]].concat();
        transaction.records::<Record>(handle.sql(ADD), &params).await?;
        transaction.at_commit.push(handle.sql(FORGET_OLD));
        transaction.commit().await.map(|()| handle).map_err(Error::without_doubt)
    }

    /// Lists jobs, with those that run first and then the newest. With no `owner`, it lists everyone's.
    pub(crate) async fn jobs(
        &mut self,
        schema: &str,
        owner: Option<&str>,
        id: Option<Marker>,
        most: usize,
    ) -> Result<Vec<Job>, Error> {
        let mut transaction = self.begin_read_committed().await?;
        let (tables, _) = transaction.tables_of_logins(schema, &JOBS, owner.is_none()).await?;
        if tables.is_empty() {
            return Ok(Vec::new());
        }
        let each = tables.iter().zip(0..).map(|(table, place)| {
            OwnSql::from(LIST)
                .with(&[("{table}", table), ("{place}", &OwnSql::default().number(place))])
        });
        let all = OwnSql::from("SELECT * FROM (")
            .push(OwnSql::join(&each.collect::<Vec<_>>(), " UNION ALL "));
        let sql = all
            .push(") job ORDER BY state <> 'running', started_at DESC LIMIT ")
            .number(most as u128);
        let mut jobs: Vec<Job> =
            transaction.records(sql, &[owner, id.map(Marker::id).as_deref()]).await?;
        for job in &mut jobs {
            let table = tables.get(job.place).cloned().unwrap_or_default();
            job.handle = Handle { table, marker: Marker::from_id(&job.id).unwrap_or_default() };
        }
        Ok(jobs)
    }

    /// Moves a job to `state` if it is in one of the states `from`, and says whether it was. It waits for a
    /// batch that is under way.
    pub(crate) async fn set_job_state(
        &mut self,
        job: &Handle,
        from: &[State],
        state: State,
        message: Option<&str>,
    ) -> Result<bool, Error> {
        let mut transaction = self.begin_read_committed().await?;
        transaction.own_script::<Record>("SET LOCAL lock_timeout = 0").await?;
        let from: Vec<&str> = from.iter().map(|state| state.name()).collect();
        let (id, from) = (job.marker.id(), format!("{{{}}}", from.join(",")));
        let params = [Some(&*id), Some(state.name()), message, Some(&*from)];
        let changed: Vec<Record> = transaction.records(job.sql(SET_STATE), &params).await?;
        transaction.commit().await.map(|()| !changed.is_empty()).map_err(Error::without_doubt)
    }

    /// Makes this call the runner of a job that has none, and says whether it had none.
    pub(crate) async fn take_job_over(&mut self, job: &Job) -> Result<bool, Error> {
        let mut transaction = self.begin_read_committed().await?;
        let silence = SILENCE_SECONDS.to_string();
        let taken: Vec<Record> = transaction
            .records(job.handle.sql(TAKE_OVER), &[Some(job.state.name()), Some(&silence)])
            .await?;
        transaction.commit().await.map(|()| !taken.is_empty()).map_err(Error::without_doubt)
    }

    /// Shows that the job's runner is alive, and gives the job's state.
    pub(crate) async fn mark_job(
        &mut self,
        job: &Handle,
        horizon: Option<Horizon>,
    ) -> Result<Option<State>, Error> {
        #[derive(Deserialize)]
        struct Marked {
            state: State,
        }
        let mut transaction = self.begin_read_committed().await?;
        let (id, horizon) = (job.marker.id(), horizon.map(|horizon| json!(horizon).to_string()));
        let marked: Option<Marked> =
            transaction.records(job.sql(MARK), &[Some(&id), horizon.as_deref()]).await?.pop();
        transaction.commit().await.map(|()| marked.map(|marked| marked.state))
    }
}

impl Handle {
    fn sql(&self, template: &'static str) -> OwnSql {
        OwnSql::from(template).with(&[("{table}", &self.table), ("{id}", &self.marker.sql())])
    }
}

impl Job {
    pub fn is_abandoned(&self) -> bool {
        self.state == State::Running && self.idle_seconds > SILENCE_SECONDS
    }
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}
