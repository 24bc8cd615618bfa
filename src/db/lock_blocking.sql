-- A lock, held or asked for, that stops others from writing. A new table blocks nobody: another
-- session cannot see it, and the holder knows it by its higher oid.
SELECT l.relation::pg_catalog.regclass::pg_catalog.text AS relation, l.mode, l.granted
FROM pg_catalog.json_to_record($1) AS holder (transaction pg_catalog.text, ours pg_catalog.oid[], newest pg_catalog.oid)
JOIN pg_catalog.pg_locks l ON l.virtualtransaction = holder.transaction
WHERE l.locktype = 'relation'
  AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
  AND l.relation <> ALL (coalesce(holder.ours, '{}'))
  AND CASE WHEN l.pid = pg_catalog.pg_backend_pid() THEN l.relation <= holder.newest
           ELSE EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = l.relation) END
ORDER BY l.granted DESC, l.mode, l.relation
LIMIT 1
