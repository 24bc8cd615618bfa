-- Stage 2 reads the declared keys, and what the login may see.

-- One row with the two tables that were asked about. If either is unknown there is no row, and the later
-- stages find nothing and cost nothing.
ends AS MATERIALIZED (
    SELECT origin.oid AS origin, goal.oid AS goal
    FROM subject origin, subject goal
    WHERE origin.argument = 0 AND goal.argument = 1
),
-- Every table and view that a user made, with how many of its columns the login can read.
relation AS MATERIALIZED (
    SELECT oid, relname, relnamespace, relkind, relispartition,
           CASE WHEN {can_read(oid, relnamespace)} IS NOT TRUE THEN 'none'
                WHEN has_table_privilege(oid, 'SELECT') THEN 'all'
                ELSE 'some' END AS readable_columns
    FROM pg_class
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't' AND EXISTS (TABLE ends)
      -- What initdb made has a lower number.
      AND oid >= 16384 AND NOT {is_private(relname)}
),
-- An index of the relations that the login cannot read in full. The value is 'some' or 'none'.
restricted AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(oid, readable_columns), '{}') AS by_table FROM relation WHERE readable_columns <> 'all'
),
-- Every declared key, even one that the login cannot read, since a view may show what its table does not. The
-- second half has the keys from stage 1, with the columns numbered as the parent numbers them.
constraint_key AS MATERIALIZED (
    SELECT conrelid AS child, conkey AS child_columns, confrelid AS parent, confkey AS parent_columns,
           oid AS constraint_oid, false AS is_on_partition
    FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND EXISTS (TABLE ends)
      AND (NOT ((TABLE partitioned) ? conrelid::text OR (TABLE partitioned) ? confrelid::text)
           OR (TABLE restricted) ->> conrelid::text = 'none' OR (TABLE restricted) ->> confrelid::text = 'none')
      AND NOT pg_is_other_temp_schema(connamespace)
    UNION ALL
    SELECT f.child, renumbered.child_columns, f.parent, renumbered.parent_columns, f.oid, f.is_on_partition
    FROM foreign_key f,
         LATERAL (SELECT array_agg((SELECT attnum FROM pg_attribute WHERE attrelid = f.child AND attname =
                                       (SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = pair.child))
                                   ORDER BY pair.position) AS child_columns,
                         array_agg((SELECT attnum FROM pg_attribute WHERE attrelid = f.parent AND attname =
                                       (SELECT attname FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = pair.parent))
                                   ORDER BY pair.position) AS parent_columns
                  FROM pg_constraint k, unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair(child, parent, position)
                  WHERE k.oid = f.oid) renumbered
),
-- An index of the columns that already refer to something by a declared key.
declared_columns AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(child::int8 << 16 | attnum, true), '{}') AS columns
    FROM (SELECT child, unnest(child_columns) AS attnum FROM constraint_key) each_column
),
