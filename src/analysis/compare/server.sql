-- This reads what must be known of a server before it is compared. $1 is a schema's name, or NULL.
SELECT current_setting('server_version_num')::int4 / 10000 AS version,
       ARRAY(SELECT nspname::text FROM pg_namespace WHERE lower(nspname COLLATE "default") = lower($1) ORDER BY 1) AS schemas,
       -- Of the roles that every server has, a file names those that it grants something.
       CASE current_user WHEN 'mcp_schema_file_reader'
           THEN ARRAY(SELECT oid::regrole::text FROM pg_roles WHERE oid >= 16384 UNION ALL SELECT 'PUBLIC'
                      UNION ALL SELECT DISTINCT grantee::regrole::text
                                FROM (SELECT relacl FROM pg_class WHERE oid >= 16384 UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid >= 16384
                                      UNION ALL SELECT proacl FROM pg_proc WHERE oid >= 16384 UNION ALL SELECT nspacl FROM pg_namespace WHERE oid >= 16384) each_list (acl),
                                     aclexplode(nullif(acl, '{}'))) END AS roles_of_file,
       (SELECT coalesce(json_object_agg(extname, extversion), '{}') FROM pg_extension) AS extensions,
       ARRAY(SELECT attname::text FROM pg_attribute
             WHERE attrelid = 'pg_subscription'::regclass AND attnum > 0 AND attname <> 'subconninfo'
               -- This asks about PUBLIC, so that every login gets the same columns.
               AND has_column_privilege('public', attrelid, attnum, 'SELECT')) AS subscription_columns
