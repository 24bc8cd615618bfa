-- $1 the schema, $2 the search or NULL, $3 the most rows of each list.
WITH readable AS (
    SELECT c.oid, c.relname AS name, obj_description(c.oid, 'pg_class') AS description
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = $1 AND c.relkind IN ('v', 'm', 'r', 'p', 'f') AND NOT c.relispartition
      AND has_any_column_privilege(c.oid, 'SELECT')
),
every_column AS (
    SELECT v.oid, v.name AS view, a.attnum, a.attname AS name, a.atttypid, a.atttypmod,
           col_description(v.oid, a.attnum) AS description
    FROM readable v
    JOIN pg_attribute a ON a.attrelid = v.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE {can_read_column(v.oid, a.attnum)}
),
matching AS MATERIALIZED (
    SELECT DISTINCT oid
    FROM (SELECT oid, name, description FROM readable
          UNION ALL SELECT oid, name, description FROM every_column) texts(oid, name, description)
    WHERE $2::text IS NULL
       OR strpos(lower(concat(name, E'\n', description) COLLATE "default"), lower($2)) > 0
    ORDER BY oid
),
-- The sort has read every column by now, so this leaves out each view that was dropped meanwhile.
found AS MATERIALIZED (
    SELECT oid FROM matching WHERE has_any_column_privilege(oid, 'SELECT')
),
views AS (SELECT * FROM readable JOIN found USING (oid)),
columns AS (SELECT * FROM every_column JOIN found USING (oid))
SELECT (SELECT count(*) FROM views)::int4 AS view_total,
       (SELECT count(*) FROM columns)::int4 AS column_total,
       (SELECT coalesce(json_agg(v), '[]')
        FROM (SELECT name, description FROM views ORDER BY name LIMIT $3) v) AS views,
       (SELECT coalesce(json_agg(c), '[]')
        FROM (SELECT view, name,
                     -- A type's own schema is no business of the tenant's, but an enum's labels are.
                     regexp_replace(format_type(atttypid, atttypmod), '^("([^"]|"")*"|[^".(]+)\.', '')
                       || coalesce((SELECT ' (' || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) || ')'
                                    FROM pg_enum
                                    WHERE enumtypid = (SELECT innermost FROM {type_layers(atttypid)} layers)), '') AS type,
                     description
              FROM columns ORDER BY view, attnum LIMIT $3) c) AS columns
