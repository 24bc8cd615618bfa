-- Stands for statistics.sql where the caller may not see data.
sampled AS (
    SELECT 0::oid AS oid, 0::int2 AS attnum, false AS is_unique WHERE false
),
sampled_key AS (
    SELECT child, child_columns, parent, parent_columns FROM inferred_key WHERE false
),
