-- Each table's file, counter and whether it is a partition. A counter may start above zero.
SELECT pg_catalog.current_setting('track_counts')::pg_catalog.bool AS is_counting,
       pg_catalog.json_object_agg(oid, ARRAY[
           relfilenode::pg_catalog.int8,
           {written_rows(oid)},
           relispartition::pg_catalog.int4])::pg_catalog.text AS tables
FROM pg_catalog.pg_class
WHERE relkind IN ('r', 'm', 'p')
