-- Follows a `chosen` of oids. Gives `relation`: how large each is, and its readable columns.
member(root, oid) AS (
    SELECT oid, oid FROM chosen
    UNION
    SELECT root, inhrelid FROM member JOIN pg_inherits ON inhparent = member.oid
),
stored AS MATERIALIZED (
    SELECT root, c.oid, relkind, relpages, greatest(reltuples, 0)::float8 AS counted,
           CASE WHEN relkind NOT IN ('r', 'm') THEN 0
                WHEN c.oid NOT IN (TABLE locked) THEN pg_relation_size(c.oid) / current_setting('block_size')::int8
           END AS pages
    FROM member JOIN pg_class c USING (oid)
),
extent AS MATERIALIZED (
    SELECT root AS oid, bool_or(relkind = 'f') AS is_foreign,
           CASE WHEN bool_and(pages IS NOT NULL AND relkind IN ('r', 'm', 'p')) THEN sum(pages)::float8 END AS pages
    FROM stored GROUP BY root
),
-- Takes domains and arrays off each type in use.
peeled(type, base, arrays) AS (
    SELECT DISTINCT atttypid, atttypid, 0 FROM pg_attribute WHERE attrelid IN (TABLE chosen) AND attnum > 0
    UNION ALL
    SELECT type, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, arrays + (typtype <> 'd')::int4
    FROM peeled JOIN pg_type t ON t.oid = base
    WHERE typtype = 'd' OR typcategory = 'A'
),
classified AS MATERIALIZED (
    SELECT type, base, typname, arrays > 0 AS is_array,
           CASE WHEN typname IN ('json', 'jsonb', 'hstore') OR typtype = 'c' THEN 'document'
                WHEN arrays > 1 THEN 'opaque'
                WHEN typcategory IN ('S', 'E') OR typname IN ('char', 'ltree') THEN 'text'
                WHEN typcategory = 'B' THEN 'flag'
                WHEN typcategory = 'N' THEN 'number'
                WHEN typcategory IN ('D', 'T') THEN 'time'
                WHEN typcategory IN ('I', 'R', 'V') OR typname IN ('uuid', 'macaddr', 'macaddr8', 'point') THEN 'code'
                ELSE 'opaque' END AS kind
    FROM peeled JOIN pg_type t ON t.oid = base
    WHERE typtype <> 'd' AND typcategory <> 'A'
),
attribute AS MATERIALIZED (
    SELECT attrelid AS oid, count(*) FILTER (WHERE NOT is_readable) AS hidden_columns,
           json_agg(json_build_object(
               'name', quote_ident(attname), 'number', attnum, 'type', format_type(atttypid, atttypmod),
               'base', typname, 'kind', kind, 'is_array', is_array
           ) ORDER BY attnum) FILTER (WHERE is_readable) AS columns
    FROM pg_attribute JOIN classified ON type = atttypid, has_column_privilege(attrelid, attnum, 'SELECT') AS is_readable
    WHERE attrelid IN (TABLE chosen) AND attnum > 0 AND NOT attisdropped
    GROUP BY attrelid
),
relation AS (
    SELECT oid::int8, pages, is_foreign, relkind = 'v' AS is_view,
           (SELECT quote_ident(nspname) FROM pg_namespace n WHERE n.oid = relnamespace) AS schema,
           quote_ident(relname) AS name, coalesce(columns, '[]') AS columns, coalesce(hidden_columns, 0) AS hidden_columns
    FROM extent JOIN pg_class USING (oid) LEFT JOIN attribute USING (oid)
)
