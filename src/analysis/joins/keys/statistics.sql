-- Stage 6 infers keys from values, but only between the two tables that were asked about, and only for a
-- caller who may see data. pg_stats obeys grants and row-level security, and the values never leave this
-- statement.

-- The columns of the two tables that could be keys, with what statistics know of their values. The fence
-- keeps the planner from reading statistics before the column has passed these tests.
sampled AS MATERIALIZED (
    SELECT r.oid, a.attnum, a.attname, a.family, s.n_distinct = -1 AS is_unique,
           -- Small integers match by chance.
           CASE WHEN a.family IN ('text', 'uuid') THEN s.most_common_vals::text::text[] || s.histogram_bounds::text::text[] END AS known_values
    FROM relation r,
         LATERAL (SELECT attnum, attname, (TABLE key_types) ->> atttypid::text AS family FROM pg_attribute
                  WHERE attrelid = r.oid AND attnum > 0 AND (TABLE key_types) ? atttypid::text AND attname !~* 'hash' AND NOT {names_a_secret(attname)}
                  OFFSET 0) a,
         LATERAL (SELECT * FROM pg_stats
                  WHERE schemaname = (SELECT nspname FROM pg_namespace WHERE oid = r.relnamespace) AND tablename = r.relname AND attname = a.attname
                  ORDER BY inherited DESC
                  LIMIT 1) s
    WHERE r.oid = ANY (ARRAY(SELECT oid FROM subject)) AND r.relkind IN ('r', 'p', 'f')
),
-- A column `c` refers to the other table's identifier `p` if nearly all its known values are among those of
-- `p`.
sampled_key AS (
    SELECT c.oid AS child, ARRAY[c.attnum] AS child_columns, p.oid AS parent, ARRAY[p.attnum] AS parent_columns
    FROM (SELECT * FROM sampled s
          WHERE is_unique AND known_values IS NOT NULL AND lower(attname) <> 'name'
            AND (EXISTS (SELECT FROM identifier WHERE oid = s.oid AND attnum = s.attnum AND fit <= 2)
                 OR EXISTS (SELECT FROM pg_index WHERE indrelid = s.oid AND indisprimary AND indnkeyatts = 1 AND indkey[0] = s.attnum))) p,
         (SELECT * FROM sampled s
          WHERE lower(attname) NOT IN ('id', 'name', 'code')
            AND NOT (TABLE declared_columns) ? (oid::int8 << 16 | attnum)::text
            AND (oid, attnum) NOT IN (SELECT child, unnest(child_columns) FROM inferred_key WHERE child IN (SELECT oid FROM subject))
            AND (oid, attnum) NOT IN (SELECT oid, attnum FROM identifier WHERE oid IN (SELECT oid FROM subject))) c,
         LATERAL (SELECT count(*) AS shared
                  FROM (SELECT unnest(c.known_values) INTERSECT SELECT unnest(p.known_values)) AS common(value)
                  WHERE value !~ '^([0-9]*|.)$') found
    WHERE c.oid <> p.oid AND c.family = p.family AND found.shared >= greatest(3, 0.9 * cardinality(c.known_values))
),
-- The columns that were NULL in every row that ANALYZE saw. It is only ever looked up for one column.
null_column AS NOT MATERIALIZED (
    SELECT schemaname, tablename, attname FROM pg_stats WHERE null_frac = 1
),
