-- Finds the usable schemas that are most like the unknown name. It follows candidates.sql.
SELECT quote_ident(n.nspname) AS name
FROM usable_schema n
ORDER BY (SELECT count(*) FROM unnest((SELECT pairs FROM pairs)) AS pair
          WHERE strpos(' ' || lower(n.nspname COLLATE "default") || ' ', pair) > 0)::float8
         / (length(n.nspname) + length($1)) DESC,
         n.nspname
LIMIT 200
