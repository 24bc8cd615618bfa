-- Follows names.sql. Finds the columns that identify a table's rows, and the names by which other
-- tables would refer to them.
named_tables AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(oid, names), '{}') AS by_table
    FROM (SELECT oid, jsonb_object_agg(entity, jsonb_build_array(dropped, prefix)) AS names
          FROM entity
          WHERE (SELECT entities FROM mentioned) ? entity
          GROUP BY oid) each_table
),
-- A bare `id` matters only in a table that some column names, which spares reading the others.
possible_identifier AS (
    SELECT holder AS oid, attname, stem, ending, is_natural_key
    FROM column_name, unnest(columns) AS packed, LATERAL (SELECT (packed >> 16)::oid AS holder) h
    WHERE ending <> ''
      AND CASE WHEN (TABLE named_tables) ? holder::text OR is_natural_key OR stem <> '' AND NOT (TABLE declared_columns) ? packed::text
               THEN (TABLE own_tables) ? holder::text AND (TABLE partitioned) -> holder::text IS DISTINCT FROM 'true' END
    UNION ALL
    -- A primary key of any other name.
    SELECT oid, attname, '', '', false
    FROM (SELECT t.oid::oid, (SELECT attname FROM pg_attribute WHERE attrelid = t.oid::oid AND attnum =
                                 (SELECT indkey[0] FROM pg_index WHERE indrelid = t.oid::oid AND indisprimary AND indnkeyatts = 1))
          FROM jsonb_object_keys((TABLE named_tables)) AS t(oid)
          OFFSET 0) primary_key
    WHERE attname !~* '(id|key|code|name|no|number|_sk)$'
),
-- `fit` says how surely the column is this table's own, and not a reference to another:
-- 0 it has the table's name or none, 1 a short form of it, 2 it is unique, 3 it comes first.
identifier AS MATERIALIZED (
    SELECT *
    FROM (SELECT p.oid, t.schema, t.words, a.attnum, p.attname, p.ending, p.is_natural_key, s.stem, a.family, i.is_primary, i.is_unique,
                 CASE WHEN p.ending IN ('name', 'number', 'num', 'no', 'ref') AND i.has_primary AND NOT i.is_unique THEN NULL
                      WHEN s.stem = '' THEN CASE WHEN i.is_unique OR p.ending IN ('id', 'code', 'uuid') OR NOT i.has_primary THEN 0 END
                      WHEN own.name -> 0 = '0' THEN 0
                      WHEN (TABLE entities) -> s.stem = '0' THEN NULL
                      WHEN own.name IS NOT NULL THEN CASE WHEN i.is_unique OR (a.attnum = 1 AND NOT i.has_primary) THEN 1 END
                      WHEN p.ending <> 'name'
                       AND (length(s.stem) >= 3 AND strpos(t.words, '_') = 0 AND starts_with(t.words, s.stem)
                            OR CASE WHEN length(s.stem) <= 3 AND p.ending = 'id' AND starts_with(t.words, left(s.stem, 1))
                                    THEN s.stem = regexp_replace(t.words, '([^_])[^_]*_*', '\1', 'g') END)
                       AND (i.is_unique OR NOT i.has_primary AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = p.oid AND attname = 'id' OFFSET 0)) THEN 1
                      WHEN (TABLE entities) ? s.stem THEN NULL
                      WHEN i.is_primary OR (i.is_unique AND p.ending IN ('id', 'code', 'no', 'number')) THEN 2
                      WHEN a.attnum = 1 AND NOT i.has_primary AND length(s.stem) >= 3 THEN 3
                 END AS fit
          FROM possible_identifier p,
               LATERAL (SELECT split_part(listed, ' ', 1) AS schema, split_part(listed, ' ', 2) AS words
                        FROM jsonb_object_field_text((TABLE own_tables), p.oid::text) AS listed) t,
               -- Without a prefix such as the `c_` of `c_custkey`.
               LATERAL (SELECT replace(CASE WHEN strpos(p.stem, '_') IN (2, 3) AND left(p.stem, 1) = left(t.words, 1)
                                             AND split_part(p.stem, '_', 1) <> split_part(t.words, '_', 1)
                                            THEN substr(p.stem, strpos(p.stem, '_') + 1) ELSE p.stem END, '_', '') AS stem OFFSET 0) s,
               LATERAL (SELECT (TABLE named_tables) -> p.oid::text -> s.stem AS name OFFSET 0) own,
               LATERAL (SELECT attnum, (TABLE key_types) ->> atttypid::text AS family
                        FROM pg_attribute
                        WHERE attrelid = p.oid AND attname = p.attname
                          -- It plainly refers to another table.
                          AND (own.name IS NOT NULL OR (TABLE entities) -> s.stem IS DISTINCT FROM '0')
                        OFFSET 0) a,
               LATERAL (SELECT count(*) FILTER (WHERE indisprimary) > 0 AS has_primary,
                               count(*) FILTER (WHERE indisprimary AND indnkeyatts = 1 AND indkey[0] = a.attnum) > 0 AS is_primary,
                               count(*) FILTER (WHERE indnkeyatts = 1 AND indkey[0] = a.attnum) > 0 AS is_unique
                        FROM pg_index
                        WHERE indrelid = p.oid AND indisunique AND indisvalid AND indpred IS NULL) i
          OFFSET 0) judged
    WHERE fit IS NOT NULL AND family IS NOT NULL
),
-- A handle holds within a scope: `s` a schema, `f` the tables there that share a first word, `d` the
-- database, and `t` a schema again, for what is left of a table's name without its prefix.
offer AS (
    SELECT o.scope, o.handle, o.rank, o.basis, i.oid, i.attnum, i.family, i.ending
    FROM identifier i,
         LATERAL (
             SELECT scope, i.stem || i.ending AS handle, i.fit * 10 AS rank, CASE i.fit WHEN 0 THEN 'table' ELSE 'column' END AS basis
             FROM unnest(ARRAY['s' || i.schema, CASE WHEN i.fit = 0 THEN 'd' END]) AS scope
             WHERE i.stem <> '' OR (i.is_unique AND i.is_natural_key)
             UNION ALL
             -- `sbcustid` in `sbcustomer`, where the tables share the letters `sb`.
             SELECT 'p' || i.schema || left(i.stem, cut), substr(i.stem, cut + 1) || i.ending, i.fit * 10, 'column'
             FROM generate_series(2, CASE WHEN i.fit <= 1 AND starts_with(i.words, i.stem) AND strpos(i.words, '_') = 0 THEN least(2, length(i.stem) - 4) END) AS cut
             UNION ALL
             SELECT scope, e.entity || way.ending, i.fit * 10 + way.rank + (e.name -> 0)::int4 * 100, 'table'
             FROM jsonb_each((TABLE named_tables) -> i.oid::text) AS e(entity, name),
                  LATERAL (SELECT e.entity IN ('type', 'status', 'state', 'item', 'object', 'entry', 'record', 'request', 'session') AS is_vague) v,
                  LATERAL (VALUES (nullif(i.ending, ''), 1),
                                  (CASE WHEN i.is_primary OR i.ending IN ('key', 'sk') THEN 'id' END, 2),
                                  (CASE WHEN i.is_primary AND i.family = 'text' AND i.ending = '' THEN 'code' END, 2),
                                  (CASE WHEN i.is_primary AND i.ending = '' THEN replace(lower(i.attname), '_', '') END, 2),
                                  -- The table's bare name, in the singular.
                                  (CASE WHEN NOT (TABLE named_tables) -> i.oid::text ? left(e.entity, -1) AND (e.entity NOT LIKE '%s' OR e.entity ~ '[sui]s$') THEN '' END,
                                   CASE WHEN i.is_primary THEN -9 WHEN i.ending = 'code' THEN 3 WHEN i.ending = 'id' THEN 4 ELSE 5 END)
                  ) AS way(ending, rank),
                  unnest(CASE WHEN e.name -> 0 = '0' THEN ARRAY['s' || i.schema, 'd']
                              ELSE ARRAY[CASE WHEN e.name -> 0 = '1' OR NOT is_vague THEN 'f' || i.schema || (e.name ->> 1) END,
                                         -- `order_items` are not what the rest of the schema means by items.
                                         CASE WHEN (TABLE entities) -> (e.name ->> 1) IS DISTINCT FROM '0' AND NOT is_vague
                                              THEN 't' || i.schema END] END) AS scope
             WHERE (i.fit <= 1 OR i.is_primary) AND (SELECT handles FROM mentioned) ? (e.entity || way.ending)
               -- A table that has both `id` and `product_id` holds no products.
               AND (e.name -> 0 = '0' OR i.stem = e.entity
                    OR NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = i.oid AND replace(lower(attname), '_', '') = e.entity || 'id' OFFSET 0))
         ) o
    WHERE o.scope IS NOT NULL AND (SELECT handles FROM mentioned) ? o.handle
),
-- The best offer for each handle. Where two tables tie, the handle is taken and leads nowhere.
offers AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(scope || '/' || handle, answer), '{}') AS by_handle
    FROM (SELECT DISTINCT ON (scope, handle) scope, handle,
                 CASE WHEN min(oid) OVER tied = max(oid) OVER tied
                      THEN jsonb_build_object('table', oid, 'column', attnum, 'family', family, 'ending', ending, 'basis', basis,
                                              'is_weak', basis = 'column' AND rank >= 20)
                      ELSE '{}' END AS answer
          FROM offer
          WINDOW tied AS (PARTITION BY scope, handle, rank)
          ORDER BY scope, handle, rank, attnum) best
),
