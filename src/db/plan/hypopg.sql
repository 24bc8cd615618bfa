-- Gives hypopg's schema and whether this login may call it, or no row if it is not installed.
SELECT n.nspname AS schema,
       has_schema_privilege(n.oid, 'USAGE')
       AND NOT EXISTS (SELECT FROM pg_proc p
                       WHERE p.proname IN ('hypopg_reset', 'hypopg_create_index')
                         AND p.pronamespace = n.oid
                         AND NOT has_function_privilege(p.oid, 'EXECUTE')) AS is_usable
FROM pg_extension e
JOIN pg_namespace n ON n.oid = e.extnamespace
WHERE e.extname = 'hypopg'
