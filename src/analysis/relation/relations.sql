-- This follows `chosen`, a list of oids, and ends by defining `relation`.
--
-- `stored` has each chosen relation and all that a query on it reads. A locked one has no `pages`.
stored AS MATERIALIZED (
    SELECT root, oid, relkind, relpages, counted_rows,
           CASE WHEN relkind NOT IN ('r', 'm') THEN 0
                WHEN c.oid NOT IN (TABLE locked) THEN pg_relation_size(c.oid) / current_setting('block_size')::int8
           END AS pages
    FROM {families(TABLE chosen)} c
),
-- The size of each chosen relation as a whole.
extent AS MATERIALIZED (
    SELECT root AS oid, bool_or(relkind = 'f') AS is_foreign,
           CASE WHEN bool_and(pages IS NOT NULL AND relkind IN ('r', 'm', 'p')) THEN sum(pages)::float8 END AS pages
    FROM stored GROUP BY root
),
-- Each type in use, classified by what lies under its domains and arrays.
classified AS MATERIALIZED (
    SELECT type, typname, arrays > 0 AS is_array,
           CASE WHEN typname IN ('json', 'jsonb', 'hstore') OR typtype = 'c' THEN 'document'
                WHEN arrays > 1 THEN 'opaque'
                WHEN typcategory IN ('S', 'E') OR typname IN ('char', 'ltree') THEN 'text'
                WHEN typcategory = 'B' THEN 'flag'
                WHEN typcategory = 'N' THEN 'number'
                WHEN typcategory IN ('D', 'T') THEN 'time'
                WHEN typcategory IN ('I', 'R', 'V') OR typname IN ('uuid', 'macaddr', 'macaddr8', 'point', 'int2vector', 'oidvector') THEN 'code'
                ELSE 'opaque' END AS kind
    FROM (SELECT DISTINCT atttypid AS type FROM pg_attribute WHERE attrelid IN (TABLE chosen) AND attnum > 0) used
    CROSS JOIN LATERAL {type_layers(used.type)} layers
    JOIN pg_type t ON t.oid = layers.innermost
),
-- The readable columns of each chosen relation, and how many others it has.
attribute AS MATERIALIZED (
    SELECT attrelid AS oid, count(*) FILTER (WHERE NOT is_readable) AS hidden_columns,
           json_agg(json_build_object(
               'name', quote_ident(attname), 'number', attnum, 'type', format_type(atttypid, atttypmod),
               'base', typname, 'kind', kind, 'is_array', is_array
           ) ORDER BY attnum) FILTER (WHERE is_readable) AS columns
    FROM pg_attribute JOIN classified ON type = atttypid, LATERAL (SELECT {can_read_column(attrelid, attnum)} AS is_readable) rights
    WHERE attrelid IN (TABLE chosen) AND attnum > 0 AND NOT attisdropped
    GROUP BY attrelid
),
relation AS (
    SELECT oid::int8, pages, is_foreign, relkind = 'v' AS is_view,
           (SELECT quote_ident(nspname) FROM pg_namespace n WHERE n.oid = relnamespace) AS schema,
           quote_ident(relname) AS name, coalesce(columns, '[]') AS columns, coalesce(hidden_columns, 0) AS hidden_columns
    FROM extent JOIN pg_class USING (oid) LEFT JOIN attribute USING (oid)
)
