-- This follows the lookup of the name, which gives the table as `subject`.
wanted AS (
    SELECT 'pg_class'::regclass::oid AS classid, oid FROM subject
),
-- The table and all whose rows a query on it reads. Partitions share its foreign keys, but tables
-- that inherit from it do not.
family AS MATERIALIZED (
    SELECT root, oid, relkind, counted_rows, oid = root OR relispartition AS shares_keys FROM {families(SELECT oid FROM subject)} family
),
declared_key AS (
    SELECT * FROM pg_constraint
    WHERE contype = 'f' AND (conrelid IN (SELECT oid FROM family WHERE shares_keys) OR confrelid IN (SELECT oid FROM family WHERE shares_keys))
),
{foreign_keys},
