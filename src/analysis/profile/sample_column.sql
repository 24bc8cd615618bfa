-- This works out the figures of one column, within sample.sql. It follows `cell`, which has for each row
-- `is_null`, the `text`, a `value` that has an order, the `elements` and the `document`. What a kind of
-- column lacks is NULL.
tally AS (
    SELECT text, pg_catalog.count(*) AS n FROM cell WHERE text IS NOT NULL GROUP BY text
),
commonest AS (
    SELECT pg_catalog.left(text, value_chars) AS text, n
    FROM (SELECT * FROM tally WHERE NOT is_array
          UNION ALL
          SELECT element, pg_catalog.count(*)
          FROM cell, LATERAL (SELECT DISTINCT pg_catalog.left(element, value_chars) COLLATE pg_catalog."C"
                              FROM pg_catalog.unnest(elements) AS element) AS once(element)
          WHERE element IS NOT NULL GROUP BY element) counted
    WHERE shows_values ORDER BY n DESC, counted.text LIMIT most_values
)
SELECT (SELECT pg_catalog.count(*) FROM cell WHERE is_null) / kept AS null_share,
       (SELECT CASE WHEN shows_values THEN pg_catalog.count(*) END FROM tally) AS distinct,
       (SELECT pg_catalog.count(*) FROM tally WHERE n = 1) AS seen_once,
       (SELECT pg_catalog.left(text, value_chars) FROM cell WHERE value IS NOT NULL ORDER BY value LIMIT 1) AS min,
       (SELECT pg_catalog.left(text, value_chars) FROM cell WHERE value IS NOT NULL ORDER BY value DESC LIMIT 1) AS max,
       ARRAY(SELECT pg_catalog.json_build_array(text, n / kept) FROM commonest WHERE n > 1) AS common,
       ARRAY(SELECT text FROM commonest WHERE n = 1) AS others,
       ARRAY(SELECT text
             FROM (SELECT text, pg_catalog.sum(pg_catalog.octet_length(text)) OVER (ROWS UNBOUNDED PRECEDING) AS bytes
                   FROM (SELECT pg_catalog.to_json(document)::text FROM cell
                         WHERE pg_catalog.pg_column_size(document) <= document_bytes LIMIT 300) AS small(text)
                   WHERE pg_catalog.octet_length(text) <= document_bytes) running
             WHERE bytes <= document_bytes) AS documents
