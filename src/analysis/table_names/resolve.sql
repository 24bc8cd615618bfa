WITH RECURSIVE {search_path},
-- $1 is JSON with the readings of each name that the caller gave. `argument` says which name it is, and the
-- best reading has the lowest `rank`.
reading AS MATERIALIZED (
    SELECT * FROM json_to_recordset($1) AS r(argument int4, rank int4, schema name, name name,
                                           schema_pattern text, name_pattern text)
),
-- The table that each reading means as it is spelled. For a bare name, that is the first on the search path.
exact AS MATERIALIZED (
    SELECT DISTINCT ON (r.argument, r.rank) r.argument, r.rank, c.oid, n.oid AS namespace, n.nspname, c.relname
    FROM reading r
    JOIN pg_class c ON c.relname = r.name AND c.relkind IN ('r', 'v', 'm', 'p', 'f')
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN search_path p ON p.oid = n.oid
    WHERE coalesce(n.nspname = r.schema, p.place IS NOT NULL)
    ORDER BY r.argument, r.rank, p.place
),
-- A name with no exact match is tried in any case, and a bare one in any schema. These matches have no rank,
-- so one is taken only if it is the only one. The fence keeps the planner from searching pg_class when every
-- name had an exact match.
loose AS (
    SELECT r.argument, NULL::int4 AS rank, c.oid, n.oid AS namespace, n.nspname, c.relname
    FROM reading r
    CROSS JOIN LATERAL (SELECT oid, relname, relnamespace FROM pg_class
                        WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND relpersistence <> 't'
                          AND coalesce(relname ~ r.name_pattern, lower(relname COLLATE "default") = lower(r.name COLLATE "default"))
                        OFFSET 0) c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE r.argument NOT IN (SELECT argument FROM exact)
      AND coalesce(n.nspname ~ r.schema_pattern, lower(n.nspname COLLATE "default") = lower(r.schema COLLATE "default"),
                   n.nspname <> 'information_schema')
),
-- The matches that the login can read.
candidate AS MATERIALIZED (
    SELECT argument, oid, nspname, relname, min(rank) AS rank,
           row_number() OVER (PARTITION BY argument ORDER BY min(rank), nspname, relname) AS place,
           count(*) OVER (PARTITION BY argument) AS total
    FROM (TABLE exact UNION ALL TABLE loose) found
    WHERE {can_read(found.oid, found.namespace)}
    GROUP BY argument, oid, nspname, relname
),
-- The one table that each name means, if there is one. If the best exact match is unreadable, no other takes
-- its place.
subject AS MATERIALIZED (
    SELECT argument, oid
    FROM candidate c
    WHERE place = 1 AND coalesce(rank = (SELECT min(rank) FROM exact WHERE argument = c.argument), total = 1)
),
-- The first few candidates of each name, as JSON for `Candidates`.
resolution AS (
    SELECT coalesce(json_agg(json_build_object(
               'argument', argument, 'schema', quote_ident(nspname), 'name', quote_ident(relname), 'total', total,
               'is_chosen', (argument, oid) IN (TABLE subject)
           ) ORDER BY argument, place), '[]') AS candidates
    FROM candidate
    WHERE place <= 10
),
