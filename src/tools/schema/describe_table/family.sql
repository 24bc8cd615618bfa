-- Follows resolve.sql and counted.sql.
wanted AS (
    SELECT 'pg_class'::regclass::oid AS classid, oid FROM subject
),
-- The table and all whose rows a query on it reads. pg_partition_tree would lock every one of them.
family AS MATERIALIZED (
    SELECT c.oid, c.relkind, c.known_rows, true AS shares_keys FROM counted c WHERE c.oid = (SELECT oid FROM subject)
    UNION
    SELECT c.oid, c.relkind, c.known_rows, c.relispartition
    FROM family
    JOIN pg_inherits i ON i.inhparent = family.oid
    JOIN counted c ON c.oid = i.inhrelid
),
declared_key AS (
    SELECT * FROM pg_constraint
    WHERE contype = 'f' AND (conrelid IN (SELECT oid FROM family WHERE shares_keys) OR confrelid IN (SELECT oid FROM family WHERE shares_keys))
),
