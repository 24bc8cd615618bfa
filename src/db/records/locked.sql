-- What a read would have to wait for. It would queue behind a lock that is only awaited, too.
SELECT relation FROM pg_locks
WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
  AND database IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
