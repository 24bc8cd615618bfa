-- Stage 5 pairs each column that has no declared key with the identifier that its name refers to.

-- An index of the references that are claimed in any scope.
claimed AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(substr(key, strpos(key, '/') + 1), true), '{}') AS names FROM jsonb_object_keys((TABLE best_claims)) AS key
),
-- An index by column name of its mentions that are claimed, best first, each as [reference, manner, role].
mentions AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(attname, mentions), '{}') AS by_name
    FROM (SELECT attname, jsonb_agg(jsonb_build_array(reference, manner, role) ORDER BY place) AS mentions
          FROM mention
          WHERE (TABLE claimed) ? reference
          GROUP BY attname) each_name
),
-- Each column that has no declared key, with its table's schema and words. The fence keeps the planner from
-- joining to the whole of pg_attribute.
undeclared_column AS NOT MATERIALIZED (
    SELECT holder AS oid, n.attname, n.stem, n.ending, a.*,
           split_part((TABLE own_tables) ->> holder::text, ' ', 1) AS schema, split_part((TABLE own_tables) ->> holder::text, ' ', 2) AS words
    FROM column_name n, unnest(n.columns) AS packed, LATERAL (SELECT (packed >> 16)::oid AS holder) h,
         LATERAL (SELECT attnum, (TABLE key_types) ->> atttypid::text AS family, atthasdef OR attidentity <> '' AS has_default
                  FROM pg_attribute
                  WHERE attrelid = holder AND attname = n.attname AND (TABLE own_tables) ? holder::text
                    AND NOT (TABLE declared_columns) ? packed::text
                  OFFSET 0) a
),
-- The keys that names suggest. Each column `c` takes its first mention `m` that is claimed in one of its
-- scopes, and `p` is the identifier that claims it. The conditions then weed out what is unlikely.
-- The fence on `c` keeps the planner from looking up columns whose name mentions nothing. The one on `found`
-- keeps it from trying the five scopes again for each use of `answer`.
named_key AS MATERIALIZED (
    SELECT c.oid AS child, c.attnum AS child_column, p.parent, p.parent_column, c.ending,
           CASE WHEN m.manner = 'person' THEN 'person' WHEN m.manner = 'role' AND p.basis = 'table' THEN 'role' ELSE p.basis END AS evidence
    FROM (SELECT * FROM undeclared_column WHERE (TABLE mentions) ? attname::text OFFSET 0) c,
         LATERAL (SELECT mention ->> 1 AS manner, mention ->> 2 AS role, answer
                  FROM jsonb_array_elements((TABLE mentions) -> c.attname::text) WITH ORDINALITY AS each_mention(mention, place),
                       LATERAL (SELECT '/' || (mention ->> 0) AS reference, mention ->> 1 = 'whole' AS is_whole) h,
                       LATERAL (SELECT coalesce(
                           (TABLE best_claims) -> ('s' || c.schema || reference),
                           (TABLE best_claims) -> ('f' || c.schema || split_part(c.words, '_', 1) || reference),
                           CASE WHEN is_whole AND c.ending <> '' THEN (TABLE best_claims) -> ('d' || reference) END,
                           CASE WHEN is_whole AND c.ending <> '' OR mention ->> 1 = 'person' OR mention ->> 0 = 'userid'
                                THEN (TABLE best_claims) -> ('t' || c.schema || reference) END,
                           CASE WHEN starts_with(c.stem, left(c.words, 2)) THEN (TABLE best_claims) -> ('p' || c.schema || left(c.words, 2) || reference) END
                       ) AS answer OFFSET 0) found
                  WHERE answer IS NOT NULL
                  -- `home_team_id` refers to teams, even if it comes first in some table.
                  ORDER BY answer -> 'is_weak' IS NOT DISTINCT FROM 'true', place
                  LIMIT 1) m,
         LATERAL (SELECT (answer ->> 'table')::oid AS parent, (answer -> 'column')::int2 AS parent_column, answer ->> 'family' AS family,
                         answer ->> 'ending' AS ending, answer ->> 'basis' AS basis,
                         m.role IN ('parent', 'from', 'to', 'source', 'target', 'origin', 'destination', 'previous', 'prev', 'next',
                                    'original', 'root', 'manager', 'supervisor', 'referrer', 'reply_to', 'home', 'away') AS is_relation) p
    -- The types must be comparable.
    WHERE (c.family = p.family OR (c.ending <> '' AND ARRAY[c.family, p.family] <@ '{integer,numeric}'))
      -- A table refers to itself only in a role such as `parent` or `previous`.
      AND (p.parent <> c.oid OR (p.is_relation AND p.parent_column <> c.attnum))
      -- These are numbers in someone else's system.
      AND NOT string_to_array(m.role, '_') && '{external,ext,remote,legacy,provider,oauth,stripe,paypal,google,github,facebook,slack,shopify,salesforce}'
      -- Without an ending, `billing_address` may be an address and `total_payment` a sum.
      AND CASE WHEN c.ending <> '' OR c.family = 'uuid' OR m.manner = 'person' AND c.family = 'integer' THEN true
               WHEN c.family = 'text' THEN p.ending = 'code' OR (p.ending IN ('name', '') AND (m.manner = 'whole' OR p.is_relation))
               ELSE c.family = 'integer' AND (m.manner = 'whole' OR p.is_relation) END
      -- With `owner_type` beside it, `owner_id` refers to several tables.
      AND (m.manner = 'whole' OR NOT EXISTS (
               SELECT FROM pg_attribute
               WHERE attrelid = c.oid AND attname = ANY (ARRAY[c.stem || '_type', left(c.attname, -2) || 'Type']::name[])))
      -- A primary key refers to another table only by that table's name, and not if it numbers itself.
      AND ((p.basis = 'table' AND NOT c.has_default) OR NOT EXISTS (
               SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indnkeyatts = 1 AND indkey[0] = c.attnum))
),
-- A column `parent_id` refers to its own table, unless there is a table of parents. The fence keeps the
-- planner from turning the last test into a join with pg_attribute.
parent_key AS (
    SELECT c.oid AS child, c.attnum AS child_column, own.attnum AS parent_column
    FROM (SELECT * FROM undeclared_column
          WHERE stem = 'parent' AND ending = 'id' AND NOT (TABLE nouns) ? 'parent') c,
         LATERAL (SELECT attnum FROM pg_attribute
                  WHERE attrelid = c.oid AND attnum <> c.attnum AND (TABLE key_types) ->> atttypid::text = c.family
                    AND (lower(attname) = 'id' OR attnum = (SELECT indkey[0] FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indnkeyatts = 1))
                  ORDER BY attnum
                  LIMIT 1) own
    WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname IN ('parent_type', 'parentType') OFFSET 0)
),
-- An index of the columns that are unique by themselves and are no primary key, by table.
unique_columns AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(indrelid, columns), '{}') AS by_table
    FROM (SELECT indrelid, jsonb_agg(DISTINCT indkey[0]) AS columns FROM pg_index
          WHERE indisunique AND NOT indisprimary AND indisvalid AND indnkeyatts = 1 AND indkey[0] > 0 AND indpred IS NULL
            AND indrelid >= 16384 AND EXISTS (TABLE ends)
          GROUP BY indrelid) each_table
),
-- An index of the names by which other tables would refer to those columns, which have the table's noun before
-- any of their words. `subscriptions.external_id` is `subscriptionexternalid` and `externalsubscriptionid`.
-- The fence keeps the planner from joining to the whole of pg_attribute.
unique_claims AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(reference, claims), '{}') AS by_reference
    FROM (SELECT array_to_string(parts[:place - 1] || n.noun || parts[place:], '') AS reference,
                 jsonb_agg(DISTINCT jsonb_build_object('parent', n.oid, 'parent_column', a.attnum, 'family', a.family)) AS claims
          FROM noun n, jsonb_array_elements((TABLE unique_columns) -> n.oid::text) AS number,
               LATERAL (SELECT attnum, string_to_array(lower(attname), '_') AS parts, (TABLE key_types) ->> atttypid::text AS family
                        FROM pg_attribute WHERE attrelid = n.oid AND attnum = number::int2 OFFSET 0) a,
               generate_series(1, cardinality(parts)) AS place
          WHERE n.dropped = 0 AND (TABLE unique_columns) ? n.oid::text
          GROUP BY 1) each_reference
),
-- A column that is named after such a column of a table in its own schema. If the two tables have another key,
-- it is only a copy, as `customer_email` is beside `customer_id`.
unique_key AS (
    SELECT c.oid AS child, c.attnum AS child_column, p.parent, p.parent_column
    FROM (SELECT * FROM undeclared_column WHERE (TABLE unique_claims) ? (replace(stem, '_', '') || ending) OFFSET 0) c,
         jsonb_to_recordset((TABLE unique_claims) -> (replace(c.stem, '_', '') || c.ending)) AS p(parent oid, parent_column int2, family text)
    WHERE p.family = c.family AND p.parent <> c.oid AND split_part((TABLE own_tables) ->> p.parent::text, ' ', 1) = c.schema
      AND (c.oid, c.attnum) NOT IN (SELECT child, child_column FROM named_key)
      AND (c.oid, p.parent) NOT IN (SELECT child, parent FROM named_key UNION ALL SELECT child, parent FROM constraint_key)
),
-- One table has all the columns of the other's primary key. This is tried only between the two tables that
-- were asked about.
composite_key AS (
    SELECT child.oid AS child, pairs.child_columns, parent.oid AS parent, pairs.parent_columns
    FROM subject child, subject parent,
         LATERAL (SELECT array_agg(c.attnum ORDER BY k.position) AS child_columns, array_agg(p.attnum ORDER BY k.position) AS parent_columns
                  FROM pg_index i
                  CROSS JOIN unnest((i.indkey::int2[])[:i.indnkeyatts - 1]) WITH ORDINALITY AS k(attnum, position)
                  JOIN pg_attribute p ON p.attrelid = parent.oid AND p.attnum = k.attnum
                  LEFT JOIN pg_attribute c ON c.attrelid = child.oid AND c.attnum > 0 AND c.atttypid = p.atttypid
                        AND regexp_replace(c.attname, '^[a-z]{1,2}_', '') = regexp_replace(p.attname, '^[a-z]{1,2}_', '')
                  WHERE i.indrelid = parent.oid AND i.indisprimary AND i.indnkeyatts > 1
                  HAVING count(c.attnum) = min(i.indnkeyatts) AND count(*) = min(i.indnkeyatts)
                     AND bool_and(p.attname ~* '.(id|key|code|no|num|number|line)$|^line$')) pairs
    WHERE child.oid <> parent.oid AND (TABLE own_tables) ?& ARRAY[child.oid::text, parent.oid::text]
      AND NOT EXISTS (SELECT FROM constraint_key k WHERE ARRAY[k.child, k.parent] @> ARRAY[child.oid, parent.oid])
      -- Two link tables with the same primary key are siblings.
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = child.oid AND indisprimary AND indkey::int2[] <@ pairs.child_columns)
),
-- The keys of all four kinds, each with the `evidence` for it.
inferred_key AS MATERIALIZED (
    SELECT k.child, k.child_column || shared.child_columns AS child_columns, k.parent, k.parent_column || shared.parent_columns AS parent_columns, k.evidence
    FROM (SELECT *, bool_and(ending IN ('name', '')) OVER (PARTITION BY child, parent) AS has_only_names FROM named_key) k,
         -- Under a primary key of (tenant_id, id), an id means nothing without its tenant, so the key gains
         -- the other columns that both tables have. The fences keep the planner from joining to pg_attribute
         -- in any way but by index.
         LATERAL (SELECT array_agg(c.attnum ORDER BY p.attnum) AS child_columns, array_agg(p.attnum ORDER BY p.attnum) AS parent_columns
                  FROM unnest((SELECT (indkey::int2[])[:indnkeyatts - 1] FROM pg_index
                               WHERE indrelid = k.parent AND indisprimary AND indnkeyatts > 1 AND k.parent_column = ANY (indkey))) AS part,
                       LATERAL (SELECT attnum, attname, atttypid FROM pg_attribute WHERE attrelid = k.parent AND attnum = part OFFSET 0) p,
                       LATERAL (SELECT attnum FROM pg_attribute WHERE attrelid = k.child AND attname = p.attname AND atttypid = p.atttypid OFFSET 0) c
                  WHERE part <> k.parent_column AND c.attnum <> k.child_column AND p.attname ~* '.(id|key|code)$') shared
    -- `customer_name` beside `customer_id` is a copy.
    WHERE k.ending <> 'name' OR k.has_only_names
    UNION ALL
    SELECT child, ARRAY[child_column], child, ARRAY[parent_column], 'parent' FROM parent_key
    UNION ALL
    SELECT child, ARRAY[child_column], parent, ARRAY[parent_column], 'unique' FROM unique_key
    UNION ALL
    SELECT *, 'composite' FROM composite_key
    ORDER BY child, child_columns
),
