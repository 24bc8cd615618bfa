-- What is strongly locked by now is the ledger, which only other migrations wait for.
SELECT pg_catalog.min(virtualtransaction) AS transaction,
       pg_catalog.array_agg(relation) FILTER (WHERE mode = 'AccessExclusiveLock')::pg_catalog.text AS ours,
       (SELECT pg_catalog.max(oid) FROM pg_catalog.pg_class)::pg_catalog.text AS newest
FROM pg_catalog.pg_locks
WHERE pid = pg_catalog.pg_backend_pid()
