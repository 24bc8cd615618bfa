-- $1 is where they stood before. The application may have drawn more values since, so a sequence
-- also goes past the highest value in the column that owns it.
SELECT pg_catalog.setval(now.seqrelid, coalesce(highest, was.last_value), highest IS NOT NULL OR was.is_called)
FROM pg_catalog.json_to_recordset($1::text::json) AS was (relation text, last_value int8, is_called boolean, next_value numeric)
JOIN position now ON now.relation = was.relation AND pg_catalog.sign(now.seqincrement) * (now.next_value - was.next_value) < 0
LEFT JOIN LATERAL (
    SELECT substring(pg_catalog.query_to_xml(
               pg_catalog.format('SELECT pg_catalog.max(%1$I) FROM %2$s WHERE %1$I BETWEEN %3$s AND %4$s',
                                 attname, attrelid::regclass, was.next_value, now.seqmax), false, true, '')::text
               FROM '<max>(-?[0-9]+)')::int8 AS highest
    FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    WHERE classid = 'pg_catalog.pg_class'::regclass AND objid = now.seqrelid AND refclassid = classid AND now.seqincrement > 0
      AND atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
      AND pg_catalog.has_column_privilege(attrelid, attnum, 'SELECT')) owner ON true
