WITH inactive AS (
  SELECT slot_name, (SELECT lsn FROM wal_position) - restart_lsn AS retained
  FROM pg_replication_slots slot
  WHERE NOT active AND restart_lsn IS NOT NULL
    -- A replica's copy of a failover slot, from PostgreSQL 17, is inactive by design.
    AND NOT (pg_is_in_recovery() AND to_jsonb(slot) @> '{"synced": true}')
)
-- The server keeps min_wal_size of WAL anyway. Past that, the slot is on its way to filling the disk.
SELECT CASE WHEN retained > pg_size_bytes(current_setting('min_wal_size')) THEN 'warning' ELSE 'info' END,
       NULL, slot_name::text,
       format('Replication slot %s has no consumer connected, and retains %s. That can grow with every write.', slot_name,
              CASE WHEN retained IS NULL THEN 'WAL' ELSE pg_size_pretty(greatest(retained, 0)) || ' of WAL' END),
       format('SELECT pg_drop_replication_slot(%L);', slot_name), coalesce(retained, 0), NULL,
       'Its consumer may only be paused, and could not resume without the slot. Make sure that it is gone for good.'
FROM inactive
UNION ALL
SELECT 'skipped', NULL, NULL, 'Aurora does not tell this instance how much WAL the inactive slots retain.',
       '-- See the OldestReplicationSlotLag metric.', 0, NULL, NULL
FROM inactive WHERE retained IS NULL HAVING count(*) > 0
