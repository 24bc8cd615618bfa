-- This reads what must be known of a server before it is compared. $1 is a schema's name, or NULL.
SELECT current_setting('server_version_num')::int4 / 10000 AS version,
       ARRAY(SELECT nspname::text FROM pg_namespace WHERE lower(nspname COLLATE "default") = lower($1) ORDER BY 1) AS schemas,
       (SELECT coalesce(json_object_agg(extname, extversion), '{}') FROM pg_extension) AS extensions,
       ARRAY(SELECT attname::text FROM pg_attribute
             WHERE attrelid = 'pg_subscription'::regclass AND attnum > 0 AND attname <> 'subconninfo'
               -- This asks about PUBLIC, so that every login gets the same columns.
               AND has_column_privilege('public', attrelid, attnum, 'SELECT')) AS subscription_columns
