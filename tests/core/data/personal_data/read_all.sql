-- This reads all that the login can: each column of each relation, the statistics, and each function's result.
CREATE FUNCTION pg_temp.all_that(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE found text;
BEGIN
    EXECUTE format('SELECT string_agg(DISTINCT q::text, '' '') FROM (%s) q', query) INTO found;
    RETURN coalesce(translate(found, E'\n', ' '), '');
EXCEPTION WHEN insufficient_privilege THEN RETURN NULL;
END$$;
SELECT place || '=' || found
FROM (SELECT format('%s.%s', relname, attname), format('SELECT %I FROM %I.%I', attname, nspname, relname)
      FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
      WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm') AND attnum > 0 AND NOT attisdropped
      UNION ALL
      SELECT proname || '()', format('SELECT %s()', oid::regproc) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
      UNION ALL
      SELECT 'pg_stats', $$SELECT most_common_vals::text, histogram_bounds::text, most_common_elems::text FROM pg_stats
                           WHERE schemaname NOT IN ('pg_catalog', 'information_schema')
                           UNION ALL SELECT most_common_vals::text, NULL, NULL FROM pg_stats_ext$$
) every(place, query), pg_temp.all_that(query) found
WHERE found IS NOT NULL
ORDER BY 1;
