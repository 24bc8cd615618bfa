-- $1 a schema and $2 a table of ours. Gives one row, whatever exists.
SELECT wanted.name, n.oid IS NOT NULL AS has_schema,
       pg_catalog.pg_get_userbyid(c.relowner) = current_user IS TRUE AS is_owned,
       (SELECT pg_catalog.json_agg(attname) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid) AS columns,
       c.relpersistence = 'u' IS TRUE AS is_unlogged,
       (pg_catalog.has_schema_privilege(n.oid, 'USAGE')
        AND (SELECT pg_catalog.bool_and(pg_catalog.has_table_privilege(c.oid, needed))
             FROM pg_catalog.unnest('{SELECT,INSERT,UPDATE,DELETE}'::pg_catalog.text[]) AS needed)) IS TRUE AS may_use,
       coalesce(pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_schema_privilege(n.oid, 'CREATE'),
                pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')) AS may_make,
       -- From PostgreSQL 15 on, a publication can also take in a whole schema.
       EXISTS (SELECT FROM pg_catalog.pg_publication WHERE puballtables)
       OR EXISTS (SELECT FROM pg_catalog.pg_depend
                  WHERE refclassid = n.tableoid AND refobjid = n.oid
                    AND classid = pg_catalog.to_regclass('pg_catalog.pg_publication_namespace')) AS would_be_published,
       current_user AS login
-- A login's name is made plain, and gets a digest if that could make it another's.
FROM (SELECT pg_catalog.left(pg_catalog.regexp_replace(current_user COLLATE "C", '[^a-z0-9_]', '_', 'g'), 36) AS name) plain
CROSS JOIN LATERAL (
    SELECT CASE WHEN pg_catalog.right($2::pg_catalog.text, 1) <> '$' THEN $2 WHEN plain.name = current_user THEN $2 || plain.name
                ELSE $2 || plain.name || '_'
                     || pg_catalog.left(pg_catalog.encode(pg_catalog.sha256(pg_catalog.convert_to(current_user, 'UTF8')), 'hex'), 8)
           END::pg_catalog.name AS name) wanted
LEFT JOIN pg_catalog.pg_namespace n ON n.nspname = $1
LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = wanted.name AND c.relkind IN ('r', 'p')
