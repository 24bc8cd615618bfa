-- Finds the tables on which a privilege is granted for some columns only. It follows mentioned.sql.
partly AS (
    SELECT oid, privilege, array_agg(mention) AS mentions
    FROM mentioned, who, unnest('{SELECT,INSERT,UPDATE}'::text[]) privilege
    WHERE has_any_column_privilege(role, oid, privilege) AND NOT has_table_privilege(role, oid, privilege)
    GROUP BY oid, privilege
)
SELECT relnamespace::regnamespace::text AS schema, quote_ident(relname) AS "table", privilege, mentions, own.*
FROM partly JOIN pg_class USING (oid),
     LATERAL (SELECT array_agg(quote_ident(attname) ORDER BY attnum) FILTER (WHERE is_granted) AS granted,
                     array_agg(quote_ident(attname) ORDER BY attnum) FILTER (WHERE NOT is_granted) AS denied
              FROM pg_attribute, has_column_privilege((SELECT role FROM who), attrelid, attnum, privilege) AS is_granted
              WHERE attrelid = oid AND attnum > 0 AND NOT attisdropped) own
WHERE own.granted IS NOT NULL AND own.denied IS NOT NULL
ORDER BY privilege <> 'SELECT', 1, 2, 3
LIMIT 30
