-- Finds the readable tables that are most like the unknown name. It follows candidates.sql.
-- $4 is the schema that the caller gave, or NULL.
SELECT quote_ident(n.nspname) AS schema, quote_ident(c.relname) AS name,
       c.relname = $1::name AND coalesce(n.nspname = $4::name, n.place IS NOT NULL) AS is_as_given
FROM pg_class c
JOIN usable_schema n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND NOT {is_private(c.relname)}
  AND (lower(c.relname COLLATE "default") = lower($1)
       OR NOT c.relispartition AND (NOT n.is_system OR $1 ~* '^pg' OR n.nspname = $4::name))
  AND has_any_column_privilege((SELECT role FROM who), c.oid, 'SELECT')
ORDER BY {likeness} DESC, lower(n.nspname) = lower($4) DESC, n.place, n.nspname, c.relname
LIMIT 200
