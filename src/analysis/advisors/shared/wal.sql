-- How far the WAL has got. Aurora rejects every function that reports on replay, and
-- pg_current_wal_lsn() too unless wal_level is logical. Each call is guarded, in a part of
-- its own, which is evaluated only when a row needs it and is never folded into an estimate.

platform AS (
  SELECT EXISTS (SELECT FROM pg_proc WHERE proname = 'aurora_version') AS is_aurora
),

-- The position is null where it cannot be asked for.
wal_position AS MATERIALIZED (
  SELECT CASE WHEN pg_is_in_recovery() THEN CASE WHEN NOT is_aurora THEN pg_last_wal_replay_lsn() END
              WHEN NOT is_aurora OR current_setting('wal_level') = 'logical' THEN pg_current_wal_lsn() END AS lsn
  FROM platform
),

-- This has no row on a primary, or on Aurora.
wal_replay AS MATERIALIZED (
  SELECT pg_wal_lsn_diff(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) AS behind,
         pg_last_xact_replay_timestamp() AS replayed_at, pg_is_wal_replay_paused() AS is_paused
  FROM platform WHERE pg_is_in_recovery() AND NOT is_aurora
)
