-- The keys that need foreign_keys.sql, which moves a partition's key to its parent. The rest are
-- read more cheaply in declared.sql.
partitioned AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(oid, relispartition), '{}') AS tables FROM pg_class WHERE relkind = 'p' OR relispartition
),
declared_key AS (
    SELECT * FROM pg_constraint
    WHERE contype = 'f' AND (SELECT count(*) FROM subject) >= 2 AND (TABLE partitioned) <> '{}'
      AND ((TABLE partitioned) ? conrelid::text OR (TABLE partitioned) ? confrelid::text)
),
{foreign_keys},
