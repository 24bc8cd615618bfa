-- Defines `listable`: the tables and views that the login can read in the {schemas}, which are a JSON
-- array of names. An empty array means all schemas.
--
-- `asked` pairs each given name with its schema's oid, or with NULL if there is no such schema.
asked AS (
    SELECT given, n.oid
    FROM json_array_elements_text({schemas}) AS given
    LEFT JOIN pg_namespace n ON {means_schema(given, n.nspname)}
),
extension_member AS (
    SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
),
-- This has the unreadable ones too. Those `of_extension` are left out of a listing that names no schema.
relation AS MATERIALIZED (
    SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition,
           {can_read(c.oid, n.oid)} AS readable,
           {schemas}::text = '[]' AND (c.oid IN (SELECT objid FROM extension_member WHERE classid = 'pg_class'::regclass)
                             OR n.oid IN (SELECT objid FROM extension_member WHERE classid = 'pg_namespace'::regclass)) AS of_extension
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND NOT {is_private(c.relname)}
      AND {is_user_schema(n.nspname)}
      AND ({schemas}::text = '[]' OR n.oid IN (SELECT oid FROM asked))
),
-- A partition stands for itself only if the parent is not listed.
listable AS MATERIALIZED (
    SELECT r.*
    FROM relation r
    LEFT JOIN pg_inherits i ON r.relispartition AND i.inhrelid = r.oid
    WHERE r.readable
      AND (i.inhparent IS NULL OR r.of_extension OR i.inhparent NOT IN (SELECT oid FROM relation WHERE readable AND relkind = 'p'))
)
