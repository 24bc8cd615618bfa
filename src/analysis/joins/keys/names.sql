-- Stage 3 reads the names of tables and columns. Names are compared in lower case and without separators, so
-- that `order_item_id`, `orderItemId` and `ORDERITEMID` are the same.

-- Each table, with its name as lower-case `words` that are joined by underscores. A prefix such as `tbl_` or
-- `dim_` is dropped. Tables that the login cannot read take part, or else a column that refers to one would
-- be given to the next best.
own_table AS MATERIALIZED (
    SELECT oid, relnamespace, relispartition,
           -- Most names need no pattern, which would cost more than all else here.
           CASE WHEN split_part(spelt, '_', 1) IN ('', 'tbl', 'tb', 't', 'dim', 'fact', 'fct')
                THEN regexp_replace(spelt, '^_+|^[a-z]+_', '') ELSE spelt END AS words
    FROM relation,
         -- The fence keeps the planner from working out `spelt` again for each use.
         LATERAL (SELECT CASE WHEN lower(relname) = relname AND strpos(relname, ' ') + strpos(relname, '-') = 0 THEN relname::text
                              ELSE lower(regexp_replace(translate(relname, ' -', '__'), '([a-z0-9])([A-Z])', '\1_\2', 'g')) END AS spelt
                  OFFSET 0) plain
    WHERE relkind IN ('r', 'p', 'f') AND (NOT relispartition OR oid IN (SELECT oid FROM subject))
),
-- An index of those tables. The value is the schema's oid, a space and the words, since jsonb builds and
-- reads a text much faster than a list.
own_tables AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(oid, relnamespace || ' ' || words), '{}') AS by_table FROM own_table
),
-- What one row of a table may be called, with a row for each possible singular. `shop_order_items` has the
-- noun `shoporderitem`. With one word `dropped` it has `orderitem`, and with all but the last it has `item`.
-- `prefix` is then its first word, `shop`.
noun AS MATERIALIZED (
    SELECT oid, dropped, prefix,
           unnest(CASE WHEN name LIKE '%people' THEN ARRAY[name, left(name, -6) || 'person']
                       WHEN name LIKE '%children' THEN ARRAY[name, left(name, -3)]
                       WHEN name NOT LIKE '%_s' OR name LIKE '%ss' THEN ARRAY[name]
                       WHEN name LIKE '%ies' THEN ARRAY[name, left(name, -1), left(name, -3) || 'y']
                       WHEN name LIKE '%ves' THEN ARRAY[name, left(name, -1), left(name, -3) || 'f']
                       WHEN name LIKE '%ses' THEN ARRAY[name, left(name, -1), left(name, -2), left(name, -2) || 'is']
                       WHEN name ~ '(x|z|ch|sh|o)es$' THEN ARRAY[name, left(name, -1), left(name, -2)]
                       ELSE ARRAY[name, left(name, -1)] END) AS noun
    FROM (SELECT oid, 0 AS dropped, '' AS prefix, replace(words, '_', '') AS name FROM own_table WHERE NOT relispartition
          UNION ALL
          SELECT oid, 1, split_part(words, '_', 1), replace(substr(words, strpos(words, '_')), '_', '')
          FROM own_table WHERE NOT relispartition AND split_part(words, '_', 2) >= 'a'
          UNION ALL
          SELECT oid, 2, split_part(words, '_', 1), reverse(split_part(reverse(words), '_', 1))
          FROM own_table WHERE NOT relispartition AND split_part(words, '_', 3) <> '') tail
),
-- An index of all the nouns. The value is the fewest words that any table must drop to be called so, and 0
-- means that it is some table's whole name. The order does that, because of equal keys jsonb keeps the last.
nouns AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(noun, dropped ORDER BY dropped DESC), '{}') AS dropped FROM noun
),
-- Each column name once, with all the `columns` that have it. A name is split into a `stem` and an `ending`:
-- `billing_address_id` is `billing_address` and `id`. Spellings such as `id_customer` and `customer_fk` are
-- first turned into `customer_id`.
-- The three fences keep the planner from pasting each step's expression into every use in the next.
column_name AS MATERIALIZED (
    SELECT attname, columns, words, is_natural_key, ending, rtrim(left(words, length(words) - length(ending)), '_') AS stem
    FROM (SELECT attname, array_agg(attrelid::int8 << 16 | attnum) AS columns
          FROM pg_attribute
          WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped AND EXISTS (TABLE ends)
          GROUP BY attname) each_name,
         LATERAL (SELECT btrim(lower(regexp_replace(translate(attname, ' -', '__'), '([a-z0-9])([A-Z])', '\1_\2', 'g')), '_') AS spelt
                  OFFSET 0) plain,
         LATERAL (SELECT CASE WHEN left(spelt, 3) = 'id_' THEN substr(spelt, 4) || '_id'
                              WHEN left(spelt, 3) = 'fk_' THEN regexp_replace(substr(spelt, 4), '_?id$', '') || '_id'
                              WHEN right(spelt, 3) = '_fk' THEN regexp_replace(left(spelt, -3), '_?id$', '') || '_id'
                              ELSE spelt END AS words,
                         -- These identify the same thing wherever they stand.
                         spelt IN ('isbn', 'issn', 'sku', 'ean', 'upc', 'vin', 'iban', 'isin', 'ssn') AS is_natural_key
                  OFFSET 0) turned,
         LATERAL (SELECT CASE WHEN right('_' || words, 5) IN ('_uuid', '_guid') OR right(words, 4) IN ('code', 'name') THEN right(words, 4)
                              WHEN right(words, 2) IN ('id', 'no') OR right(words, 3) = '_sk' THEN right(words, 2)
                              WHEN right(words, 3) = 'key' OR right('_' || words, 4) IN ('_num', '_nbr', '_ref') THEN right(words, 3)
                              WHEN right(words, 6) = 'number' THEN 'number'
                              WHEN is_natural_key THEN words
                              ELSE '' END AS ending
                  OFFSET 0) ended
),
-- What a column name may refer to, in several rows. Each has a `reference`, which is a noun and the ending.
-- The `manner` says how it was found:
--   whole    It is the whole name, so `billing_address_id` gives `billingaddressid`.
--   role     It is what follows a `role`, so the same name also gives `addressid` after `billing`.
--   person   The name is a person's role, so `created_by` gives `userid`.
-- Of the references that some table claims, the one with the lowest `place` is taken.
mention AS MATERIALIZED (
    SELECT n.attname, m.place, m.role, m.noun, n.ending, m.noun || m.ending AS reference, m.manner
    -- The fence keeps the planner from splitting the stem again for each use of `parts`.
    FROM (SELECT attname, words, is_natural_key, ending, stem, string_to_array(stem, '_') AS parts
          FROM column_name
          WHERE CASE WHEN ending = '' THEN (TABLE nouns) ? reverse(split_part(reverse(words), '_', 1))
                                        OR (TABLE nouns) ? replace(words, '_', '') OR right(words, 2) IN ('by', 'to')
                     ELSE stem <> '' OR is_natural_key END
            AND EXISTS (SELECT FROM unnest(columns) AS packed
                        WHERE (TABLE own_tables) ? (packed >> 16)::text AND NOT (TABLE declared_columns) ? packed::text)
          OFFSET 0) n,
         LATERAL (
             SELECT place, array_to_string(parts[:place - 1], '_') AS role, array_to_string(parts[place:], '') AS noun, n.ending,
                    CASE place WHEN 1 THEN 'whole' ELSE 'role' END AS manner
             FROM generate_series(1, cardinality(parts)) AS place
             -- `first_name` and `user_agent_name` are attributes. One letter or two are a table's prefix.
             WHERE place = 1 OR n.ending NOT IN ('name', 'number', 'num', 'no', '') OR (place = 2 AND length(parts[1]) <= 2)
                OR (n.ending = '' AND place = cardinality(parts))
             UNION ALL
             SELECT 1, '', '', n.ending, 'whole' WHERE n.is_natural_key
             UNION ALL
             -- The role may be a number that follows the noun, as in `user_1_id` and `team2_id`.
             SELECT 99, '', replace(rtrim(n.stem, '0123456789'), '_', ''), n.ending, 'role'
             WHERE n.ending = 'id' AND n.stem ~ '[a-z]_?[0-9]$'
             UNION ALL
             -- With no separator, as in `citingpaperid`, the role may end anywhere.
             SELECT cut, left(n.stem, cut), substr(n.stem, cut + 1), n.ending, 'role'
             FROM generate_series(3, CASE WHEN n.ending = 'id' AND strpos(n.words, '_') = 0 THEN length(n.stem) - 4 END) AS cut
             UNION ALL
             SELECT 100, '', 'user', 'id', 'person'
             WHERE n.ending IN ('id', '') AND (n.stem ~ '^(created|updated|modified|deleted|approved|reviewed|invited)_?by$'
                                               OR n.ending = 'id' AND n.stem IN ('author', 'owner', 'creator', 'assignee', 'reviewer', 'approver',
                                                                                 'sender', 'recipient', 'receiver', 'follower', 'followee'))
             UNION ALL
             SELECT 100, 'parent', 'employee', 'id', 'person'
             WHERE n.ending IN ('id', '') AND n.words ~ '^((manager|supervisor)_?id|reports_?to(_?id)?)$'
         ) m
    WHERE CASE WHEN n.ending = '' AND m.manner <> 'person'
               THEN (TABLE nouns) -> m.noun = '0' AND m.noun NOT IN ('order', 'position', 'rank', 'level', 'version', 'priority', 'year', 'month', 'day')
               ELSE true END
),
-- Two indexes of what any column mentions, the `nouns` and the references (`names`). They let the next stage
-- pass over tables that nothing refers to.
mentioned AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(noun, true), '{}') AS nouns, coalesce(jsonb_object_agg(reference, true), '{}') AS names FROM mention
),
-- An index of the types that a key can have. The value is the type's family, within which `=` works. A domain
-- has its base type's category and output function, so it falls into the same family.
key_types AS MATERIALIZED (
    SELECT jsonb_object_agg(oid, family) AS family
    FROM (SELECT oid, CASE WHEN typcategory = 'S' THEN 'text'
                           WHEN typoutput IN ('int2out'::regproc, 'int4out'::regproc, 'int8out'::regproc) THEN 'integer'
                           WHEN typoutput = 'numeric_out'::regproc THEN 'numeric'
                           WHEN typoutput = 'uuid_out'::regproc THEN 'uuid' END AS family
          FROM pg_type
          WHERE typcategory IN ('S', 'N', 'U')) each_type
    WHERE family IS NOT NULL
),
