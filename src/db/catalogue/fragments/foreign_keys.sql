-- Defines `foreign_key`: those keys in `declared_key` whose columns the login can read at both ends.
-- It needs `declared_key`, which holds rows of pg_constraint, and `subject`, the tables that the
-- caller asked about. A partition's key counts for its topmost readable parent, its `stand_in`,
-- unless the caller asked about a table below that.
--
-- Everything is looked up row by row: just after a large migration the catalogue's statistics are
-- stale, and a join between two of these lists could be planned as a loop within a loop.
--
-- `key_end` has two rows for each key, one for the child's end and one for the parent's.
key_end AS MATERIALIZED (
    SELECT k.oid, k.conparentid, e.is_child, t.stand_in, t.stand_in <> e.relation AS is_on_partition,
           -- This text is equal for equal keys, and NULL if a column is unreadable. Partitions number
           -- their columns differently, so theirs go by name.
           CASE WHEN pg_partition_root(e.relation) IS NULL AND has_table_privilege(t.stand_in, 'SELECT')
                THEN e.attnums::text
                ELSE (SELECT array_agg(attname ORDER BY array_position(e.attnums, attnum))::text
                      FROM pg_attribute own
                      WHERE attrelid = e.relation AND attnum = ANY (e.attnums)
                      -- The right is asked for by number, since the name of a column that has just been dropped is an error.
                      HAVING bool_and((SELECT has_column_privilege(t.stand_in, same.attnum, 'SELECT') FROM pg_attribute same
                                       WHERE same.attrelid = t.stand_in AND same.attname = own.attname) IS TRUE))
           END AS columns
    FROM declared_key k,
         LATERAL (VALUES (true, k.conrelid, k.conkey), (false, k.confrelid, k.confkey)) AS e(is_child, relation, attnums),
         LATERAL (SELECT CASE WHEN pg_partition_root(e.relation) IS NULL
                              THEN (SELECT oid FROM pg_class WHERE oid = e.relation AND has_schema_privilege(relnamespace, 'USAGE'))
                              ELSE (SELECT a.oid
                                    FROM pg_partition_ancestors(e.relation) WITH ORDINALITY AS a(oid, height)
                                    WHERE {can_read(a.oid, (SELECT relnamespace FROM pg_class WHERE oid = a.oid))}
                                    ORDER BY CASE WHEN a.oid IN (SELECT oid FROM subject) THEN height END, height DESC
                                    LIMIT 1)::oid
                         END AS stand_in) t
),
-- The copies of one key on many partitions become one row.
foreign_key AS MATERIALIZED (
    SELECT DISTINCT ON (child, parent, child_columns, parent_columns) oid, child, parent, is_on_partition
    FROM (SELECT oid, conparentid, bool_or(is_on_partition) AS is_on_partition,
                 min(stand_in) FILTER (WHERE is_child) AS child,
                 min(stand_in) FILTER (WHERE NOT is_child) AS parent,
                 min(columns COLLATE "C") FILTER (WHERE is_child) AS child_columns,
                 min(columns COLLATE "C") FILTER (WHERE NOT is_child) AS parent_columns
          FROM key_end
          GROUP BY oid, conparentid
          HAVING count(columns) = 2) k
    ORDER BY child, parent, child_columns, parent_columns, is_on_partition, conparentid, oid
)
