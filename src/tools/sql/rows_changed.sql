-- The counters may start above zero, so only the difference of two readings means anything.
SELECT coalesce(pg_catalog.sum(pg_catalog.pg_stat_get_xact_tuples_inserted(oid)
                             + pg_catalog.pg_stat_get_xact_tuples_updated(oid)
                             + pg_catalog.pg_stat_get_xact_tuples_deleted(oid)), 0)::pg_catalog.float8 AS rows
FROM pg_catalog.pg_class
WHERE relkind = 'r' AND relnamespace <> 'pg_catalog'::pg_catalog.regnamespace
