-- PostgreSQL 17 moved these counters to another view, 13 has no pg_stat_wal, and Aurora rejects it.
-- A statement cannot name a view that is missing, so ts_stat runs a text that suits the version. It
-- does that on every build, which query_to_xml does not. On 13, all WAL ever written stands in.
WITH counters AS MATERIALIZED (
  SELECT (SELECT word::json FROM ts_stat(format(
            'SELECT array_to_tsvector(ARRAY[to_json(c)::text]) FROM (SELECT * FROM (SELECT %s) a, (SELECT %s) b) c(timed, forced, since, wal, wal_since) /*mcp:internal*/',
            CASE WHEN version >= 170000 THEN 'num_timed, num_requested, stats_reset FROM pg_stat_checkpointer'
                 ELSE 'checkpoints_timed, checkpoints_req, stats_reset FROM pg_stat_bgwriter' END,
            CASE WHEN version >= 140000 THEN 'wal_bytes, stats_reset FROM pg_stat_wal'
                 ELSE 'pg_current_wal_lsn() - ''0/0'', NULL' END))) AS found
  FROM platform, (SELECT current_setting('server_version_num')::int) server(version)
  WHERE NOT is_aurora AND NOT pg_is_in_recovery()
),
-- The two views can be reset apart, so the WAL is scaled to the period of the checkpoints.
checkpoints AS (
  SELECT timed, forced, since, seconds,
         wal * seconds / coalesce(nullif(abs(extract(epoch FROM now() - wal_since)), 0), seconds) AS wal,
         pg_size_bytes(current_setting('max_wal_size')) AS allowed,
         1 + current_setting('checkpoint_completion_target')::float8 AS cycles_kept,
         extract(epoch FROM current_setting('checkpoint_timeout')::interval) AS timeout
  FROM counters, json_to_record(found) c(timed int8, forced int8, since timestamptz, wal float8, wal_since timestamptz),
       greatest(extract(epoch FROM now() - since)::float8, 1) seconds
  WHERE forced >= 10 AND 2 * forced >= timed
)
SELECT 'warning', NULL, 'max_wal_size',
       format('%s of the server''s %s checkpoints since %s were forced before their time, and it wrote enough WAL for max_wal_size (%s) to be the cause. '
              || 'After each one, every page that changes is written to the WAL whole.',
              forced, forced + timed, date_trunc('second', since), current_setting('max_wal_size')),
       format(E'-- This locks nothing. On a hosted server, change it in the provider''s settings.\nALTER SYSTEM SET max_wal_size = %L;\nSELECT pg_reload_conf();',
              replace(pg_size_pretty(least(2 ^ ceil(log(2, (2.1 * cycles_kept * wal * greatest(1.0 / forced, least(timeout / seconds, 1)))::numeric)),
                                           16 * allowed)::int8), ' ', '')),
       forced, NULL,
       'The WAL may then fill that much disk, which cannot be seen from here, and recovery from a crash takes longer.'
FROM checkpoints
-- Backups and the command CHECKPOINT count as forced too, but no WAL stands behind them.
WHERE wal / (allowed / cycles_kept) >= forced / 2.0
