//! What Postgres can tell of a statement that ran outside a transaction, to someone who did not see it end.

use serde::{Deserialize, Serialize};

use super::{Error, Marker, Record, Writer, watcher::envelope_as_login};
use crate::sql::{Maintenance, OwnSql, Statement};

const HORIZON: &str = "SELECT (pg_catalog.pg_snapshot_xmax(pg_catalog.pg_current_snapshot())::pg_catalog.text::pg_catalog.int8 % 4294967296)::pg_catalog.text AS xid,
    pg_catalog.clock_timestamp()::pg_catalog.text AS at";
const PROGRESS: &str = "
    SELECT phase, done::float8 / nullif(total, 0) AS share,
           (SELECT string_agg(blocker::text, ', ') FROM unnest(pg_blocking_pids(a.pid)) blocker) AS blockers
    FROM pg_stat_activity a LEFT JOIN (
        SELECT pid, phase, CASE WHEN tuples_total > 0 THEN tuples_done ELSE blocks_done END,
               CASE WHEN phase LIKE 'waiting%' THEN 0 WHEN tuples_total > 0 THEN tuples_total ELSE blocks_total END
        FROM pg_stat_progress_create_index
        UNION ALL SELECT pid, phase, heap_blks_scanned, heap_blks_total FROM pg_stat_progress_vacuum
        UNION ALL SELECT pid, phase, heap_blks_scanned, heap_blks_total FROM pg_stat_progress_cluster
        UNION ALL SELECT pid, phase, sample_blks_scanned, sample_blks_total FROM pg_stat_progress_analyze
    ) progress(pid, phase, done, total) USING (pid)
    WHERE a.leader_pid IS NULL AND ";

/// Whatever a statement wrote is newer than the horizon that was taken before it.
#[derive(Serialize, Deserialize, Clone)]
pub(crate) struct Horizon {
    pub xid: String,
    pub at: String,
}

/// How far a statement has come, by Postgres's own report.
#[derive(Deserialize)]
pub(crate) struct Progress {
    pub phase: Option<String>,
    /// This is the share of that phase which is done.
    pub share: Option<f64>,
    /// These are the process ids of the sessions that it waits for.
    pub blockers: Option<String>,
}

impl Writer<'_> {
    pub(super) async fn horizon(&mut self) -> Result<Option<Horizon>, Error> {
        Ok(self.reader().records(HORIZON, &[]).await?.pop())
    }

    /// Gives `None` if the statement is not running. A login sees only its own statements, unless it has
    /// `pg_read_all_stats`.
    pub(crate) async fn progress_of(&mut self, marker: Marker) -> Result<Option<Progress>, Error> {
        let (sql, envelope) =
            (OwnSql::from(PROGRESS).push(marker.is_running()), envelope_as_login(self.session));
        Ok(self.reader().records_in(envelope, &sql, &[]).await?.pop())
    }

    pub(crate) async fn cancel_statement(&mut self, marker: Marker) -> Result<(), Error> {
        let sql = OwnSql::from("SELECT pg_cancel_backend(a.pid) FROM pg_stat_activity a WHERE ")
            .push(marker.is_running());
        let envelope = envelope_as_login(self.session);
        self.reader().records_in::<Record>(envelope, &sql, &[]).await.map(drop)
    }

    /// The statement must have ended. Gives `None` where Postgres cannot tell.
    pub(crate) async fn took_effect(
        &mut self,
        statement: &Statement<'_>,
        horizon: &Horizon,
    ) -> Result<Option<bool>, Error> {
        #[derive(Deserialize)]
        struct Verdict {
            took_effect: Option<bool>,
        }
        let Some(Maintenance { kind, relation, index }) = Maintenance::of(statement) else {
            return Ok(None);
        };
        let params =
            [Some(kind), Some(relation), index.as_deref(), Some(&horizon.xid), Some(&horizon.at)];
        let found: Option<Verdict> =
            self.reader().records_as_login(include_str!("aftermath.sql"), &params).await?.pop();
        Ok(found.and_then(|verdict| verdict.took_effect))
    }
}
