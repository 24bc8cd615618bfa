-- Autovacuum analyses at a tenth of the rows by default, so twice that means it has not kept up.
SELECT 'warning', schema, name,
       CASE WHEN analysed IS NOT NULL
            THEN format('%s has had %s row changes since it was analysed, against about %s rows, so plans may rest on stale figures.',
                        name, unseen_changes::int8, counted_rows::int8)
            WHEN counted_rows > 0
            THEN format('%s has had %s row changes and has no analysis on record, so its statistics may be stale or missing.',
                        name, changed)
            ELSE format('%s has no analysis on record, so the planner may have no statistics for it.', name) END,
       format('ANALYZE %s;', coalesce(family, name)),
       changed, family, NULL
FROM (SELECT *, pg_stat_get_mod_since_analyze(oid) AS changed, pg_stat_get_tuples_inserted(oid) AS inserted,
             greatest(pg_stat_get_last_analyze_time(oid), pg_stat_get_last_autoanalyze_time(oid)) AS analysed,
             {changed_rows(r.oid, r.counted_rows)} AS unseen_changes
      FROM user_relations r WHERE relkind IN ('r', 'm')) counted
WHERE unseen_changes > 1000 + 0.2 * counted_rows
   -- An upgrade or a crash clears the count of changes. Scans then show that the table has rows.
   OR analysed IS NULL AND counted_rows = 0 AND inserted = 0
      AND pg_stat_get_tuples_returned(oid) > 1000 * greatest(pg_stat_get_numscans(oid), 1)
UNION ALL
TABLE skipped_on_replica
