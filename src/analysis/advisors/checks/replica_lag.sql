WITH allowed AS (
  SELECT coalesce(nullif(current_setting('advisors.replica_lag', true), ''), '1 min')::interval AS lag,
         pg_size_bytes(current_setting('max_wal_size')) AS bytes
)
SELECT 'warning', NULL, application_name,
       format('Replica %s is %s of WAL behind%s. Reads there may give old rows, and a failover to it would wait or lose them.',
              quote_ident(application_name), pg_size_pretty(behind),
              ' (' || round(extract(epoch FROM replay_lag)) || ' s)'),
       '-- On the replica, look for paused replay, a long query that holds it up, or a slow disk or network.',
       behind, NULL, NULL
FROM allowed, (SELECT *, CASE WHEN replay_lsn IS NOT NULL THEN (SELECT lsn FROM wal_position) - replay_lsn END AS behind
               FROM pg_stat_replication) replicas
WHERE behind > allowed.bytes OR behind > 0 AND replay_lag > allowed.lag
UNION ALL
-- The last commit replayed is also old when the primary is idle, so WAL must be waiting as well.
SELECT 'warning', NULL, 'this replica',
       format('This server is a replica with %s of WAL still to replay, so it may serve old rows.', pg_size_pretty(behind)),
       CASE WHEN is_paused THEN 'SELECT pg_wal_replay_resume();'
            ELSE '-- Look for a long query that holds up replay, recovery_min_apply_delay, or a slow disk.' END,
       behind, NULL,
       CASE WHEN is_paused THEN 'Replay was paused, perhaps to recover rows or at a recovery target, where resuming ends recovery. Find out why first.' END
FROM allowed, wal_replay
WHERE behind > allowed.bytes OR behind > 0 AND now() - replayed_at > allowed.lag
UNION ALL
SELECT 'skipped', NULL, NULL, format('The login may not see the progress of %s of the replicas.', count(*)),
       format('GRANT pg_read_all_stats TO %I;', current_user), 0, NULL, NULL
FROM pg_stat_replication WHERE state IS NULL HAVING count(*) > 0
UNION ALL
SELECT 'skipped', NULL, NULL, 'Aurora does not report the lag of its own replicas in the way that Postgres does.',
       '-- See aurora_replica_status(), or the AuroraReplicaLag metric.', 0, NULL, NULL
FROM platform WHERE is_aurora
