-- This finds the best values among the cells of some relations. $1 to $5 are the fields of `Patterns`, $6 is
-- the text in lower case, $7 the most values of one column, and $8 the most characters of one.
SELECT pg_catalog.to_json(relation) AS relation, number, pg_catalog.to_json(path) AS path,
       ('{exact,equivalent,words,part,one_word}'::text[])[grade + 1] AS grade, place::int4, rows::float8,
       pg_catalog.left(value, $8::int4) AS value, pg_catalog.length(value) > $8::int4 AS is_cut, bytes
FROM (SELECT *, pg_catalog.row_number() OVER (PARTITION BY relation, number
                                              ORDER BY grade, pg_catalog.lower(value) <> $6::text, bytes, rows DESC, value) AS place
      FROM (SELECT relation, number, path, value, pg_catalog.count(*) AS rows, pg_catalog.octet_length(value) AS bytes,
                   CASE WHEN value = $5::text THEN 0 WHEN value = $6::text OR value ~ $2::text THEN 1
                        WHEN value ~ $3::text THEN 2 WHEN value ~ $4::text THEN 3 ELSE 4 END AS grade
            FROM ({cells}) AS cell(relation, number, path, value)
            WHERE $1::text IS NOT NULL
            GROUP BY relation, number, path, value) graded) placed
WHERE place <= $7::int4
ORDER BY placed.grade, place, bytes, placed.relation, number
LIMIT 500
