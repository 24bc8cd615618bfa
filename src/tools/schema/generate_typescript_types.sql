-- $1 schemas and $2 table names (none means all), both JSON arrays; $3 offset.
-- $4 and $5 are more tables and more columns than a reply can show.
WITH RECURSIVE matching AS (
  SELECT c.oid, n.nspname, c.relname, c.relkind
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relname NOT IN {private_tables}
    AND $1::jsonb ? n.nspname
    AND CASE $2::jsonb WHEN '[]' THEN NOT c.relispartition ELSE $2::jsonb ? c.relname END
    AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')
    AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')
), page AS (
  SELECT * FROM matching ORDER BY nspname, relname OFFSET $3::int LIMIT $4::int
), attribute AS (
  SELECT p.nspname, p.relname, p.relkind, a.attrelid, a.attnum, a.attname, a.atttypid, a.attndims,
         a.attnotnull
  FROM page p
  JOIN pg_catalog.pg_attribute a ON a.attrelid = p.oid AND a.attnum > 0 AND NOT a.attisdropped
  -- The table first: as a DROP commits, its columns can be gone while it is still cached.
  WHERE pg_catalog.has_table_privilege(p.oid, 'SELECT')
     OR pg_catalog.has_column_privilege(p.oid, a.attnum, 'SELECT')
), relation AS (
  -- Up to and including the table that holds column number $5.
  SELECT * FROM page
  WHERE coalesce((nspname, relname) <= (
    SELECT nspname, relname FROM attribute ORDER BY nspname, relname OFFSET $5::int LIMIT 1
  ), true)
), layer AS (
  -- Peels domains and arrays off each column's type, one a step, down to a plain type or an enum.
  SELECT attrelid, attnum, attname, atttypid AS type, attndims::int AS declared, 0 AS dimensions,
         attnotnull AS required, relkind, 0 AS depth
  FROM attribute
  WHERE attrelid IN (SELECT oid FROM relation)
  UNION ALL
  SELECT l.attrelid, l.attnum, l.attname,
         CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
         t.typndims,
         l.dimensions + CASE t.typtype WHEN 'd' THEN 0 ELSE greatest(l.declared, 1) END,
         -- An outer join in a view can put NULL even in a NOT NULL domain.
         l.required OR (t.typnotnull AND l.dimensions = 0 AND l.relkind IN ('r', 'p')),
         l.relkind, l.depth + 1
  FROM layer l
  JOIN pg_catalog.pg_type t ON t.oid = l.type
  WHERE t.typtype = 'd' OR t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc
), described AS (
  SELECT attrelid, json_agg(json_build_object(
           'name', attname,
           'type_oid', type::int8,
           'dimensions', dimensions,
           'required', required,
           'comment', pg_catalog.col_description(attrelid, attnum),
           'labels', (SELECT to_json(ARRAY(SELECT e.enumlabel FROM pg_catalog.pg_enum e
                                           WHERE e.enumtypid = t.oid ORDER BY e.enumsortorder))
                      FROM pg_catalog.pg_type t WHERE t.oid = type AND t.typtype = 'e')
         ) ORDER BY attnum) AS columns
  FROM (SELECT DISTINCT ON (attrelid, attnum) * FROM layer
        ORDER BY attrelid, attnum, depth DESC) AS innermost
  GROUP BY attrelid
)
SELECT (SELECT coalesce(json_agg(json_build_object(
                 'schema', r.nspname,
                 'name', r.relname,
                 'comment', pg_catalog.obj_description(r.oid, 'pg_class'),
                 'columns', coalesce(d.columns, '[]')
               ) ORDER BY r.nspname, r.relname), '[]')
        FROM relation r LEFT JOIN described d ON d.attrelid = r.oid) AS tables,
       (SELECT count(*)::int FROM matching) AS total,
       ARRAY(SELECT 'schema ' || name FROM jsonb_array_elements_text($1::jsonb) AS name
             WHERE name NOT IN (SELECT nspname::text FROM matching)
             UNION ALL
             SELECT 'table ' || name FROM jsonb_array_elements_text($2::jsonb) AS name
             WHERE name NOT IN (SELECT relname::text FROM matching)) AS not_found,
       -- Last, so that it has every table that went while the rest was read.
       (SELECT coalesce(json_agg(ARRAY[nspname, relname]), '[]')
        FROM relation WHERE pg_catalog.has_any_column_privilege(oid, 'SELECT') IS NULL) AS dropped
