-- Up to max_wal_size, the server would keep about that much WAL anyway.
SELECT CASE WHEN retained > pg_size_bytes(current_setting('max_wal_size')) THEN 'warning' ELSE 'info' END,
       NULL, slot_name,
       format('Replication slot %s has no consumer and retains %s of WAL, which grows with every write.',
              slot_name, pg_size_pretty(retained)),
       format(E'-- Only if its consumer is gone for good: it cannot resume afterwards.\nSELECT pg_drop_replication_slot(%L);', slot_name),
       retained, NULL
FROM pg_replication_slots slot,
     greatest(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END
              - restart_lsn, 0) retained
WHERE NOT active AND restart_lsn IS NOT NULL
  -- A replica's copy of a failover slot, from PostgreSQL 17, is inactive by design.
  AND NOT (pg_is_in_recovery() AND to_jsonb(slot) @> '{"synced": true}')
