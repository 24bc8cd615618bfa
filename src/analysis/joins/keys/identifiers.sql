-- Stage 4 finds the columns that identify a table's rows, and the references by which other tables would
-- point at them.

-- An index of the tables whose noun some column mentions. The value is {noun: [words dropped, prefix]}.
named_tables AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(oid, names), '{}') AS by_table
    FROM (SELECT oid, jsonb_object_agg(noun, jsonb_build_array(dropped, prefix)) AS names
          FROM noun
          WHERE (SELECT nouns FROM mentioned) ? noun
          GROUP BY oid) each_table
),
-- The columns whose name has an identifier's ending. A bare `id` matters only in a table that some column
-- mentions, which spares reading the others.
possible_identifier AS (
    SELECT holder AS oid, attname, stem, ending, is_natural_key
    FROM column_name, unnest(columns) AS packed, LATERAL (SELECT (packed >> 16)::oid AS holder) h
    WHERE ending <> ''
      AND CASE WHEN (TABLE named_tables) ? holder::text OR is_natural_key OR stem <> '' AND NOT (TABLE declared_columns) ? packed::text
               THEN (TABLE own_tables) ? holder::text AND (TABLE partitioned) -> holder::text IS DISTINCT FROM 'true' END
    UNION ALL
    -- A primary key counts whatever its name. The fence keeps the planner from looking it up twice.
    SELECT oid, attname, '', '', false
    FROM (SELECT t.oid::oid, (SELECT attname FROM pg_attribute WHERE attrelid = t.oid::oid AND attnum =
                                 (SELECT indkey[0] FROM pg_index WHERE indrelid = t.oid::oid AND indisprimary AND indnkeyatts = 1))
          FROM jsonb_object_keys((TABLE named_tables)) AS t(oid)
          OFFSET 0) primary_key
    WHERE attname !~* '(id|key|code|name|no|number|_sk)$'
),
-- The columns that do identify their own table's rows. `fit` says how sure that is, and a column with no fit
-- is taken to refer to some other table:
--   0  It has the table's name or none, as `customer_id` or `id` in `customers`.
--   1  It has a short form of that name, as `cust_id`.
--   2  It has another name, but is unique.
--   3  It has another name, but is the first column of a table without a primary key.
-- The outer fence keeps the planner from working out `fit` a second time for the filter.
identifier AS MATERIALIZED (
    SELECT *
    FROM (SELECT p.oid, t.schema, t.words, a.attnum, p.attname, p.ending, p.is_natural_key, s.stem, a.family, i.is_primary, i.is_unique,
                 CASE WHEN p.ending IN ('name', 'number', 'num', 'no', 'ref') AND i.has_primary AND NOT i.is_unique THEN NULL
                      WHEN s.stem = '' THEN CASE WHEN i.is_unique OR p.ending IN ('id', 'code', 'uuid') OR NOT i.has_primary THEN 0 END
                      WHEN own.name -> 0 = '0' THEN 0
                      WHEN (TABLE nouns) -> s.stem = '0' THEN NULL
                      WHEN own.name IS NOT NULL THEN CASE WHEN i.is_unique OR (a.attnum = 1 AND NOT i.has_primary) THEN 1 END
                      WHEN p.ending <> 'name'
                       AND (length(s.stem) >= 3 AND strpos(t.words, '_') = 0 AND starts_with(t.words, s.stem)
                            OR CASE WHEN length(s.stem) <= 3 AND p.ending = 'id' AND starts_with(t.words, left(s.stem, 1))
                                    THEN s.stem = regexp_replace(t.words, '([^_])[^_]*_*', '\1', 'g') END)
                       -- The fence keeps the planner from hashing all of pg_attribute for this.
                       AND (i.is_unique OR NOT i.has_primary AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = p.oid AND attname = 'id' OFFSET 0)) THEN 1
                      WHEN (TABLE nouns) ? s.stem THEN NULL
                      WHEN i.is_primary OR (i.is_unique AND p.ending IN ('id', 'code', 'no', 'number')) THEN 2
                      WHEN a.attnum = 1 AND NOT i.has_primary AND length(s.stem) >= 3 THEN 3
                 END AS fit
          FROM possible_identifier p,
               LATERAL (SELECT split_part(listed, ' ', 1) AS schema, split_part(listed, ' ', 2) AS words
                        FROM jsonb_object_field_text((TABLE own_tables), p.oid::text) AS listed) t,
               -- The stem loses a prefix such as the `c_` of `c_custkey`. This fence and the next keep the
               -- planner from working out their values again for each use.
               LATERAL (SELECT replace(CASE WHEN strpos(p.stem, '_') IN (2, 3) AND left(p.stem, 1) = left(t.words, 1)
                                             AND split_part(p.stem, '_', 1) <> split_part(t.words, '_', 1)
                                            THEN substr(p.stem, strpos(p.stem, '_') + 1) ELSE p.stem END, '_', '') AS stem OFFSET 0) s,
               LATERAL (SELECT (TABLE named_tables) -> p.oid::text -> s.stem AS name OFFSET 0) own,
               -- The fence keeps the planner from reading all of pg_attribute.
               LATERAL (SELECT attnum, (TABLE key_types) ->> atttypid::text AS family
                        FROM pg_attribute
                        WHERE attrelid = p.oid AND attname = p.attname
                          -- A column that has the whole name of another table refers to that one.
                          AND (own.name IS NOT NULL OR (TABLE nouns) -> s.stem IS DISTINCT FROM '0')
                        OFFSET 0) a,
               LATERAL (SELECT count(*) FILTER (WHERE indisprimary) > 0 AS has_primary,
                               count(*) FILTER (WHERE indisprimary AND indnkeyatts = 1 AND indkey[0] = a.attnum) > 0 AS is_primary,
                               count(*) FILTER (WHERE indnkeyatts = 1 AND indkey[0] = a.attnum) > 0 AS is_unique
                        FROM pg_index
                        WHERE indrelid = p.oid AND indisunique AND indisvalid AND indpred IS NULL) i
          OFFSET 0) judged
    WHERE fit IS NOT NULL AND family IS NOT NULL
),
-- Each reference that an identifier answers to, with a `rank` that is lower for a better claim. Its `basis`
-- says whether it rests on the name of the table or of the column. A claim holds only within its `scope`,
-- which is one of these letters followed by what it is limited to:
--   s  The claim holds in the table's schema.
--   f  It holds among the tables there that share a first word, as `shop_orders` and `shop_items` do.
--   d  It holds in the whole database.
--   t  It holds in the schema, but rests on only the tail of the table's name.
--   p  It holds among the tables there whose names start with the same two letters.
claim AS (
    SELECT o.scope, o.reference, o.rank, o.basis, i.oid, i.attnum, i.family, i.ending
    FROM identifier i,
         LATERAL (
             -- An identifier claims its own name.
             SELECT scope, i.stem || i.ending AS reference, i.fit * 10 AS rank, CASE i.fit WHEN 0 THEN 'table' ELSE 'column' END AS basis
             FROM unnest(ARRAY['s' || i.schema, CASE WHEN i.fit = 0 THEN 'd' END]) AS scope
             WHERE i.stem <> '' OR (i.is_unique AND i.is_natural_key)
             UNION ALL
             -- Where the tables share two first letters, `sbcustid` in `sbcustomer` claims `custid`.
             SELECT 'p' || i.schema || left(i.stem, cut), substr(i.stem, cut + 1) || i.ending, i.fit * 10, 'column'
             FROM generate_series(2, CASE WHEN i.fit <= 1 AND starts_with(i.words, i.stem) AND strpos(i.words, '_') = 0 THEN least(2, length(i.stem) - 4) END) AS cut
             UNION ALL
             -- It also claims each of its table's nouns, with each ending that a column might use for it.
             SELECT scope, e.noun || way.ending, i.fit * 10 + way.rank + (e.name -> 0)::int4 * 100, 'table'
             FROM jsonb_each((TABLE named_tables) -> i.oid::text) AS e(noun, name),
                  LATERAL (SELECT e.noun IN ('type', 'status', 'state', 'item', 'object', 'entry', 'record', 'request', 'session') AS is_vague) v,
                  LATERAL (VALUES (nullif(i.ending, ''), 1),
                                  (CASE WHEN i.is_primary OR i.ending IN ('key', 'sk') THEN 'id' END, 2),
                                  (CASE WHEN i.is_primary AND i.family = 'text' AND i.ending = '' THEN 'code' END, 2),
                                  (CASE WHEN i.is_primary AND i.ending = '' THEN replace(lower(i.attname), '_', '') END, 2),
                                  -- A column may have just the table's name, in the singular.
                                  (CASE WHEN NOT (TABLE named_tables) -> i.oid::text ? left(e.noun, -1) AND (e.noun NOT LIKE '%s' OR e.noun ~ '[sui]s$') THEN '' END,
                                   CASE WHEN i.is_primary THEN -9 WHEN i.ending = 'code' THEN 3 WHEN i.ending = 'id' THEN 4 ELSE 5 END)
                  ) AS way(ending, rank),
                  unnest(CASE WHEN e.name -> 0 = '0' THEN ARRAY['s' || i.schema, 'd']
                              ELSE ARRAY[CASE WHEN e.name -> 0 = '1' OR NOT is_vague THEN 'f' || i.schema || (e.name ->> 1) END,
                                         -- `order_items` are not what the rest of the schema means by items.
                                         CASE WHEN (TABLE nouns) -> (e.name ->> 1) IS DISTINCT FROM '0' AND NOT is_vague
                                              THEN 't' || i.schema END] END) AS scope
             WHERE (i.fit <= 1 OR i.is_primary) AND (SELECT names FROM mentioned) ? (e.noun || way.ending)
               -- A table that has both `id` and `product_id` holds no products. The fence keeps the planner
               -- from hashing all of pg_attribute for this.
               AND (e.name -> 0 = '0' OR i.stem = e.noun
                    OR NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = i.oid AND replace(lower(attname), '_', '') = e.noun || 'id' OFFSET 0))
         ) o
    WHERE o.scope IS NOT NULL AND (SELECT names FROM mentioned) ? o.reference
),
-- An index of the best claim, by `scope/reference`. Where two tables tie, the value is empty, so the
-- reference is taken and leads nowhere.
best_claims AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(scope || '/' || reference, answer), '{}') AS by_reference
    FROM (SELECT DISTINCT ON (scope, reference) scope, reference,
                 CASE WHEN min(oid) OVER tied = max(oid) OVER tied
                      THEN jsonb_build_object('table', oid, 'column', attnum, 'family', family, 'ending', ending, 'basis', basis,
                                              'is_weak', basis = 'column' AND rank >= 20)
                      ELSE '{}' END AS answer
          FROM claim
          WINDOW tied AS (PARTITION BY scope, reference, rank)
          ORDER BY scope, reference, rank, attnum) best
),
