WITH allowed AS (
  SELECT coalesce(nullif(current_setting('advisors.replica_lag', true), ''), '1 min')::interval AS lag,
         pg_size_bytes(current_setting('max_wal_size')) AS bytes
)
SELECT 'warning', NULL, application_name,
       format('Replica %s is %s of WAL behind%s. It serves old rows, and a failover must wait for it.',
              quote_ident(application_name), pg_size_pretty(behind),
              ' (' || round(extract(epoch FROM replay_lag)) || ' s)'),
       '-- On the replica, look for paused replay, a long query that holds it up, or a slow disk or network.',
       behind, NULL
FROM allowed, pg_stat_replication,
     pg_wal_lsn_diff(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END,
                     replay_lsn) behind
WHERE behind > allowed.bytes OR behind > 0 AND replay_lag > allowed.lag
UNION ALL
-- The last commit replayed is also old when the primary is idle, so WAL must be waiting as well.
SELECT 'warning', NULL, 'this replica',
       format('This server is a replica with %s of WAL still to replay, so it serves old rows.', pg_size_pretty(behind)),
       CASE WHEN pg_is_wal_replay_paused() THEN 'SELECT pg_wal_replay_resume();'
            ELSE '-- Look for a long query that holds up replay, recovery_min_apply_delay, or a slow disk.' END,
       behind, NULL
FROM allowed, pg_wal_lsn_diff(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) behind
WHERE pg_is_in_recovery()
  AND (behind > allowed.bytes OR behind > 0 AND now() - pg_last_xact_replay_timestamp() > allowed.lag)
UNION ALL
SELECT 'skipped', NULL, NULL, format('The login may not see the progress of %s of the replicas.', count(*)),
       format('GRANT pg_read_all_stats TO %I;', current_user), 0, NULL
FROM pg_stat_replication WHERE state IS NULL HAVING count(*) > 0
