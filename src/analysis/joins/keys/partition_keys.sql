-- Stage 1 moves the keys of partitions up to their parents. That is costly, so declared.sql reads all other
-- keys itself.

-- An index of the partitioned tables and partitions. The value says whether it is a partition.
partitioned AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(oid, relispartition), '{}') AS tables FROM pg_class WHERE relkind = 'p' OR relispartition
),
-- The foreign keys that have one of those at either end. The fragment below gives them as `foreign_key`.
declared_key AS (
    SELECT * FROM pg_constraint
    WHERE contype = 'f' AND (SELECT count(*) FROM subject) >= 2 AND (TABLE partitioned) <> '{}'
      AND ((TABLE partitioned) ? conrelid::text OR (TABLE partitioned) ? confrelid::text)
),
{foreign_keys},
