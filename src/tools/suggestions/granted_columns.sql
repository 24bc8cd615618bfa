-- Follows mentioned.sql. The tables on which a privilege is granted for some columns only.
partly AS (
    SELECT DISTINCT oid, privilege
    FROM mentioned, who, unnest('{SELECT,INSERT,UPDATE}'::text[]) privilege
    WHERE has_any_column_privilege(role, oid, privilege) AND NOT has_table_privilege(role, oid, privilege)
)
SELECT relnamespace::regnamespace::text AS schema, quote_ident(relname) AS "table", privilege,
       ARRAY(SELECT quote_ident(attname) FROM pg_attribute
             WHERE attrelid = oid AND attnum > 0 AND NOT attisdropped
               AND has_column_privilege((SELECT role FROM who), attrelid, attnum, privilege)
             ORDER BY attnum) AS columns
FROM partly JOIN pg_class USING (oid)
ORDER BY privilege <> 'SELECT', 1, 2, 3
LIMIT 5
