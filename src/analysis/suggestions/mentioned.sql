-- Finds the tables that the failed statement names, which $4 lists as JSON. It follows candidates.sql.
, mentioned AS MATERIALIZED (
    SELECT DISTINCT ON (m.place) m.place::int4 - 1 AS mention, c.oid
    FROM json_array_elements($4) WITH ORDINALITY AS m(item, place)
    JOIN pg_class c ON c.relname = (item ->> 'name')::name AND c.relkind IN ('r', 'v', 'm', 'p', 'f')
    JOIN usable_schema n ON n.oid = c.relnamespace
    WHERE coalesce(n.nspname = (item ->> 'schema')::name, n.place IS NOT NULL)
    ORDER BY m.place, n.place
),
