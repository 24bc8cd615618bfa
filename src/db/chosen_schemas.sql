SELECT pg_catalog.concat('not the chosen schemas')::pg_catalog.int4
FROM pg_catalog.current_schemas(false) AS path,
     LATERAL (SELECT ARRAY(
         SELECT nspname
         FROM pg_catalog.unnest({names}) WITH ORDINALITY AS chosen (name, place)
         JOIN pg_catalog.pg_namespace n ON nspname = CASE name WHEN '$user' THEN current_user ELSE name END
         WHERE pg_catalog.has_schema_privilege(n.oid, 'USAGE')
         ORDER BY place)) AS usable (names)
WHERE path[1:GREATEST(pg_catalog.cardinality(names), 1)] <> names
