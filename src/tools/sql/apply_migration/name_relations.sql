SELECT c.oid, c.oid::regclass::text AS name, coalesce(pg_relation_filenode(c.oid), 0) AS file,
       c.relkind IN ('r', 'p', 'm', 'f', 'v') AND n.nspname <> 'pg_catalog' AS is_table
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = ANY ($1) AND n.nspname <> 'pg_toast'
