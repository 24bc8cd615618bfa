-- Autovacuum analyses at a tenth of the rows by default, so twice that means it has not kept up.
SELECT 'warning', schema, name,
       CASE WHEN analysed IS NULL AND reltuples <= 0
            THEN format('%s has never been analysed, so the planner has no statistics for it.', name)
            ELSE format('%s has had %s row changes since its statistics were taken, against about %s rows, so plans rest on stale figures.',
                        name, changed, greatest(reltuples, 0)::int8) END,
       format('ANALYZE %s;', coalesce(family, name)),
       changed, family
FROM (SELECT *, pg_stat_get_mod_since_analyze(oid) AS changed,
             greatest(pg_stat_get_last_analyze_time(oid), pg_stat_get_last_autoanalyze_time(oid)) AS analysed
      FROM user_relations WHERE relkind IN ('r', 'm')) counted
WHERE changed > 1000 + 0.2 * reltuples
   -- An upgrade or a crash clears the count of changes. Scans then show that the table has rows.
   OR analysed IS NULL AND reltuples <= 0 AND pg_stat_get_tuples_inserted(oid) = 0
      AND pg_stat_get_tuples_returned(oid) > 1000 * greatest(pg_stat_get_numscans(oid), 1)
UNION ALL
TABLE skipped_on_replica
