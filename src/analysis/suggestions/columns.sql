-- Finds the readable columns that are most like the unknown name. It follows mentioned.sql.
found AS (
    (SELECT m.mention, a.attrelid, a.attnum, a.attname
     FROM mentioned m
     JOIN pg_attribute a ON a.attrelid = m.oid AND a.attnum > 0 AND NOT a.attisdropped
     WHERE has_column_privilege((SELECT role FROM who), a.attrelid, a.attnum, 'SELECT')
     ORDER BY {likeness} DESC, m.mention, a.attnum
     LIMIT 200)
    UNION ALL
    -- In the rest of the database, only a column of that very name is worth a mention.
    (SELECT NULL, a.attrelid, a.attnum, a.attname
     FROM pg_attribute a
     JOIN pg_class c ON c.oid = a.attrelid AND c.relkind IN ('r', 'v', 'm', 'p', 'f') AND NOT c.relispartition
     JOIN usable_schema n ON n.oid = c.relnamespace AND NOT n.is_system
     WHERE a.attname IN ($1::name, lower($1)::name) AND a.attnum > 0
       AND c.oid NOT IN (SELECT oid FROM mentioned)
       AND has_column_privilege((SELECT role FROM who), a.attrelid, a.attnum, 'SELECT')
     ORDER BY n.place, n.nspname, c.relname
     LIMIT 3)
)
SELECT f.mention, quote_ident(n.nspname) AS schema, quote_ident(c.relname) AS "table", quote_ident(f.attname) AS name
FROM found f
JOIN pg_class c ON c.oid = f.attrelid
JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY f.mention, n.nspname, c.relname, f.attnum
