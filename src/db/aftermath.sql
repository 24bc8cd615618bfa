-- Whether a statement that ran outside a transaction took effect, or NULL if Postgres cannot tell. $1 says what kind
-- it was, $2 names the relation that it was about, and $3 any index that it was to make. $4 and $5 are the first
-- transaction id and the time that it can have had.
WITH subject AS (SELECT pg_catalog.to_regclass($2)::pg_catalog.oid AS oid),
indexes AS (
    SELECT indisvalid, (SELECT relname FROM pg_catalog.pg_class WHERE oid = indexrelid) AS name,
           pg_catalog.age(i.xmin) BETWEEN -100000000 AND pg_catalog.age($4::pg_catalog.xid) AS is_new
    FROM pg_catalog.pg_index i, subject WHERE subject.oid IN (indrelid, indexrelid)
)
SELECT CASE $1::pg_catalog.text
    WHEN 'create index' THEN EXISTS (SELECT FROM indexes WHERE indisvalid AND is_new AND (name = $3::pg_catalog.name) IS NOT FALSE)
    WHEN 'reindex' THEN (SELECT pg_catalog.bool_and(indisvalid = is_new) FROM indexes)
    WHEN 'drop index' THEN (SELECT oid IS NULL FROM subject)
    WHEN 'vacuum' THEN (SELECT pg_catalog.pg_stat_get_last_vacuum_time(c.oid) >= $5::pg_catalog.timestamptz IS TRUE
                        FROM subject JOIN pg_catalog.pg_class c USING (oid) WHERE relkind IN ('r', 'm'))
END AS took_effect
