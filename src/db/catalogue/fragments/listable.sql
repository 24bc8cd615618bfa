-- Gives `listable`: the relations that the login can read. $1 schemas (a JSON array; empty for all).
asked AS (
    -- A name in the wrong case counts, unless a schema has exactly that name.
    SELECT given, n.oid
    FROM json_array_elements_text($1) AS given
    LEFT JOIN pg_namespace n
           ON given IN (n.nspname, '"' || replace(n.nspname, '"', '""') || '"')
           OR (lower(n.nspname COLLATE "default") = lower(btrim(given))
               AND NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = given))
),
extension_member AS (
    SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
),
relation AS MATERIALIZED (
    SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition,
           has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') AS readable,
           $1::text = '[]' AND (c.oid IN (SELECT objid FROM extension_member WHERE classid = 'pg_class'::regclass)
                             OR n.oid IN (SELECT objid FROM extension_member WHERE classid = 'pg_namespace'::regclass)) AS of_extension
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND c.relname NOT IN {private_tables}
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND ($1::text = '[]' OR n.oid IN (SELECT oid FROM asked))
),
-- A partition stands for itself only if the parent is not listed.
listable AS MATERIALIZED (
    SELECT r.*
    FROM relation r
    LEFT JOIN pg_inherits i ON r.relispartition AND i.inhrelid = r.oid
    WHERE r.readable
      AND (i.inhparent IS NULL OR r.of_extension OR i.inhparent NOT IN (SELECT oid FROM relation WHERE readable AND relkind = 'p'))
),
