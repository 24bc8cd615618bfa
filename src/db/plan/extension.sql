-- $1 an extension's name.
SELECT n.nspname AS schema,
       has_schema_privilege(n.oid, 'USAGE')
       AND NOT EXISTS (SELECT FROM pg_proc p
                       WHERE p.proname IN ('hypopg_reset', 'hypopg_create_index') AND e.extname = 'hypopg'
                         AND p.pronamespace = n.oid
                         AND NOT has_function_privilege(p.oid, 'EXECUTE')) AS is_usable
FROM pg_extension e
JOIN pg_namespace n ON n.oid = e.extnamespace
WHERE e.extname = $1
