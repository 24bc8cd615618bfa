SELECT 'warning', schema, name,
       format('%s has about %s dead rows and %s live ones. Scans may read both.', name, dead, live),
       format('VACUUM (ANALYZE) %s;', name),
       dead, family, NULL
FROM (SELECT *, pg_stat_get_dead_tuples(oid) AS dead, pg_stat_get_live_tuples(oid) AS live
      FROM user_relations WHERE relkind IN ('r', 'm')) counted
WHERE dead > 10000 AND dead > 0.2 * live
UNION ALL
TABLE skipped_on_replica
