-- Each table's file, counter and whether it is a partition. A counter may start above zero.
SELECT pg_catalog.current_setting('track_counts')::pg_catalog.bool AS is_counting,
       pg_catalog.json_object_agg(oid, ARRAY[
           relfilenode::pg_catalog.int8,
           pg_catalog.pg_stat_get_xact_tuples_inserted(oid) + pg_catalog.pg_stat_get_xact_tuples_updated(oid)
             + pg_catalog.pg_stat_get_xact_tuples_deleted(oid),
           relispartition::pg_catalog.int4])::pg_catalog.text AS tables
FROM pg_catalog.pg_class
WHERE relkind IN ('r', 'm', 'p')
