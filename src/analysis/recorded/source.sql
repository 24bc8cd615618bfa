-- Describes the extension. It gives one row whether or not the extension is installed.
SELECT n.nspname AS schema,
       EXISTS (SELECT FROM pg_settings WHERE name = 'pg_stat_statements.max') AS is_loaded,
       current_setting('pg_stat_statements.track', true) AS track,
       current_setting('compute_query_id', true) AS compute_query_id,
       coalesce((SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = v.oid), '[]') AS columns,
       coalesce(has_table_privilege(info.oid, 'SELECT'), false) AS has_info,
       current_user::text AS login,
       format('GRANT pg_read_all_stats TO %I;', current_user) AS grant_to_see_all
FROM (SELECT) one
LEFT JOIN pg_extension e ON e.extname = 'pg_stat_statements'
LEFT JOIN pg_namespace n ON n.oid = e.extnamespace
LEFT JOIN pg_class v ON v.relnamespace = n.oid AND v.relname = 'pg_stat_statements'
LEFT JOIN pg_class info ON info.relnamespace = n.oid AND info.relname = 'pg_stat_statements_info'
