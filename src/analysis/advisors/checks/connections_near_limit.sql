-- A login without pg_read_all_stats sees no backend_type for others, but does see who and where.
SELECT CASE WHEN used >= 0.95 * allowed THEN 'error' ELSE 'warning' END, NULL, 'max_connections',
       format('%s of the %s connections that max_connections leaves to ordinary roles are in use.', used, allowed),
       '-- Shrink the clients'' pools (Hyperdrive''s origin connection limit too), or raise max_connections and restart.',
       0, NULL, NULL
FROM (SELECT count(*) FROM pg_stat_activity
      WHERE coalesce(backend_type = 'client backend', datid IS NOT NULL AND usesysid IS NOT NULL)) clients(used),
     (SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
             - coalesce(current_setting('reserved_connections', true)::int, 0)) room(allowed)
-- A single-user server, such as PGlite, has no limit to reach.
WHERE used >= 0.8 * allowed AND used > 1
