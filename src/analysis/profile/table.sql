-- This ends a statement about one `relation`. It gives that relation, the rows that were last
-- counted in it, whether its statistics are too old to describe it, and what may explain its codes.
, history AS (
    SELECT coalesce({rows_of_family}, 0) AS counted,
           max(counted_rows) FILTER (WHERE oid = root AND relkind = 'p') AS counted_in_parent,
           sum(relpages) FILTER (WHERE relkind <> 'p') AS counted_pages,
           sum(pages) AS pages,
           sum({changed_rows(stored.oid, counted_rows)}) FILTER (WHERE relkind <> 'p') AS changed
    FROM stored
),
judged AS (
    SELECT counted,
           coalesce(counted = 0 OR changed > 0.2 * counted OR pages > 1.2 * counted_pages
                    -- Autovacuum analyses partitions and never their parent, so the parent's statistics can fall behind.
                    OR (counted_in_parent > 0 AND abs(counted_in_parent - counted) > 0.2 * counted_in_parent) IS TRUE, true) AS is_stale
    FROM history
),
-- The keys of one column that lead to a small table, with that table's likeliest column of labels.
lookup AS (
    SELECT (SELECT attname FROM pg_attribute WHERE attrelid = conrelid AND attnum = conkey[1]) AS column,
           json_build_object('schema', (SELECT quote_ident(nspname) FROM pg_namespace WHERE oid = relnamespace),
                             'name', quote_ident(relname)) AS table,
           (SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = confrelid AND attnum = confkey[1]) AS key,
           label
    FROM pg_constraint,
         LATERAL (SELECT relname, relnamespace FROM pg_class
                  WHERE oid = confrelid AND relkind = 'r' AND relpages <= 4 AND reltuples <= 50 AND oid <> conrelid
                    AND has_schema_privilege(relnamespace, 'USAGE') AND {can_read_column(confrelid, confkey[1])}
                    AND CASE WHEN oid NOT IN (TABLE locked) THEN pg_relation_size(oid) BETWEEN 1 AND 65536 END
                  OFFSET 0) parent,
         LATERAL (SELECT quote_ident(attname) AS label
                  FROM pg_attribute,
                       array_position('{name,label,title,code,description}', substring(lower(attname) FROM '(name|label|title|code|description)$')) AS rank
                  WHERE attrelid = confrelid AND attnum > 0 AND attnum <> confkey[1] AND NOT attisdropped AND rank IS NOT NULL
                    AND (SELECT typcategory FROM pg_type WHERE oid = atttypid) IN ('S', 'E') AND {can_read_column(attrelid, attnum)}
                    -- A person's first name does not say which row is meant.
                    AND attname !~* '^(first|last|middle)_?name$'
                  ORDER BY rank, length(attname), attnum
                  LIMIT 1) best
    WHERE contype = 'f' AND conrelid IN (TABLE chosen) AND cardinality(conkey) = 1
    LIMIT 10
)
SELECT candidates,
       (SELECT json_build_object('relation', relation, 'counted_rows', counted, 'is_stale', is_stale,
                                 'code_sources', {code_sources((TABLE chosen))},
                                 'lookups', (SELECT coalesce(json_agg(lookup), '[]') FROM lookup))
        FROM relation, judged) AS table
FROM resolution
