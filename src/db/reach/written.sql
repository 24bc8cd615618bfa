-- The rows that this backend has written to each table and not yet reported, or NULL if it counts none.
SELECT CASE WHEN pg_catalog.current_setting('track_counts')::pg_catalog.bool THEN coalesce(pg_catalog.json_agg(one), '[]') END
FROM (SELECT oid::pg_catalog.int8 AS oid, rows,
             ARRAY(SELECT relid::pg_catalog.oid::pg_catalog.int8 FROM pg_catalog.pg_partition_ancestors(oid)) AS parents,
             coalesce(pg_catalog.pg_partition_root(oid), oid::pg_catalog.regclass)::pg_catalog.text AS name
      FROM (SELECT oid, relname, {written_rows(oid)} AS rows FROM pg_catalog.pg_class WHERE relkind = 'r' AND oid >= '16384' OFFSET 0) counted
      WHERE rows > 0 AND NOT {is_private(relname)}) one
