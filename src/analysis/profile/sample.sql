-- This follows `drawn`, the rows that were read. $1 is the most rows to keep, $2 the most values, $3 the most
-- characters of one, and $4 the most bytes of one column's documents. The rows are thinned out evenly, since
-- a plain LIMIT would keep the oldest.
sample AS MATERIALIZED (
    SELECT * FROM drawn ORDER BY pg_catalog.hashint8(pg_catalog.row_number() OVER ()) LIMIT $1::int4
),
size AS MATERIALIZED (
    SELECT (SELECT pg_catalog.count(*) FROM drawn)::float8 AS drawn, pg_catalog.count(*)::float8 AS kept,
           $2::int4 AS most_values, $3::int4 AS value_chars, $4::int4 AS document_bytes
    FROM sample
)
SELECT drawn, kept, (SELECT pg_catalog.json_agg(one) FROM ({columns}) one WHERE kept > 0) AS columns FROM size
