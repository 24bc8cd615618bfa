-- Describes each table or partition that a plan scans. $1 lists them, as a JSON array of [schema,
-- name].
SELECT n.nspname AS schema, c.relname AS name,
       format('%I.%I', root_schema.nspname, root.relname) AS table,
       root.oid AS table_oid, c.oid,
       c.relispartition AS is_partition,
       size.is_analysed, size.rows
FROM json_array_elements($1) AS given
JOIN pg_namespace n ON n.nspname = (given ->> 0)::name
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = (given ->> 1)::name AND c.relkind IN ('r', 'm')
JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid)
JOIN pg_namespace root_schema ON root_schema.oid = root.relnamespace,
LATERAL {size_now(c)} size
