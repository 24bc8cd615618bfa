-- Follows foreign_keys.sql. $2 most paths, $3 most joins in a path.
ends AS MATERIALIZED (
    SELECT origin.oid AS origin, goal.oid AS goal
    FROM subject origin, subject goal
    WHERE origin.argument = 0 AND goal.argument = 1
),
-- pg_constraint has no index by referenced table, so a jsonb object serves as one. Each table has
-- a list of [neighbour, key], where a key that is followed backwards is negative.
links AS MATERIALIZED (
    SELECT jsonb_object_agg(here, links) AS by_table
    FROM (SELECT here, jsonb_agg(ARRAY[there::int8, key]) AS links
          FROM foreign_key,
               LATERAL (VALUES (child, parent, oid::int8), (parent, child, -oid::int8)) AS link(here, there, key)
          WHERE child <> parent
          GROUP BY here) each_table
),
-- Breadth first from the goal, one row a level. Links go both ways, so a table that was seen
-- before can only be in the last two levels: they are all the visited set that is needed.
level AS (
    SELECT 0 AS distance, ARRAY[goal::int8] AS tables, '{}'::int8[] AS previous FROM ends
    UNION ALL
    SELECT distance + 1,
           ARRAY(SELECT (link -> 0)::int8
                 FROM unnest(tables) AS here, jsonb_array_elements((SELECT by_table FROM links) -> here::text) AS link
                 EXCEPT
                 SELECT unnest(tables || previous)),
           tables
    FROM level
    WHERE tables <> '{}' AND (SELECT origin::int8 FROM ends) <> ALL (tables)
),
shortest AS MATERIALIZED (
    SELECT distance FROM level WHERE (SELECT origin::int8 FROM ends) = ANY (tables)
),
distances AS MATERIALIZED (
    SELECT jsonb_object_agg(here, distance) AS by_table FROM level, unnest(tables) AS here
),
-- Each step gets nearer to the goal, apart from at most one that keeps its distance. Every such
-- walk arrives, and never visits a table twice, so keeping the best few at each step loses nothing.
walk AS (
    SELECT origin::int8 AS here, distance, 0 AS detours, 0 AS backwards, '{}'::int8[] AS keys
    FROM ends, shortest
    WHERE distance BETWEEN 1 AND $3
    UNION ALL
    (SELECT step.there, step.distance, w.detours + (step.distance = w.distance)::int4,
            w.backwards + (step.key < 0)::int4, w.keys || step.key
     FROM walk w,
          LATERAL (SELECT (link -> 0)::int8 AS there, (link -> 1)::int8 AS key,
                          ((SELECT by_table FROM distances) -> (link ->> 0))::int4 AS distance
                   FROM jsonb_array_elements((SELECT by_table FROM links) -> w.here::text) AS link) step
     WHERE w.distance > 0 AND step.distance <= w.distance - w.detours
     ORDER BY 3, 4, 5
     LIMIT $2::int4)
),
-- From a table to itself: by a key of its own, or through a table that refers to it twice.
loop AS (
    SELECT ARRAY[oid::int8 * direction] AS keys, (direction < 0)::int4 AS backwards
    FROM foreign_key, unnest('{1,-1}'::int4[]) AS direction
    WHERE child = parent AND parent = (SELECT goal FROM ends WHERE origin = goal)
    UNION ALL
    SELECT ARRAY[-there, back], 1
    FROM (SELECT (array_agg(oid::int8 ORDER BY oid))[:$2] AS keys
          FROM foreign_key
          WHERE child <> parent AND parent = (SELECT goal FROM ends WHERE origin = goal)
          GROUP BY child) twice,
         unnest(keys) AS there, unnest(keys) AS back
    WHERE there <> back
),
path AS MATERIALIZED (
    SELECT row_number() OVER (ORDER BY cardinality(keys), backwards, keys) AS place, keys
    FROM (SELECT keys, backwards FROM walk WHERE distance = 0 UNION ALL TABLE loop) found
    ORDER BY place
    LIMIT $2::int4
),
used_key AS MATERIALIZED (
    SELECT * FROM foreign_key WHERE oid = ANY (ARRAY(SELECT abs(unnest(keys))::oid FROM path))
),
step AS (
    SELECT p.place, s.position, json_build_object(
               'table', json_build_object('schema', (SELECT quote_ident(nspname) FROM pg_namespace WHERE oid = c.relnamespace),
                                          'name', quote_ident(c.relname)),
               'constraint', k.conname,
               'on', pairs.conditions,
               'nullable', s.key > 0 AND pairs.nullable,
               'on_partitions_only', u.is_on_partition,
               'multiplies_rows', NOT EXISTS (
                   SELECT FROM pg_index i
                   WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND NOT i.indisexclusion AND i.indpred IS NULL
                     AND (i.indkey::int2[])[:i.indnkeyatts - 1]
                         <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = c.oid AND attname = ANY (pairs.joined)))
           ) AS step
    FROM path p
    CROSS JOIN unnest(p.keys) WITH ORDINALITY AS s(key, position)
    JOIN used_key u ON u.oid = abs(s.key)::oid
    JOIN pg_constraint k ON k.oid = u.oid
    JOIN pg_class c ON c.oid = CASE WHEN s.key > 0 THEN u.parent ELSE u.child END
    CROSS JOIN LATERAL (
        SELECT array_agg(side.joined) AS joined, bool_or(NOT child.attnotnull) AS nullable,
               json_agg(json_build_object(
                   'joined', quote_ident(side.joined),
                   'previous', quote_ident(side.previous),
                   -- The period of a temporal key overlaps the other.
                   'overlaps', (SELECT oprname = '&&' FROM pg_operator WHERE oid = pair.operator),
                   -- Postgres will not choose between two collations, unless one is the default.
                   'collation', (SELECT ARRAY[(SELECT quote_ident(nspname) FROM pg_namespace WHERE oid = collnamespace), quote_ident(collname)]
                                 FROM pg_collation
                                 WHERE oid = parent.attcollation AND collname <> 'default' AND oid <> child.attcollation)
               ) ORDER BY pair.position) AS conditions
        FROM unnest(k.conkey, k.confkey, k.conpfeqop) WITH ORDINALITY AS pair(child, parent, operator, position)
        JOIN pg_attribute child ON child.attrelid = k.conrelid AND child.attnum = pair.child
        JOIN pg_attribute parent ON parent.attrelid = k.confrelid AND parent.attnum = pair.parent
        CROSS JOIN LATERAL (SELECT CASE WHEN s.key > 0 THEN parent.attname ELSE child.attname END AS joined,
                                   CASE WHEN s.key > 0 THEN child.attname ELSE parent.attname END AS previous) side
    ) pairs
)
SELECT (TABLE resolution) AS candidates,
       (TABLE shortest) AS distance,
       (SELECT coalesce(json_agg(steps ORDER BY place), '[]')
        FROM (SELECT place, json_agg(step ORDER BY position) AS steps FROM step GROUP BY place) each_path) AS paths
