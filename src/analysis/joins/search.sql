-- This finds the best paths along `join_key`, between the two `ends`. $2 is the most paths to give, and $3
-- the most joins in one.
--
-- The shortest path is often not the one that is meant. A path *turns* where it climbs to a parent and
-- descends again, which pairs rows that only share that parent, and a turn at a hub such as the table of
-- tenants is worst. So paths are ranked by turns, then by guesses, and only then by length. Distances from
-- the goal are worked out first, so that the walk from the origin never goes astray.

-- An index of each table's links. A link is one int8, with a key's id in the upper half and the neighbour's
-- oid in the lower, so `link >> 32` is the key and `link & 4294967295` the neighbour. The id is positive
-- where the link climbs from child to parent, and negative where it descends.
links AS MATERIALIZED (
    SELECT jsonb_object_agg(here, links) AS by_table
    FROM (SELECT here, array_agg(link)::text AS links
          FROM (SELECT child AS here, id << 32 | parent::int8 AS link FROM join_key WHERE child <> parent
                UNION ALL
                SELECT parent, (-id) << 32 | child::int8 FROM join_key WHERE child <> parent) both_ways
          GROUP BY here) each_table
),
-- A breadth-first search from the goal, with one row for each distance. Links go both ways, so a table that
-- was seen before can only be in the last two levels, and no other need be remembered.
level AS (
    SELECT 0 AS distance, ARRAY[goal::int8] AS tables, '{}'::int8[] AS previous FROM ends
    UNION ALL
    SELECT distance + 1,
           ARRAY(SELECT unnest(((TABLE links) ->> here::text)::int8[]) & 4294967295 FROM unnest(tables) AS here
                 EXCEPT
                 SELECT unnest(tables || previous)),
           tables
    FROM level
    WHERE tables <> '{}' AND (SELECT origin::int8 FROM ends) <> ALL (tables)
),
-- The number of joins in the shortest path. There is no row if there is no path.
shortest AS MATERIALIZED (
    SELECT distance FROM level WHERE (SELECT origin::int8 FROM ends) = ANY (tables)
),
-- An index of how many readable tables each schema has.
schema_sizes AS MATERIALIZED (
    SELECT jsonb_object_agg(relnamespace, tables) AS by_schema
    FROM (SELECT relnamespace, count(*) AS tables FROM relation
          WHERE relkind IN ('r', 'p', 'f') AND NOT relispartition AND readable_columns <> 'none'
          GROUP BY relnamespace) each_schema
),
-- An index of the hubs. A hub is a parent that at least three tables refer to, and most of those in the
-- schemas where any does. The LIKE is a quick first test for three links down.
hubs AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(parent, true), '{}') AS tables
    FROM (SELECT parent
          FROM (SELECT parent, nullif(split_part((TABLE own_tables) ->> child::text, ' ', 1), '') AS schema, count(*) AS children
                FROM (SELECT DISTINCT parent, link & 4294967295 AS child
                      FROM jsonb_each_text((TABLE links)) AS each_table(parent, links), unnest(links::int8[]) AS link
                      WHERE links LIKE '%-%-%-%' AND link < 0 AND EXISTS (TABLE shortest)) referred
                GROUP BY parent, schema) each_schema
          WHERE schema IS NOT NULL
          GROUP BY parent
          HAVING sum(children) >= 3 AND 2 * sum(children) > sum(((TABLE schema_sizes) -> schema)::int4) - 1) hub
),
-- The classes of path: where one may turn, and whether it may use inferred keys. Each class gets a search of
-- its own, or else short paths of a worse class would crowd out those of a better one.
class AS MATERIALIZED (
    SELECT row_number() OVER () AS class, turns_at, infers
    FROM unnest('{nothing,no hub,anything}'::text[]) AS turns_at, unnest('{0,1}'::int4[]) AS infers, shortest
    WHERE distance BETWEEN 1 AND $3
      AND (turns_at <> 'no hub' OR (TABLE hubs) <> '{}')
      AND (infers = 0 OR EXISTS (SELECT FROM join_key WHERE evidence IS NOT NULL))
),
-- The breadth-first search again, for each class. A state is a table's oid, which is negative if the path
-- climbed to it and may not turn there. A link `is_level` if it joins a view to the same row.
class_level AS (
    SELECT class, turns_at, infers, 0 AS distance, ARRAY[goal::int8, -goal::int8] AS states, '{}'::int8[] AS seen FROM class, ends
    UNION ALL
    SELECT class, turns_at, infers, distance + 1,
           ARRAY(SELECT before.state
                 FROM unnest(states) AS here, unnest(((TABLE links) ->> abs(here)::text)::int8[]) AS link,
                      -- The search runs backwards, so the path takes this link the other way.
                      LATERAL (SELECT link & 4294967295 AS there, link < 0 AS climbs, abs(link >> 32) & 2 > 0 AS is_level) l,
                      LATERAL (VALUES (there), (CASE WHEN (climbs OR is_level) AND turns_at <> 'anything' THEN -there END)) AS before(state)
                 WHERE abs(link >> 32) & 1 <= infers AND before.state IS NOT NULL
                   AND (here < 0) = (climbs AND NOT is_level AND (turns_at = 'nothing' OR turns_at = 'no hub' AND (TABLE hubs) ? abs(here)::text))
                 EXCEPT
                 SELECT unnest(states || seen)),
           states || seen
    FROM class_level
    WHERE states <> '{}' AND (SELECT origin::int8 FROM ends) <> ALL (states)
      -- A path that is very much longer than the shortest is not what anyone means.
      AND distance < least((TABLE shortest) + 10, $3)
),
-- An index of how far each state is from the goal, by `class/state`.
distances AS MATERIALIZED (
    SELECT jsonb_object_agg(class || '/' || state, distance) AS by_state FROM class_level, unnest(states) AS state
),
-- The paths from the origin, one step longer in each round. Each step gets nearer to the goal, apart from at
-- most one detour that keeps its distance. Only the best few of each class are kept in each round, however
-- many tie.
walk AS (
    SELECT class, turns_at, infers, origin::int8 AS state, distance, 0 AS detours, false AS has_climbed, 0 AS turns, false AS turns_at_hub,
           0 AS guesses, 0 AS descents, '{}'::int8[] AS keys, ARRAY[origin::int8] AS tables
    FROM class_level, ends
    WHERE origin::int8 = ANY (states)
    UNION ALL
    SELECT class, turns_at, infers, state, distance, detours, has_climbed, turns, turns_at_hub, guesses, descents, keys, tables
    FROM (SELECT *, row_number() OVER (PARTITION BY class ORDER BY detours, turns_at_hub, turns, guesses, descents, keys) AS place
          FROM (SELECT w.class, w.turns_at, w.infers, s.state, d.distance, w.detours + (d.distance = w.distance)::int4 AS detours,
                       l.key > 0 AND NOT l.is_level AS has_climbed, w.turns + t.turns::int4 AS turns,
                       w.turns_at_hub OR (t.turns AND (TABLE hubs) ? abs(w.state)::text) AS turns_at_hub,
                       w.guesses + l.is_inferred AS guesses, w.descents + (l.key < 0)::int4 AS descents,
                       w.keys || l.key AS keys, w.tables || l.there AS tables
                FROM walk w, unnest(((TABLE links) ->> abs(w.state)::text)::int8[]) AS link,
                     LATERAL (SELECT link & 4294967295 AS there, link >> 32 AS key, abs(link >> 32)::int4 & 1 AS is_inferred,
                                     abs(link >> 32) & 2 > 0 AS is_level) l,
                     LATERAL (SELECT w.has_climbed AND l.key < 0 AND NOT l.is_level AS turns) t,
                     LATERAL (SELECT CASE WHEN l.key > 0 AND NOT l.is_level AND (w.turns_at = 'nothing' OR w.turns_at = 'no hub' AND (TABLE hubs) ? l.there::text)
                                          THEN -l.there ELSE l.there END AS state) s,
                     -- The fence keeps the planner from looking the distance up again for each use.
                     LATERAL (SELECT ((TABLE distances) -> (w.class || '/' || s.state))::int4 AS distance OFFSET 0) d
                WHERE w.distance > 0 AND d.distance <= w.distance - w.detours AND l.is_inferred <= w.infers
                  AND NOT (t.turns AND w.state < 0) AND l.there <> ALL (w.tables)) onward) ranked
    WHERE place <= $2::int4
),
-- The paths from a table to itself, which go by a key of its own or through a table that refers to it twice.
loop AS (
    SELECT ARRAY[id * direction] AS keys, (evidence IS NOT NULL)::int4 AS guesses, (direction < 0)::int4 AS descents
    FROM join_key, unnest('{1,-1}'::int4[]) AS direction
    WHERE child = parent AND parent = (SELECT goal FROM ends WHERE origin = goal)
    UNION ALL
    SELECT ARRAY[-there, back], ((there & 1) + (back & 1))::int4, 1
    FROM (SELECT (array_agg(id ORDER BY id))[:$2] AS keys
          FROM join_key
          WHERE child <> parent AND parent = (SELECT goal FROM ends WHERE origin = goal) AND NOT is_same_row
          GROUP BY child) twice,
         unnest(keys) AS there, unnest(keys) AS back
    WHERE there <> back
),
-- The result: the best paths as lists of signed ids, and with them the best of the shortest, however it
-- ranks.
path AS MATERIALIZED (
    SELECT place, keys
    FROM (SELECT *, min(place) OVER (PARTITION BY cardinality(keys)) = place AND cardinality(keys) = min(cardinality(keys)) OVER () AS is_shortest
          FROM (SELECT row_number() OVER (ORDER BY turns_at_hub, turns > 0, guesses > 0, cardinality(keys), turns, guesses, descents, keys) AS place, *
                FROM (SELECT keys, guesses, descents, turns, turns_at_hub FROM walk WHERE distance = 0
                      UNION
                      SELECT *, 0, false FROM loop) found) ranked) marked
    WHERE place <= $2::int4 OR is_shortest
),
