//! One batch of a job: the statement on the next range of keys, and the job's progress with it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Handle, State};
use crate::{
    db::{
        Changes, Error, Page, Param, Record, Script, WriteTransaction, Writer, decode,
        transaction::Step,
    },
    sql::{Modification, OwnSql, edited},
};

/// While a batch waits for one row, the application may be waiting for those that it already has.
const LOCK_WAIT: &str = "SET LOCAL lock_timeout = '100ms'";
/// A login without `pg_read_all_stats` sees no lag.
const CLAIM: &str = "
    SELECT state, batches,
           (SELECT pg_catalog.json_build_array(application_name, extract(epoch FROM replay_lag)) FROM pg_catalog.pg_stat_replication
            WHERE state = 'streaming' AND replay_lag > interval '2 seconds' AND replay_lsn < sent_lsn
            ORDER BY replay_lag DESC LIMIT 1) AS lag
    FROM {table} WHERE id = {id} FOR UPDATE";
const ADVANCE: &str = "
    UPDATE {table} SET rows = rows + {rows}, batches = {batches}::pg_catalog.jsonb, seen_at = pg_catalog.clock_timestamp(), message = NULL,
                       state = CASE WHEN {is_last} THEN 'done' ELSE state END, call = CASE WHEN NOT {is_last} THEN call END
    WHERE id = {id}";
const NOTE: &str = "
    UPDATE {table} SET message = $1, seen_at = pg_catalog.clock_timestamp(),
                       batches = batches || pg_catalog.jsonb_build_object('size', greatest(1, (batches -> 'size')::pg_catalog.int4 / $2::pg_catalog.int4))
    WHERE id = (SELECT id FROM {table} WHERE id = {id} AND state = 'running' FOR UPDATE SKIP LOCKED)";
const KEY_AT: &str = "SELECT ARRAY[{texts}] AS key FROM (SELECT {columns} FROM {source} t WHERE {range} ORDER BY {order} OFFSET {skipped} LIMIT 1) t";

/// Each value is the text of one of the key's columns.
type Key = Vec<String>;

/// How far a job in batches has come.
#[derive(Serialize, Deserialize, Clone)]
pub(crate) struct Batches {
    pub key: Vec<String>,
    pub size: u64,
    /// The job ends at the key that was the last when it started, whatever is inserted since.
    end: Option<Key>,
    last: Option<Key>,
    pub count: u64,
    /// This many of the table's rows have been passed, whether or not they were changed.
    pub passed: u64,
    pub estimated_rows: Option<f64>,
    pub busy_ms: u64,
}

/// A statement that can run in batches.
pub(crate) struct Batched<'a> {
    pub(super) script: &'a Script<'a>,
    pub(super) params: &'a [Param<'a>],
    pub(super) change: Modification<'a>,
    pub(super) with_end: usize,
    pub(super) source: OwnSql,
    pub key: Vec<String>,
    /// A trigger could give a row a later key, under which it would be changed again.
    pub(super) may_move_rows: bool,
    pub(super) estimated_rows: Option<f64>,
}

pub(crate) enum Batch {
    Committed,
    /// The job is not running, or is no more.
    Ended,
    /// The replica with this name lags by this many seconds.
    Lagging(String, f64),
    MovedRows,
}

#[derive(Deserialize)]
struct Claimed {
    state: State,
    batches: Batches,
    lag: Option<(String, f64)>,
}

impl Writer<'_> {
    /// `time` replaces the statement timeout, if it is given.
    pub(crate) async fn run_batch(
        &mut self,
        job: &Handle,
        batched: &Batched<'_>,
        time: Option<Duration>,
    ) -> Result<Batch, Error> {
        let started_ms = self.session.now_ms();
        let mut transaction = self.begin_read_committed().await?;
        let time = time.map(|time| {
            OwnSql::from("SET LOCAL statement_timeout = ").number(time.as_millis().max(1))
        });
        let script: Vec<OwnSql> =
            time.into_iter().chain([LOCK_WAIT.into(), job.sql(CLAIM)]).collect();
        let claimed: Option<Claimed> =
            transaction.own_script(OwnSql::join(&script, ";")).await?.pop();
        let Some(Claimed { mut batches, lag, .. }) =
            claimed.filter(|job| job.state == State::Running)
        else {
            return Ok(Batch::Ended);
        };
        if let Some((replica, seconds)) = lag {
            return Ok(Batch::Lagging(replica, seconds));
        }
        let upper = transaction.next_bound(batched, &batches).await?;
        let rows = match &upper {
            Some(upper) => transaction.change_range(batched, batches.last.as_ref(), upper).await?,
            None => Some(0),
        };
        let Some(rows) = rows else { return Ok(Batch::MovedRows) };
        let is_last = upper == batches.end;
        batches.busy_ms += transaction.inner.session.now_ms().saturating_sub(started_ms);
        batches = Batches {
            last: upper,
            count: batches.count + 1,
            passed: batches.passed + batches.size,
            ..batches
        };
        transaction.at_commit.push(job.sql(ADVANCE).with(&[
            ("{rows}", &OwnSql::default().number(rows.into())),
            ("{batches}", &OwnSql::text(&serde_json::json!(batches).to_string())),
            ("{is_last}", &if is_last { "true" } else { "false" }.into()),
        ]));
        transaction.commit().await.map(|()| if is_last { Batch::Ended } else { Batch::Committed })
    }

    /// Runs one batch that no job records, and says whether it was the last.
    pub(crate) async fn run_next_range(
        &mut self,
        batched: &Batched<'_>,
        batches: &mut Batches,
    ) -> Result<bool, Error> {
        let mut transaction = self.begin_read_committed().await?;
        transaction.own_script::<Record>(LOCK_WAIT).await?;
        let Some(upper) = transaction.next_bound(batched, batches).await? else { return Ok(true) };
        // A row that a trigger moves on is only met again, which such a statement allows.
        transaction.change_range(batched, batches.last.as_ref(), &upper).await?;
        transaction.commit().await?;
        batches.last = Some(upper);
        Ok(batches.last == batches.end)
    }

    /// Says what the job waits for, unless someone else is at work on it, and divides the size of its batches.
    pub(crate) async fn hold_job(
        &mut self,
        job: &Handle,
        message: &str,
        divisor: u32,
    ) -> Result<(), Error> {
        let mut transaction = self.begin_read_committed().await?;
        transaction
            .records::<Record>(job.sql(NOTE), &[Some(message), Some(&divisor.to_string())])
            .await?;
        transaction.commit().await
    }
}

impl WriteTransaction<'_> {
    pub(crate) async fn start_batches(
        &mut self,
        batched: &Batched<'_>,
        size: u64,
    ) -> Result<Batches, Error> {
        let end = self.key_at(batched, "true".into(), " DESC", 0).await?;
        let (key, estimated_rows) = (batched.key.clone(), batched.estimated_rows);
        Ok(Batches { key, size, end, last: None, count: 0, passed: 0, estimated_rows, busy_ms: 0 })
    }

    /// Runs the first batch, and gives how many rows it changed and a few of them. It must be rolled back.
    pub(crate) async fn try_batch(
        &mut self,
        batched: &Batched<'_>,
        batches: &Batches,
    ) -> Result<(u64, Changes), Error> {
        let Some(upper) = self.next_bound(batched, batches).await? else {
            return Ok((0, Changes::default()));
        };
        let sql = batched.on_range(None, &upper);
        let previewed = self
            .run_previewed(&Script::new(&sql)?, batched.params, Page { limit: 0, offset: 0 })
            .await;
        let (effect, _, changes) = previewed.map_err(Error::without_position)?;
        self.run_deferred().await.map(|()| (effect.row_count, changes))
    }

    /// Gives `None` only if the table was empty when the job started.
    async fn next_bound(
        &mut self,
        batched: &Batched<'_>,
        batches: &Batches,
    ) -> Result<Option<Key>, Error> {
        let Some(end) = &batches.end else { return Ok(None) };
        let columns = batched.key.iter().map(|name| OwnSql::from("t.").identifier(name));
        let range = range(&columns.collect::<Vec<_>>(), batches.last.as_ref(), end);
        Ok(self
            .key_at(batched, range, "", batches.size.saturating_sub(1))
            .await?
            .or_else(|| Some(end.clone())))
    }

    async fn key_at(
        &mut self,
        batched: &Batched<'_>,
        range: OwnSql,
        direction: &'static str,
        skipped: u64,
    ) -> Result<Option<Key>, Error> {
        #[derive(Deserialize)]
        struct Found {
            key: Key,
        }
        let each = |before: &'static str, after: &'static str| {
            let columns = batched
                .key
                .iter()
                .map(|name| OwnSql::from(before).push("t.").identifier(name).push(after));
            OwnSql::join(&columns.collect::<Vec<_>>(), ", ")
        };
        let sql = OwnSql::from(KEY_AT).with(&[
            ("{texts}", &each("pg_catalog.concat(", ")")),
            ("{columns}", &each("", "")),
            ("{order}", &each("", direction)),
            ("{source}", &batched.source),
            ("{range}", &range),
            ("{skipped}", &OwnSql::default().number(skipped.into())),
        ]);
        Ok(self.records::<Found>(sql, &[]).await?.pop().map(|found| found.key))
    }

    /// Gives the number of rows changed, or `None` if one of them left the range.
    async fn change_range(
        &mut self,
        batched: &Batched<'_>,
        lower: Option<&Key>,
        upper: &Key,
    ) -> Result<Option<u64>, Error> {
        #[derive(Deserialize)]
        struct Counted {
            rows: u32,
            have_stayed: bool,
        }
        let mut sql = batched.on_range(lower, upper);
        if batched.may_move_rows {
            let (with, change) = sql.split_at_checked(batched.with_end).unwrap_or_default();
            let with = if with.is_empty() { "WITH".into() } else { format!("{with}\n,") };
            sql = format!(
                "{with} mcp_batch AS ({change} RETURNING {} AS has_stayed) SELECT pg_catalog.count(*)::pg_catalog.int4 AS rows, \
                 pg_catalog.bool_and(has_stayed) IS NOT FALSE AS have_stayed FROM mcp_batch",
                batched.condition(None, upper)
            );
        }
        let mut reply =
            self.inner.run(&[Step::RunForCaller(&sql, batched.params)], decode::LIMITS).await?;
        if let Some(error) = reply.error.take() {
            return Err(batched.script.rejection_of_last(error.without(b"P")));
        }
        if !batched.may_move_rows {
            return Ok(Some(
                reply.results.last().and_then(|result| result.tag_count()).unwrap_or(0),
            ));
        }
        Ok(decode::of_last::<Counted>(reply)?
            .pop()
            .filter(|counted| counted.have_stayed)
            .map(|counted| counted.rows.into()))
    }
}

impl Batched<'_> {
    fn on_range(&self, lower: Option<&Key>, upper: &Key) -> String {
        let (text, own) = (self.script.last.statement.text, &self.change.condition);
        let clause =
            format!("\nWHERE {} AND {}\n", self.condition(lower, upper), own.written_in(text));
        edited(text, 0..text.len(), vec![(own.clause.clone(), clause)])
    }

    fn condition(&self, lower: Option<&Key>, upper: &Key) -> String {
        let name = crate::sql::plain_name(self.change.name).unwrap_or_default();
        let columns = self
            .key
            .iter()
            .map(|column| OwnSql::default().identifier(&name).push(".").identifier(column));
        range(&columns.collect::<Vec<_>>(), lower, upper).as_str().into()
    }
}

/// Writes the test for a key above `lower` and up to `upper`. An index scan ends only by the first column
/// of a comparison of rows, so the columns in which the bounds agree are tested by themselves.
fn range(columns: &[OwnSql], lower: Option<&Key>, upper: &Key) -> OwnSql {
    let shared = lower
        .map_or(0, |lower| lower.iter().zip(upper).take_while(|(one, other)| one == other).count());
    let shared = shared.min(columns.len().saturating_sub(1));
    let compare = |places: std::ops::Range<usize>, operator: &'static str, key: &Key| {
        let values: Vec<OwnSql> = key
            .get(places.clone())
            .unwrap_or_default()
            .iter()
            .map(|value| OwnSql::literal(value))
            .collect();
        let [columns, values] = [columns.get(places).unwrap_or_default(), &values]
            .map(|parts| OwnSql::join(parts, ", "));
        OwnSql::from("(").push(columns).push(operator).push(values).push(")")
    };
    let rest = shared..columns.len();
    let tests = [
        (shared > 0).then(|| compare(0..shared, ") = (", upper)),
        lower.map(|lower| compare(rest.clone(), ") > (", lower)),
        Some(compare(rest, ") <= (", upper)),
    ];
    OwnSql::join(&tests.into_iter().flatten().collect::<Vec<_>>(), " AND ")
}

/// These errors come from the application's own work, to which a batch gives way.
pub(crate) fn is_passing(error: &Error) -> bool {
    matches!(error.sqlstate(), Some("55P03" | "40P01" | "40001"))
}
