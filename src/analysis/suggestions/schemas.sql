-- Finds the usable schemas that are most like the unknown name. It follows candidates.sql.
SELECT quote_ident(n.nspname) AS name
FROM usable_schema n
ORDER BY {likeness} DESC, n.nspname
LIMIT 200
