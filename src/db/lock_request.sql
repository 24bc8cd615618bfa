-- The lock that the marked statement waits for, if others would be kept waiting meanwhile. A
-- concurrent build waits for older transactions by their virtualxid, and blocks no one.
SELECT coalesce(asked.relation::regclass::text, 'a row') AS relation, asked.mode, asked.granted, {action}
FROM pg_stat_activity a,
     -- The fence keeps the planner from reading pg_locks, which stalls other sessions, unless the statement
     -- waits.
     LATERAL (SELECT * FROM pg_locks WHERE pid = a.pid AND NOT granted OFFSET 0) asked
WHERE {is_marked} AND a.wait_event_type = 'Lock'
  AND EXISTS (SELECT FROM pg_locks l
              WHERE CASE l.locktype
                        WHEN 'relation' THEN l.pid = a.pid
                            AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
                        WHEN 'transactionid' THEN NOT l.granted AND l.transactionid = a.backend_xid END)
