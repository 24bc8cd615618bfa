-- Only a document that has a match is walked for its path.
SELECT number, path, value
-- The fence keeps the planner from converting each document again for each use.
FROM (SELECT * FROM (VALUES {values}) AS cell(number, document) OFFSET 0) cell, LATERAL (
    WITH RECURSIVE node(path, item) AS (
        SELECT '{}'::text[] COLLATE pg_catalog."C", document
        UNION ALL
        SELECT pg_catalog.array_append(path, key COLLATE pg_catalog."C"), child
        FROM node, LATERAL (
            SELECT * FROM pg_catalog.jsonb_each(CASE pg_catalog.jsonb_typeof(item) WHEN 'object' THEN item END) AS field(key, child)
            -- A value is passed over if its label marks it, as in {"name": "DB_PASSWORD", "value": "..."}.
            WHERE pg_catalog.lower(key) <> 'value' OR {names_a_secret(coalesce(item ->> 'name', item ->> 'key'))} IS NOT TRUE
            UNION ALL
            SELECT NULL, * FROM pg_catalog.jsonb_array_elements(CASE pg_catalog.jsonb_typeof(item) WHEN 'array' THEN item END)
        ) AS step(key, child)
    )
    SELECT DISTINCT path, (item #>> '{}') COLLATE pg_catalog."C" FROM node
    WHERE pg_catalog.jsonb_typeof(item) IN ('string', 'number')
) AS leaf(path, value)
-- The fence keeps the planner from making this test a join, which could run after the walk.
WHERE value ~ $1 AND EXISTS (
    SELECT FROM pg_catalog.jsonb_path_query(document, 'strict $.** ? (@.type() == "string" || @.type() == "number")') AS scalar
    WHERE (scalar #>> '{}') COLLATE pg_catalog."C" ~ $1 OFFSET 0)
