SELECT pg_catalog.string_agg(
           pg_catalog.concat_ws(' ', relation, mode, coalesce(pg_catalog.pg_relation_filenode(relation), 0)), ',')
FROM pg_catalog.pg_locks
WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation' AND granted
  AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'SIReadLock')
  AND relation <= '{newest}'::pg_catalog.oid
