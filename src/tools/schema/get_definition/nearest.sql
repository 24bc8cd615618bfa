-- This follows objects.sql. It picks a short list of the names that share most pairs of letters with $1.
pairs AS MATERIALIZED (
    SELECT DISTINCT substr(' ' || lower($1::text) || ' ', i, 2) AS pair FROM generate_series(1, length($1) + 1) AS i
)
SELECT quote_ident(schema) AS schema, quote_ident(name) AS name
FROM (SELECT DISTINCT schema, name FROM visible_object
      WHERE NOT is_copy AND namespace NOT IN (SELECT oid FROM pg_namespace WHERE NOT {is_user_schema(nspname)})) named
ORDER BY (SELECT count(*) FROM pairs WHERE strpos(' ' || lower(named.name COLLATE "default") || ' ', pair) > 0)::float8
         / (length(named.name) + length($1)) DESC, 1, 2
LIMIT 200
