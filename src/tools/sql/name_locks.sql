-- The strongest lock on each relation, apart from our own on the ledger.
SELECT DISTINCT ON (c.oid::regclass::text)
       c.oid::regclass::text AS relation,
       held.mode,
       CASE held.mode WHEN 'AccessExclusiveLock' THEN 'reads and writes' ELSE 'writes' END AS blocks
FROM json_to_recordset($1) AS held (relation oid, mode text)
JOIN pg_class c ON c.oid = held.relation
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname <> 'pg_toast'
  AND (n.nspname, c.relname, held.mode) <> ($2, 'migrations', 'ShareRowExclusiveLock')
ORDER BY c.oid::regclass::text,
         array_position(ARRAY['AccessExclusiveLock', 'ExclusiveLock', 'ShareRowExclusiveLock', 'ShareLock'], held.mode)
