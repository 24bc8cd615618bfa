-- $1 the unknown name, $2 the only schema or NULL, $3 a role or NULL.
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
-- Shared pairs of letters pick a short list here, so that only it is sent and ranked.
pairs AS MATERIALIZED (
    SELECT array_agg(DISTINCT substr(' ' || lower($1::text) || ' ', i, 2)) AS pairs
    FROM generate_series(1, length($1) + 1) AS i
)
