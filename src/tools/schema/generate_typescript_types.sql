-- $1 and $2 are JSON arrays of schemas and of table names, where no names mean all. $3 is the offset.
-- $4 and $5 are more tables and more columns than a reply can show.
WITH matching AS (
  SELECT c.oid, n.nspname, c.relname, c.relkind
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT {is_private(c.relname)}
    AND $1::jsonb ? n.nspname
    AND CASE $2::jsonb WHEN '[]' THEN NOT c.relispartition ELSE $2::jsonb ? c.relname END
    AND {can_read(c.oid, n.oid)}
), page AS (
  SELECT * FROM matching ORDER BY nspname, relname OFFSET $3::int LIMIT $4::int
), attribute AS (
  SELECT p.nspname, p.relname, a.attrelid, a.attnum, a.attname, a.atttypid, a.attndims, a.attnotnull
  FROM page p
  JOIN pg_catalog.pg_attribute a ON a.attrelid = p.oid AND a.attnum > 0 AND NOT a.attisdropped
  WHERE {can_read_column(p.oid, a.attnum)}
), relation AS (
  -- The page ends with the table that holds column number $5.
  SELECT * FROM page
  WHERE coalesce((nspname, relname) <= (
    SELECT nspname, relname FROM attribute ORDER BY nspname, relname OFFSET $5::int LIMIT 1
  ), true)
), shown_attribute AS MATERIALIZED (
  SELECT * FROM attribute WHERE attrelid IN (SELECT oid FROM relation)
), column_types AS MATERIALIZED (
  -- Columns share few types, so each is looked into once. A jsonb object serves as the index.
  SELECT jsonb_object_agg(used.type, to_jsonb(layers)) AS by_type
  FROM (SELECT DISTINCT atttypid AS type FROM shown_attribute) used, LATERAL {type_layers(used.type)} layers
), described AS MATERIALIZED (
  SELECT attrelid, json_agg(json_build_object(
           'name', attname,
           'type_oid', innermost::int8,
           -- A column that is itself an array declares the dimensions of that array.
           'dimensions', dimensions + CASE WHEN base = atttypid AND arrays > 0 THEN greatest(attndims, 1) - 1 ELSE 0 END,
           'required', NOT {can_be_null(a, layers)},
           'comment', pg_catalog.col_description(attrelid, attnum),
           'labels', (SELECT to_json(ARRAY(SELECT e.enumlabel FROM pg_catalog.pg_enum e
                                           WHERE e.enumtypid = t.oid ORDER BY e.enumsortorder))
                      FROM pg_catalog.pg_type t WHERE t.oid = innermost AND t.typtype = 'e')
         ) ORDER BY attnum) AS columns
  FROM shown_attribute a,
       jsonb_to_record((TABLE column_types) -> atttypid::text) AS layers(base oid, is_not_null bool, innermost oid, arrays int4, dimensions int4)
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
       (SELECT coalesce(json_agg(ARRAY[nspname, relname]), '[]')
        FROM relation WHERE {was_dropped(oid)}) AS dropped
