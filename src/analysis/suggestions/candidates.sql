-- Starts each look-up with the schemas that may be searched.
-- $1 is the unknown name, $2 is the only schema to search or NULL, and $3 is the role to judge by or NULL.
WITH RECURSIVE {search_path},
who AS (SELECT coalesce($3::name, current_user) AS role),
usable_schema AS MATERIALIZED (
    SELECT n.oid, n.nspname, CASE WHEN $2::name IS NULL THEN p.place ELSE 0 END AS place,
           n.nspname IN ('pg_catalog', 'information_schema') AS is_system
    FROM pg_namespace n
    LEFT JOIN search_path p USING (oid)
    WHERE n.nspname = coalesce($2, n.nspname) AND n.nspname !~ '^pg_(toast|temp)'
      AND has_schema_privilege((SELECT role FROM who), n.oid, 'USAGE')
),
-- The pairs of letters that a name shares with $1 pick a short list, so that only that list is sent and ranked.
pairs AS MATERIALIZED (
    SELECT array_agg(DISTINCT substr(' ' || lower($1::text) || ' ', i, 2)) AS pairs
    FROM generate_series(1, length($1) + 1) AS i
)
