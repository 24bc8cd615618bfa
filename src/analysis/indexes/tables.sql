-- Describes the size, the columns and the indexes of each table in $1, a JSON array of oids.
SELECT c.oid, c.relkind = 'p' AS is_partitioned,
       storage.rows,
       storage.has_locked_part, storage.pages, c.relrowsecurity AS has_row_security,
       current_setting('random_page_cost')::float8 AS random_page_cost,
       current_setting('seq_page_cost')::float8 AS seq_page_cost,
       (SELECT coalesce(json_agg(json_build_object(
                   'name', a.attname,
                   'type_name', format_type(t.oid, NULL),
                   'type_oid', t.oid::int8,
                   'type_modifier', greatest(a.atttypmod, layers.modifier),
                   'is_enum', t.typtype = 'e',
                   'is_orderable', t.typtype IN ('e', 'r') OR t.typcategory = 'S' OR t.oid = 'cidr'::regtype
                                   OR EXISTS (SELECT FROM pg_opclass o JOIN pg_am m ON m.oid = o.opcmethod
                                              WHERE m.amname = 'btree' AND o.opcdefault AND o.opcintype = t.oid),
                   'width', CASE WHEN t.typlen > 0 THEN t.typlen ELSE coalesce(nullif(s.avg_width, 0), 32) END,
                   'distinct', nullif(s.n_distinct, 0),
                   'correlation', coalesce(s.correlation, 0),
                   -- Where the sample had one value only, any other is rare.
                   'rare_value', quote_literal(CASE
                       WHEN s.n_distinct = 1 AND t.typcategory = 'S' THEN ''
                       WHEN s.n_distinct = 1 AND t.typcategory = 'B' THEN (s.most_common_vals::text = '{f}')::text
                       WHEN s.n_distinct BETWEEN 2 AND 1000 AND t.typcategory IN ('B', 'E', 'N', 'S', 'U') AND s.avg_width < 100
                       THEN coalesce((s.histogram_bounds::text::text[])[1],
                                     (s.most_common_vals::text::text[])[cardinality(s.most_common_freqs)]) END),
                   'statistics_of', CASE WHEN s.tablename IS NOT NULL THEN ARRAY[s.schemaname, s.tablename] END)), '[]')
        FROM pg_attribute a
        CROSS JOIN LATERAL {type_layers(a.atttypid)} layers
        JOIN pg_type t ON t.oid = layers.base
        -- Autovacuum does not analyse a partitioned table, so its largest partition may have to speak for it.
        LEFT JOIN LATERAL (SELECT s.schemaname, s.tablename, s.avg_width, s.n_distinct, s.correlation,
                                  s.most_common_vals, s.most_common_freqs, s.histogram_bounds
                           FROM pg_class source
                           JOIN pg_namespace n ON n.oid = source.relnamespace
                           JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, source.relname, a.attname)
                           WHERE source.oid IN (c.oid, storage.largest)
                           ORDER BY source.oid <> c.oid, s.inherited
                           LIMIT 1) s ON true
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns,
       (SELECT coalesce(json_agg(json_build_object(
               'method', m.amname,
               'classes', i.indclass::oid[]::int8[],
               'predicate', CASE WHEN i.indpred IS NULL THEN NULL
                                 WHEN c.oid IN (TABLE locked) THEN '[unknown]'
                                 ELSE coalesce(pg_get_expr(i.indpred, i.indrelid), '[unknown]') END,
               'keys', ARRAY(
                   SELECT coalesce(
                              (SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[k]),
                              CASE WHEN c.oid NOT IN (TABLE locked) THEN pg_get_indexdef(i.indexrelid, k + 1, false) END,
                              '[unknown]')
                          || CASE WHEN o.opcname LIKE '%pattern_ops' THEN ' text_pattern_ops' ELSE '' END
                          || (ARRAY['', ' DESC NULLS LAST', ' NULLS FIRST', ' DESC'])[i.indoption[k] + 1]
                   FROM generate_series(0, i.indnkeyatts - 1) AS k
                   JOIN pg_opclass o ON o.oid = i.indclass[k]
                   ORDER BY k))), '[]')
        FROM pg_index i
        JOIN pg_class index ON index.oid = i.indexrelid
        JOIN pg_am m ON m.oid = index.relam
        WHERE i.indrelid = c.oid AND i.indisvalid) AS indexes
FROM pg_class c,
LATERAL (SELECT coalesce(sum(size.rows), 0) AS rows, coalesce(sum(pages), 0) AS pages,
                (array_agg(leaf.oid ORDER BY pages DESC))[1] AS largest,
                (c.oid IN (TABLE locked) OR count(*) FILTER (WHERE leaf.oid IN (TABLE locked)) > 0) IS NOT FALSE AS has_locked_part
         FROM {families(SELECT c.oid)} leaf, LATERAL {size_now(leaf)} size
         -- An index reaches a table's partitions, but not the tables that inherit from it.
         WHERE leaf.relkind IN ('r', 'm') AND (leaf.oid = c.oid OR leaf.relispartition)) storage
WHERE c.oid IN (SELECT value::oid FROM json_array_elements_text($1))
  AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
