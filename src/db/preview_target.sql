-- To return a row brings in the policies for reading it, which could change what a write does.
WITH RECURSIVE reached (oid) AS (
    SELECT pg_catalog.to_regclass($1)::pg_catalog.oid
    UNION
    SELECT d.refobjid
    FROM reached
    JOIN pg_catalog.pg_rewrite r ON r.ev_class = reached.oid
    JOIN pg_catalog.pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid
    WHERE d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass
)
SELECT pg_catalog.format('%s.%I', c.relnamespace::pg_catalog.regnamespace, c.relname) AS name,
       c.relkind::pg_catalog.text AS kind,
       ARRAY(SELECT pg_catalog.quote_ident(a.attname)
             FROM pg_catalog.pg_constraint k
             JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
             WHERE k.conrelid = c.oid AND k.contype = 'p') AS key,
       c.relkind = 'r' AND c.relhassubclass AS has_heirs,
       pg_catalog.row_security_active(c.oid)
         OR EXISTS (SELECT FROM reached JOIN pg_catalog.pg_class below USING (oid)
                    WHERE below.relrowsecurity AND below.oid <> c.oid) AS has_policies,
       pg_catalog.current_setting('server_version_num')::pg_catalog.int4 >= 180000 AS returns_old
FROM pg_catalog.pg_class c
WHERE c.oid = pg_catalog.to_regclass($1)
