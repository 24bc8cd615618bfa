-- What stands in the way of changing a column's type.

domain_bases AS MATERIALIZED (
  SELECT t.oid AS domain, (SELECT base FROM {type_layers(t.oid)} layers) FROM pg_type t WHERE typtype = 'd'
),

-- ALTER TABLE refuses to change the type of these columns. A partition's columns count as those of its root.
pinned_columns AS (
  SELECT DISTINCT coalesce(pg_partition_root(attrelid), attrelid)::oid AS attrelid, a.attname,
         'A view, policy, trigger, function, generated column or partition key uses this column. Drop that first and create it again afterwards, in one transaction.' AS doubt
  FROM (
    SELECT refobjid, refobjsubid FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjsubid > 0 AND deptype = 'n'
      AND classid <> 'pg_constraint'::regclass
    UNION
    SELECT partrelid, unnest(partattrs::int2[]) FROM pg_partitioned_table
  ) used(attrelid, attnum)
  JOIN pg_attribute a USING (attrelid, attnum)
),

-- Tables whose column types something else may count on, though Postgres would let them change.
type_bound_tables AS (
  WITH routine_words AS (
    SELECT DISTINCT regexp_split_to_table(lower(prosrc), '\W+') AS word FROM pg_proc
    WHERE oid >= 16384 AND oid NOT IN (SELECT objid FROM extension_members WHERE classid = 'pg_proc'::regclass)),
  row_type_users AS (
    SELECT t.typrelid FROM pg_depend d JOIN pg_type t ON d.refobjid = t.oid
    WHERE d.refclassid = 'pg_type'::regclass AND d.deptype = 'n'
    UNION
    SELECT t.typrelid FROM pg_depend d JOIN pg_type t ON d.refobjid = t.typarray
    WHERE d.refclassid = 'pg_type'::regclass AND d.deptype = 'n'),
  bound(oid, doubt) AS (
    SELECT oid, 'A function appears to name this table, and may count on the old type in what it returns or calls.'
    FROM pg_class
    WHERE relkind IN ('r', 'p') AND oid >= 16384
      AND coalesce(substring(lower(relname) FROM '\w+'), '') IN (SELECT word FROM routine_words)
    UNION ALL
    SELECT tgrelid, 'A trigger on this table may count on the old type.' FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL
    SELECT typrelid, 'A function, view or column uses this table''s row type.' FROM row_type_users
    UNION ALL
    SELECT oid, 'The table is published, so change the type on its subscribers first.' FROM pg_class
    WHERE relkind IN ('r', 'p')
      AND (oid IN (SELECT prrelid FROM pg_publication_rel) OR EXISTS (SELECT FROM pg_publication WHERE puballtables)
           OR relnamespace IN (
             SELECT refobjid FROM pg_depend
             WHERE classid = to_regclass('pg_publication_namespace') AND refclassid = 'pg_namespace'::regclass))
    UNION ALL
    SELECT oid, 'The table shares its columns with a type or with other tables, which change too.' FROM pg_class
    WHERE relkind = 'r' AND (reloftype <> 0 OR relhassubclass)
    UNION ALL
    SELECT relid, 'A constraint or index of this table calls a function, which may not take the new type.'
    FROM (SELECT 'pg_constraint'::regclass, oid, conrelid FROM pg_constraint WHERE contype = 'c'
          UNION ALL
          SELECT 'pg_class'::regclass, indexrelid, indrelid FROM pg_index) part(classid, objid, relid)
    JOIN pg_depend d USING (classid, objid) WHERE d.refclassid = 'pg_proc'::regclass)
  SELECT coalesce(pg_partition_root(oid), oid)::oid AS oid, min(doubt) AS doubt FROM bound GROUP BY 1
),

retyping AS (
  SELECT E'-- This rewrites the table under a lock. Clients then get the new type, and must prepare their statements again.\n' AS cost
)
