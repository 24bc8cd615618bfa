-- This takes the place of stage 6 for a caller who may not see data. It defines the same lists, with no rows.
sampled AS (
    SELECT 0::oid AS oid, 0::int2 AS attnum, false AS is_unique WHERE false
),
sampled_key AS (
    SELECT child, child_columns, parent, parent_columns FROM inferred_key WHERE false
),
null_column AS (
    SELECT ''::name AS schemaname, ''::name AS tablename, ''::name AS attname WHERE false
),
