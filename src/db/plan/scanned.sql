-- $1 a JSON array of [schema, name]: the relations that a plan scans.
SELECT n.nspname AS schema, c.relname AS name,
       format('%I.%I', root_schema.nspname, root.relname) AS table,
       root.oid AS table_oid, c.oid,
       c.relispartition AS is_partition,
       c.reltuples >= 0 AND (c.relpages > 0 OR size.pages = 0) AS is_analysed,
       -- As the planner does: the density last seen, over the pages there are now.
       round(size.pages * CASE WHEN c.reltuples >= 0 AND c.relpages > 0 THEN c.reltuples::float8 / c.relpages
                               ELSE current_setting('block_size')::float8
                                    / (SELECT 28 + coalesce(sum(CASE WHEN attlen > 0 THEN attlen ELSE 32 END), 0)
                                       FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
                          END) AS rows
FROM json_array_elements($1) AS given
JOIN pg_namespace n ON n.nspname = (given ->> 0)::name
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = (given ->> 1)::name AND c.relkind IN ('r', 'm')
JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid)
JOIN pg_namespace root_schema ON root_schema.oid = root.relnamespace,
LATERAL (SELECT coalesce(CASE WHEN c.oid NOT IN (TABLE locked) THEN pg_relation_size(c.oid) END
                         / current_setting('block_size')::float8, c.relpages) AS pages
         OFFSET 0) size
